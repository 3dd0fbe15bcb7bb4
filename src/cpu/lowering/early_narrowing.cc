#include <ranges>

#include "cpu/lowering/rules.h"
#include "cpu/lowering/wide_arrays.h"
#include "hlo/match.h"

namespace canter::cpu {

using hlo::Op;
using hlo::Value;

void narrow_before_transposing(hlo::Graph& graph) {
  const hlo::NodeId size = graph.size();
  for (const hlo::NodeId id : graph.ids()) {
    const Value x = graph.value(id);
    if (!x.is(Op::kConvert) || x.shape().bytes() >= x.operand(0).shape().bytes()) continue;
    hlo::Values views;
    Value product = x.operand(0);
    for (; (product.is(Op::kReshape) || product.is(Op::kTranspose)) && views.size() < hlo::kSearchDepth;
         product = product.operand(0))
      views.push_back(product);
    if (!product.is(Op::kDot) || std::ranges::none_of(views, [](Value view) { return view.is(Op::kTranspose); }))
      continue;
    // A sum over the rows is whole only when its run has ended.
    const Value left = product.operand(0);
    if (product->as<DotDims>().lhs_contracting != Dims{left.rank() - 1} || !follows_wide_matmul(left)) continue;
    hlo::Builder b(graph, x->span);
    Value narrow = b.barrier(hlo::Values{b.convert(product, x.type())})[0];
    for (const Value view : views | std::views::reverse)
      narrow = view.is(Op::kReshape) ? b.reshape(narrow, view.sizes()) : b.transpose(narrow, view->dimensions());
    graph.replace(id, narrow.id());
  }
  if (graph.size() != size) graph.sweep();
}

}  // namespace canter::cpu
