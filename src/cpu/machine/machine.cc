#include "cpu/machine/machine.h"

#include <unistd.h>

#include <algorithm>

namespace canter::cpu {
namespace {

// The evaluator pays for each instruction and hardly for each lane, so its vectors are long.
constexpr int kInterpretedVectorBytes = 128;

CacheSizes read_cache_sizes() {
  CacheSizes sizes{.l1 = 32 << 10, .l2 = 512 << 10, .l3 = 8 << 20};
#ifdef _SC_LEVEL1_DCACHE_SIZE
  const auto read = [](int name, int64_t& size) {
    if (const int64_t reported = sysconf(name); reported > 0) size = reported;
  };
  read(_SC_LEVEL1_DCACHE_SIZE, sizes.l1);
  read(_SC_LEVEL2_CACHE_SIZE, sizes.l2);
  read(_SC_LEVEL3_CACHE_SIZE, sizes.l3);
#endif
  return sizes;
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
              .features = kInt64Products | kInt64Conversions | kMixedConversions | kBitLogic | kRotations | kScaling |
                          kMaskedStores | kIndexedVectors};
    default: break;
  }
  return Machine{.isa = isa}.interpreted();
}

Machine Machine::interpreted() const {
  return {.isa = isa,
          .is_interpreted = true,
          .vector_bytes = kInterpretedVectorBytes,
          .features = kInt64Products | kInt64Conversions | kMixedConversions | kByteGathers | kIndexedVectors,
          .caches = caches};
}

int64_t Machine::planned_cache_bytes() const {
  constexpr int64_t kTunedCacheBytes = 1 << 20;
  return std::min(caches.l2, kTunedCacheBytes);
}

}  // namespace canter::cpu
