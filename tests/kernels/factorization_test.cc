// The factorizations are checked by their definitions, in f64. linalg_test.cc has Cholesky and the solves.
#include "cpu/kernels/small_matrices.h"

#include <fmt/core.h>

#include <cmath>
#include <complex>
#include <cstring>

#include "cpu/kernels/linalg.h"
#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;
using Kind = MatrixProblem::Kind;
using Complex = std::complex<double>;

constexpr ElementType kTypes[] = {kF32, kF64, kC64, kC128};

struct Matrix {
  Matrix(int64_t height, int64_t width, double diagonal = 0) : rows(height), columns(width), values(height * width) {
    for (int64_t i = 0; i < std::min(rows, columns); ++i) (*this)(i, i) = diagonal;
  }

  Complex& operator()(int64_t i, int64_t j) { return values[i * columns + j]; }
  Complex operator()(int64_t i, int64_t j) const { return values[i * columns + j]; }

  int64_t rows, columns;
  std::vector<Complex> values;
};

template <typename Fn>
Matrix matrix_of(int64_t rows, int64_t columns, const Fn& element) {
  Matrix a(rows, columns);
  for (int64_t i = 0; i < rows; ++i)
    for (int64_t j = 0; j < columns; ++j) a(i, j) = element(i, j);
  return a;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix c(a.rows, b.columns);
  for (int64_t i = 0; i < a.rows; ++i)
    for (int64_t p = 0; p < a.columns; ++p)
      for (int64_t j = 0; j < b.columns; ++j) c(i, j) += a(i, p) * b(p, j);
  return c;
}

Matrix adjoint(const Matrix& a) {
  return matrix_of(a.columns, a.rows, [&](int64_t i, int64_t j) { return std::conj(a(j, i)); });
}

// `values` is a column.
Matrix diagonal(int64_t rows, int64_t columns, const Matrix& values) {
  return matrix_of(rows, columns, [&](int64_t i, int64_t j) { return i == j ? values(i, 0) : 0; });
}

// Within a few roundings of the largest element, for each row and column.
testing::AssertionResult is_close(const Matrix& actual, const Matrix& expected, ElementType type) {
  double largest = real_type(type) == kF32 ? 0x1p-126 : 0x1p-1022;
  for (const Complex value : expected.values) largest = std::max(largest, std::abs(value));
  const double tolerance = 12 * static_cast<double>(expected.rows + expected.columns) * epsilon(type) * largest;
  for (size_t i = 0; i < expected.values.size(); ++i) {
    if (std::abs(actual.values[i] - expected.values[i]) <= tolerance) continue;
    return testing::AssertionFailure() << "element " << i << " is " << actual.values[i] << ", not "
                                       << expected.values[i];
  }
  return testing::AssertionSuccess();
}

enum class Sort : uint8_t {
  kDense,
  kNotFinite,
  kZero,
  kIdentity,
  kRankOne,
  kClustered,
  kGraded,
  kSparse,
  kHuge,
  kTiny,
  kSubnormal,
  kCount
};
// A matrix of each sort, and enough more to spill into a second vector of the widest kind.
constexpr int64_t kCount = 19;

Sort sort_at(int64_t position) { return static_cast<Sort>(position % static_cast<int>(Sort::kCount)); }

Matrix some_matrix(Sort sort, ElementType type, int64_t rows, int64_t columns, Random& random) {
  const auto noise = [&](int64_t = 0, int64_t = 0) {
    return Complex(random.real(), is_complex(type) ? random.real() : 0);
  };
  const int range = real_type(type) == kF32 ? 126 : 1022;
  const Matrix line = matrix_of(std::max(rows, columns), 1, noise);
  return matrix_of(rows, columns, [&](int64_t i, int64_t j) -> Complex {
    const Complex outer = line(i, 0) * std::conj(line(j, 0));
    switch (sort) {
      case Sort::kNotFinite: return i + j == 0 ? random.among<double>({NAN, INFINITY}) : noise();
      case Sort::kZero: return 0;
      case Sort::kIdentity: return i == j;
      case Sort::kRankOne: return outer;
      case Sort::kClustered: return outer + (i == j ? 1.0 : 0.0);
      case Sort::kGraded: return noise() * std::exp2(-range * std::abs(2.0 * (i + j) / (rows + columns) - 0.7));
      case Sort::kSparse: return random.one_in(4) ? random.between(-2, 2) : 0;
      case Sort::kHuge: return noise() * std::exp2(range - 6);
      case Sort::kTiny: return noise() * std::exp2(30 - range);
      case Sort::kSubnormal: return noise() * std::exp2(-3 - range);
      default: return noise();
    }
  });
}

Tensor batch_of(const Shape& shape, const std::function<Matrix(int64_t)>& matrix) {
  std::vector<double> parts;
  for (int64_t position = 0; position < kCount; ++position) {
    for (const Complex value : matrix(position).values) {
      parts.push_back(value.real());
      if (is_complex(shape.type)) parts.push_back(value.imag());
    }
  }
  return from_numbers(shape, parts);
}

Tensor some_batch(ElementType type, int64_t rows, int64_t columns, Random& random) {
  return batch_of({type, {kCount, rows, columns}},
                  [&](int64_t position) { return some_matrix(sort_at(position), type, rows, columns, random); });
}

// A vector or a number comes as a column.
Matrix matrix_at(const Tensor& batch, int64_t position) {
  const Dims& sizes = batch.dims();
  const int64_t rows = sizes.size() > 1 ? sizes[1] : 1, columns = sizes.size() > 2 ? sizes[2] : 1;
  return matrix_of(rows, columns, [&](int64_t i, int64_t j) {
    const Scalar x = batch.get((position * rows + i) * columns + j);
    return is_complex(x.type) ? Complex(x.real().to_double(), x.imag().to_double()) : x.to_double();
  });
}

std::vector<Tensor> run(Isa isa, const MatrixProblem& problem, const std::vector<Tensor>& operands, int threads = 1) {
  const SmallMatrixKernel kernel(isa, problem);
  std::vector<Tensor> results;
  std::vector<const std::byte*> from;
  std::vector<std::byte*> to;
  for (const Tensor& operand : operands) from.push_back(operand.data());
  for (const Shape& shape : problem.results()) to.push_back(results.emplace_back(guarded(shape)).data());
  Tensor scratch = guarded_bytes(kernel.scratch().total(threads));
  kernel.run(from, to, {threads == 1 ? nullptr : &runtime::ThreadPool::shared(threads), scratch.data()});
  return results;
}

// Calls check(a, results) for each finite matrix. Threads must not change a bit, nor its neighbours a value.
void check_each(const MatrixProblem& problem, const Tensor& input,
                const std::function<void(Sort, const Matrix&, const std::vector<Matrix>&)>& check) {
  for (const Isa isa : supported_isas()) {
    const std::vector<Tensor> results = run(isa, problem, {input});
    EXPECT_TRUE(results == run(isa, problem, {input}, 3));
    MatrixProblem single = problem;
    single.matrices.dims[0] = 1;
    Tensor first = guarded(single.matrices);
    std::memcpy(first.data(), input.data(), single.matrices.bytes());
    const std::vector<Tensor> alone = run(isa, single, {first});
    for (size_t i = 0; i < results.size(); ++i)
      EXPECT_EQ(matrix_at(alone[i], 0).values, matrix_at(results[i], 0).values);

    for (int64_t position = 0; position < kCount; ++position) {
      SCOPED_TRACE(fmt::format("{}: {}, matrix {}", name(isa), to_string(input.shape()), position));
      std::vector<Matrix> parts;
      for (const Tensor& result : results) parts.push_back(matrix_at(result, position));
      const bool is_finite = sort_at(position) != Sort::kNotFinite;
      if (problem.kind == Kind::kEigen || problem.kind == Kind::kSvd) {
        EXPECT_EQ(parts.back()(0, 0) == 0.0, is_finite);
      }
      if (is_finite) check(sort_at(position), matrix_at(input, position), parts);
    }
  }
}

constexpr std::pair<int64_t, int64_t> kSizes[] = {{1, 1}, {2, 2},  {3, 3},  {1, 4},  {5, 4},
                                                  {6, 9}, {11, 3}, {4, 13}, {17, 17}};

void check_lu(ElementType type, Sort sort, Matrix a, const std::vector<Matrix>& results) {
  const Matrix& factors = results[0];
  const int64_t k = std::min(a.rows, a.columns);
  int64_t info = 0;
  for (int64_t i = 0; i < k; ++i) {
    const auto other = static_cast<int64_t>(results[1](i, 0).real()) - 1;
    ASSERT_TRUE(other >= i && other < a.rows);
    for (int64_t j = 0; j < a.columns; ++j) std::swap(a(i, j), a(other, j));
    if (info == 0 && factors(i, i) == 0.0) info = i + 1;
    if (sort == Sort::kZero || sort == Sort::kIdentity) {
      EXPECT_EQ(other, i);
    }
  }
  EXPECT_EQ(results[2](0, 0).real(), info);
  const Matrix lower = matrix_of(a.rows, k, [&](int64_t i, int64_t j) { return i > j ? factors(i, j) : i == j; });
  const Matrix upper = matrix_of(k, a.columns, [&](int64_t i, int64_t j) { return i <= j ? factors(i, j) : 0; });
  for (const Complex value : lower.values) EXPECT_LE(std::abs(value), is_complex(type) ? 1.4143 : 1);
  EXPECT_TRUE(is_close(lower * upper, a, type));
}

TEST(SmallMatrices, Lu) {
  Random random(1);
  for (const ElementType type : kTypes) {
    for (const auto& [m, n] : kSizes) {
      const Tensor input = some_batch(type, m, n, random);
      check_each({Kind::kLu, input.shape()}, input,
                 [&](Sort sort, const Matrix& a, const auto& results) { check_lu(type, sort, a, results); });
    }
  }
}

TEST(Lu, InBlocks) {
  Random random(6);
  for (const ElementType type : kTypes) {
    for (const Dims& sizes : {Dims{kCount, 1, 1}, Dims{kCount, 35, 18}, Dims{kCount, 17, 90}, Dims{1, 261, 258}}) {
      const Tensor input =
          sizes[0] == 1 ? random_floats({type, sizes}, random) : some_batch(type, sizes[1], sizes[2], random);
      const std::vector<Shape> shapes = MatrixProblem{Kind::kLu, input.shape()}.results();
      for (const Isa isa : supported_isas()) {
        const LuKernel kernel(isa, input.shape());
        Tensor pivots = guarded(shapes[1]), info = guarded(shapes[2]);
        const Tensor factors = run_on_pools(input.shape(), kernel.scratch(), [&](void* to, const Workspace& workspace) {
          kernel.run(input.data(), to, reinterpret_cast<int32_t*>(pivots.data()),
                     reinterpret_cast<int32_t*>(info.data()), workspace);
        });
        for (int64_t i = 0; i < sizes[0]; ++i) {
          SCOPED_TRACE(fmt::format("{}: {}, matrix {}", name(isa), to_string(input.shape()), i));
          if (sort_at(i) == Sort::kNotFinite) continue;
          check_lu(type, sort_at(i), matrix_at(input, i),
                   {matrix_at(factors, i), matrix_at(pivots, i), matrix_at(info, i)});
        }
      }
    }
  }
}

// The product of the first `count` reflectors.
Matrix product_of_reflectors(const Matrix& factors, const Matrix& taus, int64_t count) {
  Matrix q(factors.rows, factors.rows, 1);
  for (int64_t k = 0; k < count; ++k) {
    const Matrix v = matrix_of(q.rows, 1, [&](int64_t i, int64_t) { return i > k ? factors(i, k) : i == k; });
    const Matrix w = q * v;
    q = matrix_of(q.rows, q.rows,
                  [&](int64_t i, int64_t j) { return q(i, j) - taus(k, 0) * w(i, 0) * std::conj(v(j, 0)); });
  }
  return q;
}

TEST(SmallMatrices, Qr) {
  Random random(2);
  for (const ElementType type : kTypes) {
    for (const auto& [m, n] : kSizes) {
      const Tensor input = some_batch(type, m, n, random);
      check_each({Kind::kQr, input.shape()}, input, [&](Sort sort, const Matrix& a, const auto& results) {
        const Matrix q = product_of_reflectors(results[0], results[1], results[1].rows);
        const Matrix r =
            matrix_of(a.rows, a.columns, [&](int64_t i, int64_t j) { return i <= j ? results[0](i, j) : 0; });
        EXPECT_TRUE(is_close(q * r, a, type));
        EXPECT_TRUE(is_close(q * adjoint(q), {a.rows, a.rows, 1}, type));
        // LAPACK's conventions.
        EXPECT_EQ(r(0, 0).imag(), 0);
        EXPECT_TRUE(sort != Sort::kDense || a.rows == 1 || r(0, 0).real() * a(0, 0).real() < 0);
        EXPECT_TRUE(sort != Sort::kIdentity || results[1](0, 0) == 0.0);
      });
    }
  }
}

TEST(SmallMatrices, FormQ) {
  Random random(3);
  for (const ElementType type : kTypes) {
    for (const Dims& sizes : {Dims{1, 1, 1}, Dims{3, 3, 3}, Dims{7, 6, 2}}) {
      const Tensor factors = random_floats({type, {kCount, sizes[0], sizes[1]}}, random);
      const Tensor taus = random_floats({type, {kCount, sizes[2]}}, random);
      for (const Isa isa : supported_isas()) {
        const Tensor q =
            run(isa, {.kind = Kind::kFormQ, .matrices = factors.shape(), .reflectors = sizes[2]}, {factors, taus})[0];
        for (int64_t i = 0; i < kCount; ++i) {
          const Matrix whole = product_of_reflectors(matrix_at(factors, i), matrix_at(taus, i), sizes[2]);
          EXPECT_TRUE(is_close(matrix_at(q, i), whole * Matrix(sizes[0], sizes[1], 1), type));
        }
      }
    }
  }
}

bool ascends(const std::vector<Complex>& values, double sign) {
  return std::ranges::is_sorted(values, {}, [&](Complex value) { return sign * value.real(); });
}

// Without the vectors, the values must be the same.
void check_values_alone(MatrixProblem problem, const Tensor& input) {
  const Tensor values = run(supported_isas().back(), problem, {input})[1];
  problem.wanted = 1 << 1;
  EXPECT_TRUE(run(supported_isas().back(), problem, {input})[1] == values);
}

TEST(SmallMatrices, Eigenproblems) {
  Random random(4);
  for (const ElementType type : kTypes) {
    for (const int64_t n : {1, 2, 3, 4, 9, 18}) {
      const bool lower = random.one_in(2);
      const auto is_read = [&](int64_t i, int64_t j) { return lower ? i >= j : i <= j; };
      const Tensor input = batch_of({type, {kCount, n, n}}, [&](int64_t position) {
        const Matrix a = some_matrix(sort_at(position), type, n, n, random);
        return matrix_of(n, n, [&](int64_t i, int64_t j) { return is_read(i, j) ? a(i, j) : NAN; });
      });
      const MatrixProblem problem{Kind::kEigen, input.shape(), {.lower = lower}};
      check_each(problem, input, [&](Sort, const Matrix& half, const auto& results) {
        const Matrix a = matrix_of(n, n, [&](int64_t i, int64_t j) {
          return i == j ? half(i, i).real() : is_read(i, j) ? half(i, j) : std::conj(half(j, i));
        });
        const Matrix& v = results[0];
        EXPECT_TRUE(is_close(v * diagonal(n, n, results[1]) * adjoint(v), a, type));
        EXPECT_TRUE(is_close(v * adjoint(v), {n, n, 1}, type));
        EXPECT_TRUE(ascends(results[1].values, 1));
      });
      check_values_alone(problem, input);
    }
  }
}

TEST(SmallMatrices, Svd) {
  Random random(5);
  for (const ElementType type : kTypes) {
    for (const auto& [m, n] : kSizes) {
      const Tensor input = some_batch(type, m, n, random);
      const MatrixProblem problem{.kind = Kind::kSvd, .matrices = input.shape(), .full_matrices = random.one_in(2)};
      check_each(problem, input, [&](Sort, const Matrix& a, const auto& results) {
        const Matrix &u = results[2], &v = results[3];
        EXPECT_TRUE(is_close(u * diagonal(u.columns, v.rows, results[1]) * v, a, type));
        EXPECT_TRUE(is_close(adjoint(u) * u, {u.columns, u.columns, 1}, type));
        EXPECT_TRUE(is_close(v * adjoint(v), {v.rows, v.rows, 1}, type));
        EXPECT_TRUE(ascends(results[1].values, -1) && results[1].values.back().real() >= 0);
      });
      check_values_alone(problem, input);
    }
  }
}

}  // namespace
}  // namespace canter::cpu
