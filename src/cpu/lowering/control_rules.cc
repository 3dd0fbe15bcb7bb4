#include "cpu/lowering/rules.h"
#include "cpu/machine/cost.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// Computing this much in vain takes about as long as starting one kernel.
constexpr hlo::NodeId kMaxNodes = 64;

bool is_slight(const Graph& branch) {
  for (hlo::NodeId id = 0; id < branch.size(); ++id) {
    const hlo::Node& node = branch[id];
    // Looking into a large array is safe wherever an index points.
    const bool is_free = family(node.op) == hlo::Family::kLeaf || family(node.op) == hlo::Family::kView;
    if (!is_per_element(node.op) || (node.shape.count() > kMaxScalarElements && !is_free)) return false;
  }
  return std::ranges::none_of(branch.roots, [&](hlo::NodeId root) {
    return branch[root].shape.bytes() == 0 || branch[root].shape.count() > kMaxScalarElements;
  });
}

// Runs every branch of a small conditional and picks the results, which lets it fuse into a loop or a reducer.
Values conditional_as_select(hlo::Rewriter& rw, Value x) {
  hlo::NodeId nodes = 0;
  for (const Graph& branch : x->bodies) nodes += branch.size() - branch.parameters().size();
  if (nodes > kMaxNodes || !std::ranges::all_of(x->bodies, is_slight)) return {};
  const Values operands = x.operands();
  const hlo::ValuesView arguments = hlo::ValuesView(operands).subspan(1);
  Values results = rw.inline_graph(x->bodies.back(), arguments);
  for (size_t i = 0; i + 1 < x->bodies.size(); ++i) {
    const Value taken = rw.compare(Direction::kEq, operands[0], rw.splat(Scalar::from_int(ElementType::kI32, i)));
    const Values other = rw.inline_graph(x->bodies[i], arguments);
    for (size_t k = 0; k < results.size(); ++k) results[k] = rw.select(taken, other[k], results[k]);
  }
  return results;
}

// Whether a loop's step only multiplies vectors with a matrix, and takes a sum along each row for at least one.
bool is_only_in_matvecs(const Graph& step, hlo::NodeId matrix) {
  bool sums_rows = false;
  for (const hlo::NodeId id : step.ids()) {
    const Value user = step.value(id);
    if (!user->operands.contains(matrix)) continue;
    if (user.is(Op::kTranspose)) {
      sums_rows = true;
    } else if (user.is(Op::kDot) && user.rank() == 1) {
      const DotDims& dims = user->as<DotDims>();
      sums_rows |= (user->operands[0] == matrix ? dims.lhs_contracting : dims.rhs_contracting) == Dims{1};
    } else {
      return false;
    }
  }
  return sums_rows;
}

// A tall matrix with short rows, such as the data of a regression, wastes lanes in a product with a vector. If a loop
// never changes it, it is transposed once, and the products read it through the opposite view.
Values transpose_tall_state(hlo::Rewriter& rw, Value x) {
  // A longer row repays the sum across its lanes, and fewer steps do not repay the transpose.
  constexpr int64_t kMaxColumns = 48, kMinRows = 4 * kMaxColumns, kMinSteps = 8;
  std::optional<hlo::Node> loop;
  Values state = x.operands();
  Dims turned;
  for (int64_t i = 0; i < state.size(); ++i) {
    const Dims& sizes = state[i].sizes();
    if (sizes.size() != 2 || sizes[1] == 1 || sizes[1] > kMaxColumns || sizes[0] < kMinRows ||
        !is_float(state[i].type()))
      continue;
    if (!is_invariant(x->bodies[1], i) || trip_count(x).value_or(kMinSteps) < kMinSteps) continue;
    if (!is_only_in_matvecs(x->bodies[1], x->bodies[1].parameters()[i])) continue;
    if (!loop) loop = *x;
    state[i] = rw.transpose(state[i], Dims{1, 0});
    loop->tuple[i] = state[i].shape();
    turned.push_back(i);
    for (Graph& body : loop->bodies) {
      const hlo::NodeId parameter = body.parameters()[i], users = body.size();
      body[parameter].shape = state[i].shape();
      const hlo::NodeId view = hlo::Builder(body, x->span).transpose(body.value(parameter), Dims{1, 0}).id();
      for (hlo::NodeId id = 0; id < users; ++id) std::ranges::replace(body[id].operands, parameter, view);
      for (size_t k = 0; k < body.roots.size(); ++k) {
        if (k != i && body.roots[k] == parameter) body.roots[k] = view;
      }
    }
  }
  if (!loop) return {};
  for (Graph& body : loop->bodies) body.sweep();
  Values results = rw.results(rw.add(*std::move(loop), state));
  for (const int64_t i : turned) results[i] = x.operand(i);
  return results;
}

constexpr hlo::Rule kRules[] = {
    {"transpose-tall-state", {Op::kWhile}, hlo::Numerics::kRounds, transpose_tall_state},
    {"conditional-as-select", {Op::kConditional}, hlo::Numerics::kExact, conditional_as_select}};

}  // namespace

std::span<const hlo::Rule> control_rules() { return kRules; }

}  // namespace canter::cpu
