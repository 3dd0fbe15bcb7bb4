// The report as JSON: by itself, inside a page, and as a trace.
#include <nlohmann/json.hpp>

#include "cli/explain/report.h"

namespace canter::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kPage =
#include "report_page.inc"
    ;
constexpr std::string_view kPlaceOfData = "REPORT_DATA";

std::string dump(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json kernel_json(const KernelReport& kernel, bool is_profiled) {
  Json sources = Json::array(), notes = Json::array();
  for (const auto& [name, place, line, scope, share] : kernel.sources)
    sources.push_back({{"op", name}, {"place", place}, {"line", line}, {"scope", scope}, {"share", share}});
  for (const auto& [kind, text] : kernel.notes) notes.push_back({{"kind", kind}, {"text", text}});
  Json json{{"kind", kernel.kind},      {"title", kernel.title},         {"depth", kernel.depth},
            {"flops", kernel.flops},    {"bytes", kernel.bytes},         {"live_bytes", kernel.live_bytes},
            {"inputs", kernel.inputs},  {"sources", std::move(sources)}, {"unfused", kernel.unfused},
            {"notes", std::move(notes)}};
  if (is_profiled) {
    json["calls"] = kernel.calls_per_run;
    json["ms"] = 1e3 * kernel.own_seconds;
    json["limit_ms"] = 1e3 * kernel.least_seconds;
  }
  return json;
}

Json shares_json(std::span<const TimeShare> shares) {
  Json list = Json::array();
  for (const auto& [name, seconds, kernels] : shares)
    list.push_back({{"name", name}, {"ms", 1e3 * seconds}, {"kernels", kernels}});
  return list;
}

Json gains_json(std::span<const Gain> gains) {
  Json list = Json::array();
  for (const auto& [cores, seconds, factor, limits] : gains) {
    Json steps = Json::array();
    for (const auto [kernel, lost] : limits) steps.push_back({{"kernel", kernel}, {"lost_ms", 1e3 * lost}});
    list.push_back({{"cores", cores}, {"ms", 1e3 * seconds}, {"gain", factor}, {"limits", std::move(steps)}});
  }
  return list;
}

}  // namespace

std::string to_json(const Report& report) {
  Json json{{"program", report.program},       {"function", report.function},     {"kernels", Json::array()},
            {"temp_bytes", report.temp_bytes}, {"kept_bytes", report.kept_bytes}, {"peak_kernel", report.peak_kernel},
            {"live_at_peak", Json::array()}};
  for (const KernelReport& kernel : report.kernels)
    json["kernels"].push_back(kernel_json(kernel, report.profile.has_value()));
  for (const auto& [contents, bytes, first, last] : report.live_at_peak) {
    json["live_at_peak"].push_back({{"contents", contents}, {"bytes", bytes}, {"first", first}, {"last", last}});
  }
  if (report.profile) {
    json["run_ms"] = 1e3 * report.profile->seconds;
    json["ranking"] = report.ranking;
    json["lines"] = shares_json(report.lines);
    json["scopes"] = shares_json(report.scopes);
    json["work_ms"] = 1e3 * report.profile->forecast.work_seconds;
    json["critical_path_ms"] = 1e3 * report.profile->forecast.critical_seconds;
    json["predictions"] = gains_json(report.gains);
    json["threads"] = report.profile->threads;
    json["peak_flops"] = report.profile->limits.f32_flops_per_second;
    for (const auto& [bytes, rate] : report.profile->limits.levels) {
      json["bandwidths"].push_back({{"bytes", bytes}, {"bytes_per_second", rate}});
    }
  }
  return dump(json) + "\n";
}

std::string to_html(const Report& report) {
  const size_t place = kPage.find(kPlaceOfData);
  std::string page(kPage.substr(0, place));
  // Without a `<`, nothing in the data can end its script element.
  for (const char c : to_json(report)) page += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return page.append(kPage.substr(place + kPlaceOfData.size()));
}

std::string to_trace(const Report& report, std::span<const cpu::Timings::Event> events) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  Json list = Json::array();
  list.push_back({{"ph", "M"}, {"name", "process_name"}, {"pid", 1}, {"args", {{"name", "@" + report.function}}}});
  auto start = cpu::Timings::Clock::time_point::max();
  for (const auto& event : events) start = std::min(start, event.begin);
  for (const auto& [step, begin, end] : events) {
    const KernelReport& kernel = report.kernels[step];
    list.push_back({{"ph", "X"},
                    {"name", fmt::format("#{} {}", step, kernel.title)},
                    {"cat", kernel.kind},
                    {"pid", 1},
                    {"tid", 1},
                    {"ts", Microseconds(begin - start).count()},
                    {"dur", Microseconds(end - begin).count()},
                    {"args", {{"flops", kernel.flops}, {"bytes", kernel.bytes}}}});
  }
  return dump({{"traceEvents", std::move(list)}, {"displayTimeUnit", "ns"}}) + "\n";
}

}  // namespace canter::cli
