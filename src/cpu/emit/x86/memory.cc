// Loads and stores.
#include "cpu/emit/x86/emitter.h"

namespace canter::cpu::x86 {

using vir::Inst;
using vir::kNoId;
using vir::Memory;
using vir::Op;

namespace {

// Xbyak throws for a displacement beyond 32 bits, and an access in pieces adds up to a vector to that of its address.
constexpr int64_t kMaxDisplacement = INT32_MAX - kSlotBytes;

constexpr int kIndices = vir::kCallSlotBytes;  // Their place in the frame.

}  // namespace

Xbyak::RegExp Emitter::address(const Inst& inst) {
  Xbyak::RegExp base = use_index(inst.in[0]);
  if (inst.imm >= INT32_MIN && inst.imm <= kMaxDisplacement) {
    base = base + inst.imm;
  } else {
    mov(rax, inst.imm);
    lea(rax, ptr[base + rax]);
    base = rax;
  }
  return inst.in[1] == kNoId || inst.is_indexed() ? base : base + use_index(inst.in[1]) * size_of(inst.memory);
}

void Emitter::load_extended(const Xmm& to, const Xbyak::Address& from, Memory memory) {
  switch (memory) {
    case Memory::kI8: return vpmovsxbd(to, from);
    case Memory::kU8: return vpmovzxbd(to, from);
    case Memory::kI16: return vpmovsxwd(to, from);
    case Memory::kU16: return vpmovzxwd(to, from);
    case Memory::kF16: return vcvtph2ps(to, from);
    case Memory::k32: return vmovups(to, from);
    case Memory::k64: return vmovupd(to, from);
  }
}

void Emitter::load_scalar(const Xbyak::Reg64& to, const Xbyak::RegExp& from, Memory memory) {
  switch (memory) {
    case Memory::kI8: return movsx(to.cvt32(), byte[from]);
    case Memory::kU8: return movzx(to, byte[from]);
    case Memory::kI16: return movsx(to.cvt32(), word[from]);
    case Memory::kF16:
    case Memory::kU16: return movzx(to, word[from]);
    case Memory::k32: return mov(to.cvt32(), dword[from]);
    case Memory::k64: return mov(to, qword[from]);
  }
}

void Emitter::emit_access(const Inst& inst) {
  const int size = size_of(inst.memory);
  const bool masked = inst.in[2] != kNoId;
  if (inst.is_indexed()) {
    if (size < 4 || !emit_indexed_access(inst)) emit_access_by_lanes(inst);
    return;
  }
  if (inst.op == Op::kStoreFirst) return emit_store_first(inst);
  if (masked) {
    return emit_masked_access(inst);
  }

  const Xbyak::RegExp at = address(inst);
  if (inst.op == Op::kLoad) return load_extended(define(inst), ptr[at], inst.memory);
  if (inst.op == Op::kLoadSplat) {
    if (inst.type == Type::kIndex) return load_scalar(Xbyak::Reg64(registers_->define()), at, inst.memory);
    const Xmm result = define(inst);
    if (size >= 4) return size == 8 ? vpbroadcastq(result, ptr[at]) : vbroadcastss(result, ptr[at]);
    load_scalar(rdx, at, inst.memory);
    vmovd(scratch(0, 16), edx);
    return vpbroadcastd(result, scratch(0, 16));
  }

  const Xmm value = use(inst.in[3]);
  if (inst.memory == Memory::kF16) return vcvtps2ph(ptr[at], value, 0);
  size < 4 ? store_narrow(at, value, size) : vmovups(ptr[at], value);
}

void Emitter::emit_store_first(const Inst& inst) {
  const int size = size_of(inst.memory);
  const bool masked = inst.in[2] != kNoId;
  const Xbyak::RegExp at = address(inst);
  const int value = registers_->use(inst.in[3]);
  if (masked) {
    mask_to_bits(inst.in[2]);
    test(cl, 1);
  }
  const Jump skip = masked ? jump(When::kZero) : 0;
  if (is_scalar(inst.in[3])) {
    mov(ptr[at], Xbyak::Reg64(value).changeBit(8 * size));
  } else if (size < 4) {
    vmovd(edx, Xmm(value));
    mov(ptr[at], rdx.changeBit(8 * size));
  } else {
    size == 8 ? vmovsd(ptr[at], Xmm(value)) : vmovss(ptr[at], Xmm(value));
  }
  if (masked) land(skip);
}

void Emitter::emit_access_by_lanes(const Inst& inst) {
  const bool stores = inst.in[3] != kNoId;
  if (stores) vmovups(ptr[rsp], use(inst.in[3]));
  vmovups(ptr[rsp + kIndices], use(inst.in[1]));
  lea(rax, ptr[address(inst)]);
  inst.in[2] == kNoId ? mov(ecx, (1U << lanes()) - 1) : mask_to_bits(inst.in[2]);
  visit_lanes(inst);
  if (!stores) vmovups(define(inst), ptr[rsp]);
}

void Emitter::visit_lanes(const Inst& inst) {
  const bool stores = inst.in[3] != kNoId;
  const int size = size_of(inst.memory);
  const int lane_size = std::max(size, 4);
  and_(ecx, (1U << lanes()) - 1);
  const size_t none = jump(When::kZero);
  // rsi is borrowed for the length of the loop.
  const auto borrowed = ptr[rsp + 2 * kIndices];
  mov(borrowed, rsi);
  const size_t next = getSize();
  bsf(edx, ecx);
  const Xbyak::RegExp lane = rsp + rdx * lane_size;
  if (inst.is_indexed()) {
    movsxd(rsi, dword[rsp + kIndices + rdx * 4]);
  } else {
    mov(esi, edx);
  }
  if (stores) {
    mov(rdx, ptr[lane]);
    mov(ptr[rax + rsi * size], rdx.changeBit(8 * size));
  } else {
    load_scalar(rsi, rax + rsi * size, inst.memory);
    mov(ptr[lane], rsi.changeBit(8 * lane_size));
  }
  blsr(ecx, ecx);
  jump(When::kNotZero, next);
  mov(rsi, borrowed);
  land(none);
}

}  // namespace canter::cpu::x86
