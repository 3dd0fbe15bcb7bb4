#include <gtest/gtest.h>

#include "cpu/execute/code.h"
#include "cpu/vir/builder.h"

#ifdef __x86_64__
#include "cpu/emit/x86/x86.h"

namespace canter::cpu {
namespace {

using vir::Type;

void run(Isa isa, const vir::Function& function, uintptr_t argument) {
  const auto assembler = x86::make_assembler(Machine::of(isa));
  assembler->add_function(function);
  const Program program{.machine_code = assembler->finish()};
  const Result<Code> code = Code::load(program);
  ASSERT_TRUE(code.ok());
  code->run(0, &argument);
}

// An instruction's displacement has 32 bits, and a sign.
TEST(Assembler, StoresPartOfAVectorAtAnyDistance) {
  constexpr int64_t kEdge = int64_t{1} << 31;
  for (const Isa isa : supported_isas().subspan(1)) {
    for (const int64_t distance : {-kEdge - 4, -kEdge, kEdge - 68, kEdge - 20, kEdge - 4, kEdge}) {
      vir::Function function{.lanes = 8};
      const Machine machine = Machine::of(isa);
      vir::Builder b(function, machine);
      b.emit({.op = vir::Op::kStore,
              .operand = Type::kI32,
              .in = {b.argument(0).id, vir::kNoId, b.bits(Type::kMask, 0x7F).id, b.bits(Type::kI32, 5).id},
              .imm = distance});
      std::array<int32_t, 8> stored{};
      run(isa, function, reinterpret_cast<uintptr_t>(stored.data()) - distance);
      EXPECT_EQ(stored, (std::array{5, 5, 5, 5, 5, 5, 5, 0})) << name(isa) << " at " << distance;
    }
  }
}

}  // namespace
}  // namespace canter::cpu
#endif
