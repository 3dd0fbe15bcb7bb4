#include "runtime/cpu_count.h"

#include <algorithm>

#include "base/os.h"

namespace canter::runtime {

int available_cpus() {
  static const std::optional<int> quota = os::cpu_quota();
  const int cpus = os::allowed_cpus();
  return std::min(cpus, quota.value_or(cpus));
}

}  // namespace canter::runtime
