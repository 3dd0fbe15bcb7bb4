#include "cpu/plan/fusion.h"

#include "cpu/kernels/transpose.h"
#include "cpu/lowering/grouped_dots.h"
#include "cpu/lowering/rules.h"
#include "cpu/lowering/strided.h"
#include "cpu/lowering/wide_arrays.h"
#include "cpu/machine/cost.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Family;
using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;
using enum Realization;

// Reductions of up to this many elements are written out, and so fuse like elementwise ops.
constexpr int64_t kMaxFusedReduction = 4;
// A fused concatenation or update computes all its parts for every element, so it must be small, or only load.
constexpr int64_t kMaxFusedChoiceElements = 128;
constexpr size_t kMaxFusedParts = 4;
// Computing an element again is worth it as long as that costs no more than storing and loading it.
constexpr Cost kMaxRepeatedCost = 2 * cost::kAccess;
// The same for an array that is made from smaller ones, and would be written to memory beyond the caches.
constexpr Cost kMaxExpandingCost = 2 * cost::kUncachedAccess;
// Windows and padding overlap a little. Up to this factor, that does not count as repeated work or more traffic.
constexpr double kOverlapAllowed = 1.25;
// An array with at most one part in this many of another's elements is small beside it: keeping it costs little.
constexpr int64_t kSmallShare = 4;
// A smaller transpose is fused into its reader, as a gather, since its kernel would not repay an extra pass.
constexpr int64_t kMinKernelTransposeElements = 4096;
// One more kernel, to give some work more lanes, needs so many elements, and must save this much for each vector.
constexpr int64_t kMinSplitElements = 512;
constexpr Cost kSplitCost = 8 * cost::kAccess;
// These bound one kernel: its compile time, the recursion that builds it, the lists that are kept for each node, and
// the registers that hold the addresses of its outputs.
constexpr int kMaxKernelNodes = 2000;
constexpr int kMaxKernelDepth = 300;
constexpr size_t kMaxUses = 8;
constexpr size_t kMaxExtraOutputs = 7;

int64_t reduced_count(Value reduce) { return product(pick(reduce.operand(0).sizes(), reduce->dimensions())); }

// Whether a part of a concatenation is a masked load or a constant. A fused concatenation evaluates every part for
// every element. So a slice of a computed array is stored first, not recomputed.
bool is_plain_load(Value part) {
  if (part.is(Op::kSlice) || part.is(Op::kParameter) || hlo::splat_value(part)) return true;
  // Only AVX-512 has masked loads of narrower elements.
  if (byte_width(part.type()) < 4 || part->operands.empty()) return false;
  // Padding by reflection reverses a slice, padding with the edge repeats one, and `scan` reshapes a dynamic one.
  const Value inner = part.operand(0);
  return (part.is(Op::kReverse) && inner.is(Op::kSlice)) || (part.is(Op::kReshape) && inner.is(Op::kDynamicSlice)) ||
         (part.is(Op::kBroadcast) && inner.is(Op::kReshape) && inner.operand(0).is(Op::kSlice));
}

bool is_fusible(Value x) {
  switch (x->op) {
    case Op::kIota:
    case Op::kPad:
    case Op::kDynamicSlice:
    case Op::kGather: return true;
    case Op::kConcatenate:
      return x->operands.size() <= kMaxFusedParts &&
             (x.shape().count() <= kMaxFusedChoiceElements || std::ranges::all_of(x.operands(), is_plain_load));
    case Op::kDynamicUpdateSlice: return x.shape().count() <= kMaxFusedChoiceElements;
    case Op::kReduce: return !x->is_tuple && reduced_count(x) <= kMaxFusedReduction;
    default: return family(x->op) == Family::kElementwise || family(x->op) == Family::kView;
  }
}

bool is_generated(Value x) {
  if (x.is(Op::kConvolution)) return is_generated_convolution(x);
  return is_per_element(x->op) || x.is(Op::kReduce) || x.is(Op::kReduceWindow) ||
         (x.is(Op::kScatter) && !is_row_sums(x));
}

// Whether an op is an instruction or two.
bool is_simple(Value x) {
  const auto is_common = [](ElementType type) { return !is_float(type) || byte_width(type) > 1; };
  return op_def(x->op).work == hlo::Work::kSimple && is_common(x.type()) && is_common(x.operand(0).type());
}

// The loops over a gather's result go through its indices once for each step of the windows' dimensions outside them.
int64_t sweeps_of_indices(Value gather) {
  const Dims& window = gather->indexing().window_dims;
  int64_t sweeps = 1, outside = 1;
  for (int64_t d = 0; d < gather.rank(); ++d) {
    if (window.contains(d)) {
      outside *= gather.sizes()[d];
    } else if (gather.sizes()[d] > 1) {
      sweeps = outside;
    }
  }
  return sweeps;
}

// How many leading operands a generated node updates in place.
size_t updated_operands(Value x) {
  return (x.is(Op::kScatter) && !is_row_sums(x)) || x.is(Op::kDynamicUpdateSlice) ? x->results().size() : 0;
}

// Whether `x` reads its operand `i`, a concatenation, one known part at a time.
bool takes_parts_apart(Value x, size_t i) {
  const int64_t along = x.operand(i)->dimension();
  return (x.is(Op::kGather) || x.is(Op::kScatter)) && i == x->results().size() &&
         x->indexing().index_vector_dim == along;
}

bool is_wide(Value x) { return bit_width(real_type(x.type())) == 64; }

// What an element costs if all that can be is fused into it, as far as a short search shows. With `narrow_only`, the
// search stops at 64-bit values.
Cost fused_work(Value x, bool narrow_only, SmallVector<NodeId, hlo::kSearchBudget>& seen) {
  if (!is_fusible(x) || x.is(Op::kBroadcast) || (narrow_only && is_wide(x))) return 0;
  if (seen.size() == hlo::kSearchBudget || seen.contains(x.id())) return 0;
  seen.push_back(x.id());
  const hlo::Work work = op_def(x->op).work;
  Cost total = work == hlo::Work::kTranscendental ? cost::kElementary
               : work == hlo::Work::kDivision     ? cost::kDivision
               : family(x->op) == Family::kView   ? 0
                                                  : cost::kSimple;
  for (const Value operand : x.operands()) total += fused_work(operand, narrow_only, seen);
  return total;
}

// Whether an array had better be computed by a kernel of its own than with `share` of the lanes.
bool needs_more_lanes(Value x, double share, bool narrow_only) {
  SmallVector<NodeId, hlo::kSearchBudget> seen;
  return x.shape().count() >= kMinSplitElements && fused_work(x, narrow_only, seen) * (1 / share - 1) > kSplitCost;
}

// Whether a kernel takes its elements one at a time.
bool has_no_lanes(Value x, const Machine& machine) {
  const int64_t few = machine.lanes(sizeof(double));
  if (x.is(Op::kScatter)) {
    const Dims& sizes = x.operand(x->operands.size() - 1).sizes();
    return product(pick(sizes, x->indexing().window_dims)) < few;
  }
  const std::optional<RunningTotal> total = x.is(Op::kReduceWindow) ? hlo::running_total_of(x) : std::nullopt;
  return total && x.operand(0).shape().count() < few * x.operand(0).sizes()[total->dimension];
}

class Chooser {
 public:
  Chooser(const Graph& graph, const Machine& machine)
      : graph_(graph), machine_(machine), chosen_{std::vector(graph.size(), kFused)}, nodes_(graph.size()) {
    chosen_.obstacles.resize(graph.size());
    chosen_.has_extra_outputs.resize(graph.size());
  }

  Fusions run(std::span<const NodeId> stored_for_tiling = {}) && {
    for (const NodeId id : stored_for_tiling) nodes_[id].is_stored_for_tiling = true;
    for (const NodeId id : graph_.ids()) estimate_repeat(graph_.value(id));
    for (const NodeId root : graph_.roots) need_in_memory(root, graph_.size());
    for (const NodeId id : graph_.ids_backward()) chosen_.how[id] = realize(graph_.value(id));
    return std::move(chosen_);
  }

 private:
  // A kernel reads a node at one index expression.
  struct Use {
    uint32_t place;  // Equal for equal expressions. A kernel's own id stands for the index of a scalar.
    NodeId kernel;
    double elements;  // How often it is computed.
    int copies;       // How often its code is written.
    int depth;
  };

  struct State {
    SmallVector<Use, 2> uses;
    bool has_more_uses = false;
    NodeId first_reader = hlo::kNoNode;  // Of those that can only read it from memory.
    bool is_updated = false;             // By a user that would like to do it in place.
    bool wants_lanes = false;            // More than its reader has.
    bool is_stored_for_tiling = false;
    bool is_absorbed = false;    // A custom call that decodes an operand of a dot.
    bool is_read_whole = false;  // For a concatenation: by a node that does not take its parts apart.
    // What computing it again from memory would cost.
    bool is_cheap = false;
    Cost cost = 0;
    double bytes = 0;
    // If it is a kernel: the nodes in it, and the place that its loops step through once, in order.
    int kernel_size = 0;
    int narrow_ops = 0;  // Of those, the elementwise ones, until it has a 64-bit value. Then it is negative.
    uint32_t own_place = UINT32_MAX;
  };

  void need_in_memory(NodeId id, NodeId reader) { nodes_[id].first_reader = std::min(nodes_[id].first_reader, reader); }

  bool has_room(const Use& use) const {
    return use.depth <= kMaxKernelDepth && nodes_[use.kernel].kernel_size <= kMaxKernelNodes;
  }

  void fuse(Value x, const Use& use) {
    State& kernel = nodes_[use.kernel];
    kernel.kernel_size += use.copies;
    if (is_wide(x) && x.shape().count() > 1) kernel.narrow_ops = -1;
    if (kernel.narrow_ops >= 0 && family(x->op) == Family::kElementwise)
      kernel.narrow_ops += op_def(x->op).work == hlo::Work::kTranscendental ? static_cast<int>(cost::kElementary) : 1;
    use_operands(x, use, 0);
  }

  // The first kernel that needs a node can write it for the others, if it goes through each element just once.
  bool try_extra_output(Value x) {
    const State& state = nodes_[x.id()];
    if (family(x->op) != Family::kElementwise || state.uses.empty() || state.has_more_uses) return false;
    const Use first = std::ranges::min(state.uses, {}, &Use::kernel);
    if (first.kernel >= state.first_reader || first.place != nodes_[first.kernel].own_place || !has_room(first) ||
        std::ranges::count(state.uses, first.kernel, &Use::kernel) > 1 ||
        chosen_.extra_outputs_of(first.kernel).size() == kMaxExtraOutputs) {
      return false;
    }
    chosen_.extra_outputs[first.kernel].push_back(x.id());
    chosen_.has_extra_outputs[first.kernel] = true;
    fuse(x, first);
    return true;
  }

  void estimate_repeat(Value x) {
    State& state = nodes_[x.id()];
    for (size_t i = 0; i < updated_operands(x); ++i) nodes_[x->operands[i]].is_updated = !is_fusible(x);
    for (size_t i = 0; i < x->operands.size(); ++i) {
      if (!x.operand(i).is(Op::kConcatenate)) continue;
      nodes_[x->operands[i]].is_read_whole |= !takes_parts_apart(x, i);
      // At a computed place, each lane would have to look in every part.
      const bool is_lookup = i == 0 && (x.is(Op::kGather) || x.is(Op::kDynamicSlice));
      nodes_[x->operands[i]].wants_lanes |= is_lookup && x.shape().count() > kMaxFusedChoiceElements &&
                                            kSmallShare * x.shape().count() >= x.operand(0).shape().count();
    }
    const double own_bytes = static_cast<double>(x.shape().bytes());
    const bool is_view = family(x->op) == Family::kView;
    const bool divides =
        op_def(x->op).work == hlo::Work::kDivision && (x.type() == ElementType::kF32 || x.type() == ElementType::kF64);
    if (x.is(Op::kIota) || is_view || is_simple(x) || divides) {
      state.cost = divides ? cost::kDivision : is_view || x.is(Op::kIota) ? 0 : cost::kSimple;
      for (const Value operand : x.operands()) {
        const double share = static_cast<double>(x.shape().count()) / static_cast<double>(operand.shape().count());
        state.cost += nodes_[operand.id()].cost;
        state.bytes += nodes_[operand.id()].bytes * std::min(1.0, share);
      }
      const bool expands = x.shape().bytes() >= machine_.uncached_array_bytes() && 2 * state.bytes < own_bytes;
      state.is_cheap = is_view || (state.cost <= (expands ? kMaxExpandingCost : kMaxRepeatedCost) &&
                                   state.bytes <= kOverlapAllowed * own_bytes);
    }
    if (state.is_cheap) return;
    // A node that is not cheap is stored if it is read twice, so its readers only pay for a load.
    state.cost = 0;
    state.bytes = x.is(Op::kConstant) && x.rank() == 0 ? 0 : own_bytes;
  }

  bool is_taken_apart(Value x) const {
    return x.is(Op::kConcatenate) && !nodes_[x.id()].is_read_whole && x->operands.size() <= kMaxFusedParts;
  }

  // A kernel with a 64-bit value in its lanes has half as many for all its work.
  bool would_halve_lanes(Value x) const {
    if (family(x->op) != Family::kElementwise || is_wide(x) || !is_wide(x.operand(0)) ||
        x.shape().count() < kMinSplitElements)
      return false;
    return std::ranges::any_of(nodes_[x.id()].uses,
                               [&](const Use& use) { return nodes_[use.kernel].narrow_ops > kSplitCost; });
  }

  Obstacle obstacle_to_fusing(Value x) const {
    const State& state = nodes_[x.id()];
    if (state.first_reader != hlo::kNoNode && !x->is_tuple) return Obstacle::kReader;
    if (!is_fusible(x) && !is_taken_apart(x)) return Obstacle::kOp;
    if (state.is_stored_for_tiling) return Obstacle::kTiling;
    if (state.wants_lanes || would_halve_lanes(x)) return Obstacle::kLanes;
    if (x.is(Op::kIota) || (x.is(Op::kBroadcast) && x.operand(0).rank() == 0)) return Obstacle::kNone;
    // A small slice of an array that is updated in place is read before the update, and not inside a later kernel.
    const bool peeks = x.is(Op::kDynamicSlice) || x.is(Op::kGather) || x.is(Op::kSlice);
    if (peeks && nodes_[x->operands[0]].is_updated && kSmallShare * x.shape().count() <= x.operand(0).shape().count())
      return Obstacle::kUpdate;
    double elements = 0;
    for (const Use& use : state.uses) {
      if (!has_room(use)) return Obstacle::kSize;
      elements += use.elements;
    }
    const bool repeats = state.has_more_uses || elements > kOverlapAllowed * static_cast<double>(x.shape().count());
    return repeats && !state.is_cheap ? Obstacle::kRepeats : Obstacle::kNone;
  }

  // A fused transpose cannot both load and store consecutive elements. A reduction stores few, so it does not mind.
  bool needs_transpose_kernel(Value x) const {
    if (!x.is(Op::kTranspose) || x.shape().count() < kMinKernelTransposeElements) return false;
    const State& state = nodes_[x.id()];
    double elements = 0;
    for (const Use& use : state.uses) elements += graph_[use.kernel].op == Op::kReduce ? 0 : use.elements;
    const bool is_wanted = state.first_reader != hlo::kNoNode || 2 * elements >= static_cast<double>(x.shape().count());
    return is_wanted && kSmallShare * state.bytes > static_cast<double>(x.shape().bytes()) &&
           TransposeKernel::suits(x.operand(0).shape(), x->dimensions());
  }

  Realization realize(Value x) {
    if (x.is(Op::kParameter) || x.is(Op::kConstant)) return kGiven;
    // Any decoding of quantized weights that is still here is done by the matmul that reads them.
    if (x.is(Op::kCustomCall) ? nodes_[x.id()].is_absorbed : decoding_of(x) != Encoding::kDense) {
      nodes_[x->operands[0]].is_absorbed = x.is(Op::kElement);
      return kFused;
    }
    const bool is_scalar = is_generated(x) && has_no_lanes(x, machine_);
    for (size_t i = updated_operands(x); i < x->operands.size() && (is_scalar || (x.is(Op::kConvert) && is_wide(x)));
         ++i)
      nodes_[x->operands[i]].wants_lanes |= needs_more_lanes(x.operand(i), is_scalar ? 0.25 : 0.5, !is_scalar);
    if (needs_transpose_kernel(x)) {
      need_in_memory(x->operands[0], x.id());
      return kLibrary;
    }
    chosen_.obstacles[x.id()] = {obstacle_to_fusing(x), nodes_[x.id()].first_reader};
    if (chosen_.obstacles[x.id()].first == Obstacle::kNone) {
      for (const Use& use : nodes_[x.id()].uses) fuse(x, use);
      for (const NodeId operand : x->operands) nodes_[operand].has_more_uses |= nodes_[x.id()].has_more_uses;
      return kFused;
    }
    if (chosen_.obstacles[x.id()].first != Obstacle::kLanes && !nodes_[x.id()].wants_lanes &&
        !nodes_[x.id()].is_stored_for_tiling && try_extra_output(x))
      return kExtraOutput;
    const bool is_run = offset_in_operand(x) && (x.is(Op::kReshape) || !is_fusible(x.operand(0)));
    const bool is_alias = x.is(Op::kElement) || x.is(Op::kBarrier) || (is_run && !nodes_[x->operands[0]].is_updated);
    if (const std::optional<GroupedDot> grouped = x.is(Op::kDot) ? plan_grouped_dot(x) : std::nullopt) {
      for (const Value input : grouped->inputs) need_in_memory(input.id(), x.id());
      return kLibrary;
    }
    if (x.is(Op::kDot)) {
      const MatmulPlan plan = plan_matmul(x);
      for (const Value base : {plan.a.base, plan.b.base}) need_in_memory(base.id(), x.id());
      return kLibrary;
    }
    if (x.is(Op::kConvolution) && !is_generated(x)) {
      for (const Value operand : stored_operands(x)) need_in_memory(operand.id(), x.id());
      return kLibrary;
    }
    // A filter is transposed so that its lanes lie together.
    if (x.is(Op::kConvolution) && x.operand(1).is(Op::kTranspose)) need_in_memory(x->operands[1], x.id());
    if (is_alias || !is_generated(x)) {
      for (const NodeId operand : x->operands) need_in_memory(operand, x.id());
      return is_alias ? kAlias : kLibrary;
    }

    const size_t updated = updated_operands(x);
    for (size_t i = 0; i < updated; ++i) need_in_memory(x->operands[i], x.id());
    for (size_t i = updated; updated > 0 && i < x->operands.size(); ++i) {
      int budget = hlo::kSearchBudget;
      if (may_read_updated(x.operand(i), budget)) need_in_memory(x->operands[i], x.id());
    }
    const Shape& domain = updated ? x.operand(x.is(Op::kScatter) ? updated + 1 : 1).shape() : x->results()[0];
    const uint32_t place = use_operands(x, {next_place_++, x.id(), static_cast<double>(domain.count()), 1, 0}, updated);
    if (!x->is_tuple && is_wide(x)) nodes_[x.id()].narrow_ops = -1;
    if (family(x->op) == Family::kElementwise || (x.is(Op::kReduce) && !x->is_tuple)) {
      nodes_[x.id()].own_place = x.operand(0).shape().count() == 1 ? x.id() : place;
    }
    return kGenerated;
  }

  // An update that reads the array that it goes into must be finished before it is written. This only has to find the
  // usual cases: the buffer plan copies the array in the others.
  bool may_read_updated(Value x, int& budget) const {
    if (!is_fusible(x) || --budget < 0) return false;
    return std::ranges::any_of(x.operands(), [&](Value operand) {
      if (!nodes_[operand.id()].is_updated) return may_read_updated(operand, budget);
      return kSmallShare * x.shape().count() > operand.shape().count();
    });
  }

  // How many elements of operand `i` are computed for each of `x`.
  static double fan_in(Value x, size_t i) {
    const auto ratio = [&](const Shape& whole) {
      return static_cast<double>(x.operand(i).shape().count()) / static_cast<double>(whole.count());
    };
    switch (x->op) {
      case Op::kReduce:
      case Op::kConcatenate: return ratio(x->results()[0]);
      case Op::kGather: return i == 1 ? ratio(x.shape()) * static_cast<double>(sweeps_of_indices(x)) : 1;
      case Op::kScatter: return ratio(x.operand(x->operands.size() - 1).shape());
      case Op::kReduceWindow: return static_cast<double>(product(x->as<Window>().sizes));
      case Op::kConvolution:
        return static_cast<double>(x.operand(1).shape().count()) /
               static_cast<double>(x.sizes()[x->as<Convolution>().dims.output_feature]);
      default: return 1;
    }
  }

  // Returns the place at which operands of the same shape are wanted.
  uint32_t use_operands(Value x, const Use& of_result, size_t first) {
    const bool same_place = family(x->op) == Family::kElementwise || x.is(Op::kReshape);
    const uint32_t shared_place = same_place ? of_result.place : next_place_++;
    for (size_t i = first; i < x->operands.size(); ++i) {
      Use use = of_result;
      ++use.depth;
      const bool computes_every_part = x.is(Op::kConcatenate) && x.id() != use.kernel && !is_taken_apart(x) &&
                                       x.shape().count() > kMaxFusedChoiceElements;
      if (!computes_every_part) use.elements *= fan_in(x, i);
      use.place = family(x->op) == Family::kMove ? next_place_++ : shared_place;
      if (x.is(Op::kReduce) && x.id() != use.kernel)
        use.copies = std::min<int64_t>(use.copies * reduced_count(x), kMaxKernelNodes);
      if (x.operand(i).shape().count() == 1) use = {use.kernel, use.kernel, 1, 1, use.depth};

      State& operand = nodes_[x->operands[i]];
      if (Use* same = std::ranges::find(operand.uses, use.place, &Use::place); same != operand.uses.end()) {
        same->depth = std::max(same->depth, use.depth);
      } else if (operand.uses.size() < kMaxUses) {
        operand.uses.push_back(use);
      } else {
        operand.has_more_uses = true;
      }
    }
    return shared_place;
  }

  const Graph& graph_;
  const Machine& machine_;
  Fusions chosen_;
  std::vector<State> nodes_;
  uint32_t next_place_ = graph_.size();
};

// A kernel that reads a stored wide array keeps that whole, unless it goes by rows or only adds up stored rows. So the
// terms of a sum of rows are stored, and so is a gather of a few elements.
hlo::NodeIds find_stored_for_tiling(const Graph& graph, const Fusions& fusions) {
  std::vector<bool> reads_stored(graph.size());
  hlo::NodeIds found;
  for (const NodeId id : graph.ids()) {
    const Value x = graph.value(id);
    if (fusions.is_wide[id]) {
      reads_stored[id] = fusions.how[id] != kFused ||
                         std::ranges::any_of(x->operands, [&](NodeId operand) { return reads_stored[operand]; });
    } else if (!x->operands.empty() && reads_stored[x->operands[0]]) {
      if (x.is(Op::kGather) && fusions.how[id] == kFused) found.push_back(id);
      if (is_column_sum(x) && fusions.how[x->operands[0]] != kLibrary) found.push_back(x->operands[0]);
    }
  }
  return found;
}

}  // namespace

Fusions choose_fusions(const Graph& graph, const Machine& machine) {
  Fusions fusions = Chooser(graph, machine).run();
  fusions.is_wide = find_wide_arrays(graph);
  const hlo::NodeIds stored = find_stored_for_tiling(graph, fusions);
  if (stored.empty()) return fusions;
  Fusions again = Chooser(graph, machine).run(stored);
  again.is_wide = std::move(fusions.is_wide);
  return again;
}

}  // namespace canter::cpu
