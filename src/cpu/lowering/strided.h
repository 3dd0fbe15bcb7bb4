#pragma once

#include <array>

#include "cpu/kernels/matmul.h"
#include "hlo/graph.h"

// Views that need no copy.
namespace canter::cpu {

// The elements of a value, found in the array of another by strides.
struct Strided {
  hlo::Value base;
  int64_t offset = 0;  // In elements of `base`, like the strides.
  Dims strides;
  // Otherwise `base` holds the bytes of blocks. The strides then count their numbers, and the offset starts a block.
  Encoding encoding = Encoding::kDense;
};

// Reads through the views behind `x`, and through the conversions that kernels do themselves.
Strided view_of(hlo::Value x);
// A boolean is a byte of 0 or 1.
inline ElementType stored_type(hlo::Value x) { return is_bool(x.type()) ? ElementType::kI8 : x.type(); }

// If `x` is the result of a custom call that decodes blocks, their encoding. Otherwise kDense.
Encoding decoding_of(hlo::Value x);

// A dot as the matrix kernel takes it, reading through as many views of its operands as strides can express.
struct MatmulPlan {
  Strided a, b;
  MatmulShape shape;
};
MatmulPlan plan_matmul(hlo::Value dot);
// Whether a dot can have such a plan, as each can once it is lowered: its sum and its columns are each a run of
// dimensions.
bool has_grouped_dimensions(hlo::Value dot);

// The dot instructions take narrow elements in groups of this size.
inline constexpr int64_t kWordBytes = 4;

// The arrays that the kernel for a convolution reads: its operands, or what they widen if the kernel can take that.
std::array<hlo::Value, 2> stored_operands(hlo::Value convolution);

// Whether the kernels take these two as bytes, with sums in i32.
inline bool is_byte_pair(ElementType a, ElementType b) {
  return (a == ElementType::kU8 && b == ElementType::kI8) || (a == ElementType::kI8 && b == ElementType::kU8);
}

// Whether the rows of a dot's left operand, if they do not all step evenly, are better copied so that they do. They are
// if few of them lie together, and each is used for many columns.
bool wants_even_rows(hlo::Value dot);

// If `x` is a run of its operand's bytes, the offset of the first.
std::optional<int64_t> offset_in_operand(hlo::Value x);

}  // namespace canter::cpu
