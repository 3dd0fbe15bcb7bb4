#include "workbench/workbench.h"

#include "base/float_mode.h"
#include "cpu/lowering/rules.h"
#include "stablehlo/globals.h"
#include "stablehlo/transforms/lower.h"
#include "stablehlo/verify.h"
#include "translate/ingest.h"
#include "translate/raise.h"

namespace canter::workbench {
namespace {

using stablehlo::Attr;

// `ingest` makes these into custom calls that only name the op.
Status refuse_host_ops(const hlo::Graph& graph) {
  for (hlo::NodeId id = 0; id < graph.size(); ++id) {
    const hlo::Node& node = graph[id];
    for (const hlo::Graph& body : node.bodies) CANTER_TRY(refuse_host_ops(body));
    if (node.op == hlo::Op::kCustomCall && stablehlo::find_op(node.as<hlo::CustomCall>().target)) {
      return error("{} has no counterpart in Canter's HLO", node.as<hlo::CustomCall>().target).at(node.span);
    }
  }
  return {};
}

// Shardy's attributes name meshes, which stay behind.
Attr without_shardings(stablehlo::Context& context, Attr dictionary) {
  std::vector<stablehlo::NamedAttr> kept;
  for (size_t i = 0; i < dictionary.size(); ++i) {
    if (!dictionary.entry(i).name.starts_with("sdy.")) kept.push_back(dictionary.entry(i));
  }
  return context.dictionary(kept);
}

// The attributes of arguments and results carry over unless tuples have been taken apart.
void copy_attributes(stablehlo::Context& context, stablehlo::Function from, stablehlo::Function to) {
  const auto copy = [&](std::string_view name, stablehlo::TypesView types) {
    if (!from.op().attr(name) || std::ranges::any_of(types, &stablehlo::Type::is_tuple)) return;
    std::vector<Attr> lists;
    for (const Attr dictionary : from.op().attr(name).items()) lists.push_back(without_shardings(context, dictionary));
    to.op().set_attr(name, context.array(lists));
  };
  copy("arg_attrs", from.type().inputs());
  copy("res_attrs", from.type().results());
  to.op().set_extra_attrs(from.op().extra_attrs());
  to.op().set_location(from.op().location());
}

}  // namespace

hlo::Plan portable_plan() { return hlo::plan_of(hlo::optimization_passes()); }

hlo::Plan cpu_plan() {
  hlo::Plan plan = portable_plan();
  std::ranges::move(hlo::plan_of(cpu::lowering_passes()), std::back_inserter(plan));
  return plan;
}

Result<hlo::Module> to_hlo(const stablehlo::Module& module, stablehlo::Function entry,
                           std::span<const Tensor> arguments) {
  const DefaultFloatMode float_mode;
  for (const char* count : {"mhlo.num_replicas", "mhlo.num_partitions"}) {
    if (const int64_t devices = module.op().attr(count).integer(); devices > 1) {
      return error("Canter's HLO is for one device, but {} is {}", count, devices).at(module.op().span());
    }
  }
  if (const std::vector<const stablehlo::Op*> globals = globals_of(module); !globals.empty()) {
    return error("util.global has no counterpart in HLO")
        .at(globals[0]->span())
        .hint("`opt --parameters` and `convert --inline-parameters` fold the weights in");
  }
  if (arguments.empty() && !std::ranges::all_of(entry.type().inputs(), &stablehlo::Type::is_static)) {
    return error("Canter's HLO has static shapes, but @{} takes {}", entry.name(), to_string(entry.type().inputs()))
        .at(entry.op().span())
        .hint("`canter opt --input` fixes them");
  }
  CANTER_ASSIGN(const stablehlo::Lowered lowered, stablehlo::lower(module, entry, arguments));
  if (!lowered.padded.empty()) {
    return error("Canter's HLO has static shapes, but the size of result {} depends on data", lowered.padded[0].array)
        .at(entry.op().span());
  }
  CANTER_ASSIGN(hlo::Module graph, translate::ingest(*lowered.module, lowered.entry));
  for (const hlo::Function& function : graph.functions) CANTER_TRY(refuse_host_ops(function.graph));
  graph.functions[0].name = entry.name();
  return graph;
}

Result<stablehlo::Module> to_stablehlo(std::span<const hlo::Module> functions, const stablehlo::Module& source) {
  const DefaultFloatMode float_mode;
  const translate::Origins origins(source);
  stablehlo::Module module(source.extend_context());
  module.op().set_attr("sym_name", source.op().attr("sym_name"));
  module.op().set_extra_attrs(source.op().extra_attrs());
  // An entry that another one calls must not lose its name to that one's private copy.
  std::vector<stablehlo::Function> reserved;
  for (const hlo::Module& graph : functions) reserved.push_back(module.add_function(graph.functions[0].name, {}));
  for (size_t i = 0; i < functions.size(); ++i) {
    module.remove_function(reserved[i]);
    CANTER_ASSIGN(const stablehlo::Function entry, translate::raise(functions[i], module, origins));
    copy_attributes(module.context(), source.find_function(entry.name()), entry);
  }
  CANTER_TRY(stablehlo::verify(module).prefixed("StableHLO cannot say what the passes have made"));
  return module;
}

}  // namespace canter::workbench
