#pragma once

#include <map>

#include "hlo/builder.h"
#include "hlo/spmd/partition.h"
#include "stablehlo/module.h"

namespace canter::translate {

// Reads Shardy's attributes for a program on several devices. `op` is the op that has the attribute.
class Placement {
 public:
  explicit Placement(hlo::DeviceGrid grid) : grid_(grid) {}

  // What the attributes of a function say of `graph`, which was made from it.
  Result<hlo::ShardedSignature> signature(stablehlo::Function function, const hlo::Graph& graph);

  // `x` under an sdy op that gives its operand.
  Result<hlo::Value> constrain(hlo::Builder& b, const stablehlo::Op& op, hlo::Value x);
  // Applies the attribute sdy.sharding of any op to its results, or to the custom call that was made of it. That also
  // gets its factors.
  Status annotate(hlo::Builder& b, const stablehlo::Op& op, hlo::NodeId first_node, hlo::Values& results);
  // Checks the types of a manual computation against its shardings.
  Result<hlo::ManualRegion> open_manual(const stablehlo::Op& op);
  // The op, from its region and its body.
  Result<hlo::Values> manual(hlo::Builder& b, const stablehlo::Op& op, hlo::ManualRegion region, const hlo::Graph& body,
                             hlo::ValuesView operands);

 private:
  using Mesh = std::map<std::string_view, hlo::Split>;
  // Which axes of a sharding to read: those that a manual computation names, or the others.
  enum class Axes : uint8_t { kAll, kManual, kFree };

  Result<const Mesh*> mesh(const stablehlo::Op& op, stablehlo::Attr sharding);
  Result<hlo::Annotation> annotation(const stablehlo::Op& op, stablehlo::Attr sharding, int rank,
                                     Axes axes = Axes::kAll);
  Result<hlo::Annotation> of_boundary(stablehlo::Function function, stablehlo::Attr attrs, const Shape& shape);

  hlo::DeviceGrid grid_;
  std::map<const stablehlo::AttrStorage*, Mesh> meshes_;
};

}  // namespace canter::translate
