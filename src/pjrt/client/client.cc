#include "pjrt/client/client.h"

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <numeric>

#include "base/file.h"
#include "pjrt/abi/element_types.h"
#include "pjrt/client/flat_module.h"
#include "stablehlo/artifact.h"
#include "stablehlo/tuples.h"

namespace canter::pjrt {
namespace {

using stablehlo::Version;

// The slots and fields in use have been where they are since this version, which is also the oldest that jaxlib takes.
constexpr int kOldestMinorVersion = 29;
// A CompileOptionsProto whose build options (3) ask for one replica (4) of one partition (5).
constexpr std::string_view kCompileOptions = "\x1A\x04\x20\x01\x28\x01";

template <typename Args>
Args sized(Args args) {
  args.head.struct_size = sizeof args;
  return args;
}

}  // namespace

class Plugin {
 public:
  const Api* api = nullptr;
  std::string name;
  Client* client = nullptr;
  Device* device = nullptr;
  std::optional<Version> version;  // The newest release of StableHLO that it reads, if it says.

  // Gives back the arguments, with the results among them.
  template <typename Args>
  Result<Args> call(Error* (*function)(Args*), std::type_identity_t<Args> args) const {
    if (!function) return error("the plugin {} lacks a function that every client needs", name);
    args = sized(args);
    try {
      CANTER_TRY(take(function(&args)));
    } catch (const std::exception& thrown) {
      // The ABI forbids this, but XLA's plugin lets the exceptions of the standard library out.
      return error("the plugin {} failed: {}", name, thrown.what());
    }
    return args;
  }

  // An owner that calls `destroy`, whose arguments are the handle alone.
  template <typename Handle, typename Args>
  std::shared_ptr<Handle> own(Handle* handle, Error* (*destroy)(Args*)) const {
    return {handle, [this, destroy](Handle* held) {
              if (held) static_cast<void>(call(destroy, {{}, held}));
            }};
  }

  Status await(Event* event) const {
    const std::shared_ptr<Event> owner = own(event, api->Event_Destroy);
    return event ? call(api->Event_Await, {.event = event}).status() : Status();
  }

  Result<std::shared_ptr<Buffer>> to_device(const Tensor& tensor) const {
    CANTER_ASSIGN(const auto made, call(api->Client_BufferFromHostBuffer,
                                        {.client = client,
                                         .data = tensor.data(),
                                         .type = to_buffer_type(tensor.type()),
                                         .dims = tensor.dims().data(),
                                         .num_dims = tensor.dims().size(),
                                         .host_buffer_semantics = HostBufferSemantics::kImmutableUntilTransferCompletes,
                                         .device = device}));
    std::shared_ptr<Buffer> buffer = own(made.buffer, api->Buffer_Destroy);
    CANTER_TRY(await(made.done_with_host_buffer));
    return buffer;
  }

  // A device may keep an array in any layout, so this asks for row-major order.
  Result<Tensor> to_host(Buffer* buffer, const Shape& shape) const {
    CANTER_ASSIGN(Tensor tensor, Tensor::allocate(shape));
    std::vector<int64_t> minor_to_major(shape.rank());
    std::iota(minor_to_major.rbegin(), minor_to_major.rend(), 0);
    auto layout = sized(
        Buffer_MemoryLayout{.tiled = sized(Buffer_MemoryLayout_Tiled{.minor_to_major = minor_to_major.data(),
                                                                     .minor_to_major_size = minor_to_major.size()}),
                            .type = Buffer_MemoryLayout_Type::kTiled});
    Buffer_ToHostBuffer_Args copy{
        .src = buffer, .host_layout = &layout, .dst = tensor.data(), .dst_size = tensor.bytes().size()};
    CANTER_ASSIGN(copy, call(api->Buffer_ToHostBuffer, copy));
    CANTER_TRY(await(copy.event));
    // A Tensor keeps the spare bits of a narrow element at zero, and PJRT leaves them open.
    if (const int bits = bit_width(shape.type); bits < 8) {
      for (std::byte& element : std::span(tensor.data(), tensor.bytes().size())) element &= std::byte((1 << bits) - 1);
    }
    return tensor;
  }

 private:
  Status take(Error* failure) const {
    if (!failure) return {};
    auto text = sized(Error_Message_Args{.error = failure});
    api->Error_Message(&text);
    const Status status = error("the plugin {} failed: {}", name, std::string_view(text.message, text.message_size));
    auto destroyed = sized(Error_Destroy_Args{.error = failure});
    api->Error_Destroy(&destroyed);
    return status;
  }
};

namespace {

Result<const Api*> open_library(const std::string& path) {
  if (!path_exists(path)) return error("the plugin {} does not exist", path);
  // A bare name would be sought among the system's libraries.
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) return error("{} is not a PJRT plugin, which is a shared library: {}", path, dlerror());
  const auto get_api = reinterpret_cast<const Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const Api* api = get_api ? get_api() : nullptr;
  if (!api) return error("{} is not a PJRT plugin: it has no function GetPjrtApi that gives a table", path);
  const Api_Version& version = api->pjrt_api_version;
  if (version.major_version != kMajorVersion || version.minor_version < kOldestMinorVersion) {
    return error("the plugin {} is for PJRT {}.{}, but Canter needs {}.{} or a later minor version", path,
                 version.major_version, version.minor_version, kMajorVersion, kOldestMinorVersion);
  }
  return api;
}

std::optional<Version> reported_version(std::span<const NamedValue> attributes) {
  for (const NamedValue& value : attributes) {
    if (std::string_view(value.name, value.name_size) != "stablehlo_current_version") continue;
    if (value.type != NamedValue_Type::kInt64List || value.value_size < 2) break;
    return Version{static_cast<uint32_t>(value.int64_array_value[0]),
                   static_cast<uint32_t>(value.int64_array_value[1])};
  }
  return std::nullopt;
}

Status connect(Plugin& plugin) {
  const Api& api = *plugin.api;
  CANTER_TRY(plugin.call(api.Plugin_Initialize, {}).status());
  CANTER_ASSIGN(const auto attributes, plugin.call(api.Plugin_Attributes, {}));
  plugin.version = reported_version({attributes.attributes, attributes.num_attributes});
  CANTER_ASSIGN(const auto created, plugin.call(api.Client_Create, {}));
  plugin.client = created.client;
  CANTER_ASSIGN(const auto devices, plugin.call(api.Client_AddressableDevices, {.client = plugin.client}));
  if (devices.num_addressable_devices == 0) return error("the plugin {} has no device", plugin.name);
  plugin.device = devices.addressable_devices[0];
  return {};
}

}  // namespace

Result<const Plugin*> load_plugin(const std::string& path) {
  CANTER_ASSIGN(const Api* api, open_library(path));
  // Never destroyed: a plugin's threads may outlive static destructors.
  static auto& known = *new std::map<const Api*, Plugin>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (!known.contains(api)) {
    Plugin plugin{api, path};
    CANTER_TRY(connect(plugin));
    known.emplace(api, std::move(plugin));
  }
  return &known.at(api);
}

Result<std::shared_ptr<const PluginProgram>> PluginProgram::compile(const Plugin& plugin,
                                                                    const stablehlo::Module& module,
                                                                    stablehlo::Function entry) {
  auto program = std::make_shared<PluginProgram>();
  program->plugin_ = &plugin;
  for (const auto types : {entry.type().inputs(), entry.type().results()}) {
    for (const stablehlo::Type type : tuple_leaves(types)) {
      if (to_buffer_type(type.element_type()) != Buffer_Type::kInvalid) continue;
      return error("PJRT has no buffers for a {}", type.text()).at(entry.op().span());
    }
  }
  for (const stablehlo::Type type : tuple_leaves(entry.type().results())) {
    program->results_.push_back(type.is_token() ? Shape{ElementType::kToken} : type.shape());
  }
  CANTER_ASSIGN(stablehlo::Module flat, flat_module(module, entry));
  const Version target = plugin.version ? std::min(*plugin.version, stablehlo::kCurrentVersion) : oldest_target(flat);
  CANTER_ASSIGN(std::string artifact, write_artifact(flat, {target}));
  constexpr std::string_view kFormat = "mlir";
  const auto code = sized(Program{{}, artifact.data(), artifact.size(), kFormat.data(), kFormat.size()});
  const Client_Compile_Args request{{}, plugin.client, &code, kCompileOptions.data(), kCompileOptions.size()};
  CANTER_ASSIGN(const auto compiled, plugin.call(plugin.api->Client_Compile, request));
  program->executable_ = plugin.own(compiled.executable, plugin.api->LoadedExecutable_Destroy);
  return program;
}

Result<std::vector<Tensor>> PluginProgram::run(std::span<const Tensor> arguments) const {
  const Plugin& plugin = *plugin_;
  std::vector<std::shared_ptr<Buffer>> owners;
  std::vector<Buffer*> inputs;
  for (const Tensor& argument : arguments) {
    if (argument.type() == ElementType::kToken) continue;
    CANTER_ASSIGN(owners.emplace_back(), plugin.to_device(argument));
    inputs.push_back(owners.back().get());
  }
  std::vector<Buffer*> outputs(results_.size());
  Buffer* const* const input_list = inputs.data();
  Buffer** const output_list = outputs.data();
  Event* done = nullptr;
  auto options = sized(ExecuteOptions{});
  const LoadedExecutable_Execute_Args request{.executable = executable_.get(),
                                              .options = &options,
                                              .argument_lists = &input_list,
                                              .num_devices = 1,
                                              .num_args = inputs.size(),
                                              .output_lists = &output_list,
                                              .device_complete_events = &done};
  CANTER_TRY(plugin.call(plugin.api->LoadedExecutable_Execute, request).status());
  for (Buffer* output : outputs) owners.push_back(plugin.own(output, plugin.api->Buffer_Destroy));
  CANTER_TRY(plugin.await(done));

  std::vector<Tensor> results(results_.size());
  auto next = outputs.begin();
  for (size_t i = 0; i < results.size(); ++i) {
    if (results_[i].type == ElementType::kToken) continue;
    CANTER_ASSIGN(results[i], plugin.to_host(*next++, results_[i]));
  }
  return results;
}

}  // namespace canter::pjrt
