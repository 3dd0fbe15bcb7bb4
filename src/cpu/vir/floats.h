#pragma once

#include <cmath>

#include "cpu/vir/builder.h"

namespace canter::cpu::vir {

// What the elementary functions share, for one float type.
struct Floats {
  Floats(Builder& b, Type type)
      : b(b),
        type(type),
        ints(Value{0, type}.as_int().type),
        mantissa_bits(by_type(23, 52)),
        bias(by_type(127, 1023)) {}

  template <typename T>
  T by_type(T for_f32, T for_f64) const {
    return is_wide(type) ? for_f64 : for_f32;
  }
  Value operator()(double value) const { return b.number(type, value); }
  Value integer(uint64_t value) const { return b.bits(ints, value); }
  uint64_t bits_of(double value) const { return *b.constant_of((*this)(value)); }
  double epsilon() const { return std::ldexp(1, -mantissa_bits); }
  // Passes NaN through.
  Value clamp(Value x, double low, double high) const { return b.min((*this)(high), b.max((*this)(low), x)); }

  // The coefficients come lowest power first. All tables of them interpolate at Chebyshev nodes.
  Value polynomial(Value x, std::span<const double> for_f32, std::span<const double> for_f64) const {
    const std::span<const double> terms = by_type(for_f32, for_f64);
    Value sum = (*this)(terms.back());
    for (size_t i = terms.size() - 1; i-- > 0;) sum = b.fma(sum, x, (*this)(terms[i]));
    return sum;
  }

  // Adding this to a small float rounds it to a whole number, which then stands in the low bits, plus the bias.
  Value shifter() const { return (*this)(1.5 / epsilon() + bias); }
  // 2^n, from n + shifter().
  Value power_of_two(Value shifted) const { return b.shl(shifted.as_int(), mantissa_bits).as_float(); }

  Builder& b;
  Type type, ints;
  int mantissa_bits, bias;
};

}  // namespace canter::cpu::vir
