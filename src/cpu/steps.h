#pragma once

#include <functional>
#include <vector>

#include "cpu/codegen/code.h"
#include "cpu/executable.h"
#include "cpu/kernels/matmul.h"
#include "runtime/collectives.h"
#include "runtime/trace.h"

// What an executable does at run time: a list of steps over planned memory.
namespace canter::cpu {

// Of a generated kernel, as vectorize.h lists them.
using Arguments = SmallVector<uintptr_t, 32>;

// One run of an executable on one device.
struct Frame {
  const uintptr_t* addresses;  // By storage.
  const Code& code;
  Workspace workspace;
  Watch& watch;
  int64_t device = 0;

  std::byte* operator[](Ref ref) const { return reinterpret_cast<std::byte*>(addresses[ref.storage] + ref.offset); }
};

// The devices of this process that have reached a step.
struct Team {
  SmallVector<const Frame*, 8> frames;
  const std::vector<bool>& is_here;  // For each device of the program: whether it is in this process.
  runtime::Collectives& collectives;
};

struct Step {
  std::function<Status(const Frame&)> run;
  ScratchSize scratch;
  // Takes the place of `run` in a program on several devices. Without it, `run` must not fail, and may be called on any
  // thread.
  std::function<Status(const Team&)> together;
  // The same work, if it is so small that a loop should take it into its own code.
  std::shared_ptr<const Link> link;
  // What a trace calls it: the op of the node that it computes, and that node's number in the dumps.
  std::string_view op = "copy";
  int64_t node = -1;

  Status operator()(const Frame& frame) const {
    const runtime::TraceSpan span(op, node);
    return run(frame);
  }
};
using Steps = std::vector<Step>;

// Checks the watch after each, so that no step reads what a stop has left unfinished.
Status run_steps(const Steps& steps, const Frame& frame);
// Scratch that is enough for each of the steps.
ScratchSize scratch_for(const Steps& steps);

Step copy_step(Ref to, Ref from, int64_t bytes);
Step kernel_step(const Kernel& kernel, Refs buffers);

// Runs each step on one thread, and several at once. None may fail.
Step concurrent_step(Steps steps);

// `condition` leaves a boolean at `goes_on`.
Step loop_step(Steps condition, Ref goes_on, Steps body, CodeBuilder& code);
Step repeat_step(int64_t times, Steps steps, CodeBuilder& code);
Step branch_step(Ref index, std::vector<Steps> ways);
size_t chosen_branch(const std::byte* index, size_t branches);

// lockstep.cc: steps and control flow on several devices.
Status run_together(const Steps& steps, const Team& team);
Status loop_together(const Steps& condition, Ref goes_on, const Steps& body, const Team& team);
Status branch_together(Ref index, const std::vector<Steps>& branches, const Team& team);

// The steps that call the kernel library. They take the node's results, and then its operands.
Step pack_step(const MatmulKernel& kernel, Ref packed, Ref b);
// A generated kernel that takes rows and columns, to be run on each block of a product or convolution.
struct EpilogueKernel {
  Kernel kernel;
  Refs buffers;
};
Step matmul_step(const MatmulKernel& kernel, Ref c, Ref a, Ref b, bool b_is_packed, std::optional<EpilogueKernel> then);
Step convolution_step(hlo::Value x, Isa isa, const Refs& buffers, std::optional<EpilogueKernel> then);
// A transpose, Fourier transform, factorization, triangular solve or top-k.
Step library_step(hlo::Value x, Isa isa, const Refs& buffers);
// Only the results in `wanted` are written. `comparator` is for a sort without a key, and its own inputs come last.
Step sort_step(hlo::Value x, Isa isa, Refs buffers, const std::vector<bool>& wanted, std::optional<Kernel> comparator);
Step custom_call_step(hlo::Value x, CustomCallHandler handler, Refs buffers);

}  // namespace canter::cpu
