// tests/python/test_encoded_matmuls.py has the outside oracles. This puts the arrays against guard pages.
#include "cpu/kernels/encoded_matmul.h"

#include <cmath>

#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;

struct Weights {
  EncodedMatrix matrix;
  std::vector<Tensor> arrays;
  std::vector<float> numbers;
};

Tensor random_bytes(int64_t count, int mask, Random& random) {
  Tensor bytes = guarded_bytes(count);
  for (int64_t i = 0; i < count; ++i) bytes.data()[i] = static_cast<std::byte>(random.between(0, 255) & mask);
  return bytes;
}

Weights in_blocks(Encoding encoding, int64_t rows, int64_t depth, Random& random) {
  // The mask keeps every scale finite.
  Weights weights{{{encoding}, rows}, {random_bytes(bytes_before(encoding, rows * depth), 0xBF, random)}};
  for (int64_t i = 0; encoding == Encoding::kMXFP4 && i < weights.arrays[0].count(); i += info(encoding).block_bytes)
    weights.arrays[0].data()[i] = std::byte{120};
  weights.numbers.resize(rows * depth);
  decode_plainly(encoding, weights.arrays[0].data(), rows * depth, weights.numbers.data());
  return weights;
}

Weights in_groups(const WeightFormat& format, int64_t rows, int64_t depth, Random& random) {
  const Shape each{kF32, {rows, depth >> format.group_bits}};
  Weights weights{{format, rows},
                  {random_bytes(format.bytes_before(rows * depth), 255, random), random_floats(each, random)}};
  if (format.has_offsets) weights.arrays.push_back(random_floats(each, random));
  const int half = 1 << (format.bits - 1);
  for (int64_t i = 0, bit = 0; i < rows * depth; ++i, bit += format.bits) {
    const int stored = static_cast<int>(weights.arrays[0].data()[bit / 8]) >> bit % 8 & (2 * half - 1);
    const int code = format.is_signed ? static_cast<int8_t>(stored) : stored - half;
    const auto of_group = [&](int array) { return weights.arrays[array].get(i >> format.group_bits).to_double(); };
    weights.numbers.push_back((code - (format.has_offsets ? of_group(2) : 0)) * of_group(1));
  }
  return weights;
}

void check(const Weights& weights, int64_t depth, Random& random) {
  const int64_t count = random.among<int64_t>({1, 2, 4, 7, 9, 17, 50}), rows = weights.matrix.rows;
  const Tensor vectors = random_floats({kF32, {count, depth}}, random);
  const std::vector<double> x = numbers(vectors);
  std::vector<double> expected(count * rows);
  double largest = 0;
  for (int64_t i = 0; i < count * rows; ++i) {
    double squares = 0;
    for (int64_t p = 0; p < depth; ++p) {
      const double weight = weights.numbers[i % rows * depth + p];
      expected[i] += x[i / rows * depth + p] * weight;
      squares += weight * weight;
    }
    largest = std::max(largest, std::sqrt(squares));
  }
  std::vector<const std::byte*> operands{vectors.data()};
  for (const Tensor& array : weights.arrays) operands.push_back(array.data());
  for (const Isa isa : all_supported_isas()) {
    for (const bool quantizes : {false, true}) {
      SCOPED_TRACE(fmt::format("{}: {} x {} x {} of {}, {} bits, {}", name(isa), count, depth, rows,
                               name(weights.matrix.format.encoding), weights.matrix.format.bits, quantizes));
      const EncodedMatmulKernel kernel(isa, count, depth, {weights.matrix}, quantizes);
      const auto run = [&](void* result, const Workspace& workspace) {
        kernel.run(operands, std::array{static_cast<std::byte*>(result)}, workspace);
      };
      // A byte is off by up to 1/254 of the largest number, and those errors are independent.
      const double tolerance = largest * (quantizes ? 4.0 / 254 : depth * epsilon(kF32));
      ASSERT_TRUE(all_close(run_on_pools({kF32, {count, rows}}, kernel.scratch(), run), expected, tolerance));
    }
  }
}

TEST(EncodedMatmul, Blocks) {
  Random random(1);
  for (const BlockLayout& layout : kBlockLayouts) {
    const int64_t block = info(layout.encoding).block_elements;
    for (int round = 0; round < 4 && !HasFailure(); ++round) {
      const int64_t depth = block * random.between(1, 1100 / block);
      check(in_blocks(layout.encoding, random.between(1, 110), depth, random), depth, random);
    }
  }
}

TEST(EncodedMatmul, CodesWhoseScalesLieApart) {
  Random random(2);
  for (int round = 0; round < 50 && !HasFailure(); ++round) {
    WeightFormat format{
        .bits = random.among({2, 4, 8}), .has_offsets = random.one_in(2), .group_bits = random.among({4, 4, 5, 6, 9})};
    format.is_signed = format.bits == 8 && random.one_in(2);
    const int64_t depth = random.between(1, 1100 >> format.group_bits) << format.group_bits;
    check(in_groups(format, random.between(1, 110), depth, random), depth, random);
  }
}

TEST(EncodedMatmul, ANanSpoilsOnlyItsOwnVector) {
  constexpr int64_t kRows = 11, kDepth = 96;
  Random random(3);
  const Weights weights = in_blocks(Encoding::kQ4_0, kRows, kDepth, random);
  for (const Isa isa : all_supported_isas()) {
    for (int round = 0; round < 16; ++round) {
      const int64_t count = random.among<int64_t>({2, 13}), place = random.between(0, count * kDepth - 1);
      Tensor vectors = random_floats({kF32, {count, kDepth}}, random);
      vectors.set(place, Scalar::from_double(kF32, NAN));
      const EncodedMatmulKernel kernel(isa, count, kDepth, {weights.matrix}, round % 2 == 1);
      const std::array<const std::byte*, 2> operands{vectors.data(), weights.arrays[0].data()};
      const auto run = [&](void* result, const Workspace& workspace) {
        kernel.run(operands, std::array{static_cast<std::byte*>(result)}, workspace);
      };
      const std::vector<double> sums = numbers(run_on_pools({kF32, {count, kRows}}, kernel.scratch(), run));
      for (int64_t i = 0; i < count * kRows; ++i)
        ASSERT_EQ(std::isnan(sums[i]), i / kRows == place / kDepth) << name(isa) << ", round " << round;
    }
  }
}

}  // namespace
}  // namespace canter::cpu
