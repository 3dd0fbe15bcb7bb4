#pragma once

#include <cstddef>
#include <span>

#include "base/encoding.h"

// Plain decoders of the block encodings. Each rounds as GGML's own does.
namespace canter::parameters {

// False only for those with a codebook, in a build that lacks them.
bool can_decode(Encoding encoding);

// Fills `to` from the stored_bytes that so many elements take, at any address.
void decode_blocks(Encoding encoding, const std::byte* from, std::span<float> to);

}  // namespace canter::parameters
