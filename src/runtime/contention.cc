#include "runtime/contention.h"

#include <algorithm>
#include <utility>

namespace canter::runtime {
namespace {

// A helper's time is worth less than the time that it makes others wait: some of it is spent spinning, or while the
// thread that it helps has no CPU either.
constexpr int kWeightOfWaiting = 4;
constexpr int kGrowthOfRests = 4;

}  // namespace

Contention::Duration Contention::note(Duration ran, Duration lost, Duration awaited) {
  credit_ = std::min(kMostCredit, credit_ + ran) - kWeightOfWaiting * std::min(lost, awaited);
  if (credit_ == kMostCredit) rest_ = kShortestRest;
  if (credit_ >= Duration(0)) return Duration(0);
  credit_ = Duration(0);
  return std::exchange(rest_, std::min(kLongestRest, kGrowthOfRests * rest_));
}

}  // namespace canter::runtime
