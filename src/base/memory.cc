#include "base/memory.h"
#include "base/wording.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

#include "base/cgroup.h"

namespace canter {
namespace {

// The number after `key` in a file of such pairs, or without a key the file's first word.
std::optional<int64_t> number_in(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

struct CgroupFiles {
  const char *limit, *usage, *active_cache, *inactive_cache;
};
constexpr CgroupFiles kCgroupVersions[] = {
    {"/memory.max", "/memory.current", "active_file", "inactive_file"},
    {"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_active_file", "total_inactive_file"}};

Status shortage(std::string_view who, int64_t bytes, Headroom room) {
  Status failure = bytes > room.bytes
                       ? error("out of memory: {} needs {}, and {} is available {}", who, size_text(bytes),
                               size_text(room.bytes), room.bound)
                       : error("out of memory: {} needs {}, which the system refuses", who, size_text(bytes));
  return std::move(failure).coded(StatusCode::kResourceExhausted);
}

}  // namespace

Headroom memory_headroom(const std::string& root) {
  constexpr int64_t kKiB = 1024;
  Headroom least{.bound = "in any address space"};
  const auto consider = [&](int64_t bytes, std::string_view bound) {
    if (bytes < least.bytes) least = {std::max<int64_t>(bytes, 0), bound};
  };

  const int64_t swap = kKiB * number_in(root + "/proc/meminfo", "SwapFree:").value_or(0);
  if (const auto unused = number_in(root + "/proc/meminfo", "MemAvailable:")) {
    consider(kKiB * *unused + swap, "on this machine");
  }
  for (const std::string& folder : cgroup_folders("memory", root + "/proc/self/cgroup", root + "/sys/fs/cgroup")) {
    for (const CgroupFiles& files : kCgroupVersions) {
      const std::optional<int64_t> limit = number_in(folder + files.limit);
      if (!limit) continue;
      // The kernel drops cached files before it kills.
      const int64_t cache = number_in(folder + "/memory.stat", files.active_cache).value_or(0) +
                            number_in(folder + "/memory.stat", files.inactive_cache).value_or(0);
      consider(add_bytes(*limit, cache + swap) - number_in(folder + files.usage).value_or(0),
               "under the limit of the cgroup");
    }
  }
  const auto consider_limit = [&](auto resource, std::string_view key, std::string_view bound) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX) {
      consider(static_cast<int64_t>(limit.rlim_cur) - kKiB * number_in(root + "/proc/self/status", key).value_or(0),
               bound);
    }
  };
  consider_limit(RLIMIT_AS, "VmSize:", "under the limit of ulimit -v");
  consider_limit(RLIMIT_DATA, "VmData:", "under the limit of ulimit -d");
  return least;
}

Status check_memory(std::string_view who, int64_t bytes, int64_t in_hand) {
  if (bytes < kCheckedBytes || bytes <= in_hand) return {};
  Headroom room = memory_headroom();
  room.bytes = std::min(add_bytes(room.bytes, in_hand), INT64_MAX - 1);
  return bytes <= room.bytes ? Status() : shortage(who, bytes, room);
}

Status out_of_memory(std::string_view who, int64_t bytes) { return shortage(who, bytes, memory_headroom()); }

void prefer_huge_pages(void* data, int64_t bytes) {
  const int64_t lead = -reinterpret_cast<uintptr_t>(data) % kHugePageBytes;
  if (bytes - lead < kHugePageBytes) return;
  madvise(static_cast<std::byte*>(data) + lead, (bytes - lead) / kHugePageBytes * kHugePageBytes, MADV_HUGEPAGE);
}

}  // namespace canter
