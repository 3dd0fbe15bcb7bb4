#include "runtime/collectives.h"

#include <algorithm>
#include <cstring>

#include "base/shape.h"

namespace canter::runtime {
namespace {

// Less is not worth another thread.
constexpr int64_t kShareBytes = 64 << 10;
// A task takes about a page of a transfer at the least, and whole cache lines.
constexpr int64_t kLeastStretchBytes = 4096, kLineBytes = 64;

class InProcess final : public Collectives {
 public:
  Status exchange(std::span<const Transfer> transfers, ThreadPool& pool, Watch& watch) override {
    if (transfers.empty()) return {};
    int64_t total = 0;
    for (const Transfer& transfer : transfers) total += transfer.source && transfer.target ? transfer.bytes : 0;
    // Each task takes the same stretch of every transfer, so a source with many targets is read from memory once.
    const int64_t tasks =
        std::min<int64_t>(ceil_div(total, kShareBytes), 1 + total / std::ssize(transfers) / kLeastStretchBytes);
    pool.parallel_for(tasks, [&](int64_t task, int) {
      for (const auto& [from, to, source, target, bytes] : transfers) {
        const int64_t share = round_up(ceil_div(bytes, tasks), kLineBytes), begin = task * share;
        if (source && target && begin < bytes)
          std::memcpy(target + begin, source + begin, std::min(share, bytes - begin));
      }
    });
    // Nothing that a stop has left unfinished may go on to another process.
    return watch.outcome();
  }
};

}  // namespace

Collectives& in_process_collectives() {
  static InProcess instance;
  return instance;
}

}  // namespace canter::runtime
