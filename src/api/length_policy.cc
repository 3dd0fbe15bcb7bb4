#include "api/length_policy.h"

#include <algorithm>

namespace canter::api {
namespace {

// With narrow ranges, the 64 versions that an executable keeps cover the 512 lengths of a text encoder. Wide ones are
// for a decoder's cache, whose length hardly counts in a step.
constexpr int64_t kNarrow = 8, kWide = 32;
// The estimates for MiniLM are 1.3 for its first range, and 1.05 at 128 tokens. Its compilation takes as long as a run
// of 32 tokens.
constexpr double kMostSlowdown = 1.4, kMostForWide = 1.15;
// A size of 1 broadcasts and is squeezed, so a program may treat it differently.
constexpr int64_t kShortest = 2;
// Each failure doubles the number of new shapes that are compiled without another attempt, up to 2^this.
constexpr int kMostFailures = 6;

// A model may be called with a few batch sizes in turn.
constexpr size_t kRemembered = 8;

using Dimensions = std::vector<stablehlo::Lowered::Dimension>;

// Those in which two calls differ, if they all differ by one amount.
Dimensions moved_together(const std::vector<Shape>& a, const std::vector<Shape>& b) {
  Dimensions moved;
  int64_t change = 0;
  for (int64_t i = 0; i < std::ssize(a); ++i) {
    if (a.size() != b.size() || a[i].rank() != b[i].rank()) return {};
    for (int64_t d = 0; d < a[i].rank(); ++d) {
      const int64_t difference = a[i].dims[d] - b[i].dims[d];
      if (difference == 0) continue;
      if (!moved.empty() && difference != change) return {};
      change = difference;
      moved.push_back({i, d});
    }
  }
  return moved;
}

}  // namespace

std::optional<LengthPolicy::Proposal> LengthPolicy::propose(const std::vector<Shape>& shapes) {
  Proposal made{.longest = shapes};
  for (size_t i = 0; i < recent_.size() && made.range.dimensions.empty(); ++i)
    made.range.dimensions = moved_together(shapes, recent_[i]);
  recent_.push_front(shapes);
  if (recent_.size() > kRemembered) recent_.pop_back();
  int64_t shortest = INT64_MAX;
  for (const auto [i, d] : made.range.dimensions) shortest = std::min(shortest, shapes[i].dims[d]);
  if (made.range.dimensions.empty() || shortest < kShortest) return {};
  Record& record = records_[made.range.dimensions];
  // Round lengths are the ones that callers pad to themselves.
  const int64_t width = record.is_cheap ? kWide : kNarrow, slack = (width - shortest % width) % width;
  if (shortest % kNarrow == 0 || record.calls_to_skip-- > 0) return {};
  made.range.count = std::min(width, shortest + slack - kShortest + 1);
  for (const auto [i, d] : made.range.dimensions) made.longest[i].dims[d] += slack;
  return made;
}

bool LengthPolicy::accept(const Proposal& proposal, std::optional<double> slowdown) {
  Record& record = records_[proposal.range.dimensions];
  const bool is_accepted = slowdown && *slowdown <= kMostSlowdown;
  record.is_cheap =
      is_accepted && (*slowdown - 1) * kWide / static_cast<double>(proposal.range.count) < kMostForWide - 1;
  record.calls_to_skip = is_accepted ? 0 : (1 << record.failures) - 1;
  record.failures = is_accepted ? 0 : std::min(record.failures + 1, kMostFailures);
  return is_accepted;
}

}  // namespace canter::api
