#include <charconv>

#include "canter/graph.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "parameters/public.h"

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

}  // namespace

int import_model(const ConvertFlags& flags, const std::vector<std::string>& size_flags) {
  const Result<Output> output = choose_output(flags);
  const Result<NamedSizes> sizes = parse_sizes(size_flags);
  if (!output.ok() || !sizes.ok()) return report_usage(sizes.ok() ? output.status() : sizes.status());
  if (output->format == Format::kHlo)
    return report_usage(error("import writes .mlir or .mlirbc; convert makes HLO of it"));
  Status status;
  try {
    Progress progress("importing");
    graph::MaterializationPolicy policy;
    if (!flags.parameters_out.empty()) policy = graph::SizeThreshold(flags.external_above);
    const auto warn = [](const std::string& text) { print_message(fmt::format("canter: warning: {}\n", text)); };
    status = write(graph::convert(graph::read_onnx(flags.input, *sizes, warn), policy), flags,
                   output->format == Format::kArtifact, progress);
  } catch (const Error& failure) {
    for (const Error::Diagnostic& one : failure.diagnostics()) status.merge(error("{}", one.message));
  }
  return status.ok() ? kSuccess : report(status);
}

}  // namespace canter::cli
