#pragma once

#include <functional>
#include <vector>

#include "stablehlo/formula/operators.h"
#include "stablehlo/formula/refusal.h"
#include "stablehlo/transforms/folder.h"

// What the parts of shape refinement share.
namespace canter::stablehlo {

using namespace formula;

// A tensor of the refined program. A dimension whose size depends on data is as long as its bound, and what lies past
// the size is arbitrary.
struct Padded {
  Padded() = default;
  Padded(Value data) : data(data) {}
  Padded(Expr data, Values sizes = {}) : data(data.value()), sizes(std::move(sizes)) {}

  // The size as a tensor<i32>, or null if it is static.
  Value size(int64_t d) const { return d < std::ssize(sizes) ? sizes[d] : Value(); }
  void set_size(int64_t d, Value size);
  bool is_static() const;

  Value data;
  Values sizes;
};

// The tensors and tokens of some values, with tuples and futures flattened.
using Leaves = std::vector<Padded>;

// Marks a failure as one that would not occur if the ops before had been run.
constexpr StatusCode kNeedsData = StatusCode::kFailedPrecondition;

// One op of the source, and the means to write its static form.
struct Site {
  const Op& op;
  Builder& b;
  Folder& folder;
  Leaves in;
  // Adds the ops of a region of `op`, or of the function that it calls, and gives what that returns.
  std::function<Result<Leaves>(size_t region, Builder&, const Leaves& arguments)> inline_region;
  // Whether sizes that are different values are known to differ, as they are in a range of lengths.
  bool has_distinct_sizes = false;

  Expr data(size_t i) const { return {b, in[i].data}; }
  Expr integer(int64_t value) const { return Expr::splat(b, {}, Scalar::from_int(ElementType::kI32, value)); }
  // As a tensor<i32>, static or not.
  Expr size(const Padded& x, int64_t d) const;
  // A size that depends on data, as a tensor<i32>. A run fails here unless it is between 0 and the bound.
  Value within(Expr size, int64_t bound) const;
  // `filler`, a scalar, in the padding of the dimensions `dims`.
  Expr mask(const Padded& x, DimsView dims, Expr filler) const;
  // Cuts or pads the data to `capacity` along `d`.
  Padded resize(const Padded& x, int64_t d, int64_t capacity) const;

  // The integers of operand `i`, reading arguments if need be.
  Result<Dims> known(size_t i) const;
  // Without padding, which takes sizes that turn out not to depend on data.
  Result<Padded> settle(Padded x) const;
  // Reconciles a value with the type that the source gives it.
  Result<Padded> conform(Padded x, Type written) const;

  // A refined copy of a region that takes the given static types and ends in stablehlo.return.
  Result<Region*> region(size_t index, TypesView arguments) const;
  // The op itself on static operands, with result types inferred anew. `loose` ignores the written sizes.
  Result<Values> copy(ValuesView operands, bool loose) const;
  // The same, as another op that takes those of the attributes that it knows, then `attrs`.
  Result<Values> copy_as(OpKind kind, ValuesView operands, std::initializer_list<NamedAttr> attrs,
                         std::span<Region* const> regions = {}) const;
};

// shape_ops.cc: the ops and custom calls that take or give a shape. `has_shape_rule` tells which they are.
bool has_shape_rule(const Op& op);
// Of such an op, the operand from which on all may say shapes.
size_t first_shape_operand(const Op& op);
Result<Leaves> refine_shape_op(Site& site);

// shape_calls.cc: the custom calls among those.
bool is_shape_call(const Op& op);
bool calls_as_region(const Op& op);
Result<Leaves> refine_shape_call(Site& site);

// padded_ops.cc: any other op, when an operand is padded.
Result<Leaves> refine_padded_op(Site& site);
// Into a tensor of capacity `dims`, with `sizes` for those that are not static.
Padded reshape_padded(const Site& site, const Padded& x, const Dims& dims, const Values& sizes);
// Pads dimension `d` by amounts that are scalar integers.
Padded pad_padded(const Site& site, Padded x, Expr filler, int64_t d, int64_t capacity, Expr low, Expr high,
                  Expr interior);

}  // namespace canter::stablehlo
