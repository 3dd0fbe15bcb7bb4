#pragma once

#include <string>
#include <string_view>

#include "api/executable.h"

// The protocol buffers in which a host asks for a compilation, and keeps one.
namespace canter::pjrt {

// Reads a CompileOptionsProto, which may be empty. Fails if it asks for an unknown option. `devices` gets the ids of
// those that it assigns, replica by replica, if it does.
Result<api::CompileOptions> read_compile_options(std::string_view message, Dims& devices);

// A DeviceAssignmentProto.
std::string write_device_assignment(hlo::DeviceGrid grid, DimsView devices);

// A serialized executable is what it was compiled from. It holds no machine code, so it suits any build and any CPU.
struct Recipe {
  std::string_view program, options;
  // What the host's partitioners have said of its custom calls. Nothing if they are still to be asked.
  std::optional<std::string_view> answers;
};
std::string write_recipe(const Recipe& recipe);
// The views lie in `message`.
Result<Recipe> read_recipe(std::string_view message);

}  // namespace canter::pjrt
