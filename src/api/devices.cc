#include "api/devices.h"

#include <numeric>

#include "api/source.h"
#include "base/strided.h"
#include "base/wording.h"
#include "hlo/passes/inline_calls.h"
#include "hlo/spmd/scalar_bodies.h"
#include "runtime/allocator.h"
#include "stablehlo/transforms/lower.h"
#include "translate/ingest.h"

namespace canter::api {
namespace {

// In bytes.
int64_t offset_of_block(const Shape& whole, const hlo::Sharding& sharding, int64_t device) {
  const Dims corner = sharding.corner(whole, device), strides = dense_strides(whole);
  return std::inner_product(corner.begin(), corner.end(), strides.begin(), int64_t{0});
}

void close_unless(const std::vector<bool>& is_free, std::vector<hlo::Annotation>& annotations) {
  for (size_t i = 0; i < annotations.size(); ++i) {
    const size_t flag = is_free.size() == 1 ? 0 : i;
    if (annotations[i].is_absent && !(flag < is_free.size() && is_free[flag]))
      annotations[i] = {annotations[i].sharding};
  }
}

// The places in another program mean nothing in this one.
void move_to(Span span, hlo::Graph& graph) {
  for (const hlo::NodeId id : graph.ids()) {
    graph[id].span = span;
    for (hlo::Graph& body : graph[id].bodies) move_to(span, body);
  }
}

}  // namespace

Result<hlo::DeviceGrid> grid_of(const stablehlo::Module& module, int64_t devices) {
  const stablehlo::Op& op = module.op();
  const int64_t replicas = std::max<int64_t>(op.attr("mhlo.num_replicas").integer(), 1);
  const stablehlo::Attr partitions = op.attr("mhlo.num_partitions");
  const hlo::DeviceGrid grid{replicas, partitions ? partitions.integer() : std::max<int64_t>(devices / replicas, 1)};
  if (devices % replicas == 0 && devices / replicas == grid.partitions) return grid;
  return error("this program is for {} of {}, which does not fit {} devices", counted(replicas, "replica"),
               counted(grid.partitions, "partition"), devices)
      .at(op.span());
}

void fit_to_caller(hlo::ShardedSignature& signature, const std::optional<HostFreedom>& host) {
  if (host) {
    close_unless(host->parameters, signature.parameters);
    close_unless(host->results, signature.results);
    return;
  }
  for (auto* annotations : {&signature.parameters, &signature.results}) {
    for (hlo::Annotation& annotation : *annotations) {
      annotation.sharding = {annotation.sharding.dims};
      annotation.is_absent = false;
    }
  }
}

Result<hlo::Graph> graph_of_blocks(const stablehlo::Module& module, hlo::Value call, const hlo::Distribution& blocks,
                                   hlo::DeviceGrid grid) {
  CANTER_ASSIGN(const stablehlo::Function entry, find_entry(module, ""));
  CANTER_ASSIGN(const stablehlo::Lowered lowered, stablehlo::lower(module, entry, {}, stablehlo::Devices::kSeveral));
  CANTER_ASSIGN(translate::ShardedModule made,
                translate::ingest_sharded(*lowered.module, lowered.entry, entry, grid, {}));
  CANTER_TRY(hlo::inline_calls(made.module, {}));
  hlo::Graph& graph = made.module.entry();
  CANTER_TRY(hlo::drop_shardings(graph));
  std::vector<Shape> wanted, given;
  for (const hlo::Value x : call.operands()) wanted.push_back(blocks.parameters[wanted.size()].block(x.shape()));
  for (size_t i = 0; i < blocks.results.size(); ++i) wanted.push_back(blocks.results[i].block(call->results()[i]));
  for (const hlo::NodeIds& ids : {graph.parameters(), graph.roots}) {
    for (const hlo::NodeId id : ids) given.push_back(graph[id].shape);
  }
  if (given != wanted || graph.roots.size() != blocks.results.size())
    return error("@{} does not take and give the blocks that its shardings say", entry.name());
  move_to(call->span, graph);
  return std::move(graph);
}

Result<DeviceArrays> split(std::span<const Tensor> arrays, std::span<const hlo::Sharding> shardings,
                           hlo::DeviceGrid grid) {
  DeviceArrays blocks(grid.size(), {arrays.begin(), arrays.end()});
  for (size_t i = 0; i < arrays.size(); ++i) {
    const hlo::Split parts = shardings[i].used();
    const Shape &whole = arrays[i].shape(), block = shardings[i].block(whole);
    std::vector<std::optional<Tensor>> made(parts.count());
    for (int64_t device = 0; parts && device < grid.size(); ++device) {
      std::optional<Tensor>& part = made[parts.part(device)];
      if (!part) {
        CANTER_ASSIGN(part, runtime::allocate(block));
        copy_strided(block, part->data(), dense_strides(block),
                     arrays[i].data() + offset_of_block(whole, shardings[i], device), dense_strides(whole));
      }
      blocks[device][i] = *part;
    }
  }
  return blocks;
}

Result<std::vector<Tensor>> assemble(const DeviceArrays& blocks, std::span<const hlo::Sharding> shardings,
                                     hlo::DeviceGrid grid) {
  std::vector<Tensor> arrays = blocks[0];
  for (size_t i = 0; i < arrays.size(); ++i) {
    const hlo::Split parts = shardings[i].used();
    if (!parts) continue;
    const Shape& block = blocks[0][i].shape();
    Shape whole = block;
    for (int d = 0; d < whole.rank(); ++d) whole.dims[d] *= shardings[i].dims[d].count();
    CANTER_ASSIGN(arrays[i], runtime::allocate(whole));
    std::vector<bool> is_done(parts.count());
    for (int64_t device = 0; device < grid.partitions; ++device) {
      if (is_done[parts.part(device)]) continue;
      is_done[parts.part(device)] = true;
      copy_strided(block, arrays[i].data() + offset_of_block(whole, shardings[i], device), dense_strides(whole),
                   blocks[device][i].data(), dense_strides(block));
    }
  }
  return arrays;
}

}  // namespace canter::api
