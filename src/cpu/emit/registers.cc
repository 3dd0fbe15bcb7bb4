#include "cpu/emit/registers.h"

#include <bit>

namespace canter::cpu::emit {

using vir::Id;
using vir::kNoId;
using vir::Op;

RegisterAllocator::RegisterAllocator(const vir::Function& function, std::array<uint32_t, kBanks> usable, Mover& mover)
    : function_(function),
      usable_(usable),
      mover_(mover),
      values_(function.insts.size()),
      loop_end_(function.insts.size()),
      weights_(function.insts.size()),
      free_(usable) {
  find_lifetimes();
}

Bank RegisterAllocator::bank(Id value) const {
  const vir::Type type = function_.insts[value].type;
  if (type == vir::Type::kIndex) return Bank::kGeneral;
  return type == vir::Type::kMask && usable_[static_cast<int>(Bank::kMask)] ? Bank::kMask : Bank::kVector;
}

void RegisterAllocator::find_lifetimes() {
  const std::vector<vir::Inst>& insts = function_.insts;
  SmallVector<Id, 8> open;
  for (Id id = 0; id < insts.size(); ++id) {
    values_[id].last = id;
    values_[id].at_home = is_given(id);
    for (const Id operand : insts[id].in) {
      if (operand != kNoId) ++values_[operand].uses_end;
    }
    if (insts[id].op == Op::kLoop) open.push_back(id);
    if (insts[id].op != Op::kEnd) continue;
    loop_end_[open.back()] = id;
    open.pop_back();
  }
  uint32_t total = 0;
  for (ValueState& value : values_) {
    value.next_use = total;
    total += std::exchange(value.uses_end, total);
  }
  uses_.resize(total);
  Id last_jump = 0;
  for (Id id = 0; id < insts.size(); ++id) {
    const Op op = insts[id].op;
    if (op == Op::kLoop) open.push_back(id);
    if (op == Op::kLoop || op == Op::kBreakUnless || op == Op::kEnd) last_jump = id;
    if (op == Op::kAssign) {
      const ValueState& variable = values_[insts[id].in[0]];
      const Id value = insts[id].in[1];
      const bool is_read_since = variable.uses_end > variable.next_use && uses_[variable.uses_end - 1] > value;
      if (value > last_jump && !is_read_since && !is_given(value) && !is_variable(value))
        values_[value].assignment = id;
    }
    for (const Id operand : insts[id].in) {
      if (operand == kNoId) continue;
      ValueState& value = values_[operand];
      uses_[value.uses_end++] = id;
      const Id* entered = is_given(operand) ? open.begin() : std::ranges::upper_bound(open, operand);
      value.last = std::max(value.last, entered == open.end() ? id : loop_end_[*entered]);
    }
    if (op == Op::kEnd) open.pop_back();
  }
}

Id RegisterAllocator::next_use(Id id) {
  ValueState& value = values_[id];
  while (value.next_use < value.uses_end && uses_[value.next_use] < now_) ++value.next_use;
  return value.next_use < value.uses_end ? uses_[value.next_use] : value.last + 1;
}

void RegisterAllocator::bind(Id value, int reg) {
  const int b = static_cast<int>(bank(value));
  values_[value].reg = static_cast<int16_t>(reg);
  registers_[b][reg].value = value;
  free_[b] &= ~(1U << reg);
  touched_[b] |= 1U << reg;
}

void RegisterAllocator::unbind(Id value) {
  const int reg = std::exchange(values_[value].reg, kNone);
  if (reg == kNone) return;
  const int b = static_cast<int>(bank(value));
  registers_[b][reg].value = kNoId;
  free_[b] |= 1U << reg;
}

void RegisterAllocator::save(Id id, int from) {
  ValueState& value = values_[id];
  if (value.slot == kNone) {
    if (free_slots_.empty()) free_slots_.push_back(slots_used_++);
    value.slot = free_slots_.back();
    free_slots_.pop_back();
  }
  mover_.store(bank(id), from, id);
  value.at_home = true;
}

void RegisterAllocator::evict(Id value) {
  if (!values_[value].at_home) save(value, values_[value].reg);
  unbind(value);
}

void RegisterAllocator::retire(Id value) {
  unbind(value);
  if (values_[value].slot != kNone) free_slots_.push_back(std::exchange(values_[value].slot, kNone));
}

int RegisterAllocator::take(Bank bank) {
  const int b = static_cast<int>(bank);
  if (!free_[b]) {
    Id victim = kNoId;
    for (uint32_t rest = usable_[b] & ~locked_[b]; rest; rest &= rest - 1) {
      const Id value = registers_[b][std::countr_zero(rest)].value;
      if (victim == kNoId || next_use(value) > next_use(victim)) victim = value;
    }
    evict(victim);
  }
  return std::countr_zero(free_[b]);
}

int RegisterAllocator::find(Id value) {
  const int reg = values_[value].reg;
  if (reg != kNone) locked_[static_cast<int>(bank(value))] |= 1U << reg;
  return reg;
}

int RegisterAllocator::use(Id value) {
  if (values_[value].reg == kNone) {
    bind(value, take(bank(value)));
    mover_.load(bank(value), values_[value].reg, value);
  }
  return find(value);
}

int RegisterAllocator::take_over(Id value) {
  const int reg = values_[value].reg;
  unbind(value);
  bind(now_, reg);
  return find(now_);
}

int RegisterAllocator::define() {
  if (const Id variable = replaced_variable(); variable != kNoId && is_spare(variable)) return take_over(variable);
  for (const Id operand : function_.insts[now_].in) {
    if (operand != kNoId && dies_here(operand)) unbind(operand);
  }
  return define_apart();
}

int RegisterAllocator::define_apart() {
  bind(now_, take(bank(now_)));
  return find(now_);
}

int RegisterAllocator::define_over(Id operand) {
  if (is_spare(operand)) return take_over(operand);
  const int from = find(operand);
  const int reg = define_apart();
  from == kNone ? mover_.load(bank(now_), reg, operand) : mover_.move(bank(now_), reg, from);
  return reg;
}

void RegisterAllocator::end() {
  for (const Id operand : function_.insts[now_].in) {
    if (operand != kNoId && dies_here(operand)) retire(operand);
  }
  locked_ = {};
}

void RegisterAllocator::assign(Id variable, Id value) {
  const int from = use(value);
  const int to = values_[variable].reg;
  if (to != kNone) {
    mover_.move(bank(variable), to, from);
  } else if (ends_in_variable(value) && dies_here(value)) {
    unbind(value);
    bind(variable, from);
  } else {
    return save(variable, from);
  }
  values_[variable].at_home = false;
}

void RegisterAllocator::flush() {
  for (const auto& holders : registers_) {
    for (const Holder& holder : holders) {
      if (holder.value != kNoId) evict(holder.value);
    }
  }
  locked_ = {};
}

std::vector<int> RegisterAllocator::spare_slots(int count) {
  while (std::ssize(free_slots_) < count) free_slots_.push_back(slots_used_++);
  return {free_slots_.end() - count, free_slots_.end()};
}

// The most values that a loop defines and has live at once.
std::array<int, kBanks> RegisterAllocator::pressure(Id loop) const {
  std::array<int, kBanks> most{};
  std::vector<std::array<int, kBanks>> change(loop_end_[loop] - loop + 1);
  for (Id id = loop + 1; id < loop_end_[loop]; ++id) {
    if (function_.insts[id].op == Op::kCall && !function_.insts[id].is_rare_call()) return {32, 32, 32};
    if (function_.insts[id].type == vir::Type::kNone || is_given(id)) continue;
    ++change[id - loop][static_cast<int>(bank(id))];
    --change[values_[id].last - loop][static_cast<int>(bank(id))];
  }
  std::array<int, kBanks> live{};
  for (const auto& step : change) {
    for (int b = 0; b < kBanks; ++b) most[b] = std::max(most[b], live[b] += step[b]);
  }
  return most;
}

// The values from outside that a loop uses, the most valuable in a register first.
std::vector<Id> RegisterAllocator::rank_outer_values(Id loop) {
  std::vector<Id> outer;
  int depth = 0;
  for (Id id = loop + 1; id <= loop_end_[loop]; ++id) {
    const vir::Inst& inst = function_.insts[id];
    depth += inst.op == Op::kLoop;
    for (const Id operand : inst.in) {
      if (operand == kNoId || (operand > loop && !is_given(operand))) continue;
      if (weights_[operand] == 0) outer.push_back(operand);
      weights_[operand] |= 1;
      const bool is_shift = class_of(inst.op) == vir::OpClass::kShift && operand == inst.in[1];
      const vir::Inst& source = function_.insts[operand];
      const bool is_immediate = source.op == Op::kConstant && (is_shift || source.type == vir::Type::kIndex);
      // A variable in memory costs a store and a load, on the chain from one step to the next.
      if (!is_immediate) weights_[operand] += (is_variable(operand) ? 16U : 2U) << std::min(3 * depth, 12);
    }
    depth -= inst.op == Op::kEnd;
  }
  std::ranges::sort(outer, [&](Id a, Id b) { return std::pair(weights_[b], a) < std::pair(weights_[a], b); });
  return outer;
}

void RegisterAllocator::enter_loop() {
  std::vector<Id> outer = rank_outer_values(now_);
  std::array<int, kBanks> room = pressure(now_);
  for (int b = 0; b < kBanks; ++b) room[b] = std::popcount(usable_[b]) - room[b] - 1;

  const bool repeats = function_.insts[now_].imm != 0;
  std::vector<Id> kept;
  locked_ = {};
  for (const Id value : outer) {
    const bool is_counter = value == function_.insts[now_].in[0];
    if (std::exchange(weights_[value], 0) > 1 && repeats && (room[static_cast<int>(bank(value))]-- > 0 || is_counter)) {
      kept.push_back(value);
      find(value);
    }
  }
  for (int b = 0; b < kBanks && repeats; ++b) {
    for (uint32_t rest = usable_[b] & ~free_[b] & ~locked_[b]; rest; rest &= rest - 1) {
      if (room[b]-- <= 0) evict(registers_[b][std::countr_zero(rest)].value);
    }
  }
  for (const Id value : kept) use(value);
  locked_ = {};

  for (auto& holders : registers_) {
    for (Holder& holder : holders) {
      if (holder.value == kNoId) continue;
      if (is_variable(holder.value)) values_[holder.value].at_home = false;
      holder.at_home = values_[holder.value].at_home;
    }
  }
  loops_.push_back({registers_, std::move(outer)});
}

void RegisterAllocator::restore_loop_registers() {
  const Registers& wanted = loops_.back().registers;
  // Where a break does not leave, the code goes on with the values that are in nobody's way.
  const auto may_stay = [&](Id value, int bank, int reg) {
    return function_.insts[now_].op == Op::kBreakUnless && wanted[bank][reg].value == kNoId && !is_variable(value) &&
           std::ranges::count(wanted[bank], value, &Holder::value) == 0;
  };
  for (int b = 0; b < kBanks; ++b) {
    for (int reg = 0; reg < 32; ++reg) {
      const Id value = registers_[b][reg].value;
      if (value != kNoId && value != wanted[b][reg].value && !may_stay(value, b, reg)) evict(value);
    }
    for (int reg = 0; reg < 32; ++reg) {
      const Id value = wanted[b][reg].value;
      if (value == kNoId || value == registers_[b][reg].value) continue;
      bind(value, reg);
      mover_.load(static_cast<Bank>(b), reg, value);
    }
  }
  locked_ = {};
}

void RegisterAllocator::leave_loop() {
  // The body may not have run, so what it saved does not count.
  for (const auto& holders : loops_.back().registers) {
    for (const Holder& holder : holders) {
      if (holder.value != kNoId) values_[holder.value].at_home = holder.at_home;
    }
  }
  for (const Id value : loops_.back().outer_values) {
    if (dies_here(value)) retire(value);
  }
  loops_.pop_back();
}

}  // namespace canter::cpu::emit
