#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "canter/element_type.h"

namespace canter {

enum class ElementKind : uint8_t { kBool, kSigned, kUnsigned, kFloat, kComplex, kToken };

// What a float format does with its highest exponent.
enum class Specials : uint8_t {
  kIeee,             // Infinities and NaNs.
  kNanAllOnes,       // No infinity; all ones after the sign is NaN.
  kNanNegativeZero,  // No infinity and no -0, whose pattern is NaN.
  kFiniteOnly,       // Neither.
};

// In memory an element takes `bytes` bytes, little-endian. A type narrower than a byte sits in the low bits of one:
// writers clear the other bits and readers ignore them. A boolean is 0 or 1. tf32 is an f32 whose low 13 bits are zero.
struct ElementInfo {
  ElementType type;
  std::string_view name;      // As MLIR spells it.
  std::string_view hlo_name;  // As XLA spells it.
  ElementKind kind;
  int bits;
  int bytes;
  // Floats only.
  int exponent_bits = 0;
  int mantissa_bits = 0;
  int bias = 0;
  Specials specials = Specials::kIeee;
};

extern const ElementInfo kElementInfos[];
std::span<const ElementInfo> all_element_types();

inline const ElementInfo& info(ElementType type) { return kElementInfos[static_cast<int>(type)]; }
inline std::string_view name(ElementType type) { return info(type).name; }
inline int bit_width(ElementType type) { return info(type).bits; }
inline int byte_width(ElementType type) { return info(type).bytes; }
inline bool is_bool(ElementType type) { return type == ElementType::kBool; }
inline bool is_signed(ElementType type) { return info(type).kind == ElementKind::kSigned; }
inline bool is_unsigned(ElementType type) { return info(type).kind == ElementKind::kUnsigned; }
inline bool is_integer(ElementType type) { return is_signed(type) || is_unsigned(type); }
inline bool is_float(ElementType type) { return info(type).kind == ElementKind::kFloat; }
inline bool is_complex(ElementType type) { return info(type).kind == ElementKind::kComplex; }
inline bool is_unsigned_float(ElementType type) {
  return is_float(type) && info(type).exponent_bits + info(type).mantissa_bits == bit_width(type);
}

std::optional<ElementType> element_type_named(std::string_view mlir_name);
std::optional<ElementType> integer_type(int bits, bool is_signed);
// The type of a complex number's parts; any other type is its own.
ElementType real_type(ElementType type);
// The complex type with parts of type `part`, which is f16, bf16, f32 or f64.
ElementType complex_type(ElementType part);
inline bool is_complex_part(ElementType type) { return real_type(complex_type(type)) == type; }

}  // namespace canter
