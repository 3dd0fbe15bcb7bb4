#include <algorithm>
#include <chrono>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/progress.h"

namespace canter::cli {
namespace {

constexpr size_t kFewestRuns = 5;
constexpr double kWarmUpShare = 0.2;

class Stopwatch {
 public:
  double milliseconds() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct Figures {
  double parse_ms = 0, compile_ms = 0, first_run_ms = 0, run_ms = 0;
  std::optional<int64_t> temp_bytes;
};

// The median milliseconds of `call`, repeated for `seconds` and at least `fewest` times.
Result<double> time_calls(const std::function<Status()>& call, double seconds, size_t fewest,
                          Progress* progress = nullptr) {
  std::vector<double> times;
  for (const Stopwatch total; times.size() < fewest || total.milliseconds() < 1e3 * seconds;) {
    const Stopwatch watch;
    CANTER_TRY(call());
    times.push_back(watch.milliseconds());
    if (progress) progress->set(std::min(1.0 * times.size() / fewest, total.milliseconds() / (1e3 * seconds)));
  }
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

Result<Figures> measure(const api::Source& source, const CallFlags& flags, double seconds) {
  Progress progress("timing");
  Figures figures;
  const Stopwatch parsing;
  CANTER_ASSIGN(const auto module, flags.load(source));
  figures.parse_ms = parsing.milliseconds();

  const Stopwatch compiling;
  CANTER_ASSIGN(const api::Callable callable, flags.compile(module));
  figures.compile_ms = compiling.milliseconds();

  CANTER_ASSIGN(const std::vector<Tensor> arguments, inputs_for_timing(callable, flags.inputs));
  const Stopwatch specializing;
  CANTER_TRY(callable.code().prepare(arguments));
  figures.compile_ms += specializing.milliseconds();

  runtime::ThreadPool& pool = runtime::ThreadPool::shared(flags.engine.threads);
  const auto call = [&] { return callable.run(arguments, pool).status(); };
  CANTER_ASSIGN(figures.first_run_ms, time_calls(call, 0, 1));
  CANTER_TRY(time_calls(call, kWarmUpShare * seconds, 1).status());
  CANTER_ASSIGN(figures.run_ms, time_calls(call, seconds, kFewestRuns, &progress));
  CANTER_ASSIGN(const std::optional<cpu::Executable> code, callable.code().cpu_code(arguments));
  if (code) figures.temp_bytes = code->footprint(pool.threads()).temp_bytes;
  return figures;
}

std::string to_json(const Figures& f) {
  return fmt::format(
      "{{\"parse_ms\": {:.6f}, \"compile_ms\": {:.6f}, \"first_run_ms\": {:.6f}, \"run_ms\": {:.6f}, "
      "\"temp_bytes\": {}}}\n",
      f.parse_ms, f.compile_ms, f.first_run_ms, f.run_ms, f.temp_bytes ? std::to_string(*f.temp_bytes) : "null");
}

std::string to_table(const Figures& f) {
  return fmt::format("parse     {:12.4f} ms\ncompile   {:12.4f} ms\nfirst run {:12.4f} ms\nrun       {:12.4f} ms\n{}",
                     f.parse_ms, f.compile_ms, f.first_run_ms, f.run_ms,
                     f.temp_bytes ? fmt::format("temporary {:12} bytes\n", *f.temp_bytes) : "");
}

}  // namespace

int bench(const CallFlags& flags, double seconds, bool json) {
  return with_source(flags.program, [&](const api::Source& source) {
    CANTER_ASSIGN(const Figures figures, measure(source, flags, seconds));
    return write_file("-", json ? to_json(figures) : to_table(figures));
  });
}

}  // namespace canter::cli
