// The instructions between the kernels of a chain. No value is in a register there.
#include "cpu/emit/arm/emitter.h"

namespace canter::cpu::arm {
namespace {

constexpr int kWord = sizeof(uintptr_t);

}  // namespace

void Emitter::begin_chain(int slots) {
  a_.ldr(kFirstScratch.q(), a64::ptr(kArguments));
  a_.str(kFirstScratch.q(), a64::ptr(a64::sp, kChainAddresses));
  add_constant(kArguments, a64::sp, kFirstSpill + int64_t{slots} * kSlotBytes);
}

void Emitter::locate(const Gp& to, ChainPart::Address address) {
  a_.ldr(to, at(kAddress, int64_t{address.entry} * kWord, kWord));
  add_constant(to, to, address.offset);
}

void Emitter::pass_arguments(const ChainPart& kernel) {
  static_assert(vir::kBeginArgument == 0 && vir::kEndArgument == 1);
  a_.ldr(kAddress, a64::ptr(a64::sp, kChainAddresses));
  a_.mov(a64::x0, kernel.size);
  a_.stp(a64::xzr, a64::x0, a64::ptr(kArguments));
  for (int64_t argument = vir::kFirstBufferArgument; const ChainPart::Address address : kernel.addresses) {
    locate(a64::x0, address);
    a_.str(a64::x0, at(kArguments, argument++ * kWord, kWord));
  }
}

void Emitter::copy_bytes(const ChainPart& copy) {
  a_.ldr(kAddress, a64::ptr(a64::sp, kChainAddresses));
  locate(a64::x0, copy.addresses[0]);
  locate(a64::x1, copy.addresses[1]);
  for (int done = 0, width = 16; done < copy.size; done += width) {
    while (width > copy.size - done) width /= 2;
    a_.ldr(first_bytes(kFirstScratch, width), at(a64::x1, done, width));
    a_.str(first_bytes(kFirstScratch, width), at(a64::x0, done, width));
  }
}

Emitter::Jump Emitter::jump_if_false(ChainPart::Address flag) {
  a_.ldr(kAddress, a64::ptr(a64::sp, kChainAddresses));
  locate(a64::x0, flag);
  a_.ldrb(a64::w0, a64::ptr(a64::x0));
  a_.cmp(a64::w0, 0);
  return jump(When::kEQ);
}

void Emitter::repeat_chain(size_t head) {
  a_.ldr(a64::x0, a64::ptr(a64::sp, kChainCount));
  a_.ldr(a64::x1, a64::ptr(a64::x0));
  a_.subs(a64::x1, a64::x1, 1);
  a_.str(a64::x1, a64::ptr(a64::x0));
  jump(When::kNE, head);
}

}  // namespace canter::cpu::arm
