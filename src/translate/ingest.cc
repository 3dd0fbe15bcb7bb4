#include "translate/ingest.h"

#include <deque>
#include <map>

#include "hlo/spmd/scalar_bodies.h"
#include "stablehlo/accessors.h"
#include "stablehlo/made_by_jax.h"
#include "translate/lower.h"
#include "translate/placement.h"
#include "translate/scope.h"

namespace canter::translate {
namespace {

using hlo::Graph;
using hlo::Value;
using hlo::Values;
using hlo::ValuesView;
using stablehlo::Op;
using stablehlo::OpKind;
using stablehlo::Region;

// The functions that the entry reaches, numbered as they are met, and the calls between them.
class CallGraph {
 public:
  struct Call {
    size_t callee;
    Span span;
  };
  struct Entry {
    stablehlo::Function function;
    bool hides_constants;  // A function that a reduction's body calls needs a version that does not.
    std::vector<Call> calls;
  };

  size_t size() const { return entries_.size(); }
  Entry& operator[](size_t i) { return entries_[i]; }

  size_t number(stablehlo::Function function, bool hides_constants) {
    const auto [known, is_new] = numbers_.try_emplace({&function.op(), hides_constants}, size());
    if (is_new) entries_.push_back({function, hides_constants});
    return known->second;
  }

  Status check_no_recursion() const {
    enum State : uint8_t { kUnseen, kActive, kDone };
    std::vector<State> states(size(), kUnseen);
    std::vector<std::pair<size_t, size_t>> stack = {{0, 0}};  // A function, and how many of its calls are done.
    while (!stack.empty()) {
      const auto [caller, done] = stack.back();
      ++stack.back().second;
      if (done == entries_[caller].calls.size()) {
        states[caller] = kDone;
        stack.pop_back();
        continue;
      }
      states[caller] = kActive;
      const Call call = entries_[caller].calls[done];
      if (states[call.callee] == kActive) {
        return error("this call makes @{} recursive, which the fast engine does not support",
                     entries_[call.callee].function.name())
            .at(call.span);
      }
      if (states[call.callee] == kUnseen) stack.emplace_back(call.callee, 0);
    }
    return {};
  }

 private:
  std::deque<Entry> entries_;
  std::map<std::pair<const Op*, bool>, size_t> numbers_;
};

// What the functions of a module share.
struct Job {
  const stablehlo::Module& module;
  const IngestOptions& options;
  hlo::DeviceGrid grid;
  Placement placement{grid};
  CallGraph calls;
};

// Ingests one function: keeps track of its values, and handles the ops that have regions or name functions.
class FunctionIngest {
 public:
  FunctionIngest(Job& job, size_t number)
      : job_(job), self_(job.calls[number]), hides_constants_(self_.hides_constants) {}

  Result<Graph> run() {
    const Op& op = self_.function.op();
    if (self_.function.body().empty()) return error("@{} has no body", self_.function.name()).at(op.span());
    first_arrays_.resize(self_.function.value_count());
    arrays_.reserve(first_arrays_.size());
    Scope scope(op.span());
    Values roots;
    CANTER_TRY(body(scope, self_.function.body(), roots).at(op.span()));
    return scope.finish(roots);
  }

 private:
  void define(stablehlo::ValuesView values, ValuesView arrays) {
    size_t next = arrays_.size();
    arrays_.insert(arrays_.end(), arrays.begin(), arrays.end());
    for (const stablehlo::Value value : values) {
      first_arrays_[value.id()] = next;
      next += count_arrays(value.type());
    }
  }

  Values look_up(Scope& scope, stablehlo::ValuesView values) {
    Values arrays;
    for (const stablehlo::Value value : values) {
      for (const Value array : std::span(arrays_).subspan(first_arrays_[value.id()], count_arrays(value.type()))) {
        arrays.push_back(scope.import(array));
      }
    }
    return arrays;
  }

  // Fills a fresh scope with a region, whose arguments become its parameters.
  Status body(Scope& scope, const Region& region, Values& roots) {
    for (const stablehlo::Value argument : region.arguments()) CANTER_TRY(check_static(argument.type()));
    Values parameters;
    for (Shape& shape : shapes_of(region.arguments()))
      parameters.push_back(scope.builder().parameter(std::move(shape)));
    define(region.arguments(), parameters);
    for (const Op& op : region) {
      scope.builder().span = op.span();
      if (&op != &region.back()) CANTER_TRY(add(scope, op).at(op.span()));
    }
    roots = look_up(scope, region.returned());
    return {};
  }

  Status add(Scope& scope, const Op& op) {
    for (const stablehlo::Value result : op.results()) CANTER_TRY(check_static(result.type()));
    Values results;
    const Values operands = look_up(scope, op.operands());
    const hlo::NodeId first_node = scope.builder().graph().size();
    CANTER_TRY(lower(scope, op, operands, results));
    if (job_.grid.size() > 1) CANTER_TRY(job_.placement.annotate(scope.builder(), op, first_node, results));
    if (hides_constants_ && op.kind() == OpKind::kConstant) results = scope.builder().barrier(results);
    define(op.results(), results);
    return {};
  }

  Status lower(Scope& scope, const Op& op, ValuesView operands, Values& results) {
    switch (op.kind()) {
      case OpKind::kCall: return call(scope, op, operands, results);
      case OpKind::kWhile: return loop(scope, op, operands, results);
      case OpKind::kCase:
      case OpKind::kIf: return branch(scope, op, operands[0], results);

      case OpKind::kMap:
      case OpKind::kReduce:
      case OpKind::kReduceWindow:
      case OpKind::kScatter:
      case OpKind::kSelectAndScatter:
      case OpKind::kSort: return apply_to_elements(scope, op, operands, results);

      case OpKind::kAllGather:
      case OpKind::kAllReduce:
      case OpKind::kAllToAll:
      case OpKind::kCollectiveBroadcast:
      case OpKind::kCollectivePermute:
      case OpKind::kCollectiveReduce:
      case OpKind::kReduceScatter: return collective(scope, op, operands, results);
      case OpKind::kPartitionId:
      case OpKind::kReplicaId: results.push_back(lower_process_id(scope.builder(), op, job_.grid)); return {};

      case OpKind::kSdyManualComputation: return manual(scope, op, operands, results);
      default: break;
    }
    if (!op.def().has(stablehlo::kPlacement)) return lower_plain_op(scope.builder(), op, operands, results);
    CANTER_ASSIGN(const Value placed, job_.placement.constrain(scope.builder(), op, operands[0]));
    if (!op.results().empty()) results.push_back(placed);
    return {};
  }

  Status collective(Scope& scope, const Op& op, ValuesView operands, Values& results) {
    std::vector<Graph> graphs;
    if (job_.grid.size() > 1) {
      Captures captures{.copies_formulas = true};
      const bool hid_constants = std::exchange(hides_constants_, false);
      CANTER_ASSIGN(graphs, bodies(scope, op, captures));
      hides_constants_ = hid_constants;
      for (Graph& graph : graphs) CANTER_TRY(hlo::drop_shardings(graph));
      if (!captures.values.empty())
        return error("the fast engine does not support a {} whose body uses a run-time value from outside", op.name());
    }
    return lower_collective(scope.builder(), op, job_.grid, operands, graphs.empty() ? nullptr : graphs.data(),
                            results);
  }

  Status manual(Scope& scope, const Op& op, ValuesView operands, Values& results) {
    CANTER_ASSIGN(hlo::ManualRegion region, job_.placement.open_manual(op));
    Captures captures;
    CANTER_ASSIGN(const std::vector<Graph> graphs, bodies(scope, op, captures));
    CANTER_ASSIGN(results, job_.placement.manual(scope.builder(), op, std::move(region), graphs[0], operands));
    return {};
  }

  Status call(Scope& scope, const Op& op, ValuesView operands, Values& results) {
    const std::string_view name = op.text("callee");
    const stablehlo::Function callee = job_.module.find_function(name);
    if (!callee || callee.body().empty()) return error("the module does not define @{}", name);
    const size_t number = job_.calls.number(callee, hides_constants_);
    self_.calls.push_back({number, op.span()});
    results = scope.builder().call(number, operands, shapes_of(op.results()));
    return {};
  }

  // The regions of an op, whose last parameters are `captures`.
  Result<std::vector<Graph>> bodies(Scope& outer, const Op& op, Captures& captures) {
    std::deque<Scope> scopes;
    std::vector<Values> roots(op.region_count());
    for (size_t i = 0; i < roots.size(); ++i) {
      CANTER_TRY(body(scopes.emplace_back(op.span(), &outer, &captures), op.region(i), roots[i]));
    }
    // Captured values ride along in a loop as state that the step leaves alone.
    if (op.kind() == OpKind::kWhile) roots[1].append(scopes[1].capture_parameters());
    std::vector<Graph> graphs;
    for (size_t i = 0; i < roots.size(); ++i) graphs.push_back(scopes[i].finish(roots[i]));
    return graphs;
  }

  Status loop(Scope& scope, const Op& op, ValuesView operands, Values& results) {
    Captures captures;
    CANTER_ASSIGN(std::vector<Graph> graphs, bodies(scope, op, captures));
    Values state(operands);
    state.append(captures.values);
    results = scope.builder().while_loop(state, std::move(graphs[0]), std::move(graphs[1]));
    results.resize(operands.size());
    return {};
  }

  Status branch(Scope& scope, const Op& op, Value selector, Values& results) {
    Captures captures;
    CANTER_ASSIGN(std::vector<Graph> branches, bodies(scope, op, captures));
    // False converts to 0, and `if` has its true branch first.
    if (op.kind() == OpKind::kIf) std::swap(branches[0], branches[1]);
    hlo::Builder& b = scope.builder();
    results = b.conditional(b.convert(selector, ElementType::kI32), captures.values, std::move(branches));
    return {};
  }

  Status apply_to_elements(Scope& scope, const Op& op, ValuesView operands, Values& results) {
    Captures captures{.copies_formulas = true};
    const bool hid_constants = std::exchange(hides_constants_, false);
    CANTER_ASSIGN(std::vector<Graph> graphs, bodies(scope, op, captures));
    hides_constants_ = hid_constants;
    results = lower_op_with_scalar_bodies(scope.builder(), op, operands, std::move(graphs), captures.values);
    return {};
  }

  Job& job_;
  CallGraph::Entry& self_;
  bool hides_constants_;
  // The arrays of all values so far, each in the graph that defines it, and where those of each value id begin.
  std::vector<Value> arrays_;
  std::vector<uint32_t> first_arrays_;
};

Result<hlo::Module> run(Job& job, stablehlo::Function entry) {
  const IngestOptions& options = job.options;
  const std::string_view name = job.module.op().text("sym_name");
  hlo::Module result{.name = std::string(name.empty() ? entry.name() : name)};
  if (stablehlo::is_jax_name(result.name) && !is_made_by_jax(job.module)) result.name.insert(0, "module_");
  CallGraph& calls = job.calls;
  calls.number(entry, options.constants_at_run_time);
  for (size_t i = 0; i < calls.size(); ++i) {
    CANTER_ASSIGN(Graph graph, FunctionIngest(job, i).run());
    const bool is_second_version = calls[i].hides_constants != options.constants_at_run_time;
    result.functions.push_back(
        {std::string(calls[i].function.name()) + (is_second_version ? ".scalar" : ""), std::move(graph)});
  }
  CANTER_TRY(calls.check_no_recursion());
  return result;
}

}  // namespace

Result<hlo::Module> ingest(const stablehlo::Module& module, stablehlo::Function entry, const IngestOptions& options) {
  Job job{module, options};
  return run(job, entry);
}

Result<ShardedModule> ingest_sharded(const stablehlo::Module& module, stablehlo::Function entry,
                                     stablehlo::Function original, hlo::DeviceGrid grid, const IngestOptions& options) {
  Job job{module, options, grid};
  CANTER_ASSIGN(hlo::Module graph, run(job, entry));
  CANTER_ASSIGN(hlo::ShardedSignature signature, job.placement.signature(original, graph.entry()));
  return ShardedModule{std::move(graph), std::move(signature)};
}

}  // namespace canter::translate
