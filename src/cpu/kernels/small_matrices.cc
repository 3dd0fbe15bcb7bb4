#include "cpu/kernels/small_matrices.h"

#include "cpu/kernels/lane_routines.h"
#include "cpu/kernels/lane_transfers.h"

namespace canter::cpu {
namespace {

using Kind = MatrixProblem::Kind;

// Up to this many elements, even one matrix alone in its vectors takes less time than a call of LAPACK. Reflectors take
// more work and a second matrix in the cache: at 32 x 32, a lone QR factorization was 14% slower.
constexpr int64_t kMaxElementsAlone = 32 * 32, kMaxReflectedAlone = 26 * 26;
// With enough matrices to fill the vectors, the limit is that a group stays in the L2 cache.
constexpr int64_t kMaxElementsInBatch = 64 * 64, kEnoughMatrices = 8;
// For larger ones LAPACK divides and conquers, which takes fewer operations and gives the vectors other signs.
constexpr int64_t kMaxIteratedSize = 25;
// The blocked solve has its lanes along the right-hand sides. With this many for each matrix of the batch, it fills
// them better.
constexpr int64_t kSidesThatFillLanes = 4;
// Work counts multiply-adds of vectors, about one in a cycle. A task then takes a few microseconds.
constexpr int64_t kWorkPerTask = 12'000, kWorkPerCall = 100;
// The iterations of an eigenproblem or an SVD take about as long as this many more columns would.
constexpr int64_t kColumnsPerIteration = 100;

int64_t matrix_count(const MatrixProblem& p) { return product(DimsView(p.matrices.dims).first(p.matrices.rank() - 2)); }
int64_t shorter_side(const MatrixProblem& p) { return std::min(p.rows(), p.columns()); }
bool iterates(const MatrixProblem& p) { return p.kind == Kind::kEigen || p.kind == Kind::kSvd; }

// An array with these sizes for each matrix.
Shape batch_of(const MatrixProblem& p, ElementType type, const Dims& sizes) {
  return {type, concat(DimsView(p.matrices.dims).first(p.matrices.rank() - 2), sizes)};
}

// The operand whose place the first result takes, if any.
int overwritten_operand(Kind kind) {
  return kind == Kind::kSolve ? 1 : kind == Kind::kFormQ || kind == Kind::kEigen ? -1 : 0;
}

LaneRoutine routine_for(Isa isa, const MatrixProblem& problem) {
  switch (problem.kind) {
    case Kind::kQr:
    case Kind::kFormQ: return qr_routine(isa, problem);
    case Kind::kEigen: return eigen_routine(isa, problem);
    case Kind::kSvd: return svd_routine(isa, problem);
    default: return elimination_routine(isa, problem);
  }
}

}  // namespace

std::vector<Shape> MatrixProblem::operands() const {
  if (kind == Kind::kFormQ) return {matrices, batch_of(*this, matrices.type, {reflectors})};
  if (kind != Kind::kSolve) return {matrices};
  const int64_t size = triangle.left_side ? rows() : columns();
  return {batch_of(*this, matrices.type, {size, size}), matrices};
}

std::vector<Shape> MatrixProblem::results() const {
  const ElementType type = matrices.type;
  const int64_t k = shorter_side(*this);
  const Shape info = batch_of(*this, ElementType::kI32, {}), values = batch_of(*this, real_type(type), {k});
  switch (kind) {
    case Kind::kLu: return {matrices, values.with_type(ElementType::kI32), info};
    case Kind::kQr: return {matrices, values.with_type(type)};
    case Kind::kEigen: return {matrices, values, info};
    case Kind::kSvd:
      return {matrices, values, batch_of(*this, type, {rows(), full_matrices ? rows() : k}),
              batch_of(*this, type, {full_matrices ? columns() : k, columns()}), info};
    default: return {matrices};
  }
}

bool SmallMatrixKernel::suits(const MatrixProblem& problem) {
  if (problem.matrices.count() == 0 || (iterates(problem) && shorter_side(problem) > kMaxIteratedSize)) return false;
  const int64_t count = matrix_count(problem);
  const bool reflects = iterates(problem) || problem.kind == Kind::kQr || problem.kind == Kind::kFormQ;
  const int64_t most = count >= kEnoughMatrices ? kMaxElementsInBatch
                       : count == 1 && reflects ? kMaxReflectedAlone
                                                : kMaxElementsAlone;
  if (problem.rows() * problem.columns() > most) return false;
  const int64_t sides = problem.triangle.left_side ? problem.columns() : problem.rows();
  if (problem.kind == Kind::kSolve && count < kEnoughMatrices && sides > kSidesThatFillLanes * count) return false;
  const auto fits = [&](const Shape& array) { return array.count() > 0 && array.count() / count <= most; };
  return std::ranges::all_of(problem.operands(), fits) && std::ranges::all_of(problem.results(), fits);
}

struct SmallMatrixKernel::Plan {
  struct Array {
    int64_t offset;          // In a worker's scratch.
    int64_t numbers, bytes;  // Of one matrix.
    bool is_integer;
  };

  Plan(Isa isa, const MatrixProblem& given)
      : problem(given),
        transfers(LaneTransfers::get(isa, real_type(given.matrices.type))),
        routine(routine_for(isa, given)),
        count(matrix_count(given)) {
    for (const Shape& shape : problem.operands()) operands.push_back(place(shape));
    const int overwritten = overwritten_operand(problem.kind);
    for (const Shape& shape : problem.results())
      results.push_back(results.empty() && overwritten >= 0 ? operands[overwritten] : place(shape));
    const int64_t size = shorter_side(problem);
    work = place(batch_of(problem, problem.matrices.type, {iterates(problem) ? lane_work_elements(size) : 0}));
    const int64_t passes = size + (iterates(problem) ? kColumnsPerIteration : 1);
    groups_per_task = ceil_div(kWorkPerTask, kWorkPerCall + operands[0].numbers * passes);
  }

  Array place(const Shape& shape) {
    const int64_t numbers = shape.count() / count * (is_complex(shape.type) ? 2 : 1);
    const int64_t offset = scratch.per_worker;
    scratch.per_worker += round_up(numbers * transfers.vector_bytes, kCacheLine);
    return {offset, numbers, shape.bytes() / count, shape.type == ElementType::kI32};
  }

  LaneGroup group_in(std::byte* memory) const {
    LaneGroup group{.work = memory + work.offset};
    for (size_t i = 0; i < operands.size(); ++i) group.operands[i] = memory + operands[i].offset;
    for (size_t i = 0; i < results.size(); ++i) group.results[i] = memory + results[i].offset;
    return group;
  }

  // For the matrices from `first` on.
  void run_group(const LaneGroup& group, int64_t first, std::span<const std::byte* const> from,
                 std::span<std::byte* const> to) const {
    const int64_t used = std::min(transfers.lanes, count - first);
    for (size_t i = 0; i < operands.size(); ++i)
      transfers.load(from[i] + first * operands[i].bytes, used, operands[i].numbers, group.operands[i]);
    routine(problem, group);
    for (int i = 0; i < results.size(); ++i) {
      if (!problem.wants(i)) continue;
      const auto store = results[i].is_integer ? transfers.store_integers : transfers.store;
      store(group.results[i], used, results[i].numbers, to[i] + first * results[i].bytes);
    }
  }

  const MatrixProblem problem;
  const LaneTransfers& transfers;
  const LaneRoutine routine;
  const int64_t count;
  SmallVector<Array, LaneGroup::kMaxOperands> operands;
  SmallVector<Array, LaneGroup::kMaxResults> results;
  Array work{};
  ScratchSize scratch;
  int64_t groups_per_task = 1;
};

SmallMatrixKernel::SmallMatrixKernel(Isa isa, const MatrixProblem& problem)
    : plan_(std::make_shared<Plan>(isa, problem)) {}

ScratchSize SmallMatrixKernel::scratch() const { return plan_->scratch; }

void SmallMatrixKernel::run(std::span<const std::byte* const> operands, std::span<std::byte* const> results,
                            const Workspace& workspace) const {
  const Plan& plan = *plan_;
  const int64_t lanes = plan.transfers.lanes, share = plan.groups_per_task * lanes;
  if (plan.count <= lanes) return plan.run_group(plan.group_in(workspace.scratch), 0, operands, results);
  workspace.parallel_for(ceil_div(plan.count, share), [&](int64_t task, int worker) {
    const LaneGroup group = plan.group_in(workspace.worker_scratch(plan.scratch, worker));
    for (int64_t first = task * share; first < std::min(plan.count, (task + 1) * share); first += lanes)
      plan.run_group(group, first, operands, results);
  });
}

}  // namespace canter::cpu
