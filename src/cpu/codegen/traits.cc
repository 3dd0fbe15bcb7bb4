#include "cpu/codegen/traits.h"

namespace canter::cpu {
namespace {

KernelTraits::ScalarCall named(const vir::Call& call) {
  using enum vir::Call::Kind;
  const hlo::Op op = call.kind == kCompare           ? hlo::Op::kCompare
                     : call.kind == kConvert         ? hlo::Op::kConvert
                     : call.kind == kReducePrecision ? hlo::Op::kReducePrecision
                     : call.kind == kFma             ? hlo::Op::kFma
                                                     : hlo::op_of(call.op);
  return {name(op), call.operand};
}

}  // namespace

KernelTraits traits_of(const Nest& nest, const Schedule& schedule) {
  double steps = 1;
  for (const Nest::Loop& loop : nest.loops) steps *= static_cast<double>(loop.extent);
  KernelTraits traits{.lacks_lanes = schedule.vector_loop == Schedule::kScalar && steps > kMaxScalarElements};
  if (nest.body.calls.empty()) return traits;
  for (vir::Id id = 0; id < nest.body.insts.size(); ++id) {
    const vir::Inst& inst = nest.body.insts[id];
    // A call with a last operand is made only for the rare lanes that need it.
    if (inst.op != vir::Op::kCall || !schedule.live[id] || inst.in.back() != vir::kNoId) continue;
    const vir::Call& call = nest.body.calls[inst.imm];
    if (!call.is_vector && std::ranges::count(traits.scalar_calls, named(call)) == 0)
      traits.scalar_calls.push_back(named(call));
  }
  return traits;
}

}  // namespace canter::cpu
