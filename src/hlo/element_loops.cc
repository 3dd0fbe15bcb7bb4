#include "hlo/element_loops.h"

namespace canter::hlo {
namespace {

constexpr ElementType kIndex = ElementType::kI64;

Value index(Builder& b, int64_t value, DimsView sizes = {}) { return b.splat(Scalar::from_int(kIndex, value), sizes); }
Value scaled(Builder& b, Value x, int64_t by) { return b.binary(Op::kMultiply, x, index(b, by, x.sizes())); }
Value flat(Builder& b, Value x) { return b.reshape(x, Dims{x.shape().count()}); }
Value element(Builder& b, Value row, Value at) { return b.reshape(b.dynamic_slice(row, Values{at}, Dims{1}), {}); }
Value with_element(Builder& b, Value row, Value at, Value x) {
  return b.dynamic_update_slice(row, flat(b, x), Values{at});
}

Values joined(ValuesView first, ValuesView second) {
  Values all(first);
  all.append(second);
  return all;
}

// A loop that runs while the first part of its state is below `limit`. `step` gives the next values of the first few
// parts, and the others stay as they are.
Values while_below(Builder& b, int64_t limit, ValuesView state,
                   const std::function<Values(Builder&, ValuesView)>& step) {
  Graph condition, body;
  Builder test(condition, b.span), next(body, b.span);
  Values tested, now;
  for (const Value part : state) {
    tested.push_back(test.parameter(part.shape()));
    now.push_back(next.parameter(part.shape()));
  }
  test.finish(Values{test.compare(Direction::kLt, tested[0], index(test, limit))});
  const Values changed = step(next, now);
  next.finish(joined(changed, ValuesView(now).subspan(changed.size())));
  return b.while_loop(state, std::move(condition), std::move(body));
}

// Gives the next values of the flat outputs, from the step's number, those outputs, and an element of each input
// followed by the captured values.
using LoopStep = std::function<Values(Builder&, Value number, ValuesView outputs, ValuesView elements)>;

// Runs `step` for each position of `inputs`, which have one shape, in order.
Values for_each_element(Builder& b, ValuesView outputs, ValuesView inputs, ValuesView captured, const LoopStep& step) {
  if (inputs[0].shape().count() == 0 || outputs[0].shape().count() == 0) return Values(outputs);
  Values state{index(b, 0)};
  for (const ValuesView arrays : {outputs, inputs}) {
    for (const Value array : arrays) state.push_back(flat(b, array));
  }
  state.append(captured);
  const Values last = while_below(b, inputs[0].shape().count(), state, [&](Builder& next, ValuesView now) {
    Values elements;
    for (const Value row : now.subspan(1 + outputs.size(), inputs.size()))
      elements.push_back(element(next, row, now[0]));
    elements.append(now.last(captured.size()));
    Values roots{next.binary(Op::kAdd, now[0], index(next, 1))};
    roots.append(step(next, now[0], now.subspan(1, outputs.size()), elements));
    return roots;
  });
  Values results;
  for (size_t i = 0; i < outputs.size(); ++i) results.push_back(b.reshape(last[1 + i], outputs[i].sizes()));
  return results;
}

// Combines each element of `updates` into `totals` at its flat position, unless that is negative.
Values combine_at(Builder& outer, const Graph& body, ValuesView totals, Value positions, ValuesView updates,
                  ValuesView captured) {
  Values inputs{positions};
  inputs.append(updates);
  return for_each_element(
      outer, totals, inputs, captured, [&](Builder& b, Value, ValuesView rows, ValuesView elements) {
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

Value positions_of(Builder& b, const Shape& shape) {
  return b.reshape(b.iota({kIndex, {shape.count()}}, 0), shape.dims);
}

Value gather_elements(Builder& b, Value x, Value positions) {
  const IndexingDims dims{.collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = positions.rank()};
  return b.gather(flat(b, x), positions, dims, Dims{1});
}

Dims window_positions(const Window& window, Dims sizes) {
  for (int d = 0; d < sizes.size(); ++d) sizes[d] = window.positions(d, sizes[d]);
  return sizes;
}

// One pass of a merge sort over rows of `length`, which lie one after another. `order` has the positions of their
// elements, sorted within each run of `width`, and the result within each of twice that. `arrays` are the flat inputs
// and then the captured values.
Value merge_runs(Builder& outer, int64_t length, Value width, Value order, const Graph& less, size_t inputs,
                 ValuesView arrays) {
  enum Part : uint8_t { kNext, kLeft, kRight, kMiddle, kEnd, kRowEnd, kMerged, kOrder, kWidth, kArrays };
  Values state(kMerged, index(outer, 0));
  state.append(Values{order, order, width});
  state.append(arrays);
  return while_below(outer, order.shape().count(), state, [&](Builder& b, ValuesView now) {
    const auto plus = [&](Value x, Value y) { return b.binary(Op::kAdd, x, y); };
    const Value next = now[kNext], one = index(b, 1);
    const Value row_end =
        b.select(b.compare(Direction::kEq, next, now[kRowEnd]), plus(next, index(b, length)), now[kRowEnd]);
    const Value starts = b.compare(Direction::kEq, next, now[kEnd]);
    const auto end_of_run = [&](Value begin) { return b.binary(Op::kMinimum, plus(begin, now[kWidth]), row_end); };
    const Value middle = b.select(starts, end_of_run(next), now[kMiddle]), end = end_of_run(middle);
    const Value left = b.select(starts, next, now[kLeft]), right = b.select(starts, middle, now[kRight]);

    // Once a run is used up, the head of the other is compared with itself, and is taken whatever comes of that.
    const Value has_left = b.compare(Direction::kLt, left, middle), has_right = b.compare(Direction::kLt, right, end);
    const Value first = element(b, now[kOrder], b.select(has_left, left, right));
    const Value second = element(b, now[kOrder], b.select(has_right, right, left));
    Values arguments;
    for (const Value input : now.subspan(kArrays, inputs))
      arguments.append(Values{element(b, input, second), element(b, input, first)});
    arguments.append(now.subspan(kArrays + inputs));
    const Value is_less = b.inline_graph(less, arguments)[0];
    const Value takes_right = b.binary(Op::kAnd, has_right, b.binary(Op::kOr, is_less, b.unary(Op::kNot, has_left)));
    return Values{plus(next, one),
                  b.select(takes_right, left, plus(left, one)),
                  b.select(takes_right, plus(right, one), right),
                  middle,
                  end,
                  row_end,
                  with_element(b, now[kMerged], next, b.select(takes_right, second, first))};
  })[kMerged];
}

}  // namespace

Value map_in_loop(Builder& b, ValuesView inputs, const Graph& body, ValuesView captured) {
  const auto step = [&](Builder& next, Value number, ValuesView rows, ValuesView elements) {
    return Values{with_element(next, rows[0], number, next.inline_graph(body, elements)[0])};
  };
  return for_each_element(b, Values{b.splat(Scalar{body.root(0).type()}, inputs[0].sizes())}, inputs, captured,
                          step)[0];
}

Values reduce_in_loop(Builder& b, ValuesView inputs, ValuesView inits, const Dims& dims, const Graph& body,
                      ValuesView captured) {
  const Dims kept = complement(inputs[0].rank(), dims), sizes = pick(inputs[0].sizes(), kept);
  Values totals;
  for (const Value init : inits) totals.push_back(b.broadcast(init, sizes));
  const Value positions = b.broadcast(positions_of(b, totals[0].shape()), inputs[0].sizes(), kept);
  return combine_at(b, body, totals, positions, inputs, captured);
}

Values gather_windows(Builder& b, ValuesView inputs, ValuesView fills, const Window& window) {
  const int rank = inputs[0].rank();
  Padding padding{window.pad_low, window.pad_high, window.base_dilations};
  for (int64_t& between : padding.interior) --between;
  Values padded;
  for (size_t i = 0; i < inputs.size(); ++i) padded.push_back(b.pad(inputs[i], fills[i], padding));

  const Shape all{kIndex, concat(window_positions(window, inputs[0].sizes()), window.sizes)};
  Value positions = index(b, 0, all.dims);
  for (int d = 0; d < rank; ++d) {
    const Value along = b.binary(Op::kAdd, scaled(b, b.iota(all, d), window.strides[d]),
                                 scaled(b, b.iota(all, rank + d), window.window_dilations[d]));
    positions = b.binary(Op::kAdd, scaled(b, positions, padded[0].sizes()[d]), along);
  }
  for (Value& input : padded) input = gather_elements(b, input, positions);
  return padded;
}

Values reduce_window_in_loop(Builder& b, ValuesView inputs, ValuesView inits, const Window& window, const Graph& body,
                             ValuesView captured) {
  const int rank = inputs[0].rank();
  if (const Dims sizes = window_positions(window, inputs[0].sizes()); product(sizes) == 0) {
    Values nothing;
    for (const Value init : inits) nothing.push_back(b.broadcast(init, sizes));
    return nothing;
  }
  return reduce_in_loop(b, gather_windows(b, inputs, inits, window), inits, complement(2 * rank, iota_dims(rank)), body,
                        captured);
}

Values scatter_in_loop(Builder& b, ValuesView inputs, Value indices, ValuesView updates, const IndexingDims& dims,
                       const Graph& body, ValuesView captured) {
  const Value positions = scatter_positions(b, dims, inputs[0].sizes(), indices, {kIndex, updates[0].sizes()});
  return combine_at(b, body, inputs, positions, updates, captured);
}

Graph position_chooser(const Graph& select, ElementType position_type, Span span) {
  Graph chooser;
  Builder b(chooser, span);
  Values p;
  for (size_t i = 0; i < select.parameters().size(); ++i) {
    p.push_back(b.parameter(select[select.parameters()[i]].shape));
    if (i < 2) p.push_back(b.parameter({position_type}));
  }
  const Value zero = b.splat(Scalar{position_type});
  const Value wins = b.inline_graph(select, joined(Values{p[0], p[2]}, ValuesView(p).subspan(4)))[0];
  const Value stays = b.binary(Op::kAnd, b.compare(Direction::kGe, p[1], zero), wins);
  const Value keep = b.binary(Op::kOr, stays, b.compare(Direction::kLt, p[3], zero));
  b.finish(Values{b.select(keep, p[0], p[2]), b.select(keep, p[1], p[3])});
  return chooser;
}

Value select_and_scatter_in_loop(Builder& b, Value x, Value source, Value init, const Window& window,
                                 const Graph& select, const Graph& scatter, ValuesView captured) {
  const Values inputs{x, positions_of(b, x.shape())}, inits{b.splat(Scalar{x.type()}), index(b, -1)};
  const Value selected =
      reduce_window_in_loop(b, inputs, inits, window, position_chooser(select, kIndex, b.span), captured)[1];
  return combine_at(b, scatter, Values{b.broadcast(init, x.sizes())}, selected, Values{source}, captured)[0];
}

Values sort_in_loop(Builder& b, ValuesView inputs, int64_t dimension, const Graph& less, ValuesView captured) {
  const int64_t length = inputs[0].sizes()[dimension], count = inputs[0].shape().count();
  if (count == 0) return Values(inputs);
  const Dims to_rows = concat(complement(inputs[0].rank(), Dims{dimension}), Dims{dimension});
  Values rows;
  for (const Value input : inputs) rows.push_back(flat(b, b.transpose(input, to_rows)));
  const Values state = joined(Values{index(b, 1), b.iota({kIndex, {count}}, 0)}, joined(rows, captured));
  const Value order = while_below(b, length, state, [&](Builder& pass, ValuesView now) {
    return Values{scaled(pass, now[0], 2),
                  merge_runs(pass, length, now[0], now[1], less, inputs.size(), now.subspan(2))};
  })[1];
  for (Value& row : rows) {
    const Value sorted = b.reshape(gather_elements(b, row, order), pick(inputs[0].sizes(), to_rows));
    row = b.transpose(sorted, inverse_permutation(to_rows));
  }
  return rows;
}

}  // namespace canter::hlo
