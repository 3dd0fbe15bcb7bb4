#include <algorithm>

#include "api/parameters.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "translate/accuracy.h"
#include "workbench/workbench.h"

namespace canter::cli {
namespace {

using SharedModule = std::shared_ptr<const stablehlo::Module>;

std::string list_passes(const hlo::Plan& known, const hlo::Plan& usual) {
  std::string text;
  std::vector<std::string> shown;
  const auto is_new = [&](const std::string& name) {
    shown.push_back(name);
    return std::ranges::count(shown, name) == 1;
  };
  for (const hlo::PlanStep& pass : known) {
    if (!is_new(pass.name)) continue;
    text += fmt::format("{:17} {}\n", pass.name, pass.summary);
    for (const std::string& rule : pass.rules)
      text += is_new("  " + rule) ? fmt::format("{:18}rule {}\n", "", rule) : "";
  }
  text += "\nThe default is --passes ";
  for (const hlo::PlanStep& pass : usual) text += pass.name + (&pass == &usual.back() ? "\n" : ",");
  return text;
}

// `margin` goes before each line.
std::string statistics(std::span<const hlo::PassRecord> records, std::string_view margin) {
  std::string text;
  const auto row = [&](std::string_view name, const auto& time, const auto& before, const auto& after,
                       const auto& rewrites) {
    text += fmt::format("{}{:30} {:>9} {:>10} {:>9} {:>9}\n", margin, name, time, before, after, rewrites);
  };
  row("pass", "time (ms)", "ops before", "ops after", "changes");
  for (const hlo::PassRecord& record : records) {
    int64_t total = 0;
    for (const auto& [rule, count] : record.rewrites) total += count;
    row(record.name, fmt::format("{:.3f}", 1e3 * record.seconds), record.ops_before, record.ops_after,
        total > 0        ? std::to_string(total)
        : record.changed ? "some"
                         : "none");
    for (const auto& [rule, count] : record.rewrites) row("  " + rule, "", "", "", count);
  }
  return text;
}

Status accuse(const workbench::Culprit& culprit) {
  const std::string rule = culprit.rule.empty() ? "" : fmt::format(", by its rule {}", culprit.rule);
  return error("the pass {} is the first to change the results{}: {}", culprit.pass, rule, culprit.difference)
      .at(culprit.span)
      .hint(culprit.span.known() ? "the rule rewrote what came from this op" : "");
}

class Optimizer {
 public:
  Optimizer(const OptFlags& flags, const hlo::Plan& plan, const std::optional<Output>& output)
      : flags_(flags), plan_(plan), output_(output) {
    options_ = {.passes = {.exact = flags.exact}, .disabled = flags.disabled, .verify_each = flags.verify_each};
  }

  Status run(const api::Source& source) {
    Progress progress("optimizing");
    CANTER_ASSIGN(stablehlo::Module loaded, source.load());
    if (!flags_.parameters.empty()) {
      CANTER_ASSIGN(const std::vector<parameters::Archive> archives, open_archives(flags_.parameters));
      CANTER_ASSIGN(loaded, api::inline_parameters(loaded, archives, api::Blocks::kDecode));
    }
    module_ = std::make_shared<const stablehlo::Module>(std::move(loaded));
    if (!flags_.dump_directory.empty()) {
      CANTER_TRY(make_directories(flags_.dump_directory));
      options_.passes.dump = [this](std::string_view name, std::string_view text) {
        return write_file(join_path(flags_.dump_directory, name), text);
      };
    }
    CANTER_ASSIGN(const std::vector<stablehlo::Function> entries, choose_entries());
    std::vector<hlo::Module> optimized;
    for (const stablehlo::Function entry : entries) {
      CANTER_ASSIGN(optimized.emplace_back(), optimize(entry));
    }
    progress.finish();
    if (output_) CANTER_TRY(write(optimized));
    return report_.empty() ? Status() : write_file("-", report_);
  }

 private:
  // StableHLO keeps every public function. HLO text has one entry, and inputs and dumps are for one.
  Result<std::vector<stablehlo::Function>> choose_entries() const {
    std::vector<stablehlo::Function> entries = module_->functions();
    std::erase_if(entries, [](stablehlo::Function f) { return !f.is_public() || f.body().empty(); });
    const bool takes_one = !output_ || output_->format == Format::kHlo || flags_.bisect || !flags_.function.empty() ||
                           !flags_.inputs.empty() || !flags_.dump_directory.empty();
    if (!takes_one && !entries.empty()) return entries;
    CANTER_ASSIGN(const stablehlo::Function entry, api::find_entry(*module_, flags_.function));
    return std::vector{entry};
  }

  Result<hlo::Module> optimize(stablehlo::Function entry) {
    std::vector<Tensor> arguments;
    if (flags_.bisect || !flags_.inputs.empty()) {
      CANTER_ASSIGN(const auto oracle,
                    api::Callable::compile(module_, entry.name(), {.engine = api::EngineKind::kReference, .seed = 0}));
      CANTER_ASSIGN(arguments,
                    flags_.inputs.empty() ? make_up_inputs(oracle.code()) : read_inputs(oracle, flags_.inputs));
      if (flags_.bisect) CANTER_TRY(bisect(oracle.code(), entry, arguments));
    }
    CANTER_ASSIGN(hlo::Module graph, workbench::to_hlo(*module_, entry, arguments));
    CANTER_ASSIGN(const std::vector<hlo::PassRecord> records, run_plan(graph, plan_, options_));
    if (flags_.stats) report_ += statistics(records, margin());
    return graph;
  }

  // Left to the default passes, it goes all the way that `canter run` goes.
  Status bisect(const api::Executable& oracle, stablehlo::Function entry, std::span<const Tensor> arguments) {
    runtime::ThreadPool& pool = runtime::ThreadPool::shared(0);
    CANTER_ASSIGN(const std::vector<Tensor> expected, oracle.run(arguments, pool));
    CANTER_ASSIGN(hlo::Module graph, workbench::to_hlo(*module_, entry, arguments));
    hlo::Plan plan = plan_;
    if (!flags_.passes)
      std::ranges::copy(std::span<const hlo::PlanStep>(cpu_).subspan(workbench::portable_plan().size()),
                        std::back_inserter(plan));
    CANTER_ASSIGN(const auto culprit, workbench::bisect(graph, plan, options_, arguments, expected, flags_.tolerance));
    if (culprit) return accuse(*culprit);
    if (!flags_.passes && flags_.disabled.empty()) {
      CANTER_ASSIGN(const auto fast,
                    api::Executable::compile(module_, entry.name(), {.exact = flags_.exact, .seed = 0}));
      const Result<std::vector<Tensor>> results = fast.run(arguments, pool);
      const std::string difference =
          results.ok() ? workbench::first_difference(*results, expected, flags_.tolerance) : results.status().message();
      if (!difference.empty()) return error("no pass changes the results, but the generated code does: {}", difference);
    }
    report_ += fmt::format("{}no pass changes the results\n", margin());
    return {};
  }

  Status write(std::span<const hlo::Module> optimized) const {
    if (output_->format == Format::kHlo)
      return write_file(output_->path, translate::write_hlo_text(optimized[0], *module_));
    CANTER_ASSIGN(stablehlo::Module module, workbench::to_stablehlo(optimized, *module_));
    CANTER_ASSIGN(const std::string bytes, serialize(module, *output_));
    return write_file(output_->path, bytes);
  }

  // Where the program goes to standard output too, the report follows it as comments.
  std::string_view margin() const { return output_ && output_->path == "-" ? "// " : ""; }

  const OptFlags& flags_;
  const hlo::Plan& plan_;
  const hlo::Plan cpu_ = workbench::cpu_plan();
  const std::optional<Output>& output_;
  hlo::PlanOptions options_;
  SharedModule module_;
  std::string report_;
};

Result<std::optional<Output>> optional_output(const OptFlags& flags) {
  const bool reports = flags.bisect || flags.stats;
  if (flags.input.empty()) return error("IN is required");
  if (flags.output.empty()) {
    if (!reports && flags.dump_directory.empty())
      return error("--output is required, unless there is --stats, --bisect or --dump-ir");
    return std::optional<Output>();
  }
  CANTER_ASSIGN(Output output, choose_output(flags));
  if (reports && output.path == "-" && output.format == Format::kArtifact) {
    return error("an artifact cannot share standard output with --stats or --bisect");
  }
  return std::optional(std::move(output));
}

}  // namespace

int opt(const OptFlags& flags, const hlo::Plan& extra_passes) {
  hlo::Plan known = workbench::cpu_plan(), usual = workbench::portable_plan();
  for (hlo::Plan* plan : {&known, &usual}) plan->insert(plan->end(), extra_passes.begin(), extra_passes.end());
  if (flags.list_passes) {
    const Status printed = write_file("-", list_passes(known, usual));
    return printed.ok() ? kSuccess : report(printed);
  }
  const Result<hlo::Plan> plan = flags.passes ? parse_plan(*flags.passes, known) : usual;
  const Result<std::optional<Output>> output = optional_output(flags);
  Status usage = plan.status();
  for (const std::string& name : flags.disabled) usage.merge(check_name(name, known));
  usage.merge(output.status());
  if (!usage.ok()) return report_usage(usage);
  return with_source(flags.input,
                     [&](const api::Source& source) { return Optimizer(flags, *plan, *output).run(source); });
}

}  // namespace canter::cli
