#pragma once

#include <optional>
#include <string_view>

#include "canter/graph.h"
#include "graph/formula.h"
#include "parameters/parameter.h"

// Between the public descriptions of tensors and the internal ones.
namespace canter::graph {

// Each refuses what it does not know.
ElementType element_type_called(std::string_view name);
ElementType element_type_of_onnx(int64_t number);
// Nothing for a string, say.
std::optional<ElementType> find_onnx_type(int64_t number);

// kDynamic for each size that is not a number.
Dims dims_of(const TensorSpec& spec);
TensorSpec spec_of(const Form& form);

// Null unless the attribute is a tensor.
const parameters::Parameter* data_of(const Attribute& attribute);

}  // namespace canter::graph
