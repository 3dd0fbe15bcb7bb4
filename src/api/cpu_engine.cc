#include "api/cpu_engine.h"

#include "base/file.h"
#include "cpu/compile.h"
#include "hostcalls/custom_calls.h"
#include "hostcalls/ffi/services.h"
#include "translate/ingest.h"

namespace canter::api {
namespace {

ffi::RunScope scope_for_handlers(hlo::DeviceGrid grid, const RunOptions& options) {
  static const ffi::HostData kNothing;
  return {options.pool, grid.replicas, grid.partitions, options.host ? *options.host : kNothing};
}

Result<cpu::CompileOptions> back_end_options(const CompileOptions& options, const std::shared_ptr<RandomKeys>& keys) {
  cpu::CompileOptions result{
      .passes = {.exact = options.exact},
      .quantizes_activations = options.quantize_activations,
      .resolve_custom_call = [keys](hlo::Value call) { return hostcalls::resolve_custom_call(call, keys); },
      .describes = options.describes};
  CANTER_ASSIGN(result.isa, cpu::selected_isa());
  // Devices share the blocks that are cut from whole arrays.
  if (options.devices.size() == 1 || options.host) result.donated = options.donated;
  const char* perf_map = std::getenv("CANTER_PERF_MAP");
  result.load.perf_map = perf_map && *perf_map && std::string_view(perf_map) != "0";
  if (!options.dump_directory.empty()) {
    if (!options.dump_isa.empty()) {
      CANTER_ASSIGN(result.dumped_isa, cpu::isa_named(options.dump_isa));
    }
    CANTER_TRY(make_directories(options.dump_directory));
    result.passes.dump = [&options](std::string_view file_name, std::string_view text) {
      return write_file(join_path(options.dump_directory, file_name), text);
    };
  }
  return result;
}

}  // namespace

Result<std::vector<Tensor>> CpuCode::run(std::span<const Tensor> arguments, const RunOptions& options) const {
  if (grid_.size() == 1) {
    const ffi::RunScope scope = scope_for_handlers(grid_, options);
    return executable.run(arguments, options.pool, options.poll, options.timings, options.places);
  }
  CANTER_ASSIGN(const DeviceArrays blocks, split(arguments, distribution.parameters, grid_));
  const Dims numbers = iota_dims(grid_.size());
  CANTER_ASSIGN(const DeviceArrays results,
                run(blocks, {numbers, grid_.size(), runtime::in_process_collectives()}, options));
  return assemble(results, distribution.results, grid_);
}

Result<DeviceArrays> CpuCode::run(const DeviceArrays& blocks, const cpu::LocalDevices& devices,
                                  const RunOptions& options) const {
  const ffi::RunScope scope = scope_for_handlers(grid_, options);
  return executable.run(blocks, devices, options.pool, options.poll, options.timings);
}

Result<hlo::Module> CpuEngine::ingest(const Request& request, hlo::Distribution& distribution) const {
  const translate::IngestOptions how{options_.constants_at_run_time};
  if (options_.devices.size() == 1) return translate::ingest(request.module, request.entry, how);
  CANTER_ASSIGN(translate::ShardedModule whole,
                translate::ingest_sharded(request.module, request.entry, request.original, options_.devices, how));
  fit_to_caller(whole.signature, options_.host);
  CANTER_ASSIGN(distribution, hlo::partition(whole.module, options_.devices, whole.signature, options_.partition_call));
  return std::move(whole.module);
}

Result<std::unique_ptr<const Code>> CpuEngine::compile(const Request& request) const {
  CANTER_ASSIGN(cpu::CompileOptions back_end, back_end_options(options_, keys_));
  back_end.inspect = request.inspect;
  if (request.is_stage) back_end.donated.clear();
  hlo::Distribution distribution;
  CANTER_ASSIGN(hlo::Module graph, ingest(request, distribution));
  CANTER_ASSIGN(cpu::Executable executable, cpu::compile(std::move(graph), back_end));
  return std::unique_ptr<const Code>(
      std::make_unique<CpuCode>(std::move(executable), std::move(distribution), options_.devices));
}

}  // namespace canter::api
