#include <gtest/gtest.h>

#include <numeric>

#include "cpu/compile.h"
#include "cpu/emit/assembler.h"
#include "cpu/execute/code.h"
#include "cpu/vir/builder.h"

namespace canter::cpu {
namespace {

using vir::Type;
using vir::Value;

void run(Isa isa, const vir::Function& function, uintptr_t argument) {
  const auto assembler = assembler_for(Machine::of(isa));
  assembler->add_function(function);
  const Program program{.machine_code = assembler->finish()};
  const Result<Code> code = Code::load(program);
  ASSERT_TRUE(code.ok());
  code->run(0, &argument);
}

// Writes a function of one argument, the address of i32 vectors.
struct Writer {
  explicit Writer(Isa isa) : machine(Machine::of(isa)), function{.lanes = machine.lanes(4)}, b(function, machine) {}

  Value integer(int64_t value) { return b.bits(Type::kI32, value); }
  Value load(int64_t offset) {
    return b.emit({.op = vir::Op::kLoad, .type = Type::kI32, .in = {b.argument(0).id}, .imm = offset});
  }
  void store(Value value, int64_t offset, Value mask = {}) {
    b.emit({.op = vir::Op::kStore,
            .operand = Type::kI32,
            .in = {b.argument(0).id, vir::kNoId, mask.id, value.id},
            .imm = offset});
  }

  Machine machine;
  vir::Function function;
  vir::Builder b;
};

// A displacement has 32 bits and a sign on x86. Arm has several kinds, with 9, 12 and 24 bits.
TEST(Assembler, StoresPartOfAVectorAtAnyDistance) {
  for (const Isa isa : supported_isas().subspan(1)) {
    for (const int bits : {8, 12, 16, 24, 31}) {
      const int64_t edge = int64_t{1} << bits;
      for (const int64_t distance : {-edge - 4, -edge, edge - 68, edge - 20, edge - 4, edge}) {
        Writer w(isa);
        const int count = w.function.lanes - 1;
        w.store(w.integer(5), distance, w.b.bits(Type::kMask, (1U << count) - 1));
        std::array<int32_t, 16> stored{}, expected{};
        std::fill_n(expected.begin(), count, 5);
        run(isa, w.function, reinterpret_cast<uintptr_t>(stored.data()) - distance);
        EXPECT_EQ(stored, expected) << name(isa) << " at " << distance;
      }
    }
  }
}

TEST(Assembler, ShiftsWideLanesByAnyConstant) {
  for (const Isa isa : supported_isas().subspan(1)) {
    for (const uint64_t amount : {0UL, 1UL, 63UL, 64UL, 65UL, UINT64_MAX}) {
      constexpr int64_t kNumber = -0x123456789ABCDEF;
      Writer w(isa);
      w.function.lanes /= 2;
      const Value x = w.b.bits(Type::kI64, kNumber), by = w.b.bits(Type::kI64, amount);
      const Value rotated = w.b.bit_or(w.b.shl(x, by), w.b.shr(x, w.b.bits(Type::kI64, 64 - amount)));
      for (int64_t i = 0; const Value y : {w.b.shl(x, by), w.b.shr(x, by), w.b.sar(x, by), rotated}) {
        w.b.emit({.op = vir::Op::kStoreFirst,
                  .operand = Type::kI64,
                  .memory = vir::Memory::k64,
                  .in = {w.b.argument(0).id, vir::kNoId, vir::kNoId, y.id},
                  .imm = 8 * i++});
      }
      const auto left = [](uint64_t n) { return n < 64 ? static_cast<uint64_t>(kNumber) << n : 0; };
      const auto right = [](uint64_t n) { return n < 64 ? static_cast<uint64_t>(kNumber) >> n : 0; };
      const auto signs = static_cast<uint64_t>(kNumber >> std::min<uint64_t>(amount, 63));
      std::array<uint64_t, 4> stored{};
      run(isa, w.function, reinterpret_cast<uintptr_t>(stored.data()));
      EXPECT_EQ(stored, (std::array{left(amount), right(amount), signs, left(amount) | right(64 - amount)}))
          << name(isa) << " by " << amount;
    }
  }
}

// A conditional branch reaches 1 MiB on Arm, and a load 64 KiB of the constants.
TEST(Assembler, RepeatsAndLeavesALongLoopWithManyConstants) {
  constexpr int kTerms = 120'000;
  for (const Isa isa : supported_isas().subspan(1)) {
    Writer w(isa);
    const Value counter = w.b.variable(w.b.index(0));
    w.b.begin_loop(counter, w.b.index(5), 1);
    w.b.break_unless(w.b.less(w.b.splat_index(counter, Type::kI32), w.integer(3)));
    Value sum = w.load(0);
    for (int term = 1; term <= kTerms; ++term) sum = w.b.add(sum, w.integer(term));
    w.store(sum, 0);
    w.b.end_loop();
    std::array<uint32_t, 16> stored{};
    run(isa, w.function, reinterpret_cast<uintptr_t>(stored.data()));
    EXPECT_EQ(stored[w.function.lanes - 1], static_cast<uint32_t>(int64_t{3} * kTerms * (kTerms + 1) / 2)) << name(isa);
  }
}

// The frame then takes many pages, and is larger than a store on Arm can reach.
TEST(Assembler, SpillsThousandsOfValues) {
  constexpr int kVectors = 5000;
  for (const Isa isa : supported_isas().subspan(1)) {
    Writer w(isa);
    const int64_t bytes = w.machine.vector_bytes, lanes = w.function.lanes;
    std::vector<Value> loaded(kVectors);
    for (int i = 0; i < kVectors; ++i) loaded[i] = w.load(i * bytes);
    for (int i = 0; i < kVectors; ++i) w.store(loaded[kVectors - 1 - i], i * bytes);
    std::vector<int32_t> stored(kVectors * lanes);
    std::iota(stored.begin(), stored.end(), 0);
    run(isa, w.function, reinterpret_cast<uintptr_t>(stored.data()));
    for (int i = 0; i < std::ssize(stored); ++i)
      ASSERT_EQ(stored[i], (kVectors - 1 - i / lanes) * lanes + i % lanes) << name(isa);
  }
}

}  // namespace
}  // namespace canter::cpu
