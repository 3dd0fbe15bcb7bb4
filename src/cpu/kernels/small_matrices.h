#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/geometry.h"
#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

// Linear algebra on small matrices of f32, f64, c64 or c128, with one matrix of the batch in each vector lane. See
// workspace.h for what holds of every kernel.
namespace canter::cpu {

struct MatrixProblem {
  // The operands and results of each. The first two kinds are the ops of linalg.h. The others give what the routine of
  // LAPACK does, but their matrices are row-major. `info` is an i32, which is 0 if all went well.
  enum class Kind : uint8_t {
    kCholesky,  // a -> factor
    kSolve,     // a, b -> x
    kLu,        // getrf: a -> factors, pivots from 1, info
    kQr,        // geqrf: a -> R and the reflectors, taus
    kFormQ,     // orgqr: reflectors, taus -> Q
    kEigen,     // syevd: a -> vectors, ascending values, info
    kSvd,       // gesdd: a -> anything of a's shape, descending values, U, the adjoint of V, info
  };

  Kind kind;
  Shape matrices;                  // The first operand, or b for a solve.
  TriangularSolve triangle{};      // A Cholesky factorization and an eigenproblem read only its `lower`.
  int64_t reflectors = 0;          // For kFormQ.
  bool full_matrices = false;      // For kSvd.
  uint32_t wanted = ~uint32_t{0};  // A bit for each result. The others are not written.

  int64_t rows() const { return matrices.dims[matrices.rank() - 2]; }
  int64_t columns() const { return matrices.dims.back(); }
  bool wants(int result) const { return (wanted >> result & 1) != 0; }
  std::vector<Shape> operands() const;
  std::vector<Shape> results() const;
};

class SmallMatrixKernel {
 public:
  // Whether this kernel takes the problem, and is faster at it than one that takes a matrix at a time.
  static bool suits(const MatrixProblem& problem);

  // No array may be empty.
  SmallMatrixKernel(Isa isa, const MatrixProblem& problem);

  ScratchSize scratch() const;
  // The eigenproblem or SVD of a matrix with an infinity or a NaN fails, as its `info` says.
  void run(std::span<const std::byte* const> operands, std::span<std::byte* const> results,
           const Workspace& workspace) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

}  // namespace canter::cpu
