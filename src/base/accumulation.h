#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "base/geometry.h"

// How a reduction, a running total or a scatter keeps its rounding errors from adding up. Both engines follow this.
//
// Terms are taken in order, and the total is rounded to its own type only when it is read. Until then it is held in a
// wider type. Nothing is wider than f64, so there a sum or a product keeps its rounding errors in a second number.
// With any other body, a long reduction or running total of f64 is taken in groups, which form a tree.
namespace canter {

// Up to this many terms, f32 and f64 need no help: the error of a sum is at most 32 ULP, and usually 2 or 3.
inline constexpr int64_t kMaxShortAccumulation = 64;

// f32 or c64 in place of a narrower float or complex type. Any other stays as it is.
ElementType at_least_f32(ElementType type);

// The type that holds a total of `type` while it takes in so many terms.
ElementType accumulator_type(ElementType type, int64_t terms);

// Whether such a total, whose step is `op`, keeps its rounding errors in a second number.
bool is_compensated(ScalarOp op, ElementType type, int64_t terms);

// Whether an op on floats can give a number that is none of its operands, signs aside.
bool can_round(ScalarOp op);

// The types in which a body computes when its totals are wider than it says. A type that no total has stays as it is.
class Widening {
 public:
  Widening(std::span<const ElementType> totals, int64_t terms);

  ElementType operator()(ElementType type) const;
  bool changes_a_type() const { return !narrow_.empty(); }

 private:
  SmallVector<ElementType, 4> narrow_;  // Real ones.
  int64_t terms_;
};

// A reduce-window whose every window reaches back, or forward, to the end of one dimension.
struct RunningTotal {
  int64_t dimension;
  bool backward;
  // Whether it starts with its first element, and leaves the initial values out.
  bool skips_initial = false;
};

// A body on single elements. It gives nothing if it cannot be evaluated.
using Combine = std::function<std::optional<std::vector<Scalar>>(std::span<const Scalar>)>;

// Nothing unless each result follows from its neighbour in one step.
std::optional<RunningTotal> match_running_total(const Window& window, DimsView sizes, std::span<const Scalar> initial,
                                                const Combine& combine);

// Whether the totals are all of f64 or c128, and the body seems to be associative, with the initial values as its
// identity. A few samples decide. The spec allows any grouping whatever they show, but a body that plainly depends on
// the order is better left to it.
bool can_regroup(std::span<const Scalar> initial, const Combine& combine);

// The number of terms that an op counts as having. For a scatter, those are the updates that could meet in one element.
// A running total or a scatter of up to 8 counts as having one, and so rounds at each step: StableHLO's own test
// programs expect that.
int64_t window_terms(const Window& window, DimsView sizes);
int64_t scatter_terms(const IndexingDims& dims, DimsView update_sizes);
// The most windows that can hold one element, where there are `positions` of them along each dimension.
int64_t most_overlaps(const Window& window, DimsView positions);

}  // namespace canter
