#pragma once

#include <functional>
#include <span>
#include <utility>

#include "base/tensor.h"
#include "stablehlo/module.h"

// The meaning of the elementwise ops and of those that only move elements, one element at a time. Shape computations
// are made of these, so they are here rather than with the rest of the reference interpreter.
namespace canter::stablehlo {

// Whether `evaluate` knows the op. All such ops have one result and no region.
bool can_evaluate(OpKind kind);

// The op must be static, and not quantized unless it only moves elements.
Result<Tensor> evaluate(const Op& op, std::span<const Tensor> operands);

// What an elementwise op makes of one element of each operand, given the type of its result. For any other op that
// `evaluate` knows, and for a bit cast, it is empty.
using ElementFunction = std::function<Scalar(std::span<const Scalar> operands, ElementType type)>;
ElementFunction element_function(const Op& op);

// Calls `visit(index, position)` for each index of `dims`, in row-major order.
template <typename Visit>
void for_each_index(DimsView dims, Visit visit) {
  Dims index(dims.size(), 0);
  for (int64_t position = 0, count = product(dims); position < count; ++position, next_index(index, dims)) {
    visit(std::as_const(index), position);
  }
}

bool in_bounds(DimsView index, DimsView dims);
// The row-major position of an index.
int64_t position_of(DimsView index, DimsView dims);
inline Scalar element_at(const Tensor& tensor, DimsView index) { return tensor.get(position_of(index, tensor.dims())); }

// An integer as an index. An unsigned one that is too large stays large, and any can be added to a size.
int64_t as_index(Scalar value);

Tensor convert(const Tensor& tensor, ElementType type);
Tensor slice(const Tensor& tensor, DimsView starts, DimsView sizes);
// Copies the elements whose indices both tensors have. They are of one type and rank.
void copy_corner(Tensor& to, const Tensor& from);
Tensor concatenate(std::span<const Tensor> parts, int64_t dim);

}  // namespace canter::stablehlo
