#pragma once

#include <string>
#include <vector>

#include "api/executable.h"
#include "stablehlo/mapped_files.h"

namespace canter::api {

// An Executable as the command and the library call it. Their inputs have names, and their arrays may lie in files,
// which PJRT's never do. Copies share the code.
class Callable {
 public:
  // As Executable::compile.
  static Result<Callable> compile(const std::shared_ptr<const stablehlo::Module>& module, std::string_view function,
                                  const CompileOptions& options = {});

  const Executable& code() const { return code_; }
  // One for each parameter, and empty for one that has no name.
  const std::vector<std::string>& parameter_names() const { return parameter_names_; }

  // As Executable::run, but fails if an archive, or a file with a constant or an argument, has changed since it was
  // opened.
  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, runtime::ThreadPool& pool, const Poll& poll = {},
                                  cpu::Timings* timings = nullptr, std::span<const Tensor> places = {}) const;

 private:
  Executable code_;
  std::vector<std::string> parameter_names_;
  stablehlo::MappedFiles files_;
};

}  // namespace canter::api
