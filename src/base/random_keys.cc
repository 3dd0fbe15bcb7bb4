#include "base/random_keys.h"

#include <pthread.h>

#include <charconv>
#include <cstdlib>
#include <random>
#include <string_view>

namespace canter {
namespace {

// The finalizer of SplitMix64, which is one to one.
uint64_t scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
  x = (x ^ x >> 27) * 0x94D049BB133111EB;
  return x ^ x >> 31;
}

uint64_t seed_of_system() {
  std::random_device system;
  return std::uniform_int_distribution<uint64_t>()(system);
}

// A forked child goes on from another place, or else all workers would draw the same numbers.
std::shared_ptr<RandomKeys> unseeded_keys() {
  static const auto keys = std::make_shared<RandomKeys>(seed_of_system());
  pthread_atfork(nullptr, nullptr, [] { keys->skip(seed_of_system()); });
  return keys;
}

Result<std::shared_ptr<RandomKeys>> keys_of_process() {
  const char* given = std::getenv("CANTER_RNG_SEED");
  const std::string_view text = given ? given : "";
  if (text.empty()) return unseeded_keys();
  uint64_t seed = 0;
  if (const auto [end, failure] = std::from_chars(text.begin(), text.end(), seed);
      failure != std::errc() || end != text.end()) {
    return error("CANTER_RNG_SEED must be a whole number from 0 to {}, not '{}'", UINT64_MAX, text);
  }
  return std::make_shared<RandomKeys>(seed);
}

}  // namespace

// Scrambled, so that near seeds do not give one sequence at different places.
RandomKeys::RandomKeys(uint64_t seed) : start_(scramble(seed)) {}

Result<std::shared_ptr<RandomKeys>> RandomKeys::for_seed(std::optional<uint64_t> seed) {
  if (seed) return std::make_shared<RandomKeys>(*seed);
  static const Result<std::shared_ptr<RandomKeys>> shared = keys_of_process();
  return shared;
}

uint64_t RandomKeys::next(int64_t device) { return scramble(start_ + scramble(device) + drawn_++); }

}  // namespace canter
