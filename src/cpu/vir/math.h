#pragma once

#include "cpu/vir/pair.h"

// Functions of f32 and f64 vectors, spelled in the vector IR. Each keeps the meaning of NaN, infinities, signed zeros
// and subnormals, and is within 3 ULP over its whole domain.
namespace canter::cpu::vir {

Value abs(Builder& b, Value x);
Value negate(Builder& b, Value x);
Value copy_sign(Builder& b, Value magnitude, Value sign);
// IEEE 754's minimum and maximum: NaN wins, and -0 is below +0.
Value minimum(Builder& b, Value x, Value y);
Value maximum(Builder& b, Value x, Value y);
Value round_away(Builder& b, Value x);
Value hypot(Builder& b, Value x, Value y);

Value exp(Builder& b, Value x);
Value exp2(Builder& b, Value x);
Value expm1(Builder& b, Value x);
Value log(Builder& b, Value x);
Value log1p(Builder& b, Value x);
Value log2(Builder& b, Value x);
Value tanh(Builder& b, Value x);
Value logistic(Builder& b, Value x);

// The natural logarithm of a positive normal number, with an absolute error of a hundredth of an ULP of 1.
Pair precise_log(Builder& b, Pair x);

// The functions below have formulas for all but rare arguments. Where `holds` is off, a result is arbitrary.
template <typename T>
struct Mostly {
  T value;
  Value holds;
};

// As fmod, and exact.
Mostly<Value> remainder(Builder& b, Value x, Value y);

struct SineAndCosine {
  Value sine, cosine;
};
Mostly<SineAndCosine> sine_and_cosine(Builder& b, Pair angle);
// Unless it is to be `precise`, its low part is worth nothing.
Mostly<Pair> atan2(Builder& b, Value y, Value x, bool precise);

}  // namespace canter::cpu::vir
