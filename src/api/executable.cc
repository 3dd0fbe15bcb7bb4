#include "api/executable.h"

#include "api/cpu_engine.h"
#include "api/source.h"
#include "api/staged_function.h"
#include "base/float_mode.h"
#include "base/wording.h"
#include "hlo/print.h"
#include "stablehlo/globals.h"
#include "stablehlo/seed.h"
#include "stablehlo/tuples.h"

namespace canter::api {

std::vector<stablehlo::Type> flatten(stablehlo::TypesView types) { return tuple_leaves(types); }

class Executable::State : public Compiler {
 public:
  std::shared_ptr<const stablehlo::Module> module;
  stablehlo::Function entry;
  std::vector<stablehlo::Type> parameters, results;
  std::optional<Specializer> whole;
  std::optional<StagedFunction> stages;
  SharedSpecialization only;  // Set if one compilation serves every call.
  std::atomic<bool> is_staged = false;

  bool is_sharded() const { return options.devices.size() > 1; }
  bool takes_blocks() const { return is_sharded() && options.host; }

  const CpuCode* only_cpu_code() const { return only ? only->code->on_cpu() : nullptr; }

  // Null if the function runs in stages.
  Result<SharedSpecialization> specialize(Arguments arguments) {
    if (only || is_staged) return only;
    const stablehlo::Op* undecided = nullptr;
    Result<SharedSpecialization> made = whole->specialize(arguments, &undecided);
    if (!undecided) return made;
    is_staged = true;
    return SharedSpecialization();
  }
};

namespace {

Status not_compiled_yet(std::string_view name) {
  return error("@{} has no code of its own until it has arguments", name).coded(StatusCode::kUnimplemented);
}

Status check_arguments(const Executable& executable, Arguments arguments) {
  if (const size_t count = executable.parameters().size(); arguments.size() != count) {
    return error("@{} takes {}, but got {}", executable.name(), counted(count, "argument"), arguments.size());
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!executable.accepts(i, arguments[i].shape())) {
      return error("{}, but got {}", executable.expectation(i), to_string(arguments[i].shape()));
    }
  }
  return {};
}

}  // namespace

Result<Executable> Executable::compile(std::shared_ptr<const stablehlo::Module> module, std::string_view function,
                                       const CompileOptions& options) {
  const DefaultFloatMode float_mode;
  Executable executable;
  executable.state_ = std::make_shared<State>();
  State& state = *executable.state_;
  state.options = options;
  if (const stablehlo::Attr seed = module->op().attr(stablehlo::kSeedAttribute);
      seed.is(stablehlo::AttrKind::kInteger) && !options.seed && options.plugin.empty()) {
    state.options.seed = seed.integer();
  }
  CANTER_ASSIGN(state.engine, make_engine(state.options));
  if (!globals_of(*module).empty()) {
    CANTER_ASSIGN(stablehlo::Module bound, inline_parameters(*module, options.archives, state.engine->blocks()));
    module = std::make_shared<stablehlo::Module>(std::move(bound));
  }
  CANTER_ASSIGN(state.entry, find_entry(*module, function));
  state.module = std::move(module);
  state.parameters = flatten(state.entry.type().inputs());
  state.results = flatten(state.entry.type().results());
  for (size_t i = 0; i < state.parameters.size(); ++i) {
    const stablehlo::Type type = state.parameters[i];
    if (!type.is_tensor() && !type.is_token() && type.kind() != stablehlo::TypeKind::kUnranked) {
      return error("{}, which no caller can give", executable.expectation(i)).at(state.entry.op().span());
    }
  }
  state.whole.emplace(state, *state.module, state.entry, /*is_stage=*/false);
  state.stages.emplace(state, *state.module, state.entry);
  if (!stablehlo::depends_on_arguments(*state.module, state.entry)) {
    CANTER_ASSIGN(state.only, state.specialize({}));
  }
  if (state.takes_blocks() && (!state.only || !state.only->padded.empty())) {
    return error("@{} must have static shapes to run on several devices", executable.name())
        .at(state.entry.op().span());
  }
  return executable;
}

std::string_view Executable::name() const { return state_->entry.name(); }

const std::vector<stablehlo::Type>& Executable::parameters() const { return state_->parameters; }

const std::vector<stablehlo::Type>& Executable::results() const { return state_->results; }

std::string Executable::expectation(size_t parameter) const {
  return fmt::format("argument {} of @{} expects {}", parameter, name(), parameters()[parameter].text());
}

bool Executable::accepts(size_t parameter, const Shape& shape) const {
  const stablehlo::Type type = parameters()[parameter];
  if (shape.type != type.element_type()) return false;
  if (type.kind() == stablehlo::TypeKind::kUnranked) return true;
  if (shape.rank() != type.rank()) return false;
  for (int d = 0; d < type.rank(); ++d) {
    if (type.dim(d) != stablehlo::kDynamic && shape.dims[d] != type.dim(d)) return false;
    if (type.bound(d) != stablehlo::kDynamic && shape.dims[d] > type.bound(d)) return false;
  }
  return true;
}

Status Executable::prepare(Arguments arguments) const {
  const DefaultFloatMode float_mode;
  if (state_->takes_blocks()) return state_->only_cpu_code()->executable.check(arguments);
  CANTER_TRY(check_arguments(*this, arguments));
  return state_->specialize(arguments).status();
}

Result<std::vector<Tensor>> Executable::run(Arguments arguments, const RunOptions& options) const {
  const DefaultFloatMode float_mode;
  CANTER_TRY(check_arguments(*this, arguments));
  CANTER_ASSIGN(const SharedSpecialization version, state_->specialize(arguments));
  return version ? version->run(arguments, options) : state_->stages->run(arguments, options);
}

Result<DeviceArrays> Executable::run(const DeviceArrays& arguments, const cpu::LocalDevices& devices,
                                     const RunOptions& options) const {
  const DefaultFloatMode float_mode;
  if (state_->is_sharded()) return state_->only_cpu_code()->run(arguments, devices, options);
  DeviceArrays results(1);
  CANTER_ASSIGN(results[0], run(arguments[0], options));
  return results;
}

const hlo::Distribution& Executable::distribution() const {
  static const hlo::Distribution none;
  return state_->only_cpu_code() ? state_->only_cpu_code()->distribution : none;
}

Result<std::optional<cpu::Executable>> Executable::cpu_code(Arguments arguments) const {
  const DefaultFloatMode float_mode;
  if (arguments.empty() && !state_->only && !parameters().empty()) return not_compiled_yet(name());
  if (!arguments.empty()) CANTER_TRY(check_arguments(*this, arguments));
  CANTER_ASSIGN(const SharedSpecialization version, state_->specialize(arguments));
  const CpuCode* code = version ? version->code->on_cpu() : nullptr;
  return code ? std::optional(code->executable) : std::nullopt;
}

Result<Description> Executable::describe() const {
  const DefaultFloatMode float_mode;
  if (!state_->only) return not_compiled_yet(name());
  Description description;
  const auto inspect = [&](const hlo::Module& fused) { description = {to_text(fused), estimate_cost(fused.entry())}; };
  CANTER_TRY(state_->whole->compile({}, nullptr, inspect).status());
  return description;
}

int64_t Executable::compilations() const { return state_->compilations; }

}  // namespace canter::api
