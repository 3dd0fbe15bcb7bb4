#include "cpu/plan/library_steps.h"

#include "base/memory.h"
#include "cpu/kernels/fft_lines.h"
#include "cpu/lowering/encoded_matmuls.h"
#include "cpu/lowering/factorization_calls.h"
#include "cpu/lowering/grouped_dots.h"
#include "cpu/lowering/rules.h"
#include "cpu/plan/tasks.h"
#include "hlo/builder.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

Collective::Kind kind_of(Op op) {
  switch (op) {
    case Op::kAllGather: return Collective::Kind::kAllGather;
    case Op::kAllReduce: return Collective::Kind::kAllReduce;
    case Op::kAllToAll: return Collective::Kind::kAllToAll;
    case Op::kCollectiveBroadcast: return Collective::Kind::kBroadcast;
    case Op::kCollectivePermute: return Collective::Kind::kPermute;
    case Op::kReduceScatter: return Collective::Kind::kReduceScatter;
    default: unreachable("the op is no collective");
  }
}

// `bytes` adds up the tables of the FFTs so far.
Status check_room_for_tables(const hlo::Graph& graph, int64_t& bytes) {
  // Bluestein's algorithm has a chirp, its padded spectrum, and a temporary to compute that.
  constexpr int kBluesteinRows = 5;
  for (const hlo::NodeId id : graph.ids()) {
    const hlo::Node& node = graph[id];
    for (const hlo::Graph& body : node.bodies) CANTER_TRY(check_room_for_tables(body, bytes));
    if (node.op != Op::kFft) continue;
    for (const int64_t length : node.as<hlo::Fft>().lengths) {
      const int64_t row = 2 * length * byte_width(real_type(node.shape.type));
      const int rows = length == 0 || has_small_factors(length) ? 1 : kBluesteinRows;
      for (int i = 0; i < rows; ++i) bytes = add_bytes(bytes, row);
      CANTER_TRY(check_memory("planning the FFTs up to this one", bytes).at(node.span));
    }
  }
  return {};
}

}  // namespace

RunLibrary library_action(Value x, Isa isa, bool exact) {
  const Shape& first = x.operand(0).shape();
  switch (x->op) {
    case Op::kCholesky: {
      const MatrixProblem problem{MatrixProblem::Kind::kCholesky, first, {.lower = x->as<hlo::Triangle>().lower}};
      if (SmallMatrixKernel::suits(problem)) return {SmallMatrixKernel(isa, problem)};
      return {CholeskyKernel(isa, first, problem.triangle.lower)};
    }
    case Op::kDot: return {GroupedMatmulKernel(isa, plan_grouped_dot(x)->problem)};
    case Op::kFft: return {FftKernel(isa, x->as<hlo::Fft>().type, first, x->as<hlo::Fft>().lengths)};
    case Op::kScatter: return {RowSumsKernel(first, x.operand(1).shape().count(), exact)};
    case Op::kTopK: return {TopKKernel(isa, first, x->as<hlo::TopK>().k)};
    case Op::kTranspose: return {TransposeKernel(isa, first, x->dimensions())};
    case Op::kTriangularSolve: {
      const MatrixProblem problem{MatrixProblem::Kind::kSolve, x.shape(), x->as<TriangularSolve>()};
      if (SmallMatrixKernel::suits(problem)) return {SmallMatrixKernel(isa, problem)};
      return {TriangularSolveKernel(isa, problem.triangle, x.shape())};
    }
    default: unreachable("the op has no kernel");
  }
}

ConvolutionKernel convolution_kernel(Value x, Isa isa, ConvolutionOptions options) {
  const auto [input, kernel] = stored_operands(x);
  return {isa, x->as<Convolution>(), input.shape(), kernel.shape(), x.shape(), options};
}

std::optional<RunLibrary> custom_call_action(Value x, Isa isa, const std::vector<bool>& wanted,
                                             bool quantizes_activations) {
  if (std::optional<EncodedMatmul> matmul = encoded_matmul_of(x)) {
    return RunLibrary{
        EncodedMatmulKernel(isa, matmul->vectors, matmul->depth, std::move(matmul->matrices), quantizes_activations)};
  }
  std::optional<MatrixProblem> problem = factorization_of(x);
  if (!problem) return std::nullopt;
  if (!SmallMatrixKernel::suits(*problem)) return RunLibrary{LuKernel(isa, problem->matrices)};
  problem->wanted = 0;
  for (size_t i = 0; i < wanted.size(); ++i) problem->wanted |= uint32_t{wanted[i]} << i;
  return RunLibrary{SmallMatrixKernel(isa, *problem)};
}

Sort sort_action(Value x, Isa isa, const std::vector<bool>& wanted, std::optional<Kernel> comparator) {
  std::vector<Sort::Array> arrays;
  for (const Shape& shape : x->results()) arrays.push_back({byte_width(shape.type), wanted[arrays.size()]});
  if (comparator)
    return {Sort::ByComparator{PredicateSortKernel(x.operand(0).sizes(), x->dimension()), *comparator},
            std::move(arrays)};
  std::vector<KeySortKernel::Key> keys;
  SmallVector<int, 2> key_arrays;
  for (const auto [array, descending] : match_sort_keys(x)) {
    keys.push_back({x.operand(array).type(), descending});
    key_arrays.push_back(array);
  }
  return {Sort::ByKey{KeySortKernel(isa, x.operand(0).sizes(), x->dimension(), keys), key_arrays}, std::move(arrays)};
}

Result<Collective> collective_action(Value x, CodeBuilder& code) {
  Collective action{kind_of(x->op), x->as<hlo::Collective>().groups, x.operand(0).shape()};
  if (x->bodies.empty()) return action;
  const Shape flat{x.type(), {x.shape().count()}};
  hlo::Graph graph;
  hlo::Builder b(graph);
  const hlo::Values terms{b.parameter(flat), b.parameter(flat)};
  b.finish(hlo::Values{b.binary(x->bodies[0].root(0)->op, terms[0], terms[1])});
  CANTER_ASSIGN(TaskList list, make_tasks(graph, code.machine(), true));
  // A nest over one element has no loop that could be divided into rows.
  action.combine = code.add(std::move(list.tasks[0].nests[0].nest), {.rows = flat.count() > 1 ? flat.count() : 0});
  return action;
}

TiledFft tiled_fft_action(Value x, Isa isa, int64_t rows, int64_t block_rows) {
  const Shape& input = x.operand(0).shape();
  const auto& fft = x->as<hlo::Fft>();
  const auto plan = [&](int64_t count) {
    const Shape block{input.type, concat(Dims{count}, DimsView(input.dims).last(fft.lengths.size()))};
    return FftKernel(isa, fft.type, block, fft.lengths);
  };
  const FftKernel whole = plan(block_rows);
  return {whole, rows % block_rows ? plan(rows % block_rows) : whole, input.bytes() / rows, x.shape().bytes() / rows};
}

int64_t fft_row_multiple(Value x, const Machine& machine) {
  // The kernel puts short transforms one to a vector lane. Long ones fill the lanes by themselves, and
  // a few of them pay for the call.
  constexpr int64_t kMaxShortLength = 512, kLongRows = 4;
  return product(x->as<hlo::Fft>().lengths) <= kMaxShortLength ? machine.lanes(sizeof(float)) : kLongRows;
}

Status check_room_for_fft_tables(const hlo::Graph& graph) {
  int64_t bytes = 0;
  return check_room_for_tables(graph, bytes);
}

}  // namespace canter::cpu
