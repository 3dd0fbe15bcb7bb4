#pragma once

#include <optional>

#include "cpu/vir/math.h"

namespace canter::cpu::vir {

struct Complex {
  Value real, imag;
};

// The formula for an elementary function or a quotient, if there is one. Where it holds, its error is within 4 ULP of
// the larger part. It does not hold for NaNs and infinities, nor near the ends of the range.
std::optional<Mostly<Complex>> complex_formula(Builder& b, ScalarOp op, Complex z, Complex w);

}  // namespace canter::cpu::vir
