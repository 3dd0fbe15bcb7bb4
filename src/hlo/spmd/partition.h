#pragma once

#include <functional>
#include <optional>

#include "hlo/graph.h"

// From one program over whole arrays to the program that each device runs on its blocks.
namespace canter::hlo {

// The devices of a program, numbered replica by replica. Replicas share nothing unless a collective says so.
struct DeviceGrid {
  int64_t replicas = 1, partitions = 1;

  int64_t size() const { return replicas * partitions; }
  Split by_replica() const { return Split::regular(size(), replicas, partitions); }
};

// What a program says of its entry's parameters and results.
struct ShardedSignature {
  std::vector<Annotation> parameters, results;
  // The axes of its meshes. A sharding that is chosen for a parameter or a result uses whole ones only.
  std::vector<Split> axes;
};

// The blocks that each device is given, and gives back.
struct Distribution {
  std::vector<Sharding> parameters, results;
};

// How the owner of a custom call wants it done: what each device runs on its blocks, and which blocks those are.
struct PartitionedCall {
  Graph body;
  Distribution blocks;
};
// Is offered each custom call, with the shardings that propagation has found for it. Gives nothing to decline.
using CallPartitioner = std::function<Result<std::optional<PartitionedCall>>(Value call, const Distribution& proposed)>;

// Inlines the calls, propagates the shardings, and replaces the entry by the per-device program, which has no kSharding
// or kManual nodes. Linear in the nodes times the devices.
Result<Distribution> partition(Module& module, DeviceGrid grid, const ShardedSignature& signature,
                               const CallPartitioner& partition_call = {});

}  // namespace canter::hlo
