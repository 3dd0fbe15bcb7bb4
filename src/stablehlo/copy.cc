#include "stablehlo/copy.h"

#include <algorithm>

namespace canter::stablehlo {
namespace {

void visit_symbols(Attr attr, const std::function<void(std::string_view)>& visit) {
  if (attr.is(AttrKind::kSymbol)) visit(attr.text());
  if (attr.is_location()) return;
  for (const Attr item : attr.items()) visit_symbols(item, visit);
}

}  // namespace

void for_each_symbol(const Op& op, const std::function<void(std::string_view)>& visit) {
  for (const AttrSlot& slot : op.slots()) visit_symbols(slot.value, visit);
  visit_symbols(op.extra_attrs(), visit);
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (const Op& inner : op.region(i)) for_each_symbol(inner, visit);
  }
}

Types Copier::types(TypesView from) {
  Types copies;
  for (const Type item : from) copies.push_back(type(item));
  return copies;
}

Type Copier::type(Type from) {
  if (same_module_ || !from) return from;
  if (const auto known = types_.find(from.storage()); known != types_.end()) return known->second;
  Context& context = target_.context();
  const auto made = [&] {
    switch (from.kind()) {
      case TypeKind::kScalar: return context.scalar_type(from.element_type());
      case TypeKind::kIndex: return context.index_type();
      case TypeKind::kQuantized: return context.quantized_type(*from.quantization());
      case TypeKind::kTensor:
        return context.tensor_type(type(from.element()), from.dims(), from.bounds(), from.encoding());
      case TypeKind::kUnranked: return context.unranked_type(type(from.element()));
      case TypeKind::kBuffer: return context.buffer_type(type(from.element()), from.dims(), from.encoding());
      case TypeKind::kToken: return context.token_type();
      case TypeKind::kTuple: return context.tuple_type(types(from.members()));
      case TypeKind::kFuture: return context.future_type(types(from.members()));
      case TypeKind::kFunction: return context.function_type(types(from.inputs()), types(from.results()));
      case TypeKind::kOpaque: break;
    }
    return context.opaque_type(from.text());
  }();
  return types_[from.storage()] = made;
}

// The items of `from` have been copied.
Attr Copier::remake(Attr from) {
  Context& context = target_.context();
  SmallVector<Attr, 8> items;
  for (const Attr item : from.items()) items.push_back(item ? attrs_.at(item.storage()) : item);
  switch (from.kind()) {
    case AttrKind::kUnit: return context.unit();
    case AttrKind::kInteger: return context.integer(from.integer(), type(from.type()));
    case AttrKind::kFloat:
    case AttrKind::kComplex: return context.number(from.scalar());
    case AttrKind::kString: return context.string(from.text());
    case AttrKind::kSymbol: return context.symbol(rename ? rename(from.text()) : from.text());
    case AttrKind::kType: return context.type_attr(type(from.type()));
    case AttrKind::kArray: return context.array(items);
    case AttrKind::kDictionary: {
      SmallVector<NamedAttr, 4> entries;
      for (size_t i = 0; i < from.size(); ++i) {
        entries.push_back({from.entry(i).name, attrs_.at(from.entry(i).value.storage())});
      }
      return context.dictionary(entries);
    }
    case AttrKind::kDenseArray: return context.dims(from.dims(), from.type().element_type());
    case AttrKind::kElements:
      // Where symbols may clash, so may the names of resources.
      return context.elements(type(from.type()), from.stored(), rename && !from.is_elided() ? "" : from.text());
    case AttrKind::kEnum: return context.enum_case(from.enum_def(), from.integer());
    case AttrKind::kStruct: return context.structure(from.struct_def(), items);
    case AttrKind::kOpaque: return context.opaque(from.text());
    default: return context.location(from.kind(), from.text(), from.dims(), items);
  }
}

// Call stacks make long chains of locations, hence no recursion.
Attr Copier::attr(Attr from) {
  if (same_module_ || !from) return from;
  SmallVector<Attr, 16> pending{from};
  while (!pending.empty()) {
    const Attr top = pending.back();
    const size_t height = pending.size();
    if (!attrs_.contains(top.storage())) {
      for (const Attr item : top.items()) {
        if (item && !attrs_.contains(item.storage())) pending.push_back(item);
      }
      if (pending.size() > height) continue;
      attrs_.emplace(top.storage(), remake(top));
    }
    pending.pop_back();
  }
  return attrs_.at(from.storage());
}

void Copier::bind(ValuesView from, ValuesView to) {
  for (size_t i = 0; i < from.size(); ++i) {
    values_.insert(hash_mix(0, from[i].storage()), {from[i], to[i]});
    to[i].set_name(attr(from[i].storage()->name));
  }
}

Value Copier::value(Value from) const {
  const auto* known = values_.find(hash_mix(0, from.storage()), [&](const auto& entry) { return entry.first == from; });
  return known ? known->second : Value();
}

Op& Copier::op(const Op& from, Region& region) {
  Values operands;
  for (const Value operand : from.operands()) {
    const Value known = value(operand);
    uses_outer_values_ |= !known;
    operands.push_back(known ? known : operand);
  }
  SmallVector<AttrSlot, 10> slots;
  for (const AttrSlot& slot : from.slots()) {
    slots.push_back({attr(slot.value), place ? Span() : slot.span, slot.on_later_line});
  }
  SmallVector<Region*, 2> regions;
  for (size_t i = 0; i < from.region_count(); ++i) {
    regions.push_back(&this->region(from.region(i), from.def().has(kDefinesSymbol) ? nullptr : &region));
  }
  const Types results = types(types_of(from.results()));
  OpParts parts{&from.def(),          operands, results, slots, attr(from.extra_attrs()), regions, from.span(),
                attr(from.location())};
  if (place) parts.span = place(Op::draft(parts));
  Op& copy = target_.make_op(region, parts);
  bind(from.results(), copy.results());
  return copy;
}

Region& Copier::region(const Region& from, Region* outer) {
  Region& copy = target_.make_region(outer, types(types_of(from.arguments())));
  bind(from.arguments(), copy.arguments());
  for (size_t i = 0; i < from.arguments().size(); ++i) copy.set_argument_location(i, attr(from.argument_location(i)));
  deepest_ = std::max(deepest_, ++depth_);
  for (const Op& inner : from) copy.insert(op(inner, copy));
  --depth_;
  return copy;
}

}  // namespace canter::stablehlo
