// Rare ops and rare types: generated code hands its lanes to the scalar arithmetic.
#include <cstring>

#include "cpu/codegen/elements.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using Math = vir::Call::Math;

enum Field : uint8_t { kOp, kOperandType, kResultType, kPart, kFirst, kSecond };

Scalar compute(const vir::Call& call, Scalar x, Scalar y) {
  const auto op = static_cast<Op>(call.data[kOp]);
  switch (op) {
    case Op::kConvert: return convert(x, static_cast<ElementType>(call.data[kResultType]));
    case Op::kCompare:
      return Scalar::from_bool(compare(static_cast<Direction>(call.data[kFirst]), call.data[kSecond], x, y));
    case Op::kReducePrecision: return reduce_precision(x, call.data[kFirst], call.data[kSecond]);
    default: return apply(*hlo::scalar_op(op), x, y);
  }
}

// The slots hold x and y, or for complex numbers the two parts of each, as stores would take them.
void run_lanes(const vir::Call& call, vir::CallSlots& slots, int lanes) {
  const auto type = static_cast<ElementType>(call.data[kOperandType]);
  const int in_bytes = lane_bytes(lane_type(type));
  const int out_bytes = lane_bytes(lane_type(static_cast<ElementType>(call.data[kResultType])));
  const auto operand = [&](int which, int lane) {
    const auto part = [&](int slot) { return Scalar::load(real_type(type), slots[slot].data() + lane * in_bytes); };
    return is_complex(type) ? Scalar::from_parts(part(2 * which), part(2 * which + 1)) : part(which);
  };
  vir::CallSlots::value_type results;
  for (int lane = 0; lane < lanes; ++lane) {
    const Scalar result = compute(call, operand(0, lane), operand(1, lane));
    const uint64_t bits = call.data[kPart] ? result.imag_bits : result.to_int();
    std::memcpy(results.data() + lane * out_bytes, &bits, out_bytes);
  }
  std::memcpy(slots[0].data(), results.data(), lanes * out_bytes);
}

// For floats that are narrower than their lanes.
void run_fma_lanes(const vir::Call& call, vir::CallSlots& slots, int lanes) {
  const auto type = static_cast<ElementType>(call.data[kOperandType]);
  for (int lane = 0; lane < lanes; ++lane) {
    const auto at = [&](int slot) { return slots[slot].data() + lane * sizeof(uint32_t); };
    const Scalar result = fma(Scalar::load(type, at(0)), Scalar::load(type, at(1)), Scalar::load(type, at(2)));
    std::memcpy(at(0), &result.bits, sizeof(uint32_t));
  }
}

Math vector_math(Op op) {
  switch (op) {
    case Op::kSin: return Math::kSin;
    case Op::kCos: return Math::kCos;
    case Op::kTan: return Math::kTan;
    case Op::kCbrt: return Math::kCbrt;
    case Op::kAtan2: return Math::kAtan2;
    case Op::kPower: return Math::kPow;
    default: return Math::kNone;
  }
}

}  // namespace

Element Elements::call_library(Op op, ElementType result, Element x, Element y, int first, int second,
                               vir::Value needed) {
  SmallVector<vir::Value, 4> operands;
  for (const Element& operand : {x, y.value ? y : x}) {
    operands.push_back(to_memory(real_type(x.type), operand.value));
    if (is_complex(x.type)) operands.push_back(to_memory(real_type(x.type), operand.imag));
  }
  const auto part = [&](int which) {
    const vir::Call call{
        run_lanes,
        {static_cast<int>(op), static_cast<int>(x.type), static_cast<int>(result), which, first, second},
        !needed && (x.type == ElementType::kF32 || x.type == ElementType::kF64) ? vector_math(op) : Math::kNone};
    const vir::Type lanes = vir::Value{0, lane_type(result)}.as_int().type;
    return from_memory(real_type(result), b_.call(call, lanes, operands, needed));
  };
  return {result, part(0), is_complex(result) ? part(1) : vir::Value{}};
}

Element Elements::call_library_fma(Element x, Element y, Element z) {
  const vir::Value operands[] = {to_memory(x.type, x.value), to_memory(x.type, y.value), to_memory(x.type, z.value)};
  const vir::Call call{run_fma_lanes, {static_cast<int>(Op::kFma), static_cast<int>(x.type)}};
  return {x.type, from_memory(x.type, b_.call(call, vir::Type::kI32, operands))};
}

}  // namespace canter::cpu
