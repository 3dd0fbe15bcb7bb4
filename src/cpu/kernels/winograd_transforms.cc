// Along one dimension, inputs d and taps g give two outputs from four products:
//   m0 = (d0 - d2) g0,  m1 = (d1 + d2) (g0 + g1 + g2) / 2,  m2 = (d2 - d1) (g0 - g1 + g2) / 2,  m3 = (d1 - d3) g2
//   y0 = m0 + m1 + m2,  y1 = m1 - m2 - m3
#include "cpu/kernels/targets.h"
#include "cpu/kernels/winograd.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/winograd_transforms.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<float>;
constexpr int64_t kWidth = kLanes<float>;

HWY_INLINE void spread_taps(V g0, V g1, V g2, V* to) {
  const V half = hn::Set(Tag<float>(), 0.5F), ends = hn::Add(g0, g2);
  to[0] = g0;
  to[1] = hn::Mul(hn::Add(ends, g1), half);
  to[2] = hn::Mul(hn::Sub(ends, g1), half);
  to[3] = g2;
}

void transform_kernel(const float* taps, int64_t count, float* points, int64_t stride) {
  for (int64_t c = 0; c < count; c += kWidth) {
    V columns[3][4];
    for (int j = 0; j < 3; ++j)
      spread_taps(load(taps + j * count + c), load(taps + (3 + j) * count + c), load(taps + (6 + j) * count + c),
                  columns[j]);
    for (int i = 0; i < 4; ++i) {
      V row[4];
      spread_taps(columns[0][i], columns[1][i], columns[2][i], row);
      for (int j = 0; j < 4; ++j) store(row[j], points + (4 * i + j) * stride + c);
    }
  }
}

void transform_input(const float* const* first, const float* const* second, float sign, int64_t count, float* points,
                     int64_t stride) {
  const V signs = hn::Set(Tag<float>(), sign);
  const float* const a[] = {first[0], first[1], first[2], first[3]};
  const float* const b[] = {second[0], second[1], second[2], second[3]};
  const auto step = [&](int64_t c, int64_t lanes) HWY_ATTR {
    V d[4];
    CANTER_UNROLL
    for (int j = 0; j < 4; ++j) d[j] = hn::MulAdd(signs, load_up_to(b[j] + c, lanes), load_up_to(a[j] + c, lanes));
    store(hn::Sub(d[0], d[2]), points + c);
    store(hn::Add(d[1], d[2]), points + stride + c);
    store(hn::Sub(d[2], d[1]), points + 2 * stride + c);
    store(hn::Sub(d[1], d[3]), points + 3 * stride + c);
  };
  int64_t c = 0;
  for (; c + kWidth <= count; c += kWidth) step(c, kWidth);
  if (c < count) step(c, count - c);
}

template <int kRow>
bool transform_output(const float* points, int64_t stride, int64_t count, float* const* pixels) {
  const Tag<float> d;
  float* const to[] = {pixels[0], pixels[1], pixels[2], pixels[3]};
  V trouble = hn::Zero(d);  // NaN once a result is not finite.
  const auto step = [&](int64_t c, int64_t lanes) HWY_ATTR {
    V m[4];
    CANTER_UNROLL
    for (int j = 0; j < 4; ++j) m[j] = load_up_to(points + j * stride + c, lanes);
    const V y[] = {hn::Add(hn::Add(m[0], m[1]), m[2]), hn::Sub(hn::Sub(m[1], m[2]), m[3])};
    CANTER_UNROLL
    for (int j = 0; j < 2; ++j) {
      if constexpr (kRow < 3) {
        const V upper = kRow == 0 ? y[j] : hn::Add(load_up_to(to[j] + c, lanes), y[j]);
        store_up_to(upper, to[j] + c, lanes);
        if (kRow == 2) trouble = hn::MulAdd(upper, hn::Zero(d), trouble);
      }
      if constexpr (kRow > 0) {
        const V lower = kRow == 1 ? y[j] : hn::Sub(load_up_to(to[2 + j] + c, lanes), y[j]);
        store_up_to(lower, to[2 + j] + c, lanes);
        if (kRow == 3) trouble = hn::MulAdd(lower, hn::Zero(d), trouble);
      }
    }
  };
  int64_t c = 0;
  for (; c + kWidth <= count; c += kWidth) step(c, kWidth);
  if (c < count) step(c, count - c);
  return hn::AllTrue(d, hn::Eq(trouble, hn::Zero(d)));
}

const Winograd::Transforms& transforms() {
  static constexpr Winograd::Transforms kAll{
      &transform_kernel,
      &transform_input,
      {&transform_output<0>, &transform_output<1>, &transform_output<2>, &transform_output<3>}};
  return kAll;
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

const Winograd::Transforms& winograd_transforms(Isa isa) { return CANTER_FOR_ISA(isa, transforms)(); }

}  // namespace canter::cpu
#endif
