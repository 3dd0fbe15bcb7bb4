#include "cpu/kernels/sort.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstring>
#include <numeric>

#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;

// Random bit patterns, which include NaNs, or only `distinct` of them and the zeros.
Tensor random_keys(const Shape& shape, int64_t distinct, Random& random) {
  const int bits = shape.type == kTF32 ? 32 : bit_width(shape.type);
  const auto pattern = [&] { return random.bits() >> (64 - bits) & (shape.type == kTF32 ? ~0x1fff : -1); };
  std::vector<uint64_t> few{0, uint64_t{1} << (bits - 1)};
  for (int64_t i = 0; i < distinct; ++i) few.push_back(pattern());
  Tensor keys = guarded(shape);
  for (int64_t i = 0; i < shape.count(); ++i)
    keys.set(i, {shape.type, distinct ? few[random.bits() % few.size()] : pattern()});
  return keys;
}

// The order as the spec words it, from the values: NaNs go to the end that their sign names, by their payloads.
struct Rank {
  int nan_side;
  long double value;
  bool positive;
  auto operator<=>(const Rank&) const = default;
};

Rank rank_of(Scalar key) {
  if (key.type == kU64) return {0, static_cast<long double>(key.bits)};
  if (!is_float(key.type)) return {0, static_cast<long double>(key.to_int())};
  const double value = key.to_double();
  if (!std::isnan(value)) return {0, value, !std::signbit(value)};
  const int side =
      !is_unsigned_float(key.type) && key.bits >> (key.type == kTF32 ? 31 : bit_width(key.type) - 1) ? -1 : 1;
  return {side, side * static_cast<long double>(key.bits)};
}

std::vector<Rank> ranks_of(const Tensor& keys) {
  std::vector<Rank> ranks;
  for (int64_t i = 0; i < keys.count(); ++i) ranks.push_back(rank_of(keys.get(i)));
  return ranks;
}

// For each place of the result, the index along the axis of the element that belongs there.
Tensor sorted_indices(const Tensor& keys, int axis, bool descending) {
  const SortRows rows(keys.dims(), axis);
  const std::vector<Rank> ranks = ranks_of(keys);
  Tensor indices(keys.shape().with_type(kI32));
  std::vector<int32_t> order(rows.length);
  for (int64_t row = 0; row < rows.count(); ++row) {
    const int64_t start = rows.start(row);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int64_t i, int64_t j) {
      const Rank &a = ranks[start + i * rows.stride], &b = ranks[start + j * rows.stride];
      return a == b ? i < j : (a < b) != descending;
    });
    for (int64_t i = 0; i < rows.length; ++i) indices.set(start + i * rows.stride, Scalar::from_int(kI32, order[i]));
  }
  return indices;
}

Tensor take_along(const Tensor& values, const Tensor& indices, int axis) {
  const SortRows from(values.dims(), axis), to(indices.dims(), axis);
  Tensor taken(indices.shape().with_type(values.type()));
  for (int64_t row = 0; row < to.count(); ++row) {
    for (int64_t i = 0; i < to.length; ++i) {
      const int64_t place = to.start(row) + i * to.stride;
      taken.set(place, values.get(from.start(row) + indices.get(place).to_int() * from.stride));
    }
  }
  return taken;
}

void check_sort(const Shape& shape, int axis, Random& random) {
  SCOPED_TRACE(fmt::format("{} along {}", to_string(shape), axis));
  const bool descending = random.one_in(2);
  const Tensor keys = random_keys(shape, random.among({0, 5}), random), order = sorted_indices(keys, axis, descending);
  const Tensor payload = random_floats(shape.with_type(random.among({kF8E5M2, kF16, kF32, kF64, kC128})), random);
  const Tensor sorted_keys = take_along(keys, order, axis), sorted_payload = take_along(payload, order, axis);
  for (const Isa isa : supported_isas()) {
    const KeySortKernel kernel(isa, shape.dims, axis, {{{shape.type, descending}}});
    EXPECT_TRUE(sorted_keys == run_on_pools(shape, kernel.scratch(), [&](void* sorted, const Workspace& workspace) {
                  kernel.run(std::array{keys.data()}, {{{keys.data(), sorted, byte_width(shape.type)}}}, workspace);
                }));
    EXPECT_TRUE(order == run_on_pools(order.shape(), kernel.scratch(), [&](void* indices, const Workspace& workspace) {
                  Tensor moved = guarded(payload.shape());
                  const SortPayload payloads[] = {{nullptr, indices, 4},
                                                  {payload.data(), moved.data(), byte_width(payload.type())}};
                  kernel.run(std::array{keys.data()}, payloads, workspace);
                  EXPECT_TRUE(moved == sorted_payload);
                }));
  }

  std::vector<Rank> ranks = ranks_of(keys);
  const PredicateSortKernel::Less ascends = [](void* context, int, int64_t i, int64_t j) {
    return static_cast<Rank*>(context)[i] < static_cast<Rank*>(context)[j];
  };
  const PredicateSortKernel kernel(shape.dims, axis);
  EXPECT_TRUE(sorted_indices(keys, axis, false) ==
              run_on_pools(order.shape(), kernel.scratch(), [&](void* indices, const Workspace& workspace) {
                kernel.run(ascends, ranks.data(), {{{nullptr, indices, 4}}}, workspace);
              }));
}

std::vector<ElementType> real_types() {
  std::vector<ElementType> types;
  for (const ElementInfo& type : all_element_types())
    if (!is_complex(type.type) && type.type != kToken) types.push_back(type.type);
  return types;
}

TEST(Sort, EveryTypeAlongEveryAxis) {
  Random random(1);
  for (const ElementType type : real_types()) {
    for (int axis = 0; axis < 3; ++axis)
      check_sort({type, {random.between(1, 9), random.between(250, 330), random.between(1, 3)}}, axis, random);
    check_sort({type, {random.between(1, 700)}}, 0, random);
    check_sort({type, {3, 0}}, random.between(0, 1), random);
  }
}

TEST(Sort, LongRows) {
  Random random(2);
  for (const ElementType type : {kF32, kF32, kF64, kI64, kBool})
    check_sort({type, {random.between(17'000, 30'000)}}, 0, random);
  check_sort({kBF16, {20'001, 2}}, 0, random);
}

TEST(Sort, ManyShortRows) {
  Random random(4);
  for (const ElementType type : {kBool, kI8, kBF16, kF32, kU32, kF64, kI64}) {
    check_sort({type, {random.between(4, 700), random.between(1, 12)}}, 1, random);
    check_sort({type, {2, random.between(13, 100), random.between(4, 40)}}, 1, random);
    check_sort({type, {random.between(8, 20), random.between(2, 30), 2}}, 1, random);
  }
}

// Keys that use all their bits, keys with many ties, and small numbers of both signs, which are packed together.
Tensor some_keys(const Shape& shape, Random& random) {
  Tensor keys = random_keys(shape, random.among({0, 1, 3, 40}), random);
  const int64_t most = random.among({0, 0, 2, 100});
  for (int64_t i = 0; most > 0 && i < keys.count(); ++i)
    keys.set(i, Scalar::from_double(shape.type, random.between(-most, most)));
  return keys;
}

void check_several_keys(const Dims& dims, int axis, Random& random) {
  std::vector<KeySortKernel::Key> keys;
  std::vector<Tensor> arrays;
  std::vector<const std::byte*> addresses;
  for (int64_t i = random.between(2, 4); i > 0; --i) {
    keys.push_back({random.among({kBool, kI8, kF16, kI32, kF32, kI64, kF64}), random.one_in(2)});
    addresses.push_back(arrays.emplace_back(some_keys({keys.back().type, dims}, random)).data());
  }
  // Stable sorts from the last key to the first.
  Tensor order = sorted_indices(arrays.back(), axis, keys.back().descending);
  for (size_t i = keys.size() - 1; i-- > 0;)
    order = take_along(order, sorted_indices(take_along(arrays[i], order, axis), axis, keys[i].descending), axis);
  for (const Isa isa : supported_isas()) {
    const KeySortKernel kernel(isa, dims, axis, keys);
    EXPECT_TRUE(order == run_on_pools(order.shape(), kernel.scratch(),
                                      [&](void* indices, const Workspace& workspace) {
                                        kernel.run(addresses, {{{nullptr, indices, 4}}}, workspace);
                                      }))
        << to_string(order.shape());
  }
}

TEST(Sort, SeveralKeys) {
  Random random(5);
  for (int round = 0; round < 12; ++round) {
    check_several_keys({random.between(1, 3000)}, 0, random);
    check_several_keys({random.between(1, 30), random.between(1, 70)}, random.between(0, 1), random);
  }
  for (int round = 0; round < 3; ++round) check_several_keys({random.between(17'000, 20'000)}, 0, random);
}

TEST(Sort, AnInconsistentPredicateStillPermutes) {
  const PredicateSortKernel::Less erratic = [](void*, int, int64_t i, int64_t j) { return (i * 7 + j * 13) % 5 < 3; };
  for (const int64_t length : {100, 20'000}) {
    const PredicateSortKernel kernel(Dims{length}, 0);
    const Tensor result =
        run_on_pools({kI32, {length}}, kernel.scratch(), [&](void* indices, const Workspace& workspace) {
          kernel.run(erratic, nullptr, {{{nullptr, indices, 4}}}, workspace);
        });
    std::vector<int32_t> indices(length);
    std::memcpy(indices.data(), result.data(), result.shape().bytes());
    std::sort(indices.begin(), indices.end());
    for (int32_t i = 0; i < length; ++i) ASSERT_EQ(indices[i], i);
  }
}

TEST(TopK, EveryType) {
  Random random(3);
  for (const ElementType type : real_types()) {
    for (const int64_t length :
         {int64_t{0}, random.between(1, 30), random.between(1, 300), random.between(3000, 9000)}) {
      const int64_t rows = random.between(1, length > 30 ? 4 : 300),
                    k = std::min(length, random.among<int64_t>({0, 1, 5, 5, 32, 40, 700, length}));
      SCOPED_TRACE(fmt::format("{} of {} x {}", k, length, name(type)));
      Tensor input = random_keys({type, {rows, length}}, random.among({0, 5}), random);
      // Rising rows, in which every element passes the filter.
      if (random.one_in(4)) input = take_along(input, sorted_indices(input, 1, false), 1);
      const Tensor order = sorted_indices(input, 1, true);
      Tensor first({kI32, {rows, k}});
      for (int64_t i = 0; i < rows * k; ++i) first.set(i, order.get(i / k * length + i % k));
      for (const Isa isa : supported_isas()) {
        const TopKKernel kernel(isa, input.shape(), k);
        EXPECT_TRUE(first ==
                    run_on_pools(first.shape(), kernel.scratch(), [&](void* indices, const Workspace& workspace) {
                      Tensor values = guarded({type, {rows, k}});
                      kernel.run(input.data(), values.data(), static_cast<int32_t*>(indices), workspace);
                      EXPECT_TRUE(values == take_along(input, first, 1));
                    }));
      }
    }
  }
}

}  // namespace
}  // namespace canter::cpu
