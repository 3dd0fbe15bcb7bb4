// MLIR's own attributes, types and locations. Those that the IR keeps as text are decoded to that text.
#include <algorithm>
#include <charconv>
#include <cstring>

#include "stablehlo/bytecode/dialects/dialects.h"
#include "stablehlo/bytecode/dialects/values.h"
#include "stablehlo/text/print.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo::bytecode {
namespace {

constexpr std::string_view kDialect = "builtin";

// clang-format off
enum AttrCode : uint8_t {
  kArray, kDictionary, kString, kTypedString, kSymbol, kNestedSymbol, kTypeAttr, kUnit, kInteger, kFloat, kCallLoc,
  kFileLoc, kFusedLoc, kFusedLocWithMetadata, kNameLoc, kUnknownLoc, kResource, kDenseArray, kElements,
  kStringElements, kSparseElements, kDistinct, kRangeLoc,
};
enum TypeCode : uint8_t {
  kIntegerType, kIndex, kFunction, kBF16, kF16, kF32, kF64, kF80, kF128, kComplex, kMemRef, kMemRefInSpace, kNone,
  kTensor, kEncodedTensor, kTuple, kUnrankedMemRef, kUnrankedMemRefInSpace, kUnrankedTensor, kVector,
  kScalableVector, kFirstNarrowFloat,
};
// clang-format on

// From kBF16 on.
constexpr ElementType kWideFloats[] = {ElementType::kBF16, ElementType::kF16, ElementType::kF32, ElementType::kF64};
// From kFirstNarrowFloat on. Older readers lack these codes, so the types are written as text.
constexpr ElementType kNarrowFloats[] = {
    ElementType::kTF32,       ElementType::kF8E5M2,     ElementType::kF8E4M3,        ElementType::kF8E4M3FN,
    ElementType::kF8E5M2FNUZ, ElementType::kF8E4M3FNUZ, ElementType::kF8E4M3B11FNUZ, ElementType::kF8E3M4,
    ElementType::kF4E2M1FN,   ElementType::kF6E2M3FN,   ElementType::kF6E3M2FN,      ElementType::kF8E8M0FNU,
    ElementType::kF8E5M3FNU};
constexpr std::string_view kSignedness[] = {"i", "si", "ui", "?"};

Entry attr_entry(Encoder& out, AttrCode code) { return {out, Table::kAttrs, kDialect, code}; }
Entry type_entry(Encoder& out, TypeCode code) { return {out, Table::kTypes, kDialect, code}; }

std::string_view read_name(Decoder& in) { return in.attr(AttrKind::kString, "a string").text(); }

// Integers of widths and kinds that StableHLO lacks, such as si64, are metadata to pass on.
Attr read_integer(Decoder& in) {
  const Type type = in.type();
  const std::string_view name = type.text();
  const size_t digits = name.find('i') + 1;
  int width = 0;
  std::from_chars(name.data() + digits, name.data() + name.size(), width);
  if (type.kind() != TypeKind::kOpaque || digits > 2 || width < 1) return read_number(in, type);
  if (width > 64 && in.varint() != 1) in.fail("this {} needs more than 64 bits", name);
  const int unused = 64 - std::min(width, 64);
  const uint64_t bits = in.bits(64 - unused);
  const bool is_unsigned = name[0] == 'u' || width > 64;
  return in.parse_attr(is_unsigned ? fmt::format("{} : {}", bits, name)
                                   : fmt::format("{} : {}", static_cast<int64_t>(bits << unused) >> unused, name));
}

Attr read_dense_array(Decoder& in) {
  const Type type = in.type();
  const size_t count = in.count();
  const std::string_view blob = in.blob();
  if (type.kind() != TypeKind::kScalar || is_complex(type.element_type())) {
    in.fail("an array holds integers or floats, not {}", type.text());
    return in.context().unit();
  }
  const size_t width = byte_width(type.element_type());
  if (blob.size() != count * width) in.fail("{} of {} cannot take {} bytes", count, type.text(), blob.size());
  Dims values(in.ok() ? count : 0);
  for (size_t i = 0; i < values.size(); ++i) {
    const Scalar value = Scalar::load(type.element_type(), blob.data() + i * width);
    values[i] = is_float(value.type) ? static_cast<int64_t>(value.bits) : value.to_int();
  }
  return in.context().dims(values, type.element_type());
}

Attr read_resource(Decoder& in) {
  const Type type = read_elements_type(in);
  const auto [key, blob] = in.resource();
  return in.context().elements(type, blob ? to_tensor(in, type.shape(), *blob) : Tensor(), key);
}

// As lists, however many they are.
void spell_numbers(std::string& out, const Tensor& numbers) {
  spell_nested(out, numbers.dims(), [&](int64_t i) { out += to_string(numbers.get(i)); });
}

// Vectors, and tensors of such integers, are metadata too. Their text can hold the bytes, unless those are packed bits.
Attr read_any_elements(Decoder& in) {
  const Type type = Decoder(in).type();
  if ((type.is_tensor() ? type.element() : type).kind() != TypeKind::kOpaque) return read_elements(in);
  in.type();
  const std::string_view name = type.text();
  std::string text = "dense<";
  if (name.ends_with("i1>")) {
    const size_t begin = name.find('<'), end = name.find_last_of("<x") + 1;
    std::string sizes(name.substr(begin, end - begin));
    std::erase_if(sizes, [](char c) { return c == '[' || c == ']'; });  // Of a scalable vector.
    const Type flags = in.parse_type(fmt::format("tensor{}i1>", sizes));
    if (!flags.is_tensor() || !flags.is_static()) in.fail("a constant cannot have the type {}", name);
    const Tensor stored = in.ok() ? read_stored(in, flags.shape()) : Tensor();
    if (in.ok()) spell_numbers(text, stored);
  } else {
    const std::string_view blob = in.blob();
    spell_hex(text += "\"0x", std::as_bytes(std::span(blob)));
    text += '"';
  }
  return in.parse_attr(text.append("> : ").append(name));
}

Attr read_string_elements(Decoder& in) {
  const Type type = in.type();
  const bool is_splat = in.varint() != 0;
  if (!type.is_tensor() || !type.is_static()) in.fail("a constant cannot have the type {}", type.text());
  if (!is_splat && in.ok()) in.fitting(product(type.dims()));
  std::string text = "dense<";
  if (in.ok())
    spell_nested(text, is_splat ? DimsView() : type.dims(), [&](int64_t) { spell_string(text, in.string()); });
  return in.parse_attr(text.append("> : ").append(type.text()));
}

// An attribute within one that is kept as text.
std::string kept_text(Decoder& in) {
  std::string text;
  std::vector<Attr> resources;
  spell(text, in.attr(), &resources);
  if (!resources.empty()) in.fail("the resource {} cannot be kept within this attribute", resources[0].text());
  return text;
}

Attr read_sparse_elements(Decoder& in) {
  const Type type = in.type();
  const Attr indices = in.attr(AttrKind::kElements, "a tensor of indices");
  const std::string values = kept_text(in);
  if (!in.ok() || indices.is_elided() || !is_integer(indices.stored().type())) {
    in.fail("the indices of sparse elements must be integers");
    return in.context().unit();
  }
  // MLIR takes no hex for the indices.
  std::string text = "sparse<";
  if (product(indices.type().dims()) > 0) {
    spell_numbers(text, indices.stored());
    const size_t begin = values.find('<') + 1;
    text.append(", ").append(values, begin, values.rfind("> : ") - begin);
  }
  return in.parse_attr(text.append("> : ").append(type.text()));
}

Attr read_file_location(Decoder& in, bool is_range) {
  const std::string_view file = read_name(in);
  Dims numbers(is_range ? in.count() : 2);
  if (numbers.size() > 4) in.fail("a range of text has at most 4 numbers, not {}", numbers.size());
  for (int64_t& number : numbers) number = static_cast<uint32_t>(in.varint());
  if (numbers.empty()) numbers.push_back(0);
  return in.context().location(AttrKind::kFileLoc, file, numbers);
}

Attr read_nested_location(Decoder& in, AttrCode code) {
  SmallVector<Attr, 4> items;
  if (code == kNameLoc) {
    const std::string_view name = read_name(in);
    if (const Attr child = in.location(); !child.is(AttrKind::kUnknownLoc)) items.push_back(child);
    return in.context().location(AttrKind::kNameLoc, name, {}, items);
  }
  if (code != kCallLoc) items.push_back({});
  for (size_t count = code == kCallLoc ? 2 : in.count(); count > 0; --count) items.push_back(in.location());
  if (code == kFusedLocWithMetadata) items[0] = in.attr();
  return in.context().location(code == kCallLoc ? AttrKind::kCallLoc : AttrKind::kFusedLoc, {}, {}, items);
}

Attr read_attr(Decoder& in) {
  Context& context = in.context();
  const size_t offset = in.offset();
  std::string text;
  switch (const uint64_t code = in.varint()) {
    case kArray: return context.array(in.attrs());
    case kDictionary: return read_dictionary(in);
    case kString: return context.string(in.string());
    case kSymbol: return context.symbol(read_name(in));
    case kTypeAttr: return context.type_attr(in.type());
    case kUnit: return context.unit();
    case kInteger: return read_integer(in);
    case kFloat: return read_number(in);
    case kFileLoc:
    case kRangeLoc: return read_file_location(in, code == kRangeLoc);
    case kCallLoc:
    case kFusedLoc:
    case kFusedLocWithMetadata:
    case kNameLoc: return read_nested_location(in, static_cast<AttrCode>(code));
    case kUnknownLoc: return context.location(AttrKind::kUnknownLoc);
    case kResource: return read_resource(in);
    case kDenseArray: return read_dense_array(in);
    case kElements: return read_any_elements(in);
    case kStringElements: return read_string_elements(in);
    case kSparseElements: return read_sparse_elements(in);
    case kDistinct: return in.parse_attr(fmt::format("distinct[{}]<{}>", offset, kept_text(in)));
    case kTypedString:
      spell_string(text, in.string());
      return in.parse_attr(text.append(" : ").append(in.type().text()));
    case kNestedSymbol:
      spell_name(text += '@', read_name(in));
      for (const Attr nested : in.attrs()) spell(text += "::", nested);
      return in.parse_attr(text);
    default: return read_coded(in, {}, kDialect, code);
  }
}

// Such as `2x?x[4]xf32`.
std::string read_shape_text(Decoder& in, std::string_view scalable = {}) {
  std::string text;
  const Dims dims = in.signed_varints();
  for (size_t d = 0; d < dims.size(); ++d) {
    const std::string size = dims[d] == kDynamic ? "?" : std::to_string(dims[d]);
    text += d < scalable.size() && scalable[d] ? fmt::format("[{}]x", size) : size + "x";
  }
  return text.append(in.type().text());
}

Type read_memref(Decoder& in, bool is_ranked, bool in_space) {
  const std::string space = in_space ? ", " + to_string(in.attr()) : "";
  if (!is_ranked) return in.context().opaque_type(fmt::format("memref<*x{}{}>", in.type().text(), space));
  const std::string shape = read_shape_text(in), layout = to_string(in.attr());
  // The default layout maps each index to itself, and is not written in text.
  const std::string_view indices = std::string_view(layout).substr(std::min(layout.find('('), layout.size()));
  const bool is_default = layout == fmt::format("affine_map<{0} -> {0}>", indices.substr(0, indices.find(')') + 1));
  return in.parse_type(fmt::format("memref<{}{}{}>", shape, is_default ? "" : ", " + layout, space));
}

Type read_type(Decoder& in) {
  Context& context = in.context();
  switch (const uint64_t code = in.varint()) {
    case kIntegerType: {
      const uint64_t both = in.varint();
      return in.parse_type(fmt::format("{}{}", kSignedness[both & 3], both >> 2));
    }
    case kIndex: return context.index_type();
    case kFunction: return read_function(in);
    case kBF16:
    case kF16:
    case kF32:
    case kF64: return context.scalar_type(kWideFloats[code - kBF16]);
    case kF80: return context.opaque_type("f80");
    case kF128: return context.opaque_type("f128");
    case kNone: return context.opaque_type("none");
    case kComplex: return read_complex(in);
    case kTensor: return read_shaped(in, TypeKind::kTensor);
    case kEncodedTensor: return read_shaped(in, TypeKind::kTensor, in.attr());
    case kUnrankedTensor: return read_shaped(in, TypeKind::kUnranked);
    case kTuple: return context.tuple_type(in.types());
    case kMemRef:
    case kMemRefInSpace: return read_memref(in, true, code == kMemRefInSpace);
    case kUnrankedMemRef:
    case kUnrankedMemRefInSpace: return read_memref(in, false, code == kUnrankedMemRefInSpace);
    case kVector:
    case kScalableVector:
      return in.parse_type(fmt::format("vector<{}>", read_shape_text(in, code == kVector ? "" : in.blob())));
    default:
      if (code - kFirstNarrowFloat >= std::size(kNarrowFloats)) return unknown_type(in, kDialect, code);
      return context.scalar_type(kNarrowFloats[code - kFirstNarrowFloat]);
  }
}

const OpLayout* find_builtin_op(std::string_view dialect, std::string_view name) {
  static const OpLayout cast{.name = std::string(kCastName)};
  return name == kCastName ? &cast : find_plain_op(dialect, name);
}

Ref write_dense_array(Spelling& spelling, Attr value) {
  const size_t width = byte_width(value.type().element_type());
  std::string bytes;
  for (const int64_t& item : value.dims()) bytes.append(reinterpret_cast<const char*>(&item), width);
  Entry entry = attr_entry(spelling.out, kDenseArray);
  entry.ref(spelling.type(value.type())).varint(value.dims().size());
  return entry.blob(spelling.out.keep(std::move(bytes))).finish();
}

Ref write_elements(Spelling& spelling, Attr value) {
  const bool is_resource = value.is_elided() || !value.text().empty();
  Entry entry = attr_entry(spelling.out, is_resource ? kResource : kElements);
  entry.ref(spelling.type(value.type()));
  if (!is_resource)
    return entry.blob(elements_blob(spelling.out, value.stored(), product(value.type().dims()))).finish();
  const auto blob = value.is_elided() ? std::nullopt : std::optional(as_text(value.stored()));
  const size_t alignment = byte_width(real_type(value.type().element_type()));
  return entry.resource(value.text().empty() ? "__elided__" : value.text(), blob, alignment).finish();
}

Ref write_attr(Spelling& spelling, Attr value) {
  Encoder& out = spelling.out;
  switch (value.kind()) {
    case AttrKind::kUnit: return attr_entry(out, kUnit).finish();
    case AttrKind::kString: return write_string(out, value.text());
    case AttrKind::kSymbol: return attr_entry(out, kSymbol).ref(write_string(out, value.text())).finish();
    case AttrKind::kType: return attr_entry(out, kTypeAttr).ref(spelling.type(value.type())).finish();
    case AttrKind::kDenseArray: return write_dense_array(spelling, value);
    case AttrKind::kElements: return write_elements(spelling, value);
    case AttrKind::kInteger:
    case AttrKind::kFloat: {
      Entry entry = attr_entry(out, value.is(AttrKind::kFloat) ? kFloat : kInteger);
      return write_number(spelling, entry, value).finish();
    }
    case AttrKind::kArray:
    case AttrKind::kDictionary: {
      const bool is_array = value.is(AttrKind::kArray);
      Entry entry = attr_entry(out, is_array ? kArray : kDictionary);
      entry.varint(is_array ? value.items().size() : value.size());
      for (const Attr item : value.items()) entry.ref(spelling.attr(item));
      return entry.finish();
    }
    default: return Ref::kNone;
  }
}

Ref write_type(Spelling& spelling, Type value) {
  Encoder& out = spelling.out;
  switch (value.kind()) {
    case TypeKind::kScalar: return write_scalar_type(out, value.element_type());
    case TypeKind::kIndex: return type_entry(out, kIndex).finish();
    case TypeKind::kUnranked: return type_entry(out, kUnrankedTensor).ref(spelling.type(value.element())).finish();
    case TypeKind::kTensor: {
      if (!value.encoding().empty()) return Ref::kNone;
      Entry entry = type_entry(out, value.bounds().empty() ? kTensor : kEncodedTensor);
      if (!value.bounds().empty()) entry.ref(write_bounds(out, value.bounds()));
      return entry.signed_varints(value.dims()).ref(spelling.type(value.element())).finish();
    }
    case TypeKind::kTuple:
    case TypeKind::kFunction: {
      Entry entry = type_entry(out, value.is_tuple() ? kTuple : kFunction);
      if (!value.is_tuple()) spelling.types(entry, value.inputs());
      spelling.types(entry, value.results());
      return entry.finish();
    }
    default: return Ref::kNone;
  }
}

}  // namespace

constexpr Codec kBuiltinCodec{kDialect, read_attr, read_type, find_builtin_op, write_attr, write_type};

Ref write_string(Encoder& out, std::string_view text) { return attr_entry(out, kString).string(text).finish(); }

Ref write_scalar_type(Encoder& out, ElementType type) {
  if (is_complex(type)) return type_entry(out, kComplex).ref(write_scalar_type(out, real_type(type))).finish();
  if (!is_float(type))
    return type_entry(out, kIntegerType).varint(bit_width(type) << 2 | is_unsigned(type) << 1).finish();
  const auto* wide = std::ranges::find(kWideFloats, type);
  if (wide == std::end(kWideFloats)) return write_text(out, Table::kTypes, name(type));
  return type_entry(out, static_cast<TypeCode>(kBF16 + (wide - kWideFloats))).finish();
}

Ref write_dictionary(Encoder& out, std::span<const PlainSpelling::Named> sorted) {
  Entry entry = attr_entry(out, kDictionary);
  entry.varint(sorted.size());
  for (const auto& [name, value] : sorted) entry.ref(write_string(out, name)).ref(value);
  return entry.finish();
}

Ref write_text(Encoder& out, Table table, std::string_view text) {
  const bool has_dialect = text.starts_with('#') || text.starts_with('!');
  return Entry(out, table, has_dialect ? text.substr(1, text.find_first_of(".<") - 1) : kDialect).text(text).finish();
}

Entry location_entry(Encoder& out, Attr location, std::span<const Ref> children, bool ranges) {
  switch (location ? location.kind() : AttrKind::kUnknownLoc) {
    case AttrKind::kFileLoc: {
      Dims numbers(location.dims());
      if (!ranges) numbers.resize(2);
      Entry entry = attr_entry(out, numbers.size() == 2 ? kFileLoc : kRangeLoc);
      entry.ref(write_string(out, location.text()));
      if (numbers.size() != 2) entry.varint(numbers.size());
      for (const int64_t number : numbers) entry.varint(number);
      return entry;
    }
    case AttrKind::kNameLoc:
      return attr_entry(out, kNameLoc)
          .ref(write_string(out, location.text()))
          .ref(children.empty() ? attr_entry(out, kUnknownLoc).finish() : children[0]);
    case AttrKind::kCallLoc: return attr_entry(out, kCallLoc).ref(children[0]).ref(children[1]);
    case AttrKind::kFusedLoc: {
      const Ref metadata = children[0];
      Entry entry = attr_entry(out, metadata == Ref::kNone ? kFusedLoc : kFusedLocWithMetadata);
      entry.varint(children.size() - 1);
      for (const Ref child : children.subspan(1)) entry.ref(child);
      return metadata == Ref::kNone ? entry : entry.ref(metadata);
    }
    default: return attr_entry(out, kUnknownLoc);
  }
}

}  // namespace canter::stablehlo::bytecode
