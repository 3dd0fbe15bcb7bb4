#include "api/engine.h"

#include "api/cpu_engine.h"
#include "pjrt/client/client.h"
#include "reference/interpreter.h"

namespace canter::api {
namespace {

class ReferenceCode final : public Code {
 public:
  ReferenceCode(const Engine::Request& request, std::shared_ptr<RandomKeys> keys)
      : module_(request.module), entry_(request.entry), keys_(std::move(keys)) {}

  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, const RunOptions& options) const override {
    return reference::run(module_, entry_, arguments, options.poll, keys_.get());
  }

 private:
  const stablehlo::Module& module_;
  stablehlo::Function entry_;
  std::shared_ptr<RandomKeys> keys_;
};

class ReferenceEngine final : public Engine {
 public:
  explicit ReferenceEngine(std::shared_ptr<RandomKeys> keys) : keys_(std::move(keys)) {}

  bool keeps_module() const override { return true; }
  Result<std::unique_ptr<const Code>> compile(const Request& request) const override {
    return std::unique_ptr<const Code>(std::make_unique<ReferenceCode>(request, keys_));
  }

 private:
  std::shared_ptr<RandomKeys> keys_;
};

class PluginCode final : public Code {
 public:
  explicit PluginCode(std::shared_ptr<const pjrt::PluginProgram> program) : program_(std::move(program)) {}

  Result<std::vector<Tensor>> run(std::span<const Tensor> arguments, const RunOptions&) const override {
    return program_->run(arguments);
  }

 private:
  std::shared_ptr<const pjrt::PluginProgram> program_;
};

class PluginEngine final : public Engine {
 public:
  explicit PluginEngine(const pjrt::Plugin& plugin) : plugin_(plugin) {}

  Result<std::unique_ptr<const Code>> compile(const Request& request) const override {
    CANTER_ASSIGN(auto program, pjrt::PluginProgram::compile(plugin_, request.module, request.entry));
    return std::unique_ptr<const Code>(std::make_unique<PluginCode>(std::move(program)));
  }

 private:
  const pjrt::Plugin& plugin_;
};

}  // namespace

Result<std::unique_ptr<const Engine>> make_engine(const CompileOptions& options) {
  const bool has_plugin = !options.plugin.empty(), is_reference = options.engine == EngineKind::kReference;
  if (has_plugin && is_reference) return error("a program runs on a plugin or on the reference engine, not on both");
  if (options.exact && options.quantize_activations)
    return error("quantizing activations changes results, so it cannot be combined with exact");
  if (has_plugin && options.seed) return error("a plugin draws its own random numbers, and takes no seed");
  if (options.devices.size() > 1 && (has_plugin || is_reference))
    return error("only the fast engine runs a program on several devices");
  if (has_plugin) {
    CANTER_ASSIGN(const pjrt::Plugin* plugin, pjrt::load_plugin(options.plugin));
    return std::unique_ptr<const Engine>(std::make_unique<PluginEngine>(*plugin));
  }
  CANTER_ASSIGN(std::shared_ptr<RandomKeys> keys, RandomKeys::for_seed(options.seed));
  if (is_reference) return std::unique_ptr<const Engine>(std::make_unique<ReferenceEngine>(std::move(keys)));
  return std::unique_ptr<const Engine>(std::make_unique<CpuEngine>(options, std::move(keys)));
}

}  // namespace canter::api
