#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "cpu/machine/isa.h"

namespace canter::differential {

// How far a float may be from the expected one: the sum of the two. With neither, its bits must be the same.
struct Tolerance {
  double ulps = 0;
  double absolute = 0;
};

struct Program {
  std::string name;  // Says how to run it again.
  std::string text;
  std::vector<Tensor> inputs;
  std::vector<Tolerance> tolerances;  // By result; missing ones are zero.
  // Whether it has sums or products that round, so that only `--exact` has to agree with the reference.
  bool rounds = false;
};

// How often each rule, pass and kind of plan has changed a program.
using Coverage = std::map<std::string, int, std::less<>>;
inline constexpr std::string_view kTiledStage = "a tiled stage", kMaskedStage = "a masked stage";

// The distance between two real floats in units of the last place of `expected`. An infinity counts as the first
// number past the finite ones. NaNs are all equal; zeros of opposite sign are infinitely far apart.
double ulps_between(Scalar actual, long double expected);

// Compares a program that does not round with the reference, on several devices. `choice` picks them and the shardings.
Status compare_partitioned(const Program& program, uint32_t choice);

Result<std::vector<Tensor>> run_fast(const Program& program, cpu::Isa isa);

// Runs the program on the fast engine, with each instruction set, with and without `--exact`, on 1, 2 and 7 threads.
// Fails unless all agree with the reference, and the threads with each other to the bit.
Status compare_engines(const Program& program, Coverage* coverage = nullptr);

// Compares one way of running with the reference: first as usual, and then with a guard page beside each input,
// constant, result, temporary and scratch. `choice` picks the instruction set, `--exact`, the threads and the side.
Status compare_guarded(const Program& program, uint32_t choice);

}  // namespace canter::differential
