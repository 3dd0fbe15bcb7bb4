#pragma once

#include <optional>
#include <span>

#include "cpu/vir/function.h"

namespace canter::cpu::vir {

// An instruction's result, seen as one type.
struct Value {
  Id id = kNoId;
  Type type = Type::kNone;

  explicit operator bool() const { return id != kNoId; }
  Value as(Type other) const { return {id, other}; }
  Value as_int() const { return as(is_wide(type) ? Type::kI64 : Type::kI32); }
  Value as_float() const { return as(is_wide(type) ? Type::kF64 : Type::kF32); }
  friend bool operator==(Value, Value) = default;
};

// Appends instructions to a function. It reuses an equal pure instruction that is in scope, folds a few identities, and
// emits only what the machine has, which must outlive it.
class Builder {
 public:
  Builder(Function& function, const Machine& machine) : function_(function), machine_(machine) {}

  const Machine& machine() const { return machine_; }
  bool is_scalar() const { return function_.is_scalar; }
  const Inst& operator[](Value v) const { return function_.insts[v.id]; }
  Value emit(const Inst& inst);
  Value emit(Op op, Value a, Value b = {}, Value c = {}, int64_t imm = 0) {  // Of a's type.
    return emit({.op = op, .type = a.type, .in = {a.id, b.id, c.id}, .imm = imm});
  }
  // Turns what nothing needs into nops.
  void remove_dead_code();

  Value bits(Type type, uint64_t pattern);
  Value number(Type type, double value);  // A float.
  Value index(int64_t value) { return bits(Type::kIndex, value); }
  Value mask(bool on) { return bits(Type::kMask, on ? ~uint64_t{0} : 0); }
  Value sign_bit(Type type) { return bits(type, uint64_t{1} << (8 * lane_bytes(type) - 1)); }
  Value table(const Table& lanes) { return emit({.op = Op::kTable, .type = Type::kI32, .imm = intern(lanes)}); }
  Value argument(int position) { return emit({.op = Op::kArgument, .type = Type::kIndex, .imm = position}); }
  std::optional<uint64_t> constant_of(Value v) const;

  Value offset(Value a, Value b, int64_t scale);
  Value quotient(Value a, int64_t divisor);  // Of an index or an i32 vector, neither negative.
  Value splat_index(Value a, Type type);

  Value add(Value a, Value b);
  Value sub(Value a, Value b) { return emit(Op::kSub, a, b); }
  Value mul(Value a, Value b);
  Value mul_high(Value a, Value b);  // The upper half of the product of unsigned integers.
  Value div(Value a, Value b) { return emit(Op::kDiv, a, b); }
  Value min(Value a, Value b);
  Value max(Value a, Value b);
  Value fma(Value a, Value b, Value c, Signs signs = Signs::kPlain) {
    return emit(Op::kFma, a, b, c, static_cast<int64_t>(signs));
  }
  Value round(Value a, Rounding mode) { return emit(Op::kRound, a, {}, {}, static_cast<int64_t>(mode)); }

  // On masks as well.
  Value bit_and(Value a, Value b);
  Value bit_or(Value a, Value b);
  Value bit_xor(Value a, Value b);
  Value bit_not(Value a) { return bit_xor(a, bits(a.type, ~uint64_t{0})); }
  Value select(Value condition, Value on_true, Value on_false);
  // Both masks, where an absent one is all on.
  Value both(Value a, Value b) { return a && b ? bit_and(a, b) : a ? a : b; }

  Value shl(Value a, Value amount) { return emit(Op::kShl, a, amount); }
  Value shr(Value a, Value amount) { return emit(Op::kShr, a, amount); }
  Value sar(Value a, Value amount);
  Value shl(Value a, int amount) { return amount ? shl(a, bits(a.type, amount)) : a; }
  Value shr(Value a, int amount) { return amount ? shr(a, bits(a.type, amount)) : a; }
  Value sar(Value a, int amount) { return amount ? sar(a, bits(a.type, amount)) : a; }

  Value compare(Predicate predicate, Value a, Value b);
  Value equal(Value a, Value b) { return compare(Predicate::kEq, a, b); }
  Value differ(Value a, Value b) { return compare(Predicate::kNe, a, b); }
  Value less(Value a, Value b) { return compare(Predicate::kLt, a, b); }
  // An integer counts as signed unless `is_unsigned`, which needs kSaturation.
  Value convert(Value a, Type type, bool is_unsigned = false);
  Value permute(Value a, const Table& lanes);
  Value permute(Value a, Value b, const Table& lanes) { return emit(Op::kPermute, a, b, {}, intern(lanes)); }
  Value call(const Call& call, Type result, std::span<const Value> operands, Value needed = {});

  Value variable(Value initial) { return emit(Op::kVariable, initial); }
  void assign(Value variable, Value value) { emit({.op = Op::kAssign, .in = {variable.id, value.id}}); }
  void begin_loop(Value counter, Value end, int64_t step);
  void begin_endless_loop() { begin_loop({}, {}, 1); }
  void begin_block() { begin_loop({}, {}, 0); }  // A loop of one step, from which a break skips the rest.
  void break_unless(Value mask) { emit({.op = Op::kBreakUnless, .in = {mask.id}}); }
  void end_loop();
  // A mask that is on unless the run has been stopped. It is not reused for another `index`.
  Value is_running(Value index);

 private:
  int64_t intern(const Table& lanes);
  bool has_int64() const { return is_scalar() || machine_.has(kInt64Vectors); }
  Inst with_halves_converted(Inst inst) const;
  Id first_reusable(const Inst& inst) const;
  bool is_constant(Value v, uint64_t pattern) const { return constant_of(v) == trimmed(v.type, pattern); }
  static uint64_t trimmed(Type type, uint64_t pattern) {
    return is_wide(type) || type == Type::kIndex ? pattern : static_cast<uint32_t>(pattern);
  }
  Id& slot_for(const Inst& inst);

  Function& function_;
  const Machine& machine_;
  std::vector<Id> known_;       // An open-addressed set of the reusable instructions.
  std::vector<bool> in_scope_;  // By id.
  SmallVector<Id, 8> open_loops_;
  Id last_write_ = 0,
     last_assignment_ = 0;  // What was read before these, from memory or a variable, may be out of date.
};

}  // namespace canter::cpu::vir
