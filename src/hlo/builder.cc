#include "hlo/builder.h"

#include <algorithm>

namespace canter::hlo {
namespace {

Values joined(std::initializer_list<Value> first, ValuesView rest) {
  Values values(first);
  values.append(rest);
  return values;
}

// No integer has the 6 or 19 bits of some floats. For those it is the one that fills their bytes.
ElementType unsigned_like(ElementType type) {
  if (is_bool(type)) return type;
  return integer_type(bit_width(type), false).value_or(*integer_type(8 * byte_width(type), false));
}

}  // namespace

Value Builder::add(Node node, ValuesView operands) {
  node.operands.clear();
  for (const Value operand : operands) node.operands.push_back(operand.id());
  if (!node.span.known()) node.span = span;
  return {graph_, graph_.add(std::move(node))};
}

Value Builder::make(Node node, ValuesView operands) {
  if (const auto infer = op_def(node.op).infer) infer(node, operands);
  return add(std::move(node), operands);
}

Value Builder::make(Op op, std::initializer_list<Value> operands, Attributes attributes) {
  return make({.op = op, .attributes = std::move(attributes)}, operands);
}

Values Builder::make_with_body(Op op, ValuesView operands, Attributes attributes, Graph body) {
  Node node{.op = op, .attributes = std::move(attributes)};
  node.bodies.push_back(std::move(body));
  return results(make(std::move(node), operands));
}

Values Builder::results(Value node) {
  if (!node->is_tuple) return {node};
  Values elements;
  for (int64_t i = 0; i < node->tuple.size(); ++i) {
    elements.push_back(make({.op = Op::kElement, .shape = node->tuple[i], .attributes = Position{i}}, {node}));
  }
  return elements;
}

Values Builder::add_tuple(Node node, ValuesView operands, std::vector<Shape> shapes) {
  node.shape = {ElementType::kToken};
  node.is_tuple = true;
  node.tuple = std::move(shapes);
  return results(add(std::move(node), operands));
}

Value Builder::parameter(Shape shape) {
  const NodeId id = graph_.add_parameter(std::move(shape));
  graph_[id].span = span;
  return {graph_, id};
}

void Builder::finish(ValuesView roots) {
  graph_.roots.clear();
  for (const Value root : roots) graph_.roots.push_back(root.id());
  graph_.sweep();
}

Value Builder::constant(Tensor literal) {
  if (literal.shape().rank() > 0 && literal.is_splat()) return splat(literal.get(0), literal.dims());
  return make(Op::kConstant, {}, std::move(literal));
}

Value Builder::splat(Scalar value, DimsView sizes) { return broadcast(constant(Tensor::filled({}, value)), sizes); }

Value Builder::iota(Shape shape, int64_t dimension) {
  return make({.op = Op::kIota, .shape = std::move(shape), .attributes = Along{dimension}}, {});
}

Value Builder::unary(Op op, Value x) { return make(op, {x}); }

Value Builder::binary(Op op, Value a, Value b) { return make(op, {a, b}); }

Value Builder::fma(Value a, Value b, Value c) { return make(Op::kFma, {a, b, c}); }

Value Builder::compare(Direction direction, Value a, Value b, bool total_order) {
  return make(Op::kCompare, {a, b}, Comparison{direction, total_order && is_float(a.type())});
}

Value Builder::select(Value condition, Value on_true, Value on_false) {
  if (condition.rank() == 0) condition = broadcast(condition, on_true.sizes());
  return make(Op::kSelect, {condition, on_true, on_false});
}

Value Builder::clamp(Value low, Value x, Value high) {
  const auto spread = [&](Value bound) { return bound.rank() == 0 ? broadcast(bound, x.sizes()) : bound; };
  const Value raised = binary(Op::kMaximum, x, spread(low));
  return binary(Op::kMinimum, raised, spread(high));
}

Value Builder::convert(Value x, ElementType type) {
  return x.type() == type ? x : make({.op = Op::kConvert, .shape = {type}}, {x});
}

Value Builder::bitcast(Value x, ElementType type) {
  const auto reinterpret = [&](Value value, ElementType as) {
    return value.type() == as ? value : make({.op = Op::kBitcast, .shape = {as}}, {value});
  };
  const int from = bit_width(x.type());
  const int to = bit_width(type);
  if (from == to) return reinterpret(x, type);

  const Dims whole(DimsView(x.sizes()).first(x.rank() - (from < to)));
  if (is_complex(type)) {
    const Dims column = concat(x.sizes(), Dims{1});
    const Values parts{reshape(unary(Op::kReal, x), column), reshape(unary(Op::kImag, x), column)};
    const Dims sizes = from < to ? whole : concat(whole, Dims{from / to});
    Value pairs = concatenate(parts, x.rank());
    if (from < to) pairs = reshape(pairs, concat(sizes, Dims{2, to / from}));
    pairs = reshape(bitcast(pairs, real_type(type)), concat(sizes, Dims{2}));
    const Value real = reshape(slice(pairs, pairs.rank() - 1, 0, 1), sizes);
    return binary(Op::kComplex, real, reshape(slice(pairs, pairs.rank() - 1, 1, 2), sizes));
  }

  // Piece i holds the bits from i * narrow upward.
  const int narrow = std::min(from, to);
  const ElementType wide = unsigned_like(from < to ? type : x.type());
  const Shape pieces{wide, concat(whole, Dims{std::max(from, to) / narrow})};
  const Value position = iota(pieces, whole.size());
  Value shift = binary(Op::kMultiply, position, splat_like(position, narrow));
  if (x.type() == ElementType::kTF32 || type == ElementType::kTF32) {  // Its bits are the top ones of four bytes.
    shift = binary(Op::kAdd, shift, splat_like(shift, 32 - bit_width(ElementType::kTF32)));
  }
  if (from < to) {
    const Value placed = binary(Op::kShiftLeft, convert(reinterpret(x, unsigned_like(x.type())), wide), shift);
    return reinterpret(reduce(placed, Scalar{wide}, {x.rank() - 1}, Op::kOr), type);
  }
  Value piece =
      binary(Op::kShiftRightLogical, broadcast(reinterpret(x, wide), pieces.dims, iota_dims(x.rank())), shift);
  if (is_bool(type)) piece = binary(Op::kAnd, piece, splat_like(piece, 1));
  return reinterpret(convert(piece, unsigned_like(type)), type);
}

Value Builder::map(ValuesView inputs, Graph body) { return make_with_body(Op::kMap, inputs, {}, std::move(body))[0]; }

Value Builder::elementwise_like(const Node& model, ValuesView operands) {
  Node node = model;
  node.shape.dims = operands[0].sizes();
  return add(std::move(node), operands);
}

Value Builder::broadcast(Value x, DimsView sizes, DimsView dims) {
  Dims kept;
  for (int d = 0; d < x.rank(); ++d) {
    if (x.sizes()[d] == sizes[dims[d]]) kept.push_back(d);
  }
  Dims targets = pick(dims, kept);
  Dims order = iota_dims(kept.size());
  std::ranges::sort(order, {}, [&](int64_t d) { return targets[d]; });
  x = transpose(reshape(x, pick(x.sizes(), kept)), order);
  if (kept.size() == sizes.size()) return x;
  return make({.op = Op::kBroadcast, .shape = {.dims = Dims(sizes)}, .attributes = Dimensions{pick(targets, order)}},
              {x});
}

Value Builder::reshape(Value x, DimsView sizes) {
  return std::ranges::equal(x.sizes(), sizes) ? x : make({.op = Op::kReshape, .shape = {.dims = Dims(sizes)}}, {x});
}

Value Builder::transpose(Value x, DimsView permutation) {
  return is_iota(permutation) ? x : make(Op::kTranspose, {x}, Dimensions{Dims(permutation)});
}

Value Builder::reverse(Value x, DimsView dims) {
  return dims.empty() ? x : make(Op::kReverse, {x}, Dimensions{Dims(dims)});
}

// Equal slices get equal bounds.
Value Builder::slice(Value x, SliceBounds bounds) {
  bool cuts = false;
  for (int d = 0; d < x.rank(); ++d) {
    const int64_t size = slice_size(bounds.starts[d], bounds.limits[d], bounds.strides[d]);
    if (size <= 1) bounds.strides[d] = 1;
    bounds.limits[d] = bounds.starts[d] + (size - 1) * bounds.strides[d] + 1;
    cuts |= size != x.sizes()[d];
  }
  return cuts ? make(Op::kSlice, {x}, std::move(bounds)) : x;
}

Value Builder::slice(Value x, int64_t dimension, int64_t start, int64_t limit) {
  SliceBounds bounds{Dims(x.rank(), 0), x.sizes(), Dims(x.rank(), 1)};
  bounds.starts[dimension] = start;
  bounds.limits[dimension] = limit;
  return slice(x, std::move(bounds));
}

Value Builder::pad(Value x, Value fill, Padding padding) {
  bool pads = false;
  for (int d = 0; d < x.rank(); ++d) {
    if (x.sizes()[d] <= 1) padding.interior[d] = 0;
    pads |= padding.low[d] || padding.high[d] || padding.interior[d];
  }
  return pads ? make(Op::kPad, {x, fill}, std::move(padding)) : x;
}

Value Builder::concatenate(ValuesView inputs, int64_t dimension) {
  return inputs.size() == 1 ? inputs[0] : make({.op = Op::kConcatenate, .attributes = Along{dimension}}, inputs);
}

Value Builder::dynamic_slice(Value x, ValuesView starts, DimsView sizes) {
  if (std::ranges::equal(x.sizes(), sizes)) return x;
  return make({.op = Op::kDynamicSlice, .shape = {.dims = Dims(sizes)}}, joined({x}, starts));
}

Value Builder::dynamic_update_slice(Value x, Value update, ValuesView starts) {
  return x.shape() == update.shape() ? update : make({.op = Op::kDynamicUpdateSlice}, joined({x, update}, starts));
}

Value Builder::gather(Value x, Value indices, IndexingDims dims, DimsView slice_sizes) {
  return make(Op::kGather, {x, indices}, Gather{std::move(dims), Dims(slice_sizes)});
}

void Builder::append_converted(Values& operands, ValuesView values, const Graph& body) {
  for (size_t i = 0; i < values.size(); ++i) operands.push_back(convert(values[i], body.root(i).type()));
}

Values Builder::make_reduction(Op op, ValuesView inputs, ValuesView inits, Attributes attributes, Graph body) {
  Values operands;
  append_converted(operands, inputs, body);
  append_converted(operands, inits, body);
  return make_with_body(op, operands, std::move(attributes), std::move(body));
}

Values Builder::reduce(ValuesView inputs, ValuesView inits, Dims dims, Graph body) {
  std::ranges::sort(dims);
  return make_reduction(Op::kReduce, inputs, inits, Dimensions{std::move(dims)}, std::move(body));
}

Value Builder::reduce(Value x, Scalar init, Dims dims, Op combiner) {
  return reduce(Values{x}, Values{splat(init)}, std::move(dims), binary_body(combiner, x.type()))[0];
}

Values Builder::reduce_window(ValuesView inputs, ValuesView inits, Window window, Graph body) {
  return make_reduction(Op::kReduceWindow, inputs, inits, std::move(window), std::move(body));
}

Values Builder::scatter(ValuesView inputs, Value indices, ValuesView updates, IndexingDims dims, Graph body,
                        std::optional<int64_t> most_collisions) {
  Values operands;
  append_converted(operands, inputs, body);
  operands.push_back(indices);
  append_converted(operands, updates, body);
  return make_with_body(Op::kScatter, operands, Scatter{std::move(dims), most_collisions}, std::move(body));
}

Value Builder::select_and_scatter(Value x, Value source, Value init, Window window, Graph select, Graph scatter) {
  const ElementType type = scatter.root(0).type();
  Node node{.op = Op::kSelectAndScatter, .attributes = std::move(window)};
  node.bodies.push_back(std::move(select));
  node.bodies.push_back(std::move(scatter));
  return make(std::move(node), {x, convert(source, type), convert(init, type)});
}

Values Builder::sort(ValuesView inputs, int64_t dimension, Graph less) {
  return make_with_body(Op::kSort, inputs, Along{dimension < 0 ? dimension + inputs[0].rank() : dimension},
                        std::move(less));
}

Values Builder::top_k(Value x, int64_t k) { return results(make(Op::kTopK, {x}, TopK{k})); }

Value Builder::dot(Value a, Value b, DotDims dims, ElementType type) {
  return make(Op::kDot, {convert(a, type), convert(b, type)}, std::move(dims));
}

Value Builder::convolution(Value input, Value kernel, Convolution config, ElementType type) {
  return make(Op::kConvolution, {convert(input, type), convert(kernel, type)}, std::move(config));
}

Values Builder::call(int64_t function, ValuesView arguments, std::vector<Shape> results) {
  return add_tuple({.op = Op::kCall, .attributes = Callee{function}}, arguments, std::move(results));
}

Values Builder::while_loop(ValuesView state, Graph condition, Graph step) {
  Node node{.op = Op::kWhile};
  node.bodies.push_back(std::move(condition));
  node.bodies.push_back(std::move(step));
  return results(make(std::move(node), state));
}

Values Builder::conditional(Value index, ValuesView arguments, std::vector<Graph> branches) {
  return results(make({.op = Op::kConditional, .bodies = std::move(branches)}, joined({index}, arguments)));
}

Values Builder::barrier(ValuesView inputs) { return results(make({.op = Op::kBarrier}, inputs)); }

Value Builder::after_all(ValuesView tokens) { return make({.op = Op::kAfterAll}, tokens); }

Values Builder::custom_call(CustomCall call, ValuesView operands, std::vector<Shape> results) {
  return add_tuple({.op = Op::kCustomCall, .attributes = std::move(call)}, operands, std::move(results));
}

Values Builder::inline_graph(const Graph& body, ValuesView arguments) {
  std::vector<Value> copies(body.size());
  const auto copies_of = [&](const NodeIds& ids) {
    Values values;
    for (const NodeId id : ids) values.push_back(copies[id]);
    return values;
  };
  for (NodeId id = 0; id < body.size(); ++id) {
    const Node& node = body[id];
    copies[id] = node.op == Op::kParameter ? arguments[node.position()] : add(node, copies_of(node.operands));
  }
  return copies_of(body.roots);
}

Graph scalar_body(std::span<const ElementType> types, const std::function<Values(Builder&, ValuesView)>& build) {
  Graph graph;
  Builder b(graph);
  Values parameters;
  for (const ElementType type : types) parameters.push_back(b.parameter({type}));
  b.finish(build(b, parameters));
  return graph;
}

Graph binary_body(Op op, ElementType type) {
  const ElementType types[] = {type, type};
  return scalar_body(types, [op](Builder& b, ValuesView x) { return Values{b.binary(op, x[0], x[1])}; });
}

}  // namespace canter::hlo
