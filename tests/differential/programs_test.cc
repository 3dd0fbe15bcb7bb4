// Generated programs on both engines. CANTER_SEEDS=7 runs one seed, and CANTER_SEEDS=0-100000 a range of them.
#include <gtest/gtest.h>

#include <cstdlib>

#include "cpu/lowering/rules.h"
#include "differential/generator.h"

namespace canter::differential {
namespace {

// Large programs take far longer, so they are few. CANTER_SCALE=small or large runs one kind alone.
bool is_wanted(uint64_t seed) {
  const char* scale = std::getenv("CANTER_SCALE");
  return !scale || std::string_view(scale) == (scale_of(seed) == Scale::kLarge ? "large" : "small");
}

void run_seeds(uint64_t count, Coverage& coverage) {
  constexpr int kMaxFailures = 20;
  const auto [first, last, are_chosen] = seeds(count);
  int failures = 0;
  for (uint64_t seed = first; seed <= last && failures < kMaxFailures; ++seed) {
    if (!is_wanted(seed)) continue;
    const Status status = compare_engines(generate(seed), are_chosen ? nullptr : &coverage);
    EXPECT_TRUE(status.ok()) << status.message();
    failures += !status.ok();
  }
}

// A rewrite that no program reaches is not tested. Give it a step, or an idiom in one.
void expect_each_rewrite_in(Coverage coverage) {
  constexpr int kMinUses = 2;
  std::vector<std::string_view> names{kTiledStage, kMaskedStage};
  for (const hlo::Rule& rule : cpu::lowering_rules()) names.push_back(rule.name);
  for (const hlo::Pass& pass : hlo::optimization_passes()) names.push_back(pass.name);
  for (const std::string_view name : names) EXPECT_GE(coverage[std::string(name)], kMinUses) << name;
}

TEST(GeneratedPrograms, AgreeWithTheReferenceHoweverTheyAreSharded) {
  const auto [first, last, are_chosen] = seeds(1000);
  for (uint64_t seed = first; seed <= last; ++seed) {
    if (!is_wanted(seed)) continue;
    const Program program = generate(seed);
    const Status status = program.rounds ? Status() : compare_partitioned(program, seed);
    EXPECT_TRUE(status.ok()) << status.message();
  }
}

TEST(GeneratedPrograms, AgreeWithTheReferenceThroughEveryRewrite) {
  Coverage coverage;
  run_seeds(1400, coverage);
  if (!seeds(0).are_chosen) expect_each_rewrite_in(coverage);
}

TEST(GeneratedPrograms, AgreeOnTheGradientsOfAttention) {
  const auto [first, last, are_chosen] = seeds(6);
  for (uint64_t seed = first; seed <= last; ++seed) {
    const Status status = compare_engines(generate_attention(seed, true), nullptr);
    EXPECT_TRUE(status.ok()) << status.message();
  }
}

TEST(GeneratedPrograms, StayInsideEachBuffer) {
  const auto [first, last, are_chosen] = seeds(300);
  for (uint64_t seed = first; seed <= last; ++seed) {
    const Status status = is_wanted(seed) ? compare_guarded(generate(seed), seed) : Status();
    ASSERT_TRUE(status.ok()) << status.message();
  }
}

}  // namespace
}  // namespace canter::differential
