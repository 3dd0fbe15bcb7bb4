#include "cpu/plan/arena.h"
#include "cpu/machine/machine.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <queue>
#include <set>
#include <vector>

#include "base/shape.h"

namespace canter::cpu {
namespace {

// So that no two arrays share a cache line, and vector loads are aligned.
constexpr int64_t kAlignment = kCacheLine;
// Only large temporaries are put into results that are still idle, and only into the largest, to keep the search short.
constexpr int64_t kMinHostedBytes = 32 << 10;
constexpr size_t kMaxHosts = 32;
constexpr int64_t kMinRepackedBytes = 1 << 20;
constexpr size_t kMaxRepackedLiveRanges = 1000;  // About a millisecond.

// A range of addresses that grows at its end, up to a limit.
class Region {
 public:
  explicit Region(int64_t limit) : limit_(limit) {}

  int64_t peak() const { return peak_; }

  std::optional<int64_t> take(int64_t bytes) {
    if (const auto best = by_size_.lower_bound({bytes, 0}); best != by_size_.end()) {
      const auto [size, offset] = *best;
      remove_gap(by_offset_.find(offset));
      if (size > bytes) add_gap(offset + bytes, size - bytes);
      return offset;
    }
    if (bytes > limit_ - end_) return std::nullopt;
    peak_ = std::max(peak_, end_ += bytes);
    return end_ - bytes;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (const auto next = by_offset_.find(offset + bytes); next != by_offset_.end()) {
      bytes += next->second;
      remove_gap(next);
    }
    if (auto before = by_offset_.lower_bound(offset); before != by_offset_.begin()) {
      if (--before; before->first + before->second == offset) {
        offset = before->first;
        bytes += before->second;
        remove_gap(before);
      }
    }
    if (offset + bytes == end_) {
      end_ = offset;
    } else {
      add_gap(offset, bytes);
    }
  }

 private:
  void add_gap(int64_t offset, int64_t bytes) {
    by_offset_[offset] = bytes;
    by_size_.emplace(bytes, offset);
  }
  void remove_gap(std::map<int64_t, int64_t>::iterator gap) {
    by_size_.erase({gap->second, gap->first});
    by_offset_.erase(gap);
  }

  int64_t limit_;
  int64_t end_ = 0;
  int64_t peak_ = 0;
  std::map<int64_t, int64_t> by_offset_;
  std::set<std::pair<int64_t, int64_t>> by_size_;
};

template <typename Key>
std::vector<int> order_by(size_t count, Key key) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return std::pair(key(i), i); });
  return order;
}

int64_t size_of(const LiveRange& range) { return round_up(range.bytes, kAlignment); }

// Placing ranges in order of time leaves gaps that are too small to use. This puts the largest range first, each as low
// as it fits, which packs better but takes quadratic time. It changes the ranges only if they end below `to_beat`.
int64_t repack_largest_first(std::vector<LiveRange*> ranges, int64_t to_beat) {
  std::ranges::sort(ranges, {}, [](LiveRange* range) { return std::pair(-range->bytes, range); });
  std::vector<std::pair<int64_t, LiveRange*>> placed;  // By offset.
  int64_t peak = 0;
  for (LiveRange* range : ranges) {
    int64_t offset = 0;
    for (const auto& [begin, other] : placed) {
      if (other->last < range->first || range->last < other->first) continue;
      if (offset + size_of(*range) <= begin) break;
      offset = std::max(offset, begin + size_of(*other));
    }
    peak = std::max(peak, offset + size_of(*range));
    if (peak >= to_beat) return to_beat;
    placed.emplace(std::ranges::upper_bound(placed, offset, {}, &std::pair<int64_t, LiveRange*>::first), offset, range);
  }
  for (const auto& [offset, range] : placed) range->offset = offset;
  return peak;
}

int64_t pack_in_order(std::span<LiveRange> ranges, std::span<const Host> hosts, int64_t least_hosted_bytes) {
  // A temporary tries the smallest first, and of those the one that is needed soonest.
  std::vector<int> usable =
      order_by(hosts.size(), [&](int i) { return std::pair(-hosts[i].bytes, -hosts[i].idle_before); });
  usable.resize(std::min(usable.size(), kMaxHosts));
  std::ranges::reverse(usable);
  std::vector<Region> regions{Region(kUnplacedBytes)};
  for (const Host& host : hosts) regions.emplace_back(host.bytes);

  std::priority_queue<std::pair<int, int>, std::vector<std::pair<int, int>>, std::greater<>> ending;
  for (const int i : order_by(ranges.size(), [&](int k) { return std::pair(ranges[k].first, -ranges[k].bytes); })) {
    LiveRange& range = ranges[i];
    for (; !ending.empty() && ending.top().first < range.first; ending.pop()) {
      const LiveRange& over = ranges[ending.top().second];
      regions[over.host + 1].give_back(over.offset, size_of(over));
    }
    if (range.bytes == 0) continue;
    std::optional<int64_t> offset;
    for (size_t k = 0; range.bytes >= least_hosted_bytes && !offset && k < usable.size(); ++k) {
      range.host = usable[k];
      if (range.last < hosts[range.host].idle_before) offset = regions[range.host + 1].take(size_of(range));
    }
    if (!offset) {
      range.host = LiveRange::kArena;
      offset = regions[0].take(size_of(range));
      if (!offset) return kUnplacedBytes;
    }
    range.offset = *offset;
    ending.emplace(range.last, i);
  }
  std::vector<LiveRange*> in_arena;
  for (LiveRange& range : ranges) {
    if (range.host == LiveRange::kArena && range.bytes > 0) in_arena.push_back(&range);
  }
  const int64_t peak = regions[0].peak();
  return peak >= kMinRepackedBytes && in_arena.size() <= kMaxRepackedLiveRanges
             ? repack_largest_first(std::move(in_arena), peak)
             : peak;
}

}  // namespace

int64_t pack(std::span<LiveRange> ranges, std::span<const Host> hosts) {
  const int64_t bytes = pack_in_order(ranges, hosts, kMinHostedBytes);
  if (hosts.empty() || bytes < kMinRepackedBytes) return bytes;
  // A small range in a host may have kept out one that would have filled it.
  std::vector<LiveRange> again(ranges.begin(), ranges.end());
  const int64_t fewer = pack_in_order(again, hosts, std::ranges::max(hosts, {}, &Host::bytes).bytes / 2);
  if (fewer < bytes) std::ranges::copy(again, ranges.begin());
  return std::min(fewer, bytes);
}

}  // namespace canter::cpu
