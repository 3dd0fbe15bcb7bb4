// Frames, operands and loops.
#include "cpu/emit/arm/emitter.h"

#include <bit>

#include "base/shape.h"

namespace canter::cpu::arm {
namespace {

using vir::Id;
using vir::Inst;
using vir::kNoId;
using vir::Op;

// In the allocator's numbers: x0 to x14 and x21 to x28, and all vectors but v0 and v1.
constexpr uint32_t kPreservedGeneral = 0xFFU << 21, kGeneralRegisters = 0x7FFFU | kPreservedGeneral;
constexpr uint32_t kPreservedVectors = 0xFFU << 24, kVectorRegisters = ~(3U << 16);

// No page is smaller, so touching the stack this often cannot step over its guard.
constexpr int kProbeBytes = 4096;
// A conditional branch reaches 1 MiB. No instruction of the IR takes 512 bytes, with its spills and its rare path.
constexpr int64_t kBranchReach = 1 << 20;
constexpr size_t kMaxNearInsts = kBranchReach / 512;

}  // namespace

std::unique_ptr<emit::Assembler> make_assembler() { return std::make_unique<Emitter>(); }

Vec arranged(const Vec& reg, int lanes, int lane_bytes) {
  const bool is_whole = lanes * lane_bytes == 16;
  switch (lane_bytes) {
    case 1: return is_whole ? Vec(reg.b16()) : Vec(reg.b8());
    case 2: return is_whole ? Vec(reg.h8()) : Vec(reg.h4());
    case 4: return is_whole ? Vec(reg.s4()) : Vec(reg.s2());
    default: return reg.d2();
  }
}

Vec first_bytes(const Vec& reg, int bytes) {
  const Vec sizes[] = {reg.b(), reg.h(), reg.s(), reg.d(), reg.q()};
  return sizes[std::countr_zero<unsigned>(bytes)];
}

Vec lane_of(const Vec& reg, int lane, int lane_bytes) {
  const Vec sizes[] = {reg.b(lane), reg.h(lane), reg.s(lane), reg.d(lane)};
  return sizes[std::countr_zero<unsigned>(lane_bytes)];
}

Emitter::Emitter() : Assembler({kGeneralRegisters, kVectorRegisters, 0}, kSlotBytes) {
  if (holder_.init(asmjit::Environment(asmjit::Arch::kAArch64)) != asmjit::kErrorOk) throw std::bad_alloc();
  holder_.setErrorHandler(this);
  holder_.attach(&a_);
}

// The buffer may move as it grows.
void Emitter::repeat_instructions(size_t begin, size_t end) {
  const std::vector<uint8_t> copy(a_.bufferData() + begin, a_.bufferData() + end);
  a_.embed(copy.data(), copy.size());
}

void Emitter::begin_body() {
  a_.align(asmjit::AlignMode::kZero, 64);
  last_access_ = {};
  narrow_run_.last = nullptr;
}

size_t Emitter::end_body(size_t body, int slots) {
  // A chain may use any register. The standard has a function preserve only the lower halves of vectors.
  const auto used = [&](Bank bank, uint32_t preserved) {
    return function_ ? registers_->touched(bank) & preserved : preserved;
  };
  const uint32_t general = used(Bank::kGeneral, kPreservedGeneral), vectors = used(Bank::kVector, kPreservedVectors);
  std::vector<std::pair<a64::Reg, a64::Reg>> pairs{{kArguments, kConstants}};
  for (int reg = 21; general >> reg; reg += 2) pairs.push_back({a64::x(reg), a64::x(reg + 1)});
  for (int reg = 24; reg < 32 && vectors >> reg; reg += 2) pairs.push_back({vector(reg).d(), vector(reg + 1).d()});
  const int saved_bytes = 16 * (1 + static_cast<int>(pairs.size()));
  const auto move_pairs = [&](asmjit::InstId of_general, asmjit::InstId of_vectors) {
    for (int offset = 16; const auto& [first, second] : pairs) {
      a_.emit(first.isGp() ? of_general : of_vectors, first, second, a64::ptr(a64::sp, offset));
      offset += 16;
    }
  };

  a_.mov(a64::sp, a64::x29);
  move_pairs(a64::Inst::kIdLdp, a64::Inst::kIdLdp_v);
  a_.ldp(a64::x29, a64::x30, a64::ptr_post(a64::sp, saved_bytes));
  a_.ret(a64::x30);

  const size_t entry = a_.offset();
  a_.stp(a64::x29, a64::x30, a64::ptr_pre(a64::sp, -saved_bytes));
  a_.mov(a64::x29, a64::sp);
  move_pairs(a64::Inst::kIdStp, a64::Inst::kIdStp_v);
  a_.mov(kArguments, a64::x0);
  a_.mov(kConstants, a64::x1);
  int frame = kFirstSpill + slots * kSlotBytes;
  for (; frame > kProbeBytes; frame -= kProbeBytes) {
    a_.sub(a64::sp, a64::sp, kProbeBytes);
    a_.str(a64::xzr, a64::ptr(a64::sp));
  }
  a_.sub(a64::sp, a64::sp, frame);
  jump_always(body);
  return entry;
}

Emitter::Jump Emitter::jump(When when, std::optional<size_t> target) {
  const asmjit::Label label = a_.newLabel();
  if (target) holder_.bindLabel(label, holder_.textSection()->id(), *target);
  const bool is_near =
      target ? a_.offset() - *target < kBranchReach : function_ && function_->insts.size() <= kMaxNearInsts;
  if (when == When::kAL) {
    a_.b(label);
  } else if (is_near) {
    a_.b(when, label);
  } else {
    const asmjit::Label past = a_.newLabel();
    a_.b(negateCond(when), past);
    a_.b(label);
    a_.bind(past);
  }
  return label.id();
}

void Emitter::add_constant(const Gp& to, const Gp& from, int64_t constant) {
  constexpr uint64_t kLow = 0xFFF;  // An instruction takes these bits, or the next twelve.
  const uint64_t size = constant < 0 ? -static_cast<uint64_t>(constant) : constant;
  const asmjit::InstId op = constant < 0 ? a64::Inst::kIdSub : a64::Inst::kIdAdd;
  if (size >> 24) {
    const Gp whole = to.isGpW() ? Gp(kScratch.w()) : kScratch;
    a_.mov(whole, size);
    a_.emit(op, to, from, whole);
    return;
  }
  if (size > kLow) a_.emit(op, to, from, size & ~kLow);
  if (size & kLow || (size == 0 && to != from)) a_.emit(op, to, size > kLow ? to : from, size & kLow);
}

bool Emitter::is_in_reach(int64_t offset, int bytes) {
  return (offset >= -256 && offset < 256) || (offset > 0 && offset % bytes == 0 && offset / bytes < 4096);
}

a64::Mem Emitter::at(const Gp& base, int64_t offset, int bytes) {
  if (is_in_reach(offset, bytes)) return a64::ptr(base, static_cast<int32_t>(offset));
  const int32_t low = offset % bytes == 0 ? static_cast<int32_t>(offset & 0xFFF) : 0;
  add_constant(kScratch, base, offset - low);
  return a64::ptr(kScratch, low);
}

a64::Mem Emitter::home(Id value, int bytes) {
  const Inst& inst = function_->insts[value];
  if (inst.op == Op::kArgument) return at(kArguments, inst.imm * bytes, bytes);
  if (vir::is_given(inst.op)) return at(kConstants, static_cast<int64_t>(pooled_value(value)), bytes);
  return at(a64::sp, kFirstSpill + int64_t{registers_->slot(value)} * kSlotBytes, bytes);
}

void Emitter::load(Bank bank, int reg, Id value) {
  const Inst& inst = function_->insts[value];
  if (bank == Bank::kGeneral) {
    inst.op == Op::kConstant ? a_.mov(a64::x(reg), inst.imm) : a_.ldr(a64::x(reg), home(value, sizeof(uintptr_t)));
  } else if (immediate(value) == 0) {
    a_.movi(vector(reg).b16(), 0);
  } else {
    a_.ldr(first_bytes(vector(reg), bytes_of(value)), home(value, bytes_of(value)));
  }
}

void Emitter::store(Bank bank, int reg, Id value) {
  bank == Bank::kGeneral ? a_.str(a64::x(reg), home(value, sizeof(uintptr_t)))
                         : a_.str(first_bytes(vector(reg), bytes_of(value)), home(value, bytes_of(value)));
}

void Emitter::move(Bank bank, int to, int from) {
  bank == Bank::kGeneral ? a_.mov(a64::x(to), a64::x(from))
                         : a_.mov(as_bits(vector(to), Type::kMask), as_bits(vector(from), Type::kMask));
}

void Emitter::emit(const Inst& inst) {
  const vir::OpClass kind = class_of(inst.op);
  if (inst.op == Op::kLoadSplat || inst.op == Op::kStoreFirst) return emit_element_access(inst);
  if (kind == vir::OpClass::kLoad || kind == vir::OpClass::kStore) return emit_access(inst);
  if (inst.op == Op::kOffset) return emit_offset(inst);
  if (kind == vir::OpClass::kIndex && inst.op != Op::kPick && inst.op != Op::kClamp) return emit_index(inst);
  if (inst.type == Type::kIndex) return emit_scalar(inst);
  if (kind == vir::OpClass::kShift || inst.op == Op::kRotate) return emit_shift(inst);
  switch (inst.op) {
    case Op::kCall: return inst.is_rare_call() ? emit_rare_call(inst) : emit_call(inst);
    case Op::kCompare: return emit_compare(inst);
    case Op::kConvert: return emit_convert(inst);
    case Op::kFma: return emit_fma(inst);
    case Op::kPermute: return emit_permute(inst);
    case Op::kSelect: return emit_select(inst);
    default: return inst.in[1] == kNoId ? emit_unary(inst) : emit_binary(inst);
  }
}

void Emitter::compare_counter(const Inst& loop) {
  const Gp counter = a64::x(registers_->find(loop.in[0]));
  if (const Inst& end = function_->insts[loop.in[1]]; end.op == Op::kConstant) return compare_with(counter, end.imm);
  const int end = registers_->find(loop.in[1]);
  if (end == RegisterAllocator::kNone) a_.ldr(kScratch, home(loop.in[1], sizeof(uintptr_t)));
  a_.cmp(counter, end == RegisterAllocator::kNone ? kScratch : a64::x(end));
}

Emitter::Jump Emitter::skip_loop_if_done(const Inst& loop) {
  compare_counter(loop);
  return jump(When::kGE);
}

void Emitter::repeat_loop(const Inst& end, size_t head) {
  if (end.in[0] == kNoId) return void(jump_always(head));
  const Gp counter = a64::x(registers_->find(end.in[0]));
  add_constant(counter, counter, end.imm);
  compare_counter(end);
  jump(When::kLT, head);
}

Emitter::When Emitter::condition(vir::Predicate predicate) {
  constexpr When kConditions[] = {When::kEQ, When::kNE, When::kLT, When::kLE};
  return kConditions[static_cast<int>(predicate)];
}

// The allocator's moves leave the flags alone.
void Emitter::hold_condition(const Inst& exit) {
  if (exit.in[1] != kNoId) return compare_scalars(exit);
  a_.fmov(kLaneBits.w(), use(exit.in[0]).s());
  a_.cmp(kLaneBits.w(), 0);
}

Emitter::Jump Emitter::jump_unless_it_held(const Inst& exit) {
  return jump(exit.in[1] == kNoId ? When::kEQ : negateCond(condition(static_cast<vir::Predicate>(exit.imm))));
}

}  // namespace canter::cpu::arm
