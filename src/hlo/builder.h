#pragma once

#include <functional>

#include "hlo/graph.h"

namespace canter::hlo {

// Appends nodes to a graph. Arguments must be valid, as StableHLO's constraints define that; `verify` finds slips.
// `make` adds any op. The other methods take StableHLO's looser forms and reduce them to those that the records ask
// for, and a view that changes nothing returns its operand.
class Builder {
 public:
  explicit Builder(Graph& graph, Span span = {}) : span(span), graph_(graph) {}

  Span span;  // Given to each new node.
  Graph& graph() { return graph_; }

  Value parameter(Shape shape);
  // Sets the roots and sweeps, which invalidates every Value.
  void finish(ValuesView roots);

  Value constant(Tensor literal);
  Value splat(Scalar value, DimsView sizes = {});
  Value splat_like(Value like, double value) { return splat(Scalar::from_double(like.type(), value), like.sizes()); }
  Value iota(Shape shape, int64_t dimension);

  Value unary(Op op, Value x);
  Value binary(Op op, Value a, Value b);
  Value fma(Value a, Value b, Value c);
  Value compare(Direction direction, Value a, Value b, bool total_order = false);
  Value select(Value condition, Value on_true, Value on_false);  // The condition may be a scalar.
  Value clamp(Value low, Value x, Value high);                   // So may the bounds.
  Value convert(Value x, ElementType type);
  // Between widths, a last dimension of pieces comes or goes, low bits first. Both types are complex, or neither.
  Value bitcast(Value x, ElementType type);
  Value map(ValuesView inputs, Graph body);

  // As broadcast_in_dim: `dims` may be in any order, and a size of 1 may grow.
  Value broadcast(Value x, DimsView sizes, DimsView dims = {});
  Value reshape(Value x, DimsView sizes);
  Value transpose(Value x, DimsView permutation);
  Value reverse(Value x, DimsView dims);
  Value slice(Value x, SliceBounds bounds);
  Value slice(Value x, int64_t dimension, int64_t start, int64_t limit);
  Value pad(Value x, Value fill, Padding padding);
  Value concatenate(ValuesView inputs, int64_t dimension);
  Value dynamic_slice(Value x, ValuesView starts, DimsView sizes);
  Value dynamic_update_slice(Value x, Value update, ValuesView starts);
  Value gather(Value x, Value indices, IndexingDims dims, DimsView slice_sizes);

  // These convert their operands to the types of the body's parameters.
  Values reduce(ValuesView inputs, ValuesView inits, Dims dims, Graph body);
  Values reduce_window(ValuesView inputs, ValuesView inits, Window window, Graph body);
  Values scatter(ValuesView inputs, Value indices, ValuesView updates, IndexingDims dims, Graph body,
                 std::optional<int64_t> most_collisions = {});
  Value select_and_scatter(Value x, Value source, Value init, Window window, Graph select, Graph scatter);
  Value reduce(Value x, Scalar init, Dims dims, Op combiner);

  Values sort(ValuesView inputs, int64_t dimension, Graph less);
  Values top_k(Value x, int64_t k);
  // These convert their operands to `type`, the result's.
  Value dot(Value a, Value b, DotDims dims, ElementType type);
  Value convolution(Value input, Value kernel, Convolution config, ElementType type);

  Values call(int64_t function, ValuesView arguments, std::vector<Shape> results);
  Values while_loop(ValuesView state, Graph condition, Graph step);
  // Runs branch `index`, an i32, or the last one if that is out of range. Every branch takes all the arguments.
  Values conditional(Value index, ValuesView arguments, std::vector<Graph> branches);
  Values barrier(ValuesView inputs);
  Value after_all(ValuesView tokens);
  Values custom_call(CustomCall call, ValuesView operands, std::vector<Shape> results);

  // Adds `node` with these operands, and lets its record infer the results.
  Value make(Node node, ValuesView operands);
  Value make(Op op, std::initializer_list<Value> operands, Attributes attributes = {});
  // The same for a node whose results are filled in.
  Value add(Node node, ValuesView operands);
  // The arrays that a node gives: itself, or the elements of its tuple.
  Values results(Value node);
  // An elementwise op like `model` on other operands, whose sizes it takes.
  Value elementwise_like(const Node& model, ValuesView operands);
  // Copies a swept graph in, with `arguments` for its parameters, and returns its roots.
  Values inline_graph(const Graph& body, ValuesView arguments);

 private:
  Value make(Node node, std::initializer_list<Value> operands) { return make(std::move(node), ValuesView(operands)); }
  // For an op with a tuple of given shapes.
  Values add_tuple(Node node, ValuesView operands, std::vector<Shape> shapes);
  Values make_with_body(Op op, ValuesView operands, Attributes attributes, Graph body);
  Values make_reduction(Op op, ValuesView inputs, ValuesView inits, Attributes attributes, Graph body);
  void append_converted(Values& operands, ValuesView values, const Graph& body);

  Graph& graph_;
};

// A swept body with scalar parameters of these types, and the results that `build` returns for them.
Graph scalar_body(std::span<const ElementType> types, const std::function<Values(Builder&, ValuesView)>& build);

// The body `(a, b) -> op(a, b)`.
Graph binary_body(Op op, ElementType type);

}  // namespace canter::hlo
