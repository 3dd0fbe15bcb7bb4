#include <charconv>

#include "canter/graph.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "parameters/public.h"
#include "stablehlo/builder/handles.h"

namespace canter::cli {
namespace {

using NamedSizes = std::map<std::string, int64_t>;

Result<NamedSizes> parse_sizes(const std::vector<std::string>& flags) {
  NamedSizes sizes;
  for (const std::string& flag : flags) {
    const size_t equals = flag.rfind('=');
    int64_t size = -1;
    const auto [end, failure] = std::from_chars(flag.data() + (equals + 1), flag.data() + flag.size(), size);
    if (equals == std::string::npos || failure != std::errc() || *end != '\0' || size < 0) {
      return error("--size takes a name and a whole number, such as batch=1, not '{}'", flag);
    }
    sizes[flag.substr(0, equals)] = size;
  }
  return sizes;
}

Status write(const graph::ConvertedModule& module, const ConvertFlags& flags, bool artifact, Progress& progress) {
  FileSet files;
  if (!flags.parameters_out.empty()) {
    CANTER_TRY(write_archive(files, flags.parameters_out, internal_parameters(module.external_parameters())));
  }
  const std::string bytes = artifact ? serialize(module.module()) : module.text();
  const std::string_view contents[] = {bytes};
  progress.finish_before(flags.output);
  CANTER_TRY(files.add(flags.output, contents));
  return files.commit();
}

graph::ConvertedModule convert_model(const std::string& path, const NamedSizes& sizes,
                                     const graph::MaterializationPolicy& policy) {
  const auto warn = [](const std::string& text) { print_message(fmt::format("canter: warning: {}\n", text)); };
  return graph::convert(graph::read_onnx(path, sizes, warn), policy);
}

Status catching_errors(const std::function<Status()>& work) {
  try {
    return work();
  } catch (const Error& failure) {
    Status status;
    for (const Error::Diagnostic& one : failure.diagnostics()) status.merge(error("{}", one.message));
    return status;
  }
}

}  // namespace

Result<std::shared_ptr<const stablehlo::Module>> CallFlags::load(const api::Source& source) const {
  if (!program.ends_with(".onnx")) {
    if (!sizes.empty()) return error("--size is for ONNX models, whose names end in .onnx");
    CANTER_ASSIGN(stablehlo::Module module, source.load());
    return std::make_shared<const stablehlo::Module>(std::move(module));
  }
  CANTER_ASSIGN(const NamedSizes fixed, parse_sizes(sizes));
  std::shared_ptr<const stablehlo::Module> module;
  CANTER_TRY(catching_errors([&] {
    module = builder::Access::state(convert_model(program, fixed, graph::InlineAlways()).module())->module;
    return Status();
  }));
  return module;
}

int import_model(const ConvertFlags& flags, const std::vector<std::string>& size_flags) {
  const Result<Output> output = choose_output(flags);
  const Result<NamedSizes> sizes = parse_sizes(size_flags);
  if (!output.ok() || !sizes.ok()) return report_usage(sizes.ok() ? output.status() : sizes.status());
  if (output->format == Format::kHlo)
    return report_usage(error("import writes .mlir or .mlirbc; convert makes HLO of it"));
  const Status status = catching_errors([&] {
    Progress progress("importing");
    graph::MaterializationPolicy policy;
    if (!flags.parameters_out.empty()) policy = graph::SizeThreshold(flags.external_above);
    return write(convert_model(flags.input, *sizes, policy), flags, output->format == Format::kArtifact, progress);
  });
  return status.ok() ? kSuccess : report(status);
}

}  // namespace canter::cli
