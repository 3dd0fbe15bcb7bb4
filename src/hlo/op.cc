#include "hlo/op.h"

#include "hlo/ops/record.h"

namespace canter::hlo {

constinit const OpDef* const kOpDefs[kOpCount] = {
#define CANTER_ELEMENTWISE(id, text, work) &k##id##Def,
#define CANTER_HLO_OP(id) &k##id##Def,
#include "base/elementwise.def"
#include "hlo/op.def"
#undef CANTER_ELEMENTWISE
#undef CANTER_HLO_OP
};

std::optional<Op> find_op(std::string_view name) {
  const auto* found = std::ranges::find(kOpDefs, name, &OpDef::name);
  return found == std::end(kOpDefs) ? std::nullopt : std::optional(static_cast<Op>(found - kOpDefs));
}

Op op_of(ScalarOp op) {
  constexpr Op kByScalarOp[] = {
#define CANTER_ELEMENTWISE(id, text, work) Op::k##id,
#include "base/elementwise.def"
#undef CANTER_ELEMENTWISE
  };
  return kByScalarOp[static_cast<size_t>(op)];
}

}  // namespace canter::hlo
