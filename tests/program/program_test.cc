// Programs that are written out as data, and then run, printed, broken and verified.
#include "cpu/program/program.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "cpu/execute/executable.h"
#include "cpu/execute/forecast.h"
#include "cpu/program/dependences.h"

namespace canter::cpu {
namespace {

using Kind = Buffer::Kind;

constexpr int64_t kBytes = 4;
enum : BufferId { kFirst, kSecond, kArena, kA, kB, kFirstResult, kSecondResult, kKept, kPreludeArena };

Step copy(BufferId to, BufferId from) { return {Copy{kBytes}, {writing({to}), reading({from})}}; }

// Gives its two inputs in the other order, by way of two temporaries.
Program swapping() {
  const Shape scalar{ElementType::kI32, {}};
  Program program{
      .name = "swap", .inputs = {kFirst, kSecond}, .results = {kFirstResult, kSecondResult}, .arena = kArena};
  program.buffers = {{Kind::kInput, kBytes, {}, scalar},
                     {Kind::kInput, kBytes, {}, scalar},
                     {Kind::kArena, 2 * kBytes},
                     {Kind::kTemporary, kBytes, {kArena, 0}, scalar},
                     {Kind::kTemporary, kBytes, {kArena, kBytes}, scalar},
                     {Kind::kResult, kBytes, {}, scalar},
                     {Kind::kResult, kBytes, {}, scalar}};
  program.main.steps = {copy(kA, kFirst), copy(kB, kSecond), copy(kFirstResult, kB), copy(kSecondResult, kA)};
  return program;
}

std::string fault_of(Program program) {
  program.number_steps();
  const Status status = verify(program);
  return status.ok() ? "" : std::string(status.message());
}

void expect_fault(const Program& program, std::string_view part) {
  const std::string fault = fault_of(program);
  EXPECT_NE(fault.find(part), std::string::npos) << "'" << fault << "' lacks '" << part << "'";
}

TEST(Program, RunsWithoutTheCompiler) {
  Program program = swapping();
  EXPECT_EQ(fault_of(program), "");
  program.number_steps();
  const Result<Executable> executable = Executable::load(program);
  ASSERT_TRUE(executable.ok());
  const auto number = [](int64_t value) { return Tensor::filled({}, Scalar::from_int(ElementType::kI32, value)); };
  const auto results = executable->run(std::vector{number(3), number(5)}, runtime::ThreadPool::shared(1));
  ASSERT_TRUE(results.ok());
  EXPECT_EQ((*results)[0].get(0).to_int(), 5);
  EXPECT_EQ((*results)[1].get(0).to_int(), 3);
}

// Gives what its prelude has kept, and its first input. The prelude asks `work` whether it succeeds.
Program with_prelude(const std::function<Status()>& work = [] { return Status(); }) {
  Program program = swapping();
  const Shape scalar{ElementType::kI32, {}};
  program.buffers.push_back({Kind::kKept, kBytes, {}, scalar});
  program.buffers.push_back({Kind::kArena});
  const auto call = [work](std::span<const Tensor>, std::span<Tensor> results, int64_t) {
    results[0].set(0, Scalar::from_int(ElementType::kI32, 42));
    return work();
  };
  program.prelude = {{{{HostCall{call, {scalar}}, {writing({kKept})}}}}, {kKept}, kPreludeArena};
  program.main.steps = {copy(kFirstResult, kKept), copy(kSecondResult, kFirst)};
  program.number_steps();
  return program;
}

// The first result, or -1 if the run fails.
int64_t run_once(const Executable& executable, const Poll& poll = {}) {
  const std::vector inputs(2, Tensor::filled({}, Scalar{ElementType::kI32}));
  const auto results = executable.run(inputs, runtime::ThreadPool::shared(1), poll);
  return results.ok() ? (*results)[0].get(0).to_int() : -1;
}

TEST(Prelude, RunsAgainOnlyAfterAFailureOrAStop) {
  constexpr std::chrono::milliseconds kUntilAPoll(80);
  int calls = 0;
  const Executable executable = *Executable::load(with_prelude([&] {
    if (++calls == 2) std::this_thread::sleep_for(kUntilAPoll);
    return calls == 1 ? error("not yet") : Status();
  }));
  EXPECT_EQ(run_once(executable), -1);
  EXPECT_EQ(run_once(executable, [] { return error("stopped"); }), -1);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(run_once(executable), 42);
  EXPECT_EQ(calls, 3);
  EXPECT_EQ(executable.footprint(1).kept_bytes, kBytes);
}

TEST(Prelude, ServesFirstRunsThatOverlap) {
  constexpr int kThreads = 4;
  std::atomic<int> calls = 0;
  const Executable executable = *Executable::load(with_prelude([&] {
    ++calls;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    return Status();
  }));
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (int i = 0; i < 10; ++i) EXPECT_EQ(run_once(executable), 42);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_LE(calls, kThreads);
}

TEST(Verifier, KeepsThePreludeApartFromTheRuns) {
  EXPECT_EQ(fault_of(with_prelude()), "");
  Program program = with_prelude();
  program.prelude.block.steps = {copy(kKept, kFirst)};
  expect_fault(program, "reads %0, which has not been written");
  program.prelude.block.steps.clear();
  expect_fault(program, "reads %7, which has not been written");

  program = with_prelude();
  program.main.steps.push_back(copy(kKept, kFirst));
  expect_fault(program, "writes %7");

  program = with_prelude();
  program.prelude.block.steps.push_back(copy(kA, kKept));
  program.main.steps[0] = copy(kFirstResult, kA);
  expect_fault(program, "reads %3, which has not been written");
}

TEST(Verifier, FindsAReadBeforeItsWrite) {
  Program program = swapping();
  std::swap(program.main.steps[1], program.main.steps[2]);
  expect_fault(program, "reads %4, which has not been written");
}

TEST(Verifier, FindsAWriteOverALiveArray) {
  Program program = swapping();
  program.buffers[kB].within.offset = kBytes - 1;
  expect_fault(program, "reads %3, which was still live when %4 was written over it");
}

TEST(Verifier, FindsAWriteThatOnlyTheNextRoundOfALoopSees) {
  Program program = swapping();
  program.buffers[kB].within.offset = 0;
  const Steps body{copy(kSecondResult, kA), copy(kB, kSecond), copy(kFirstResult, kB)};
  program.main.steps = {copy(kA, kFirst)};
  Program straight = program;
  straight.main.steps.insert(straight.main.steps.end(), body.begin(), body.end());
  EXPECT_EQ(fault_of(straight), "");
  program.main.steps.push_back({Loop{.count = 2, .body = {body}}});
  expect_fault(program, "reads %3, which was still live");
}

std::vector<std::vector<int>> followers_in(const Program& program) {
  std::vector<std::vector<int>> lists;
  for (const auto& task : find_dependences(program, program.main.steps).tasks) lists.push_back(task.followers);
  return lists;
}

TEST(Dependences, FollowAddresses) {
  using Lists = std::vector<std::vector<int>>;
  Program program = swapping();
  program.main.steps = {copy(kA, kFirst), copy(kSecondResult, kA), copy(kB, kSecond), copy(kFirstResult, kB)};
  EXPECT_EQ(followers_in(program), (Lists{{1}, {}, {3}, {}}));
  for (const int64_t offset : {int64_t{0}, kBytes - 1}) {
    program.buffers[kB].within.offset = offset;
    EXPECT_EQ(followers_in(program), (Lists{{1, 2}, {2}, {3}, {}}));
  }
}

TEST(Dependences, SeeWhatControlFlowTouches) {
  Program program = swapping();
  program.main.steps = {copy(kA, kFirst),
                        {Branch{{kA}, {Block{{copy(kB, kSecond)}}}}},
                        {Loop{.count = 2, .body = {{copy(kFirstResult, kB)}}}},
                        {HostCall{}},
                        {Loop{.count = 2, .body = {{{HostCall{}}}}}}};
  EXPECT_EQ(followers_in(program), (std::vector<std::vector<int>>{{1}, {2}, {}, {4}, {}}));
}

// A wide task of 8 s, then serial ones of 3 s and 1 s side by side, and a last one of 1 s.
TEST(Forecast, SharesCoresAmongTheTasksThatAreReady) {
  runtime::TaskGraph graph;
  graph.tasks.resize(4);
  for (const auto [earlier, later] : {std::pair(0, 1), {0, 2}, {1, 3}, {2, 3}}) graph.order(earlier, later);
  const std::vector<double> works{8, 3, 1, 1}, on_four{2, 3, 1, 1};
  std::vector<double> parts(4);
  EXPECT_EQ(simulate(graph, works, on_four, 4, parts), 6);
  EXPECT_EQ(parts, (std::vector{2.0, 2.5, 0.5, 1.0}));
  EXPECT_EQ(simulate(graph, works, works, 1, parts), 13);
  EXPECT_EQ(critical_path(graph, on_four), (std::vector{0, 1, 3}));
}

TEST(Verifier, FindsAWriteToAnInputThatIsNotDonated) {
  Program program = swapping();
  program.buffers[kB].within = {kFirst, 0};
  expect_fault(program, "writes %4, which lies in the input or constant %0");
  program.donated = {0};
  EXPECT_EQ(fault_of(program), "");
}

TEST(Verifier, FindsAResultThatNothingWrites) {
  Program program = swapping();
  program.main.steps.pop_back();
  expect_fault(program, "reads %6, which has not been written");
}

TEST(Verifier, FindsABufferOutsideItsArena) {
  Program program = swapping();
  program.buffers[kB].within.offset = kBytes + 1;
  expect_fault(program, "%4 does not fit in %2");
}

}  // namespace
}  // namespace canter::cpu
