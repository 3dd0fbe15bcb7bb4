// For rare ops and types, generated code calls the scalar arithmetic once for each lane.
#include "cpu/codegen/elements.h"

namespace canter::cpu {

Element Elements::call_library(vir::Call call, ElementType result, std::span<const Element> operands,
                               vir::Value needed) {
  call.operand = operands[0].type;
  call.result = result;
  call.is_vector = call.is_vector && vir::has_vector_function(call.op) &&
                   (call.operand == ElementType::kF32 || call.operand == ElementType::kF64);
  if (needed) needed = b_.both(needed, wanted);
  SmallVector<vir::Value, 4> slots;
  for (const Element& operand : operands) {
    slots.push_back(to_memory(real_type(operand.type), operand.value));
    if (operand.imag) slots.push_back(to_memory(real_type(operand.type), operand.imag));
  }
  const auto part = [&](bool is_imaginary) {
    call.gives_imaginary = is_imaginary;
    const vir::Type lanes = vir::Value{0, lane_type(result)}.as_int().type;
    return from_memory(real_type(result), b_.call(call, lanes, slots, needed));
  };
  return {result, part(false), is_complex(result) ? part(true) : vir::Value{}};
}

Element Elements::call_arithmetic(hlo::Op op, ElementType result, Element x, Element y, vir::Value needed) {
  return call_library({.op = *hlo::scalar_op(op), .is_vector = true}, result, std::array{x, y.value ? y : x}, needed);
}

}  // namespace canter::cpu
