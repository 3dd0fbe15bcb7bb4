#pragma once

#include <iterator>
#include <string>
#include <vector>

#include "base/pool.h"
#include "hlo/attributes.h"
#include "hlo/op.h"

namespace canter::hlo {

class Graph;

// Names a node of one graph, so an analysis is a vector indexed by id.
using NodeId = uint32_t;
using NodeIds = SmallVector<NodeId, 4>;
inline constexpr NodeId kNoNode = UINT32_MAX;

// An op and its result. The op's record, in ops/, says which attributes it takes.
//
// A result is one array, or a flat tuple of arrays whose only users are kElement nodes. Calls, barriers and ops with
// control flow give tuples, as do kTopK, and reduce, reduce-window, scatter and sort when they have several inputs.
struct Node {
  Op op = Op::kParameter;
  Shape shape;  // A token if the result is a tuple.
  NodeIds operands;
  Attributes attributes;
  std::vector<Graph> bodies;  // Closed: a body sees only its own parameters.
  bool is_tuple = false;
  std::vector<Shape> tuple;
  Span span;  // The source op that it came from.

  // The attributes, which must be of this type.
  template <typename T>
  const T& as() const {
    const T* held = attributes.find<T>();
    if (!held) unreachable("the op has no such attributes");
    return *held;
  }
  int64_t position() const { return as<Position>().index; }
  int64_t dimension() const { return as<Along>().dimension; }
  const Dims& dimensions() const { return as<Dimensions>().list; }
  const IndexingDims& indexing() const { return op == Op::kGather ? as<Gather>().dims : as<Scatter>().dims; }

  std::span<const Shape> results() const { return is_tuple ? std::span<const Shape>(tuple) : std::span(&shape, 1); }
};

// A handle on a node, for matching and building. It stays valid until the graph is swept or moved.
class Value {
 public:
  Value() = default;
  Value(const Graph& graph, NodeId id) : graph_(&graph), id_(id) {}

  explicit operator bool() const { return graph_ != nullptr; }
  NodeId id() const { return id_; }
  const Graph& graph() const { return *graph_; }
  const Node& operator*() const;
  const Node* operator->() const { return &**this; }
  bool is(Op op) const { return graph_ && (*this)->op == op; }
  const Shape& shape() const { return (*this)->shape; }
  ElementType type() const { return shape().type; }
  const Dims& sizes() const { return shape().dims; }
  int rank() const { return shape().rank(); }
  Value operand(size_t i) const;
  SmallVector<Value, 4> operands() const;

  friend bool operator==(const Value&, const Value&) = default;

 private:
  const Graph* graph_ = nullptr;
  NodeId id_ = kNoNode;
};

using Values = SmallVector<Value, 4>;
using ValuesView = std::span<const Value>;
std::vector<Shape> shapes_of(ValuesView values);

// The number of elements that a slice takes along one dimension.
inline int64_t slice_size(int64_t start, int64_t limit, int64_t stride) {
  return limit <= start ? 0 : (limit - start - 1) / stride + 1;
}

// The mutable graph of one function or body. Ids, and references to nodes, survive every edit but `sweep`.
// Between passes a graph is swept: every node is live, and operands have lower ids than their users, so ascending id is
// the program's order, side effects included. Copying copies the bodies too. One writer at a time.
class Graph {
 public:
  Graph() = default;
  Graph(const Graph& other);
  Graph(Graph&&) = default;
  Graph& operator=(const Graph& other) { return *this = Graph(other); }
  Graph& operator=(Graph&&) = default;

  NodeId size() const { return nodes_.size(); }
  const Node& operator[](NodeId id) const { return *nodes_[id]; }
  Node& operator[](NodeId id) { return *nodes_[id]; }
  Value value(NodeId id) const { return {*this, resolve(id)}; }

  // The ids that there are now, for a range `for`. It fetches nodes ahead of their turn, since a pass over a large
  // graph would otherwise spend most of its time waiting for memory.
  template <int kStep>
  class Ids {
   public:
    Ids(const Graph& graph, NodeId first, NodeId end) : graph_(graph), id_(first), end_(end) {}

    Ids begin() const { return *this; }
    std::default_sentinel_t end() const { return {}; }
    bool operator==(std::default_sentinel_t) const { return id_ == end_; }
    NodeId operator*() const { return id_; }
    void operator++() {
      // A light pass over so many nodes takes about as long as a read from memory.
      constexpr int kNodesAhead = 12, kLineBytes = 64;
      id_ += kStep;
      const NodeId ahead = id_ + kNodesAhead * kStep;
      if (ahead >= graph_.size()) return;
      for (size_t at = 0; at < sizeof(Node); at += kLineBytes)
        __builtin_prefetch(reinterpret_cast<const char*>(graph_.nodes_[ahead]) + at);
    }

   private:
    const Graph& graph_;
    NodeId id_, end_;
  };
  Ids<1> ids() const { return {*this, 0, size()}; }
  Ids<-1> ids_backward() const { return {*this, size() - 1, kNoNode}; }

  NodeId add(Node node);
  NodeId add_parameter(Shape shape);
  const NodeIds& parameters() const { return parameters_; }
  // The parameter must be unused. Later ones move down.
  void remove_parameter(size_t index);

  NodeIds roots;  // The results. Each is an array.
  Value root(size_t i) const { return value(roots[i]); }

  // Makes every use of `from` a use of `to`, which has the same shape and does not depend on `from`. Constant time:
  // `Value` follows the change at once, and the ids in nodes and roots follow at the next sweep.
  void replace(NodeId from, NodeId to) { forward_[from] = to; }
  // Drops a tuple whose elements have all been replaced, along with its side effects.
  void erase(NodeId id) { forward_[id] = kNoNode; }
  bool is_replaced(NodeId id) const { return forward_[id] != id; }
  NodeId resolve(NodeId id) const {
    while (forward_[id] != id) id = forward_[id];
    return id;
  }

  // Removes dead nodes and renumbers the rest in program order, with a replacement where its original stood.
  // Linear in the number of nodes. Leaves the bodies alone.
  void sweep();
  // The same, where program order is that of `order`, which names each node.
  void sweep(std::span<const NodeId> order);

  // Same ops, attributes and wiring. Both must be swept.
  friend bool operator==(const Graph& a, const Graph& b);

 private:
  Pool<Node> pool_;
  std::vector<Node*> nodes_;
  std::vector<NodeId> forward_;
  NodeIds parameters_;
};

inline const Node& Value::operator*() const { return (*graph_)[id_]; }
inline Value Value::operand(size_t i) const { return graph_->value((*this)->operands[i]); }

struct Function {
  std::string name;
  Graph graph;
};

// The first function is the entry. Calls form no cycle.
struct Module {
  std::string name;
  std::vector<Function> functions;

  Graph& entry() { return functions.front().graph; }
  const Graph& entry() const { return functions.front().graph; }
};

// Whether the node must run even if nothing uses it. A call counts, since its function might have to.
bool has_side_effect(const Node& node);

// Whether two nodes do the same to their operands.
bool same_operation(const Node& a, const Node& b);

// How often each node of a swept graph is used, by nodes and as a root.
std::vector<uint32_t> count_uses(const Graph& graph);

}  // namespace canter::hlo
