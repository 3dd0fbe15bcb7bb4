#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "stablehlo/bytecode/dialects/values.h"
#include "stablehlo/version.h"

// The numbers that VHLO gives its attributes and types, and the release that brought each. None ever changes.
namespace canter::stablehlo::vhlo {

enum AttrCode : uint8_t {
  kArrayAttr = 1,
  kBoolAttr = 2,
  kApiVersionAttr = 5,
  kDictionaryAttr = 6,
  kFloatAttr = 8,
  kIntegerAttr = 9,
  kStringAttr = 14,
  kTensorAttr = 15,
  kTypeAttr = 17,
  kBoundsAttr = 18,
};

constexpr bytecode::Coded kCodedAttrs[] = {
    {3, kComparisonDirection},
    {4, kComparisonType},
    {7, kFftType},
    {10, kOutputOperandAlias, "lil"},
    {11, kPrecision},
    {12, kRngAlgorithm},
    {13, kRngDistribution},
    {16, kTransposeKind},
    {19, kResultAccuracyMode},
    {20, kResultAccuracy, "ffia"},
    {21, kSubAxisInfo, "ii"},
    {22, kAxisRef, "av"},
    {23, kReplicaGroupMeshAxes, "ya"},
    {24, kMeshAxis, "ai"},
    {25, kMesh, "a?"},
};

constexpr uint8_t code_of(const EnumDef& def) {
  return std::ranges::find(kCodedAttrs, &def, &bytecode::Coded::enum_def)->code;
}
constexpr uint8_t code_of(const StructDef& def) {
  return std::ranges::find(kCodedAttrs, &def, &bytecode::Coded::struct_def)->code;
}

// Codes are handed out in order, so each row gives the first code of a release.
constexpr std::pair<uint8_t, Version> kAttrReleases[] = {{19, {1, 9}}, {21, {1, 16}}};

enum TypeCode : uint8_t {
  kComplexType = 1,
  kFunctionType = 8,
  kIndexType = 9,
  kTensorType = 20,
  kEncodedTensorType = 21,
  kTokenType = 22,
  kTupleType = 23,
  kPerTensorType = 24,
  kUnrankedType = 25,
  kWitnessType = 26,
  kPerAxisType = 30,
  kNoneType = 33,
  kBufferType = 41,
  kFutureType = 42,
};

constexpr std::pair<uint8_t, ElementType> kScalarTypes[] = {
    {0, ElementType::kBool},        {2, ElementType::kBF16},
    {3, ElementType::kF16},         {4, ElementType::kF32},
    {5, ElementType::kF64},         {6, ElementType::kF8E4M3FN},
    {7, ElementType::kF8E5M2},      {10, ElementType::kI4},
    {11, ElementType::kI8},         {12, ElementType::kI16},
    {13, ElementType::kI32},        {14, ElementType::kI64},
    {15, ElementType::kU4},         {16, ElementType::kU8},
    {17, ElementType::kU16},        {18, ElementType::kU32},
    {19, ElementType::kU64},        {27, ElementType::kF8E4M3FNUZ},
    {28, ElementType::kF8E5M2FNUZ}, {29, ElementType::kF8E4M3B11FNUZ},
    {31, ElementType::kI2},         {32, ElementType::kU2},
    {34, ElementType::kTF32},       {35, ElementType::kF8E4M3},
    {36, ElementType::kF8E3M4},     {37, ElementType::kF4E2M1FN},
    {38, ElementType::kF6E2M3FN},   {39, ElementType::kF6E3M2FN},
    {40, ElementType::kF8E8M0FNU},  {43, ElementType::kF8E5M3FNU},
};

constexpr std::pair<uint8_t, Version> kTypeReleases[] = {{27, {0, 10}}, {29, {0, 11}}, {30, {0, 18}}, {31, {1, 2}},
                                                         {33, {1, 6}},  {35, {1, 7}},  {37, {1, 8}},  {41, {1, 13}},
                                                         {42, {1, 15}}, {43, {1, 25}}};
// The first release with complex numbers whose parts have 16 bits.
constexpr Version kNarrowComplexSince{1, 27};

// The first release whose reader takes ranges of text as locations, and the first that takes other dialects.
constexpr Version kLocationRangesSince{1, 9}, kOtherDialectsSince{1, 11};

// The version of the container that each release reads, from the first that does.
constexpr std::pair<uint8_t, Version> kFormatReleases[] = {{1, {0, 10}}, {3, {0, 12}}, {4, {0, 14}}, {6, {0, 15}}};

constexpr Version release_of(std::span<const std::pair<uint8_t, Version>> releases, uint8_t code) {
  Version found = kMinimumVersion;
  for (const auto& [first, version] : releases) found = code >= first ? version : found;
  return found;
}

// For reading. What it reads is upgraded at once: the IR has one form of each op.
extern const bytecode::Codec kCodec;

}  // namespace canter::stablehlo::vhlo
