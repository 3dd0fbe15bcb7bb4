#include "hlo/passes/plan.h"

#include <algorithm>
#include <chrono>

#include "hlo/passes/rewriter.h"
#include "hlo/verify.h"

namespace canter::hlo {
namespace {

// Passes that undo each other are reported after so many rounds, which nested repeats multiply.
constexpr int kMaxRounds = 50;
constexpr size_t kMaxNesting = 4;
constexpr std::string_view kRepeat = "repeat";

int64_t count_ops(const Graph& graph) {
  int64_t count = graph.size();
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Graph& body : graph[id].bodies) count += count_ops(body);
  }
  return count;
}

int64_t count_ops(const Module& module) {
  int64_t count = 0;
  for (const Function& function : module.functions) count += count_ops(function.graph);
  return count;
}

void append_name(std::string& list, std::string_view name) { list.append(list.empty() ? "" : ", ").append(name); }

std::string names_of(const Plan& plan) {
  std::string names;
  for (auto step = plan.begin(); step != plan.end(); ++step) {
    if (std::ranges::find(plan, step->name, &PlanStep::name) == step) append_name(names, step->name);
  }
  return names;
}

bool has_name(const Plan& plan, std::string_view name) {
  return std::ranges::any_of(plan, [&](const PlanStep& step) {
    return step.name == name || std::ranges::count(step.rules, name) > 0 || has_name(step.repeated, name);
  });
}

class Runner {
 public:
  Runner(Module& module, const PlanOptions& options)
      : module_(module), options_(options), passes_(pass_options(options)), dumps_(module, options.passes) {
    passes_.on_rewrite = [this](std::string_view rule) { ++records_.back().rewrites[std::string(rule)]; };
  }

  Result<std::vector<PassRecord>> run(const Plan& plan) && {
    if (options_.verify_each) CANTER_TRY(verify(module_).prefixed("the graph is broken before any pass"));
    CANTER_TRY(dumps_.dump("input", module_));
    CANTER_TRY(run_all(plan));
    return std::move(records_);
  }

 private:
  Status run_all(const Plan& plan) {
    for (const PlanStep& step : plan) {
      if (std::ranges::count(options_.disabled, step.name) == 0) CANTER_TRY(step.run ? run_pass(step) : repeat(step));
    }
    return {};
  }

  Status repeat(const PlanStep& step) {
    std::string busy;
    for (int round = 0; round < kMaxRounds; ++round) {
      const size_t first = records_.size();
      CANTER_TRY(run_all(step.repeated));
      busy.clear();
      for (const PassRecord& record : std::span(records_).subspan(first)) {
        if (record.changed) append_name(busy, record.name);
      }
      if (busy.empty()) return {};
    }
    return error("no fixed point after {} rounds: the graph is still changed by {}", kMaxRounds, busy);
  }

  Status run_pass(const PlanStep& pass) {
    const Module before = module_;
    PassRecord& record = records_.emplace_back(PassRecord{.name = pass.name, .ops_before = count_ops(before)});
    const auto start = std::chrono::steady_clock::now();
    CANTER_TRY(pass.run(module_, passes_).prefixed(fmt::format("in the pass {}", pass.name)));
    record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    if (options_.verify_each)
      CANTER_TRY(verify(module_).prefixed(fmt::format("the pass {} broke the graph", pass.name)));
    record.ops_after = count_ops(module_);
    record.changed = !std::ranges::equal(before.functions, module_.functions, {}, &Function::graph, &Function::graph);
    CANTER_TRY(dumps_.dump(pass.name, module_));
    return options_.inspect ? options_.inspect(pass, before, module_, record) : Status();
  }

  Module& module_;
  const PlanOptions& options_;
  PassOptions passes_;
  Pipeline dumps_;
  std::vector<PassRecord> records_;
};

}  // namespace

Plan plan_of(std::span<const Pass> passes) {
  Plan plan;
  for (const Pass& pass : passes) {
    PlanStep& step = plan.emplace_back(PlanStep{std::string(pass.name), std::string(pass.summary), {}, pass.run});
    for (const Rule& rule : pass.rules ? pass.rules() : std::span<const Rule>()) step.rules.emplace_back(rule.name);
  }
  return plan;
}

Result<Plan> parse_plan(std::string_view text, const Plan& known) {
  std::vector<Plan> open(1);
  for (size_t at = 0; at <= text.size(); ++at) {
    const size_t end = std::min(text.find_first_of(",()", at), text.size());
    std::string_view name = text.substr(at, end - at);
    while (name.starts_with(' ')) name.remove_prefix(1);
    while (name.ends_with(' ')) name.remove_suffix(1);
    const char next = end < text.size() ? text[end] : ',';
    at = end;
    if (next == '(') {
      if (name != kRepeat) return error("only {} takes a list of passes, not '{}'", kRepeat, name);
      if (open.size() > kMaxNesting) return error("repeats nest more than {} deep", kMaxNesting);
      open.emplace_back();
      continue;
    }
    if (!name.empty()) {
      const auto found = std::ranges::find(known, name, &PlanStep::name);
      if (found == known.end()) return error("there is no pass '{}'; there are {}", name, names_of(known));
      open.back().push_back(*found);
    }
    if (next == ')') {
      if (open.size() == 1) return error("the list of passes has a ')' that closes nothing");
      PlanStep repeat{.name = std::string(kRepeat), .repeated = std::move(open.back())};
      open.pop_back();
      open.back().push_back(std::move(repeat));
    }
  }
  if (open.size() > 1) return error("the list of passes has a '(' that is never closed");
  return std::move(open[0]);
}

Status check_name(std::string_view name, const Plan& known) {
  return has_name(known, name) ? Status()
                               : error("there is no pass or rule '{}'; the passes are {}", name, names_of(known));
}

PassOptions pass_options(const PlanOptions& options) {
  PassOptions passes{.exact = options.passes.exact};
  if (options.disabled.empty()) return passes;
  passes.admits = [disabled = options.disabled](std::string_view rule, const Node&) {
    return std::ranges::count(disabled, rule) == 0;
  };
  return passes;
}

Result<std::vector<PassRecord>> run_plan(Module& module, const Plan& plan, const PlanOptions& options) {
  return Runner(module, options).run(plan);
}

}  // namespace canter::hlo
