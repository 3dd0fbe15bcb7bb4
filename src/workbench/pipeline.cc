// Modules, and users' passes and rules as steps of a plan.
#include <deque>

#include "api/executable.h"
#include "api/public.h"
#include "base/float_mode.h"
#include "hlo/passes/rewriter.h"
#include "stablehlo/builder/handles.h"
#include "translate/accuracy.h"
#include "workbench/access.h"
#include "workbench/workbench.h"

namespace canter::passes {
namespace {

using hlo::Family;
using hlo::NodeId;

// Such names can be listed in --passes and be part of a file's name.
void check_spelling(const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '.' || c == '-'; };
  if (!name.empty() && std::ranges::all_of(name, is_plain)) return;
  throw Error(fmt::format("the name '{}' may hold only letters, digits and _ . -", name));
}

// Whether `from` is among the nodes behind `to`, not counting those behind a node older than `first_new`.
bool leads_back(hlo::Value to, hlo::Value from, NodeId first_new) {
  std::vector<bool> seen(to.graph().size() - first_new);
  for (std::vector<hlo::Value> pending{to}; !pending.empty();) {
    const hlo::Value x = pending.back();
    pending.pop_back();
    if (x == from) return true;
    if (x.id() < first_new || seen[x.id() - first_new]) continue;
    seen[x.id() - first_new] = true;
    for (const hlo::Value operand : x.operands()) pending.push_back(operand);
  }
  return false;
}

hlo::Values apply_rule(const Rule& rule, hlo::Rewriter& rw, hlo::Value x) {
  std::optional<Pattern::Match> match = x->is_tuple ? std::nullopt : rule.pattern.match(Access::node(x));
  if (!match) return {};
  match->emplace("root", Access::node(x));
  const NodeId first_new = rw.graph().size();
  Rewriter rewriter = Access::rewriter(rw);
  const Node replacement = rule.apply(rewriter, *match);
  if (!replacement) return {};
  const hlo::Value made = Access::array_in(rw.graph(), replacement);
  if (made == x) return {};
  if (made.shape() != x.shape()) {
    throw Error(
        fmt::format("the rule {} replaces a {} by a {}", rule.name, to_string(x.shape()), to_string(made.shape())));
  }
  if (leads_back(made, x, first_new))
    throw Error(fmt::format("the rule {} replaces a node by one that uses it", rule.name));
  return {made};
}

// A user's rules, as the rewriter's own kind of rule.
struct UserRules {
  explicit UserRules(std::vector<Rule> rules) : given(std::move(rules)) {
    for (const Rule& rule : given) {
      check_spelling(rule.name);
      if (!rule.apply) throw Error(fmt::format("the rule {} has no function", rule.name));
      functions.emplace_back(std::bind_front(apply_rule, std::cref(rule)));
      table.push_back({rule.name, Access::roots(rule.pattern),
                       rule.rounds ? hlo::Numerics::kRounds : hlo::Numerics::kExact, &functions.back()});
    }
  }

  const std::vector<Rule> given;
  std::deque<std::function<hlo::Values(hlo::Rewriter&, hlo::Value)>> functions;
  std::vector<hlo::Rule> table;
};

// Takes away nodes that have no users, again and again. A cycle is what remains.
bool has_cycle(const hlo::Graph& graph) {
  std::vector<uint32_t> users(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].operands) ++users[graph.resolve(operand)];
  }
  std::vector<NodeId> removed;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (users[id] == 0) removed.push_back(id);
  }
  for (size_t i = 0; i < removed.size(); ++i) {
    for (const NodeId operand : graph[removed[i]].operands) {
      if (--users[graph.resolve(operand)] == 0) removed.push_back(graph.resolve(operand));
    }
  }
  return removed.size() != graph.size();
}

Status edit(hlo::Graph& graph, const std::function<void(Graph&)>& run) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (family(graph[id].op) != Family::kControl) continue;
    for (hlo::Graph& body : graph[id].bodies) CANTER_TRY(edit(body, run));
  }
  hlo::Builder builder(graph);
  Graph handle = Access::graph(builder);
  run(handle);
  if (has_cycle(graph)) return error("it broke the graph: a node was replaced by one that depends on it");
  graph.sweep();
  return {};
}

// A step that turns the user's exceptions into failures, so that they are told with the name of the pass.
std::shared_ptr<hlo::PlanStep> user_step(std::string name, std::string summary,
                                         std::function<Status(hlo::Graph&, const hlo::PassOptions&)> run) {
  check_spelling(name);
  auto step = std::make_shared<hlo::PlanStep>(hlo::PlanStep{std::move(name), std::move(summary)});
  step->run = [run = std::move(run)](hlo::Module& module, const hlo::PassOptions& options) -> Status {
    try {
      for (hlo::Function& function : module.functions) CANTER_TRY(run(function.graph, options));
    } catch (const Error& failure) {
      return error("{}", failure.what());
    }
    return {};
  };
  return step;
}

template <typename T>
T value_of(Result<T> result, const builder::Module& source) {
  if (result.ok()) return *std::move(result);
  throw result.status().diagnostics()[0].span.known() ? explain(source, result.status()) : to_error(result.status());
}

hlo::PlanOptions plan_options(const RunOptions& options, const hlo::Plan& plan) {
  for (const std::string& name : options.disabled) or_throw(check_name(name, plan));
  return {.passes = {.exact = options.exact}, .disabled = options.disabled, .verify_each = options.verify_each};
}

}  // namespace

hlo::OpSet Access::roots(const Pattern& pattern) {
  if (const std::optional<hlo::Op> op = hlo::find_op(pattern.op_)) return {*op};
  return {Family::kLeaf, Family::kElementwise, Family::kView, Family::kMove, Family::kCompute, Family::kControl};
}

hlo::Plan Access::plan(const Pipeline& pipeline) {
  hlo::Plan plan;
  for (const auto& step : pipeline.steps_) plan.push_back(*step);
  return plan;
}

Module::Module(const builder::Module& source, std::string_view function) : source_(builder::sealed(source)) {
  const stablehlo::Module& module = builder::module_of(source_);
  const stablehlo::Function entry = value_of(api::find_entry(module, function), source_);
  hlo_ = std::make_shared<const hlo::Module>(value_of(workbench::to_hlo(module, entry), source_));
}

std::string Module::text() const { return translate::write_hlo_text(*hlo_, builder::module_of(source_)); }

builder::Module Module::to_stablehlo() const {
  stablehlo::Module raised = value_of(workbench::to_stablehlo({hlo_.get(), 1}, builder::module_of(source_)), source_);
  return builder::seal(std::make_shared<stablehlo::Module>(std::move(raised)),
                       builder::Access::state(source_)->explain);
}

Pipeline Pipeline::standard() {
  Pipeline pipeline;
  for (const hlo::PlanStep& step : workbench::portable_plan()) pipeline.add(step.name);
  return pipeline;
}

Pipeline& Pipeline::add(std::string_view passes) {
  for (hlo::PlanStep& step : or_throw(parse_plan(passes, workbench::cpu_plan()))) {
    steps_.push_back(std::make_shared<const hlo::PlanStep>(std::move(step)));
  }
  return *this;
}

Pipeline& Pipeline::add(const Pipeline& passes) {
  for (auto& step : std::vector(passes.steps_)) steps_.push_back(std::move(step));
  return *this;
}

Pipeline& Pipeline::add_pass(std::string name, std::string summary, std::function<void(Graph&)> run) {
  if (!run) throw Error(fmt::format("the pass {} has no function", name));
  steps_.push_back(user_step(std::move(name), std::move(summary),
                             [run = std::move(run)](hlo::Graph& graph, const auto&) { return edit(graph, run); }));
  return *this;
}

Pipeline& Pipeline::add_rules(std::string name, std::string summary, std::vector<Rule> rules) {
  const auto owned = std::make_shared<UserRules>(std::move(rules));
  auto step = user_step(std::move(name), std::move(summary), [owned](hlo::Graph& graph, const auto& options) {
    return rewrite(graph, owned->table, options);
  });
  for (const Rule& rule : owned->given) step->rules.push_back(rule.name);
  steps_.push_back(std::move(step));
  return *this;
}

Pipeline& Pipeline::add_fixed_point(const Pipeline& passes) {
  steps_.push_back(
      std::make_shared<const hlo::PlanStep>(hlo::PlanStep{.name = "repeat", .repeated = Access::plan(passes)}));
  return *this;
}

std::vector<PassStatistics> Pipeline::run(Module& module, const RunOptions& options) const {
  const DefaultFloatMode float_mode;
  const hlo::Plan plan = Access::plan(*this);
  auto copy = std::make_shared<hlo::Module>(*module.hlo_);
  std::vector<PassStatistics> statistics;
  for (hlo::PassRecord& r : value_of(run_plan(*copy, plan, plan_options(options, plan)), module.source_)) {
    statistics.push_back({std::move(r.name), r.seconds, r.ops_before, r.ops_after, r.changed, std::move(r.rewrites)});
  }
  module.hlo_ = std::move(copy);
  return statistics;
}

std::optional<Culprit> Pipeline::bisect(const Module& module, const std::vector<Array>& arguments,
                                        const RunOptions& options) const {
  const DefaultFloatMode float_mode;
  const builder::Module& source = module.source_;
  std::vector<Tensor> tensors;
  for (const Array& argument : arguments) tensors.push_back(to_tensor(argument));
  const api::Executable oracle =
      value_of(api::Executable::compile(builder::Access::state(source)->module, "@" + module.hlo_->functions[0].name,
                                        {.engine = api::EngineKind::kReference}),
               source);
  const std::vector<Tensor> expected = value_of(oracle.run(tensors, runtime::ThreadPool::shared()), source);
  const hlo::Plan plan = Access::plan(*this);
  hlo::Module copy = *module.hlo_;
  const auto found =
      value_of(workbench::bisect(copy, plan, plan_options(options, plan), tensors, expected, {}), source);
  return found ? std::optional(Culprit{found->pass, found->rule, found->difference}) : std::nullopt;
}

}  // namespace canter::passes
