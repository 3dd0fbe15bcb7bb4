#include "pjrt/plugin/hlo_messages.h"

#include <algorithm>
#include <numeric>

#include "hostcalls/ffi/buffers.h"
#include "pjrt/plugin/protobuf.h"

namespace canter::pjrt {
namespace {

using hlo::Sharding;
using protozero::pbf_writer;

// Field numbers and enumerators, a line for each message.
constexpr int kElementType = 2, kDimensions = 3, kTupleShapes = 4, kTupleType = 13;
constexpr int kType = 1, kTileSizes = 3, kTileDevices = 4, kTupleShardings = 5, kHasCopies = 6, kLastTiles = 8,
              kIotaSizes = 9, kIotaOrder = 10, kReplicated = 0, kTuple = 2, kTiled = 3, kUnreduced = 6;
constexpr int kProgramShape = 4, kOutputSharding = 12, kParameterShardings = 14;
constexpr int kEntryLayout = 1, kReplicaCount = 4, kPartitionCount = 5;
constexpr int kModule = 1, kConfig = 2;

std::string write_sharding(const Sharding& sharding, int64_t devices) {
  std::string message;
  if (!sharding.used()) return message;
  const hlo::Tiling tiling = tiling_of(sharding, devices);
  pbf_writer out(message);
  out.add_enum(kType, kTiled);
  out.add_packed_int64(kTileSizes, tiling.sizes.begin(), tiling.sizes.end());
  out.add_packed_int64(kTileDevices, tiling.devices.begin(), tiling.devices.end());
  if (tiling.has_copies && !tiling.is_unreduced) out.add_bool(kHasCopies, true);
  if (tiling.has_copies && tiling.is_unreduced) out.add_enum(kLastTiles, kReplicated);
  if (tiling.is_unreduced) out.add_enum(kLastTiles, kUnreduced);
  return message;
}

// A list, or else the numbers from zero on in the shape of an array, transposed. Empty unless there are `count`.
Dims read_devices(std::string_view message, int64_t count) {
  const Dims sizes = find_integers(message, kIotaSizes), order = find_integers(message, kIotaOrder);
  if (sizes.empty()) return find_integers(message, kTileDevices);
  if (checked_bytes({ElementType::kI8, sizes}) != count || !std::ranges::is_permutation(order, iota_dims(sizes.size())))
    return {};
  const Dims strides = pick(row_major_strides(sizes), order), turned = pick(sizes, order);
  Dims index(sizes.size()), devices;
  do {
    devices.push_back(std::inner_product(index.begin(), index.end(), strides.begin(), int64_t{0}));
  } while (next_index(index, turned));
  return devices;
}

Result<Sharding> read_sharding(std::string_view message, const Shape& shape, hlo::DeviceGrid grid) {
  const int64_t type = find_integer(message, kType).value_or(kReplicated);
  if (type == kReplicated) return Sharding::replicated(shape.rank());
  const Dims tiles = find_integers(message, kTileSizes), devices = read_devices(message, grid.partitions);
  const Dims last = find_integers(message, kLastTiles);
  if (type != kTiled || std::ranges::count(last, kReplicated) != last.size() || tiles.size() < shape.rank() ||
      checked_bytes({ElementType::kI8, tiles}) != grid.partitions ||
      !std::ranges::is_permutation(devices, iota_dims(grid.partitions))) {
    return error("a sharding must cut {} into blocks for all {} devices", to_string(shape), grid.partitions);
  }
  const Dims places = inverse_permutation(devices), strides = row_major_strides(tiles);
  Sharding sharding;
  for (int d = 0; d < shape.rank(); ++d) {
    if (shape.dims[d] % tiles[d] != 0)
      return error("dimension {} of {} cannot be cut into {} equal parts", d, to_string(shape), tiles[d]);
    std::vector<int32_t> parts;
    for (int64_t device = 0; device < grid.size(); ++device)
      parts.push_back(static_cast<int32_t>(places[device % grid.partitions] / strides[d] % tiles[d]));
    sharding.dims.emplace_back(tiles[d], std::move(parts));
  }
  return sharding;
}

}  // namespace

std::string write_shapes(std::span<const Shape> shapes) {
  std::string message;
  pbf_writer out(message);
  if (shapes.size() == 1) {
    out.add_enum(kElementType, static_cast<int>(ffi::data_type(shapes[0].type)));
    out.add_packed_int64(kDimensions, shapes[0].dims.begin(), shapes[0].dims.end());
    return message;
  }
  out.add_enum(kElementType, kTupleType);
  for (const Shape& shape : shapes) add_bytes(out, kTupleShapes, write_shapes({&shape, 1}));
  return message;
}

std::string write_shardings(std::span<const Sharding> shardings, int64_t devices) {
  if (shardings.size() == 1) return write_sharding(shardings[0], devices);
  std::string message;
  pbf_writer out(message);
  out.add_enum(kType, kTuple);
  for (const Sharding& sharding : shardings) add_bytes(out, kTupleShardings, write_sharding(sharding, devices));
  // For XLA, an empty tuple has one sharding.
  if (shardings.empty()) add_bytes(out, kTupleShardings, "");
  return message;
}

Result<std::vector<Sharding>> read_shardings(std::string_view message, std::span<const Shape> shapes,
                                             hlo::DeviceGrid grid) try {
  const std::vector<std::string_view> parts =
      find_integer(message, kType) == kTuple ? find_all_bytes(message, kTupleShardings) : std::vector{message};
  if (parts.size() < shapes.size()) return error("{} arrays cannot have {} shardings", shapes.size(), parts.size());
  std::vector<Sharding> shardings(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    CANTER_ASSIGN(shardings[i], read_sharding(parts[i], shapes[i], grid));
  }
  return shardings;
} catch (const protozero::exception& exception) {
  return error("a sharding is no OpSharding: {}", exception.what());
}

std::string write_configured_module(std::string module, hlo::DeviceGrid grid, const hlo::Distribution& distribution) {
  if (grid.partitions > 1) {
    pbf_writer more(module);
    add_bytes(more, kOutputSharding, write_shardings(distribution.results, grid.partitions));
    for (const Sharding& sharding : distribution.parameters)
      add_bytes(more, kParameterShardings, write_sharding(sharding, grid.partitions));
  }
  std::string message;
  pbf_writer out(message);
  add_bytes(out, kModule, module);
  pbf_writer config(out, kConfig);
  add_bytes(config, kEntryLayout, find_bytes(module, kProgramShape).value_or(""));
  config.add_int64(kReplicaCount, grid.replicas);
  config.add_int64(kPartitionCount, grid.partitions);
  config.commit();
  return message;
}

}  // namespace canter::pjrt
