#include "cpu/lowering/weights.h"

#include <algorithm>

#include "cpu/lowering/rules.h"
#include "cpu/lowering/spelled_blocks.h"
#include "cpu/lowering/strided.h"
#include "cpu/lowering/views.h"
#include "hlo/match.h"
#include "hlo/passes/loops.h"

namespace canter::cpu {
namespace {

using enum ElementType;
using hlo::Builder;
using hlo::Family;
using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// A wide copy of fewer elements costs no memory to speak of.
constexpr int64_t kMinSunkElements = 4096;
// Bounds every search here, and so the recursion.
constexpr int kMaxDepth = 12;

bool is_view(Value x) { return family(x->op) == Family::kView; }

// To floats, from a narrower type.
bool widens(Value x) {
  return x.is(Op::kConvert) && is_float(x.type()) && bit_width(x.operand(0).type()) < bit_width(x.type());
}

// Copies `x` and all that it is made from into the builder's graph.
Value copy_formula(Builder& b, Value x) {
  Values operands;
  for (const Value operand : x.operands()) operands.push_back(copy_formula(b, operand));
  return b.add(*x, operands);
}

// The bytes of the constants behind `x`, if it only decodes, unpacks, widens, shifts, scales and views them.
std::optional<int64_t> stored_size(Value x, int depth) {
  if (x.is(Op::kConstant)) return x.shape().bytes();
  if (x.is(Op::kIota)) return 0;
  if (depth == 0) return std::nullopt;
  if (decoding_of(x) != Encoding::kDense) return stored_size(x.operand(0).operand(0), depth - 1);
  if (widens(x) || is_view(x)) return stored_size(x.operand(0), depth - 1);
  const bool dequantizes = x.is(Op::kMultiply) || x.is(Op::kSubtract) || x.is(Op::kAnd) || x.is(Op::kShiftRightLogical);
  if (!dequantizes || !(x.operand(0).is(Op::kBroadcast) || x.operand(1).is(Op::kBroadcast))) return std::nullopt;
  const std::optional<int64_t> a = stored_size(x.operand(0), depth - 1);
  const std::optional<int64_t> b = a ? stored_size(x.operand(1), depth - 1) : std::nullopt;
  return b ? std::optional(*a + *b) : std::nullopt;
}

bool is_widened_constant(Value x) {
  if (x.shape().count() < kMinSunkElements) return false;
  const std::optional<int64_t> stored = stored_size(x, kMaxDepth);
  if (!stored) return false;
  // A slice or a broadcast of them is as large as it likes.
  while (is_view(x)) x = x.operand(0);
  return *stored < x.shape().bytes();
}

// Makes the body compute `formula` in place of its parameter `i`, which stays, unused.
void replace_parameter(Graph& body, size_t i, Value formula) {
  Builder b(body, formula->span);
  const NodeId parameter = body.parameters()[i], copy = copy_formula(b, formula).id();
  for (NodeId id = 0; id < body.size(); ++id) std::ranges::replace(body[id].operands, parameter, copy);
  std::ranges::replace(body.roots, parameter, copy);
  body.sweep();
}

// Returns whether it changed anything.
bool sink(Graph& graph) {
  bool changed = false;
  for (const NodeId id : graph.ids()) {
    hlo::Node& node = graph[id];
    if (node.op != Op::kWhile && node.op != Op::kConditional) continue;
    const size_t first = node.op == Op::kConditional;  // Its first operand picks the branch.
    for (size_t i = node.operands.size(); i-- > first;) {
      const Value operand = graph.value(node.operands[i]);
      if (!is_widened_constant(operand) || (node.op == Op::kWhile && !is_invariant(node.bodies[1], i))) continue;
      changed = true;
      for (Graph& body : node.bodies) replace_parameter(body, i - first, operand);
      if (node.op == Op::kWhile) continue;
      node.operands.erase(node.operands.begin() + i);
      for (Graph& body : node.bodies) {
        body.remove_parameter(i - first);
        body.sweep();
      }
    }
    for (Graph& body : node.bodies) changed |= sink(body);
  }
  if (changed) graph.sweep();
  return changed;
}

// An operand of a dot that is views(convert(codes) * broadcast(scales)).
struct ScaledCodes {
  Values views;  // Innermost first.
  Value codes, scales;
  Dims varying;  // The dimensions of the operand along which the scale changes.

  // `x`, of the shape of the codes, as f32 in that of the operand.
  Value viewed(Builder& b, Value x) const { return through_views(b, b.convert(x, kF32), views); }
};

std::optional<ScaledCodes> match_scaled_codes(Value x) {
  ScaledCodes match;
  for (int depth = 0; depth < kMaxDepth && (is_view(x) || widens(x)); ++depth, x = x.operand(0)) {
    if (is_view(x)) match.views.insert(match.views.begin(), x);
  }
  if (!x.is(Op::kMultiply) || (x.type() != kF32 && x.type() != kBF16 && x.type() != kF16)) return std::nullopt;
  for (const int side : {0, 1}) {
    const Value numbers = x.operand(side);
    match.scales = x.operand(1 - side);
    if (!numbers.is(Op::kConvert) || numbers.operand(0).type() != kI8 || !match.scales.is(Op::kBroadcast)) continue;
    match.codes = numbers.operand(0);
    match.varying = match.scales->dimensions();
    for (const Value view : match.views) match.varying = varying_in_view(view, match.varying);
    return match;
  }
  return std::nullopt;
}

// `x`, made again from other codes and scales.
Value with_leaves(Builder& b, Value x, const ScaledCodes& match, Value codes, Value scales) {
  if (x == match.codes) return codes;
  if (x == match.scales) return b.add(*x, Values{scales});
  Values operands = x.operands();
  for (Value& operand : operands) operand = with_leaves(b, operand, match, codes, scales);
  return b.add(*x, operands);
}

// 1 if all of `x` is finite, and otherwise 0.
Value all_finite(Builder& b, Value x) {
  return b.reduce(b.convert(b.unary(Op::kIsFinite, x), kI32), Scalar::from_int(kI32, 1), iota_dims(x.rank()), Op::kAnd);
}

// With the scales moved, a sum can overflow where the dot does not, and a weight that is not finite goes unnoticed. In
// those rare cases this takes the dot as it was written, though slowly, so that the weights need no memory.
Value checked(Builder& b, Value quick, Value dot, int side, const ScaledCodes& match) {
  constexpr double kLargestCode = 128;  // The magnitude of an i8.
  const Value scales = match.scales.operand(0);
  const Value largest_weights = b.binary(Op::kMultiply, scales, b.splat_like(scales, kLargestCode));
  const Value is_right = b.binary(Op::kAnd, all_finite(b, quick), all_finite(b, largest_weights));

  const Values arguments{quick, dot.operand(1 - side), match.codes, scales};
  std::vector<Graph> branches(2);
  for (const bool keeps : {false, true}) {
    Builder branch(branches[keeps], b.span);
    Values given;
    for (const Value argument : arguments) given.push_back(branch.parameter(argument.shape()));
    if (!keeps) {
      Values operands(2, given[1]);
      operands[side] = with_leaves(branch, dot.operand(side), match, given[2], given[3]);
      given[0] = sum_of_products(branch, operands[0], operands[1], dot->as<DotDims>(), dot.sizes());
    }
    branch.finish(Values{given[0]});
  }
  return b.conditional(is_right, arguments, std::move(branches))[0];
}

// Copies the views from `x` down to the bytes that it decodes.
Value copy_decoding(Builder& b, Value x, Value bytes) {
  return x == bytes ? x : b.add(*x, Values{copy_decoding(b, x.operand(0), bytes)});
}

}  // namespace

void sink_widening(hlo::Module& module) {
  if (sink(module.entry())) static_cast<void>(trim_loop_state(module, {}));
}

Values scale_outside_dot(hlo::Rewriter& rw, Value dot) {
  if (dot.type() != kF32) return {};
  const auto& dims = dot->as<DotDims>();
  const Dims batch[] = {dims.lhs_batch, dims.rhs_batch}, summed[] = {dims.lhs_contracting, dims.rhs_contracting};
  for (const int side : {1, 0}) {
    const std::optional<ScaledCodes> match = match_scaled_codes(dot.operand(side));
    if (!match) continue;
    const Dims free = complement(dot.operand(side).rank(), concat(batch[side], summed[side]));
    const auto varies_along = [&](const Dims& some) {
      return std::ranges::any_of(some, [&](int64_t d) { return match->varying.contains(d); });
    };
    const bool scales_sums = !varies_along(summed[side]);
    if (!scales_sums && varies_along(free)) continue;

    Values operands = dot.operands();
    operands[side] = match->viewed(rw, match->codes);
    const Value scales = match->viewed(rw, match->scales);
    if (!scales_sums) {
      Value& other = operands[1 - side];
      other = rw.binary(Op::kMultiply, other,
                        spread(rw, scales, concat(batch[side], summed[side]), concat(batch[1 - side], summed[1 - side]),
                               other.sizes()));
      return {checked(rw, rw.add(*dot, operands), dot, side, *match)};
    }
    Dims places = iota_dims(batch[side].size());
    const int64_t first_free = side == 0 ? std::ssize(places) : dot.rank() - std::ssize(free);
    for (const int64_t i : iota_dims(free.size())) places.push_back(first_free + i);
    const Value sums = rw.add(*dot, operands);
    const Value scaled =
        rw.binary(Op::kMultiply, sums, spread(rw, scales, concat(batch[side], free), places, dot.sizes()));
    // A sum starts from +0, and so is never -0.
    return {checked(rw, rw.binary(Op::kAdd, scaled, rw.splat_like(scaled, 0)), dot, side, *match)};
  }
  return {};
}

void expand_decoding(Graph& graph) {
  Values decodings;
  const NodeId size = graph.size();
  for (const NodeId id : graph.ids()) {
    for (Graph& body : graph[id].bodies) expand_decoding(body);
    if (decoding_of(graph.value(id)) != Encoding::kDense) decodings.push_back(graph.value(id));
  }
  if (decodings.empty()) return;
  Builder b(graph);
  for (NodeId id = 0; id < size; ++id) {
    if (graph[id].op != Op::kDot || !has_grouped_dimensions(graph.value(id))) continue;
    const MatmulPlan plan = plan_matmul(graph.value(id));
    for (const int side : {0, 1}) {
      const Strided& view = side == 0 ? plan.a : plan.b;
      if (view.encoding == Encoding::kDense) continue;
      graph[id].operands[side] = copy_decoding(b, graph.value(id).operand(side), view.base).id();
    }
  }
  for (const Value x : decodings) {
    b.span = x->span;
    graph.replace(x.id(), spell_out_blocks(b, x.operand(0).operand(0), decoding_of(x)).id());
  }
  graph.sweep();
}

}  // namespace canter::cpu
