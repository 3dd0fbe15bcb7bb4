#include <algorithm>
#include <cmath>

#include "workbench/access.h"

namespace canter::passes {
namespace {

bool is_commutative(std::string_view op) {
  constexpr std::string_view kOps[] = {"add", "multiply", "maximum", "minimum", "and", "or", "xor"};
  return std::ranges::count(kOps, op) > 0;
}

}  // namespace

Pattern Pattern::any(std::string name) { return Pattern().named(std::move(name)); }

Pattern Pattern::op(std::string_view op, std::vector<Pattern> operands) {
  if (!hlo::find_op(op)) throw Error(fmt::format("'{}' is not an op of HLO, such as add or dot", op));
  Pattern pattern;
  pattern.op_ = op;
  pattern.operands_ = std::move(operands);
  return pattern;
}

Pattern Pattern::splat(double value) {
  const auto holds = [value](Node node) {
    return node.splat() == value && std::signbit(*node.splat()) == std::signbit(value);
  };
  return any().where(holds, fmt::format("is not a splat of {}", value));
}

Pattern Pattern::named(std::string name) const {
  Pattern copy = *this;
  copy.name_ = std::move(name);
  return copy;
}

Pattern Pattern::where(std::function<bool(Node)> holds, std::string otherwise) const {
  Pattern copy = *this;
  copy.conditions_.push_back({std::move(holds), std::move(otherwise)});
  return copy;
}

// `then` matches all that follows, so that a later miss can make an earlier op try its other order. `miss` keeps the
// first reason.
bool Pattern::visit(Node node, const std::string& place, Match match, std::string& miss,
                    const Continuation& then) const {
  const auto fail = [&](std::string_view reason) {
    if (miss.empty()) miss = fmt::format("{} {}", place, reason);
    return false;
  };
  if (!op_.empty() && node.op() != op_) return fail(fmt::format("is {}, not {}", node.op(), op_));
  for (const auto& [holds, otherwise] : conditions_) {
    if (!holds(node)) return fail(otherwise);
  }
  if (!name_.empty() && match.try_emplace(name_, node).first->second != node) return fail("is not the same " + name_);
  if (operands_.empty()) return then(match);

  std::vector<Node> operands = node.operands();
  if (operands.size() != operands_.size())
    return fail(fmt::format("has {} operands, not {}", operands.size(), operands_.size()));
  const std::function<bool(size_t, const Match&)> from = [&](size_t i, const Match& so_far) {
    if (i == operands.size()) return then(so_far);
    return operands_[i].visit(operands[i], fmt::format("operand {} of {}", i, op_), so_far, miss,
                              [&](const Match& more) { return from(i + 1, more); });
  };
  if (from(0, match)) return true;
  std::ranges::reverse(operands);
  return is_commutative(op_) && from(0, match);
}

std::optional<Pattern::Match> Pattern::match(Node node) const {
  std::optional<Match> found;
  if (!op_.empty() && node.op() != op_) return found;
  std::string miss;
  visit(node, "the node", {}, miss, [&](const Match& whole) { return (found = whole).has_value(); });
  return found;
}

std::string Pattern::explain(Node node) const {
  std::string miss;
  return visit(node, "the node", {}, miss, [](const Match&) { return true; }) ? "" : miss;
}

}  // namespace canter::passes
