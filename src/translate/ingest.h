#pragma once

#include "hlo/spmd/partition.h"
#include "stablehlo/module.h"

namespace canter::translate {

struct IngestOptions {
  // Puts each constant behind a barrier, so that a self-checking program tests generated code and not the constant
  // folder. Those that the body of a reduction or a comparator uses, stay as they are.
  bool constants_at_run_time = false;
};

// Turns `entry` and the functions that it reaches into HLO, in time linear in their size. The result shares the bytes
// of constants with the module, and keeps nothing else of it.
//
// The module must be in the static core, as stablehlo/transforms/lower.h leaves it. Tuples become their arrays, depth
// first. There is one device, so a collective has one member. An op that talks to the host, such as infeed, becomes a
// custom call with side effects under the op's name, and a check becomes the call of translate/check_call.h.
// Fails, with the op's span, on recursion, an elided constant and an op that HLO cannot express.
Result<hlo::Module> ingest(const stablehlo::Module& module, stablehlo::Function entry,
                           const IngestOptions& options = {});

struct ShardedModule {
  hlo::Module module;
  hlo::ShardedSignature signature;
};

// The same for several devices, from a module that has kept its placement. The result is for hlo::partition. The
// shardings of its parameters and results are those of `original`, from which `entry` was lowered.
Result<ShardedModule> ingest_sharded(const stablehlo::Module& module, stablehlo::Function entry,
                                     stablehlo::Function original, hlo::DeviceGrid grid, const IngestOptions& options);

}  // namespace canter::translate
