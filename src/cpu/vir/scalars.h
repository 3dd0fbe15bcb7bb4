#pragma once

#include "cpu/vir/function.h"

namespace canter::cpu::vir {

// For a function in which only the first lane counts: moves its integers and masks into general registers, where they
// are closer to the addresses and branches that they decide. Integers that are made from the bits of floats stay.
//
// A scalar has the type kIndex, and its `operand` is its width: kI64, or kI32 with zeros above it. A mask is an i32 of
// all ones or zeros. Scalars have these ops, which only an emitter takes:
//
//   add, sub, mul, and, or, xor   as for vectors
//   shl, shr, sar, rotate         by imm, which is less than the width
//   div                           toward zero, and unsigned if imm is 1. b is not 0, nor -1 if it is signed.
//   convert                       the lower half of a, with its sign extended if the result is an i64
//   pick                          it compares at the width of `operand`, and moves all 64 bits
//   load_splat, store_first       one element. The mask of a store may be a scalar, whatever it stores.
//   variable, assign              as for vectors
//   break_unless                  with two operands, it leaves unless they satisfy the Predicate imm
Function move_integers_to_scalars(const Function& function, const Machine& machine);

}  // namespace canter::cpu::vir
