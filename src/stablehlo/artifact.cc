#include "stablehlo/artifact.h"

#include "base/float_mode.h"
#include "stablehlo/bytecode/jax_export.h"
#include "stablehlo/bytecode/writer.h"
#include "stablehlo/globals.h"
#include "stablehlo/mhlo/dialect.h"
#include "stablehlo/verify.h"
#include "stablehlo/vhlo/expand.h"
#include "stablehlo/vhlo/spelling.h"

namespace canter::stablehlo {
namespace {

constexpr std::string_view kProducerPrefix = "StableHLO_v";

Result<bytecode::Input> unwrap(std::string_view file, std::shared_ptr<const void> owner) {
  std::string_view bytes = file;
  if (bytecode::is_jax_export(file)) {
    CANTER_ASSIGN(bytes, bytecode::unwrap_jax_export(file));
  }
  return bytecode::Input{bytes, std::move(owner), static_cast<size_t>(bytes.data() - file.data())};
}

std::optional<Version> version_of(std::string_view producer) {
  if (!producer.starts_with(kProducerPrefix)) return std::nullopt;
  return Version::parse(producer.substr(kProducerPrefix.size()));
}

std::span<const bytecode::Codec* const> all_codecs() {
  static const auto codecs = [] {
    std::vector all(bytecode::plain_codecs().begin(), bytecode::plain_codecs().end());
    all.push_back(&vhlo::kCodec);
    all.push_back(&mhlo::kCodec);
    return all;
  }();
  return codecs;
}

int format_of(Version target) {
  int format = 0;
  for (const auto& [number, since] : vhlo::kFormatReleases) format = target >= since ? number : format;
  return format;
}

// All that depends on the target is made from it here, and nowhere else.
struct Artifact {
  Artifact(const Module& module, Version target, bool locations, bool assume_expanded)
      : entries(format_of(target)),
        plain(entries, {locations, target >= vhlo::kLocationRangesSince}),
        spelling(plain, target, assume_expanded),
        ops(module, spelling),
        producer(fmt::format("{}{}", kProducerPrefix, to_string(target))) {}

  bytecode::Encoder entries;
  bytecode::PlainSpelling plain;
  vhlo::VhloSpelling spelling;
  bytecode::Outline ops;
  std::string producer;
};

// The function, and the line of the source that the op came from.
std::string place_of(const Op& op) {
  std::string place;
  for (const Op* outer = &op; outer; outer = outer->parent() ? outer->parent()->parent() : nullptr) {
    if (outer->kind() == OpKind::kFunc) place = fmt::format(" in @{}", outer->text("sym_name"));
  }
  Attr location = op.location();
  while (location.items().size() > (location.is(AttrKind::kFusedLoc) ? 1 : 0)) {
    location = location.items()[location.is(AttrKind::kFusedLoc) ? 1 : 0];
  }
  return location.is(AttrKind::kFileLoc) ? fmt::format("{} ({}:{})", place, location.text(), location.dims()[0])
                                         : place;
}

// The ops of VHLO never change, so a later release's file fails only by what is new in it. New ops have names, and new
// types and attributes only numbers, so the ops are told even if reading stopped before it came to them.
Status from_later_release(const Status& failure, const bytecode::Tables& tables, Version version) {
  std::string unknown;
  for (const bytecode::Tables::OpName& op : tables.op_names) {
    if (!op.layout) unknown += fmt::format("{}{}.{}", unknown.empty() ? "" : ", ", op.dialect, op.name);
  }
  Diagnostic first = failure.diagnostics()[0];
  if (!unknown.empty()) first = {.message = fmt::format("Canter does not know {:.400}", unknown)};
  first.message += fmt::format("; the file is for StableHLO {}, and the newest that Canter knows is {}",
                               to_string(version), to_string(kCurrentVersion));
  return Status(std::move(first)).hint(fmt::format("export it for {} or earlier", to_string(kCurrentVersion)));
}

}  // namespace

bool is_bytecode(std::string_view file) { return file.starts_with(bytecode::kMagic) || bytecode::is_jax_export(file); }

Result<BytecodeInfo> inspect_bytecode(std::string_view file) {
  CANTER_ASSIGN(const bytecode::Input input, unwrap(file, nullptr));
  Context context;
  const bytecode::Tables tables(input, context);
  CANTER_TRY(tables.fault.status);
  const auto [format, producer] = tables.header;
  return BytecodeInfo{input.offset > 0, static_cast<int>(format), producer, version_of(producer)};
}

Result<Module> read_bytecode(std::string_view file, std::shared_ptr<const void> owner) {
  const DefaultFloatMode float_mode;
  CANTER_ASSIGN(const bytecode::Input input, unwrap(file, std::move(owner)));
  Module module;
  bytecode::Tables tables(input, module.context());
  CANTER_TRY(tables.fault.status);
  Status status = read_module(tables, all_codecs(), module);
  if (status.ok()) status = verify(module);
  if (status.ok()) return module;
  const std::optional<Version> version = version_of(tables.header.producer);
  return version && version->without_patch() > kCurrentVersion ? from_later_release(status, tables, *version) : status;
}

Status check_target(Version target) {
  if (target >= kMinimumVersion && target.without_patch() <= kCurrentVersion) return {};
  return error("Canter writes for the releases of StableHLO from {} to {}, and {} is not one",
               to_string(kMinimumVersion), to_string(kCurrentVersion), to_string(target));
}

Result<std::optional<Version>> parse_target(std::string_view text) {
  if (text == "oldest") return std::optional<Version>();
  if (text == "current") return kCurrentVersion;
  if (text == "minimum") return kMinimumVersion;
  const std::optional<Version> version = Version::parse(text);
  if (!version)
    return error("the target must be a version such as 1.0.0, or current, minimum or oldest, not '{}'", text);
  CANTER_TRY(check_target(*version));
  return version;
}

Version oldest_target(const Module& module) { return Artifact(module, kMinimumVersion, false, true).spelling.needed(); }

Result<std::string> write_artifact(Module& module, const ArtifactOptions& options) {
  const DefaultFloatMode float_mode;
  CANTER_TRY(check_target(options.target));
  if (const std::vector<const Op*> globals = globals_of(module); !globals.empty()) {
    return error("a portable artifact cannot hold util.global, which is not StableHLO, and this module has {}",
                 globals.size())
        .at(globals[0]->span())
        .hint("write text, or fold the weights in with canter convert --parameters FILE --inline-parameters");
  }
  CANTER_TRY(vhlo::expand(module, options.target));
  const Artifact artifact(module, options.target, options.locations, false);
  Status status;
  for (const auto& [what, since, op] : artifact.spelling.shortfalls()) {
    status.merge(error("{}{} needs StableHLO {} or later, but the target is {}", what, place_of(*op), to_string(since),
                       to_string(options.target))
                     .at(op->span()));
  }
  CANTER_TRY(status);
  return write_file(artifact.entries, artifact.ops, artifact.producer);
}

Result<std::string> write_plain_bytecode(const Module& module, int format, bool locations) {
  const DefaultFloatMode float_mode;
  if (format < 0 || format > bytecode::kNewestFormat) {
    return error("MLIR bytecode has the versions 0 to {}, not {}", int{bytecode::kNewestFormat}, format);
  }
  bytecode::Encoder entries(format);
  bytecode::PlainSpelling spelling(entries, {.locations = locations});
  const bytecode::Outline ops(module, spelling);
  return write_file(entries, ops, "Canter");
}

}  // namespace canter::stablehlo
