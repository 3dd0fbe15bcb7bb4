#include "cli/commands.h"
#include "cli/inputs.h"

namespace canter::cli {
namespace {

Status run_program(Result<stablehlo::Module> loaded, const EngineFlags& flags) {
  CANTER_ASSIGN(stablehlo::Module module, std::move(loaded));
  CANTER_ASSIGN(api::CompileOptions options, flags.options());
  options.constants_at_run_time = true;
  CANTER_ASSIGN(const api::Callable callable,
                api::Callable::compile(std::make_shared<stablehlo::Module>(std::move(module)), {}, options));
  const Result<std::vector<Tensor>> arguments = read_inputs(callable, {});
  if (!arguments.ok())
    return error("@{} takes arguments, which a self-checking program cannot", callable.code().name());
  return callable.run(*arguments, runtime::ThreadPool::shared(flags.threads)).status();
}

}  // namespace

int test(const std::vector<std::string>& paths, const EngineFlags& flags) {
  return with_each_source(paths, [&](const api::Source& source) {
    Status status;
    bool has_program = false;
    for (const Span part : source.parts()) {
      Result<stablehlo::Module> module = source.load(part);
      // A file may begin or end with a separator.
      if (module.ok() && module->body().empty()) continue;
      has_program = true;
      status.merge(run_program(std::move(module), flags));
    }
    return has_program ? status : error("the program has no function to run");
  });
}

}  // namespace canter::cli
