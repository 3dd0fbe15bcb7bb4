#include "base/float_mode.h"

#include <utility>

namespace canter {
namespace {

#if defined(__x86_64__)

// MXCSR without its six flags, and above it the x87 control word, which `long double` and the C library follow.
constexpr uint32_t kFlags = 0x3F;
constexpr uint64_t kDefault = uint64_t{0x037F} << 32 | 0x1F80;

uint64_t read_mode() {
  uint16_t x87 = 0;
  asm volatile("fnstcw %0" : "=m"(x87));
  return uint64_t{x87} << 32 | (__builtin_ia32_stmxcsr() & ~kFlags);
}

void write_mode(uint64_t mode) {
  const auto x87 = static_cast<uint16_t>(mode >> 32);
  // The x87 unit would trap on a flag that was raised while it was masked.
  asm volatile("fnclex; fldcw %0" : : "m"(x87));
  __builtin_ia32_ldmxcsr(static_cast<uint32_t>(mode) | (__builtin_ia32_stmxcsr() & kFlags));
}

#elif defined(__aarch64__)

constexpr uint64_t kDefault = 0;

uint64_t read_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void write_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }

#else
#error "Canter does not know how to set this architecture's floating-point mode"
#endif

// What a DefaultFloatMode has taken from this thread. It is the default while the host's own code runs.
thread_local uint64_t host_mode = kDefault;

// Writing a mode is many times as slow as reading it. Returns the old one.
uint64_t change_mode(uint64_t mode) {
  const uint64_t found = read_mode();
  if (found != mode) write_mode(mode);
  return found;
}

}  // namespace

DefaultFloatMode::DefaultFloatMode() : found_(change_mode(kDefault)), outer_host_(kDefault) {
  if (found_ != kDefault) outer_host_ = std::exchange(host_mode, found_);
}

DefaultFloatMode::~DefaultFloatMode() {
  if (found_ == kDefault) return;
  host_mode = outer_host_;
  write_mode(found_);
}

HostFloatMode::HostFloatMode() : found_(read_mode()), host_(std::exchange(host_mode, kDefault)) {
  if (host_ != kDefault) write_mode(host_);
}

HostFloatMode::~HostFloatMode() {
  host_mode = host_;
  change_mode(found_);
}

}  // namespace canter
