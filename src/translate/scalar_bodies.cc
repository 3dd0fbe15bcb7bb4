// A scalar body in HLO sees nothing but elements of its op's inputs. So a run-time scalar that it captures becomes one
// more input, with that value everywhere, and the extra result is dropped. An op whose body captures more becomes a
// loop.
#include "hlo/element_loops.h"
#include "stablehlo/accessors.h"
#include "translate/lower.h"

namespace canter::translate {
namespace {

using hlo::Builder;
using hlo::Graph;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;
using stablehlo::OpKind;

// `arrays`, and then each captured scalar spread to their size.
Values extended(Builder& b, ValuesView arrays, ValuesView captured) {
  Values all(arrays);
  for (const Value scalar : captured) all.push_back(b.broadcast(scalar, arrays[0].sizes()));
  return all;
}

// A body whose parameter i is like the parameter `sources[i]` of `body`. Of two with one source, the first is used.
Graph rewired(const Graph& body, DimsView sources, size_t passed_through) {
  Graph graph;
  Builder b(graph);
  Values arguments(body.parameters().size());
  for (const int64_t source : sources) {
    const Value parameter = b.parameter(body[body.parameters()[source]].shape);
    if (!arguments[source]) arguments[source] = parameter;
  }
  Values roots = b.inline_graph(body, arguments);
  roots.append(ValuesView(arguments).last(passed_through));
  b.finish(roots);
  return graph;
}

// From (a..., b..., captured...) -> (r...) to (a..., captured..., b..., captured...) -> (r..., captured...).
Graph combiner(Graph body, int64_t inputs, int64_t captured) {
  if (captured == 0) return body;
  const Dims all = iota_dims(2 * inputs + captured);
  const DimsView positions(all);
  return rewired(body, concat(concat(positions.first(inputs), positions.last(captured)), positions.subspan(inputs)),
                 captured);
}

// A comparator takes each input twice in a row.
Graph comparator(Graph body, int64_t inputs, int64_t captured) {
  if (captured == 0) return body;
  Dims sources = iota_dims(2 * inputs);
  for (int64_t i = 0; i < 2 * captured; ++i) sources.push_back(2 * inputs + i / 2);
  return rewired(body, sources, 0);
}

// As the types of a body's first parameters.
Values converted(Builder& b, ValuesView arrays, const Graph& body) {
  Values all;
  for (const Value array : arrays) all.push_back(b.convert(array, body[body.parameters()[all.size()]].shape.type));
  return all;
}

Values lower_to_loops(Builder& b, const stablehlo::Op& op, ValuesView operands, std::span<const Graph> bodies,
                      ValuesView captured) {
  const Graph& body = bodies[0];
  if (op.kind() == OpKind::kMap) return {map_in_loop(b, operands, body, captured)};
  if (op.kind() == OpKind::kSort) return sort_in_loop(b, operands, stablehlo::sort_dimension(op), body, captured);
  if (op.kind() == OpKind::kSelectAndScatter) {
    const Values scattered = converted(b, operands.subspan(1), bodies[1]);
    return {select_and_scatter_in_loop(b, converted(b, operands.first(1), body)[0], scattered[0], scattered[1],
                                       stablehlo::window(op), body, bodies[1], captured)};
  }
  const size_t n = op.results().size();
  const Values inputs = converted(b, operands.first(n), body), others = converted(b, operands.last(n), body);
  if (op.kind() == OpKind::kReduce)
    return reduce_in_loop(b, inputs, others, Dims(op.dims("dimensions")), body, captured);
  if (op.kind() == OpKind::kReduceWindow)
    return reduce_window_in_loop(b, inputs, others, stablehlo::window(op), body, captured);
  return scatter_in_loop(b, inputs, operands[n], others, stablehlo::indexing_dims(op), body, captured);
}

}  // namespace

Values lower_op_with_scalar_bodies(Builder& b, const stablehlo::Op& op, ValuesView operands, std::vector<Graph> bodies,
                                   ValuesView captured) {
  const auto fits_in_input = [&](Value value) {
    return value.rank() == 0 && value.type() != ElementType::kToken && op.kind() != OpKind::kSelectAndScatter;
  };
  if (!std::ranges::all_of(captured, fits_in_input)) return lower_to_loops(b, op, operands, bodies, captured);
  const size_t n = op.results().size(), k = captured.size();
  Graph& body = bodies[0];
  Values results;
  if (op.kind() == OpKind::kMap) {
    results = {b.map(extended(b, operands, captured), std::move(body))};
  } else if (op.kind() == OpKind::kSelectAndScatter) {
    results = {b.select_and_scatter(operands[0], operands[1], operands[2], stablehlo::window(op), std::move(body),
                                    std::move(bodies[1]))};
  } else if (op.kind() == OpKind::kSort) {
    results = b.sort(extended(b, operands, captured), stablehlo::sort_dimension(op), comparator(std::move(body), n, k));
  } else {
    const Values inputs = extended(b, operands.first(n), captured);
    const Values others = extended(b, operands.last(n), captured);
    Graph combine = combiner(std::move(body), n, k);
    if (op.kind() == OpKind::kReduce) {
      results = b.reduce(inputs, others, Dims(op.dims("dimensions")), std::move(combine));
    } else if (op.kind() == OpKind::kReduceWindow) {
      results = b.reduce_window(inputs, others, stablehlo::window(op), std::move(combine));
    } else {
      results = b.scatter(inputs, operands[n], others, stablehlo::indexing_dims(op), std::move(combine),
                          op.flag("unique_indices") ? std::optional<int64_t>(1) : std::nullopt);
    }
  }
  results.resize(n);
  return results;
}

}  // namespace canter::translate
