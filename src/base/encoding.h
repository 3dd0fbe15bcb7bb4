#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/shape.h"

namespace canter {

// How weights are stored in fewer bytes than the f32 numbers that they stand for: in blocks, each of which holds a run
// of elements in row-major order.
// clang-format off
enum class Encoding : uint8_t {
  kDense,  // As their own type, whichever that is.
  kBF16, kF16,
  // GGML's
  kQ4_0, kQ4_1, kQ5_0, kQ5_1, kQ8_0, kQ2_K, kQ3_K, kQ4_K, kQ5_K, kQ6_K, kQ8_K, kTQ1_0, kTQ2_0,
  kIQ1_S, kIQ1_M, kIQ2_XXS, kIQ2_XS, kIQ2_S, kIQ3_XXS, kIQ3_S, kIQ4_NL, kIQ4_XS, kMXFP4, kNVFP4, kQ1_0,
  // SKaiNET's
  kTernary, kBitNet,
};
// clang-format on

struct EncodingInfo {
  Encoding encoding;
  std::string_view name;
  int block_elements = 1, block_bytes = 0;
  int ggml_type = -1;  // Its number in a GGUF file, if it has blocks there.
  int trailing_bytes = 0;
};

// clang-format off
inline constexpr EncodingInfo kEncodingInfos[] = {
    {Encoding::kDense, "dense"},
    {Encoding::kBF16, "BF16", 1, 2},
    {Encoding::kF16, "F16", 1, 2},
    {Encoding::kQ4_0, "Q4_0", 32, 18, 2},
    {Encoding::kQ4_1, "Q4_1", 32, 20, 3},
    {Encoding::kQ5_0, "Q5_0", 32, 22, 6},
    {Encoding::kQ5_1, "Q5_1", 32, 24, 7},
    {Encoding::kQ8_0, "Q8_0", 32, 34, 8},
    {Encoding::kQ2_K, "Q2_K", 256, 84, 10},
    {Encoding::kQ3_K, "Q3_K", 256, 110, 11},
    {Encoding::kQ4_K, "Q4_K", 256, 144, 12},
    {Encoding::kQ5_K, "Q5_K", 256, 176, 13},
    {Encoding::kQ6_K, "Q6_K", 256, 210, 14},
    {Encoding::kQ8_K, "Q8_K", 256, 292, 15},
    {Encoding::kTQ1_0, "TQ1_0", 256, 54, 34},
    {Encoding::kTQ2_0, "TQ2_0", 256, 66, 35},
    {Encoding::kIQ1_S, "IQ1_S", 256, 50, 19},
    {Encoding::kIQ1_M, "IQ1_M", 256, 56, 29},
    {Encoding::kIQ2_XXS, "IQ2_XXS", 256, 66, 16},
    {Encoding::kIQ2_XS, "IQ2_XS", 256, 74, 17},
    {Encoding::kIQ2_S, "IQ2_S", 256, 82, 22},
    {Encoding::kIQ3_XXS, "IQ3_XXS", 256, 98, 18},
    {Encoding::kIQ3_S, "IQ3_S", 256, 110, 21},
    {Encoding::kIQ4_NL, "IQ4_NL", 32, 18, 20},
    {Encoding::kIQ4_XS, "IQ4_XS", 256, 136, 23},
    {Encoding::kMXFP4, "MXFP4", 32, 17, 39},
    {Encoding::kNVFP4, "NVFP4", 64, 36, 40},
    {Encoding::kQ1_0, "Q1_0", 128, 18, 41},
    {Encoding::kTernary, "Ternary", 4, 1},
    {Encoding::kBitNet, "BitNet-b1.58", 4, 1, -1, 4},
};
// clang-format on

constexpr const EncodingInfo& info(Encoding encoding) { return kEncodingInfos[static_cast<int>(encoding)]; }
constexpr std::string_view name(Encoding encoding) { return info(encoding).name; }
// In either case of letters.
std::optional<Encoding> encoding_named(std::string_view name);

// The bytes that an array takes in a file. Dense elements of two or four bits are packed, low bits first, as IREE has
// them. Nothing if the array is too large, or ends inside one of GGML's blocks.
std::optional<int64_t> stored_bytes(const Shape& shape, Encoding encoding);

}  // namespace canter
