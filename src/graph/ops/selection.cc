// Ops that keep some of a tensor's elements, so that the size of the result depends on data.
#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kBool = ElementType::kBool, kI32 = ElementType::kI32, kI64 = ElementType::kI64;

Expr flatten(Expr x) { return x.reshape({product(x.sizes())}); }

Outputs non_zero(Call& c) {
  const Expr x = c["x"];
  Expr rest = positions_where(flatten(is_bool(x.type()) ? x : unequal(x, 0.0)));
  if (x.rank() == 0) return c.emitter().full(Sizes{0, rest.size(0)}, Scalar{kI64});
  Exprs coordinates(x.rank());
  for (int64_t d = x.rank() - 1; d > 0; --d) {
    coordinates[d] = rest % x.size(d);
    rest = rest / x.size(d);
  }
  coordinates[0] = rest;
  return stack(coordinates, 0);
}

// The condition may be shorter than the axis, and what it has beyond that does not count.
Outputs compress(Call& c) {
  const Expr x = c.has("axis") ? c["x"] : flatten(c["x"]), condition = c["condition"].to(kBool);
  if (condition.rank() != 1) refuse("the condition must be a vector");
  const int64_t d = c.integer("axis", 0);
  return x.take(d, positions_where(condition.slice(0, 0, min(condition.size(0), x.size(d)))));
}

// The stable order of the rows of a matrix, by their first column and then by each later one.
Expr lexical_order(Expr rows) {
  Emitter& emitter = rows.emitter();
  if (rows.size(1) == 1) return sort_with_positions(rows.squeeze(1), false)[1];
  return emitter.repeat(rows.size(1), {emitter.iota({kI64, {rows.size(0)}}, 0)}, [&](Expr done, const Exprs& order) {
    const Expr column = rows.take(1, rows.size(1) - 1 - done).take(0, order[0]);
    return Exprs{order[0].take(0, sort_with_positions(column, false)[1])};
  })[0];
}

// The permutation that undoes `order`.
Expr inverse_of(Expr order) { return order.update_points(order.unsqueeze(1), order.indices(0), {}); }

// All NaNs count as one value, as in NumPy.
Outputs unique(Call& c) {
  const Expr x = c.has("axis") ? c["x"] : flatten(c["x"]);
  const int64_t d = x.axis(c.integer("axis", 0));
  const Size count = x.size(d);
  const Expr rows = x.move_axis(d, 0).reshape({count, product(x.sizes_with(d, 1))});
  const Expr order = lexical_order(rows), i = order.indices(0);
  const Expr row = rows.take(0, order), before = row.take(0, i - 1);
  const Expr differs = unequal(row, before) & (equal(row, row) | equal(before, before));
  const Expr is_new = equal(i, 0.0) | differs.reduce(kMaximum, Dims{1});
  Expr groups = (c.apply("cumsum", {is_new.to(kI64)})[0] - 1).take(0, inverse_of(order));
  const Expr starts = positions_where(is_new), k = starts.indices(0);
  Expr firsts = order.take(0, starts);
  Expr counts = select(k + 1 < starts.size(0), starts.take(0, k + 1), count) - starts;
  if (!c.flag("sorted", true)) {
    const Exprs by_appearance = sort_with_positions(firsts, false);
    firsts = by_appearance[0];
    counts = counts.take(0, by_appearance[1]);
    groups = inverse_of(by_appearance[1]).take(0, groups);
  }
  return Exprs{x.take(d, firsts), firsts, groups, counts};
}

constexpr Builtin kOps[] = {
    {"onnx.NonZero", "x", non_zero},
    {"onnx.Compress", "x condition axis?", compress},
    {"onnx.Unique", "x axis? sorted?", unique},
};

}  // namespace

// Behind the barrier, a program is specialised to the size itself, and not to the arguments that it follows from.
Size size_from_data(Expr size) {
  const Size hidden = emit(kOptimizationBarrier, {size.to(kI64)}, {kI64}).items()[0];
  size.emitter().size_table().note_dimension(hidden);
  return hidden;
}

Expr positions_where(Expr mask) {
  Size count = 0;
  if (const Tensor* known = mask.contents()) {
    for (int64_t i = 0; i < known->count(); ++i) count = count + known->get(i).to_int();
  } else {
    count = size_from_data(mask.to(kI32).sum({0}));
  }
  // A sort of one key is the fastest. It puts the positions that are wanted first, and keeps them in order.
  const Expr i = mask.emitter().iota({kI32, mask.sizes()}, 0);
  return sort_values(select(mask, i, Size(INT32_MAX))).slice(0, 0, count).to(kI64);
}

std::span<const Builtin> selection_ops() { return kOps; }

}  // namespace canter::graph
