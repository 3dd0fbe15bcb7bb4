#pragma once

#include "base/accumulation.h"
#include "cpu/codegen/nest_builder.h"

namespace canter::cpu {

// What base/accumulation.h says, for one body and a number of terms. The state of an accumulation is its totals, which
// may be wider than the body's, and then the rounding errors of those that are compensated.
class Accumulation {
 public:
  // The body must outlive this.
  Accumulation(const hlo::Graph& body, int64_t terms);

  // Whether the state is just the body's own values.
  bool is_plain() const { return !widened_ && compensated_.empty(); }
  // Of the state.
  const SmallVector<ElementType, 4>& types() const { return types_; }

  std::vector<Element> start(NestBuilder& b, std::span<const Element> values) const;
  // If `terms_first`, the terms are the body's first arguments, and the totals its last.
  std::vector<Element> step(NestBuilder& b, std::span<const Element> state, std::span<const Element> terms,
                            bool terms_first = false) const;
  std::vector<Element> finish(NestBuilder& b, std::span<const Element> state) const;

 private:
  const hlo::Graph& body_;
  std::optional<hlo::Graph> widened_;
  Dims compensated_;  // Numbers of totals.
  SmallVector<ElementType, 4> types_;
};

// Rounds a total to its own type. From f64 to a narrow float it goes by way of f32, for which there are instructions.
Element round_total(Elements& elements, Element total, ElementType type);

// A mask that is on where a rounding error should be added to its total: if it is finite, and is not a zero, which
// could change the total's sign.
vir::Value is_worth_adding(vir::Builder& b, vir::Value error);

}  // namespace canter::cpu
