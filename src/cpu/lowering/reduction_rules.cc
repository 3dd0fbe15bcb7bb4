#include "cpu/lowering/rules.h"
#include "cpu/lowering/wide_arrays.h"
#include "hlo/element_loops.h"
#include "hlo/evaluate.h"
#include "hlo/match.h"
#include "hlo/passes/arg_extreme.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::Op;
using hlo::Rewriter;
using hlo::Value;
using hlo::Values;

// A reduction with few results is done in two stages from this many elements on, so that threads can share the first.
// The kernels around it use all threads from about this size, so a single thread would have to fetch its input from
// the other cores' caches.
constexpr int64_t kMinSplitElements = 1 << 15;
// With more results than this, threads can share those.
constexpr int64_t kMaxSplitResults = 256;
// The parts fix the order of the sum, so their number cannot follow the machine. These keep 8 threads evenly busy.
constexpr int64_t kMinParts = 8, kMaxParts = 64;
// A row this long hides the cost of combining its lanes.
constexpr int64_t kMinRowLength = 512;
// Below this, the kernel that copies the coordinates apart costs more than it saves.
constexpr int64_t kMinPairwiseElements = 1 << 17;

// For a vector that is a flattened array, or an elementwise op on such vectors: the same elements in the array's shape.
Value unflattened(Rewriter& rw, Value x) {
  const auto is_flattened = [](Value v) { return v.rank() == 1 && v.is(Op::kReshape) && v.operand(0).rank() > 1; };
  if (is_flattened(x)) return x.operand(0);
  Values operands = x.operands();
  if (family(x->op) != hlo::Family::kElementwise || !std::ranges::all_of(operands, is_flattened)) return {};
  for (Value& operand : operands) operand = operand.operand(0);
  const auto is_like_first = [&](Value operand) { return operand.sizes() == operands[0].sizes(); };
  return std::ranges::all_of(operands, is_like_first) ? rw.elementwise_like(*x, operands) : Value{};
}

// Whether partial results may be rounded to their own type. In a product, each rounding adds to the error of the whole.
bool has_exact_enough_parts(Op op, ElementType type) {
  return type == at_least_f32(type) && !(is_float(type) && op == Op::kMultiply);
}

// For a dimension whose length has no suitable factor.
Values reduce_in_two_slices(Rewriter& rw, Value x, int64_t d, int64_t cut, Op op, Scalar identity) {
  const Value input = x.operand(0);
  const Value first =
      rw.reduce(Values{rw.slice(input, d, 0, cut)}, Values{x.operand(1)}, x->dimensions(), x->bodies[0])[0];
  return {rw.binary(op, first, rw.reduce(rw.slice(input, d, cut, input.sizes()[d]), identity, x->dimensions(), op))};
}

bool reads_whole_array(Value x, int& budget) {
  if (x.is(Op::kBroadcast) || x.is(Op::kIota) || x.is(Op::kTranspose) || --budget < 0) return false;
  if (x.is(Op::kReshape) || x.is(Op::kSlice)) return reads_whole_array(x.operand(0), budget);
  return family(x->op) != hlo::Family::kElementwise ||
         std::ranges::any_of(x.operands(), [&](Value operand) { return reads_whole_array(operand, budget); });
}

Values split_long_reduction(Rewriter& rw, Value x) {
  const auto op = hlo::commutative_op(x->bodies[0]);
  const auto identity = op ? hlo::identity_of(*op, x.type()) : std::nullopt;
  const Value input = x.operand(0);
  if (!identity || input.shape().count() < kMinSplitElements || x.shape().count() > kMaxSplitResults) return {};
  if (const ElementType wide = at_least_f32(x.type()); wide != x.type() && has_exact_enough_parts(*op, wide)) {
    const Values total = rw.reduce(Values{rw.convert(input, wide)}, Values{rw.convert(x.operand(1), wide)},
                                   x->dimensions(), hlo::binary_body(*op, wide));
    return {rw.convert(total[0], x.type())};
  }
  if (!has_exact_enough_parts(*op, x.type())) return {};
  // Parts that are whole rows of the array need no division to index it, so that its producer still fuses.
  if (const Value array = unflattened(rw, input))
    return rw.reduce(Values{array}, Values{x.operand(1)}, iota_dims(array.rank()), x->bodies[0]);
  const int64_t d = *std::ranges::find_if(x->dimensions(), [&](int64_t dim) { return input.sizes()[dim] > 1; });
  if (product(DimsView(input.sizes()).first(d)) >= kMinParts) return {};

  const int64_t length = input.sizes()[d];
  int64_t parts = std::min(length, kMaxParts);
  while (length % parts != 0) --parts;
  // With a part for each long row, the first stage can run beside whatever else goes through those rows.
  if (input.shape().count() / x.shape().count() / length >= kMinRowLength) parts = length;
  if (parts < std::min(length, kMinParts))
    return reduce_in_two_slices(rw, x, d, length - length % kMaxParts, *op, *identity);
  Dims sizes = input.sizes();
  sizes[d] /= parts;
  sizes.insert(sizes.begin() + d, parts);
  Dims first_stage = x->dimensions();
  for (int64_t& dim : first_stage) dim += dim >= d;
  const Value partial = rw.reduce(rw.reshape(input, sizes), *identity, first_stage, *op);
  const int64_t kept_before = d - std::ranges::count_if(x->dimensions(), [&](int64_t dim) { return dim < d; });
  return rw.reduce(Values{partial}, Values{x.operand(1)}, {kept_before}, x->bodies[0]);
}

// A reduction down the columns of a large matrix reads a few cache lines of each row, and then jumps to the next row.
// Reducing short bands of rows first reads the matrix nearly in order, which memory delivers much faster.
Values split_column_reduction(Rewriter& rw, Value x) {
  // A smaller array stays in the cache, shorter rows are read nearly in order anyway, and fewer rows need no bands.
  constexpr int64_t kMinBytes = 1 << 20, kMinRowBytes = 512, kMinRows = 256;
  // Shorter bands write too many partial results, and prefetchers follow about 32 streams.
  constexpr int64_t kShortestBand = 12, kLongestBand = 32;
  const auto op = hlo::commutative_op(x->bodies[0]);
  const auto identity = op ? hlo::identity_of(*op, x.type()) : std::nullopt;
  const Value input = x.operand(0);
  if (!identity || x->dimensions().empty() || input.shape().bytes() < kMinBytes) return {};
  if (sums_rows(x) && follows_wide_matmul(input)) {
    // A tiled run adds up those rows as it makes them.
    if (is_column_sum(x)) return {};
    return {rw.convert(
        rw.reduce(rw.convert(input, ElementType::kF32), Scalar{ElementType::kF32}, x->dimensions(), Op::kAdd),
        x.type())};
  }
  if (!has_exact_enough_parts(*op, x.type())) return {};
  const int64_t d = std::ranges::max(x->dimensions()), length = input.sizes()[d];
  const int64_t row_bytes = product(DimsView(input.sizes()).subspan(d + 1)) * byte_width(x.type());
  if (row_bytes < kMinRowBytes || input.shape().count() / x.shape().count() < kMinRows || length < kShortestBand)
    return {};
  // Without an array that is read as it lies, there is only arithmetic.
  if (int budget = hlo::kSearchBudget; !reads_whole_array(input, budget)) return {};

  int64_t band = std::min(length, kLongestBand);
  while (band >= kShortestBand && length % band != 0) --band;
  if (band < kShortestBand) return reduce_in_two_slices(rw, x, d, length - length % kLongestBand, *op, *identity);
  Dims sizes = input.sizes();
  sizes[d] /= band;
  sizes.insert(sizes.begin() + d + 1, band);
  const Value partial = rw.reduce(rw.reshape(input, sizes), *identity, {d + 1}, *op);
  return rw.reduce(Values{partial}, Values{x.operand(1)}, x->dimensions(), x->bodies[0]);
}

// Pairwise work, such as sum((a[:, None] - b[None]) ** 2, -1), has lanes along the points of b, whose coordinates lie
// side by side. Each point is read many times, so a copy of b with the coordinates apart soon pays for itself.
class CoordinateSplitter {
 public:
  explicit CoordinateSplitter(Rewriter& rw) : rw_(rw) {}

  // Whether an elementwise expression reads nothing but broadcasts, of which some hold points.
  bool suits(Value x) { return only_broadcasts(x) && has_points_; }

  Value rebuild(Value x) {
    if (holds_points(x)) {
      Dims swap = iota_dims(x->dimensions().size());
      std::swap(swap[swap.size() - 2], swap.back());
      const Value apart = rw_.barrier(Values{rw_.transpose(x.operand(0), swap)})[0];
      return rw_.broadcast(apart, x.sizes(), pick(x->dimensions(), swap));
    }
    if (x.is(Op::kBroadcast)) return x;
    Values operands = x.operands();
    for (Value& operand : operands) operand = rebuild(operand);
    return rw_.elementwise_like(*x, operands);
  }

 private:
  static bool holds_points(Value x) {
    constexpr int64_t kMaxCoordinates = 128;  // More fill the lanes by themselves.
    constexpr int64_t kMinReads = 32;         // Of each point, to pay for its copy.
    if (!x.is(Op::kBroadcast) || !x->dimensions().contains(x.rank() - 1) || !x->dimensions().contains(x.rank() - 2))
      return false;
    const Value points = x.operand(0);
    const int64_t coordinates = x.sizes().back();
    return !points.is(Op::kTranspose) && coordinates <= kMaxCoordinates && x.sizes()[x.rank() - 2] >= 4 * coordinates &&
           x.shape().count() / points.shape().count() >= kMinReads;
  }

  bool only_broadcasts(Value x) {
    has_points_ |= holds_points(x);
    if (x.is(Op::kBroadcast)) return true;
    return --budget_ > 0 && family(x->op) == hlo::Family::kElementwise &&
           std::ranges::all_of(x.operands(), [&](Value operand) { return only_broadcasts(operand); });
  }

  Rewriter& rw_;
  int budget_ = hlo::kSearchBudget / 4;  // `rebuild` copies what is searched, once for each path.
  bool has_points_ = false;
};

Values split_coordinates(Rewriter& rw, Value x) {
  CoordinateSplitter splitter(rw);
  if (x->is_tuple || x.operand(0).shape().count() < kMinPairwiseElements || !splitter.suits(x.operand(0))) return {};
  return rw.reduce(Values{splitter.rebuild(x.operand(0))}, Values{x.operand(1)}, x->dimensions(), x->bodies[0]);
}

// A window that slides far over itself in one of several dimensions is reduced along that one first. The work for an
// element is then the sum of the window's sizes, not their product, and a summed-area table is two running totals.
// Strided reads over padding in the last dimension are slow. To make fewer of them, any other dimension that shrinks
// goes first too.
Values separate_window(Rewriter& rw, Value x) {
  constexpr int64_t kMinOverlap = 8;  // With less, the extra pass costs more than the reads that it saves.
  const auto start = hlo::commutative_op(x->bodies[0]) ? hlo::splat_value(x.operand(1)) : std::nullopt;
  // Each stage brings the initial value in again.
  if (!start || hlo::evaluate_body(x->bodies[0], std::array{*start, *start}) != std::vector{*start}) return {};
  if (!has_exact_enough_parts(*hlo::commutative_op(x->bodies[0]), x.type())) return {};
  Window rest = x->as<Window>();
  const bool strides_over_padding = x.rank() > 1 && rest.strides.back() > 1 &&
                                    rest.strides.back() <= rest.sizes.back() &&
                                    (rest.pad_low.back() > 0 || rest.pad_high.back() > 0);
  for (int d = 0; d < x.rank(); ++d) {
    const bool spares_dear_reads = strides_over_padding && d < x.rank() - 1 && rest.sizes[d] > 1 && rest.strides[d] > 1;
    if (rest.sizes[d] / rest.strides[d] < kMinOverlap && !spares_dear_reads) continue;
    if (std::ranges::count(rest.sizes, 1) == x.rank() - 1) continue;
    const Dims ones(x.rank(), 1);
    Window along{ones, ones, Dims(x.rank()), Dims(x.rank()), ones, ones};
    for (Dims Window::* field : {&Window::sizes, &Window::strides, &Window::pad_low, &Window::pad_high,
                                 &Window::base_dilations, &Window::window_dilations}) {
      std::swap((along.*field)[d], (rest.*field)[d]);
    }
    const Values init{x.operand(1)};
    const Values partial = rw.reduce_window(Values{x.operand(0)}, init, std::move(along), x->bodies[0]);
    return rw.reduce_window(partial, init, std::move(rest), x->bodies[0]);
  }
  return {};
}

// The flat position of the element that each window selects, or -1 if it holds only padding.
Value select_positions(Rewriter& rw, Value x, Value positions) {
  const Value input = x.operand(0);
  Graph choose = hlo::position_chooser(x->bodies[0], positions.type(), rw.span);
  const Values inits{rw.splat(Scalar{input.type()}), rw.splat(Scalar::from_int(positions.type(), -1))};
  return rw.reduce_window(Values{input, positions}, inits, x->as<Window>(), std::move(choose))[1];
}

// For windows that do not overlap: for each element of an array of `sizes`, the value for the window that it lies in or
// after, or `fill`.
Value spread_windows(Rewriter& rw, Value per_window, Value fill, const Window& window, const Dims& sizes) {
  const int rank = per_window.rank();
  Dims pairs, firsts, covered;
  Padding padding{Dims(rank), Dims(rank), Dims(rank)};
  for (int d = 0; d < rank; ++d) {
    firsts.push_back(pairs.size());
    pairs.append(Dims{per_window.sizes()[d], per_window.sizes()[d] == 1 ? window.sizes[d] : window.strides[d]});
    covered.push_back(pairs[2 * d] * pairs[2 * d + 1]);
    padding.low[d] = -window.pad_low[d];
    padding.high[d] = sizes[d] + window.pad_low[d] - covered[d];
  }
  return rw.pad(rw.reshape(rw.broadcast(per_window, pairs, firsts), covered), fill, std::move(padding));
}

Values expand_select_and_scatter(Rewriter& rw, Value x) {
  const auto& window = x->as<Window>();
  const int64_t count = x.shape().count();
  const ElementType index_type = count > INT32_MAX ? ElementType::kI64 : ElementType::kI32;
  const Value positions = rw.reshape(rw.iota({index_type, {count}}, 0), x.sizes());
  const Value selected = select_positions(rw, x, positions);
  const Value source = x.operand(1);
  const Value init = x.operand(2);

  if (const int64_t overlaps = most_overlaps(window, source.sizes()); overlaps > 1) {
    const IndexingDims dims{.collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = x.rank()};
    const Values sums =
        rw.scatter(Values{rw.broadcast(init, Dims{count})}, selected, Values{source}, dims, x->bodies[1], overlaps);
    return {rw.reshape(sums[0], x.sizes())};
  }
  const Value nowhere = rw.splat(Scalar::from_int(index_type, -1));
  const Value chosen = rw.compare(Direction::kEq, spread_windows(rw, selected, nowhere, window, x.sizes()), positions);
  const Value background = rw.broadcast(init, x.sizes());
  const Value updated = rw.map(Values{background, spread_windows(rw, source, init, window, x.sizes())}, x->bodies[1]);
  return {rw.select(chosen, updated, background)};
}

using enum hlo::Numerics;

constexpr hlo::Rule kRules[] = {
    {"split-coordinates", {Op::kReduce}, kExact, split_coordinates},
    {"split-column-reduction", {Op::kReduce}, kRounds, split_column_reduction},
    {"split-long-reduction", {Op::kReduce}, kRounds, split_long_reduction},
    hlo::kSplitArgExtreme,
    {"separate-window", {Op::kReduceWindow}, kRounds, separate_window},
    {"shorten-window", {Op::kReduceWindow}, kRounds, shorten_window},
    {"expand-select-and-scatter", {Op::kSelectAndScatter}, kExact, expand_select_and_scatter},
};

}  // namespace

std::span<const hlo::Rule> reduction_rules() { return kRules; }

}  // namespace canter::cpu
