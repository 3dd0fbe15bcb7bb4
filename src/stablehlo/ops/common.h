#pragma once

#include "base/geometry.h"
#include "stablehlo/accessors.h"
#include "stablehlo/infer.h"
#include "stablehlo/ops/families.h"

// Rules and parts of records that several families of ops share.
namespace canter::stablehlo {

constexpr std::string_view kPlainSyntax = "{operands} {attrs} : {signature}";
constexpr std::string_view kSameTypeSyntax = "{operands} {attrs} : {same_type}";
// The shape of a result, or the like, as an operand.
constexpr TypeSet kShapeOperand = kIntegers | kIndexes | kRank1 | kStatic;

constexpr AttrDef dims_attr(std::string_view name) { return {name, AttrForm::kDims}; }
constexpr AttrDef integer_attr(std::string_view name) { return {name, AttrForm::kI64}; }
constexpr AttrDef bool_attr(std::string_view name) { return {name, AttrForm::kBool}; }
constexpr AttrDef kPaddingAttr = AttrDef{"padding", AttrForm::kI64Elements}.optional();
constexpr AttrDef kPrecisionAttr = enum_attr("precision_config", kPrecision).array().optional();

// Sizes are computed wide. One that int64_t cannot hold becomes its largest value, which no type may have.
__extension__ using Wide = __int128;
constexpr int64_t saturate(Wide size) {
  return size > INT64_MAX ? INT64_MAX : size < -INT64_MAX ? -INT64_MAX : static_cast<int64_t>(size);
}

// Applies `change` to the size or else to the bound.
template <typename Change>
Size map_size(Size size, Change change) {
  if (size.is_static()) return {saturate(change(Wide{size.size}))};
  return {kDynamic, size.bound == kDynamic ? kDynamic : saturate(change(Wide{size.bound}))};
}

// In structure.cc. The function that the attribute names must exist, and have the op's operand and result types.
Status check_callee(Infer& op, const SymbolTable& symbols, std::string_view attr, const char* defined_rule,
                    const char* input_rule, const char* result_rule);

// In elementwise.cc. Operands and result have one type, but for the scales of quantized ones.
Status infer_same_type(Infer& op);
// In elementwise.cc. The result has the operand's shape, and booleans.
Status infer_predicate(Infer& op);
// In elementwise.cc, for compare and chlo.broadcast_compare.
Status check_compare_type(Infer& op, const char* rule);

// In shape.cc, for the static ops and their dynamic twins, which number these constraints alike.
Status check_broadcast(Infer& op, Type result);
Status check_reshape(Infer& op, Type result);
Status infer_padded(Infer& op, const Padding& padding);
Status infer_sliced(Infer& op, const SliceBounds& bounds, bool numbered);
Status check_slice_sizes(Infer& op, Rule rule, DimsView sizes);
// In dynamic.cc. The written result, with the sizes that `operand` gives if it is a constant.
Result<Type> result_with_shape(Infer& op, const char* rule, size_t operand, Type written);

// In reduction.cc. The region must combine two groups of values into one, of types that `inputs` and `inits` promote
// to. Those are scalars, or span some of the `spanned` sizes.
Status check_reducer(Infer& op, const char* rule, size_t region, TypesView inputs, TypesView inits,
                     DimsView spanned = {});
// For the records of the ops that have such a region.
VhloNeed needs_promotion(const Op& op);
// A list with an entry for each dimension of a window; it may be left out or empty.
Status check_window_list(Infer& op, std::string_view attr, int64_t count, const char* length_rule,
                         const char* positive_rule);
Status check_window_padding(Infer& op, const char* rule, int64_t count);
// The number of places that the window takes along its dimension `d`.
Result<Size> window_positions(Infer& op, const Window& window, int d, Size input);

// In collective.cc, for collective_permute, send and recv.
Status check_source_target_pairs(Infer& op);

// In dot_extensions.cc. The sizes of operand `side` of a dot_general once its sparsity is undone.
Sizes dense_sizes(Infer& op, size_t side);
// In dot_extensions.cc: the configurations of block scaling and sparsity, and the operands that they name.
Status check_dot_extensions(Infer& op);

// In dot.cc, for dot_general and convolution.
Status check_precision(Infer& op, const char* rule);
struct QuantizedProductRules {
  const char *mixing, *storage, *expressed, *granularity, *hybrid;
};
Status check_quantized_product(Infer& op, const QuantizedProductRules& rules);
// The element of the written result, or else of the left operand.
Type product_element(Infer& op);

}  // namespace canter::stablehlo
