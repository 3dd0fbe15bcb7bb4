#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "stablehlo/module.h"

// A size that depends on data and has no bound is known only once the ops before it have run. So a function with such a
// size is cut into stages, each of which is a function of its own that takes the size as an argument.
namespace canter::stablehlo {

// Consecutive ops of one region.
struct Stage {
  std::unique_ptr<Module> module;
  Function entry;
  // The values of the source that `entry` takes and gives.
  std::vector<Value> inputs, outputs;
  // Those of `inputs` that nothing needs afterwards.
  std::vector<Value> last_used;
  // From each op of `entry` that is not in a nested region to the one of the stage that it is a copy of.
  std::unordered_map<const Op*, const Op*> origins;
};

// Cuts the regions of one function, which must outlive it. Any number of threads may use it.
class StageCutter {
 public:
  StageCutter(const Module& module, Function function);

  // The ops from `begin` up to `end`, which is not among them. The stage gives each of their values that is used later,
  // except those that follow from constants and sizes: every stage computes these for itself, so that weights stay
  // constants. With `gives_operands` it also gives those among the operands of `end`.
  Result<Stage> cut(const Op& begin, const Op& end, bool gives_operands) const;

 private:
  // Ops are numbered in the order of the text, from 1.
  struct Life {
    uint32_t defined = 0, last_use = 0;
    bool is_recomputed = false;
  };

  void survey(const Region& region);
  bool can_recompute(const Op& op) const;

  const Module& module_;
  Function function_;
  std::unordered_map<const Op*, uint32_t> numbers_;
  std::vector<Life> lives_;  // By value id.
};

}  // namespace canter::stablehlo
