#include "pjrt/client/flat_module.h"

#include "stablehlo/builder/builder.h"
#include "stablehlo/copy.h"

namespace canter::pjrt {
namespace {

using namespace stablehlo;

// A value of `type`, from new arguments of `function`.
Value assemble(Builder& b, Function function, Type type) {
  if (type.is_token()) return b(OpKind::kAfterAll, {});
  if (!type.is_tuple()) return b.module().add_argument(function.body(), type);
  Values members;
  for (const Type member : type.members()) members.push_back(assemble(b, function, member));
  return (*b.create(OpKind::kTuple, members))->result();
}

void take_apart(Builder& b, Value value, Values& arrays) {
  if (value.type().is_tensor()) arrays.push_back(value);
  for (size_t i = 0; value.type().is_tuple() && i < value.type().members().size(); ++i) {
    const Attr index = b.context().integer(static_cast<int64_t>(i), ElementType::kI32);
    take_apart(b, b(OpKind::kGetTupleElement, {value}, {{"index", index}}), arrays);
  }
}

}  // namespace

Result<Module> flat_module(const Module& source, Function entry) {
  std::string old_main = "main";
  while (source.find_function(old_main)) old_main += '_';
  Module module;
  Context& context = module.context();
  Copier copier(module, false);
  copier.rename = [&](std::string_view name) { return name == "main" ? old_main : name; };
  for (const Op& op : source.body()) {
    Op& copy = copier.op(op, module.body());
    if (op.kind() == OpKind::kFunc) {
      copy.set_attr("sym_name", context.string(copier.rename(op.text("sym_name"))));
      copy.set_attr("sym_visibility", context.string("private"));
      for (const char* attributes : {"arg_attrs", "res_attrs"}) copy.set_attr(attributes, {});
    }
    module.append(copy);
  }

  const Function callee = module.find_function(copier.rename(entry.name())), main = module.add_function("main", {});
  Builder b(module, main.body());
  Values arguments, arrays;
  for (const Type type : callee.type().inputs()) arguments.push_back(assemble(b, main, type));
  const NamedAttr target[] = {{"callee", context.symbol(callee.name())}};
  CANTER_ASSIGN(const Op* call, b.create(OpKind::kCall, arguments, target, callee.type().results()));
  for (const Value result : call->results()) take_apart(b, result, arrays);
  CANTER_TRY(b.create(OpKind::kFuncReturn, arrays).status());
  module.update_type(main);
  return module;
}

}  // namespace canter::pjrt
