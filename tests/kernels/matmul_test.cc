#include "cpu/kernels/matmul.h"

#include <fmt/core.h>

#include <cmath>
#include <complex>

#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;

// Gives the dimensions strides in the given order, innermost first, with `gap` unused elements after each.
int64_t lay_out(const std::vector<std::pair<int64_t, int64_t*>>& dims, int64_t gap) {
  int64_t next = 1, last = 0;
  for (const auto& [extent, stride] : dims) {
    *stride = next;
    last += (extent - 1) * next;
    next = next * extent + gap;
  }
  for (const auto& dim : dims)
    if (dim.first == 0) return 0;
  return last + 1;
}

std::vector<double> naive_product(const MatmulShape& s, const Dims& batch, const std::vector<double>& a,
                                  const std::vector<double>& b) {
  const auto at = [&](const std::vector<double>& x, int64_t i) { return std::complex(x[2 * i], x[2 * i + 1]); };
  std::vector<double> c;
  Dims index(batch.size());
  for (int64_t left = product(batch); left > 0; --left, next_index(index, batch)) {
    int64_t a_start = 0, b_start = 0;
    for (size_t d = 0; d < batch.size(); ++d) {
      a_start += index[d] * s.batch[d].a_stride;
      b_start += index[d] * s.batch[d].b_stride;
    }
    for (int64_t i = 0; i < s.m; ++i) {
      for (int64_t j = 0; j < s.n; ++j) {
        std::complex<double> sum = 0;
        uint32_t wrapped = 0;
        for (int64_t p = 0; p < s.k; ++p) {
          const int64_t x = a_start + i * s.a_row_stride + p * s.a_k_stride,
                        y = b_start + p * s.b_k_stride + j * s.b_column_stride;
          if (s.type == kU32) wrapped += static_cast<uint32_t>(a[x]) * static_cast<uint32_t>(b[y]);
          sum += is_complex(s.type) ? at(a, x) * at(b, y) : a[x] * b[y];
        }
        c.push_back(s.type == kU32 ? wrapped : sum.real());
        if (is_complex(s.type)) c.push_back(sum.imag());
      }
    }
  }
  return c;
}

constexpr int kBlockElements = 32;  // Of Q8_0 and Q4_0.

// Blocks, with codes and scales whose products are at most 1.
Tensor random_blocks(Encoding encoding, int64_t count, Random& random) {
  const int64_t size = info(encoding).block_bytes;
  Tensor bytes = guarded_bytes(ceil_div(count, kBlockElements) * size);
  for (int64_t i = 0; i < bytes.count(); ++i) bytes.data()[i] = static_cast<std::byte>(random.between(0, 255));
  for (int64_t i = 0; i < bytes.count(); i += size)
    Scalar::from_double(kF16, random.real() / (encoding == Encoding::kQ8_0 ? 128 : 8)).store(bytes.data() + i);
  return bytes;
}

Tensor random_operand(ElementType type, Encoding encoding, int64_t count, Random& random) {
  return encoding == Encoding::kDense ? random_numbers({type, {count}}, random)
                                      : random_blocks(encoding, count, random);
}

std::vector<double> decoded(const Tensor& stored, Encoding encoding) {
  if (encoding == Encoding::kDense) return numbers(stored);
  std::vector<double> values;
  for (int64_t at = 0; at < stored.count(); at += info(encoding).block_bytes) {
    const double scale = Scalar::load(kF16, stored.data() + at).to_double();
    const auto* codes = reinterpret_cast<const int8_t*>(stored.data() + at + 2);
    for (int i = 0; i < kBlockElements; ++i)
      values.push_back(scale * (encoding == Encoding::kQ8_0 ? codes[i] : (codes[i % 16] >> i / 16 * 4 & 15) - 8));
  }
  return values;
}

// Checks every entry of the kernel on every instruction set.
void check(const MatmulShape& s, const Tensor& a, const Tensor& b, Random& random) {
  Dims batch;
  for (const auto& dim : s.batch) batch.push_back(dim.extent);
  const std::vector<double> expected = naive_product(s, batch, decoded(a, s.a_encoding), decoded(b, s.b_encoding));
  const int64_t rows = product(batch) * s.m;
  const Shape result{s.type, {rows, s.n}};
  const double tolerance =
      s.type == kI32 ? 0 : 2 * s.k * epsilon(s.type) * (s.a_type == kI8 ? 128 : 1) * (s.b_type == kI8 ? 128 : 1);
  for (const Isa isa : isas_for(s.a_type, s.b_type)) {
    SCOPED_TRACE(fmt::format("{}: {} x {}x{}x{} of {} and {}, strides {} {} {} {}", name(isa), to_string(batch), s.m,
                             s.k, s.n, name(s.a_type), name(s.b_type), s.a_row_stride, s.a_k_stride, s.b_k_stride,
                             s.b_column_stride));
    const MatmulKernel kernel(isa, s);
    const auto whole = [&](void* c, const Workspace& workspace) { kernel.run(a.data(), b.data(), c, workspace); };
    ASSERT_TRUE(all_close(run_on_pools(result, kernel.scratch(), whole), expected, tolerance));

    Tensor packed = guarded_bytes(kernel.packed_b_bytes());
    const auto prepacked = [&](void* c, const Workspace& workspace) {
      kernel.pack_b(b.data(), packed.data(), workspace.pool);
      kernel.run_packed(a.data(), packed.data(), c, workspace);
    };
    ASSERT_TRUE(all_close(run_on_pools(result, kernel.scratch(), prepacked), expected, tolerance));

    const auto by_rows = [&](void* c, const Workspace& workspace) {
      for (int64_t end = rows, begin = 0; end > 0; end = begin) {
        begin = random.between(0, end - 1);
        kernel.run_rows(a.data(), packed.data(), c, {{begin, end}}, workspace.scratch);
      }
    };
    ASSERT_TRUE(all_close(run_on_pools(result, {kernel.rows_scratch_bytes()}, by_rows), expected, tolerance));
  }
}

// Bit 0 of `layout` transposes A, and bit 1 B. Unless `dense`, there are gaps, broadcasts and batches in any place.
void check_layout(MatmulShape s, int layout, bool dense, Random& random) {
  const auto operand = [&](ElementType type, Encoding encoding, std::vector<std::pair<int64_t, int64_t*>> dims,
                           bool transposed, int64_t MatmulShape::Batch::* stride) {
    if (transposed) std::swap(dims[0], dims[1]);
    for (size_t d = s.batch.size(); d-- > 0;) {
      const auto place = dense || random.one_in(2) ? dims.end() : dims.begin() + random.between(0, 2);
      if (dense || !random.one_in(3)) dims.insert(place, {s.batch[d].extent, &(s.batch[d].*stride)});
    }
    if (!dense && random.one_in(10)) dims.erase(dims.begin());
    Tensor tensor = random_operand(type, encoding, lay_out(dims, dense ? 0 : random.among({0, 0, 3})), random);
    if (!dense && is_float(type) && tensor.count() > 0 && random.one_in(3))
      tensor.set(random.between(0, tensor.count() - 1),
                 Scalar::from_double(type, random.among({NAN, INFINITY, -INFINITY})));
    return tensor;
  };
  const Tensor a = operand(s.a_type, s.a_encoding, {{s.k, &s.a_k_stride}, {s.m, &s.a_row_stride}}, layout & 1,
                           &MatmulShape::Batch::a_stride);
  const Tensor b = operand(s.b_type, s.b_encoding, {{s.n, &s.b_column_stride}, {s.k, &s.b_k_stride}}, layout & 2,
                           &MatmulShape::Batch::b_stride);
  // The rounding errors of equal terms all lean one way, up to k^2 eps / 4. That is within the tolerance up to this k.
  if (s.a_k_stride == 0 && s.b_k_stride == 0) s.k = std::min<int64_t>(s.k, 8);
  check(s, a, b, random);
}

TEST(Matmul, SmallShapesInAnyLayout) {
  Random random(1);
  const auto size = [&] {
    return random.among({random.between(0, 5), random.between(1, 70), 16 * random.between(1, 5)});
  };
  for (int round = 0; round < 500 && !HasFailure(); ++round) {
    MatmulShape s{.type = random.among({kF32, kF32, kF64}), .m = size(), .n = size(), .k = size()};
    if (s.type == kF32) {
      s.a_type = random.among({kF32, kF32, kBF16, kF16});
      s.b_type = random.among({kF32, kF32, kBF16, kF16});
    }
    for (int d = random.between(0, 2); d > 0; --d) s.batch.push_back({random.one_in(20) ? 0 : random.between(1, 3)});
    check_layout(s, random.between(0, 3), false, random);
  }
}

TEST(Matmul, ShapesThatAreBlockedAndShared) {
  struct Case {
    int64_t batch, m, k, n;
  };
  Random random(2);
  for (const Case c : {Case{1, 131, 530, 277},
                       {1, 7, 300, 1100},
                       {1, 1500, 20, 33},
                       {1, 9, 5003, 35},
                       {1, 1, 577, 300},
                       {1, 3, 70, 4500},
                       {1, 4100, 25, 1},
                       {1, 1, 9001, 25},
                       {2, 1, 1003, 7},
                       {1, 900, 130, 2},
                       {1, 1, 100'003, 1},
                       {3, 3, 5000, 20},
                       {700, 5, 6, 7},
                       {300, 1, 20, 30}}) {
    for (int layout = 0; layout < 4; ++layout) {
      MatmulShape s{.type = random.among({kF32, kF64}), .batch = {{c.batch}}, .m = c.m, .n = c.n, .k = c.k};
      if (s.type == kF32 && random.one_in(3)) s.a_type = s.b_type = kBF16;
      check_layout(s, layout, true, random);
    }
  }
}

TEST(Matmul, ComplexNumbersAndIntegers) {
  Random random(4);
  const auto size = [&] { return random.among({random.between(0, 3), random.between(1, 12), random.between(1, 70)}); };
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    MatmulShape s{.type = random.among({kC64, kC128, kU32}), .m = size(), .n = size(), .k = size()};
    for (int d = random.between(0, 2); d > 0; --d) s.batch.push_back({random.between(1, 2)});
    check_layout(s, random.between(0, 3), random.one_in(2), random);
  }
  for (const auto& [m, k, n] : {std::tuple(61, 601, 37), {1, 333, 210}, {300, 90, 2}, {2000, 3, 3}}) {
    for (int round = 0; round < 8; ++round)
      check_layout({.type = round < 4 ? random.among({kC64, kC128}) : kU32, .m = m, .n = n, .k = k}, round % 4, true,
                   random);
  }
}

// Stores one operand, or at times both, as i8, Q8_0 or Q4_0.
MatmulShape quantized(MatmulShape s, Random& random) {
  const auto store = [&](ElementType& type, Encoding& encoding) {
    encoding = random.among({Encoding::kDense, Encoding::kQ8_0, Encoding::kQ4_0});
    type = encoding == Encoding::kDense ? kI8 : kU8;
  };
  const bool left = random.one_in(2);
  if (left) store(s.a_type, s.a_encoding);
  if (!left || random.one_in(8)) store(s.b_type, s.b_encoding);
  return s;
}

TEST(Matmul, QuantizedOperandsInAnyLayout) {
  Random random(3);
  const auto size = [&] {
    return random.among({random.between(1, 4), random.between(1, 70), 32 * random.between(1, 4)});
  };
  for (int round = 0; round < 600 && !HasFailure(); ++round) {
    MatmulShape s{.m = size(), .n = size(), .k = size()};
    if (random.one_in(3)) s.batch.push_back({random.between(1, 3)});
    check_layout(quantized(s, random), random.between(0, 3), random.one_in(2), random);
  }
  for (const auto& [m, k, n] :
       {std::tuple(1, 1056, 608), {3, 96, 4512}, {4128, 160, 2}, {2, 8224, 96}, {53, 1120, 160}}) {
    for (int round = 0; round < 8; ++round)
      check_layout(quantized({.m = m, .n = n, .k = k}, random), round % 4, true, random);
  }
}

TEST(Matmul, WordsOfBytesAndOfBf16) {
  Random random(6);
  const auto size = [&] {
    return random.among({random.between(0, 9), random.between(1, 70), 16 * random.between(1, 5)});
  };
  const auto in_words = [&](int64_t m, int64_t k, int64_t n) {
    const ElementType a = random.among({kI8, kU8, kBF16});
    return MatmulShape{.type = a == kBF16 ? kF32 : kI32,
                       .a_type = a,
                       .b_type = a == kI8   ? kU8
                                 : a == kU8 ? kI8
                                            : a,
                       .m = m,
                       .n = n,
                       .k = k};
  };
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const int64_t m = size(), k = size();
    MatmulShape s = in_words(m, k, size());
    if (random.one_in(3)) s.batch.push_back({random.between(1, 3)});
    check_layout(s, random.between(0, 3), random.one_in(2), random);
  }
  for (const auto& [m, k, n] : {std::tuple(53, 4500, 70), {7, 9001, 33}, {110, 256, 300}}) {
    for (int round = 0; round < 8; ++round) check_layout(in_words(m, k, n), round % 4, true, random);
  }
}

// The sum of two such products does not fit in 16 bits.
TEST(Matmul, ExtremeBytesDoNotSaturate) {
  Random random(7);
  const MatmulShape s{.type = kI32,
                      .a_type = kU8,
                      .b_type = kI8,
                      .m = 8,
                      .n = 16,
                      .k = 64,
                      .a_row_stride = 64,
                      .a_k_stride = 1,
                      .b_k_stride = 16,
                      .b_column_stride = 1};
  check(s, Tensor::filled({s.m * s.k}, {kU8, 255}), Tensor::filled({s.k * s.n}, Scalar::from_int(kI8, -128)), random);
}

// Multiplies 8 rows by 8 columns of bf16, which is too much for a matvec.
Tensor product_of_bf16(Isa isa, const Tensor& a, const Tensor& b) {
  const int64_t k = a.count() / 8;
  const MatmulKernel kernel(isa, {.a_type = kBF16,
                                  .b_type = kBF16,
                                  .m = 8,
                                  .n = 8,
                                  .k = k,
                                  .a_row_stride = k,
                                  .a_k_stride = 1,
                                  .b_k_stride = 8,
                                  .b_column_stride = 1});
  const auto run = [&](void* c, const Workspace& workspace) { kernel.run(a.data(), b.data(), c, workspace); };
  return run_on_pools({kF32, {8, 8}}, kernel.scratch(), run);
}

// Arm's dot instruction rounds to odd. Errors that all leaned one way would come to hundreds of ULP.
TEST(Matmul, LongSumsOfBf16KeepTheirDigits) {
  constexpr int64_t kDepth = 200'000;
  Random random(8);
  const auto positive = [&] {
    std::vector<double> values(8 * kDepth);
    for (double& value : values) value = std::abs(random.real());
    return from_numbers({kBF16, {8 * kDepth}}, values);
  };
  const Tensor a = positive(), b = positive();
  const std::vector<double> expected = naive_product(
      {.m = 8, .n = 8, .k = kDepth, .a_row_stride = kDepth, .a_k_stride = 1, .b_k_stride = 8, .b_column_stride = 1}, {},
      numbers(a), numbers(b));
  for (const Isa isa : all_supported_isas())
    EXPECT_TRUE(all_close(product_of_bf16(isa, a, b), expected, 8 * epsilon(kF32) * expected[0])) << name(isa);
}

TEST(Matmul, KeepsSubnormalBf16WhereItSaysSo) {
  constexpr int64_t kDepth = 128;
  const Tensor a = Tensor::filled({8 * kDepth}, Scalar::from_double(kBF16, 0x1p-130)),
               b = Tensor::filled({8 * kDepth}, Scalar::from_double(kBF16, 1));
  for (const Isa isa : all_supported_isas())
    EXPECT_TRUE(all_close(product_of_bf16(keeping_subnormals(isa), a, b), std::vector(64, kDepth * 0x1p-130), 0))
        << name(isa);
}

TEST(Matmul, MatvecsOfBytes) {
  Random random(5);
  for (const auto& [m, k] : {std::pair(9, 64), {37, 211}, {6, 9001}, {700, 500}})
    check_layout({.a_type = kI8, .b_type = kI8, .m = m, .n = 1, .k = k}, 0, true, random);
}

TEST(Matmul, WidensEveryHalfExactly) {
  for (const ElementType type : {kF16, kBF16}) {
    Tensor b = guarded({type, {1 << 16}});
    for (uint64_t bits = 0; bits < 1 << 16; ++bits) b.set(bits, {type, bits});
    const Tensor one = from_numbers({kF32, {1}}, {1});
    for (const Isa isa : supported_isas()) {
      const MatmulKernel kernel(isa, {.b_type = type, .m = 1, .n = b.count(), .k = 1, .b_column_stride = 1});
      const auto run = [&](void* c, const Workspace& workspace) { kernel.run(one.data(), b.data(), c, workspace); };
      EXPECT_TRUE(all_close(run_on_pools({kF32, b.dims()}, kernel.scratch(), run), numbers(b), 0));
    }
  }
}

}  // namespace
}  // namespace canter::cpu
