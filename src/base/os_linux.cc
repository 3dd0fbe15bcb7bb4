#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <ctime>
#include <fstream>
#include <limits>
#include <thread>
#include <vector>

#include "base/memory.h"
#include "base/os.h"

namespace canter::os {
namespace {

constexpr int64_t kKiB = 1024;

int64_t nanoseconds(const timespec& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return nanoseconds(now);
}

// The number after `key` in a file of such pairs, or without a key the file's first word.
std::optional<int64_t> number_in(const std::string& path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
    file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

// The folders of the process's cgroups for a controller such as "cpu", and of all their ancestors, in either version of
// cgroups. A container may see only its own part of a path, mounted as the root, so a folder need not exist.
std::vector<std::string> cgroup_folders(const std::string& controller, const std::string& root) {
  const std::string mount = root + "/sys/fs/cgroup", listed = "," + controller + ",",
                    own_mount = mount + "/" + controller;
  std::vector<std::string> folders;
  std::ifstream lines(root + "/proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path)) {
    if (!controllers.empty() && ("," + controllers + ",").find(listed) == std::string::npos) continue;
    while (true) {
      folders.push_back((controllers.empty() ? mount : own_mount) + path);
      const size_t slash = path.rfind('/');
      if (slash == std::string::npos) break;
      path.resize(slash);
    }
  }
  return folders;
}

// No limit reads as "max" in version 2, and as -1 in version 1.
std::optional<int> quota_in(const std::string& folder) {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return std::min<int64_t>((quota - 1) / period + 1, std::numeric_limits<int>::max());
}

struct CgroupFiles {
  const char *limit, *usage, *active_cache, *inactive_cache;
};
constexpr CgroupFiles kCgroupVersions[] = {
    {"/memory.max", "/memory.current", "active_file", "inactive_file"},
    {"/memory.limit_in_bytes", "/memory.usage_in_bytes", "total_active_file", "total_inactive_file"}};

// Of a file with a mask such as "00000000,0000000f". At least 1.
int cpus_in(const std::string& path) {
  std::ifstream mask(path);
  int cpus = 0;
  for (uint32_t word = 0; mask >> std::hex >> word; mask.ignore()) cpus += std::popcount(word);
  return std::max(cpus, 1);
}

}  // namespace

int64_t coarse_now() { return read_clock(CLOCK_MONOTONIC_COARSE); }

// glibc has a gettid only from 2.30 on.
int64_t thread_id() { return syscall(SYS_gettid); }

bool is_first_thread() noexcept { return thread_id() == getpid(); }

int allowed_cpus() {
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

std::optional<int> cpu_quota(const std::string& root) {
  std::optional<int> tightest;
  for (const std::string& folder : cgroup_folders("cpu", root)) {
    if (const auto quota = quota_in(folder)) tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

int current_cpu() { return sched_getcpu(); }

bool move_off(int cpu) {
  cpu_set_t allowed;
  if (cpu >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return false;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  return sched_setaffinity(0, sizeof others, &others) == 0 && sched_setaffinity(0, sizeof allowed, &allowed) == 0;
}

int64_t cache_bytes(int level) {
#if defined(__x86_64__) && defined(_SC_LEVEL1_DCACHE_SIZE)
  // glibc has already asked CPUID. On Arm only the kernel may ask the CPU.
  constexpr int kNames[] = {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
  return std::max<int64_t>(sysconf(kNames[level - 1]), 0);
#else
  return described_cache_bytes(level);
#endif
}

int64_t described_cache_bytes(int level, const std::string& root) {
  const std::string cpu = root + "/sys/devices/system/cpu/cpu0";
  for (int index = 0;; ++index) {
    const std::string folder = fmt::format("{}/cache/index{}", cpu, index);
    const std::optional<int64_t> own_level = number_in(folder + "/level");
    if (!own_level) return 0;
    std::string type;
    if (*own_level != level || (std::ifstream(folder + "/type") >> type && type == "Instruction")) continue;
    // It reads as "64K". Where the firmware does not tell the size, there is no such file.
    const int64_t bytes = kKiB * std::clamp<int64_t>(number_in(folder + "/size").value_or(0), 0, INT32_MAX);
    if (level == 3) return bytes;
    return bytes / std::max(cpus_in(folder + "/shared_cpu_map") / cpus_in(cpu + "/topology/thread_siblings"), 1);
  }
}

Headroom memory_headroom(const std::string& root) {
  Headroom least{.bound = "in any address space"};
  const auto consider = [&](int64_t bytes, std::string_view bound) {
    if (bytes < least.bytes) least = {std::max<int64_t>(bytes, 0), bound};
  };

  const int64_t swap = kKiB * number_in(root + "/proc/meminfo", "SwapFree:").value_or(0);
  if (const auto unused = number_in(root + "/proc/meminfo", "MemAvailable:")) {
    consider(kKiB * *unused + swap, "on this machine");
  }
  for (const std::string& folder : cgroup_folders("memory", root)) {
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

void* map_for_writing(size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

void advise_huge_pages(void* data, int64_t bytes) { madvise(data, bytes, MADV_HUGEPAGE); }

FileTimes times_of(const struct stat& facts) { return {nanoseconds(facts.st_mtim), nanoseconds(facts.st_ctim)}; }

int64_t file_clock_now() { return read_clock(CLOCK_REALTIME_COARSE); }

// Only /proc can give such a file a name.
int open_unnamed(const char* folder) {
  return access("/proc/self/fd", F_OK) == 0 ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666) : -1;
}

bool link_unnamed(int descriptor, const char* path) {
  return linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", descriptor).c_str(), AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

int open_datagram_socket(int family) { return socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0); }

void discard_pending(const sigset_t& signals) {
  const timespec at_once{};
  sigtimedwait(&signals, nullptr, &at_once);
}

bool SignalTimer::make(int signal) {
  sigevent event{.sigev_value = {.sival_ptr = this}, .sigev_signo = signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = static_cast<pid_t>(thread_id());
  return timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
}

void SignalTimer::send_in(int64_t nanoseconds) const {
  const itimerspec once{.it_value = {.tv_nsec = nanoseconds}};
  timer_settime(timer_, 0, &once, nullptr);
}

bool SignalTimer::has_sent(const siginfo_t& signal) const {
  return signal.si_code == SI_TIMER && signal.si_value.sival_ptr == this;
}

}  // namespace canter::os
