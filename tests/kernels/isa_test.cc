#include "cpu/machine/isa.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace canter::cpu {
namespace {

TEST(Isa, FollowsTheEnvironment) {
  for (const Isa isa : all_supported_isas()) {
    setenv("CANTER_ISA", std::string(name(isa)).c_str(), 1);
    EXPECT_EQ(*selected_isa(), isa);
  }
  setenv("CANTER_ISA", "sse9", 1);
  EXPECT_EQ(selected_isa().status().message(),
            "CANTER_ISA: unknown instruction set 'sse9'; choose from portable, avx2, avx2-vnni, avx512, avx512-vnni, "
            "avx512-bf16");
  unsetenv("CANTER_ISA");
  EXPECT_EQ(*selected_isa(), supported_isas().back());
}

}  // namespace
}  // namespace canter::cpu
