#pragma once

#include "cpu/codegen/code_builder.h"
#include "hlo/graph.h"

// The action for each op that is not generated code, a matmul or control flow.
namespace canter::cpu {

// A transpose, Fourier transform, factorization, triangular solve, top-k or sum into rows.
RunLibrary library_action(hlo::Value x, Isa isa, bool exact);
ConvolutionKernel convolution_kernel(hlo::Value x, Isa isa, ConvolutionOptions options);
// Nothing unless a kernel does the work of this custom call. It need write only the results that are `wanted`.
std::optional<RunLibrary> custom_call_action(hlo::Value x, Isa isa, const std::vector<bool>& wanted,
                                             bool quantizes_activations);
// Likewise. `comparator` is for a sort without a key.
Sort sort_action(hlo::Value x, Isa isa, const std::vector<bool>& wanted, std::optional<Kernel> comparator);
Result<Collective> collective_action(hlo::Value x, CodeBuilder& code);

// For a tiled run, whose blocks should have a multiple of `fft_row_multiple` rows.
TiledFft tiled_fft_action(hlo::Value x, Isa isa, int64_t rows, int64_t block_rows);
int64_t fft_row_multiple(hlo::Value x, const Machine& machine);

// The FFT is the one kernel whose plan grows with its arrays: it makes its tables while it is compiled. This fails if
// those of a graph would not fit in memory.
Status check_room_for_fft_tables(const hlo::Graph& graph);

}  // namespace canter::cpu
