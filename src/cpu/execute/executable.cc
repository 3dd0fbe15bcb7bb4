#include "cpu/execute/executable.h"

#include <atomic>

#include "base/memory.h"
#include "cpu/execute/frame.h"
#include "cpu/execute/packed_weights.h"
#include "runtime/allocator.h"

namespace canter::cpu {
namespace {

constexpr bool kOneDevice[] = {true};

}  // namespace

class Executable::Loaded {
 public:
  // What one device needs for one run.
  struct Memory {
    SmallVector<uintptr_t, 64> addresses;  // By buffer.
    std::vector<Tensor> results;
    std::shared_ptr<std::byte> arena;  // With the scratch after it.
    std::vector<std::shared_ptr<std::byte>> apart;

    void put(BufferId root, const std::byte* at) { addresses[root] = reinterpret_cast<uintptr_t>(at); }
  };

  // By array of the prelude.
  using Kept = std::vector<std::shared_ptr<std::byte>>;

  Loaded(Program given, const LoadOptions& options)
      : program(std::move(given)), facts(find_facts(program)), allocate_(options.allocate) {
    main_ = {program.buffers[program.arena].bytes, facts.main_scratch, program.arena};
    if (const Program::Prelude& first = program.prelude; !first.kept.empty()) {
      prelude_ = {program.buffers[first.arena].bytes, facts.prelude_scratch, first.arena};
      for (const BufferId kept : first.kept) kept_bytes += program.buffers[kept].bytes;
    }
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

  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() { delete kept_.load(); }

  int64_t temp_bytes(int threads) const {
    return add_bytes(kept_bytes, std::max(main_.bytes(threads), prelude_.bytes(threads)));
  }

  // Runs the prelude, unless an earlier run has. First runs that overlap each do so rather than wait: a wait could not
  // end if the other run were this thread's own, which is polling, or had been left behind by a fork.
  Status prepare(runtime::ThreadPool& pool, Watch& watch) const {
    if (program.prelude.kept.empty() || kept_.load(std::memory_order_acquire)) return {};
    const std::span<const Step> steps = program.prelude.block.steps, packs = steps.last(program.prelude.packs);
    auto kept = std::make_unique<Kept>(program.prelude.kept.size() - packs.size());
    int64_t new_bytes = kept_bytes;
    for (const Step& pack : packs) {
      const std::optional<PackedWeightKey> key = key_of(pack);
      if (kept->emplace_back(key ? find_packed_weight(*key) : nullptr)) new_bytes -= pack.as<Pack>()->bytes();
    }
    CANTER_TRY(runtime::check_room("the program", add_bytes(new_bytes, prelude_.bytes(pool.threads()))));
    std::vector<bool> is_new;
    for (size_t i = 0; i < kept->size(); ++i) {
      is_new.push_back(!(*kept)[i]);
      if (!is_new[i]) continue;
      CANTER_ASSIGN((*kept)[i], allocate(program.buffers[program.prelude.kept[i]].bytes));
    }
    Memory memory;
    memory.addresses.resize(roots_.size());
    CANTER_TRY(bind_the_rest(prelude_, kept.get(), pool, memory));
    const Frame alone = frame(prelude_, memory, pool, 0);
    const Run run{facts.steps, watch, nullptr, kOneDevice, runtime::in_process_collectives()};
    CANTER_TRY(run_steps(steps.first(steps.size() - packs.size()), run, {&alone}));
    for (size_t i = kept->size() - packs.size(); const Step& pack : packs) {
      std::shared_ptr<std::byte>& packed = (*kept)[i];
      if (!is_new[i++]) continue;
      CANTER_TRY(run_steps({&pack, 1}, run, {&alone}));
      if (std::optional<PackedWeightKey> key = key_of(pack)) packed = share_packed_weight(*std::move(key), packed);
    }
    const Kept* none = nullptr;
    const Kept* const made = kept.release();
    if (!kept_.compare_exchange_strong(none, made, std::memory_order_acq_rel)) delete made;
    return {};
  }

  Status check_room(int64_t devices, const runtime::ThreadPool& pool) const {
    const int64_t each = add_bytes(result_bytes_, main_.bytes(pool.threads()));
    int64_t total = 0;
    for (int64_t i = 0; i < devices; ++i) total = add_bytes(total, each);
    return runtime::check_room("the program", total);
  }

  Status bind(std::span<const Tensor> inputs, const runtime::ThreadPool& pool, Memory& memory,
              std::span<const Tensor> places = {}) const {
    memory.addresses.resize(roots_.size());
    for (size_t i = 0; i < inputs.size(); ++i) memory.put(program.inputs[i], inputs[i].data());
    memory.results.reserve(program.results.size());
    for (const BufferId result : program.results) {
      const Shape& shape = program.buffers[result].shape;
      if (const BufferId donor = roots_[result].buffer; donor != result) {
        memory.results.push_back(
            inputs[std::ranges::lower_bound(program.inputs, donor) - program.inputs.begin()].viewed_as(shape));
        continue;
      }
      if (const size_t i = memory.results.size();
          i < places.size() && places[i].shape() == shape && shape.bytes() > 0) {
        memory.put(result, memory.results.emplace_back(places[i]).data());
        continue;
      }
      CANTER_ASSIGN(auto bytes, allocate(shape.bytes()));
      memory.put(result, bytes.get());
      memory.results.emplace_back(shape, std::move(bytes));
    }
    return bind_the_rest(main_, kept_.load(std::memory_order_acquire), pool, memory);
  }

  Frame frame(const Memory& memory, runtime::ThreadPool& pool, int64_t device) const {
    return frame(main_, memory, pool, device);
  }

  const Program program;
  const ProgramFacts facts;
  const bool stays_on_caller = is_best_on_one_thread(program);
  Code code;
  int64_t reused_bytes = 0, kept_bytes = 0;

 private:
  // The temporary memory of the main block, or of the prelude.
  struct Room {
    int64_t arena_bytes = 0;
    ScratchSize scratch;
    BufferId arena = kNoBuffer;

    int64_t bytes(int threads) const { return arena_bytes + scratch.total(threads); }
  };

  // Nothing if it packs a result of this program's own prelude.
  std::optional<PackedWeightKey> key_of(const Step& pack) const {
    const Ref source = pack.operands[1].at;
    const auto constant =
        std::ranges::lower_bound(program.constants, source.buffer, {}, &std::pair<BufferId, Tensor>::first);
    if (constant == program.constants.end() || constant->first != source.buffer) return std::nullopt;
    return PackedWeightKey{constant->second, source.offset, pack.as<Pack>()->describe()};
  }

  // All but the inputs and the results.
  Status bind_the_rest(const Room& room, const Kept* kept, const runtime::ThreadPool& pool, Memory& memory) const {
    for (const auto& [buffer, literal] : program.constants) memory.put(buffer, literal.data());
    for (size_t i = 0; kept && i < kept->size(); ++i) memory.put(program.prelude.kept[i], (*kept)[i].get());
    for (const BufferId temporary : apart_) {
      CANTER_ASSIGN(memory.apart.emplace_back(), allocate(round_up(program.buffers[temporary].bytes, kCacheLine)));
      memory.put(temporary, memory.apart.back().get());
    }
    CANTER_ASSIGN(memory.arena, allocate(room.bytes(pool.threads())));
    memory.put(room.arena, memory.arena.get());
    for (size_t i = 0; i < roots_.size(); ++i)
      memory.addresses[i] = memory.addresses[roots_[i].buffer] + roots_[i].offset;
    return {};
  }

  Frame frame(const Room& room, const Memory& memory, runtime::ThreadPool& pool, int64_t device) const {
    return {program, code, memory.addresses.data(), {&pool, memory.arena.get() + room.arena_bytes}, device};
  }

  Result<std::shared_ptr<std::byte>> allocate(int64_t bytes) const {
    return allocate_ ? allocate_(bytes) : runtime::allocate(bytes);
  }

  decltype(LoadOptions::allocate) allocate_;
  std::vector<Ref> roots_;       // By buffer.
  std::vector<BufferId> apart_;  // The temporaries that lie in no arena.
  Room main_, prelude_;
  mutable std::atomic<const Kept*> kept_ = nullptr;  // Set once, and owned.
  int64_t result_bytes_ = 0;                         // Of those that no input holds.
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
  return {loaded_->temp_bytes(threads), loaded_->code.bytes(), loaded_->reused_bytes, loaded_->kept_bytes};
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
                                            Timings* timings, std::span<const Tensor> places) const {
  CANTER_TRY(check(inputs));
  Watch watch(poll);
  CANTER_TRY(loaded_->prepare(pool, watch));
  runtime::ThreadPool& used = loaded_->stays_on_caller ? runtime::ThreadPool::shared(1) : pool;
  CANTER_TRY(loaded_->check_room(1, used));
  Loaded::Memory memory;
  CANTER_TRY(loaded_->bind(inputs, used, memory, places));
  const Frame frame = loaded_->frame(memory, used, 0);
  const Run run{loaded_->facts.steps, watch, timings, kOneDevice, runtime::in_process_collectives()};
  CANTER_TRY(run_steps(loaded_->program.main.steps, run, {&frame}));
  return std::move(memory.results);
}

Result<DeviceArrays> Executable::run(const DeviceArrays& inputs, const LocalDevices& devices, runtime::ThreadPool& pool,
                                     const Poll& poll, Timings* timings) const {
  Watch watch(poll);
  CANTER_TRY(loaded_->prepare(pool, watch));
  CANTER_TRY(loaded_->check_room(std::ssize(inputs), pool));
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
  CANTER_TRY(run_steps(loaded_->program.main.steps,
                       {loaded_->facts.steps, watch, timings, is_here, devices.collectives}, team));
  DeviceArrays results;
  for (Loaded::Memory& memory : memories) results.push_back(std::move(memory.results));
  return results;
}

}  // namespace canter::cpu
