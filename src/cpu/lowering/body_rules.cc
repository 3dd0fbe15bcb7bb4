// A kernel can only inline a body of plain data flow. An op whose body holds more, such as a loop or a sort, becomes a
// loop that runs the body once for each element.
#include "cpu/lowering/rules.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Graph;
using hlo::Op;
using hlo::Rewriter;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;

constexpr ElementType kIndex = ElementType::kI64;

Value index(Builder& b, int64_t value, DimsView sizes = {}) { return b.splat(Scalar::from_int(kIndex, value), sizes); }
Value scaled(Builder& b, Value x, int64_t by) { return b.binary(Op::kMultiply, x, index(b, by, x.sizes())); }
Value flat(Builder& b, Value x) { return b.reshape(x, Dims{x.shape().count()}); }
Value element(Builder& b, Value row, Value at) { return b.reshape(b.dynamic_slice(row, Values{at}, Dims{1}), {}); }
Value with_element(Builder& b, Value row, Value at, Value x) {
  return b.dynamic_update_slice(row, flat(b, x), Values{at});
}

// Gives the next values of the flat outputs, from the step's number, those outputs and an element of each input.
using LoopStep = std::function<Values(Builder&, Value number, ValuesView outputs, ValuesView elements)>;

// Runs `step` for each position of `inputs`, which have one shape, in order.
Values for_each_element(Builder& b, ValuesView outputs, ValuesView inputs, const LoopStep& step) {
  Values state{index(b, 0)};
  for (const ValuesView arrays : {outputs, inputs}) {
    for (const Value array : arrays) state.push_back(flat(b, array));
  }
  Graph condition, body;
  Builder test(condition, b.span), next(body, b.span);
  Values tested, now;
  for (const Value part : state) {
    tested.push_back(test.parameter(part.shape()));
    now.push_back(next.parameter(part.shape()));
  }
  test.finish(Values{test.compare(Direction::kLt, tested[0], index(test, inputs[0].shape().count()))});

  const ValuesView rows = ValuesView(now).last(inputs.size());
  Values elements;
  for (const Value row : rows) elements.push_back(element(next, row, now[0]));
  Values roots{next.binary(Op::kAdd, now[0], index(next, 1))};
  roots.append(step(next, now[0], ValuesView(now).subspan(1, outputs.size()), elements));
  roots.append(rows);
  next.finish(roots);

  const Values last = b.while_loop(state, std::move(condition), std::move(body));
  Values results;
  for (size_t i = 0; i < outputs.size(); ++i) results.push_back(b.reshape(last[1 + i], outputs[i].sizes()));
  return results;
}

// Combines each element of `updates` into `totals` at its flat position, unless that is negative.
Values combine_at(Builder& outer, const Graph& body, ValuesView totals, Value positions, ValuesView updates) {
  Values inputs{positions};
  inputs.append(updates);
  return for_each_element(outer, totals, inputs, [&](Builder& b, Value, ValuesView rows, ValuesView elements) {
    const Value at = elements[0];
    Values arguments;
    for (const Value row : rows) arguments.push_back(element(b, row, at));
    // A skipped update must not run the body, which might never end on it.
    std::vector<Graph> branches{body, {}};
    arguments.append(elements.subspan(1));
    Builder skip(branches[1]);
    Values unchanged;
    for (const Value argument : arguments) unchanged.push_back(skip.parameter(argument.shape()));
    skip.finish(ValuesView(unchanged).first(rows.size()));
    const Value is_skipped = b.convert(b.compare(Direction::kLt, at, index(b, 0)), ElementType::kI32);
    Values next = b.conditional(is_skipped, arguments, std::move(branches));
    for (size_t i = 0; i < rows.size(); ++i) next[i] = with_element(b, rows[i], at, next[i]);
    return next;
  });
}

Values map_as_loop(Rewriter& rw, Value x) {
  const Graph& body = x->bodies[0];
  if (fits_in_kernel(body)) return {};
  return for_each_element(rw, Values{rw.splat(Scalar{x.type()}, x.sizes())}, x.operands(),
                          [&](Builder& b, Value number, ValuesView rows, ValuesView elements) {
                            return Values{with_element(b, rows[0], number, b.inline_graph(body, elements)[0])};
                          });
}

Values reduce_as_loop(Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  const Values operands = x.operands();
  const size_t count = x->results().size();
  const Shape& result = x->results()[0];
  Values totals;
  for (const Value init : ValuesView(operands).last(count)) totals.push_back(rw.broadcast(init, result.dims));
  const Value positions = rw.broadcast(rw.reshape(rw.iota({kIndex, {result.count()}}, 0), result.dims),
                                       operands[0].sizes(), complement(operands[0].rank(), x->dimensions()));
  return combine_at(rw, x->bodies[0], totals, positions, ValuesView(operands).first(count));
}

// Gathers each window into dimensions of its own, and reduces those.
Values reduce_window_as_reduce(Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  const auto& window = x->as<Window>();
  const Values operands = x.operands();
  const size_t count = x->results().size();
  const int rank = operands[0].rank();
  Padding padding{window.pad_low, window.pad_high, window.base_dilations};
  for (int64_t& between : padding.interior) --between;
  Values inputs;
  for (size_t i = 0; i < count; ++i) inputs.push_back(rw.pad(operands[i], operands[count + i], padding));

  const Shape all{kIndex, concat(x->results()[0].dims, window.sizes)};
  Value positions = index(rw, 0, all.dims);
  for (int d = 0; d < rank; ++d) {
    const Value along = rw.binary(Op::kAdd, scaled(rw, rw.iota(all, d), window.strides[d]),
                                  scaled(rw, rw.iota(all, rank + d), window.window_dilations[d]));
    positions = rw.binary(Op::kAdd, scaled(rw, positions, inputs[0].sizes()[d]), along);
  }
  const IndexingDims dims{.collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = 2 * rank};
  for (Value& input : inputs) input = rw.gather(flat(rw, input), positions, dims, Dims{1});
  return rw.reduce(inputs, ValuesView(operands).last(count), complement(2 * rank, iota_dims(rank)), x->bodies[0]);
}

// For each element of a scatter's updates, its flat position in an array of `sizes`, or -1 if it falls outside.
Value scatter_positions(Builder& b, const IndexingDims& dims, const Dims& sizes, Value indices, const Shape& all) {
  const Dims scattered = complement(all.dims.size(), dims.window_dims);
  const Dims spanned = complement(sizes.size(), concat(dims.collapsed_dims, dims.operand_batching_dims));
  const Value zero = index(b, 0, all.dims);
  Values coordinates(sizes.size(), zero);
  for (int i = 0; i < spanned.size(); ++i) coordinates[spanned[i]] = b.iota(all, dims.window_dims[i]);
  for (int i = 0; const int64_t d : dims.indices_batching_dims) {
    coordinates[dims.operand_batching_dims[i++]] = b.iota(all, scattered[d - (d > dims.index_vector_dim)]);
  }
  for (int i = 0; i < dims.index_map.size(); ++i) {
    Value start = dims.index_vector_dim < indices.rank() ? b.slice(indices, dims.index_vector_dim, i, i + 1) : indices;
    start = b.broadcast(b.convert(b.reshape(start, pick(all.dims, scattered)), kIndex), all.dims, scattered);
    if (indices.type() == ElementType::kU64) {  // The upper half has just become negative.
      start = b.select(b.compare(Direction::kLt, start, zero), index(b, INT64_MIN, all.dims), start);
    }
    coordinates[dims.index_map[i]] = b.binary(Op::kAdd, coordinates[dims.index_map[i]], start);
  }
  Value position = zero;
  const Value outside = index(b, -1, all.dims);
  for (int d = 0; d < sizes.size(); ++d) {
    const Value at = coordinates[d];
    const Value fits = b.binary(Op::kAnd, b.compare(Direction::kGe, b.binary(Op::kMinimum, at, position), zero),
                                b.compare(Direction::kLt, at, index(b, sizes[d], all.dims)));
    position = b.select(fits, b.binary(Op::kAdd, scaled(b, position, sizes[d]), at), outside);
  }
  return position;
}

Values scatter_as_loop(Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  const Values operands = x.operands();
  const size_t count = x->results().size();
  const Value positions =
      scatter_positions(rw, x->indexing(), operands[0].sizes(), operands[count], {kIndex, operands.back().sizes()});
  return combine_at(rw, x->bodies[0], ValuesView(operands).first(count), positions, ValuesView(operands).last(count));
}

using enum hlo::Numerics;

constexpr hlo::Rule kRules[] = {
    {"map-as-loop", {Op::kMap}, kExact, map_as_loop},
    {"reduce-as-loop", {Op::kReduce}, kExact, reduce_as_loop},
    {"reduce-window-as-reduce", {Op::kReduceWindow}, kExact, reduce_window_as_reduce},
    {"scatter-as-loop", {Op::kScatter}, kExact, scatter_as_loop},
};

}  // namespace

bool fits_in_kernel(const Graph& body) {
  for (hlo::NodeId id = 0; id < body.size(); ++id) {
    const hlo::Node& node = body[id];
    if (!is_per_element(node.op) && (node.op != Op::kReduce || node.is_tuple)) return false;
  }
  return true;
}

std::span<const hlo::Rule> body_rules() { return kRules; }

}  // namespace canter::cpu
