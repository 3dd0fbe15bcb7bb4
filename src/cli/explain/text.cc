// The report for a terminal, and for Graphviz.
#include <algorithm>

#include "base/wording.h"
#include "cli/explain/report.h"

namespace canter::cli {
namespace {

constexpr size_t kShownSources = 12, kShownBlocks = 10, kShownRanks = 20, kShownShares = 12, kShownKernelsOfShare = 4;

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

// The `count` sources that take most of a kernel's time, in the order of the program.
std::vector<const SourceOp*> main_sources(const KernelReport& kernel, size_t count) {
  std::vector<const SourceOp*> sources;
  for (const SourceOp& source : kernel.sources) sources.push_back(&source);
  std::ranges::sort(sources, {}, [](const SourceOp* source) { return std::pair(-source->share, source); });
  sources.resize(std::min(count, sources.size()));
  std::ranges::sort(sources);
  return sources;
}

std::string kernel_text(const Report& report, int index) {
  const KernelReport& kernel = report.kernels[index];
  const std::string margin(4 * kernel.depth, ' ');
  std::string text = fmt::format("{}#{} {}: {}\n", margin, index, kernel.kind, kernel.title);
  const auto line = [&](std::string_view what, const std::string& rest) {
    text += fmt::format("{}    {:6}{}\n", margin, what, printable(rest));
  };
  line("work", figures(report, kernel));
  for (const auto& [kind, why] : kernel.notes) line("slow", fmt::format("{}: {}", kind, why));
  std::string inputs;
  for (const int input : kernel.inputs) inputs += fmt::format("{}#{}", inputs.empty() ? "" : " ", input);
  if (!inputs.empty()) line("reads", inputs);
  for (int i = 0; const SourceOp* source : main_sources(kernel, kShownSources)) {
    line(i++ == 0 ? "from" : "",
         source->place.empty() ? source->name : fmt::format("{} ({})", source->name, source->place));
  }
  if (kernel.sources.size() > kShownSources)
    line("", fmt::format("and {} more, with less work", kernel.sources.size() - kShownSources));
  for (const std::string& reason : kernel.unfused) line(&reason == kernel.unfused.data() ? "ends" : "", reason);
  return text;
}

std::string memory_text(const Report& report) {
  std::string text = fmt::format("Temporary memory: {}, with the kernels' scratch{}\n", size_text(report.temp_bytes),
                                 report.kept_bytes ? " and what the prelude keeps" : "");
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

// The first two columns of a ranking.
std::string time_columns(const Report& report, double seconds) {
  return fmt::format("{:10.4f} {:5.1f}%", 1e3 * seconds, 100 * seconds / report.profile->seconds);
}

std::string ranking_text(const Report& report) {
  std::string text = fmt::format("Steps by their own time\n{:>10} {:>6} {:>9}\n", "ms", "share", "calls");
  const auto line = [&](const std::string& start, const std::string& rest) {
    text += fmt::format("{:27}  {}\n", start, printable(rest));
  };
  double hidden = 0;
  for (size_t rank = 0; const int index : report.ranking) {
    const KernelReport& kernel = report.kernels[index];
    if (rank++ >= kShownRanks) {
      hidden += kernel.own_seconds;
      continue;
    }
    line(fmt::format("{} {:9.7g}", time_columns(report, kernel.own_seconds), kernel.calls_per_run),
         fmt::format("#{} {}: {}", index, kernel.kind, kernel.title));
    for (const SourceOp* source : main_sources(kernel, 1)) {
      line("", fmt::format("  {}{}{}{}{}{}", kernel.sources.size() > 1 ? "above all " : "", source->name,
                           source->line.empty() ? "" : " at ", source->line, source->scope.empty() ? "" : " in ",
                           source->scope));
    }
    for (const auto& [kind, why] : kernel.notes) line("", fmt::format("  {}: {}", kind, why));
  }
  if (report.ranking.size() > kShownRanks)
    line(time_columns(report, hidden), counted(report.ranking.size() - kShownRanks, "quicker step"));
  return text + "\n";
}

std::string shares_text(const Report& report, std::string_view heading, std::span<const TimeShare> shares) {
  if (shares.empty()) return "";
  std::string text = fmt::format("{}\n", heading);
  for (const auto& [name, seconds, kernels] : shares.first(std::min(shares.size(), kShownShares))) {
    text += fmt::format("{}  {}, in", time_columns(report, seconds), printable(name));
    for (size_t i = 0; i < std::min(kernels.size(), kShownKernelsOfShare); ++i) text += fmt::format(" #{}", kernels[i]);
    text += kernels.size() > kShownKernelsOfShare ? " ...\n" : "\n";
  }
  return text + "\n";
}

std::string gains_text(const Report& report) {
  const cpu::Forecast& forecast = report.profile->forecast;
  std::string text = fmt::format("Work: {:.4f} ms on one thread, with a critical path of {:.4f} ms\n",
                                 1e3 * forecast.work_seconds, 1e3 * forecast.critical_seconds);
  text += "Predicted gain from more cores, if bandwidth allows, and the share of that run that steps lose\n";
  for (const auto& [cores, seconds, factor, limits] : report.gains) {
    text += fmt::format("{:4} cores {:5.1f}x {:10.4f} ms", cores, factor, 1e3 * seconds);
    for (const auto [kernel, lost] : limits)
      text += fmt::format("  #{} {} {:.0f}%", kernel, report.kernels[kernel].kind, 100 * lost / seconds);
    text += "\n";
  }
  return text + "\n";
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
  text += memory_text(report);
  if (!report.profile) return text;
  // These come last, where a terminal leaves them in sight.
  return text + "\n" + ranking_text(report) + shares_text(report, "Source lines by time", report.lines) +
         shares_text(report, "Scopes by time, each with those in it", report.scopes) + gains_text(report) +
         profile_text(report);
}

std::string to_dot(const Report& report) {
  constexpr size_t kSourcesInALabel = 4;
  std::string text = fmt::format("digraph {{\n  label=\"@{}\";\n  node [shape=box];\n", dot_escaped(report.function));
  for (int i = 0; i < report.kernels.size(); ++i) {
    const KernelReport& kernel = report.kernels[i];
    text +=
        fmt::format(R"(  k{0} [label="#{0} {1}: {2}\l{3}\l)", i, kernel.kind, kernel.title, figures(report, kernel));
    for (const SourceOp* source : main_sources(kernel, kSourcesInALabel))
      text += fmt::format("{} {}\\l", source->name, dot_escaped(source->place));
    text += kernel.sources.size() > kSourcesInALabel ? "...\\l\"];\n" : "\"];\n";
    for (const int input : kernel.inputs) text += fmt::format("  k{} -> k{};\n", input, i);
    if (kernel.depth > 0 && kernel.inputs.empty())
      text += fmt::format("  k{} -> k{} [style=dashed];\n", kernel.parent, i);
  }
  return text + "}\n";
}

}  // namespace canter::cli
