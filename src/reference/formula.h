#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/accumulation.h"
#include "stablehlo/evaluate.h"

namespace canter::reference {

using Scalars = SmallVector<Scalar, 4>;

// A region that is nothing but arithmetic on single elements, with its calls written out. Unlike the region, it can be
// evaluated in wider types.
class Formula {
 public:
  // Gives the value of a scalar from outside the region.
  using Captured = std::function<Scalar(stablehlo::Value)>;

  // Nothing if a result depends on anything else, such as control flow.
  static std::optional<Formula> of(const stablehlo::Module& module, const stablehlo::Region& region,
                                   const Captured& captured);

  bool rounds() const { return rounds_; }
  // For a body that combines: the op of result `i`, if that is one op on total `i` and term `i`.
  std::optional<ScalarOp> op_of(size_t i) const;

  void widen(const Widening& wide);
  // The arguments must have the formula's types. One thread at a time.
  Scalars operator()(const Scalars& arguments);

 private:
  class Reader;
  using Slots = SmallVector<uint32_t, 4>;

  // Without a function, it is an argument or a constant.
  struct Step {
    stablehlo::ElementFunction function;
    std::optional<ScalarOp> op;
    Slots operands;
    Scalar value;
  };

  std::vector<Step> steps_;  // The arguments come first.
  Slots results_;
  bool rounds_ = false;
};

}  // namespace canter::reference
