#include "cpu/execute/executable.h"

#include "base/memory.h"
#include "cpu/execute/frame.h"
#include "runtime/allocator.h"

namespace canter::cpu {

class Executable::Loaded {
 public:
  // What one device needs for one run.
  struct Memory {
    SmallVector<uintptr_t, 64> addresses;  // By buffer.
    std::vector<Tensor> results;
    std::shared_ptr<std::byte> arena;  // With the scratch after it.
    std::vector<std::shared_ptr<std::byte>> apart;
  };

  Loaded(Program given, const LoadOptions& options) : program(std::move(given)), allocate_(options.allocate) {
    scratch_ = scratch_for(program, program.main.steps);
    roots_.reserve(program.buffers.size());
    for (BufferId id = 0; id < program.buffers.size(); ++id) {
      roots_.push_back(program.root_of(id));
      if (program.buffers[id].kind == Buffer::Kind::kTemporary && roots_[id].buffer == id) apart_.push_back(id);
    }
    for (const BufferId result : program.results) {
      int64_t& total = roots_[result].buffer == result ? result_bytes_ : reused_bytes;
      total = add_bytes(total, program.buffers[result].bytes);
    }
  }

  int64_t temp_bytes(int threads) const { return arena_bytes() + scratch_.total(threads); }

  Status check_room(int64_t devices, const runtime::ThreadPool& pool) const {
    const int64_t each = add_bytes(result_bytes_, temp_bytes(pool.threads()));
    int64_t total = 0;
    for (int64_t i = 0; i < devices; ++i) total = add_bytes(total, each);
    return runtime::check_room("the program", total);
  }

  Status bind(std::span<const Tensor> inputs, const runtime::ThreadPool& pool, Memory& memory) const {
    const auto put = [&](BufferId root, const std::byte* at) {
      memory.addresses[root] = reinterpret_cast<uintptr_t>(at);
    };
    memory.addresses.resize(roots_.size());
    for (size_t i = 0; i < inputs.size(); ++i) put(program.inputs[i], inputs[i].data());
    for (const auto& [buffer, literal] : program.constants) put(buffer, literal.data());
    memory.results.reserve(program.results.size());
    for (const BufferId result : program.results) {
      const Shape& shape = program.buffers[result].shape;
      if (const BufferId donor = roots_[result].buffer; donor != result) {
        memory.results.push_back(
            inputs[std::ranges::lower_bound(program.inputs, donor) - program.inputs.begin()].viewed_as(shape));
        continue;
      }
      CANTER_ASSIGN(auto bytes, allocate(shape.bytes()));
      put(result, bytes.get());
      memory.results.emplace_back(shape, std::move(bytes));
    }
    for (const BufferId temporary : apart_) {
      CANTER_ASSIGN(memory.apart.emplace_back(), allocate(round_up(program.buffers[temporary].bytes, kCacheLine)));
      put(temporary, memory.apart.back().get());
    }
    CANTER_ASSIGN(memory.arena, allocate(temp_bytes(pool.threads())));
    put(program.arena, memory.arena.get());
    for (size_t i = 0; i < roots_.size(); ++i)
      memory.addresses[i] = memory.addresses[roots_[i].buffer] + roots_[i].offset;
    return {};
  }

  Frame frame(const Memory& memory, runtime::ThreadPool& pool, int64_t device) const {
    return {program, code, memory.addresses.data(), {&pool, memory.arena.get() + arena_bytes()}, device};
  }

  const Program program;
  Code code;
  int64_t reused_bytes = 0;

 private:
  int64_t arena_bytes() const { return program.buffers[program.arena].bytes; }

  Result<std::shared_ptr<std::byte>> allocate(int64_t bytes) const {
    return allocate_ ? allocate_(bytes) : runtime::allocate(bytes);
  }

  decltype(LoadOptions::allocate) allocate_;
  std::vector<Ref> roots_;       // By buffer.
  std::vector<BufferId> apart_;  // The temporaries that lie in no arena.
  ScratchSize scratch_;
  int64_t result_bytes_ = 0;  // Of those that no input holds.
};

Result<Executable> Executable::load(Program program, const LoadOptions& options) {
  auto loaded = std::make_shared<Loaded>(std::move(program), options);
  CANTER_ASSIGN(loaded->code, Code::load(loaded->program));
  if (options.perf_map) CANTER_TRY(loaded->code.write_perf_map(loaded->program));
  Executable executable;
  executable.loaded_ = std::move(loaded);
  return executable;
}

const Program& Executable::program() const { return loaded_->program; }

Footprint Executable::footprint(int threads) const {
  return {loaded_->temp_bytes(threads), loaded_->code.bytes(), loaded_->reused_bytes};
}

Status Executable::check(std::span<const Tensor> inputs) const {
  const Program& program = loaded_->program;
  if (inputs.size() != program.inputs.size())
    return error("the program takes {} inputs, but {} were given", program.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const Shape& wanted = program.buffers[program.inputs[i]].shape; inputs[i].shape() != wanted)
      return error("input {} must be {}, but is {}", i, to_string(wanted), to_string(inputs[i].shape()));
  }
  return {};
}

Result<std::vector<Tensor>> Executable::run(std::span<const Tensor> inputs, runtime::ThreadPool& pool, const Poll& poll,
                                            Timings* timings) const {
  CANTER_TRY(check(inputs));
  CANTER_TRY(loaded_->check_room(1, pool));
  Loaded::Memory memory;
  CANTER_TRY(loaded_->bind(inputs, pool, memory));
  Watch watch(poll);
  const Frame frame = loaded_->frame(memory, pool, 0);
  constexpr bool kIsHere[] = {true};
  CANTER_TRY(run_program({watch, timings, kIsHere, runtime::in_process_collectives()}, {&frame}));
  return std::move(memory.results);
}

Result<DeviceArrays> Executable::run(const DeviceArrays& inputs, const LocalDevices& devices, runtime::ThreadPool& pool,
                                     const Poll& poll, Timings* timings) const {
  CANTER_TRY(loaded_->check_room(std::ssize(inputs), pool));
  Watch watch(poll);
  std::vector<Loaded::Memory> memories(inputs.size());
  std::vector<Frame> frames;
  SmallVector<bool, 64> is_here(devices.in_all);
  for (size_t i = 0; i < inputs.size(); ++i) {
    CANTER_TRY(check(inputs[i]));
    CANTER_TRY(loaded_->bind(inputs[i], pool, memories[i]));
    frames.push_back(loaded_->frame(memories[i], pool, devices.numbers[i]));
    is_here[devices.numbers[i]] = true;
  }
  Team team;
  for (const Frame& frame : frames) team.push_back(&frame);
  CANTER_TRY(run_program({watch, timings, is_here, devices.collectives}, team));
  DeviceArrays results;
  for (Loaded::Memory& memory : memories) results.push_back(std::move(memory.results));
  return results;
}

}  // namespace canter::cpu
