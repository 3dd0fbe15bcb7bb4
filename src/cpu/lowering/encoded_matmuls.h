#pragma once

#include <optional>
#include <vector>

#include "cpu/kernels/encoded_matmul.h"
#include "hlo/graph.h"

// Dots with quantized weights whose rows run along the sum, as calls of their own kernel.
namespace canter::cpu {

// For a lowered graph. Dots of the same vectors become one call. With `exact`, only weights in blocks are taken, and
// none that the program scales itself.
void take_encoded_matmuls(hlo::Graph& graph, bool exact);

struct EncodedMatmul {
  int64_t vectors, depth;
  std::vector<EncodedMatrix> matrices;
};
// Nothing unless `x` is such a call.
std::optional<EncodedMatmul> encoded_matmul_of(hlo::Value x);

}  // namespace canter::cpu
