#include "pjrt/abi/element_types.h"

#include <algorithm>

namespace canter::pjrt {
namespace {

using enum ElementType;

// In the order of Buffer_Type, from kPred. StableHLO has no integers of one bit.
constexpr std::optional<ElementType> kTypes[] = {
    kBool,       kI8,         kI16, kI32,  kI64,      kU8,       kU16,      kU32,      kU64,
    kF16,        kF32,        kF64, kBF16, kC64,      kC128,     kF8E5M2,   kF8E4M3FN, kF8E4M3B11FNUZ,
    kF8E5M2FNUZ, kF8E4M3FNUZ, kI4,  kU4,   kToken,    kI2,       kU2,       kF8E4M3,   kF8E3M4,
    kF8E8M0FNU,  kF4E2M1FN,   {},   {},    kF6E2M3FN, kF6E3M2FN, kF8E5M3FNU};

}  // namespace

Buffer_Type to_buffer_type(ElementType type) {
  const auto* found = std::ranges::find(kTypes, type);
  return found == std::end(kTypes) ? Buffer_Type::kInvalid : static_cast<Buffer_Type>(found - kTypes + 1);
}

std::optional<ElementType> to_element_type(Buffer_Type type) {
  const size_t index = static_cast<size_t>(type) - 1;
  return index < std::size(kTypes) ? kTypes[index] : std::nullopt;
}

}  // namespace canter::pjrt
