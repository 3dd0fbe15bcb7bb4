#include "hlo/graph.h"

#include <gtest/gtest.h>

#include "hlo/builder.h"
#include "hlo/passes/inline_calls.h"
#include "hlo/print.h"
#include "hlo/verify.h"

namespace canter::hlo {
namespace {

const Shape kMatrix{ElementType::kF32, {2, 3}};

std::string ops_of(const Graph& graph) {
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) text += fmt::format("{}{}", id ? " " : "", name(graph[id].op));
  return text;
}

Module module_of(Graph graph) { return {"test", {{"main", std::move(graph)}}}; }

// The sum of each row of -x: parameter, negate, constant, reduce.
Graph row_sums() {
  Graph graph;
  Builder b(graph);
  b.finish(Values{b.reduce(b.unary(Op::kNegate, b.parameter(kMatrix)), Scalar{kMatrix.type}, {1}, Op::kAdd)});
  return graph;
}

TEST(Graph, SweepKeepsParametersRootsAndSideEffects) {
  Graph graph;
  Builder b(graph);
  const Value x = b.parameter(kMatrix);
  b.unary(Op::kExp, x);
  b.custom_call({.target = "print", .has_side_effect = true}, Values{b.unary(Op::kAbs, x)}, {});
  b.custom_call({.target = "pure"}, Values{x}, {kMatrix});
  b.parameter(kMatrix);
  b.finish(Values{b.unary(Op::kNegate, x)});
  EXPECT_EQ(ops_of(graph), "parameter parameter abs custom-call negate");
  EXPECT_EQ(count_uses(graph), (std::vector<uint32_t>{2, 0, 1, 0, 1}));
}

TEST(Graph, AReplacementTakesThePlaceOfItsOriginal) {
  Graph graph = row_sums();
  Builder b(graph);
  const Value square = b.binary(Op::kMultiply, graph.value(0), b.unary(Op::kAbs, graph.value(0)));
  graph.replace(1, square.id());
  EXPECT_EQ(graph.root(0).operand(0), square);
  graph.sweep();
  EXPECT_EQ(ops_of(graph), "parameter abs multiply constant reduce");
  EXPECT_TRUE(verify(module_of(graph)).ok());
}

TEST(Graph, AnInlinedSideEffectKeepsItsPlace) {
  const auto print = [](Builder& b, Op op, Value x) {
    b.custom_call({.target = "print", .has_side_effect = true}, Values{b.unary(op, x)}, {});
  };
  Graph callee, caller;
  Builder inner(callee), outer(caller);
  const Value parameter = inner.parameter(kMatrix), x = outer.parameter(kMatrix);
  print(inner, Op::kExp, parameter);
  inner.finish(Values{parameter});
  print(outer, Op::kAbs, x);
  const Values once = outer.call(1, Values{x}, {kMatrix});
  print(outer, Op::kNegate, outer.call(1, once, {kMatrix})[0]);
  outer.finish(once);

  Module module{"test", {{"main", std::move(caller)}, {"callee", std::move(callee)}}};
  ASSERT_TRUE(inline_calls(module, {}).ok());
  EXPECT_EQ(ops_of(module.entry()),
            "parameter abs custom-call exponential custom-call exponential custom-call negate custom-call");
  EXPECT_EQ(module.entry().roots, NodeIds{0});
}

TEST(Graph, InliningDropsABranchThatOnlyItsCallKeptAlive) {
  Graph branch, caller;
  Builder inner(branch), outer(caller);
  inner.finish(inner.call(1, Values{inner.parameter(kMatrix)}, {{kMatrix.type, {2}}}));
  const Value x = outer.parameter(kMatrix);
  outer.conditional(outer.parameter({ElementType::kI32}), Values{x}, {branch, branch});
  outer.finish(Values{x});
  ASSERT_EQ(ops_of(caller), "parameter parameter conditional");

  Module module{"test", {{"main", std::move(caller)}, {"callee", row_sums()}}};
  ASSERT_TRUE(inline_calls(module, {}).ok());
  EXPECT_EQ(ops_of(module.entry()), "parameter parameter");
}

TEST(Graph, SweepsALongChainThatIsOutOfOrder) {
  Graph graph = row_sums();
  Builder b(graph);
  Value chain = graph.value(0);
  for (int i = 0; i < 200'000; ++i) chain = b.unary(Op::kAbs, chain);
  graph.replace(1, chain.id());
  graph.sweep();
  EXPECT_EQ(graph.size(), 200'003);
  EXPECT_EQ(graph.root(0).operand(0).id(), 200'000);
}

TEST(Graph, ACopyHasItsOwnBodies) {
  const Graph original = row_sums();
  Graph copy = original;
  EXPECT_TRUE(copy == original);
  copy[3].bodies[0][2].op = Op::kMultiply;
  EXPECT_FALSE(copy == original);
  EXPECT_TRUE(original == row_sums());
}

TEST(Verify, NamesTheNodeAndItsFlaw) {
  const std::pair<void (*)(Graph&), std::string_view> cases[] = {
      {[](Graph&) {}, ""},
      {[](Graph& g) { g[1].operands[0] = 1; }, "negate.1 comes before its operand"},
      {[](Graph& g) { g.replace(1, 0); }, "negate.1 has been replaced but not swept"},
      {[](Graph& g) { g[1].shape.dims = {3, 2}; }, "negate.1 has a result that does not fit its operands"},
      {[](Graph& g) { g[1].shape.type = ElementType::kF64; }, "negate.1 has a result that does not fit its operands"},
      {[](Graph& g) { g[1].op = Op::kElement; }, "get-tuple-element.1 confuses a tuple and an array"},
      {[](Graph& g) { g[3].attributes = Dimensions{{0}}; }, "reduce.3 has a result that does not fit its operands"},
      {[](Graph& g) { g[3].bodies[0] = binary_body(Op::kAdd, ElementType::kI32); },
       "reduce.3 has a body of the wrong signature"},
      {[](Graph& g) { g[3].bodies[0][0].attributes = Position{1}; }, "parameter.0 has the wrong number"},
      {[](Graph& g) { g[3].attributes = Along{1}; }, "reduce.3 has another op's attributes"},
  };
  for (const auto& [damage, message] : cases) {
    Graph graph = row_sums();
    damage(graph);
    EXPECT_EQ(verify(module_of(std::move(graph))).message(), message);
  }
}

TEST(Print, PutsABodyBeforeItsUser) {
  EXPECT_EQ(to_text(module_of(row_sums())), R"(HloModule test

%reduce_to_apply.1 {
  %parameter.0 = f32[] parameter(0)
  %parameter.1 = f32[] parameter(1)
  ROOT %add.2 = f32[] add(%parameter.0, %parameter.1)
}

ENTRY %main.0 {
  %parameter.0 = f32[2,3] parameter(0)
  %negate.1 = f32[2,3] negate(%parameter.0)
  %constant.2 = f32[] constant(0)
  ROOT %reduce.3 = f32[2] reduce(%negate.1, %constant.2), dimensions={1}, to_apply=%reduce_to_apply.1
}
)");
}

TEST(Print, EscapesNamesAndStrings) {
  Graph graph;
  Builder b(graph);
  b.finish(b.custom_call({.target = "a\"b", .config = "\\\n"}, {}, {kMatrix}));
  const std::string text = to_text({"1st model", {{"f/g", std::move(graph)}}});
  for (const char* part : {"HloModule _1st_model\n", "ENTRY %f_g.0 {", R"(target="a\042b")", R"(config="\134\012")"}) {
    EXPECT_NE(text.find(part), text.npos) << part << " is not in\n" << text;
  }
}

}  // namespace
}  // namespace canter::hlo
