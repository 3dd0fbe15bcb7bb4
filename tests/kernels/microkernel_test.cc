// The microkernel by itself, for the blocks that a plan seldom makes: those that begin at an odd step of the depth, and
// those of a B that was packed in pieces.
#include "cpu/kernels/microkernel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;

struct Types {
  ElementType sum, a, b;
};

// Bytes of any value, or else whole numbers so small that every sum is exact.
Tensor exact_numbers(const Shape& shape, Random& random) {
  if (byte_width(shape.type) == 1) return random_numbers(shape, random);
  std::vector<double> values(shape.count());
  for (double& value : values) value = random.between(-9, 9);
  return from_numbers(shape, values);
}

Tensor packed_in_pieces(const Microkernel& kernel, const Tensor& b, Random& random) {
  const int64_t rows = b.dims()[0], columns = b.dims()[1], words = kernel.words(rows);
  const MatrixView whole{b.data(), b.type(), rows, columns, columns, 1};
  Tensor packed = guarded_bytes(kernel.packed_bytes(words, columns));
  for (int64_t end = words, begin = 0; end > 0; end = begin) {
    begin = random.between(0, end - 1);
    kernel.pack(whole.block(begin * kernel.group, 0, (end - begin) * kernel.group, columns), packed.data(), words,
                begin);
  }
  return packed;
}

void check_block(const Microkernel& kernel, const Types& types, Random& random) {
  const int64_t rows = random.between(1, 20), columns = random.between(1, 2 * kernel.panel_columns + 1);
  const int64_t words = random.between(1, 80), first = random.between(0, words - 1);
  const int64_t depth = random.one_in(2) ? words - first : random.between(1, words - first), group = kernel.group;
  const Tensor a = exact_numbers({types.a, {rows, depth * group}}, random);
  const Tensor b = exact_numbers({types.b, {words * group, columns}}, random);
  const Tensor packed = packed_in_pieces(kernel, b, random);
  const int64_t stride = kernel.padded(depth);
  Tensor a_words = guarded_bytes(rows * stride * kernel.bytes);
  kernel.copy({a.data(), types.a, rows, depth * group, depth * group, 1}, a_words.data(), stride);

  std::vector<int64_t> row_offsets(rows), offsets(depth);
  for (int64_t i = 0; i < rows; ++i) row_offsets[i] = i * stride;
  std::iota(offsets.begin(), offsets.end(), 0);
  const int64_t run = random.among({1, 4, 4});
  for (int64_t i = depth / run - 1; i > 0; --i) {
    const int64_t other = random.between(0, i);
    if (other != i) std::swap_ranges(&offsets[i * run], &offsets[i * run] + run, &offsets[other * run]);
  }

  const Update update = random.among({Update::kAssign, Update::kAdd, Update::kSubtract});
  Tensor c = exact_numbers({types.sum, {rows, columns}}, random);
  const std::vector<double> x = numbers(a), y = numbers(b);
  std::vector<double> expected = numbers(c);
  for (int64_t i = 0; i < rows * columns; ++i) {
    double sum = 0;
    for (int64_t p = 0; p < depth * group; ++p)
      sum += x[(i / columns * depth + offsets[p / group]) * group + p % group] *
             y[(first * group + p) * columns + i % columns];
    expected[i] = update == Update::kAssign ? sum : update == Update::kAdd ? expected[i] + sum : expected[i] - sum;
  }
  kernel.multiply({.rows = rows,
                   .columns = columns,
                   .depth = depth,
                   .a = a_words.data(),
                   .row_offsets = row_offsets.data(),
                   .depth_offsets = offsets.data(),
                   .b = kernel.packed(packed.data(), words, first),
                   .c = c.data(),
                   .c_row_stride = columns,
                   .update = update,
                   .depth_is_in_fours = are_in_fours(offsets)});
  EXPECT_TRUE(all_close(c, expected, 0)) << rows << " x " << columns << ", " << depth << " steps from " << first
                                         << " of " << words;
}

TEST(Microkernel, MultipliesAnyBlockOfAPackedMatrix) {
  Random random(1);
  for (const Types& types : {Types{kF32, kF32, kF32},
                             {kF64, kF64, kF64},
                             {kI32, kI32, kI32},
                             {kI32, kU8, kI8},
                             {kI32, kI8, kU8},
                             {kF32, kBF16, kBF16}}) {
    for (const Isa isa : isas_for(types.a, types.b)) {
      SCOPED_TRACE(fmt::format("{}: {} by {}", name(isa), name(types.a), name(types.b)));
      const Microkernel& kernel = Microkernel::get(isa, types.sum, types.a, types.b);
      for (int round = 0; round < 100 && !HasFailure(); ++round) check_block(kernel, types, random);
    }
  }
}

TEST(Microkernel, KnowsOffsetsThatComeInFours) {
  EXPECT_TRUE(are_in_fours(std::array<int64_t, 7>{8, 9, 10, 11, 3, 4, 5}));
  EXPECT_FALSE(are_in_fours(std::array<int64_t, 4>{0, 2, 1, 3}));
  EXPECT_FALSE(are_in_fours(std::array<int64_t, 6>{0, 1, 2, 3, 4, 6}));
}

}  // namespace
}  // namespace canter::cpu
