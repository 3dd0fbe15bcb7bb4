#pragma once

#include "hlo/builder.h"
#include "hlo/spmd/factors.h"
#include "stablehlo/module.h"

// A custom call in HLO is row-major like everything else. An array that the callee wants in another layout is
// transposed on the way, and keeps its own sizes as a label for the bytes.
namespace canter::translate {

hlo::Values lower_custom_call(hlo::Builder& b, const stablehlo::Op& op, hlo::ValuesView operands);

// What the attributes of `op` say of how its arrays may be sharded. `call` is the node that was made of it. Devices
// share out its leading `num_batch_dims` dimensions. Failing those, shardings pass along the factors of
// `sdy.sharding_rule`.
Result<hlo::Factors> factors_of_call(const stablehlo::Op& op, hlo::Value call);

// The dictionary in the config of a call to the typed FFI; null if the config is empty.
Result<stablehlo::Attr> typed_attributes(const hlo::CustomCall& call, stablehlo::Context& context);

// What `lower_custom_call` wrote in the config of a call with typed attributes.
struct CallConfig {
  stablehlo::Attr attributes;  // A dictionary; may be null.
  // Pairs of a result and an operand of its shape, whose contents the callee expects to find in that result.
  std::vector<std::pair<int64_t, int64_t>> aliases;
};
// The attributes live in `context`.
Result<CallConfig> read_call_config(const hlo::Node& call, stablehlo::Context& context);

}  // namespace canter::translate
