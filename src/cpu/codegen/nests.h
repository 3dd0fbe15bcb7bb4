#pragma once

#include <functional>

#include "cpu/codegen/nest_builder.h"

// The nest for each kind of node that generated code computes.
namespace canter::cpu {

struct BoundNest {
  Nest nest;
  std::vector<hlo::Value> inputs;  // The arrays behind the buffers that follow the outputs.
};

// Writes every result of `x`: a reduction of any kind, a convolution, or whatever can be computed element by element.
// An elementwise op or a reduce also writes `extra_outputs`: nodes behind it with an element for each of its first
// operand.
Result<BoundNest> value_nest(const NestContext& context, hlo::Value x, std::span<const hlo::NodeId> extra_outputs);

// Writes whether each element of a boolean array equals `wanted`.
Result<BoundNest> predicate_nest(const NestContext& context, hlo::Value x, bool wanted);
// Writes whether each element of an array of floats is above `threshold`, or NaN.
Result<BoundNest> threshold_nest(const NestContext& context, hlo::Value x, double threshold);

// Writes only the first element of a splat, for one whose values nothing will read.
Result<BoundNest> placeholder_nest(const NestContext& context, hlo::Value splat);

// Writes a whole concatenation whose parts have one shape, in one pass.
Result<BoundNest> interleaving_nest(const NestContext& context, hlo::Value concatenation);
// Writes operand `part` of a concatenation, which starts at `offset` along its dimension, to its place in the result.
Result<BoundNest> part_nest(const NestContext& context, hlo::Value concatenation, size_t part, int64_t offset);

// Write a whole pad without interior or negative padding: its operand, and each border.
Result<std::vector<BoundNest>> padding_nests(const NestContext& context, hlo::Value pad);

// Nests to be run in order. Their outputs are the results, and then some arrays that only they use.
struct UpdateNests {
  std::vector<BoundNest> nests;
  std::vector<Shape> temporaries;
};
// Applies a dynamic-update-slice or a scatter to results that already hold its inputs.
Result<UpdateNests> update_nests(const NestContext& context, hlo::Value x);
Result<UpdateNests> scatter_nests(const NestContext& context, hlo::Value x);

// Writes a sort's predicate to output 0. The buffers after it are single elements, one for each of its parameters.
Result<BoundNest> comparator_nest(const NestContext& context, hlo::Value sort);

// Runs `fill` until it asks for no further split of a loop.
Result<BoundNest> build_nest(const NestContext& context, int outputs, const std::function<void(NestBuilder&)>& fill);

// Values that a nest carries from one step of its reducing loops to the next.
class Accumulators {
 public:
  Accumulators(NestBuilder& builder, std::span<const Element> initial);

  const std::vector<Element>& current() const { return current_; }
  void assign(std::span<const Element> next);
  std::vector<Element> totals();

 private:
  vir::Builder& vir_;
  std::vector<Element> current_;
};

}  // namespace canter::cpu
