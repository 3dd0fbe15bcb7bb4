#pragma once

#include "cpu/vir/builder.h"

namespace canter::cpu::vir {

// The sum of two floats, of which the second is within a few ULP of the first. It has nearly twice their precision, as
// long as nothing overflows or underflows.
struct Pair {
  Value high, low;
};

// The exact x + y - sum, where `sum` is x + y as it was rounded. It is NaN if that is not finite.
Value error_of_sum(Builder& b, Value x, Value y, Value sum);

Pair exact_sum(Builder& b, Value x, Value y);
Pair exact_product(Builder& b, Value x, Value y);
// `value` is a double, and `rest` what that lacks of the number.
Pair constant_pair(Builder& b, Type type, double value, double rest);

// In these, an absent low part is zero.
Pair add(Builder& b, Pair x, Pair y);
Pair multiply(Builder& b, Pair x, Pair y);
Pair negate(Builder& b, Pair x);
// The quotient, rounded to one float.
Value divide(Builder& b, Pair x, Pair y);

}  // namespace canter::cpu::vir
