#include "hlo/passes/pipeline.h"

#include <algorithm>

#include "hlo/passes/inline_calls.h"
#include "hlo/passes/loops.h"
#include "hlo/passes/rules.h"
#include "hlo/print.h"
#include "hlo/verify.h"

namespace canter::hlo {
namespace {

#ifdef NDEBUG
constexpr bool kHasAssertions = false;
#else
constexpr bool kHasAssertions = true;
#endif

Status simplify(Module& module, const PassOptions& options) {
  return rewrite(module.entry(), simplification_rules(), options);
}

constexpr Pass kSimplify{"simplify", simplify, "Folds constants, applies algebra and merges equal ops",
                         simplification_rules};

constexpr Pass kOptimizationPasses[] = {
    {"inline", inline_calls, "Replaces each call by its function's body"},
    kSimplify,
    {"trim-loop-state", trim_loop_state, "Moves constants into loops, and drops state that nothing needs"},
    {"unroll", unroll_loops, "Writes out short loops of elementwise work"},
    kSimplify,
    {"hoist", hoist_invariants, "Moves what a loop does not change out of it"},
};
// A program without loops is spared these, since each pass over a large graph waits for memory.
constexpr auto kLoopPasses = std::span(kOptimizationPasses).subspan<2, 4>();
static_assert(kLoopPasses.front().name == "trim-loop-state" && kLoopPasses.back().name == "hoist");

bool has_loop(const Graph& graph) {
  for (const NodeId id : graph.ids()) {
    if (graph[id].op == Op::kWhile || std::ranges::any_of(graph[id].bodies, has_loop)) return true;
  }
  return false;
}

}  // namespace

std::span<const Rule> simplification_rules() {
  static const std::vector<Rule> all = [] {
    std::vector<Rule> rules;
    for (const auto part : {empty_rules(), view_rules(), algebra_rules(), structure_rules(), update_rules()}) {
      rules.insert(rules.end(), part.begin(), part.end());
    }
    return rules;
  }();
  return all;
}

std::span<const Pass> optimization_passes() { return kOptimizationPasses; }

bool Pipeline::verifies() const { return kHasAssertions || options_.verify; }

Status Pipeline::run(std::span<const Pass> passes) {
  if (verifies()) CANTER_TRY(verify(module_).prefixed("the graph is broken before any pass"));
  int64_t to_skip = 0;
  for (const Pass& pass : passes) {
    if (&pass == kLoopPasses.data() && !has_loop(module_.entry())) to_skip = std::ssize(kLoopPasses);
    if (to_skip-- <= 0) CANTER_TRY(pass.run(module_, options_));
    CANTER_TRY(dump(pass.name, module_));
    if (verifies()) CANTER_TRY(verify(module_).prefixed(fmt::format("the pass {} broke the graph", pass.name)));
  }
  return {};
}

Status Pipeline::dump(std::string_view stage, const Module& module) {
  return options_.dump ? dump(fmt::format("{}.hlo", stage), to_text(module)) : Status();
}

Status Pipeline::dump(std::string_view file_name_tail, std::string_view text) {
  return options_.dump ? options_.dump(fmt::format("{:02}-{}", stage_++, file_name_tail), text) : Status();
}

}  // namespace canter::hlo
