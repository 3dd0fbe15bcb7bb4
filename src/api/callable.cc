#include "api/callable.h"

#include "api/source.h"
#include "base/wording.h"
#include "stablehlo/input_names.h"

namespace canter::api {
namespace {

Status check_donated(stablehlo::Function entry, DimsView donated) {
  std::vector<bool> is_donated(flatten(entry.type().inputs()).size());
  for (const int64_t i : donated) {
    if (i < 0 || i >= std::ssize(is_donated))
      return error("argument {} cannot be donated: @{} takes {}", i, entry.name(),
                   counted(is_donated.size(), "argument"));
    if (is_donated[i]) return error("argument {} is donated twice", i);
    is_donated[i] = true;
  }
  return {};
}

}  // namespace

Result<Callable> Callable::compile(const std::shared_ptr<const stablehlo::Module>& module, std::string_view function,
                                   const CompileOptions& options) {
  Callable made;
  made.files_ = stablehlo::MappedFiles(*module);
  for (const parameters::Archive& archive : options.archives) {
    for (const parameters::Parameter& parameter : archive.parameters()) made.files_.add(parameter.data.get());
  }
  CANTER_TRY(made.files_.check());
  CANTER_ASSIGN(const stablehlo::Function entry, find_entry(*module, function));
  CANTER_TRY(check_donated(entry, options.donated));
  CANTER_ASSIGN(made.code_, Executable::compile(module, function, options));
  made.parameter_names_ = input_names(entry);
  return made;
}

Result<std::vector<Tensor>> Callable::run(std::span<const Tensor> arguments, runtime::ThreadPool& pool,
                                          const Poll& poll, cpu::Timings* timings,
                                          std::span<const Tensor> places) const {
  CANTER_TRY(files_.check());
  for (const Tensor& argument : arguments) CANTER_TRY(check_if_mapped(argument.data()));
  Result<std::vector<Tensor>> results =
      code_.run(arguments, {.pool = pool, .poll = poll, .timings = timings, .places = places});
  // A run that has overlapped a write may have read some of the old bytes and some of the new.
  CANTER_TRY(files_.check());
  return results;
}

}  // namespace canter::api
