#include "cpu/kernels/finite.h"

#include <atomic>
#include <cmath>
#include <limits>

#include "base/shape.h"

namespace canter::cpu {
namespace {

// About 10 us of scanning.
constexpr int64_t kElementsPerTask = 1 << 16;

template <typename T>
bool is_finite(T value) {
  return std::fabs(value) <= std::numeric_limits<T>::max();
}

bool is_finite(uint16_t bf16) {
  constexpr uint16_t kExponent = 0x7f80;
  return (bf16 & kExponent) != kExponent;
}

template <typename T>
bool all_finite(std::span<const std::byte> array, const Workspace& workspace) {
  const T* values = reinterpret_cast<const T*>(array.data());
  const int64_t count = array.size() / sizeof(T);
  std::atomic<bool> finite = true;
  workspace.parallel_for(ceil_div(count, kElementsPerTask), [&](int64_t task, int) {
    const int64_t end = std::min(count, (task + 1) * kElementsPerTask);
    int bad = 0;
    for (int64_t i = task * kElementsPerTask; i < end; ++i) bad += !is_finite(values[i]);
    if (bad) finite = false;
  });
  return finite;
}

}  // namespace

bool all_finite(ElementType type, std::span<const std::byte> array, const Workspace& workspace) {
  if (type == ElementType::kBF16) return all_finite<uint16_t>(array, workspace);
  return type == ElementType::kF32 ? all_finite<float>(array, workspace) : all_finite<double>(array, workspace);
}

}  // namespace canter::cpu
