#include "stablehlo/builder/text.h"

#include <algorithm>

#include "stablehlo/builder/scope.h"
#include "stablehlo/mapped_files.h"
#include "stablehlo/text/module_parser.h"
#include "stablehlo/text/print.h"

namespace canter::builder {
namespace {

Error text_error(const Status& failure, std::string_view text, Location at) {
  const Error inner = to_error(failure, "<text>", text);
  const std::string place = at.file.empty() ? "" : fmt::format("\n  in the text given at {}:{}", at.file, at.line);
  return {inner.what() + place, {inner.diagnostics().begin(), inner.diagnostics().end()}};
}

Status merged(std::vector<Diagnostic> errors) {
  Status status;
  for (Diagnostic& error : errors) status.merge(std::move(error));
  return status;
}

Status check_length(std::string_view text) {
  return text.size() < Span::kNowhere ? Status() : error("the text is 4 GiB or more");
}

void locate(ir::Op& op, ir::Attr location) {
  if (!op.location()) op.set_location(location);
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (ir::Op& inner : op.region(i)) locate(inner, location);
  }
}

Status parse_declarations(ModuleState& module, std::string_view text, Location at, std::vector<ir::Op*>& added) {
  CANTER_TRY(check_length(text));
  ir::Region& parsed = module.module->make_region(nullptr, {});
  ir::ModuleParser parser(*module.module, text, {0, static_cast<uint32_t>(text.size())});
  CANTER_TRY(merged(parser.run_in(parsed)));
  while (!parsed.empty()) {
    ir::Op& op = *parsed.begin();
    if (!op.attr("sym_name").is(ir::AttrKind::kString) || op.kind() == ir::OpKind::kModule) {
      return error("{} is not a declaration, so it belongs in a function", op.name()).at(op.span());
    }
    if (!module.symbols.emplace(op.text("sym_name"), &op).second) {
      return error("the module already has @{}", op.text("sym_name")).at(op.span());
    }
    parsed.remove(op);
    module.module->append(op);
    added.push_back(&op);
    locate(op, module.location(at));
  }
  for (const ir::Op* op : added) CANTER_TRY(verify_in(module, *op));
  return {};
}

using Named = std::vector<std::pair<std::string, Value>>;

Result<Named> parse_ops(const SharedFunction& given, std::string_view text,
                        const std::function<Value(std::string_view)>& lookup, Location at) {
  CANTER_TRY(check_length(text));
  CANTER_ASSIGN(const SharedFunction function, destination(given));
  ModuleState& module = *function->module;
  Trial trial(*function->region);
  Status hidden;
  ir::ModuleParser parser(*module.module, text, {0, static_cast<uint32_t>(text.size())});
  const Status parsed = merged(parser.run_in(*function->region, [&](std::string_view name) {
    const Value value = lookup ? lookup(name.substr(1)) : Value();
    if (value) hidden.merge(check_visible(value, *function, name));
    return value && hidden.ok() ? Access::value(value) : ir::Value();
  }));
  CANTER_TRY(hidden);
  CANTER_TRY(parsed);
  for (ir::Op* op = trial.first(); op; op = op->next()) {
    if (op->def().has(ir::kTerminator)) return error("the text may not return").hint("call return_").at(op->span());
    if (op->def().attr_index("sym_name") >= 0) return error("{} belongs in the module", op->name()).at(op->span());
    CANTER_TRY(verify_in(module, *op));
    locate(*op, module.location(at));
  }
  Named named;
  for (const auto& [sigil_name, values] : parser.defined()) {
    const std::string_view name = sigil_name.substr(1);
    if (values.size() == 1) values[0].set_name(module.context().string(name));
    for (size_t i = 0; i < values.size(); ++i) {
      named.emplace_back(values.size() == 1 ? std::string(name) : fmt::format("{}#{}", name, i),
                         Access::handle(function, values[i]));
    }
  }
  trial.keep();
  return named;
}

// The function that `scope` lies in, then the regions down to it that no op has taken yet.
ir::Excerpt excerpt_of(const FunctionState& scope) {
  refresh_types(*scope.module);
  ir::Excerpt excerpt;
  const FunctionState* top = &scope;
  for (; top->outer; top = top->outer.get()) {
    if (!top->region->parent()) excerpt.regions.insert(excerpt.regions.begin(), top->region);
  }
  excerpt.ops = {top->op};
  return excerpt;
}

}  // namespace

void add_declarations(ModuleState& module, std::string_view text, Location at) {
  std::vector<ir::Op*> added;
  const Status status = parse_declarations(module, text, at, added);
  if (status.ok()) return;
  for (ir::Op* op : added) {
    module.symbols.erase(op->text("sym_name"));
    module.module->remove_function(ir::Function(op));
  }
  throw text_error(status, text, at);
}

void refresh_types(ModuleState& module) {
  for (const ir::Op* open : module.open) {
    const ir::Type type = module.context().function_type(ir::types_of(open->region().arguments()), {});
    module.symbols.at(open->text("sym_name"))->set_attr("function_type", module.context().type_attr(type));
  }
}

Named Function::add_text(std::string_view text, const std::function<Value(std::string_view)>& lookup,
                         Location at) const {
  Result<Named> named = parse_ops(state_, text, lookup, at);
  if (!named.ok()) throw text_error(named.status(), text, at);
  return *std::move(named);
}

std::string Function::text(const TextOptions& options) const {
  or_throw(ir::MappedFiles(*state_->module->module).check());
  ir::Excerpt excerpt = excerpt_of(*state_);
  if (state_->op) excerpt.ops = needed_by(*state_->module, *state_->op);
  return ir::print(excerpt, {.generic = options.generic, .locations = options.locations});
}

std::string Value::name() const {
  const Function home = function();
  return ir::printed_name(excerpt_of(*Access::state(home)), Access::value(*this));
}

std::string Value::text() const {
  const std::string heading = fmt::format("{} : {} in\n", name(), Access::value(*this).type().text());
  return heading + ir::print(excerpt_of(*function_), {.locations = false});
}

}  // namespace canter::builder
