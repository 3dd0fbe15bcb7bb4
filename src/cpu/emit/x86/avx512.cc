// AVX-512: masks have registers of their own, of which k7 is scratch, and every access can be masked.
#include "cpu/emit/x86/emitter.h"

namespace canter::cpu::x86 {
namespace {

using vir::Inst;
using Xbyak::Opmask;

class Avx512Emitter final : public Emitter {
 public:
  explicit Avx512Emitter(const Machine& machine) : Emitter(machine, 0b0111'1110) {}

 private:
  Opmask use_mask(vir::Id value) { return Opmask(registers_->use(value)); }

  void emit_compare(const Inst& inst) override {
    constexpr uint8_t kPredicates[] = {0, 4, 1, 2};  // The same for integers and floats.
    const uint8_t predicate = kPredicates[inst.imm];
    const Xmm a = use(inst.in[0]);
    const Source b = source(inst.in[1]);
    const Opmask d(registers_->define());
    switch (inst.operand) {
      case vir::Type::kF32: return vcmpps(d, a, b, predicate);
      case vir::Type::kF64: return vcmppd(d, a, b, predicate);
      case vir::Type::kI64: return vpcmpq(d, a, b, predicate);
      default: return vpcmpd(d, a, b, predicate);
    }
  }

  void emit_select(const Inst& inst) override {
    const Opmask condition = use_mask(inst.in[0]);
    const Xmm on_false = use(inst.in[2]);
    const Source on_true = source(inst.in[1]);
    const Xmm d = define(inst) | condition;
    is_wide(inst.type) ? vblendmpd(d, on_false, on_true) : vblendmps(d, on_false, on_true);
  }

  void emit_permute(const Inst& inst) override {
    const Dwords picks = dwords_of(inst);
    const Xmm a = use(inst.in[0]);
    if (inst.in[1] == vir::kNoId) return permute_dwords(define(inst), a, picks);
    const Xmm b = use(inst.in[1]), picked = scratch(0, bytes_of(inst.type));
    vmovups(picked, ptr[pooled(picks.data(), bytes_of(inst.type))]);
    vpermi2ps(picked, a, b);
    vmovaps(define(inst), picked);
  }

  void emit_round(const Xmm& to, const Xmm& from, int control, bool wide) override {
    wide ? vrndscalepd(to, from, control) : vrndscaleps(to, from, control);
  }

  void pack_dwords(const Xmm& to, const Xmm& from) override { vpmovqd(to, from); }
  void pack_words(const Xmm& to, const Xmm& from) override { vpmovdw(to, from); }

  void store_narrow(const Xbyak::RegExp& to, const Xmm& from, int bytes) override {
    bytes == 2 ? vpmovdw(ptr[to], from) : vpmovdb(ptr[to], from);
  }

  void emit_masked_access(const Inst& inst) override {
    const Opmask mask = use_mask(inst.in[2]);
    const Xbyak::Address at = ptr[address(inst)];
    if (inst.op == vir::Op::kLoad) {
      return load_extended(define(inst) | mask | T_z, at, inst.memory);
    }
    const Xmm value = use(inst.in[3]);
    switch (size_of(inst.memory)) {
      case 1: vpmovdb(at | mask, value); break;
      case 2: vpmovdw(at | mask, value); break;
      case 4: vmovups(at | mask, value); break;
      default: vmovupd(at | mask, value);
    }
  }

  bool emit_indexed_access(const Inst& inst) override {
    inst.in[2] == vir::kNoId ? kxnorw(k7, k0, k0) : kmovw(k7, use_mask(inst.in[2]));
    const int size = size_of(inst.memory);
    const Xmm indices = use(inst.in[1]);
    const Xbyak::Address at = ptr[address(inst) + indices * size];
    if (inst.op == vir::Op::kScatter) {
      const Xmm value = use(inst.in[3]);
      size == 8 ? vscatterdpd(at | k7, value) : vscatterdps(at | k7, value);
      return true;
    }
    const Xmm gathered = scratch(0, bytes_of(inst.type));
    vxorps(gathered, gathered, gathered);
    size == 8 ? vgatherdpd(gathered | k7, at) : vgatherdps(gathered | k7, at);
    vmovaps(define(inst), gathered);
    return true;
  }

  void mask_to_bits(vir::Id mask) override { kmovw(ecx, use_mask(mask)); }
};

}  // namespace

std::unique_ptr<emit::Assembler> make_avx512_emitter(const Machine& machine) {
  return std::make_unique<Avx512Emitter>(machine);
}

}  // namespace canter::cpu::x86
