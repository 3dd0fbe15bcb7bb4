#pragma once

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

// An op that has no rule, such as most custom calls, has no factors. Not for ops with control flow.
Factors factors_of(Value x);
// Of `arrays` arrays with these sizes whose elements correspond.
Factors elementwise_factors(DimsView sizes, size_t arrays);

// The op with which a reduce or a scatter of one array combines, if it has an identity. Adding, for the other ops that
// have reduced factors.
std::optional<Op> combiner_of(Value x);

}  // namespace canter::hlo
