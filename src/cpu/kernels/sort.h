#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "base/shape.h"
#include "cpu/kernels/workspace.h"
#include "cpu/machine/isa.h"

// Stable sorts along one axis of at most 2^32 elements. See workspace.h for what holds of every kernel.
namespace canter::cpu {

// An array of the sorted shape that is rearranged. `output` overlaps no input, and no array that the order depends on.
struct SortPayload {
  // Null stands for each element's index along the axis, as an integer of `width` bytes.
  const void* input;
  void* output;
  int width;  // Of an element in bytes: 1, 2, 4, 8 or 16.
};

// The elements of an array as rows along one axis.
struct SortRows {
  SortRows(DimsView dims, int axis);

  int64_t count() const { return outer * stride; }
  // The flat position of a row's first element.
  int64_t start(int64_t row) const { return row / stride * length * stride + row % stride; }

  int64_t outer, length, stride;
};

// Sorts by arrays of keys, of any type but complex. A later key decides where all the earlier ones are equal. Floats
// are in IEEE total order: -NaN < -inf < -0 < +0 < inf < NaN. Equal elements keep their order in both directions.
class KeySortKernel {
 public:
  static constexpr size_t kMaxKeys = 32;
  struct Key {
    ElementType type;
    bool descending;
  };

  KeySortKernel(Isa isa, DimsView dims, int axis, std::span<const Key> keys);

  ScratchSize scratch() const;
  // The keys are only read. To get them sorted, list them among the payloads; one key alone is the fastest case.
  void run(std::span<const std::byte* const> keys, std::span<const SortPayload> payloads,
           const Workspace& workspace) const;

 private:
  struct Plan;
  std::shared_ptr<const Plan> plan_;
};

// Merge sort by a caller's predicate. If that is no strict weak order, each row still comes out as a permutation.
class PredicateSortKernel {
 public:
  // Whether the element at flat position `i` of the inputs goes before that at `j`. Workers call it at the same time.
  using Less = bool (*)(void* context, int worker, int64_t i, int64_t j);

  PredicateSortKernel(DimsView dims, int axis);

  ScratchSize scratch() const;
  void run(Less less, void* context, std::span<const SortPayload> payloads, const Workspace& workspace) const;

 private:
  SortRows rows_;
};

// The `k` largest elements along the last axis in KeySortKernel's order, largest first, and the lower index first among
// equals. `k` is at most the length of that axis, which is below 2^31.
class TopKKernel {
 public:
  TopKKernel(Isa isa, const Shape& input, int64_t k);

  ScratchSize scratch() const;
  void run(const void* input, void* values, int32_t* indices, const Workspace& workspace) const;

 private:
  Isa isa_;
  ElementType type_;
  SortRows rows_;
  int64_t k_;
};

}  // namespace canter::cpu
