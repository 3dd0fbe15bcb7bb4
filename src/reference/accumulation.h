#pragma once

#include <memory>

#include "reference/ops.h"

// Totals that are kept as base/accumulation.h says.
namespace canter::reference {

// For one region of an op, and a number of terms. The state of an accumulation is its totals, which may be wider than
// the region's, and then the rounding errors of those that are compensated.
class Accumulation {
 public:
  Accumulation(const Op& op, const Body& body, size_t region, int64_t terms);

  // Of the state.
  const SmallVector<ElementType, 4>& types() const { return types_; }

  Scalars start(const Scalars& values) const;
  // If `terms_first`, the terms are the region's first arguments, and the totals its last.
  Scalars step(const Scalars& state, const Scalars& terms, bool terms_first = false);
  Scalars finish(const Scalars& state) const;

 private:
  const Body& body_;
  size_t region_;
  std::optional<Formula> formula_;
  SmallVector<ElementType, 4> own_types_, types_;
  std::vector<std::pair<size_t, ScalarOp>> compensated_;
};

// A total that takes its terms one by one, in a tree of groups if it is `grouped` and has many.
class Total {
 public:
  Total(Accumulation& accumulation, const Scalars& initial, int64_t terms, bool grouped, bool terms_first = false);

  void add(const Scalars& terms);
  // As a running total gives it.
  Scalars so_far();
  // As a reduction gives it, after the last term.
  Scalars finish() &&;

 private:
  Accumulation& accumulation_;
  const Scalars initial_;
  const bool terms_first_;
  Scalars state_;                  // If there are groups, of the latest.
  int64_t group_size_ = 0;         // Likewise.
  std::unique_ptr<Total> groups_;  // Of the groups before that.
  Scalars before_ = initial_;      // What that is so far.
};

// An accumulation for each element of some arrays.
class Totals {
 public:
  Totals(Accumulation accumulation, Operands initial);

  void add(int64_t position, const Scalars& terms);
  Tensors finish(Tensors results) const;

 private:
  Accumulation accumulation_;
  Tensors state_;
};

// The sum of some products, from zero. Each is rounded to `type`.
class SumOfProducts {
 public:
  SumOfProducts(ElementType type, int64_t terms);

  void add(Scalar a, Scalar b);
  Scalar total() const;

 private:
  ElementType type_;
  bool is_compensated_;
  Scalar sum_, error_;
};

}  // namespace canter::reference
