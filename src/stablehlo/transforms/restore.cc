// Ops of CHLO that travel in disguise. Canter's own forms of them are faster or more accurate.
#include <algorithm>

#include "stablehlo/transforms/passes.h"

namespace canter::stablehlo {
namespace {

using enum OpKind;

struct Target {
  std::string_view name;
  OpKind kind;
};
// JAX lowers the first two so for `cpu`, and its older releases exported the others so.
constexpr Target kTargets[] = {
    {"cpu_lgamma_ffi", kChloLgamma}, {"cpu_digamma_ffi", kChloDigamma}, {"mhlo.erf", kChloErf}, {"mhlo.tan", kChloTan}};

const OpDef* named_op(const Op& op) {
  if (op.kind() == kCustomCall) {
    const Target* target = std::ranges::find(kTargets, op.text("call_target_name"), &Target::name);
    return target == std::end(kTargets) ? nullptr : &op_def(target->kind);
  }
  const bool is_chlo = op.kind() == kComposite && op.integer("version") == 1 && op.text("name").starts_with("chlo.");
  return is_chlo ? find_op(op.text("name")) : nullptr;
}

}  // namespace

std::optional<OpKind> disguised_function(const Op& op) {
  const OpDef* def = named_op(op);
  if (!def || !def->has(kElementwise) || def->without_broadcast || op.attr("composite_attributes").size() > 0)
    return {};
  if (op.results().size() != 1 || op.operands().size() != def->operands.size()) return {};
  const Type type = op.result().type();
  // Nothing has checked the operands against the op that is named.
  const bool fits = types_of(op.operands()) == Types(def->operands.size(), type) && !type.quantization() &&
                    contains(def->operands[0].types, type) && contains(def->results[0].types, type) &&
                    !(def->kind == kChloBesselI1e && is_complex(type.element_type()));
  return fits ? std::optional(def->kind) : std::nullopt;
}

const Op* restore(const Op& op, Builder& builder, ValuesView operands) {
  const std::optional<OpKind> function = disguised_function(op);
  if (!function && named_op(op) != &op_def(kChloTopK)) return nullptr;
  const NamedAttr k[] = {{"k", op.attr("composite_attributes").get("k")}};
  const Result<Op*> made =
      function ? builder.create(*function, operands) : builder.create(kChloTopK, operands, k, types_of(op.results()));
  return made.ok() ? *made : nullptr;
}

}  // namespace canter::stablehlo
