// The instructions between the kernels of a chain.
#include <bit>

#include "cpu/emit/x86/emitter.h"

namespace canter::cpu::x86 {

void Emitter::begin_chain(int slots) {
  vmovups(xmm0, ptr[rbx]);
  vmovups(ptr[rsp + kChainAddresses], xmm0);
  lea(rbx, ptr[rsp + kFirstSpill + slots * kSlotBytes]);
}

void Emitter::locate(const Xbyak::Reg64& to, ChainPart::Address address) {
  mov(to, address.offset);
  add(to, ptr[rdx + address.entry * sizeof(uintptr_t)]);
}

void Emitter::pass_arguments(const ChainPart& kernel) {
  const auto argument = [&](size_t i) { return qword[rbx + i * sizeof(uintptr_t)]; };
  mov(rdx, ptr[rsp + kChainAddresses]);
  mov(argument(vir::kBeginArgument), 0);
  mov(rax, kernel.size);
  mov(argument(vir::kEndArgument), rax);
  for (size_t i = 0; i < kernel.addresses.size(); ++i) {
    locate(rax, kernel.addresses[i]);
    mov(argument(vir::kFirstBufferArgument + i), rax);
  }
}

// The pieces do not overlap, since a load from two recent stores has to wait for both.
void Emitter::copy_bytes(const ChainPart& copy) {
  mov(rdx, ptr[rsp + kChainAddresses]);
  locate(rdi, copy.addresses[0]);
  locate(rsi, copy.addresses[1]);
  const Xbyak::Reg narrow[] = {al, ax, eax, rax};
  for (int at = 0, width = vector_bytes_; at < copy.size; at += width) {
    while (width > copy.size - at) width /= 2;
    if (width >= 16) {
      vmovups(sized(0, width), ptr[rsi + at]);
      vmovups(ptr[rdi + at], sized(0, width));
    } else {
      const Xbyak::Reg& piece = narrow[std::countr_zero<unsigned>(width)];
      mov(piece, ptr[rsi + at]);
      mov(ptr[rdi + at], piece);
    }
  }
}

Emitter::Jump Emitter::jump_if_false(ChainPart::Address flag) {
  mov(rdx, ptr[rsp + kChainAddresses]);
  locate(rax, flag);
  cmp(byte[rax], 0);
  return jump(When::kZero);
}

void Emitter::repeat_chain(size_t head) {
  mov(rax, ptr[rsp + kChainCount]);
  dec(qword[rax]);
  jump(When::kNotZero, head);
}

}  // namespace canter::cpu::x86
