#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/element_type.h"
#include "base/small_vector.h"

namespace canter {

// Sizes, strides, indices or dimension numbers.
using Dims = SmallVector<int64_t, 5>;
using DimsView = std::span<const int64_t>;

// A static shape. Elements are stored densely in row-major order.
struct Shape {
  ElementType type = ElementType::kF32;
  Dims dims;

  int rank() const { return static_cast<int>(dims.size()); }
  int64_t count() const;
  int64_t bytes() const { return count() * byte_width(type); }
  Shape with_type(ElementType other) const { return {other, dims}; }
  friend bool operator==(const Shape&, const Shape&) = default;
};

int64_t product(DimsView dims);
// The size in bytes, or nothing if a size is negative or a stride would not fit in 62 bits.
std::optional<int64_t> checked_bytes(const Shape& shape);

Dims row_major_strides(DimsView dims);
// 0, 1, ..., count - 1.
Dims iota_dims(int64_t count);
// values[positions[0]], values[positions[1]], ...
Dims pick(DimsView values, DimsView positions);
// The numbers below `rank` that are not in `dims`, ascending.
Dims complement(int64_t rank, DimsView dims);
Dims concat(DimsView first, DimsView second);
Dims inverse_permutation(DimsView permutation);
bool is_iota(DimsView dims);
// Steps `index` through `dims` in row-major order. After the last index it returns false, with `index` zero again.
bool next_index(std::span<int64_t> index, DimsView dims);

std::string to_string(DimsView dims);       // [2, 3]
std::string to_string(const Shape& shape);  // tensor<2x3xf32>

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

}  // namespace canter
