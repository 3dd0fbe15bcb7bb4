#pragma once

#include <optional>

#include "hlo/graph.h"

// Finds weights that a program dequantizes itself, as ONNX's MatMulNBits does.
namespace canter::cpu {

// In row-major order, element i is (code[i] - zeros[i / group]) * scales[i / group].
struct GroupedCodes {
  hlo::Value bytes;  // Of ui8, with the low bits first, or of i8.
  int bits = 8;
  int64_t group = 0;
  hlo::Value scales;
  hlo::Value zeros;  // If it is null, all are `zero`.
  double zero = 0;
};

std::optional<GroupedCodes> match_grouped_codes(hlo::Value weights);

}  // namespace canter::cpu
