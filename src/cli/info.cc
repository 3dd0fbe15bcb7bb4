#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "cli/commands.h"
#include "hlo/text/syntax.h"
#include "stablehlo/artifact.h"
#include "stablehlo/globals.h"

namespace canter::cli {
namespace {

using stablehlo::Attr;
using stablehlo::AttrKind;
using stablehlo::Function;

// What a module's ops add up to.
struct Census {
  void add(const stablehlo::Region& region) {
    for (const stablehlo::Op& op : region) {
      ++ops[op.name()];
      ++op_count;
      const Attr value = op.operands().empty() && op.def().attr_index("value") >= 0 ? op.attr("value") : Attr();
      if (value.is(AttrKind::kElements)) {
        ++constant_count;
        if (!value.is_elided() && seen.insert(value.stored().data()).second)
          constant_bytes += value.stored().shape().bytes();
      }
      for (size_t i = 0; i < op.region_count(); ++i) add(op.region(i));
    }
  }

  std::map<std::string_view, int64_t> ops;
  int64_t op_count = 0, constant_count = 0;
  int64_t constant_bytes = 0;  // As stored: a splat is one element, and bytes that constants share count once.
  std::unordered_set<const std::byte*> seen;
};

// A global whose weights are in an archive.
struct External {
  stablehlo::ParameterName name;
  stablehlo::Type type;

  int64_t bytes() const { return name.length.value_or(*stored_bytes(type.shape(), Encoding::kDense)); }
};

struct Summary {
  const char* format = "text";
  std::optional<stablehlo::BytecodeInfo> bytecode;
  std::optional<stablehlo::Version> oldest;  // No artifact can hold a global.
  std::vector<External> externals;
  std::vector<Function> functions;
  Census census;
};

std::string as_json(const Summary& summary) {
  using Json = nlohmann::ordered_json;
  const auto texts = [](stablehlo::TypesView types) {
    Json list = Json::array();
    for (const stablehlo::Type type : types) list.push_back(type.text());
    return list;
  };
  const auto& bytecode = summary.bytecode;
  Json all;
  all["format"] = summary.format;
  all["producer"] = bytecode ? Json(bytecode->producer) : Json();
  all["bytecode_version"] = bytecode ? Json(bytecode->format) : Json();
  all["stablehlo_version"] = bytecode && bytecode->version ? Json(to_string(*bytecode->version)) : Json();
  all["oldest_target"] = summary.oldest ? Json(to_string(*summary.oldest)) : Json();
  all["functions"] = Json::array();
  for (const Function f : summary.functions) {
    all["functions"].push_back({{"name", f.name()},
                                {"public", f.is_public()},
                                {"inputs", texts(f.type().inputs())},
                                {"results", texts(f.type().results())}});
  }
  all["op_count"] = summary.census.op_count;
  all["ops"] = Json::object();
  for (const auto& [name, count] : summary.census.ops) all["ops"][std::string(name)] = count;
  all["constant_count"] = summary.census.constant_count;
  all["constant_bytes"] = summary.census.constant_bytes;
  all["parameters"] = Json::array();
  for (const External& e : summary.externals) {
    all["parameters"].push_back(
        {{"scope", e.name.scope}, {"key", e.name.key}, {"type", e.type.text()}, {"bytes", e.bytes()}});
  }
  // Names need not be UTF-8.
  return all.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string as_text(const Summary& summary) {
  std::string out;
  const auto line = [&](std::string_view label, const auto& value) { out += fmt::format("{:19}{}\n", label, value); };
  line("format", summary.format);
  if (const auto& bytecode = summary.bytecode) {
    line("producer", bytecode->producer);
    line("bytecode version", bytecode->format);
    if (bytecode->version) line("StableHLO version", to_string(*bytecode->version));
  }
  line("oldest target", summary.oldest ? to_string(*summary.oldest) : "none, until its globals are inlined");
  const Census& census = summary.census;
  line("constants", fmt::format("{}, in {} bytes", census.constant_count, census.constant_bytes));
  if (!summary.externals.empty()) line("parameters", summary.externals.size());
  for (const External& e : summary.externals) {
    out += fmt::format("  {}{} {}, {} bytes\n",
                       e.name.scope.empty() ? "" : in_quotes(e.name.scope) + "::", in_quotes(e.name.key), e.type.text(),
                       e.bytes());
  }
  line("functions", summary.functions.size());
  for (const Function f : summary.functions) {
    out += fmt::format("  {}@{}{}\n", f.is_public() ? "" : "private ", f.name(), f.type().text());
  }
  line("ops", census.op_count);
  std::vector<std::pair<std::string_view, int64_t>> ops(census.ops.begin(), census.ops.end());
  std::ranges::sort(ops, {}, [](const auto& entry) { return std::pair(-entry.second, entry.first); });
  for (const auto& [name, count] : ops) out += fmt::format("  {:>7}  {}\n", count, name);
  return out;
}

}  // namespace

int info(const std::string& path, bool json) {
  return with_source(path, [&](const api::Source& source) -> Status {
    CANTER_ASSIGN(const stablehlo::Module module, source.load());
    Summary summary{.functions = module.functions()};
    const std::vector<const stablehlo::Op*> globals = globals_of(module);
    if (globals.empty()) summary.oldest = oldest_target(module);
    for (const stablehlo::Op* global : globals) {
      if (const auto name = parameter_of(*global)) summary.externals.push_back({*name, type_of_global(*global)});
    }
    if (stablehlo::is_bytecode(source.bytes())) {
      CANTER_ASSIGN(const stablehlo::BytecodeInfo header, stablehlo::inspect_bytecode(source.bytes()));
      summary.format = header.jax_export ? "jax.export" : header.version ? "portable artifact" : "bytecode";
      summary.bytecode = header;
    }
    if (hlo::text::is_hlo_text(source.bytes())) summary.format = "HLO text";
    summary.census.add(module.body());
    return write_file("-", json ? as_json(summary) : as_text(summary));
  });
}

}  // namespace canter::cli
