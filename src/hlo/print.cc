#include "hlo/print.h"

#include <cctype>

#include "hlo/random_key.h"
#include "hlo/text/literal.h"
#include "hlo/text/write.h"

namespace canter::hlo {
namespace {

using text::joined;
using text::numbers;

std::string text_of(const Shape& shape) {
  return fmt::format("{}[{}]", info(shape.type).hlo_name, numbers(shape.dims));
}

std::string text_of(std::span<const Shape> tuple) {
  return "(" + joined(tuple, ", ", [](const Shape& shape) { return text_of(shape); }) + ")";
}

std::string identifier(std::string_view name) {
  std::string text(name);
  std::ranges::replace_if(text, [](unsigned char c) { return !std::isalnum(c); }, '_');
  return text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) ? "_" + text : text;
}

// How a computation takes its parameters and gives its results.
struct Convention {
  bool tuple_in = false;
  bool tuple_out = false;
};

class Printer {
 public:
  Printer(const Module& module, const MoreAttributes& more)
      : module_(module), more_(more), function_names_(module.functions.size()) {}

  std::string print() && {
    text_ = fmt::format("HloModule {}\n", identifier(module_.name));
    computation(module_.entry(), module_.functions[0].name, {.tuple_out = module_.entry().roots.size() != 1}, "ENTRY ");
    return std::move(text_);
  }

 private:
  // Prints a computation after those that it calls, and returns its name.
  std::string computation(const Graph& graph, std::string_view stem, Convention convention, const char* prefix = "") {
    const std::string label = fmt::format("%{}.{}", identifier(stem), computations_++);
    const auto name_of = [&](NodeId id) { return fmt::format("%{}.{}", name(graph[id].op), id); };
    const auto tuple_shape = [&](std::span<const NodeId> ids) {
      return "(" + joined(ids, ", ", [&](NodeId id) { return text_of(graph[id].shape); }) + ")";
    };
    const auto tuple_of = [&](std::span<const NodeId> ids) {
      return fmt::format("{} tuple({})", tuple_shape(ids), joined(ids, ", ", name_of));
    };

    std::string lines;
    if (convention.tuple_in) lines = fmt::format("  %arguments = {} parameter(0)\n", tuple_shape(graph.parameters()));
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      std::string_view op = name(node.op);
      std::string operands = joined(node.operands, ", ", name_of);
      const auto syntax = op_def(node.op).syntax;
      std::string tail = (syntax ? syntax(node) : "") + (more_ ? more_(node) : "") + callees(node);
      if (node.op == Op::kParameter && convention.tuple_in) {
        op = name(Op::kElement);
        operands = "%arguments";
        tail = fmt::format(", index={}", node.position());
      } else if (node.op == Op::kParameter) {
        operands = std::to_string(node.position());
      } else if (node.op == Op::kConstant && node.shape.rank() > 1 && node.shape.count() == 0) {
        // The literal would have braces for each of any number of empty rows.
        operands = fmt::format("%empty.{}", id);
        lines += fmt::format("  {} = {} constant({{}})\n", operands, text_of(Shape{node.shape.type, {0}}));
        op = name(Op::kReshape);
      } else if (node.op == Op::kConstant) {
        text::append_literal(operands, node.as<Tensor>());
      } else if (is_random_key(node)) {
        lines += fmt::format(
            "  %low.{0} = u64[] constant(0)\n  %high.{0} = u64[] constant({1})\n"
            "  %key.{0} = u64[] rng(%low.{0}, %high.{0}), distribution=rng_uniform\n",
            id, UINT64_MAX);
        op = "tuple";
        operands = fmt::format("%key.{}", id);
        tail.clear();
      } else if (node.op == Op::kWhile || node.op == Op::kBarrier || node.op == Op::kConditional) {
        const bool branches = node.op == Op::kConditional;
        lines += fmt::format("  %tuple.{} = {}\n", id, tuple_of(std::span(node.operands).subspan(branches)));
        const auto packed = [&](const auto&) { return fmt::format("%tuple.{}", id); };
        operands = branches ? name_of(node.operands[0]) + ", " + joined(node.bodies, ", ", packed) : packed(0);
      }
      lines += fmt::format("  {}{} = {} {}({}){}\n", !convention.tuple_out && id == graph.roots[0] ? "ROOT " : "",
                           name_of(id), node.is_tuple ? text_of(node.tuple) : text_of(node.shape), op, operands, tail);
    }
    if (convention.tuple_out) lines += fmt::format("  ROOT %results = {}\n", tuple_of(graph.roots));
    text_ += fmt::format("\n{}{} {{\n{}}}\n", prefix, label, lines);
    return label;
  }

  std::string callees(const Node& node) {
    const auto body = [&](size_t i, const char* key, Convention convention = {}) {
      return fmt::format(", {}={}", key,
                         computation(node.bodies[i], fmt::format("{}_{}", name(node.op), key), convention));
    };
    const auto pair = [](std::string first, const auto& second) { return std::move(first) + second(); };
    switch (node.op) {
      case Op::kCall: {
        const int64_t number = node.as<Callee>().function;
        std::string& label = function_names_[number];
        const Function& function = module_.functions[number];
        if (label.empty()) label = computation(function.graph, function.name, {.tuple_out = true});
        return ", to_apply=" + label;
      }
      case Op::kWhile: return pair(body(0, "condition", {true, false}), [&] { return body(1, "body", {true, true}); });
      case Op::kSelectAndScatter: return pair(body(0, "select"), [&] { return body(1, "scatter"); });
      case Op::kConditional: {
        const auto branch = [&](const Graph& graph) { return computation(graph, "branch", {true, true}); };
        return ", branch_computations={" + joined(node.bodies, ", ", branch) + "}";
      }
      case Op::kFusion: return body(0, "calls", {.tuple_out = node.is_tuple});
      default: return node.bodies.empty() ? "" : body(0, "to_apply", {.tuple_out = node.bodies[0].roots.size() != 1});
    }
  }

  const Module& module_;
  const MoreAttributes& more_;
  std::vector<std::string> function_names_;
  std::string text_;
  int computations_ = 0;
};

}  // namespace

std::string to_text(const Module& module, const MoreAttributes& more) { return Printer(module, more).print(); }

}  // namespace canter::hlo
