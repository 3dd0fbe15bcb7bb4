#pragma once

#include <functional>
#include <vector>

#include "cpu/program/program.h"
#include "cpu/program/timings.h"
#include "runtime/task_graph.h"

namespace canter::cpu {

// How a program would run on more cores than the machine need have. It assumes that each core is as fast as one alone:
// it knows nothing of the bandwidth that they share, or of data that moves between their caches.
struct Forecast {
  // How much longer a run takes for a step than if all cores shared its work evenly.
  struct Loss {
    int step;
    double seconds;
  };
  struct OnCores {
    int cores;
    double seconds;
    std::vector<Loss> losses;
  };

  double work_seconds = 0;  // Of the steps on one thread.
  // Of the longest chain of steps that must follow each other, each with the most cores to itself.
  double critical_seconds = 0;
  std::vector<OnCores> runs;
};

using TimedRun = std::function<Status(runtime::ThreadPool& pool, Timings& timings)>;

// Rehearses the program (runtime/rehearsal.h) on one thread and on each of `cores`, which ascend, in turns for about
// `seconds`, and takes each step's least time. Leaves out the numbers of cores for whose scratch there is no memory.
Result<Forecast> forecast(const Program& program, const TimedRun& run, std::span<const int> cores, double seconds);

// The time for the tasks of a graph on some cores. Task i takes `spans[i]` if it gets the `works[i] / spans[i]` cores
// that it can use, and earlier tasks get theirs first. Adds to `parts` what each has of that time.
double simulate(const runtime::TaskGraph& graph, std::span<const double> works, std::span<const double> spans,
                int cores, std::span<double> parts);

}  // namespace canter::cpu
