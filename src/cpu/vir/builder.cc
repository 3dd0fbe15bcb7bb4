#include "cpu/vir/builder.h"

#include <bit>

namespace canter::cpu::vir {

// From which id on an equal instruction has the same result; kNoId if none has.
Id Builder::first_reusable(const Inst& inst) const {
  if (has_effect(inst.op) || class_of(inst.op) == OpClass::kLoad || inst.op == Op::kVariable) return kNoId;
  // A loop's counter changes only where the scope ends. Other variables change anywhere.
  const bool reads_variable = std::ranges::any_of(inst.in, [&](Id id) {
    return id != kNoId && function_.insts[id].op == Op::kVariable &&
           (function_.insts[id].type != Type::kIndex || function_.insts[id].operand != Type::kNone);
  });
  return std::max(reads_variable ? last_assignment_ : 0, inst.op == Op::kRead ? last_write_ : 0);
}

Id& Builder::slot_for(const Inst& inst) {
  uint64_t hash = static_cast<uint64_t>(inst.imm) * 0x9E3779B97F4A7C15 + static_cast<uint64_t>(inst.op);
  for (const Id operand : inst.in) hash = ((hash ^ (hash >> 31)) + operand) * 0xD6E8FEB86659FD93;
  for (size_t at = hash >> 32;; ++at) {
    Id& slot = known_[at & (known_.size() - 1)];
    if (slot == kNoId || function_.insts[slot] == inst) return slot;
  }
}

// The bits of f16 numbers need not be spread over lanes between two conversions, or between one and memory.
Inst Builder::with_halves_converted(Inst inst) const {
  const Id operand = inst.op == Op::kFromHalf                       ? inst.in[0]
                     : inst.op == Op::kStore && inst.in[2] == kNoId ? inst.in[3]
                                                                    : kNoId;
  if (operand == kNoId || machine_.is_interpreted) return inst;
  Inst source = function_.insts[operand];
  // A variable may have changed since it was converted.
  if (source.op == Op::kToHalf && function_.insts[source.in[0]].op == Op::kVariable) return inst;
  if (inst.op == Op::kStore) {
    if (source.op != Op::kToHalf || size_of(inst.memory) != 2) return inst;
    inst.memory = Memory::kF16;
    inst.in[3] = source.in[0];
  } else if (inst.imm == 0 && source.op == Op::kToHalf) {
    inst.in[0] = source.in[0];
    inst.imm = 1;
  } else if (inst.imm == 0 && source.op == Op::kLoad && size_of(source.memory) == 2 && source.in[2] == kNoId &&
             operand >= last_write_) {
    source.memory = Memory::kF16;
    source.type = Type::kF32;
    return source;
  }
  return inst;
}

Value Builder::emit(const Inst& given) {
  const Inst inst = with_halves_converted(given);
  std::vector<Inst>& insts = function_.insts;
  if (const Id first = first_reusable(inst); first != kNoId) {
    if (2 * insts.size() >= known_.size()) {
      std::vector<Id> old(std::max<size_t>(128, std::bit_ceil(8 * insts.size())), kNoId);
      old.swap(known_);
      for (const Id id : old) {
        if (id != kNoId) slot_for(insts[id]) = id;
      }
    }
    Id& slot = slot_for(inst);
    if (slot != kNoId && in_scope_[slot] && slot >= first) return {slot, inst.type};
    slot = insts.size();
  }
  if (inst.op == Op::kWrite || inst.op == Op::kLoop || class_of(inst.op) == OpClass::kStore) last_write_ = insts.size();
  if (inst.op == Op::kAssign || inst.op == Op::kLoop) last_assignment_ = insts.size();
  insts.push_back(inst);
  in_scope_.push_back(true);
  return {static_cast<Id>(insts.size() - 1), inst.type};
}

void Builder::remove_dead_code() {
  std::vector<bool> live(function_.insts.size());
  for (Id id = live.size(); id-- > 0;) {
    Inst& inst = function_.insts[id];
    if (!live[id] && !has_effect(inst.op)) inst = {};
    for (const Id operand : inst.in) {
      if (operand != kNoId) live[operand] = true;
    }
  }
}

void Builder::begin_loop(Value counter, Value end, int64_t step) {
  open_loops_.push_back(emit({.op = Op::kLoop, .in = {counter.id, end.id}, .imm = step}).id);
}

void Builder::end_loop() {
  Inst end = function_.insts[open_loops_.back()];
  end.op = Op::kEnd;
  emit(end);
  for (Id id = open_loops_.back(); id < in_scope_.size(); ++id) in_scope_[id] = is_given(function_.insts[id].op);
  open_loops_.pop_back();
}

Value Builder::is_running(Value index) {
  const Value operands[] = {splat_index(index, Type::kI32)};
  return equal(call({.kind = Call::Kind::kIsStopped}, Type::kI32, operands, bits(Type::kMask, 1)), bits(Type::kI32, 0));
}

int64_t Builder::intern(const Table& lanes) {
  const auto found = std::ranges::find(function_.tables, lanes) - function_.tables.begin();
  if (found == function_.tables.size()) function_.tables.push_back(lanes);
  return found;
}

Value Builder::bits(Type type, uint64_t pattern) {
  const Type stored = is_float(type) ? Value{0, type}.as_int().type : type;
  return emit({.op = Op::kConstant, .type = stored, .imm = static_cast<int64_t>(trimmed(type, pattern))}).as(type);
}

Value Builder::number(Type type, double value) {
  return bits(type,
              is_wide(type) ? std::bit_cast<uint64_t>(value) : std::bit_cast<uint32_t>(static_cast<float>(value)));
}

std::optional<uint64_t> Builder::constant_of(Value v) const {
  return (*this)[v].op == Op::kConstant ? std::optional<uint64_t>((*this)[v].imm) : std::nullopt;
}

Value Builder::offset(Value a, Value b, int64_t scale) {
  if (const auto step = constant_of(b)) {
    const uint64_t distance = *step * scale;
    if (const auto base = constant_of(a)) return index(*base + distance);
    return distance ? emit(Op::kOffset, a, index(distance), {}, 1) : a;
  }
  return is_constant(a, 0) && scale == 1 ? b : emit(Op::kOffset, a, b, {}, scale);
}

Value Builder::quotient(Value a, int64_t divisor) {
  if (divisor == 1) return a;
  if (a.type == Type::kIndex) {
    const auto known = constant_of(a);
    return known ? index(*known / divisor) : emit(Op::kQuotient, a, {}, {}, divisor);
  }
  // With l = ceil(log2 d) and m = ceil(2^(31 + l) / d), a / d is a * m >> (31 + l) for every a below 2^31.
  const int log = std::bit_width(static_cast<uint64_t>(divisor - 1));
  if (log > 31) return bits(a.type, 0);
  if (std::has_single_bit(static_cast<uint64_t>(divisor))) return shr(a, log);
  return shr(emit(Op::kMulHigh, a, bits(a.type, (uint64_t{1} << (31 + log)) / divisor + 1)), log - 1);
}

Value Builder::splat_index(Value a, Type type) {
  if (const auto known = constant_of(a)) return bits(type, *known);
  return emit({.op = Op::kSplatIndex, .type = type, .in = {a.id}});
}

Value Builder::add(Value a, Value b) {
  if (!is_float(a.type) && is_constant(a, 0)) return b.as(a.type);
  return !is_float(a.type) && is_constant(b, 0) ? a : emit(Op::kAdd, a, b);
}

Value Builder::mul(Value a, Value b) {
  if (is_float(a.type)) return emit(Op::kMul, a, b);
  if (const auto factor = constant_of(b); factor && std::has_single_bit(*factor)) {
    return shl(a, std::countr_zero(*factor));
  }
  if (a.type == Type::kI32 || has_int64()) return emit(Op::kMul, a, b);
  if (constant_of(b).value_or(UINT64_MAX) <= UINT32_MAX) {
    const Value high = shl(emit(Op::kMulHalves, shr(a, 32), b), 32);
    return add(high, emit(Op::kMulHalves, a, b));
  }
  const Value high_low = emit(Op::kMulHalves, shr(a, 32), b);
  const Value cross = shl(add(high_low, emit(Op::kMulHalves, a, shr(b, 32))), 32);
  return add(cross, emit(Op::kMulHalves, a, b));
}

Value Builder::mul_high(Value a, Value b) {
  if (a.type == Type::kI32) return emit(Op::kMulHigh, a, b);
  const auto times = [&](Value x, Value y) { return emit(Op::kMulHalves, x, y); };
  const Value a_high = shr(a, 32), b_high = constant_of(b) ? bits(b.type, *constant_of(b) >> 32) : shr(b, 32);
  const Value carry = shr(times(a, b), 32);
  const Value first = add(times(a_high, b), carry);
  const Value first_low = bit_and(first, bits(a.type, UINT32_MAX));
  const Value second_high = shr(add(times(a, b_high), first_low), 32);
  const Value carries = add(shr(first, 32), second_high);
  return add(times(a_high, b_high), carries);
}

Value Builder::min(Value a, Value b) {
  return a.type == Type::kI64 && !has_int64() ? select(less(a, b), a, b) : emit(Op::kMin, a, b);
}

Value Builder::max(Value a, Value b) {
  return a.type == Type::kI64 && !has_int64() ? select(less(b, a), a, b) : emit(Op::kMax, a, b);
}

Value Builder::bit_and(Value a, Value b) {
  if (constant_of(a) && !constant_of(b)) return bit_and(b, a).as(a.type);
  if (is_constant(b, 0)) return b.as(a.type);
  return a.id == b.id || is_constant(b, ~uint64_t{0}) ? a : emit(Op::kAnd, a, b);
}

Value Builder::bit_or(Value a, Value b) {
  if (is_constant(a, 0)) return b.as(a.type);
  if (a.id == b.id || is_constant(b, 0)) return a;
  const bool a_goes_left = (*this)[a].op == Op::kShl;
  const Inst left = (*this)[a_goes_left ? a : b];
  const Inst right = (*this)[a_goes_left ? b : a];
  if ((machine_.has(kRotations) || is_scalar()) && left.op == Op::kShl && right.op == Op::kShr &&
      left.in[0] == right.in[0]) {
    const auto up = constant_of({left.in[1]});
    const auto down = constant_of({right.in[1]});
    const uint64_t width = 8 * lane_bytes(a.type);
    if (up && down && *up > 0 && *up < width && *down == width - *up)
      return emit(Op::kRotate, {left.in[0], a.type}, {}, {}, *up);
  }
  return emit(Op::kOr, a, b);
}

Value Builder::bit_xor(Value a, Value b) {
  if (constant_of(a) && constant_of(b)) return bits(a.type, *constant_of(a) ^ *constant_of(b));
  return is_constant(b, 0) ? a : emit(Op::kXor, a, b);
}

Value Builder::select(Value condition, Value on_true, Value on_false) {
  if (on_true.id == on_false.id || is_constant(condition, ~uint64_t{0})) return on_true;
  if (is_constant(condition, 0)) return on_false.as(on_true.type);
  if (on_true.type == Type::kMask) return bit_xor(bit_and(bit_xor(on_true, on_false), condition), on_false);
  return emit({.op = Op::kSelect, .type = on_true.type, .in = {condition.id, on_true.id, on_false.id}});
}

Value Builder::sar(Value a, Value amount) {
  if (a.type == Type::kI32 || machine_.has(kInt64Vectors) || (is_scalar() && constant_of(amount)))
    return emit(Op::kSar, a, amount);
  const Value signs = sub(bits(a.type, 0), shr(a, 63));
  if (constant_of(amount) == 63) return signs;
  return bit_xor(shr(bit_xor(a, signs), amount), signs);
}

Value Builder::compare(Predicate predicate, Value a, Value b) {
  return emit({.op = Op::kCompare,
               .type = Type::kMask,
               .operand = a.type,
               .in = {a.id, b.id},
               .imm = static_cast<int64_t>(predicate)});
}

Value Builder::convert(Value a, Type type, bool is_unsigned) {
  if (a.type == type) return a;
  return emit({.op = Op::kConvert, .type = type, .operand = a.type, .in = {a.id}, .imm = is_unsigned});
}

Value Builder::permute(Value a, const Table& lanes) {
  if (a.type != Type::kMask) return emit(Op::kPermute, a, {}, {}, intern(lanes));
  const Value zero = bits(Type::kI32, 0);
  return less(zero, permute(select(a, bits(Type::kI32, 1), zero), lanes));
}

Value Builder::call(const Call& call, Type result, std::span<const Value> operands, Value needed) {
  Inst inst{.op = Op::kCall, .type = result, .operand = operands[0].type};
  inst.imm = std::ranges::find(function_.calls, call) - function_.calls.begin();
  if (inst.imm == function_.calls.size()) function_.calls.push_back(call);
  std::ranges::transform(operands, inst.in.begin(), &Value::id);
  inst.in.back() = needed.id;
  return emit(inst);
}

}  // namespace canter::cpu::vir
