// From a ModelProto to a ComputeGraph, node for node. What an operator means is left to its converter.
#include <algorithm>
#include <cstdio>
#include <set>
#include <unordered_set>

#include "base/float_mode.h"
#include "base/mistaken_file.h"
#include "graph/onnx/fields.h"
#include "graph/onnx/message.h"
#include "graph/onnx/tensor.h"
#include "graph/order.h"
#include "graph/types.h"
#include "parameters/public.h"

namespace canter::graph {
namespace {

// A function is read again for each call, so these bound the work that a small file can ask for.
constexpr int kMaxDepth = 40;
constexpr size_t kMaxNodes = 1'000'000;

// The newest opsets that the converters follow.
constexpr std::pair<const char*, int64_t> kKnownOpsets[] = {{"onnx", 29}, {"com.microsoft", 1}};
// Exporters write these for any size that they do not know, so two of them need not be equal.
constexpr std::string_view kNoNames[] = {"?", "*", "-1", "None"};

using Opsets = std::map<std::string, int64_t>;
// AttributeProtos by name.
using Arguments = std::map<std::string, std::string_view>;

std::string domain_name(const std::string& domain) { return domain.empty() || domain == "ai.onnx" ? "onnx" : domain; }

void read_opsets(Opsets& opsets, std::string_view message, uint32_t field) {
  for (const std::string_view entry : repeated_field(message, field)) {
    opsets[domain_name(text_field(entry, onnx::OperatorSet::kDomain))] =
        integer_field(entry, onnx::OperatorSet::kVersion).value_or(0);
  }
}

// Without a dtype unless it is a tensor of numbers whose rank is known.
TensorSpec read_spec(std::string_view info) {
  TensorSpec spec{text_field(info, onnx::ValueInfo::kName)};
  const std::string_view tensor =
      find_field(find_field(info, onnx::ValueInfo::kType).value_or(""), onnx::Type::kTensor).value_or("");
  const std::optional<ElementType> type =
      find_onnx_type(integer_field(tensor, onnx::TensorType::kElementType).value_or(0));
  const std::optional<std::string_view> shape = find_field(tensor, onnx::TensorType::kShape);
  if (!type || !shape) return spec;
  spec.dtype = name(*type);
  for (const std::string_view dimension : repeated_field(*shape, onnx::TensorShape::kDimension)) {
    const int64_t size = integer_field(dimension, onnx::Dimension::kValue).value_or(-1);
    spec.shape.push_back(size >= 0 ? Dimension(size) : Dimension(text_field(dimension, onnx::Dimension::kParameter)));
  }
  return spec;
}

// One graph or function body while it is read.
struct Scope {
  Scope* outer = nullptr;  // Whose values it may use.
  const Opsets* opsets = nullptr;
  const Arguments* arguments = nullptr;
  int depth = 0;
  ComputeGraph graph;
  std::unordered_map<std::string, Port> values;
  std::unordered_map<std::string, TensorSpec> specs;
  std::vector<Port> captured;  // In the outer graph.
};

class Reader {
 public:
  Reader(const std::string& path, const std::map<std::string, int64_t>& sizes)
      : files_(path), path_(path), sizes_(sizes) {}

  ComputeGraph run(const std::function<void(const std::string&)>& warn) {
    try {
      const Scope scope = read_model();
      for (const auto& [domain, known] : kKnownOpsets) {
        if (newest_opsets_[domain] <= known) continue;
        warn(
            fmt::format("{} uses opset {} of {}, and Canter knows those up to {}; an operator that has changed since "
                        "keeps its older meaning",
                        path_, newest_opsets_[domain], domain, known));
      }
      or_throw(flaws_);
      return scope.graph;
    } catch (const Message::Damage& damage) {
      refuse_mistaken_file();
      refuse("{} is not an ONNX model, or is cut short or damaged at offset {}", path_,
             files_.offset_of({damage.where, damage.where}));
    }
  }

 private:
  void refuse_mistaken_file() const {
    if (const auto mistake = mistaken_file(files_.bytes())) refuse("{} is not an ONNX model: it {}", path_, *mistake);
  }

  Scope read_model() {
    const std::string_view model = files_.bytes();
    const std::optional<std::string_view> graph = find_field(model, onnx::Model::kGraph);
    if (!graph) {
      refuse_mistaken_file();
      refuse("{} is not an ONNX model: it has no graph", path_);
    }
    // Before IR version 3 there were no imports, and only the first opset.
    opsets_["onnx"] = 1;
    read_opsets(opsets_, model, onnx::Model::kOpsetImport);
    for (const std::string_view function : repeated_field(model, onnx::Model::kFunctions)) {
      functions_[{domain_name(text_field(function, onnx::Function::kDomain)),
                  text_field(function, onnx::Function::kName), text_field(function, onnx::Function::kOverload)}] =
          function;
    }
    Scope scope{.opsets = &opsets_};
    read_graph(scope, *graph);
    for (const auto& [name, size] : sizes_) {
      if (size < 0) flaws_.merge(error("the size {} cannot be {}", in_quotes(name), size));
      if (!size_names_.contains(name))
        flaws_.merge(error("no input of {} has a size called {}", path_, in_quotes(name)));
    }
    return scope;
  }

  // Ids are unique in the whole model, since those of constants become the keys of an archive.
  std::string fresh_id(const std::string& wanted) {
    if (ids_.size() > kMaxNodes) refuse("the model has more than {} nodes, with its functions written out", kMaxNodes);
    std::string id = wanted;
    while (id.empty() || !ids_.insert(id).second) id = fmt::format("{}#{}", wanted, ids_.size() + ++clashes_);
    return id;
  }

  void define(Scope& scope, const std::string& name, Port port) {
    if (!name.empty() && !scope.values.emplace(name, std::move(port)).second) {
      flaws_.merge(error("the value {} is defined twice", in_quotes(name)));
    }
  }

  Port add_input(Scope& scope, TensorSpec spec) {
    return scope.graph.add({.id = fresh_id(spec.name), .op = "input", .outputs = {std::move(spec)}});
  }

  // Nothing if no graph around defines it. A value from outside becomes one more input.
  std::optional<Port> find_value(Scope& scope, const std::string& name) {
    if (const auto found = scope.values.find(name); found != scope.values.end()) return found->second;
    const std::optional<Port> outer = scope.outer ? find_value(*scope.outer, name) : std::nullopt;
    if (!outer) return {};
    scope.captured.push_back(*outer);
    return scope.values[name] = add_input(scope, {name});
  }

  Port resolve(Scope& scope, std::string_view given) {
    const std::string name(given);
    if (name.empty()) return {};
    if (std::optional<Port> port = find_value(scope, name)) return *std::move(port);
    // It dangles, under an id that no node has or will have.
    return scope.values[name] = {fresh_id(name)};
  }

  void read_input(Scope& scope, std::string_view info) {
    TensorSpec spec = read_spec(info);
    // Old models list their initializers among their inputs.
    if (scope.depth == 0 && scope.values.contains(spec.name)) return;
    if (scope.depth == 0 && spec.dtype.empty()) {
      flaws_.merge(error("the input {} is not a tensor of numbers with a known rank", in_quotes(spec.name)));
    }
    for (Dimension& size : scope.depth == 0 ? std::span(spec.shape) : std::span<Dimension>()) {
      size_names_.insert(size.name);
      if (const auto fixed = sizes_.find(size.name); fixed != sizes_.end()) size = fixed->second;
      if (std::ranges::count(kNoNames, size.name) > 0) size.name.clear();
    }
    const std::string name = spec.name;
    scope.values[name] = add_input(scope, std::move(spec));
  }

  void read_graph(Scope& scope, std::string_view graph) {
    if (find_field(graph, onnx::Graph::kSparseInitializer))
      flaws_.merge(error("sparse initializers are not supported"));
    for (const std::string_view tensor : repeated_field(graph, onnx::Graph::kInitializer)) {
      const std::string name = text_field(tensor, onnx::Tensor::kName), id = fresh_id(name);
      define(scope, name, {id});
      noting("the initializer " + in_quotes(name),
             [&] { scope.graph.constant(id, public_parameter(files_.read_tensor(tensor))); });
    }
    for (const std::string_view info : repeated_field(graph, onnx::Graph::kInput)) read_input(scope, info);
    for (const uint32_t field : {onnx::Graph::kValueInfo, onnx::Graph::kOutput}) {
      for (const std::string_view info : repeated_field(graph, field))
        scope.specs[text_field(info, onnx::ValueInfo::kName)] = read_spec(info);
    }
    read_nodes(scope, repeated_field(graph, onnx::Graph::kNode));
    for (const std::string_view info : repeated_field(graph, onnx::Graph::kOutput)) {
      scope.graph.output(resolve(scope, text_field(info, onnx::ValueInfo::kName)));
    }
  }

  // Outputs are defined first, so that nodes may be in any order.
  void read_nodes(Scope& scope, const std::vector<std::string_view>& messages) {
    std::vector<Node> nodes;
    for (const std::string_view message : messages) {
      const std::vector<std::string_view> outputs = repeated_field(message, onnx::Node::kOutput);
      const std::string name = text_field(message, onnx::Node::kName);
      Node& node =
          nodes.emplace_back(Node{fresh_id(name.empty() && !outputs.empty() ? std::string(outputs[0]) : name)});
      for (const std::string_view output : outputs) {
        const auto declared = scope.specs.find(std::string(output));
        define(scope, std::string(output), {node.id, static_cast<int>(node.outputs.size())});
        node.outputs.push_back(declared == scope.specs.end() ? TensorSpec{std::string(output)} : declared->second);
      }
    }
    for (size_t i = 0; i < nodes.size(); ++i) {
      read_node(scope, messages[i], nodes[i]);
      scope.graph.add(std::move(nodes[i]));
    }
  }

  // Inside a function, an attribute may refer to one of the call.
  static Arguments attributes_of(const Scope& scope, std::string_view node) {
    Arguments attributes;
    for (const std::string_view attribute : repeated_field(node, onnx::Node::kAttribute)) {
      const std::string name = text_field(attribute, onnx::Attribute::kName);
      const std::string reference = text_field(attribute, onnx::Attribute::kReference);
      if (reference.empty()) {
        attributes[name] = attribute;
      } else if (scope.arguments && scope.arguments->contains(reference)) {
        attributes[name] = scope.arguments->at(reference);
      }
    }
    return attributes;
  }

  void read_node(Scope& scope, std::string_view message, Node& node) {
    const std::string domain = domain_name(text_field(message, onnx::Node::kDomain));
    const std::string type = text_field(message, onnx::Node::kOpType);
    node.op = fmt::format("{}.{}", domain, type);
    node.opset = scope.opsets->contains(domain) ? std::max<int64_t>(scope.opsets->at(domain), 1) : 1;
    newest_opsets_[domain] = std::max(newest_opsets_[domain], node.opset);
    for (const std::string_view input : repeated_field(message, onnx::Node::kInput))
      node.inputs.push_back(resolve(scope, input));
    const Arguments attributes = attributes_of(scope, message);
    const auto function = functions_.find({domain, type, text_field(message, onnx::Node::kOverload)});
    if (function != functions_.end()) return read_call(scope, function->second, attributes, node);
    if (node.op == "onnx.Loop" && node.inputs.size() < 2) node.inputs.resize(2);
    if (node.op == "onnx.Loop" || node.op == "onnx.Scan" || node.op == "onnx.SequenceMap") {
      node.attributes.emplace("carried", node.inputs.size() - (type == "Loop" ? 2 : 0));
    }
    // Backward, which puts what then_branch captures before what else_branch does.
    for (auto entry = attributes.rbegin(); entry != attributes.rend(); ++entry) {
      if (const std::optional<std::string_view> graph = find_field(entry->second, onnx::Attribute::kGraph)) {
        Scope inner = nested(scope);
        inner.outer = &scope;
        read_graph(inner, *graph);
        node.inputs.insert(node.inputs.end(), inner.captured.begin(), inner.captured.end());
        node.attributes.emplace(entry->first, std::make_shared<const ComputeGraph>(std::move(inner.graph)));
      } else {
        noting(fmt::format("the attribute {} of {}", in_quotes(entry->first), title(node)),
               [&] { node.attributes.emplace(entry->first, read_attribute(entry->second)); });
      }
    }
  }

  static Scope nested(const Scope& scope) {
    if (scope.depth == kMaxDepth)
      refuse("graphs and functions nest more than {} deep; is a function recursive?", kMaxDepth);
    return {.opsets = scope.opsets, .arguments = scope.arguments, .depth = scope.depth + 1};
  }

  // A function of the model becomes a `call` of a graph, with the attributes of this call filled in.
  void read_call(const Scope& scope, std::string_view function, Arguments arguments, Node& node) {
    for (const std::string_view otherwise : repeated_field(function, onnx::Function::kDefaults)) {
      arguments.emplace(text_field(otherwise, onnx::Attribute::kName), otherwise);
    }
    Opsets opsets = opsets_;
    read_opsets(opsets, function, onnx::Function::kOpsetImport);
    Scope body = nested(scope);
    body.opsets = &opsets;
    body.arguments = &arguments;
    const std::vector<std::string_view> inputs = repeated_field(function, onnx::Function::kInput);
    const std::vector<Port> given = std::exchange(node.inputs, {});
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool is_given = i < given.size() && !given[i].node.empty();
      if (is_given) node.inputs.push_back(given[i]);
      define(body, std::string(inputs[i]), is_given ? add_input(body, {std::string(inputs[i])}) : Port());
    }
    read_nodes(body, repeated_field(function, onnx::Function::kNode));
    for (const std::string_view output : repeated_field(function, onnx::Function::kOutput))
      body.graph.output(resolve(body, output));
    node.op = "call";
    node.attributes.emplace("body", std::make_shared<const ComputeGraph>(std::move(body.graph)));
  }

  Attribute read_attribute(std::string_view message) {
    using Field = onnx::Attribute;
    // The first versions of the format did not write the type, so the field that is present tells.
    int64_t field = integer_field(message, Field::kType).value_or(0) + 1;
    for (Message in(message); field == 1 && in.next(); in.skip()) {
      if (in.tag() >= Field::kFloat && in.tag() <= Field::kStrings) field = in.tag();
    }
    switch (field) {
      case Field::kInt: return integer_field(message, Field::kInt).value_or(0);
      case Field::kInts: return numbers_field<int64_t>(message, Field::kInts);
      case Field::kString: return text_field(message, Field::kString);
      case Field::kTensor:
        return public_parameter(files_.read_tensor(find_field(message, Field::kTensor).value_or(message.substr(0, 0))));
      case Field::kFloat:
      case Field::kFloats: {
        const std::vector<float> list = numbers_field<float>(message, field);
        if (field == Field::kFloats) return std::vector<double>(list.begin(), list.end());
        return list.empty() ? 0.0F : list.back();
      }
      case Field::kStrings: {
        const std::vector<std::string_view> list = repeated_field(message, Field::kStrings);
        return std::vector<std::string>(list.begin(), list.end());
      }
      default: refuse("its kind of value, {}, is not supported", field - 1);
    }
  }

  // Notes a failure of `read` and goes on, so that all are listed.
  void noting(const std::string& what, const std::function<void()>& read) {
    try {
      read();
    } catch (const Error& failure) {
      flaws_.merge(error("{}: {}", what, failure.what()));
    }
  }

  ModelFiles files_;
  const std::string& path_;
  const std::map<std::string, int64_t>& sizes_;
  Opsets opsets_, newest_opsets_;  // The second is of those that nodes use.
  std::map<std::tuple<std::string, std::string, std::string>, std::string_view> functions_;
  std::unordered_set<std::string> ids_;
  size_t clashes_ = 0;
  std::set<std::string> size_names_;
  Status flaws_;
};

}  // namespace

ComputeGraph read_onnx(const std::string& path, const std::map<std::string, int64_t>& sizes,
                       const std::function<void(const std::string&)>& warn) {
  const DefaultFloatMode float_mode;
  const auto print = [](const std::string& text) { std::fprintf(stderr, "canter: warning: %s\n", text.c_str()); };
  return Reader(path, sizes).run(warn ? warn : print);
}

}  // namespace canter::graph
