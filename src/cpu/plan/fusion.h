#pragma once

#include <unordered_map>
#include <vector>

#include "cpu/machine/machine.h"
#include "hlo/graph.h"

namespace canter::cpu {

// How a node of a lowered graph gets its value.
enum class Realization : uint8_t {
  kFused,        // Computed inside each kernel that needs it.
  kGiven,        // A parameter or a constant.
  kAlias,        // Bytes of an operand.
  kGenerated,    // Written by generated code, which fuses what it can of the operands.
  kExtraOutput,  // Written by the generated code of a later node, which needs it anyway.
  kLibrary,      // Written by a kernel, a custom call or control flow, from operands in memory.
};

// Why a node is not computed inside its readers.
enum class Obstacle : uint8_t {
  kNone,
  kOp,       // It cannot be computed an element at a time.
  kReader,   // One of them, or the caller, needs it in memory.
  kUpdate,   // It looks into an array that is updated in place.
  kSize,     // A reader's kernel is full.
  kLanes,    // It would have fewer lanes there, or take them from its reader.
  kRepeats,  // That would repeat too much work.
  kTiling,   // Its reader could then not join a tiled run.
};

struct Fusions {
  std::vector<Realization> how;  // By node.
  // By node, with the first reader that needs it in memory. The graph's size stands for the caller.
  std::vector<std::pair<Obstacle, hlo::NodeId>> obstacles;
  // By generated node: what else its kernel writes. Each has an element for each step of the kernel's loops.
  std::unordered_map<hlo::NodeId, hlo::NodeIds> extra_outputs;
  std::vector<bool> has_extra_outputs;  // By node. Few have, and a search of the map is a cache miss in a large graph.
  std::vector<bool> is_wide;            // By node: see lowering/wide_arrays.h.

  std::span<const hlo::NodeId> extra_outputs_of(hlo::NodeId id) const {
    return has_extra_outputs[id] ? extra_outputs.at(id) : std::span<const hlo::NodeId>();
  }
};

// Decides which nodes go to memory. A node is fused unless that would repeat work that costs more than the memory
// traffic it saves. Linear in the size of the graph.
Fusions choose_fusions(const hlo::Graph& graph, const Machine& machine);

// The nodes that the kernel of `x` computes, ascending: itself, its extra outputs, and the fused nodes behind them.
std::vector<hlo::NodeId> kernel_members(hlo::Value x, const Fusions& fusions);

// The graph with a fusion node for each kernel of generated code, bodies included. For dumps.
hlo::Graph outline_fusions(const hlo::Graph& graph, const Machine& machine);

}  // namespace canter::cpu
