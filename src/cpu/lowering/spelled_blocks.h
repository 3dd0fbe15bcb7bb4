#pragma once

#include "base/encoding.h"
#include "hlo/builder.h"

namespace canter::cpu {

// The f32 numbers of a vector of blocks that stay encoded, in ops that fuse.
hlo::Value spell_out_blocks(hlo::Builder& b, hlo::Value bytes, Encoding encoding);

}  // namespace canter::cpu
