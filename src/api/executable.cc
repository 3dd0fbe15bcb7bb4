#include "api/executable.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "api/custom_calls.h"
#include "api/parameters.h"
#include "api/pjrt/client.h"
#include "api/source.h"
#include "base/file.h"
#include "base/float_mode.h"
#include "base/wording.h"
#include "cpu/executable.h"
#include "hlo/print.h"
#include "reference/interpreter.h"
#include "runtime/allocator.h"
#include "stablehlo/globals.h"
#include "stablehlo/transforms/lower.h"
#include "stablehlo/tuples.h"
#include "translate/ingest.h"

namespace canter::api {
namespace {

using Arguments = std::span<const Tensor>;

// Machine code or a plugin's program, and the calls that it is right for.
struct Specialization {
  cpu::Executable code;
  std::shared_ptr<const pjrt::PluginProgram> on_plugin;
  std::vector<Shape> shapes;
  std::vector<std::pair<int64_t, Tensor>> fixed_arguments;
  std::vector<stablehlo::Lowered::Dimension> padded;
  hlo::Distribution distribution;

  bool serves(Arguments arguments) const {
    return std::ranges::equal(arguments, shapes, {}, &Tensor::shape) &&
           std::ranges::all_of(fixed_arguments,
                               [&](const auto& fixed) { return arguments[fixed.first] == fixed.second; });
  }
};
using SharedSpecialization = std::shared_ptr<const Specialization>;

Result<cpu::CompileOptions> back_end_options(const CompileOptions& options, const std::shared_ptr<RandomKeys>& keys) {
  const auto resolve = [keys](hlo::Value call) { return resolve_custom_call(call, keys); };
  cpu::CompileOptions result{
      .passes = {.exact = options.exact}, .resolve_custom_call = resolve, .donated = options.donated};
  CANTER_ASSIGN(result.isa, cpu::selected_isa());
  result.explanation = options.explanation;
  const char* perf_map = std::getenv("CANTER_PERF_MAP");
  result.perf_map = perf_map && *perf_map && std::string_view(perf_map) != "0";
  if (!options.dump_directory.empty()) {
    CANTER_TRY(make_directories(options.dump_directory));
    result.passes.dump = [&options](std::string_view file_name, std::string_view text) {
      return write_file(join_path(options.dump_directory, file_name), text);
    };
  }
  return result;
}

}  // namespace

std::vector<stablehlo::Type> flatten(stablehlo::TypesView types) { return tuple_leaves(types); }

class Executable::State {
 public:
  std::shared_ptr<const stablehlo::Module> module;
  stablehlo::Function entry;
  std::vector<stablehlo::Type> parameters, results;
  CompileOptions options;
  std::shared_ptr<RandomKeys> keys;
  const pjrt::Plugin* plugin = nullptr;
  SharedSpecialization only;  // Set if one compilation serves every call.
  std::atomic<int64_t> compilations = 0;

  bool is_sharded() const { return options.devices.size() > 1; }
  bool takes_blocks() const { return is_sharded() && options.host; }

  ffi::RunScope scope(const runtime::ThreadPool& pool, const ffi::HostData& host) const {
    return {pool.threads(), options.devices.replicas, options.devices.partitions, host};
  }

  Result<SharedSpecialization> compile(Arguments arguments, std::function<void(const hlo::Module&)> inspect = {}) {
    const auto devices = is_sharded() ? stablehlo::Devices::kSeveral : stablehlo::Devices::kOne;
    CANTER_ASSIGN(stablehlo::Lowered lowered, stablehlo::lower(*module, entry, arguments, devices));
    Specialization made{.padded = std::move(lowered.padded)};
    if (plugin) {
      CANTER_ASSIGN(made.on_plugin, pjrt::PluginProgram::compile(*plugin, *lowered.module, lowered.entry));
    } else {
      CANTER_ASSIGN(cpu::CompileOptions back_end, back_end_options(options, keys));
      back_end.inspect = std::move(inspect);
      CANTER_ASSIGN(hlo::Module graph, ingest(lowered, made.distribution));
      CANTER_ASSIGN(made.code, cpu::Executable::compile(std::move(graph), back_end));
    }
    for (const Tensor& argument : arguments) made.shapes.push_back(argument.shape());
    for (const int64_t i : lowered.fixed_arguments) {
      // The caller may reuse the memory of an argument.
      CANTER_ASSIGN(Tensor copy, runtime::copy_of(arguments[i]));
      made.fixed_arguments.emplace_back(i, std::move(copy));
    }
    ++compilations;
    return std::make_shared<const Specialization>(std::move(made));
  }

  // Compiles without the lock, so that a new shape does not hold up calls with known ones.
  Result<SharedSpecialization> specialize(Arguments arguments) {
    if (only) return only;
    if (SharedSpecialization known = find(arguments)) return known;
    CANTER_ASSIGN(SharedSpecialization made, compile(arguments));
    const std::lock_guard lock(mutex_);
    recent_.insert(recent_.begin(), made);
    if (recent_.size() > options.max_specializations) recent_.pop_back();
    return made;
  }

  Result<std::vector<Tensor>> run(const Specialization& version, Arguments arguments, runtime::ThreadPool& pool,
                                  const Poll& poll) const {
    if (version.on_plugin) return version.on_plugin->run(arguments);
    if (!is_sharded()) return version.code.run(arguments, pool, poll);
    const hlo::DeviceGrid grid = options.devices;
    CANTER_ASSIGN(const DeviceArrays blocks, split(arguments, version.distribution.parameters, grid));
    const Dims numbers = iota_dims(grid.size());
    const cpu::LocalDevices all{numbers, grid.size(), runtime::in_process_collectives()};
    CANTER_ASSIGN(const DeviceArrays results, version.code.run(blocks, all, pool, poll));
    return assemble(results, version.distribution.results, grid);
  }

 private:
  // The program of one device.
  Result<hlo::Module> ingest(const stablehlo::Lowered& lowered, hlo::Distribution& distribution) const {
    const translate::IngestOptions how{options.constants_at_run_time};
    if (!is_sharded()) return translate::ingest(*lowered.module, lowered.entry, how);
    CANTER_ASSIGN(translate::ShardedModule whole,
                  translate::ingest_sharded(*lowered.module, lowered.entry, entry, options.devices, how));
    fit_to_caller(whole.signature, options.host);
    CANTER_ASSIGN(distribution, hlo::partition(whole.module, options.devices, whole.signature, options.partition_call));
    return std::move(whole.module);
  }

  SharedSpecialization find(Arguments arguments) {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find_if(recent_, [&](const auto& known) { return known->serves(arguments); });
    if (found == recent_.end()) return nullptr;
    std::rotate(recent_.begin(), found, found + 1);
    return recent_.front();
  }

  std::mutex mutex_;
  std::vector<SharedSpecialization> recent_;  // The latest first.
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
  const bool has_plugin = !options.plugin.empty();
  if (has_plugin && options.engine == Engine::kReference) {
    return error("a program runs on a plugin or on the reference engine, not on both");
  }
  if (has_plugin && options.seed) return error("a plugin draws its own random numbers, and takes no seed");
  if (options.devices.size() > 1 && (has_plugin || options.engine == Engine::kReference)) {
    return error("only the fast engine runs a program on several devices");
  }
  if (!globals_of(*module).empty()) {
    const Blocks blocks = options.engine == Engine::kFast && !has_plugin ? Blocks::kKeepEncoded : Blocks::kDecode;
    CANTER_ASSIGN(stablehlo::Module bound, inline_parameters(*module, options.archives, blocks));
    module = std::make_shared<stablehlo::Module>(std::move(bound));
  }
  Executable executable;
  executable.state_ = std::make_shared<State>();
  State& state = *executable.state_;
  CANTER_ASSIGN(state.entry, find_entry(*module, function));
  state.module = std::move(module);
  state.options = options;
  CANTER_ASSIGN(state.keys, RandomKeys::for_seed(options.seed));
  // Devices share the blocks that are cut from whole arrays.
  if (state.is_sharded() && !options.host) state.options.donated.clear();
  if (has_plugin) {
    CANTER_ASSIGN(state.plugin, pjrt::load_plugin(options.plugin));
  }
  state.parameters = flatten(state.entry.type().inputs());
  state.results = flatten(state.entry.type().results());
  for (size_t i = 0; i < state.parameters.size(); ++i) {
    const stablehlo::Type type = state.parameters[i];
    if (!type.is_tensor() && !type.is_token() && type.kind() != stablehlo::TypeKind::kUnranked) {
      return error("{}, which no caller can give", executable.expectation(i)).at(state.entry.op().span());
    }
  }
  if (options.engine == Engine::kFast && !stablehlo::depends_on_arguments(*state.module, state.entry)) {
    CANTER_ASSIGN(state.only, state.compile({}));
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
  if (state_->takes_blocks()) return state_->only->code.check(arguments);
  CANTER_TRY(check_arguments(*this, arguments));
  return state_->options.engine == Engine::kFast ? state_->specialize(arguments).status() : Status();
}

Result<std::vector<Tensor>> Executable::run(Arguments arguments, runtime::ThreadPool& pool, const Poll& poll) const {
  return run(arguments, pool, poll, {});
}

Result<std::vector<Tensor>> Executable::run(Arguments arguments, runtime::ThreadPool& pool, const Poll& poll,
                                            const ffi::HostData& host) const {
  const DefaultFloatMode float_mode;
  CANTER_TRY(check_arguments(*this, arguments));
  if (state_->options.engine == Engine::kReference)
    return reference::run(*state_->module, state_->entry, arguments, poll, state_->keys.get());
  CANTER_ASSIGN(const SharedSpecialization version, state_->specialize(arguments));
  const ffi::RunScope scope = state_->scope(pool, host);
  CANTER_ASSIGN(std::vector<Tensor> results, state_->run(*version, arguments, pool, poll));
  return stablehlo::trim_results(version->padded, std::move(results));
}

Result<DeviceArrays> Executable::run(const DeviceArrays& arguments, const cpu::LocalDevices& devices,
                                     runtime::ThreadPool& pool, const Poll& poll, const ffi::HostData& host) const {
  const DefaultFloatMode float_mode;
  if (state_->is_sharded()) {
    const ffi::RunScope scope = state_->scope(pool, host);
    return state_->only->code.run(arguments, devices, pool, poll);
  }
  DeviceArrays results(1);
  CANTER_ASSIGN(results[0], run(arguments[0], pool, poll, host));
  return results;
}

const hlo::Distribution& Executable::distribution() const {
  static const hlo::Distribution none;
  return state_->only ? state_->only->distribution : none;
}

Result<std::optional<int64_t>> Executable::temp_bytes(Arguments arguments, int threads) const {
  const DefaultFloatMode float_mode;
  CANTER_TRY(check_arguments(*this, arguments));
  if (state_->options.engine == Engine::kReference || state_->plugin) return std::optional<int64_t>();
  CANTER_ASSIGN(const SharedSpecialization version, state_->specialize(arguments));
  return version->code.footprint(threads).temp_bytes;
}

Result<Footprint> Executable::footprint(int threads) const {
  if (!state_->only) return not_compiled_yet(name());
  const auto [temp, code, reused] = state_->only->code.footprint(threads);
  return Footprint{temp, code, reused};
}

Result<Description> Executable::describe() const {
  const DefaultFloatMode float_mode;
  if (!state_->only) return not_compiled_yet(name());
  Description description;
  const auto inspect = [&](const hlo::Module& fused) { description = {to_text(fused), estimate_cost(fused.entry())}; };
  CANTER_TRY(state_->compile({}, inspect).status());
  return description;
}

int64_t Executable::compilations() const { return state_->compilations; }

}  // namespace canter::api
