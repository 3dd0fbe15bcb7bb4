#include "cpu/plan/prelude.h"

#include "cpu/lowering/encoded_matmuls.h"
#include "cpu/lowering/factorization_calls.h"
#include "cpu/lowering/strided.h"
#include "cpu/machine/cost.h"
#include "hlo/builder.h"

namespace canter::cpu {
namespace {

using hlo::Family;
using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;
using hlo::Values;

// An array whose elements cost so much to compute is kept even if it is larger than what it is made from. That is
// several reads from memory, about one elementary function, and over twice the cost of decoding 4-bit weights.
constexpr Cost kLeastDearCost = 32;
// A smaller array costs less to compute inside its reader than a kernel of its own costs to compile.
constexpr int64_t kLeastKeptElements = 256;
// A slice is kept in place of what it is cut from if it has at most one part in this many. Larger ones often overlap.
constexpr int64_t kSmallShare = 4;

// Whether it gives the same in every run and on every device, given the same operands. A barrier does, but is there to
// keep the compiler from knowing. The host's own functions may depend on anything.
bool is_repeatable(Value x) {
  const hlo::Node& node = *x;
  if (node.op == Op::kCustomCall) {
    const auto& call = node.as<hlo::CustomCall>();
    return !call.has_side_effect && (call.target.starts_with("lapack_") || call.target.starts_with(kDecodeCallPrefix) ||
                                     factorization_of(x) || encoded_matmul_of(x));
  }
  if (node.op == Op::kBarrier || node.op == Op::kAfterAll || node.op == Op::kPartitionId || is_collective(node.op))
    return false;
  for (const Graph& body : node.bodies) {
    for (const NodeId id : body.ids()) {
      if (body[id].op != Op::kBarrier && !is_repeatable(body.value(id))) return false;
    }
  }
  return true;
}

// Whether a reader finds its elements in its operand, for no work. A matmul decodes blocks as it goes.
bool is_free(Value x) {
  const bool decodes = x.is(Op::kCustomCall) && x->as<hlo::CustomCall>().target.starts_with(kDecodeCallPrefix);
  return family(x->op) == Family::kView || x.is(Op::kBitcast) || decodes || decoding_of(x) != Encoding::kDense;
}

Cost cost_of_element(Value x) {
  // Rows are copied, but single elements are loaded a lane at a time.
  if (x.is(Op::kGather)) return product(x->as<hlo::Gather>().slice_sizes) > 1 ? cost::kSimple : kLeastDearCost;
  switch (op_def(x->op).work) {
    case hlo::Work::kTranscendental: return kLeastDearCost;
    case hlo::Work::kDivision: return cost::kDivision;
    default: return x.is(Op::kRemainder) ? cost::kDivision : cost::kSimple;
  }
}

enum class Worth : uint8_t {
  kNone,
  kCopy,  // It is cheap to make from constants, but no larger than they are.
  kDear,
};

// How much of an array a run reads.
enum class Need : uint8_t { kNone, kPart, kWhole };

struct Facts {
  bool is_constant = false;
  Worth worth = Worth::kNone;
  // What a reader would pay for it: the cost of an element, the bytes that it reads, and those of them that are dear.
  Cost cost = 0;
  double bytes = 0, dear_bytes = 0;

  Need need = Need::kNone;  // Of the graph that stays.
  bool is_in_prelude = false, is_kept = false, is_summed = false;
};

// For a node whose operands are constant.
Facts weigh(Value x, std::span<const Facts> known) {
  const auto own_bytes = static_cast<double>(x.shape().bytes());
  if (family(x->op) == Family::kLeaf) return {.is_constant = true, .bytes = x.is(Op::kConstant) ? own_bytes : 0};
  const Facts dear{.is_constant = true, .worth = Worth::kDear, .bytes = own_bytes, .dear_bytes = own_bytes};
  const bool costs_nothing = is_free(x);
  if (!costs_nothing && !is_per_element(x->op)) return dear;

  Facts facts{.is_constant = true, .cost = costs_nothing ? 0 : cost_of_element(x)};
  for (const Value operand : x.operands()) {
    const bool is_array = !x->is_tuple && !operand->is_tuple && x.shape().count() > 0 && operand.shape().count() > 0;
    const double growth =
        is_array ? static_cast<double>(x.shape().count()) / static_cast<double>(operand.shape().count()) : 1;
    const Facts& source = known[operand.id()];
    facts.cost += source.cost / std::max(1.0, growth);
    facts.bytes += source.bytes * std::min(1.0, growth);
    facts.dear_bytes += source.dear_bytes * std::min(1.0, growth);
  }
  const bool shrinks = x.is(Op::kSlice) && kSmallShare * x.shape().count() <= x.operand(0).shape().count();
  const bool replaces_dear = own_bytes <= facts.bytes && own_bytes <= 2 * facts.dear_bytes;
  if (costs_nothing) return shrinks && replaces_dear ? dear : facts;
  if (x.shape().count() < kLeastKeptElements) return facts;
  if (replaces_dear || facts.cost >= kLeastDearCost) return dear;
  return own_bytes <= facts.bytes ? Facts{.is_constant = true, .worth = Worth::kCopy, .bytes = own_bytes} : facts;
}

class Splitter {
 public:
  Graph run(Graph& graph) && {
    builder_.finish(split(graph, /*is_entry=*/true));
    return std::move(prelude_);
  }

 private:
  // Gives the values of the prelude for which `graph` has new parameters.
  Values split(Graph& graph, bool is_entry) {
    std::vector<Facts> facts(graph.size());
    const auto is_constant = [&](NodeId id) { return facts[id].is_constant; };
    bool has_worth = false;
    hlo::NodeIds loops;
    for (const NodeId id : graph.ids()) {
      const hlo::Node& node = graph[id];
      // A loop in a loop might never be reached, and never end.
      const bool may_move =
          node.op != Op::kParameter && (is_entry || (node.op != Op::kWhile && node.op != Op::kConditional));
      if (may_move && std::ranges::all_of(node.operands, is_constant) && is_repeatable(graph.value(id))) {
        facts[id] = weigh(graph.value(id), facts);
        has_worth |= facts[id].worth != Worth::kNone;
      }
      has_worth |= node.op == Op::kConvolution && is_constant(node.operands[1]);
      if (node.op == Op::kWhile) loops.push_back(id);
    }
    // A program that only makes constants, such as the first weights of a model, is seldom run twice.
    if (is_entry && (graph.parameters().empty() || std::ranges::all_of(graph.roots, is_constant))) return {};

    Values kept;
    if (has_worth) {
      choose(graph, facts);
      kept = move_out(graph, facts);
    }
    for (const NodeId id : loops) {
      if (!facts[id].is_constant || facts[id].need != Need::kNone) kept.append(split_loop(graph, graph[id]));
    }
    if (!kept.empty()) graph.sweep();
    return kept;
  }

  // What is kept for its step becomes state that never changes.
  Values split_loop(Graph& graph, hlo::Node& loop) {
    Graph& step = loop.bodies[1];
    const Values kept = split(step, /*is_entry=*/false);
    for (const Value x : kept) {
      loop.operands.push_back(graph.add_parameter(x.shape()));
      loop.tuple.push_back(x.shape());
      loop.bodies[0].add_parameter(x.shape());
      step.roots.push_back(step.parameters()[step.roots.size()]);
    }
    if (!kept.empty()) loop.bodies[0].sweep();
    return kept;
  }

  // From the results back, so that the last array of a chain is the one that is kept.
  void choose(const Graph& graph, std::span<Facts> facts) {
    for (const NodeId root : graph.roots) facts[root].need = Need::kWhole;
    for (const NodeId id : graph.ids_backward()) {
      const Value x = graph.value(id);
      Facts& own = facts[id];
      if (!own.is_constant) own.need = Need::kWhole;
      // A convolution cannot read through views of its filter.
      if (x.is(Op::kConvolution)) {
        const Value filter = stored_operands(x)[1];
        if (filter.is(Op::kTranspose) || filter.is(Op::kPad))
          facts[filter.id()].worth = std::max(facts[filter.id()].worth, Worth::kCopy);
      }
      own.is_kept = own.is_constant && own.need != Need::kNone && try_keep(x, own);
      own.is_in_prelude |= own.is_kept;
      const Need need = own.is_kept ? Need::kNone : own.need;
      for (size_t i = 0; i < x->operands.size(); ++i) {
        Facts& operand = facts[x->operands[i]];
        const bool picks = i == 0 && (x.is(Op::kGather) || x.is(Op::kDynamicSlice)) &&
                           kSmallShare * x.shape().count() <= x.operand(0).shape().count();
        operand.need = std::max(operand.need, picks ? std::min(need, Need::kPart) : need);
        operand.is_in_prelude |= own.is_in_prelude;
        operand.is_summed |= x.is(Op::kAdd) || x.is(Op::kSubtract);
      }
    }
  }

  bool try_keep(Value x, const Facts& facts) {
    // If both graphs computed this product, only one might fuse it into a sum, and x - max(x) could be positive.
    const bool must_agree = x.is(Op::kMultiply) && is_float(x.type()) && facts.is_summed && facts.is_in_prelude;
    const bool is_copy = facts.worth != Worth::kDear;
    if (is_copy && !must_agree && (facts.worth == Worth::kNone || facts.need == Need::kPart)) return false;
    const int64_t bytes = x.shape().bytes();
    if (x->is_tuple || bytes == 0 || bytes > room_ || (is_copy && bytes > room_for_copies_)) return false;
    room_ -= bytes;
    if (is_copy) room_for_copies_ -= bytes;
    return true;
  }

  Values move_out(Graph& graph, std::span<const Facts> facts) {
    std::vector<Value> copies(facts.size());
    Values kept;
    for (NodeId id = 0; id < facts.size(); ++id) {
      if (!facts[id].is_in_prelude) continue;
      Values operands;
      for (const NodeId operand : graph[id].operands) operands.push_back(copies[operand]);
      builder_.span = graph[id].span;
      copies[id] = builder_.add(graph[id], operands);
      if (!facts[id].is_kept) continue;
      kept.push_back(copies[id]);
      const NodeId parameter = graph.add_parameter(graph[id].shape);
      graph[parameter].span = graph[id].span;
      graph.replace(id, parameter);
    }
    return kept;
  }

  Graph prelude_;
  hlo::Builder builder_{prelude_};
  int64_t room_ = kMaxKeptBytes, room_for_copies_ = kMaxKeptCopyBytes;
};

}  // namespace

Graph split_prelude(Graph& graph) { return Splitter().run(graph); }

}  // namespace canter::cpu
