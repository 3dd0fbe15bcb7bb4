#pragma once

#include "stablehlo/formula/operators.h"
#include "stablehlo/formula/refusal.h"

// The formulas that stand for the ops outside the core. Operands are static and not quantized. `op` supplies the
// attributes, and `result` is the element type of the op's result.
namespace canter::stablehlo {

using namespace formula;

// decompose.cc: the result whose element type operand `i` is promoted to before a body sees it, if there is one.
Value promoted_to(const Op& op, size_t i);

// elementary.cc: any elementwise op of CHLO, on operands of one shape.
Expr expand_elementwise(OpKind kind, std::span<const Expr> operands);

// special_functions.cc, for f32 and f64.
Expr bessel_i1e(Expr x);
Expr erf(Expr x);
Expr erfc(Expr x);
Expr erf_inv(Expr x);
// These are for f64 alone.
Expr digamma(Expr x);
Expr lgamma(Expr x);
Expr polygamma(Expr n, Expr x);
Expr zeta(Expr x, Expr q);

// tensor_ops.cc
Expr expand_implicit_broadcast(const Op& op, Exprs operands, const Dims& result_dims);
Exprs expand_batch_norm(const Op& op, std::span<const Expr> operands);
Result<Expr> expand_einsum(const Op& op, Exprs operands, const Shape& result);
Expr expand_index_select(const Op& op, Expr operand, Expr index);
Expr expand_ragged_dot(const Op& op, Expr lhs, Expr rhs, Expr group_sizes, ElementType result);

// The indices of a scatter, changed so that a window that lies partly outside the input lies wholly outside.
Expr indices_of_whole_windows(const Op& op, std::span<const Expr> operands);
// A comparison in the weak order, as one of keys in the total order, which a sort can use.
Expr compare_weakly(Direction direction, Expr x, Expr y);

// extended_dot.cc: a dot_general with block scaling or sparsity, as a plain one of the operands that they stand for.
Result<Expr> expand_extended_dot(const Op& op, std::span<const Expr> operands, ElementType result);

// random.cc
// The new state, then the bits.
Result<Exprs> expand_rng_bit_generator(const Op& op, Expr state, const Shape& output);
// What is left of the op is the one that draws a key.
Expr expand_rng(const Op& op, Expr a, Expr b, const Dims& dims);
bool draws_key(const Op& op);

// quantization.cc: the spec's functions of these names, on stored integers.
Expr dequantize(Expr stored, const Quantization& quantization);
Expr quantize(Expr expressed, const Quantization& quantization);

}  // namespace canter::stablehlo
