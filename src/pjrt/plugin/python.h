#pragma once

#include <optional>
#include <string>

#include "base/watch.h"
#include "pjrt/abi/package_extension.h"

// What the plugin does for a host that is Python. It finds the interpreter at run time, and works without one.
//
// An exception such as KeyboardInterrupt cannot be returned through PJRT, and jaxlib would replace it by one of its
// own. So it is *deferred*: the run stops, the call succeeds with results that hold an error, and Python raises the
// exception as soon as the call has returned.
namespace canter::pjrt::python {

// Whether this is the thread on which Python runs signal handlers. It never is in a process without Python.
bool is_main_thread();
// Whether the address is in the interpreter's own code.
bool is_its_function(void* address);

// On the main thread, runs the handlers of the signals that have come, and fails if one raises. So Ctrl-C stops a run,
// and a handler that only takes note lets it finish. Empty in a process without Python.
const Poll& signal_poll();

// Withdraws a Ctrl-C whose handler Python has not run yet, and gives whether there was one. Only for the main thread.
bool take_back_interrupt();
// Calls Package::note_donating_call.
void note_donating_call();
// From any thread, has the main thread call Package::await_end_of_round.
void await_end_of_round();

// Whether this thread's call has just been stopped by an exception, which is now deferred.
bool defer_exception();

// Whether the innermost Python frame of this thread is JAX's own.
bool is_called_by_jax();

// A serialized HloModuleProto. Nothing unless the Python package is there, and jaxlib takes the text.
std::optional<std::string> encode_hlo(std::string_view text);

void serve_package(PackageExtension& extension);

}  // namespace canter::pjrt::python
