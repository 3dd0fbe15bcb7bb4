#pragma once

#include "hostcalls/ffi/c_api.h"
#include "pjrt/abi/package_extension.h"

namespace canter::python {

// The FFI handler for JAX's Python callbacks. jaxlib has one, but does not give out the stage that makes its state.
// `sibling` is jaxlib's handler for `buffer_callback`, which finds the callables in the same user data.
ffi::Handler callback_handler(ffi::Handler sibling, const pjrt::PackageExtension& plugin);

}  // namespace canter::python
