#pragma once

#include <string_view>

#include "base/shape.h"
#include "base/status.h"
#include "pjrt/abi/extensions.h"

// A layout lists the dimensions from the innermost in memory to the outermost. The row-major one is the empty list.
namespace canter::pjrt {

// Null is row-major.
Result<Dims> read_layout(const Shape& shape, const Buffer_MemoryLayout* layout);
// From the attribute mhlo.layout_mode, which may be empty.
Result<Dims> parse_layout(const Shape& shape, std::string_view mode);

// In bytes.
Dims strides_of(const Shape& shape, DimsView layout);

struct Layouts_MemoryLayout {
  Layouts_MemoryLayout(size_t rank, DimsView layout);

  std::string text;  // As XLA writes it.
};

}  // namespace canter::pjrt
