#pragma once

#include <array>
#include <span>
#include <string_view>

#include "base/small_vector.h"
#include "hostcalls/lapack/fortran.h"

namespace canter::lapack {

// What is the same for every matrix of a call.
struct Problem {
  ElementType type;
  // The sizes that a signature names.
  int64_t m = 0, n = 0, k = 0, p = 0, q = 0;
  // The values of the attributes, in the order of the routine's.
  std::array<int64_t, 4> attributes{};

  char letter(int attribute) const { return static_cast<char>(attributes[attribute]); }
};

// The work on one matrix of the batch. Matrices are column-major. A result that starts as an operand holds it already,
// and the others hold zeros.
struct Job : Problem {
  SmallVector<const std::byte*, 4> in;
  SmallVector<std::byte*, 6> out;
  Caller call;
  int32_t unused_info = 0;  // For a routine whose call has no such result.
};

// One of jaxlib's handlers, for two or four types.
struct Routine {
  // LAPACK's name without its first letter, for real and for complex types. One may be empty.
  std::string_view real_name, complex_name;
  // The operands and the results. Each is a type and then a letter for each size after those of the batch. T is the
  // routine's type, R and C are its real and complex kin, and I is i32. The digit i is a result that starts as operand
  // i.
  std::string_view operands, results;
  // Each is a name, and then after `=` the letters that it may be, unless it is a number.
  std::string_view attributes;
  // Whether the sizes and attributes are ones that LAPACK takes.
  bool (*fits)(const Problem&);
  Status (*run)(Job&);
};

std::span<const Routine> routines();

}  // namespace canter::lapack
