#include "cpu/lowering/wide_arrays.h"

#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// A smaller array stays in the last cache, and costs no memory to speak of.
constexpr int64_t kMinWideElements = 1 << 20;
// The hidden layer of a transformer is four times as large as its input, and is better stored.
constexpr int64_t kMaxOrdinaryGrowth = 4;
// Shorter rows have too few lanes to add.
constexpr int64_t kMinSummedColumns = 64;

bool is_wide_matmul(Value x) {
  const int64_t count = x.shape().count();
  return x.is(Op::kDot) && count >= kMinWideElements && kMaxOrdinaryGrowth * x.operand(0).shape().count() < count &&
         2 * x.operand(1).shape().count() <= count;
}

bool is_pattern(Value x) { return x.is(Op::kBroadcast) || x.is(Op::kIota); }

bool passes_elements_on(Value x) {
  return family(x->op) == hlo::Family::kElementwise || x.is(Op::kReshape) || x.is(Op::kTranspose);
}

bool follows_wide_matmul(Value x, SmallVector<hlo::NodeId, hlo::kSearchBudget>& seen) {
  if (!passes_elements_on(x) || seen.contains(x.id()) || seen.size() == hlo::kSearchBudget) return is_wide_matmul(x);
  seen.push_back(x.id());
  return std::ranges::any_of(x.operands(), [&](Value operand) { return follows_wide_matmul(operand, seen); });
}

}  // namespace

std::vector<bool> find_wide_arrays(const hlo::Graph& graph) {
  // A pattern is wide too, but does not make a sum with a stored array so.
  std::vector<bool> is_wide(graph.size()), is_computed(graph.size());
  for (const hlo::NodeId id : graph.ids()) {
    const Value x = graph.value(id);
    if (x->is_tuple || x.shape().count() < kMinWideElements) continue;
    if (passes_elements_on(x) || x.is(Op::kReduce)) {
      const std::span operands = std::span(x->operands).first(x.is(Op::kReduce) ? 1 : x->operands.size());
      is_computed[id] = std::ranges::any_of(operands, [&](hlo::NodeId operand) { return is_computed[operand]; });
      is_wide[id] =
          is_computed[id] || std::ranges::all_of(operands, [&](hlo::NodeId operand) { return is_wide[operand]; });
    } else {
      is_computed[id] = is_wide_matmul(x);
      is_wide[id] =
          is_computed[id] || (is_pattern(x) && (x.is(Op::kIota) || is_wide[x->operands[0]] ||
                                                kMaxOrdinaryGrowth * x.operand(0).shape().count() < x.shape().count()));
    }
  }
  return is_wide;
}

bool follows_wide_matmul(Value x) {
  SmallVector<hlo::NodeId, hlo::kSearchBudget> seen;
  return x.shape().count() >= kMinWideElements && follows_wide_matmul(x, seen);
}

bool sums_rows(Value x) {
  if (!x.is(Op::kReduce) || x->is_tuple || !is_float(x.type()) || x->dimensions().empty()) return false;
  const Dims& dims = x->dimensions();
  const std::optional<Scalar> init = hlo::splat_value(x.operand(1));
  return std::ranges::is_sorted(dims) && dims.back() - dims[0] + 1 == std::ssize(dims) && init == Scalar{x.type()} &&
         product(DimsView(x.operand(0).sizes()).subspan(dims.back() + 1)) >= kMinSummedColumns &&
         hlo::commutative_op(x->bodies[0]) == Op::kAdd;
}

}  // namespace canter::cpu
