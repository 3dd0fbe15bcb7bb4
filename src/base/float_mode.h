#pragma once

#include <cstdint>

// Each thread has a floating-point mode: how it rounds, whether it flushes subnormals, and which exceptions trap. A
// host may have changed that of the thread that calls Canter, as JAX does. So whatever reads, converts, prints or
// computes floats for a host does so under a DefaultFloatMode.
namespace canter {

// While it lives, this thread rounds to nearest, keeps subnormals and never traps. It takes a few nanoseconds.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  ~DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  uint64_t found_, outer_host_;
};

// While it lives, this thread has the mode that the host gave it, for a call back into the host. A change that the
// callee makes ends with it.
class HostFloatMode {
 public:
  HostFloatMode();
  ~HostFloatMode();
  HostFloatMode(const HostFloatMode&) = delete;
  HostFloatMode& operator=(const HostFloatMode&) = delete;

 private:
  uint64_t found_, host_;
};

}  // namespace canter
