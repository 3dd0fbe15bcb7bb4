// Idioms of programs with state: small changes of a large array, and loops over scalars, boards and matrices.

#include "differential/generator.h"

namespace canter::differential {
namespace {

using enum ElementType;
using Sees = Writer::Sees;

constexpr int64_t kRows = 8, kColumns = 40;

// `x` with one element for each row combined with another, or skipped.
Var scatter_by_row(Generator& g, const Var& x, const Var& updates, bool adds) {
  const Shape element{x.type()};
  const std::string body = g.region({element, element}, Sees::kNothing,
                                    [&](const Vars& p) { return Vars{adds ? g.binary("add", p[0], p[1]) : p[1]}; });
  const Var columns = g.indices({g.index_type(), {kRows, 1}}, kColumns - 1);
  return g.emit("scatter", {x, columns, updates}, {x.shape},
                "scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [1], input_batching_dims = [0], "
                "scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], index_vector_dim = 1>",
                {body})[0];
}

Var paste(Generator& g, const Var& x, const Var& part) {
  const Shape index{g.index_type()};
  return g.move("dynamic_update_slice", {x, part, g.indices(index, kRows), g.indices(index, kColumns)}, 2, x.dims());
}

Vars guarded_updates(Generator& g, const Var& x) {
  const Var array = g.fitted(x, {x.type(), {kRows, kColumns}});
  Var changed = array;
  for (int64_t i = g.random.between(1, 3); i > 0; --i) {
    changed = g.one_in(2) ? paste(g, changed, g.any({x.type(), {2, 3}}))
                          : scatter_by_row(g, changed, g.any({x.type(), {kRows}}), false);
  }
  const Var condition = g.one_in(2)   ? g.broadcast(g.any({kBool}), array.dims())
                        : g.one_in(3) ? g.any(array.shape.with_type(kBool))
                                      : g.broadcast(g.any({kBool, {kRows}}), array.dims(), Dims{0});
  return {g.one_in(2) ? g.select(condition, changed, array) : g.select(condition, array, changed)};
}

std::string sum_body(Generator& g, ElementType type) {
  const Shape element{type};
  return g.region({element, element}, Sees::kNothing, [&](const Vars& p) { return Vars{g.binary("add", p[0], p[1])}; });
}

// Many updates that are added to a few rows: short or long, with one index or two, and alone or in a batch of tables.
Vars segment_sum(Generator& g, const Var& x) {
  const ElementType type = g.random.among({kF16, kF32, kF32, kF64, kF64, kC64, kC128});
  const int64_t batches = g.random.among({1, 1, 2, 9}), width = g.random.among({1, 1, 2, 3, 4, 7});
  const int64_t count = g.is_large() ? 40'000 / batches : g.random.between(65, 200), parts = g.random.between(1, 2);
  const int64_t rows = g.random.among({1, 3, 20});
  Var indices = g.indices({g.index_type(), {count, parts}}, rows - 1);
  if (g.one_in(3)) {
    const Var positions = g.iota({kI32, indices.dims()}, 0);
    const int64_t run = 1 + count / (rows + 1);
    indices = g.binary("divide", positions, g.number(static_cast<double>(run), positions.shape));
  }
  const std::string body = sum_body(g, type);
  const Var table = g.bounded(g.fitted(x, {type, {batches, rows, 2, width}}), 8);
  const Var updates = g.bounded(g.any({type, {count, batches, parts == 2 ? 1 : 2, width}}), 8);
  return g.emit(
      "scatter", {table, indices, updates}, {table.shape},
      fmt::format(
          "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [1, 2, 3], inserted_window_dims = [1], "
          "scatter_dims_to_operand_dims = [{}], index_vector_dim = 1>",
          parts == 2 ? "1, 2" : "1"),
      {body});
}

// The same under `vmap`, where each table has its own indices.
Vars batched_segment_sum(Generator& g, const Var& x) {
  const ElementType type = g.random.among({kBF16, kF32, kF64, kC64});
  const int64_t count = g.random.between(65, 80), rows = g.random.among({1, 3, 20}), width = g.random.between(8, 9);
  const Var table = g.bounded(g.fitted(x, {type, {2, rows, width}}), 3);
  const Var indices = g.indices({g.index_type(), {2, count, 1}}, rows - 1);
  const Var updates = g.bounded(g.any({type, {2, count, width}}), 3);
  return g.emit("scatter", {table, indices, updates}, {table.shape},
                "scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = [2], inserted_window_dims = [1], "
                "input_batching_dims = [0], scatter_indices_batching_dims = [0], scatter_dims_to_operand_dims = [1], "
                "index_vector_dim = 2>",
                {sum_body(g, type)});
}

// Picks a label's logit from each row, and scatters those into zeros as its gradient does.
Vars one_in_each_row(Generator& g, const Var& x) {
  const Shape column{kI32, {kRows, 1}};
  const Var places = g.emit("concatenate", {g.iota(column, 0), g.indices(column, kColumns - 1)},
                            Shape{kI32, {kRows, 2}}, "dimension = 1 : i64");
  const Var picked = g.move("gather", {g.fitted(x, {x.type(), {kRows, kColumns}}), places}, 1, {kRows},
                            "dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0, 1], start_index_map = "
                            "[0, 1], index_vector_dim = 1>, slice_sizes = array<i64: 1, 1>");
  return {scatter_by_row(g, g.splat(Scalar{x.type()}, {kRows, kColumns}), picked, true)};
}

// As the gradient of a strided slice is.
Vars dilated_rows(Generator& g, const Var& x) {
  const Var rows = g.fitted(x, {x.type(), {g.random.between(12, 14), g.random.between(44, 50)}});
  return {g.pad(rows, {g.random.between(0, 1), g.random.between(0, 4)}, {0, g.random.between(-1, 3)},
                {0, g.random.between(1, 3)})};
}

// Boards of a game, which are combined many to a lane.
Vars bitboards(Generator& g, const Var& x) {
  const Shape shape{kBool, {3, 128}};
  const Var board = g.move("optimization_barrier", {g.fitted(x, shape)}, 1, shape.dims);
  const Var turn = g.broadcast(g.any({kBool, {3}}), shape.dims, Dims{0});
  const Var moved = g.binary(g.random.among({"and", "or", "xor"}), g.emit("not", {board}, shape), g.new_value(shape));
  return {g.move("optimization_barrier", {g.select(turn, moved, board)}, 1, shape.dims)};
}

// A loop of a few steps around `step`, which gets the counter and the rest of the state.
Vars counted_loop(Generator& g, Vars state, const Var& limit, const std::function<Vars(const Var&, Vars)>& step) {
  state.push_back(g.number(0, limit.shape));
  const std::string test =
      g.region(shapes_of(state), Sees::kAll, [&](const Vars& p) { return Vars{g.compare("LT", p.back(), limit)}; });
  const std::string body = g.region(shapes_of(state), Sees::kAll, [&](const Vars& p) {
    Vars next = step(p.back(), {p.begin(), p.end() - 1});
    next.push_back(g.binary("add", p.back(), g.number(1, limit.shape)));
    return next;
  });
  Vars results = g.emit("while", state, shapes_of(state), "", {test, body});
  results.pop_back();
  return results;
}

// Zeros with a few whole numbers, none of them -0.
Var sparse_array(Generator& g, const Shape& shape, const Var& counter, int depth) {
  const Var zeros = g.number(0, shape);
  const auto part = [&](const Dims& sizes) {
    return g.binary("add", g.broadcast(g.convert(counter, shape.type), sizes), g.iota({shape.type, sizes}, 0));
  };
  switch (g.random.between(0, depth > 0 ? 4 : 2)) {
    case 0: return paste(g, zeros, part({2, 3}));
    case 1: return scatter_by_row(g, zeros, part({kRows}), true);
    case 2:
      return g.emit(
          "pad", {part({1, 2}), g.number(0, {shape.type})}, shape,
          fmt::format("edge_padding_low = {}, edge_padding_high = {}, interior_padding = {}", index_array(Dims{1, 3}),
                      index_array(Dims{kRows - 2, kColumns - 5}), index_array(Dims(2))));
    case 3: {
      const Var first = sparse_array(g, shape, counter, depth - 1);
      return g.binary("add", first, sparse_array(g, shape, counter, depth - 1));
    }
    default: break;
  }
  std::vector<std::string> branches(2);
  for (std::string& text : branches)
    text = g.region({}, Sees::kAll, [&](const Vars&) { return Vars{sparse_array(g, shape, counter, 0)}; });
  return g.emit("case", {g.binary("and", counter, g.number(1, counter.shape))}, {shape}, "", branches)[0];
}

Vars sparse_sums(Generator& g, const Var& x) {
  if (g.depth() > 0) return {};
  const Shape shape{g.random.among({kF32, kF64, kI32}), {kRows, kColumns}};
  const Var start = g.one_in(2) ? g.number(0, shape) : g.bounded(g.fitted(x, shape), 100);
  const Var limit = g.number(static_cast<double>(g.random.between(0, 12)), {kI32});
  return counted_loop(g, {start}, limit, [&](const Var& counter, Vars state) {
    for (int64_t i = g.random.between(1, 2); i > 0; --i) {
      const Var term = sparse_array(g, shape, counter, 1);
      state[0] = g.one_in(2) ? g.binary("add", state[0], term) : g.binary("add", term, state[0]);
    }
    return state;
  });
}

// Steps of a regression on a tall matrix.
Vars matvecs_in_loop(Generator& g, const Var& x) {
  if (g.depth() > 0) return {};
  const Shape tall{kF32, {200, g.random.between(2, 6)}}, weights{kF32, {tall.dims[1]}};
  const auto times = [&](const Var& matrix, const Var& vector, int along, const Shape& result) {
    return g.emit("dot_general", {matrix, vector}, result,
                  fmt::format("dot_dimension_numbers = #stablehlo.dot<lhs_contracting_dimensions = [{}], "
                              "rhs_contracting_dimensions = [0]>",
                              along));
  };
  const Var matrix = g.convert(g.fitted(x, tall.with_type(kI4)), kF32);
  return counted_loop(g, {g.convert(g.any(weights.with_type(kI4)), kF32)}, g.number(9, {kI32}),
                      [&](const Var&, const Vars& state) {
                        const Var gradient = times(matrix, times(matrix, state[0], 1, {kF32, {200}}), 0, weights);
                        return Vars{g.convert(g.convert(g.convert(gradient, kI32), kI4), kF32)};
                      });
}

// A program as a C programmer would write it. Its state is a table and some integers of the table's type.
Vars statements(Generator& g, Vars state, int depth) {
  const Shape number{state[0].type()};
  const auto some = [&]() -> Var& { return state[g.random.between(1, std::ssize(state) - 1)]; };
  const auto index = [&] {
    Var i = g.binary("remainder", some(), g.number(50, number));
    if (g.one_in(2)) return i;
    return g.select(g.compare("LT", i, g.number(0, number)), g.binary("add", i, g.number(kColumns, number)), i);
  };
  Var stale = state[0];
  for (int64_t left = g.random.between(2, 5); left > 0; --left) {
    switch (g.random.between(0, depth > 0 ? 7 : 4)) {
      case 0: {
        const Var read =
            g.move("dynamic_slice", {g.one_in(4) ? stale : state[0], index()}, 1, {1}, "slice_sizes = array<i64: 1>");
        some() = g.reshape(read, {});
        break;
      }
      case 1:
        stale = state[0];
        state[0] = g.move("dynamic_update_slice", {stale, g.reshape(some(), {1}), index()}, 2, stale.dims());
        break;
      case 2: {
        const std::string body = g.region({number, number}, Sees::kNothing,
                                          [&](const Vars& p) { return Vars{g.binary("add", p[0], p[1])}; });
        state[0] = g.emit("scatter", {state[0], g.reshape(index(), {1}), some()}, {state[0].shape},
                          "scatter_dimension_numbers = #stablehlo.scatter<inserted_window_dims = [0], "
                          "scatter_dims_to_operand_dims = [0], index_vector_dim = 0>",
                          {body})[0];
        break;
      }
      case 3:
      case 4: {
        const char* op = g.random.among({"add", "subtract", "multiply", "divide", "remainder", "xor", "or", "maximum",
                                         "minimum", "shift_left", "shift_right_logical", "shift_right_arithmetic"});
        const Var& left_side = some();
        const Var value =
            g.binary(op, left_side, g.one_in(2) ? some() : g.number(g.random.among({-1, 0, 3, 7, 40}), number));
        some() = value;
        break;
      }
      case 5: {
        const Var trips = g.binary("and", some(), g.number(3, number));
        state = counted_loop(g, state, trips,
                             [&](const Var&, Vars inner) { return statements(g, std::move(inner), depth - 1); });
        break;
      }
      default: {
        const Var choice = g.convert(g.binary("remainder", some(), g.number(3, number)), kI32);
        std::vector<std::string> branches(g.random.between(2, 3));
        for (std::string& text : branches)
          text = g.region({}, Sees::kAll, [&](const Vars&) { return statements(g, state, depth - 1); });
        state = g.emit("case", {choice}, shapes_of(state), "", branches);
      }
    }
  }
  return state;
}

Vars scalar_program(Generator& g, const Var& x) {
  if (g.depth() > 0) return {};
  const ElementType type = g.random.among({kI8, kU16, kI32, kI32, kU32, kI64, kI64, kU64});
  Vars state{g.fitted(x, {type, {g.one_in(4) ? 6 : kColumns}})};
  for (int64_t i = g.random.between(2, 12); i > 0; --i) state.push_back(g.new_value({type}));
  return counted_loop(g, state, g.number(9, {type}), [&](const Var& counter, Vars inner) {
    inner[1] = g.binary("add", inner[1], counter);
    return statements(g, std::move(inner), 2);
  });
}

// Stacks rows into splats, as `scan` does. Some loops miss a row or a column, or read what they stack into.
Vars stacked_rows(Generator& g, const Var& x) {
  const Shape index{g.random.among({kI32, kI64, kU32})}, row{x.type(), {1, g.one_in(6) ? kColumns - 1 : kColumns}};
  const Var splat = g.number(1, {x.type(), {kRows, kColumns}}), first = g.fitted(x, row), zero = g.number(0, index);
  const Var steps = g.number(g.one_in(6) ? kRows - 1 : kRows, index);
  return counted_loop(g, {splat, splat}, steps, [&](const Var& counter, Vars state) {
    for (Var& stack : state) {
      const int64_t shift = g.random.among({0, 0, 0, 1});
      const Var at = g.one_in(2)
                         ? g.binary("add", counter, g.number(static_cast<double>(shift), index))
                         : g.binary("subtract", g.number(static_cast<double>(kRows - 1 + shift), index), counter);
      const Var part = g.one_in(6) ? g.move("dynamic_slice", {g.random.one_of(state), counter, zero}, 1, row.dims,
                                            "slice_sizes = " + index_array(row.dims))
                                   : first;
      stack = g.move("dynamic_update_slice", {stack, part, at, zero}, 2, stack.dims());
    }
    return state;
  });
}

constexpr Step kSteps[] = {{guarded_updates, 2, 0}, {segment_sum, 2, 2},     {dilated_rows, 1, 0},
                           {bitboards, 1, 0},       {matvecs_in_loop, 1, 0}, {sparse_sums, 2, 0},
                           {one_in_each_row, 1, 0}, {scalar_program, 3, 0},  {batched_segment_sum, 1, 0},
                           {stacked_rows, 3, 0}};

}  // namespace

std::span<const Step> update_steps() { return kSteps; }

}  // namespace canter::differential
