#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "stablehlo/module.h"

// The host's side of PJRT: compiling and running on another vendor's plugin.
namespace canter::pjrt {

class Plugin;
struct LoadedExecutable;

// A program that a plugin has compiled for its first device. Any number of threads may run it at once.
class PluginProgram {
 public:
  // `entry` must have static shapes.
  static Result<std::shared_ptr<const PluginProgram>> compile(const Plugin& plugin, const stablehlo::Module& module,
                                                              stablehlo::Function entry);

  // Arguments and results are as for api::Executable. They are copied to the device and back.
  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments) const;

 private:
  const Plugin* plugin_ = nullptr;
  std::shared_ptr<LoadedExecutable> executable_;
  std::vector<Shape> results_;
};

// Loads a plugin and makes its client, unless that has been done. Both stay for the life of the process.
Result<const Plugin*> load_plugin(const std::string& path);

}  // namespace canter::pjrt
