#pragma once

#include <span>

#include "base/element_type.h"
#include "cpu/kernels/workspace.h"

namespace canter::cpu {

// Whether an array of bf16, f32 or f64 holds no infinity and no NaN, so that zero times any of it is zero.
bool all_finite(ElementType type, std::span<const std::byte> array, const Workspace& workspace);

}  // namespace canter::cpu
