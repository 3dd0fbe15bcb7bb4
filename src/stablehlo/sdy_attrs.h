#pragma once

#include <string>

#include "stablehlo/attr_def.h"

// The attributes of Shardy, in which JAX says how tensors are spread over devices.
namespace canter::stablehlo {

extern const StructDef kSdyMeshAxis;       // "x"=2
extern const StructDef kSdyMesh;           // <["x"=2], device_ids=[1, 0]>
extern const StructDef kSdySubAxis;        // (1)2
extern const StructDef kSdyAxis;           // "x":(1)2
extern const StructDef kSdyDimSharding;    // {"x", ?}p1
extern const StructDef kSdySharding;       // <@mesh, [{"x"}, {}], replicated={"y"}, unreduced=max{"z"}>
extern const StructDef kSdyShardings;      // <[<@mesh, []>, ...]>
extern const StructDef kSdyManualAxes;     // {"x", "y"}
extern const StructDef kSdyAxisList;       // {"x", "y":(1)2}
extern const StructDef kSdyAxisLists;      // [{"x"}, {}]
extern const StructDef kSdyAllToAll;       // {"x"}: 0->1
extern const StructDef kSdyAllToAlls;      // [{"x"}: 0->1, ...]
extern const StructDef kSdyDimMapping;     // ij
extern const StructDef kSdyTensorMapping;  // [i, jk]
extern const StructDef kSdyRule;           // <([i, j])->([ij]) {i=2, j=4} reduction={j}, custom>

// How unreduced parts combine, by the value of `reduction_op`.
inline constexpr std::string_view kSdyReductions[] = {"sum", "max", "min"};
// Reads one of those words, if it is there, and gives its value.
int64_t parse_reduction(AttrParser& in);

// By full name; null if there is none.
const StructDef* find_sdy_struct(std::string_view name);

// Why an attribute whose fields have the right forms still has no text; empty if it has.
std::string sdy_flaw(Attr value);

// The list of a kSdyShardings without its angle brackets, as ops write it.
bool parse_shardings(AttrParser& in, Attr& out);
void spell_shardings(std::string& out, Attr shardings);

}  // namespace canter::stablehlo
