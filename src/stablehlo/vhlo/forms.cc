#include "stablehlo/vhlo/forms.h"

#include <algorithm>

#include "stablehlo/bytecode/dialects/values.h"
#include "stablehlo/hash_table.h"

namespace canter::stablehlo::vhlo {
namespace {

using bytecode::Decoder;

bool is_none(Attr value) { return value.is(AttrKind::kType) && value.type().text() == "none"; }

Attr from_dictionary(Decoder& in, const StructDef& def, Attr dictionary) {
  Context& context = in.context();
  SmallVector<Attr, 5> fields;
  for (const AttrDef& field : def.fields) {
    Attr value = dictionary.get(field.name);
    if (field.struct_def && value.is(AttrKind::kDictionary)) value = from_dictionary(in, *field.struct_def, value);
    const AttrDef numbers = AttrDef{"", AttrForm::kI64}.array();
    if (field.form == AttrForm::kDims && (!value || conforms(value, numbers))) {
      Dims list;
      for (const Attr item : value.items()) list.push_back(item.integer());
      value = context.dims(list);
    }
    if (value ? !conforms(value, field) : field.presence == Presence::kRequired) {
      in.fail("{} of #{} must be {}", field.name, def.name, describe(field));
    }
    fields.push_back(value);
  }
  for (size_t i = 0; i < dictionary.size(); ++i) {
    const std::string_view name = dictionary.entry(i).name;
    if (std::ranges::count(def.fields, name, &AttrDef::name) == 0) in.fail("#{} has no field {}", def.name, name);
  }
  return in.ok() ? context.structure(def, fields) : Attr();
}

// VHLO has strings for symbols, tensors for lists, and booleans for flags.
Attr upgrade(Decoder& in, const AttrDef& def, int depth, Attr value) {
  Context& context = in.context();
  if (def.form == AttrForm::kSymbol && depth > 0 && value.is(AttrKind::kArray)) {
    SmallVector<Attr, 4> items(value.items());
    for (Attr& item : items) item = upgrade(in, def, depth - 1, item);
    return context.array(items);
  }
  if (def.form == AttrForm::kSymbol && value.is(AttrKind::kString)) return context.symbol(value.text());
  if (is_dictionary(def.struct_def) && is_none(value)) return {};
  if (is_dictionary(def.struct_def) && value.is(AttrKind::kDictionary))
    return from_dictionary(in, *def.struct_def, value);
  if (def.form == AttrForm::kUnit && value.is(AttrKind::kInteger)) return value.integer() ? context.unit() : Attr();
  return bytecode::as_list(context, def, value);
}

// Fields that this form lacks are empty or zero.
Attr gather_fields(Decoder& in, const Form& form, int slot, std::span<const Attr> properties) {
  const AttrDef& attr = form.def->attrs[slot];
  const auto defs = attr.struct_def->fields;
  SmallVector<Attr, 9> fields(defs.size());
  bool present = false;
  for (size_t i = 0; i < properties.size(); ++i) {
    const auto [from, field] = form.sources[i];
    if (from != slot || !properties[i] || is_none(properties[i])) continue;
    fields[field] = upgrade(in, defs[field], 0, properties[i]);
    present = true;
  }
  for (size_t i = 0; i < defs.size() && present; ++i) {
    if (!fields[i]) fields[i] = defs[i].form == AttrForm::kDims ? in.context().dims({}) : in.context().integer(0);
    if (!conforms(fields[i], defs[i])) in.fail("{} of {} must be {}", defs[i].name, form.name, describe(defs[i]));
  }
  return present && in.ok() ? in.context().structure(*attr.struct_def, fields) : Attr();
}

void to_slots(Decoder& in, const bytecode::OpLayout& layout, std::span<const Attr> properties,
              std::span<AttrSlot> slots) {
  const auto& form = static_cast<const Form&>(layout);
  const OpDef& def = *form.def;
  for (size_t i = 0; i < properties.size(); ++i) {
    const auto [slot, field] = form.sources[i];
    if (slot < 0 || field > 0) continue;
    const AttrDef& attr = def.attrs[slot];
    const Attr value =
        field == 0 ? gather_fields(in, form, slot, properties) : upgrade(in, attr, attr.array_depth, properties[i]);
    slots[slot].value = is_default(def, attr, value) ? Attr() : value;
  }
  if (def.kind != OpKind::kCustomCall) return;
  // The two lists of layouts come together or not at all, and one may be empty.
  Attr &operands = slots[def.attr_index("operand_layouts")].value,
       &results = slots[def.attr_index("result_layouts")].value;
  if (!operands != !results) (operands ? results : operands) = in.context().array({});
}

Form make_form(const OpDef& def, std::span<const VhloForm> history, size_t index) {
  Form form{{.name = fmt::format("{}_v{}", def.short_name(), index + 1), .def = &def, .to_slots = to_slots},
            history[index].since};
  const auto is_later = [&](std::string_view name) {
    return std::ranges::any_of(history.subspan(index + 1),
                               [&](const VhloForm& later) { return later.adds.contains(name); });
  };
  std::vector<std::pair<std::string_view, Source>> all;
  for (int slot = 0; slot < std::ssize(def.attrs); ++slot) {
    const AttrDef& attr = def.attrs[slot];
    if (is_later(attr.name) || def.outside_vhlo.contains(attr.name)) continue;
    if (attr.struct_def == &kChannelHandle) {
      // Only send and recv, which always have a channel, keep its type.
      all.push_back({"channel_id", {slot, 0}});
      if (attr.presence == Presence::kRequired) all.push_back({"channel_type", {slot, 1}});
    } else if (attr.struct_def && attr.array_depth == 0 && !attr.struct_def->stays_whole) {
      for (int field = 0; field < std::ssize(attr.struct_def->fields); ++field) {
        const std::string_view name = attr.struct_def->fields[field].name;
        if (!is_later(name)) all.push_back({name, {slot, field}});
      }
    } else {
      all.push_back({attr.name, {slot}});
    }
  }
  for (const VhloForm& later : history.subspan(index + 1)) {
    if (!later.drops.empty()) all.push_back({later.drops, {}});
  }
  std::ranges::sort(all, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [name, source] : all) {
    form.properties.push_back({name});
    form.sources.push_back(source);
  }
  if (def.kind == OpKind::kReturn) form.def_in_function = &op_def(OpKind::kFuncReturn);
  return form;
}

struct Forms {
  std::vector<std::vector<Form>> by_kind;
  TextMap<const Form*> by_name;

  Forms() : by_kind(all_ops().size()) {
    constexpr VhloForm kOnlyForm[] = {{kMinimumVersion}};
    for (const OpDef* def : all_ops()) {
      if (def->dialect() != "stablehlo" && def->dialect() != "func") continue;
      const std::span<const VhloForm> history = def->vhlo.empty() ? std::span<const VhloForm>(kOnlyForm) : def->vhlo;
      std::vector<Form>& forms = by_kind[static_cast<size_t>(def->kind)];
      for (size_t i = 0; i < history.size(); ++i) forms.push_back(make_form(*def, history, i));
      for (const Form& form : forms) {
        if (def->kind != OpKind::kFuncReturn) by_name.insert(form.name, &form);
      }
    }
  }
};

const Forms& forms() {
  static const Forms instance;
  return instance;
}

}  // namespace

std::span<const Form> forms_of(const OpDef& def) { return forms().by_kind[static_cast<size_t>(def.kind)]; }

const bytecode::OpLayout* find_form(std::string_view, std::string_view name) {
  const Form* const* found = forms().by_name.find(name);
  return found ? *found : nullptr;
}

bool is_default(const OpDef& op, const AttrDef& def, Attr value) {
  if (!value) return true;
  if (def.presence == Presence::kRequired) return false;
  const auto is_zero = [](Attr item) { return item.integer() == 0; };
  switch (value.kind()) {
    case AttrKind::kInteger:
    case AttrKind::kEnum: return value.integer() == static_cast<int64_t>(def.fallback);
    case AttrKind::kString: return value.text().empty();
    case AttrKind::kDictionary: return value.size() == 0;
    case AttrKind::kArray:
      return value.items().empty() ||
             (def.enum_def && conforms(value, def) && std::ranges::all_of(value.items(), is_zero));
    case AttrKind::kStruct:
      return def.struct_def != &kDotAlgorithm && !is_dictionary(def.struct_def) &&
             std::ranges::all_of(value.items(), is_zero);
    case AttrKind::kDenseArray: {
      const int64_t filler = def.form == AttrForm::kDims ? 1 : 0;
      if (!has_window(op)) return value.dims().empty();
      return def.name != "window_dimensions" && std::ranges::count(value.dims(), filler) == std::ssize(value.dims());
    }
    case AttrKind::kElements:
      if (value.is_elided()) return false;
      return product(value.type().dims()) == 0 ||
             (has_window(op) && value.stored().is_splat() && value.element(0).bits == 0);
    default: return false;
  }
}

}  // namespace canter::stablehlo::vhlo
