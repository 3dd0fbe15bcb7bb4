#include "hlo/verify.h"

#include "hlo/builder.h"

namespace canter::hlo {
namespace {

using Shapes = std::vector<Shape>;

Shapes shapes_of(const Graph& graph, std::span<const NodeId> ids) {
  Shapes shapes;
  for (const NodeId id : ids) shapes.push_back(graph[id].shape);
  return shapes;
}

bool has_signature(const Graph& body, const Shapes& parameters, std::span<const Shape> results) {
  return shapes_of(body, body.parameters()) == parameters && std::ranges::equal(shapes_of(body, body.roots), results);
}

Shapes scalars_like(std::span<const Shape> shapes, int copies_of_each = 1) {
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

bool bodies_fit(const Module& module, const Node& node, const Shapes& operands) {
  const Shapes boolean{Shape{ElementType::kBool}};
  switch (node.op) {
    case Op::kMap: return has_signature(node.bodies[0], scalars_like(operands), scalars_like(node.results()));
    case Op::kReduce:
    case Op::kReduceWindow:
    case Op::kAllReduce:
    case Op::kReduceScatter:
    case Op::kScatter: return is_combiner(node.bodies[0], node.results());
    case Op::kSelectAndScatter:
      return has_signature(node.bodies[0], scalars_like({operands.data(), 1}, 2), boolean) &&
             is_combiner(node.bodies[1], node.results());
    case Op::kSort: return has_signature(node.bodies[0], scalars_like(operands, 2), boolean);
    case Op::kCall: return has_signature(module.functions[node.index].graph, operands, node.tuple);
    case Op::kFusion: return has_signature(node.bodies[0], operands, node.results());
    case Op::kWhile:
      return node.tuple == operands && has_signature(node.bodies[0], operands, boolean) &&
             has_signature(node.bodies[1], operands, operands);
    case Op::kConditional:
      return operands[0] == Shape{ElementType::kI32} && std::ranges::all_of(node.bodies, [&](const Graph& branch) {
               return has_signature(branch, {operands.begin() + 1, operands.end()}, node.tuple);
             });
    default: return node.bodies.empty();
  }
}

// The builder holds the shape rules: this builds the node again over stand-ins for its operands.
Values rebuild(Builder& b, const Node& node, const Values& x) {
  const ValuesView all(x);
  const size_t count = node.results().size();
  switch (node.op) {
    case Op::kCompare: return {b.compare(Direction::kEq, x[0], x[1])};
    case Op::kFma: return {b.fma(x[0], x[1], x[2])};
    case Op::kSelect: return {b.select(x[0], x[1], x[2])};
    case Op::kTranspose: return {b.transpose(x[0], node.dims)};
    case Op::kReverse: return {x[0]};
    case Op::kSlice: return {b.slice(x[0], node.as<SliceBounds>())};
    case Op::kPad: return {b.pad(x[0], x[1], node.as<Padding>())};
    case Op::kConcatenate: return {b.concatenate(x, node.index)};
    case Op::kDynamicUpdateSlice: return {x[0]};
    case Op::kGather: return {b.gather(x[0], x[1], node.as<IndexingDims>(), node.dims)};
    case Op::kReduce: return b.reduce(all.first(count), all.subspan(count), node.dims, node.bodies[0]);
    case Op::kReduceWindow:
      return b.reduce_window(all.first(count), all.subspan(count), node.as<Window>(), node.bodies[0]);
    case Op::kScatter: return Values(all.first(count));
    case Op::kSort:
    case Op::kBarrier: return x;
    case Op::kTopK: return b.top_k(x[0], node.index);
    case Op::kDot: return {b.dot(x[0], x[1], node.as<DotDims>(), node.shape.type)};
    case Op::kConvolution: return {b.convolution(x[0], x[1], node.as<Convolution>(), node.shape.type)};
    case Op::kFft: return {b.fft(x[0], node.as<FftType>(), node.dims)};
    default: return scalar_op(node.op) ? Values{b.unary(node.op, x[0])} : Values{};
  }
}

bool result_fits(const Graph& graph, const Node& node, const Shapes& operands) {
  if (family(node.op) == Family::kElementwise) {
    const auto same_sizes = [&](const Shape& shape) { return shape.dims == node.shape.dims; };
    if (!std::ranges::all_of(operands, same_sizes)) return false;
    if (node.op != Op::kMap && operands.size() > 1 && operands.back() != operands[operands.size() - 2]) return false;
  }
  if (family(node.op) == Family::kView && operands[0].type != node.shape.type) return false;
  switch (node.op) {
    case Op::kConstant: return node.as<Tensor>().shape() == node.shape;
    case Op::kReshape: return operands[0].count() == node.shape.count();
    case Op::kBroadcast:
      return std::ranges::is_sorted(node.dims) && pick(node.shape.dims, node.dims) == operands[0].dims;
    case Op::kElement: {
      const Node& tuple = graph[node.operands[0]];
      return node.index < tuple.tuple.size() && tuple.tuple[node.index] == node.shape;
    }
    default: break;
  }
  Graph scratch;
  Builder b(scratch);
  Values stand_ins;
  for (const Shape& shape : operands) stand_ins.push_back(b.parameter(shape));
  const Values rebuilt = rebuild(b, node, stand_ins);
  return rebuilt.empty() || std::ranges::equal(rebuilt, node.results(), {}, &Value::shape);
}

Status verify_graph(const Module& module, const Graph& graph) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    const auto fail = [&](std::string_view what) { return error("{}.{} {}", name(node.op), id, what).at(node.span); };
    if (graph.is_replaced(id)) return fail("has been replaced but not swept");
    for (const NodeId operand : node.operands) {
      if (operand >= id) return fail("comes before its operand");
      if (graph[operand].is_tuple != (node.op == Op::kElement)) return fail("confuses a tuple and an array");
    }
    if (node.op == Op::kParameter && graph.parameters()[node.index] != id) return fail("has the wrong number");
    for (const Graph& body : node.bodies) CANTER_TRY(verify_graph(module, body));
    const Shapes operands = shapes_of(graph, node.operands);
    if (!bodies_fit(module, node, operands)) return fail("has a body of the wrong signature");
    if (!result_fits(graph, node, operands)) return fail("has a result that does not fit its operands");
  }
  return {};
}

}  // namespace

Status verify(const Module& module) {
  for (const Function& function : module.functions) CANTER_TRY(verify_graph(module, function.graph));
  return {};
}

}  // namespace canter::hlo
