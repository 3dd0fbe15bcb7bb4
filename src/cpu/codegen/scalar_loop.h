#pragma once

#include <map>

#include "cpu/codegen/nests.h"

// A while loop over a few numbers, with the loops and branches inside it, as one function. Each element of a small
// array is a value of its own. A large array stays in memory, where the loop may look into it and update it in place.
namespace canter::cpu {

// How a body runs as scalar code.
struct ScalarBody {
  // All its nodes. An update comes after every other reader of the array that it changes.
  std::vector<hlo::NodeId> order;
  Cost cost = 0;  // Of its own code, without that of the bodies in it.
  // By result: if it is large, the parameter in whose memory it lies.
  Dims homes;
  // The bodies of each loop and conditional in it.
  std::map<hlo::NodeId, std::vector<ScalarBody>> inner;
};

inline bool is_held_as_scalars(const Shape& shape) { return shape.count() <= kMaxScalarElements; }

// The condition and the step. Nothing if the loop cannot be scalar code, or would be slower that way.
std::optional<std::vector<ScalarBody>> plan_scalar_loop(hlo::Value loop);

// Runs the loop on outputs that hold its state.
Result<BoundNest> scalar_loop_nest(const NestContext& context, hlo::Value loop, std::span<const ScalarBody> bodies);

}  // namespace canter::cpu
