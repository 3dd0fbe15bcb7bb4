#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <vector>

#include "base/tensor.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"
#include "support/guarded.h"
#include "support/random.h"

namespace canter::cpu {

Tensor guarded_bytes(int64_t count);

// The parts of the elements of a float or complex array, in order.
std::vector<double> numbers(const Tensor& tensor);
Tensor from_numbers(const Shape& shape, const std::vector<double>& values);
Tensor random_floats(const Shape& shape, Random& random);
// Those, or integers of any value.
Tensor random_numbers(const Shape& shape, Random& random);

// The instruction sets that may differ for a product of such operands.
std::span<const Isa> isas_for(ElementType a, ElementType b);

// The spacing of f32 or f64 numbers above 1, for real and complex types.
double epsilon(ElementType type);

// Within `tolerance`, with the same infinities and NaNs.
testing::AssertionResult all_close(const Tensor& actual, const std::vector<double>& expected, double tolerance);

// Calls `run` on a fresh result with 1, 2 and 7 threads, expects the same bits from each, and returns them.
Tensor run_on_pools(const Shape& result, const ScratchSize& scratch,
                    const std::function<void(void* result, const Workspace&)>& run);

}  // namespace canter::cpu
