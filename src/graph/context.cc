// The public faces of a Conversion.
#include "graph/conversion.h"
#include "graph/formula.h"
#include "parameters/public.h"

namespace canter::graph {
namespace {

// More outputs than this are a mistake.
constexpr int kMaxOutputs = 1 << 20;

std::vector<ExternalParameter> parameters_of(const Conversion& conversion) {
  std::vector<ExternalParameter> all;
  for (const parameters::Parameter& one : conversion.draft().parameters()) all.push_back(public_parameter(one));
  return all;
}

}  // namespace

ConversionContext::ConversionContext(const ComputeGraph& graph, MaterializationPolicy policy)
    : state_(std::make_shared<Conversion>(graph, std::move(policy), ConverterRegistry())) {}

const ComputeGraph& ConversionContext::graph() const { return state_->graph(); }
const MaterializationPolicy& ConversionContext::policy() const { return state_->policy(); }

std::optional<std::string> ConversionContext::value_name(const std::string& node_id, int index) const {
  const std::vector<Conversion::Output>& outputs = state_->outputs(node_id);
  if (index < 0 || index >= std::ssize(outputs)) return {};
  if (outputs[index].value) return state_->open_draft().name_of(outputs[index].value);
  return outputs[index].name.empty() ? std::nullopt : std::optional(outputs[index].name);
}

void ConversionContext::set_value_name(const std::string& node_id, std::string name, int index) {
  if (index < 0 || index > kMaxOutputs) refuse("a node has no output {}", index);
  std::vector<Conversion::Output>& outputs = state_->outputs(node_id);
  if (index >= std::ssize(outputs)) outputs.resize(index + 1);
  outputs[index].value = state_->open_draft().find(name);
  outputs[index].name = std::move(name);
}

std::optional<std::string> ConversionContext::value_type(const std::string& name) const {
  return state_->draft().type_of(name);
}

void ConversionContext::set_value_type(const std::string& name, std::string type) {
  state_->open_draft().expect_type(name, std::move(type));
}

TensorSpec ConversionContext::value_spec(const std::string& name) const {
  TensorSpec spec = spec_of(state_->tensor(state_->open_draft().at(name)).form());
  spec.name = name;
  return spec;
}

std::string ConversionContext::next_temp_value() { return state_->open_draft().next_temporary(); }

builder::Value ConversionContext::value(const std::string& name) const {
  return state_->open_draft().to_handle(state_->draft().at(name));
}

std::string ConversionContext::name_of(const builder::Value& value) {
  return state_->open_draft().name_of(state_->draft().from_handle(value));
}

void ConversionContext::emit_operation(std::string_view text) { state_->open_draft().add_text(text); }
void ConversionContext::emit_line(std::string_view line) { state_->open_draft().add_line(line); }
void ConversionContext::emit_comment(std::string_view text) { state_->open_draft().add_comment(text); }

std::vector<std::string> ConversionContext::emit_op(const std::string& op, const std::vector<std::string>& operands,
                                                    Attributes attributes) {
  Draft& draft = state_->open_draft();
  Exprs tensors;
  for (const std::string& name : operands) tensors.push_back(name.empty() ? Expr() : state_->tensor(draft.at(name)));
  const Node node{op, op, std::vector<Port>(operands.size()), std::move(attributes)};
  std::vector<std::string> names;
  for (const Expr result : state_->run_builtin(node, tensors)) names.push_back(draft.name_of(result.value()));
  return names;
}

void ConversionContext::emit_encoding_annotation(std::string_view role, int index, const TensorSpec& spec) {
  state_->annotate_encoding(role, index, spec);
}

void ConversionContext::emit_module_declaration(std::string_view text) {
  state_->open_draft().module().add_text(text, {"", 0});
}

void ConversionContext::register_external_parameter(const ExternalParameter& parameter) {
  state_->open_draft().add_parameter(internal_parameter(parameter));
}

std::vector<ExternalParameter> ConversionContext::external_parameters() const { return parameters_of(*state_); }
std::string ConversionContext::content() const { return state_->draft().body_text(); }
std::string ConversionContext::module_declarations() const { return state_->draft().declarations_text(); }
void ConversionContext::clear() { state_->reset(); }
void ConversionContext::set_graph(ComputeGraph graph) { state_->reset(std::move(graph)); }

std::string ConvertedModule::text() const { return state_->draft().text(); }
builder::Module ConvertedModule::module() const { return state_->draft().module(); }
std::vector<ExternalParameter> ConvertedModule::external_parameters() const { return parameters_of(*state_); }

}  // namespace canter::graph
