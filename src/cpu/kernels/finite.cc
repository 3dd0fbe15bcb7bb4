#include "cpu/kernels/finite.h"

#include <atomic>
#include <cstring>
#include <limits>

#include "base/scalar.h"
#include "base/shape.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/finite.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// Without their signs, floats ascend like the integers with their bits, and NaNs come last. The compiler vectorizes
// this.
template <typename Bits>
uint64_t largest_bits_as(const std::byte* first, int64_t count, int64_t stride) {
  Bits most = 0;
  for (int64_t i = 0; i < count; ++i) {
    Bits bits = 0;
    std::memcpy(&bits, first + i * stride * sizeof(Bits), sizeof(Bits));
    most = std::max<Bits>(most, bits & std::numeric_limits<Bits>::max());
  }
  return most;
}

uint64_t largest_bits(int bytes, const std::byte* first, int64_t count, int64_t stride) {
  const auto as = [&]<typename Bits>(Bits) HWY_ATTR {
    return stride == 1 ? largest_bits_as<Bits>(first, count, 1) : largest_bits_as<Bits>(first, count, stride);
  };
  return bytes == 2 ? as(int16_t{}) : bytes == 4 ? as(int32_t{}) : as(int64_t{});
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {
namespace {

// About 10 us of scanning.
constexpr int64_t kElementsPerTask = 1 << 16;

bool is_plain_float(ElementType type) {
  return is_float(type) && byte_width(type) >= 2 && bit_width(type) == 8 * byte_width(type);
}

uint64_t scan(ElementType type, const std::byte* first, int64_t count, int64_t stride) {
  static const auto routine = CANTER_FOR_ISA(supported_isas().back(), largest_bits);
  return routine(byte_width(type), first, count, stride);
}

double magnitude(ElementType type, uint64_t bits) {
  const double value = Scalar{type, bits}.to_double();
  return std::isnan(value) ? INFINITY : value;
}

}  // namespace

double largest_magnitude(ElementType type, std::span<const std::byte> array, const Workspace& workspace) {
  if (!is_plain_float(type)) return INFINITY;
  const int64_t count = std::ssize(array) / byte_width(type);
  std::atomic<uint64_t> most = 0;
  workspace.parallel_for(ceil_div(count, kElementsPerTask), [&](int64_t task, int) {
    const int64_t first = task * kElementsPerTask;
    const uint64_t own =
        scan(type, array.data() + first * byte_width(type), std::min(kElementsPerTask, count - first), 1);
    for (uint64_t known = most; known < own && !most.compare_exchange_weak(known, own);) {
    }
  });
  return magnitude(type, most);
}

double largest_magnitude(const MatrixView& matrix) {
  if (!is_plain_float(matrix.type)) return INFINITY;
  const MatrixView view = matrix.row_stride == 1 ? matrix.transposed() : matrix;
  uint64_t most = 0;
  for (int64_t i = 0; i < view.rows; ++i)
    most = std::max(most, scan(view.type, view.advanced(i * view.row_stride).data, view.columns, view.column_stride));
  return magnitude(view.type, most);
}

}  // namespace canter::cpu
#endif
