#pragma once

#include "cpu/vir/function.h"

namespace canter::cpu::vir {

// Moves the integers and masks that are the same in every lane into general registers, where they are closer to the
// addresses and branches that they decide. Integers that are made from the bits of floats stay. If `has_one_lane`, only
// the first lane of any value counts.
//
// A scalar has the type kIndex, and its `operand` is its width: kI64, or kI32 with zeros above it. A mask is an i32 of
// all ones or zeros. Scalars have these ops, which only an emitter takes:
//
//   add, sub, mul, and, or, xor   as for vectors
//   shl, shr, sar, rotate         by imm, which is less than the width
//   div                           toward zero. imm has the bits below. b is not 0, nor -1 if it is signed.
//   convert                       the lower half of a, with its sign extended if the result is an i64
//   pick                          it compares at the width of `operand`, and moves all 64 bits
//   clamp                         for an index, which is seldom out of range. Its constants fit in 31 bits.
//   load_splat, store_first       one element
//   variable, assign              as for vectors
//   break_unless                  with two operands, it leaves unless they satisfy the Predicate imm
Function move_integers_to_scalars(const Function& function, const Machine& machine, bool has_one_lane);

// Whether that surely moves an instruction, or a read in a nest, whose operands are scalars or constants.
bool has_scalar_form(const Inst& inst);

inline constexpr int64_t kDividesUnsigned = 1, kGivesRemainder = 2;

}  // namespace canter::cpu::vir
