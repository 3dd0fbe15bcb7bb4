#include "base/element_type.h"

namespace canter {

using enum ElementType;
using enum Specials;
using Kind = ElementKind;

constexpr ElementInfo kElementInfos[] = {
    {kBool, "i1", "pred", Kind::kBool, 1, 1},
    {kI2, "i2", "s2", Kind::kSigned, 2, 1},
    {kI4, "i4", "s4", Kind::kSigned, 4, 1},
    {kI8, "i8", "s8", Kind::kSigned, 8, 1},
    {kI16, "i16", "s16", Kind::kSigned, 16, 2},
    {kI32, "i32", "s32", Kind::kSigned, 32, 4},
    {kI64, "i64", "s64", Kind::kSigned, 64, 8},
    {kU2, "ui2", "u2", Kind::kUnsigned, 2, 1},
    {kU4, "ui4", "u4", Kind::kUnsigned, 4, 1},
    {kU8, "ui8", "u8", Kind::kUnsigned, 8, 1},
    {kU16, "ui16", "u16", Kind::kUnsigned, 16, 2},
    {kU32, "ui32", "u32", Kind::kUnsigned, 32, 4},
    {kU64, "ui64", "u64", Kind::kUnsigned, 64, 8},
    {kF4E2M1FN, "f4E2M1FN", "f4e2m1fn", Kind::kFloat, 4, 1, 2, 1, 1, kFiniteOnly},
    {kF6E2M3FN, "f6E2M3FN", "f6e2m3fn", Kind::kFloat, 6, 1, 2, 3, 1, kFiniteOnly},
    {kF6E3M2FN, "f6E3M2FN", "f6e3m2fn", Kind::kFloat, 6, 1, 3, 2, 3, kFiniteOnly},
    {kF8E3M4, "f8E3M4", "f8e3m4", Kind::kFloat, 8, 1, 3, 4, 3},
    {kF8E4M3, "f8E4M3", "f8e4m3", Kind::kFloat, 8, 1, 4, 3, 7},
    {kF8E4M3FN, "f8E4M3FN", "f8e4m3fn", Kind::kFloat, 8, 1, 4, 3, 7, kNanAllOnes},
    {kF8E4M3FNUZ, "f8E4M3FNUZ", "f8e4m3fnuz", Kind::kFloat, 8, 1, 4, 3, 8, kNanNegativeZero},
    {kF8E4M3B11FNUZ, "f8E4M3B11FNUZ", "f8e4m3b11fnuz", Kind::kFloat, 8, 1, 4, 3, 11, kNanNegativeZero},
    {kF8E5M2, "f8E5M2", "f8e5m2", Kind::kFloat, 8, 1, 5, 2, 15},
    {kF8E5M2FNUZ, "f8E5M2FNUZ", "f8e5m2fnuz", Kind::kFloat, 8, 1, 5, 2, 16, kNanNegativeZero},
    {kF8E8M0FNU, "f8E8M0FNU", "f8e8m0fnu", Kind::kFloat, 8, 1, 8, 0, 127, kNanAllOnes},  // No sign and no zero.
    {kBF16, "bf16", "bf16", Kind::kFloat, 16, 2, 8, 7, 127},
    {kF16, "f16", "f16", Kind::kFloat, 16, 2, 5, 10, 15},
    {kTF32, "tf32", "tf32", Kind::kFloat, 19, 4, 8, 10, 127},
    {kF32, "f32", "f32", Kind::kFloat, 32, 4, 8, 23, 127},
    {kF64, "f64", "f64", Kind::kFloat, 64, 8, 11, 52, 1023},
    {kC64, "complex<f32>", "c64", Kind::kComplex, 64, 8},
    {kC128, "complex<f64>", "c128", Kind::kComplex, 128, 16},
    {kToken, "!stablehlo.token", "token", Kind::kToken, 0, 0},
    {kF8E5M3FNU, "f8E5M3FNU", "f8e5m3fnu", Kind::kFloat, 8, 1, 5, 3, 15, kNanAllOnes},  // No sign.
    {kC32, "complex<f16>", "c32", Kind::kComplex, 32, 4},
    {kBC32, "complex<bf16>", "bc32", Kind::kComplex, 32, 4},
};

std::span<const ElementInfo> all_element_types() { return kElementInfos; }

std::optional<ElementType> element_type_named(std::string_view mlir_name) {
  for (const ElementInfo& element : kElementInfos) {
    if (element.name == mlir_name) return element.type;
  }
  return std::nullopt;
}

std::optional<ElementType> integer_type(int bits, bool is_signed) {
  for (const ElementInfo& element : kElementInfos) {
    if (element.bits == bits && element.kind == (is_signed ? Kind::kSigned : Kind::kUnsigned)) return element.type;
  }
  return std::nullopt;
}

ElementType real_type(ElementType type) {
  switch (type) {
    case kBC32: return kBF16;
    case kC32: return kF16;
    case kC64: return kF32;
    case kC128: return kF64;
    default: return type;
  }
}

ElementType complex_type(ElementType part) {
  switch (part) {
    case kBF16: return kBC32;
    case kF16: return kC32;
    case kF64: return kC128;
    default: return kC64;
  }
}

}  // namespace canter
