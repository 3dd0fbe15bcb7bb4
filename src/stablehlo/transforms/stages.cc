#include "stablehlo/transforms/stages.h"

#include <algorithm>

#include "stablehlo/check.h"
#include "stablehlo/copy.h"
#include "stablehlo/transforms/passes.h"
#include "stablehlo/transforms/site.h"

namespace canter::stablehlo {
namespace {

using enum OpKind;

template <typename Visit>
void for_each_op(const Op& op, const Visit& visit) {
  visit(op);
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (const Op& inner : op.region(i)) for_each_op(inner, visit);
  }
}

bool is_pure(const Op& op) {
  if (op.kind() == kCustomCall) return !op.flag("has_side_effect") && !check_of(op);
  return !op.def().has(kSideEffects) && op.kind() != kCall && op.kind() != kComposite && !check_of(op);
}

}  // namespace

StageCutter::StageCutter(const Module& module, Function function)
    : module_(module), function_(function), lives_(function.value_count()) {
  survey(function.body());
}

// A few integers are handed on instead. A stage can read them as its arguments, however they were computed.
bool StageCutter::can_recompute(const Op& op) const {
  if (op.kind() == kConstant) return true;
  if (op.region_count() > 0 || op.results().size() != 1 || may_hold_sizes(op.result().type())) return false;
  if (!op.result().type().is_tensor() || !is_pure(op)) return false;
  for (size_t i = 0; i < op.operands().size(); ++i) {
    const bool is_shape = has_shape_rule(op) && i >= first_shape_operand(op);
    if (!lives_[op.operand(i).id()].is_recomputed && !(is_shape && may_hold_sizes(op.operand(i).type()))) return false;
  }
  return true;
}

void StageCutter::survey(const Region& region) {
  for (const Value argument : region.arguments()) lives_[argument.id()].defined = numbers_.size();
  for (const Op& op : region) {
    const auto number = static_cast<uint32_t>(numbers_.size() + 1);
    numbers_.emplace(&op, number);
    const bool is_recomputed = can_recompute(op);
    for (const Value operand : op.operands()) {
      uint32_t& last_use = lives_[operand.id()].last_use;
      last_use = std::max(last_use, is_recomputed ? UINT32_MAX : number);
    }
    for (size_t i = 0; i < op.region_count(); ++i) survey(op.region(i));
    for (const Value result : op.results()) lives_[result.id()] = {.defined = number, .is_recomputed = is_recomputed};
  }
}

Result<Stage> StageCutter::cut(const Op& begin, const Op& end, bool gives_operands) const {
  const uint32_t first = numbers_.at(&begin), limit = numbers_.at(&end);
  const uint32_t region_start = numbers_.at(&begin.parent()->front());
  Stage stage;
  std::vector<const Op*> own, recomputed;
  std::vector<bool> is_seen(lives_.size());
  const auto need = [&](Value value) {
    const Life& life = lives_[value.id()];
    if (life.defined >= first || is_seen[value.id()]) return;
    is_seen[value.id()] = true;
    if (life.is_recomputed) return recomputed.push_back(value.producer());
    stage.inputs.push_back(value);
    // What comes from outside the region is needed again in the next step of a loop.
    if (life.last_use < limit && life.defined >= region_start) stage.last_used.push_back(value);
  };
  for (const Op* op = &begin; op != &end; op = op->next()) {
    own.push_back(op);
    for_each_op(*op, [&](const Op& inner) { std::ranges::for_each(inner.operands(), need); });
    for (const Value result : op->results()) {
      const Life& life = lives_[result.id()];
      if (life.last_use >= limit && !life.is_recomputed) stage.outputs.push_back(result);
    }
  }
  for (const Value operand : gives_operands ? end.operands() : ValuesView()) {
    if (!lives_[operand.id()].is_recomputed) continue;
    need(operand);
    stage.outputs.push_back(operand);
  }
  for (size_t done = 0; done < recomputed.size(); ++done) std::ranges::for_each(recomputed[done]->operands(), need);
  std::ranges::sort(recomputed, {}, [&](const Op* op) { return lives_[op->result().id()].defined; });

  ModuleCopy copy(module_, function_, Devices::kSeveral);
  Module& module = copy.module();
  // The function itself is copied too if the stage calls it.
  std::string name(function_.name());
  while (module_.find_function(name)) name += ".stage";
  stage.entry = module.add_function(name, types_of(stage.inputs));
  Region& body = stage.entry.body();
  Copier copier(module, /*same_module=*/true);
  copier.bind(stage.inputs, body.arguments());
  for (const bool is_own : {false, true}) {
    for (const Op* op : is_own ? own : recomputed) {
      Op& made = copier.op(*op, body);
      body.insert(made);
      if (is_own) stage.origins.emplace(&made, op);
    }
  }
  Values returned;
  for (const Value output : stage.outputs) returned.push_back(copier.value(output));
  Builder b(module, body);
  b.set_origin(end);
  CANTER_TRY(b.create(kFuncReturn, returned).status());
  module.update_type(stage.entry);

  std::vector<Function> functions{stage.entry};
  for (size_t done = 0; done < functions.size(); ++done) {
    for_each_symbol(functions[done].op(), [&](std::string_view symbol) {
      const Function callee = module_.find_function(symbol);
      if (!callee || module.find_function(symbol)) return;
      module.append(Copier(module, /*same_module=*/true).op(callee.op(), module.body()));
      functions.push_back(callee);
    });
  }
  stage.module = std::move(copy).finish().storage;
  return stage;
}

}  // namespace canter::stablehlo
