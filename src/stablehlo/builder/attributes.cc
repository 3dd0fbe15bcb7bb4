// The attributes of a call, each read as its record says.
#include <algorithm>
#include <cctype>

#include "stablehlo/builder/call.h"
#include "stablehlo/builder/types.h"
#include "stablehlo/text/attr_parser.h"
#include "stablehlo/text/conv_layout.h"

namespace canter::builder {
namespace {

using ir::Attr;
using ir::AttrDef;
using ir::AttrForm;
using Fields = SmallVector<const Argument*, 9>;

Status wrong(std::string_view name, std::string_view wanted, const Argument& argument) {
  return error("{} must be {}, not {}", name, wanted, show(argument));
}

// One of ("NHWC", "HWIO", "NHWC"), as one of "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]". Letters other than the two
// that are `named` are spatial, and numbered as the kernel has them.
std::string spell_layout(std::string_view letters, std::string_view named, std::string_view as, std::string spatial) {
  std::erase_if(spatial, [](char c) { return c == 'I' || c == 'O'; });
  std::string text;
  for (const char c : letters) {
    text += text.empty() ? "" : ", ";
    const size_t role = named.find(c), place = spatial.find(c);
    text += role < 2 ? std::string(1, as[role]) : place < spatial.size() ? std::to_string(place) : std::string(1, c);
  }
  return "[" + text + "]";
}

class Reader {
 public:
  explicit Reader(const Call& call) : call_(call), context_(call.context()) {}

  Result<Attr> read(const Argument& argument, const AttrDef& def, std::string_view name) {
    return listed(argument, def, def.array_depth, name);
  }

  // `fields` has an entry for each field, null if it is left out. `names` are what the call knows them by.
  Result<Attr> structure(const ir::StructDef& def, const Fields& fields, std::span<const std::string_view> names = {}) {
    SmallVector<Attr, 9> values;
    for (size_t f = 0; f < fields.size(); ++f) {
      const AttrDef& field = def.fields[f];
      const std::string_view name = names.empty() ? field.name : names[f];
      const Default* fallback = fields[f] || def.stays_whole ? nullptr : find_default(call_.def().kind, name);
      Result<Attr> value = Attr();
      if (fields[f] || fallback) {
        value = fallback ? read(fallback->make(call_), field, name) : read(*fields[f], field, name);
      } else if (field.presence == ir::Presence::kDefaulted) {
        value = field.form == AttrForm::kDims ? context_.dims({}) : read(0, field, name);
      } else if (field.presence == ir::Presence::kRequired) {
        value = error("{} is missing", name);
      }
      CANTER_TRY(value.status().about(name));
      values.push_back(*value);
    }
    return context_.structure(def, values);
  }

  Result<Attr> dictionary(const Argument& argument, std::string_view name, int depth = 0) {
    const auto* entries = Access::get<Argument::Dictionary>(argument);
    if (!entries) return wrong(name, "a dictionary", argument);
    SmallVector<ir::NamedAttr, 4> named;
    std::set<std::string_view> keys;
    for (const auto& [key, item] : *entries) {
      if (key.empty()) return error("{} has an entry without a name", name);
      if (!keys.insert(key).second) return error("{} has two entries called '{}'", name, key);
      CANTER_ASSIGN(const Attr value, any(item, name, depth + 1));
      named.push_back({key, value});
    }
    return context_.dictionary(named);
  }

 private:
  Result<Attr> listed(const Argument& argument, const AttrDef& def, int depth, std::string_view name) {
    if (const auto* text = Access::get<AttributeText>(argument)) return parsed(text->text, name);
    if (depth == 0) return single(argument, def, name);
    SmallVector<Attr, 4> items;
    for (const Argument& item : items_of(argument)) {
      CANTER_ASSIGN(const Attr value, listed(item, def, depth - 1, name));
      items.push_back(value);
    }
    // One precision serves both operands.
    if (def.form == AttrForm::kEnum && Access::get<std::string>(argument)) items.push_back(items[0]);
    return context_.array(items);
  }

  Result<Attr> single(const Argument& argument, const AttrDef& def, std::string_view name) {
    using enum ElementType;
    const std::string* text = Access::get<std::string>(argument);
    switch (def.form) {
      case AttrForm::kUnit: {
        CANTER_ASSIGN(const Attr flag, number(argument, kBool, name));
        return flag.integer() ? context_.unit() : Attr();
      }
      case AttrForm::kBool: return number(argument, kBool, name);
      case AttrForm::kI32: return number(argument, kI32, name);
      case AttrForm::kI64: return number(argument, kI64, name);
      case AttrForm::kU32: return number(argument, kU32, name);
      case AttrForm::kU64: return number(argument, kU64, name);
      case AttrForm::kF32: return number(argument, kF32, name);
      case AttrForm::kF64: return number(argument, kF64, name);
      case AttrForm::kNumber: return element_like_operand(argument, name);
      case AttrForm::kString:
        if (!text) return wrong(name, "a string", argument);
        return context_.string(*text);
      case AttrForm::kSymbol: return symbol(argument, name);
      case AttrForm::kType: {
        const Result<ir::Type> element = element_of(context_, argument);
        CANTER_TRY(element.status().prefixed(name));
        return context_.type_attr(*element);
      }
      case AttrForm::kDims:
      case AttrForm::kSegments:
      case AttrForm::kIndexVector: return integers(argument, def.form, name);
      case AttrForm::kFlags: return flags(argument, name);
      case AttrForm::kElements: return constant_value(call_, argument);
      case AttrForm::kI64Elements: return matrix(argument, name);
      case AttrForm::kDictionary: return dictionary(argument, name);
      case AttrForm::kEnum: return enum_case(argument, *def.enum_def, name);
      case AttrForm::kStruct: return whole_structure(argument, *def.struct_def, name);
      case AttrForm::kAny: break;
    }
    return name == "replica_groups" ? matrix(argument, name) : any(argument, name, 0);
  }

  Result<Attr> number(const Argument& argument, ElementType type, std::string_view name) {
    const std::optional<Scalar> given = number_of(argument);
    const bool suits = given && (is_integer(given->type) || (is_bool(type) && is_bool(given->type)) ||
                                 (is_float(type) && is_float(given->type)));
    if (!suits)
      return wrong(name, is_bool(type) ? "true or false" : is_float(type) ? "a number" : "an integer", argument);
    CANTER_ASSIGN(const Scalar fitted, fit(*given, type, name));
    return context_.number(fitted);
  }

  // An array of rank 0 keeps its type.
  Result<Attr> element_like_operand(const Argument& argument, std::string_view name) {
    const std::optional<Scalar> given = number_of(argument);
    if (!given) return wrong(name, "a number", argument);
    const ElementType type = call_.operands.empty() ? ElementType::kToken : call_.operands[0].type().element_type();
    if (Access::get<Array>(argument) || type == ElementType::kToken) return context_.number(*given);
    CANTER_ASSIGN(const Scalar fitted, fit(*given, type, name));
    return context_.number(fitted);
  }

  Result<Attr> integers(const Argument& argument, AttrForm form, std::string_view name) {
    CANTER_ASSIGN(const Dims values, integers_of(argument, name));
    if (form != AttrForm::kIndexVector) return context_.dims(values);
    CANTER_ASSIGN(Tensor tensor, Tensor::allocate({ElementType::kI64, {std::ssize(values)}}));
    for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, Scalar::from_int(ElementType::kI64, values[i]));
    const ir::Type type = context_.tensor_type(context_.index_type(), tensor.dims());
    return context_.elements(type, std::move(tensor));
  }

  Result<Attr> flags(const Argument& argument, std::string_view name) {
    const Result<Tensor> tensor = tensor_of(argument, ElementType::kBool, name);
    if (!tensor.ok() || tensor->shape().rank() > 1) return wrong(name, "a list of booleans", argument);
    Dims values;
    for (int64_t i = 0; i < tensor->count(); ++i) values.push_back(tensor->get(i).to_int());
    return context_.dims(values, ElementType::kBool);
  }

  // Groups of replicas may differ in size, and are then padded with -1.
  Result<Attr> matrix(const Argument& argument, std::string_view name) {
    const auto not_matrix = [&] { return wrong(name, "a list of lists of integers", argument); };
    if (const Array* array = Access::get<Array>(argument)) {
      if (array->shape().size() != 2 || (!is_integer(array->element_type()) && array->size() > 0)) return not_matrix();
      CANTER_ASSIGN(Tensor tensor, tensor_of(argument, ElementType::kI64, name));
      return context_.elements(std::move(tensor));
    }
    const bool ragged = name == "replica_groups";
    std::vector<Dims> rows;
    size_t width = ragged || !items_of(argument).empty() ? 0 : 2;
    for (const Argument& item : items_of(argument)) {
      Result<Dims> row = integers_of(item, name);
      if (!row.ok() || number_of(item) || (!ragged && !rows.empty() && row->size() != width)) return not_matrix();
      width = std::max(width, row->size());
      rows.push_back(*std::move(row));
    }
    CANTER_ASSIGN(Tensor tensor,
                  Tensor::allocate({ElementType::kI64, {std::ssize(rows), static_cast<int64_t>(width)}}));
    int64_t next = 0;
    for (Dims& row : rows) {
      row.resize(width, -1);
      for (const int64_t value : row) tensor.set(next++, Scalar::from_int(ElementType::kI64, value));
    }
    return context_.elements(std::move(tensor));
  }

  Result<Attr> enum_case(const Argument& argument, const ir::EnumDef& def, std::string_view name) {
    const std::string* text = Access::get<std::string>(argument);
    std::string upper = text ? *text : "";
    for (char& c : upper) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    const std::optional<int64_t> value = def.find(upper);
    if (!value) return wrong(name, "one of " + list_cases(def), argument);
    return context_.enum_case(def, *value);
  }

  Result<Attr> symbol(const Argument& argument, std::string_view name) {
    ModuleState& module = *call_.function->module;
    if (const std::string* text = Access::get<std::string>(argument)) {
      const std::string_view bare = std::string_view(*text).substr(text->starts_with('@') ? 1 : 0);
      const auto found = module.symbols.find(bare);
      if (found == module.symbols.end()) return error("{} is @{}, which this module does not have", name, bare);
      CANTER_TRY(check_finished(module, *found->second));
      return context_.symbol(bare);
    }
    const Function* function = Access::get<Function>(argument);
    if (!function || !Access::state(*function)->op) return wrong(name, "a function or its name", argument);
    const FunctionState& callee = *Access::state(*function);
    CANTER_TRY(check_finished(*callee.module, *callee.op));
    Importer importer(*callee.module, module);
    const Attr imported = context_.symbol(importer.request(function->name()));
    importer.finish();
    return imported;
  }

  Result<Attr> parsed(std::string_view text, std::string_view name, bool is_layout = false) {
    ir::AttrParser parser(context_, text, {0, static_cast<uint32_t>(std::min<size_t>(text.size(), INT32_MAX))});
    Attr value;
    if ((is_layout ? ir::parse_conv_layout(parser, value) : parser.attr(value)) &&
        (parser.at_end() || parser.expected("the end of the attribute"))) {
      return value;
    }
    return error("{} cannot be {}: {}", name, show(text), parser.errors().front().message);
  }

  // A dictionary of fields, a list of them in order, or text.
  Result<Attr> whole_structure(const Argument& argument, const ir::StructDef& def, std::string_view name) {
    const bool of_convolution = &def == &ir::kConvDimensions;
    if (const std::string* text = Access::get<std::string>(argument)) {
      return parsed(*text, name, of_convolution && !text->starts_with('#'));
    }
    Fields fields(def.fields.size());
    const auto* items = Access::get<Argument::List>(argument);
    const auto text_at = [&](size_t i) { return Access::get<std::string>((*items)[i]); };
    if (items && of_convolution && items->size() == 3 && text_at(0) && text_at(1) && text_at(2)) {
      const std::string& kernel = *text_at(1);
      return parsed(
          fmt::format("{}x{}->{}", spell_layout(*text_at(0), "NC", "bf", kernel),
                      spell_layout(kernel, "IO", "io", kernel), spell_layout(*text_at(2), "NC", "bf", kernel)),
          name, true);
    }
    if (items && items->size() == fields.size()) {
      for (size_t f = 0; f < fields.size(); ++f) fields[f] = &(*items)[f];
      return structure(def, fields);
    }
    const auto* entries = Access::get<Argument::Dictionary>(argument);
    const AttrDef form = ir::struct_attr(name, def);
    const auto wanted = [&] { return describe(call_.signature, {.role = Role::kAttribute, .form = &form}); };
    if (!entries) return wrong(name, wanted(), argument);
    for (const auto& [key, item] : *entries) {
      const auto field = std::ranges::find(def.fields, key, &AttrDef::name);
      if (field == def.fields.end()) return error("{} has no field '{}'", name, key).hint("it is " + wanted());
      fields[field - def.fields.begin()] = is_absent(item) ? nullptr : &item;
    }
    return structure(def, fields);
  }

  // Where the record does not say, the argument does. Bare numbers are i1, i64 or f64.
  Result<Attr> any(const Argument& argument, std::string_view name, int depth) {
    if (depth > kMaxNesting / 4) return error("{} nests deeper than the limit of {}", name, kMaxNesting / 4);
    if (const std::optional<Scalar> given = number_of(argument)) return context_.number(*given);
    if (const auto* text = Access::get<std::string>(argument)) return context_.string(*text);
    if (const auto* text = Access::get<AttributeText>(argument)) return parsed(text->text, name);
    if (const auto* type = Access::get<Type>(argument)) return context_.type_attr(Access::type(context_, *type));
    if (Access::get<Function>(argument)) return symbol(argument, name);
    if (Access::get<Argument::Dictionary>(argument)) return dictionary(argument, name, depth);
    if (Access::get<Array>(argument)) {
      CANTER_ASSIGN(Tensor tensor, tensor_of(argument, std::nullopt, name));
      return context_.elements(std::move(tensor));
    }
    if (!Access::get<Argument::List>(argument)) return error("{} cannot hold {}", name, show(argument));
    SmallVector<Attr, 4> items;
    for (const Argument& item : items_of(argument)) {
      CANTER_ASSIGN(const Attr value, any(item, name, depth + 1));
      items.push_back(value);
    }
    return context_.array(items);
  }

  const Call& call_;
  ir::Context& context_;
};

// As in JAX: NCHW, OIHW and NCHW, with any number of spatial dimensions.
Attr usual_layout(const Call& call) {
  const Dims spatial = complement(call.rank(), Dims{0, 1});
  ir::Context& context = call.context();
  const Attr zero = context.integer(0), one = context.integer(1), rest = context.dims(spatial);
  const Attr fields[] = {zero, one, rest, one, zero, rest, zero, one, rest};
  return context.structure(ir::kConvDimensions, fields);
}

// A struct whose fields are parameters too. Null if it is optional and none of them is given.
Result<Attr> read_spelled_out(const Call& call, const Parameter& whole, const Argument* argument) {
  const ir::StructDef& def = *whole.form->struct_def;
  Fields fields(def.fields.size());
  SmallVector<std::string_view, 9> names(def.fields.size());
  bool any_given = false;
  for (const size_t i : call.signature.with(Role::kField) | call.signature.with(Role::kPair)) {
    const Parameter& p = call.signature.parameters[i];
    if (p.index != whole.index) continue;
    if (p.role == Role::kField) names[p.field] = p.name;
    if (!call.arguments[i]) continue;
    const auto parts = p.role == Role::kPair ? items_of(*call.arguments[i]) : std::span(call.arguments[i], 1);
    if (p.role == Role::kPair && parts.size() != 2) {
      return wrong(p.name, describe(call.signature, p), *call.arguments[i]).about(p.name);
    }
    for (size_t n = 0; n < parts.size(); ++n) {
      if (argument || fields[p.field + n]) {
        return error("{} and {} say the same thing; give one", p.name, argument ? whole.name : names[p.field + n])
            .about(p.name);
      }
      fields[p.field + n] = &parts[n];
    }
    any_given = true;
  }
  if (argument) return Reader(call).read(*argument, *whole.form, whole.name);
  if (!any_given && whole.form->presence != ir::Presence::kRequired) return Attr();
  if (!any_given && &def == &ir::kConvDimensions) return usual_layout(call);
  return Reader(call).structure(def, fields, names);
}

}  // namespace

std::string list_cases(const ir::EnumDef& def) {
  std::string text;
  for (const std::string_view name : def.cases) {
    if (!name.empty() && !name.ends_with("_INVALID")) text += fmt::format("{}{}", text.empty() ? "" : ", ", name);
  }
  return text;
}

Status add_attributes(Call& call) {
  const Signature& signature = call.signature;
  const Positions given = call.present & (signature.with(Role::kAttribute) | signature.with(Role::kAttributes));
  for (const size_t i : given | signature.implied) {
    const Parameter& p = signature.parameters[i];
    const Argument* argument = call.arguments[i];
    if (p.role == Role::kAttributes) {
      const Result<Attr> extra = Reader(call).dictionary(*argument, p.name);
      CANTER_TRY(extra.status().about(p.name));
      for (size_t n = 0; n < extra->size(); ++n) call.attrs.push_back(extra->entry(n));
      continue;
    }
    Result<Attr> value = Attr();
    if (is_spelled_out(*p.form)) {
      value = read_spelled_out(call, p, argument);
    } else if (argument) {
      value = Reader(call).read(*argument, *p.form, p.name);
    } else {
      value = Reader(call).read(p.fallback->make(call), *p.form, p.name);
    }
    CANTER_TRY(value.status().about(p.name));
    if (*value) call.attrs.push_back({p.name, *value});
  }
  // Only the typed FFI takes a dictionary.
  if (call.def().kind == ir::OpKind::kCustomCall && !call.attr("api_version") &&
      call.attr("backend_config").is(ir::AttrKind::kDictionary)) {
    call.attrs.push_back({"api_version", call.context().integer(4, ElementType::kI32)});
  }
  return {};
}

}  // namespace canter::builder
