#include "cpu/kernels/convolution.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "cpu/kernels/finite.h"
#include "cpu/kernels/implicit_gemm.h"

namespace canter::cpu {
namespace {

// Each phase costs a plan and a pass over the input.
constexpr int64_t kMaxPhases = 64;
// A phase cannot cut a sum into parts, so a longer one would lose digits.
constexpr int64_t kMaxPhaseDepth = 1 << 18;

// The number of phases along each spatial dimension, or nothing if they are not worth having.
//
// Where a window slides one step at a time over an input that is dilated by d, as in a transposed convolution, each
// output meets real elements under every d-th tap only. So the outputs at every d-th place, a phase, are a plain
// convolution with those taps.
std::optional<Dims> phase_counts(const Window& window) {
  Dims counts;
  int64_t total = 1;
  for (size_t s = 0; s < window.strides.size(); ++s) {
    const bool splits =
        window.strides[s] == 1 && window.window_dilations[s] == 1 && window.base_dilations[s] <= kMaxPhases / total;
    counts.push_back(splits ? window.base_dilations[s] : 1);
    total *= counts.back();
  }
  return total > 1 ? std::optional(counts) : std::nullopt;
}

}  // namespace

struct ConvolutionKernel::Plan {
  void add_phase(Isa isa, Convolution convolution, const Shape& input, DimsView counts, DimsView phase);

  Shape kernel, output;
  std::optional<ImplicitGemm> whole;  // Nothing if there is no matmul to sum.
  // Equal to the whole as long as the weights are finite: an infinity times a hole is NaN.
  std::vector<ImplicitGemm> phases;
  bool has_phase_without_taps = false;
};

void ConvolutionKernel::Plan::add_phase(Isa isa, Convolution convolution, const Shape& input, DimsView counts,
                                        DimsView phase) {
  Subarray taps(kernel), places(output);
  Window& window = convolution.window;
  const ConvDims& dims = convolution.dims;
  for (size_t s = 0; s < counts.size(); ++s) {
    if (counts[s] == 1) continue;
    const int64_t lead = window.pad_low[s] - phase[s], first_tap = (lead % counts[s] + counts[s]) % counts[s];
    taps.thin_out(dims.kernel_spatial[s], first_tap, counts[s]);
    places.thin_out(dims.output_spatial[s], phase[s], counts[s]);
    const int64_t reach = places.dims[dims.output_spatial[s]] + taps.dims[dims.kernel_spatial[s]] - 1;
    window.base_dilations[s] = 1;
    window.pad_low[s] = (lead - first_tap) / counts[s];
    window.pad_high[s] = reach - window.pad_low[s] - input.dims[dims.input_spatial[s]];
  }
  if (product(taps.dims) == 0) {
    has_phase_without_taps = true;
  } else if (product(places.dims) > 0) {
    phases.emplace_back(isa, convolution, input, taps, places);
  }
}

ConvolutionKernel::ConvolutionKernel(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel,
                                     const Shape& output) {
  const auto plan = std::make_shared<Plan>(Plan{kernel, output});
  plan_ = plan;
  if (output.count() == 0 || kernel.count() == 0) return;
  plan->whole.emplace(isa, convolution, input, Subarray(kernel), Subarray(output));
  if (kernel.count() / kernel.dims[convolution.dims.kernel_output_feature] > kMaxPhaseDepth) return;
  if (const std::optional<Dims> counts = phase_counts(convolution.window)) {
    Dims phase(counts->size());
    do {
      plan->add_phase(isa, convolution, input, *counts, phase);
    } while (next_index(phase, *counts));
  }
}

ScratchSize ConvolutionKernel::scratch() const {
  ScratchSize size = plan_->whole ? plan_->whole->scratch() : ScratchSize{};
  for (const ImplicitGemm& phase : plan_->phases) size = enough_for_either(size, phase.scratch());
  return size;
}

void ConvolutionKernel::run(const void* input, const void* kernel, void* output, const Workspace& workspace,
                            const Epilogue& epilogue) const {
  const Plan& plan = *plan_;
  const std::span weights(static_cast<const std::byte*>(kernel), plan.kernel.bytes());
  if (plan.whole && (plan.phases.empty() || !all_finite(plan.kernel.type, weights, workspace))) {
    plan.whole->run(input, kernel, output, workspace, epilogue);
    if (plan.whole->finishes_blocks()) return;
  } else {
    if (!plan.whole || plan.has_phase_without_taps)
      std::fill_n(static_cast<std::byte*>(output), plan.output.bytes(), std::byte{0});
    for (const ImplicitGemm& phase : plan.phases) phase.run(input, kernel, output, workspace);
  }
  const Dims& sizes = plan.output.dims;
  workspace.finish_whole(epilogue, product(DimsView(sizes).first(sizes.size() - 1)), sizes.back());
}

}  // namespace canter::cpu
