#include "parameters/blocks.h"

#include <algorithm>
#include <cstring>

#include "base/float_mode.h"
#include "base/narrow_float.h"

// The comment on each decoder gives the fields of a block in order, with their bytes. `d` scales, and `m` shifts.
namespace canter::parameters {
namespace {

using Block = const uint8_t*;
using Decoder = void (*)(Block, float*);

template <ElementType kType = ElementType::kF16>
float half(Block at) {
  return static_cast<float>(decode_narrow_float(kType, at[0] | at[1] << 8));
}

// Field `i`, where fields of kBits fill the low bits of kRun bytes, then the next bits of those bytes, and so on, and
// then go on to the next kRun bytes.
template <int kBits, int kRun>
int field(Block bytes, int i) {
  constexpr int kPerRun = kRun * 8 / kBits;
  return bytes[i / kPerRun * kRun + i % kRun] >> (i % kPerRun / kRun * kBits) & ((1 << kBits) - 1);
}

template <ElementType kType>
void narrow(Block b, float* out) {
  *out = half<kType>(b);
}

// d 2, [m 2], [fifth bits 4], nibbles 16
template <int kBits, bool kHasShift>
void nibbles(Block b, float* out) {
  const float d = half(b), m = kHasShift ? half(b + 2) : 0;
  const Block high = b + (kHasShift ? 4 : 2), low = high + (kBits == 5 ? 4 : 0);
  for (int i = 0; i < 32; ++i) {
    const int q = field<4, 16>(low, i) | (kBits == 5 ? field<1, 1>(high, i) << 4 : 0);
    out[i] = kHasShift ? d * q + m : d * (q - (1 << (kBits - 1)));
  }
}

// d 2, signed bytes 32
void q8_0(Block b, float* out) {
  const float d = half(b);
  for (int i = 0; i < 32; ++i) out[i] = d * static_cast<int8_t>(b[2 + i]);
}

// A nibble for d and one for m of each 16 elements 16, codes 64, d 2, m 2
void q2_k(Block b, float* out) {
  const float d = half(b + 80), m = half(b + 82);
  for (int i = 0; i < 256; ++i) out[i] = d * (b[i / 16] & 15) * field<2, 32>(b + 16, i) - m * (b[i / 16] >> 4);
}

// Third bits 32, low bits 64, six bits for d of each 16 elements 12, d 2
void q3_k(Block b, float* out) {
  const float d = half(b + 108);
  for (int i = 0; i < 256; ++i) {
    const int scale = (field<4, 8>(b + 96, i / 16) | field<2, 4>(b + 104, i / 16) << 4) - 32;
    out[i] = d * scale * ((field<2, 32>(b + 32, i) | field<1, 32>(b, i) << 2) - 4);
  }
}

// d 2, m 2, six bits for d and six for m of each 32 elements 12, [fifth bits 32], nibbles 128
template <int kBits>
void nibbles_k(Block b, float* out) {
  const float d = half(b), m = half(b + 2);
  const Block sixes = b + 4, high = b + 16, low = high + (kBits == 5 ? 32 : 0);
  for (int group = 0; group < 8; ++group) {
    // The last four groups have their low bits in the last four bytes, and their high bits above those of the first.
    const auto six = [&](int which) {
      const int own = sixes[4 * which + group % 4];
      return group < 4 ? own & 63 : (sixes[4 + group] >> 4 * which & 15) | own >> 6 << 4;
    };
    const float scale = d * six(0), shift = m * six(1);
    for (int i = 32 * group; i < 32 * (group + 1); ++i) {
      out[i] = scale * (field<4, 32>(low, i) | (kBits == 5 ? field<1, 32>(high, i) << 4 : 0)) - shift;
    }
  }
}

// Nibbles 128, high bits 64, a signed byte for d of each 16 elements 16, d 2
void q6_k(Block b, float* out) {
  const float d = half(b + 208);
  for (int i = 0; i < 256; ++i) {
    out[i] = d * static_cast<int8_t>(b[192 + i / 16]) * ((field<4, 64>(b, i) | field<2, 32>(b + 128, i) << 4) - 32);
  }
}

// Five digits a byte 32, five digits a byte 16, four digits a byte 4, d 2. A byte is a fraction of 256 in base three.
void tq1_0(Block b, float* out) {
  const float d = half(b + 52);
  for (const auto& [bytes, digits] : {std::pair(32, 5), std::pair(16, 5), std::pair(4, 4)}) {
    for (int digit = 0, power = 1; digit < digits; ++digit, power *= 3) {
      for (int i = 0; i < bytes; ++i) *out++ = d * ((b[i] * power % 256 * 3 >> 8) - 1);
    }
    b += bytes;
  }
}

// Codes 64, d 2
void tq2_0(Block b, float* out) {
  const float d = half(b + 64);
  for (int i = 0; i < 256; ++i) out[i] = d * (field<2, 32>(b, i) - 1);
}

Decoder decoder_of(Encoding encoding) {
  using enum Encoding;
  switch (encoding) {
    case kBF16: return narrow<ElementType::kBF16>;
    case kF16: return narrow<ElementType::kF16>;
    case kQ4_0: return nibbles<4, false>;
    case kQ4_1: return nibbles<4, true>;
    case kQ5_0: return nibbles<5, false>;
    case kQ5_1: return nibbles<5, true>;
    case kQ8_0: return q8_0;
    case kQ2_K: return q2_k;
    case kQ3_K: return q3_k;
    case kQ4_K: return nibbles_k<4>;
    case kQ5_K: return nibbles_k<5>;
    case kQ6_K: return q6_k;
    case kTQ1_0: return tq1_0;
    case kTQ2_0: return tq2_0;
    default: return nullptr;
  }
}

bool is_ternary(Encoding encoding) { return encoding == Encoding::kTernary || encoding == Encoding::kBitNet; }

}  // namespace

bool can_decode(Encoding encoding) { return is_ternary(encoding) || decoder_of(encoding); }

void decode_blocks(Encoding encoding, const std::byte* from, std::span<float> to) {
  const DefaultFloatMode float_mode;
  const auto* bytes = reinterpret_cast<Block>(from);
  const EncodingInfo& blocks = info(encoding);
  if (is_ternary(encoding)) {
    float scale = 1;
    if (encoding == Encoding::kBitNet) std::memcpy(&scale, bytes + ceil_div(std::ssize(to), 4), sizeof scale);
    for (size_t i = 0; i < to.size(); ++i) to[i] = scale * (field<2, 1>(bytes + i / 4, i % 4) - 1);
    return;
  }
  const Decoder decoder = decoder_of(encoding);
  for (size_t i = 0; i < to.size(); i += blocks.block_elements, bytes += blocks.block_bytes) decoder(bytes, &to[i]);
}

}  // namespace canter::parameters
