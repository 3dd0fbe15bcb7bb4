#pragma once

#include <memory>
#include <vector>

#include "base/mapping.h"
#include "stablehlo/module.h"

namespace canter::stablehlo {

// The files in which the constants of a module lie: its own bytecode, archives, or an ONNX model.
class MappedFiles {
 public:
  MappedFiles() = default;
  // Linear in the number of ops.
  explicit MappedFiles(const Module& module) { add_constants(module.op()); }

  // Adds the file in which `address` lies, if there is one.
  void add(const void* address);
  // Fails if one has changed since it was mapped. The constants must not be read then.
  Status check() const;

 private:
  void add_constants(const Op& op);

  std::vector<std::shared_ptr<const Mapping>> files_;
};

}  // namespace canter::stablehlo
