#pragma once

#include <string>
#include <vector>

#include "base/tensor.h"
#include "support/random.h"

namespace canter::differential {

// The seeds that CANTER_SEEDS names, such as 7 or 0-1000, or else the first `count`.
struct Seeds {
  uint64_t first, last;
  bool are_chosen;
};
Seeds seeds(uint64_t count);

// Every element type that holds a number.
std::vector<ElementType> array_types();

inline bool is_inexact(ElementType type) { return is_float(type) || is_complex(type); }
// The size up to which the type holds every whole number, of either sign.
double whole_limit(ElementType type);

// Zeros, ones, ties, subnormals, the ends of every type's range and their neighbours, infinities and NaNs.
const std::vector<Scalar>& edge_values(ElementType type);

// The low bits of `bits`, as a real type.
Scalar from_bits(ElementType type, uint64_t bits);

Tensor tensor_of(const std::vector<Scalar>& values);
// A power of two that takes small whole numbers to near one end of the range of a float type.
double extreme_scale(ElementType type, Random& random);
// A mix of edge values, arbitrary bits, and numbers that are ordinary or all near one end of the range.
Tensor wild_data(const Shape& shape, Random& random);
// Whole numbers from `low` to `high`.
Tensor whole_data(const Shape& shape, int64_t low, int64_t high, Random& random);

// As it stands inside `dense<>`.
std::string literal(const Tensor& tensor);

}  // namespace canter::differential
