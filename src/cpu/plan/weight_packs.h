#pragma once

#include <map>

#include "cpu/program/program.h"
#include "hlo/graph.h"

namespace canter::cpu {

// A packed weight is a second copy, and the first may lie in a mapped file that takes no memory of its own. So the
// weights of a program with more constants than this are packed a block at a time, in every run.
inline constexpr int64_t kMaxPackedModelBytes = 256 << 20;
// The weights of a model in f16 or bf16, if the kernel widens them, are kept so only up to this size.
inline constexpr int64_t kMaxWidenedModelBytes = 64 << 20;

// Collects the steps that pack constant weights once, at the end of the prelude.
class WeightPacks {
 public:
  // For the two graphs that `split_prelude` leaves.
  WeightPacks(const hlo::Graph& graph, const hlo::Graph& prelude, Program& program);

  // Whether `weights` are the same in every run, and there may be room for them.
  bool takes(Ref weights) const;
  bool may_widen() const { return model_bytes_ <= kMaxWidenedModelBytes; }
  // Where they will lie packed, if there is room.
  std::optional<Ref> add(Pack pack, Ref weights, const Origin& reader);
  // Appends the steps to the prelude.
  void finish() &&;

 private:
  Program& program_;
  int64_t model_bytes_, room_;
  Steps steps_;
  std::multimap<std::pair<BufferId, int64_t>, size_t> steps_by_source_;
};

}  // namespace canter::cpu
