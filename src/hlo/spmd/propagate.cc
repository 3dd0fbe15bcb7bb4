// Every array has a slot, and every op is a link between slots. A link offers each slot the splits that the others
// have, and a slot only ever takes one that continues its own. So the order of the links decides conflicts, and the
// work ends. As in Shardy, ops that only pass elements on go first, and a larger array has its way.
#include "hlo/spmd/propagate.h"

#include <array>
#include <deque>

#include "hlo/spmd/factors.h"

namespace canter::hlo {

class Propagation::Solver {
 public:
  Solver(Propagation& out, DeviceGrid grid) : out_(out), slots_(out.slots_), grid_(grid) {}

  Status solve(const Graph& entry, const ShardedSignature& signature) {
    Slots parameters, results;
    for (size_t i = 0; i < signature.parameters.size(); ++i)
      parameters.push_back(add_slot(entry[entry.parameters()[i]].shape, grid_.by_replica(), &signature.parameters[i]));
    const Slots roots = add_graph(entry, parameters, grid_.by_replica());
    if (!fits_) return error("a manual computation uses an axis that is manual already");
    for (size_t i = 0; i < roots.size(); ++i) {
      results.push_back(add_slot(entry.root(i).shape(), grid_.by_replica(), &signature.results[i]));
      // What a result is asked to be comes before what the ops around it would like.
      tie(roots[i], results[i]);
      if (roots[i] != kFormula) apply(links_.back());
    }
    settle();
    for (size_t i = 0; i < parameters.size(); ++i) {
      slots_[parameters[i]].sharding = with_whole_axes(parameters[i], signature.parameters[i], signature.axes);
      out_.distribution_.parameters.push_back(slots_[parameters[i]].sharding);
    }
    for (size_t i = 0; i < results.size(); ++i)
      out_.distribution_.results.push_back(with_whole_axes(results[i], signature.results[i], signature.axes));
    return {};
  }

 private:
  using Slots = SmallVector<uint32_t, 4>;
  enum class Rank : uint8_t { kPassesOn, kAny };

  struct Link {
    Slots slots;
    Factors rule;
    Rank rank = Rank::kPassesOn;
    // If set, there is no rule: the slots are an array outside a manual region and its block inside.
    const Sharding* manual = nullptr;
  };

  // What a slot has beyond its annotation.
  struct Site {
    Shape shape;
    Split context;  // The axes that are manual there.
    Slots links;
  };

  uint32_t add_slot(const Shape& shape, const Split& context, const Annotation* given = nullptr) {
    const auto slot = static_cast<uint32_t>(slots_.size());
    slots_.push_back(Annotation::unknown(shape.rank()));
    sites_.push_back({shape, context});
    if (!given) return slot;
    // What does not divide the array, or is manual here, is left out.
    Annotation& own = slots_.back();
    if (independent(given->sharding.unreduced, context)) {
      own.sharding.unreduced = given->sharding.unreduced;
      own.sharding.combiner = given->sharding.combiner;
    }
    for (int d = 0; d < shape.rank(); ++d) offer(slot, d, given->sharding.dims[d]);
    own.open = given->open;
    if (independent(given->replicated, join(context, own.sharding.used()))) own.replicated = given->replicated;
    return slot;
  }

  void add_link(Link link) {
    for (const uint32_t slot : link.slots) {
      if (slot != kFormula) sites_[slot].links.push_back(links_.size());
    }
    links_.push_back(std::move(link));
  }

  void tie(uint32_t a, uint32_t b) {
    if (a != kFormula && a != b) add_link({{a, b}, elementwise_factors(sites_[a].shape.dims, 2)});
  }

  // Gives the slots of the roots.
  Slots add_graph(const Graph& graph, const Slots& parameters, const Split& context) {
    std::vector<uint32_t>& first = out_.first_slots_[&graph];
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      Slots operands;
      for (const NodeId operand : node.operands) operands.push_back(first[operand]);
      if (node.op == Op::kParameter || node.op == Op::kElement) {
        first.push_back(node.op == Op::kParameter ? parameters[node.position()] : operands[0] + node.position());
      } else if (hlo::is_formula(node.op) && std::ranges::count(operands, kFormula) == operands.size()) {
        first.push_back(kFormula);
      } else {
        first.push_back(slots_.size());
        add_node(graph.value(id), operands, context);
      }
    }
    Slots roots;
    for (const NodeId root : graph.roots) roots.push_back(first[root]);
    return roots;
  }

  void add_node(Value x, Slots operands, const Split& context) {
    Slots results;
    for (const Shape& shape : x->results())
      results.push_back(
          add_slot(shape, context, x.is(Op::kSharding) ? &x->as<ShardingConstraint>().annotation : nullptr));
    const auto tie_results = [&](const Slots& sources) {
      for (size_t i = 0; i < results.size(); ++i) tie(sources[i], results[i]);
    };
    switch (x->op) {
      case Op::kSharding: return add_constraint(x, operands[0], results[0]);
      case Op::kBarrier: return tie_results(operands);
      case Op::kWhile:
        tie_results(operands);
        add_graph(x->bodies[0], results, context);
        return tie_results(add_graph(x->bodies[1], results, context));
      case Op::kConditional: {
        Slots arguments;
        for (size_t i = 1; i < operands.size(); ++i)
          arguments.push_back(operands[i] == kFormula ? add_slot(x.operand(i).shape(), context) : operands[i]);
        for (const Graph& branch : x->bodies) tie_results(add_graph(branch, arguments, context));
        return;
      }
      case Op::kManual: return add_manual(x, operands, results, context);
      default: break;
    }
    const bool passes_on = family(x->op) == Family::kElementwise || x.is(Op::kReshape) || x.is(Op::kTranspose);
    operands.append(results);
    add_link({operands, factors_of(x), passes_on ? Rank::kPassesOn : Rank::kAny});
  }

  void add_constraint(Value x, uint32_t operand, uint32_t result) {
    tie(operand, result);
    if (operand != kFormula) apply(links_.back());
    const int64_t group = x->as<ShardingConstraint>().group;
    if (group == 0) return;
    if (const auto [first, is_new] = groups_.try_emplace(group, result); !is_new) {
      if (sites_[first->second].shape.dims == x.sizes() && sites_[first->second].context == sites_[result].context)
        tie(first->second, result);
    }
  }

  void add_manual(Value x, const Slots& operands, const Slots& results, const Split& context) {
    const auto& region = x->as<ManualRegion>();
    const Graph& body = x->bodies[0];
    const Split inside = region.within(context);
    if (!x->operands.empty() || !results.empty()) fits_ &= independent(context, region.axes);
    if (!fits_) return;
    Slots parameters;
    for (size_t i = 0; i < operands.size(); ++i) {
      parameters.push_back(add_slot(body[body.parameters()[i]].shape, inside));
      if (operands[i] != kFormula) add_link({.slots = {operands[i], parameters[i]}, .manual = &region.operands[i]});
    }
    const Slots roots = add_graph(body, parameters, inside);
    for (size_t i = 0; i < results.size(); ++i) {
      slots_[results[i]].sharding = region.results[i];
      slots_[results[i]].replicated = region.axes.without(region.results[i].used());
      const uint32_t root = roots[i] == kFormula ? add_slot(body.root(i).shape(), inside) : roots[i];
      add_link({.slots = {results[i], root}, .manual = &region.results[i]});
    }
  }

  // Splits a dimension as much more like `wanted` as it can be.
  void offer(uint32_t slot, int64_t d, const Split& wanted) {
    Annotation& own = slots_[slot];
    Split& split = own.sharding.dims[d];
    if (wanted.count() <= split.count() || !own.open.contains(d) || !wanted.begins_with(split)) return;
    const Split taken = join(join(sites_[slot].context, own.replicated), own.sharding.used());
    const Split more =
        usable_prefix(wanted.minor(wanted.count() / split.count()), sites_[slot].shape.dims[d] / split.count(), taken);
    if (!more) return;
    split = join(split, more);
    changed_.push_back(slot);
  }

  void cross(uint32_t outer, uint32_t inner, const Sharding& manual) {
    for (int64_t d = 0; d < std::ssize(manual.dims); ++d) {
      offer(outer, d, join(manual.dims[d], slots_[inner].sharding.dims[d]));
      const Split whole = slots_[outer].sharding.dims[d];
      if (whole.begins_with(manual.dims[d])) offer(inner, d, whole.minor(whole.count() / manual.dims[d].count()));
    }
  }

  void apply(const Link& link) {
    if (link.manual) return cross(link.slots[0], link.slots[1], *link.manual);
    struct Candidate {
      Split split;
      std::pair<int64_t, int64_t> weight;  // The size of the array that it comes from, and how early that is.
    };
    const size_t count = link.rule.factors.size();
    std::vector<Candidate> best(count);
    for (size_t i = 0; i < link.slots.size(); ++i) {
      if (link.slots[i] == kFormula) continue;
      const std::vector<Split> splits = link.rule.project(i, slots_[link.slots[i]].sharding);
      const std::pair<int64_t, int64_t> weight(sites_[link.slots[i]].shape.count(), -static_cast<int64_t>(i));
      for (size_t f = 0; f < count; ++f) {
        if (best[f].split.begins_with(splits[f])) continue;
        if (splits[f].begins_with(best[f].split) || weight > best[f].weight) best[f] = {splits[f], weight};
      }
    }
    Dims order = iota_dims(count);
    std::ranges::sort(order, std::greater(), [&](int64_t f) { return std::pair(best[f].weight, -f); });
    for (size_t i = 0; i < link.slots.size(); ++i) {
      if (link.slots[i] == kFormula) continue;
      for (const int64_t f : order) {
        if (best[f].split) offer_factor(link, i, static_cast<int>(f), best[f].split);
      }
    }
  }

  void offer_factor(const Link& link, size_t array, int factor, const Split& split) {
    const Factors::Array& dims = link.rule.arrays[array];
    for (int64_t d = 0; d < std::ssize(dims); ++d) {
      if (!dims[d].contains(factor)) continue;
      const Split& own = slots_[link.slots[array]].sharding.dims[d];
      int64_t before = 1;
      for (const int* f = dims[d].begin(); *f != factor; ++f) before *= link.rule.factors[*f].size;
      if (own.count() % before != 0) continue;
      const Split major = own.major(before);
      offer(link.slots[array], d, join(major, usable_prefix(split, split.count(), major)));
    }
  }

  void settle() {
    std::array<std::deque<uint32_t>, 2> queues;  // By rank.
    std::vector<bool> queued(links_.size());
    const auto push = [&](uint32_t link) {
      if (!queued[link]) queues[static_cast<size_t>(links_[link].rank)].push_back(link);
      queued[link] = true;
    };
    for (uint32_t link = 0; link < links_.size(); ++link) push(link);
    while (!queues[0].empty() || !queues[1].empty()) {
      std::deque<uint32_t>& queue = queues[queues[0].empty()];
      const uint32_t link = queue.front();
      queue.pop_front();
      queued[link] = false;
      changed_.clear();
      apply(links_[link]);
      for (const uint32_t slot : changed_) std::ranges::for_each(sites_[slot].links, push);
    }
  }

  // A host cannot name a part of an axis.
  Sharding with_whole_axes(uint32_t slot, const Annotation& given, const std::vector<Split>& axes) const {
    Sharding sharding = slots_[slot].sharding;
    for (const int64_t d : given.open) {
      const Split all = sharding.dims[d];
      Split& kept = sharding.dims[d] = common_prefix(all, given.sharding.dims[d]);
      while (true) {
        const Split rest = all.minor(all.count() / kept.count());
        Split next;
        for (const Split& axis : axes) {
          if (axis.count() > next.count() && rest.begins_with(axis)) next = axis;
        }
        if (!next) break;
        kept = join(kept, next);
      }
    }
    return sharding;
  }

  Propagation& out_;
  std::vector<Annotation>& slots_;
  const DeviceGrid grid_;
  std::vector<Site> sites_;
  std::vector<Link> links_;
  std::unordered_map<int64_t, uint32_t> groups_;  // The first slot of each group that is to be sharded alike.
  Slots changed_;
  bool fits_ = true;
};

Result<Propagation> Propagation::run(const Graph& entry, DeviceGrid grid, const ShardedSignature& signature) {
  Propagation made;
  CANTER_TRY(Solver(made, grid).solve(entry, signature));
  return made;
}

}  // namespace canter::hlo
