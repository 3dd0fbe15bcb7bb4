#include "hlo/verify.h"

#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

bool bodies_fit(const Module& module, Value x) {
  if (x.is(Op::kCall))
    return has_signature(module.functions[x->as<Callee>().function].graph, shapes_of(x.operands()), x->tuple);
  const OpDef& def = op_def(x->op);
  return def.bodies_fit ? !x->bodies.empty() && def.bodies_fit(x) : x->bodies.empty();
}

bool result_fits(Value x) {
  const OpDef& def = op_def(x->op);
  if (def.fits && !def.fits(x)) return false;
  if (!def.infer) return true;
  Node inferred = *x;
  def.infer(inferred, x.operands());
  return inferred.is_tuple == x->is_tuple && std::ranges::equal(inferred.results(), x->results());
}

Status verify_graph(const Module& module, const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const OpDef& def = op_def(node.op);
    const auto fail = [&](std::string_view what) { return error("{}.{} {}", def.name, id, what).at(node.span); };
    if (graph.is_replaced(id)) return fail("has been replaced but not swept");
    for (const NodeId operand : node.operands) {
      if (operand >= id) return fail("comes before its operand");
      if (graph[operand].is_tuple != (node.op == Op::kElement)) return fail("confuses a tuple and an array");
    }
    if (def.takes ? !def.takes(node.attributes) : !node.attributes.empty()) return fail("has another op's attributes");
    if (node.op == Op::kParameter && graph.parameters()[node.position()] != id) return fail("has the wrong number");
    for (const Graph& body : node.bodies) CANTER_TRY(verify_graph(module, body));
    if (!bodies_fit(module, graph.value(id))) return fail("has a body of the wrong signature");
    if (!result_fits(graph.value(id))) return fail("has a result that does not fit its operands");
  }
  return {};
}

}  // namespace

Status verify(const Module& module) {
  for (const Function& function : module.functions) CANTER_TRY(verify_graph(module, function.graph));
  return {};
}

}  // namespace canter::hlo
