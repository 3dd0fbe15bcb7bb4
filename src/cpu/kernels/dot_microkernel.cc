// The microkernels whose words hold several elements: bytes with exact i32 sums, and bf16 with f32 sums.
#include "cpu/kernels/microkernel.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/dot_microkernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/dots-inl.h"
#include "cpu/kernels/microkernel-inl.h"
#include "cpu/kernels/neon_byte_matrices-inl.h"
#include "cpu/kernels/neon_dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

#if !CANTER_IS_NEON
// Without VNNI, bytes are widened to 16 bits. AVX2's instruction for bytes would saturate.
struct PairProduct {
  using Word = int32_t;
  static HWY_INLINE Vec<Word> add(Vec<Word> a, Vec<Word> b, Vec<Word> sum) { return add_i16_dots(a, b, sum); }
};
#endif

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
template <bool kBIsSigned>
struct QuadProduct {
  using Word = int32_t;
  static HWY_INLINE Vec<Word> add(Vec<Word> a, Vec<Word> b, Vec<Word> sum) {
    return kBIsSigned ? add_byte_dots(a, b, sum) : add_byte_dots(b, a, sum);
  }
};
#endif

#if HWY_TARGET == HWY_AVX3
struct Bf16Product {
  using Word = float;
  static HWY_INLINE Vec<Word> add(Vec<Word> a, Vec<Word> b, Vec<Word> sum) { return add_bf16_dots(a, b, sum); }
};
#endif

constexpr int kWordLanes = kLanes<int32_t>;

// The integer that holds an element in a word of `kGroup`.
template <int kGroup>
using Part = std::conditional_t<kGroup == 4, int8_t, int16_t>;

// Copies or widens a vector's worth.
template <typename Stored, typename To>
HWY_INLINE void copy_parts(const Stored* __restrict from, To* __restrict to) {
  if constexpr (CANTER_IS_NEON && sizeof(Stored) < sizeof(To)) {
    // Clang would do this one element at a time.
    store(hn::PromoteTo(Tag<To>(), hn::LoadU(hn::Rebind<Stored, Tag<To>>(), from)), to);
  } else {
    std::copy_n(from, kWordLanes * sizeof(int32_t) / sizeof(To), to);
  }
}

template <typename Stored, int kGroup>
void copy_along(const MatrixView& view, std::byte* bytes, int64_t to_stride) {
  constexpr int64_t kParts = kGroup * kWordLanes;
  const int64_t columns = view.columns, step = view.column_stride;
  for (int64_t i = 0; i < view.rows; ++i) {
    const Stored* __restrict const from = reinterpret_cast<const Stored*>(view.data) + i * view.row_stride;
    Part<kGroup>* __restrict const to = reinterpret_cast<Part<kGroup>*>(bytes) + i * to_stride * kGroup;
    int64_t j = 0;
    for (; step == 1 && j + kParts <= columns; j += kParts) copy_parts(from + j, to + j);
    if (j == columns) continue;
    std::fill_n(to + (columns - 1) / kParts * kParts, kParts, 0);
    for (; j < columns; ++j) std::copy_n(from + j * step, 1, to + j);
  }
}

// For contiguous rows, of at least a vector.
template <typename Stored, int kGroup>
void interleave_rows(const MatrixView& view, int32_t* to, int64_t to_stride) {
  constexpr int kBits = 32 / kGroup;
  const Tag<int32_t> d;
  const hn::Rebind<Stored, Tag<int32_t>> narrow;
  for (int64_t i = 0; i < view.rows; i += kGroup, to += to_stride) {
    const Stored* const from = reinterpret_cast<const Stored*>(view.data) + i * view.row_stride;
    store(hn::Zero(d), to + (view.columns - 1) / kWordLanes * kWordLanes);
    for (int64_t next = 0; next < view.columns; next += kWordLanes) {
      const int64_t j = std::min(next, view.columns - kWordLanes);
      Vec<int32_t> words = hn::Zero(d);
      CANTER_UNROLL
      for (int g = 0; g < kGroup; ++g) {
        if (i + g >= view.rows) continue;
        const Vec<int32_t> wide = hn::PromoteTo(d, hn::LoadU(narrow, from + g * view.row_stride + j));
        words = hn::Or(words, hn::ShiftLeftSame(hn::And(wide, hn::Set(d, (1 << kBits) - 1)), g * kBits));
      }
      store(words, to + j);
    }
  }
}

template <typename Stored, int kGroup>
void copy_down(const MatrixView& view, std::byte* bytes, int64_t to_stride) {
  auto* const to = reinterpret_cast<int32_t*>(bytes);
  if (view.column_stride == 1 && view.columns >= kWordLanes)
    return interleave_rows<Stored, kGroup>(view, to, to_stride);
  // The words of a few columns at a time are gathered into a tile, and that is transposed.
  constexpr int64_t kTileWords = 64;
  alignas(kCacheLine) int32_t tile[kWordLanes * kTileWords];
  for (int64_t j = 0; j < view.columns; j += kWordLanes) {
    for (int64_t i = 0; i < view.rows; i += kGroup * kTileWords) {
      const MatrixView part = view.block(i, j, std::min(kGroup * kTileWords, view.rows - i),
                                         std::min<int64_t>(kWordLanes, view.columns - j));
      Part<kGroup> parts[kGroup * kWordLanes * kTileWords];
      copy_along<Stored, kGroup>(part.transposed(), reinterpret_cast<std::byte*>(parts), kTileWords);
      std::memcpy(tile, parts, part.columns * kTileWords * sizeof(int32_t));
      copy_columns(tile, kTileWords, ceil_div(part.rows, kGroup), part.columns, to + i / kGroup * to_stride + j,
                   to_stride);
    }
  }
}

template <int kGroup, bool kRunsDown>
void copy(const MatrixView& from, std::byte* to, int64_t row_stride) {
  const auto as = [&]<typename Stored>(Stored) HWY_ATTR {
    (kRunsDown ? copy_down<Stored, kGroup> : copy_along<Stored, kGroup>)(from, to, row_stride);
  };
  if (byte_width(from.type) == sizeof(Part<kGroup>)) return as(Part<kGroup>{});
  if constexpr (kGroup == 2) from.type == ElementType::kI8 ? as(int8_t{}) : as(uint8_t{});
}

template <auto kMultiply, int kGroup, auto kPack = &pack<int32_t, kGroup, &copy<kGroup, true>>>
const Microkernel& with_words(Microkernel kernel, Packing packing = Packing::kPlain) {
  kernel.group = kGroup;
  kernel.packing = packing;
  kernel.multiply = kMultiply;
  kernel.pack = kPack;
  kernel.copy = &copy<kGroup, false>;
  kernel.copy_down = &copy<kGroup, true>;
  static const Microkernel kept = kernel;
  return kept;
}

#if CANTER_IS_NEON

// Copies into the form that the instruction wants for B.
template <typename Instruction, int kGroup>
void copy_for(const MatrixView& from, std::byte* to, int64_t row_stride) {
  copy<kGroup, true>(from, to, row_stride);
  for (int64_t i = 0; i < ceil_div(from.rows, kGroup); ++i) {
    int32_t* const row = reinterpret_cast<int32_t*>(to) + i * row_stride;
    for (int64_t j = 0; j < from.columns; j += kWordLanes) store(Instruction::packed(load(row + j)), row + j);
  }
}

template <bool kAIsSigned>
const Microkernel& for_byte_dots(Isa isa, const Microkernel& plain) {
  if (has_byte_matrices(isa)) {
    constexpr auto kPack = &pack_in_pairs<&copy<4, true>>;
    return with_words<&multiply<ProductOfByteMatrices<kAIsSigned>>, 4, kPack>(plain, Packing::kRowsInPairs);
  }
  constexpr auto kPack = &pack<int32_t, 4, &copy_for<ByteDot<kAIsSigned>, 4>>;
  return with_words<&multiply_flipped<kAIsSigned>, 4, kPack>(plain, Packing::kSignsFlipped);
}

const Microkernel& dot_microkernel(Isa isa, ElementType b, const Microkernel& plain) {
  if (b == ElementType::kBF16) return with_words<&multiply<ProductByLanes<Bf16Dot>>, 2>(plain);
  if (has_byte_dots(isa)) return is_signed(b) ? for_byte_dots<false>(isa, plain) : for_byte_dots<true>(isa, plain);
  constexpr auto kPack = &pack<int32_t, 2, &copy_for<WideningMultiplyAdd, 2>>;
  return with_words<&multiply<ProductByLanes<WideningMultiplyAdd>>, 2, kPack>(plain, Packing::kHalvesApart);
}

#else

const Microkernel& dot_microkernel([[maybe_unused]] Isa isa, [[maybe_unused]] ElementType b, const Microkernel& plain) {
#if HWY_TARGET == HWY_AVX3
  if (b == ElementType::kBF16) return with_words<&multiply<Bf16Product>, 2>(plain);
#endif
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if (has_byte_dots(isa) && (without_dots(isa) == Isa::kAvx512) == (HWY_TARGET == HWY_AVX3))
    return is_signed(b) ? with_words<&multiply<QuadProduct<true>>, 4>(plain)
                        : with_words<&multiply<QuadProduct<false>>, 4>(plain);
#endif
  return with_words<&multiply<PairProduct>, 2>(plain);
}

#endif

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

const Microkernel& Microkernel::get(Isa isa, ElementType type, ElementType a, ElementType b) {
  const bool has_words = is_integer(type) ? a != type : a == ElementType::kBF16 && b == a && has_bf16_dots(isa);
  return has_words ? CANTER_FOR_ISA(isa, dot_microkernel)(isa, b, get(isa, type)) : get(isa, type);
}

}  // namespace canter::cpu
#endif
