// Moving elements between lanes.
#include "cpu/emit/arm/emitter.h"

namespace canter::cpu::arm {
namespace {

// An instruction that takes lanes from two vectors, and which one it puts in lane i of n.
struct Pattern {
  asmjit::InstId instruction;
  int (*pick)(int i, int n);
};
constexpr Pattern kPatterns[] = {
    {a64::Inst::kIdZip1_v, [](int i, int n) { return i / 2 + i % 2 * n; }},
    {a64::Inst::kIdZip2_v, [](int i, int n) { return n / 2 + i / 2 + i % 2 * n; }},
    {a64::Inst::kIdUzp1_v, [](int i, int) { return 2 * i; }},
    {a64::Inst::kIdUzp2_v, [](int i, int) { return 2 * i + 1; }},
};

}  // namespace

bool Emitter::try_known_permute(const vir::Inst& inst, const Vec& a, const Vec& b) {
  const vir::Table& picks = function_->tables[inst.imm];
  const int n = lanes(), size = lane_bytes(inst.type), sources = inst.in[1] == vir::kNoId ? n : 2 * n;
  const auto is = [&](const auto& pick) {
    for (int i = 0; i < n; ++i) {
      if (picks[i] % sources != pick(i) % sources) return false;
    }
    return true;
  };
  const auto view = [&](const Vec& reg) { return as(reg, inst.type); };
  const auto bits = [&](const Vec& reg) { return as_bits(reg, inst.type); };

  if (picks[0] < n && is([&](int i) { return picks[0] + i; })) {
    a_.ext(bits(define()), bits(a), bits(b), picks[0] * size);
    return true;
  }
  if (size == 4 && is([](int i) { return i ^ 1; })) {
    a_.rev64(view(define()), view(a));
    return true;
  }
  for (const auto& [instruction, pick] : kPatterns) {
    if (!is([&](int i) { return pick(i, n); })) continue;
    a_.emit(instruction, view(define()), view(a), view(b));
    return true;
  }
  // Every other element, where b starts with the last one of a so as not to read past the end.
  if (sources > n && is([&](int i) { return 2 * i + (2 * i >= n); })) {
    size == 4 ? a_.rev64(view(kFirstScratch), view(b)) : a_.ext(kFirstScratch.b16(), b.b16(), b.b16(), size);
    a_.uzp1(view(define()), view(a), view(kFirstScratch));
    return true;
  }
  return false;
}

void Emitter::emit_permute(const vir::Inst& inst) {
  const bool has_two = inst.in[1] != vir::kNoId;
  const Vec a = use(inst.in[0]), b = has_two ? use(inst.in[1]) : a;
  if (try_known_permute(inst, a, b)) return;

  // A lookup gives zero for an index beyond its table, and an extending one leaves that byte alone.
  const vir::Table& picks = function_->tables[inst.imm];
  const int size = lane_bytes(inst.type), bytes = bytes_of(inst.type);
  const Vec d = as_bits(has_two ? define_apart() : define(), inst.type);
  for (int source = 0; source <= has_two; ++source) {
    std::array<uint8_t, 16> table{};
    for (int i = 0; i < bytes; ++i) {
      const int pick = picks[i / size];
      table[i] = has_two && pick / lanes() != source ? UINT8_MAX : pick % lanes() * size + i % size;
    }
    const Vec indices = as_bits(source ? kSecondScratch : kFirstScratch, inst.type);
    a_.ldr(first_bytes(indices, bytes), at(kConstants, static_cast<int64_t>(pool(table.data(), bytes)), bytes));
    source ? a_.tbx(d, b.b16(), indices) : a_.tbl(d, a.b16(), indices);
  }
}

}  // namespace canter::cpu::arm
