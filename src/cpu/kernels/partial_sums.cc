#include "cpu/kernels/partial_sums.h"

#include <algorithm>

#include "base/accumulation.h"
#include "base/shape.h"

namespace canter::cpu {
namespace {

// All parts together. A larger result has enough tiles to share out.
constexpr int64_t kMaxBytes = 512 << 10;
constexpr int64_t kMaxParts = 64;
// About 2 us of reading what other cores wrote.
constexpr int64_t kBytesPerTask = 64 << 10;

}  // namespace

PartialSums::PartialSums(const Microkernel& microkernel, int64_t count, int64_t pieces, int64_t least_parts)
    : microkernel_(&microkernel), count_(count), stride_bytes_(round_up(count * microkernel.bytes, kCacheLine)) {
  if (count == 0) return;
  parts_ = least_parts;
  if (pieces <= least_parts) return;
  const int64_t most = std::clamp<int64_t>(kMaxBytes / stride_bytes_, 1, kMaxParts);
  parts_ = ceil_div(pieces, ceil_div(pieces, most));
  // Parts of one piece and of two would leave threads idle.
  while (pieces % parts_ != 0 && pieces < 2 * parts_) --parts_;
  parts_ = std::max(parts_, least_parts);
}

void PartialSums::finish(std::byte* result, const Workspace& workspace) const {
  if (parts_ == 1) return;
  const int64_t bytes = microkernel_->bytes, step = std::max(kBytesPerTask / parts_, kCacheLine) / bytes;
  workspace.parallel_for(ceil_div(count_, step), [&](int64_t task, int) {
    const int64_t first = task * step;
    const auto at = [&](int64_t index) { return part(index, result, workspace) + first * bytes; };
    // Each round adds up groups of the parts that are left, which lie `apart`.
    for (int64_t apart = 1; apart < parts_; apart *= kMaxShortAccumulation) {
      for (int64_t leader = 0; leader + apart < parts_; leader += apart * kMaxShortAccumulation) {
        const int64_t others = std::min(kMaxShortAccumulation, ceil_div(parts_ - leader, apart)) - 1;
        microkernel_->add_parts(at(leader + apart), others, apart * stride_bytes_ / bytes,
                                std::min(step, count_ - first), at(leader));
      }
    }
  });
}

}  // namespace canter::cpu
