#pragma once

#include <cstdint>

#include "base/encoding.h"

namespace canter::parameters {

// Writes the numbers of one block.
using BlockDecoder = void (*)(const uint8_t* block, float* to);

// For GGML's IQ1, IQ2 and IQ3 encodings. Null for any other, and if the build has not found their codebooks.
BlockDecoder codebook_decoder(Encoding encoding);

}  // namespace canter::parameters
