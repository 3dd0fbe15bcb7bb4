// The ops of the IR, written in the forms that a release of VHLO has.
#include <algorithm>

#include "stablehlo/bytecode/format.h"
#include "stablehlo/vhlo/expand.h"
#include "stablehlo/vhlo/spelling.h"

namespace canter::stablehlo::vhlo {

using bytecode::Ref;
using bytecode::Table;

namespace {

constexpr int64_t kTypedFfi = 4;

// Whether the op has a use for what a later form added: regions, several operands, an attribute or a field of one.
bool uses(const Op& op, std::string_view added) {
  const OpDef& def = op.def();
  if (!def.regions.empty() && def.regions[0].name == added) return op.region_count() > 0;
  if (def.operands[0].name == added) return op.operands().size() != 1;
  if (const int slot = def.attr_index(added); slot >= 0)
    return !is_default(def, def.attrs[slot], op.slots()[slot].value);
  return std::ranges::any_of(op.slots(), [&](const AttrSlot& slot) { return !slot.value.get(added).dims().empty(); });
}

int64_t window_rank(const Op& op) {
  if (const Attr numbers = op.attr("dimension_numbers"))
    return std::ssize(numbers.get("input_spatial_dimensions").dims());
  return op.operand(0).type().rank();
}

// Whether it reads back from VHLO as it is.
bool survives(Attr value) {
  if (value.is(AttrKind::kSymbol) || value.is(AttrKind::kDenseArray)) return false;
  return !(value.is(AttrKind::kArray) || value.is(AttrKind::kDictionary)) ||
         std::ranges::all_of(value.items(), survives);
}

}  // namespace

const Form& VhloSpelling::choose_form(const Op& op, std::span<const Form> forms) {
  const Expansions excused = assume_expanded_ ? expansions_of(op) : Expansions();
  if (!excused.op) require(forms[0].since, "the op", op.name());
  if (const auto needs = op.def().vhlo_needs; needs && !excused.need) {
    const auto [since, what] = needs(op);
    require(since, op.name(), what);
  }
  size_t index = forms.size() - 1;
  for (; index > 0 && forms[index].since > target_; --index) {
    for (const std::string_view added : op.def().vhlo[index].adds) {
      if ((excused.form && index + 1 == forms.size()) || !uses(op, added)) continue;
      const bool is_group = op.def().operands[0].name == added;
      require(forms[index].since, op.name(), fmt::format("with {}{}", is_group ? "several " : "", added));
    }
  }
  return forms[index];
}

Ref VhloSpelling::filled(ElementType element, DimsView dims, bool one) {
  constexpr std::string_view kOneThenZeros("\1\0\0\0\0\0\0\0\0", 9);
  return tensor(element, dims, kOneThenZeros.substr(one ? 0 : 1, product(dims) == 0 ? 0 : byte_width(element)));
}

Ref VhloSpelling::default_value(const Op& op, const AttrDef& def) {
  const auto first_case = [&](const EnumDef& kind) { return attr_entry(code_of(kind)).varint(0).finish(); };
  if (def.enum_def && def.array_depth > 0) {
    const Ref each = first_case(*def.enum_def);
    return attr_entry(kArrayAttr).varint(2).ref(each).ref(each).finish();
  }
  if (def.array_depth > 0) return attr_entry(kArrayAttr).varint(0).finish();
  const auto rank = [&] { return has_window(op.def()) ? window_rank(op) : 0; };
  switch (def.form) {
    case AttrForm::kUnit:
    case AttrForm::kBool: return attr_entry(kBoolAttr).varint(def.fallback != 0).finish();
    case AttrForm::kI32:
    case AttrForm::kI64: return number(static_cast<int64_t>(def.fallback));
    case AttrForm::kEnum: return first_case(*def.enum_def);
    case AttrForm::kDims: return filled(ElementType::kI64, Dims{rank()}, true);
    case AttrForm::kFlags: return filled(ElementType::kBool, Dims{rank()}, false);
    case AttrForm::kI64Elements:
      return filled(ElementType::kI64, has_window(op.def()) ? Dims{rank(), 2} : Dims{0}, false);
    case AttrForm::kStruct:
      return attr_entry(code_of(kResultAccuracy))
          .varint(0)
          .varint(0)
          .varint(0)
          .ref(first_case(kResultAccuracyMode))
          .finish();
    default: break;
  }
  const bool has_entries =
      def.form == AttrForm::kDictionary || (def.name == "backend_config" && op.integer("api_version") == kTypedFfi);
  return (has_entries ? attr_entry(kDictionaryAttr).varint(0) : attr_entry(kStringAttr).string("")).finish();
}

Ref VhloSpelling::property(const Op& op, Source source) {
  if (source.slot < 0) return default_value(op, {"padding", AttrForm::kI64Elements});
  const AttrDef& def = op.def().attrs[source.slot];
  const Attr value = op.slots()[source.slot].value;
  if (op.kind() == OpKind::kCustomCall && def.name == "api_version") {
    return attr_entry(kApiVersionAttr).varint(op.integer(def.name)).finish();
  }
  if (source.field >= 0) {
    if (value) return attr(value.items()[source.field]);
    if (def.struct_def == &kChannelHandle) return default_value(op, kChannelHandle.fields[0]);
    return none();
  }
  if (is_dictionary(def.struct_def)) return value ? dictionary_of_fields(value) : none();
  // Readers take any list of default cases as absent, so all such lists are written alike.
  if (!value || (def.enum_def && is_default(op.def(), def, value) && def.array_depth > 0))
    return default_value(op, def);
  if (def.form == AttrForm::kUnit) return attr_entry(kBoolAttr).varint(1).finish();
  const bool excused = assume_expanded_ && def.name == "replica_groups" && expansions_of(op).groups;
  return excused ? filled(ElementType::kI64, Dims{0}, false) : attr(value);
}

// VHLO would turn a symbol into a string and a list into a tensor. A function keeps them wherever the reader allows.
Ref VhloSpelling::metadata(const Op& op, Attr value) {
  const bool keeps = op.def().has(kDefinesSymbol) && target_ >= kOtherDialectsSince && !survives(value);
  return keeps ? plain_.attr(value) : attr(value);
}

bytecode::EncodedOp VhloSpelling::op(const Op& op) {
  op_ = &op;
  const std::span<const Form> forms = forms_of(op.def());
  if (forms.empty()) {
    if (op.kind() != OpKind::kModule) require(kOtherDialectsSince, "the unversioned op", op.name());
    return plain_.op(op);
  }
  const Form& form = choose_form(op, forms);
  bytecode::EncodedOp encoded{.name = Entry(out, Table::kOpNames, kDialect).string(form.name).finish(), .types = this};
  std::vector<bytecode::PlainSpelling::Named> entries;
  if (out.version() < bytecode::kProperties) {
    for (size_t i = 0; i < form.sources.size(); ++i)
      entries.emplace_back(form.properties[i].name, property(op, form.sources[i]));
  } else if (!form.sources.empty()) {
    Entry list(out, Table::kProperties, "");
    for (const Source source : form.sources) list.ref(property(op, source));
    encoded.properties = list.finish();
  }
  for (const std::string_view name : op.def().outside_vhlo) {
    if (const Attr value = op.attr(name)) entries.emplace_back(name, attr(value));
  }
  const Attr extra = op.extra_attrs();
  for (size_t i = 0; i < extra.size(); ++i) {
    const auto [name, value] = extra.entry(i);
    // VHLO would take it for the property of that name.
    if (std::ranges::count(form.properties, name, &bytecode::Property::name) > 0) continue;
    entries.emplace_back(name, metadata(op, value));
  }
  encoded.attrs = plain_.op_attrs(entries);
  return encoded;
}

}  // namespace canter::stablehlo::vhlo
