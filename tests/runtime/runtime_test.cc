#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "runtime/allocator.h"
#include "runtime/contention.h"
#include "runtime/cpu_count.h"
#include "runtime/rehearsal.h"
#include "runtime/task_graph.h"
#include "runtime/thread_pool.h"

namespace canter::runtime {
namespace {

// Whether a loop runs each task once, and never two at a time as the same worker.
bool loop_is_sound(ThreadPool& pool, int64_t tasks) {
  std::vector<int> runs(tasks);
  std::vector<std::atomic<bool>> active(pool.threads());
  std::atomic<bool> clashed = false;
  pool.parallel_for(tasks, [&](int64_t task, int worker) {
    if (active.at(worker).exchange(true)) clashed = true;
    ++runs.at(task);
    active[worker] = false;
  });
  return !clashed && runs == std::vector<int>(tasks, 1);
}

void wait_for_all(std::atomic<int>& arrived, int count) {
  ++arrived;
  while (arrived < count) std::this_thread::yield();
}

// Returns only if all the pool's threads are in the loop at once.
void meet(ThreadPool& pool) {
  std::atomic<int> arrived = 0;
  pool.parallel_for(pool.threads(), [&](int64_t, int) { wait_for_all(arrived, pool.threads()); });
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 7}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 200; ++round)
      for (const int64_t tasks : {0, 1, 2, 3, 7, 8, 1000}) ASSERT_TRUE(loop_is_sound(pool, tasks));
  }
}

TEST(ThreadPool, SleepersWakeUp) {
  ThreadPool pool(3);
  for (int round = 0; round < 20; ++round) {
    meet(pool);
    std::this_thread::sleep_for(std::chrono::microseconds(20 * round));
    std::atomic<int> finished = 0;
    pool.parallel_for(3, [&](int64_t task, int) {
      std::this_thread::sleep_for(std::chrono::microseconds(300 * task));
      ++finished;
    });
    ASSERT_EQ(finished, 3);
  }
}

TEST(ThreadPool, ServesNestedAndConcurrentCallers) {
  ThreadPool pool(3);
  std::atomic<int> sound = 0;
  const auto call = [&] {
    for (int round = 0; round < 100; ++round)
      pool.parallel_for(5, [&](int64_t, int) { sound += loop_is_sound(pool, 9); });
  };
  std::thread other(call);
  call();
  other.join();
  EXPECT_EQ(sound, 1000);
}

TEST(ThreadPool, HelpsALoopWithinALoop) {
  ThreadPool pool(3);
  pool.parallel_for(2, [&](int64_t task, int) {
    if (task == 1) return;
    std::atomic<int> arrived = 0;
    pool.parallel_for(2, [&](int64_t, int) { wait_for_all(arrived, 2); });
  });
}

TEST(ThreadPool, RunsMoreLoopsAtOnceThanItCanOffer) {
  ThreadPool pool(2);
  std::atomic<int> leaves = 0;
  const std::function<void(int)> descend = [&](int depth) {
    pool.parallel_for(2, [&](int64_t task, int) { task == 0 && depth < 100 ? descend(depth + 1) : void(++leaves); });
  };
  descend(1);
  EXPECT_EQ(leaves, 101);
}

TEST(ThreadPool, WorksInAForkedChild) {
#if defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork";
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork";
#endif
#endif
  ThreadPool pool(2);
  meet(pool);
  const pid_t child = fork();
  if (child == 0) {
    meet(pool);
    _exit(loop_is_sound(pool, 100) && allocate(1 << 20).ok() ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, SharedPoolsAreKeptBySize) {
  EXPECT_EQ(&ThreadPool::shared(), &ThreadPool::shared(available_cpus()));
  EXPECT_EQ(ThreadPool::shared(5).threads(), 5);
}

TEST(Contention, RestsAHelperOnlyWhileItHoldsOthersUp) {
  using std::chrono::milliseconds;
  const milliseconds none(0), slice(3), long_task(500);
  Contention contention;
  EXPECT_EQ(contention.note(long_task, none, long_task), none) << "it was awaited, but it had its CPU";
  EXPECT_EQ(contention.note(long_task, long_task, none), none) << "it lost its CPU, but nobody waited";
  EXPECT_EQ(contention.note(none, slice, slice), none) << "one interruption";
  const auto first = contention.note(slice, slice, slice), second = contention.note(slice, slice, slice);
  EXPECT_GT(first, none);
  EXPECT_GT(second, first);
  for (int i = 0; i < 100; ++i) EXPECT_LT(contention.note(slice, slice, slice), long_task);
  EXPECT_EQ(contention.note(long_task, none, none), none);
  EXPECT_EQ(contention.note(none, long_task, long_task), first);
}

TaskGraph random_graph(int count, std::mt19937& random) {
  TaskGraph graph;
  for (int i = 0; i < count; ++i) {
    graph.tasks.push_back({.is_light = random() % 3 == 0, .needs_caller = random() % 8 == 0, .width = 1 + i % 4});
    for (auto edges = random() % 3; i > 0 && edges > 0; --edges) graph.order(static_cast<int>(random() % i), i);
  }
  return graph;
}

// Whether each task runs once, after those that it waits for, on a thread that it may, and with room of its own.
bool graph_is_sound(ThreadPool& pool, const TaskGraph& graph, const std::function<bool(int)>& inner) {
  std::vector<int> runs(graph.tasks.size());
  std::array<int, 5> room{};
  std::atomic<bool> is_sound = true;
  const auto needed = [](int task) { return task % 4; };
  const auto caller = std::this_thread::get_id();
  const bool went_on = graph.run(pool, {std::ssize(room), needed}, [&](int task, int64_t offset) {
    const auto own = std::span(room).subspan(offset, needed(task));
    std::ranges::fill(own, task);
    bool holds = inner(task) && std::ranges::count(own, task) == needed(task);
    for (const int follower : graph.tasks[task].followers) holds &= runs[follower] == 0;
    if (!holds || (graph.tasks[task].needs_caller && std::this_thread::get_id() != caller)) is_sound = false;
    return ++runs[task] == 1;
  });
  return went_on && is_sound && runs == std::vector<int>(runs.size(), 1);
}

TEST(TaskGraph, KeepsItsOrderWithLoopsAndGraphsInside) {
  std::mt19937 random(1);
  for (const int threads : {1, 2, 7, 64}) {
    ThreadPool pool(threads);
    const auto loop = [&](int task) { return loop_is_sound(pool, task % 5); };
    for (int count = 0; count < 60; ++count) {
      const TaskGraph outer = random_graph(count, random), inner = random_graph(6, random);
      ASSERT_TRUE(graph_is_sound(pool, outer,
                                 [&](int task) { return task % 7 ? loop(task) : graph_is_sound(pool, inner, loop); }));
    }
  }
}

const TaskGraph::Room kNoRoom{0, [](int) { return 0; }};

TEST(TaskGraph, RunsTasksAtOnceAndHasItsCallerHelpThem) {
  ThreadPool pool(2);
  TaskGraph graph;
  graph.tasks = {{.needs_caller = true}, {}};
  std::atomic<int> arrived = 0;
  EXPECT_TRUE(graph.run(pool, kNoRoom, [&](int task, int64_t) {
    wait_for_all(arrived, 2);
    if (task == 1) meet(pool);
    return true;
  }));
}

TEST(TaskGraph, StartsNoFollowerOfATaskThatFails) {
  ThreadPool pool(3);
  TaskGraph graph;
  graph.tasks.resize(4);
  graph.order(1, 3);
  for (int round = 0; round < 100; ++round) {
    EXPECT_FALSE(graph.run(pool, kNoRoom, [&](int task, int64_t) {
      EXPECT_NE(task, 3);
      return task != 1;
    }));
  }
}

TEST(Rehearsal, KeepsLoopsOnItsThread) {
  ThreadPool pool(16);
  const Rehearsal rehearsal;
  std::vector<std::thread::id> threads(1000);
  pool.parallel_for(std::ssize(threads), [&](int64_t task, int) { threads[task] = std::this_thread::get_id(); });
  EXPECT_EQ(threads, std::vector(threads.size(), std::this_thread::get_id()));
}

TEST(Allocator, AlignsEverySize) {
  for (const int64_t bytes : {0, 1, 100, 65535, 65536, 3'000'001}) {
    const auto buffer = *allocate(bytes);
    ASSERT_NE(buffer, nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.get()) % kBufferAlignment, 0);
    std::memset(buffer.get(), 1, bytes);
  }
}

TEST(Allocator, RecyclesLargeBlocks) {
  release_recycled();
  const std::byte* first = allocate(1 << 20)->get();
  EXPECT_EQ(recycled_bytes(), 1 << 20);
  const auto again = *allocate((1 << 20) - 5000);
  EXPECT_EQ(again.get(), first);
  EXPECT_EQ(recycled_bytes(), 0);
}

TEST(Allocator, DoesNotHoardBlocksOfPastSizes) {
  for (int64_t mib = 1; mib <= 64; ++mib) ASSERT_TRUE(allocate(mib << 20).ok());
  EXPECT_LE(recycled_bytes(), 80 << 20);
  release_recycled();
  EXPECT_EQ(recycled_bytes(), 0);
}

TEST(Allocator, ReportsImpossibleSizes) {
  for (const int64_t bytes : {int64_t{-1}, int64_t{1} << 58, INT64_MAX})
    EXPECT_NE(allocate(bytes).status().message().find("out of memory"), std::string::npos);
}

}  // namespace
}  // namespace canter::runtime
