#include "cpu/vir/lanes.h"

namespace canter::cpu::vir {

SmallVector<Value, 8> interleave(Builder& b, int lanes, const SmallVector<Value, 8>& parts) {
  const int count = static_cast<int>(parts.size());
  if (count == 1) return parts;
  SmallVector<Value, 8> mixed;
  if (count % 2 == 0) {
    std::array<SmallVector<Value, 8>, 2> halves;
    for (int i = 0; i < count; ++i) halves[i % 2].push_back(parts[i]);
    for (SmallVector<Value, 8>& half : halves) half = interleave(b, lanes, half);
    for (int i = 0; i < count; ++i) {
      const Table picks = make_table(lanes, [&](int lane) { return (i % 2 * lanes + lane) / 2 + lane % 2 * lanes; });
      mixed.push_back(b.permute(halves[0][i / 2], halves[1][i / 2], picks));
    }
    return mixed;
  }
  // With an odd count, the elements of a part all end up in different lanes, so one permute puts them there.
  mixed.resize(count);
  for (int part = 0; part < count; ++part) {
    Table picks(lanes);
    for (int lane = 0; lane < lanes; ++lane) picks[(lane * count + part) % lanes] = lane;
    const Value spread = b.permute(parts[part], picks);
    for (int i = 0; i < count; ++i) {
      const Value is_own = make_mask(b, lanes, [&](int lane) { return (i * lanes + lane) % count == part; });
      mixed[i] = part == 0 ? spread : b.select(is_own, spread, mixed[i]);
    }
  }
  return mixed;
}

Value gather_narrow(Builder& b, const Inst& gather) {
  const int size = size_of(gather.memory);
  const auto integer = [&](int value) { return b.bits(Type::kI32, value); };
  const Value first = b.offset({gather.in[0], Type::kIndex}, b.index(gather.imm), 1);
  const Value aligned = b.offset(b.index(0), b.quotient(first, 4), 4);
  const Value into_word = b.bit_and(b.splat_index(first, Type::kI32), integer(3));
  const Value bytes = b.add(b.shl({gather.in[1], Type::kI32}, size / 2), into_word);
  const Value words =
      b.emit({.op = Op::kGather, .type = Type::kI32, .in = {aligned.id, b.sar(bytes, 2).id, gather.in[2]}});
  const Value top = b.shl(words, b.sub(integer(32 - 8 * size), b.shl(b.bit_and(bytes, integer(3)), 3)));
  const bool is_signed = gather.memory == Memory::kI8 || gather.memory == Memory::kI16;
  return is_signed ? b.sar(top, 32 - 8 * size) : b.shr(top, 32 - 8 * size);
}

}  // namespace canter::cpu::vir
