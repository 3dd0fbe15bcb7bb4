// A language model drops the last row of its logits, or all but that, and its gradient pads them again. These rules
// move the slice and the pad to the small side of the matmul, so that the rows between line up and no others are
// computed.
#include "cpu/lowering/rules.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Rewriter;
using hlo::Value;
using hlo::Values;

Dims rows_of(Value dot) {
  const auto& dims = dot->as<DotDims>();
  return complement(dot.operand(0).rank(), concat(dims.lhs_batch, dims.lhs_contracting));
}

// Whether `x` is a dot, or a chain of elementwise ops on one, that only a slice of its rows is wanted of.
bool leads_to_rows(const Rewriter& rw, Value x, const Dims& cut, int depth = hlo::kSearchDepth) {
  if (!rw.has_one_use(x)) return false;
  if (x.is(Op::kDot)) {
    const int64_t first = std::ssize(x->as<DotDims>().lhs_batch);
    return cut[0] >= first && cut.back() < first + std::ssize(rows_of(x)) &&
           x.operand(0).shape().count() < x.shape().count();
  }
  return depth > 0 && family(x->op) == hlo::Family::kElementwise &&
         std::ranges::any_of(x.operands(), [&](Value operand) { return leads_to_rows(rw, operand, cut, depth - 1); });
}

Value sliced(Rewriter& rw, Value x, const SliceBounds& bounds, const Dims& cut) {
  if (!leads_to_rows(rw, x, cut)) {
    if (!x.is(Op::kBroadcast)) return rw.slice(x, bounds);
    const Dims& dims = x->dimensions();
    const Value part =
        rw.slice(x.operand(0), {pick(bounds.starts, dims), pick(bounds.limits, dims), pick(bounds.strides, dims)});
    return rw.broadcast(part, rw.slice(x, bounds).sizes(), dims);
  }
  Values operands = x.operands();
  if (!x.is(Op::kDot)) {
    for (Value& operand : operands) operand = sliced(rw, operand, bounds, cut);
    return rw.elementwise_like(*x, operands);
  }
  SliceBounds left{Dims(operands[0].rank()), operands[0].sizes(), Dims(operands[0].rank(), 1)};
  for (const int64_t d : cut) {
    const int64_t row = rows_of(x)[d - x->as<DotDims>().lhs_batch.size()];
    left.starts[row] = bounds.starts[d];
    left.limits[row] = bounds.limits[d];
    left.strides[row] = bounds.strides[d];
  }
  return rw.dot(rw.slice(operands[0], left), operands[1], x->as<DotDims>(), x.type());
}

Values slice_before_dot(Rewriter& rw, Value x) {
  Dims cut;
  for (int d = 0; d < x.rank(); ++d) {
    if (x.sizes()[d] != x.operand(0).sizes()[d]) cut.push_back(d);
  }
  return !cut.empty() && leads_to_rows(rw, x.operand(0), cut)
             ? Values{sliced(rw, x.operand(0), x->as<SliceBounds>(), cut)}
             : Values{};
}

// A dot's sums of zero times its right operand, beside each element of its result: zero, or NaN where that is not
// finite.
Value products_with_zero(Rewriter& rw, Value dot, Value right) {
  const auto& dims = dot->as<DotDims>();
  Dims summed = dims.rhs_contracting, places;
  std::ranges::sort(summed);
  int64_t next_column = dot.operand(0).rank() - std::ssize(summed);
  for (const int64_t d : complement(right.rank(), summed))
    places.push_back(dims.rhs_batch.contains(d) ? std::ranges::find(dims.rhs_batch, d) - dims.rhs_batch.begin()
                                                : next_column++);
  const Value zeros = rw.binary(Op::kMultiply, right, rw.splat_like(right, 0));
  return rw.broadcast(rw.reduce(zeros, Scalar{right.type()}, summed, Op::kAdd), dot.sizes(), places);
}

// For a dot or a sum whose first operand is padded with zeros along one dimension.
Values pad_after_sum(Rewriter& rw, Value x) {
  if (x->is_tuple || !is_float(x.type())) return {};
  const Value given = x.operand(0), pad = given.is(Op::kConvert) ? given.operand(0) : given;
  if (!pad.is(Op::kPad) || pad.rank() < 2 || hlo::splat_value(pad.operand(1)) != Scalar{pad.type()} ||
      !is_float(pad.type()))
    return {};
  const auto& [low, high, interior] = pad->as<Padding>();
  Dims padded;
  for (int d = 0; d < pad.rank(); ++d) {
    if (low[d] != 0 || high[d] != 0 || interior[d] != 0) padded.push_back(d);
  }
  if (padded.size() != 1) return {};
  const int64_t d = padded[0], end = pad.sizes()[d] - high[d];
  if (d == pad.rank() - 1 || interior[d] != 0 || low[d] < 0 || high[d] < 0) return {};
  const auto inner = [&] { return rw.convert(pad.operand(0), given.type()); };
  if (x.is(Op::kReduce)) {
    const bool sums = x->dimensions().contains(d) && hlo::commutative_op(x->bodies[0]) == Op::kAdd &&
                      hlo::splat_value(x.operand(1)) == Scalar{x.type()};
    return sums ? Values{rw.reduce(inner(), Scalar{x.type()}, x->dimensions(), Op::kAdd)} : Values{};
  }
  const auto& dims = x->as<DotDims>();
  const Value right = x.operand(1);
  if (dims.lhs_batch.contains(d) || 2 * std::max(right.shape().count(), x.shape().count()) > given.shape().count())
    return {};
  if (dims.lhs_contracting.contains(d)) {
    const int64_t along =
        dims.rhs_contracting[std::ranges::find(dims.lhs_contracting, d) - dims.lhs_contracting.begin()];
    const Value edges =
        rw.concatenate(Values{rw.slice(right, along, 0, low[d]), rw.slice(right, along, end, pad.sizes()[d])}, along);
    const Value sums = rw.dot(inner(), rw.slice(right, along, low[d], end), dims, x.type());
    return {rw.binary(Op::kAdd, sums, products_with_zero(rw, x, edges))};
  }
  const Dims rows = rows_of(x);
  const int64_t along = std::ssize(dims.lhs_batch) + (std::ranges::find(rows, d) - rows.begin());
  const Value sums = rw.dot(inner(), right, dims, x.type()), edges = products_with_zero(rw, x, right);
  return {rw.concatenate(Values{rw.slice(edges, along, 0, low[d]), sums, rw.slice(edges, along, end, pad.sizes()[d])},
                         along)};
}

constexpr hlo::Rule kRules[] = {
    {"slice-before-dot", {Op::kSlice}, hlo::Numerics::kRounds, slice_before_dot},
    {"pad-after-sum", {Op::kDot, Op::kReduce}, hlo::Numerics::kRounds, pad_after_sum},
};

}  // namespace

std::span<const hlo::Rule> row_rules() { return kRules; }

}  // namespace canter::cpu
