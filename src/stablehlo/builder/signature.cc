#include "stablehlo/builder/signature.h"

#include <algorithm>

#include "stablehlo/builder/call.h"
#include "stablehlo/text/module_parser.h"

namespace canter::builder {
namespace {

using ir::AttrForm;
using ir::OpKind;
using ir::Presence;

// Other names that users know, from the spec, r-xla's stablehlo and JAX.
constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"result_type", "result_types"},
    {"output_types", "result_types"},
    {"regions", "composite_regions"},
    {"precision", "precision_config"},
    {"preferred_element_type", "dtype"},
    {"init_value", "init_values"},
    {"gather_dimension_numbers", "dimension_numbers"},
    {"dimension_numbers", "scatter_dimension_numbers"},
    {"dimension_numbers", "dot_dimension_numbers"},
    {"dimension_numbers", "ragged_dot_dimension_numbers"},
};

void add_attribute(std::vector<Parameter>& parameters, const ir::OpDef& def, uint8_t index) {
  const ir::AttrDef& attr = def.attrs[index];
  const bool needed = attr.presence == Presence::kRequired;
  if (!is_spelled_out(attr)) {
    const Default* fallback = needed ? find_default(def.kind, attr.name) : nullptr;
    parameters.push_back({attr.name, Role::kAttribute, index, 0, &attr, fallback, false, needed && !fallback,
                          attr.struct_def && attr.struct_def->stays_whole});
    return;
  }
  parameters.push_back(
      {.name = attr.name, .role = Role::kAttribute, .index = index, .form = &attr, .keyword_only = true});
  const auto fields = attr.struct_def->fields;
  for (uint8_t f = 0; f < static_cast<uint8_t>(fields.size()); ++f) {
    const bool of_channel = attr.struct_def == &ir::kChannelHandle;
    const std::string_view name = !of_channel ? fields[f].name : f == 0 ? "channel_id" : "channel_type";
    const Default* fallback = find_default(def.kind, name);
    // The spec gives a channel's type only to send and recv, whose channel is required.
    parameters.push_back({name, Role::kField, index, f, &fields[f], fallback, false,
                          needed && fields[f].presence == Presence::kRequired && !fallback,
                          of_channel && f == 1 && !needed});
    if (name == "lhs_batching_dimensions" || name == "lhs_contracting_dimensions") {
      parameters.push_back({.name = name == "lhs_batching_dimensions" ? "batching_dims" : "contracting_dims",
                            .role = Role::kPair,
                            .index = index,
                            .field = f,
                            .keyword_only = true});
    }
  }
}

Signature derive(const ir::OpDef& def) {
  Signature signature{&def, std::string(def.short_name())};
  std::ranges::replace(signature.name, '-', '_');
  std::vector<Parameter>& parameters = signature.parameters;
  for (uint8_t i = 0; i < static_cast<uint8_t>(def.operands.size()); ++i) {
    const ir::ValueDef& group = def.operands[i];
    parameters.push_back({.name = group.name,
                          .index = i,
                          .variadic = group.variadic,
                          .required = !group.variadic,
                          .keyword_only = group.name == "ext_operands"});
  }
  for (uint8_t i = 0; i < static_cast<uint8_t>(def.attrs.size()); ++i) {
    if (def.attrs[i].form != AttrForm::kSegments) add_attribute(parameters, def, i);
  }
  // A call reads as call(callee, operands...).
  if (def.kind == OpKind::kCall) {
    std::swap(parameters[0], parameters[1]);
    for (Parameter& rest : std::span(parameters).subspan(2)) rest.keyword_only = true;
  }
  for (uint8_t i = 0; i < static_cast<uint8_t>(def.regions.size()); ++i) {
    const ir::RegionDef& region = def.regions[i];
    const Default* fallback = find_default(def.kind, region.name);
    parameters.push_back({.name = region.name,
                          .role = Role::kRegion,
                          .index = i,
                          .fallback = fallback,
                          .variadic = region.variadic,
                          .required = !fallback});
  }
  const ResultHints hints = result_hints(def);
  if (hints.dtype != Hint::kNone) {
    parameters.push_back({.name = "dtype", .role = Role::kDType, .required = hints.dtype == Hint::kRequired});
  }
  if (hints.shape != Hint::kNone) {
    parameters.push_back({.name = "shape", .role = Role::kShape, .required = hints.shape == Hint::kRequired});
  }
  parameters.push_back({.name = "result_types",
                        .role = Role::kResultTypes,
                        .required = hints.types == Hint::kRequired,
                        .keyword_only = hints.types == Hint::kNone});
  parameters.push_back({.name = "attributes", .role = Role::kAttributes, .keyword_only = true});
  parameters.push_back({.name = "func", .role = Role::kFunction, .keyword_only = true});
  std::vector<Parameter> keywords;
  std::ranges::copy_if(parameters, std::back_inserter(keywords), &Parameter::keyword_only);
  std::erase_if(parameters, [](const Parameter& p) { return p.keyword_only; });
  parameters.insert(parameters.end(), keywords.begin(), keywords.end());
  assert(parameters.size() <= kMaxParameters);
  for (size_t i = 0; i < parameters.size(); ++i) {
    const Parameter& p = parameters[i];
    signature.by_role[static_cast<size_t>(p.role)].insert(i);
    if (p.required) signature.required.insert(i);
    if (p.role == Role::kAttribute && (p.fallback || is_spelled_out(*p.form))) signature.implied.insert(i);
  }
  return signature;
}

std::string describe_attribute(const Parameter& parameter) {
  const ir::AttrDef& form = *parameter.form;
  std::string text;
  if (form.form == AttrForm::kEnum) {
    text = "one of " + list_cases(*form.enum_def);
  } else if (form.form == AttrForm::kStruct) {
    for (const ir::AttrDef& field : form.struct_def->fields) {
      text += fmt::format("{}{}", text.empty() ? "a dictionary of " : ", ", field.name);
    }
  } else {
    constexpr std::pair<std::string_view, std::string_view> kWords[] = {
        {"bool", "true or false"},       {"int", "an integer"},
        {"float", "a number"},           {"number", "a number"},
        {"string", "a string"},          {"function", "a function, or its name"},
        {"dtype", "an element type"},    {"ints", "a list of integers"},
        {"bools", "a list of booleans"}, {"matrix", "a list of lists of integers"},
        {"dictionary", "a dictionary"},  {"tensor", "a number, nested lists or an array"}};
    const auto* words = std::ranges::find(kWords, kind_of(parameter), [](const auto& row) { return row.first; });
    text = words == std::end(kWords) ? "any attribute" : words->second;
  }
  for (int i = 0; i < form.array_depth; ++i) text.insert(0, "a list, each ");
  return text;
}

}  // namespace

int Signature::find(std::string_view wanted, size_t likely) const {
  const auto exactly = [&](std::string_view text) {
    for (size_t n = 0, i = likely; n < parameters.size(); ++n, ++i) {
      if (i == parameters.size()) i = 0;
      if (ir::same_text(parameters[i].name, text)) return static_cast<int>(i);
    }
    return -1;
  };
  if (const int i = exactly(wanted); i >= 0) return i;
  for (const auto& [alias, meant] : kAliases) {
    if (const int i = alias == wanted ? exactly(meant) : -1; i >= 0) return i;
  }
  const bool generic = wanted == "operand" || wanted == "operands" || wanted == "inputs";
  return generic && def->operands.size() == 1 ? exactly(def->operands[0].name) : -1;
}

Result<int> Signature::position(std::string_view wanted) const {
  if (const int i = find(wanted); i >= 0) return i;
  std::string names;
  for (const Parameter& p : parameters) names += fmt::format("{}{}", names.empty() ? "" : ", ", p.name);
  return error("{} has no parameter '{}'", def->name, wanted).hint("it takes " + names).about(wanted);
}

const Signature& signature_of(OpKind kind) {
  static const std::vector<Signature> all = [] {
    std::vector<Signature> derived;
    for (const ir::OpDef* def : ir::all_ops()) derived.push_back(derive(*def));
    return derived;
  }();
  return all[static_cast<size_t>(kind)];
}

std::span<const Signature* const> listed_signatures() {
  static const std::vector<const Signature*> listed = [] {
    std::vector<const Signature*> found;
    for (const ir::OpDef* def : ir::all_ops()) {
      const bool is_listed = def->dialect() == "stablehlo" || def->dialect() == "chlo" || def->kind == OpKind::kCall;
      if (is_listed) found.push_back(&signature_of(def->kind));
    }
    std::ranges::sort(found, {}, [](const Signature* s) { return s->def->name; });
    return found;
  }();
  return listed;
}

Result<const Signature*> find_signature(std::string_view name) {
  // StableHLO sorts last, and comes first where two dialects share a name.
  static const ir::TextMap<const Signature*> short_names = [] {
    ir::TextMap<const Signature*> map;
    const auto listed = listed_signatures();
    std::for_each(listed.rbegin(), listed.rend(), [&](const Signature* s) {
      if (!map.find(s->name)) map.insert(s->name, s);
    });
    return map;
  }();
  if (const ir::OpDef* def = ir::find_op(name)) {
    if (def->attr_index("sym_name") >= 0) return error("{} is a declaration, not an op of a function", name);
    return &signature_of(def->kind);
  }
  if (const Signature* const* found = short_names.find(name)) return *found;
  const ir::OpDef* nearest =
      ir::nearest_op(name.find('.') == std::string_view::npos ? "stablehlo." + std::string(name) : std::string(name));
  return error("unknown op '{}'", name).hint(nearest ? fmt::format("did you mean '{}'?", nearest->name) : "");
}

std::string_view kind_of(const Parameter& parameter) {
  switch (parameter.role) {
    case Role::kOperand: return "value";
    case Role::kPair: return "matrix";
    case Role::kRegion: return "region";
    case Role::kDType: return "dtype";
    case Role::kShape: return "shape";
    case Role::kResultTypes: return "types";
    case Role::kAttributes: return "dictionary";
    case Role::kFunction: return "function";
    case Role::kAttribute:
    case Role::kField: break;
  }
  switch (parameter.form->form) {
    case AttrForm::kUnit:
    case AttrForm::kBool: return "bool";
    case AttrForm::kI32:
    case AttrForm::kI64:
    case AttrForm::kU32:
    case AttrForm::kU64: return "int";
    case AttrForm::kF32:
    case AttrForm::kF64: return "float";
    case AttrForm::kNumber: return "number";
    case AttrForm::kString: return "string";
    case AttrForm::kSymbol: return "function";
    case AttrForm::kType: return "dtype";
    case AttrForm::kDims:
    case AttrForm::kSegments:
    case AttrForm::kIndexVector: return "ints";
    case AttrForm::kFlags: return "bools";
    case AttrForm::kElements: return "tensor";
    case AttrForm::kI64Elements: return "matrix";
    case AttrForm::kDictionary: return "dictionary";
    case AttrForm::kEnum: return "enum";
    case AttrForm::kStruct: return "struct";
    case AttrForm::kAny: break;
  }
  return parameter.name == "replica_groups" ? "matrix" : "any";
}

std::string describe(const Signature& signature, const Parameter& parameter) {
  switch (parameter.role) {
    case Role::kOperand:
      return (parameter.variadic ? "a list, each " : "") + ir::describe(signature.def->operands[parameter.index].types);
    case Role::kPair: return "two lists of dimensions, of lhs and of rhs";
    case Role::kRegion: return parameter.variadic ? "a list of regions" : "a region";
    case Role::kDType: return "the element type of the result";
    case Role::kShape: return "the shape of the result";
    case Role::kResultTypes: return "the types of the results";
    case Role::kAttributes: return "a dictionary of further attributes";
    case Role::kFunction: return "the function to add the op to";
    default: return describe_attribute(parameter);
  }
}

std::string describe_default(const Parameter& parameter) {
  if (parameter.fallback) return std::string(parameter.fallback->text);
  const ir::AttrDef* form = parameter.form;
  if (parameter.role != Role::kAttribute || (form->presence != Presence::kDefaulted && form->form != AttrForm::kUnit)) {
    return {};
  }
  if (kind_of(parameter) == "bool") return form->fallback != 0 ? "true" : "false";
  return kind_of(parameter) == "int" ? fmt::format("{}", form->fallback) : "";
}

}  // namespace canter::builder
