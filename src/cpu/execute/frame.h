#pragma once

#include <cmath>
#include <cstring>

#include "cpu/execute/code.h"
#include "cpu/execute/step_graph.h"
#include "cpu/program/timings.h"
#include "runtime/collectives.h"

// What the files of the executor share.
namespace canter::cpu {

// Of a generated kernel.
using Arguments = SmallVector<uintptr_t, 32>;

// One run on one device.
struct Frame {
  const Program& program;
  const Code& code;
  const uintptr_t* addresses;  // By buffer. That of a tile is its offset among the tiles.
  Workspace workspace;
  int64_t device;

  std::byte* operator[](Ref at) const { return reinterpret_cast<std::byte*>(addresses[at.buffer] + at.offset); }
  std::byte* operator[](const Operand& operand) const { return (*this)[operand.at]; }

  // For a range of a kernel's units.
  Arguments arguments(const Operands& operands, Range units) const {
    Arguments all{static_cast<uintptr_t>(units.begin), static_cast<uintptr_t>(units.end)};
    for (const Operand& operand : operands) all.push_back(addresses[operand.at.buffer] + operand.at.offset);
    return all;
  }

  // Whether no part has stopped it.
  bool run_chain(int function, int64_t times) const {
    const uintptr_t arguments[] = {reinterpret_cast<uintptr_t>(addresses), reinterpret_cast<uintptr_t>(&times)};
    code.run(function, arguments);
    return times == 0;
  }

  bool goes_on(const Loop& loop) const { return *(*this)[loop.goes_on] != std::byte{0}; }
  size_t chosen_block(const Branch& branch) const {
    uint32_t index = 0;
    std::memcpy(&index, (*this)[branch.index], sizeof index);
    return std::min<size_t>(index, branch.blocks.size() - 1);
  }
};

// The devices of this process that have reached a step.
using Team = SmallVector<const Frame*, 8>;

// What the executor works out about a step when it loads the program.
struct StepFacts {
  // A kernel with more operands is not small, whatever its cost.
  static constexpr size_t kMaxOperands = 30;

  // Infinite unless it is generated code or a copy that is too small to share among threads.
  Cost cost = INFINITY;
  // How many steps from this one need a thread for each device: from a side effect to the last before a collective.
  int may_wait = 0;
  // With that of the steps that it holds.
  ScratchSize scratch;
  // For the first step of a list whose steps overlap.
  std::unique_ptr<const StepGraph> graph;
};

struct ProgramFacts {
  std::vector<StepFacts> steps;
  ScratchSize main_scratch, prelude_scratch;
};

// What the devices of a run share.
struct Run {
  std::span<const StepFacts> facts;  // By step.
  Watch& watch;
  Timings* timings;
  std::span<const bool> is_here;  // For each device of the program: whether it is in this process.
  runtime::Collectives& collectives;
};

// step_facts.cc
ProgramFacts find_facts(const Program& program);

// control_flow.cc
Status run_steps(std::span<const Step> steps, const Run& run, const Team& team);

// one_device.cc. It times nothing.
Status run_on_one_device(std::span<const Step> steps, const Run& run, const Frame& frame);
Status call_host(const Step& step, const Frame& frame);

// A step is local if a device can run it alone and on any thread, and it cannot fail.
inline bool is_local(const Step& step) {
  if (const auto* loop = step.as<Loop>()) return loop->whole.has_value();
  return !step.as<Branch>() && !step.as<Collective>() && !step.as<HostCall>();
}

// kernels.cc
void run_local(const Step& step, const Frame& frame);
void run_whole_loop(const Loop& loop, const Frame& frame);
// None for control flow.
ScratchSize scratch_for(const Program& program, const Step& step);

// library.cc
void run_pack(const Pack& pack, const std::byte* from, std::byte* to, runtime::ThreadPool* pool);
void run_matmul(const Matmul& matmul, const Operands& operands, const Frame& frame);
void run_convolution(const Convolve& convolve, const Operands& operands, const Frame& frame);
void run_library(const RunLibrary& library, const Operands& operands, const Frame& frame);
void run_sort(const Sort& sort, const Operands& operands, const Frame& frame);

// tiled_run.cc
ScratchSize scratch_for(const Program& program, const TiledRun& run);
void run_tiled(const TiledRun& run, const Frame& frame);

// collectives.cc
ScratchSize scratch_for(const Collective& collective);
Status run_collective(const Collective& collective, const Operands& operands, const Run& run, const Team& team);

}  // namespace canter::cpu
