#include "cpu/executable.h"

#include <atomic>
#include <cstdio>

#include "base/memory.h"
#include "cpu/explanation.h"
#include "cpu/kernels/fft_lines.h"
#include "cpu/lowering/rules.h"
#include "cpu/plan/fusion.h"
#include "cpu/plan/planner.h"
#include "runtime/allocator.h"

namespace canter::cpu {
namespace {

// The FFT is the one kernel whose plan grows with its arrays: it makes its tables while it is compiled.
// `bytes` adds up those of the FFTs so far.
Status check_room_for_tables(const hlo::Graph& graph, int64_t& bytes) {
  // Bluestein's algorithm has a chirp, its padded spectrum, and a temporary to compute that.
  constexpr int kBluesteinRows = 5;
  for (const hlo::NodeId id : graph.ids()) {
    const hlo::Node& node = graph[id];
    for (const hlo::Graph& body : node.bodies) CANTER_TRY(check_room_for_tables(body, bytes));
    if (node.op != hlo::Op::kFft) continue;
    for (const int64_t length : node.dims) {
      const int64_t row = 2 * length * byte_width(real_type(node.shape.type));
      const int rows = length == 0 || has_small_factors(length) ? 1 : kBluesteinRows;
      for (int i = 0; i < rows; ++i) bytes = add_bytes(bytes, row);
      CANTER_TRY(check_memory("planning the FFTs up to this one", bytes).at(node.span));
    }
  }
  return {};
}

}  // namespace

// The first storages are the parameters, and then the results.
struct Executable::Program {
  std::vector<Shape> parameters, results;
  Code code;
  StorageTable storage;
  GraphPlan plan;
  ScratchSize scratch;
  int64_t result_bytes = 0;   // Of those that no input holds.
  bool is_forbidden = false;  // `build` failed since the system would not execute the code.

  int64_t temp_bytes(int threads) const { return plan.arena_bytes + scratch.total(threads); }

  // Plans a lowered module, and generates its code for `isa`.
  Status build(const hlo::Module& module, const CompileOptions& options, Isa isa, hlo::Pipeline& pipeline) {
    const hlo::Graph& graph = module.entry();
    const bool dumps = static_cast<bool>(options.passes.dump);
    storage.allocate_apart = options.allocate_apart;
    Interface interface{.donated = options.donated};
    for (const hlo::NodeId id : graph.parameters()) {
      parameters.push_back(graph[id].shape);
      interface.parameters.push_back({storage.add()});
    }
    for (const hlo::NodeId id : graph.roots) {
      results.push_back(graph[id].shape);
      interface.results.emplace_back(storage.add());
    }
    CodeBuilder builder(isa, dumps);
    std::string listing;
    CANTER_ASSIGN(plan, plan_graph(graph, interface, {options, builder, storage, dumps ? &listing : nullptr}));
    Result<Code> finished = builder.finish();
    is_forbidden = finished.status().code() == StatusCode::kFailedPrecondition;
    CANTER_ASSIGN(code, std::move(finished));
    CANTER_TRY(pipeline.dump("schedule.txt", listing));
    CANTER_TRY(pipeline.dump("kernels.vir", builder.listing()));
    if (dumps) CANTER_TRY(pipeline.dump("code.bin", builder.instructions()));
    if (options.perf_map) {
      CANTER_TRY(builder.write_perf_map(code, module.name.empty() ? module.functions[0].name : module.name));
    }
    storage.flatten();
    scratch = scratch_for(plan.steps);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!plan.donors[i]) result_bytes = add_bytes(result_bytes, results[i].bytes());
    }
    return {};
  }

  Result<std::shared_ptr<std::byte>> allocate(int64_t bytes) const {
    return storage.allocate_apart ? storage.allocate_apart(bytes) : runtime::allocate(bytes);
  }

  Status check_room(int64_t devices, const runtime::ThreadPool& pool) const {
    const int64_t each = add_bytes(result_bytes, temp_bytes(pool.threads()));
    int64_t total = 0;
    for (int64_t i = 0; i < devices; ++i) total = add_bytes(total, each);
    return runtime::check_room("the program", total);
  }

  // What one device needs for one run.
  struct Memory {
    SmallVector<uintptr_t, 64> addresses;  // By storage.
    std::vector<Tensor> results;
    std::shared_ptr<std::byte> temporaries;
  };

  Status bind(std::span<const Tensor> inputs, const runtime::ThreadPool& pool, Memory& memory) const {
    memory.addresses.resize(storage.size());
    for (size_t i = 0; i < inputs.size(); ++i) memory.addresses[i] = reinterpret_cast<uintptr_t>(inputs[i].data());
    memory.results.reserve(results.size());
    for (size_t i = 0; i < results.size(); ++i) {
      if (const std::optional<int> donor = plan.donors[i]) {
        memory.results.push_back(inputs[*donor].viewed_as(results[i]));
        continue;
      }
      CANTER_ASSIGN(auto bytes, allocate(results[i].bytes()));
      memory.addresses[inputs.size() + i] = reinterpret_cast<uintptr_t>(bytes.get());
      memory.results.emplace_back(results[i], std::move(bytes));
    }
    CANTER_ASSIGN(memory.temporaries, allocate(temp_bytes(pool.threads())));
    memory.addresses[plan.arena] = reinterpret_cast<uintptr_t>(memory.temporaries.get());
    storage.locate(memory.addresses);
    return {};
  }

  Frame frame(const Memory& memory, runtime::ThreadPool& pool, Watch& watch, int64_t device) const {
    return {memory.addresses.data(), code, {&pool, memory.temporaries.get() + plan.arena_bytes}, watch, device};
  }
};

Result<Executable> Executable::compile(hlo::Module module, const CompileOptions& options) {
  const bool dumps = static_cast<bool>(options.passes.dump);
  hlo::Pipeline pipeline(module, options.passes);
  CANTER_TRY(pipeline.dump("input", module));
  CANTER_TRY(pipeline.run(hlo::optimization_passes()));
  CANTER_TRY(pipeline.run(lowering_passes()));
  const hlo::Graph& graph = module.entry();
  int64_t table_bytes = 0;
  CANTER_TRY(check_room_for_tables(graph, table_bytes));
  if (dumps || options.inspect) {
    const hlo::Module fused{module.name, {{module.functions[0].name, outline_fusions(graph)}}};
    CANTER_TRY(pipeline.dump("fusion", fused));
    if (options.inspect) options.inspect(fused);
  }

  // The kernel library needs no executable memory, and keeps its instruction set.
  static std::atomic<bool> must_interpret = false;
  auto program = std::make_shared<Program>();
  Status built = program->build(module, options, must_interpret ? Isa::kPortable : options.isa, pipeline);
  if (program->is_forbidden) {
    if (!must_interpret.exchange(true)) {
      std::fprintf(stderr, "canter: warning: %s; using the slower portable evaluator\n", built.message().c_str());
    }
    if (options.explanation) *options.explanation = {};
    program = std::make_shared<Program>();
    built = program->build(module, options, Isa::kPortable, pipeline);
  }
  CANTER_TRY(built);

  Executable executable;
  executable.program_ = std::move(program);
  return executable;
}

const std::vector<Shape>& Executable::parameters() const { return program_->parameters; }

const std::vector<Shape>& Executable::results() const { return program_->results; }

Footprint Executable::footprint(int threads) const {
  Footprint footprint{program_->temp_bytes(threads), program_->code.bytes()};
  for (size_t i = 0; i < results().size(); ++i) {
    if (program_->plan.donors[i]) footprint.reused_bytes += results()[i].bytes();
  }
  return footprint;
}

Status Executable::check(std::span<const Tensor> inputs) const {
  if (inputs.size() != parameters().size()) {
    return error("the program takes {} inputs, but {} were given", parameters().size(), inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].shape() != parameters()[i]) {
      return error("input {} must be {}, but is {}", i, to_string(parameters()[i]), to_string(inputs[i].shape()));
    }
  }
  return {};
}

Result<std::vector<Tensor>> Executable::run(std::span<const Tensor> inputs, runtime::ThreadPool& pool,
                                            const Poll& poll) const {
  CANTER_TRY(check(inputs));
  CANTER_TRY(program_->check_room(1, pool));
  Program::Memory memory;
  CANTER_TRY(program_->bind(inputs, pool, memory));
  Watch watch(poll);
  const Frame frame = program_->frame(memory, pool, watch, 0);
  CANTER_TRY(watch.check());
  CANTER_TRY(run_steps(program_->plan.steps, frame));
  return std::move(memory.results);
}

Result<DeviceArrays> Executable::run(const DeviceArrays& inputs, const LocalDevices& devices, runtime::ThreadPool& pool,
                                     const Poll& poll) const {
  CANTER_TRY(program_->check_room(std::ssize(inputs), pool));
  Watch watch(poll);
  std::vector<Program::Memory> memories(inputs.size());
  std::vector<Frame> frames;
  std::vector<bool> is_here(devices.in_all);
  for (size_t i = 0; i < inputs.size(); ++i) {
    CANTER_TRY(check(inputs[i]));
    CANTER_TRY(program_->bind(inputs[i], pool, memories[i]));
    frames.push_back(program_->frame(memories[i], pool, watch, devices.numbers[i]));
    is_here[devices.numbers[i]] = true;
  }
  Team team{{}, is_here, devices.collectives};
  for (const Frame& frame : frames) team.frames.push_back(&frame);
  CANTER_TRY(run_together(program_->plan.steps, team));
  CANTER_TRY(watch.outcome());
  DeviceArrays results;
  for (Program::Memory& memory : memories) results.push_back(std::move(memory.results));
  return results;
}

}  // namespace canter::cpu
