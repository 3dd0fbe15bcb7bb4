#include "hlo/ops/record.h"

namespace canter::hlo {

void like_first_operand(Node& node, ValuesView operands) { node.shape = operands[0].shape(); }

void set_tuple(Node& node, Shapes shapes) {
  node.shape = {ElementType::kToken};
  node.is_tuple = true;
  node.tuple = std::move(shapes);
}

void set_results(Node& node, Shapes shapes) {
  if (shapes.size() > 1) return set_tuple(node, std::move(shapes));
  node.shape = std::move(shapes[0]);
}

bool has_signature(const Graph& body, std::span<const Shape> parameters, std::span<const Shape> results) {
  const auto shape_of = [&](NodeId id) { return body[id].shape; };
  return std::ranges::equal(body.parameters(), parameters, {}, shape_of) &&
         std::ranges::equal(body.roots, results, {}, shape_of);
}

Shapes scalars_like(std::span<const Shape> shapes, int copies_of_each) {
  Shapes scalars;
  for (const Shape& shape : shapes) scalars.insert(scalars.end(), copies_of_each, Shape{shape.type});
  return scalars;
}

bool is_combiner(const Graph& body, std::span<const Shape> results) {
  const Shapes half = scalars_like(results);
  Shapes both = half;
  both.insert(both.end(), half.begin(), half.end());
  return has_signature(body, both, half);
}

bool has_combiner(Value x) { return is_combiner(x->bodies[0], x->results()); }

bool is_predicate(const Graph& body, std::span<const Shape> arrays) {
  return has_signature(body, scalars_like(arrays, 2), Shapes{Shape{ElementType::kBool}});
}

std::string write_dimensions(const Node& node) { return ", dimensions=" + text::braced(node.dimensions()); }

std::string write_window(const Window& window) {
  if (window.sizes.empty()) return "";
  const std::string pads = text::joined(iota_dims(window.sizes.size()), "x", [&](int64_t d) {
    return fmt::format("{}_{}", window.pad_low[d], window.pad_high[d]);
  });
  return fmt::format(", window={{size={} stride={} pad={} lhs_dilate={} rhs_dilate={}}}",
                     text::numbers(window.sizes, "x"), text::numbers(window.strides, "x"), pads,
                     text::numbers(window.base_dilations, "x"), text::numbers(window.window_dilations, "x"));
}

void share_all_dimensions(FactorWriter& writer, Value) {
  writer.aligned([](int64_t) { return false; });
}

Linearity linear_in_first(Value) { return {{0}}; }

Linearity linear_in_all(Value x) { return {iota_dims(x->operands.size())}; }

Linearity linear_in_either(Value) { return {.operands = {0, 1}, .one_at_a_time = true}; }

}  // namespace canter::hlo
