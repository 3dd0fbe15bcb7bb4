#pragma once

#include <array>

#include "cpu/kernels/small_matrices.h"

// The vector code under SmallMatrixKernel. It works on a group of as many matrices as a vector has lanes.
namespace canter::cpu {

// The arrays of a group, in scratch. Each has a vector for every real number of one matrix, in the same order.
// Integers are held as floats too. A result may lie where an operand does.
struct LaneGroup {
  static constexpr int kMaxOperands = 2, kMaxResults = 5;

  std::array<std::byte*, kMaxOperands> operands;
  std::array<std::byte*, kMaxResults> results;
  std::byte* work;  // Of lane_work_elements() elements.
};

// Enough for the three square matrices and the five vectors of an SVD, if the shorter side has this `size`.
inline int64_t lane_work_elements(int64_t size) { return 3 * size * size + 5 * size; }

using LaneRoutine = void (*)(const MatrixProblem& problem, const LaneGroup& group);

// Each is in a file of its own. The first has Cholesky, solve and LU, and the second QR and the forming of Q.
LaneRoutine elimination_routine(Isa isa, const MatrixProblem& problem);
LaneRoutine qr_routine(Isa isa, const MatrixProblem& problem);
LaneRoutine eigen_routine(Isa isa, const MatrixProblem& problem);
LaneRoutine svd_routine(Isa isa, const MatrixProblem& problem);

}  // namespace canter::cpu
