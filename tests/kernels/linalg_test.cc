#include "cpu/kernels/linalg.h"

#include <fmt/core.h>

#include <cmath>
#include <complex>

#include "cpu/kernels/small_matrices.h"
#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;
using Complex = std::complex<double>;

// A batch of matrices, which are real unless `type` is complex.
struct Matrices {
  Matrices(ElementType type, int64_t count, int64_t rows, int64_t columns)
      : shape{type, {count, rows, columns}}, values(shape.count()) {}

  Complex& operator()(int64_t m, int64_t i, int64_t j) { return values[(m * shape.dims[1] + i) * shape.dims[2] + j]; }

  template <typename Fn>
  void fill(const Fn& fn) {
    Dims at(3);
    for (Complex& value : values) {
      value = fn(at[0], at[1], at[2]);
      if (!is_complex(shape.type)) value.imag(0);
      next_index(at, shape.dims);
    }
  }

  std::vector<double> parts() const {
    std::vector<double> list;
    for (const Complex value : values) {
      list.push_back(value.real());
      if (is_complex(shape.type)) list.push_back(value.imag());
    }
    return list;
  }
  Tensor tensor() const { return from_numbers(shape, parts()); }

  Shape shape;
  std::vector<Complex> values;
};

constexpr Complex kNan(NAN, NAN);

// Well conditioned, so that the answer is as accurate as the arithmetic.
Matrices random_triangles(ElementType type, int64_t count, int64_t size, bool lower, Random& random) {
  Matrices triangles(type, count, size, size);
  triangles.fill([&](int64_t, int64_t i, int64_t j) {
    const Complex noise(random.real(), random.real());
    return i == j ? 2.0 + noise / 2.0 : (i > j) == lower ? noise / std::sqrt(4.0 * size) : 0;
  });
  return triangles;
}

// The result of the kernel that has a matrix in each lane.
Tensor run_in_lanes(Isa isa, const MatrixProblem& problem, const std::vector<const std::byte*>& operands) {
  const SmallMatrixKernel kernel(isa, problem);
  return run_on_pools(problem.matrices, kernel.scratch(), [&](void* to, const Workspace& workspace) {
    kernel.run(operands, std::array{static_cast<std::byte*>(to)}, workspace);
  });
}

void check_cholesky(ElementType type, int64_t count, int64_t size, bool lower, Random& random) {
  Matrices factor = random_triangles(type, count, size, lower, random), a = factor;
  factor.fill([&](int64_t m, int64_t i, int64_t j) { return i == j ? factor(m, i, i).real() : factor(m, i, j); });
  const auto stored = [&](int64_t i, int64_t j) { return lower ? i >= j : i <= j; };
  a.fill([&](int64_t m, int64_t i, int64_t j) {
    Complex sum = 0;
    for (int64_t p = 0; p < size && stored(i, j); ++p)
      sum += lower ? factor(m, i, p) * std::conj(factor(m, j, p)) : std::conj(factor(m, p, i)) * factor(m, p, j);
    return stored(i, j) ? sum : kNan;
  });
  if (count > 1 && size > 0) {
    const int64_t place = random.between(0, size - 1);
    a(1, place, place) = random.among<double>({-1, 0, NAN});
    factor.fill([&](int64_t m, int64_t i, int64_t j) { return m == 1 && stored(i, j) ? kNan : factor(m, i, j); });
  }
  const Tensor input = a.tensor();
  for (const Isa isa : supported_isas()) {
    SCOPED_TRACE(fmt::format("{}: {}, lower {}", name(isa), to_string(a.shape), lower));
    const CholeskyKernel kernel(isa, a.shape, lower);
    const auto run = [&](void* to, const Workspace& workspace) { kernel.run(input.data(), to, workspace); };
    EXPECT_TRUE(all_close(run_on_pools(a.shape, kernel.scratch(), run), factor.parts(), 32 * epsilon(type)));
    const MatrixProblem problem{MatrixProblem::Kind::kCholesky, a.shape, {.lower = lower}};
    if (!SmallMatrixKernel::suits(problem)) continue;
    EXPECT_TRUE(all_close(run_in_lanes(isa, problem, {input.data()}), factor.parts(), 32 * epsilon(type)));
  }
}

void check_solve(ElementType type, const TriangularSolve& options, int64_t count, int64_t size, int64_t sides,
                 Random& random) {
  Matrices a = random_triangles(type, count, size, options.lower, random);
  Matrices x(type, count, options.left_side ? size : sides, options.left_side ? sides : size), b = x;
  x.fill([&](int64_t, int64_t, int64_t) { return Complex(random.real(), random.real()); });
  const auto op = [&](int64_t m, int64_t i, int64_t j) -> Complex {
    if (i == j && options.unit_diagonal) return 1;
    if (options.transpose_a == TriangularSolve::Transpose::kNo) return a(m, i, j);
    return options.transpose_a == TriangularSolve::Transpose::kAdjoint ? std::conj(a(m, j, i)) : a(m, j, i);
  };
  b.fill([&](int64_t m, int64_t i, int64_t j) {
    Complex sum = 0;
    for (int64_t p = 0; p < size; ++p) sum += options.left_side ? op(m, i, p) * x(m, p, j) : x(m, i, p) * op(m, p, j);
    return sum;
  });
  a.fill([&](int64_t m, int64_t i, int64_t j) {
    return (i == j ? options.unit_diagonal : (i > j) != options.lower) ? kNan : a(m, i, j);
  });
  const Tensor a_tensor = a.tensor(), b_tensor = b.tensor();
  for (const Isa isa : supported_isas()) {
    SCOPED_TRACE(fmt::format("{}: {}, left {}, lower {}, unit {}, transpose {}", name(isa), to_string(b.shape),
                             options.left_side, options.lower, options.unit_diagonal,
                             static_cast<int>(options.transpose_a)));
    const TriangularSolveKernel kernel(isa, options, b.shape);
    const auto run = [&](void* to, const Workspace& workspace) {
      kernel.run(a_tensor.data(), b_tensor.data(), to, workspace);
    };
    EXPECT_TRUE(all_close(run_on_pools(b.shape, kernel.scratch(), run), x.parts(), 32 * epsilon(type)));
    const MatrixProblem problem{MatrixProblem::Kind::kSolve, b.shape, options};
    if (!SmallMatrixKernel::suits(problem)) continue;
    EXPECT_TRUE(
        all_close(run_in_lanes(isa, problem, {a_tensor.data(), b_tensor.data()}), x.parts(), 32 * epsilon(type)));
  }
}

TEST(Cholesky, RecoversAFactorOrGivesNans) {
  Random random(1);
  for (const ElementType type : {kF32, kF64, kC64, kC128})
    for (const bool lower : {false, true})
      for (const auto& [count, size] :
           {std::pair{0, 3}, {2, 0}, {2, 1}, {3, 7}, {1, 9}, {300, 3}, {9, 33}, {1, 64}, {2, 70}, {1, 270}})
        check_cholesky(type, count, size, lower, random);
}

TEST(TriangularSolve, EveryOption) {
  Random random(2);
  for (const ElementType type : {kF32, kF64, kC64, kC128}) {
    for (int bits = 0; bits < 24; ++bits) {
      const TriangularSolve options{(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0,
                                    static_cast<TriangularSolve::Transpose>(bits / 8)};
      check_solve(type, options, random.between(0, 3), random.between(0, 8), random.between(0, 4), random);
      check_solve(type, options, random.between(8, 35), random.between(1, 14), random.between(1, 6), random);
      check_solve(type, options, random.between(1, 2), random.between(9, 70), random.between(1, 140), random);
    }
  }
}

}  // namespace
}  // namespace canter::cpu
