#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "canter/graph.h"
#include "graph/draft.h"
#include "graph/types.h"

namespace canter::graph {

bool is_input(const Node& node);

// One graph on its way into a Draft: what lies behind a ConversionContext, and then behind a ConvertedModule.
class Conversion : public std::enable_shared_from_this<Conversion> {
 public:
  // An output of a node. A converter may name one before it has defined it.
  struct Output {
    stablehlo::Value value;
    std::string name;
  };

  Conversion(ComputeGraph graph, MaterializationPolicy policy, ConverterRegistry registry);

  // Converts `roots` and all that they depend on. It goes on past a failure, and throws them all at the end.
  void convert_nodes(std::span<const Node* const> roots);
  // The same for the whole of the current graph, whose outputs it gives.
  Exprs convert_graph();
  ConvertedModule finish(const Exprs& results);
  // Starts again, with only the arguments of the function.
  void reset(std::optional<ComputeGraph> graph = {});

  const ComputeGraph& graph() const { return *scope_->graph; }
  const MaterializationPolicy& policy() const { return policy_; }
  const Draft& draft() const { return *draft_; }
  // Refuses once the module is finished.
  Draft& open_draft();
  Emitter& emitter() { return draft_->emitter(); }
  // Those of a node of the current graph; none until it has been converted.
  std::vector<Output>& outputs(const std::string& node_id) { return scope_->outputs[node_id]; }
  // Refuses what is not a tensor of plain numbers.
  Expr tensor(stablehlo::Value value);

  // For built-in converters.
  Exprs run_builtin(const Node& node, const Exprs& operands);
  Exprs inline_graph(const ComputeGraph& graph, const Exprs& arguments);
  // A number, or that of the first input which has the name.
  Size size_of(const Dimension& dimension);
  // A constant, inline or external as the policy has it.
  Expr materialize(const Node& node, const parameters::Parameter& data);
  // A weight that an archive will supply.
  Expr load(const Node& node, const std::string& scope, const Form& form);

  void annotate_encoding(std::string_view role, int index, const TensorSpec& spec);

 private:
  struct Scope {
    const ComputeGraph* graph = nullptr;
    std::unordered_map<std::string, std::vector<Output>> outputs;
    std::unordered_map<const Node*, stablehlo::Value> arguments;
  };

  Expr tensor_or_sequence(stablehlo::Value value);
  void adopt_inputs();
  void require_named_sizes_agree();
  void convert_node(const Node& node, std::vector<Error::Diagnostic>& failures);
  stablehlo::Values run_converter(const Node& node, const Converter& converter, const stablehlo::Values& operands);
  void check_declared(const Node& node, const stablehlo::Values& results) const;
  void stand_in_for(const Node& node);
  stablehlo::Type type_of(const TensorSpec& spec);

  ComputeGraph graph_;
  MaterializationPolicy policy_;
  ConverterRegistry registry_;
  std::unique_ptr<Draft> draft_;
  Scope outermost_;
  Scope* scope_ = &outermost_;
  std::unordered_map<std::string, Size> named_sizes_;
  int depth_ = 0;  // Of the calls of convert_nodes under way.
  int64_t nodes_converted_ = 0;
};

}  // namespace canter::graph
