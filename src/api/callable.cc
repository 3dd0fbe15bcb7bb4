#include "api/callable.h"

#include "api/source.h"
#include "stablehlo/input_names.h"

namespace canter::api {

Result<Callable> Callable::compile(const std::shared_ptr<const stablehlo::Module>& module, std::string_view function,
                                   const CompileOptions& options) {
  Callable made;
  made.files_ = stablehlo::MappedFiles(*module);
  for (const parameters::Archive& archive : options.archives) {
    for (const parameters::Parameter& parameter : archive.parameters()) made.files_.add(parameter.data.get());
  }
  CANTER_TRY(made.files_.check());
  CANTER_ASSIGN(made.code_, Executable::compile(module, function, options));
  CANTER_ASSIGN(const stablehlo::Function entry, find_entry(*module, function));
  made.parameter_names_ = input_names(entry);
  return made;
}

Result<std::vector<Tensor>> Callable::run(std::span<const Tensor> arguments, runtime::ThreadPool& pool,
                                          const Poll& poll, cpu::Timings* timings) const {
  CANTER_TRY(files_.check());
  for (const Tensor& argument : arguments) CANTER_TRY(check_if_mapped(argument.data()));
  Result<std::vector<Tensor>> results = code_.run(arguments, {.pool = pool, .poll = poll, .timings = timings});
  // A run that has overlapped a write may have read some of the old bytes and some of the new.
  CANTER_TRY(files_.check());
  return results;
}

}  // namespace canter::api
