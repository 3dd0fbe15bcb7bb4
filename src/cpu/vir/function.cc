#include "cpu/vir/function.h"

namespace canter::cpu::vir {

bool has_effect(Op op) {
  return class_of(op) == OpClass::kStore || (class_of(op) == OpClass::kControl && op != Op::kVariable) ||
         op == Op::kWrite;
}

std::string to_text(const Function& function) {
  constexpr const char* kOps[] = {
#define CANTER_VIR_OP(id, text, kind) text,
#include "cpu/vir/op.def"
#undef CANTER_VIR_OP
  };
  constexpr const char* kTypes[] = {"", "index", "mask", "i32", "f32", "i64", "f64"};
  std::string text;
  int depth = 1;
  for (Id id = 0; id < function.insts.size(); ++id) {
    const Inst& inst = function.insts[id];
    if (inst.op == Op::kNop) continue;
    depth -= inst.op == Op::kEnd;
    text.append(2 * depth, ' ');
    if (inst.type != Type::kNone) text += fmt::format("%{}: {} = ", id, kTypes[static_cast<int>(inst.type)]);
    text += kOps[static_cast<int>(inst.op)];
    for (const Id operand : inst.in) {
      if (operand != kNoId) text += fmt::format(" %{}", operand);
    }
    if (inst.op == Op::kConstant && inst.type != Type::kIndex) {
      text += fmt::format(" {:#x}", static_cast<uint64_t>(inst.imm));
    } else if (inst.imm || is_given(inst.op)) {
      text += fmt::format(" {}", inst.imm);
    }
    text += '\n';
    depth += inst.op == Op::kLoop;
  }
  return text;
}

}  // namespace canter::cpu::vir
