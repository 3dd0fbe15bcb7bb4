// Shardy's attributes.
#include "stablehlo/bytecode/dialects/dialects.h"
#include "stablehlo/bytecode/dialects/values.h"
#include "stablehlo/sdy_attrs.h"

namespace canter::stablehlo::bytecode {
namespace {

constexpr std::string_view kDialect = "sdy";

// Codes 15 and 16 came with unreduced axes, and 17 with a way to reduce them. Older readers lack them, so the first
// code that fits is written.
constexpr Coded kAttrs[] = {
    {0, kSdyManualAxes, "A"}, {1, kSdyMeshAxis, "si"},     {2, kSdyMesh, "Al"},        {3, kSdySubAxis, "ii"},
    {4, kSdyAxis, "s?"},      {5, kSdyDimSharding, "Abp"}, {6, kSdySharding, "aAA-z"}, {7, kSdyShardings, "A"},
    {8, kSdyDimMapping, "l"}, {9, kSdyTensorMapping, "A"}, {10, kSdyRule, "lAAllllb"}, {11, kSdyAxisList, "A"},
    {12, kSdyAxisLists, "A"}, {13, kSdyAllToAll, "Aii"},   {14, kSdyAllToAlls, "A"},   {15, kSdySharding, "aAAAz"},
    {16, kSdyShardings, "A"}, {17, kSdySharding, "aAAAi"},
};

Attr read_attr(Decoder& in) {
  const Attr value = read_coded(in, kAttrs, kDialect, in.varint());
  if (const std::string flaw = in.ok() ? sdy_flaw(value) : ""; !flaw.empty()) in.fail("{}", flaw);
  return value;
}

}  // namespace

constexpr Codec kSdyCodec{
    .dialect = kDialect,
    .read_attr = read_attr,
    .find_op = find_plain_op,
    .write_attr = [](Spelling& spelling, Attr value) { return write_coded(spelling, kAttrs, kDialect, value); },
};

}  // namespace canter::stablehlo::bytecode
