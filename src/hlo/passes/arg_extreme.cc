#include "hlo/passes/arg_extreme.h"

#include <cmath>

#include "hlo/evaluate.h"
#include "hlo/match.h"

namespace canter::hlo {
namespace {

// Whether a reducer of (value, index) pairs only compares like with like and picks among its arguments, so that what it
// does depends on nothing but their order.
bool only_compares(const Graph& body) {
  std::vector<int> role(body.size(), -1);  // 0 for a value, 1 for an index.
  for (NodeId id = 0; id < body.size(); ++id) {
    const Node& node = body[id];
    if (node.op == Op::kParameter) {
      role[id] = node.position() % 2;
    } else if (node.op == Op::kCompare || node.op == Op::kSelect) {
      const int shared = role[node.operands.back()];
      if (shared != role[node.operands[node.operands.size() - 2]]) return false;
      if (node.op == Op::kSelect) role[id] = shared;
      if (node.op == Op::kCompare && node.as<Comparison>().total_order) return false;
    } else if (!is_bool(node.shape.type) || !scalar_op(node.op) || !is_bool(body[node.operands[0]].shape.type)) {
      return false;
    }
  }
  return role[body.roots[0]] == 0 && role[body.roots[1]] == 1;
}

// Whether such a reducer keeps the first NaN, or else the first extreme, found by trying every order of two values.
bool picks_first_extreme(const Graph& body, Op extreme, ElementType type, ElementType index_type) {
  const Scalar early = Scalar::from_int(index_type, 0);
  const Scalar late = Scalar::from_int(index_type, 1);
  for (const double a : {0.0, 1.0, double{NAN}}) {
    for (const double b : {0.0, 1.0, double{NAN}}) {
      if (!is_float(type) && (std::isnan(a) || std::isnan(b))) continue;
      const bool first_wins = std::isnan(a) || (extreme == Op::kMaximum ? a >= b : a <= b);
      for (const Scalar second : {early, late}) {
        const Scalar arguments[] = {Scalar::from_double(type, a), early, Scalar::from_double(type, b), second};
        const auto picked = evaluate_body(body, arguments);
        if (picked != std::vector{arguments[first_wins ? 0 : 2], arguments[first_wins ? 1 : 3]}) return false;
      }
    }
  }
  return true;
}

}  // namespace

Values split_arg_extreme(Rewriter& rw, Value x) {
  if (x->tuple.size() != 2 || x->dimensions().size() != 1 || !only_compares(x->bodies[0])) return {};
  const Value input = x.operand(0);
  const Value iota = x.operand(1);
  const auto range = range_of(iota);
  if (!iota.is(Op::kIota) || iota->dimension() != x->dimensions()[0] || !range ||
      splat_value(x.operand(3)) != Scalar{iota.type()})
    return {};
  // Which of two zeros is the extreme could differ.
  if (is_complex(input.type()) || (is_float(input.type()) && rw.uses_element(x, 0))) return {};
  for (const Op extreme : {Op::kMaximum, Op::kMinimum}) {
    const Scalar worst = *identity_of(extreme, input.type());
    if (splat_value(x.operand(2)) != worst || !picks_first_extreme(x->bodies[0], extreme, input.type(), iota.type()))
      continue;
    const Value best = rw.reduce(input, worst, x->dimensions(), extreme);
    Value holds =
        rw.compare(Direction::kEq, input, rw.broadcast(best, input.sizes(), complement(input.rank(), x->dimensions())));
    if (is_float(input.type())) holds = rw.binary(Op::kOr, holds, rw.compare(Direction::kNe, input, input));
    const Scalar none = Scalar::highest(iota.type());
    return {best, rw.reduce(rw.select(holds, iota, rw.splat(none, iota.sizes())), none, x->dimensions(), Op::kMinimum)};
  }
  return {};
}

}  // namespace canter::hlo
