#include "cli/commands.h"
#include "cli/explain/report.h"
#include "cli/inputs.h"
#include "cli/progress.h"

namespace canter::cli {
namespace {

using cpu::Timings;

constexpr int kForecastCores[] = {2, 4, 16, 64};

using Form = std::string (*)(const Report&);

Result<Form> form_of(std::string_view path) {
  if (path == "-" || path.ends_with(".txt")) return Form(to_text);
  if (path.ends_with(".html")) return to_html;
  if (path.ends_with(".dot")) return to_dot;
  if (path.ends_with(".json")) return to_json;
  return error("the extension of {} names no form of report; use .txt, .html, .dot or .json", path);
}

// Leaves the times of the runs after the first in `timings`, and the events of the last.
Result<Profile> profile(const api::Callable& callable, std::span<const Tensor> arguments, runtime::ThreadPool& pool,
                        double seconds, Timings& timings, Progress& progress) {
  Profile profile{.threads = pool.threads()};
  CANTER_ASSIGN(const cpu::Isa isa, cpu::selected_isa());
  CANTER_ASSIGN(profile.limits, cpu::measure_machine(isa, pool));
  CANTER_TRY(callable.run(arguments, pool).status());
  for (; profile.runs == 0 || profile.seconds < seconds; ++profile.runs) {
    timings.events.clear();
    const auto start = Timings::Clock::now();
    CANTER_TRY(callable.run(arguments, pool, {}, &timings).status());
    profile.seconds += std::chrono::duration<double>(Timings::Clock::now() - start).count();
    progress.set(profile.seconds / std::max(seconds, profile.seconds));
  }
  profile.seconds /= static_cast<double>(profile.runs);
  return profile;
}

Status write_report(const api::Source& source, const ExplainFlags& flags, Form form) {
  Progress progress("explaining");
  CANTER_ASSIGN(const auto module, flags.load(source));
  CANTER_ASSIGN(const api::Callable callable, flags.compile(module, /*describes=*/true));
  const api::Executable& executable = callable.code();

  Report report{source.name(), std::string(executable.name())};
  runtime::ThreadPool& pool = runtime::ThreadPool::shared(flags.engine.threads);
  const bool runs = flags.profile || !flags.trace.empty();
  std::vector<Tensor> arguments;
  if (runs || executable.compilations() == 0 || !flags.inputs.empty()) {
    CANTER_ASSIGN(arguments, inputs_for_timing(callable, flags.inputs));
  }
  CANTER_ASSIGN(const std::optional<cpu::Executable> code, executable.cpu_code(arguments));
  if (!code) {
    return error("@{} cannot be explained: a size in it depends on data, so it is compiled in stages while it runs",
                 executable.name());
  }
  const cpu::Footprint footprint = code->footprint(pool.threads());
  report.temp_bytes = footprint.temp_bytes;
  report.kept_bytes = footprint.kept_bytes;
  Timings timings;
  if (runs) {
    CANTER_ASSIGN(report.profile, profile(callable, arguments, pool, flags.seconds, timings, progress));
    const auto run = [&](runtime::ThreadPool& threads, Timings& times) {
      return callable.run(arguments, threads, {}, &times).status();
    };
    CANTER_ASSIGN(report.profile->forecast, cpu::forecast(code->program(), run, kForecastCores, flags.seconds));
  }
  const cpu::Explanation explanation = cpu::explain(code->program(), timings);
  report.describe(explanation, Places(source, *module, code->program().call_sites));

  progress.finish();
  FileSet files;
  const auto add = [&](const std::string& path, std::string_view contents) { return files.add(path, {&contents, 1}); };
  if (!flags.trace.empty()) CANTER_TRY(add(flags.trace, to_trace(report, explanation.events)));
  CANTER_TRY(add(flags.output, form(report)));
  return files.commit();
}

}  // namespace

int explain(const ExplainFlags& flags) {
  const Result<Form> form = flags.json ? to_json : form_of(flags.output);
  if (!form.ok()) return report_usage(form.status());
  if (flags.trace == flags.output)
    return report_usage(error("the trace and the report cannot both go to {}", flags.trace));
  return with_source(flags.program, [&](const api::Source& source) { return write_report(source, flags, *form); });
}

}  // namespace canter::cli
