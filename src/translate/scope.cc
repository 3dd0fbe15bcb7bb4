#include "translate/scope.h"

namespace canter::translate {
namespace {

// How many ops deep a formula of constants may be, to be copied.
constexpr int kDeepestCopy = 8;

bool is_literal(hlo::Value value) {
  return (value.is(hlo::Op::kBroadcast) ? value.operand(0) : value).is(hlo::Op::kConstant);
}

}  // namespace

hlo::Value Scope::import_outer(hlo::Value value) {
  hlo::Value& local = imports_[{&value.graph(), value.id()}];
  if (!local && (captures_->copies_formulas || is_literal(value))) local = copy_constant(value, kDeepestCopy);
  if (local) return local;

  const hlo::Value outer = outer_->import(value);
  const auto [entry, is_new] = captures_->positions.try_emplace(outer.id(), captures_->values.size());
  if (is_new) captures_->values.push_back(outer);
  return local = capture_parameters()[entry->second];
}

hlo::Value Scope::copy_constant(hlo::Value value, int depth) {
  if (depth == 0) return {};
  if (value.is(hlo::Op::kElement) && value.operand(0).is(hlo::Op::kBarrier)) {
    return copy_constant(value.operand(0).operand(value->position()), depth - 1);
  }
  const hlo::Family kind = family(value->op);
  if (!value.is(hlo::Op::kConstant) && kind != hlo::Family::kElementwise && kind != hlo::Family::kView) return {};
  hlo::Values operands;
  for (const hlo::Value operand : value.operands()) {
    operands.push_back(copy_constant(operand, depth - 1));
    if (!operands.back()) return {};
  }
  return builder_.add(*value, operands);
}

hlo::ValuesView Scope::capture_parameters() {
  while (captures_ && capture_parameters_.size() < captures_->values.size()) {
    capture_parameters_.push_back(builder_.parameter(captures_->values[capture_parameters_.size()].shape()));
  }
  return capture_parameters_;
}

hlo::Graph Scope::finish(hlo::ValuesView roots) {
  capture_parameters();
  builder_.finish(roots);
  return std::move(graph_);
}

}  // namespace canter::translate
