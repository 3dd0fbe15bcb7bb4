#pragma once

#include <cmath>
#include <span>

#include "base/element_type.h"
#include "cpu/kernels/microkernel.h"
#include "cpu/kernels/workspace.h"

namespace canter::cpu {

// The largest absolute value in an array of f16, bf16, f32 or f64. It is infinite if there is a NaN, and for any other
// type.
double largest_magnitude(ElementType type, std::span<const std::byte> array, const Workspace& workspace);
double largest_magnitude(const MatrixView& matrix);

// Whether it holds no infinity and no NaN, so that zero times any of it is zero.
inline bool all_finite(ElementType type, std::span<const std::byte> array, const Workspace& workspace) {
  return largest_magnitude(type, array, workspace) < INFINITY;
}

}  // namespace canter::cpu
