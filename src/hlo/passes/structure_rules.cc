#include "hlo/match.h"
#include "hlo/passes/rules.h"

namespace canter::hlo {
namespace {

// A reduction of one element is its op on that element and the initial value.
Values reduce_of_one(Rewriter& rw, Value x) {
  const auto op = commutative_op(x->bodies[0]);
  if (!op || x.operand(0).shape().count() != x.shape().count()) return {};
  const Value init = rw.broadcast(x.operand(1), x.sizes());
  return {rw.binary(*op, init, rw.reshape(x.operand(0), x.sizes()))};
}

// transpose(dot(a, b)) -> dot(b, a), where the transpose only swaps the two operands' free dimensions.
Values transpose_of_dot(Rewriter& rw, Value x) {
  const Value dot = x.operand(0);
  if (!dot.is(Op::kDot) || !rw.has_one_use(dot)) return {};
  // An operand that is far the largest stays on the left, where it can be taken by rows.
  if (dot.operand(0).shape().count() >= 2 * std::max(dot.operand(1).shape().count(), x.shape().count())) return {};
  const auto& dims = dot->as<DotDims>();
  Dims swapped = iota_dims(x.rank());
  const int64_t second_begins = dot.operand(0).rank() - dims.lhs_contracting.size();
  std::rotate(swapped.begin() + dims.lhs_batch.size(), swapped.begin() + second_begins, swapped.end());
  if (swapped != x->dimensions()) return {};
  return {rw.dot(dot.operand(1), dot.operand(0),
                 {dims.rhs_batch, dims.lhs_batch, dims.rhs_contracting, dims.lhs_contracting}, x.type())};
}

// A scatter of one window at a constant place inside its input is an update of a slice.
Values scatter_of_one_window(Rewriter& rw, Value x) {
  if (x->is_tuple) return {};
  const auto& dims = x->indexing();
  const Value input = x.operand(0);
  const Value indices = x.operand(1);
  const Value update = x.operand(2);
  const auto uniform = splat_value(indices);
  if (!uniform && !indices.is(Op::kConstant)) return {};
  if (product(pick(update.sizes(), dims.window_dims)) != update.shape().count()) return {};

  Dims sizes(input.rank(), 1);
  const Dims spanned = complement(input.rank(), concat(dims.collapsed_dims, dims.operand_batching_dims));
  for (size_t i = 0; i < spanned.size(); ++i) sizes[spanned[i]] = update.sizes()[dims.window_dims[i]];
  Dims place(input.rank(), 0);
  for (size_t i = 0; i < dims.index_map.size(); ++i) {
    const int64_t d = dims.index_map[i];
    place[d] = (uniform ? *uniform : indices->as<Tensor>().get(i)).to_int();
    if (place[d] < 0 || place[d] > input.sizes()[d] - sizes[d]) return {};
  }

  Values starts;
  for (const int64_t start : place) starts.push_back(rw.splat(Scalar::from_int(ElementType::kI64, start)));
  Value window = rw.reshape(update, sizes);
  const Graph& body = x->bodies[0];
  if (body.roots[0] != body.parameters()[1])
    window = rw.map(Values{rw.dynamic_slice(input, starts, sizes), window}, body);
  return {rw.dynamic_update_slice(input, window, starts)};
}

// A map of scalars is its body.
Values map_of_scalars(Rewriter& rw, Value x) {
  return x.rank() == 0 ? rw.inline_graph(x->bodies[0], x.operands()) : Values{};
}

Values decide_conditional(Rewriter& rw, Value x) {
  const auto index = splat_value(x.operand(0));
  if (!index || has_side_effect(*x)) return {};
  const Graph& branch = x->bodies[std::min<uint64_t>(index->to_int(), x->bodies.size() - 1)];
  const Values operands = x.operands();
  return rw.inline_graph(branch, ValuesView(operands).subspan(1));
}

using enum Op;
using enum Numerics;

constexpr Rule kRules[] = {
    {"reduce-of-one", {kReduce}, kExact, reduce_of_one},
    {"transpose-of-dot", {kTranspose}, kRounds, transpose_of_dot},
    {"scatter-of-one-window", {kScatter}, kExact, scatter_of_one_window},
    {"map-of-scalars", {kMap}, kExact, map_of_scalars},
    {"decide-conditional", {kConditional}, kExact, decide_conditional},
};

}  // namespace

std::span<const Rule> structure_rules() { return kRules; }

}  // namespace canter::hlo
