#include "cpu/vir/call.h"

#include <bit>
#include <cstring>

#include "base/watch.h"

namespace canter::cpu::vir {
namespace {

static_assert(std::has_unique_object_representations_v<Call>);

int lane_bytes_of(ElementType type) { return bit_width(real_type(type)) == 64 ? 8 : 4; }

Scalar compute(const Call& call, const CallSlots& slots, int lane) {
  const auto operand = [&](int which) {
    const auto part = [&](int slot) {
      return Scalar::load(real_type(call.operand), slots[slot].data() + lane * lane_bytes_of(call.operand));
    };
    return is_complex(call.operand) ? Scalar::from_parts(part(2 * which), part(2 * which + 1)) : part(which);
  };
  switch (call.kind) {
    case Call::Kind::kArithmetic: return apply(call.op, operand(0), operand(1));
    case Call::Kind::kCompare:
      return Scalar::from_bool(compare(call.direction, call.total_order, operand(0), operand(1)));
    case Call::Kind::kConvert: return convert(operand(0), call.result);
    case Call::Kind::kReducePrecision: return reduce_precision(operand(0), call.exponent_bits, call.mantissa_bits);
    case Call::Kind::kFma: return fma(operand(0), operand(1), operand(2));
    case Call::Kind::kIsStopped: break;
  }
  return Scalar::from_bool(run_is_stopped());
}

}  // namespace

void run_call(const Call& call, CallSlots& slots, uint32_t lanes) {
  const int bytes = lane_bytes_of(call.result);
  CallSlots::value_type results{};
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const Scalar result = compute(call, slots, lane);
    const uint64_t bits = call.gives_imaginary ? result.imag_bits : result.to_int();
    std::memcpy(results.data() + lane * bytes, &bits, bytes);
  }
  slots[0] = results;
}

}  // namespace canter::cpu::vir
