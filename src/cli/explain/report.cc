#include "cli/explain/report.h"

#include <algorithm>
#include <map>

namespace canter::cli {
namespace {

using cpu::Explanation;

// Five times what the executor takes to be worth a second thread.
constexpr double kLeastSerialSeconds = 20e-6;

// Adds up times by name.
class Tally {
 public:
  void add(std::string_view name, int kernel, double seconds) {
    if (!name.empty()) parts_[name][kernel] += seconds;
  }

  std::vector<TimeShare> ranked() const {
    std::vector<TimeShare> shares;
    for (const auto& named : parts_) {
      TimeShare& share = shares.emplace_back(TimeShare{std::string(named.first)});
      for (const auto [kernel, seconds] : named.second) {
        share.seconds += seconds;
        share.kernels.push_back(kernel);
      }
      std::ranges::sort(share.kernels, {}, [&](int kernel) { return std::pair(-named.second.at(kernel), kernel); });
    }
    std::ranges::sort(shares, {}, [](const TimeShare& x) { return std::pair(-x.seconds, std::string_view(x.name)); });
    return shares;
  }

 private:
  std::map<std::string_view, std::map<int, double>> parts_;
};

void add_rankings(Report& report) {
  Tally lines, scopes;
  for (int i = 0; i < report.kernels.size(); ++i) {
    KernelReport& kernel = report.kernels[i];
    if (kernel.calls_per_run == 0) continue;
    report.ranking.push_back(i);
    // The compiler's estimate knows little of memory, and nothing of how often a loop steps.
    if (kernel.is_unshared && !kernel.has_note("serial") &&
        kernel.own_seconds >= kLeastSerialSeconds * kernel.calls_per_run)
      kernel.notes.push_back({"serial", "takes long enough to share among threads, but runs on one"});
    for (const SourceOp& source : kernel.sources) {
      const double seconds = source.share * kernel.own_seconds;
      lines.add(source.line, i, seconds);
      const std::string_view scope = source.scope;
      int depth = 0;
      for (size_t end = 0; end < scope.size(); ++end) {
        depth += (scope[end] == '(') - (scope[end] == ')');
        if (scope[end] == '/' && depth <= 0) scopes.add(scope.substr(0, end), i, seconds);
      }
      scopes.add(scope, i, seconds);
    }
  }
  std::ranges::sort(report.ranking, {}, [&](int i) { return std::pair(-report.kernels[i].own_seconds, i); });
  report.lines = lines.ranked();
  report.scopes = scopes.ranked();
}

void add_gains(Report& report, std::span<const int> entry_of_step) {
  // A step that costs a run less than this share is hardly a limit.
  constexpr double kLeastShare = 0.01;
  constexpr size_t kMostLimits = 5;
  const cpu::Forecast& forecast = report.profile->forecast;
  for (const auto& [cores, seconds, losses] : forecast.runs) {
    std::map<int, double> lost;
    for (const auto [step, loss] : losses) lost[entry_of_step[step]] += loss;
    Gain& gain = report.gains.emplace_back(Gain{cores, seconds, seconds > 0 ? forecast.work_seconds / seconds : 1});
    for (const auto [kernel, loss] : lost) {
      if (loss >= kLeastShare * seconds) gain.limits.push_back({kernel, loss});
    }
    std::ranges::sort(gain.limits, {}, [](const Gain::Limit& x) { return std::pair(-x.lost_seconds, x.kernel); });
    gain.limits.resize(std::min(gain.limits.size(), kMostLimits));
  }
}

void add_memory(Report& report, std::span<const Explanation::Block> blocks) {
  std::vector<int64_t> change(report.kernels.size() + 1);
  for (const Explanation::Block& block : blocks) {
    change[block.first] += block.bytes;
    change[block.last + 1] -= block.bytes;
  }
  int64_t live = 0, peak = 0;
  for (int i = 0; i < report.kernels.size(); ++i) {
    KernelReport& kernel = report.kernels[i];
    live += change[i];
    kernel.live_bytes = kernel.depth == 0 ? live : report.kernels[kernel.parent].live_bytes;
    if (kernel.live_bytes <= peak) continue;
    peak = live;
    report.peak_kernel = i;
  }
  for (const Explanation::Block& block : blocks) {
    if (block.first <= report.peak_kernel && report.peak_kernel <= block.last) report.live_at_peak.push_back(block);
  }
  std::ranges::sort(report.live_at_peak, {}, [](const auto& block) { return std::pair(-block.bytes, block.first); });
}

}  // namespace

void Report::describe(const Explanation& explanation, const Places& places) {
  for (const Explanation::Entry& step : explanation.entries) {
    const bool is_inner = step.parent != Explanation::kNone;
    KernelReport kernel{step, is_inner ? kernels[step.parent].depth + 1 : 0, places.sources_of(step.ops)};
    if (profile) {
      const auto runs = static_cast<double>(profile->runs);
      kernel.calls_per_run = static_cast<double>(step.calls) / runs;
      kernel.own_seconds = step.seconds / runs;
      kernel.least_seconds = kernel.calls_per_run * profile->limits.least_seconds(step.flops, step.bytes);
      if (is_inner) kernels[step.parent].own_seconds -= kernel.own_seconds;
    }
    kernels.push_back(std::move(kernel));
  }
  add_memory(*this, explanation.blocks);
  add_rankings(*this);
  if (profile) add_gains(*this, explanation.entry_of_step);
}

}  // namespace canter::cli
