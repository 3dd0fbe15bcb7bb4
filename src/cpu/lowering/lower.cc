#include "cpu/lowering/encoded_matmuls.h"
#include "cpu/lowering/factorization_calls.h"
#include "cpu/lowering/loop_splats.h"
#include "cpu/lowering/rules.h"
#include "cpu/lowering/serial_work.h"
#include "cpu/lowering/weights.h"
#include "hlo/passes/rules.h"

namespace canter::cpu {
namespace {

Status lower(hlo::Module& module, const hlo::PassOptions& options) {
  sink_widening(module);
  take_factorization_calls(module.entry());
  if (!options.exact) split_serial_work(module.entry());
  CANTER_TRY(rewrite(module.entry(), lowering_rules(), options));
  narrow_before_transposing(module.entry());
  take_encoded_matmuls(module.entry(), options.exact);
  expand_decoding(module.entry());
  separate_loop_splats(module.entry());
  return {};
}

constexpr hlo::Pass kLoweringPasses[] = {
    {"layout", assign_layouts, "Puts the features last in and between convolutions"},
    {"orient", orient, "Lays out what lies between matmuls so that it can be computed by rows"},
    {"lower", lower, "Simplifies, and brings ops into the forms that the CPU's kernels take", lowering_rules},
};

}  // namespace

std::span<const hlo::Rule> lowering_rules() {
  static const std::vector<hlo::Rule> all = [] {
    std::vector<hlo::Rule> rules;
    for (const auto part :
         {hlo::simplification_rules(), row_rules(), library_rules(), reduction_rules(), regrouping_rules(),
          sort_rules(), scatter_rules(), padding_rules(), control_rules(), body_rules()}) {
      rules.insert(rules.end(), part.begin(), part.end());
    }
    return rules;
  }();
  return all;
}

std::span<const hlo::Pass> lowering_passes() { return kLoweringPasses; }

}  // namespace canter::cpu
