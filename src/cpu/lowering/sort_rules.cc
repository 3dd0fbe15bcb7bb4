#include "cpu/kernels/sort.h"
#include "cpu/lowering/rules.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Graph;
using hlo::Op;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;

constexpr ElementType kIndex = ElementType::kI64;

bool is_strict_comparison(Value test) {
  if (!test.is(Op::kCompare) || is_complex(test.operand(0).type())) return false;
  const Direction direction = test->as<hlo::Comparison>().direction;
  return direction == Direction::kLt || direction == Direction::kGt;
}

// Whether `test` compares what `strict` does, in the same order of values, but in this direction.
bool is_tie_test(Value test, Direction direction, Value strict) {
  if (!test.is(Op::kCompare) || test->as<hlo::Comparison>().direction != direction) return false;
  const bool is_same_order = !is_float(test.operand(0).type()) ||
                             test->as<hlo::Comparison>().total_order == strict->as<hlo::Comparison>().total_order;
  return is_same_order && std::ranges::is_permutation(test.operands(), strict.operands());
}

// If `test` is a strict comparison whose ties are left to another test: those two.
std::optional<std::pair<Value, Value>> split_test(Value test) {
  for (const int side : {0, 1}) {
    if (test.is(Op::kSelect)) {
      const Value strict = test.operand(1 + side);
      if (is_strict_comparison(strict) &&
          is_tie_test(test.operand(0), side == 0 ? Direction::kNe : Direction::kEq, strict))
        return std::pair(strict, test.operand(2 - side));
    } else if (test.is(Op::kOr) && is_strict_comparison(test.operand(side)) && test.operand(1 - side).is(Op::kAnd)) {
      const Value strict = test.operand(side), both = test.operand(1 - side);
      for (const int tie : {0, 1}) {
        if (is_tie_test(both.operand(tie), Direction::kEq, strict)) return std::pair(strict, both.operand(1 - tie));
      }
    }
  }
  return std::nullopt;
}

// The strict comparisons of a lexicographic comparator, from the one that counts most. None for another comparator.
Values comparisons_of(const Graph& less) {
  Values comparisons;
  for (Value test = less.root(0); comparisons.size() < KeySortKernel::kMaxKeys;) {
    if (is_strict_comparison(test)) {
      comparisons.push_back(test);
      return comparisons;
    }
    const auto parts = split_test(test);
    if (!parts) break;
    comparisons.push_back(parts->first);
    test = parts->second;
  }
  return {};
}

// A value in a comparator as a function of one element, whose values stand in for the parameters of `parity`; or
// nothing if it also looks at the other element.
std::optional<Graph> key_function(Value side, int parity) {
  const Graph& less = side.graph();
  std::vector<ElementType> types;
  for (size_t i = 0; i < less.parameters().size(); i += 2) types.push_back(less[less.parameters()[i]].shape.type);
  // Walking from the root gives equal functions the same order of nodes, however the comparator interleaves them.
  bool is_pure = true;
  Graph key = hlo::scalar_body(types, [&](Builder& b, ValuesView element) {
    std::vector<Value> copies(less.size());
    const auto copy = [&](const auto& self, Value x) -> Value {
      if (x.is(Op::kParameter)) {
        is_pure &= x->position() % 2 == parity;
        return element[x->position() / 2];
      }
      if (copies[x.id()]) return copies[x.id()];
      Values operands = x.operands();
      for (Value& operand : operands) operand = self(self, operand);
      return copies[x.id()] = b.add(*x, operands);
    };
    return Values{copy(copy, side)};
  });
  return is_pure ? std::optional(std::move(key)) : std::nullopt;
}

struct KeyFunction {
  Graph function;
  Direction direction;
  bool total_order;
};

// If a comparison is f(a) < f(b), or f(a) > f(b).
std::optional<KeyFunction> key_of(Value test) {
  const auto& how = test->as<hlo::Comparison>();
  for (const int first : {0, 1}) {
    std::optional<Graph> function = key_function(test.operand(first), 0);
    if (!function || function != key_function(test.operand(1 - first), 1)) continue;
    const bool ascends = (how.direction == Direction::kLt) == (first == 0);
    return KeyFunction{*std::move(function), ascends ? Direction::kLt : Direction::kGt, how.total_order};
  }
  return std::nullopt;
}

// sort(x) by f(a) < f(b) -> sort(x, f(x)) by its last operand. Likewise for each key of a lexicographic order.
Values extract_sort_key(hlo::Rewriter& rw, Value x) {
  constexpr hlo::NodeId kMaxComparatorNodes = 1000;  // Bounds the recursion of `key_function`.
  const Graph& less = x->bodies[0];
  if (less.size() > kMaxComparatorNodes || !match_sort_keys(x).empty()) return {};
  std::vector<KeyFunction> keys;
  for (const Value test : comparisons_of(less)) {
    std::optional<KeyFunction> key = key_of(test);
    if (!key) return {};
    keys.push_back(*std::move(key));
  }
  if (keys.empty()) return {};
  const size_t count = x->operands.size();
  Values operands = x.operands();
  for (KeyFunction& each : keys) {
    const Value key = rw.map(x.operands(), std::move(each.function));
    // A float comparison takes the two zeros as equal. With a NaN it is no order, and any result will do.
    const bool has_zeros = is_float(key.type()) && key.type() != ElementType::kF8E8M0FNU;
    operands.push_back(has_zeros && !each.total_order ? rw.binary(Op::kAdd, key, rw.splat_like(key, 0)) : key);
  }
  std::vector<ElementType> types;
  for (const Value operand : operands) types.insert(types.end(), 2, operand.type());
  const auto by_keys = [&](Builder& b, ValuesView p) {
    Value test;
    for (size_t i = keys.size(); i-- > 0;) {
      const Value left = p[2 * (count + i)], right = p[2 * (count + i) + 1];
      const Value strict = b.compare(keys[i].direction, left, right, true);
      test = test ? b.binary(Op::kOr, strict, b.binary(Op::kAnd, b.compare(Direction::kEq, left, right, true), test))
                  : strict;
    }
    return Values{test};
  };
  const Values sorted = rw.sort(operands, x->dimension(), hlo::scalar_body(types, by_keys));
  return Values(ValuesView(sorted).first(count));
}

// Keys in the opposite total order, if the type has a way to make them.
Value opposite(Builder& b, Value keys) {
  using enum ElementType;
  const ElementType type = keys.type();
  if (!is_float(type)) return b.unary(Op::kNot, keys);
  if (type != kF16 && type != kBF16 && type != kF32 && type != kF64) return {};
  // Negation need not change the sign of a NaN.
  const Value bits = b.bitcast(keys, type == kF64 ? kU64 : type == kF32 ? kU32 : kU16);
  const Value sign = b.splat({bits.type(), uint64_t{1} << (bit_width(type) - 1)}, keys.sizes());
  return b.bitcast(b.binary(Op::kXor, bits, sign), type);
}

// The elements of `x` at these indices along dimension `d`.
Value take_along(Builder& b, Value x, Value indices, int64_t d) {
  if (x.is(Op::kIota) && x->dimension() == d && is_integer(x.type())) return b.convert(indices, x.type());
  const Dims others = complement(x.rank(), Dims{d});
  const IndexingDims dims{.collapsed_dims = {d},
                          .operand_batching_dims = others,
                          .indices_batching_dims = others,
                          .index_map = {d},
                          .index_vector_dim = x.rank()};
  return b.gather(x, indices, dims, Dims(x.rank(), 1));
}

// The indices of the `k` largest keys along dimension `d`, in the order of top-k.
Value largest_along(Builder& b, Value keys, int64_t k, int64_t d) {
  const Dims order = concat(complement(keys.rank(), Dims{d}), Dims{d});
  return b.transpose(b.top_k(b.transpose(keys, order), k)[1], inverse_permutation(order));
}

// A few places at one end of what is sorted by one key, and perhaps reversed, come from a top-k.
Values end_of_sort_as_top_k(hlo::Rewriter& rw, Value x) {
  // With at most one place in so many, a top-k costs little even where the sort has other readers and stays.
  constexpr int64_t kMinLengthPerPlace = 16;
  const bool is_reversed = x.operand(0).is(Op::kReverse);
  const Value sorted = is_reversed ? x.operand(0).operand(0) : x.operand(0);
  const Value sort = sorted.is(Op::kElement) ? sorted.operand(0) : sorted;
  if (!sort.is(Op::kSort) || x.shape().count() == 0) return {};
  const int64_t d = sort->dimension(), length = sorted.sizes()[d];
  SliceBounds bounds = x->as<SliceBounds>();
  const bool takes_tail = length - bounds.starts[d] < bounds.limits[d];
  const int64_t k = takes_tail ? length - bounds.starts[d] : bounds.limits[d];
  const auto keys = match_sort_keys(sort);
  if (keys.size() != 1 || k > length / kMinLengthPerPlace || length > INT32_MAX) return {};
  if (is_reversed && x.operand(0)->dimensions() != Dims{d}) return {};

  // From the end of a stable sort, the later of two equal keys comes first.
  const bool is_from_end = takes_tail != is_reversed;
  Value key = sort.operand(keys[0].operand);
  if (keys[0].descending == is_from_end) key = opposite(rw, key);
  if (!key) return {};
  Value indices = largest_along(rw, is_from_end ? rw.reverse(key, Dims{d}) : key, k, d);
  if (is_from_end)
    indices =
        rw.binary(Op::kSubtract, rw.splat(Scalar::from_int(indices.type(), length - 1), indices.sizes()), indices);
  if (takes_tail) {
    indices = rw.reverse(indices, Dims{d});
    bounds.limits[d] -= std::exchange(bounds.starts[d], 0);
  }
  const Value payload = sort.operand(sorted == sort ? 0 : sorted->position());
  return {rw.slice(take_along(rw, payload, indices, d), std::move(bounds))};
}

// For each stage of a bitonic network in which every pair ascends: the bits in which the places of a pair differ.
Tensor stages_of_network(int64_t length) {
  Dims masks;
  for (int64_t half = 1; half < length; half *= 2) {
    masks.push_back(2 * half - 1);
    for (int64_t distance = half / 2; distance > 0; distance /= 2) masks.push_back(distance);
  }
  Tensor stages(Shape{kIndex, {std::ssize(masks)}});
  for (int64_t i = 0; i < stages.count(); ++i) stages.set(i, Scalar::from_int(kIndex, masks[i]));
  return stages;
}

// One such stage. `sources` has, for each place of `arrays`, the index along the sort of the element that is there now.
Value order_pairs(Builder& b, Value sort, Value mask, Value sources, ValuesView arrays) {
  const int64_t d = sort->dimension();
  const Dims& sizes = sources.sizes();
  const Value place = b.iota(sources.shape(), d), paired = b.binary(Op::kXor, place, b.broadcast(mask, sizes));
  const Value exists = b.compare(Direction::kLt, paired, b.splat(Scalar::from_int(kIndex, sizes[d]), sizes));
  const Value other = take_along(b, sources, b.select(exists, paired, place), d);
  // The later element goes first only if it is less, which makes the sort stable.
  const Value earlier = b.binary(Op::kMinimum, sources, other), later = b.binary(Op::kMaximum, sources, other);
  Values elements;
  for (const Value array : arrays) {
    for (const Value source : {later, earlier}) elements.push_back(take_along(b, array, source, d));
  }
  const Value is_later_first = b.map(elements, sort->bodies[0]);
  return b.select(b.compare(Direction::kEq, is_later_first, b.compare(Direction::kLt, place, paired)), later, earlier);
}

// A comparator with control flow becomes the body of a map, in a loop over the stages of a sorting network.
Values sort_as_loop(hlo::Rewriter& rw, Value x) {
  if (fits_in_kernel(x->bodies[0])) return {};
  const Dims& sizes = x.operand(0).sizes();
  const int64_t d = x->dimension();
  if (sizes[d] < 2 || product(sizes) == 0) return x.operands();
  const Tensor stages = stages_of_network(sizes[d]);
  Values state{rw.splat(Scalar{kIndex}), rw.iota({kIndex, sizes}, d)};
  state.append(x.operands());
  Graph condition, body;
  Builder test(condition, rw.span), next(body, rw.span);
  Values tested, now;
  for (const Value part : state) {
    tested.push_back(test.parameter(part.shape()));
    now.push_back(next.parameter(part.shape()));
  }
  test.finish(Values{test.compare(Direction::kLt, tested[0], test.splat(Scalar::from_int(kIndex, stages.count())))});
  const Value mask = next.reshape(next.dynamic_slice(next.constant(stages), Values{now[0]}, Dims{1}), {});
  now[1] = order_pairs(next, x, mask, now[1], ValuesView(now).subspan(2));
  now[0] = next.binary(Op::kAdd, now[0], next.splat(Scalar::from_int(kIndex, 1)));
  next.finish(now);

  const Value sources = rw.while_loop(state, std::move(condition), std::move(body))[1];
  Values sorted = x.operands();
  for (Value& array : sorted) array = take_along(rw, array, sources, d);
  return sorted;
}

using enum hlo::Numerics;

constexpr hlo::Rule kRules[] = {
    {"extract-sort-key", {Op::kSort}, kExact, extract_sort_key},
    {"sort-as-loop", {Op::kSort}, kExact, sort_as_loop},
    {"end-of-sort-as-top-k", {Op::kSlice}, kExact, end_of_sort_as_top_k},
};

}  // namespace

std::span<const hlo::Rule> sort_rules() { return kRules; }

SmallVector<SortKey, 2> match_sort_keys(Value sort) {
  SmallVector<SortKey, 2> keys;
  for (const Value test : comparisons_of(sort->bodies[0])) {
    const auto& how = test->as<hlo::Comparison>();
    const Value a = test.operand(0), b = test.operand(1);
    if (!a.is(Op::kParameter) || !b.is(Op::kParameter) || a->position() % 2 != 0 || b->position() != a->position() + 1)
      return {};
    if (is_float(a.type()) && !how.total_order) return {};
    keys.push_back({static_cast<int>(a->position() / 2), how.direction == Direction::kGt});
  }
  return keys;
}

}  // namespace canter::cpu
