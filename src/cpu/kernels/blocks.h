#pragma once

#include <cstddef>
#include <cstdint>

#include "base/block_layout.h"
#include "cpu/machine/isa.h"

// The vector code that reads quantized weights where they lie. All on the calling thread.
namespace canter::cpu {

// How the rows of a matrix are stored.
struct WeightFormat {
  // One that stays encoded, whose blocks hold their own scales. Otherwise the codes lie by themselves, low bits first,
  // and each stands for scale * code + offset, with an array of scales and one of offsets.
  Encoding encoding = Encoding::kDense;
  int bits = 0;  // 2, 4 or 8
  // An unsigned code is taken less half its range, so that it is signed too.
  bool is_signed = false;
  bool has_offsets = false;
  int group_bits = 0;  // 2^group_bits codes, at least 16, share a scale.

  bool has_blocks() const { return encoding != Encoding::kDense; }
  // The bytes before an element that starts a block or a group.
  int64_t bytes_before(int64_t element) const {
    return has_blocks() ? canter::bytes_before(encoding, element) : element * bits / 8;
  }
};

// Whole blocks or groups of some rows.
struct EncodedRows {
  // The scales and the offsets must be followed by so many finite numbers.
  static constexpr int64_t kPadding = 16;

  WeightFormat format;
  const std::byte* codes;
  int64_t count, depth, stride_bytes;
  // For a format without blocks. These start with the whole row, of which `codes` is element `first`.
  const float *scales = nullptr, *offsets = nullptr;
  int64_t scale_stride = 0, first = 0;
};

// A stretch of a row, with a byte for each code, and a scale and an offset for each four.
struct UnpackedRow {
  // Whole blocks of any encoding. A tile of rows of so many floats takes most of an L1 cache.
  static constexpr int64_t kDepth = 768;

  uint8_t codes[kDepth];
  float scales[kDepth / 4], offsets[kDepth / 4];
};

// How codes are multiplied by signed bytes, so that no sum saturates.
enum class ByteProducts : uint8_t {
  kByDots,        // With VNNI.
  kInShorts,      // The codes are below 16, so 16 bits hold the sum of 16 products.
  kByPairs,       // They are below 128, so 16 bits hold two.
  kBySigns,       // They are taken as signed, and their signs move to the other operand.
  kBySignedDots,  // They are taken as signed, for NEON's sdot.
  kByWidening,    // Likewise for ARMv8.0, which has the products in 16 bits.
};

constexpr bool takes_signed_codes(ByteProducts how) {
  return how == ByteProducts::kBySigns || how == ByteProducts::kBySignedDots || how == ByteProducts::kByWidening;
}

// The routines for one format and instruction set.
struct BlockRoutines {
  // Decoding writes a multiple of this many numbers, and a prepared vector has room for one.
  static constexpr int64_t kDepthMultiple = 64;
  static constexpr int kManyVectors = 4;
  // So many numbers of a vector share a scale when they are rounded to bytes.
  static constexpr int kQuantizedGroup = 32;

  static BlockRoutines get(Isa isa, const WeightFormat& format);
  // Five floats for each four numbers.
  static constexpr int64_t prepared_bytes(int64_t depth) { return round_up(depth, kDepthMultiple) * 5; }

  // Brings a vector into the form that a Dot takes, which is the same for all formats.
  using Prepare = void (*)(const float* vector, int64_t depth, std::byte* prepared);
  // Writes sums[v * sum_stride + row] for vectors that were prepared one after the other. A sum that is not finite may
  // be wrong.
  using Dot = void (*)(const EncodedRows& rows, const std::byte* prepared, float* sums, int64_t sum_stride);

  // For a depth of up to UnpackedRow::kDepth. The numbers of blocks are exact.
  void (*decode)(const EncodedRows& rows, float* to, int64_t row_stride);
  // The rest are null where there is no vector code. For one vector, and for kManyVectors.
  Prepare prepare = nullptr;
  Dot dot = nullptr, dot_many = nullptr;
  // For one vector, which is rounded to bytes.
  Prepare quantize = nullptr;
  Dot dot_quantized = nullptr;
  // A weight is scale * (code - bias) + offset. The bias is already taken from signed codes.
  void (*unpack)(const EncodedRows& rows, UnpackedRow* to) = nullptr;
  ByteProducts byte_products = ByteProducts::kByDots;
  int bias = 0;
  bool has_offsets = false;
};

// Decodes any run of the elements that some blocks hold.
class RunDecoder {
 public:
  RunDecoder(Isa isa, Encoding encoding);

  // Writes `count` elements from element `first` on, and nothing after them.
  void operator()(const std::byte* blocks, int64_t first, int64_t count, float* to) const;
  // The same for some runs that start `stride` elements apart.
  void operator()(const std::byte* blocks, int64_t first, int64_t count, int64_t runs, int64_t stride, float* to,
                  int64_t to_stride) const;

 private:
  Encoding encoding_;
  decltype(BlockRoutines::decode) decode_;
};

}  // namespace canter::cpu
