// AVX2: a mask is a vector whose lanes are all ones or all zeros. In a function with 64-bit values those lanes have 64
// bits, and are narrowed where they meet 32-bit values.
#include <bit>

#include "cpu/emit/x86/emitter.h"

namespace canter::cpu::x86 {
namespace {

using vir::Inst;
using vir::Predicate;

class Avx2Emitter final : public Emitter {
 public:
  explicit Avx2Emitter(const Machine& machine) : Emitter(machine, 0) {}

 private:
  // The mask with lanes as wide as those of `type`. It may be in the second scratch register.
  Xmm mask_for(vir::Id mask, vir::Type type) {
    const Xmm whole = use(mask);
    if (lane_bytes(type) == mask_lane_bytes_) return whole;
    pack_dwords(scratch(1, 16), whole);
    return scratch(1, 16);
  }

  void emit_compare(const Inst& inst) override {
    const auto predicate = static_cast<Predicate>(inst.imm);
    const bool wide = is_wide(inst.operand);
    const bool swap = !is_float(inst.operand) && predicate == Predicate::kLt;
    const Xmm a = use(inst.in[swap]);
    const Source b = source(inst.in[!swap]);
    const Xmm result = define(inst);
    const Xmm d = sized(result.getIdx(), bytes_of(inst.operand));
    if (is_float(inst.operand)) {
      constexpr uint8_t kPredicates[] = {0, 4, 1, 2};
      wide ? vcmppd(d, a, b, kPredicates[inst.imm]) : vcmpps(d, a, b, kPredicates[inst.imm]);
    } else {
      if (predicate == Predicate::kEq || predicate == Predicate::kNe) {
        wide ? vpcmpeqq(d, a, b) : vpcmpeqd(d, a, b);
      } else {
        wide ? vpcmpgtq(d, a, b) : vpcmpgtd(d, a, b);
      }
      if (predicate == Predicate::kNe || predicate == Predicate::kLe) {
        const Xmm ones = scratch(0, bytes_of(inst.operand));
        vpcmpeqd(ones, ones, ones);
        vpxor(d, d, ones);
      }
    }
    if (lane_bytes(inst.operand) < mask_lane_bytes_) vpmovsxdq(result, d);
  }

  void emit_select(const Inst& inst) override {
    if (const Inst& mask = function_->insts[inst.in[0]]; mask.op == vir::Op::kConstant) {
      const Xmm on_false = use(inst.in[2]);
      const Source on_true = source(inst.in[1]);
      const Xmm d = define(inst);
      const auto bits = static_cast<uint8_t>(mask.imm);
      return is_wide(inst.type) ? vblendpd(d, on_false, on_true, bits) : vblendps(d, on_false, on_true, bits);
    }
    const Xmm condition = mask_for(inst.in[0], inst.type);
    const Xmm on_false = use(inst.in[2]);
    const Source on_true = source(inst.in[1]);
    vblendvps(define(inst), on_false, on_true, condition);
  }

  // The immediate of a shuffle, if `source(i, choice)` gives the pick of each dword i for one of four choices, and that
  // choice is the same wherever `field(i)` is.
  template <typename Field, typename From>
  static std::optional<uint8_t> shuffle_control(const Dwords& picks, int count, const Field& field,
                                                const From& source) {
    std::array<int, 4> choices{-1, -1, -1, -1};
    for (int i = 0; i < count; ++i) {
      int choice = 0;
      while (choice < 4 && source(i, choice) != picks[i]) ++choice;
      const int earlier = std::exchange(choices[field(i)], choice);
      if (choice == 4 || (earlier >= 0 && earlier != choice)) return std::nullopt;
    }
    return choices[0] | choices[1] << 2 | choices[2] << 4 | choices[3] << 6;
  }

  // Moves across the halves of a register are slow, so the usual permutes are made of others as far as can be.
  void permute_one(const Xmm& d, const Xmm& a, const Dwords& picks) {
    const int count = d.getBit() / 32;
    const auto within_half = [](int i) { return i % 4; };
    if (const auto control =
            shuffle_control(picks, count, within_half, [](int i, int choice) { return i / 4 * 4 + choice; }))
      return vpermilps(d, a, *control);
    const auto pairs = shuffle_control(
        picks, count, [](int i) { return i / 2; }, [](int i, int choice) { return 2 * choice + i % 2; });
    if (!pairs) return permute_dwords(d, a, picks);
    const Xbyak::Ymm to(d.getIdx()), from(a.getIdx());
    *pairs == 0b01'00'11'10 ? vperm2f128(to, from, from, 1) : vpermpd(to, from, *pairs);
  }

  void emit_permute(const Inst& inst) override {
    const Dwords picks = dwords_of(inst);
    const Xmm a = use(inst.in[0]);
    if (inst.in[1] == vir::kNoId) return permute_one(define(inst), a, picks);
    const Xmm b = use(inst.in[1]), d = define(inst);
    const int count = d.getBit() / 32, half = count / 2;
    const Xbyak::Ymm whole(d.getIdx());

    // Two dwords from each half of a, and then from each half of b.
    const auto field = [&](int i) { return i / half * 2 + i % 2; };
    const auto dealt = [&](int i, int choice) { return i / half * count + i % half / 2 * 4 + choice; };
    if (const auto control = shuffle_control(picks, count, field, dealt)) {
      vshufps(d, a, b, *control);
      if (d.isYMM()) vpermpd(whole, whole, 0b11'01'10'00);
      return;
    }

    const Xmm first = scratch(1, 4 * count), second = scratch(0, 4 * count);
    const int each = lane_bytes(inst.type) / 4;
    bool interleaves = d.isYMM() && picks[0] % half == 0 && picks[0] < count;
    for (int i = 0; i < count; ++i)
      interleaves &= picks[i] == picks[0] + i / each % 2 * count + i / (2 * each) * each + i % each;
    if (interleaves) {
      each == 1 ? vunpcklps(first, a, b) : vunpcklpd(first, a, b);
      each == 1 ? vunpckhps(second, a, b) : vunpckhpd(second, a, b);
      return vperm2f128(whole, Xbyak::Ymm(first.getIdx()), second, picks[0] == 0 ? 0x20 : 0x31);
    }

    Dwords within{};
    uint8_t from_b = 0;
    for (int i = 0; i < count; ++i) {
      within[i] = picks[i] % count;
      from_b |= picks[i] / count << i;
    }
    permute_one(first, a, within);
    permute_one(second, b, within);
    vblendps(d, first, second, from_b);
  }

  void emit_round(const Xmm& to, const Xmm& from, int control, bool wide) override {
    wide ? vroundpd(to, from, control) : vroundps(to, from, control);
  }

  Xmm upper_half(const Xmm& of) {
    vextractf128(scratch(1, 16), Xbyak::Ymm(of.getIdx()), 1);
    return scratch(1, 16);
  }

  void pack_dwords(const Xmm& to, const Xmm& from) override {
    vshufps(to, Xmm(from.getIdx()), upper_half(from), 0b10'00'10'00);
  }

  // Gathers the low `bytes` of each i32 lane at the start of `to`.
  void pack(const Xmm& to, const Xmm& from, int bytes) {
    uint8_t picks[32] = {};
    for (int i = 0; i < 4 * bytes; ++i) picks[i] = picks[16 + i] = i / bytes * 4 + i % bytes;
    vpshufb(sized(to.getIdx(), from.getBit() / 8), from, ptr[pooled(picks, sizeof picks)]);
    if (from.isYMM()) bytes == 2 ? vpunpcklqdq(to, to, upper_half(to)) : vpunpckldq(to, to, upper_half(to));
  }

  void pack_words(const Xmm& to, const Xmm& from) override { pack(to, from, 2); }

  void store_narrow(const Xbyak::RegExp& to, const Xmm& from, int bytes) override {
    const Xmm packed = scratch(0, 16);
    pack(packed, from, bytes);
    switch (bytes * lanes()) {
      case 4: return vmovd(ptr[to], packed);
      case 8: return vmovq(ptr[to], packed);
      default: return vmovups(ptr[to], packed);
    }
  }

  // A masked store takes some 20 cycles on AMD's CPUs, and on any CPU a load that follows has to wait for it.
  void store_first_lanes(const Inst& inst, int count) {
    const int size = size_of(inst.memory), bytes = count * size;
    const Xmm whole = use(inst.in[3]);
    Xbyak::RegExp to = address(inst);
    Xmm from = size < 4 ? scratch(0, 16) : Xmm(whole.getIdx());
    if (size < 4) pack(from, whole, size);
    if (bytes >= 16) vmovups(ptr[to], from);
    if (bytes > 16) {
      from = upper_half(whole);
      to = to + 16;
    }
    if (bytes == 32) vmovups(ptr[to], from);
    if (bytes & 8) vmovq(ptr[to], from);
    if (bytes & 4) vpextrd(ptr[to + (bytes & 8)], from, (bytes & 8) / 4);
    if (bytes & 2) vpextrw(ptr[to + (bytes & 12)], from, (bytes & 12) / 2);
    if (bytes & 1) vpextrb(ptr[to + (bytes & 14)], from, bytes & 14);
  }

  // Elements at fixed distances are moved one by one, which is twice as fast as a gather on AMD's CPUs.
  bool try_fixed_places(const Inst& inst) {
    constexpr int64_t kMaxDistance = 1 << 27;
    const std::optional<uint32_t> on = fixed_lanes(inst);
    const Inst& indices = function_->insts[inst.in[1]];
    if (!on || indices.op != vir::Op::kTable || std::abs(inst.imm) > kMaxDistance) return false;
    const vir::Table& places = function_->tables[indices.imm];
    if (std::ranges::any_of(places, [](int64_t place) { return std::abs(place) > kMaxDistance; })) return false;

    const int size = size_of(inst.memory), per_half = 16 / size;
    const bool loads = inst.op == vir::Op::kGather;
    const Xmm low = loads ? scratch(0, 16) : Xmm(use(inst.in[3]).getIdx());
    const Xbyak::RegExp base = address(inst);
    for (int first = 0; first < lanes(); first += per_half) {
      const Xmm half = first == 0 ? low : loads ? scratch(1, 16) : upper_half(low);
      if (loads && !(*on >> first & 1)) vpxor(half, half, half);
      for (int i = 0; i < per_half; ++i) {
        if (!(*on >> (first + i) & 1)) continue;
        const Xbyak::Address at = ptr[base + int64_t{places[first + i]} * size];
        if (loads && i == 0) {
          size == 8 ? vmovq(half, at) : vmovd(half, at);
        } else if (loads) {
          size == 8 ? vpinsrq(half, half, at, i) : vpinsrd(half, half, at, i);
        } else if (i == 0) {
          size == 8 ? vmovq(at, half) : vmovd(at, half);
        } else {
          size == 8 ? vpextrq(at, half, i) : vpextrd(at, half, i);
        }
      }
    }
    if (!loads) return true;
    const Xmm result = define(inst);
    result.isYMM() ? vinsertf128(Xbyak::Ymm(result.getIdx()), Xbyak::Ymm(low.getIdx()), scratch(1, 16), 1)
                   : vmovaps(result, low);
    return true;
  }

  // There is no masked load of narrow elements. But if any lane is on, its whole page can be read.
  void load_narrow(const Inst& inst) {
    lea(rax, ptr[address(inst)]);
    mask_to_bits(inst.in[2]);
    const Xmm result = define(inst);
    test(ecx, ecx);
    cmovz(rax, rsp);
    mov(edx, eax);
    and_(edx, kPageBytes - 1);
    cmp(edx, kPageBytes - lanes() * size_of(inst.memory));
    const Jump crosses = jump(When::kAbove);
    load_extended(result, ptr[rax], inst.memory);
    resume_after(crosses, [this, &inst, result] {
      visit_lanes(inst);
      vmovups(result, ptr[rsp]);
    });
  }

  // A store's lanes are usually all on.
  void store_some_lanes(const Inst& inst) {
    const int size = size_of(inst.memory);
    const Xmm value = use(inst.in[3]), mask = mask_for(inst.in[2], inst.operand);
    lea(rax, ptr[address(inst)]);
    mask_to_bits(inst.in[2]);
    cmp(ecx, (1U << lanes()) - 1);
    const Jump partly = jump(When::kNotZero);
    size < 4 ? store_narrow(rax, value, size) : vmovups(ptr[rax], value);
    resume_after(partly, [this, &inst, value, mask, size] {
      if (size >= 4) return vmaskmovps(ptr[rax], mask, value);
      vmovups(ptr[rsp], value);
      visit_lanes(inst);
    });
  }

  void emit_masked_access(const Inst& inst) override {
    if (inst.op == vir::Op::kStore) {
      const std::optional<uint32_t> on = fixed_lanes(inst);
      return on && std::has_single_bit(*on + 1) ? store_first_lanes(inst, std::popcount(*on)) : store_some_lanes(inst);
    }
    if (size_of(inst.memory) < 4) return load_narrow(inst);
    const Xmm mask = mask_for(inst.in[2], inst.type);
    const Xbyak::Address at = ptr[address(inst)];
    vmaskmovps(define(inst), mask, at);
  }

  // The gather instruction is slower than this on Zen 3.
  void gather_one_by_one(const Inst& inst) {
    const int size = size_of(inst.memory), per_half = 16 / size;
    vmovups(ptr[rsp], use(inst.in[1]));
    const Xbyak::RegExp base = address(inst);
    const Xmm result = define(inst);
    for (int lane = 0; lane < lanes(); ++lane) {
      const Xmm half = lane < per_half ? Xmm(result.getIdx()) : scratch(0, 16);
      const Xbyak::Address at = ptr[base + rdx * size];
      movsxd(rdx, dword[rsp + 4 * lane]);
      if (lane % per_half == 0) {
        size == 8 ? vmovq(half, at) : vmovd(half, at);
      } else {
        size == 8 ? vmovhps(half, half, at) : vinsertps(half, half, at, lane % per_half << 4);
      }
    }
    if (result.isYMM()) vinsertf128(Xbyak::Ymm(result.getIdx()), Xbyak::Ymm(result.getIdx()), scratch(0, 16), 1);
  }

  bool emit_indexed_access(const Inst& inst) override {
    if (try_fixed_places(inst)) return true;
    if (inst.op == vir::Op::kScatter) return false;
    if (inst.in[2] == vir::kNoId) return gather_one_by_one(inst), true;
    const Xmm gathered = scratch(0, bytes_of(inst.type));
    const Xmm pending = scratch(1, bytes_of(inst.type));
    inst.in[2] == vir::kNoId ? vpcmpeqd(pending, pending, pending) : vmovaps(pending, mask_for(inst.in[2], inst.type));
    const Xmm indices = use(inst.in[1]);
    const Xbyak::Address at = ptr[address(inst) + indices * size_of(inst.memory)];
    vxorps(gathered, gathered, gathered);
    is_wide(inst.type) ? vgatherdpd(gathered, at, pending) : vgatherdps(gathered, at, pending);
    vmovaps(define(inst), gathered);
    return true;
  }

  void mask_to_bits(vir::Id mask) override {
    mask_lane_bytes_ == 8 ? vmovmskpd(ecx, use(mask)) : vmovmskps(ecx, use(mask));
  }
};

}  // namespace

std::unique_ptr<emit::Assembler> make_avx2_emitter(const Machine& machine) {
  return std::make_unique<Avx2Emitter>(machine);
}

}  // namespace canter::cpu::x86
