#include "cpu/plan/weight_packs.h"

#include "cpu/plan/buffers.h"

namespace canter::cpu {
namespace {

// Packing pads, widens bytes without VNNI, and for Winograd's algorithm transforms. This bounds all that together.
constexpr int64_t kMaxPackedBytes = 2 * kMaxPackedModelBytes;
// Weights that grow more are a broadcast, which packing would write out.
constexpr int64_t kMaxGrowth = 8;

int64_t constant_bytes(const hlo::Graph& graph) {
  int64_t bytes = 0;
  for (const hlo::NodeId id : graph.ids()) {
    if (graph[id].op == hlo::Op::kConstant) bytes += graph[id].shape.bytes();
    for (const hlo::Graph& body : graph[id].bodies) bytes += constant_bytes(body);
  }
  return bytes;
}

}  // namespace

WeightPacks::WeightPacks(const hlo::Graph& graph, const hlo::Graph& prelude, Program& program)
    : program_(program),
      model_bytes_(constant_bytes(graph) + constant_bytes(prelude)),
      // A program without inputs is seldom run twice.
      room_(!graph.parameters().empty() && model_bytes_ <= kMaxPackedModelBytes ? kMaxPackedBytes : 0) {}

bool WeightPacks::takes(Ref weights) const {
  const Buffer::Kind kind = program_.buffers[weights.buffer].kind;
  return room_ > 0 && (kind == Buffer::Kind::kConstant || kind == Buffer::Kind::kKept);
}

std::optional<Ref> WeightPacks::add(Pack pack, Ref weights, const Origin& reader) {
  if (!takes(weights)) return std::nullopt;
  const std::pair source(weights.buffer, weights.offset);
  for (auto [it, end] = steps_by_source_.equal_range(source); it != end; ++it) {
    if (const Step& step = steps_[it->second]; step.as<Pack>()->describe() == pack.describe())
      return step.operands[0].at;
  }
  const int64_t bytes = pack.bytes();
  if (bytes == 0 || bytes > room_ || bytes > kMaxGrowth * program_.buffers[weights.buffer].bytes) return std::nullopt;
  room_ -= bytes;
  const Ref packed{add_buffer(program_, {.kind = Buffer::Kind::kKept, .bytes = bytes, .origin = reader})};
  steps_by_source_.emplace(source, steps_.size());
  steps_.push_back({std::move(pack), {writing(packed), reading(weights)}, reader});
  return packed;
}

void WeightPacks::finish() && {
  Program::Prelude& prelude = program_.prelude;
  if (!steps_.empty() && prelude.arena == kNoBuffer) prelude.arena = add_buffer(program_, {Buffer::Kind::kArena});
  prelude.packs = std::ssize(steps_);
  for (Step& step : steps_) {
    prelude.kept.push_back(step.operands[0].at.buffer);
    prelude.block.steps.push_back(std::move(step));
  }
}

}  // namespace canter::cpu
