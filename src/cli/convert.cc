#include "api/parameters.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "translate/accuracy.h"
#include "workbench/workbench.h"

namespace canter::cli {
namespace {

Result<std::string> hlo_text(const stablehlo::Module& module, const std::string& function) {
  CANTER_ASSIGN(const stablehlo::Function entry, api::find_entry(module, function));
  CANTER_ASSIGN(const hlo::Module graph, workbench::to_hlo(module, entry));
  return translate::write_hlo_text(graph, module);
}

// Folds weights in and lifts constants out, as the flags ask. The new archive goes into `files`.
Result<stablehlo::Module> move_weights(stablehlo::Module module, const ConvertFlags& flags, FileSet& files) {
  CANTER_ASSIGN(const std::vector<parameters::Archive> archives, open_archives(flags.parameters));
  if (flags.inline_parameters) {
    CANTER_ASSIGN(module, api::inline_parameters(module, archives, api::Blocks::kDecode));
  } else if (!archives.empty()) {
    CANTER_TRY(api::find_parameters(module, archives).status());
  }
  if (flags.parameters_out.empty()) return module;
  CANTER_ASSIGN(api::Lifted lifted, api::lift_constants(module, flags.external_above, "model"));
  // The new archive may replace one of the given ones, so it keeps their entries for the globals that remain.
  for (const parameters::Archive& archive : flags.inline_parameters ? api::Archives() : archives) {
    lifted.parameters.insert(lifted.parameters.end(), archive.parameters().begin(), archive.parameters().end());
  }
  CANTER_TRY(write_archive(files, flags.parameters_out, lifted.parameters));
  return std::move(lifted.module);
}

}  // namespace

int convert(const ConvertFlags& flags) {
  const Result<Output> output = choose_output(flags);
  if (!output.ok()) return report_usage(output.status());
  const bool is_hlo = output->format == Format::kHlo;
  if (!is_hlo && !flags.function.empty()) return report_usage(error("--function picks the entry of a .hlo output"));
  return with_source(flags.input, [&](const api::Source& source) {
    Progress progress("converting");
    CANTER_ASSIGN(stablehlo::Module module, source.load());
    FileSet files;
    CANTER_ASSIGN(module, move_weights(std::move(module), flags, files));
    CANTER_ASSIGN(const std::string bytes, is_hlo ? hlo_text(module, flags.function) : serialize(module, *output));
    const std::string_view contents[] = {bytes};
    progress.finish_before(flags.output);
    CANTER_TRY(files.add(flags.output, contents));
    return files.commit();
  });
}

}  // namespace canter::cli
