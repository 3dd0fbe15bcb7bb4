// Chooses the layout of what lies between matmuls.
//
// A region is a connected set of elementwise ops and transposes of one large size, such as the scores of attention. If
// all its reductions and matmuls leave some axes alone, it can be computed a block of rows at a time, but only with
// those axes first and with the region on the left of each matmul. This pass rewrites it so. Any transposes that
// remain are on the small arrays around it.
#include "cpu/lowering/rules.h"
#include "cpu/lowering/wide_arrays.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Builder;
using hlo::Graph;
using hlo::NodeId;
using hlo::NodeIds;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// Smaller arrays are not tiled.
constexpr int64_t kMinElements = 32 << 10;

// Dimensions are named by labels, and those of size 1 have none. A region's axes are the labels from 0 on.
constexpr int64_t kUnlabelled = -1;

Dims labelled_only(const Dims& labels) {
  Dims kept;
  std::ranges::copy_if(labels, std::back_inserter(kept), [](int64_t label) { return label != kUnlabelled; });
  return kept;
}

// Deals `labels` to the dimensions whose size is not 1.
Dims by_dimension(const Dims& sizes, const Dims& labels) {
  Dims all;
  for (int next = 0; const int64_t size : sizes) all.push_back(size == 1 ? kUnlabelled : labels[next++]);
  return all;
}

Dims long_sizes(const Dims& sizes) {
  Dims kept;
  std::ranges::copy_if(sizes, std::back_inserter(kept), [](int64_t size) { return size != 1; });
  return kept;
}

int64_t position_of(const Dims& labels, int64_t label) { return std::ranges::find(labels, label) - labels.begin(); }

// The labels of a dot's two operands and of its result, given the axes of one of the three.
struct DotLabels {
  static constexpr int kResult = 2;  // After the operands, which are 0 and 1.

  DotLabels(Value dot, int known, const Dims& axes) {
    const auto& dims = dot->as<DotDims>();
    const Value arrays[] = {dot.operand(0), dot.operand(1), dot};
    const int64_t first = axes.size();
    int64_t next_free = first + dims.lhs_batch.size();
    for (const int side : {0, 1}) {
      const Dims& batch = side ? dims.rhs_batch : dims.lhs_batch;
      const Dims& summed = side ? dims.rhs_contracting : dims.lhs_contracting;
      of[side].resize(arrays[side].rank());
      for (size_t i = 0; i < batch.size(); ++i) of[side][batch[i]] = first + i;
      for (size_t i = 0; i < summed.size(); ++i) of[side][summed[i]] = first + dot.rank() + i;
      for (const int64_t d : complement(arrays[side].rank(), concat(batch, summed))) of[side][d] = next_free++;
    }
    for (int d = 0; d < dot.rank(); ++d) of[kResult].push_back(first + d);

    const Dims provisional = of[known];
    const Dims actual = by_dimension(arrays[known].sizes(), axes);
    for (int i = 0; i <= kResult; ++i) {
      for (int d = 0; d < of[i].size(); ++d) {
        if (provisional.contains(of[i][d])) of[i][d] = actual[position_of(provisional, of[i][d])];
        if (arrays[i].sizes()[d] == 1) of[i][d] = kUnlabelled;
      }
      of[i] = labelled_only(of[i]);
    }
  }

  bool is_batch(int64_t label) const {
    return std::ranges::all_of(of, [&](const Dims& labels) { return labels.contains(label); });
  }

  std::array<Dims, 3> of;
};

// An array with no dimension of size 1.
struct Labelled {
  Value value;
  Dims labels;
};

Labelled squeezed(Builder& b, Value x, Dims labels) { return {b.reshape(x, long_sizes(x.sizes())), std::move(labels)}; }

Labelled arranged(Builder& b, const Labelled& x, const Dims& wanted) {
  Dims permutation;
  for (const int64_t label : wanted) permutation.push_back(position_of(x.labels, label));
  return {b.transpose(x.value, permutation), wanted};
}

// Sums over the labels that the two share and `kept` lacks.
Labelled multiplied(Builder& b, const Labelled& left, const Labelled& right, const Dims& kept, ElementType type) {
  DotDims dims;
  Dims batch, free;
  for (int64_t d = 0; const int64_t label : left.labels) {
    if (!right.labels.contains(label)) {
      free.push_back(label);
    } else {
      (kept.contains(label) ? dims.lhs_batch : dims.lhs_contracting).push_back(d);
      (kept.contains(label) ? dims.rhs_batch : dims.rhs_contracting).push_back(position_of(right.labels, label));
      if (kept.contains(label)) batch.push_back(label);
    }
    ++d;
  }
  std::ranges::copy_if(right.labels, std::back_inserter(free), [&](int64_t l) { return !left.labels.contains(l); });
  return {b.dot(left.value, right.value, dims, type), concat(batch, free)};
}

struct Region {
  // Reads the region through operand `side`.
  struct Sink {
    NodeId node;
    int side;
    Dims axes;
  };

  NodeIds members;  // Ascending. Matmuls are the first of their chains.
  std::vector<Sink> sinks;
  NodeIds escapes;            // The members that something else reads.
  std::vector<Dims> outside;  // The axes of each array whose layout is given: an escape, or an input from memory.
  bool is_consistent = true;
  Dims order;  // The layout to be.
};

class Orienter {
 public:
  explicit Orienter(Graph& graph) : graph_(graph), users_(graph.size()), axes_(graph.size()), copies_(graph.size()) {
    for (const NodeId id : graph.ids()) {
      for (const NodeId operand : graph[id].operands) users_[operand].push_back(id);
    }
    for (const NodeId root : graph.roots) users_[root].push_back(hlo::kNoNode);
  }

  void run() {
    std::vector<Region> regions;
    for (const NodeId id : graph_.ids()) {
      if (!is_member(id) || !axes_[id].empty() || graph_[id].shape.count() < kMinElements) continue;
      if (Region region = explore(id); choose_order(region)) regions.push_back(std::move(region));
    }
    for (const Region& region : regions) rebuild(region);
    if (!regions.empty()) graph_.sweep();
  }

 private:
  bool passes_through(NodeId id) const {
    const hlo::Node& node = graph_[id];
    if (node.op == Op::kReshape) return long_sizes(node.shape.dims) == long_sizes(graph_[node.operands[0]].shape.dims);
    return node.op == Op::kTranspose || family(node.op) == hlo::Family::kElementwise;
  }
  bool is_member(NodeId id) const { return passes_through(id) || graph_[id].op == Op::kDot; }

  // The axes on the other side of a node.
  Dims across(NodeId id, const Dims& axes, bool to_operand) const {
    const Value x = graph_.value(id);
    if (!x.is(Op::kTranspose)) return axes;
    const Dims known = by_dimension((to_operand ? x : x.operand(0)).sizes(), axes);
    return labelled_only(pick(known, to_operand ? inverse_permutation(x->dimensions()) : x->dimensions()));
  }

  void reach(Region& region, NodeId id, const Dims& axes) {
    if (!is_member(id)) {
      if (graph_[id].op != Op::kBroadcast && graph_[id].op != Op::kIota) region.outside.push_back(axes);
    } else if (axes_[id].empty()) {
      axes_[id] = axes;
      region.members.push_back(id);
    } else {
      region.is_consistent &= axes_[id] == axes;
    }
  }

  void visit_user(Region& region, NodeId id, NodeId user) {
    const Dims axes = axes_[id];
    if (user != hlo::kNoNode && passes_through(user)) return reach(region, user, across(user, axes, false));
    if (user == hlo::kNoNode || (graph_[user].op != Op::kReduce && graph_[user].op != Op::kDot)) {
      region.escapes.push_back(id);
      return region.outside.push_back(axes);
    }
    const hlo::Node& node = graph_[user];
    if (node.op == Op::kDot) return region.sinks.push_back({user, node.operands[1] == id, axes});
    for (size_t i = 0; i < node.results().size(); ++i) reach(region, node.operands[i], axes);
    const auto first = std::ranges::find_if(node.operands, [&](NodeId input) { return is_member(input); });
    if (*first == id) region.sinks.push_back({user, 0, axes});
  }

  Region explore(NodeId seed) {
    Region region;
    reach(region, seed, iota_dims(long_sizes(graph_[seed].shape.dims).size()));
    for (size_t next = 0; next < region.members.size(); ++next) {
      const NodeId id = region.members[next];
      if (passes_through(id)) {
        for (const NodeId operand : graph_[id].operands) reach(region, operand, across(id, axes_[id], true));
      }
      for (const NodeId user : users_[id]) visit_user(region, id, user);
    }
    std::ranges::sort(region.members);
    std::ranges::sort(region.sinks, {}, [](const Region::Sink& sink) { return std::pair(sink.node, sink.side); });
    return region;
  }

  // Whether the region has a better order than its own.
  bool choose_order(Region& region) const {
    const int64_t count = graph_[region.members[0]].shape.count();
    const size_t rank = axes_[region.members[0]].size();
    // Batch axes come first, then the rows, then what is summed or reduced.
    enum Place : uint8_t { kBatch, kRow, kConsumed };
    Dims places(rank, kRow);
    bool suits = region.is_consistent, has_matmul = false, gains = false;
    const auto note_matmul = [&](Value dot, int side, const Dims& axes) {
      const DotLabels labels(dot, side, axes);
      for (int i = 0; const Value array : {dot.operand(0), dot.operand(1), dot})
        suits &= i++ == side || 2 * array.shape().count() <= count;
      for (const int64_t axis : axes) {
        if (!labels.of[DotLabels::kResult].contains(axis)) places[axis] = kConsumed;
        if (labels.is_batch(axis) && places[axis] == kRow) places[axis] = kBatch;
      }
      has_matmul = true;
      gains |= side == 1;
    };
    for (const NodeId id : region.members) {
      if (graph_[id].op == Op::kDot) note_matmul(graph_.value(id), DotLabels::kResult, axes_[id]);
    }
    Dims first_consumed;
    for (const auto& [id, side, axes] : region.sinks) {
      if (const Value x = graph_.value(id); x.is(Op::kDot)) {
        note_matmul(x, side, axes);
      } else {
        const Dims reduced = labelled_only(pick(by_dimension(x.operand(0).sizes(), axes), x->dimensions()));
        for (const int64_t axis : reduced) places[axis] = kConsumed;
        suits &= reduced.size() <= 1 || hlo::commutative_op(x->bodies[0]);
      }
      if (first_consumed.empty())
        std::ranges::copy_if(iota_dims(rank), std::back_inserter(first_consumed),
                             [&](int64_t axis) { return places[axis] == kConsumed; });
    }
    // In a gradient, some matmuls and sums also run down the rows. The first to consume an axis then says what the
    // columns are.
    if (!places.contains(kRow) && std::ranges::any_of(region.members, [&](NodeId id) {
          return graph_[id].op == Op::kDot && follows_wide_matmul(graph_.value(id));
        })) {
      for (const int64_t axis : iota_dims(rank)) {
        if (places[axis] == kConsumed && !first_consumed.contains(axis)) places[axis] = kRow;
      }
    }
    if (!suits || !has_matmul || !places.contains(kRow) || !places.contains(kConsumed)) return false;

    region.order = iota_dims(rank);
    std::ranges::sort(region.order, {}, [&](int64_t axis) { return std::pair(places[axis], axis); });
    for (const NodeId id : region.members) gains |= axes_[id] != region.order;
    return gains && std::ranges::all_of(region.outside, [&](const Dims& a) { return a.back() == region.order.back(); });
  }

  // An operand of one of the region's nodes, in the new order.
  Value input(Builder& b, const Region& region, NodeId id, const Dims& axes) const {
    return copies_[id] ? copies_[id] : arranged(b, squeezed(b, graph_.value(id), axes), region.order).value;
  }

  void replace(Builder& b, NodeId id, const Labelled& with, const Dims& labels) {
    // The transpose comes last, where it can merge with one that follows.
    Dims sizes = with.value.sizes(), permutation;
    for (const int64_t label : by_dimension(graph_[id].shape.dims, labels)) {
      permutation.push_back(label == kUnlabelled ? sizes.size() : position_of(with.labels, label));
      if (label == kUnlabelled) sizes.push_back(1);
    }
    graph_.replace(id, b.transpose(b.reshape(with.value, sizes), permutation).id());
  }

  Value rebuild_product(Builder& b, const Region& region, Value dot) const {
    const DotLabels labels(dot, DotLabels::kResult, axes_[dot.id()]);
    const auto operand = [&](int side) {
      Dims wanted = labels.of[side];
      std::ranges::sort(wanted, {}, [&](int64_t label) { return std::pair(position_of(region.order, label), label); });
      return arranged(b, squeezed(b, dot.operand(side), labels.of[side]), wanted);
    };
    const int right = labels.of[1].contains(region.order.back());
    const Labelled left = operand(1 - right);
    return arranged(b, multiplied(b, left, operand(right), region.order, dot.type()), region.order).value;
  }

  Value rebuild_member(Builder& b, const Region& region, Value x) const {
    if (x.is(Op::kDot)) return rebuild_product(b, region, x);
    Values operands;
    for (const NodeId id : x->operands) operands.push_back(input(b, region, id, across(x.id(), axes_[x.id()], true)));
    return family(x->op) == hlo::Family::kView ? operands[0] : b.elementwise_like(*x, operands);
  }

  void rebuild_sink(Builder& b, const Region& region, const Region::Sink& sink) {
    const Value x = graph_.value(sink.node);
    if (x.is(Op::kDot)) {
      const DotLabels labels(x, sink.side, sink.axes);
      const Labelled right = squeezed(b, x.operand(1 - sink.side), labels.of[1 - sink.side]);
      const Dims& kept = labels.of[DotLabels::kResult];
      return replace(b, x.id(), multiplied(b, {copies_[x->operands[sink.side]], region.order}, right, kept, x.type()),
                     kept);
    }
    const Dims all = by_dimension(x.operand(0).sizes(), sink.axes);
    const Dims kept = labelled_only(pick(all, complement(all.size(), x->dimensions())));
    Dims reduced, labels;
    for (int64_t d = 0; const int64_t axis : region.order) {
      kept.contains(axis) ? labels.push_back(axis) : reduced.push_back(d);
      ++d;
    }
    Values inputs, inits;
    for (size_t i = 0; i < x->results().size(); ++i) {
      inputs.push_back(input(b, region, x->operands[i], sink.axes));
      inits.push_back(x.operand(x->results().size() + i));
    }
    const Values results = b.reduce(inputs, inits, reduced, x->bodies[0]);
    for (const NodeId id : x->is_tuple ? users_[x.id()] : NodeIds{x.id()})
      replace(b, id, {results[x->is_tuple ? graph_[id].position() : 0], labels}, kept);
  }

  void rebuild(const Region& region) {
    Builder b(graph_);
    for (const NodeId id : region.members) {
      b.span = graph_[id].span;
      copies_[id] = rebuild_member(b, region, graph_.value(id));
    }
    for (const Region::Sink& sink : region.sinks) {
      b.span = graph_[sink.node].span;
      if (!graph_.is_replaced(sink.node)) rebuild_sink(b, region, sink);
    }
    for (const NodeId id : region.escapes) {
      b.span = graph_[id].span;
      if (!graph_.is_replaced(id)) replace(b, id, {copies_[id], region.order}, axes_[id]);
    }
  }

  Graph& graph_;
  std::vector<NodeIds> users_;  // kNoNode stands for a use as a root.
  std::vector<Dims> axes_;      // Of each member of a region.
  std::vector<Value> copies_;   // Likewise, in its region's new order.
};

void orient_graph(Graph& graph) {
  bool has_large_matmul = false;
  for (const NodeId id : graph.ids()) {
    const Value x = graph.value(id);
    if (family(x->op) == hlo::Family::kControl) std::ranges::for_each(graph[id].bodies, orient_graph);
    if (!x.is(Op::kDot)) continue;
    for (const Value array : {x.operand(0), x.operand(1), x})
      has_large_matmul |= array.shape().count() >= kMinElements && !array.is(Op::kParameter);
  }
  if (has_large_matmul) Orienter(graph).run();
}

}  // namespace

Status orient(hlo::Module& module, const hlo::PassOptions& options) {
  if (!options.exact) orient_graph(module.entry());
  return {};
}

}  // namespace canter::cpu
