#include "cli/explain/report.h"

#include <algorithm>
#include <set>

#include "base/lines.h"
#include "stablehlo/artifact.h"
#include "stablehlo/location.h"
#include "translate/raise.h"

namespace canter::cli {
namespace {

using cpu::Explanation;
using stablehlo::Attr;

class Places {
 public:
  Places(const api::Source& source, const stablehlo::Module& module) : origins_(module) {
    const std::string_view text = stablehlo::is_bytecode(source.bytes()) ? "" : source.bytes();
    const char line_break = line_break_of(text);
    for (size_t at = 0; at < text.size(); at = std::min(text.find(line_break, at), text.size()) + 1)
      starts_.push_back(at);
  }

  // Each source op once, in the order of the program.
  std::vector<SourceOp> sources_of(std::span<const cpu::Origin> ops) const {
    std::set<uint32_t> offsets;
    for (const cpu::Origin& op : ops) offsets.insert(op.span.begin);
    std::vector<SourceOp> sources;
    for (const uint32_t offset : offsets) {
      if (const stablehlo::Op* op = origins_.find({offset})) sources.push_back({std::string(op->name()), place(*op)});
    }
    return sources;
  }

 private:
  std::string place(const stablehlo::Op& op) const {
    std::string text;
    const auto add = [&](std::string_view part) { text.append(text.empty() ? "" : ", ").append(part); };
    if (!starts_.empty())
      add(fmt::format("line {}", std::ranges::upper_bound(starts_, op.span().begin) - starts_.begin()));
    if (const Attr line = innermost_line(op.location()); !line.dims().empty()) {
      add(fmt::format("{}:{}", line.text(), line.dims()[0]));
    }
    if (op.location().is(stablehlo::AttrKind::kNameLoc)) add(op.location().text());
    return text;
  }

  translate::Origins origins_;
  std::vector<size_t> starts_;  // Of the lines, if the program is text.
};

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

void Report::describe(const Explanation& explanation, const api::Source& source, const stablehlo::Module& module) {
  const Places places(source, module);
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
}

}  // namespace canter::cli
