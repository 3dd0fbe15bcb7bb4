#include "cpu/plan/details.h"

#include <map>

#include "cpu/lowering/encoded_matmuls.h"
#include "hlo/cost.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::NodeId;
using hlo::Op;
using hlo::Value;

std::string label(Value x) { return to_string(origin_of(x)); }

bool holds_steps(const Task& task) {
  return task.node.is(Op::kConditional) || (task.node.is(Op::kWhile) && task.nests.empty());
}

// The operand of an update that holds the new elements; null for other ops.
Value update_of(Value x) {
  return x.is(Op::kDynamicUpdateSlice) ? x.operand(1) : x.is(Op::kScatter) ? x.operands().back() : Value();
}

// As if it ran on scalars.
Cost rough_cost(Value x) {
  constexpr Cost kElementaryFunction = 16;  // A polynomial, with its range reduction.
  constexpr Cost kMatrixFlop = 0.25;        // Two to an instruction, on operands that are in registers.
  if (x.is(Op::kWhile) || x.is(Op::kConditional) || x.is(Op::kBroadcast) || x.is(Op::kReshape)) return cost::kSimple;
  const hlo::Cost work = estimate_cost(x);
  const Cost each = op_def(x->op).has(hlo::kMatrixAlgebra)       ? kMatrixFlop
                    : op_def(x->op).work == hlo::Work::kDivision ? cost::kDivision
                                                                 : cost::kSimple;
  double written = 1;
  for (const Shape& shape : update_of(x) ? std::span(&update_of(x).shape(), 1) : x->results())
    written += static_cast<double>(shape.count());
  const Cost each_written = x.is(Op::kGather) ? cost::kLaneLoad : x.is(Op::kScatter) ? cost::kLaneStore : cost::kSimple;
  return std::max(each * work.flops + kElementaryFunction * work.transcendentals, each_written * written);
}

void add_ops(Value x, std::vector<Details::Part>& ops) {
  if (x.is(Op::kParameter) || x.is(Op::kConstant) || x.is(Op::kElement)) return;
  ops.push_back({origin_of(x), rough_cost(x), (x->operands.empty() ? x : x.operand(0)).type()});
  if (!x.is(Op::kWhile) && !x.is(Op::kConditional)) return;
  for (const hlo::Graph& body : x->bodies) {
    for (NodeId id = 0; id < body.size(); ++id) add_ops(body.value(id), ops);
  }
}

bool rearranges(const hlo::Node& node) {
  return (family(node.op) == hlo::Family::kView && node.op != Op::kBroadcast) || node.op == Op::kConcatenate ||
         node.op == Op::kPad;
}

}  // namespace

Details Describer::describe(const Group& group) const {
  Details details{.only_rearranges = true};
  for (const uint32_t i : group.tasks) add_task(list_.tasks[i], group, details);
  return details;
}

void Describer::add_task(const Task& task, const Group& group, Details& details) const {
  const Value x = task.node;
  if (holds_steps(task)) {
    details.only_rearranges = false;
    return details.ops.push_back({origin_of(x), cost::kSimple});
  }
  const std::vector<NodeId> members = kernel_members(x, fusions_);
  for (const NodeId id : members) {
    add_ops(graph_.value(id), details.ops);
    details.only_rearranges &= rearranges(graph_[id]);
    const hlo::Cost cost = estimate_cost(graph_.value(id));
    const int64_t times = graph_[id].op == Op::kWhile ? trip_count(graph_.value(id)).value_or(1) : 1;
    details.flops += static_cast<double>(times) * (cost.flops + cost.transcendentals);
  }
  if (const std::optional<EncodedMatmul> matmul = encoded_matmul_of(x)) {
    for (const Shape& result : x->tuple) details.flops += 2.0 * result.count() * matmul->depth;
  }
  details.bytes += bytes_read(members, group);

  const bool shares_the_cache = group.kind == Group::Kind::kTiled || group.kind == Group::Kind::kEpilogue;
  Value last;
  for (const ArrayId output : task.outputs) {
    if (output == kNoArray || (shares_the_cache && !buffers_.is_read_later(output))) continue;
    const Array& array = list_.arrays[output];
    details.bytes += static_cast<double>(update_of(x) ? update_of(x).shape().bytes() : array.bytes);
    if (std::exchange(last, array.node) != array.node)
      details.unfused.push_back(fmt::format("{} {}", label(last), why_unfused(last)));
  }
}

// What a kernel takes from arrays that were in memory before its group.
double Describer::bytes_read(std::span<const NodeId> members, const Group& group) const {
  std::map<NodeId, int64_t> read;
  for (const NodeId id : members) {
    const Value x = graph_.value(id);
    const bool picks = x.is(Op::kSlice) || x.is(Op::kDynamicSlice) || x.is(Op::kGather);
    for (size_t i = update_of(x) ? x->results().size() : 0; i < x->operands.size(); ++i) {
      const Value operand = x.operand(i);
      if (std::ranges::binary_search(members, operand.id())) continue;
      read[operand.id()] += (picks && i == 0 ? x : operand).shape().bytes();
    }
  }
  int64_t bytes = 0;
  for (const auto& [id, wanted] : read) {
    Value source = graph_.value(id);
    while (fusions_.how[source.id()] == Realization::kAlias) source = source.operand(0);
    const auto writes = [&](uint32_t task) {
      const NodeId writer = list_.tasks[task].node.id();
      return writer == source.id() || std::ranges::count(fusions_.extra_outputs_of(writer), source.id()) > 0;
    };
    if (std::ranges::none_of(group.tasks, writes)) bytes += std::min(wanted, graph_[id].shape.bytes());
  }
  return static_cast<double>(bytes);
}

std::string Describer::why_unfused(Value x) const {
  const auto [obstacle, reader] = fusions_.obstacles[x.id()];
  switch (obstacle) {
    case Obstacle::kNone: return "has a kernel of its own, which is faster than gathering";
    case Obstacle::kOp: break;
    case Obstacle::kReader:
      if (reader == graph_.size()) return "is a result";
      return fmt::format("is not fused into {}, which needs it in memory", label(graph_.value(reader)));
    case Obstacle::kUpdate: return "is not fused: it must read its operand before that is updated in place";
    case Obstacle::kSize: return "is not fused: its reader's kernel is as large as one may be";
    case Obstacle::kLanes: return "is not fused: one kernel for both would have fewer vector lanes";
    case Obstacle::kTiling:
      return "is not fused: its reader would then need a whole array of which only tiles are made";
    case Obstacle::kRepeats: return "is not fused: its readers would compute each element more than once";
  }
  if (x.is(Op::kReduce)) return "is not fused: a reduction of more than a few elements ends its kernel";
  if (is_collective(x->op)) {
    const auto& [groups, reason, repeat] = x->as<hlo::Collective>();
    if (!reason.empty()) return "is gathered, since " + reason;
    return x.is(Op::kCollectivePermute) ? "comes from another device"
                                        : fmt::format("comes from a group of {} devices", groups[0].size());
  }
  if (update_of(x)) return "is not fused: it updates its operand in place";
  if (x.is(Op::kConcatenate)) return "is not fused: each part is written to its own place";
  return fmt::format("is not fused: no kernel computes a {} an element at a time", name(x->op));
}

}  // namespace canter::cpu
