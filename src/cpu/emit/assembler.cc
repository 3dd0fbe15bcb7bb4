#include "cpu/emit/assembler.h"

#include <bit>
#include <cstring>

#include "base/shape.h"

namespace canter::cpu::emit {

using vir::Op;

void Assembler::add_function(const vir::Function& function) {
  function_ = &function;
  registers_.emplace(function, usable_, static_cast<Mover&>(*this));
  mask_lane_bytes_ = std::ranges::any_of(function.insts, vir::is_wide, &vir::Inst::type) ? 8 : 4;
  homes_.assign(function.insts.size(), -1);
  begin_body();
  const size_t body = instructions().size();
  for (vir::Id id = 0; id < function.insts.size(); ++id) {
    const vir::Inst& inst = function.insts[id];
    if (inst.op == Op::kNop || vir::is_given(inst.op)) continue;
    registers_->begin(id);
    class_of(inst.op) == vir::OpClass::kControl ? emit_control(inst) : emit(inst);
    registers_->end();
  }
  write_rare_paths();
  close(body, registers_->slots_used());
  function_ = nullptr;
}

void Assembler::emit_control(const vir::Inst& inst) {
  switch (inst.op) {
    case Op::kVariable: registers_->define_over(inst.in[0]); return;
    case Op::kAssign: return registers_->assign(inst.in[0], inst.in[1]);
    case Op::kLoop: {
      registers_->enter_loop();
      SmallVector<Jump, 2> exits;
      if (inst.in[0] != vir::kNoId) exits.push_back(skip_loop_if_done(inst));
      return loops_.push_back({instructions().size(), std::move(exits)});
    }
    case Op::kBreakUnless:
      hold_condition(inst);
      registers_->restore_loop_registers();
      return loops_.back().exits.push_back(jump_unless_it_held(inst));
    default:
      registers_->restore_loop_registers();
      if (inst.imm != 0) repeat_loop(inst, loops_.back().head);
      for (const Jump exit : loops_.back().exits) land(exit);
      loops_.pop_back();
      registers_->leave_loop();
  }
}

void Assembler::write_rare_paths() {
  if (rare_paths_.empty()) return;
  const Jump past = jump_always({});
  for (const auto& [from, back, write] : std::exchange(rare_paths_, {})) {
    land(from);
    write();
    jump_always(back);
  }
  land(past);
}

std::vector<Assembler::SavedRegister> Assembler::registers_to_save(uint32_t clobbered) {
  std::vector<SavedRegister> saved;
  for (const Bank bank : {Bank::kGeneral, Bank::kVector, Bank::kMask}) {
    for (uint32_t rest = registers_->busy(bank) & (bank == Bank::kGeneral ? clobbered : ~0U); rest; rest &= rest - 1)
      saved.push_back({bank, std::countr_zero(rest)});
  }
  for (size_t i = 0; const int slot : registers_->spare_slots(static_cast<int>(saved.size()))) saved[i++].slot = slot;
  return saved;
}

std::optional<int32_t> Assembler::immediate(vir::Id value, vir::Type width) const {
  const vir::Inst& inst = function_->insts[value];
  const auto low = static_cast<int32_t>(inst.imm);
  return inst.op == Op::kConstant && (low == inst.imm || !is_wide(width)) ? std::optional(low) : std::nullopt;
}

std::optional<uint32_t> Assembler::fixed_lanes(const vir::Inst& access) const {
  const uint32_t all = (1U << lanes()) - 1;
  if (access.in[2] == vir::kNoId) return all;
  const vir::Inst& mask = function_->insts[access.in[2]];
  return mask.op == Op::kConstant ? std::optional<uint32_t>(mask.imm & all) : std::nullopt;
}

void Assembler::add_chain(std::span<const ChainPart> chain) {
  int slots = 0;
  int64_t arguments = 0;
  for (const ChainPart& part : chain) {
    if (part.kind != ChainPart::Kind::kKernel) continue;
    slots = std::max(slots, bodies_[part.function].slots);
    arguments = std::max(arguments, vir::kFirstBufferArgument + std::ssize(part.addresses));
  }
  begin_body();
  const size_t body = instructions().size();
  begin_chain(slots);
  const size_t head = instructions().size();
  SmallVector<Jump, 2> exits;
  for (const ChainPart& part : chain) {
    switch (part.kind) {
      case ChainPart::Kind::kStopUnless: exits.push_back(jump_if_false(part.addresses[0])); break;
      case ChainPart::Kind::kCopy: copy_bytes(part); break;
      case ChainPart::Kind::kKernel:
        pass_arguments(part);
        repeat_instructions(bodies_[part.function].begin, bodies_[part.function].end);
    }
  }
  repeat_chain(head);
  for (const Jump exit : exits) land(exit);
  close(body, slots + static_cast<int>(ceil_div(arguments * sizeof(uintptr_t), slot_bytes_)));
}

void Assembler::close(size_t body, int slots) {
  bodies_.push_back({body, instructions().size(), slots});
  code_.entries.push_back(end_body(body, slots));
}

size_t Assembler::append_constant(std::string_view bytes) {
  const size_t offset =
      round_up(std::ssize(code_.constants), std::min<int64_t>(std::bit_ceil(bytes.size()), kCacheLine));
  code_.constants.resize(offset);
  code_.constants += bytes;
  return offset;
}

size_t Assembler::pool(const void* data, size_t size) {
  const auto [entry, is_new] = pooled_.try_emplace(std::string(static_cast<const char*>(data), size));
  if (is_new) entry->second = append_constant(entry->first);
  return entry->second;
}

size_t Assembler::pool_anew(const vir::Inst& constant) {
  using vir::Type;
  if (constant.op == Op::kTable) return pool(function_->tables[constant.imm].data(), bytes_of(Type::kI32));
  if (constant.type == Type::kIndex || (constant.type == Type::kMask && usable_[static_cast<int>(Bank::kMask)]))
    return pool(&constant.imm, sizeof constant.imm);
  std::byte vector[64];
  const int width = bytes_of(constant.type) / lanes();
  for (int i = 0; i < lanes(); ++i) {
    const int64_t lane = constant.type == Type::kMask ? -(constant.imm >> i & 1) : constant.imm;
    std::memcpy(vector + i * width, &lane, width);
  }
  return pool(vector, bytes_of(constant.type));
}

size_t Assembler::pooled_value(vir::Id constant) {
  if (homes_[constant] < 0) homes_[constant] = static_cast<int32_t>(pool_anew(function_->insts[constant]));
  return homes_[constant];
}

size_t Assembler::import(std::string_view symbol) {
  const auto known = std::ranges::find(code_.imports, symbol, &vir::MachineCode::Import::symbol);
  if (known != code_.imports.end()) return known->offset;
  code_.imports.push_back({append_constant(std::string(sizeof(uintptr_t), '\0')), std::string(symbol)});
  return code_.imports.back().offset;
}

vir::MachineCode Assembler::finish() {
  code_.instructions.assign(reinterpret_cast<const char*>(instructions().data()), instructions().size());
  return std::move(code_);
}

}  // namespace canter::cpu::emit
