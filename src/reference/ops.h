#pragma once

#include <functional>
#include <span>
#include <vector>

#include "reference/formula.h"
#include "stablehlo/accessors.h"
#include "stablehlo/evaluate.h"

// The ops of the static core that stablehlo/evaluate.h leaves out, each written as the spec defines it.
namespace canter::reference {

using stablehlo::Op;
using Tensors = std::vector<Tensor>;
using Operands = std::span<const Tensor>;

// The regions of an op.
struct Body {
  // Runs one on single elements, which it first promotes to the types of the region's arguments.
  std::function<Scalars(size_t region, const Scalars& arguments)> run;
  std::function<std::optional<Formula>(size_t region)> formula;

  Scalars operator()(size_t region, const Scalars& arguments) const { return run(region, arguments); }
};

// For the innermost loop of an op that may take long. The interpreter catches this, and fails as its watch says.
struct Stopped {};
void throw_if_stopped();

// The elements at one position of several arrays.
Scalars get_all(Operands arrays, int64_t position);
void set_all(Tensors& arrays, int64_t position, const Scalars& values);

// Uninitialized tensors for the results of `op`.
Tensors results_of(const Op& op);

// indexing.cc
Tensor gather(const Op& op, const Tensor& operand, const Tensor& indices);
Tensors scatter(const Op& op, Operands operands, const Body& body);

// reductions.cc. Elements are combined as base/accumulation.h says.
Tensor map(const Op& op, Operands inputs, const Body& body);
Tensors reduce(const Op& op, Operands operands, const Body& body);
Tensors reduce_window(const Op& op, Operands operands, const Body& body);
Tensor select_and_scatter(const Op& op, Operands operands, const Body& body);
Tensors sort(const Op& op, Operands inputs, const Body& body);  // Always stable.
Tensors top_k(const Op& op, const Tensor& operand);

// Where element `offset` of the window at `position` lies in the input; nothing in padding or between dilated elements.
std::optional<Dims> window_element(const Window& window, DimsView position, DimsView offset, DimsView input_dims);

// linear_algebra.cc: matmuls, convolutions, factorizations and Fourier transforms. Nothing for another op.
std::optional<Tensor> linear_algebra(const Op& op, Operands in);

// Writes `values` to the places `dims` of `index`.
inline void place(Dims& index, DimsView dims, DimsView values) {
  for (size_t i = 0; i < dims.size(); ++i) index[dims[i]] = values[i];
}

}  // namespace canter::reference
