// Loads and stores. NEON has no masks for them, and no gathers, but it can move a single lane.
#include <bit>

#include "cpu/emit/arm/emitter.h"

namespace canter::cpu::arm {
namespace {

using vir::Inst;
using vir::kNoId;
using vir::Memory;
using vir::Op;

int log_size(Memory memory) { return std::countr_zero<unsigned>(size_of(memory)); }

asmjit::InstId scalar_load(Memory memory) {
  switch (memory) {
    case Memory::kI8: return a64::Inst::kIdLdrsb;
    case Memory::kU8: return a64::Inst::kIdLdrb;
    case Memory::kI16: return a64::Inst::kIdLdrsh;
    case Memory::kU16: return a64::Inst::kIdLdrh;
    default: return a64::Inst::kIdLdr;
  }
}

}  // namespace

// The place is in reach of an access of so many bytes. It may be in kAddress.
Emitter::Place Emitter::place_of(const Inst& inst, int bytes) {
  const Inst* const last = last_access_.inst;
  const bool adds_index = inst.in[1] != kNoId && !inst.is_indexed();
  if (last && last + 1 == &inst && last_access_.place.base == kAddress && last->op == inst.op &&
      last->memory == inst.memory && last->in[0] == inst.in[0] && last->in[1] == inst.in[1]) {
    const int64_t offset = last_access_.place.offset + inst.imm - last->imm;
    if (is_in_reach(offset, bytes)) return {kAddress, offset};
  }
  Gp base = use_index(inst.in[0]);
  if (adds_index) {
    a_.add(kAddress, base, use_index(inst.in[1]), a64::lsl(log_size(inst.memory)));
    base = kAddress;
  }
  if (is_in_reach(inst.imm, bytes)) return {base, inst.imm};
  add_constant(kAddress, base, inst.imm);
  return {kAddress};
}

a64::Mem Emitter::address_of_element(const Inst& inst) {
  if (inst.in[1] == kNoId || inst.imm != 0) {
    const auto [base, offset] = place_of(inst, size_of(inst.memory));
    return a64::ptr(base, static_cast<int32_t>(offset));
  }
  const Gp base = use_index(inst.in[0]);
  return a64::ptr(base, use_index(inst.in[1]), a64::lsl(log_size(inst.memory)));
}

void Emitter::emit_element_access(const Inst& inst) {
  const int size = size_of(inst.memory);
  const auto sized = [&](const Gp& reg) { return size == 8 ? Gp(reg.x()) : Gp(reg.w()); };
  const a64::Mem element = address_of_element(inst);
  if (inst.op == Op::kLoadSplat) {
    if (inst.type == Type::kIndex) return void(a_.emit(scalar_load(inst.memory), sized(define_index()), element));
    const Vec d = as(define(), inst.type);
    if (size < 4) {
      a_.emit(scalar_load(inst.memory), kScratch.w(), element);
      a_.dup(d, kScratch.w());
    } else if (element.hasIndex() || element.offset() != 0) {
      a_.ldr(first_bytes(d, size), element);
      a_.dup(d, lane_of(d, 0, size));
    } else {
      a_.ld1r(d, element);
    }
    return;
  }

  const int value = registers_->use(inst.in[3]);
  const bool masked = inst.in[2] != kNoId;
  if (masked) hold_condition({.in = {inst.in[2]}});
  const Jump skip = masked ? jump(When::kEQ) : 0;
  if (is_scalar(inst.in[3])) {
    a_.emit(size == 1   ? a64::Inst::kIdStrb
            : size == 2 ? a64::Inst::kIdStrh
                        : a64::Inst::kIdStr,
            sized(a64::x(value)), element);
  } else {
    a_.str(first_bytes(vector(value), size), element);
  }
  if (masked) land(skip);
}

void Emitter::unpack(const Vec& reg, Memory memory) {
  if (memory == Memory::kF16) return void(a_.fcvtl(reg.s4(), reg.h4()));
  const asmjit::InstId extend =
      memory == Memory::kI8 || memory == Memory::kI16 ? a64::Inst::kIdSxtl_v : a64::Inst::kIdUxtl_v;
  if (size_of(memory) == 1) a_.emit(extend, reg.h8(), reg.b8());
  if (size_of(memory) <= 2) a_.emit(extend, reg.s4(), reg.h4());
}

Vec Emitter::pack(const Vec& lanes, Memory memory) {
  if (size_of(memory) >= 4) return lanes;
  memory == Memory::kF16 ? a_.fcvtn(kSecondScratch.h4(), lanes.s4()) : a_.xtn(kSecondScratch.h4(), lanes.s4());
  if (size_of(memory) == 1) a_.xtn(kSecondScratch.b8(), kSecondScratch.h8());
  return kSecondScratch;
}

void Emitter::mask_to_bits(vir::Id mask) {
  Vec bits = use(mask);
  if (bytes_of(Type::kMask) == 16) {
    a_.xtn(kFirstScratch.h4(), bits.s4());
    bits = kFirstScratch;
  }
  a_.fmov(kLaneBits, bits.d());
}

void Emitter::move_vector(const Inst& inst, const Vec& packed, const Place& place) {
  const int bytes = lanes() * size_of(inst.memory);
  const bool loads = inst.op == Op::kLoad;
  const Inst* const last = last_access_.inst;
  const int64_t first = last_access_.place.offset;
  const bool is_whole = bytes == 16 && inst.in[2] == kNoId;
  const bool pairs = is_whole && last_access_.end == a_.offset() && last + 1 == &inst && last->op == inst.op &&
                     last_access_.place.base == place.base && first + 16 == place.offset && first % 16 == 0 &&
                     first < 1024;
  if (pairs) {
    a_.setOffset(a_.offset() - sizeof(uint32_t));
    a_.emit(loads ? a64::Inst::kIdLdp_v : a64::Inst::kIdStp_v, last_access_.reg.q(), packed.q(),
            a64::ptr(place.base, static_cast<int32_t>(first)));
  } else {
    a_.emit(loads ? a64::Inst::kIdLdr_v : a64::Inst::kIdStr_v, first_bytes(packed, bytes),
            a64::ptr(place.base, static_cast<int32_t>(place.offset)));
  }
  last_access_ = {&inst, place, is_whole && !pairs ? a_.offset() : 0, packed};
}

void Emitter::load_joined(Memory memory, std::span<const Vec> values, const a64::Mem& from) {
  const bool is_signed = memory == Memory::kI8 || memory == Memory::kI16, is_float = memory == Memory::kF16;
  const asmjit::InstId lower = is_float    ? a64::Inst::kIdFcvtl_v
                               : is_signed ? a64::Inst::kIdSxtl_v
                                           : a64::Inst::kIdUxtl_v;
  const asmjit::InstId upper = is_float    ? a64::Inst::kIdFcvtl2_v
                               : is_signed ? a64::Inst::kIdSxtl2_v
                                           : a64::Inst::kIdUxtl2_v;
  a_.ldr(kFirstScratch.q(), from);
  if (size_of(memory) == 1) {
    a_.emit(upper, kSecondScratch.h8(), kFirstScratch.b16());
    a_.emit(lower, kFirstScratch.h8(), kFirstScratch.b8());
  }
  for (size_t i = 0; i < values.size(); i += 2) {
    const Vec& halves = i == 0 ? kFirstScratch : kSecondScratch;
    a_.emit(lower, values[i].s4(), halves.h4());
    a_.emit(upper, values[i + 1].s4(), halves.h8());
  }
}

void Emitter::store_joined(Memory memory, std::span<const Vec> values, const a64::Mem& to) {
  if (memory == Memory::kF16) {
    a_.fcvtn(kFirstScratch.h4(), values[0].s4());
    a_.fcvtn2(kFirstScratch.h8(), values[1].s4());
  } else {
    a_.uzp1(kFirstScratch.h8(), values[0].h8(), values[1].h8());
  }
  if (size_of(memory) == 1) {
    a_.uzp1(kSecondScratch.h8(), values[2].h8(), values[3].h8());
    a_.uzp1(kFirstScratch.b16(), kFirstScratch.b16(), kSecondScratch.b16());
  }
  a_.str(kFirstScratch.q(), to);
}

// The values keep their registers, since nothing but these accesses has been written since the first.
bool Emitter::try_join_narrow(const Inst& inst, const Vec& value, const Place& place) {
  auto& [last, begin, end, first, values] = narrow_run_;
  const int size = size_of(inst.memory);
  const bool continues = last && last + 1 == &inst && end == a_.offset() && last->op == inst.op &&
                         last->memory == inst.memory && first.base == place.base &&
                         first.offset + std::ssize(values) * lanes() * size == place.offset &&
                         is_in_reach(first.offset, 16);
  if (!continues) {
    begin = a_.offset();
    first = place;
    values.clear();
  }
  last = &inst;
  values.push_back(value);
  if (std::ssize(values) * lanes() * size < 16) return false;
  a_.setOffset(begin);
  const a64::Mem all = a64::ptr(first.base, static_cast<int32_t>(first.offset));
  inst.op == Op::kLoad ? load_joined(inst.memory, values, all) : store_joined(inst.memory, values, all);
  last = nullptr;
  return true;
}

// Unless the mask is fixed, it is in kLaneBits.
void Emitter::move_lanes(const Inst& inst, const Vec& packed, const Place& place, std::optional<Vec> indices) {
  const int size = size_of(inst.memory);
  const bool loads = inst.in[3] == kNoId;
  const std::optional<uint32_t> fixed = fixed_lanes(inst);
  const uint32_t on = fixed.value_or(UINT32_MAX);
  // So as not to wait for what the register held before.
  if (loads && !(fixed && on & 1)) a_.movi(packed.b16(), 0);
  const int together = !inst.is_indexed() && fixed && (on & 3) == 3 ? 2 : 1;
  for (int lane = 0; lane < lanes(); lane += lane ? 1 : together) {
    if (!(on >> lane & 1)) continue;
    const asmjit::Label off = fixed ? asmjit::Label() : a_.newLabel();
    if (!fixed) a_.tbz(kLaneBits, lane * 64 / lanes(), off);
    Place element = place;
    if (indices) {
      a_.smov(kScratch, indices->s(lane));
      a_.add(kScratch, place.base, kScratch, a64::lsl(log_size(inst.memory)));
      element = {kScratch};
    } else {
      element.offset +=
          int64_t{size} * (inst.is_indexed() ? function_->tables[function_->insts[inst.in[1]].imm][lane] : lane);
    }
    if (lane == 0) {
      const int bytes = together * size;
      a_.emit(loads ? a64::Inst::kIdLdr_v : a64::Inst::kIdStr_v, first_bytes(packed, bytes),
              at(element.base, element.offset, bytes));
    } else {
      if (element.offset != 0) add_constant(kScratch, element.base, element.offset);
      a_.emit(loads ? a64::Inst::kIdLd1_v : a64::Inst::kIdSt1_v, lane_of(packed, lane, size),
              a64::ptr(element.offset != 0 ? kScratch : element.base));
    }
    if (!fixed) a_.bind(off);
  }
}

// The addresses come first, so that a core which runs in order does not wait for each. The entry has saved x30.
void Emitter::move_all_indexed(const Inst& inst, const Vec& packed, const Gp& base, const Vec& indices) {
  const Gp places[] = {kLaneBits, kScratch, a64::x30, kLaneBits};
  const int size = size_of(inst.memory), early = std::min(lanes(), 3);
  const auto scaled = a64::lsl(log_size(inst.memory));
  const bool loads = inst.op == Op::kGather;
  for (int lane = 0; lane < early; ++lane) a_.smov(places[lane], indices.s(lane));
  a_.emit(loads ? a64::Inst::kIdLdr_v : a64::Inst::kIdStr_v, first_bytes(packed, size),
          a64::ptr(base, places[0], scaled));
  if (lanes() > early) a_.smov(places[early], indices.s(early));
  for (int lane = 1; lane < lanes(); ++lane) a_.add(places[lane], base, places[lane], scaled);
  for (int lane = 1; lane < lanes(); ++lane)
    a_.emit(loads ? a64::Inst::kIdLd1_v : a64::Inst::kIdSt1_v, lane_of(packed, lane, size), a64::ptr(places[lane]));
}

void Emitter::emit_access(const Inst& inst) {
  const bool loads = inst.in[3] == kNoId;
  const std::optional<uint32_t> fixed = fixed_lanes(inst);
  Place place = place_of(inst, lanes() * size_of(inst.memory));
  std::optional<Vec> indices;
  if (inst.is_indexed() && function_->insts[inst.in[1]].op != Op::kTable) {
    indices = use(inst.in[1]);
    if (place.offset != 0) {
      add_constant(kAddress, place.base, place.offset);
      place = {kAddress};
    }
  }
  if (!fixed) mask_to_bits(inst.in[2]);
  const Vec value = !loads ? use(inst.in[3]) : indices ? define_apart() : define();
  const bool may_join = !inst.is_indexed() && inst.in[2] == kNoId && lanes() == 4 && size_of(inst.memory) < 4;
  if (may_join && try_join_narrow(inst, value, place)) return;
  const Vec packed = loads ? value : pack(value, inst.memory);

  if (indices && inst.in[2] == kNoId) {
    move_all_indexed(inst, packed, place.base, *indices);
  } else if (inst.is_indexed() || (fixed && std::popcount(*fixed) < lanes())) {
    move_lanes(inst, packed, place, indices);
  } else if (fixed) {
    move_vector(inst, packed, place);
  } else {
    // The lanes are usually all on, or all off.
    a_.cmn(kLaneBits, 1);
    const Jump partly = jump(When::kNE);
    move_vector(inst, packed, place);
    resume_after(partly, [this, &inst, packed, place] {
      const asmjit::Label done = a_.newLabel();
      a_.cbz(kLaneBits, done);
      move_lanes(inst, packed, place, {});
      a_.bind(done);
    });
  }
  if (loads) unpack(packed, inst.memory);
  if (may_join) narrow_run_.end = a_.offset();
}

}  // namespace canter::cpu::arm
