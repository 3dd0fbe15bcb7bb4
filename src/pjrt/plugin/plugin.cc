// The function table, and the library's one symbol.
#include <array>

#include "pjrt/plugin/python.h"
#include "pjrt/plugin/serve.h"
#include "stablehlo/version.h"

namespace canter::pjrt {
namespace {

// Without this, JAX would pick a version of StableHLO that moves with its own releases.
std::span<const NamedValue> attributes() {
  static constexpr std::string_view kName = "stablehlo_current_version";
  static const std::array<int64_t, 3> version = {stablehlo::kCurrentVersion.major, stablehlo::kCurrentVersion.minor,
                                                 stablehlo::kCurrentVersion.patch};
  static const NamedValue value{.head = {sizeof value},
                                .name = kName.data(),
                                .name_size = kName.size(),
                                .type = NamedValue_Type::kInt64List,
                                .int64_array_value = version.data(),
                                .value_size = version.size()};
  return {&value, 1};
}

// Puts an empty table into the chain.
template <typename Extension>
Extension& add_extension(Api& api) {
  static Extension extension{{sizeof extension, Extension::kType, api.head.extension_start}};
  api.head.extension_start = &extension.base;
  return extension;
}

Api make_api() {
  Api api{{sizeof api}, {{sizeof(Api_Version)}, kMajorVersion, kMinorVersion}};
#define CANTER_PJRT_FUNCTION(name)                                                         \
  api.name = [](name##_Args*) {                                                            \
    return new Error(Error_Code::kUnimplemented, "Canter does not implement PJRT_" #name); \
  };
#include "pjrt/abi/functions.def"

  serve(api.Plugin_Initialize, [](auto&) {});
  serve(api.Plugin_Attributes, [](auto& a) { lend(attributes(), a.attributes, a.num_attributes); });
  serve_errors(api);
  serve_events(api);
  serve_clients(api);
  serve_buffers(api);
  serve_transfers(api, add_extension<CrossHostTransfers_Extension>(api));
  auto& layouts = add_extension<Layouts_Extension>(api);
  serve_layouts(layouts);
  serve_executables(api, layouts, add_extension<Shardings_Extension>(api));
  serve_handlers(api, add_extension<Gpu_Custom_Call>(api), add_extension<FFI_Extension>(api));
  serve_partitioners(add_extension<Custom_Partitioner_Extension>(api));
  serve_profiler(api, add_extension<Profiler_Extension>(api));
  python::serve_package(add_extension<PackageExtension>(api));
  return api;
}

}  // namespace
}  // namespace canter::pjrt

extern "C" [[gnu::visibility("default")]] const canter::pjrt::Api* GetPjrtApi() {
  static const canter::pjrt::Api api = canter::pjrt::make_api();
  return &api;
}
