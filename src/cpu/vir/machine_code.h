#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace canter::cpu::vir {

// What an emitter makes of the functions of one program. It holds no address, so it can be loaded anywhere.
struct MachineCode {
  // The type of each function. `constants` is aligned to 64.
  using Entry = void (*)(const uintptr_t* arguments, const std::byte* constants);

  // A word of the constants that must be given the address of a function. See call.h.
  struct Import {
    size_t offset;
    std::string symbol;
  };

  std::string instructions, constants;
  std::vector<size_t> entries;  // By function, in `instructions`.
  std::vector<Import> imports;
};

}  // namespace canter::cpu::vir
