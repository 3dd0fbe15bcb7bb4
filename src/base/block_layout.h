#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "base/encoding.h"

// Where the fields lie in a block of each encoding that stays encoded. The plain decoder, the kernels and the ops that
// spell a decoding out all follow this one description. Element i of a block stands for
//
//   scale * group_scale[i / group] * code[i] + offset * group_offset[i / group],
//
// computed in f32 from the left. A factor that an encoding lacks is left out.
namespace canter {

struct BitPlace {
  int byte = 0, shift = 0;
};

// Fields of `bits` bits from byte `at` on. They fill the low bits of `run` bytes, then the next bits of those bytes,
// and so on, and then go on to the next `run` bytes.
struct BitFields {
  int at = 0, bits = 0, run = 1;

  constexpr int mask() const { return (1 << bits) - 1; }
  constexpr BitPlace place(int i) const {
    const int per_run = run * 8 / bits;
    return {at + i / per_run * run + i % run, i % per_run / run * bits};
  }
};

// A whole number for each group of a block: (low | high << low_bits) - bias, or a signed byte if `low_bits` is 8.
struct GroupFields {
  static constexpr int kMaxGroups = 16;

  int low_bits = 0, high_bits = 0, bias = 0;
  std::array<BitPlace, kMaxGroups> low{}, high{};

  static constexpr GroupFields of(BitFields low, BitFields high = {}, int bias = 0, int first = 0) {
    GroupFields fields{low.bits, high.bits, bias};
    for (int i = 0; i < kMaxGroups; ++i) {
      fields.low[i] = low.place(first + i);
      if (high.bits != 0) fields.high[i] = high.place(first + i);
    }
    return fields;
  }
  // The scales (0) or offsets (1) of Q4_K and Q5_K. The last four have their low bits in bytes 12 to 15, and their high
  // bits above those of the first four.
  static constexpr GroupFields of_six_bits(int which) {
    GroupFields fields{4, 2};
    for (int i = 0; i < 8; ++i) {
      const int own = 4 + 4 * which + i % 4;
      fields.low[i] = i < 4 ? BitPlace{own, 0} : BitPlace{8 + i, 4 * which};
      fields.high[i] = {own, i < 4 ? 4 : 6};
    }
    return fields;
  }
};

using CodeTable = std::array<int8_t, 16>;
inline constexpr CodeTable kNonLinearCodes{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
// Twice the floats with two bits of exponent and one of mantissa.
inline constexpr CodeTable kFloat4Codes{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

struct BlockLayout {
  Encoding encoding;
  // A code is (low | high << low.bits) - bias, an entry of `table`, or a signed byte if `low` has 8 bits.
  BitFields low, high;
  int bias = 0;
  bool has_table = false;
  CodeTable table{};
  // Of an f16, or of a byte for half_power_of_two.
  int scale_at = 0;
  bool has_exponent_scale = false;
  // Of an f16, if there is one. With groups, it is stored negated.
  int offset_at = -1;
  int group = 0;  // Zero if there are no groups.
  GroupFields group_scales, group_offsets;

  constexpr bool has_offsets() const { return offset_at >= 0; }
};

// clang-format off
inline constexpr BlockLayout kBlockLayouts[] = {
    {.encoding = Encoding::kQ4_0, .low = {2, 4, 16}, .bias = 8},
    {.encoding = Encoding::kQ4_1, .low = {4, 4, 16}, .offset_at = 2},
    {.encoding = Encoding::kQ5_0, .low = {6, 4, 16}, .high = {2, 1, 1}, .bias = 16},
    {.encoding = Encoding::kQ5_1, .low = {8, 4, 16}, .high = {4, 1, 1}, .offset_at = 2},
    {.encoding = Encoding::kQ8_0, .low = {2, 8, 32}},
    {.encoding = Encoding::kQ2_K, .low = {16, 2, 32}, .scale_at = 80, .offset_at = 82, .group = 16,
     .group_scales = GroupFields::of({0, 4, 16}), .group_offsets = GroupFields::of({0, 4, 16}, {}, 0, 16)},
    {.encoding = Encoding::kQ3_K, .low = {32, 2, 32}, .high = {0, 1, 32}, .bias = 4, .scale_at = 108, .group = 16,
     .group_scales = GroupFields::of({96, 4, 8}, {104, 2, 4}, 32)},
    {.encoding = Encoding::kQ4_K, .low = {16, 4, 32}, .offset_at = 2, .group = 32,
     .group_scales = GroupFields::of_six_bits(0), .group_offsets = GroupFields::of_six_bits(1)},
    {.encoding = Encoding::kQ5_K, .low = {48, 4, 32}, .high = {16, 1, 32}, .offset_at = 2, .group = 32,
     .group_scales = GroupFields::of_six_bits(0), .group_offsets = GroupFields::of_six_bits(1)},
    {.encoding = Encoding::kQ6_K, .low = {0, 4, 64}, .high = {128, 2, 32}, .bias = 32, .scale_at = 208, .group = 16,
     .group_scales = GroupFields::of({192, 8, 16})},
    {.encoding = Encoding::kIQ4_NL, .low = {2, 4, 16}, .has_table = true, .table = kNonLinearCodes},
    {.encoding = Encoding::kIQ4_XS, .low = {8, 4, 16}, .has_table = true, .table = kNonLinearCodes, .group = 32,
     .group_scales = GroupFields::of({4, 4, 1}, {2, 2, 1}, 32)},
    {.encoding = Encoding::kMXFP4, .low = {1, 4, 16}, .has_table = true, .table = kFloat4Codes,
     .has_exponent_scale = true},
};
// clang-format on

// Its place in kBlockLayouts, or -1.
constexpr int layout_index(Encoding encoding) {
  for (int i = 0; i < std::ssize(kBlockLayouts); ++i) {
    if (kBlockLayouts[i].encoding == encoding) return i;
  }
  return -1;
}
// Whether the kernels read it in place.
constexpr bool stays_encoded(Encoding encoding) { return layout_index(encoding) >= 0; }
constexpr const BlockLayout& layout_of(Encoding encoding) { return kBlockLayouts[layout_index(encoding)]; }

// 2^(exponent - 128)
constexpr float half_power_of_two(uint8_t exponent) {
  return std::bit_cast<float>(exponent < 2 ? 0x00200000U << exponent : (exponent - 1U) << 23);
}

// The f16 at any address.
float load_half(const uint8_t* at);

// Decodes whole blocks of an encoding that stays encoded, at any address, with no vector code of its own.
void decode_plainly(Encoding encoding, const std::byte* blocks, int64_t count, float* to);

// The bytes before an element that starts a block.
constexpr int64_t bytes_before(Encoding encoding, int64_t element) {
  return element / info(encoding).block_elements * info(encoding).block_bytes;
}

// With the name of such an encoding after it, the custom call from a vector of bytes to a vector of f32.
inline constexpr std::string_view kDecodeCallPrefix = "canter.decode.";

}  // namespace canter
