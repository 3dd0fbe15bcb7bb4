// Unpacks quantized weights into the registers of AVX2, AVX-512 or NEON. Included once for each target, after
// <hwy/highway.h>.
//
// Every format is read in steps of one register of codes, a byte each. Each 16 bytes of that, a run, come from
// consecutive bytes or bits in memory, and have one scale.
#if defined(CANTER_BLOCKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_BLOCKS_INL_H
#undef CANTER_BLOCKS_INL_H
#else
#define CANTER_BLOCKS_INL_H
#endif

#include <utility>

#include "cpu/kernels/blocks.h"
#include "cpu/kernels/byte_products-inl.h"

#if CANTER_IS_TUNED
HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

using Bytes = Vec<uint8_t>;
inline constexpr int kRun = 16, kStep = kLanes<uint8_t>, kRuns = kStep / kRun;
// The scales of blocks with 32 elements cover half of an AVX-512 register.
inline constexpr int kSmallBlock = 32;

// The weights are scale * (code - bias) + offset, where a lane of floats goes with the four codes in its place.
struct Step {
  Bytes codes;
  Vec<float> scale, offset;
};

HWY_INLINE Bytes all_bytes(int value) { return hn::Set(Tag<uint8_t>(), static_cast<uint8_t>(value)); }

using RunPlaces = std::array<BitPlace, kRuns>;

// The runs from number kFirst on that fill a vector of D.
template <RunPlaces kPlaces, int kFirst, typename D>
HWY_INLINE hn::Vec<D> load_runs(D d, const uint8_t* unit) {
  constexpr int kCount = hn::MaxLanes(D()) / kRun, kAt = kPlaces[kFirst].byte;
  constexpr int kSpan = kPlaces[kFirst + kCount - 1].byte - kAt;
  if constexpr (kSpan == (kCount - 1) * kRun &&
                (kCount == 1 || kPlaces[kFirst + kCount / 2].byte == kAt + kCount / 2 * kRun)) {
    return hn::LoadU(d, unit + kAt);
  } else if constexpr (kSpan == 0) {
    return hn::LoadDup128(d, unit + kAt);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_runs<kPlaces, kFirst + kCount / 2>(half, unit), load_runs<kPlaces, kFirst>(half, unit));
  }
}

// Where the runs of the step from element `first` have their fields.
constexpr RunPlaces run_places(const BitFields& fields, const EncodingInfo& blocks, int first) {
  RunPlaces places;
  for (int run = 0; run < kRuns; ++run) {
    const int element = first + run * kRun;
    places[run] = fields.place(element % blocks.block_elements);
    places[run].byte += element / blocks.block_elements * blocks.block_bytes;
  }
  return places;
}

// The fields of a step, a byte each, moved up by kUp bits.
template <RunPlaces kPlaces, int kBits, int kUp = 0>
HWY_INLINE Bytes load_fields(const uint8_t* unit) {
  const Bytes stored = load_runs<kPlaces, 0>(Tag<uint8_t>(), unit);
  if constexpr (kBits == 8) return stored;
#if CANTER_IS_NEON
  // A step is one run, and NEON can shift bytes.
  constexpr int kDown = kPlaces[0].shift - kUp;
  const Bytes moved = hn::ShiftLeft<std::max(-kDown, 0)>(hn::ShiftRight<std::max(kDown, 0)>(stored));
#else
  static constexpr auto kShifts = [] {
    std::array<uint32_t, kLanes<uint32_t>> shifts{};
    for (int lane = 0; lane < kLanes<uint32_t>; ++lane) shifts[lane] = kPlaces[lane / 4].shift;
    return shifts;
  }();
  const auto moved = hn::ShiftLeft<kUp>(hn::Shr(as<uint32_t>(stored), load(kShifts.data())));
#endif
  return hn::And(as<uint8_t>(moved), all_bytes(((1 << kBits) - 1) << kUp));
}

// Adds `value` to each code whose bit is set. The 32 bits of each block lie together, and `bits` are the step's first.
template <int kBlockBytes>
HWY_INLINE Bytes add_where_set(Bytes codes, const uint8_t* bits, int value) {
  uint32_t words[2] = {};
  std::memcpy(&words[0], bits, std::min(kStep, kSmallBlock) / 8);
#if HWY_TARGET == HWY_AVX3
  std::memcpy(&words[1], bits + kBlockBytes, sizeof words[1]);
  return {_mm512_mask_add_epi8(codes.raw, uint64_t{words[1]} << 32 | words[0], codes.raw, all_bytes(value).raw)};
#else
  alignas(kStep) static constexpr uint64_t kOwnByte[] = {0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303};
  const Bytes own = hn::TableLookupBytes(as<uint8_t>(hn::Set(Tag<uint32_t>(), words[0])), as<uint8_t>(load(kOwnByte)));
  const Bytes bit = as<uint8_t>(hn::Set(Tag<uint64_t>(), 0x8040201008040201));
  return hn::Or(codes, hn::IfThenElseZero(hn::TestBit(own, bit), all_bytes(value)));
#endif
}

// The f16 at `at`, in the lanes of its block, and that of the next block in any others.
template <int kNext>
HWY_INLINE Vec<float> spread_halves(const uint8_t* at) {
  int16_t halves[2] = {};
  std::memcpy(&halves[0], at, sizeof halves[0]);
#if HWY_TARGET == HWY_AVX3
  std::memcpy(&halves[1], at + kNext, sizeof halves[1]);
  return {_mm512_cvtph_ps(_mm256_blend_epi32(_mm256_set1_epi16(halves[0]), _mm256_set1_epi16(halves[1]), 0xF0))};
#elif CANTER_IS_NEON
  return Vec<float>(vcvt_f32_f16(vreinterpret_f16_s16(vdup_n_s16(halves[0]))));
#else
  return {_mm256_cvtph_ps(_mm_set1_epi16(halves[0]))};
#endif
}

template <int kNext>
HWY_INLINE Vec<float> spread_exponents(const uint8_t* at) {
  static constexpr auto kScales = [] {
    std::array<float, 256> scales{};
    for (int i = 0; i < 256; ++i) scales[i] = half_power_of_two(i);
    return scales;
  }();
  const Tag<float> d;
  if constexpr (kStep <= kSmallBlock) return hn::Set(d, kScales[at[0]]);
  return hn::ConcatLowerLower(d, hn::Set(d, kScales[at[kNext]]), hn::Set(d, kScales[at[0]]));
}

// Picks for each lane, from four numbers that start with the step's first, that of its group of 2^group_bits codes.
HWY_INLINE Bytes group_picks(int group_bits) {
  const Tag<uint32_t> d;
  const auto group = hn::ShiftRightSame(hn::Iota(d, 0), group_bits - 2);
  return as<uint8_t>(hn::Add(hn::Mul(group, hn::Set(d, 0x04040404)), hn::Set(d, 0x03020100)));
}

HWY_INLINE Vec<float> spread_groups(const float* numbers, Bytes picks) {
  if constexpr (kRuns == 1) return hn::Set(Tag<float>(), numbers[0]);
  return as<float>(hn::TableLookupBytes(as<uint8_t>(hn::LoadDup128(Tag<float>(), numbers)), picks));
}

template <typename Format>
HWY_INLINE Bytes signed_codes(const Step& step) {
  return hn::Sub(step.codes, all_bytes(Format::kBias));
}

// A code at the top of a lane keeps its sign, and is so many times too large.
inline constexpr float kTopByte = 0x1p24F;

// Writes kTopByte times byte j of each lane to parts[j].
HWY_INLINE void widen_by_place(Bytes signed_codes, Vec<float>* parts) {
  alignas(kRun) static constexpr uint32_t kPicks[2][4] = {{0x01808080, 0x05808080, 0x09808080, 0x0D808080},
                                                          {0x02808080, 0x06808080, 0x0A808080, 0x0E808080}};
  const Tag<uint32_t> d;
  const auto codes = as<uint32_t>(signed_codes);
  const Vec<uint32_t> tops[4] = {hn::ShiftLeft<24>(codes), hn::TableLookupBytesOr0(codes, hn::LoadDup128(d, kPicks[0])),
                                 hn::TableLookupBytesOr0(codes, hn::LoadDup128(d, kPicks[1])),
                                 hn::And(codes, hn::Set(d, 0xFF000000))};
  CANTER_UNROLL
  for (int j = 0; j < 4; ++j) parts[j] = hn::ConvertTo(Tag<float>(), as<int32_t>(tops[j]));
}

// The format of kBlockLayouts[kIndex].
template <int kIndex>
class Blocks {
  static constexpr const BlockLayout& kLayout = kBlockLayouts[kIndex];
  static constexpr const EncodingInfo& kInfo = info(kLayout.encoding);
  static constexpr int kGroups = kLayout.group ? kInfo.block_elements / kLayout.group : 0;

 public:
  // A unit is as few blocks as make whole steps.
  static constexpr int kUnit = std::max(kStep, kInfo.block_elements),
                       kUnitBytes = bytes_before(kLayout.encoding, kUnit);
  static constexpr int kBias = kLayout.has_table       ? -*std::ranges::min_element(kLayout.table)
                               : kLayout.low.bits == 8 ? 128
                                                       : kLayout.bias;
  static constexpr int kLargestCode = kLayout.has_table ? kBias + *std::ranges::max_element(kLayout.table)
                                                        : (1 << (kLayout.low.bits + kLayout.high.bits)) - 1;
  static constexpr int kShortestRow = kInfo.block_elements;
  static constexpr bool kHasOffsets = kLayout.has_offsets(), kHasTinyScales = kLayout.has_exponent_scale;

  explicit Blocks(const EncodedRows&) {}
  void start_row(int64_t) {}

  // Calls take(first, step) for each step of the unit that starts with element `first`.
  template <typename Take>
  HWY_INLINE void read(const uint8_t* unit, int64_t first, Take& take) {
    if constexpr (kGroups != 0) {
      weigh_groups<kLayout.group_scales>(unit, spread_halves<0>(unit + kLayout.scale_at), scales_);
      if constexpr (kHasOffsets)
        weigh_groups<kLayout.group_offsets>(unit, hn::Neg(spread_halves<0>(unit + kLayout.offset_at)), offsets_);
    }
    read_steps(unit, first, take, std::make_integer_sequence<int, kUnit / kStep>());
  }

 private:
  template <typename Take, int... kSteps>
  HWY_INLINE void read_steps(const uint8_t* unit, int64_t first, Take& take, std::integer_sequence<int, kSteps...>) {
    (take(first + kSteps * kStep, step<kSteps * kStep>(unit)), ...);
  }

  template <int kFirst>
  HWY_INLINE Step step(const uint8_t* unit) const {
    Step step{codes<kFirst>(unit), hn::Zero(Tag<float>()), hn::Zero(Tag<float>())};
    if constexpr (kGroups != 0) {
      const Bytes picks = group_picks(std::countr_zero<unsigned>(kLayout.group));
      step.scale = spread_groups(scales_ + kFirst / kLayout.group, picks);
      if constexpr (kHasOffsets) step.offset = spread_groups(offsets_ + kFirst / kLayout.group, picks);
    } else {
      step.scale = kLayout.has_exponent_scale ? spread_exponents<kInfo.block_bytes>(unit + kLayout.scale_at)
                                              : spread_halves<kInfo.block_bytes>(unit + kLayout.scale_at);
      if constexpr (kHasOffsets) step.offset = spread_halves<kInfo.block_bytes>(unit + kLayout.offset_at);
    }
    return step;
  }

  template <int kFirst>
  static HWY_INLINE Bytes codes(const uint8_t* unit) {
    constexpr BitFields kLow = kLayout.low, kHigh = kLayout.high;
    const Bytes low = load_fields<run_places(kLow, kInfo, kFirst), kLow.bits>(unit);
    if constexpr (kLayout.has_table) {
      const Bytes table = hn::LoadDup128(Tag<uint8_t>(), reinterpret_cast<const uint8_t*>(kLayout.table.data()));
      return hn::TableLookupBytes(hn::Add(table, all_bytes(kBias)), low);
    } else if constexpr (kHigh.bits == 0) {
      return kLow.bits == 8 ? hn::Add(low, all_bytes(kBias)) : low;
    } else if constexpr (kHigh.run == 1) {
      return add_where_set<kInfo.block_bytes>(low, unit + kHigh.at + kFirst / 8, 1 << kLow.bits);
    } else {
      return hn::Or(low, load_fields<run_places(kHigh, kInfo, kFirst), kHigh.bits, kLow.bits>(unit));
    }
  }

  // One part of the fields of the groups from number `group` on. All of them lie within 16 bytes.
  template <std::array<BitPlace, GroupFields::kMaxGroups> kPlaces, int kBits>
  static HWY_INLINE Vec<int32_t> load_group_bits(const uint8_t* block, int group) {
    static constexpr int kWindow = std::max(
        0, std::ranges::max_element(kPlaces.begin(), kPlaces.begin() + kGroups, {}, &BitPlace::byte)->byte - 15);
    // The byte goes to the top of its lane, and a pick with its high bit set gives zero.
    static constexpr auto kTables = [] {
      std::array<std::array<uint32_t, GroupFields::kMaxGroups>, 2> tables{};
      for (int i = 0; i < kGroups; ++i) {
        tables[0][i] = static_cast<uint32_t>(kPlaces[i].byte - kWindow) << 24 | 0x808080;
        tables[1][i] = 8 - kBits - kPlaces[i].shift;
      }
      return tables;
    }();
    const Bytes window = hn::LoadDup128(Tag<uint8_t>(), block + kWindow);
    const auto picked = as<uint32_t>(hn::TableLookupBytesOr0(window, as<uint8_t>(load(&kTables[0][group]))));
    if constexpr (kBits == 8) return hn::ShiftRight<24>(as<int32_t>(picked));
    return as<int32_t>(hn::ShiftRight<32 - kBits>(hn::Shl(picked, load(&kTables[1][group]))));
  }

  template <GroupFields kFields>
  static HWY_INLINE void weigh_groups(const uint8_t* block, Vec<float> factor, float* to) {
    CANTER_UNROLL
    for (int group = 0; group < kGroups; group += kLanes<float>) {
      Vec<int32_t> field = load_group_bits<kFields.low, kFields.low_bits>(block, group);
      if constexpr (kFields.high_bits != 0) {
        field = hn::Or(field,
                       hn::ShiftLeft<kFields.low_bits>(load_group_bits<kFields.high, kFields.high_bits>(block, group)));
      }
      field = hn::Sub(field, hn::Set(Tag<int32_t>(), kFields.bias));
      store(hn::Mul(factor, hn::ConvertTo(Tag<float>(), field)), to + group);
    }
  }

  // Of the present block, with room for the four numbers that the last step loads.
  float scales_[GroupFields::kMaxGroups + 4] = {}, offsets_[GroupFields::kMaxGroups + 4] = {};
};

// Codes of kBits bits, whose scales and offsets lie apart.
template <int kBits, bool kOffsets>
class Codes {
 public:
  static constexpr int kUnit = kStep, kUnitBytes = kStep * kBits / 8, kBias = 1 << (kBits - 1);
  static constexpr int kLargestCode = (1 << kBits) - 1, kShortestRow = kRun;
  static constexpr bool kHasOffsets = kOffsets;

  explicit Codes(const EncodedRows& rows)
      : picks_(group_picks(rows.format.group_bits)), sign_(all_bytes(rows.format.is_signed ? kBias : 0)), rows_(rows) {}

  void start_row(int64_t row) { row_start_ = row * rows_.scale_stride; }

  template <typename Take>
  HWY_INLINE void read(const uint8_t* unit, int64_t first, Take& take) const {
    const int64_t at = row_start_ + ((rows_.first + first) >> rows_.format.group_bits);
    take(first, {hn::Xor(codes(unit), sign_), spread_groups(rows_.scales + at, picks_),
                 kOffsets ? spread_groups(rows_.offsets + at, picks_) : hn::Zero(Tag<float>())});
  }

 private:
  static HWY_INLINE Bytes codes(const uint8_t* unit) {
    if constexpr (kBits == 8) {
      return load(unit);
    } else {
      using Word = std::conditional_t<kBits == 4, uint16_t, uint32_t>;
      auto words = hn::PromoteTo(Tag<Word>(), hn::LoadU(hn::Rebind<uint8_t, Tag<Word>>(), unit));
      if constexpr (kBits == 2) words = hn::Or(words, hn::ShiftLeft<12>(words));
      return hn::And(as<uint8_t>(hn::Or(words, hn::ShiftLeft<8 - kBits>(words))), all_bytes((1 << kBits) - 1));
    }
  }

  Bytes picks_, sign_;
  EncodedRows rows_;
  int64_t row_start_ = 0;
};

// Takes a format through rows.
template <typename Format>
class RowReader {
 public:
  explicit RowReader(const EncodedRows& rows)
      : format_(rows),
        codes_(reinterpret_cast<const uint8_t*>(rows.codes)),
        stride_(rows.stride_bytes),
        whole_depth_(rows.depth / Format::kUnit * Format::kUnit),
        last_bytes_((rows.depth - whole_depth_) * Format::kUnitBytes / Format::kUnit) {}

  // Calls take(first, step) for each step of a row. One that the row does not fill is padded with zero bytes.
  template <typename Take>
  HWY_INLINE void read(int64_t row, Take& take) {
    format_.start_row(row);
    const uint8_t* unit = codes_ + row * stride_;
    for (int64_t first = 0; first < whole_depth_; first += Format::kUnit, unit += Format::kUnitBytes) {
      prefetch(unit + kPrefetchBytes);
      format_.read(unit, first, take);
    }
    read_last(unit, whole_depth_, take);
  }

  // The same down the rows from `begin` to `end`, for the unit from element `first`, which `take` hears as 0. Only for
  // blocks. Calls take.start_row(row) before each.
  template <typename Take>
  HWY_INLINE void read_down(int64_t begin, int64_t end, int64_t first, Take& take) {
    const uint8_t* unit = codes_ + begin * stride_ + first / Format::kUnit * Format::kUnitBytes;
    const int64_t ahead = (end - begin) * stride_;
    for (int64_t row = begin; row < end; ++row, unit += stride_) {
      take.start_row(row);
      prefetch(unit + ahead);
      first < whole_depth_ ? format_.read(unit, 0, take) : read_last(unit, 0, take);
    }
  }

 private:
  static constexpr int64_t kPrefetchBytes = 4096;

  static HWY_INLINE void prefetch(const uint8_t* unit) {
    CANTER_UNROLL
    for (int line = 0; line < Format::kUnitBytes; line += kCacheLine) __builtin_prefetch(unit + line);
  }

  // What is left of a row after its whole units.
  template <typename Take>
  HWY_INLINE void read_last(const uint8_t* unit, int64_t first, Take& take) {
    // Only the step of AVX-512 is longer than some blocks, and that of AVX2 than some groups.
    if constexpr (Format::kUnit > Format::kShortestRow) {
      if (last_bytes_ == 0) return;
      uint8_t padded[Format::kUnitBytes] = {};
      std::memcpy(padded, unit, last_bytes_);
      format_.read(padded, first, take);
    }
  }

  Format format_;
  const uint8_t* codes_;
  int64_t stride_, whole_depth_, last_bytes_;
};

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#endif
