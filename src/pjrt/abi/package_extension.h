#pragma once

#include <string>
#include <string_view>

#include "pjrt/abi/c_api.h"

namespace canter::ffi {
struct Error;
}  // namespace canter::ffi

namespace canter::pjrt {

// What the plugin can ask of the Python package, on any thread. A function with an `answer` gives whether it succeeded,
// and if not leaves the reason there.
class Package {
 public:
  // Registers the handlers that JAX has for a custom call, if any. It is called whenever such a call is compiled.
  virtual bool provide_target(std::string_view target, std::string& answer) noexcept = 0;
  // From HLO text to a serialized HloModuleProto, by jaxlib's parser.
  virtual bool encode_hlo(std::string_view text, std::string& answer) noexcept = 0;
  // Whether the innermost Python frame of this thread is JAX's own.
  virtual bool is_called_by_jax() noexcept = 0;
  // On the main thread, in a call that donates. Notes where the program stands.
  virtual void note_donating_call() noexcept = 0;
  // On the main thread. Arranges to call `release_interrupt` when a loop around that call next goes round. If it gives
  // false, it has left an exception raised.
  virtual bool await_end_of_round() noexcept = 0;

 protected:
  ~Package() = default;
};

// What the plugin and the Python package need of each other beyond PJRT. It is private to the two, which are always
// built together. Other hosts pass over an extension of a type that they do not know.
struct PackageExtension {
  static constexpr auto kType = static_cast<Extension_Type>(0x43414E54);

  Extension_Base base;
  // The package must live for ever.
  void (*attach)(Package& package);
  // For a handler that has met an exception such as KeyboardInterrupt, and has left it raised. Gives the error with
  // which the handler stops the run. Python raises the exception again once the call has returned.
  ffi::Error* (*defer_exception)();
  // Whether a Ctrl-C is being held back for the sake of donated arguments, and a way to let it through.
  bool (*holds_interrupt)();
  void (*release_interrupt)();
  // Stops or finishes the runs that are queued, before the interpreter shuts down.
  void (*shut_down)();
};

}  // namespace canter::pjrt
