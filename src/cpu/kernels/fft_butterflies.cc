#include "cpu/kernels/fft_butterflies.h"

#include <numbers>

#include "cpu/kernels/targets.h"
#include "cpu/kernels/workspace.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/fft_butterflies.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// A complex number in each lane. In a buffer it is the real vector and then the imaginary one.
template <typename T>
struct Split {
  // GCC would compile implicit constructors without the target's attributes, which those of NEON's vectors need.
  HWY_INLINE Split() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Split(Vec<T> re, Vec<T> im) : re(re), im(im) {}

  Vec<T> re, im;
};

template <typename T>
constexpr int64_t kSplitSize = 2 * kLanes<T>;

template <typename T>
HWY_INLINE Split<T> add(Split<T> a, Split<T> b) {
  return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
}

template <typename T>
HWY_INLINE Split<T> subtract(Split<T> a, Split<T> b) {
  return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
}

template <typename T>
HWY_INLINE Split<T> times(Split<T> a, Split<T> b) {
  return {hn::NegMulAdd(a.im, b.im, hn::Mul(a.re, b.re)), hn::MulAdd(a.im, b.re, hn::Mul(a.re, b.im))};
}

// sum + factor * a
template <typename T>
HWY_INLINE Split<T> add_scaled(Split<T> sum, T factor, Split<T> a) {
  const Vec<T> scale = hn::Set(Tag<T>(), factor);
  return {hn::MulAdd(scale, a.re, sum.re), hn::MulAdd(scale, a.im, sum.im)};
}

// a - i * b and a + i * b
template <typename T>
HWY_INLINE void turn_and_combine(Split<T> a, Split<T> b, Split<T>& minus, Split<T>& plus) {
  minus = {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
  plus = {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
}

template <typename T>
HWY_INLINE Split<T> broadcast(const std::complex<T>& value) {
  return {hn::Set(Tag<T>(), value.real()), hn::Set(Tag<T>(), value.imag())};
}

template <typename T>
HWY_INLINE Split<T> load_split(const T* from) {
  return {load(from), load(from + kLanes<T>)};
}

template <typename T>
HWY_INLINE void store_split(Split<T> value, T* to) {
  store(value.re, to);
  store(value.im, to + kLanes<T>);
}

// The first `count` lanes, from interleaved memory.
template <typename T>
HWY_INLINE Split<T> load_complex(const std::complex<T>* numbers, int64_t count) {
  const T* from = reinterpret_cast<const T*>(numbers);
  Split<T> value;
  if (count == kLanes<T>) {
    deal<T>(load(from), load(from + kLanes<T>), value.re, value.im);
  } else {
    const int64_t low = std::min<int64_t>(2 * count, kLanes<T>);
    deal<T>(load_first(from, low), load_first(from + low, 2 * count - low), value.re, value.im);
  }
  return value;
}

template <typename T>
HWY_INLINE void store_complex(Split<T> value, std::complex<T>* numbers, int64_t count) {
  T* to = reinterpret_cast<T*>(numbers);
  if (count == kLanes<T>) return hn::StoreInterleaved2(value.re, value.im, Tag<T>(), to);
  T lanes[kSplitSize<T>];
  hn::StoreInterleaved2(value.re, value.im, Tag<T>(), lanes);
  const int64_t low = std::min<int64_t>(2 * count, kLanes<T>);
  store_first(load(lanes), to, low);
  store_first(load(lanes + kLanes<T>), to + low, 2 * count - low);
}

template <typename T>
HWY_INLINE void butterfly_of_4(Split<T>& a, Split<T>& b, Split<T>& c, Split<T>& d) {
  const Split<T> even_sum = add(a, c), odd_sum = add(b, d);
  turn_and_combine(subtract(a, c), subtract(b, d), b, d);
  a = add(even_sum, odd_sum);
  c = subtract(even_sum, odd_sum);
}

template <typename T>
HWY_INLINE void butterfly_of_8(Split<T>* x) {
  Split<T> even[] = {x[0], x[2], x[4], x[6]}, odd[] = {x[1], x[3], x[5], x[7]};
  butterfly_of_4(even[0], even[1], even[2], even[3]);
  butterfly_of_4(odd[0], odd[1], odd[2], odd[3]);
  x[0] = add(even[0], odd[0]);
  x[4] = subtract(even[0], odd[0]);
  turn_and_combine(even[2], odd[2], x[2], x[6]);
  // The eighth roots are (1 - i) and -(1 + i), over the root of 2.
  constexpr T kScale = std::numbers::sqrt2_v<T> / 2;
  const Split<T> first{hn::Add(odd[1].re, odd[1].im), hn::Sub(odd[1].im, odd[1].re)};
  const Split<T> third{hn::Sub(odd[3].re, odd[3].im), hn::Add(odd[3].re, odd[3].im)};
  x[1] = add_scaled(even[1], kScale, first);
  x[5] = add_scaled(even[1], -kScale, first);
  x[3] = add_scaled(even[3], -kScale, third);
  x[7] = add_scaled(even[3], kScale, third);
}

// Pairs each input with its mirror image, which halves the products. `radix` is an int or an integral_constant.
template <typename T, int kCapacity, typename Radix>
HWY_INLINE void odd_butterfly(Split<T>* x, Radix radix, const std::complex<T>* roots) {
  Split<T> sums[kCapacity / 2 + 1], differences[kCapacity / 2 + 1];
  const Split<T> first = x[0];
  for (int j = 1; j <= radix / 2; ++j) {
    sums[j] = add(x[j], x[radix - j]);
    differences[j] = subtract(x[j], x[radix - j]);
    x[0] = add(x[0], sums[j]);
  }
  for (int k = 1; k <= radix / 2; ++k) {
    Split<T> cosines = first, sines{hn::Zero(Tag<T>()), hn::Zero(Tag<T>())};
    for (int j = 1, power = k; j <= radix / 2; ++j, power += power + k >= radix ? k - radix : k) {
      cosines = add_scaled(cosines, roots[power].real(), sums[j]);
      sines = add_scaled(sines, roots[power].imag(), differences[j]);
    }
    turn_and_combine(cosines, sines, x[radix - k], x[k]);
  }
}

// One step of Stockham's self-sorting FFT, after steps whose radices multiply to `done`.
template <typename T, int kCapacity, typename Radix>
void stage(Radix radix, const LineGroup<T>& group, int64_t done, const T* HWY_RESTRICT from, T* HWY_RESTRICT to) {
  const int64_t spread = group.length / radix, from_step = spread * kSplitSize<T>, to_step = done * kSplitSize<T>;
  const std::complex<T>* const roots = group.roots;
  const auto* upcoming = reinterpret_cast<const std::byte*>(done == 1 ? group.upcoming : nullptr);
  std::complex<T> own_roots[kCapacity % 2 == 1 ? kCapacity : 1];
  if constexpr (kCapacity % 2 == 1) {
    for (int k = 0; k < radix; ++k) own_roots[k] = roots[k * spread];
  }
  for (int64_t power = 0; power < spread; power += done, to += (radix - 1) * to_step) {
    for (int64_t i = 0; i < done; ++i, from += kSplitSize<T>, to += kSplitSize<T>) {
      if (upcoming != nullptr) {
        for (size_t byte = 0; byte < radix * sizeof(Split<T>); byte += kCacheLine) prefetch_to_l2(upcoming + byte);
        upcoming += radix * sizeof(Split<T>);
      }
      Split<T> x[kCapacity];
      for (int j = 0; j < radix; ++j) x[j] = load_split(from + j * from_step);
      if constexpr (kCapacity == 2) {
        const Split<T> sum = add(x[0], x[1]);
        x[1] = subtract(x[0], x[1]);
        x[0] = sum;
      } else if constexpr (kCapacity == 4) {
        butterfly_of_4(x[0], x[1], x[2], x[3]);
      } else if constexpr (kCapacity == 8) {
        butterfly_of_8(x);
      } else {
        odd_butterfly<T, kCapacity>(x, radix, own_roots);
      }
      if (power != 0) {
        for (int k = 1; k < radix; ++k) x[k] = times(x[k], broadcast(roots[k * power]));
      }
      for (int k = 0; k < radix; ++k) store_split(x[k], to + k * to_step);
    }
  }
}

template <typename T, int kRadix>
void fixed_stage(const LineGroup<T>& group, int64_t done, const T* from, T* to) {
  stage<T, kRadix>(std::integral_constant<int, kRadix>(), group, done, from, to);
}

// An inverse transform is a forward one with the real and imaginary parts exchanged on the way in and out. So vector
// `index` of the data, which counts both parts, is at this offset of the buffer.
template <typename T>
HWY_INLINE int64_t buffer_offset(int64_t index, bool inverse) {
  return (index ^ int64_t{inverse}) * kLanes<T>;
}

template <typename T>
void gather(const LineGroup<T>& group, T* HWY_RESTRICT buffer) {
  const auto [step, line_stride] = group.input_layout;
  if (line_stride == 1) {
    for (int64_t j = 0; j < group.length; ++j) {
      const Split<T> value = load_complex(group.input + j * step, group.lines);
      store(value.re, buffer + buffer_offset<T>(2 * j, group.inverse));
      store(value.im, buffer + buffer_offset<T>(2 * j + 1, group.inverse));
    }
    return;
  }
  for (int64_t first = 0; first < 2 * group.length; first += kLanes<T>) {
    const T* from = reinterpret_cast<const T*>(group.input) + first;
    const int64_t count = std::min<int64_t>(kLanes<T>, 2 * group.length - first);
    Vec<T> square[kLanes<T>];
    CANTER_UNROLL
    for (int line = 0; line < kLanes<T>; ++line)
      square[line] = line < group.lines ? load_up_to(from + 2 * line * line_stride, count) : hn::Zero(Tag<T>());
    transpose<T>(square);
    CANTER_UNROLL
    for (int i = 0; i < kLanes<T>; ++i)
      if (i < count) store(square[i], buffer + buffer_offset<T>(first + i, group.inverse));
  }
}

template <typename T>
void scatter(const LineGroup<T>& HWY_RESTRICT group, const T* buffer) {
  const auto [step, line_stride] = group.output_layout;
  const Vec<T> scale = hn::Set(Tag<T>(), group.scale);
  const auto result = [&](int64_t index)
                          HWY_ATTR { return hn::Mul(scale, load(buffer + buffer_offset<T>(index, group.inverse))); };
  if (line_stride == 1) {
    for (int64_t k = 0; k < group.length; ++k)
      store_complex<T>({result(2 * k), result(2 * k + 1)}, group.output + k * step, group.lines);
    return;
  }
  for (int64_t first = 0; first < 2 * group.length; first += kLanes<T>) {
    T* to = reinterpret_cast<T*>(group.output) + first;
    const int64_t count = std::min<int64_t>(kLanes<T>, 2 * group.length - first);
    Vec<T> square[kLanes<T>];
    CANTER_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) square[i] = i < count ? result(first + i) : hn::Zero(Tag<T>());
    transpose<T>(square);
    CANTER_UNROLL
    for (int line = 0; line < kLanes<T>; ++line)
      if (line < group.lines) store_up_to(square[line], to + 2 * line * line_stride, count);
  }
}

template <typename T>
void transform(const LineGroup<T>& group, std::byte* buffer) {
  T* data = reinterpret_cast<T*>(buffer);
  T* spare = data + group.length * kSplitSize<T>;
  gather(group, data);
  const uint8_t* radix = group.radices;
  for (int64_t done = 1; done < group.length; done *= *radix++, std::swap(data, spare)) {
    switch (*radix) {
      case 2: fixed_stage<T, 2>(group, done, data, spare); break;
      case 3: fixed_stage<T, 3>(group, done, data, spare); break;
      case 4: fixed_stage<T, 4>(group, done, data, spare); break;
      case 5: fixed_stage<T, 5>(group, done, data, spare); break;
      case 7: fixed_stage<T, 7>(group, done, data, spare); break;
      case 8: fixed_stage<T, 8>(group, done, data, spare); break;
      default: stage<T, kMaxRadix>(int{*radix}, group, done, data, spare);
    }
  }
  if (group.twiddles != nullptr) {
    for (int64_t k = 1; k < group.length; ++k) {
      const Split<T> twiddle = times(broadcast(group.twiddles[k]), load_split(group.lane_twiddles + k * kSplitSize<T>));
      store_split(times(load_split(data + k * kSplitSize<T>), twiddle), data + k * kSplitSize<T>);
    }
  }
  scatter(group, data);
}

template <typename T>
void multiply(const std::complex<T>* a, const std::complex<T>* b, int64_t count, std::complex<T>* to) {
  for (int64_t k = 0; k < count; k += kLanes<T>) {
    const int64_t lanes = std::min<int64_t>(kLanes<T>, count - k);
    store_complex(times(load_complex(a + k, lanes), load_complex(b + k, lanes)), to + k, lanes);
  }
}

template <typename T>
HWY_INLINE Split<T> reversed_conjugate(Split<T> value) {
  return {hn::Reverse(Tag<T>(), value.re), hn::Neg(hn::Reverse(Tag<T>(), value.im))};
}

template <typename T>
void untangle(const std::complex<T>* from, const std::complex<T>* factors, int64_t half, int64_t begin, int64_t end,
              std::complex<T>* to) {
  const Vec<T> one_half = hn::Set(Tag<T>(), 0.5);
  int64_t k = begin;
  for (; k + kLanes<T> <= end; k += kLanes<T>) {
    const int64_t mirror = half - k - (kLanes<T> - 1);
    const Split<T> b = reversed_conjugate(load_complex(from + mirror, kLanes<T>));
    const Split<T> a = load_complex(from + k, kLanes<T>), sum = add(a, b);
    const Split<T> even{hn::Mul(one_half, sum.re), hn::Mul(one_half, sum.im)};
    const Split<T> odd = times(load_complex(factors + k, kLanes<T>), subtract(a, b));
    store_complex(add(even, odd), to + k, kLanes<T>);
    store_complex(reversed_conjugate(subtract(even, odd)), to + mirror, kLanes<T>);
  }
  // Reversing part of a vector, and storing it under masks, would take longer than this.
  for (; k < end; ++k) {
    const std::complex<T> a = from[k], b = std::conj(from[half - k]), even = (a + b) * T{0.5};
    const std::complex<T> factor = factors[k], difference = a - b;
    const std::complex<T> odd(factor.real() * difference.real() - factor.imag() * difference.imag(),
                              factor.real() * difference.imag() + factor.imag() * difference.real());
    to[k] = even + odd;
    to[half - k] = std::conj(even - odd);
  }
}

template <typename T>
const FftRoutines<T>& fft_routines() {
  static constexpr FftRoutines<T> kRoutines{kLanes<T>, &transform<T>, &multiply<T>, &untangle<T>};
  return kRoutines;
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

template <typename T>
const FftRoutines<T>& FftRoutines<T>::get(Isa isa) {
  return CANTER_FOR_ISA(isa, fft_routines<T>)();
}

template struct FftRoutines<float>;
template struct FftRoutines<double>;

}  // namespace canter::cpu
#endif
