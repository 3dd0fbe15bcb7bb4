#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "canter/array.h"
#include "canter/error.h"
#include "canter/parameters.h"
#include "canter/program.h"

// A model as a graph of high-level layers, and its conversion to verified StableHLO. docs/graph.md lists the ops.
//
//   graph::ComputeGraph g;
//   const graph::Port x = g.input("x", "f32", {4, 64});
//   g.output(g.op("relu", {g.op("matmul", {x, g.constant("w", weights)})}));
//   const graph::ConvertedModule module = graph::convert(g, graph::SizeThreshold(1024));
//
// Failures throw canter::Error. One thread at a time may use an object.
namespace canter::graph {

class ComputeGraph;
class Conversion;

// A size: a number, or one that each call of the program decides.
struct Dimension {
  static constexpr int64_t kDynamic = -1;

  template <std::integral Integer>
  Dimension(Integer size) : size(static_cast<int64_t>(size)) {}
  // A dynamic size that attributes can refer to. The inputs of a call must agree on it.
  Dimension(std::string name) : name(std::move(name)) {}
  Dimension(const char* name) : name(name) {}
  friend bool operator==(const Dimension&, const Dimension&) = default;

  int64_t size = kDynamic;
  std::string name;
};

struct TensorSpec {
  std::string name;
  std::string dtype;  // Any name that TypeMapper knows. If it is empty, the spec says nothing of the type or the shape.
  std::vector<Dimension> shape;
  // How the tensor is stored, such as "Q8_0"; may be empty. `dtype` stays the type of the numbers that it stands for.
  std::string encoding;

  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;
};

// From the names that frameworks give types to those of MLIR.
class TypeMapper {
 public:
  // "f32" for "f32", "FP32", "float32" and the like.
  std::string dtype(std::string_view name) const;
  // "tensor<?x64xf32>"
  std::string tensor_type(const TensorSpec& spec) const;
  // "(%arg0: tensor<2xf32>) -> (tensor<f32>)"
  std::string function_signature(const std::vector<TensorSpec>& inputs, const std::vector<TensorSpec>& outputs) const;
  // What an elementwise op gives for two such operands.
  TensorSpec broadcast(const TensorSpec& a, const TensorSpec& b) const;
};

// A setting of a node. A boolean is held as an integer.
class Attribute {
 public:
  using Value = std::variant<int64_t, double, std::string, std::vector<Dimension>, std::vector<double>,
                             std::vector<std::string>, ExternalParameter, std::shared_ptr<const ComputeGraph>>;

  template <std::integral Integer>
  Attribute(Integer value) : value_(static_cast<int64_t>(value)) {}
  template <std::floating_point Float>
  Attribute(Float value) : value_(static_cast<double>(value)) {}
  Attribute(std::string text) : value_(std::move(text)) {}
  Attribute(const char* text) : value_(std::string(text)) {}
  // Integers, or sizes of which some are named.
  Attribute(std::initializer_list<Dimension> list) : value_(std::vector(list)) {}
  Attribute(std::vector<Dimension> list) : value_(std::move(list)) {}
  Attribute(const std::vector<int64_t>& list) : value_(std::vector<Dimension>(list.begin(), list.end())) {}
  Attribute(std::vector<double> list) : value_(std::move(list)) {}
  Attribute(std::vector<std::string> list) : value_(std::move(list)) {}
  // These share the bytes.
  Attribute(const Array& tensor);
  Attribute(ExternalParameter tensor) : value_(std::move(tensor)) {}
  Attribute(std::shared_ptr<const ComputeGraph> graph) : value_(std::move(graph)) {}

  const Value& value() const { return value_; }
  // Null if it holds something else.
  template <typename T>
  const T* get() const {
    return std::get_if<T>(&value_);
  }

 private:
  Value value_;
};

using Attributes = std::map<std::string, Attribute>;

// An output of a node. As an input of another, an empty `node` is an optional one that is left out.
struct Port {
  std::string node;
  int index = 0;
  std::string keyword;  // As an input, the parameter that it is for. By default its position decides.

  // Another output of the same node.
  Port operator[](int other) const { return {node, other, keyword}; }
  Port as(std::string parameter) const { return {node, index, std::move(parameter)}; }
  friend bool operator==(const Port&, const Port&) = default;
};

struct Node {
  std::string id;  // Unique in its graph. Any text will do.
  std::string op;
  std::vector<Port> inputs;
  Attributes attributes;
  // May be empty, except for an input. What they declare is checked.
  std::vector<TensorSpec> outputs;
  // For a node from ONNX, the version of its operator's domain; its declarations are then only hints.
  int64_t opset = 0;
};

// Nodes in any order. Nothing but the uniqueness of ids is checked until the graph is converted. Copies are cheap, and
// independent. A reference to a node lasts until the graph changes.
class ComputeGraph {
 public:
  ComputeGraph();
  ComputeGraph(const ComputeGraph&) = default;
  ComputeGraph& operator=(const ComputeGraph&) = default;

  // The next argument of the function.
  Port input(std::string name, std::string dtype, std::vector<Dimension> shape, std::string encoding = {});
  // These share the bytes, which must not change while the graph or a module made from it is in use. The second keeps
  // an entry of an archive as it is stored, encoded or not.
  Port constant(std::string name, const Array& value, std::string encoding = {});
  Port constant(std::string name, ExternalParameter value);
  // A weight that an archive will supply under the key `name`, whatever the policy.
  Port parameter(std::string name, std::string dtype, std::vector<Dimension> shape, std::string scope = "model",
                 std::string encoding = {});
  // A number or a list as an operand. A number takes the type of the tensor that it meets.
  Port literal(Attribute value);
  // The first output of a new node.
  Port op(std::string op, std::vector<Port> inputs = {}, Attributes attributes = {});
  // The same for a node that is spelt out. An empty id is made up.
  Port add(Node node);
  // The next result of the function.
  void output(Port port);

  // In the order of their adding.
  const std::vector<Node>& nodes() const;
  const std::vector<Port>& outputs() const;
  // Null if there is none.
  const Node* find(const std::string& id) const;
  // The source of each input of `node`, without those that are left out or dangle.
  std::vector<const Node*> input_nodes(const Node& node) const;

 private:
  struct State;
  State& own();

  std::shared_ptr<State> state_;
};

// Which constants become `util.global` declarations, whose bytes an archive holds. Scalars and empty tensors never do.
struct MaterializationPolicy {
  std::optional<int64_t> threshold;  // The least size of an external constant, in bytes as it is stored.
  std::string scope = "model";
};

struct InlineAlways : MaterializationPolicy {};

struct ExternalAlways : MaterializationPolicy {
  explicit ExternalAlways(std::string scope = "model") : MaterializationPolicy{0, std::move(scope)} {}
};

struct SizeThreshold : MaterializationPolicy {
  explicit SizeThreshold(int64_t bytes, std::string scope = "model") : MaterializationPolicy{bytes, std::move(scope)} {}
};

class ConversionContext;

// Emits the ops of one node. `operands` are the SSA names of its inputs, empty for one that is left out. It returns
// those of its outputs, or nothing after `set_value_name`. It refuses the node by throwing Error or a standard error.
using Converter = std::function<std::vector<std::string>(const Node& node, const std::vector<std::string>& operands,
                                                         ConversionContext&)>;

// Converters by op. Case and underscores do not count in a name without a dot, so `maxPool2d` is `max_pool2d`.
class ConverterRegistry {
 public:
  // A new registry knows the built-in ops. This adds one, or replaces one under that name alone.
  void add(std::string_view op, Converter converter);
  bool contains(std::string_view op) const;
  // Sorted. ONNX's operators are "onnx.Conv" and so on, and those of another domain "com.microsoft.Gelu".
  std::vector<std::string> ops() const;

 private:
  friend class Conversion;
  std::map<std::string, std::pair<std::string, Converter>> added_;
};

// One function, and the module around it, while they are being written. Copies share them.
// SSA names include their `%`. The graph's inputs are the arguments %arg0, %arg1, ...
class ConversionContext {
 public:
  // `convert` makes the context that converters get. One made here serves to try a converter out.
  explicit ConversionContext(const ComputeGraph& graph = {}, MaterializationPolicy policy = {});

  // While the body of an ONNX function, branch or loop is converted, that graph.
  const ComputeGraph& graph() const;
  std::vector<const Node*> input_nodes(const Node& node) const { return graph().input_nodes(node); }
  const MaterializationPolicy& policy() const;
  TypeMapper type_mapper() const { return {}; }

  std::optional<std::string> value_name(const std::string& node_id, int index = 0) const;
  void set_value_name(const std::string& node_id, std::string name, int index = 0);
  // As MLIR spells it. Each emitted value has its type; setting one that differs is an error.
  std::optional<std::string> value_type(const std::string& name) const;
  void set_value_type(const std::string& name, std::string type);
  // The same, taken apart.
  TensorSpec value_spec(const std::string& name) const;
  // %v0, %v1, ...
  std::string next_temp_value();
  // From a name to the builder's value and back, for a converter that calls the functions of canter/stablehlo.h.
  builder::Value value(const std::string& name) const;
  std::string name_of(const builder::Value& value);

  // Parses and verifies the text of one or more operations, and appends them. A failure leaves everything as it was.
  void emit_operation(std::string_view text);
  // The same for one line, which may also be blank or a comment. An operation's lines are gathered until its brackets
  // close.
  void emit_line(std::string_view line);
  // Emits a built-in op of the graph on these values, and gives the names of its outputs.
  std::vector<std::string> emit_op(const std::string& op, const std::vector<std::string>& operands,
                                   Attributes attributes = {});
  // One line, whatever `text` holds: control characters are escaped.
  void emit_comment(std::string_view text);
  // `// tensor_encoding: role=input index=0 name=w encoding=Q8_0`, unless `spec` has no encoding.
  void emit_encoding_annotation(std::string_view role, int index, const TensorSpec& spec);
  // Parses and verifies a function or a global, which goes before the function.
  void emit_module_declaration(std::string_view text);

  // Records the bytes behind a global that a converter has declared. A scope has each key once.
  void register_external_parameter(const ExternalParameter& parameter);
  std::vector<ExternalParameter> external_parameters() const;

  // The text so far of the function's body, and of the module's other members.
  std::string content() const;
  std::string module_declarations() const;

  // Forgets all that was emitted, named and registered. Neither may be called from a converter.
  void clear();
  void set_graph(ComputeGraph graph);

 private:
  friend class Conversion;
  explicit ConversionContext(std::shared_ptr<Conversion> state) : state_(std::move(state)) {}

  std::shared_ptr<Conversion> state_;
};

// A verified module whose one public function is @main. Copies share it.
class ConvertedModule {
 public:
  // With the comments that converters emitted.
  std::string text() const;
  // To compile or serialize, without the detour through text.
  builder::Module module() const;
  // What an archive must hold, in the order of first use. They share the bytes of the graph's constants.
  std::vector<ExternalParameter> external_parameters() const;

 private:
  friend class Conversion;
  explicit ConvertedModule(std::shared_ptr<const Conversion> state) : state_(std::move(state)) {}

  std::shared_ptr<const Conversion> state_;
};

// Its Error has a diagnostic for each node that cannot be converted, each cycle and each dangling input.
ConvertedModule convert(const ComputeGraph& graph, const MaterializationPolicy& policy = InlineAlways(),
                        const ConverterRegistry& registry = {});

// The types of all the outputs of a node. It converts what the node depends on, so the cost is linear in that.
std::vector<TensorSpec> infer(const ComputeGraph& graph, const std::string& node_id,
                              const ConverterRegistry& registry = {});

// Reads an ONNX model. Its weights stay in the mapped files, of which none may lie outside the model's folder. `sizes`
// fixes symbolic sizes of its inputs by name; the others stay dynamic. An opset that is newer than Canter gets a
// warning, which goes to `warn`, or else to standard error.
ComputeGraph read_onnx(const std::string& path, const std::map<std::string, int64_t>& sizes = {},
                       const std::function<void(const std::string&)>& warn = {});

}  // namespace canter::graph
