#pragma once

#include <optional>
#include <string>

namespace canter::runtime {

// The number of CPUs that this thread may run on. At least 1. It takes one system call, where a quota takes files.
int cpus_in_affinity_mask();

// The number of CPUs that this process may keep busy: its affinity mask, capped by its cgroup's quota. At least 1.
int available_cpus();

// The tightest CPU quota, rounded up to whole CPUs, on the cgroups that the file `membership` lists (in the format of
// /proc/self/cgroup) and on their ancestors, with the hierarchies of version 1 or 2 mounted at `mount`.
std::optional<int> cgroup_cpu_quota(const std::string& membership, const std::string& mount);

}  // namespace canter::runtime
