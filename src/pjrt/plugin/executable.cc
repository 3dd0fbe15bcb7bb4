#include <algorithm>
#include <mutex>

#include "pjrt/abi/element_types.h"
#include "pjrt/plugin/compiled.h"
#include "pjrt/plugin/hlo_messages.h"
#include "pjrt/plugin/layout.h"
#include "pjrt/plugin/loaded.h"
#include "pjrt/plugin/python.h"
#include "pjrt/plugin/serve.h"

namespace canter::pjrt {

// The face of a program that answers questions. It owns the arrays that the answers point to.
struct Executable {
  // A list of strings, as PJRT passes one.
  struct Strings {
    void add(std::string_view text) {
      data.push_back(text.data());
      sizes.push_back(text.size());
    }
    // An empty list is null.
    void lend_to(const char* const*& strings, const size_t*& lengths, size_t& count) const {
      lend(data, strings, count);
      lengths = sizes.data();
    }

    std::vector<const char*> data;
    std::vector<size_t> sizes;
  };

  // The answers about its parameters, or about its results.
  struct Side {
    Side(std::span<const Compiled::Array> arrays, std::span<const hlo::Sharding> given, int64_t partitions) {
      for (const Compiled::Array& array : arrays) {
        kinds.add(kMemoryKinds[array.memory]);
        layouts.push_back(&owned_layouts.emplace_back(array.shape.dims.size(), array.layout));
      }
      for (const hlo::Sharding& sharding : partitions > 1 ? given : given.first(0))
        shardings.add(owned_shardings.emplace_back(write_shardings({&sharding, 1}, partitions)));
    }

    std::deque<Layouts_MemoryLayout> owned_layouts;
    std::deque<std::string> owned_shardings;
    std::vector<Layouts_MemoryLayout*> layouts;
    Strings kinds, shardings;
  };

  Executable(std::shared_ptr<const Compiled> program, int threads)
      : compiled(std::move(program)),
        threads(threads),
        parameters(compiled->parameters, compiled->distribution.parameters, compiled->grid.partitions),
        results(compiled->results, compiled->distribution.results, compiled->grid.partitions) {
    const Result<std::shared_ptr<const Code>> code = compiled->code();
    for (const Compiled::Array& result : compiled->results) {
      const stablehlo::Type type = code.ok() ? (*code)->executable.results()[types.size()] : stablehlo::Type();
      types.push_back(to_buffer_type(result.shape.type));
      ranks.push_back(result.shape.rank());
      for (int d = 0; d < result.shape.rank(); ++d)
        dims.push_back(!code.ok() || type.is_static() ? result.shape.dims[d] : type.size(d).limit());
    }
  }

  std::shared_ptr<const Compiled> compiled;
  int threads;
  Side parameters, results;
  std::vector<Buffer_Type> types;
  std::vector<int64_t> dims;
  std::vector<size_t> ranks;

  // These are empty until they are asked for.
  std::mutex mutex;
  std::vector<NamedValue> costs;
  std::string optimized;
};

namespace {

constexpr std::string_view kFormat = "mlir", kHloFormat = "hlo_with_config";

Status load(Client& client, const Recipe& recipe, LoadedExecutable*& result) {
  CANTER_ASSIGN(auto compiled, Compiled::make(recipe));
  auto loaded = std::make_shared<Loaded>(client, std::move(compiled));
  CANTER_TRY(loaded->assign_devices());
  result = new LoadedExecutable{std::move(loaded)};
  return {};
}

Status compile(Client_Compile_Args& a) {
  const Program& program = *a.program;
  if (const std::string_view format(program.format, program.format_size); format != kFormat) {
    return error("Canter compiles programs in the format 'mlir', not '{}'", format);
  }
  return load(*a.client, {{program.code, program.code_size}, {a.compile_options, a.compile_options_size}},
              a.executable);
}

Status deserialize(Executable_DeserializeAndLoad_Args& a) {
  CANTER_ASSIGN(Recipe recipe, read_recipe({a.serialized_executable, a.serialized_executable_size}));
  if (has_field(a, a.overridden_serialized_compile_options_size) && a.overridden_serialized_compile_options) {
    recipe.options = {a.overridden_serialized_compile_options, a.overridden_serialized_compile_options_size};
  }
  return load(*a.client, recipe, a.loaded_executable);
}

int64_t total_bytes(std::span<const Compiled::Array> arrays) {
  int64_t bytes = 0;
  for (const Compiled::Array& array : arrays) bytes += array.shape.bytes();
  return bytes;
}

Result<api::Description> describe(const Compiled& compiled) {
  CANTER_ASSIGN(const auto code, compiled.code());
  return code->executable.describe();
}

Result<cpu::Footprint> footprint_of(const Executable& executable) {
  CANTER_ASSIGN(const auto code, executable.compiled->code());
  CANTER_ASSIGN(const std::optional<cpu::Executable> loaded, code->executable.cpu_code());
  return loaded ? loaded->footprint(executable.threads) : cpu::Footprint();
}

// The host asks for the size, and then for the bytes. Python is called without the lock, since its own may be held by
// a thread that waits for ours.
Status optimized_program(Executable& executable, Program& program) {
  const Compiled& compiled = *executable.compiled;
  std::unique_lock lock(executable.mutex);
  std::string bytes = executable.optimized;
  lock.unlock();
  if (bytes.empty()) {
    CANTER_ASSIGN(const api::Description description, describe(compiled));
    if (std::optional<std::string> module = python::encode_hlo(description.text))
      bytes = write_configured_module(*std::move(module), compiled.grid, compiled.distribution);
    lock.lock();
    executable.optimized = bytes;
  }
  lend(bytes.empty() ? kFormat : kHloFormat, program.format, program.format_size);
  if (bytes.empty() && compiled.grid.partitions == 1)
    return error("Canter gives optimized HLO only through its Python package").coded(StatusCode::kUnimplemented);
  if (bytes.empty()) bytes = compiled.outline();
  if (program.code && program.code_size < bytes.size()) return error("there is no room for {} bytes", bytes.size());
  if (program.code) std::ranges::copy(bytes, program.code);
  program.code_size = bytes.size();
  return {};
}

Status memory_stats(Executable_GetCompiledMemoryStats_Args& a) {
  const Compiled& compiled = *a.executable->compiled;
  CANTER_ASSIGN(const cpu::Footprint footprint, footprint_of(*a.executable));
  a.argument_size_in_bytes = total_bytes(compiled.parameters);
  a.output_size_in_bytes = total_bytes(compiled.results);
  a.temp_size_in_bytes = footprint.temp_bytes;
  a.generated_code_size_in_bytes = footprint.code_bytes;
  a.alias_size_in_bytes = footprint.reused_bytes;
  a.host_generated_code_size_in_bytes = a.host_argument_size_in_bytes = a.host_output_size_in_bytes = 0;
  a.host_alias_size_in_bytes = a.host_temp_size_in_bytes = 0;
  const int64_t total =
      a.argument_size_in_bytes + a.output_size_in_bytes - a.alias_size_in_bytes + a.temp_size_in_bytes;
  for (int64_t* field :
       {&a.peak_memory_in_bytes, &a.total_size_in_bytes, &a.total_allocation_bytes, &a.peak_unpadded_heap_bytes}) {
    if (has_field(a, *field)) *field = total;
  }
  if (has_field(a, a.indefinite_allocations)) a.indefinite_allocations = 0;
  return {};
}

Status cost_analysis(Executable_GetCostAnalysis_Args& a) {
  Executable& executable = *a.executable;
  CANTER_ASSIGN(const api::Description description, describe(*executable.compiled));
  const std::lock_guard lock(executable.mutex);
  if (executable.costs.empty()) {
    const auto [flops, transcendentals, bytes] = description.cost;
    const std::pair<std::string_view, double> figures[] = {
        {"flops", flops}, {"transcendentals", transcendentals}, {"bytes accessed", bytes}};
    for (const auto& [name, figure] : figures) {
      executable.costs.push_back({.head = {sizeof(NamedValue)},
                                  .name = name.data(),
                                  .name_size = name.size(),
                                  .type = NamedValue_Type::kFloat,
                                  .float_value = static_cast<float>(figure),
                                  .value_size = 1});
    }
  }
  lend(executable.costs, a.properties, a.num_properties);
  return {};
}

void serve_questions(Api& api) {
  serve(api.Executable_Destroy, [](auto& a) { delete a.executable; });
  serve(api.Executable_Name,
        [](auto& a) { lend(a.executable->compiled->name, a.executable_name, a.executable_name_size); });
  serve(api.Executable_NumReplicas, [](auto& a) { a.num_replicas = a.executable->compiled->grid.replicas; });
  serve(api.Executable_NumPartitions, [](auto& a) { a.num_partitions = a.executable->compiled->grid.partitions; });
  serve(api.Executable_OptimizedProgram, [](auto& a) { return optimized_program(*a.executable, *a.program); });
  serve(api.Executable_NumOutputs, [](auto& a) { a.num_outputs = a.executable->types.size(); });
  serve(api.Executable_OutputElementTypes,
        [](auto& a) { lend(a.executable->types, a.output_types, a.num_output_types); });
  serve(api.Executable_OutputDimensions, [](auto& a) {
    lend(a.executable->ranks, a.dim_sizes, a.num_outputs);
    a.dims = a.executable->dims.data();
  });
  serve(api.Executable_OutputMemoryKinds,
        [](auto& a) { a.executable->results.kinds.lend_to(a.memory_kinds, a.memory_kind_sizes, a.num_outputs); });
  serve(api.Executable_ParameterMemoryKinds,
        [](auto& a) { a.executable->parameters.kinds.lend_to(a.memory_kinds, a.memory_kind_sizes, a.num_parameters); });
  serve(api.Executable_Fingerprint, [](auto& a) {
    lend(a.executable->compiled->fingerprint, a.executable_fingerprint, a.executable_fingerprint_size);
  });
  serve(api.Executable_GetCompileOptions, [](auto& a) {
    give(a.executable->compiled->options, a.serialized_bytes, a.serialized_bytes_size, a.serialized_compile_options,
         a.serialized_compile_options_deleter);
  });
  // JAX's profiler asks, and takes no error for an answer. PJRT's word for an unknown size is -1.
  serve(api.Executable_SizeOfGeneratedCodeInBytes, [](auto& a) {
    const Result<cpu::Footprint> footprint = footprint_of(*a.executable);
    a.size_in_bytes = footprint.ok() ? footprint->code_bytes : -1;
  });
  serve(api.Executable_GetCostAnalysis, [](auto& a) { return cost_analysis(a); });
  serve(api.Executable_GetCompiledMemoryStats, [](auto& a) { return memory_stats(a); });
  serve(api.Executable_Serialize, [](auto& a) -> Status {
    const Compiled& compiled = *a.executable->compiled;
    CANTER_ASSIGN(const auto code, compiled.code());
    give(write_recipe({code->source.bytes(), compiled.options, code->partitioner->answers()}), a.serialized_bytes,
         a.serialized_bytes_size, a.serialized_executable, a.serialized_executable_deleter);
    return {};
  });
}

void serve_loaded(Api& api) {
  serve(api.LoadedExecutable_Execute, [](auto& a) { return a.executable->loaded->execute(a); });
  serve(api.LoadedExecutable_Destroy, [](auto& a) { delete a.executable; });
  serve(api.LoadedExecutable_Delete, [](auto& a) { a.executable->loaded->compiled->release(); });
  serve(api.LoadedExecutable_IsDeleted, [](auto& a) { a.is_deleted = !a.executable->loaded->compiled->code().ok(); });
  serve(api.LoadedExecutable_GetExecutable, [](auto& a) {
    const Loaded& loaded = *a.loaded_executable->loaded;
    a.executable = new Executable(loaded.compiled, loaded.client.pool.threads());
  });
  serve(api.LoadedExecutable_Fingerprint, [](auto& a) {
    lend(a.executable->loaded->compiled->fingerprint, a.executable_fingerprint, a.executable_fingerprint_size);
  });
  serve(api.LoadedExecutable_AddressableDevices,
        [](auto& a) { lend(a.executable->loaded->local_devices, a.addressable_devices, a.num_addressable_devices); });
  serve(api.LoadedExecutable_AddressableDeviceLogicalIds, [](auto& a) {
    lend(a.executable->loaded->local_places, a.addressable_device_logical_ids, a.num_addressable_device_logical_ids);
  });
  serve(api.LoadedExecutable_GetDeviceAssignment, [](auto& a) {
    const Loaded& loaded = *a.executable->loaded;
    give(write_device_assignment(loaded.compiled->grid, loaded.ids), a.serialized_bytes, a.serialized_bytes_size,
         a.serialized_device_assignment, a.serialized_device_assignment_deleter);
  });
}

}  // namespace

void serve_executables(Api& api, Layouts_Extension& layouts, Shardings_Extension& shardings) {
  serve(api.Client_Compile, [](auto& a) { return compile(a); });
  serve(api.Executable_DeserializeAndLoad, [](auto& a) { return deserialize(a); });
  serve_loaded(api);
  serve_questions(api);
  serve(layouts.Layouts_Executable_GetParameterLayouts,
        [](auto& a) { lend(a.executable->parameters.layouts, a.layouts, a.num_parameters); });
  serve(layouts.Layouts_Executable_GetOutputLayouts,
        [](auto& a) { lend(a.executable->results.layouts, a.layouts, a.num_outputs); });
  serve(shardings.Shardings_Executable_ParameterShardings,
        [](auto& a) { a.executable->parameters.shardings.lend_to(a.shardings, a.sharding_sizes, a.num_parameters); });
  serve(shardings.Shardings_Executable_OutputShardings,
        [](auto& a) { a.executable->results.shardings.lend_to(a.shardings, a.sharding_sizes, a.num_outputs); });
}

}  // namespace canter::pjrt
