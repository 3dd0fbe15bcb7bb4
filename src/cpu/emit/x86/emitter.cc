// Frames, operands, indices and loops.
#include "cpu/emit/x86/emitter.h"

#include <bit>

#include "cpu/emit/reciprocal.h"

namespace canter::cpu::x86 {
namespace {

using vir::Id;
using vir::Inst;
using vir::kNoId;
using vir::Op;
using Xbyak::Reg64;

constexpr uint32_t kGeneralRegisters = 0b0111'1111'1110'0000;  // rbp, rsi, rdi and r8 to r14.
constexpr int kScratchVectors = 2;
constexpr int kCalleeSaved[] = {3, 5, 12, 13, 14, 15};

// The code is only data here: it is copied to executable memory when the module is whole. A lack of memory is
// std::bad_alloc, as everywhere else, and not Xbyak's own exception.
struct PlainMemory : Xbyak::Allocator {
  uint8_t* alloc(size_t size) override { return new uint8_t[size]; }
  void free(uint8_t* bytes) override { delete[] bytes; }
  bool useProtect() const override { return false; }
};

Xbyak::Allocator* plain_memory() {
  static PlainMemory memory;
  return &memory;
}

bool fits_32_bits(int64_t value) { return value == static_cast<int32_t>(value); }

}  // namespace

std::unique_ptr<emit::Assembler> make_assembler(const Machine& machine) {
  return machine.vector_bytes == 64 ? make_avx512_emitter(machine) : make_avx2_emitter(machine);
}

Emitter::Emitter(const Machine& machine, uint32_t mask_registers)
    : Assembler({kGeneralRegisters, (1U << (machine.vector_registers - kScratchVectors)) - 1, mask_registers},
                kSlotBytes),
      CodeGenerator(4 * kPageBytes, Xbyak::AutoGrow, plain_memory()),
      vector_bytes_(machine.vector_bytes),
      vector_registers_(machine.vector_registers - kScratchVectors) {}

// The buffer may move as it grows.
void Emitter::repeat_instructions(size_t begin, size_t end) {
  for (size_t i = begin; i < end; ++i) db(getCode()[i]);
}

void Emitter::begin_body() {
  while (getSize() % kCacheLine) int3();
}

size_t Emitter::end_body(size_t body, int slots) {
  mov(rsp, ptr[rsp + kSavedStackPointer]);
  for (size_t i = std::size(kCalleeSaved); i-- > 0;) pop(Reg64(kCalleeSaved[i]));
  vzeroupper();
  ret();

  const size_t entry = getSize();
  for (const int reg : kCalleeSaved) push(Reg64(reg));
  mov(rbx, rdi);
  mov(r15, rsi);
  mov(rax, rsp);
  int frame = kFirstSpill + slots * kSlotBytes;
  for (; frame > kPageBytes; frame -= kPageBytes) {  // Touches each page, so as not to step over the stack's guard.
    sub(rsp, kPageBytes);
    mov(ptr[rsp], rax);
  }
  sub(rsp, frame);
  and_(rsp, -kSlotBytes);
  mov(ptr[rsp + kSavedStackPointer], rax);
  jump(When::kAlways, body);
  return entry;
}

Emitter::Jump Emitter::jump(When when, size_t target) {
  if (when != When::kAlways) db(0x0F);
  db(when == When::kAlways ? 0xE9 : 0x80 + static_cast<int>(when));
  dd(static_cast<uint32_t>(target - (getSize() + 4)));
  return getSize();
}

void Emitter::land(Jump jump) { rewrite(jump - 4, getSize() - jump, 4); }

Xbyak::Xmm Emitter::sized(int reg, int bytes) {
  using Kind = Xbyak::Operand::Kind;
  return Xmm(bytes == 64 ? Kind::ZMM : bytes == 32 ? Kind::YMM : Kind::XMM, reg);
}

Xbyak::RegExp Emitter::home(Id value) {
  const Inst& inst = function_->insts[value];
  if (inst.op == Op::kArgument) return rbx + inst.imm * sizeof(uintptr_t);
  if (!vir::is_given(inst.op)) return rsp + kFirstSpill + registers_->slot(value) * kSlotBytes;
  return r15 + pooled_value(value);
}

Emitter::Source Emitter::source(Id value) {
  const int reg = registers_->find(value);
  return reg == RegisterAllocator::kNone ? Source(ptr[home(value)]) : Source(sized(reg, bytes_of(value)));
}

void Emitter::load(Bank bank, int reg, Id value) {
  switch (bank) {
    case Bank::kVector: return vmovups(sized(reg, bytes_of(value)), ptr[home(value)]);
    case Bank::kMask: return kmovw(Xbyak::Opmask(reg), ptr[home(value)]);
    case Bank::kGeneral: break;
  }
  const Inst& inst = function_->insts[value];
  inst.op == Op::kConstant ? mov(Reg64(reg), inst.imm) : mov(Reg64(reg), ptr[home(value)]);
}

void Emitter::store(Bank bank, int reg, Id value) {
  switch (bank) {
    case Bank::kVector: return vmovups(ptr[home(value)], sized(reg, bytes_of(value)));
    case Bank::kMask: return kmovw(ptr[home(value)], Xbyak::Opmask(reg));
    case Bank::kGeneral: return mov(ptr[home(value)], Reg64(reg));
  }
}

void Emitter::move(Bank bank, int to, int from) {
  switch (bank) {
    case Bank::kVector: return vmovaps(sized(to, bytes_of(Type::kMask)), sized(from, bytes_of(Type::kMask)));
    case Bank::kMask: return kmovw(Xbyak::Opmask(to), Xbyak::Opmask(from));
    case Bank::kGeneral: return mov(Reg64(to), Reg64(from));
  }
}

void Emitter::emit(const Inst& inst) {
  switch (inst.op) {
    case Op::kOffset: return emit_offset(inst);
    case Op::kQuotient:
    case Op::kBound:
    case Op::kFirstLane:
    case Op::kSplatIndex: return emit_index(inst);
    case Op::kLoadSplat: return emit_access(inst);
    default: break;
  }
  if (inst.type == Type::kIndex) return emit_scalar(inst);
  switch (inst.op) {
    case Op::kShl:
    case Op::kShr:
    case Op::kSar:
    case Op::kRotate: return emit_shift(inst);
    case Op::kFma:
    case Op::kLogic: return emit_fma(inst);
    case Op::kCompare: return emit_compare(inst);
    case Op::kSelect: return emit_select(inst);
    case Op::kSqrt:
    case Op::kRound:
    case Op::kConvert:
    case Op::kFromHalf:
    case Op::kToHalf: return emit_convert(inst);
    case Op::kPermute: return emit_permute(inst);
    case Op::kCall: return inst.is_rare_call() ? emit_rare_call(inst) : emit_call(inst);
    default: break;
  }
  const vir::OpClass kind = class_of(inst.op);
  kind == vir::OpClass::kLoad || kind == vir::OpClass::kStore ? emit_access(inst) : emit_binary(inst);
}

void Emitter::emit_offset(const Inst& inst) {
  if (const auto distance = immediate(inst.in[1]); distance && inst.imm == 1) {
    const Reg64 base = use_index(inst.in[0]);
    return lea(Reg64(registers_->define()), ptr[base + *distance]);
  }
  const auto fixed_base = immediate(inst.in[0]);
  const Xbyak::RegExp base = fixed_base ? Xbyak::RegExp(*fixed_base) : Xbyak::RegExp(use_index(inst.in[0]));
  const Reg64 step = use_index(inst.in[1]);
  const Reg64 result(registers_->define());
  if (inst.imm == 1 || inst.imm == 2 || inst.imm == 4 || inst.imm == 8) {
    return lea(result, ptr[base + step * static_cast<int>(inst.imm)]);
  }
  if (fits_32_bits(inst.imm)) {
    imul(rax, step, static_cast<int>(inst.imm));
  } else {
    mov(rax, inst.imm);
    imul(rax, step);
  }
  lea(result, ptr[base + rax]);
}

void Emitter::emit_index(const Inst& inst) {
  if (inst.op == Op::kFirstLane) {
    const Xmm from(registers_->use(inst.in[0]));
    const Reg64 result(registers_->define());
    if (is_wide(inst.operand)) return vmovq(result, from);
    if (inst.imm) return vmovd(result.cvt32(), from);
    vmovd(eax, from);
    return movsxd(result, eax);
  }
  const Reg64 a = use_index(inst.in[0]);
  if (inst.op == Op::kSplatIndex) {
    vmovq(scratch(0, 16), a);
    const Xmm result = define(inst);
    return is_wide(inst.type) ? vpbroadcastq(result, scratch(0, 16)) : vpbroadcastd(result, scratch(0, 16));
  }
  const auto limit = static_cast<uint64_t>(inst.imm);
  if (inst.op == Op::kBound) {
    mov(rax, limit);
    mov(edx, *immediate(inst.in[1]));
    cmp(a, rax);
    cmovbe(rdx, a);
  } else if (std::has_single_bit(limit)) {
    mov(rdx, a);
    shr(rdx, std::countr_zero(limit));
  } else {
    const emit::Reciprocal reciprocal(limit);
    mov(rax, reciprocal.factor);
    mul(a);
    shr(rdx, reciprocal.shift);
  }
  mov(Reg64(registers_->define()), rdx);
}

void Emitter::compare_counter(const Inst& loop) {
  const Reg64 counter(registers_->find(loop.in[0]));
  if (const auto end = immediate(loop.in[1])) return cmp(counter, *end);
  const int end = registers_->find(loop.in[1]);
  end == RegisterAllocator::kNone ? cmp(counter, ptr[home(loop.in[1])]) : cmp(counter, Reg64(end));
}

Emitter::Jump Emitter::skip_loop_if_done(const Inst& loop) {
  compare_counter(loop);
  return jump(When::kNotLess);
}

void Emitter::repeat_loop(const Inst& end, size_t head) {
  if (end.in[0] == kNoId) return void(jump(When::kAlways, head));
  add(Reg64(registers_->find(end.in[0])), static_cast<uint32_t>(end.imm));
  compare_counter(end);
  jump(When::kLess, head);
}

// The allocator's moves leave the flags alone.
void Emitter::hold_condition(const Inst& exit) {
  if (exit.in[1] != kNoId) return compare_scalars(exit);
  mask_to_bits(exit.in[0]);
  test(cl, 1);
}

Emitter::Jump Emitter::jump_unless_it_held(const Inst& exit) {
  constexpr When kOpposites[] = {When::kNotZero, When::kZero, When::kNotLess, When::kGreater};  // By Predicate.
  return jump(exit.in[1] == kNoId ? When::kZero : kOpposites[exit.imm]);
}

Emitter::Dwords Emitter::dwords_of(const Inst& permute) const {
  const int each = lane_bytes(permute.type) / 4;
  Dwords picks{};
  for (int i = 0; i < lanes() * each; ++i) picks[i] = function_->tables[permute.imm][i / each] * each + i % each;
  return picks;
}

// vpermps has no form for fewer than eight.
void Emitter::permute_dwords(const Xmm& to, const Xmm& from, const Dwords& picks) {
  const int bytes = std::max<int>(32, to.getBit() / 8);
  const auto ymm = [&](int reg) { return bytes == 64 ? Xbyak::Ymm(Xbyak::Zmm(reg)) : Xbyak::Ymm(reg); };
  vmovups(scratch(0, bytes), ptr[pooled(picks.data(), bytes)]);
  vpermps(ymm(to.getIdx()), ymm(vector_registers_), ymm(from.getIdx()));
}

}  // namespace canter::cpu::x86
