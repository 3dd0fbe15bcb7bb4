#include "cpu/plan/buffers.h"

#include <map>

namespace canter::cpu {
namespace {

// Whether much of the work that gains from a thread of its own lies off the longest chain of it. A loop, a sort or a
// running total may be serial, however long. A matmul or a generated kernel may be too small to share.
bool has_independent_work(const TaskList& list) {
  constexpr int64_t kWeightOfSerial = 4, kLeastKernelBytes = 16 << 10, kLeastShare = 4;
  std::vector<int64_t> chain_to(list.arrays.size());
  int64_t total = 0, longest = 0;
  for (const Task& task : list.tasks) {
    const hlo::Op op = task.node->op;
    const bool may_be_serial =
        op == hlo::Op::kWhile || op == hlo::Op::kSort || op == hlo::Op::kReduceWindow || is_collective(op);
    const int64_t weight =
        may_be_serial ? kWeightOfSerial : task.matmul || task.node.shape().bytes() >= kLeastKernelBytes;
    int64_t chain = 0;
    for (const Location input : task.inputs) chain = std::max(chain, chain_to[input.array]);
    for (const Location input : task.starts_as) chain = std::max(chain, chain_to[input.array]);
    for (const ArrayId output : task.outputs) {
      if (output != kNoArray) chain_to[output] = chain + weight;
    }
    total += weight;
    longest = std::max(longest, chain + weight);
  }
  return total - longest >= std::max(kWeightOfSerial, total / kLeastShare);
}

// A step that is given the memory of an earlier array must wait for that array's readers. So small ranges are kept
// until a number of bytes have been given up after them, which is also the most that this adds to the peak.
void delay_reuse(std::span<LiveRange> ranges, int end) {
  constexpr int64_t kKeptBytes = 256 << 10;
  std::vector<LiveRange*> small;
  for (LiveRange& range : ranges) {
    if (range.bytes <= kKeptBytes / 2) small.push_back(&range);
  }
  std::ranges::sort(small, {}, [](LiveRange* range) { return std::pair(range->last, range); });
  int64_t kept = 0;
  auto oldest = small.begin();
  for (const LiveRange* range : small) {
    for (kept += range->bytes; kept > kKeptBytes; kept -= (*oldest++)->bytes) (*oldest)->last = range->last;
  }
  for (; oldest != small.end(); ++oldest) (*oldest)->last = end;
}

}  // namespace

BufferId add_buffer(Program& program, Buffer buffer) {
  program.buffers.push_back(std::move(buffer));
  return program.buffers.size() - 1;
}

Step copy_step(Ref to, Ref from, int64_t bytes) { return {Copy{bytes}, {writing(to), reading(from)}, {"copy"}}; }

BufferPlan::BufferPlan(const TaskList& list, const std::vector<Group>& groups, const Interface& interface,
                       Program& program)
    : list_(list),
      interface_(interface),
      program_(program),
      end_(groups.size()),
      last_use_(list.arrays.size(), -1),
      refs_(list.arrays.size()),
      slot_of_(list.arrays.size(), -1) {
  for (int time = 0; time < end_; ++time) {
    for (const uint32_t i : groups[time].tasks) {
      for (const Location input : list.tasks[i].inputs) last_use_[input.array] = time;
      for (const Location input : list.tasks[i].starts_as) last_use_[input.array] = time;
    }
  }
  for (const Location root : list.roots) last_use_[root.array] = end_;
  // A swept graph begins with its parameters, and so do the arrays.
  for (int i = 0; i < interface.parameters.size(); ++i) {
    refs_[i] = interface.parameters[i];
    slots_.push_back({Slot::Kind::kBorrowed, refs_[i], {list.arrays[i].bytes, 0, last_use_[i]}});
    slot_of_[i] = i;
  }
  for (const int64_t i : interface.donated) slots_[i].kind = Slot::Kind::kDonated;
  for (size_t i = 0; i < interface.results.size(); ++i) {
    if (const auto parameter = interface.replaced_by(i)) {
      slots_[*parameter].kind = Slot::Kind::kState;
      slots_[*parameter].state = i;
    }
  }
}

Buffer BufferPlan::buffer_for(ArrayId array, Buffer::Kind kind, Ref within) const {
  const Array& held = list_.arrays[array];
  return {.kind = kind, .bytes = held.bytes, .within = within, .shape = held.shape, .origin = origin_of(held.node)};
}

Ref BufferPlan::ref(Location at) {
  Ref& base = refs_[at.array];
  if (base.buffer == kNoBuffer) {
    base = {add_buffer(program_, buffer_for(at.array, Buffer::Kind::kConstant))};
    program_.constants.emplace_back(base.buffer, list_.arrays[at.array].node->as<Tensor>());
    slot_of_[at.array] = slots_.size();
    slots_.push_back({Slot::Kind::kBorrowed, base});
  }
  return {base.buffer, base.offset + at.offset};
}

bool BufferPlan::is_loop_invariant(ArrayId array) const {
  const hlo::Value x = list_.arrays[array].node;
  return interface_.is_loop_step &&
         (x.is(hlo::Op::kConstant) || (x.is(hlo::Op::kParameter) && !interface_.results[x->position()]));
}

BufferId BufferPlan::add_slot(Buffer buffer, int first, int last) {
  const LiveRange range{buffer.bytes, first, last};
  slots_.push_back({Slot::Kind::kLocal, {add_buffer(program_, std::move(buffer))}, range});
  return slots_.back().ref.buffer;
}

void BufferPlan::allocate(ArrayId array) {
  slot_of_[array] = slots_.size();
  refs_[array] = {add_slot(buffer_for(array, Buffer::Kind::kTemporary), now_, std::max(now_, last_use_[array]))};
}

bool BufferPlan::try_take_over(ArrayId array, Location dying, bool is_update) {
  const int index = slot_of_[dying.array];
  if (index < 0 || !dies_now(dying.array) || list_.arrays[dying.array].bytes != list_.arrays[array].bytes) return false;
  Slot& slot = slots_[index];
  // Only the next value of a loop's state may take the state's memory. Any other array there would force a copy.
  const bool is_welcome = slot.kind == Slot::Kind::kState && (is_update || list_.roots[slot.state].array == array);
  if (slot.kind != Slot::Kind::kLocal && slot.kind != Slot::Kind::kDonated && !is_welcome) return false;
  slot_of_[array] = index;
  refs_[array] = {add_buffer(program_, buffer_for(array, Buffer::Kind::kAlias, slot.ref))};
  last_use_[dying.array] = -1;  // No other output may take it too.
  slot.range.last = std::max(now_, last_use_[array]);
  return true;
}

// A result goes into donated memory only where that takes no extra copy: it is there already, or that memory is idle
// from before the result is written.
std::vector<std::optional<int>> BufferPlan::find_donors() {
  std::vector<std::optional<int>> donors(interface_.results.size());
  if (interface_.donated.empty()) return donors;
  std::multimap<std::pair<int64_t, int>, int> idle;  // By size, and by the last time at which it is busy.
  for (const int64_t i : interface_.donated) {
    if (const LiveRange& range = slots_[i].range; range.last < end_)
      idle.emplace(std::pair(range.bytes, range.last), i);
  }
  std::vector<bool> is_spoken_for(slots_.size());
  for (size_t i = 0; i < donors.size(); ++i) {
    const int64_t bytes = list_.root_bytes[i];
    const int index = slot_of_[list_.roots[i].array];
    const bool is_whole = index >= 0 && slots_[index].range.bytes == bytes && !is_spoken_for[index];
    if (is_whole) is_spoken_for[index] = true;
    if (is_whole && slots_[index].kind == Slot::Kind::kDonated) {
      donors[i] = index;
    } else {
      const int written = is_whole && slots_[index].kind == Slot::Kind::kLocal ? slots_[index].range.first : end_;
      auto latest = idle.lower_bound({bytes, written});
      if (latest == idle.begin() || std::prev(latest)->first.first != bytes) continue;
      --latest;
      donors[i] = latest->second;
      idle.erase(latest);
    }
    program_.buffers[*interface_.results[i]].within = interface_.parameters[*donors[i]];
  }
  return donors;
}

void BufferPlan::deliver_roots(Block& block) {
  now_ = end_;
  const std::vector<std::optional<int>> donors = find_donors();
  Steps copies;
  hosts_.resize(interface_.results.size());
  for (size_t i = 0; i < interface_.results.size(); ++i) {
    const int64_t bytes = list_.root_bytes[i];
    if (!interface_.results[i] || bytes == 0) continue;
    const Ref to{*interface_.results[i]};
    Ref from = ref(list_.roots[i]);
    const int index = slot_of_[list_.roots[i].array];
    Slot& source = slots_[index];
    const std::optional<int> state = interface_.replaced_by(i);
    const bool starts_idle = !state && !donors[i];
    const bool can_merge = source.kind == Slot::Kind::kLocal && source.range.bytes == bytes &&
                           (state ? slots_[*state].range.last : -1) < source.range.first;
    if (can_merge) {
      source.kind = Slot::Kind::kMerged;
      program_.buffers[source.ref.buffer].kind = Buffer::Kind::kAlias;
      program_.buffers[source.ref.buffer].within = to;
      if (starts_idle) hosts_[i] = {bytes, source.range.first};
    }
    if (can_merge || state == index || donors[i] == index) {
      block.handovers.push_back({from.buffer, to.buffer});
      continue;
    }
    if (source.kind == Slot::Kind::kState) {
      // Another copy may be about to overwrite it.
      const Ref saved{temporary(bytes)};
      block.steps.push_back(copy_step(saved, from, bytes));
      from = saved;
    }
    copies.push_back(copy_step(to, from, bytes));
    if (starts_idle) hosts_[i] = {bytes, end_};
  }
  std::ranges::move(copies, std::back_inserter(block.steps));
}

BufferId BufferPlan::pack_temporaries(bool keeps_apart) {
  const BufferId arena = add_buffer(program_, {Buffer::Kind::kArena});
  if (keeps_apart) return arena;
  std::erase_if(slots_, [](const Slot& slot) { return slot.kind != Slot::Kind::kLocal; });
  std::vector<LiveRange> ranges;
  for (const Slot& slot : slots_) ranges.push_back(slot.range);
  if (has_independent_work(list_)) delay_reuse(ranges, end_);
  program_.buffers[arena].bytes = pack(ranges, hosts_);
  for (size_t i = 0; i < ranges.size(); ++i) {
    const LiveRange& range = ranges[i];
    program_.buffers[slots_[i].ref.buffer].within = {
        range.host == LiveRange::kArena ? arena : *interface_.results[range.host], range.offset};
  }
  return arena;
}

}  // namespace canter::cpu
