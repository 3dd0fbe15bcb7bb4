// A matvec of bytes, in integers. That takes half the instructions of widening each byte to a float.
#include "cpu/kernels/matvec.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/matvec_bytes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// The sums of so many terms fit in 32 bits, and the vector's part in the L1 cache.
constexpr int64_t kBlockDepth = 4096;
constexpr int kGroup = 4;  // Columns that share each load of the vector.

// Writes the dot product of `vector` and each column.
HWY_INLINE void dot_group(const int16_t* vector, const int8_t* const* columns, int64_t depth, int32_t* dots) {
  int64_t p = 0;
#if HWY_TARGET == HWY_SCALAR
  std::fill_n(dots, kGroup, 0);
#else
  const Tag<int32_t> d;
  const hn::Rebind<int8_t, Tag<int16_t> > bytes;
  Vec<int32_t> sums[kGroup], more[kGroup];
  CANTER_UNROLL
  for (int g = 0; g < kGroup; ++g) sums[g] = more[g] = hn::Zero(d);
  for (; p + kLanes<int16_t> <= depth; p += kLanes<int16_t>) {
    const Vec<int16_t> factors = hn::LoadU(Tag<int16_t>(), vector + p);
    CANTER_UNROLL
    for (int g = 0; g < kGroup; ++g) {
      const Vec<int16_t> terms = hn::PromoteTo(Tag<int16_t>(), hn::LoadU(bytes, columns[g] + p));
      sums[g] = hn::ReorderWidenMulAccumulate(d, terms, factors, sums[g], more[g]);
    }
  }
  CANTER_UNROLL
  for (int g = 0; g < kGroup; ++g) dots[g] = hn::GetLane(hn::SumOfLanes(d, hn::Add(sums[g], more[g])));
#endif
  for (; p < depth; ++p) {
    CANTER_UNROLL
    for (int g = 0; g < kGroup; ++g) dots[g] += vector[p] * columns[g][p];
  }
}

#if CANTER_IS_NEON
// The same for has_byte_dots().
HWY_INLINE void dot_group(const int8_t* vector, const int8_t* const* columns, int64_t depth, int32_t* dots) {
  const Tag<int32_t> d;
  const auto words = [&](const int8_t* from) HWY_ATTR { return hn::BitCast(d, hn::LoadU(Tag<int8_t>(), from)); };
  Vec<int32_t> sums[kGroup];
  CANTER_UNROLL
  for (int g = 0; g < kGroup; ++g) sums[g] = hn::Zero(d);
  int64_t p = 0;
  for (; p + kLanes<int8_t> <= depth; p += kLanes<int8_t>) {
    CANTER_UNROLL
    for (int g = 0; g < kGroup; ++g) sums[g] = add_signed_byte_dots(words(vector + p), words(columns[g] + p), sums[g]);
  }
  CANTER_UNROLL
  for (int g = 0; g < kGroup; ++g) {
    dots[g] = hn::GetLane(hn::SumOfLanes(d, sums[g]));
    for (int64_t rest = p; rest < depth; ++rest) dots[g] += vector[rest] * columns[g][rest];
  }
}
#endif

// The vector has been widened to floats, and is multiplied as numbers of the type Factor.
template <typename Factor>
void dot_columns(const std::byte* vector_bytes, int64_t, const MatrixView& matrix, std::byte* sum_bytes, int64_t,
                 const std::byte*) {
  auto* const sums = reinterpret_cast<float*>(sum_bytes);
  Factor vector[kBlockDepth];
  for (int64_t first = 0; first < matrix.rows; first += kBlockDepth) {
    const int64_t depth = std::min(kBlockDepth, matrix.rows - first);
    const float* const widened = reinterpret_cast<const float*>(vector_bytes) + first;
    for (int64_t p = 0; p < depth; ++p) vector[p] = static_cast<Factor>(widened[p]);
    for (int64_t j = 0; j < matrix.columns; j += kGroup) {
      const int8_t* columns[kGroup];  // The last one stands in for those past the end.
      for (int g = 0; g < kGroup; ++g)
        columns[g] = reinterpret_cast<const int8_t*>(matrix.data) +
                     std::min(j + g, matrix.columns - 1) * matrix.column_stride + first;
      int32_t dots[kGroup];
      dot_group(vector, columns, depth, dots);
      for (int g = 0; g < kGroup && j + g < matrix.columns; ++g) sums[j + g] += static_cast<float>(dots[g]);
    }
  }
}

Matvec::Routine bytes_routine([[maybe_unused]] Isa isa) {
#if CANTER_IS_NEON
  if (has_byte_dots(isa)) return &dot_columns<int8_t>;
#endif
  return &dot_columns<int16_t>;
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

Matvec::Routine Matvec::routine_for_bytes(Isa isa) { return CANTER_FOR_ISA(isa, bytes_routine)(isa); }

}  // namespace canter::cpu
#endif
