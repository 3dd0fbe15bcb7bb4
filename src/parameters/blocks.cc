#include "parameters/blocks.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/block_layout.h"
#include "base/float_mode.h"
#include "base/narrow_float.h"
#include "parameters/codebook_blocks.h"

// The encodings that base/block_layout.h does not describe. The comment on each decoder gives the fields of a block in
// order, with their bytes. `d` scales.
namespace canter::parameters {
namespace {

using Block = const uint8_t*;

int field(Block bytes, BitFields fields, int i) {
  const BitPlace place = fields.place(i);
  return bytes[place.byte] >> place.shift & fields.mask();
}

template <ElementType kType>
void narrow(Block b, float* out) {
  *out = static_cast<float>(decode_narrow_float(kType, b[0] | b[1] << 8));
}

// d as f32 4, signed bytes 256, sums that decoding does not need 32
void q8_k(Block b, float* out) {
  float d = 0;
  std::memcpy(&d, b, sizeof d);
  for (int i = 0; i < 256; ++i) out[i] = d * static_cast<int8_t>(b[4 + i]);
}

// d 2, a bit for each number that is not negated 16
void q1_0(Block b, float* out) {
  const float d = load_half(b);
  for (int i = 0; i < 128; ++i) out[i] = field(b, {2, 1}, i) ? d : -d;
}

// For each 16 elements an f8E4M3FN, whose sign is ignored and whose NaN is zero 4, nibbles 32
void nvfp4(Block b, float* out) {
  for (int i = 0; i < 64; ++i) {
    const int stored = b[i / 16], exponent = stored >> 3 & 15, mantissa = stored & 7;
    const float d =
        stored == 0x7F ? 0 : std::ldexp(static_cast<float>(exponent == 0 ? 2 * mantissa : 8 + mantissa), exponent - 11);
    out[i] = d * kFloat4Codes[field(b, {4, 4, 8}, i)];
  }
}

// Five digits a byte 32, five digits a byte 16, four digits a byte 4, d 2. A byte is a fraction of 256 in base three.
void tq1_0(Block b, float* out) {
  const float d = load_half(b + 52);
  for (const auto& [bytes, digits] : {std::pair(32, 5), std::pair(16, 5), std::pair(4, 4)}) {
    for (int digit = 0, power = 1; digit < digits; ++digit, power *= 3) {
      for (int i = 0; i < bytes; ++i) *out++ = d * ((b[i] * power % 256 * 3 >> 8) - 1);
    }
    b += bytes;
  }
}

// Codes 64, d 2
void tq2_0(Block b, float* out) {
  const float d = load_half(b + 64);
  for (int i = 0; i < 256; ++i) out[i] = d * (field(b, {0, 2, 32}, i) - 1);
}

BlockDecoder decoder_of(Encoding encoding) {
  using enum Encoding;
  switch (encoding) {
    case kBF16: return narrow<ElementType::kBF16>;
    case kF16: return narrow<ElementType::kF16>;
    case kQ1_0: return q1_0;
    case kQ8_K: return q8_k;
    case kNVFP4: return nvfp4;
    case kTQ1_0: return tq1_0;
    case kTQ2_0: return tq2_0;
    default: return codebook_decoder(encoding);
  }
}

bool is_ternary(Encoding encoding) { return encoding == Encoding::kTernary || encoding == Encoding::kBitNet; }

}  // namespace

bool can_decode(Encoding encoding) { return stays_encoded(encoding) || is_ternary(encoding) || decoder_of(encoding); }

void decode_blocks(Encoding encoding, const std::byte* from, std::span<float> to) {
  const DefaultFloatMode float_mode;
  if (stays_encoded(encoding)) return decode_plainly(encoding, from, std::ssize(to), to.data());
  const auto* bytes = reinterpret_cast<Block>(from);
  const EncodingInfo& blocks = info(encoding);
  if (is_ternary(encoding)) {
    float scale = 1;
    if (encoding == Encoding::kBitNet) std::memcpy(&scale, bytes + ceil_div(std::ssize(to), 4), sizeof scale);
    for (size_t i = 0; i < to.size(); ++i) to[i] = scale * (field(bytes + i / 4, {0, 2}, i % 4) - 1);
    return;
  }
  const BlockDecoder decoder = decoder_of(encoding);
  for (size_t i = 0; i < to.size(); i += blocks.block_elements, bytes += blocks.block_bytes) decoder(bytes, &to[i]);
}

}  // namespace canter::parameters
