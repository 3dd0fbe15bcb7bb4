// The public self-checking programs, through HLO and MHLO and back. Their own checks say whether the results are right.
#include <gtest/gtest.h>

#include <cstdlib>

#include "api/executable.h"
#include "api/source.h"
#include "hlo/print.h"
#include "stablehlo/mhlo/write.h"
#include "stablehlo/transforms/lower.h"
#include "translate/ingest.h"
#include "translate/raise.h"
#include "workbench/workbench.h"

namespace canter::api {
namespace {

using Route = Result<std::string> (*)(const stablehlo::Module&);

Result<std::string> as_stablehlo(std::string_view text) {
  const Source source = Source::copy_of("text", text);
  const Result<stablehlo::Module> module = source.load();
  if (!module.ok()) return error("{}", source.describe(module.status()));
  return print(*module);
}

// As `canter opt IN -o OUT.hlo` and `canter convert OUT.hlo -o OUT.mlir`.
Result<std::string> through_optimized_text(const stablehlo::Module& module) {
  CANTER_ASSIGN(const stablehlo::Function entry, find_entry(module, ""));
  CANTER_ASSIGN(hlo::Module graph, workbench::to_hlo(module, entry));
  CANTER_TRY(run_plan(graph, workbench::portable_plan(), {.verify_each = true}).status());
  return as_stablehlo(to_text(graph));
}

// The same programs are mostly constants, which the passes would fold. Here the ops themselves make the trip.
Result<std::string> through_the_graph(const stablehlo::Module& module) {
  CANTER_ASSIGN(const stablehlo::Function entry, find_entry(module, ""));
  CANTER_ASSIGN(const stablehlo::Lowered lowered, stablehlo::lower(module, entry));
  CANTER_ASSIGN(hlo::Module graph, translate::ingest(*lowered.module, lowered.entry, {.constants_at_run_time = true}));
  CANTER_TRY(run_plan(graph, workbench::cpu_plan(), {.passes = {.exact = true}}).status());
  CANTER_TRY(as_stablehlo(to_text(graph)).status());
  CANTER_ASSIGN(const stablehlo::Module raised, translate::raise(graph));
  return print(raised);
}

Result<std::string> through_mhlo(const stablehlo::Module& module) {
  const std::string before = print(module);
  CANTER_ASSIGN(const std::string text, stablehlo::mhlo::print(module));
  CANTER_ASSIGN(std::string after, as_stablehlo(text));
  if (after != before) return error("MHLO changed the program to\n{}", after.substr(0, 2000));
  return after;
}

Status run_checks(std::string_view text) {
  const Source source = Source::copy_of("text", text);
  CANTER_ASSIGN(stablehlo::Module module, source.load());
  CANTER_ASSIGN(const Executable executable,
                Executable::compile(std::make_shared<stablehlo::Module>(std::move(module)), "", {.exact = true}));
  return executable.run({}, runtime::ThreadPool::shared(1)).status();
}

void expect_round_trips(const char* folder, size_t count, Route route, bool runs) {
  const char* root = std::getenv("CANTER_CORPUS");
  const auto files = find_files(join_path(root ? root : "../shared/corpus", folder), ".mlir");
  if (!files.ok() && !std::getenv("CANTER_REQUIRE_CORPUS")) GTEST_SKIP() << files.status().message();
  ASSERT_TRUE(files.ok());
  ASSERT_EQ(files->size(), count);
  for (const std::string& path : *files) {
    // See WRONG_EXPECTATIONS in tests/python/test_corpus.py.
    const bool holds =
        !path.ends_with("/sinh_float32_20_20_chlo.mlir") && !path.ends_with("/cosh_float32_20_20_chlo.mlir");
    const Source source = *Source::open(path);
    for (const Span part : source.parts()) {
      const Result<stablehlo::Module> module = source.load(part);
      ASSERT_TRUE(module.ok()) << path;
      if (module->body().empty()) continue;
      const Result<std::string> text = route(*module);
      const Status status = !text.ok() ? text.status() : runs && holds ? run_checks(*text) : Status();
      EXPECT_TRUE(status.ok()) << path << ": " << status.message();
    }
  }
}

TEST(RoundTrip, OptimizedHloText) { expect_round_trips("jax", 1860, through_optimized_text, true); }

TEST(RoundTrip, LoweredHlo) { expect_round_trips("jax", 1860, through_the_graph, true); }

TEST(RoundTrip, Mhlo) {
  expect_round_trips("jax", 1860, through_mhlo, false);
  expect_round_trips("dynamic", 305, through_mhlo, false);
}

}  // namespace
}  // namespace canter::api
