#include "graph/conversion.h"

#include <algorithm>

#include "base/float_mode.h"
#include "base/limits.h"
#include "graph/ops/sequence.h"
#include "graph/order.h"
#include "graph/registry.h"
#include "stablehlo/text/spell.h"

namespace canter::graph {
namespace {

using stablehlo::Value;
using stablehlo::Values;

// A loop's body is converted twice, so nested loops could take for ever; and a graph can be made to hold itself.
constexpr int64_t kMaxNodes = 4'000'000;
constexpr int kMaxDepth = 64;
// An external constant of up to this many elements is still read, since it may decide a shape.
constexpr int64_t kMaxReadElements = 1024;

// The failures of a graph, each of which names its node already.
class GraphError : public Error {
 public:
  explicit GraphError(const std::vector<Diagnostic>& all) : Error(joined(all), all) {}

 private:
  static std::string joined(const std::vector<Diagnostic>& all) {
    std::string text;
    for (const Diagnostic& one : all) text += (text.empty() ? "" : "\n") + one.message;
    return text;
  }
};

// Puts back what a variable held.
template <typename T>
class Assigned {
 public:
  Assigned(T& variable, T value) : variable_(variable), before_(std::exchange(variable, value)) {}
  Assigned(const Assigned&) = delete;
  ~Assigned() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

std::string tensor_name(const Node& node, size_t index = 0) {
  if (index < node.outputs.size() && !node.outputs[index].name.empty()) return node.outputs[index].name;
  return index == 0 ? node.id : fmt::format("{}:{}", node.id, index);
}

Error::Diagnostic failure_of(const Node& node, const Values& operands, std::string_view reason) {
  std::string types;
  for (size_t i = 0; i < operands.size(); ++i) {
    types += i == 0 ? " with inputs (" : ", ";
    types += operands[i]                   ? (operands[i].type().is_tuple() ? "sequence" : operands[i].type().text())
             : node.inputs[i].node.empty() ? "none"
                                           : "unknown";
  }
  return {.message = fmt::format("cannot convert {}{}: {}", title(node), types.empty() ? "" : types + ")", reason),
          .op = node.op};
}

// A word of a comment, in quotes unless it is plain.
std::string comment_word(std::string_view text) {
  const auto is_plain = [](char c) { return c > ' ' && c < '\x7F' && c != '"' && c != '\\'; };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string quoted;
  stablehlo::spell_string(quoted, text);
  return quoted;
}

}  // namespace

bool is_input(const Node& node) { return fold_name(node.op) == "input"; }

Conversion::Conversion(ComputeGraph graph, MaterializationPolicy policy, ConverterRegistry registry)
    : policy_(std::move(policy)), registry_(std::move(registry)) {
  if (policy_.threshold < 0 && policy_.threshold) refuse("the threshold cannot be {} bytes", *policy_.threshold);
  reset(std::move(graph));
}

stablehlo::Type Conversion::type_of(const TensorSpec& spec) {
  const Form form{element_type_called(spec.dtype), {}};
  Shape known{form.type, dims_of(spec)};
  std::ranges::replace(known.dims, stablehlo::kDynamic, 1);
  if (!checked_bytes(known)) refuse("a {} is {}", TypeMapper().tensor_type(spec), kTooLarge);
  return emitter().context().tensor_type(emitter().type_of(form).element(), dims_of(spec));
}

void Conversion::reset(std::optional<ComputeGraph> graph) {
  if (depth_ > 0) refuse("a context cannot be cleared while it converts a graph");
  if (draft_) open_draft();
  if (graph) graph_ = *std::move(graph);
  draft_ = std::make_unique<Draft>();
  outermost_ = {&graph_};
  named_sizes_.clear();
  for (const Node& node : graph_.nodes()) {
    if (!is_input(node) || node.outputs.size() != 1) continue;
    try {
      outermost_.arguments[&node] = draft_->add_argument(type_of(node.outputs[0]), tensor_name(node));
    } catch (const Error&) {
      continue;  // It is reported with the other failures, when its node is converted.
    }
  }
}

Draft& Conversion::open_draft() {
  if (draft_->is_finished()) refuse("the conversion is over, so its context takes nothing more");
  return *draft_;
}

void Conversion::adopt_inputs() {
  for (const Node& node : graph_.nodes()) {
    if (!outermost_.arguments.contains(&node)) continue;
    std::vector<std::string> names;
    for (const Dimension& size : node.outputs[0].shape) names.push_back(size.name);
    const Expr input = emitter().adopt(outermost_.arguments[&node], names);
    for (int64_t d = 0; d < input.rank(); ++d) named_sizes_.emplace(names[d], input.size(d));
  }
}

void Conversion::require_named_sizes_agree() {
  adopt_inputs();
  std::unordered_map<std::string, std::string> first_places;
  for (const Node& node : graph_.nodes()) {
    if (!outermost_.arguments.contains(&node)) continue;
    const Expr input = tensor(outermost_.arguments[&node]);
    for (int64_t d = 0; d < input.rank(); ++d) {
      const std::string& name = node.outputs[0].shape[d].name;
      if (name.empty()) continue;
      const std::string place = fmt::format("dimension {} of {}", d, in_quotes(tensor_name(node)));
      const Size first = named_sizes_.at(name);
      emitter().require_of_shapes(
          is_equal(first, input.size(d)),
          fmt::format("the inputs disagree on the size {}: {} is {{0}}, but {} is {{1}}", in_quotes(name),
                      first_places.try_emplace(name, place).first->second, place),
          Sizes{first, input.size(d)});
    }
  }
}

Size Conversion::size_of(const Dimension& dimension) {
  if (dimension.name.empty()) return dimension.size;
  if (depth_ == 0) adopt_inputs();
  const auto found = named_sizes_.find(dimension.name);
  if (found == named_sizes_.end())
    refuse("{} is neither a number nor the name of an input's size", in_quotes(dimension.name));
  return found->second;
}

Expr Conversion::tensor(Value value) {
  if (!value.type().is_tensor() || value.type().quantization())
    refuse("expected a plain tensor, not a {}", value.type().text());
  return emitter().adopt(value);
}

Expr Conversion::tensor_or_sequence(Value value) {
  return is_sequence({emitter(), value}) ? Expr(emitter(), value) : tensor(value);
}

Expr Conversion::materialize(const Node& node, const parameters::Parameter& data) {
  if (!policy_.threshold || data.shape.rank() == 0 || data.shape.count() == 0 || data.size() < *policy_.threshold) {
    return emitter().constant(or_throw(decode(data)));
  }
  const stablehlo::Type type = emitter().type_of({data.shape.type, to_sizes(data.shape.dims)});
  const Expr loaded = tensor(draft_->load(policy_.scope, tensor_name(node), type, &data));
  if (data.shape.count() <= kMaxReadElements) emitter().facts(loaded.value()).contents = or_throw(decode(data));
  return loaded;
}

Expr Conversion::load(const Node& node, const std::string& scope, const Form& form) {
  if (!is_static(form.dims)) refuse("a parameter must have a static shape, not {}", to_string(form.dims));
  return tensor(draft_->load(scope, tensor_name(node), emitter().type_of(form), nullptr));
}

void Conversion::annotate_encoding(std::string_view role, int index, const TensorSpec& spec) {
  if (spec.encoding.empty()) return;
  open_draft().add_comment(fmt::format("tensor_encoding: role={} index={} name={} encoding={}", comment_word(role),
                                       index, comment_word(spec.name), comment_word(spec.encoding)));
  if (!spec.name.empty()) draft_->note_layout(spec.name, spec.encoding);
}

Exprs Conversion::run_builtin(const Node& node, const Exprs& operands) {
  const Builtin* builtin = find_builtin(node.op);
  if (!builtin) refuse("there is no built-in op {}", in_quotes(node.op));
  Call call(*this, node, builtin->signature, operands);
  return builtin->convert(call);
}

Values Conversion::run_converter(const Node& node, const Converter& converter, const Values& operands) {
  std::vector<std::string> names;
  for (const Value operand : operands) names.push_back(operand ? draft_->name_of(operand) : "");
  ConversionContext context(shared_from_this());
  draft_->keeping([&] { names = converter(node, names, context); });
  if (names.empty()) {
    for (const Output& output : outputs(node.id)) names.push_back(output.name);
  }
  Values results;
  for (const std::string& name : names) results.push_back(tensor(draft_->at(name)).value());
  return results;
}

void Conversion::check_declared(const Node& node, const Values& results) const {
  for (size_t i = 0; i < node.outputs.size() && node.opset == 0; ++i) {
    const TensorSpec& spec = node.outputs[i];
    if (i == results.size()) refuse("it declares {} outputs, but gives {}", node.outputs.size(), results.size());
    if (spec.dtype.empty()) continue;
    const stablehlo::Type type = results[i].type();
    const auto agree = [](int64_t a, int64_t b) { return stablehlo::sizes_compatible({a}, {b}); };
    if (element_type_called(spec.dtype) != type.element_type() ||
        !std::ranges::equal(dims_of(spec), type.dims(), agree)) {
      refuse("its output {} is declared a {}, but is a {}", i, TypeMapper().tensor_type(spec), type.text());
    }
  }
}

// Gives a node that failed the outputs that it declares, so that the failures after it are found too.
void Conversion::stand_in_for(const Node& node) {
  outputs(node.id).clear();
  try {
    stablehlo::Types types;
    for (const TensorSpec& spec : node.outputs) types.push_back(type_of(spec));
    for (const Value value : emitter().builder().make_region(types).arguments())
      outputs(node.id).push_back({tensor(value).value()});
  } catch (const Error&) {
    return;
  }
}

void Conversion::convert_node(const Node& node, std::vector<Error::Diagnostic>& failures) {
  Values operands;
  bool is_ready = true;
  std::string missing;
  for (const Port& port : node.inputs) {
    const std::vector<Output>& source = outputs(port.node);
    const bool exists = port.index >= 0 && port.index < std::ssize(source);
    operands.push_back(exists ? source[port.index].value : Value());
    is_ready = is_ready && (operands.back() || port.node.empty());
    if (!exists && !source.empty()) missing = fmt::format("{} has no output {}", in_quotes(port.node), port.index);
  }
  try {
    if (is_input(node)) {
      if (!scope_->arguments.contains(&node)) {
        if (node.outputs.size() == 1) type_of(node.outputs[0]);
        refuse("an input needs the spec of its one output");
      }
      outputs(node.id) = {{scope_->arguments[&node]}};
      return;
    }
    if (!registry_.contains(node.op)) refuse("there is no converter for this op");
    if (!missing.empty()) refuse("{}", missing);
    // The node at fault has been listed.
    if (!is_ready) return stand_in_for(node);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      annotate_encoding("result", static_cast<int>(i),
                        {.name = tensor_name(node, i), .encoding = node.outputs[i].encoding});
    }
    Values results;
    if (const auto added = registry_.added_.find(key_of_op(node.op)); added != registry_.added_.end()) {
      results = run_converter(node, added->second.second, operands);
    } else {
      Exprs tensors;
      for (const Value operand : operands) tensors.push_back(operand ? tensor_or_sequence(operand) : Expr());
      for (const Expr result : run_builtin(node, tensors)) results.push_back(result.value());
    }
    if (results.empty()) refuse("its converter gives no value");
    check_declared(node, results);
    outputs(node.id).clear();
    for (const Value result : results) outputs(node.id).push_back({result});
    return;
  } catch (const GraphError& inner) {
    failures.insert(failures.end(), inner.diagnostics().begin(), inner.diagnostics().end());
  } catch (const Error& failure) {
    failures.push_back(failure_of(node, operands, failure.what()));
    failures.back().constraint = failure.diagnostics()[0].constraint;
  } catch (const std::runtime_error& failure) {
    failures.push_back(failure_of(node, operands, failure.what()));
  } catch (const std::logic_error& failure) {
    failures.push_back(failure_of(node, operands, failure.what()));
  }
  stand_in_for(node);
}

void Conversion::convert_nodes(std::span<const Node* const> roots) {
  if (depth_ == 0) adopt_inputs();
  if (depth_ == kMaxDepth) refuse("graphs nest more than {} deep", kMaxDepth);
  const Assigned depth(depth_, depth_ + 1);
  const Order order = sort_nodes(graph(), roots);
  nodes_converted_ += std::ssize(order.nodes);
  if (nodes_converted_ > kMaxNodes) refuse("this takes more than {} nodes", kMaxNodes);
  std::vector<Error::Diagnostic> failures;
  for (const Diagnostic& flaw : order.flaws.diagnostics()) failures.push_back(to_public(flaw));
  for (const Node* node : order.nodes) convert_node(*node, failures);
  if (!failures.empty()) throw GraphError(failures);
}

Exprs Conversion::convert_graph() {
  if (scope_ == &outermost_) require_named_sizes_agree();
  std::vector<const Node*> nodes;
  for (const Node& node : graph().nodes()) {
    nodes.push_back(&node);
    if (scope_ != &outermost_ || !outermost_.arguments.contains(&node)) continue;
    annotate_encoding("input", static_cast<int>(outermost_.arguments[&node].index()),
                      {.name = tensor_name(node), .encoding = node.outputs[0].encoding});
  }
  std::vector<Error::Diagnostic> failures;
  try {
    convert_nodes(nodes);
  } catch (const GraphError& error) {
    failures.assign(error.diagnostics().begin(), error.diagnostics().end());
  }
  Exprs results;
  for (size_t i = 0; i < graph().outputs().size(); ++i) {
    const Port& port = graph().outputs()[i];
    const std::vector<Output>& source = outputs(port.node);
    if (port.index >= 0 && port.index < std::ssize(source)) {
      results.push_back(tensor_or_sequence(source[port.index].value));
    } else if (!graph().find(port.node)) {
      failures.push_back(
          {fmt::format("output {} of the graph dangles: it is {}, which nothing gives", i, in_quotes(port.node))});
    } else if (!source.empty()) {
      failures.push_back(
          {fmt::format("output {} of the graph dangles: {} has no output {}", i, in_quotes(port.node), port.index)});
    }
  }
  if (graph().outputs().empty()) failures.push_back({"the graph has no outputs"});
  if (!failures.empty()) throw GraphError(failures);
  return results;
}

Exprs Conversion::inline_graph(const ComputeGraph& graph, const Exprs& arguments) {
  const auto count = std::ranges::count_if(graph.nodes(), is_input);
  if (count != std::ssize(arguments) || !std::ranges::all_of(arguments, &Expr::operator bool)) {
    refuse("its graph takes {} inputs, but is given {}", count, std::ranges::count_if(arguments, &Expr::operator bool));
  }
  Scope inner{&graph};
  for (const Node& node : graph.nodes()) {
    if (is_input(node)) inner.arguments.emplace(&node, arguments[inner.arguments.size()].value());
  }
  const Assigned scope(scope_, &inner);
  const Draft::NameScope names(*draft_);
  return convert_graph();
}

ConvertedModule Conversion::finish(const Exprs& results) {
  Exprs tensors;
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_sequence(results[i]) && Sequence::of(results[i]).is_packed())
      refuse("output {} of the graph is a sequence whose length is not constant", i);
    for (const Expr x : is_sequence(results[i]) ? Sequence::of(results[i]).members : Exprs{results[i]})
      tensors.push_back(x);
  }
  draft_->finish(tensors);
  // A converter may hold the context that holds it.
  registry_ = {};
  return ConvertedModule(shared_from_this());
}

ConvertedModule convert(const ComputeGraph& graph, const MaterializationPolicy& policy,
                        const ConverterRegistry& registry) {
  const DefaultFloatMode float_mode;
  const auto conversion = std::make_shared<Conversion>(graph, policy, registry);
  return conversion->finish(conversion->convert_graph());
}

std::vector<TensorSpec> infer(const ComputeGraph& graph, const std::string& node_id,
                              const ConverterRegistry& registry) {
  const DefaultFloatMode float_mode;
  // No weight is read if all are external.
  const auto conversion = std::make_shared<Conversion>(graph, ExternalAlways(), registry);
  const Node* node = conversion->graph().find(node_id);
  if (!node) refuse("the graph has no node {}", in_quotes(node_id));
  conversion->convert_nodes({&node, 1});
  std::vector<TensorSpec> specs;
  for (const Conversion::Output& output : conversion->outputs(node_id)) {
    const size_t i = specs.size();
    specs.push_back(spec_of(conversion->tensor(output.value).form()));
    specs[i].name = tensor_name(*node, i);
    if (i < node->outputs.size()) specs[i].encoding = node->outputs[i].encoding;
  }
  return specs;
}

}  // namespace canter::graph
