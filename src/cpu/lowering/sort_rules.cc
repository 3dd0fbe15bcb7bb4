#include "cpu/lowering/rules.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Graph;
using hlo::Op;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;

bool is_strict_comparison(Value test) {
  if (!test.is(Op::kCompare) || is_complex(test.operand(0).type())) return false;
  const Direction direction = test->as<hlo::Comparison>().direction;
  return direction == Direction::kLt || direction == Direction::kGt;
}

// The side of a comparator's final comparison as a function of one element, whose values stand in for the parameters of
// `parity`; or nothing if it also looks at the other element.
std::optional<Graph> key_function(const Graph& less, int side, int parity) {
  std::vector<ElementType> types;
  for (size_t i = 0; i < less.parameters().size(); i += 2) types.push_back(less[less.parameters()[i]].shape.type);
  // Walking from the root gives equal functions the same order of nodes, however the comparator interleaves them.
  bool is_pure = true;
  Graph key = hlo::scalar_body(types, [&](Builder& b, ValuesView element) {
    std::vector<Value> copies(less.size());
    const auto copy = [&](const auto& self, Value x) -> Value {
      if (x.is(Op::kParameter)) {
        is_pure &= x->position() % 2 == parity;
        return element[x->position() / 2];
      }
      if (copies[x.id()]) return copies[x.id()];
      Values operands = x.operands();
      for (Value& operand : operands) operand = self(self, operand);
      return copies[x.id()] = b.add(*x, operands);
    };
    return Values{copy(copy, less.root(0).operand(side))};
  });
  return is_pure ? std::optional(std::move(key)) : std::nullopt;
}

// sort(x) by f(a) < f(b) -> sort(f(x), x) by its first operand.
Values extract_sort_key(hlo::Rewriter& rw, Value x) {
  constexpr hlo::NodeId kMaxComparatorNodes = 500;  // Bounds the recursion of `key_function`.
  const Graph& less = x->bodies[0];
  const Value test = less.root(0);
  if (match_sort_key(x) || !is_strict_comparison(test) || less.size() > kMaxComparatorNodes) return {};
  for (const int first : {0, 1}) {
    std::optional<Graph> function = key_function(less, first, 0);
    if (!function || function != key_function(less, 1 - first, 1)) continue;
    const auto& how = test->as<hlo::Comparison>();
    Values operands = x.operands();
    Value key = rw.map(operands, *std::move(function));
    // A float comparison takes the two zeros as equal. With a NaN it is no order, and any result will do.
    const bool has_zeros = is_float(key.type()) && key.type() != ElementType::kF8E8M0FNU;
    if (has_zeros && !how.total_order) key = rw.binary(Op::kAdd, key, rw.splat_like(key, 0));
    operands.push_back(key);

    std::vector<ElementType> types;
    for (const Value operand : operands) types.insert(types.end(), 2, operand.type());
    const Direction direction = (how.direction == Direction::kLt) == (first == 0) ? Direction::kLt : Direction::kGt;
    Values sorted = rw.sort(operands, x->dimension(), hlo::scalar_body(types, [&](Builder& b, ValuesView p) {
                              return Values{b.compare(direction, p[p.size() - 2], p.back(), true)};
                            }));
    sorted.pop_back();
    return sorted;
  }
  return {};
}

constexpr hlo::Rule kRules[] = {{"extract-sort-key", {Op::kSort}, hlo::Numerics::kExact, extract_sort_key}};

}  // namespace

std::span<const hlo::Rule> sort_rules() { return kRules; }

std::optional<SortKey> match_sort_key(Value sort) {
  const Value test = sort->bodies[0].root(0);
  if (!is_strict_comparison(test)) return std::nullopt;
  const auto& how = test->as<hlo::Comparison>();
  const Value a = test.operand(0);
  const Value b = test.operand(1);
  if (!a.is(Op::kParameter) || !b.is(Op::kParameter) || a->position() % 2 != 0 || b->position() != a->position() + 1)
    return std::nullopt;
  if (is_float(a.type()) && !how.total_order) return std::nullopt;
  return SortKey{static_cast<int>(a->position() / 2), how.direction == Direction::kGt};
}

}  // namespace canter::cpu
