#include "runtime/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <limits>
#include <thread>

#include "base/cgroup.h"

namespace canter::runtime {
namespace {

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

}  // namespace

int cpus_in_affinity_mask() {
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
}

std::optional<int> cgroup_cpu_quota(const std::string& membership, const std::string& mount) {
  std::optional<int> tightest;
  for (const std::string& folder : cgroup_folders("cpu", membership, mount)) {
    if (const auto quota = quota_in(folder)) tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

int available_cpus() {
  static const std::optional<int> quota = cgroup_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  const int cpus = cpus_in_affinity_mask();
  return std::min(cpus, quota.value_or(cpus));
}

}  // namespace canter::runtime
