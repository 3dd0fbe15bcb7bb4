#pragma once

#include <cstdint>

#include "base/scalar.h"

// The spec's arithmetic on single elements of any type. It is the definition that the reference interpreter and the
// constant folder use, and the slow path of generated code. Where the spec leaves a result open, it is XLA CPU's.
namespace canter {

enum class ScalarOp : uint8_t {
#define CANTER_ELEMENTWISE(id, text, work) k##id,
#include "base/elementwise.def"
#undef CANTER_ELEMENTWISE
};

enum class Direction : uint8_t { kEq, kNe, kGe, kGt, kLe, kLt };

// The type of the result for operands of type `operand`: it differs for abs, real, imag, complex and is_finite.
ElementType result_type(ScalarOp op, ElementType operand);

// The op must be defined for the operands' type. A unary op ignores `b`.
Scalar apply(ScalarOp op, Scalar a, Scalar b = {});

// a * b + c for floats of one type, rounded once.
Scalar fma(Scalar a, Scalar b, Scalar c);

// `total_order` orders floats as IEEE 754's totalOrder does. Complex numbers compare by real, then imaginary part.
bool compare(Direction direction, bool total_order, Scalar a, Scalar b);

Scalar reduce_precision(Scalar value, int exponent_bits, int mantissa_bits);

}  // namespace canter
