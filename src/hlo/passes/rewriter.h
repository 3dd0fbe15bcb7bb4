#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>

#include "hlo/builder.h"
#include "hlo/passes/pipeline.h"

namespace canter::hlo {

// What a rule builds with.
class Rewriter : public Builder {
 public:
  using Builder::Builder;

  // May wrongly say no, which costs a rewrite but never a result.
  virtual bool has_uses(Value x, uint32_t count) const = 0;
  bool has_one_use(Value x) const { return has_uses(x, 1); }
  // Whether anything may use element `i` of a tuple.
  virtual bool uses_element(Value tuple, int64_t i) const = 0;
  // How many rewrites in a row led to the node at hand. A rule that could follow a chain of any length stops by this.
  virtual size_t depth() const = 0;

 protected:
  ~Rewriter() = default;
};

enum class Numerics : uint8_t {
  kExact,   // Every result keeps its bits, the payload of a NaN aside.
  kRounds,  // Floats may round differently, so `--exact` skips the rule.
};

// A set of ops.
class OpSet {
 public:
  constexpr OpSet(std::initializer_list<Op> ops) {
    for (const Op op : ops) bits_[static_cast<int>(op) / 64] |= uint64_t{1} << (static_cast<int>(op) % 64);
  }
  constexpr OpSet(std::initializer_list<Family> families) {
    for (const Family f : families) families_ |= 1U << static_cast<int>(f);
  }
  bool contains(Op op) const {
    return (bits_[static_cast<int>(op) / 64] >> (static_cast<int>(op) % 64) & 1) ||
           (families_ >> static_cast<int>(family(op)) & 1);
  }

 private:
  uint64_t bits_[2] = {};
  unsigned families_ = 0;
};

// A plain function, or a callable object that outlives this. Unlike a std::function, it can stand in a constant table.
class RuleFunction {
 public:
  constexpr RuleFunction(Values (*function)(Rewriter&, Value)) : function_(function) {}
  RuleFunction(const std::function<Values(Rewriter&, Value)>* object) : object_(object) {}
  Values operator()(Rewriter& rw, Value x) const { return function_ ? function_(rw, x) : (*object_)(rw, x); }

 private:
  Values (*function_)(Rewriter&, Value) = nullptr;
  const std::function<Values(Rewriter&, Value)>* object_ = nullptr;
};

// A local rewrite, built in or a user's. `apply` returns the values that replace the results of `x`, or none if the
// rule does not hold. The operands of `x` are already as simple as the rules make them.
struct Rule {
  std::string_view name;
  OpSet ops;
  Numerics numerics;
  RuleFunction apply;
};

// Applies the rules to a swept graph and its bodies until none holds, trying them in order, and merges equal nodes.
// Leaves the graph swept. If rules undo each other, the error names them.
Status rewrite(Graph& graph, std::span<const Rule> rules, const PassOptions& options);

}  // namespace canter::hlo
