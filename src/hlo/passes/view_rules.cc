#include "hlo/match.h"
#include "hlo/passes/rules.h"

namespace canter::hlo {
namespace {

// The dimensions whose size is not 1.
Dims long_dims(const Dims& sizes) {
  Dims dims;
  for (int d = 0; d < sizes.size(); ++d) {
    if (sizes[d] != 1) dims.push_back(d);
  }
  return dims;
}

// Any view of a broadcast scalar is a broadcast of that scalar.
Values view_of_scalar(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  if (!inner.is(Op::kBroadcast) || inner.operand(0).rank() != 0) return {};
  return {rw.broadcast(inner.operand(0), x.sizes())};
}

// A broadcast or transpose that keeps every element's position is a reshape. A scalar's stays a broadcast.
Values view_as_reshape(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  if (inner.rank() == 0 || inner.shape().count() != x.shape().count()) return {};
  if (x.is(Op::kTranspose) && !std::ranges::is_sorted(pick(x->dimensions(), long_dims(x.sizes())))) return {};
  return {rw.reshape(inner, x.sizes())};
}

Values reshape_of_scalar(Rewriter& rw, Value x) {
  return x.operand(0).rank() == 0 ? Values{rw.broadcast(x.operand(0), x.sizes())} : Values{};
}

Values merge_reshapes(Rewriter& rw, Value x) {
  return x.operand(0).is(Op::kReshape) ? Values{rw.reshape(x.operand(0).operand(0), x.sizes())} : Values{};
}

// transpose(transpose(x, p), q) -> transpose(x, r), where r[i] = p[q[i]].
Values merge_transposes(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  if (!inner.is(Op::kTranspose)) return {};
  return {rw.transpose(inner.operand(0), pick(inner->dimensions(), x->dimensions()))};
}

// A broadcast or an iota can be made in any layout.
Values transpose_of_pattern(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  const Dims moved_to = inverse_permutation(x->dimensions());
  if (inner.is(Op::kIota)) return {rw.iota(x.shape(), moved_to[inner->dimension()])};
  if (!inner.is(Op::kBroadcast)) return {};
  return {rw.broadcast(inner.operand(0), x.sizes(), pick(moved_to, inner->dimensions()))};
}

// The elementwise ops of a formula that reads only transposes and broadcasts.
class TransposedFormula {
 public:
  // Whether `root` is such a formula, with a transpose in it, and nothing outside it needs any of its steps.
  bool find(const Rewriter& rw, Value root) {
    return family(root->op) == Family::kElementwise && add(root) && has_transpose_ &&
           std::ranges::all_of(steps_, [&](const Step& step) { return rw.has_uses(step.value, step.uses); });
  }

  Value transposed(Rewriter& rw, Value x, const Dims& order) {
    Step* const step = std::ranges::find(steps_, x, &Step::value);
    if (step == steps_.end()) return rw.transpose(x, order);
    if (!step->transposed) {
      Values operands = x.operands();
      for (Value& operand : operands) operand = transposed(rw, operand, order);
      step->transposed = rw.elementwise_like(*x, operands);
    }
    return step->transposed;
  }

 private:
  static constexpr size_t kMaxSteps = kSearchBudget / 4;

  struct Step {
    Value value;
    uint32_t uses = 1;
    Value transposed;
  };

  bool add(Value x) {
    has_transpose_ |= x.is(Op::kTranspose);
    if (x.is(Op::kTranspose) || x.is(Op::kBroadcast)) return true;
    if (Step* const known = std::ranges::find(steps_, x, &Step::value); known != steps_.end())
      return ++known->uses, true;
    if (family(x->op) != Family::kElementwise || steps_.size() == kMaxSteps) return false;
    steps_.push_back({x});
    return std::ranges::all_of(x.operands(), [&](Value operand) { return add(operand); });
  }

  SmallVector<Step, kMaxSteps> steps_;
  bool has_transpose_ = false;
};

// transpose(f(transpose(x), broadcasts)) -> f of each operand transposed, so that the two transposes merge.
Values transpose_through_elementwise(Rewriter& rw, Value x) {
  TransposedFormula formula;
  return formula.find(rw, x.operand(0)) ? Values{formula.transposed(rw, x.operand(0), x->dimensions())} : Values{};
}

// Arrays that are stacked and then have the new dimension moved can be stacked there at once.
Values transpose_of_stack(Rewriter& rw, Value x) {
  constexpr size_t kMaxParts = 4;  // More would each write too thin a stripe.
  const Value stack = x.operand(0);
  if (!stack.is(Op::kConcatenate) || !rw.has_one_use(stack) || stack->operands.size() > kMaxParts) return {};
  Dims others = x->dimensions();
  others.erase(std::ranges::find(others, stack->dimension()));
  Values parts = stack.operands();
  const auto is_thin = [&](Value part) { return part.sizes()[stack->dimension()] == 1; };
  if (!std::ranges::is_sorted(others) || !std::ranges::all_of(parts, is_thin)) return {};
  for (Value& part : parts) part = rw.transpose(part, x->dimensions());
  return {rw.concatenate(parts, inverse_permutation(x->dimensions())[stack->dimension()])};
}

Values merge_broadcasts(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  if (!inner.is(Op::kBroadcast)) return {};
  return {rw.broadcast(inner.operand(0), x.sizes(), pick(x->dimensions(), inner->dimensions()))};
}

// A broadcast's operand has no dimension of size 1, so that equal broadcasts look alike.
Values squeeze_broadcast(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  const Dims kept = long_dims(inner.sizes());
  if (kept.size() == inner.rank()) return {};
  return {rw.broadcast(rw.reshape(inner, pick(inner.sizes(), kept)), x.sizes(), pick(x->dimensions(), kept))};
}

// reshape(broadcast(x)) -> broadcast(x), where the reshape only adds or drops dimensions of size 1.
Values reshape_of_broadcast(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  if (!inner.is(Op::kBroadcast)) return {};
  const Dims from = long_dims(inner.sizes());
  const Dims to = long_dims(x.sizes());
  if (pick(inner.sizes(), from) != pick(x.sizes(), to)) return {};
  Dims dims = inner->dimensions();
  for (int64_t& d : dims) {
    if (!from.contains(d)) return {};
    d = to[std::ranges::find(from, d) - from.begin()];
  }
  return {rw.broadcast(inner.operand(0), x.sizes(), dims)};
}

Values merge_slices(Rewriter& rw, Value x) {
  const Value inner = x.operand(0);
  if (!inner.is(Op::kSlice)) return {};
  const auto& first = inner->as<SliceBounds>();
  SliceBounds both = x->as<SliceBounds>();
  for (int d = 0; d < x.rank(); ++d) {
    both.starts[d] = first.starts[d] + both.starts[d] * first.strides[d];
    both.strides[d] *= first.strides[d];
    both.limits[d] = both.starts[d] + (x.sizes()[d] - 1) * both.strides[d] + 1;
  }
  return {rw.slice(inner.operand(0), std::move(both))};
}

// slice(concatenate(a, b, ...)) -> a slice of the one part that holds all of it.
Values slice_of_concatenation(Rewriter& rw, Value x) {
  // Slicing every part of a longer or deeper concatenation would take quadratic time.
  constexpr size_t kMaxParts = 256;
  constexpr size_t kMaxNesting = 16;
  const Value whole = x.operand(0);
  if (!whole.is(Op::kConcatenate) || whole->operands.size() > kMaxParts || rw.depth() > kMaxNesting) return {};
  SliceBounds bounds = x->as<SliceBounds>();
  const int64_t d = whole->dimension();
  for (const Value part : whole.operands()) {
    if (bounds.starts[d] < 0) break;
    if (bounds.limits[d] <= part.sizes()[d]) return {rw.slice(part, std::move(bounds))};
    bounds.starts[d] -= part.sizes()[d];
    bounds.limits[d] -= part.sizes()[d];
  }
  return {};
}

// A part that is itself a concatenation would be copied twice, as in padding by reflection.
Values merge_concatenations(Rewriter& rw, Value x) {
  constexpr size_t kMaxParts = 8;  // So that a long chain does not take quadratic time.
  const auto is_nested = [&](Value part) { return part.is(Op::kConcatenate) && part->dimension() == x->dimension(); };
  if (x->operands.size() > kMaxParts || std::ranges::none_of(x.operands(), is_nested)) return {};
  Values parts;
  for (const Value part : x.operands()) {
    if (is_nested(part) && part->operands.size() > kMaxParts) return {};
    parts.append(is_nested(part) ? part.operands() : Values{part});
  }
  // If the inner one stays for other users, a part that it computes would be needed in two places.
  const auto is_stored = [](Value part) { return part.is(Op::kParameter) || family(part->op) == Family::kView; };
  const auto is_free = [&](Value part) {
    return !is_nested(part) || rw.has_one_use(part) || std::ranges::all_of(part.operands(), is_stored);
  };
  if (parts.size() > kMaxParts || !std::ranges::all_of(x.operands(), is_free)) return {};
  return {rw.concatenate(parts, x->dimension())};
}

// A dynamic slice at constant indices is a slice.
Values fix_dynamic_slice(Rewriter& rw, Value x) {
  SliceBounds bounds{.strides = Dims(x.rank(), 1)};
  for (int d = 0; d < x.rank(); ++d) {
    const int64_t last = x.operand(0).sizes()[d] - x.sizes()[d];
    const auto start = splat_value(x.operand(1 + d));
    if (!start && last > 0) return {};
    bounds.starts.push_back(start ? clamp_index(*start, last) : 0);
    bounds.limits.push_back(bounds.starts[d] + x.sizes()[d]);
  }
  return {rw.slice(x.operand(0), std::move(bounds))};
}

using enum Op;
using enum Numerics;

constexpr Rule kRules[] = {
    {"view-of-scalar", {Family::kView}, kExact, view_of_scalar},
    {"view-as-reshape", {kBroadcast, kTranspose}, kExact, view_as_reshape},
    {"reshape-of-scalar", {kReshape}, kExact, reshape_of_scalar},
    {"merge-reshapes", {kReshape}, kExact, merge_reshapes},
    {"merge-transposes", {kTranspose}, kExact, merge_transposes},
    {"transpose-of-pattern", {kTranspose}, kExact, transpose_of_pattern},
    {"transpose-through-elementwise", {kTranspose}, kExact, transpose_through_elementwise},
    {"transpose-of-stack", {kTranspose}, kExact, transpose_of_stack},
    {"merge-broadcasts", {kBroadcast}, kExact, merge_broadcasts},
    {"squeeze-broadcast", {kBroadcast}, kExact, squeeze_broadcast},
    {"reshape-of-broadcast", {kReshape}, kExact, reshape_of_broadcast},
    {"merge-slices", {kSlice}, kExact, merge_slices},
    {"slice-of-concatenation", {kSlice}, kExact, slice_of_concatenation},
    {"merge-concatenations", {kConcatenate}, kExact, merge_concatenations},
    {"fix-dynamic-slice", {kDynamicSlice}, kExact, fix_dynamic_slice},
};

}  // namespace

std::span<const Rule> view_rules() { return kRules; }

}  // namespace canter::hlo
