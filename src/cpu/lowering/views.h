#pragma once

#include "hlo/builder.h"

// For following the scales and zero points of quantized arrays through views.
namespace canter::cpu {

// The dimensions of a view along which it may vary, given those of its operand.
Dims varying_in_view(hlo::Value view, const Dims& varying);

// Takes the same views of `x`, which has the sizes of the first one's operand, and any type.
hlo::Value through_views(hlo::Builder& b, hlo::Value x, hlo::ValuesView views);

// An array of `sizes` that repeats `x`, which changes only along its dimensions `from`. Those become `to`.
hlo::Value spread(hlo::Builder& b, hlo::Value x, const Dims& from, const Dims& to, const Dims& sizes);

}  // namespace canter::cpu
