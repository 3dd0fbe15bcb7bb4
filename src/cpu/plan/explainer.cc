#include "cpu/plan/explainer.h"

#include <map>

#include "hlo/cost.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::NodeId;
using hlo::Op;
using hlo::Value;

std::string label(Value x) { return fmt::format("{}.{}", name(x->op), x.id()); }

std::string label_with_type(Value x) {
  std::string text = label(x);
  for (const Shape& result : x->results().first(std::min<size_t>(x->results().size(), 4)))
    text += ' ' + to_string(result);
  return x->results().size() > 4 ? text + " ..." : text;
}

bool holds_steps(const Task& task) {
  return task.node.is(Op::kConditional) || (task.node.is(Op::kWhile) && task.nests.empty());
}

std::string kind_of(const Stage& stage, const Task& first) {
  switch (stage.kind) {
    case Stage::Kind::kTiled: return "tiled";
    case Stage::Kind::kEpilogue: return fmt::format("{}+fusion", name(first.node->op));
    case Stage::Kind::kConcurrent: return "concurrent";
    case Stage::Kind::kAlone: break;
  }
  if (first.nests.empty() || first.node.is(Op::kSort)) return std::string(name(first.node->op));
  return first.node.is(Op::kWhile) ? "fused loop" : "fusion";
}

void add_ops(Value x, std::vector<Explanation::Op>& ops) {
  if (x.is(Op::kParameter) || x.is(Op::kConstant) || x.is(Op::kElement)) return;
  ops.push_back({name(x->op), x->span});
  if (!x.is(Op::kWhile)) return;
  for (const hlo::Graph& body : x->bodies) {
    for (NodeId id = 0; id < body.size(); ++id) add_ops(body.value(id), ops);
  }
}

// The operand of an update that holds the new elements; null for other ops.
Value update_of(Value x) {
  return x.is(Op::kDynamicUpdateSlice) ? x.operand(1) : x.is(Op::kScatter) ? x.operands().back() : Value();
}

Step timed_step(Explanation& explanation, int id, Steps own) {
  const auto steps = std::make_shared<const Steps>(std::move(own));
  const auto timed = [&explanation, id](const auto& run) {
    const auto begin = Explanation::Clock::now();
    Status status = run();
    const auto end = Explanation::Clock::now();
    ++explanation.steps[id].calls;
    explanation.steps[id].seconds += std::chrono::duration<double>(end - begin).count();
    if (explanation.events.size() < Explanation::kMaxEvents) explanation.events.push_back({id, begin, end});
    return status;
  };
  return {[=](const Frame& frame) { return timed([&] { return run_steps(*steps, frame); }); }, scratch_for(*steps),
          [=](const Team& team) { return timed([&] { return run_together(*steps, team); }); }};
}

}  // namespace

Explainer::Explainer(Explanation& explanation, const hlo::Graph& graph, const TaskList& list, const BufferPlan& buffers)
    : explanation_(explanation),
      graph_(graph),
      list_(list),
      buffers_(buffers),
      fusions_(choose_fusions(graph)),
      parent_(explanation.open_step),
      writers_(list.arrays.size(), Explanation::kNone),
      values_written_(list.arrays.size()) {}

Explanation::Step& Explainer::add_step(std::string kind, const Steps& steps) {
  first_step_ = steps.size();
  explanation_.open_step = static_cast<int>(explanation_.steps.size());
  steps_of_moments_.push_back(explanation_.open_step);
  return explanation_.steps.emplace_back(Explanation::Step{.kind = std::move(kind), .parent = parent_});
}

void Explainer::open(const Stage& stage, const Steps& steps) {
  Explanation::Step& step = add_step(kind_of(stage, list_.tasks[stage.tasks[0]]), steps);
  for (const uint32_t i : stage.tasks) {
    const Task& task = list_.tasks[i];
    for (const auto reads : {std::span(task.inputs), std::span(task.starts_as)}) {
      for (const Location at : reads) step.inputs.push_back(writers_[at.array]);
    }
    for (size_t k = 0; k < task.outputs.size(); ++k) {
      if (task.outputs[k] == kNoArray) continue;
      writers_[task.outputs[k]] = explanation_.open_step;
      values_written_[task.outputs[k]] = value_written(task, k);
    }
    step.title += i == stage.tasks.back() ? label_with_type(task.node) : label(task.node) + ", ";
    add_task(task, stage, step);
  }
  std::erase_if(step.inputs, [&](int input) { return input == Explanation::kNone || input == explanation_.open_step; });
  std::ranges::sort(step.inputs);
  step.inputs.erase(std::unique(step.inputs.begin(), step.inputs.end()), step.inputs.end());
}

void Explainer::add_task(const Task& task, const Stage& stage, Explanation::Step& step) const {
  const Value x = task.node;
  if (holds_steps(task)) return step.ops.push_back({name(x->op), x->span});
  const std::vector<NodeId> members = kernel_members(x, fusions_);
  for (const NodeId id : members) {
    add_ops(graph_.value(id), step.ops);
    const hlo::Cost cost = estimate_cost(graph_.value(id));
    const int64_t times = graph_[id].op == Op::kWhile ? trip_count(graph_.value(id)).value_or(1) : 1;
    step.flops += static_cast<double>(times) * (cost.flops + cost.transcendentals);
  }
  step.bytes += bytes_read(members, stage);

  const int moment = static_cast<int>(steps_of_moments_.size()) - 1;
  const bool shares_the_cache = stage.kind == Stage::Kind::kTiled || stage.kind == Stage::Kind::kEpilogue;
  Value last;
  for (size_t k = 0; k < task.outputs.size(); ++k) {
    const ArrayId output = task.outputs[k];
    if (output == kNoArray || (shares_the_cache && buffers_.last_use(output) <= moment)) continue;
    step.bytes += static_cast<double>(update_of(x) ? update_of(x).shape().bytes() : list_.arrays[output].bytes);
    if (value_written(task, k) == last) continue;
    last = value_written(task, k);
    step.unfused.push_back(fmt::format("{} {}", label(last), why_unfused(last)));
  }
}

Value Explainer::value_written(const Task& task, size_t i) const {
  const size_t results = task.node->results().size();
  return i < results || !task.starts_as.empty() ? task.node
                                                : graph_.value(fusions_.byproducts_of(task.node.id())[i - results]);
}

// What a kernel takes from arrays that were in memory before its stage.
double Explainer::bytes_read(std::span<const NodeId> members, const Stage& stage) const {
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
      return writer == source.id() || std::ranges::count(fusions_.byproducts_of(writer), source.id()) > 0;
    };
    if (std::ranges::none_of(stage.tasks, writes)) bytes += std::min(wanted, graph_[id].shape.bytes());
  }
  return static_cast<double>(bytes);
}

std::string Explainer::why_unfused(Value x) const {
  const auto [obstacle, reader] = fusions_.obstacles[x.id()];
  switch (obstacle) {
    case Obstacle::kNone: return "has a kernel of its own, which is faster than gathering";
    case Obstacle::kOp: break;
    case Obstacle::kReader:
      if (reader == graph_.size()) return "is a result";
      return fmt::format("is not fused into {}, which needs it in memory", label(graph_.value(reader)));
    case Obstacle::kUpdate: return "is not fused: it must read its operand before that is updated in place";
    case Obstacle::kSize: return "is not fused: its reader's kernel is as large as one may be";
    case Obstacle::kRepeats: return "is not fused: its readers would compute each element more than once";
  }
  if (x.is(Op::kReduce)) return "is not fused: a reduction of more than a few elements ends its kernel";
  if (is_collective(x->op)) {
    const auto& [groups, reason] = x->as<hlo::Collective>();
    if (!reason.empty()) return "is gathered, since " + reason;
    return x.is(Op::kCollectivePermute) ? "comes from another device"
                                        : fmt::format("comes from a group of {} devices", groups[0].size());
  }
  if (update_of(x)) return "is not fused: it updates its operand in place";
  if (x.is(Op::kConcatenate)) return "is not fused: each part is written to its own place";
  return fmt::format("is not fused: no kernel computes a {} an element at a time", name(x->op));
}

void Explainer::close(Steps& steps) {
  Steps own(std::make_move_iterator(steps.begin() + first_step_), std::make_move_iterator(steps.end()));
  steps.resize(first_step_);
  steps.push_back(timed_step(explanation_, steps_of_moments_.back(), std::move(own)));
  explanation_.open_step = parent_;
}

void Explainer::open_delivery(const Steps& steps) { first_step_ = steps.size(); }

void Explainer::close_delivery(Steps& steps) {
  if (const size_t first = first_step_; steps.size() > first) {
    Explanation::Step& step = add_step("copy", steps);
    step.title = "results to their places";
    step.bytes = 2 * static_cast<double>(buffers_.copied_bytes());
    first_step_ = first;
    close(steps);
  }
  if (parent_ != Explanation::kNone) return;
  const auto step_at = [&](size_t moment) { return steps_of_moments_[std::min(moment, steps_of_moments_.size() - 1)]; };
  for (const auto& [array, lease] : buffers_.temporaries()) {
    if (lease.bytes == 0) continue;
    const int first = step_at(lease.first);
    const Value value = array == kNoArray ? Value() : values_written_[array];
    std::string contents = value ? label_with_type(value) : "working memory of " + explanation_.steps[first].kind;
    explanation_.blocks.push_back({std::move(contents), lease.bytes, first, step_at(lease.last)});
  }
}

}  // namespace canter::cpu
