#pragma once

#include <algorithm>

#include "hlo/counterpart.h"
#include "hlo/graph.h"
#include "hlo/spmd/factors.h"
#include "hlo/text/write.h"

// What the files of records share. An op without its record does not link.
namespace canter::hlo {

#define CANTER_ELEMENTWISE(id, text, work) extern const OpDef k##id##Def;
#define CANTER_HLO_OP(id) extern const OpDef k##id##Def;
#include "base/elementwise.def"
#include "hlo/op.def"
#undef CANTER_ELEMENTWISE
#undef CANTER_HLO_OP

template <typename T>
bool attributes(const Attributes& held) {
  return held.find<T>() != nullptr;
}

// Inference.
using Shapes = std::vector<Shape>;
void like_first_operand(Node& node, ValuesView operands);
void set_tuple(Node& node, Shapes shapes);
// A tuple only if there are several.
void set_results(Node& node, Shapes shapes);

// Signatures of bodies.
bool has_signature(const Graph& body, std::span<const Shape> parameters, std::span<const Shape> results);
Shapes scalars_like(std::span<const Shape> shapes, int copies_of_each = 1);
// Whether a body combines two elements of each of `results` into one.
bool is_combiner(const Graph& body, std::span<const Shape> results);
bool has_combiner(Value x);
// Whether a body compares two elements of each of `arrays`.
bool is_predicate(const Graph& body, std::span<const Shape> arrays);

// Syntax.
std::string write_dimensions(const Node& node);
std::string write_window(const Window& window);

// Cost.
inline double count_of(const Shape& shape) { return static_cast<double>(shape.count()); }
// For `terms` multiply-adds in each element of `x`: two operations each, or eight for complex numbers.
inline double multiply_adds(Value x, double terms) {
  return (is_complex(x.type()) ? 8 : 2) * count_of(x.shape()) * terms;
}

// Sharding.
void share_all_dimensions(FactorWriter& writer, Value x);
Linearity linear_in_first(Value x);
Linearity linear_in_all(Value x);
Linearity linear_in_either(Value x);

}  // namespace canter::hlo
