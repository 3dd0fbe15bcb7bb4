#include "cpu/machine/machine.h"

#include <algorithm>

#include "base/os.h"

namespace canter::cpu {
namespace {

// The evaluator pays for each instruction and hardly for each lane, so its vectors are long.
constexpr int kInterpretedVectorBytes = 128;

CacheSizes read_cache_sizes() {
  const auto read = [](int level, int64_t typical) {
    const int64_t reported = os::cache_bytes(level);
    return reported > 0 ? reported : typical;
  };
  return {.l1 = read(1, 32 << 10), .l2 = read(2, 512 << 10), .l3 = read(3, 8 << 20)};
}

}  // namespace

const CacheSizes& cache_sizes() {
  static const CacheSizes sizes = read_cache_sizes();
  return sizes;
}

Machine Machine::of(Isa isa) {
  switch (without_dots(isa)) {
    case Isa::kAvx2: return {.isa = isa, .vector_bytes = 32, .vector_registers = 16, .features = kIndexedVectors};
    case Isa::kAvx512:
      return {.isa = isa,
              .vector_bytes = 64,
              .vector_registers = 32,
              .features =
                  kInt64Vectors | kInt64ToF32 | kBitLogic | kRotations | kScaling | kMaskedStores | kIndexedVectors};
    case Isa::kNeon:
      return {.isa = isa,
              .vector_bytes = 16,
              .vector_registers = 32,
              .features = kInt64Vectors | kSaturation | kIeeeExtremes | kBitSelects | kRotations | kByteGathers};
    default: break;
  }
  return Machine{.isa = isa}.interpreted();
}

Machine Machine::interpreted() const {
  return {.isa = isa,
          .is_interpreted = true,
          .vector_bytes = kInterpretedVectorBytes,
          .features = kInt64Vectors | kInt64ToF32 | kByteGathers | kIndexedVectors,
          .caches = caches};
}

int64_t Machine::planned_cache_bytes() const {
  constexpr int64_t kTunedCacheBytes = 1 << 20;
  return std::min(caches.l2, kTunedCacheBytes);
}

}  // namespace canter::cpu
