#pragma once

#include <string>
#include <string_view>

#include "hlo/spmd/partition.h"

// XLA's protocol buffers for the parts of a program.
namespace canter::pjrt {

// A ShapeProto and an OpSharding. As in XLA, the arrays are a tuple unless there is exactly one.
std::string write_shapes(std::span<const Shape> shapes);
std::string write_shardings(std::span<const hlo::Sharding> shardings, int64_t devices);
// Fails unless the message divides each of `shapes` evenly among the partitions of the grid.
Result<std::vector<hlo::Sharding>> read_shardings(std::string_view message, std::span<const Shape> shapes,
                                                  hlo::DeviceGrid grid);

// An HloModuleProtoWithConfig, from an HloModuleProto that names no shardings.
std::string write_configured_module(std::string module, hlo::DeviceGrid grid, const hlo::Distribution& distribution);

}  // namespace canter::pjrt
