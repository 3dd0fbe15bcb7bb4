// Each collective on the fast engine, against the reference interpreter's grid of processes.
#include <gtest/gtest.h>

#include <random>

#include "api/executable.h"
#include "api/source.h"
#include "reference/interpreter.h"
#include "stablehlo/text/parse.h"

namespace canter::api {
namespace {

constexpr hlo::DeviceGrid kGrid{2, 3};
constexpr std::string_view kChannel = "channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>";

// A way to name groups of `size` devices.
struct Groups {
  std::string attrs;
  int64_t size;
};

Groups listed(std::string_view ids, int rows, int columns, std::string_view more = "", int64_t size = 0) {
  return {fmt::format("replica_groups = dense<{}> : tensor<{}x{}xi64>{}{}", ids, rows, columns,
                      more.empty() ? "" : ", ", more),
          size ? size : columns};
}

std::string global_ids() { return fmt::format("{}, use_global_device_ids", kChannel); }

// For all_reduce, all_gather and reduce_scatter.
std::vector<Groups> spanning_groups() {
  const std::string by_axis =
      R"(replica_groups = #stablehlo.replica_group_mesh_axes<mesh = @mesh, axes = [#stablehlo.axis_ref<name = "a">]>, )";
  return {listed("[[1, 0]]", 1, 2),
          listed("[[0], [1]]", 2, 1),
          listed("[[1, 0]]", 1, 2, kChannel, 6),
          listed("[[0], [1]]", 2, 1, kChannel, 3),
          listed("[[5, 0, 3], [1, 4, 2]]", 2, 3, global_ids()),
          {by_axis + global_ids(), 3}};
}

// For the other ops.
std::vector<Groups> crossing_groups() { return {listed("[[1, 0]]", 1, 2), listed("[[2, 0, 1]]", 1, 3, kChannel)}; }

std::string type(DimsView sizes) { return to_string(Shape{ElementType::kI32, Dims(sizes)}); }

std::string reducer(std::string_view lines) {
  return fmt::format("({{ ^bb0(%a: tensor<i32>, %b: tensor<i32>): {} stablehlo.return %c : tensor<i32> }})", lines);
}

// One op that commutes, and several that neither commute nor associate.
std::vector<std::string> reducers() {
  return {reducer("%c = stablehlo.add %a, %b : tensor<i32>"), reducer("%c = stablehlo.maximum %a, %b : tensor<i32>"),
          reducer("%d = stablehlo.add %a, %a : tensor<i32> %c = stablehlo.subtract %d, %b : tensor<i32>")};
}

Result<DeviceArrays> run_fast(const std::shared_ptr<const stablehlo::Module>& module, const DeviceArrays& arguments,
                              int threads) {
  CANTER_ASSIGN(const Executable executable,
                Executable::compile(module, "f", {.devices = kGrid, .host = HostFreedom{}}));
  const Dims numbers = iota_dims(kGrid.size());
  return executable.run(arguments, {numbers, kGrid.size(), runtime::in_process_collectives()},
                        {runtime::ThreadPool::shared(threads), {}});
}

// `body` makes %y from %x, which differs on each device.
Status compare(DimsView in, DimsView out, std::string_view body) {
  const std::string text = fmt::format(R"(
    sdy.mesh @mesh = <["a"=3, "b"=2]>
    func.func @f(%x: {0}) -> {1} {{
      {2}
      return %y : {1}
    }}
    func.func @main(%a: {0}, %b: {0}, %c: {0}, %d: {0}, %e: {0}, %f: {0}) -> ({1}, {1}, {1}, {1}, {1}, {1}) {{
      %r:6 = "interpreter.run_parallel"(%a, %b, %c, %d, %e, %f) {{programs = [[@f, @f, @f], [@f, @f, @f]]}}
        : ({0}, {0}, {0}, {0}, {0}, {0}) -> ({1}, {1}, {1}, {1}, {1}, {1})
      return %r#0, %r#1, %r#2, %r#3, %r#4, %r#5 : {1}, {1}, {1}, {1}, {1}, {1}
    }})",
                                       type(in), type(out), body);
  CANTER_ASSIGN(stablehlo::Module parsed, stablehlo::parse(text));
  const auto module = std::make_shared<const stablehlo::Module>(std::move(parsed));
  std::minstd_rand random(text.size());
  std::vector<Tensor> inputs;
  DeviceArrays arguments;
  for (int64_t device = 0; device < kGrid.size(); ++device) {
    Tensor& x = inputs.emplace_back(Shape{ElementType::kI32, Dims(in)});
    for (int64_t i = 0; i < x.count(); ++i) x.set(i, Scalar::from_int(x.type(), random() % 1000));
    arguments.push_back({x});
  }
  CANTER_ASSIGN(const std::vector<Tensor> expected, reference::run(*module, module->find_function("main"), inputs));
  for (const int threads : {1, 2, 7}) {
    CANTER_ASSIGN(const DeviceArrays results, run_fast(module, arguments, threads));
    for (int64_t device = 0; device < kGrid.size(); ++device) {
      if (results[device][0] != expected[device]) return error("device {} differs", device);
    }
  }
  return {};
}

void expect_agreement(DimsView in, DimsView out, std::string_view body) {
  const Status status = compare(in, out, body);
  EXPECT_TRUE(status.ok()) << status.message() << "\n" << body;
}

std::string op(std::string_view name, std::string_view region, std::string_view attrs, DimsView in, DimsView out) {
  return fmt::format("%y = \"stablehlo.{}\"(%x) {} {{{}}} : ({}) -> {}", name, region, attrs, type(in), type(out));
}

void expect_op(std::string_view name, std::string_view region, std::string_view attrs, const Dims& in,
               const Dims& out) {
  expect_agreement(in, out, op(name, region, attrs, in, out));
}

TEST(Collectives, AllReduce) {
  std::vector<Groups> all = spanning_groups();
  all.push_back(listed("[[4, -1, -1], [0, 2, 5], [3, 1, -1]]", 3, 3, global_ids()));
  for (const Groups& groups : all) {
    for (const std::string& body : reducers()) {
      for (const Dims& sizes : {Dims{}, Dims{5, 7}, Dims{0}}) expect_op("all_reduce", body, groups.attrs, sizes, sizes);
    }
  }
  // Large enough to be cut into pieces.
  expect_op("all_reduce", reducers()[0], all.back().attrs, {20011}, {20011});
}

TEST(Collectives, ReduceScatter) {
  for (const auto& [attrs, size] : spanning_groups()) {
    for (const std::string& body : reducers()) {
      expect_op("reduce_scatter", body, attrs + ", scatter_dimension = 0 : i64", {6, 5}, {6 / size, 5});
      expect_op("reduce_scatter", body, attrs + ", scatter_dimension = 1 : i64", {5, 12}, {5, 12 / size});
    }
  }
}

TEST(Collectives, AllGather) {
  for (const auto& [attrs, size] : spanning_groups()) {
    expect_op("all_gather", "", attrs + ", all_gather_dim = 0 : i64", {2, 5}, {2 * size, 5});
    expect_op("all_gather", "", attrs + ", all_gather_dim = 1 : i64", {2, 5}, {2, 5 * size});
  }
}

TEST(Collectives, AllToAll) {
  for (const auto& [attrs, size] : crossing_groups()) {
    for (const int split : {0, 1}) {
      for (const int concat : {0, 1, 2}) {
        const Dims in{6, 12, 5};
        Dims out = in;
        out[split] /= size;
        out[concat] *= size;
        expect_op("all_to_all", "",
                  fmt::format("{}, split_dimension = {} : i64, concat_dimension = {} : i64, split_count = {} : i64",
                              attrs, split, concat, size),
                  in, out);
      }
    }
  }
}

TEST(Collectives, Permute) {
  expect_op("collective_permute", "", "source_target_pairs = dense<[[1, 0]]> : tensor<1x2xi64>", {5}, {5});
  for (const char* pairs : {"[[0, 2], [2, 0]]", "[[1, 1], [0, 2]]"}) {
    expect_op("collective_permute", "",
              fmt::format("source_target_pairs = dense<{}> : tensor<2x2xi64>, {}", pairs, kChannel), {5}, {5});
  }
}

TEST(Collectives, BroadcastAndReduceToARoot) {
  std::vector<Groups> all = crossing_groups();
  all.push_back(listed("[[1, 0]]", 1, 2, kChannel));
  for (const Groups& groups : all) {
    const auto expect_both = [&](std::string_view name, std::string_view body) {
      expect_op(name, body, groups.attrs, {5}, {5});
      expect_agreement(Dims{5}, Dims{5},
                       fmt::format(R"(%root = stablehlo.constant dense<1> : tensor<1xi32>
        %y = "stablehlo.{}"(%x, %root) {} {{{}, has_dynamic_root}} : (tensor<5xi32>, tensor<1xi32>) -> tensor<5xi32>)",
                                   name, body, groups.attrs));
    };
    expect_both("collective_broadcast", "");
    for (const std::string& body : reducers()) expect_both("collective_reduce", body);
  }
}

TEST(Collectives, Ids) {
  for (const char* name : {"replica_id", "partition_id"}) {
    expect_agreement(
        {}, {},
        fmt::format("%id = stablehlo.{} : tensor<ui32> %y = stablehlo.convert %id : (tensor<ui32>) -> tensor<i32>",
                    name));
  }
}

// Runs an all_reduce across replicas as many times as `id` says.
std::string loop_counted_by(std::string_view id) {
  return fmt::format(R"(
    %id = stablehlo.{} : tensor<ui32>
    %zero = stablehlo.constant dense<0> : tensor<ui32>
    %one = stablehlo.constant dense<1> : tensor<ui32>
    %n, %y = stablehlo.while(%i = %zero, %v = %x) : tensor<ui32>, tensor<5xi32> cond {{
      %more = stablehlo.compare LT, %i, %id : (tensor<ui32>, tensor<ui32>) -> tensor<i1>
      stablehlo.return %more : tensor<i1>
    }} do {{
      %j = stablehlo.add %i, %one : tensor<ui32>
      %w = "stablehlo.all_reduce"(%v) {} {{{}}} : (tensor<5xi32>) -> tensor<5xi32>
      stablehlo.return %j, %w : tensor<ui32>, tensor<5xi32>
    }})",
                     id, reducers()[0], listed("[[0, 1]]", 1, 2).attrs);
}

TEST(Collectives, GroupsMayGoDifferentWays) { expect_agreement(Dims{5}, Dims{5}, loop_counted_by("partition_id")); }

TEST(Collectives, AWaitInVainIsAnError) {
  Result<stablehlo::Module> module = stablehlo::parse(
      fmt::format("func.func @f(%x: tensor<5xi32>) -> tensor<5xi32> {{ {} return %y : tensor<5xi32> }}",
                  loop_counted_by("replica_id")));
  ASSERT_TRUE(module.ok());
  const DeviceArrays arguments(kGrid.size(), {Tensor::filled({5}, Scalar{ElementType::kI32})});
  EXPECT_EQ(run_fast(std::make_shared<stablehlo::Module>(*std::move(module)), arguments, 2).status().message(),
            "device 3 waits for device 0 in a collective that the other does not reach");
}

}  // namespace
}  // namespace canter::api
