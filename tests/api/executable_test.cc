#include "api/executable.h"

#include <gtest/gtest.h>

#include <thread>

#include "stablehlo/text/parse.h"

namespace canter::api {
namespace {

constexpr std::string_view kDouble = R"(
  func.func @main(%x: tensor<?xi32, #stablehlo.bounds<100>>) -> tensor<?xi32, #stablehlo.bounds<100>> {
    %r = stablehlo.add %x, %x : tensor<?xi32, #stablehlo.bounds<100>>
    return %r : tensor<?xi32, #stablehlo.bounds<100>>
  })";

Executable compile(std::string_view text, const CompileOptions& options = {}) {
  Result<stablehlo::Module> module = stablehlo::parse(text);
  if (!module.ok()) throw std::runtime_error(module.status().message());
  Result<Executable> executable =
      Executable::compile(std::make_shared<stablehlo::Module>(*std::move(module)), "main", options);
  if (!executable.ok()) throw std::runtime_error(executable.status().message());
  return *executable;
}

Tensor filled(int64_t size, int value) { return Tensor::filled({size}, Scalar::from_int(ElementType::kI32, value)); }

Result<Tensor> call(const Executable& executable, const Tensor& argument) {
  CANTER_ASSIGN(const std::vector<Tensor> results, executable.run({&argument, 1}, runtime::ThreadPool::shared()));
  return results.at(0);
}

void expect_doubles(const Executable& executable, int64_t size) {
  const Result<Tensor> result = call(executable, filled(size, 21));
  ASSERT_TRUE(result.ok()) << result.status().message();
  EXPECT_EQ(*result, filled(size, 42));
}

TEST(Executable, AStaticFunctionIsCompiledOnceAndAtOnce) {
  const Executable executable =
      compile("func.func @main(%x: tensor<3xi32>) -> tensor<3xi32> { return %x : tensor<3xi32> }");
  EXPECT_EQ(executable.compilations(), 1);
  EXPECT_TRUE(call(executable, filled(3, 1)).ok());
  EXPECT_EQ(executable.compilations(), 1);
}

TEST(Executable, KeepsTheShapesThatWereUsedLast) {
  const Executable executable = compile(kDouble, {.max_specializations = 2});
  const std::pair<int64_t, int64_t> sizes_and_compilations[] = {{1, 1}, {2, 2}, {1, 2}, {0, 3}, {1, 3}, {2, 4}};
  for (const auto& [size, compilations] : sizes_and_compilations) {
    expect_doubles(executable, size);
    EXPECT_EQ(executable.compilations(), compilations);
  }
}

TEST(Executable, ValuesThatDecideAShapeArePartOfTheKey) {
  const Executable executable = compile(R"(
    func.func @main(%size: tensor<1xi32>) -> tensor<?xi32> {
      %r = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
      return %r : tensor<?xi32>
    })");
  Tensor argument = filled(1, 0);
  for (const int size : {3, 5, 3}) {
    argument.set(0, Scalar::from_int(ElementType::kI32, size));
    const Result<Tensor> result = call(executable, argument);
    ASSERT_TRUE(result.ok()) << result.status().message();
    EXPECT_EQ(result->count(), size);
  }
  EXPECT_EQ(executable.compilations(), 2);
}

// The work on `%w` is most of a run, so padding `%x` costs little.
constexpr std::string_view kSumsBesideAMatmul = R"(
    func.func @main(%x: tensor<?xi32>) -> (tensor<?xi32>, tensor<256x256xf32>) {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %doubled = stablehlo.add %x, %x : tensor<?xi32>
      %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
        : (tensor<?xi32>, tensor<i32>) -> tensor<i32>
      %one = stablehlo.reshape %sum : (tensor<i32>) -> tensor<1xi32>
      %all = stablehlo.concatenate %doubled, %one, dim = 0 : (tensor<?xi32>, tensor<1xi32>) -> tensor<?xi32>
      %w = stablehlo.iota dim = 0 : tensor<256x256xf32>
      %q = stablehlo.dot_general %w, %w, contracting_dims = [1] x [0]
        : (tensor<256x256xf32>, tensor<256x256xf32>) -> tensor<256x256xf32>
      return %all, %q : tensor<?xi32>, tensor<256x256xf32>
    })";

TEST(Executable, LengthsThatKeepChangingShareTheirCodeUnlessItIsExact) {
  for (const bool exact : {false, true}) {
    const Executable executable = compile(kSumsBesideAMatmul, {.exact = exact});
    for (int size = 1; size <= 64; ++size) {
      Tensor expected = filled(size + 1, 6);
      expected.set(size, Scalar::from_int(ElementType::kI32, 3 * size));
      EXPECT_EQ(*call(executable, filled(size, 3)), expected);
    }
    // The first length, and then the ranges up to 8, 32 and 64.
    EXPECT_EQ(executable.compilations(), exact ? 64 : 4);
  }
}

constexpr std::string_view kCountsItsArgument = R"(
    func.func @main(%x: tensor<1xi32>) -> tensor<?xi32> {
      %size = stablehlo.optimization_barrier %x : tensor<1xi32>
      %r = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
      return %r : tensor<?xi32>
    })";

void expect_counts(const Executable& executable, int size) {
  const Result<Tensor> result = call(executable, filled(1, size));
  ASSERT_TRUE(result.ok()) << result.status().message();
  EXPECT_EQ(result->count(), size);
}

TEST(Executable, OnlyTheStagesThatANewSizeReachesAreCompiledAgain) {
  const Executable executable = compile(kCountsItsArgument, {.donated = {0}});
  for (const int size : {3, 5, 3}) expect_counts(executable, size);
  EXPECT_EQ(executable.compilations(), 3);
}

TEST(Executable, ThreadsMayCutStagesAtOnce) {
  const Executable executable = compile(kCountsItsArgument, {.max_specializations = 3});
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&executable, t] {
      for (int i = 0; i < 20; ++i) expect_counts(executable, (i * t) % 7);
    });
  }
}

TEST(Executable, ThreadsMaySpecializeAtOnce) {
  const Executable executable = compile(kDouble, {.max_specializations = 3});
  std::vector<std::jthread> threads;
  for (int t = 0; t < 4; ++t) {
    threads.emplace_back([&executable, t] {
      for (int i = 0; i < 50; ++i) expect_doubles(executable, 1 + (i * t) % 7);
    });
  }
}

TEST(Executable, ChecksItsArguments) {
  for (const EngineKind engine : {EngineKind::kFast, EngineKind::kReference}) {
    const Executable executable = compile(kDouble, {.engine = engine});
    expect_doubles(executable, 100);
    EXPECT_EQ(call(executable, filled(101, 0)).status().message(),
              "argument 0 of @main expects tensor<?xi32, #stablehlo.bounds<100>>, but got tensor<101xi32>");
    EXPECT_EQ(executable.prepare({}).message(), "@main takes 1 argument, but got 0");
  }
}

}  // namespace
}  // namespace canter::api
