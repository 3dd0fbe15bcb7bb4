#include "cpu/machine/isa.h"

#include <gtest/gtest.h>
#ifdef __aarch64__
#include <sys/auxv.h>
#endif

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
            "avx512-bf16, neon, neon-dot, neon-i8mm, neon-bf16");
  unsetenv("CANTER_ISA");
  EXPECT_EQ(*selected_isa(), supported_isas().back());
}

TEST(Isa, HasAVariantThatKeepsSubnormals) {
  EXPECT_EQ(keeping_subnormals(Isa::kAvx512Bf16), Isa::kAvx512Vnni);
  EXPECT_EQ(keeping_subnormals(Isa::kNeonBf16), Isa::kNeonI8mm);
  EXPECT_EQ(keeping_subnormals(Isa::kNeonDot), Isa::kNeonDot);
}

#ifdef __aarch64__
TEST(Isa, IsTheBestThatLinuxReports) {
  const bool dot = getauxval(AT_HWCAP) & HWCAP_ASIMDDP, i8mm = getauxval(AT_HWCAP2) & HWCAP2_I8MM,
             bf16 = getauxval(AT_HWCAP2) & HWCAP2_BF16;
  EXPECT_EQ(name(supported_isas().back()), !dot ? "neon" : !i8mm ? "neon-dot" : !bf16 ? "neon-i8mm" : "neon-bf16");
}
#endif

}  // namespace
}  // namespace canter::cpu
