#include "stablehlo/vhlo/expand.h"

#include <algorithm>
#include <unordered_map>

#include "stablehlo/accessors.h"
#include "stablehlo/transforms/expansions.h"
#include "stablehlo/vhlo/codes.h"

namespace canter::stablehlo::vhlo {
namespace {

using enum OpKind;

// New values, by the ids of the old ones.
using ValueMap = std::unordered_map<uint32_t, Value>;

Value mapped(const ValueMap& map, Value value) {
  const auto found = map.find(value.id());
  return found == map.end() ? value : found->second;
}

Region& copy_region(Builder& outer, const Region& from, ValueMap& copies);

SmallVector<Region*, 2> copy_regions(Builder& b, const Op& op, ValueMap& copies) {
  SmallVector<Region*, 2> regions;
  for (size_t i = 0; i < op.region_count(); ++i) regions.push_back(&copy_region(b, op.region(i), copies));
  return regions;
}

Region& copy_region(Builder& outer, const Region& from, ValueMap& copies) {
  Region& to = outer.make_region(types_of(from.arguments()));
  for (const Value argument : from.arguments()) copies[argument.id()] = to.argument(argument.index());
  Builder b(outer.module(), to);
  for (const Op& op : from) {
    Values operands;
    for (const Value operand : op.operands()) operands.push_back(mapped(copies, operand));
    const Op& copy = b.copy(op, operands, types_of(op.results()), copy_regions(b, op, copies));
    for (const Value result : op.results()) copies[result.id()] = copy.result(result.index());
  }
  return to;
}

size_t indices_position(const Op& op) { return op.kind() == kScatter ? op.results().size() : 1; }

// Gather and scatter lay out their dimension numbers alike.
enum Field : uint8_t { kWindow, kCollapsed, kOperandBatch, kIndexBatch, kIndexMap, kVectorDim };

// `dims` as a vector, in which each dynamic size is that of `x` along the same dimension.
Expr shape_like(Expr x, const Dims& dims) {
  Exprs sizes;
  for (int64_t d = 0; d < std::ssize(dims); ++d) {
    sizes.push_back(dims[d] == kDynamic
                        ? x.make(kGetDimensionSize, {}, {{"dimension", x.context().integer(d)}}).reshape({1})
                        : Expr::splat(x.builder(), Dims{1}, Scalar::from_int(ElementType::kI32, dims[d])));
  }
  return concatenate(sizes, 0);
}

// Each index vector starts with its own position in the batch, and the batch is then indexed like any other dimension.
Status spell_out_batching(Builder& b, Op& op) {
  Context& context = b.context();
  const AttrDef& def = op.def().attrs[0];
  SmallVector<Attr, 6> fields(op.attr(def.name).items());
  const DimsView operand_batch = fields[kOperandBatch].dims(), index_batch = fields[kIndexBatch].dims();
  const int64_t vector_dim = fields[kVectorDim].integer();

  Expr indices(b, op.operand(indices_position(op)));
  Dims batch = pick(indices.dims(), index_batch);
  std::ranges::replace(batch, kDynamic, INT32_MAX);  // get_dimension_size gives an i32.
  const int64_t largest = std::ranges::max(batch) - 1;
  if (bit_width(indices.type()) < 64 && largest > Scalar::highest(indices.type()).to_int()) {
    indices = indices.to(largest > INT32_MAX ? ElementType::kI64 : ElementType::kI32);
  }
  const bool is_scalar = vector_dim == indices.rank();
  const Dims dims = is_scalar ? concat(indices.dims(), Dims{1}) : indices.dims_with(vector_dim, 1);
  const Type column = context.tensor_type({indices.type(), dims});
  const Expr shape = column.is_static() ? Expr() : shape_like(indices, dims);
  if (is_scalar) indices = shape ? indices.make(kDynamicReshape, {shape}, {}, column) : indices.reshape(dims);
  Exprs parts;
  for (const int64_t d : index_batch) {
    parts.push_back(shape ? shape.make(kDynamicIota, {}, {{"iota_dimension", context.integer(d)}}, column)
                          : Expr::iota(b, column.shape(), d));
  }
  parts.push_back(indices);
  const Expr joined = concatenate(parts, vector_dim);

  Dims collapsed = concat(fields[kCollapsed].dims(), operand_batch);
  std::ranges::sort(collapsed);
  fields[kCollapsed] = context.dims(collapsed);
  fields[kIndexMap] = context.dims(concat(operand_batch, fields[kIndexMap].dims()));
  fields[kOperandBatch] = fields[kIndexBatch] = context.dims({});
  op.set_operand(indices_position(op), joined.value());
  op.set_attr(def.name, context.structure(*def.struct_def, fields));
  op.set_attr("indices_are_sorted", {});
  return {};
}

Status convert_first(Builder& b, Op& op) {
  for (size_t i = 0; i < op.operands().size(); ++i) {
    const Value operand = op.operand(i), result = promoted_to(op, i);
    if (!result || operand.type().element() == result.type().element()) continue;
    const Type wide = b.context().with_element(operand.type(), result.type().element());
    CANTER_ASSIGN(const Op* converted, b.create(kConvert, {&operand, 1}, {}, {&wide, 1}));
    op.set_operand(i, converted->result());
  }
  return {};
}

Status list_groups(Context& context, Op& op) {
  CANTER_ASSIGN(const std::vector<Dims> groups, id_groups(op, "replica_groups"));
  Tensor matrix({ElementType::kI64, {std::ssize(groups), groups.empty() ? 0 : std::ssize(groups[0])}});
  int64_t next = 0;
  for (const Dims& group : groups) {
    for (const int64_t id : group) matrix.set(next++, Scalar::from_int(ElementType::kI64, id));
  }
  op.set_attr("replica_groups", context.elements(std::move(matrix)));
  return {};
}

Result<Values> call_decomposition(Builder& b, const Op& op) {
  const NamedAttr callee[] = {{"callee", op.attr("decomposition")}};
  CANTER_ASSIGN(Op* const call, b.create(kCall, op.operands(), callee, types_of(op.results())));
  call->set_extra_attrs(op.extra_attrs());
  return Values(call->results());
}

Result<Values> split_by_operand(Builder& b, const Op& op) {
  Values results;
  for (const Value result : op.results()) {
    ValueMap copies;
    const Values operand{op.operand(result.index())};
    results.push_back(b.copy(op, operand, Types{result.type()}, copy_regions(b, op, copies)).result());
  }
  return results;
}

// The same steps as base's `fma`, in f64. The product is exact, so it does no harm if a compiler fuses it.
Expr fma_by_rounding_to_odd(const Exprs& in) {
  constexpr ElementType kF64 = ElementType::kF64;
  const Expr factor = in[0].to(kF64), product = factor * in[1].to(kF64), addend = in[2].to(kF64);
  const Expr sum = product + addend, kept = sum - product;
  const Expr lost = (product - (sum - kept)) + (addend - kept), bits = bits_of(sum);
  const Expr toward_zero = bits - unequal(lost < 0, sum < 0).to(bits.type());
  return select(abs(lost) > 0, (toward_zero | 1).bitcast(kF64), sum).to(in[0].type());
}

// With no constant, so that the shapes may be dynamic.
Expr weak_order_by_cases(Direction direction, Expr x, Expr y) {
  using enum Direction;
  if (direction == kGt || direction == kLe) std::swap(x, y);
  const Expr x_is_nan = unequal(x, x), y_is_nan = unequal(y, y);
  const Expr holds =
      direction == kEq || direction == kNe ? equal(x, y) | (x_is_nan & y_is_nan) : (x < y) | (y_is_nan & ~x_is_nan);
  return direction == kEq || direction == kLt || direction == kGt ? holds : ~holds;
}

Result<Values> replacement(Builder& b, const Op& op) {
  const Exprs in = to_exprs(b, op.operands());
  Expr result;
  switch (op.kind()) {
    case kComposite: return call_decomposition(b, op);
    case kCompare: result = weak_order_by_cases(comparison(op).direction, in[0], in[1]); break;
    case kFma: result = fma_by_rounding_to_odd(in); break;
    case kDotGeneral: {
      CANTER_ASSIGN(result, expand_extended_dot(op, in, op.result().type().element_type()));
      break;
    }
    default: return split_by_operand(b, op);
  }
  result.value().set_type(op.result().type());
  return Values{result.value()};
}

class Expander {
 public:
  Expander(Module& module, Version target) : module_(module), target_(target) {}

  Status run(Region& region) {
    for (Op& op : region) {
      if (op.def().has(kDefinesSymbol)) replacements_ = {};
      for (size_t i = 0; i < op.operands().size() && !replacements_.empty(); ++i) {
        op.set_operand(i, mapped(replacements_, op.operand(i)));
      }
      for (size_t i = 0; i < op.region_count(); ++i) CANTER_TRY(run(op.region(i)));
      CANTER_TRY(catching_refusals([&] { return rewrite(region, op); }).at(op.span()));
    }
    return {};
  }

 private:
  Status rewrite(Region& region, Op& op) {
    const Expansions can = expansions_of(op);
    const OpDef& def = op.def();
    Builder b(module_, region, &op);
    b.set_origin(op);
    if (can.groups && target_ < release_of(kAttrReleases, code_of(kReplicaGroupMeshAxes))) {
      CANTER_TRY(list_groups(module_.context(), op));
    }
    const bool lacks_need = can.need && target_ < def.vhlo_needs(op).since;
    if (lacks_need && op.kind() != kCompare) CANTER_TRY(convert_first(b, op));
    const bool lacks_form = can.form && target_ < def.vhlo[def.vhlo.size() - 1].since;
    if (!lacks_form && !(can.op && target_ < def.vhlo[0].since) && !(lacks_need && op.kind() == kCompare)) return {};
    if (op.kind() == kGather || op.kind() == kDynamicGather || op.kind() == kScatter) return spell_out_batching(b, op);
    CANTER_ASSIGN(const Values results, replacement(b, op));
    for (const Value result : op.results()) replacements_[result.id()] = results[result.index()];
    region.remove(op);
    return {};
  }

  Module& module_;
  Version target_;
  ValueMap replacements_;  // In the present function.
};

bool is_quantized(Value value) { return value.type().quantization() != nullptr; }

// Formulas are for such tensors.
bool is_plain(const Op& op) {
  const auto suits = [](Value value) { return value.type().is_static() && !is_quantized(value); };
  return std::ranges::all_of(op.operands(), suits) && suits(op.result());
}

bool has_older_form(const Op& op) {
  switch (op.kind()) {
    case kDotGeneral: return op.operands().size() > 2 && is_plain(op) && !op.attr("algorithm");
    case kComposite: return op.region_count() > 0;
    case kDynamicGather:
    case kGather:
    case kScatter:
      return !op.slots()[0].value.items()[kOperandBatch].dims().empty() &&
             op.operand(indices_position(op)).type().bounds().empty();
    case kAllGather:
    case kAllReduce:
    case kAllToAll:
    case kCollectiveBroadcast:
      // A dynamic root is one of the operands, and a sharding speaks of all results at once.
      return op.operands().size() != 1 && !op.attr("has_dynamic_root") && !op.attr("mhlo.sharding");
    default: return false;
  }
}

}  // namespace

Expansions expansions_of(const Op& op) {
  const bool promotes = !op.results().empty() && promoted_to(op, 0) && std::ranges::none_of(op.results(), is_quantized);
  const bool by_mesh = op.def().attr_index("replica_groups") >= 0 && op.attr("replica_groups").is(AttrKind::kStruct);
  return {.op = op.kind() == kComposite ||
                (op.kind() == kFma && is_plain(op) && op.result().type().element_type() != ElementType::kF64),
          .form = has_older_form(op),
          .need = promotes || (op.kind() == kCompare && is_weak_order(op)),
          .groups = by_mesh && id_groups(op, "replica_groups").ok()};
}

Status expand(Module& module, Version target) {
  return target < kCurrentVersion ? Expander(module, target).run(module.body()) : Status();
}

}  // namespace canter::stablehlo::vhlo
