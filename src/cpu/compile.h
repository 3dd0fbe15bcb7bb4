#pragma once

#include "cpu/execute/executable.h"
#include "cpu/machine/isa.h"
#include "hlo/passes/pipeline.h"
#include "runtime/host_function.h"

// The back end from end to end: passes, lowering, planning, code, and loading what they have made.
namespace canter::cpu {

struct Machine;
namespace emit {
class Assembler;
}

struct CompileOptions {
  Isa isa = Isa::kPortable;
  // Where these verify the graph, the program is verified too.
  hlo::PassOptions passes;
  // Lets a matmul with quantized weights round its other operand to bytes.
  bool quantizes_activations = false;
  // Asked once for each custom call. Without it, a custom call is an error.
  std::function<Result<runtime::HostFunction>(hlo::Value call)> resolve_custom_call;
  // The parameters that a run may overwrite, and whose memory may become that of a result. No number comes twice.
  Dims donated;
  // If set, is shown the optimized module, with a fusion for each generated kernel.
  std::function<void(const hlo::Module&)> inspect;
  // Give the steps the details that `explain` shows.
  bool describes = false;
  // If it has an allocator, each temporary gets memory of its own from that.
  LoadOptions load;
  // If set, the dumps from fusion on show the program for this instruction set, which the CPU need not have.
  std::optional<Isa> dumped_isa;
};

// Null for a machine that is interpreted, and for x86 in a build without Xbyak. The host need not be that machine.
std::unique_ptr<emit::Assembler> assembler_for(const Machine& machine);

// Optimizes the module, and compiles its entry function. Failures carry the span of the op at fault.
Result<Executable> compile(hlo::Module module, const CompileOptions& options);

}  // namespace canter::cpu
