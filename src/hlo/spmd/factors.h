#pragma once

#include <functional>

#include "hlo/graph.h"

// How the dimensions of an op's arrays correspond, as the letters of an einsum do. This is all that propagation knows
// of an op, and nearly all that partitioning does.
namespace canter::hlo {

struct Factors {
  enum class Kind : uint8_t {
    kParallel,  // Devices can share it out, and need nothing from each other.
    kReduced,   // Likewise, but their results must then be combined.
    kWhole,     // A device needs all of it. Shardings still pass along it.
  };
  struct Factor {
    int64_t size;
    Kind kind;
  };
  // The factors of each dimension, from major to minor. One without any must be whole.
  using Array = std::vector<SmallVector<int, 2>>;

  std::vector<Factor> factors;
  std::vector<Array> arrays;  // The operands, and then the results.

  // How an array's sharding splits each factor, as far as the factors can say it.
  std::vector<Split> project(size_t array, const Sharding& sharding) const;
  // The way back. A minor factor counts only if those before it are split to single elements.
  Sharding compose(size_t array, const std::vector<Split>& splits) const;
  // Clears the splits that `compose` would leave out of some array.
  void drop_unusable(std::vector<Split>& splits) const;
  bool has(size_t array, int factor) const;
};

// A dimension of one of an op's arrays, which are numbered as in Factors.
struct ArrayDim {
  int64_t array, dim;
};
using ArrayDims = SmallVector<ArrayDim, 4>;

// What an op's record describes its factors with.
class FactorWriter {
 public:
  explicit FactorWriter(Value x);

  Factors rule;

  // A factor of this size, which is the next one of each of the dimensions.
  void add(Factors::Kind kind, const ArrayDims& places, int64_t size);
  // One for whole dimensions. If their sizes differ, the op moves elements along them, and the factor is kWhole.
  void add(Factors::Kind kind, const ArrayDims& places);
  // For an op whose arrays all have the same dimensions, or none. `mixes` picks those that a device needs whole.
  void aligned(const std::function<bool(int64_t dim)>& mixes);

  // Appends dimension `dim` of `count` arrays from number `first` on, leaving out the scalars.
  ArrayDims in_each(int64_t first, int64_t count, int64_t dim, ArrayDims places = {}) const;
  ArrayDims in_all(int64_t dim) const { return in_each(0, std::ssize(sizes_), dim); }
  int64_t size(ArrayDim place) const { return sizes_[place.array][place.dim]; }
  // kReduced if the partial results of devices can be combined, and otherwise kWhole.
  Factors::Kind combined() const;

 private:
  Value x_;
  std::vector<Dims> sizes_;
};

// An op that has no rule, such as most custom calls, has no factors. Not for ops with control flow.
Factors factors_of(Value x);
// Of `arrays` arrays with these sizes whose elements correspond.
Factors elementwise_factors(DimsView sizes, size_t arrays);

// The op with which a reduce or a scatter of one array combines, if it has an identity. Adding, for the other ops that
// have reduced factors.
std::optional<Op> combiner_of(Value x);

// The operands in which an op is linear: if they are sums of parts, its result is the sum of its results for the parts.
struct Linearity {
  Dims operands;
  bool one_at_a_time = false;  // As in a product. Otherwise it is linear in all of them together.
};
Linearity linearity_of(Value x);

}  // namespace canter::hlo
