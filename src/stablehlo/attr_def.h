#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "stablehlo/attr.h"

// What the attributes of ops must look like, and the enums and structs that the dialects define.
namespace canter::stablehlo {

class AttrParser;

enum class AttrForm : uint8_t {
  kAny,
  kUnit,  // A flag that is set by being there.
  kBool,
  kI32,
  kI64,
  kU32,
  kU64,
  kF32,
  kF64,
  kNumber,  // An integer, float or complex number of any type.
  kString,
  kSymbol,
  kType,
  kDims,      // array<i64: ...>
  kFlags,     // array<i1: ...>
  kSegments,  // array<i32: ...>
  kElements,
  kI64Elements,
  kIndexVector,  // dense<...> : tensor<Nxindex>
  kDictionary,
  kEnum,
  kStruct,
};

enum class Presence : uint8_t { kRequired, kOptional, kDefaulted };

// An attribute of an op, or a field of a struct.
struct AttrDef {
  std::string_view name;
  AttrForm form = AttrForm::kAny;
  Presence presence = Presence::kRequired;
  uint8_t array_depth = 0;  // 1 for an array of `form`, 2 for an array of such arrays.
  double fallback = 0;      // The default of a number or an enum. That of anything else is empty.
  const EnumDef* enum_def = nullptr;
  const StructDef* struct_def = nullptr;

  constexpr AttrDef optional() const { return {name, form, Presence::kOptional, array_depth, 0, enum_def, struct_def}; }
  constexpr AttrDef defaulted(double value = 0) const {
    return {name, form, Presence::kDefaulted, array_depth, value, enum_def, struct_def};
  }
  constexpr AttrDef array(uint8_t depth = 1) const { return {name, form, presence, depth, 0, enum_def, struct_def}; }
};

constexpr AttrDef enum_attr(std::string_view name, const EnumDef& def) {
  return {.name = name, .form = AttrForm::kEnum, .enum_def = &def};
}
constexpr AttrDef struct_attr(std::string_view name, const StructDef& def) {
  return {.name = name, .form = AttrForm::kStruct, .struct_def = &def};
}

bool conforms(Attr value, const AttrDef& def);
// For messages and docs, such as "[symbol, ...]".
std::string describe(const AttrDef& def);

struct EnumDef {
  std::string_view dialect, name;
  std::span<const std::string_view> cases;  // By value; a gap is empty.

  std::optional<int64_t> find(std::string_view text) const;
};

struct StructDef {
  std::string_view name;  // With its dialect.
  std::span<const AttrDef> fields;
  // For one whose text is not `<field = value, ...>`: that text, after the name.
  bool (*parse)(AttrParser&, Attr&) = nullptr;
  void (*spell)(std::string&, Attr) = nullptr;
  bool name_inside = false;  // `#dialect<name...>`, and not `#dialect.name...`.
  bool stays_whole = false;  // Otherwise VHLO and the builder spread its fields among the op's attributes.
};

// Comparison directions and FFT types have the values of base's Direction and FftType.
extern const EnumDef kComparisonDirection, kComparisonType, kPrecision, kFftType, kTransposeKind, kRngAlgorithm,
    kRngDistribution, kResultAccuracyMode, kChloComparisonDirection, kChloComparisonType, kChloPrecision;
extern const StructDef kChannelHandle, kConvDimensions, kDotAlgorithm, kDotDimensions, kGatherDimensions,
    kScatterDimensions, kOutputOperandAlias, kResultAccuracy, kRaggedDotDimensions, kSubAxisInfo, kAxisRef, kMeshAxis,
    kMesh, kReplicaGroupMeshAxes, kBlockScaling, kTensorBlockScaling, kSparsity, kTensorSparsity;

const EnumDef* find_enum(std::string_view dialect, std::string_view name);
const StructDef* find_struct(std::string_view name);

}  // namespace canter::stablehlo
