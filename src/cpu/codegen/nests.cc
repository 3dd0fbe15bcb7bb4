#include "cpu/codegen/nests.h"

#include "cpu/codegen/accumulation.h"
#include "cpu/codegen/schedule.h"
#include "hlo/builder.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;
using Kind = Nest::Loop::Kind;
using Place = NestBuilder::Place;

// Up to this many elements are reduced in order, as the spec's interpreter does; lanes would gain nothing.
constexpr int64_t kMaxOrderedReduction = 16;

// A row or a reduction of up to so many elements has code for each, unless all take more than so many instructions.
constexpr int64_t kMaxWrittenOut = 4;
constexpr size_t kMaxWrittenOutInsts = 2000;

Index reducing_loops(NestBuilder& b, DimsView sizes) {
  if (product(sizes) == 1) b.add_loop(Kind::kReduce, 1);
  return b.loops(Kind::kReduce, sizes);
}

std::vector<Element> initial_values(NestBuilder& b, Value x) {
  const size_t count = x->results().size();
  std::vector<Element> inits;
  for (size_t i = 0; i < count; ++i) inits.push_back(b.get_scalar(x.operand(count + i)));
  return inits;
}

void write_all(NestBuilder& b, Value x, const Place& at, std::span<const Element> values) {
  for (int i = 0; i < values.size(); ++i) b.write(i, x->results()[i], at, values[i]);
}

// The type in which lanes can take the terms of `op` in any order, if there is one. The vectorizer keeps the error of
// such a sum from growing, so f32 is wide enough.
std::optional<ElementType> type_for_lanes(const NestBuilder& b, Op op, ElementType type, int64_t terms) {
  const bool rounds = (is_float(type) || is_complex(type)) && (op == Op::kAdd || op == Op::kMultiply);
  if (!rounds) return type;
  if (b.exact() || (op == Op::kMultiply && is_compensated(ScalarOp::kMultiply, type, terms))) return std::nullopt;
  return op == Op::kAdd ? at_least_f32(type) : accumulator_type(type, terms);
}

// Reduces the operands of a reduce or reduce-window, as read at `from`. Where `inside` is off they are padding.
void fill_reduction(NestBuilder& b, Value x, const Place& to, const Place& from, vir::Value inside, int64_t steps) {
  const hlo::Graph& body = x->bodies[0];
  const std::vector<Element> inits = initial_values(b, x);
  const auto input = [&](size_t i) {
    const Element value = b.get(x.operand(i), from);
    return inside ? b.elements.select(inside, value, inits[i]) : value;
  };

  const std::optional<Op> op = hlo::commutative_op(body);
  const std::optional<ElementType> in_lanes = op ? type_for_lanes(b, *op, x.type(), steps) : std::nullopt;
  const std::optional<Scalar> identity = in_lanes ? hlo::identity_of(*op, *in_lanes) : std::nullopt;
  if (!identity || steps <= kMaxOrderedReduction) {
    const Accumulation accumulation(body, steps);
    Accumulators running(b, accumulation.start(b, inits));
    std::vector<Element> inputs;
    for (size_t i = 0; i < inits.size(); ++i) inputs.push_back(input(i));
    running.assign(accumulation.step(b, running.current(), inputs));
    return write_all(b, x, to, accumulation.finish(b, running.totals()));
  }

  const ElementType type = identity->type;
  b.nest.combiner = {*op, type};
  Accumulators running(b, std::array{b.elements.constant(*identity)});
  const Element so_far = running.current()[0];
  running.assign(std::array{op == Op::kAdd && !inside
                                ? b.add_to(so_far, x.operand(0), from)
                                : b.elements.apply(*op, so_far, b.elements.convert(input(0), type))});
  Element total = running.totals()[0];
  if (hlo::splat_value(x.operand(1)) != identity)
    total = b.elements.apply(*op, total, b.elements.convert(inits[0], type));
  b.write(0, x.shape(), to, round_total(b.elements, total, x.type()));
}

void fill_reduce(NestBuilder& b, Value x) {
  const Dims& input_sizes = x.operand(0).sizes();
  const Dims& sizes = x->results()[0].dims;
  const Dims reduced_sizes = pick(input_sizes, x->dimensions());
  const Index kept = b.loops(Kind::kParallel, sizes);
  const Index reduced = reducing_loops(b, reduced_sizes);
  Index index(input_sizes.size());
  for (size_t i = 0; const int64_t d : complement(index.size(), x->dimensions())) index[d] = kept[i++];
  for (size_t i = 0; const int64_t d : x->dimensions()) index[d] = reduced[i++];
  const Place to = b.place(sizes, kept);
  const Place from = b.place(input_sizes, index);
  fill_reduction(b, x, to, from, {}, product(reduced_sizes));
  b.write_extra_outputs(from, b.get_extra_outputs(from));
}

// The index into the input for one element of one position of a window.
Affine window_index(NestBuilder& b, const Window& window, int d, const Affine& position, const Affine& element,
                    int64_t input_size, vir::Value& inside) {
  const Affine padded = position * window.strides[d] + element * window.window_dilations[d];
  return b.unpad(padded, window.pad_low[d], window.base_dilations[d], input_size, inside);
}

void fill_reduce_window(NestBuilder& b, Value x) {
  const auto& window = x->as<Window>();
  const Dims& input_sizes = x.operand(0).sizes();
  const Index position = b.loops(Kind::kParallel, x->results()[0].dims);
  Index index = reducing_loops(b, window.sizes);
  vir::Value inside;
  for (int d = 0; d < index.size(); ++d)
    index[d] = window_index(b, window, d, position[d], index[d], input_sizes[d], inside);
  const Place to = b.place(x->results()[0].dims, position);
  fill_reduction(b, x, to, b.place(input_sizes, index, inside), inside, window_terms(window, input_sizes));
}

void fill_running_total(NestBuilder& b, Value x, RunningTotal scan) {
  const Dims& sizes = x.operand(0).sizes();
  const int64_t length = sizes[scan.dimension];
  Index index = b.loops(Kind::kParallel, pick(sizes, complement(sizes.size(), Dims{scan.dimension})));
  const Affine step = reducing_loops(b, Dims{length})[0];
  index.insert(index.begin() + scan.dimension, scan.backward ? length - 1 - step : step);
  const Place at = b.place(sizes, index);

  const Accumulation accumulation(x->bodies[0], window_terms(x->as<Window>(), sizes));
  Accumulators running(b, accumulation.start(b, initial_values(b, x)));
  std::vector<Element> inputs;
  for (size_t i = 0; i < x->results().size(); ++i) inputs.push_back(b.get(x.operand(i), at));
  std::vector<Element> next = accumulation.step(b, running.current(), inputs, scan.backward);
  if (scan.skips_initial) {
    const std::vector<Element> first = accumulation.start(b, inputs);
    const vir::Value is_first = b.is_within(step, 1);
    for (size_t i = 0; i < next.size(); ++i)
      next[i] = is_first ? b.elements.select(is_first, first[i], next[i]) : first[i];
  }
  write_all(b, x, at, accumulation.finish(b, next));
  running.assign(next);
}

void fill_convolution(NestBuilder& b, Value x) {
  const auto& [dims, window, feature_groups, batch_groups] = x->as<Convolution>();
  const Value input = x.operand(0);
  const Value kernel = x.operand(1);
  const Index out = b.loops(Kind::kParallel, x.sizes());
  const int64_t features = kernel.sizes()[dims.kernel_input_feature];
  const Index tap = reducing_loops(b, concat(window.sizes, Dims{features}));

  const Affine& out_feature = out[dims.output_feature];
  const Affine group = b.divide(out_feature, x.sizes()[dims.output_feature] / (feature_groups * batch_groups)).first;
  Index from(x.rank());
  Index weight(x.rank());
  from[dims.input_batch] = out[dims.output_batch] + group * (batch_groups > 1 ? x.sizes()[dims.output_batch] : 0);
  from[dims.input_feature] = tap.back() + group * (feature_groups > 1 ? features : 0);
  weight[dims.kernel_input_feature] = tap.back();
  weight[dims.kernel_output_feature] = out_feature;
  vir::Value inside;
  for (int d = 0; d < window.sizes.size(); ++d) {
    const int64_t along = dims.input_spatial[d];
    from[along] = window_index(b, window, d, out[dims.output_spatial[d]], tap[d], input.sizes()[along], inside);
    weight[dims.kernel_spatial[d]] = tap[d];
  }

  const Element zero = b.elements.constant(Scalar{x.type()});
  Element value = b.get(input, b.place(input.sizes(), from, inside));
  if (inside) value = b.elements.select(inside, value, zero);
  const Element factor = b.get(kernel, b.place(kernel.sizes(), weight));
  if (!b.exact()) b.nest.combiner = {Op::kAdd, x.type()};
  const hlo::Graph sum = hlo::binary_body(Op::kAdd, x.type());
  const Accumulation accumulation(sum, b.exact() ? product(window.sizes) * features : 1);
  Accumulators running(b, accumulation.start(b, std::array{zero}));
  if (!b.exact() && is_float(x.type())) {
    running.assign(std::array{Element{x.type(), b.vir.fma(value.value, factor.value, running.current()[0].value)}});
  } else {
    running.assign(accumulation.step(b, running.current(), std::array{b.elements.apply(Op::kMultiply, value, factor)}));
  }
  write_all(b, x, b.place(x.sizes(), out), accumulation.finish(b, running.totals()));
}

// Adds loops over the rows of an array, which have `row_length` elements, and gives an index for each of those. A row
// may take several dimensions, and the inner part of one.
std::vector<Index> loop_over_rows(NestBuilder& b, const Dims& sizes, int64_t row_length) {
  Dims outer = sizes, inner(sizes.size(), 1);
  for (size_t d = sizes.size(); row_length > 1; row_length /= inner[d]) {
    --d;
    inner[d] = std::min(sizes[d], row_length);
    outer[d] /= inner[d];
  }
  const Index row = b.loops(Kind::kParallel, outer);
  std::vector<Index> indices;
  Dims within(sizes.size());
  do {
    Index& index = indices.emplace_back(row);
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (inner[d] > 1) index[d] = index[d] * inner[d] + within[d];
    }
  } while (next_index(within, inner));
  return indices;
}

void fill_elements(NestBuilder& b, Value x, int64_t row_length) {
  std::vector<std::tuple<Place, Element, std::vector<Element>>> writes;
  for (Index& index : loop_over_rows(b, x.sizes(), row_length)) {
    const Place at = b.place(x.sizes(), std::move(index));
    const Element value = b.compute(x, at);
    writes.emplace_back(at, value, b.get_extra_outputs(at));
  }
  for (const auto& [at, value, others] : writes) {
    b.write(0, x.shape(), at, value);
    b.write_extra_outputs(at, others);
  }
}

// Rows of a few elements, such as points, cannot fill a vector unless they are all treated alike. If they are written
// out, each lane takes a row, and whole vectors can be stored.
int64_t row_length_to_write_out(const Nest& nest, Value x, const Machine& machine) {
  if (nest.loops.size() < 2 || nest.loops.back().kind != Kind::kParallel) return 1;
  size_t first = nest.loops.size() - 1;
  int64_t run = nest.loops[first].extent;
  while (first > 0 && can_merge(nest, first - 1)) run *= nest.loops[--first].extent;
  if (run > kMaxWrittenOut || x.shape().count() < 2 * run * machine.lanes(sizeof(float))) return 1;
  // The stores are whole vectors only if the row takes in all the short loops.
  const int64_t longest = std::min<int64_t>(kMaxInterleaved, kMaxWrittenOutInsts / nest.body.insts.size());
  while (first > 1 && run * nest.loops[first - 1].extent <= longest) run *= nest.loops[--first].extent;
  return run <= longest ? run : 1;
}

// For a nest that writes the elements of `x`. `build` takes the length of the rows to write out.
Result<BoundNest> with_cheapest_rows(const NestContext& context, Value x,
                                     const std::function<Result<BoundNest>(int64_t)>& build) {
  CANTER_ASSIGN(BoundNest rolled, build(1));
  const int64_t row_length = row_length_to_write_out(rolled.nest, x, context.machine);
  if (row_length == 1) return rolled;
  CANTER_ASSIGN(BoundNest unrolled, build(row_length));
  // Where the rows do not follow each other in memory, a row in each lane takes more permutes than it saves.
  const auto cost_of = [&](Nest nest) { return schedule(nest, context.machine, {}).partition.cost; };
  return std::move(cost_of(rolled.nest) < cost_of(unrolled.nest) ? rolled : unrolled);
}

// Writes `part` into the output, whose shape is `whole`, from the index that `find_start` gives.
void fill_region(NestBuilder& b, Value part, const Shape& whole, const std::function<Index()>& find_start,
                 int64_t row_length = 1) {
  const std::vector<Index> row = loop_over_rows(b, part.sizes(), row_length);
  const Index start = find_start();
  std::vector<std::pair<Index, Element>> writes;
  for (const Index& within : row) {
    Index index = start;
    for (int d = 0; d < part.rank(); ++d) index[d].plus(within[d], 1);
    writes.emplace_back(std::move(index), b.get(part, b.place(part.sizes(), within)));
  }
  for (const auto& [index, value] : writes) b.write(0, whole, b.place(whole.dims, index), value);
}

}  // namespace

Result<BoundNest> build_nest(const NestContext& context, int outputs, const std::function<void(NestBuilder&)>& fill) {
  // Each round splits one loop in two, and an extent has at most 62 factors.
  LoopBuilder::Splits splits;
  while (true) {
    BoundNest bound;
    NestBuilder builder(bound.nest, context, splits, outputs);
    fill(builder);
    CANTER_TRY(builder.status);
    if (builder.wants_split()) continue;
    bound.inputs = std::move(builder.inputs);
    return bound;
  }
}

Result<BoundNest> value_nest(const NestContext& context, Value x, std::span<const hlo::NodeId> extra_outputs) {
  const auto build = [&](int64_t row_length) {
    return build_nest(context, x->results().size() + extra_outputs.size(), [&](NestBuilder& b) {
      b.extra_outputs = extra_outputs;
      if (x.is(Op::kConvolution)) return fill_convolution(b, x);
      if (x.is(Op::kReduceWindow)) {
        const auto scan = hlo::running_total_of(x);
        return scan ? fill_running_total(b, x, *scan) : fill_reduce_window(b, x);
      }
      const bool is_short = x.is(Op::kReduce) && extra_outputs.empty() && !x->is_tuple &&
                            x.operand(0).shape().count() <= kMaxWrittenOut * x.shape().count();
      x.is(Op::kReduce) && !is_short ? fill_reduce(b, x) : fill_elements(b, x, row_length);
    });
  };
  return with_cheapest_rows(context, x, build);
}

Result<BoundNest> predicate_nest(const NestContext& context, Value x, bool wanted) {
  return build_nest(context, 1, [&](NestBuilder& b) {
    const Place at = b.place(x.sizes(), b.loops(Kind::kParallel, x.sizes()));
    b.write(0, x.shape(), at, wanted ? b.get(x, at) : b.elements.apply(Op::kNot, b.get(x, at)));
  });
}

Result<BoundNest> threshold_nest(const NestContext& context, Value x, double threshold) {
  return build_nest(context, 1, [&](NestBuilder& b) {
    const Place at = b.place(x.sizes(), b.loops(Kind::kParallel, x.sizes()));
    const Element is_low = b.elements.compare({Direction::kLe}, b.get(x, at),
                                              b.elements.constant(Scalar::from_double(x.type(), threshold)));
    b.write(0, x.shape().with_type(ElementType::kBool), at, b.elements.apply(Op::kNot, is_low));
  });
}

Result<BoundNest> placeholder_nest(const NestContext& context, Value splat) {
  return build_nest(context, 1, [&](NestBuilder& b) {
    b.write(0, splat.shape(), b.flat_place(0), b.elements.constant(*hlo::splat_value(splat)));
  });
}

Result<BoundNest> interleaving_nest(const NestContext& context, Value concatenation) {
  return build_nest(context, 1, [&](NestBuilder& b) {
    const Dims& sizes = concatenation.operand(0).sizes();
    Index index = b.loops(Kind::kParallel, sizes);
    const Place at = b.place(sizes, index);
    std::vector<Element> values;
    for (const Value part : concatenation.operands()) values.push_back(b.get(part, at));
    for (const Element value : values) {
      b.write(0, concatenation.shape(), b.place(concatenation.sizes(), index), value);
      index[concatenation->dimension()].constant += sizes[concatenation->dimension()];
    }
  });
}

Result<BoundNest> part_nest(const NestContext& context, Value concatenation, size_t part, int64_t offset) {
  return build_nest(context, 1, [&](NestBuilder& b) {
    fill_region(b, concatenation.operand(part), concatenation.shape(), [&] {
      Index start(concatenation.rank());
      start[concatenation->dimension()] = offset;
      return start;
    });
  });
}

Result<std::vector<BoundNest>> padding_nests(const NestContext& context, Value pad) {
  const auto& padding = pad->as<Padding>();
  std::vector<BoundNest> nests;
  Index start(pad.rank());
  Dims sizes = pad.sizes();
  const auto fill_border = [&](NestBuilder& b) {
    Index index = b.loops(Kind::kParallel, sizes);
    for (int d = 0; d < pad.rank(); ++d) index[d].plus(start[d], 1);
    b.write(0, pad.shape(), b.place(pad.sizes(), index), b.get_scalar(pad.operand(1)));
  };
  for (int d = 0; d < pad.rank(); ++d) {
    for (const bool is_low : {true, false}) {
      sizes[d] = is_low ? padding.low[d] : padding.high[d];
      start[d] = is_low ? 0 : pad.sizes()[d] - sizes[d];
      if (sizes[d] == 0) continue;
      CANTER_ASSIGN(nests.emplace_back(), build_nest(context, 1, fill_border));
    }
    sizes[d] = pad.operand(0).sizes()[d];
    start[d] = padding.low[d];
  }
  const auto fill_inside = [&](NestBuilder& b) { fill_region(b, pad.operand(0), pad.shape(), [&] { return start; }); };
  CANTER_ASSIGN(nests.emplace_back(), build_nest(context, 1, fill_inside));
  return nests;
}

Result<UpdateNests> update_nests(const NestContext& context, Value x) {
  if (x.is(Op::kScatter)) return scatter_nests(context, x);
  const Value update = x.operand(1);
  const auto build = [&](int64_t row_length) {
    return build_nest(context, 1, [&](NestBuilder& b) {
      fill_region(b, update, x.shape(), [&] { return b.slice_start(x, 2, update.sizes()); }, row_length);
    });
  };
  UpdateNests made;
  CANTER_ASSIGN(made.nests.emplace_back(), with_cheapest_rows(context, update, build));
  return made;
}

Result<BoundNest> comparator_nest(const NestContext& context, Value sort) {
  const hlo::Graph& less = sort->bodies[0];
  return build_nest(context, 1 + less.parameters().size(), [&](NestBuilder& b) {
    const Place only = b.flat_place(0);
    std::vector<Element> arguments;
    for (const hlo::NodeId id : less.parameters())
      arguments.push_back(b.read(1 + arguments.size(), less[id].shape, only));
    b.write(0, {ElementType::kBool}, only, b.call(less, arguments)[0]);
  });
}

Accumulators::Accumulators(NestBuilder& builder, std::span<const Element> initial) : vir_(builder.vir) {
  // The immediates keep accumulators with equal first values apart.
  int64_t number = 0;
  const auto carried = [&](vir::Value first) {
    return first ? vir_.emit(vir::Op::kAccumulator, first, {}, {}, number++) : first;
  };
  for (const Element& first : initial) current_.push_back({first.type, carried(first.value), carried(first.imag)});
}

void Accumulators::assign(std::span<const Element> next) {
  for (size_t i = 0; i < next.size(); ++i) {
    vir_.assign(current_[i].value, next[i].value);
    if (next[i].imag) vir_.assign(current_[i].imag, next[i].imag);
  }
}

std::vector<Element> Accumulators::totals() {
  const auto total = [&](vir::Value carried) { return carried ? vir_.emit(vir::Op::kTotal, carried) : carried; };
  std::vector<Element> totals;
  for (const Element& each : current_) totals.push_back({each.type, total(each.value), total(each.imag)});
  return totals;
}

}  // namespace canter::cpu
