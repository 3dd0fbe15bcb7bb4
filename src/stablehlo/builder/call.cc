#include "stablehlo/builder/call.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/float_mode.h"
#include "stablehlo/builder/types.h"
#include "stablehlo/input_names.h"

namespace canter::builder {
namespace {

using ir::OpKind;

// The op and its arguments, for the second line of an error.
std::string show_call(const Signature& signature, std::span<const Argument* const> arguments) {
  std::string list;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i]) continue;
    list += fmt::format("{}{}={}", list.empty() ? "" : ", ", signature.parameters[i].name, show(*arguments[i]));
  }
  return fmt::format("in {}({})", signature.def->name, list);
}

Status check_present(const Call& call) {
  for (const size_t i : call.signature.required - call.present) {
    const Parameter& p = call.signature.parameters[i];
    // A field may come with its struct, and a dtype and a shape with the whole type.
    if (p.role == Role::kField) continue;
    if ((p.role == Role::kDType || p.role == Role::kShape) && call.given(Role::kResultTypes)) continue;
    return error("{} is missing", p.name).hint("it is " + describe(call.signature, p)).about(p.name);
  }
  return {};
}

// An op with several groups of operands or results of any length lists the lengths. Its last results are carried.
void add_segments(Call& call) {
  if (call.def().attr_index(ir::kOperandSegments) < 0) return;
  Dims lengths;
  for (size_t g = 0; g < call.group_ends.size(); ++g) lengths.push_back(std::ssize(call.group(g)));
  call.attrs.push_back({ir::kOperandSegments, call.context().dims(lengths, ElementType::kI32)});
  if (call.def().attr_index(ir::kResultSegments) < 0) return;
  const Dims results{std::ssize(call.regions[0]->returned()) - lengths.back(), lengths.back()};
  call.attrs.push_back({ir::kResultSegments, call.context().dims(results, ElementType::kI32)});
}

Status perform(Call& call, Values& results) {
  CANTER_TRY(check_present(call));
  SmallVector<const Argument*, 5> operands;
  for (const size_t i : call.present & call.signature.with(Role::kOperand)) operands.push_back(call.arguments[i]);
  CANTER_ASSIGN(call.function, choose_function(operands, call.arguments.back()));
  FunctionState& function = *call.function;
  ModuleState& module = *function.module;
  const ir::OpDef& def = call.def();

  Trial trial(*function.region);
  CANTER_TRY(add_operands(call));
  if (def.kind == OpKind::kTuple) CANTER_TRY(check_tuple(ir::types_of(call.operands)));
  CANTER_TRY(add_attributes(call));
  if (!def.regions.empty()) CANTER_TRY(add_regions(call));
  add_segments(call);
  CANTER_ASSIGN(const ir::Types written, written_types(call));

  const bool returns = def.has(ir::kTerminator);
  const OpKind kind = !returns ? def.kind : function.op ? OpKind::kFuncReturn : OpKind::kReturn;
  ir::Builder builder(*module.module, *function.region);
  CANTER_ASSIGN(ir::Op* const op, builder.create(kind, call.operands, call.attrs, written, call.regions));
  op->set_location(module.location(call.at));
  CANTER_TRY(change_dtype(call, *op));
  if (!returns && (def.check_symbols || op->extra_attrs() || (def.has(ir::kWrittenType) && written.empty()))) {
    CANTER_TRY(verify_in(module, *op));
  }
  if (returns && function.op) {
    const ir::Function finished(function.op);
    module.module->update_type(finished);
    std::vector<std::string> names;
    for (const ir::Value input : finished.body().arguments()) names.emplace_back(input.name());
    if (finished.is_public()) set_input_names(module.context(), finished, names);
    module.open.erase(function.op);
  }

  results.reserve(op->results().size());
  for (const ir::Value result : op->results()) {
    const bool last = results.size() + 1 == op->results().size();
    results.push_back(Access::handle(last ? std::exchange(call.function, nullptr) : call.function, result));
  }
  trial.keep();
  return {};
}

}  // namespace

const Argument* Call::given(std::string_view name) const {
  const int i = signature.find(name);
  return i < 0 ? nullptr : arguments[i];
}

ir::Attr Call::attr(std::string_view name) const {
  const auto* found = std::ranges::find(attrs, name, &ir::NamedAttr::name);
  return found == attrs.end() ? ir::Attr() : found->value;
}

ir::ValuesView Call::group(size_t g) const {
  return ir::ValuesView(operands).first(group_ends[g]).subspan(g == 0 ? 0 : group_ends[g - 1]);
}

Values add_op(const Signature& signature, std::span<const Argument* const> arguments, const Location& at) {
  const DefaultFloatMode float_mode;
  Call call{signature, arguments, at};
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i]) call.present.insert(i);
  }
  Values results;
  const Status status = perform(call, results);
  if (!status.ok()) throw error_at(at, status, signature.def->name, show_call(signature, arguments));
  return results;
}

Values op(std::string_view name, std::span<const NamedArgument> arguments, Location at) {
  const Result<const Signature*> found = find_signature(name);
  if (!found.ok()) throw error_at(at, found.status());
  const Signature& signature = **found;
  std::array<const Argument*, kMaxParameters> placed{};
  int i = -1;
  for (const auto& [parameter, value] : arguments) {
    i = signature.find(parameter, i + 1);
    if (i < 0) throw error_at(at, signature.position(parameter).status(), signature.def->name);
    if (is_absent(value)) continue;
    if (placed[i]) throw error_at(at, error("{} is given twice", parameter).about(parameter), signature.def->name);
    placed[i] = &value;
  }
  return add_op(signature, std::span(placed).first(signature.parameters.size()), at);
}

Value constant(const Argument& value, Location at) { return op("stablehlo.constant", {{"value", value}}, at); }

Value constant(const Argument& value, const Type& dtype, Location at) {
  return op("stablehlo.constant", {{"value", value}, {"dtype", dtype}}, at);
}

Value constant(const Argument& value, const Type& dtype, const std::vector<int64_t>& shape, Location at) {
  return op("stablehlo.constant", {{"value", value}, {"dtype", dtype}, {"shape", shape}}, at);
}

Function return_(const Operands& results, Location at) {
  const Argument* const values = &results;
  const Result<SharedFunction> function = choose_function({&values, 1}, nullptr);
  op("stablehlo.return", {{"results", results}}, at);
  return Access::handle(*function);
}

Function return_(const Function& function, const Operands& results, Location at) {
  op("stablehlo.return", {{"results", results}, {"func", function}}, at);
  return function;
}

}  // namespace canter::builder
