#include "fuzz/use_program.h"

#include <algorithm>

#include "api/executable.h"
#include "cpu/compile.h"
#include "fuzz/fuzz.h"
#include "hlo/cost.h"
#include "hostcalls/custom_calls.h"
#include "reference/interpreter.h"
#include "stablehlo/artifact.h"
#include "stablehlo/text/parse.h"
#include "stablehlo/text/print.h"
#include "stablehlo/transforms/lower.h"
#include "support/guarded.h"
#include "translate/ingest.h"

namespace canter::fuzz {
namespace {

using stablehlo::Function;
using stablehlo::Module;

constexpr size_t kMaxFunctions = 3;
constexpr int64_t kMaxBytes = 1 << 16, kMadeUpSize = 3;
constexpr double kMaxFastWork = 1e6, kMaxReferenceWork = 2e3;

// Whether no op has a large array or much to do. A loop may still be endless.
bool is_small(const hlo::Graph& graph, double max_work) {
  for (hlo::NodeId id = 0; id < graph.size(); ++id) {
    const hlo::Node& node = graph[id];
    for (const Shape& shape : node.results()) {
      const auto is_long = [](int64_t size) { return size > kMaxBytes; };
      if (shape.bytes() > kMaxBytes || std::ranges::any_of(shape.dims, is_long)) return false;
    }
    if (!std::ranges::all_of(node.bodies, [&](const hlo::Graph& body) { return is_small(body, max_work); }))
      return false;
    const hlo::Cost cost = hlo::estimate_cost(graph.value(id));
    if (cost.flops + cost.transcendentals + cost.bytes_accessed / 16 > max_work) return false;
    if (node.op == hlo::Op::kReduceWindow || node.op == hlo::Op::kSelectAndScatter) {
      if (static_cast<double>(product(node.as<Window>().sizes)) > max_work / 16) return false;
    }
  }
  return true;
}

bool is_small(const hlo::Module& module, double max_work) {
  return std::ranges::all_of(module.functions, [&](const hlo::Function& f) { return is_small(f.graph, max_work); });
}

// The reference also makes the arrays that `ingest` folds away.
bool is_small(const stablehlo::Region& region) {
  for (const stablehlo::Op& op : region) {
    for (const stablehlo::Value result : op.results()) {
      if (result.type().is_tensor() && checked_bytes(result.type().shape()).value_or(0) > kMaxBytes) return false;
    }
    for (size_t i = 0; i < op.region_count(); ++i) {
      if (!is_small(op.region(i))) return false;
    }
  }
  return true;
}

// Small integers, or floats of some kind. Nothing if one would be large.
std::optional<std::vector<Tensor>> make_up_arguments(Function entry) {
  std::vector<Tensor> arguments;
  for (const stablehlo::Type type : api::flatten(entry.type().inputs())) {
    if (type.is_token()) {
      arguments.emplace_back();
      continue;
    }
    if (!type.is_tensor()) return std::nullopt;
    Shape shape = type.shape();
    for (int d = 0; d < shape.rank(); ++d) {
      if (shape.dims[d] != stablehlo::kDynamic) continue;
      shape.dims[d] = type.bound(d) == stablehlo::kDynamic ? kMadeUpSize : std::min(kMadeUpSize, type.bound(d));
    }
    if (checked_bytes(shape).value_or(INT64_MAX) > kMaxBytes) return std::nullopt;
    Tensor& argument = arguments.emplace_back(guarded(shape));
    for (int64_t i = 0; i < argument.count(); ++i) {
      argument.set(i, convert(Scalar::from_int(ElementType::kI32, (i + 2) % 5), shape.type));
    }
  }
  return arguments;
}

// Any step may refuse.
Status compile_and_run(const Module& module, Function entry) {
  const std::optional<std::vector<Tensor>> arguments = make_up_arguments(entry);
  if (!arguments && depends_on_arguments(module, entry)) return {};
  CANTER_ASSIGN(const stablehlo::Lowered lowered, lower(module, entry, arguments.value_or(std::vector<Tensor>())));
  CANTER_ASSIGN(const hlo::Module graph, translate::ingest(*lowered.module, lowered.entry));
  const std::span<const cpu::Isa> isas = cpu::supported_isas();
  cpu::CompileOptions options{.isa = isas[graph.entry().size() % isas.size()],
                              .resolve_custom_call = [](hlo::Value call) {
                                return hostcalls::resolve_custom_call(call, std::make_shared<RandomKeys>(0));
                              }};
  const bool runs = arguments && is_small(graph, kMaxFastWork);
  if (runs) options.load.allocate = [](int64_t bytes) { return guarded_bytes(bytes); };
  const Result<cpu::Executable> executable = cpu::compile(graph, options);
  if (!runs) return {};
  const Poll at_once = time_limit(0);
  Status status;
  if (executable.ok()) status = executable->run(*arguments, runtime::ThreadPool::shared(1), at_once).status();
  if (is_small(graph, kMaxReferenceWork) &&
      std::ranges::all_of(lowered.module->functions(), [](Function f) { return is_small(f.body()); })) {
    status = reference::run(module, entry, *arguments, at_once).status();
  }
  return status;
}

}  // namespace

void use_program(Module& module) {
  std::vector<Function> functions = module.functions();
  functions.resize(std::min(functions.size(), kMaxFunctions));
  for (const Function function : functions) compile_and_run(module, function).message();

  require(stablehlo::parse(print(module)).status(), "reading the printed text");
  const Result<std::string> artifact = write_artifact(module, {oldest_target(module)});
  if (artifact.ok()) require(stablehlo::read_bytecode(*artifact).status(), "reading the written artifact");
}

void use_program(Result<Module> read, std::string_view input) {
  if (read.ok()) return use_program(*read);
  render(read.status(), "input", input);
}

}  // namespace canter::fuzz
