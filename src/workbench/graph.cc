// Reading and editing graphs through canter/passes.h.
#include "api/source.h"
#include "hlo/match.h"
#include "hlo/passes/inline_calls.h"
#include "hlo/print.h"
#include "hlo/text/write.h"
#include "stablehlo/builder/handles.h"
#include "workbench/access.h"
#include "workbench/workbench.h"

namespace canter::passes {
namespace {

using hlo::Op;

template <typename Values>
std::vector<Node> nodes_of(const Values& values) {
  std::vector<Node> nodes;
  for (const hlo::Value value : values) nodes.push_back(Access::node(value));
  return nodes;
}

std::vector<Node> nodes_at(const hlo::Graph& graph, std::span<const hlo::NodeId> ids) {
  std::vector<Node> nodes;
  for (const hlo::NodeId id : ids) nodes.push_back(Access::node(graph.value(id)));
  return nodes;
}

hlo::Value expect_op(Node node, Op op) {
  if (!Access::value(node).is(op)) throw Error(fmt::format("the node is {}, not {}", node.op(), name(op)));
  return Access::value(node);
}

using NamedLists = std::vector<std::pair<std::string_view, Dims>>;

NamedLists lists_of(const SliceBounds& s) {
  return {{"starts", s.starts}, {"limits", s.limits}, {"strides", s.strides}};
}
NamedLists lists_of(const Padding& p) { return {{"low", p.low}, {"high", p.high}, {"interior", p.interior}}; }

NamedLists lists_of(const Window& w) {
  return {{"window", w.sizes},  {"strides", w.strides},           {"low", w.pad_low},
          {"high", w.pad_high}, {"lhs_dilate", w.base_dilations}, {"rhs_dilate", w.window_dilations}};
}

NamedLists lists_of(const Convolution& c) { return lists_of(c.window); }

NamedLists lists_of(const DotDims& d) {
  return {{"lhs_batch_dims", d.lhs_batch},
          {"rhs_batch_dims", d.rhs_batch},
          {"lhs_contracting_dims", d.lhs_contracting},
          {"rhs_contracting_dims", d.rhs_contracting}};
}

NamedLists lists_of(const hlo::Dimensions& d) { return {{"dimensions", d.list}}; }
NamedLists lists_of(const hlo::Along& a) { return {{"index", {a.dimension}}}; }
NamedLists lists_of(const hlo::Position& p) { return {{"index", {p.index}}}; }
NamedLists lists_of(const hlo::TopK& t) { return {{"index", {t.k}}}; }

// The lists of a node's attributes, if they are of one of these types.
template <typename... Types>
NamedLists lists_among(const hlo::Attributes& attributes) {
  NamedLists lists;
  const auto take = [&](const auto* held) {
    if (held) lists = lists_of(*held);
  };
  (take(attributes.find<Types>()), ...);
  return lists;
}

}  // namespace

hlo::Value Access::value(Node node) {
  if (!node) throw Error("there is no node");
  return node.graph_->value(node.id_);
}

hlo::Value Access::array_in(const hlo::Graph& graph, Node node) {
  const hlo::Value x = value(node);
  if (&x.graph() != &graph) throw Error(fmt::format("the {} belongs to another graph", node.op()));
  if (x->is_tuple) throw Error(fmt::format("the {} gives a tuple; take its get-tuple-element nodes", node.op()));
  return x;
}

Node Access::node(hlo::Value value) {
  Node node;
  node.graph_ = &value.graph();
  node.id_ = value.id();
  return node;
}

Graph Access::graph(hlo::Builder& builder) {
  Graph graph(builder);
  graph.uses_ = count_uses(builder.graph());
  return graph;
}

std::string_view Node::op() const { return name(Access::value(*this)->op); }
bool Node::is_tuple() const { return Access::value(*this)->is_tuple; }
ElementType Node::element_type() const { return Access::value(*this).type(); }
std::vector<Node> Node::operands() const { return nodes_of(Access::value(*this).operands()); }
Array Node::literal() const { return to_array(expect_op(*this, Op::kConstant)->as<Tensor>()); }

std::vector<int64_t> Node::shape() const {
  const Dims& sizes = Access::value(*this).sizes();
  return {sizes.begin(), sizes.end()};
}

Node Node::operand(size_t i) const {
  const hlo::Value x = Access::value(*this);
  if (i >= x->operands.size()) throw Error(fmt::format("the {} has no operand {}", op(), i));
  return Access::node(x.operand(i));
}

std::vector<int64_t> Node::attribute(std::string_view name) const {
  const hlo::Node& node = *Access::value(*this);
  const NamedLists lists = lists_among<hlo::Dimensions, hlo::Along, hlo::Position, hlo::TopK, SliceBounds, Padding,
                                       Window, Convolution, DotDims>(node.attributes);
  for (const auto& [known, list] : lists) {
    if (known == name) return {list.begin(), list.end()};
  }
  throw Error(fmt::format("the {} has no attribute '{}'", op(), name));
}

std::string_view Node::direction() const {
  return hlo::text::kDirections[static_cast<int>(expect_op(*this, Op::kCompare)->as<hlo::Comparison>().direction)];
}

std::optional<double> Node::splat() const {
  const std::optional<Scalar> value = hlo::splat_value(Access::value(*this));
  return value && !is_complex(element_type()) ? std::optional(value->to_double()) : std::nullopt;
}

std::string_view Node::combiner() const {
  const std::vector<hlo::Graph>& bodies = Access::value(*this)->bodies;
  const std::optional<Op> op = bodies.size() == 1 ? commutative_op(bodies[0]) : std::nullopt;
  return op ? name(*op) : "";
}

std::vector<Node> Rewriter::build_all(const std::vector<Node>& operands,
                                      const std::function<builder::Values(const builder::Values&)>& body) {
  const builder::Function function("main");
  hlo::Values arguments;
  builder::Values inputs;
  for (const Node operand : operands) {
    arguments.push_back(Access::array_in(builder_.graph(), operand));
    inputs.push_back(function.input("", builder::Type(operand.element_type(), operand.shape())));
  }
  const builder::Module built = builder::snapshot(builder::return_(function, body(inputs)));
  const stablehlo::Module& module = builder::module_of(built);
  Result<hlo::Module> ingested = workbench::to_hlo(module, module.find_function("main"));
  if (!ingested.ok()) throw builder::explain(built, ingested.status());
  or_throw(hlo::inline_calls(*ingested, {}));

  // The new nodes stand for the source op that is being rewritten.
  const std::function<void(hlo::Graph&)> adopt = [&](hlo::Graph& graph) {
    for (hlo::NodeId id = 0; id < graph.size(); ++id) {
      graph[id].span = builder_.span.known() || arguments.empty() ? builder_.span : arguments[0]->span;
      std::ranges::for_each(graph[id].bodies, adopt);
    }
  };
  adopt(ingested->entry());
  return nodes_of(builder_.inline_graph(ingested->entry(), arguments));
}

Node Rewriter::build(const std::vector<Node>& operands,
                     const std::function<builder::Value(const builder::Values&)>& body) {
  const std::vector<Node> results =
      build_all(operands, [&](const builder::Values& inputs) { return builder::Values{body(inputs)}; });
  if (results.size() != 1) throw Error("the result is a tuple; use build_all");
  return results[0];
}

Node Rewriter::clone(Node model, const std::vector<Node>& operands) {
  const hlo::Value x = Access::array_in(builder_.graph(), model);
  hlo::Values values;
  for (const Node operand : operands) values.push_back(Access::array_in(builder_.graph(), operand));
  if (x.is(Op::kParameter) || !std::ranges::equal(values, x.operands(), {}, &hlo::Value::shape, &hlo::Value::shape)) {
    throw Error(fmt::format("a clone of the {} needs operands of the same types as that has", model.op()));
  }
  return Access::node(builder_.add(*x, values));
}

std::vector<Node> Graph::nodes() const {
  std::vector<Node> all;
  for (hlo::NodeId id = 0; id < uses_.size(); ++id) all.push_back(Access::node(builder_.graph().value(id)));
  return all;
}

std::vector<Node> Graph::parameters() const { return nodes_at(builder_.graph(), builder_.graph().parameters()); }

std::vector<Node> Graph::results() const { return nodes_at(builder_.graph(), builder_.graph().roots); }

int64_t Graph::use_count(Node node) const {
  const hlo::NodeId id = Access::value(node).id();
  return id < uses_.size() ? uses_[id] : 0;
}

void Graph::replace(Node from, Node to) {
  hlo::Graph& graph = builder_.graph();
  const hlo::Value old = Access::array_in(graph, from), made = Access::array_in(graph, to);
  if (old.shape() != made.shape()) {
    throw Error(fmt::format("the {} is a {}, so a {} cannot replace it", from.op(), to_string(old.shape()),
                            to_string(made.shape())));
  }
  if (old.is(Op::kParameter)) throw Error("a parameter cannot be replaced");
  if (old != made) graph.replace(old.id(), made.id());
}

}  // namespace canter::passes
