#include "cpu/vir/scalars.h"

#include <algorithm>

#include "cpu/vir/builder.h"

namespace canter::cpu::vir {
namespace {

Type width_of(Type type) { return is_wide(type) ? Type::kI64 : Type::kI32; }

bool is_uniform(const Inst& constant) {
  return constant.type != Type::kMask || constant.imm == 0 || constant.imm == UINT32_MAX;
}

class Mover {
 public:
  Mover(const Function& in, const Machine& machine, bool has_one_lane)
      : in_(in),
        has_one_lane_(has_one_lane),
        out_{.lanes = in.lanes, .tables = in.tables, .calls = in.calls},
        b_(out_, machine),
        made_(in.insts.size()) {}

  Function run() && {
    for (Id id = 0; id < in_.insts.size(); ++id) {
      const Inst& inst = in_.insts[id];
      if (inst.op == Op::kNop) continue;
      made_[id] = is_scalar_work(inst) ? as_scalar(inst) : as_before(inst);
      // If vectors need it, it becomes one here, outside the loops that use it.
      if (!has_one_lane_) original(id);
    }
    b_.remove_dead_code();
    return std::move(out_);
  }

 private:
  bool is_constant(Id id) const { return in_.insts[id].op == Op::kConstant; }
  bool is_scalar(Id id) const { return made_[id].type == Type::kIndex; }
  // A constant mask may differ between lanes.
  bool is_at_hand(Id id) const {
    return is_scalar(id) || (is_constant(id) && (has_one_lane_ || is_uniform(in_.insts[id])));
  }

  bool is_scalar_work(const Inst& inst) const {
    if (inst.type != Type::kI32 && inst.type != Type::kI64 && inst.type != Type::kMask) return false;
    const auto [a, b, c, d, e] = static_cast<std::array<Id, 5>>(inst.in);
    // The machine may have no vector form of these.
    const bool must = in_.is_scalar && inst.type == Type::kI64;
    switch (inst.op) {
      case Op::kDiv:
      case Op::kLoadSplat:
      case Op::kSplatIndex: return true;
      case Op::kVariable: return has_one_lane_;
      case Op::kRotate: return in_.is_scalar || is_scalar(a);
      case Op::kMul:
      case Op::kMin:
      case Op::kMax: return must || (is_at_hand(a) && is_at_hand(b));
      case Op::kAnd:
      case Op::kOr:
      case Op::kXor:
        return inst.type == Type::kMask && has_one_lane_ ? is_scalar(a) || is_scalar(b)
                                                         : is_at_hand(a) && is_at_hand(b);
      case Op::kAdd:
      case Op::kSub:
      case Op::kMulHigh: return is_at_hand(a) && is_at_hand(b);
      case Op::kShl:
      case Op::kShr: return is_scalar(a) && is_constant(b);
      case Op::kSar: return (must || is_scalar(a)) && is_constant(b);
      case Op::kCompare: return !is_float(inst.operand) && is_at_hand(a) && is_at_hand(b);
      case Op::kConvert: return !is_float(inst.operand) && is_at_hand(a);
      case Op::kSelect:
        return is_at_hand(b) && is_at_hand(c) && (is_at_hand(a) || (has_one_lane_ && (is_scalar(b) || is_scalar(c))));
      default: return false;
    }
  }

  Value scalar(Id id) {
    const Inst& inst = in_.insts[id];
    if (inst.op == Op::kConstant) return b_.index(inst.type == Type::kMask ? UINT32_MAX * (inst.imm & 1) : inst.imm);
    Value value = made_[id];
    if (is_scalar(id)) return value;
    if (inst.type == Type::kMask) value = b_.select(value, b_.bits(Type::kI32, -1), b_.bits(Type::kI32, 0));
    return b_.emit(
        {.op = Op::kFirstLane, .type = Type::kIndex, .operand = width_of(inst.type), .in = {value.id}, .imm = 1});
  }

  // As the type that it had.
  Value original(Id id) {
    const Type type = in_.insts[id].type;
    if (type == Type::kIndex || !is_scalar(id)) return made_[id];
    const Value lanes = b_.splat_index(made_[id], width_of(type));
    return type == Type::kMask ? b_.less(lanes, b_.bits(Type::kI32, 0)) : lanes;
  }

  Value emit(Op op, Type width, Value a, Value b = {}, int64_t imm = 0) {
    return b_.emit({.op = op, .type = Type::kIndex, .operand = width, .in = {a.id, b.id}, .imm = imm});
  }

  // The operands and the predicate of a test for a mask. A comparison is made again, since it then needs no register.
  Inst test_of(Id mask) {
    const Inst& inst = in_.insts[mask];
    const bool compares = inst.op == Op::kCompare && is_scalar(mask);
    const Value a = scalar(compares ? inst.in[0] : mask), b = compares ? scalar(inst.in[1]) : b_.index(0);
    return {.operand = compares ? inst.operand : Type::kI32,
            .in = {a.id, b.id},
            .imm = compares ? inst.imm : static_cast<int64_t>(Predicate::kNe)};
  }

  Value pick(Inst test, Value on_true, Value on_false) {
    test.op = Op::kPick;
    test.type = Type::kIndex;
    test.in[2] = on_true.id;
    test.in[3] = on_false.id;
    return b_.emit(test);
  }

  Value shifted(const Inst& inst, Value a) {
    const uint64_t amount = in_.insts[inst.in[1]].imm, bits = 8 * lane_bytes(inst.type);
    if (amount >= bits && inst.op != Op::kSar) return b_.index(0);
    return emit(inst.op, inst.type, a, {}, static_cast<int64_t>(std::min(amount, bits - 1)));
  }

  // A copy if it is a variable, which may change while the result is still needed.
  Value same_as(Value a) { return b_[a].op == Op::kVariable ? emit(Op::kAdd, Type::kI64, a, b_.index(0)) : a; }

  // For a number from 0 to INT32_MAX.
  std::optional<int64_t> small_constant(Id id) const {
    const int64_t value = in_.insts[id].imm;
    return is_constant(id) && value >= 0 && value <= INT32_MAX ? std::optional(value) : std::nullopt;
  }

  // max(min(x, high), 0), where x may be i < 0 ? i + size : i, as NumPy's indices are.
  Value as_clamp(const Inst& outer) {
    const Inst& inner = in_.insts[outer.in[0]];
    if (outer.op != Op::kMax || inner.op != Op::kMin || small_constant(outer.in[1]) != 0 ||
        !small_constant(inner.in[1]))
      return {};
    Id index = inner.in[0];
    int64_t size = 0;
    if (const Inst& wrap = in_.insts[index]; wrap.op == Op::kSelect) {
      const Inst &test = in_.insts[wrap.in[0]], &sum = in_.insts[wrap.in[1]];
      const bool is_sign_test = test.op == Op::kCompare && test.operand == outer.type && test.in[0] == wrap.in[2] &&
                                test.imm == static_cast<int64_t>(Predicate::kLt) && small_constant(test.in[1]) == 0;
      if (is_sign_test && sum.op == Op::kAdd && sum.type == outer.type && sum.in[0] == wrap.in[2] &&
          small_constant(sum.in[1])) {
        index = wrap.in[2];
        size = *small_constant(sum.in[1]);
      }
    }
    const Value value = scalar(index);
    return emit(Op::kClamp, outer.type, value, b_.index(size), *small_constant(inner.in[1]));
  }

  void break_unless(Id mask) {
    const Inst& inst = in_.insts[mask];
    if (inst.op == Op::kAnd && inst.type == Type::kMask && is_scalar(mask) && in_.insts[inst.in[0]].op != Op::kAnd &&
        in_.insts[inst.in[1]].op != Op::kAnd) {
      break_unless(inst.in[0]);
      return break_unless(inst.in[1]);
    }
    Inst test = is_scalar(mask) ? test_of(mask) : Inst{.in = {made_[mask].id}};
    test.op = Op::kBreakUnless;
    b_.emit(test);
  }

  void store(const Inst& inst) {
    Inst store = inst;
    for (Id& operand : store.in) {
      if (operand != kNoId) operand = made_[operand].id;
    }
    if (inst.in[2] == kNoId || !is_scalar(inst.in[2])) return void(b_.emit(store));
    store.in[2] = kNoId;
    b_.begin_block();
    break_unless(inst.in[2]);
    b_.emit(store);
    b_.end_loop();
  }

  Value as_scalar(const Inst& inst) {
    const Type width = width_of(inst.type);
    if (inst.op == Op::kLoadSplat) {
      Inst load = with_original_operands(inst);
      load.type = Type::kIndex;
      load.operand = width;
      return b_.emit(load);
    }
    if (inst.op == Op::kSelect) {
      const Value on_true = scalar(inst.in[1]), on_false = scalar(inst.in[2]);
      return pick(test_of(inst.in[0]), on_true, on_false);
    }
    const Value a = scalar(inst.in[0]), b = inst.in[1] == kNoId ? Value{} : scalar(inst.in[1]);
    switch (inst.op) {
      case Op::kSplatIndex: return width == Type::kI64 ? same_as(a) : emit(Op::kConvert, width, a);
      case Op::kMulHigh: return emit(Op::kShr, Type::kI64, emit(Op::kMul, Type::kI64, a, b), {}, 32);
      case Op::kShl:
      case Op::kShr:
      case Op::kSar: return shifted(inst, a);
      case Op::kMin:
      case Op::kMax: {
        if (const Value index = as_clamp(inst)) return index;
        const Inst less{.operand = width, .in = {a.id, b.id}, .imm = static_cast<int64_t>(Predicate::kLt)};
        return inst.op == Op::kMin ? pick(less, a, b) : pick(less, b, a);
      }
      case Op::kCompare: {
        const Value on = b_.index(UINT32_MAX);
        return pick({.operand = inst.operand, .in = {a.id, b.id}, .imm = inst.imm}, on, b_.index(0));
      }
      default: return emit(inst.op, width, a, b, inst.imm);
    }
  }

  Inst with_original_operands(Inst inst) {
    for (Id& operand : inst.in) {
      if (operand != kNoId) operand = original(operand).id;
    }
    return inst;
  }

  // An instruction whose result stays where it was. It may take scalars.
  Value as_before(const Inst& inst) {
    switch (inst.op) {
      case Op::kLoop: {
        const Inst loop = with_original_operands(inst);
        b_.begin_loop({loop.in[0]}, {loop.in[1]}, loop.imm);
        return {};
      }
      case Op::kEnd: b_.end_loop(); return {};
      case Op::kAssign:
        b_.assign(made_[inst.in[0]], is_scalar(inst.in[0]) ? scalar(inst.in[1]) : original(inst.in[1]));
        return {};
      case Op::kFirstLane: {
        if (!is_at_hand(inst.in[0])) break;
        const Value a = scalar(inst.in[0]);
        return is_wide(inst.operand) || inst.imm ? same_as(a) : emit(Op::kConvert, Type::kI64, a);
      }
      case Op::kBreakUnless: break_unless(inst.in[0]); return {};
      case Op::kStoreFirst: store(inst); return {};
      default: break;
    }
    return b_.emit(with_original_operands(inst));
  }

  const Function& in_;
  const bool has_one_lane_;
  Function out_;
  Builder b_;
  std::vector<Value> made_;  // By instruction of `in_`.
};

}  // namespace

Function move_integers_to_scalars(const Function& function, const Machine& machine, bool has_one_lane) {
  return Mover(function, machine, has_one_lane).run();
}

bool has_scalar_form(const Inst& inst) {
  constexpr Op kOps[] = {Op::kConstant, Op::kRead, Op::kSplatIndex, Op::kAdd, Op::kSub,     Op::kMul,    Op::kMin,
                         Op::kMax,      Op::kAnd,  Op::kOr,         Op::kXor, Op::kCompare, Op::kSelect, Op::kConvert};
  return !is_float(inst.type) && !is_float(inst.operand) && std::ranges::count(kOps, inst.op) > 0;
}

}  // namespace canter::cpu::vir
