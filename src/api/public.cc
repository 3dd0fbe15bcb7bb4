// canter/executable.h
#include "api/public.h"

#include <cstring>
#include <exception>
#include <map>

#include "api/callable.h"
#include "api/callers_memory.h"
#include "base/limits.h"
#include "base/mapping.h"
#include "parameters/public.h"
#include "runtime/allocator.h"
#include "stablehlo/artifact.h"

namespace canter {

struct Executable::State {
  builder::Module module;  // Sealed.
  api::Callable callable;
  CompileOptions options;

  // The results may lie anywhere: in the places, in the arguments, or among the constants.
  std::vector<Tensor> run(const std::function<bool()>& stop, std::span<const Array> arguments,
                          std::span<const Tensor> places = {}) const;
};

struct ExecutableAccess {
  static Executable make(Executable::State state) {
    Executable executable;
    executable.state_ = std::make_shared<const Executable::State>(std::move(state));
    return executable;
  }
};

namespace {

std::vector<builder::Type> handles(const std::vector<stablehlo::Type>& types) {
  std::vector<builder::Type> made;
  for (const stablehlo::Type type : types) made.push_back(builder::Access::handle(type));
  return made;
}

// The interpreter may give back an argument or a constant itself.
Tensor unshared(const Tensor& tensor) {
  return tensor.type() == ElementType::kToken ? tensor : or_throw(runtime::copy_of(tensor));
}

Shape shape_of(const Array& array) { return {array.element_type(), Dims(DimsView(array.shape()))}; }

std::vector<parameters::Archive> archives_of(const CompileOptions& options) {
  std::map<std::string, std::vector<parameters::Parameter>> by_scope;
  for (const ExternalParameter& one : options.parameters) by_scope[one.scope()].push_back(internal_parameter(one));
  std::vector<parameters::Archive> archives;
  for (auto& [scope, entries] : by_scope) archives.emplace_back("the given parameters", scope, std::move(entries));
  for (const auto& [scope, path] : options.parameter_files) {
    archives.push_back(or_throw(parameters::Archive::open(path, scope)));
  }
  return archives;
}

}  // namespace

builder::Module api::read_module(const Source& source) {
  const builder::Explain explain = [source](const Status& failure) {
    const bool shows_text = check_if_mapped(source.bytes().data()).ok() && !stablehlo::is_bytecode(source.bytes());
    return to_error(failure, source.name(), shows_text ? source.bytes() : "");
  };
  Result<stablehlo::Module> module = source.load();
  if (!module.ok()) throw explain(module.status());
  return builder::seal(std::make_shared<stablehlo::Module>(*std::move(module)), explain);
}

Executable compile(const builder::Module& module, const CompileOptions& options) {
  if (options.threads < 0 || options.threads > kMaxThreads) {
    throw Error(fmt::format("threads must be from 0 to {}, not {}", kMaxThreads, options.threads));
  }
  const builder::Module sealed = builder::sealed(module);
  api::CompileOptions inner;
  inner.engine = options.engine == Engine::kFast ? api::EngineKind::kFast : api::EngineKind::kReference;
  inner.exact = options.exact;
  inner.quantize_activations = options.quantize_activations;
  inner.donated = Dims(DimsView(options.donate));
  inner.seed = options.seed;
  inner.plugin = options.plugin;
  inner.archives = archives_of(options);
  Result<api::Callable> code = api::Callable::compile(builder::Access::state(sealed)->module, options.function, inner);
  if (!code.ok()) throw builder::explain(sealed, code.status());
  return ExecutableAccess::make({sealed, *std::move(code), options});
}

Executable compile(const builder::Function& function, const CompileOptions& options) {
  CompileOptions named = options;
  if (named.function.empty()) named.function = fmt::format("@{}", function.name());
  return compile(builder::snapshot(function), named);
}

Executable compile_file(const std::filesystem::path& path, const CompileOptions& options) {
  return compile(api::read_module(or_throw(api::Source::open(path))), options);
}

Executable compile_bytes(std::string_view contents, const CompileOptions& options) {
  return compile(api::read_module(api::Source::copy_of("<input>", contents)), options);
}

std::string_view Executable::name() const { return state_->callable.code().name(); }

std::vector<builder::Type> Executable::parameter_types() const { return handles(state_->callable.code().parameters()); }

std::vector<std::string> Executable::parameter_names() const { return state_->callable.parameter_names(); }

std::vector<builder::Type> Executable::result_types() const { return handles(state_->callable.code().results()); }

std::vector<Array> Executable::run(std::span<const Array> arguments) const { return run_until({}, arguments); }

std::vector<Tensor> Executable::State::run(const std::function<bool()>& stop, std::span<const Array> arguments,
                                           std::span<const Tensor> places) const {
  std::exception_ptr thrown;
  const auto poll = [&] {
    try {
      if (!stop()) return Status();
    } catch (...) {
      thrown = std::current_exception();
    }
    return error("the run was cancelled").coded(StatusCode::kCancelled);
  };
  std::vector<Tensor> tensors;
  tensors.reserve(arguments.size());
  for (const Array& argument : arguments) tensors.push_back(to_tensor(argument));
  or_throw(api::protect_donated(tensors, options.donate));
  Result<std::vector<Tensor>> results =
      callable.run(tensors, runtime::ThreadPool::shared(options.threads), stop ? Poll(poll) : Poll(), nullptr,
                   api::separate_places(places, tensors));
  if (thrown) std::rethrow_exception(thrown);
  if (!results.ok()) {
    const bool placed = results.status().diagnostics().front().span.known();
    throw placed ? builder::explain(module, results.status()) : to_error(results.status());
  }
  return *std::move(results);
}

std::vector<Array> Executable::run_until(const std::function<bool()>& stop, std::span<const Array> arguments) const {
  std::vector<Array> arrays;
  for (Tensor& result : state_->run(stop, arguments)) {
    arrays.push_back(to_array(state_->options.engine == Engine::kFast ? std::move(result) : unshared(result)));
  }
  return arrays;
}

void Executable::run(const std::vector<Array>& arguments, const std::vector<Array>& results) const {
  run_until({}, arguments, results);
}

void Executable::run_until(const std::function<bool()>& stop, std::span<const Array> arguments,
                           std::span<const Array> results) const {
  const std::vector<stablehlo::Type>& types = state_->callable.code().results();
  if (results.size() != types.size()) {
    throw Error(fmt::format("@{} has {} results, but there are places for {}", name(), types.size(), results.size()));
  }
  const auto check_place = [&](size_t i, const Shape& made) {
    if (made == shape_of(results[i])) return;
    throw Error(fmt::format("result {} of @{} is {}, but its place is {}", i, name(), to_string(made),
                            to_string(shape_of(results[i]))));
  };
  std::vector<Tensor> places;
  for (size_t i = 0; i < results.size(); ++i) {
    if (types[i].is_tensor() && types[i].is_static()) check_place(i, types[i].shape());
    if (results[i].byte_size() > 0 && Mapping::holding(results[i].data()))
      throw Error(fmt::format("the place for result {} of @{} lies in a file that is only read", i, name()));
    places.push_back(to_tensor(results[i]));
  }
  std::vector<Tensor> made = state_->run(stop, arguments, places);
  for (size_t i = 0; i < made.size(); ++i) check_place(i, made[i].shape());
  or_throw(api::deliver(std::move(made), places));
  for (size_t i = 0; i < places.size(); ++i) {
    // A place that is not aligned has had a stand-in.
    if (places[i].data() != results[i].data() && results[i].byte_size() > 0)
      std::memcpy(results[i].data(), places[i].data(), results[i].byte_size());
  }
}

}  // namespace canter
