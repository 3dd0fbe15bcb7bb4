#include "cpu/lowering/loop_splats.h"

#include "cpu/machine/cost.h"
#include "hlo/builder.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;

bool is_large_splat(Value x) {
  return x.is(Op::kBroadcast) && x.shape().count() > kMaxScalarElements && hlo::splat_value(x);
}

// An integer that is `first + step * k` in step k of a loop. Both wrap around, as the loop's arithmetic does.
struct Progression {
  uint64_t first, step;
  friend bool operator==(Progression, Progression) = default;
};

// For a loop that has a trip_count, and so a counter that starts at a constant.
std::optional<Progression> progression_of(Value x, Value loop, int depth = hlo::kSearchDepth / 2) {
  if (const std::optional<Scalar> constant = hlo::splat_value(x))
    return Progression{static_cast<uint64_t>(constant->to_int()), 0};
  if (x.is(Op::kParameter) && x->position() == loop->bodies[0].root(0).operand(0)->position()) {
    const std::optional<Scalar> start = hlo::splat_value(loop.operand(x->position()));
    return start ? std::optional(Progression{static_cast<uint64_t>(start->to_int()), 1}) : std::nullopt;
  }
  if (depth == 0 || (!x.is(Op::kAdd) && !x.is(Op::kSubtract))) return std::nullopt;
  const auto a = progression_of(x.operand(0), loop, depth - 1), b = progression_of(x.operand(1), loop, depth - 1);
  if (!a || !b) return std::nullopt;
  return x.is(Op::kAdd) ? Progression{a->first + b->first, a->step + b->step}
                        : Progression{a->first - b->first, a->step - b->step};
}

// Whether the steps of a loop paste each row of an array once, from either end.
bool pastes_every_row(Value paste, Value loop, int64_t steps) {
  const Dims &whole = paste.sizes(), &part = paste.operand(1).sizes();
  const int64_t d = std::ranges::mismatch(whole, part).in1 - whole.begin();
  if (d == paste.rank() || whole[d] != steps || product(part) != product(whole) / steps || part[d] != 1) return false;
  const Value index = paste.operand(2 + d);
  if (bit_width(index.type()) < 32 || steps > INT32_MAX) return false;
  const std::optional<Progression> rows = progression_of(index, loop);
  return rows == Progression{0, 1} || rows == Progression{static_cast<uint64_t>(steps - 1), ~uint64_t{0}};
}

}  // namespace

void separate_loop_splats(Graph& graph) {
  const NodeId size = graph.size();
  const std::vector<uint32_t> uses = count_uses(graph);
  for (NodeId id = 0; id < size; ++id) {
    if (family(graph[id].op) == hlo::Family::kControl) std::ranges::for_each(graph[id].bodies, separate_loop_splats);
    if (graph[id].op != Op::kWhile) continue;
    for (size_t i = 0; i < graph[id].operands.size(); ++i) {
      const Value start = graph.value(id).operand(i);
      if (uses[start.id()] == 1 || !is_large_splat(start) || is_invariant(graph[id].bodies[1], i)) continue;
      const NodeId own = hlo::Builder(graph, start->span).add(*start, start.operands()).id();
      graph[id].operands[i] = own;
    }
  }
  if (graph.size() != size) graph.sweep();
}

std::vector<bool> find_unread_splats(const Graph& graph, const std::vector<uint32_t>& uses) {
  std::vector<bool> is_unread(graph.size());
  for (const NodeId id : graph.ids()) {
    const Value loop = graph.value(id);
    const int64_t steps = loop.is(Op::kWhile) ? trip_count(loop).value_or(0) : 0;
    if (steps == 0) continue;
    const Graph &test = loop->bodies[0], &step = loop->bodies[1];
    const std::vector<uint32_t> in_test = count_uses(test), in_step = count_uses(step);
    for (size_t i = 0; i < step.roots.size(); ++i) {
      const Value start = loop.operand(i), paste = step.root(i);
      if (uses[start.id()] > 1 || !is_large_splat(start) || !paste.is(Op::kDynamicUpdateSlice)) continue;
      const NodeId before = step.parameters()[i];
      const bool is_only_pasted_into = paste->operands[0] == before && in_step[before] == 1 &&
                                       in_step[paste.id()] == 1 && in_test[test.parameters()[i]] == 0;
      is_unread[start.id()] = is_only_pasted_into && pastes_every_row(paste, loop, steps);
    }
  }
  return is_unread;
}

}  // namespace canter::cpu
