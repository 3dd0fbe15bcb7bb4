#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>

#include "base/status.h"

namespace canter {

// Gives each execution of stablehlo.rng the key of its generator. No key comes twice. Any thread may draw one.
class RandomKeys {
 public:
  explicit RandomKeys(uint64_t seed);

  // A sequence of its own for a seed. Without one it is the sequence that all programs of the process share, whose seed
  // is CANTER_RNG_SEED, or else comes from the system.
  static Result<std::shared_ptr<RandomKeys>> for_seed(std::optional<uint64_t> seed);

  // Devices in several processes that have one seed get different keys.
  uint64_t next(int64_t device = 0);
  void skip(uint64_t count) { drawn_ += count; }

 private:
  const uint64_t start_;
  std::atomic<uint64_t> drawn_ = 0;
};

}  // namespace canter
