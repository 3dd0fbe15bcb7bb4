#pragma once

#include <deque>
#include <map>
#include <optional>

#include "stablehlo/transforms/lower.h"

namespace canter::api {

// Decides when a call with new shapes gets code for a whole range of lengths, so that later calls need not compile.
// It goes by the shapes that it has been shown and by estimates of work, never by the clock.
class LengthPolicy {
 public:
  struct Proposal {
    stablehlo::LengthRange range;
    std::vector<Shape> longest;
  };

  // For shapes that no code serves. Nothing unless they differ from recent such ones by one amount wherever they
  // differ.
  std::optional<Proposal> propose(const std::vector<Shape>& shapes);
  // Whether to go ahead with code that is so much slower than that for the shortest length; nothing if there is none.
  bool accept(const Proposal& proposal, std::optional<double> slowdown);

 private:
  struct Record {
    bool is_cheap = false;  // So that wide ranges pay.
    int failures = 0;
    int64_t calls_to_skip = 0;
  };
  std::deque<std::vector<Shape>> recent_;  // The latest first.
  std::map<std::vector<stablehlo::Lowered::Dimension>, Record> records_;
};

}  // namespace canter::api
