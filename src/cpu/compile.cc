#include "cpu/compile.h"

#include <atomic>
#include <cstdio>

#include "cpu/emit/arm/arm.h"
#include "cpu/lowering/rules.h"
#include "cpu/plan/arena.h"
#include "cpu/plan/call_sites.h"
#include "cpu/plan/fusion.h"
#include "cpu/plan/planner.h"
#include "cpu/plan/prelude.h"
#include "hlo/print.h"
#ifdef CANTER_HAS_XBYAK
#include "cpu/emit/x86/x86.h"
#endif

namespace canter::cpu {
namespace {

// What the planner takes.
struct Lowered {
  const hlo::Module& module;
  const hlo::Graph& prelude;
  const CallSites& call_sites;
};

bool has_placed_arenas(const Program& program) {
  return std::ranges::all_of(std::array{program.arena, program.prelude.arena}, [&](BufferId arena) {
    return arena == kNoBuffer || program.buffers[arena].bytes < kUnplacedBytes;
  });
}

Result<Program> make_program(const Lowered& lowered, const Machine& machine, const CompileOptions& options,
                             hlo::Pipeline& pipeline, bool dumps) {
  const hlo::Module& module = lowered.module;
  CodeBuilder code(machine, assembler_for(machine), dumps);
  const PlanOptions how{.exact = options.passes.exact,
                        .quantizes_activations = options.quantizes_activations,
                        .resolve_custom_call = options.resolve_custom_call,
                        .donated = options.donated,
                        .describes = options.describes,
                        .keeps_temporaries_apart = static_cast<bool>(options.load.allocate)};
  CANTER_ASSIGN(Program program, plan_program(module.entry(), lowered.prelude, how, code));
  program.name = module.name.empty() ? module.functions[0].name : module.name;
  program.call_sites = lowered.call_sites;
  if (dumps) {
    CANTER_TRY(pipeline.dump("schedule.txt", to_text(program)));
    CANTER_TRY(pipeline.dump("kernels.vir", code.listing()));
    CANTER_TRY(pipeline.dump("code.bin", program.machine_code.instructions));
    if (!lowered.prelude.roots.empty()) {
      const hlo::Module prelude{module.name, {{"prelude", lowered.prelude}}};
      CANTER_TRY(pipeline.dump("prelude.txt", to_text(prelude) + "\n" + to_text(module)));
    }
  }
  if (pipeline.verifies() && has_placed_arenas(program)) CANTER_TRY(verify(program).prefixed("the program is broken"));
  return program;
}

}  // namespace

// This is the one place that knows the architectures.
std::unique_ptr<emit::Assembler> assembler_for(const Machine& machine) {
  if (machine.is_interpreted) return nullptr;
  if (without_dots(machine.isa) == Isa::kNeon) return arm::make_assembler();
#ifdef CANTER_HAS_XBYAK
  return x86::make_assembler(machine);
#else
  return nullptr;
#endif
}

Result<Executable> compile(hlo::Module module, const CompileOptions& options) {
  static std::atomic<bool> must_interpret = false;
  const auto machine_for = [&](Isa isa) { return Machine::of(options.passes.exact ? keeping_subnormals(isa) : isa); };
  const Machine native = machine_for(options.isa), shown = machine_for(options.dumped_isa.value_or(options.isa));
  if (options.dumped_isa && !shown.is_interpreted && !assembler_for(shown))
    return error("this build cannot write code for {}, because it was made without Xbyak", name(shown.isa));
  hlo::Pipeline pipeline(module, options.passes);
  CANTER_TRY(pipeline.dump("input", module));
  const CallSites call_sites = options.describes ? mark_call_sites(module) : CallSites();
  CANTER_TRY(pipeline.run(hlo::optimization_passes()));
  CANTER_TRY(pipeline.run(lowering_passes()));
  if (options.passes.dump || options.inspect) {
    const hlo::Module fused{module.name, {{module.functions[0].name, outline_fusions(module.entry(), shown)}}};
    CANTER_TRY(pipeline.dump("fusion", fused));
    if (options.inspect) options.inspect(fused);
  }
  const hlo::Graph prelude = split_prelude(module.entry());
  const Lowered lowered{module, prelude, call_sites};
  const bool dumps = options.passes.dump && !options.dumped_isa;
  if (options.passes.dump && !dumps) CANTER_TRY(make_program(lowered, shown, options, pipeline, true).status());
  if (!must_interpret) {
    CANTER_ASSIGN(Program program, make_program(lowered, native, options, pipeline, dumps));
    Result<Executable> loaded = Executable::load(std::move(program), options.load);
    if (loaded.status().code() != StatusCode::kFailedPrecondition) return loaded;
    if (!must_interpret.exchange(true)) {
      std::fprintf(stderr, "canter: warning: %s; using the slower portable evaluator\n",
                   loaded.status().message().c_str());
    }
  }
  CANTER_ASSIGN(Program program, make_program(lowered, native.interpreted(), options, pipeline, dumps));
  return Executable::load(std::move(program), options.load);
}

}  // namespace canter::cpu
