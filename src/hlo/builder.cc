#include "hlo/builder.h"

#include <algorithm>

namespace canter::hlo {
namespace {

template <typename T>
std::shared_ptr<const Detail> boxed(T detail) {
  return std::make_shared<const Detail>(std::move(detail));
}

std::vector<Shape> shapes_of(ValuesView values) {
  std::vector<Shape> shapes;
  for (const Value value : values) shapes.push_back(value.shape());
  return shapes;
}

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

Values Builder::results(Value node) {
  if (!node->is_tuple) return {node};
  Values elements;
  for (int64_t i = 0; i < node->tuple.size(); ++i) {
    elements.push_back(add({.op = Op::kElement, .shape = node->tuple[i], .index = i}, {node}));
  }
  return elements;
}

Values Builder::add_tuple(Node node, ValuesView operands, std::vector<Shape> shapes) {
  node.shape = {ElementType::kToken};
  node.is_tuple = true;
  node.tuple = std::move(shapes);
  return results(add(std::move(node), operands));
}

Values Builder::add_variadic(Node node, ValuesView operands, std::vector<Shape> shapes) {
  if (shapes.size() > 1) return add_tuple(std::move(node), operands, std::move(shapes));
  node.shape = shapes[0];
  return {add(std::move(node), operands)};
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
  Shape shape = literal.shape();
  return add({.op = Op::kConstant, .shape = std::move(shape), .detail = boxed(std::move(literal))}, {});
}

Value Builder::splat(Scalar value, DimsView sizes) { return broadcast(constant(Tensor::filled({}, value)), sizes); }

Value Builder::iota(Shape shape, int64_t dimension) {
  return add({.op = Op::kIota, .shape = std::move(shape), .index = dimension}, {});
}

Value Builder::unary(Op op, Value x) {
  return add({.op = op, .shape = x.shape().with_type(result_type(*scalar_op(op), x.type()))}, {x});
}

Value Builder::binary(Op op, Value a, Value b) {
  return add({.op = op, .shape = a.shape().with_type(result_type(*scalar_op(op), a.type()))}, {a, b});
}

Value Builder::fma(Value a, Value b, Value c) { return add({.op = Op::kFma, .shape = a.shape()}, {a, b, c}); }

Value Builder::compare(Direction direction, Value a, Value b, bool total_order) {
  return add({.op = Op::kCompare,
              .shape = a.shape().with_type(ElementType::kBool),
              .detail = boxed(Comparison{direction, total_order && is_float(a.type())})},
             {a, b});
}

Value Builder::select(Value condition, Value on_true, Value on_false) {
  if (condition.rank() == 0) condition = broadcast(condition, on_true.sizes());
  return add({.op = Op::kSelect, .shape = on_true.shape()}, {condition, on_true, on_false});
}

Value Builder::clamp(Value low, Value x, Value high) {
  const auto spread = [&](Value bound) { return bound.rank() == 0 ? broadcast(bound, x.sizes()) : bound; };
  const Value raised = binary(Op::kMaximum, x, spread(low));
  return binary(Op::kMinimum, raised, spread(high));
}

Value Builder::convert(Value x, ElementType type) {
  return x.type() == type ? x : add({.op = Op::kConvert, .shape = x.shape().with_type(type)}, {x});
}

Value Builder::bitcast(Value x, ElementType type) {
  const auto reinterpret = [&](Value value, ElementType as) {
    return value.type() == as ? value : add({.op = Op::kBitcast, .shape = value.shape().with_type(as)}, {value});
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

Value Builder::reduce_precision(Value x, int exponent_bits, int mantissa_bits) {
  return add({.op = Op::kReducePrecision, .shape = x.shape(), .dims = {exponent_bits, mantissa_bits}}, {x});
}

Value Builder::map(ValuesView inputs, Graph body) {
  Node node{.op = Op::kMap, .shape = inputs[0].shape().with_type(body.root(0).type())};
  node.bodies.push_back(std::move(body));
  return add(std::move(node), inputs);
}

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
  return add({.op = Op::kBroadcast, .shape = {x.type(), Dims(sizes)}, .dims = pick(targets, order)}, {x});
}

Value Builder::reshape(Value x, DimsView sizes) {
  return std::ranges::equal(x.sizes(), sizes) ? x : add({.op = Op::kReshape, .shape = {x.type(), Dims(sizes)}}, {x});
}

Value Builder::transpose(Value x, DimsView permutation) {
  if (is_iota(permutation)) return x;
  return add({.op = Op::kTranspose, .shape = {x.type(), pick(x.sizes(), permutation)}, .dims = Dims(permutation)}, {x});
}

Value Builder::reverse(Value x, DimsView dims) {
  return dims.empty() ? x : add({.op = Op::kReverse, .shape = x.shape(), .dims = Dims(dims)}, {x});
}

Value Builder::slice(Value x, SliceBounds bounds) {
  Shape shape = x.shape();
  for (int d = 0; d < x.rank(); ++d) {
    const int64_t length = bounds.limits[d] - bounds.starts[d];
    shape.dims[d] = length == 0 ? 0 : (length - 1) / bounds.strides[d] + 1;
    if (shape.dims[d] <= 1) bounds.strides[d] = 1;
    bounds.limits[d] = bounds.starts[d] + (shape.dims[d] - 1) * bounds.strides[d] + 1;
  }
  if (shape == x.shape()) return x;
  return add({.op = Op::kSlice, .shape = std::move(shape), .detail = boxed(std::move(bounds))}, {x});
}

Value Builder::slice(Value x, int64_t dimension, int64_t start, int64_t limit) {
  SliceBounds bounds{Dims(x.rank(), 0), x.sizes(), Dims(x.rank(), 1)};
  bounds.starts[dimension] = start;
  bounds.limits[dimension] = limit;
  return slice(x, std::move(bounds));
}

Value Builder::pad(Value x, Value fill, Padding padding) {
  Shape shape = x.shape();
  bool pads = false;
  for (int d = 0; d < x.rank(); ++d) {
    if (shape.dims[d] <= 1) padding.interior[d] = 0;
    shape.dims[d] += padding.low[d] + padding.high[d] + (shape.dims[d] - 1) * padding.interior[d];
    pads |= padding.low[d] || padding.high[d] || padding.interior[d];
  }
  if (!pads) return x;
  return add({.op = Op::kPad, .shape = std::move(shape), .detail = boxed(std::move(padding))}, {x, fill});
}

Value Builder::concatenate(ValuesView inputs, int64_t dimension) {
  if (inputs.size() == 1) return inputs[0];
  Shape shape = inputs[0].shape();
  for (const Value input : inputs.subspan(1)) shape.dims[dimension] += input.sizes()[dimension];
  return add({.op = Op::kConcatenate, .shape = std::move(shape), .index = dimension}, inputs);
}

Value Builder::dynamic_slice(Value x, ValuesView starts, DimsView sizes) {
  if (std::ranges::equal(x.sizes(), sizes)) return x;
  return add({.op = Op::kDynamicSlice, .shape = {x.type(), Dims(sizes)}}, joined({x}, starts));
}

Value Builder::dynamic_update_slice(Value x, Value update, ValuesView starts) {
  if (x.shape() == update.shape()) return update;
  return add({.op = Op::kDynamicUpdateSlice, .shape = x.shape()}, joined({x, update}, starts));
}

Value Builder::gather(Value x, Value indices, IndexingDims dims, DimsView slice_sizes) {
  const Dims batch = pick(indices.sizes(), complement(indices.rank(), Dims{dims.index_vector_dim}));
  const Dims window = pick(slice_sizes, complement(x.rank(), concat(dims.collapsed_dims, dims.operand_batching_dims)));
  const Dims order = concat(complement(batch.size() + window.size(), dims.window_dims), dims.window_dims);
  return add({.op = Op::kGather,
              .shape = {x.type(), pick(concat(batch, window), inverse_permutation(order))},
              .dims = Dims(slice_sizes),
              .detail = boxed(std::move(dims))},
             {x, indices});
}

void Builder::append_converted(Values& operands, ValuesView values, const Graph& body) {
  for (size_t i = 0; i < values.size(); ++i) operands.push_back(convert(values[i], body.root(i).type()));
}

Values Builder::add_reduction(Node node, ValuesView inputs, ValuesView inits, const Dims& sizes, Graph body) {
  Values operands;
  append_converted(operands, inputs, body);
  append_converted(operands, inits, body);
  std::vector<Shape> shapes;
  for (size_t i = 0; i < inputs.size(); ++i) shapes.push_back({operands[i].type(), sizes});
  node.bodies.push_back(std::move(body));
  return add_variadic(std::move(node), operands, std::move(shapes));
}

Values Builder::reduce(ValuesView inputs, ValuesView inits, Dims dims, Graph body) {
  std::ranges::sort(dims);
  const Dims sizes = pick(inputs[0].sizes(), complement(inputs[0].rank(), dims));
  return add_reduction({.op = Op::kReduce, .dims = std::move(dims)}, inputs, inits, sizes, std::move(body));
}

Value Builder::reduce(Value x, Scalar init, Dims dims, Op combiner) {
  return reduce(Values{x}, Values{splat(init)}, std::move(dims), binary_body(combiner, x.type()))[0];
}

Values Builder::reduce_window(ValuesView inputs, ValuesView inits, Window window, Graph body) {
  Dims sizes = inputs[0].sizes();
  for (int d = 0; d < sizes.size(); ++d) sizes[d] = window.positions(d, sizes[d]);
  return add_reduction({.op = Op::kReduceWindow, .detail = boxed(std::move(window))}, inputs, inits, sizes,
                       std::move(body));
}

Values Builder::scatter(ValuesView inputs, Value indices, ValuesView updates, IndexingDims dims, Graph body,
                        int64_t collisions) {
  Values operands;
  append_converted(operands, inputs, body);
  std::vector<Shape> shapes = shapes_of(operands);
  operands.push_back(indices);
  append_converted(operands, updates, body);
  Node node{.op = Op::kScatter, .index = collisions, .detail = boxed(std::move(dims))};
  node.bodies.push_back(std::move(body));
  return add_variadic(std::move(node), operands, std::move(shapes));
}

Value Builder::select_and_scatter(Value x, Value source, Value init, Window window, Graph select, Graph scatter) {
  const ElementType type = scatter.root(0).type();
  Node node{.op = Op::kSelectAndScatter, .shape = x.shape().with_type(type), .detail = boxed(std::move(window))};
  node.bodies.push_back(std::move(select));
  node.bodies.push_back(std::move(scatter));
  return add(std::move(node), {x, convert(source, type), convert(init, type)});
}

Values Builder::sort(ValuesView inputs, int64_t dimension, Graph less) {
  Node node{.op = Op::kSort, .index = dimension < 0 ? dimension + inputs[0].rank() : dimension};
  node.bodies.push_back(std::move(less));
  return add_variadic(std::move(node), inputs, shapes_of(inputs));
}

Values Builder::top_k(Value x, int64_t k) {
  Shape shape = x.shape();
  shape.dims.back() = k;
  return add_tuple({.op = Op::kTopK, .index = k}, Values{x}, {shape, shape.with_type(ElementType::kI32)});
}

Value Builder::dot(Value a, Value b, DotDims dims, ElementType type) {
  Dims sizes = pick(a.sizes(), dims.lhs_batch);
  sizes.append(pick(a.sizes(), complement(a.rank(), concat(dims.lhs_batch, dims.lhs_contracting))));
  sizes.append(pick(b.sizes(), complement(b.rank(), concat(dims.rhs_batch, dims.rhs_contracting))));
  return add({.op = Op::kDot, .shape = {type, std::move(sizes)}, .detail = boxed(std::move(dims))},
             {convert(a, type), convert(b, type)});
}

Value Builder::convolution(Value input, Value kernel, Convolution config, ElementType type) {
  const ConvDims& dims = config.dims;
  Dims sizes(input.rank());
  sizes[dims.output_batch] = input.sizes()[dims.input_batch] / config.batch_groups;
  sizes[dims.output_feature] = kernel.sizes()[dims.kernel_output_feature];
  for (int d = 0; d < dims.output_spatial.size(); ++d) {
    sizes[dims.output_spatial[d]] = config.window.positions(d, input.sizes()[dims.input_spatial[d]]);
  }
  return add({.op = Op::kConvolution, .shape = {type, std::move(sizes)}, .detail = boxed(std::move(config))},
             {convert(input, type), convert(kernel, type)});
}

Value Builder::fft(Value x, FftType type, DimsView lengths) {
  Shape shape = x.shape();
  if (type == FftType::kRfft) {
    shape.type = complex_type(x.type());
    shape.dims.back() = lengths.back() == 0 ? 0 : lengths.back() / 2 + 1;
  } else if (type == FftType::kIrfft) {
    shape.type = real_type(x.type());
    shape.dims.back() = lengths.back();
  }
  return add({.op = Op::kFft, .shape = std::move(shape), .dims = Dims(lengths), .detail = boxed(type)}, {x});
}

Value Builder::cholesky(Value a, bool lower) {
  return add({.op = Op::kCholesky, .shape = a.shape(), .index = lower}, {a});
}

Value Builder::triangular_solve(Value a, Value b, TriangularSolve options) {
  return add({.op = Op::kTriangularSolve, .shape = b.shape(), .detail = boxed(options)}, {a, b});
}

Values Builder::call(int64_t function, ValuesView arguments, std::vector<Shape> results) {
  return add_tuple({.op = Op::kCall, .index = function}, arguments, std::move(results));
}

Values Builder::while_loop(ValuesView state, Graph condition, Graph step) {
  Node node{.op = Op::kWhile};
  node.bodies.push_back(std::move(condition));
  node.bodies.push_back(std::move(step));
  return add_tuple(std::move(node), state, shapes_of(state));
}

Values Builder::conditional(Value index, ValuesView arguments, std::vector<Graph> branches) {
  std::vector<Shape> shapes;
  for (const NodeId root : branches[0].roots) shapes.push_back(branches[0][root].shape);
  return add_tuple({.op = Op::kConditional, .bodies = std::move(branches)}, joined({index}, arguments),
                   std::move(shapes));
}

Values Builder::barrier(ValuesView inputs) { return add_tuple({.op = Op::kBarrier}, inputs, shapes_of(inputs)); }

Value Builder::after_all(ValuesView tokens) {
  return add({.op = Op::kAfterAll, .shape = {ElementType::kToken}}, tokens);
}

Values Builder::custom_call(CustomCall call, ValuesView operands, std::vector<Shape> results) {
  return add_tuple({.op = Op::kCustomCall, .detail = boxed(std::move(call))}, operands, std::move(results));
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
    copies[id] = node.op == Op::kParameter ? arguments[node.index] : add(node, copies_of(node.operands));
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
