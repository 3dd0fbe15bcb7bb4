#pragma once

#include "base/geometry.h"
#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

// Batched factorization and substitution in f32, f64, c64 and c128, blocked over the matmul. See workspace.h
// for what holds of every kernel.
namespace canter::cpu {

// Reads only the `lower` or upper triangle of each matrix, and writes the factor there and zeros in the other. The
// factor of a matrix that is not positive definite is NaN throughout its triangle.
class CholeskyKernel {
 public:
  CholeskyKernel(Isa isa, const Shape& a, bool lower);

  ScratchSize scratch() const;
  void run(const void* a, void* factor, const Workspace& workspace) const;

 private:
  Isa isa_;
  Shape a_;
  bool lower_;
};

// Factors with partial pivoting, and gives what LAPACK's getrf does, but for row-major matrices.
class LuKernel {
 public:
  // Whether it takes such matrices, and is faster at them than LAPACK.
  static bool suits(const Shape& a);

  LuKernel(Isa isa, const Shape& a);

  ScratchSize scratch() const;
  // The pivots count from 1. The `info` of a matrix is the position of its first zero pivot, likewise, or else 0.
  void run(const void* a, void* factors, int32_t* pivots, int32_t* info, const Workspace& workspace) const;

 private:
  Isa isa_;
  Shape a_;
};

// Solves op(a) x = b or x op(a) = b. Reads only the named triangle of `a`, and not its diagonal if that is a unit one.
class TriangularSolveKernel {
 public:
  // `b` is also the shape of x, and settles that of a.
  TriangularSolveKernel(Isa isa, const TriangularSolve& options, const Shape& b);

  ScratchSize scratch() const;
  void run(const void* a, const void* b, void* x, const Workspace& workspace) const;

 private:
  Isa isa_;
  TriangularSolve options_;
  Shape b_;
};

}  // namespace canter::cpu
