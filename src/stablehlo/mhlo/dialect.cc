#include "stablehlo/mhlo/dialect.h"

#include <algorithm>
#include <map>

#include "stablehlo/bytecode/dialects/dialects.h"
#include "stablehlo/bytecode/dialects/values.h"
#include "stablehlo/text/op_parser.h"

namespace canter::stablehlo::mhlo {
namespace {

constexpr std::string_view kDialect = "mhlo";
constexpr OpKind kNotInMhlo[] = {OpKind::kAsyncDone, OpKind::kAsyncStart, OpKind::kUnaryEinsum};
constexpr OpKind kFromChlo[] = {OpKind::kChloAcos,  OpKind::kChloAcosh, OpKind::kChloAsin,
                                OpKind::kChloAsinh, OpKind::kChloAtanh, OpKind::kChloCosh,
                                OpKind::kChloErf,   OpKind::kChloMulhi, OpKind::kChloSinh};

// The attributes that MHLO adds to an op. None changes a result, so they are dropped.
struct Hint {
  std::string_view op, name;
};
constexpr Hint kHints[] = {
    {"custom_call", "custom_call_schedule"}, {"copy", "cross_program_prefetch_index"}, {"dynamic_conv", "padding"}};

constexpr std::string_view kSmallestRefused = "mhlo.topk with largest = false has no counterpart in StableHLO";

struct Spelling {
  const OpDef* counterpart;
  std::optional<OpDef> own_form;
  bytecode::OpLayout layout;

  const OpDef& form() const { return own_form ? *own_form : *counterpart; }
};

// `largest` stands where chlo.top_k has `is_stable`, and must be true, as both are by default. MHLO's own
// `is_stable` comes after it and is dropped, since a stable order is always allowed.
bool takes_smallest(const OpDef& def, std::span<const AttrSlot> slots) {
  return def.kind == OpKind::kChloTopK && slots[1].value && slots[1].value.integer() == 0;
}

void to_slots(bytecode::Decoder& in, const bytecode::OpLayout& layout, std::span<const Attr> properties,
              std::span<AttrSlot> slots) {
  const OpDef& form = *find_op(fmt::format("{}.{}", kDialect, layout.name));
  for (size_t i = 0; i < properties.size(); ++i) {
    const int slot = form.attr_index(layout.properties[i].name);
    if (slot >= 0 && slot < std::ssize(slots))
      slots[slot].value = modernized(in.context(), form.attrs[slot], properties[i]);
  }
  if (takes_smallest(*layout.def, slots)) in.fail("{}", kSmallestRefused);
}

bytecode::OpLayout layout_of(std::string_view name, const Spelling& spelling) {
  bytecode::OpLayout layout{.name = std::string(name), .def = spelling.counterpart, .to_slots = to_slots};
  const auto add = [&](std::string_view attr, bool optional) {
    layout.properties.push_back({attr, optional, 0, static_cast<uint8_t>(layout.properties.size())});
  };
  for (const Hint& hint : kHints) {
    if (hint.op == name) add(hint.name, true);
  }
  // MHLO's all_to_all has a second form, on a list of operands, which needs none of its attributes but the groups.
  const bool is_all_to_all = spelling.counterpart->kind == OpKind::kAllToAll;
  for (const AttrDef& attr : spelling.form().attrs) {
    add(attr.name, attr.presence != Presence::kRequired || (is_all_to_all && attr.form == AttrForm::kI64));
  }
  std::ranges::sort(layout.properties, {}, &bytecode::Property::name);
  return layout;
}

// By short name.
const std::map<std::string_view, Spelling>& spellings() {
  static const auto all = [] {
    std::map<std::string_view, Spelling> table{{"copy", {&op_def(OpKind::kConvert)}}};
    for (const OpDef* def : all_ops()) {
      if (has_op(*def)) table.emplace(def->short_name(), Spelling{def});
    }
    const auto borrow = [&](std::string_view name, OpKind kind, std::string_view syntax) -> OpDef& {
      OpDef& form = *table.emplace(name, Spelling{&op_def(kind), op_def(kind)}).first->second.own_form;
      form.kind = OpKind::kCount;
      form.syntax = syntax;
      return form;
    };
    for (const OpKind kind : kFromChlo) borrow(op_def(kind).short_name(), kind, op_def(OpKind::kAdd).syntax);
    OpDef& top_k = borrow("topk", OpKind::kChloTopK,
                          "({operands}, k = {k}{?, largest = {largest}?}{?, is_stable = {is_stable}?}) "
                          "{attrs} : {operand_types} -> ({result_types})");
    top_k.attrs = {top_k.attrs[0], AttrDef{"largest", AttrForm::kBool}.defaulted(1), top_k.attrs[1]};
    for (auto& [name, spelling] : table) spelling.layout = layout_of(name, spelling);
    return table;
  }();
  return all;
}

const Spelling* find_spelling(std::string_view short_name) {
  const auto found = spellings().find(short_name);
  return found == spellings().end() ? nullptr : &found->second;
}

// The codes of attributes are StableHLO's up to that of bounds.
Attr read_attr(bytecode::Decoder& in) {
  constexpr uint64_t kLastShared = 13;
  constexpr bytecode::Coded kOwn[] = {{16, kOutputOperandAlias, "lil"}, {17, kResultAccuracyMode},
                                      {18, kResultAccuracy, "ffia"},    {19, kReplicaGroupMeshAxes, "aA"},
                                      {20, kSubAxisInfo, "ii"},         {21, kAxisRef, "so"}};
  if (const uint64_t code = bytecode::Cursor(in).varint(); code > 0 && code <= kLastShared) {
    return bytecode::kStablehloCodec.read_attr(in);
  }
  return read_coded(in, kOwn, kDialect, in.varint());
}

Type read_type(bytecode::Decoder& in) {
  const uint64_t code = in.varint();
  return code == 0 ? in.context().token_type() : unknown_type(in, kDialect, code);
}

const bytecode::OpLayout* find_layout(std::string_view, std::string_view name) {
  const Spelling* spelling = find_spelling(name);
  return spelling ? &spelling->layout : nullptr;
}

}  // namespace

constexpr bytecode::Codec kCodec{kDialect, read_attr, read_type, find_layout};

bool has_op(const OpDef& def) { return def.dialect() == "stablehlo" && std::ranges::count(kNotInMhlo, def.kind) == 0; }

const OpDef* find_op(std::string_view name) {
  const Spelling* spelling = name.starts_with("mhlo.") ? find_spelling(name.substr(kDialect.size() + 1)) : nullptr;
  return spelling ? &spelling->form() : nullptr;
}

Status adopt(Context& context, OpParts& parts) {
  parts.def = stablehlo::find_op(parts.def->name);
  parts.slots = parts.slots.first(parts.def->attrs.size());
  if (takes_smallest(*parts.def, parts.slots)) return error("{}", kSmallestRefused);
  SmallVector<NamedAttr, 4> kept;
  for (size_t i = 0; i < parts.extra_attrs.size(); ++i) {
    const NamedAttr entry = parts.extra_attrs.entry(i);
    if (std::ranges::count(kHints, entry.name, &Hint::name) == 0) kept.push_back(entry);
  }
  parts.extra_attrs = kept.empty() ? Attr() : context.dictionary(kept);
  return {};
}

}  // namespace canter::stablehlo::mhlo
