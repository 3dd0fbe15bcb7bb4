// The attributes and types of the IR, written as those of VHLO.
#include <algorithm>

#include "stablehlo/text/print.h"
#include "stablehlo/vhlo/spelling.h"

namespace canter::stablehlo::vhlo {

using bytecode::Ref;

void VhloSpelling::require(Version since, std::string_view what, std::string_view detail) {
  constexpr size_t kEnough = 10;
  if (since <= target_ || (since <= needed_ && shortfalls_.size() >= kEnough)) return;
  needed_ = std::max(needed_, since);
  std::string text = fmt::format("{} {}", what, detail);
  if (std::ranges::count(shortfalls_, text, &Shortfall::what) == 0)
    shortfalls_.push_back({std::move(text), since, op_});
}

Ref VhloSpelling::scalar_type(ElementType type) {
  if (is_complex(type) && bit_width(type) < 64) require(kNarrowComplexSince, "the type", name(type));
  if (is_complex(type)) return type_entry(kComplexType).ref(scalar_type(real_type(type))).finish();
  const uint8_t code = std::ranges::find(kScalarTypes, type, [](const auto& entry) { return entry.second; })->first;
  require(release_of(kTypeReleases, code), "the type", name(type));
  return Entry(out, bytecode::Table::kTypes, kDialect, code).finish();
}

Ref VhloSpelling::encode(Type value) {
  const auto begin = [&](TypeCode code) {
    require(release_of(kTypeReleases, code), "the type", value.text());
    return type_entry(code);
  };
  switch (value.kind()) {
    case TypeKind::kScalar: return scalar_type(value.element_type());
    case TypeKind::kIndex: return begin(kIndexType).finish();
    case TypeKind::kToken: return begin(kTokenType).finish();
    case TypeKind::kUnranked: return begin(kUnrankedType).ref(type(value.element())).finish();
    case TypeKind::kQuantized: {
      const Quantization& q = *value.quantization();
      Entry entry = begin(q.per_axis() ? kPerAxisType : kPerTensorType);
      return write_quantized(entry, q, scalar_type(bytecode::written_storage(q)), scalar_type(q.expressed)).finish();
    }
    case TypeKind::kTensor:
    case TypeKind::kBuffer: {
      if (!value.encoding().empty()) break;
      const bool bounded = !value.bounds().empty();
      Entry entry = begin(!value.is_tensor() ? kBufferType : bounded ? kEncodedTensorType : kTensorType);
      if (bounded) entry.ref(attr_entry(kBoundsAttr).signed_varints(value.bounds()).finish());
      return entry.signed_varints(value.dims()).ref(type(value.element())).finish();
    }
    case TypeKind::kTuple:
    case TypeKind::kFuture:
    case TypeKind::kFunction: {
      const bool is_function = value.kind() == TypeKind::kFunction;
      Entry entry = begin(is_function ? kFunctionType : value.is_tuple() ? kTupleType : kFutureType);
      if (is_function) types(entry, value.inputs());
      types(entry, value.results());
      return entry.finish();
    }
    case TypeKind::kOpaque:
      if (value.text() == "none") return begin(kNoneType).finish();
      if (value.text() == "!shape.witness") return begin(kWitnessType).finish();
  }
  require(kOtherDialectsSince, "the unversioned type", value.text());
  return plain_.type(value);
}

Ref VhloSpelling::tensor(ElementType element, DimsView dims, std::string_view blob) {
  const Ref type = type_entry(kTensorType).signed_varints(dims).ref(scalar_type(element)).finish();
  return attr_entry(kTensorAttr).ref(type).blob(blob).finish();
}

Ref VhloSpelling::list(Attr value) {
  const DimsView items = value.dims();
  const ElementType element = value.type().element_type();
  const Dims dims{std::ssize(items)};
  if (is_bool(element)) {
    Tensor flags({element, dims});
    for (int64_t i = 0; i < dims[0]; ++i) flags.set(i, Scalar::from_bool(items[i] != 0));
    return tensor(element, dims, elements_blob(out, flags, dims[0]));
  }
  if (element != ElementType::kI64) return foreign(value);
  const bool is_splat = !items.empty() && std::ranges::count(items, items[0]) == dims[0];
  return tensor(element, dims,
                {reinterpret_cast<const char*>(items.data()), items.first(is_splat ? 1 : items.size()).size_bytes()});
}

Ref VhloSpelling::number(int64_t value) {
  return attr_entry(kIntegerAttr).ref(scalar_type(ElementType::kI64)).signed_varint(value).finish();
}

Ref VhloSpelling::dictionary_of_fields(Attr value) {
  std::vector<std::pair<std::string_view, Ref>> entries;
  for (const AttrDef& def : value.struct_def().fields) {
    const Attr field = value.get(def.name);
    if (def.form != AttrForm::kDims) {
      if (field) entries.emplace_back(def.name, def.struct_def ? dictionary_of_fields(field) : attr(field));
    } else if (!field.dims().empty()) {
      Entry list = attr_entry(kArrayAttr);
      list.varint(field.dims().size());
      for (const int64_t item : field.dims()) list.ref(number(item));
      entries.emplace_back(def.name, list.finish());
    }
  }
  std::ranges::sort(entries);
  Entry entry = attr_entry(kDictionaryAttr);
  entry.varint(entries.size());
  for (const auto& [name, ref] : entries) entry.ref(attr_entry(kStringAttr).string(name).finish()).ref(ref);
  return entry.finish();
}

Ref VhloSpelling::foreign(Attr value) {
  if (target_ < kOtherDialectsSince) {
    require(kOtherDialectsSince, "the unversioned attribute", fmt::format("{:.60}", to_string(value)));
  }
  return plain_.attr(value);
}

Ref VhloSpelling::encode(Attr value) {
  switch (value.kind()) {
    case AttrKind::kString:
    case AttrKind::kSymbol: return attr_entry(kStringAttr).string(value.text()).finish();
    case AttrKind::kType: return attr_entry(kTypeAttr).ref(type(value.type())).finish();
    case AttrKind::kDenseArray: return list(value);
    case AttrKind::kInteger:
    case AttrKind::kFloat: {
      const ElementType element = value.type().element_type();
      if (is_bool(element)) return attr_entry(kBoolAttr).varint(value.integer() != 0).finish();
      // VHLO has tensors of 2-bit integers, but its reader stops at a single one.
      if (bit_width(element) == 2) break;
      Entry entry = attr_entry(is_float(element) ? kFloatAttr : kIntegerAttr);
      return write_number(*this, entry, value).finish();
    }
    case AttrKind::kArray:
    case AttrKind::kDictionary: {
      const bool is_array = value.is(AttrKind::kArray);
      Entry entry = attr_entry(is_array ? kArrayAttr : kDictionaryAttr);
      entry.varint(is_array ? value.items().size() : value.size());
      for (const Attr item : value.items()) entry.ref(attr(item));
      return entry.finish();
    }
    case AttrKind::kElements:
      // VHLO's reader takes the type of a tensor for one of its own.
      if (value.is_elided() || !value.type().encoding().empty()) break;
      return attr_entry(kTensorAttr)
          .ref(type(value.type()))
          .blob(elements_blob(out, value.stored(), product(value.type().dims())))
          .finish();
    case AttrKind::kEnum:
    case AttrKind::kStruct: {
      const Ref ref = write_coded(*this, kCodedAttrs, kDialect, value);
      if (ref == Ref::kNone) break;
      require(release_of(kAttrReleases, out.tokens(ref)[0].value), "the attribute",
              value.is(AttrKind::kEnum) ? value.enum_def().name : value.struct_def().name);
      return ref;
    }
    default: break;
  }
  return foreign(value);
}

}  // namespace canter::stablehlo::vhlo
