#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/element_type.h"
#include "base/status.h"

// Calls of LAPACK's Fortran interface, with 32-bit integers.
namespace canter::lapack {

// A routine such as `sgetrf`, of the library that is loaded for it.
Result<void*> find_routine(const std::string& name);

// An array that only the routine uses.
struct Scratch {
  ElementType type;
  int64_t count;
};
// Two arguments: such an array and its length, which the routine is first asked for.
struct Work {
  ElementType type;
};
// No argument at all.
struct Nothing {};

// A size, a letter that picks a mode, or an array. The call passes each by its address.
using Argument = std::variant<int64_t, char, const void*, Scratch, Work, Nothing>;

// Calls one routine again and again with arguments that differ only in their arrays. It allocates in the first call.
class Caller {
 public:
  explicit Caller(void* routine) : routine_(routine) {}

  // Fails if a size does not fit LAPACK's integers, or if memory runs out.
  Status operator()(std::initializer_list<Argument> arguments);

 private:
  struct Slot {
    int32_t number = 0;
    char letter = 0;
    std::shared_ptr<std::byte> memory;
  };

  Status prepare(std::initializer_list<Argument> arguments);
  void invoke(std::initializer_list<Argument> arguments);

  void* routine_;
  std::vector<Slot> slots_;  // By argument.
};

}  // namespace canter::lapack
