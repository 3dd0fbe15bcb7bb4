#pragma once

#include "cpu/kernels/microkernel.h"
#include "cpu/kernels/workspace.h"

namespace canter::cpu {

// The result of a matmul whose depth is cut into parts that run at the same time. The first part writes the result
// itself, and each other a copy in the shared scratch. The number of parts must follow from shapes alone.
class PartialSums {
 public:
  PartialSums() = default;
  // For a result of `count` elements, and a depth of `pieces` pieces: a part for each, or for each few if memory is
  // short. There are at least `least_parts`, for a depth so long that one running sum would lose digits.
  PartialSums(const Microkernel& microkernel, int64_t count, int64_t pieces, int64_t least_parts);

  int64_t parts() const { return parts_; }
  int64_t scratch_bytes() const { return (parts_ - 1) * stride_bytes_; }
  std::byte* part(int64_t index, std::byte* result, const Workspace& workspace) const {
    return index == 0 ? result : workspace.scratch + (index - 1) * stride_bytes_;
  }
  // Adds the other parts to the result, as a tree.
  void finish(std::byte* result, const Workspace& workspace) const;

 private:
  const Microkernel* microkernel_ = nullptr;
  int64_t count_ = 0, stride_bytes_ = 0, parts_ = 1;
};

}  // namespace canter::cpu
