#include <map>
#include <set>

#include "cpu/codegen/scalar_loop.h"
#include "cpu/plan/fusion.h"
#include "hlo/builder.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// A fusion node for `x`, its extra outputs and the fused nodes behind them. Its operands are ids of `x`'s graph.
hlo::Node outline(Value x, const Fusions& fusions) {
  const Graph& graph = x.graph();
  const std::span<const NodeId> extra_outputs = fusions.extra_outputs_of(x.id());
  const std::vector<NodeId> members = kernel_members(x, fusions);
  std::map<NodeId, Value> copies{{x.id(), {}}};
  for (const NodeId id : members) {
    for (const NodeId operand : graph[id].operands) copies.try_emplace(operand);
  }

  hlo::Node fusion{.op = Op::kFusion, .shape = x.shape(), .is_tuple = x->is_tuple, .tuple = x->tuple, .span = x->span};
  hlo::Builder b(fusion.bodies.emplace_back());
  for (auto& [id, copy] : copies) {
    if (!std::ranges::binary_search(members, id)) {
      fusion.operands.push_back(id);
      copy = b.parameter(graph[id].shape);
      continue;
    }
    Values operands;
    for (const NodeId operand : graph[id].operands) operands.push_back(copies[operand]);
    copy = b.add(graph[id], operands);
  }
  Values roots = b.results(copies[x.id()]);
  for (const NodeId id : extra_outputs) roots.push_back(copies[id]);
  if (!extra_outputs.empty()) {
    fusion.is_tuple = true;
    fusion.shape = {ElementType::kToken};
    for (const Value root : roots) fusion.tuple.push_back(root.shape());
  }
  b.finish(roots);
  return fusion;
}

}  // namespace

std::vector<NodeId> kernel_members(Value x, const Fusions& fusions) {
  const Graph& graph = x.graph();
  std::set<NodeId> members{x.id()};
  for (auto member = members.end(); member != members.begin();) {
    for (const NodeId id : graph[*--member].operands) {
      const bool is_inside = fusions.how[id] == Realization::kFused ||
                             std::ranges::count(fusions.extra_outputs_of(x.id()), id) > 0 ||
                             (graph[id].op == Op::kConstant && graph[id].shape.rank() == 0);
      if (is_inside) members.insert(id);
    }
  }
  return {members.begin(), members.end()};
}

Graph outline_fusions(const Graph& graph, const Machine& machine) {
  const Fusions fusions = choose_fusions(graph, machine);
  Graph outlined = graph;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph.value(id);
    if (const auto extra_outputs = fusions.extra_outputs_of(id); !extra_outputs.empty()) {
      const Values results = hlo::Builder(outlined).results({outlined, outlined.add(outline(x, fusions))});
      outlined.replace(id, results[0].id());
      for (size_t i = 0; i < extra_outputs.size(); ++i) outlined.replace(extra_outputs[i], results[1 + i].id());
    } else if (fusions.how[id] == Realization::kGenerated) {
      outlined[id] = outline(x, fusions);
    } else if (x.is(Op::kConditional) || (x.is(Op::kWhile) && !plan_scalar_loop(x))) {
      for (Graph& body : outlined[id].bodies) body = outline_fusions(body, machine);
    }
  }
  outlined.sweep();
  return outlined;
}

}  // namespace canter::cpu
