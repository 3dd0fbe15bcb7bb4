#pragma once

#include <complex>
#include <cstdint>

#include "cpu/machine/isa.h"

// The vector code of the FFT, for T = float or double. Each lane works on a line of its own, so every length and every
// radix is vectorized alike, and twiddle factors are broadcast scalars. Strides count complex numbers.
namespace canter::cpu {

// A length with a larger prime factor needs Bluestein's algorithm: a butterfly's cost grows with its radix squared.
// A butterfly takes about as many cycles for each point as its radix. Up to here that beats Bluestein's algorithm even
// for a single row, which leaves most lanes empty.
inline constexpr int kMaxRadix = 61;

// Where some lines lie. One of the two strides is 1.
struct LineLayout {
  int64_t step, line_stride;
};

// The transform of up to one line for each lane. The output may be the input.
template <typename T>
struct LineGroup {
  using Complex = std::complex<T>;

  int64_t length, lines;
  const uint8_t* radices;  // Their product is the length. Each is 2, 4, 8, or odd and at most kMaxRadix.
  const Complex* roots;    // exp(-2 pi i k / length) for each k.
  bool inverse;
  const Complex* input;
  LineLayout input_layout;
  Complex* output;
  LineLayout output_layout;
  T scale;
  // Unless null, result k of each line is multiplied by twiddles[k] and by its own lane of the k-th pair of a real and
  // an imaginary vector in lane_twiddles, or by their conjugates if the transform is an inverse one.
  const Complex* twiddles;
  const T* lane_twiddles;
  // Unless null, `length * lanes` numbers from here are fetched into the cache meanwhile.
  const Complex* upcoming;
};

template <typename T>
struct FftRoutines {
  using Complex = std::complex<T>;

  static const FftRoutines& get(Isa isa);

  // The size of the aligned buffer that `transform` needs.
  int64_t buffer_bytes(int64_t length) const { return 2 * length * lanes * sizeof(Complex); }

  int64_t lanes;
  void (*transform)(const LineGroup<T>& group, std::byte* buffer);
  // to[k] = a[k] * b[k] for k below `count`. `to` may be `a`.
  void (*multiply)(const Complex* a, const Complex* b, int64_t count, Complex* to);
  // The step between the spectrum of 2 * half real numbers and that of `half` complex ones, for k in [begin, end),
  // which lies within [1, half / 2]. With a = from[k] and b = conj(from[half - k]), to[k] is (a + b) / 2 + factors[k] *
  // (a - b), and to[half - k] is the conjugate of their difference. `to` may be `from`.
  void (*untangle)(const Complex* from, const Complex* factors, int64_t half, int64_t begin, int64_t end, Complex* to);
};

}  // namespace canter::cpu
