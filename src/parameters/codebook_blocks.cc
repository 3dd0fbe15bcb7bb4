#include "parameters/codebook_blocks.h"

#include <bit>

#include "base/block_layout.h"

// A block has 32 runs of eight numbers. A run is one entry of a codebook, or two of four numbers, with signs or a small
// shift, and times a scale. The comment on each decoder gives the fields of a block in order, with their bytes.
namespace canter::parameters {

#ifdef CANTER_HAS_CODEBOOKS
namespace {

#include "codebooks.inc"

using Block = const uint8_t*;
constexpr int kRuns = 32, kRun = 8;

// `count` bits from bit `first` of a little-endian string of bytes.
int bits(Block bytes, int first, int count) {
  int value = 0;
  for (int done = -(first % 8), at = first / 8; done < count; done += 8, ++at)
    value |= done < 0 ? bytes[at] >> -done : bytes[at] << done;
  return value & ((1 << count) - 1);
}

// The eighth sign makes their number even.
int with_parity(int seven) { return seven | (std::popcount<unsigned>(seven) & 1) << 7; }

void write_signed(const int8_t* entry, int count, float scale, int signs, float* to) {
  for (int i = 0; i < count; ++i) to[i] = scale * (signs >> i & 1 ? -entry[i] : entry[i]);
}

void write_shifted(int entry, float scale, bool is_lowered, float* to) {
  constexpr float kShift = 0.125F;
  for (int i = 0; i < kRun; ++i) to[i] = scale * (kIQ1_SCodebook[entry * kRun + i] + (is_lowered ? -kShift : kShift));
}

// d 2, and for each four runs: their entries 4, and seven signs for each and four bits for d 4
void iq2_xxs(Block b, float* out) {
  for (int run = 0; run < kRuns; ++run, out += kRun) {
    const Block group = b + 2 + run / 4 * 8;
    write_signed(kIQ2_XXSCodebook + group[run % 4] * kRun, kRun, load_half(b) * (0.5F + bits(group + 4, 28, 4)) * 0.25F,
                 with_parity(bits(group + 4, run % 4 * 7, 7)), out);
  }
}

// d 2, nine bits of entry and seven signs for each run 64, four bits for d of each two runs 8
void iq2_xs(Block b, float* out) {
  for (int run = 0; run < kRuns; ++run, out += kRun) {
    write_signed(kIQ2_XSCodebook + bits(b + 2, run * 16, 9) * kRun, kRun,
                 load_half(b) * (0.5F + bits(b + 66, run / 2 * 4, 4)) * 0.25F,
                 with_parity(bits(b + 2, run * 16 + 9, 7)), out);
  }
}

// d 2, low bytes of entries 32, signs 32, two high bits of each entry 8, four bits for d of each two runs 8
void iq2_s(Block b, float* out) {
  for (int run = 0; run < kRuns; ++run, out += kRun) {
    write_signed(kIQ2_SCodebook + (b[2 + run] | bits(b + 66, run * 2, 2) << 8) * kRun, kRun,
                 load_half(b) * (0.5F + bits(b + 74, run / 2 * 4, 4)) * 0.25F, b[34 + run], out);
  }
}

// d 2, entries of four numbers 64, and for each four runs: seven signs for each and four bits for d 32
void iq3_xxs(Block b, float* out) {
  for (int half = 0; half < 2 * kRuns; ++half, out += 4) {
    const Block group = b + 66 + half / 8 * 4;
    write_signed(kIQ3_XXSCodebook + b[2 + half] * 4, 4, load_half(b) * (0.5F + bits(group, 28, 4)) * 0.5F,
                 with_parity(bits(group, half / 2 % 4 * 7, 7)) >> half % 2 * 4, out);
  }
}

// d 2, low bytes of entries of four numbers 64, their ninth bits 8, signs 32, four bits for d of each four runs 4
void iq3_s(Block b, float* out) {
  for (int half = 0; half < 2 * kRuns; ++half, out += 4) {
    write_signed(kIQ3_SCodebook + (b[2 + half] | bits(b + 66, half, 1) << 8) * 4, 4,
                 load_half(b) * (1 + 2 * bits(b + 106, half / 8 * 4, 4)), bits(b + 74, half * 4, 4), out);
  }
}

// d 2, low bytes of entries 32, and for each four runs: three high bits of each entry, three bits for d and the sign of
// the shift 16
void iq1_s(Block b, float* out) {
  for (int run = 0; run < kRuns; ++run, out += kRun) {
    const Block group = b + 34 + run / 4 * 2;
    write_shifted(b[2 + run] | bits(group, run % 4 * 3, 3) << 8, load_half(b) * (2 * bits(group, 12, 3) + 1),
                  bits(group, 15, 1), out);
  }
}

// Low bytes of entries 32, three high bits of each and the sign of its shift 16, and for each eight runs: three bits
// for d of each two, and four bits of d itself 8
void iq1_m(Block b, float* out) {
  const uint8_t d[] = {static_cast<uint8_t>(b[49] >> 4 | (b[51] & 0xF0)),
                       static_cast<uint8_t>(b[53] >> 4 | (b[55] & 0xF0))};
  for (int run = 0; run < kRuns; ++run, out += kRun) {
    write_shifted(b[run] | bits(b + 32, run * 4, 3) << 8,
                  load_half(d) * (2 * bits(b + 48 + run / 8 * 2, run / 2 % 4 * 3, 3) + 1), bits(b + 32, run * 4 + 3, 1),
                  out);
  }
}

}  // namespace

BlockDecoder codebook_decoder(Encoding encoding) {
  using enum Encoding;
  switch (encoding) {
    case kIQ1_S: return iq1_s;
    case kIQ1_M: return iq1_m;
    case kIQ2_XXS: return iq2_xxs;
    case kIQ2_XS: return iq2_xs;
    case kIQ2_S: return iq2_s;
    case kIQ3_XXS: return iq3_xxs;
    case kIQ3_S: return iq3_s;
    default: return nullptr;
  }
}
#else
BlockDecoder codebook_decoder(Encoding) { return nullptr; }
#endif

}  // namespace canter::parameters
