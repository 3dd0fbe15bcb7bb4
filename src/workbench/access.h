#pragma once

#include "canter/passes.h"
#include "hlo/builder.h"
#include "hlo/passes/plan.h"
#include "hlo/passes/rewriter.h"

namespace canter::passes {

// Opens the handles of canter/passes.h.
struct Access {
  // Throws for no node.
  static hlo::Value value(Node node);
  // Throws unless it is an array of this graph.
  static hlo::Value array_in(const hlo::Graph& graph, Node node);
  static Node node(hlo::Value value);

  static Rewriter rewriter(hlo::Builder& builder) { return Rewriter(builder); }
  static Graph graph(hlo::Builder& builder);
  // The ops that a pattern can match.
  static hlo::OpSet roots(const Pattern& pattern);
  static hlo::Plan plan(const Pipeline& pipeline);
};

}  // namespace canter::passes
