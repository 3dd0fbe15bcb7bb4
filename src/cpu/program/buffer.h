#pragma once

#include <cstdint>
#include <string_view>

#include "base/shape.h"
#include "base/status.h"

namespace canter::cpu {

// The node of HLO that a step computes or a buffer holds, for dumps, traces and errors.
struct Origin {
  std::string_view op;  // Empty if there is none.
  int64_t node = -1;    // Its number in the dumps.
  Span span;
};

using BufferId = uint32_t;
inline constexpr BufferId kNoBuffer = UINT32_MAX;

// A place in a buffer.
struct Ref {
  BufferId buffer = kNoBuffer;
  int64_t offset = 0;
};

// The memory of one array, whose address is fixed for the length of a run. An array that takes over the memory of
// another has a buffer of its own, so that the verifier can tell which of the two a step expects there.
struct Buffer {
  enum class Kind : uint8_t {
    kInput,
    kResult,  // If it lies in anything, that is a donated input.
    kConstant,
    kKept,       // The prelude writes it, and then it is a constant to every run.
    kArena,      // Holds the temporaries.
    kTemporary,  // Lies in an arena, or in a result that has not been written yet. If in nothing, a run allocates it.
    kAlias,      // Has the memory of the buffer that it lies in.
    kTiles,      // What each worker of a tiled run has for itself.
    kTile,       // Lies in that, and holds the rows of the current block.
  };

  Kind kind;
  int64_t bytes = 0;
  Ref within;  // Where it lies, if that is in another buffer.
  // Of the array, if it holds one. For a tile, that is the whole array, of which each row has `row_bytes`.
  Shape shape;
  int64_t row_bytes = 0;
  Origin origin;
};

}  // namespace canter::cpu
