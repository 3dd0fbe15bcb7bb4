#include "cpu/compile.h"

#include <atomic>
#include <cstdio>

#include "cpu/lowering/rules.h"
#include "cpu/plan/arena.h"
#include "cpu/plan/call_sites.h"
#include "cpu/plan/fusion.h"
#include "cpu/plan/planner.h"
#include "runtime/cpu_count.h"
#ifdef __x86_64__
#include "cpu/emit/x86/x86.h"
#endif

namespace canter::cpu {
namespace {

// This is the one place that knows the architectures.
std::unique_ptr<emit::Assembler> assembler_for(const Machine& machine) {
  if (machine.is_interpreted) return nullptr;
#ifdef __x86_64__
  return x86::make_assembler(machine);
#else
  unreachable("there is no emitter for this architecture");
#endif
}

// For a lowered module.
Result<Program> make_program(const hlo::Module& module, const CallSites& sites, const Machine& machine,
                             const CompileOptions& options, hlo::Pipeline& pipeline) {
  const bool dumps = static_cast<bool>(options.passes.dump);
  CodeBuilder code(machine, assembler_for(machine), dumps);
  const PlanOptions how{.exact = options.passes.exact,
                        .resolve_custom_call = options.resolve_custom_call,
                        .donated = options.donated,
                        .describes = options.describes,
                        .keeps_temporaries_apart = static_cast<bool>(options.load.allocate)};
  CANTER_ASSIGN(Program program, plan_program(module.entry(), how, code));
  program.name = module.name.empty() ? module.functions[0].name : module.name;
  program.call_sites = sites;
  if (dumps) {
    CANTER_TRY(pipeline.dump("schedule.txt", to_text(program)));
    CANTER_TRY(pipeline.dump("kernels.vir", code.listing()));
    CANTER_TRY(pipeline.dump("code.bin", program.machine_code.instructions));
  }
  if (pipeline.verifies() && program.buffers[program.arena].bytes < kUnplacedBytes)
    CANTER_TRY(verify(program).prefixed("the program is broken"));
  return program;
}

}  // namespace

Result<Executable> compile(hlo::Module module, const CompileOptions& options) {
  static std::atomic<bool> must_interpret = false;
  const Machine native = Machine::of(options.isa, runtime::cpus_in_affinity_mask());
  hlo::Pipeline pipeline(module, options.passes);
  CANTER_TRY(pipeline.dump("input", module));
  const CallSites sites = options.describes ? mark_call_sites(module) : CallSites();
  CANTER_TRY(pipeline.run(hlo::optimization_passes()));
  CANTER_TRY(pipeline.run(lowering_passes()));
  if (options.passes.dump || options.inspect) {
    const hlo::Module fused{module.name, {{module.functions[0].name, outline_fusions(module.entry(), native)}}};
    CANTER_TRY(pipeline.dump("fusion", fused));
    if (options.inspect) options.inspect(fused);
  }
  if (!must_interpret) {
    CANTER_ASSIGN(Program program, make_program(module, sites, native, options, pipeline));
    Result<Executable> loaded = Executable::load(std::move(program), options.load);
    if (loaded.status().code() != StatusCode::kFailedPrecondition) return loaded;
    if (!must_interpret.exchange(true)) {
      std::fprintf(stderr, "canter: warning: %s; using the slower portable evaluator\n",
                   loaded.status().message().c_str());
    }
  }
  CANTER_ASSIGN(Program program, make_program(module, sites, native.interpreted(), options, pipeline));
  return Executable::load(std::move(program), options.load);
}

}  // namespace canter::cpu
