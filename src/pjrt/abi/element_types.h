#pragma once

#include <optional>

#include "base/element_type.h"
#include "pjrt/abi/c_api.h"

namespace canter::pjrt {

// kInvalid for the few types that PJRT lacks.
Buffer_Type to_buffer_type(ElementType type);
std::optional<ElementType> to_element_type(Buffer_Type type);

}  // namespace canter::pjrt
