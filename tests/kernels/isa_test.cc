#include "cpu/machine/isa.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace canter::cpu {
namespace {

TEST(Isa, FollowsTheEnvironment) {
  for (const Isa isa : supported_isas()) {
    setenv("CANTER_ISA", std::string(name(isa)).c_str(), 1);
    EXPECT_EQ(*selected_isa(), isa);
  }
  setenv("CANTER_ISA", "sse9", 1);
  EXPECT_EQ(selected_isa().status().message(),
            "CANTER_ISA: unknown instruction set 'sse9'; choose avx512, avx2 or portable");
  unsetenv("CANTER_ISA");
  EXPECT_EQ(*selected_isa(), supported_isas().back());
}

}  // namespace
}  // namespace canter::cpu
