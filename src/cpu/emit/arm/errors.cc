// What happens when the assembler fails.
#include <cstdio>

#include "base/status.h"
#include "cpu/emit/arm/emitter.h"

// Debian and Ubuntu compile AsmJit's static library for executables. A shared library can take all of it but the file
// with these three functions, which refers to `stderr` directly. Defining them keeps the linker from that file.
#ifdef ASMJIT_STATIC
namespace debug = asmjit::DebugUtils;
const char* debug::errorAsString(Error) noexcept { return "AsmJit refused an instruction"; }
void debug::debugOutput(const char* str) noexcept { std::fputs(str, stderr); }
void debug::assertionFailed(const char*, int, const char* msg) noexcept { canter::unreachable(msg); }
#endif

namespace canter::cpu::arm {

void Emitter::handleError(asmjit::Error error, const char* message, asmjit::BaseEmitter*) {
  if (error == asmjit::kErrorOutOfMemory) throw std::bad_alloc();
  unreachable(fmt::format("error {}: {}", error, message).c_str());
}

}  // namespace canter::cpu::arm
