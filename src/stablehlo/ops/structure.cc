// Modules and functions. They know no dialect: all else about them is in their open dictionary of attributes.
#include <algorithm>

#include "stablehlo/ops/common.h"
#include "stablehlo/text/op_parser.h"
#include "stablehlo/text/op_printer.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo {
namespace {

bool parse_name(OpParser& p) {
  std::string_view name;
  if (!p.in.symbol(name)) return false;
  p.set_attr("sym_name", p.context().string(name));
  return true;
}

// MLIR 24 made it a property of modules and functions. Canter only passes it on.
constexpr AttrDef kDataLayout = AttrDef{"dlti"}.optional();

Status infer_module(Infer& op) {
  return op.arguments(0).empty() ? Status() : op.fail("", "the body of a module takes no arguments");
}

bool parse_module(OpParser& p) { return (p.in.peek() != '@' || parse_name(p)) && p.keyword_attrs() && p.region(); }

void print_module(OpPrinter& p) {
  const Attr name = p.take("sym_name");
  if (name) {
    spell_name(p.out += '@', name.text());
  } else {
    p.out.pop_back();
  }
  p.keyword_attrs();
  p << " ";
  p.body(p.op.region());
}

constexpr OpDef kModule{
    .kind = OpKind::kModule,
    .name = "builtin.module",
    .attrs = {AttrDef{"sym_name", AttrForm::kString}.optional(),
              AttrDef{"sym_visibility", AttrForm::kString}.optional(), kDataLayout},
    .regions = {{"body"}},
    .syntax = "{custom}",
    .traits = kIsolated | kDefinesSymbol,
    .infer = infer_module,
    .parse = parse_module,
    .print = print_module,
};

Status infer_func(Infer& op) {
  const Type type = op.attr("function_type").type();
  const std::string_view name = op.op().text("sym_name"), visibility = op.op().text("sym_visibility");
  if (type.kind() != TypeKind::kFunction) return op.fail("", "function_type must be a function's, not {}", type);
  if (op.attr("sym_visibility") && visibility != "public" && visibility != "private" && visibility != "nested") {
    return op.fail("", "the visibility must be public, private or nested, not '{}'", visibility);
  }
  for (const auto& [attr, types] : {std::pair("arg_attrs", type.inputs()), std::pair("res_attrs", type.results())}) {
    if (op.attr(attr) && op.attr(attr).items().size() != types.size()) {
      return op.fail({"", attr}, "{} must have {} entries, not {}", attr, types.size(), op.attr(attr).items().size());
    }
  }
  const Region& body = op.op().region();
  if (body.empty() && body.arguments().empty()) {
    if (!visibility.empty() && visibility != "public") return {};
    return op.fail("", "@{} has no body, which only a private function may lack", name);
  }
  if (const Types arguments = op.arguments(0); !std::ranges::equal(arguments, type.inputs())) {
    return op.fail("", "@{} takes {}, but its body takes {}", name, to_string(type.inputs()), to_string(arguments));
  }
  if (body.empty() || !body.back().def().has(kTerminator)) return op.fail("", "@{} must end with a return", name);
  return {};
}

Status check_func_place(Infer& op, const SymbolTable&) {
  if (op.op().parent()->parent()->kind() == OpKind::kModule) return {};
  return op.fail("", "a function must lie directly in a module");
}

// A dictionary for each argument or result, unless all are empty.
void set_dictionaries(OpParser& p, std::string_view name, std::span<Attr> dictionaries) {
  if (std::ranges::all_of(dictionaries, [](Attr a) { return a.size() == 0; })) return;
  std::ranges::replace(dictionaries, Attr(), p.context().dictionary({}));
  p.set_attr(name, p.context().array(dictionaries));
}

bool parse_func(OpParser& p) {
  AttrParser& in = p.in;
  if (in.at_word("public") || in.at_word("private") || in.at_word("nested")) {
    p.set_attr("sym_visibility", p.context().string(in.word()));
  }
  ParsedArguments arguments;
  Types inputs, results;
  SmallVector<Attr, 8> input_attrs, result_attrs;
  const auto bare = [&](Types& types, SmallVector<Attr, 8>& attrs) {
    types.push_back({});
    attrs.push_back({});
    return in.type(types.back()) && (in.peek() != '{' || in.dictionary(attrs.back()));
  };
  const auto named = [&] {
    input_attrs.push_back({});
    if (!p.argument(arguments, &input_attrs.back())) return false;
    inputs.push_back(arguments.back().type);
    return true;
  };
  if (!parse_name(p) || !in.expect('(')) return false;
  if (!(in.peek() == '%' ? in.list_until(')', named) : in.list_until(')', [&] { return bare(inputs, input_attrs); }))) {
    return false;
  }
  if (in.accept("->")) {
    if (in.peek() != '(') results.push_back({});
    if (!(results.empty() ? in.list('(', ')', [&] { return bare(results, result_attrs); }) : in.type(results[0]))) {
      return false;
    }
  }
  p.set_attr("function_type", p.context().type_attr(p.context().function_type(inputs, results)));
  set_dictionaries(p, "arg_attrs", input_attrs);
  set_dictionaries(p, "res_attrs", result_attrs);
  if (!p.keyword_attrs()) return false;
  if (in.peek() == '{' && !in.at("{-#")) return p.region(&arguments);
  p.implied_region({});
  return true;
}

void print_func(OpPrinter& p) {
  const Type type = p.take("function_type").type();
  const Region& body = p.op.region();
  const bool declared = body.empty() && body.arguments().empty();
  const auto input_attrs = p.take("arg_attrs").items(), result_attrs = p.take("res_attrs").items();
  const auto attrs_at = [](std::span<const Attr> all, size_t i) { return all.empty() ? Attr() : all[i]; };
  const auto bare = [&](Type item, Attr attrs) {
    p << item;
    if (attrs.size() > 0) p << " " << attrs;
  };
  if (const Attr visibility = p.take("sym_visibility")) p << visibility.text() << " ";
  spell_name(p.out += '@', p.take("sym_name").text());
  p.name_arguments(body);
  p << "(";
  for (size_t i = 0; i < type.inputs().size(); ++i) {
    p << (i == 0 ? "" : ", ");
    if (declared) {
      bare(type.inputs()[i], attrs_at(input_attrs, i));
    } else {
      p.argument(body, i, attrs_at(input_attrs, i));
    }
  }
  p << ")";
  const TypesView results = type.results();
  const bool wrapped =
      results.size() > 1 ||
      (results.size() == 1 && (attrs_at(result_attrs, 0).size() > 0 || results[0].kind() == TypeKind::kFunction));
  for (size_t i = 0; i < results.size(); ++i) {
    p << (i > 0 ? ", " : wrapped ? " -> (" : " -> ");
    bare(results[i], attrs_at(result_attrs, i));
  }
  p << (wrapped ? ")" : "");
  p.keyword_attrs();
  if (!declared) (p << " ").body(body);
}

constexpr AttrDef kArgAttrs = AttrDef{"arg_attrs", AttrForm::kDictionary}.array().optional();
constexpr AttrDef kResAttrs = AttrDef{"res_attrs", AttrForm::kDictionary}.array().optional();
constexpr AttrDef kNoInline = AttrDef{"no_inline", AttrForm::kUnit}.optional();

constexpr OpDef kFunc{
    .kind = OpKind::kFunc,
    .name = "func.func",
    .outside_vhlo = {kNoInline.name, kDataLayout.name},
    .attrs = {{"sym_name", AttrForm::kString},
              {"function_type", AttrForm::kType},
              AttrDef{"sym_visibility", AttrForm::kString}.optional(),
              kArgAttrs,
              kResAttrs,
              kNoInline,
              kDataLayout},
    .regions = {{"body"}},
    .syntax = "{custom}",
    .traits = kIsolated | kDefinesSymbol,
    .infer = infer_func,
    .check_symbols = check_func_place,
    .parse = parse_func,
    .print = print_func,
};

Status check_return(Infer& op, const SymbolTable&) {
  const Op& parent = *op.op().parent()->parent();
  if (parent.kind() != OpKind::kFunc) {
    if (op.op().kind() == OpKind::kReturn && parent.kind() != OpKind::kModule) return {};
    return op.fail("", "{} cannot end a region of {}", op.op().name(), parent.name())
        .hint(parent.kind() == OpKind::kModule ? "" : "write stablehlo.return");
  }
  const Attr type = parent.attr("function_type");
  if (!type.is(AttrKind::kType) || type.type().kind() != TypeKind::kFunction) return {};
  const Types returned = op.operands();
  if (std::ranges::equal(returned, type.type().results())) return {};
  return op.fail("", "@{} must return {}, not {}", parent.text("sym_name"), to_string(type.type().results()),
                 to_string(returned));
}

Status check_call(Infer& op, const SymbolTable& symbols) { return check_callee(op, symbols, "callee", "", "", ""); }

constexpr OpDef kOps[] = {
    kModule,
    kFunc,
    {.kind = OpKind::kCall,
     .name = "func.call",
     .outside_vhlo = {kArgAttrs.name, kResAttrs.name, kNoInline.name},
     .operands = {{"operands", kAnyType, kVariadic}},
     .attrs = {{"callee", AttrForm::kSymbol}, kArgAttrs, kResAttrs, kNoInline},
     .results = {{"results", kAnyType, kVariadic}},
     .syntax = "{callee}({operands}) {attrs} : {signature}",
     .traits = kWrittenType,
     .check_symbols = check_call},
    {.kind = OpKind::kFuncReturn,
     .name = "func.return",
     .operands = {{"operands", kAnyType, kVariadic}},
     .syntax = "{attrs} {operands}{? : {operand_types}?}",
     .traits = kTerminator,
     .check_symbols = check_return},
    {.kind = OpKind::kReturn,
     .name = "stablehlo.return",
     .operands = {{"results", kAllTensors | kTokens | kBuffers, kVariadic}},
     .syntax = "{operands} {attrs}{? : {operand_types}?}",
     .traits = kTerminator,
     .check_symbols = check_return},
};

}  // namespace

Status check_callee(Infer& op, const SymbolTable& symbols, std::string_view attr, const char* defined_rule,
                    const char* input_rule, const char* result_rule) {
  const std::string_view name = op.op().text(attr);
  const Op* const* callee = symbols.find(name);
  if (!callee || (*callee)->kind() != OpKind::kFunc) {
    return op.fail({defined_rule, attr}, "this module has no function @{}", name);
  }
  const Attr type = (*callee)->attr("function_type");
  if (!type.is(AttrKind::kType) || type.type().kind() != TypeKind::kFunction) return {};  // Reported at the function.
  if (const Types given = op.operands(); !std::ranges::equal(given, type.type().inputs())) {
    return op.fail(input_rule, "@{} takes {}, but the operands are {}", name, to_string(type.type().inputs()),
                   to_string(given));
  }
  if (std::ranges::equal(op.all_written(), type.type().results())) return {};
  return op.fail(result_rule, "@{} returns {}, but the results are {}", name, to_string(type.type().results()),
                 to_string(op.all_written()));
}

std::span<const OpDef> structure_ops() { return kOps; }

}  // namespace canter::stablehlo
