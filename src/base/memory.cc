#include "base/memory.h"

#include <algorithm>

#include "base/os.h"
#include "base/wording.h"

namespace canter {
namespace {

Status shortage(std::string_view who, int64_t bytes, os::Headroom room) {
  Status failure = bytes > room.bytes
                       ? error("out of memory: {} needs {}, and {} is available {}", who, size_text(bytes),
                               size_text(room.bytes), room.bound)
                       : error("out of memory: {} needs {}, which the system refuses", who, size_text(bytes));
  return std::move(failure).coded(StatusCode::kResourceExhausted);
}

}  // namespace

Status check_memory(std::string_view who, int64_t bytes, int64_t in_hand) {
  if (bytes < kCheckedBytes || bytes <= in_hand) return {};
  os::Headroom room = os::memory_headroom();
  room.bytes = std::min(add_bytes(room.bytes, in_hand), INT64_MAX - 1);
  return bytes <= room.bytes ? Status() : shortage(who, bytes, room);
}

Status out_of_memory(std::string_view who, int64_t bytes) { return shortage(who, bytes, os::memory_headroom()); }

void prefer_huge_pages(void* data, int64_t bytes) {
  const int64_t lead = -reinterpret_cast<uintptr_t>(data) % kHugePageBytes;
  if (bytes - lead < kHugePageBytes) return;
  os::advise_huge_pages(static_cast<std::byte*>(data) + lead, (bytes - lead) / kHugePageBytes * kHugePageBytes);
}

}  // namespace canter
