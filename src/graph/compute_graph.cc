#include <atomic>
#include <unordered_map>

#include "graph/formula.h"
#include "graph/types.h"
#include "parameters/public.h"

namespace canter::graph {

Attribute::Attribute(const Array& tensor)
    : value_(public_parameter(parameters::Parameter::dense({}, {}, to_tensor(tensor)))) {}

struct ComputeGraph::State {
  std::vector<Node> nodes;
  std::unordered_map<std::string, size_t> positions;
  std::vector<Port> outputs;
};

ComputeGraph::ComputeGraph() : state_(std::make_shared<State>()) {}

ComputeGraph::State& ComputeGraph::own() {
  if (state_.use_count() > 1) state_ = std::make_shared<State>(*state_);
  // use_count() orders nothing. What another thread read before it let go must come before what we write.
  std::atomic_thread_fence(std::memory_order_acquire);
  return *state_;
}

Port ComputeGraph::input(std::string name, std::string dtype, std::vector<Dimension> shape, std::string encoding) {
  TensorSpec spec{name, std::move(dtype), std::move(shape), std::move(encoding)};
  return add({.id = std::move(name), .op = "input", .outputs = {std::move(spec)}});
}

Port ComputeGraph::constant(std::string name, const Array& value, std::string encoding) {
  const Port port = constant(std::move(name), *Attribute(value).get<ExternalParameter>());
  own().nodes.back().outputs[0].encoding = std::move(encoding);
  return port;
}

Port ComputeGraph::constant(std::string name, ExternalParameter value) {
  const parameters::Parameter& data = internal_parameter(value);
  TensorSpec spec = spec_of({data.shape.type, to_sizes(data.shape.dims)});
  spec.name = name;
  if (data.encoding != Encoding::kDense) spec.encoding = canter::name(data.encoding);
  return add({.id = std::move(name),
              .op = "constant",
              .attributes = {{"value", std::move(value)}},
              .outputs = {std::move(spec)}});
}

Port ComputeGraph::parameter(std::string name, std::string dtype, std::vector<Dimension> shape, std::string scope,
                             std::string encoding) {
  TensorSpec spec{name, std::move(dtype), std::move(shape), std::move(encoding)};
  return add({.id = std::move(name),
              .op = "parameter",
              .attributes = {{"scope", std::move(scope)}},
              .outputs = {std::move(spec)}});
}

Port ComputeGraph::literal(Attribute value) { return op("constant", {}, {{"value", std::move(value)}}); }

Port ComputeGraph::op(std::string op, std::vector<Port> inputs, Attributes attributes) {
  return add({.op = std::move(op), .inputs = std::move(inputs), .attributes = std::move(attributes)});
}

Port ComputeGraph::add(Node node) {
  // A `#` keeps made-up ids away from those that the user may yet choose.
  for (size_t serial = nodes().size(); node.id.empty(); ++serial) {
    if (const std::string id = fmt::format("{}#{}", node.op, serial); !find(id)) node.id = id;
  }
  if (!own().positions.emplace(node.id, nodes().size()).second)
    refuse("the graph already has a node {}", in_quotes(node.id));
  return {own().nodes.emplace_back(std::move(node)).id};
}

void ComputeGraph::output(Port port) { own().outputs.push_back(std::move(port)); }
const std::vector<Node>& ComputeGraph::nodes() const { return state_->nodes; }
const std::vector<Port>& ComputeGraph::outputs() const { return state_->outputs; }

const Node* ComputeGraph::find(const std::string& id) const {
  const auto found = state_->positions.find(id);
  return found == state_->positions.end() ? nullptr : &nodes()[found->second];
}

std::vector<const Node*> ComputeGraph::input_nodes(const Node& node) const {
  std::vector<const Node*> sources;
  for (const Port& port : node.inputs) {
    if (const Node* source = find(port.node)) sources.push_back(source);
  }
  return sources;
}

}  // namespace canter::graph
