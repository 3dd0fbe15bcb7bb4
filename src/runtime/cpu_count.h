#pragma once

namespace canter::runtime {

// The number of CPUs that this process may keep busy: its affinity mask, capped by its cgroup's quota. At least 1.
int available_cpus();

}  // namespace canter::runtime
