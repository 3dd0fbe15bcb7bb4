#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/tensor.h"
#include "cpu/execute/executable.h"
#include "hlo/spmd/partition.h"
#include "stablehlo/module.h"

// What a caller has to do with a program on several devices.
namespace canter::api {

inline constexpr int64_t kMaxDevices = 4096;

using cpu::DeviceArrays;

// What a caller that keeps the blocks itself can work with. Where a program names no sharding, the compiler chooses one
// if the flag is set, and otherwise each device has the whole array. A single flag stands for all, and none for false.
struct HostFreedom {
  std::vector<bool> parameters, results;
};

// The replicas and partitions of a module that is to run on so many devices.
Result<hlo::DeviceGrid> grid_of(const stablehlo::Module& module, int64_t devices);

// Narrows a signature to what the caller can work with. Without `host`, it gives and takes whole arrays.
void fit_to_caller(hlo::ShardedSignature& signature, const std::optional<HostFreedom>& host);

// What each device runs in place of a custom call, from a module that is written for one device's blocks.
Result<hlo::Graph> graph_of_blocks(const stablehlo::Module& module, hlo::Value call, const hlo::Distribution& blocks,
                                   hlo::DeviceGrid grid);

// Every replica gets the same arguments, and the first gives the results. No sharding may be unreduced.
Result<DeviceArrays> split(std::span<const Tensor> arrays, std::span<const hlo::Sharding> shardings,
                           hlo::DeviceGrid grid);
Result<std::vector<Tensor>> assemble(const DeviceArrays& blocks, std::span<const hlo::Sharding> shardings,
                                     hlo::DeviceGrid grid);

}  // namespace canter::api
