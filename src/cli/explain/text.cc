// The report for a terminal, and for Graphviz.
#include <algorithm>

#include "base/wording.h"
#include "cli/explain/report.h"

namespace canter::cli {
namespace {

constexpr size_t kShownSources = 12, kShownBlocks = 10;

std::string flops(double count) {
  constexpr std::string_view kUnits[] = {"FLOP", "kFLOP", "MFLOP", "GFLOP", "TFLOP"};
  return scaled(count, 1000, kUnits);
}

// Names from the program must not steer a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

std::string figures(const Report& report, const KernelReport& kernel) {
  std::string text = fmt::format("{}, {}", flops(kernel.flops), size_text(kernel.bytes));
  if (!report.profile || kernel.calls_per_run == 0) return text;
  if (kernel.calls_per_run != 1) text += fmt::format(" in each of {:.6g} calls", kernel.calls_per_run);
  text += fmt::format("; {:.4f} ms, {:.1f}% of the run", 1e3 * kernel.own_seconds,
                      100 * kernel.own_seconds / report.profile->seconds);
  if (kernel.least_seconds > 0)
    text += fmt::format(", {:.0f}% of the limit", 100 * kernel.least_seconds / kernel.own_seconds);
  return text;
}

std::string kernel_text(const Report& report, int index) {
  const KernelReport& kernel = report.kernels[index];
  const std::string margin(4 * kernel.depth, ' ');
  std::string text = fmt::format("{}#{} {}: {}\n", margin, index, kernel.kind, kernel.title);
  const auto line = [&](std::string_view what, const std::string& rest) {
    text += fmt::format("{}    {:6}{}\n", margin, what, printable(rest));
  };
  line("work", figures(report, kernel));
  std::string inputs;
  for (const int input : kernel.inputs) inputs += fmt::format("{}#{}", inputs.empty() ? "" : " ", input);
  if (!inputs.empty()) line("reads", inputs);
  for (size_t i = 0; i < std::min(kernel.sources.size(), kShownSources); ++i) {
    const auto& [name, place] = kernel.sources[i];
    line(i == 0 ? "from" : "", place.empty() ? name : fmt::format("{} ({})", name, place));
  }
  if (kernel.sources.size() > kShownSources)
    line("", fmt::format("and {} more", kernel.sources.size() - kShownSources));
  for (const std::string& reason : kernel.unfused) line(&reason == kernel.unfused.data() ? "ends" : "", reason);
  return text;
}

std::string memory_text(const Report& report) {
  std::string text = fmt::format("Temporary memory: {}, with the kernels' scratch\n", size_text(report.temp_bytes));
  if (report.live_at_peak.empty()) return text;
  text += fmt::format("Peak: {} of arrays are live at #{}\n", size_text(report.kernels[report.peak_kernel].live_bytes),
                      report.peak_kernel);
  for (const auto& block : std::span(report.live_at_peak).first(std::min(report.live_at_peak.size(), kShownBlocks))) {
    text += fmt::format("    {:>9}  {}, from #{} to #{}\n", size_text(block.bytes), block.contents, block.first,
                        block.last);
  }
  if (report.live_at_peak.size() <= kShownBlocks) return text;
  return text + fmt::format("    and {} more\n", report.live_at_peak.size() - kShownBlocks);
}

std::string profile_text(const Report& report) {
  const Profile& profile = *report.profile;
  double own = 0, least = 0;
  for (const KernelReport& kernel : report.kernels) {
    own += kernel.own_seconds;
    least += kernel.least_seconds;
  }
  std::string text = fmt::format("Run: {:.4f} ms, of which the kernels take {:.4f} ms, at {:.0f}% of the limit\n",
                                 1e3 * profile.seconds, 1e3 * own, own > 0 ? 100 * least / own : 0);
  text += fmt::format("Limits of {}: {}/s in f32", counted(profile.threads, "thread"),
                      flops(profile.limits.f32_flops_per_second));
  for (const auto& level : profile.limits.levels) {
    text += fmt::format(", {}/s from {}", size_text(level.bytes_per_second), size_text(level.bytes));
  }
  if (std::ranges::count(report.kernels, "while", &KernelReport::kind)) {
    text += "\nTiming each step slows a loop of small ones: `canter bench` gives its real time.";
  }
  return text + "\n";
}

// The inside of a quoted label, in which Graphviz would also expand entities.
std::string dot_escaped(const std::string& text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? "&amp;" : std::string(1, c);
  }
  return escaped;
}

}  // namespace

std::string to_text(const Report& report) {
  std::string text = fmt::format("@{}: {}\n\n", printable(report.function), counted(report.kernels.size(), "step"));
  for (int i = 0; i < report.kernels.size(); ++i) text += kernel_text(report, i) + "\n";
  return text + memory_text(report) + (report.profile ? profile_text(report) : "");
}

std::string to_dot(const Report& report) {
  constexpr size_t kSourcesInALabel = 4;
  std::string text = fmt::format("digraph {{\n  label=\"@{}\";\n  node [shape=box];\n", dot_escaped(report.function));
  for (int i = 0; i < report.kernels.size(); ++i) {
    const KernelReport& kernel = report.kernels[i];
    text +=
        fmt::format(R"(  k{0} [label="#{0} {1}: {2}\l{3}\l)", i, kernel.kind, kernel.title, figures(report, kernel));
    for (const auto& [name, place] :
         std::span(kernel.sources).first(std::min(kernel.sources.size(), kSourcesInALabel))) {
      text += fmt::format("{} {}\\l", name, dot_escaped(place));
    }
    text += kernel.sources.size() > kSourcesInALabel ? "...\\l\"];\n" : "\"];\n";
    for (const int input : kernel.inputs) text += fmt::format("  k{} -> k{};\n", input, i);
    if (kernel.depth > 0 && kernel.inputs.empty())
      text += fmt::format("  k{} -> k{} [style=dashed];\n", kernel.parent, i);
  }
  return text + "}\n";
}

}  // namespace canter::cli
