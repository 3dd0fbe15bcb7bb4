// Vector helpers that Highway lacks. Included once for each target, after <hwy/highway.h>.
#if defined(CANTER_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_SIMD_INL_H
#undef CANTER_SIMD_INL_H
#else
#define CANTER_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include "cpu/kernels/targets.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
using Tag = hn::ScalableTag<T>;
template <typename T>
using Vec = hn::Vec<Tag<T>>;
template <typename T>
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag<T>()));

// The instruction set that this target's vectors are those of.
inline constexpr Isa kIsa = HWY_TARGET == HWY_AVX3   ? Isa::kAvx512
                            : HWY_TARGET == HWY_AVX2 ? Isa::kAvx2
                            : CANTER_IS_NEON         ? Isa::kNeon
                                                     : Isa::kPortable;
inline constexpr int kVectorRegisters = HWY_TARGET <= HWY_AVX3 || CANTER_IS_NEON ? 32 : 16;

// Whether a masked load or store of 4 or 8 bytes a lane leaves the memory of the other lanes alone.
inline constexpr bool kHasMaskedMemory = HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3;
// Whether load_first and store_first of such lanes take only a few instructions.
inline constexpr bool kHasQuickTails = CANTER_IS_TUNED;

// The storage formats that are widened to f32 on loading: these two, and int8_t.
enum class Bf16 : uint16_t {};
enum class F16 : uint16_t {};
template <typename Stored>
inline constexpr bool kIsNarrow = sizeof(Stored) == 2 || std::is_same_v<Stored, int8_t>;
template <typename Stored>
using Wide = std::conditional_t<kIsNarrow<Stored>, float, Stored>;

template <typename Stored>
HWY_INLINE Vec<Wide<Stored>> load(const Stored* from) {
  const Tag<Wide<Stored>> d;
  if constexpr (!kIsNarrow<Stored>) {
    return hn::LoadU(d, from);
  } else if constexpr (std::is_same_v<Stored, int8_t>) {
    return hn::ConvertTo(d, hn::PromoteTo(Tag<int32_t>(), hn::LoadU(hn::Rebind<int8_t, Tag<float>>(), from)));
  } else if constexpr (std::is_same_v<Stored, F16> && CANTER_IS_TUNED) {
    const hn::Rebind<hwy::float16_t, Tag<float>> halves;
    return hn::PromoteTo(d, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(from)));
  } else {
    const Tag<uint32_t> words;
    const hn::Rebind<uint16_t, Tag<float>> halves;
    const auto high =
        hn::ShiftLeft<16>(hn::PromoteTo(words, hn::LoadU(halves, reinterpret_cast<const uint16_t*>(from))));
    if constexpr (std::is_same_v<Stored, Bf16>) return hn::BitCast(d, high);
    // Highway's emulation of f16 loses infinities and NaNs. Scaling moves the exponent's bias, subnormals included.
    const auto sign = hn::And(high, hn::Set(words, 0x80000000));
    const auto scaled = hn::Mul(hn::BitCast(d, hn::ShiftRight<3>(hn::Xor(high, sign))), hn::Set(d, 0x1p112F));
    const auto special = hn::IfThenElseZero(hn::Ge(scaled, hn::Set(d, 0x1p16F)), hn::Inf(d));
    return hn::Or(hn::Or(scaled, special), hn::BitCast(d, sign));
  }
}

#if CANTER_IS_NEON
// NEON has no masks. These move 0, 4, 8 or 12 bytes by lanes, since a load would have to wait for a copy in memory.
HWY_INLINE Vec<uint32_t> load_words(const void* from, int64_t count) {
  uint64_t pair = 0;
  uint32_t last = 0;
  if (count & 2) std::memcpy(&pair, from, sizeof pair);
  if (count & 1) std::memcpy(&last, static_cast<const std::byte*>(from) + (count - 1) * sizeof last, sizeof last);
  return Vec<uint32_t>(vcombine_u32(vcreate_u32(count & 2 ? pair : last), vcreate_u32(count & 2 ? last : 0)));
}

HWY_INLINE void store_words(Vec<uint32_t> words, void* to, int64_t count) {
  const uint64_t pair = vgetq_lane_u64(vreinterpretq_u64_u32(words.raw), 0);
  const uint32_t last = count & 2 ? vgetq_lane_u32(words.raw, 2) : static_cast<uint32_t>(pair);
  if (count & 2) std::memcpy(to, &pair, sizeof pair);
  if (count & 1) std::memcpy(static_cast<std::byte*>(to) + (count - 1) * sizeof last, &last, sizeof last);
}
#endif

// The first `count` lanes, from 0 to all of them, and zeros in the rest. Reads nothing else.
template <typename Stored>
HWY_INLINE Vec<Wide<Stored>> load_first(const Stored* from, int64_t count) {
  const Tag<Wide<Stored>> d;
  if constexpr (kHasMaskedMemory && !kIsNarrow<Stored>) {
    return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  } else {
    if (count == kLanes<Wide<Stored>>) return load(from);
#if CANTER_IS_NEON
    if constexpr (sizeof(Stored) >= 4) return hn::BitCast(d, load_words(from, count * (sizeof(Stored) / 4)));
#endif
    Stored lanes[kLanes<Wide<Stored>>] = {};
    std::copy_n(from, count, lanes);
    return load(lanes);
  }
}

template <typename T>
HWY_INLINE void store(Vec<T> value, T* to) {
  hn::StoreU(value, Tag<T>(), to);
}

// Writes only the first `count` lanes.
template <typename T>
HWY_INLINE void store_first(Vec<T> value, T* to, int64_t count) {
  if constexpr (kHasMaskedMemory) {
    hn::BlendedStore(value, hn::FirstN(Tag<T>(), count), Tag<T>(), to);
  } else {
#if CANTER_IS_NEON
    if (count == kLanes<T>) return store(value, to);
    if constexpr (sizeof(T) >= 4) return store_words(hn::BitCast(Tag<uint32_t>(), value), to, count * (sizeof(T) / 4));
#endif
    T lanes[kLanes<T>];
    store(value, lanes);
    std::copy_n(lanes, count, to);
  }
}

// The same two, for a count that is usually all the lanes.
template <typename T>
HWY_INLINE Vec<T> load_up_to(const T* from, int64_t count) {
  return count == kLanes<T> ? load(from) : load_first(from, count);
}

template <typename T>
HWY_INLINE void store_up_to(Vec<T> value, T* to, int64_t count) {
  count == kLanes<T> ? store(value, to) : store_first(value, to, count);
}

// a * b + c, which is fused for floats and wraps for integers.
template <typename T>
HWY_INLINE Vec<T> mul_add(Vec<T> a, Vec<T> b, Vec<T> c) {
  if constexpr (std::is_integral_v<T>) {
    return hn::Add(hn::Mul(a, b), c);
  } else {
    return hn::MulAdd(a, b, c);
  }
}

// Deals the lanes of `first` and then of `second` to `even` and `odd` in turn.
template <typename T>
HWY_INLINE void deal(Vec<T> first, Vec<T> second, Vec<T>& even, Vec<T>& odd) {
#if HWY_TARGET == HWY_SCALAR
  even = first;
  odd = second;
#else
  even = hn::ConcatEven(Tag<T>(), second, first);
  odd = hn::ConcatOdd(Tag<T>(), second, first);
#endif
}

// Transposes a square of kLanes vectors.
#if HWY_TARGET == HWY_AVX2
// Here a deal takes four instructions, and crosses the halves of a vector. This takes half as many, and crosses once.
template <typename T>
HWY_INLINE void transpose(Vec<T>* square) {
  constexpr int kHalf = kLanes<T> / 2;
  const Tag<T> d;
  CANTER_UNROLL
  for (int step = kHalf / 2; step > 0; step /= 2) {
    CANTER_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) {
      if ((i & step) != 0) continue;
      const Vec<T> first = square[i], second = square[i + step];
      square[i] = hn::InterleaveLower(d, first, second);
      square[i + step] = hn::InterleaveUpper(d, first, second);
    }
  }
  CANTER_UNROLL
  for (int i = 0; i < kHalf; ++i) {
    const Vec<T> first = square[i], second = square[kHalf + i];
    square[i] = hn::ConcatLowerLower(d, second, first);
    square[kHalf + i] = hn::ConcatUpperUpper(d, second, first);
  }
}
#else
// Each round rotates the bits of an element's position by one.
template <typename T>
HWY_INLINE void transpose(Vec<T>* square) {
  constexpr int kHalf = kLanes<T> / 2, kRounds = std::countr_zero<unsigned>(kLanes<T>);
  CANTER_UNROLL
  for (int round = 0; round < kRounds; ++round) {
    Vec<T> dealt[kLanes<T>];
    CANTER_UNROLL
    for (int i = 0; i < kHalf; ++i) deal<T>(square[2 * i], square[2 * i + 1], dealt[i], dealt[kHalf + i]);
    CANTER_UNROLL
    for (int i = 0; i < kLanes<T>; ++i) square[i] = dealt[i];
  }
}
#endif

inline void prefetch_to_l2(const void* address) { __builtin_prefetch(address, 0, 2); }

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
