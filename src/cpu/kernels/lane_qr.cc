// QR factorizations with a matrix in each lane.
#include "cpu/kernels/lane_routines.h"
#include "cpu/kernels/lane_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/lane_qr.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/lane_reflectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

template <typename N>
struct Qr {
  static void run(const MatrixProblem& problem, const LaneGroup& group) {
    const auto a = Matrix<N>::dense(group.operands[0], problem.rows(), problem.columns());
    N* const taus = reinterpret_cast<N*>(group.results[1]);
    for (int64_t k = 0; k < std::min(a.rows, a.columns); ++k) taus[k] = eliminate_first_column(a.from(k, k));
  }
};

// Taken from the last to the first, each reflector meets only zeros in the columns before its own.
template <typename N>
struct FormQ {
  static void run(const MatrixProblem& problem, const LaneGroup& group) {
    const auto a = Matrix<N>::dense(group.operands[0], problem.rows(), problem.columns());
    const auto q = Matrix<N>::dense(group.results[0], a.rows, a.columns);
    const N* const taus = reinterpret_cast<const N*>(group.operands[1]);
    set_identity(q);
    for (int64_t k = problem.reflectors; k-- > 0;) reflect(a.from(k, k), taus[k], q.from(k, k));
  }
};

LaneRoutine routine_for(const MatrixProblem& problem) {
  return problem.kind == MatrixProblem::Kind::kQr ? for_type<Qr>(problem.matrices.type)
                                                  : for_type<FormQ>(problem.matrices.type);
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

LaneRoutine qr_routine(Isa isa, const MatrixProblem& problem) { return CANTER_FOR_ISA(isa, routine_for)(problem); }

}  // namespace canter::cpu
#endif
