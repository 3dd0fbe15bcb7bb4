// The attributes and types of StableHLO and CHLO in plain bytecode, which unlike VHLO's may change between releases.
#include <algorithm>

#include "stablehlo/bytecode/dialects/dialects.h"
#include "stablehlo/bytecode/dialects/values.h"

namespace canter::stablehlo::bytecode {
namespace {

constexpr std::string_view kDialect = "stablehlo", kChlo = "chlo";
constexpr uint8_t kBoundsCode = 13, kTokenCode = 0, kFutureCode = 1;

constexpr Coded kAttrs[] = {
    {1, kChannelHandle, "ii"},
    {2, kComparisonDirection},
    {3, kComparisonType},
    {4, kConvDimensions, "iiliiliil"},
    {5, kDotDimensions, "llll"},
    {6, kFftType},
    {7, kGatherDimensions, "llllli"},
    {8, kPrecision},
    {9, kRngAlgorithm},
    {10, kRngDistribution},
    {11, kScatterDimensions, "llllli"},
    {12, kTransposeKind},
    {14, kOutputOperandAlias, "lil"},
    {15, kDotAlgorithm, "tttiiib"},
    {16, kResultAccuracyMode},
    {17, kResultAccuracy, "ffia"},
    {18, kReplicaGroupMeshAxes, "aA"},
    {19, kSubAxisInfo, "ii"},
    {20, kAxisRef, "so"},
    {21, kMeshAxis, "si"},
    {22, kMesh, "ao"},
    {23, kTensorBlockScaling, "inlll"},
    {24, kBlockScaling, "??"},
    {25, kTensorSparsity, "iiiii"},
    {26, kSparsity, "??"},
};
constexpr Coded kChloAttrs[] = {{0, kChloComparisonDirection}, {1, kChloComparisonType}};

// Before they had batching dimensions, under the same codes.
constexpr Coded kUnbatchedAttrs[] = {{7, kGatherDimensions, "ll--li"}, {11, kScatterDimensions, "ll--li"}};

// Whether the bytes are three lists and a number.
bool is_unbatched(std::string_view bytes) {
  Fault fault{std::to_address(bytes.begin())};
  Cursor in(fault, bytes);
  for (int list = 0; list < 3; ++list) {
    for (size_t count = in.count(); count > 0; --count) in.varint();
  }
  in.varint();
  return in.ok() && in.at_end();
}

Attr read_attr(Decoder& in) {
  const uint64_t code = in.varint();
  if (std::ranges::count(kUnbatchedAttrs, code, &Coded::code) > 0 && is_unbatched(in.rest())) {
    return read_coded(in, kUnbatchedAttrs, kDialect, code);
  }
  return code == kBoundsCode ? read_bounds(in) : read_coded(in, kAttrs, kDialect, code);
}

Type read_type(Decoder& in) {
  const uint64_t code = in.varint();
  if (code == kTokenCode) return in.context().token_type();
  return code == kFutureCode ? in.context().future_type(in.types()) : unknown_type(in, kDialect, code);
}

Ref write_type(Spelling& spelling, Type value) {
  if (!value.is_token() && value.kind() != TypeKind::kFuture) return Ref::kNone;
  Entry entry(spelling.out, Table::kTypes, kDialect, value.is_token() ? kTokenCode : kFutureCode);
  if (!value.is_token()) spelling.types(entry, value.members());
  return entry.finish();
}

}  // namespace

constexpr Codec kStablehloCodec{
    .dialect = kDialect,
    .read_attr = read_attr,
    .read_type = read_type,
    .find_op = find_plain_op,
    .write_attr = [](Spelling& spelling, Attr value) { return write_coded(spelling, kAttrs, kDialect, value); },
    .write_type = write_type,
};

constexpr Codec kChloCodec{
    .dialect = kChlo,
    .read_attr = [](Decoder& in) { return read_coded(in, kChloAttrs, kChlo, in.varint()); },
    .find_op = find_plain_op,
    .write_attr = [](Spelling& spelling, Attr value) { return write_coded(spelling, kChloAttrs, kChlo, value); },
};

Ref write_bounds(Encoder& out, DimsView bounds) {
  return Entry(out, Table::kAttrs, kDialect, kBoundsCode).signed_varints(bounds).finish();
}

}  // namespace canter::stablehlo::bytecode
