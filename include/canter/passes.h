#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "canter/array.h"
#include "canter/program.h"

// Rewriting Canter's HLO with passes and rules of your own. docs/workbench.md has an example.
//
// Ops have the names of HLO text, such as "add" and "get-tuple-element". Failures throw canter::Error.
namespace canter::hlo {
class Builder;
class Graph;
struct Module;
struct PlanStep;
}  // namespace canter::hlo

namespace canter::passes {

// An op and its result. It is valid until the pass or rule that was given it returns.
class Node {
 public:
  // No node. Using it is an error.
  Node() = default;
  explicit operator bool() const { return graph_ != nullptr; }
  friend bool operator==(const Node&, const Node&) = default;

  std::string_view op() const;
  // Some ops, such as "while", give a tuple, whose only users are "get-tuple-element" nodes.
  bool is_tuple() const;
  ElementType element_type() const;
  std::vector<int64_t> shape() const;
  std::vector<Node> operands() const;
  Node operand(size_t i) const;

  // An attribute that holds integers, by its name in docs/workbench.md, such as "dimensions".
  std::vector<int64_t> attribute(std::string_view name) const;
  // Of a "compare", such as "LT".
  std::string_view direction() const;
  // The elements of a "constant".
  Array literal() const;
  // The value of every element, if this is a real constant of one element, or a broadcast of one.
  std::optional<double> splat() const;
  // For a node whose one body is `(a, b) -> op(a, b)` with a commutative op, that op; else empty.
  std::string_view combiner() const;

 private:
  friend struct Access;

  const hlo::Graph* graph_ = nullptr;
  uint32_t id_ = 0;
};

// A tree of ops to look for. A name that occurs twice must stand for the same node.
//
//   const Pattern square = Pattern::op("multiply", {Pattern::any("x"), Pattern::any("x")});
class Pattern {
 public:
  using Match = std::map<std::string, Node>;

  static Pattern any(std::string name = {});
  // With no operands given, it has any. Those of add, multiply, maximum, minimum, and, or and xor match in either
  // order.
  static Pattern op(std::string_view op, std::vector<Pattern> operands = {});
  // Zeros of different signs differ.
  static Pattern splat(double value);

  Pattern named(std::string name) const;
  // Adds a condition, with words for a node that fails it, such as "is not a float".
  Pattern where(std::function<bool(Node)> holds, std::string otherwise) const;

  // The named nodes.
  std::optional<Match> match(Node node) const;
  // Why it does not match, such as "operand 1 of multiply is add, not negate". Empty if it does.
  std::string explain(Node node) const;

 private:
  friend struct Access;
  struct Condition {
    std::function<bool(Node)> holds;
    std::string otherwise;
  };
  using Continuation = std::function<bool(const Match&)>;
  bool visit(Node node, const std::string& place, Match match, std::string& miss, const Continuation& then) const;

  std::string op_, name_;
  std::vector<Pattern> operands_;
  std::vector<Condition> conditions_;
};

// Adds nodes to a graph. New nodes that nothing uses are dropped.
class Rewriter {
 public:
  // Builds with the functions of canter/stablehlo.h, so every op is at hand, and checked. `body` gets a value for each
  // of `operands`, and returns the results.
  std::vector<Node> build_all(const std::vector<Node>& operands,
                              const std::function<builder::Values(const builder::Values&)>& body);
  Node build(const std::vector<Node>& operands, const std::function<builder::Value(const builder::Values&)>& body);
  // The op of `model` with its attributes, on other operands of the same types.
  Node clone(Node model, const std::vector<Node>& operands);

 protected:
  friend struct Access;
  explicit Rewriter(hlo::Builder& builder) : builder_(builder) {}

  hlo::Builder& builder_;
};

// A function, or the body of a loop or a branch, while a pass edits it. It sees only its own parameters.
class Graph : public Rewriter {
 public:
  // In program order, as they were when the pass began.
  std::vector<Node> nodes() const;
  std::vector<Node> parameters() const;
  std::vector<Node> results() const;
  // How many operands and results a node was when the pass began.
  int64_t use_count(Node node) const;
  // Makes every use of `from` a use of `to`, which must have its type and must not depend on it.
  void replace(Node from, Node to);

 private:
  friend struct Access;
  using Rewriter::Rewriter;

  std::vector<uint32_t> uses_;
};

// A local rewrite. `apply` gets the nodes that the pattern names, and the one that matched as "root". It returns what
// replaces that, or no node to leave it alone.
struct Rule {
  std::string name;
  Pattern pattern;
  std::function<Node(Rewriter&, const Pattern::Match&)> apply;
  bool rounds = false;  // Whether it can change a bit of a result, so that `exact` skips it.
};

// One function of a program with all that it calls, as HLO. Copies are independent.
class Module {
 public:
  // It must have static shapes. An empty `function` is @main, or else the only one.
  explicit Module(const builder::Module& source, std::string_view function = {});

  // In XLA's HLO text syntax.
  std::string text() const;
  builder::Module to_stablehlo() const;

 private:
  friend class Pipeline;

  builder::Module source_;
  std::shared_ptr<const hlo::Module> hlo_;
};

struct RunOptions {
  bool exact = false;
  bool verify_each = false;             // Names the pass that breaks the graph.
  std::vector<std::string> disabled{};  // Passes and rules.
};

// What one run of a pass did.
struct PassStatistics {
  std::string name;
  double seconds = 0;
  int64_t ops_before = 0, ops_after = 0;
  bool changed = false;
  std::map<std::string, int64_t> rewrites;  // By rule.
};

// The first pass after which the results differ from the reference interpreter's for the source.
struct Culprit {
  std::string pass, rule;  // The rule is empty if the fault lies with no one rewrite.
  std::string difference;
};

// Passes in order. Their names may hold letters, digits and _ . -
class Pipeline {
 public:
  // Canter's own passes that suit any back end.
  static Pipeline standard();

  // Canter's own, as `canter opt --passes` takes them.
  Pipeline& add(std::string_view passes);
  Pipeline& add(const Pipeline& passes);
  // `run` is called for each function, and for each body of a loop or a branch.
  Pipeline& add_pass(std::string name, std::string summary, std::function<void(Graph&)> run);
  // A pass that applies the rules until none holds, and merges equal nodes.
  Pipeline& add_rules(std::string name, std::string summary, std::vector<Rule> rules);
  // Runs `passes` again and again until they change nothing.
  Pipeline& add_fixed_point(const Pipeline& passes);

  // A failure leaves the module as it was.
  std::vector<PassStatistics> run(Module& module, const RunOptions& options = {}) const;
  std::optional<Culprit> bisect(const Module& module, const std::vector<Array>& arguments,
                                const RunOptions& options = {}) const;

 private:
  friend struct Access;

  std::vector<std::shared_ptr<const hlo::PlanStep>> steps_;
};

// A whole `main`: `canter opt` with all its flags, in which `extra` follows the default passes. Gives the exit status.
int opt_main(int argc, char** argv, const Pipeline& extra);

}  // namespace canter::passes
