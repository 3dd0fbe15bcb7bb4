#pragma once

#include <optional>

#include "base/accumulation.h"
#include "hlo/graph.h"

// Questions about values and bodies that rules and back ends share.
namespace canter::hlo {

// A heuristic that looks through the operands of a node gives up after so many nodes, to keep compile time linear.
inline constexpr int kSearchBudget = 64;
// One that follows every path, without a count of nodes, stops at this depth: with two operands, that is as many.
inline constexpr int kSearchDepth = 6;

// The value of every element, if `x` is a constant with one element or a broadcast of one.
std::optional<Scalar> splat_value(Value x);

// The op of a body `(a, b) -> op(a, b)`, if its operands can be combined in any order: add, multiply, maximum,
// minimum, and, or, xor.
std::optional<Op> commutative_op(const Graph& body);
// The same for result `i` of a body that combines several arrays.
std::optional<Op> commutative_op(const Graph& body, int i);

// Whether a body is nothing but arithmetic on single elements, of which some rounds. Then it can use wider types.
bool is_rounding_formula(const Graph& body);

// Those of a reduce or a reduce-window, if they are all known.
std::optional<std::vector<Scalar>> constant_initial_values(Value x);

// Nothing unless a reduce-window can be computed as a running total.
std::optional<RunningTotal> running_total_of(Value x);

// The e for which op(x, e) is x, bit for bit. `op` is one of the above. Complex products and extremes have none.
std::optional<Scalar> identity_of(Op op, ElementType type);

// The least and greatest value that an integer can take, if a shallow look shows that it is never negative.
struct Range {
  uint64_t low, high;
};
std::optional<Range> range_of(Value x);

// An index as dynamic-slice clamps it: to between 0 and `last`.
int64_t clamp_index(Scalar index, int64_t last);

// How often a while loop steps, if it counts from a constant to a constant.
std::optional<int64_t> trip_count(Value loop);

// Whether a loop's step passes element `i` of the state on unchanged.
inline bool is_invariant(const Graph& step, size_t i) { return step.root(i).id() == step.parameters()[i]; }

}  // namespace canter::hlo
