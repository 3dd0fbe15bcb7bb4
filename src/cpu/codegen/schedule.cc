#include "cpu/codegen/schedule.h"

#include <bit>
#include <cmath>

#include "base/accumulation.h"
#include "base/floor_div.h"
#include "base/shape.h"
#include "cpu/codegen/packing.h"
#include "cpu/vir/scalars.h"

namespace canter::cpu {
namespace {

using vir::Id;
using vir::Inst;
using vir::kNoId;
using vir::Op;
using Kind = Nest::Loop::Kind;
using LoopSet = Schedule::LoopSet;

// Enough for 8 threads to even out their shares.
constexpr int64_t kWantedUnits = 64;
// Unrolling stops at so many copies, which hide the latency of an addition, and at a body of so many instructions,
// which still fits the cache of decoded instructions.
constexpr int64_t kMaxUnroll = 4;
constexpr int kMaxUnrolledInsts = 1200;
// An emitter keeps two registers for itself, and unrolling leaves two more for constants.
constexpr int kReservedRegisters = 4;
// A CPU has about this many vector instructions waiting at once.
constexpr int kMinLongChainInsts = 48;
// Unrolling is worth its compile time if each instruction runs so often, in a kernel that runs once and in a loop.
constexpr double kMinRunsToUnroll = 100, kMinRunsToUnrollInLoop = 8;
constexpr int kScalarLanes = 4;  // The narrowest registers of x86. A machine may have fewer of 64 bits.

template <typename Fn>
void for_each_affine(Nest& nest, Fn fn) {
  for (Affine& affine : nest.affines) fn(affine);
  for (Nest::Access& access : nest.accesses) fn(access.offset);
}

// Merges loop i + 1 into loop i if every index steps through both as through one.
bool try_merge(Nest& nest, size_t i) {
  const Nest::Loop outer = nest.loops[i];
  Nest::Loop& inner = nest.loops[i + 1];
  if (!can_merge(nest, i)) return false;
  for_each_affine(nest, [&](Affine& a) { a.plus(outer.index, -a.scale_of(outer.index)); });
  inner.extent *= outer.extent;
  nest.ranges[inner.index].high = inner.extent - 1;
  nest.loops.erase(nest.loops.begin() + static_cast<ptrdiff_t>(i));
  return true;
}

// Returns how many loops the rows now take. A row may have become several steps of a single loop.
int merge_loops(Nest& nest, Cut cut) {
  int row_loops = cut.rows ? *count_row_loops(nest, cut.rows) : 0;
  for (int i = static_cast<int>(nest.loops.size()) - 1; i-- > 0;) {
    if (i + 1 != row_loops && try_merge(nest, i) && i < row_loops) --row_loops;
  }
  if (row_loops == 1 && nest.loops.size() > 1 && !cut.columns) try_merge(nest, 0);
  return row_loops;
}

const Affine* index_in(const Nest& nest, const Inst& inst) {
  if (inst.op == Op::kAffine) return &nest.affines[inst.imm];
  return inst.op == Op::kRead || inst.op == Op::kWrite ? &nest.accesses[inst.imm].offset : nullptr;
}

template <typename Fn>
void for_each_input(const Nest& nest, const Inst& inst, Fn fn) {
  for (const Id operand : inst.in) {
    if (operand != kNoId) fn(operand);
  }
  if (const Affine* index = index_in(nest, inst)) {
    for (const Affine::Term term : index->terms) fn(term.atom);
  }
}

void find_dependences(const Nest& nest, Schedule& s) {
  const std::vector<Inst>& insts = nest.body.insts;
  s.live.resize(insts.size());
  for (Id id = insts.size(); id-- > 0;) {
    if (has_effect(insts[id].op)) s.live[id] = true;
    if (insts[id].op == Op::kWrite) s.writes.push_back(id);
    if (s.live[id]) for_each_input(nest, insts[id], [&](Id input) { s.live[input] = true; });
  }

  s.depends_on.resize(insts.size());
  LoopSet outer = 0;
  const LoopSet all = (LoopSet{1} << nest.loops.size()) - 1;
  for (size_t i = 0; i < nest.loops.size(); ++i) {
    s.depends_on[nest.loops[i].index] = LoopSet{1} << i;
    if (!nest.loops[i].reduces()) outer |= LoopSet{1} << i;
  }
  for (Id id = 0; id < insts.size(); ++id) {
    const Inst& inst = insts[id];
    LoopSet& set = s.depends_on[id];
    for_each_input(nest, inst, [&](Id input) { set |= s.depends_on[input]; });
    if (inst.op == Op::kTotal) set = outer | Schedule::kAfterReduction;
    if (inst.op == Op::kWrite) set |= outer;
    const bool reads_own_writes = inst.op == Op::kRead && nest.accesses[inst.imm].reads_own_writes;
    if (inst.op == Op::kAccumulator || reads_own_writes) set = all;
  }
}

// Sets the lanes for a choice of the vector loop.
void choose_lanes(const Nest& nest, Schedule& s, const Machine& machine) {
  const std::vector<Inst>& insts = nest.body.insts;
  std::vector<bool> is_scalar(insts.size());
  bool has_wide_scalars = false, has_wide_vectors = false;
  for (Id id = 0; id < insts.size() && !has_wide_vectors; ++id) {
    const Inst& inst = insts[id];
    if (!s.live[id]) continue;
    const bool has_operands =
        inst.op == Op::kRead || std::ranges::all_of(inst.in, [&](Id x) { return x == kNoId || is_scalar[x]; });
    is_scalar[id] = !s.varies(id) && (inst.type == vir::Type::kIndex ? inst.op != Op::kFirstLane || has_operands
                                                                     : has_operands && has_scalar_form(inst));
    if ((is_wide(inst.type) || is_wide(inst.operand)) && inst.op != Op::kConstant)
      (is_scalar[id] && !machine.is_interpreted ? has_wide_scalars : has_wide_vectors) = true;
  }
  s.has_scalars = has_wide_scalars && !has_wide_vectors;
  s.lanes = machine.lanes(has_wide_vectors ? 8 : 4);
}

// The cost of an instruction on a whole vector, leaving aside how memory is addressed.
Cost arithmetic_cost(const Nest& nest, const Inst& inst, int lanes) {
  if (inst.op == Op::kCall && !inst.is_rare_call())
    return cost::kCall * (nest.body.calls[inst.imm].is_vector ? 1 : lanes);
  if (inst.op == Op::kDiv || inst.op == Op::kSqrt) return cost::kDivision;
  return inst.op == Op::kLoopIndex || vir::is_given(inst.op) ? 0 : cost::kSimple;
}

// The cost of one vector's worth of an instruction, or infinity if it cannot be vectorized this way.
Cost cost_of(const Nest& nest, const Schedule& s, Id id, const Machine& machine) {
  const Inst& inst = nest.body.insts[id];
  const Affine* index = index_in(nest, inst);
  if (index && inst.op != Op::kAffine && !s.varies(id))
    return cost::kAccess * (inst.op == Op::kWrite && inst.in[1] != kNoId ? 2 : 1);
  if (!index || !s.varies(id)) return arithmetic_cost(nest, inst, s.lanes);

  const Id lane_index = nest.loops[s.vector_loop].index;
  const bool is_irregular = std::ranges::any_of(
      index->terms, [&](Affine::Term term) { return term.atom != lane_index && s.varies(term.atom); });
  const int64_t stride = index->scale_of(lane_index);
  // Indices that differ between lanes are computed in 32 bits.
  const Interval range = range_of(*index, nest.ranges);
  const bool is_huge = std::max(-range.low, range.high) > INT32_MAX / 2;
  if (is_huge && (is_irregular || inst.op == Op::kAffine || std::abs(stride) > INT32_MAX / vir::kMaxLanes))
    return INFINITY;
  if (inst.op == Op::kAffine) return 2 * cost::kSimple;

  const int parts = inst.op == Op::kWrite && inst.in[1] != kNoId ? 2 : 1;
  if (!is_irregular && (stride == parts || stride == 0)) return cost::kAccess * parts * parts;
  const bool is_guarded = inst.in[2] != kNoId;
  if (inst.op == Op::kWrite && !is_irregular && !interleaved_writes(nest, s, id).empty())
    return (cost::kAccess + 3 * cost::kSimple) * parts;
  if (!is_irregular && is_done_by_permutes(nest.accesses[inst.imm], stride, s.lanes, machine) &&
      (inst.op == Op::kRead || (!is_guarded && parts == 1))) {
    if (inst.op == Op::kRead && !is_guarded && std::abs(stride) == 2) return 2 * cost::kAccess;
    // Each vector that it spans is accessed and permuted, and may need a mask.
    const Cost each = cost::kAccess + (is_guarded || inst.op == Op::kWrite ? 3 : 1) * cost::kSimple;
    return each * static_cast<double>(std::abs(stride)) + cost::kSimple;
  }
  // AVX2 and NEON move such elements one by one, which is quick while several share a cache line.
  const bool is_near =
      !is_irregular && size_of(inst.memory) >= 4 && std::abs(stride) * size_of(inst.memory) <= kCacheLine;
  if (is_near && !is_guarded && !machine.has(kMaskedStores)) return cost::kAccess * parts * s.lanes;
  // A running total with a row in each lane took 10 times as long as a scalar one where the rows lie a multiple of 1
  // KiB apart, so that their cache lines evict each other. So it did with long rows, of which a tile has too few.
  constexpr int64_t kConflictingBytes = 1 << 10, kLongRowBytes = 6 << 10;
  constexpr Cost kBadScatter = 4 * cost::kLaneStore;
  const int64_t apart = std::abs(stride) * size_of(inst.memory);
  const bool is_running_total = nest.loops.back().reduces() && index->scale_of(nest.loops.back().index) != 0;
  const bool is_bad = is_running_total && (apart % kConflictingBytes == 0 || apart >= kLongRowBytes);
  // No instruction set scatters narrow elements. The loop over the lanes takes about a nanosecond for each.
  const Cost store = is_bad ? kBadScatter : size_of(inst.memory) < 4 ? 2 * cost::kLaneStore : cost::kLaneStore;
  return (inst.op == Op::kRead ? cost::kLaneLoad : store) * parts * s.lanes;
}

Cost total_cost(const Nest& nest, const Schedule& s, const Machine& machine) {
  SmallVector<double, 8> runs{1};  // How often the code inside i loops runs.
  Cost total = 0;
  for (int i = 0; i < nest.loops.size(); ++i) {
    const int64_t extent = nest.loops[i].extent;
    total += runs.back() * cost::kLoopStart;
    runs.push_back(runs.back() * static_cast<double>(i == s.vector_loop ? ceil_div(extent, s.lanes) : extent));
  }
  for (Id id = 0; id < nest.body.insts.size(); ++id) {
    if (!s.live[id]) continue;
    const double count = runs[std::bit_width(s.depends_on[id] & ~Schedule::kAfterReduction)];
    total += count * cost_of(nest, s, id, machine);
    const bool spans_lanes = s.vector_loop != Schedule::kScalar && nest.loops[s.vector_loop].reduces();
    if (nest.body.insts[id].op == Op::kTotal && spans_lanes) total += count * cost::kAcrossLanes;
    // A lone accumulator waits for its own last step.
    if (nest.body.insts[id].op == Op::kAssign && s.vector_loop == Schedule::kScalar) total += count * cost::kLatency;
  }
  return total;
}

// In cycles, among the instructions that differ between lanes.
int longest_chain(const Nest& nest, const Schedule& s) {
  std::vector<int> ready(nest.body.insts.size());
  for (Id id = 0; id < ready.size(); ++id) {
    const Inst& inst = nest.body.insts[id];
    if (!s.live[id] || !s.varies(id)) continue;
    for_each_input(nest, inst, [&](Id input) { ready[id] = std::max(ready[id], ready[input]); });
    const bool is_slow = class_of(inst.op) == vir::OpClass::kArithmetic && is_float(inst.type);
    ready[id] += static_cast<int>(inst.op == Op::kDiv || inst.op == Op::kSqrt ? 3 * cost::kLatency
                                  : is_slow                                   ? cost::kLatency
                                                                              : cost::kSimple);
  }
  return std::ranges::max(ready);
}

// As many copies as the registers hold, so that long chains of dependent instructions overlap.
int choose_unroll(const Nest& nest, const Schedule& s, const Machine& machine, Cost total, bool is_repeated) {
  const std::vector<Inst>& insts = nest.body.insts;
  std::vector<bool> seen(insts.size());
  int live = 0;
  int most = 1;
  int count = 0;
  for (Id id = insts.size(); id-- > 0;) {
    if (!s.live[id] || !s.varies(id)) continue;
    if (insts[id].op == Op::kCall && !insts[id].is_rare_call()) return 1;
    ++count;
    live -= seen[id];
    for_each_input(nest, insts[id], [&](Id input) {
      if (!s.varies(input) || seen[input] || insts[input].op == Op::kLoopIndex) return;
      seen[input] = true;
      most = std::max(most, ++live);
    });
  }
  // The CPU cannot look from one step of a long chain into the next, so copies are worth spilling for.
  const bool waits =
      count > kMinLongChainInsts && 2 * longest_chain(nest, s) > count && most < machine.vector_registers;
  const bool accumulates = nest.loops.back().reduces();
  const int64_t vectors = ceil_div(nest.loops[s.vector_loop].extent, s.lanes);
  int64_t unroll =
      std::min<int64_t>({kMaxUnroll, waits ? kMaxUnroll : (machine.vector_registers - kReservedRegisters) / most,
                         kMaxUnrolledInsts / count, vectors});
  if (total < (is_repeated ? kMinRunsToUnrollInLoop : kMinRunsToUnroll) * count && !accumulates) unroll = 1;
  return static_cast<int>(std::bit_floor<uint64_t>(std::max<int64_t>(unroll, 1)));
}

void choose_partition(const Nest& nest, Schedule& s, Cost total) {
  if (total < cost::kLeastShared) return;
  int64_t rows = 1;
  while (s.row_loops < nest.loops.size() && s.row_loops != s.vector_loop && rows < kWantedUnits &&
         nest.loops[s.row_loops].kind == Kind::kParallel) {
    rows *= nest.loops[s.row_loops++].extent;
  }
  s.partition.units = rows;
  if (s.vector_loop == Schedule::kScalar || nest.loops[s.vector_loop].kind != Kind::kParallel) return;
  const int64_t step = s.lanes * s.unroll;
  const int64_t extent = nest.loops[s.vector_loop].extent;
  if (rows >= kWantedUnits / 4 || rows >= extent / step) return;
  s.row_loops = 0;
  s.range_is_on_vector_loop = true;
  s.partition = {extent, step};
}

int64_t steps_of(const Nest& nest, const Schedule& s, int loop) {
  return ceil_div(nest.loops[loop].extent, loop == s.vector_loop ? s.lanes * s.unroll : 1);
}

Schedule::Pause choose_flush(const Nest& nest, const Schedule& s) {
  if (!nest.combiner || nest.combiner->op != hlo::Op::kAdd || !is_float(real_type(nest.combiner->type))) return {};
  int64_t room = kMaxShortAccumulation;
  for (int i = static_cast<int>(nest.loops.size()) - 1; i >= 0 && nest.loops[i].reduces(); --i) {
    if (steps_of(nest, s, i) > room) return {i, room};
    room /= steps_of(nest, s, i);
  }
  return {};
}

// The innermost loop that takes too long to run in one go.
Schedule::Pause choose_stop_check(const Nest& nest, const Schedule& s, Cost total) {
  Schedule::Pause check;
  for (int i = 0; i < nest.loops.size(); ++i) {
    // The row loops are run as one.
    if (total <= cost::kBetweenStopChecks && (check.loop < 0 || i >= s.row_loops)) break;
    total /= static_cast<double>(steps_of(nest, s, i));
    check = {i, 1 + static_cast<int64_t>(cost::kBetweenStopChecks / total)};
  }
  if (check.loop == s.flush.loop) check.steps = round_up(check.steps, s.flush.steps);
  return check;
}

}  // namespace

bool is_done_by_permutes(const Nest::Access& access, int64_t stride, int lanes, const Machine& machine) {
  if (access.is_write && (stride < 0 || !machine.has(kMaskedStores))) return false;
  const int longest = std::max(3 * lanes / 4, std::min(machine.lanes(8), 4));
  return !machine.is_interpreted && std::abs(stride) <= longest && access.size <= INT32_MAX / 4;
}

SmallVector<Id, 8> interleaved_writes(const Nest& nest, const Schedule& s, Id id) {
  const Inst& write = nest.body.insts[id];
  const Nest::Access& own = nest.accesses[write.imm];
  const int64_t stride = own.offset.scale_of(nest.loops[s.vector_loop].index), parts = write.in[1] == kNoId ? 1 : 2;
  if (stride <= parts || stride > kMaxInterleaved || stride % parts != 0) return {};
  SmallVector<Id, 8> group(stride / parts, kNoId);
  const int64_t first = floor_div(own.offset.constant, stride) * stride;
  for (const Id other : s.writes) {
    const Nest::Access& access = nest.accesses[nest.body.insts[other].imm];
    const int64_t place = access.offset.constant - first;
    if (access.buffer == own.buffer && access.offset.terms == own.offset.terms && place >= 0 && place < stride &&
        nest.body.insts[other].in[2] == kNoId && s.depends_on[other] == s.depends_on[id])
      group[place / parts] = other;
  }
  return group.contains(kNoId) ? SmallVector<Id, 8>() : group;
}

Cost least_cost(const Nest& nest, const Machine& machine) {
  const int lanes = machine.lanes(sizeof(float));
  Cost total = 0;
  for (const Inst& inst : nest.body.insts)
    total += inst.op == Op::kRead || inst.op == Op::kWrite ? cost::kAccess : arithmetic_cost(nest, inst, lanes);
  for (const Nest::Loop& loop : nest.loops) total *= static_cast<double>(loop.extent);
  return total / lanes;
}

Schedule schedule(Nest& nest, const Machine& machine, Cut cut) {
  Schedule s{.takes_columns = cut.columns};
  const int64_t rows = cut.rows;
  const int row_loops = merge_loops(nest, cut);
  find_dependences(nest, s);
  const bool may_pack = rows == 0 && !machine.is_interpreted;
  if (may_pack && copy_parts_alike(nest, s)) return schedule(nest, machine, cut);

  Cost best_cost = total_cost(nest, s, machine);
  int best = Schedule::kScalar;
  for (int i = static_cast<int>(nest.loops.size()); i-- > (row_loops > 1 || cut.columns ? row_loops : 0);) {
    const Kind kind = nest.loops[i].kind;
    if (kind != Kind::kParallel && kind != Kind::kDistinct && !(kind == Kind::kReduce && nest.combiner)) continue;
    s.vector_loop = i;
    choose_lanes(nest, s, machine);
    if (const Cost total = total_cost(nest, s, machine); total < best_cost) {
      best_cost = total;
      best = i;
    }
  }
  s.vector_loop = best;
  if (best == Schedule::kScalar) {
    s.lanes = machine.is_interpreted ? 1 : std::min(kScalarLanes, machine.lanes(8));
    s.has_scalars = !machine.is_interpreted;
  } else {
    choose_lanes(nest, s, machine);
    if (may_pack) s.packing = elements_per_lane(nest, s, machine);
    s.lanes *= s.packing;
    best_cost /= s.packing;
    s.unroll = choose_unroll(nest, s, machine, best_cost, cut.is_repeated);
  }

  if (rows == 0) {
    choose_partition(nest, s, best_cost);
  } else {
    s.range_is_on_vector_loop = best == 0;
    s.row_loops = best == 0 ? 0 : row_loops;
    s.partition.units = row_loops == 1 ? nest.loops[0].extent : rows;
    s.partition.granule = s.partition.units / rows;
  }
  s.flush = choose_flush(nest, s);
  s.stop_check = choose_stop_check(nest, s, best_cost);
  s.partition.cost = nest.cost.value_or(best_cost);
  return s;
}

}  // namespace canter::cpu
