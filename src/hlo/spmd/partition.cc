#include "hlo/spmd/partition.h"

#include "hlo/passes/arg_extreme.h"
#include "hlo/passes/inline_calls.h"
#include "hlo/spmd/collectives.h"
#include "hlo/spmd/local_op.h"
#include "hlo/spmd/merge_all_reduces.h"
#include "hlo/spmd/propagate.h"
#include "hlo/spmd/scalar_bodies.h"

namespace canter::hlo {
namespace {

using Shardings = std::vector<Sharding>;

// A larger array that has been gathered is kept only until as many bytes of others have been. So sharded weights are
// gathered again for the backward pass, and no device ever holds them all.
constexpr int64_t kAlwaysKeptBytes = 64 << 10;

// Asks a CallPartitioner, and keeps its first failure.
struct CallOwner {
  const CallPartitioner& partition;
  Status failure;

  std::optional<PartitionedCall> ask(Value call, const Distribution& proposed) {
    if (!partition || !failure.ok()) return std::nullopt;
    Result<std::optional<PartitionedCall>> answer = partition(call, proposed);
    failure = answer.status().at(call->span);
    return answer.ok() ? *std::move(answer) : std::nullopt;
  }
};

// Writes the per-device form of one graph. An array is moved when a reader needs it elsewhere.
class Partitioner {
 public:
  Partitioner(const Graph& graph, const Propagation& plan, CallOwner& owner, DeviceGrid grid, Builder& b,
              const Split& context)
      : graph_(graph),
        plan_(plan),
        owner_(owner),
        grid_(grid),
        b_(b),
        context_(context),
        mover_(b, grid.size(), context) {}

  // Parameters that are unreduced were asked to be.
  void run(std::span<const Block> parameters) {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Value x = graph_.value(id);
      b_.span = x->span;
      first_.push_back(x.is(Op::kElement) ? first_[x->operands[0]] + x->position() : arrays_.size());
      if (x.is(Op::kParameter)) {
        define(parameters[x->position()]);
      } else if (!x.is(Op::kElement)) {
        add(x);
      }
    }
  }

  Values roots(const Shardings& shardings) {
    Values values;
    for (size_t i = 0; i < shardings.size(); ++i) {
      b_.span = graph_.root(i)->span;
      values.push_back(get(graph_.root(i), shardings[i]));
    }
    return values;
  }

  // The split along which the program has asked for the array to be left as the terms of a sum.
  Split left_unreduced(Value x) const {
    const Array& array = arrays_[first_[x.id()]];
    const Sharding& computed = array.forms[0].sharding;
    return array.is_left_unreduced && computed.combiner == Op::kAdd ? computed.unreduced : Split();
  }

 private:
  struct Form : Block {
    std::optional<int64_t> kept_until;  // In terms of `gathered_`.
  };
  struct Array {
    std::vector<Form> forms;  // As it was computed, and then as it has been needed.
    bool is_left_unreduced = false;
    int64_t dropped = 0;  // How many forms have been.
  };

  void define(Block block, bool is_left_unreduced = true) {
    arrays_.push_back({{{std::move(block)}}, is_left_unreduced});
  }

  // Where readers find it.
  Sharding home(Value x) const {
    if (plan_.is_formula(x)) return Sharding::replicated(x.rank());
    const Sharding& computed = arrays_[first_[x.id()]].forms[0].sharding;
    return computed.unreduced && !left_unreduced(x) ? Sharding{plan_.of(x).dims} : computed;
  }

  Value get(Value x, const Sharding& wanted, std::string_view reason = {}) {
    Array& array = arrays_[first_[x.id()]];
    array.dropped += static_cast<int64_t>(
        std::erase_if(array.forms, [&](const Form& form) { return form.kept_until.value_or(gathered_) < gathered_; }));
    const Form* source = array.forms.data();
    for (const Form& form : array.forms) {
      if (form.sharding == wanted) return form.value;
      if (wanted.unreduced || form.sharding.unreduced) continue;
      const bool holds_it = std::ranges::equal(wanted.dims, form.sharding.dims, &Split::begins_with);
      if (holds_it || source->sharding.unreduced) source = &form;
    }
    const NodeId first_new = b_.graph().size();
    Form moved{{mover_.reshard(*source, wanted, reason), wanted}};
    const int64_t bytes = moved.value.shape().bytes();
    if (bytes > std::max(source->value.shape().bytes(), kAlwaysKeptBytes))
      moved.kept_until = (gathered_ += bytes) + bytes;
    // Or else it would be merged with the gather that was dropped.
    for (NodeId id = first_new; id < b_.graph().size(); ++id) {
      if (b_.graph()[id].op != Op::kAllGather) continue;
      Collective again = b_.graph()[id].as<Collective>();
      again.repeat = array.dropped;
      b_.graph()[id].attributes = std::move(again);
    }
    return array.forms.emplace_back(std::move(moved)).value;
  }

  // The dimensions as planned, unless that would use the devices along which the array stays unreduced.
  Sharding with_unreduced(Sharding planned, const Split& unreduced) const {
    if (!planned.unreduced && independent(join(context_, planned.used()), unreduced)) planned.unreduced = unreduced;
    return planned;
  }

  void add(Value x) {
    switch (x->op) {
      case Op::kSharding: {
        const Sharding wanted =
            x->as<ShardingConstraint>().group ? with_unreduced(plan_.of(x), left_unreduced(x.operand(0))) : plan_.of(x);
        return define({get(x.operand(0), wanted), wanted});
      }
      case Op::kBarrier:
      case Op::kWhile: return add_carrier(x);
      case Op::kConditional: return add_conditional(x);
      case Op::kManual: return add_manual(x);
      case Op::kCustomCall: return add_custom_call(x);
      default: return add_plain(x);
    }
  }

  void add_custom_call(Value x) {
    Distribution proposed;
    for (const Value operand : x.operands())
      proposed.parameters.push_back(plan_.is_formula(operand) ? home(operand) : Sharding{plan_.of(operand).dims});
    for (size_t i = 0; i < x->results().size(); ++i) proposed.results.push_back(plan_.of(x, i));
    const std::optional<PartitionedCall> own = owner_.ask(x, proposed);
    if (!own) return add_plain(x);
    Values blocks;
    for (const Value operand : x.operands()) blocks.push_back(get(operand, own->blocks.parameters[blocks.size()]));
    const Values results = b_.inline_graph(own->body, blocks);
    for (size_t i = 0; i < results.size(); ++i) define({results[i], own->blocks.results[i]});
  }

  void add_plain(Value x) {
    const Values operands = x.operands();
    Linearity linear = linearity_of(x);
    Split unreduced;
    for (const int64_t i : Dims(linear.operands)) {
      if (unreduced) break;
      unreduced = left_unreduced(operands[i]);
      if (linear.one_at_a_time) linear.operands = {i};
    }

    Shardings homes;
    for (const Value operand : operands) homes.push_back(home(operand));
    std::vector<const Sharding*> arrays;
    for (size_t i = 0; i < operands.size(); ++i) arrays.push_back(plan_.is_formula(operands[i]) ? nullptr : &homes[i]);
    for (size_t i = 0; i < x->results().size(); ++i) arrays.push_back(plan_.is_formula(x) ? nullptr : &plan_.of(x, i));
    const Factors rule = factors_of(x);
    const std::vector<Split> splits = choose_splits(x, rule, arrays, join(context_, unreduced));

    Values blocks;
    for (size_t i = 0; i < operands.size(); ++i) {
      Sharding wanted = rule.compose(i, splits);
      if (linear.operands.contains(static_cast<int64_t>(i))) wanted.unreduced = unreduced;
      blocks.push_back(get(operands[i], wanted, why_gathered(x, rule.arrays[i], rule, homes[i])));
    }
    if (runs_once(x)) return add_on_one_device(x, blocks);
    for (Block& result : local_op(b_, mover_, x, rule, splits, blocks)) {
      result.sharding.unreduced = join(unreduced, result.sharding.unreduced);
      const auto narrowed = [&](Value value) { return x->is_tuple ? value : b_.convert(value, x.type()); };
      define({narrowed(result.value), result.sharding}, static_cast<bool>(unreduced));
      // Partial results are combined at once, since that may leave far less to keep.
      if (unreduced || !result.sharding.unreduced) continue;
      const Sharding summed{plan_.of(x).dims};
      arrays_.back().forms.push_back({{narrowed(mover_.reshard(result, summed)), summed}});
    }
  }

  static std::string why_gathered(Value x, const Factors::Array& dims, const Factors& rule, const Sharding& sharding) {
    for (size_t d = 0; d < dims.size(); ++d) {
      if (!sharding.dims[d] || (!dims[d].empty() && rule.factors[dims[d][0]].kind != Factors::Kind::kWhole)) continue;
      if (x.is(Op::kCustomCall)) return fmt::format("every device computes @{} whole", x->as<CustomCall>().target);
      return fmt::format("every device computes the {} whole along dimension {}", name(x->op), d);
    }
    return {};
  }

  // Outside manual regions the program is one, so an effect must happen once.
  bool runs_once(Value x) const {
    return x.is(Op::kCustomCall) && (has_side_effect(*x) || x->as<CustomCall>().partition) &&
           context_ == grid_.by_replica();
  }

  void add_on_one_device(Value x, const Values& operands) {
    const int64_t chosen = x->as<CustomCall>().partition.value_or(0);
    std::vector<Graph> branches(2);
    for (const bool runs : {false, true}) {
      Builder b(branches[runs], x->span);
      Values parameters, results;
      for (const Value operand : operands) parameters.push_back(b.parameter(operand.shape()));
      if (runs) results = b.results(b.add(*x, parameters));
      for (const Shape& shape : runs ? std::span<const Shape>() : x->results())
        results.push_back(shape.type == ElementType::kToken ? b.after_all({})
                                                            : b.splat(Scalar{shape.type}, shape.dims));
      b.finish(results);
    }
    Dims runs(grid_.size());
    Groups groups = groups_along(Split::regular(grid_.size(), grid_.partitions), context_, grid_.size());
    for (Dims& group : groups) {
      std::swap(group[0], group[chosen]);
      runs[group[0]] = 1;
    }
    for (const Value result : b_.conditional(per_device(b_, ElementType::kI32, runs), operands, std::move(branches))) {
      define({result.type() == ElementType::kToken ? result : broadcast_from_first(b_, result, groups),
              Sharding::replicated(result.rank())});
    }
  }

  // A body whose parameters are like `arguments`. `choose` gives the shardings of its roots.
  template <typename Choose>
  Graph body(const Graph& from, std::vector<Block> arguments, const Choose& choose) const {
    Graph graph;
    Builder b(graph, b_.span);
    for (Block& argument : arguments) argument.value = b.parameter(argument.value.shape());
    Partitioner inner(from, plan_, owner_, grid_, b, context_);
    inner.run(arguments);
    b.finish(inner.roots(choose(inner)));
    return graph;
  }

  // An op whose results take the places of its operands.
  void add_carrier(Value x) {
    std::vector<Block> state;
    Shardings shardings;
    Values values;
    for (size_t i = 0; i < x->operands.size(); ++i) {
      shardings.push_back(with_unreduced(plan_.of(x, i), left_unreduced(x.operand(i))));
      values.push_back(get(x.operand(i), shardings[i]));
      state.push_back({values[i], shardings[i]});
    }
    values = x.is(Op::kBarrier)
                 ? b_.barrier(values)
                 : b_.while_loop(values, body(x->bodies[0], state, [](const Partitioner&) { return Shardings(1); }),
                                 body(x->bodies[1], state, [&](const Partitioner&) { return shardings; }));
    for (size_t i = 0; i < values.size(); ++i) define({values[i], shardings[i]});
  }

  void add_conditional(Value x) {
    std::vector<Block> arguments;
    Values values;
    for (size_t i = 1; i < x->operands.size(); ++i) {
      const Sharding sharding = home(x.operand(i));
      values.push_back(get(x.operand(i), sharding));
      arguments.push_back({values.back(), sharding});
    }
    Shardings shardings;
    std::vector<Graph> branches;
    for (const Graph& branch : x->bodies) {
      branches.push_back(body(branch, arguments, [&](const Partitioner& inner) {
        for (size_t i = shardings.size(); i < x->tuple.size(); ++i)
          shardings.push_back(with_unreduced(plan_.of(x, i), inner.left_unreduced(branch.root(i))));
        return shardings;
      }));
    }
    const Values results = b_.conditional(get(x.operand(0), {}), values, std::move(branches));
    for (size_t i = 0; i < results.size(); ++i) define({results[i], shardings[i]});
  }

  // The region's ops go straight into this graph.
  void add_manual(Value x) {
    const auto& region = x->as<ManualRegion>();
    const Graph& from = x->bodies[0];
    const auto outside = [](Sharding manual, const Sharding& inside) {
      for (size_t d = 0; d < manual.dims.size(); ++d) manual.dims[d] = join(manual.dims[d], inside.dims[d]);
      manual.unreduced = join(manual.unreduced, inside.unreduced);
      return manual;
    };
    std::vector<Block> arguments;
    for (size_t i = 0; i < x->operands.size(); ++i) {
      Sharding inside = plan_.of(from.value(from.parameters()[i]));
      const Split unreduced = left_unreduced(x.operand(i));
      if (region.operands[i].combiner == Op::kAdd &&
          independent(unreduced, join(region.within(context_), inside.used())))
        inside.unreduced = unreduced;
      arguments.push_back({get(x.operand(i), outside(region.operands[i], inside)), inside});
    }
    Partitioner inner(from, plan_, owner_, grid_, b_, region.within(context_));
    inner.run(arguments);
    Shardings shardings;
    for (size_t i = 0; i < from.roots.size(); ++i) {
      shardings.push_back(inner.home(from.root(i)));
      if (region.results[i].combiner != Op::kAdd) shardings.back().unreduced = {};
    }
    const Values results = inner.roots(shardings);
    for (size_t i = 0; i < results.size(); ++i) define({results[i], outside(region.results[i], shardings[i])});
  }

  const Graph& graph_;
  const Propagation& plan_;
  CallOwner& owner_;
  const DeviceGrid grid_;
  Builder& b_;
  const Split context_;
  Resharder mover_;
  std::vector<size_t> first_;  // By node, in `arrays_`.
  std::vector<Array> arrays_;
  int64_t gathered_ = 0;  // In bytes.
};

}  // namespace

Result<Distribution> partition(Module& module, DeviceGrid grid, const ShardedSignature& signature,
                               const CallPartitioner& partition_call) {
  CANTER_TRY(inline_calls(module, {}));
  CANTER_TRY(drop_shardings_of_scalar_bodies(module.entry()));
  CANTER_TRY(rewrite(module.entry(), {&kSplitArgExtreme, 1}, {}));
  const Graph& entry = module.entry();
  CANTER_ASSIGN(const Propagation plan, Propagation::run(entry, grid, signature));
  Distribution distribution = plan.distribution();

  Graph graph;
  Builder b(graph);
  std::vector<Block> parameters;
  for (const Sharding& sharding : distribution.parameters) {
    const Node& whole = entry[entry.parameters()[parameters.size()]];
    b.span = whole.span;
    parameters.push_back({b.parameter(sharding.block(whole.shape)), sharding});
  }
  CallOwner owner{partition_call};
  Partitioner partitioner(entry, plan, owner, grid, b, grid.by_replica());
  partitioner.run(parameters);
  CANTER_TRY(owner.failure);
  for (size_t i = 0; i < entry.roots.size(); ++i) {
    const Split unreduced = partitioner.left_unreduced(entry.root(i));
    Sharding& sharding = distribution.results[i];
    if (signature.results[i].is_absent && independent(sharding.used(), unreduced)) sharding.unreduced = unreduced;
  }
  b.finish(partitioner.roots(distribution.results));
  merge_all_reduces(graph);
  module.entry() = std::move(graph);
  return distribution;
}

}  // namespace canter::hlo
