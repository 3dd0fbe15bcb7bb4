#include "cpu/kernels/convolution.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "cpu/kernels/depthwise.h"
#include "cpu/kernels/finite.h"
#include "cpu/kernels/implicit_gemm.h"
#include "cpu/kernels/winograd.h"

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

// The same elements with the input features as the last dimension, so that they lie together along the depth.
Subarray with_input_features_last(Subarray kernel, ConvDims& dims) {
  const Dims order =
      concat(concat(Dims{dims.kernel_output_feature}, dims.kernel_spatial), Dims{dims.kernel_input_feature});
  kernel.dims = pick(kernel.dims, order);
  kernel.strides = pick(kernel.strides, order);
  dims.kernel_output_feature = 0;
  std::iota(dims.kernel_spatial.begin(), dims.kernel_spatial.end(), 1);
  dims.kernel_input_feature = std::ssize(order) - 1;
  return kernel;
}

}  // namespace

struct ConvolutionKernel::Plan {
  ImplicitGemm gemm(Convolution convolution, const Shape& input, Subarray taps, const Subarray& places) const {
    if (microkernel.group > 1) taps = with_input_features_last(std::move(taps), convolution.dims);
    return {microkernel, convolution, input, taps, places};
  }
  void add_phase(Convolution convolution, const Shape& input, DimsView counts, DimsView phase);
  bool is_finite(const void* weights, const Workspace& workspace) const {
    return !is_float(kernel.type) ||
           all_finite(kernel.type, std::span(static_cast<const std::byte*>(weights), kernel.bytes()), workspace);
  }

  struct Phase {
    ImplicitGemm gemm;
    int64_t packed_offset;
  };

  const Microkernel& microkernel;
  Shape kernel, output;
  Dims roles;                          // The kernel's dimensions, and the number of groups.
  std::optional<Depthwise> depthwise;  // In place of all that follows.
  std::optional<Winograd> winograd;    // In place of the whole, for the weights that it takes.
  std::optional<ImplicitGemm> whole;   // Nothing if there is no matmul to sum.
  // Equal to the whole as long as the weights are finite: an infinity times a hole is NaN.
  std::vector<Phase> phases;
  Dims phase_taps;  // The offset, the sizes and the strides of each phase's part of the kernel.
  // Packed phases follow a cache line, whose first byte says whether the weights are finite.
  int64_t packed_phase_bytes = kCacheLine;
  bool has_phase_without_taps = false;
};

void ConvolutionKernel::Plan::add_phase(Convolution convolution, const Shape& input, DimsView counts, DimsView phase) {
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
    phases.push_back({gemm(convolution, input, taps, places), packed_phase_bytes});
    packed_phase_bytes += round_up(phases.back().gemm.packed_bytes(), kCacheLine);
    phase_taps.append(concat(concat(Dims{taps.offset}, taps.dims), taps.strides));
  }
}

ConvolutionKernel::ConvolutionKernel(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel,
                                     const Shape& output, ConvolutionOptions options) {
  const ConvDims& dims = convolution.dims;
  const auto plan = std::make_shared<Plan>(
      Plan{Microkernel::get(isa, output.type, input.type, kernel.type), kernel, output,
           concat(dims.kernel_spatial, Dims{dims.kernel_input_feature, dims.kernel_output_feature,
                                            convolution.feature_groups * convolution.batch_groups})});
  plan_ = plan;
  if (output.count() == 0 || kernel.count() == 0) return;
  if (input.type == output.type && Depthwise::suits(convolution, input, output) &&
      dims.kernel_output_feature == kernel.rank() - 1) {
    plan->depthwise.emplace(isa, convolution, input, kernel, output);
    return;
  }
  if (options.may_transform && Winograd::fits(convolution, input, kernel) &&
      Winograd::pays(output, options.is_packed_once)) {
    plan->winograd.emplace(isa, convolution, input, kernel, output, options.is_packed_once);
  }
  plan->whole.emplace(plan->gemm(convolution, input, Subarray(kernel), Subarray(output)));
  if (kernel.count() / kernel.dims[convolution.dims.kernel_output_feature] > kMaxPhaseDepth) return;
  if (const std::optional<Dims> counts = phase_counts(convolution.window)) {
    Dims phase(counts->size());
    do {
      plan->add_phase(convolution, input, *counts, phase);
    } while (next_index(phase, *counts));
  }
}

ScratchSize ConvolutionKernel::scratch() const {
  ScratchSize size = plan_->whole ? plan_->whole->scratch() : ScratchSize{};
  if (plan_->winograd) size = enough_for_either(size, plan_->winograd->scratch());
  for (const Plan::Phase& phase : plan_->phases) size = enough_for_either(size, phase.gemm.scratch());
  return size;
}

int64_t ConvolutionKernel::packed_b_bytes() const {
  const Plan& plan = *plan_;
  if (!plan.phases.empty()) return plan.packed_phase_bytes;
  return round_up(plan.winograd ? plan.winograd->packed_bytes()
                  : plan.whole  ? plan.whole->packed_bytes()
                                : 0,
                  kCacheLine);
}

void ConvolutionKernel::pack_b(const void* kernel, std::byte* packed, runtime::ThreadPool* pool) const {
  const Plan& plan = *plan_;
  if (!plan.phases.empty()) {
    packed[0] = static_cast<std::byte>(plan.is_finite(kernel, {pool}));
    for (const Plan::Phase& phase : plan.phases) phase.gemm.pack(kernel, packed + phase.packed_offset, {pool});
  } else if (plan.winograd) {
    plan.winograd->pack(kernel, packed, {pool});
  } else if (plan.whole) {
    plan.whole->pack(kernel, packed, {pool});
  }
}

Dims ConvolutionKernel::describe_packing() const {
  const Microkernel& microkernel = plan_->microkernel;
  return concat(
      Dims{microkernel.lanes, microkernel.panel_columns, microkernel.group, static_cast<int64_t>(microkernel.packing),
           static_cast<int64_t>(plan_->kernel.type), plan_->winograd.has_value()},
      concat(concat(plan_->kernel.dims, plan_->roles), plan_->phase_taps));
}

void ConvolutionKernel::run(const void* input, const void* kernel, const std::byte* packed, void* output,
                            const Workspace& workspace, const Epilogue& epilogue) const {
  const Plan& plan = *plan_;
  if (plan.depthwise) return plan.depthwise->run(input, kernel, output, workspace, epilogue);
  if (plan.winograd && plan.winograd->try_run(input, kernel, packed, output, workspace, epilogue)) return;
  const auto is_finite = [&] { return packed ? packed[0] != std::byte{0} : plan.is_finite(kernel, workspace); };
  if (plan.whole && (plan.phases.empty() || !is_finite())) {
    plan.whole->run(input, kernel, plan.phases.empty() && !plan.winograd ? packed : nullptr, output, workspace,
                    epilogue);
    if (plan.whole->finishes_blocks()) return;
  } else {
    if (!plan.whole || plan.has_phase_without_taps)
      std::fill_n(static_cast<std::byte*>(output), plan.output.bytes(), std::byte{0});
    for (const auto& [gemm, offset] : plan.phases)
      gemm.run(input, kernel, packed ? packed + offset : nullptr, output, workspace);
  }
  const Dims& sizes = plan.output.dims;
  workspace.finish_whole(epilogue, product(DimsView(sizes).first(sizes.size() - 1)), sizes.back());
}

}  // namespace canter::cpu
