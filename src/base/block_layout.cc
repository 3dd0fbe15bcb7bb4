#include "base/block_layout.h"

#include <utility>

namespace canter {
namespace {

// The codes of a run share their scale, and lie in consecutive bytes or bits.
constexpr int kRun = 16;

int group_field(const GroupFields& fields, const uint8_t* block, int i) {
  if (fields.low_bits == 8) return static_cast<int8_t>(block[fields.low[i].byte]);
  const auto part = [&](BitPlace place, int bits) { return block[place.byte] >> place.shift & ((1 << bits) - 1); };
  return (part(fields.low[i], fields.low_bits) | part(fields.high[i], fields.high_bits) << fields.low_bits) -
         fields.bias;
}

template <int kIndex>
void decode_run(const uint8_t* __restrict block, int first, float scale, float offset, float* __restrict to) {
  constexpr const BlockLayout& kLayout = kBlockLayouts[kIndex];
  const BitPlace low = kLayout.low.place(first);
  for (int i = 0; i < kRun; ++i) {
    int code = block[low.byte + i] >> low.shift & kLayout.low.mask();
    if constexpr (kLayout.high.bits != 0) {
      const BitPlace high = kLayout.high.place(first);
      const int bits = kLayout.high.run == 1 ? (block[high.byte] | block[high.byte + 1] << 8) >> i
                                             : block[high.byte + i] >> high.shift;
      code |= (bits & kLayout.high.mask()) << kLayout.low.bits;
    }
    const float number = kLayout.has_table ? kLayout.table[code] : static_cast<int8_t>(code - kLayout.bias);
    to[i] = kLayout.has_offsets() ? scale * number + offset : scale * number;
  }
}

template <int kIndex>
void decode(const uint8_t* block, int64_t count, float* to) {
  constexpr const BlockLayout& kLayout = kBlockLayouts[kIndex];
  constexpr const EncodingInfo& kInfo = info(kLayout.encoding);
  for (; count > 0; count -= kInfo.block_elements, block += kInfo.block_bytes) {
    const uint8_t* const scale_at = block + kLayout.scale_at;
    const float whole_scale = kLayout.has_exponent_scale ? half_power_of_two(*scale_at) : load_half(scale_at);
    const float whole_offset = kLayout.has_offsets() ? load_half(block + kLayout.offset_at) : 0;
    for (int first = 0; first < kInfo.block_elements; first += kRun, to += kRun) {
      float scale = whole_scale, offset = whole_offset;
      if constexpr (kLayout.group != 0) {
        scale *= group_field(kLayout.group_scales, block, first / kLayout.group);
        offset = -offset * group_field(kLayout.group_offsets, block, first / kLayout.group);
      }
      decode_run<kIndex>(block, first, scale, offset, to);
    }
  }
}

template <int... kIndex>
constexpr auto decoders(std::integer_sequence<int, kIndex...>) {
  return std::array{&decode<kIndex>...};
}

}  // namespace

float load_half(const uint8_t* at) {
  const uint32_t magnitude = at[0] | (at[1] & 0x7FU) << 8;
  const float value = magnitude < 0x400     ? static_cast<float>(magnitude) * 0x1p-24F
                      : magnitude >= 0x7C00 ? std::bit_cast<float>(magnitude << 13 | 0x7F800000)
                                            : std::bit_cast<float>((magnitude << 13) + (112U << 23));
  return at[1] & 0x80 ? -value : value;
}

void decode_plainly(Encoding encoding, const std::byte* blocks, int64_t count, float* to) {
  static constexpr auto kDecoders = decoders(std::make_integer_sequence<int, std::size(kBlockLayouts)>());
  kDecoders[layout_index(encoding)](reinterpret_cast<const uint8_t*>(blocks), count, to);
}

}  // namespace canter
