#include "hlo/cost.h"

#include <algorithm>

namespace canter::hlo {
namespace {

void add(Cost& total, const Cost& part, double times = 1) {
  total.flops += times * part.flops;
  total.transcendentals += times * part.transcendentals;
  total.bytes_accessed += times * part.bytes_accessed;
}

double own_flops(Value x) {
  if (const auto flops = op_def(x->op).flops) return flops(x);
  return family(x->op) == Family::kElementwise ? static_cast<double>(x.shape().count()) : 0;
}

double own_bytes(Value x) {
  const bool only_names = x.is(Op::kParameter) || x.is(Op::kConstant) || x.is(Op::kElement) || x.is(Op::kReshape);
  if (only_names || x.is(Op::kBarrier)) return 0;
  double bytes = 0;
  for (const Shape& shape : x->results()) bytes += static_cast<double>(shape.bytes());
  for (const Value operand : x.operands()) bytes += static_cast<double>(operand.shape().bytes());
  return bytes;
}

}  // namespace

Cost estimate_cost(Value x) {
  const OpDef& def = op_def(x->op);
  Cost cost;
  for (const Graph& body : x->bodies) {
    const Cost inner = estimate_cost(body);
    if (x.is(Op::kConditional)) {
      cost = {std::max(cost.flops, inner.flops), std::max(cost.transcendentals, inner.transcendentals),
              std::max(cost.bytes_accessed, inner.bytes_accessed)};
    } else {
      add(cost, inner, def.body_calls ? def.body_calls(x) : 1);
    }
  }
  if (x.is(Op::kWhile) || x.is(Op::kConditional)) return cost;
  (def.work == Work::kTranscendental ? cost.transcendentals : cost.flops) += own_flops(x);
  cost.bytes_accessed = own_bytes(x);
  return cost;
}

Cost estimate_cost(const Graph& graph) {
  Cost total;
  for (NodeId id = 0; id < graph.size(); ++id) add(total, estimate_cost(graph.value(id)));
  return total;
}

}  // namespace canter::hlo
