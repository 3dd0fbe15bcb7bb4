#pragma once

#include "cpu/vir/builder.h"

// Patterns of lanes, and moving elements between them.
namespace canter::cpu::vir {

template <typename Fn>
Table make_table(int lanes, Fn value_of_lane) {
  Table table;
  for (int i = 0; i < lanes; ++i) table.push_back(static_cast<int32_t>(value_of_lane(i)));
  return table;
}

template <typename Fn>
Value make_mask(Builder& b, int lanes, Fn is_on) {
  uint64_t bits = 0;
  for (int i = 0; i < lanes; ++i) bits |= uint64_t{is_on(i)} << i;
  return b.bits(Type::kMask, bits);
}

// The vectors whose lanes take one from each of `parts` in turn.
SmallVector<Value, 8> interleave(Builder& b, int lanes, const SmallVector<Value, 8>& parts);

// Does a gather of 8-bit or 16-bit elements by one of the aligned 32-bit word around each, which is on the same page.
Value gather_narrow(Builder& b, const Inst& gather);

}  // namespace canter::cpu::vir
