#pragma once

#include <cstdint>

#include "cpu/machine/isa.h"

namespace canter::cpu {

inline constexpr int64_t kCacheLine = 64;

// What generated code may use. The builder of the vector IR spells what a machine lacks with other instructions.
using Features = uint32_t;
inline constexpr Features kInt64Vectors = 1 << 0;  // mul, min, max and sar on i64, and conversions to and from floats.
inline constexpr Features kInt64ToF32 =
    1 << 1;  // The one conversion that is not among those, since it rounds twice by way of f64.
// A float beyond an integer's range converts to its nearest end, and NaN to 0. The integer may be unsigned, either way.
inline constexpr Features kSaturation = 1 << 2;
inline constexpr Features kIeeeExtremes = 1 << 3;  // min and max of floats pass any NaN on, and put -0 below 0.
inline constexpr Features kBitLogic = 1 << 4;      // Any function of three bits.
inline constexpr Features kBitSelects = 1 << 5;    // The condition of a select may be a vector, which picks each bit.
inline constexpr Features kRotations = 1 << 6;
inline constexpr Features kScaling = 1 << 7;          // A float times a power of two, in one instruction.
inline constexpr Features kMaskedStores = 1 << 8;     // That are about as fast as other stores.
inline constexpr Features kByteGathers = 1 << 9;      // A gather of 8 or 16 bits is no slower than one of 32.
inline constexpr Features kIndexedVectors = 1 << 10;  // The address of a vector adds an index of elements for free.

// The sizes of the data caches in bytes. The first two are those of one core.
struct CacheSizes {
  int64_t l1, l2, l3;
};
// Those of this CPU, or typical ones if the system does not tell.
const CacheSizes& cache_sizes();

// The target of a compile. The back end's choices ask this, and cost.h says what work costs on it.
struct Machine {
  // Names the variant of the kernel library, and the emitter.
  Isa isa = Isa::kPortable;
  // Whether generated kernels run in the evaluator of the vector IR, and not as machine code.
  bool is_interpreted = false;
  int vector_bytes = 0;
  int vector_registers = 0;
  Features features = 0;
  CacheSizes caches = cache_sizes();

  static Machine of(Isa isa);
  // The same for a process that may not execute the code that it makes. The kernel library keeps its instruction set.
  Machine interpreted() const;

  bool has(Features wanted) const { return (features & wanted) == wanted; }
  int lanes(int element_bytes) const { return vector_bytes / element_bytes; }

  // The part of a core's second cache that a plan counts on. The thresholds below were tuned on a 1 MiB cache, and a
  // larger one has not been shown to want larger ones.
  int64_t planned_cache_bytes() const;
  // An array below this size is still in the cache when its reader runs, beside the few others that are live.
  int64_t cached_array_bytes() const { return planned_cache_bytes() / 8; }
  // An array from this size on has left the cache by then.
  int64_t uncached_array_bytes() const { return 2 * planned_cache_bytes(); }
};

}  // namespace canter::cpu
