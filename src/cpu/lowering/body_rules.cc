// A kernel can only inline a body of plain data flow. An op whose body holds more, such as a loop or a sort, becomes a
// loop that runs the body once for each element.
#include "cpu/lowering/rules.h"
#include "hlo/element_loops.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::Op;
using hlo::Rewriter;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;

Values map_as_loop(Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  return {hlo::map_in_loop(rw, x.operands(), x->bodies[0])};
}

Values reduce_as_loop(Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  const Values operands = x.operands();
  const size_t count = x->results().size();
  return hlo::reduce_in_loop(rw, ValuesView(operands).first(count), ValuesView(operands).last(count), x->dimensions(),
                             x->bodies[0]);
}

Values reduce_window_as_reduce(Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  const Values operands = x.operands();
  const size_t count = x->results().size();
  const ValuesView inits = ValuesView(operands).last(count);
  const int rank = operands[0].rank();
  return rw.reduce(hlo::gather_windows(rw, ValuesView(operands).first(count), inits, x->as<Window>()), inits,
                   complement(2 * rank, iota_dims(rank)), x->bodies[0]);
}

Values scatter_as_loop(Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  const Values operands = x.operands();
  const size_t count = x->results().size();
  return hlo::scatter_in_loop(rw, ValuesView(operands).first(count), operands[count], ValuesView(operands).last(count),
                              x->indexing(), x->bodies[0]);
}

using enum hlo::Numerics;

constexpr hlo::Rule kRules[] = {
    {"map-as-loop", {Op::kMap}, kExact, map_as_loop},
    {"reduce-as-loop", {Op::kReduce}, kExact, reduce_as_loop},
    {"reduce-window-as-reduce", {Op::kReduceWindow}, kExact, reduce_window_as_reduce},
    {"scatter-as-loop", {Op::kScatter}, kExact, scatter_as_loop},
};

}  // namespace

bool fits_in_kernel(const Graph& body) {
  for (hlo::NodeId id = 0; id < body.size(); ++id) {
    const hlo::Node& node = body[id];
    if (!is_per_element(node.op) && (node.op != Op::kReduce || node.is_tuple)) return false;
  }
  return true;
}

std::span<const hlo::Rule> body_rules() { return kRules; }

}  // namespace canter::cpu
