#include "hlo/match.h"

#include <algorithm>

#include "hlo/evaluate.h"

namespace canter::hlo {
namespace {

std::optional<Range> range_within(Value x, int depth) {
  if (!is_integer(x.type()) || depth == 0) return std::nullopt;
  const uint64_t limit = Scalar::highest(x.type()).bits;
  const auto fitting = [&](Range range) { return range.high <= limit ? std::optional(range) : std::nullopt; };
  if (const auto value = splat_value(x)) return fitting({value->bits, value->bits});
  if (x.is(Op::kIota)) return fitting({0, static_cast<uint64_t>(x.sizes()[x->dimension()] - 1)});
  if (family(x->op) == Family::kView || x.is(Op::kConvert)) {
    const auto inner = range_within(x.operand(0), depth - 1);
    return inner ? fitting(*inner) : std::nullopt;
  }
  if (!x.is(Op::kAdd) && !x.is(Op::kMultiply)) return std::nullopt;
  const auto a = range_within(x.operand(0), depth - 1);
  const auto b = a ? range_within(x.operand(1), depth - 1) : std::nullopt;
  if (!b) return std::nullopt;
  uint64_t high = 0;
  if (x.is(Op::kAdd)) {
    return __builtin_add_overflow(a->high, b->high, &high) ? std::nullopt : fitting({a->low + b->low, high});
  }
  return __builtin_mul_overflow(a->high, b->high, &high) ? std::nullopt : fitting({a->low * b->low, high});
}

}  // namespace

std::optional<Scalar> splat_value(Value x) {
  if (x.is(Op::kBroadcast) || x.is(Op::kReshape)) x = x.operand(0);
  if (!x.is(Op::kConstant) || x.shape().count() != 1) return std::nullopt;
  return x->as<Tensor>().get(0);
}

std::optional<Op> commutative_op(const Graph& body) {
  return body.roots.size() == 1 ? commutative_op(body, 0) : std::nullopt;
}

std::optional<Op> commutative_op(const Graph& body, int i) {
  const Value root = body.root(i);
  constexpr Op kOps[] = {Op::kAdd, Op::kMultiply, Op::kMaximum, Op::kMinimum, Op::kAnd, Op::kOr, Op::kXor};
  if (std::ranges::count(kOps, root->op) == 0) return std::nullopt;
  const Value a = root.operand(0);
  const Value b = root.operand(1);
  const auto is_own = [&](Value x) { return x.is(Op::kParameter) && x->position() % std::ssize(body.roots) == i; };
  return is_own(a) && is_own(b) && a != b ? std::optional(root->op) : std::nullopt;
}

bool is_rounding_formula(const Graph& body) {
  bool rounds = false;
  for (const NodeId id : body.ids()) {
    const Node& node = body[id];
    if (node.shape.rank() != 0) return false;
    if (node.op == Op::kParameter || node.op == Op::kConstant) continue;
    if (family(node.op) != Family::kElementwise || node.op == Op::kMap) return false;
    const std::optional<ScalarOp> op = scalar_op(node.op);
    rounds |= (op ? can_round(*op) : node.op == Op::kFma) && (is_float(node.shape.type) || is_complex(node.shape.type));
  }
  return rounds;
}

std::optional<std::vector<Scalar>> constant_initial_values(Value x) {
  std::vector<Scalar> initial;
  for (size_t i = x->results().size(); i < x->operands.size(); ++i) {
    const auto value = splat_value(x.operand(i));
    if (!value) return std::nullopt;
    initial.push_back(*value);
  }
  return initial;
}

std::optional<RunningTotal> running_total_of(Value x) {
  const auto initial = constant_initial_values(x);
  if (!initial) return std::nullopt;
  return match_running_total(x->as<Window>(), x.operand(0).sizes(), *initial,
                             std::bind_front(evaluate_body, std::cref(x->bodies[0])));
}

std::optional<Scalar> identity_of(Op op, ElementType type) {
  if (op == Op::kAdd) {
    const Scalar zero = Scalar::from_double(real_type(type), -0.0);
    if (zero.to_double() != 0) return std::nullopt;  // f8E8M0FNU has no zero.
    return is_complex(type) ? Scalar::from_parts(zero, zero) : zero;
  }
  if (is_complex(type)) return std::nullopt;
  switch (op) {
    case Op::kMultiply: return Scalar::from_int(type, 1);
    case Op::kMaximum: return Scalar::lowest(type);
    case Op::kMinimum: return Scalar::highest(type);
    case Op::kAnd: return Scalar::from_int(type, -1);
    case Op::kOr:
    case Op::kXor: return Scalar{type};
    default: return std::nullopt;
  }
}

std::optional<Range> range_of(Value x) { return range_within(x, kSearchDepth); }

int64_t clamp_index(Scalar index, int64_t last) {
  if (is_signed(index.type)) return std::clamp<int64_t>(index.to_int(), 0, last);
  return std::min<uint64_t>(index.bits, last);
}

std::optional<int64_t> trip_count(Value loop) {
  const Value test = loop->bodies[0].root(0);
  if (const auto always = splat_value(test)) return always->bits ? std::nullopt : std::optional<int64_t>(0);
  if (!test.is(Op::kCompare) || test->as<Comparison>().direction != Direction::kLt) return std::nullopt;
  const Value counter = test.operand(0);
  if (!counter.is(Op::kParameter) || !is_integer(counter.type())) return std::nullopt;

  const Graph& step = loop->bodies[1];
  const Value next = step.root(counter->position());
  if (!next.is(Op::kAdd) || next.operand(0).id() != step.parameters()[counter->position()]) return std::nullopt;
  const auto first = splat_value(loop.operand(counter->position()));
  const auto limit = splat_value(test.operand(1));
  const auto stride = splat_value(next.operand(1));
  if (!first || !limit || !stride || stride->to_int() != 1) return std::nullopt;
  if (!compare(Direction::kLt, false, *first, *limit)) return 0;
  return std::min<uint64_t>(static_cast<uint64_t>(limit->to_int()) - static_cast<uint64_t>(first->to_int()), INT64_MAX);
}

}  // namespace canter::hlo
