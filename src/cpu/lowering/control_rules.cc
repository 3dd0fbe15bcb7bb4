#include "cpu/lowering/rules.h"
#include "cpu/machine/cost.h"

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

constexpr hlo::Rule kRules[] = {
    {"conditional-as-select", {Op::kConditional}, hlo::Numerics::kExact, conditional_as_select}};

}  // namespace

std::span<const hlo::Rule> control_rules() { return kRules; }

}  // namespace canter::cpu
