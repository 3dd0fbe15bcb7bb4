// `vmap` turns a batch of loops into one loop over arrays with a further dimension. Its steps are often too short to
// share among threads, but a loop for each part of the batch is a task of its own.
#include <map>
#include <numeric>

#include "cpu/lowering/serial_work.h"
#include "cpu/machine/cost.h"
#include "hlo/cost.h"
#include "hlo/match.h"
#include "hlo/spmd/factors.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// Each part is compiled on its own, which bounds their number and their nodes together.
constexpr int64_t kMaxParts = 8, kMaxNodes = 2048;
// A part has several vectors for each op, so that one need not wait for the op before.
constexpr int64_t kMinMembers = 128;
// Work is counted in operations on single elements, of which a core does about so many in one instruction.
constexpr double kLanes = 16;
constexpr double kMinLoopWork = 8 * cost::kLeastShared * kLanes;
// Threads share an op with more work than this as it is.
constexpr double kMaxOpWork = 4 * cost::kLeastShared * kLanes;
// Cutting the state apart and joining it copies it twice, and needs as much memory again.
constexpr double kMinWorkForEachByte = 8;
constexpr int64_t kMaxCopiedBytes = 16 << 20;
// Every part repeats the work that is the same for all members. That may add this share.
constexpr double kMaxRepeatedShare = 0.125;
constexpr int64_t kAssumedSteps = 64;

bool has_graphs_of_arrays(Op op) { return op == Op::kWhile || op == Op::kConditional; }

// Whether two values, of a loop's condition and of its step, are the same function of the state.
bool is_same(Value a, Value b, int& budget) {
  if (--budget < 0 || !same_operation(*a, *b) || a->operands.size() != b->operands.size()) return false;
  for (size_t i = 0; i < a->operands.size(); ++i) {
    if (!is_same(a.operand(i), b.operand(i), budget)) return false;
  }
  return true;
}

// Where members stop at different times, the loop goes on while any is active, and the others keep their state. A part
// can then stop with its last member. Gives which members are active, or null for any other loop.
Value active_members(Value loop) {
  const Graph& step = loop->bodies[1];
  const Value any = loop->bodies[0].root(0);
  if (!any.is(Op::kReduce) || hlo::commutative_op(any->bodies[0]) != Op::kOr ||
      hlo::splat_value(any.operand(1)) != Scalar::from_bool(false))
    return {};
  for (size_t i = 0; i < step.roots.size(); ++i) {
    if (is_invariant(step, i)) continue;
    const Value next = step.root(i);
    if (!next.is(Op::kSelect) || next.operand(2).id() != step.parameters()[i]) return {};
    Value active = next.operand(0);
    while (active.is(Op::kBroadcast) || active.is(Op::kReshape)) active = active.operand(0);
    if (int budget = hlo::kSearchBudget; !is_same(any.operand(0), active, budget)) return {};
  }
  return any.operand(0);
}

// Sorts the dimensions of all arrays in a loop into axes: dimensions share one if their elements correspond.
class Axes {
 public:
  // The op `unlinked` ties and limits nothing. It may be null.
  Axes(Value loop, Value unlinked) : unlinked_(unlinked) {
    for (const Graph& body : loop->bodies) add(body);
    link_state(*loop);
  }

  int of(Value x, int64_t dim, size_t result = 0) {
    int id = first_.at(&x.graph())[x.id()] + static_cast<int>(dim);
    for (size_t i = 0; i < result; ++i) id += x->tuple[i].rank();
    return find(id);
  }
  // An axis can be cut into any number of parts that divides this. It is 1 if the elements along it meet in some op.
  int64_t divisible(int axis) const { return divisible_[axis]; }
  int64_t nodes() const { return nodes_; }

 private:
  int find(int id) {
    while (parent_[id] != id) id = parent_[id] = parent_[parent_[id]];
    return id;
  }

  void limit(int axis, int64_t size) { divisible_[find(axis)] = std::gcd(divisible_[find(axis)], size); }

  void unite(int a, int b) {
    limit(a, divisible_[find(b)]);
    parent_[find(b)] = find(a);
  }

  void link(Value a, Value b, size_t result_of_b = 0) {
    for (int d = 0; d < a.rank(); ++d) unite(of(a, d), of(b, d, result_of_b));
  }

  static Value parameter(const Graph& graph, size_t i) { return graph.value(graph.parameters()[i]); }

  void link_state(const hlo::Node& loop) {
    for (size_t i = 0; i < loop.tuple.size(); ++i) {
      for (const Graph& body : loop.bodies) link(parameter(body, i), loop.bodies[1].root(i));
    }
  }

  void add(const Graph& graph) {
    std::vector<int>& first = first_[&graph];
    nodes_ += graph.size();
    for (const NodeId id : graph.ids()) {
      first.push_back(static_cast<int>(parent_.size()));
      for (const Shape& shape : graph[id].results()) {
        for (const int64_t size : shape.dims) {
          parent_.push_back(static_cast<int>(parent_.size()));
          divisible_.push_back(size);
        }
      }
      const Value x = graph.value(id);
      if (x.is(Op::kElement)) {
        link(x, x.operand(0), x->position());
      } else if (has_graphs_of_arrays(x->op)) {
        add_control(x);
      } else if (x.is(Op::kBarrier)) {
        for (size_t i = 0; i < x->tuple.size(); ++i) link(x.operand(i), x, i);
      } else if (family(x->op) != hlo::Family::kLeaf && x != unlinked_) {
        add_op(x);
      }
    }
  }

  void add_control(Value x) {
    for (const Graph& body : x->bodies) {
      add(body);
      for (size_t i = 0; i < body.parameters().size(); ++i)
        link(x.operand(i + x.is(Op::kConditional)), parameter(body, i));
      if (x.is(Op::kWhile) && &body == x->bodies.data()) continue;
      for (size_t i = 0; i < body.roots.size(); ++i) link(body.root(i), x, i);
    }
    if (x.is(Op::kWhile)) link_state(*x);
  }

  // Devices can share out such a dimension, but each must then shift the indices.
  static bool is_indexed(Value x, int64_t dim) {
    if (x.is(Op::kDynamicUpdateSlice)) return x.operand(1).sizes()[dim] != x.sizes()[dim];
    return x.is(Op::kScatter) && x->indexing().index_map.contains(dim);
  }

  void add_op(Value x) {
    const hlo::Factors rule = hlo::factors_of(x);
    const size_t operands = x->operands.size();
    const bool has_sizes_in_attributes = x.is(Op::kCustomCall) || x.is(Op::kConvolution);
    std::vector<int> axes(rule.factors.size(), -1);
    std::vector<bool> is_minor(rule.factors.size());
    for (size_t i = 0; i < rule.arrays.size(); ++i) {
      for (int64_t d = 0; d < std::ssize(rule.arrays[i]); ++d) {
        const int axis = i < operands ? of(x.operand(i), d) : of(x, d, i - operands);
        const auto& factors = rule.arrays[i][d];
        if (factors.empty() || has_sizes_in_attributes || (i == 0 && is_indexed(x, d))) limit(axis, 1);
        if (factors.empty()) continue;
        for (size_t k = 1; k < factors.size(); ++k) is_minor[factors[k]] = true;
        if (axes[factors[0]] >= 0) unite(axes[factors[0]], axis);
        axes[factors[0]] = axis;
      }
    }
    for (size_t f = 0; f < axes.size(); ++f) {
      const bool is_free = rule.factors[f].kind == hlo::Factors::Kind::kParallel && !is_minor[f];
      if (axes[f] >= 0) limit(axes[f], is_free ? rule.factors[f].size : 1);
    }
  }

  Value unlinked_;
  std::map<const Graph*, std::vector<int>> first_;  // For each node, the id of its first dimension.
  std::vector<int> parent_;
  std::vector<int64_t> divisible_;
  int64_t nodes_ = 0;
};

// A loop's bodies, cut along one axis.
class Cut {
 public:
  Cut(Axes& axes, int axis, int64_t parts) : axes_(axes), axis_(axis), parts_(parts) {}

  int64_t parts() const { return parts_; }

  // The dimensions of an array that lie along the axis.
  Dims along(Value x, size_t result = 0) const {
    Dims dims;
    for (int d = 0; d < x->results()[result].rank(); ++d) {
      if (axes_.of(x, d, result) == axis_) dims.push_back(d);
    }
    return dims;
  }

  // Whether the members are independent, and the parts pay.
  bool suits(Value loop) {
    const Graph& step = loop->bodies[1];
    if (!std::ranges::all_of(loop->bodies, [&](const Graph& body) { return weigh(body); })) return false;
    int64_t copied = 0;
    for (const NodeId id : step.parameters()) copied += along(step.value(id)).empty() ? 0 : step[id].shape.bytes();
    const double total = batched_ * static_cast<double>(trip_count(loop).value_or(kAssumedSteps));
    return total >= std::max(kMinLoopWork, kMinWorkForEachByte * static_cast<double>(copied)) &&
           copied <= kMaxCopiedBytes && repeated_ * static_cast<double>(parts_ - 1) <= kMaxRepeatedShare * batched_;
  }

  Value part_of(hlo::Builder& b, Value whole, const Dims& dims, int64_t part) const {
    if (dims.empty()) return whole;
    const int64_t size = whole.sizes()[dims[0]] / parts_;
    return b.slice(whole, dims[0], part * size, (part + 1) * size);
  }

  Graph part_of(const Graph& graph, int64_t part) const {
    Graph copy;
    hlo::Builder b(copy);
    std::vector<Value> copies(graph.size());
    for (const NodeId id : graph.parameters()) copies[id] = b.parameter(shrunk(graph.value(id), 0));
    for (const NodeId id : graph.ids()) {
      if (copies[id]) continue;
      const Value x = graph.value(id);
      Values operands;
      for (const NodeId operand : x->operands) operands.push_back(copies[operand]);
      b.span = x->span;
      copies[id] = family(x->op) == hlo::Family::kLeaf ? part_of(b, b.add(*x, {}), along(x), part)
                                                       : b.add(node_for(x, part), operands);
    }
    Values roots;
    for (const NodeId id : graph.roots) roots.push_back(copies[id]);
    b.finish(roots);
    return copy;
  }

 private:
  bool weigh(const Graph& graph) {
    for (const NodeId id : graph.ids()) {
      const Value x = graph.value(id);
      bool is_batched = x.is(Op::kReduce) && !along(x.operand(0)).empty();
      for (size_t i = 0; i < x->results().size(); ++i) {
        const Dims dims = along(x, i);
        if (dims.size() > 1) return false;  // It is a function of pairs of members.
        is_batched |= !dims.empty();
      }
      if (has_graphs_of_arrays(x->op)) {
        if (!std::ranges::all_of(x->bodies, [&](const Graph& body) { return weigh(body); })) return false;
        continue;
      }
      const hlo::Cost own = estimate_cost(x);
      const double work = own.flops + cost::kElementary * own.transcendentals;
      if (work > kMaxOpWork || is_collective(x->op)) return false;
      (is_batched ? batched_ : repeated_) += work > 0 ? std::max(work, kLanes) : 0;
    }
    return true;
  }

  Shape shrunk(Value x, size_t result) const {
    Shape shape = x->results()[result];
    for (const int64_t d : along(x, result)) shape.dims[d] /= parts_;
    return shape;
  }

  hlo::Node node_for(Value x, int64_t part) const {
    hlo::Node node = *x;
    for (size_t i = 0; i < x->results().size(); ++i) (node.is_tuple ? node.tuple[i] : node.shape) = shrunk(x, i);
    if (has_graphs_of_arrays(x->op)) {
      for (size_t i = 0; i < node.bodies.size(); ++i) node.bodies[i] = part_of(x->bodies[i], part);
    } else if (x.is(Op::kSlice)) {
      SliceBounds bounds = x->as<SliceBounds>();
      for (const int64_t d : along(x)) bounds.limits[d] /= parts_;
      node.attributes = std::move(bounds);
    } else if (x.is(Op::kGather)) {
      hlo::Gather gather = x->as<hlo::Gather>();
      for (const int64_t d : along(x.operand(0))) gather.slice_sizes[d] = ceil_div(gather.slice_sizes[d], parts_);
      node.attributes = std::move(gather);
    }
    return node;
  }

  Axes& axes_;
  int axis_;
  int64_t parts_;
  double batched_ = 0, repeated_ = 0;  // The work of a step.
};

Values loops_for_parts(hlo::Builder& b, Value loop, const Cut& cut) {
  const Graph& step = loop->bodies[1];
  std::vector<Values> pieces(loop->tuple.size());
  // All the pieces are made first. A loop would otherwise wait for the one before it, whose memory it is given.
  Values starts;
  for (int64_t part = 0; part < cut.parts(); ++part) {
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (const Dims dims = cut.along(step.root(i)); !dims.empty())
        starts.push_back(cut.part_of(b, loop.operand(i), dims, part));
    }
  }
  starts = b.barrier(starts);
  for (int64_t part = 0, next = 0; part < cut.parts(); ++part) {
    Values state = loop.operands();
    for (size_t i = 0; i < pieces.size(); ++i) {
      if (!cut.along(step.root(i)).empty()) state[i] = starts[next++];
    }
    state = b.while_loop(state, cut.part_of(loop->bodies[0], part), cut.part_of(step, part));
    for (size_t i = 0; i < pieces.size(); ++i) pieces[i].push_back(state[i]);
  }
  Values results;
  for (size_t i = 0; i < pieces.size(); ++i) {
    const Dims dims = cut.along(step.root(i));
    results.push_back(dims.empty() ? pieces[i][0] : b.concatenate(pieces[i], dims[0]));
  }
  return results;
}

}  // namespace

Values split_batched_loop(hlo::Builder& b, Value loop) {
  const auto is_long = [](int64_t size) { return size >= 2 * kMinMembers; };
  const auto may_be_batched = [&](const Shape& shape) { return std::ranges::any_of(shape.dims, is_long); };
  const Graph& step = loop->bodies[1];
  if (2 * step.size() > kMaxNodes || std::ranges::none_of(loop->tuple, may_be_batched) || has_side_effect(*loop))
    return {};
  const Value active = active_members(loop);
  Axes axes(loop, active ? loop->bodies[0].root(0) : Value());
  SmallVector<int, 4> tried;
  for (size_t i = 0; i < step.roots.size(); ++i) {
    for (int d = 0; d < step.root(i).rank() && !is_invariant(step, i); ++d) {
      const int axis = axes.of(step.root(i), d);
      int64_t parts = std::min({kMaxParts, axes.divisible(axis) / kMinMembers, kMaxNodes / axes.nodes()});
      while (parts > 1 && axes.divisible(axis) % parts != 0) --parts;
      if (parts < 2 || tried.contains(axis)) continue;
      tried.push_back(axis);
      Cut cut(axes, axis, parts);
      if ((!active || !cut.along(active).empty()) && cut.suits(loop)) return loops_for_parts(b, loop, cut);
    }
  }
  return {};
}

}  // namespace canter::cpu
