// Canter's part of a host's profile: a line of events for each thread that ran programs.
#include <algorithm>
#include <map>
#include <protozero/pbf_writer.hpp>

#include "pjrt/plugin/serve.h"
#include "runtime/trace.h"

namespace canter::pjrt {

struct Profiler {
  std::string space;  // A serialized XSpace, once it has stopped.
};

namespace {

using protozero::pbf_writer;

// Field numbers of xplane.proto, a line for each message.
constexpr int kPlanes = 1;
constexpr int kId = 1, kName = 2, kLines = 3, kEventMetadata = 4, kStatMetadata = 5;
constexpr int kTimestamp = 3, kEvents = 4;
constexpr int kMetadataId = 1, kOffset = 2, kDuration = 3, kStats = 4;
constexpr int kStringValue = 5;
constexpr int kKey = 1, kValue = 2;

// The statistics by which tools know the events of XLA's ops.
constexpr int64_t kModuleStat = 1, kOpStat = 2;
constexpr int64_t kPicosecondsPerNanosecond = 1000;
// Keeps our lines apart from those that the host has for the same threads.
constexpr int64_t kFirstLine = int64_t{1} << 30;

void add_metadata(pbf_writer& plane, int field, int64_t id, const std::string& name) {
  pbf_writer entry(plane, field);
  entry.add_int64(kKey, id);
  pbf_writer metadata(entry, kValue);
  metadata.add_int64(kId, id);
  metadata.add_string(kName, name);
}

void add_stat(pbf_writer& event, int64_t id, const std::string& text) {
  pbf_writer stat(event, kStats);
  stat.add_int64(kMetadataId, id);
  stat.add_string(kStringValue, text);
}

std::string write_space(std::vector<runtime::TraceEvent> events) {
  std::string space;
  if (events.empty()) return space;
  std::ranges::sort(events, {}, [](const auto& x) { return std::tuple(x.thread, x.begin, -x.end); });
  pbf_writer root(space);
  pbf_writer plane(root, kPlanes);
  plane.add_string(kName, "/host:CPU");
  std::map<std::string, int64_t> ids;
  for (auto first = events.begin(), next = first; first != events.end(); first = next) {
    pbf_writer line(plane, kLines);
    line.add_int64(kId, kFirstLine + first->thread);
    line.add_string(kName, fmt::format("Canter/{}", first->thread));
    line.add_int64(kTimestamp, first->begin);
    for (; next != events.end() && next->thread == first->thread; ++next) {
      pbf_writer event(line, kEvents);
      event.add_int64(kMetadataId, ids.try_emplace(next->name, std::ssize(ids) + 1).first->second);
      event.add_int64(kOffset, (next->begin - first->begin) * kPicosecondsPerNanosecond);
      event.add_int64(kDuration, (next->end - next->begin) * kPicosecondsPerNanosecond);
      if (next->name == next->program) continue;
      add_stat(event, kModuleStat, next->program);
      add_stat(event, kOpStat, next->name);
    }
  }
  for (const auto& [name, id] : ids) add_metadata(plane, kEventMetadata, id, name);
  add_metadata(plane, kStatMetadata, kModuleStat, "hlo_module");
  add_metadata(plane, kStatMetadata, kOpStat, "hlo_op");
  plane.commit();
  return space;
}

// The header says that the host brings the buffer in a second call. XLA reads ours after the first.
void collect(Profiler_CollectData_Args& a) {
  if (a.buffer) std::ranges::copy(a.profiler->space, a.buffer);
  if (!a.buffer) lend(a.profiler->space, a.buffer, a.buffer_size_in_bytes);
}

}  // namespace

void serve_profiler(const Api& api, Profiler_Extension& extension) {
  static Profiler_Api table{offsetof(Profiler_Api, consume), nullptr, api.Error_Destroy, api.Error_Message,
                            api.Error_GetCode};
  serve(table.create, [](auto& a) { a.profiler = new Profiler; });
  serve(table.destroy, [](auto& a) { delete a.profiler; });
  serve(table.start, [](auto&) { runtime::start_trace(); });
  serve(table.stop, [](auto& a) { a.profiler->space = write_space(runtime::stop_trace()); });
  serve(table.collect_data, [](auto& a) { collect(a); });
  extension.profiler_api = &table;
}

}  // namespace canter::pjrt
