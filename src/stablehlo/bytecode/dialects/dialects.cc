#include "stablehlo/bytecode/dialects/dialects.h"

#include <algorithm>

#include "stablehlo/bytecode/dialects/values.h"
#include "stablehlo/bytecode/format.h"
#include "stablehlo/text/print.h"

namespace canter::stablehlo::bytecode {
namespace {

constexpr Codec kFuncCodec{.dialect = "func", .find_op = find_plain_op};
constexpr Codec kCheckCodec{.dialect = "check", .find_op = find_plain_op};
constexpr Codec kInterpreterCodec{.dialect = "interpreter", .find_op = find_plain_op};
constexpr Codec kUtilCodec{.dialect = "util", .find_op = find_plain_op};
constexpr const Codec* kCodecs[] = {&kBuiltinCodec, &kFuncCodec, &kStablehloCodec, &kChloCodec,       &kUtilCodec,
                                    &kQuantCodec,   &kSdyCodec,  &kCheckCodec,     &kInterpreterCodec};

void to_slots(Decoder& in, const OpLayout& layout, std::span<const Attr> properties, std::span<AttrSlot> slots) {
  for (size_t i = 0; i < properties.size(); ++i) {
    const size_t slot = layout.properties[i].age;
    slots[slot].value = as_list(in.context(), layout.def->attrs[slot], properties[i]);
  }
}

OpLayout layout_of(const OpDef& def) {
  OpLayout layout{.name = std::string(def.short_name()), .def = &def, .to_slots = to_slots};
  for (const AttrDef& attr : def.attrs) {
    const size_t groups = attr.name == kOperandSegments  ? def.operands.size()
                          : attr.name == kResultSegments ? def.results.size()
                                                         : 0;
    layout.properties.push_back({attr.name, attr.presence != Presence::kRequired, static_cast<uint8_t>(groups),
                                 static_cast<uint8_t>(layout.properties.size())});
  }
  // By name, except that the data layout comes last.
  std::ranges::sort(layout.properties, {},
                    [](const Property& each) { return std::pair(each.name == "dlti", each.name); });
  return layout;
}

const OpLayout& plain_layout(const OpDef& def) {
  static const std::vector<OpLayout> layouts = [] {
    std::vector<OpLayout> all;
    for (const OpDef* each : all_ops()) all.push_back(layout_of(*each));
    return all;
  }();
  return layouts[static_cast<size_t>(def.kind)];
}

}  // namespace

std::span<const Codec* const> plain_codecs() { return kCodecs; }

const OpLayout* find_plain_op(std::string_view dialect, std::string_view name) {
  const OpDef* def = find_op(fmt::format("{}.{}", dialect, name));
  return def ? &plain_layout(*def) : nullptr;
}

// The properties of an unversioned op change from release to release, but every reader takes them from a dictionary.
// Only the first two of the module are frozen.
EncodedOp PlainSpelling::op(const Op& op) {
  constexpr int kFrozenProperties = 2;
  const OpDef& def = op.def();
  EncodedOp encoded{.name = Entry(out, Table::kOpNames, def.dialect()).string(def.short_name()).finish(),
                    .types = this};
  const bool has_properties = op.kind() == OpKind::kModule && out.version() >= kProperties;
  Entry properties(out, Table::kProperties, "");
  std::vector<Named> entries;
  for (const Property& property : plain_layout(def).properties) {
    const Attr value = op.slots()[property.age].value;
    const Ref ref = value ? attr(value) : Ref::kNone;
    if (has_properties && property.age < kFrozenProperties) {
      properties.optional(ref);
    } else if (value) {
      entries.emplace_back(property.name, ref);
    }
  }
  if (has_properties) encoded.properties = properties.finish();
  const Attr extra = op.extra_attrs();
  for (size_t i = 0; i < extra.size(); ++i) entries.emplace_back(extra.entry(i).name, attr(extra.entry(i).value));
  encoded.attrs = op_attrs(entries);
  return encoded;
}

Ref PlainSpelling::op_attrs(std::span<Named> entries) {
  std::ranges::sort(entries);
  return entries.empty() ? Ref::kNone : write_dictionary(out, entries);
}

Ref PlainSpelling::cast() { return Entry(out, Table::kOpNames, kBuiltinCodec.dialect).string(kCastName).finish(); }

Ref PlainSpelling::location(Attr value) {
  return value && options_.locations ? attr(value) : location_entry(out, {}, {}, false).finish();
}

Ref PlainSpelling::reserve_location(Attr value) {
  if (value.items().empty()) return attr(value);
  if (const Ref ref = known(value.storage()); ref != Ref::kNone) return ref;
  return remember(value.storage(), waiting_.emplace_back(value, out.reserve()).second);
}

Ref PlainSpelling::encode(Attr value) {
  if (!value.is_location()) {
    for (const Codec* codec : kCodecs) {
      const Ref ref = codec->write_attr ? codec->write_attr(*this, value) : Ref::kNone;
      if (ref != Ref::kNone) return ref;
    }
    return write_text(out, Table::kAttrs, out.keep(to_string(value)));
  }
  if (value.items().empty()) return location_entry(out, value, {}, options_.location_ranges).finish();
  const size_t outer = waiting_.size();
  const Ref root = waiting_.emplace_back(value, out.reserve()).second;
  while (waiting_.size() > outer) {
    const auto [next, ref] = waiting_.back();
    waiting_.pop_back();
    SmallVector<Ref, 4> children;
    for (const Attr item : next.items()) {
      children.push_back(item.is_location() ? reserve_location(item) : item ? attr(item) : Ref::kNone);
    }
    location_entry(out, next, children, options_.location_ranges).finish_as(ref);
  }
  return root;
}

Ref PlainSpelling::encode(Type value) {
  for (const Codec* codec : kCodecs) {
    const Ref ref = codec->write_type ? codec->write_type(*this, value) : Ref::kNone;
    if (ref != Ref::kNone) return ref;
  }
  return write_text(out, Table::kTypes, value.text());
}

}  // namespace canter::stablehlo::bytecode
