#include "stablehlo/bytecode/dialects/values.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/limits.h"
#include "stablehlo/text/print.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo::bytecode {
namespace {

// A smaller constant is worth a copy that aligns it.
constexpr size_t kLargeBytes = 4096;
// The 19 bits of a tf32.
constexpr int64_t kTf32Bytes = 3;
constexpr uint64_t kSignedStorage = 1;
// A splat may stand for more entries than any op can use.
constexpr int64_t kMaxListLength = 1 << 12;

Type harmless_type(Decoder& in) { return in.context().tensor_type(Shape{}); }

double read_double(Decoder& in) { return std::bit_cast<double>(in.bits(64)); }

Scalar from_written(ElementType type, uint64_t bits) {
  const uint64_t mask = bit_width(type) < 64 ? (uint64_t{1} << bit_width(type)) - 1 : ~uint64_t{0};
  return {type, (bits & mask) << unwritten_bits(type)};
}

Tensor unpack_booleans(Decoder& in, const Shape& shape, std::string_view blob) {
  const auto size = std::ssize(blob);
  if (size == 1 && (blob[0] == 0 || blob[0] == '\xFF')) return Tensor::filled({}, Scalar::from_bool(blob[0] != 0));
  if (size == shape.count() || size != ceil_div(shape.count(), 8))
    return to_tensor(in, size == 1 ? Shape{shape.type} : shape, blob);
  Tensor all(shape);
  for (int64_t i = 0; i < shape.count(); ++i) all.data()[i] = static_cast<std::byte>(blob[i / 8] >> (i % 8) & 1);
  return all;
}

Tensor unpack_tf32(Decoder& in, Shape shape, std::string_view blob) {
  if (blob.size() == kTf32Bytes) shape.dims.clear();
  if (std::ssize(blob) != kTf32Bytes * shape.count()) return to_tensor(in, shape, blob);
  Tensor all(shape);
  for (int64_t i = 0; i < shape.count(); ++i) {
    uint64_t bits = 0;
    std::memcpy(&bits, blob.data() + kTf32Bytes * i, kTf32Bytes);
    all.set(i, from_written(shape.type, bits));
  }
  return all;
}

Attr read_field(Decoder& in, const AttrDef& def, char letter) {
  Context& context = in.context();
  switch (letter) {
    case 'i': return context.integer(in.signed_varint());
    case 'l': return context.dims(in.signed_varints());
    case 'f': return context.number(Scalar{ElementType::kF64, in.bits(64)});
    case 'b': return context.boolean(in.byte() != 0);
    case 's': return context.string(in.string());
    case 't': return context.type_attr(in.type());
    case 'A': return context.array(in.attrs());
    case '-': return def.array_depth > 0 ? context.array({}) : context.dims({});
    case '?': return in.optional_attr();
    case 'o': return in.byte() ? in.attr() : Attr();
    case 'v': return in.varint() ? in.attr() : Attr();
    case 'n': return in.byte() ? context.integer(in.signed_varint()) : Attr();
    case 'z': return context.integer(0);
    case 'p': {
      const auto [value, present] = in.flagged();
      return present ? context.integer(static_cast<int64_t>(value)) : Attr();
    }
    default: {
      const Attr value = in.attr();
      return letter == 'y' && value.is(AttrKind::kString) ? context.symbol(value.text()) : value;
    }
  }
}

void write_field(Spelling& spelling, Entry& entry, char letter, Attr value) {
  switch (letter) {
    case 'i': entry.signed_varint(value.integer()); break;
    case 'l': entry.signed_varints(value.dims()); break;
    case 'f': entry.bits(value.scalar().bits, 64); break;
    case 'b': entry.byte(value.integer() != 0); break;
    case 's': entry.string(value.text()); break;
    case 't': entry.ref(spelling.type(value.type())); break;
    case 'A': spelling.attrs(entry, value.items()); break;
    case '-':
    case 'z': break;
    case 'n':
      entry.byte(value ? 1 : 0);
      if (value) entry.signed_varint(value.integer());
      break;
    case '?': entry.optional(value ? spelling.attr(value) : Ref::kNone); break;
    case 'p': entry.varint(value ? static_cast<uint64_t>(value.integer()) << 1 | 1 : 0); break;
    default:
      if (letter == 'o') entry.byte(value ? 1 : 0);
      if (letter == 'v') entry.varint(value ? 1 : 0);
      if (value) entry.ref(spelling.attr(value));
  }
}

bool holds(const Coded& row, Attr value) {
  if (value.is(AttrKind::kEnum)) return &value.enum_def() == row.enum_def;
  if (!value.is(AttrKind::kStruct) || &value.struct_def() != row.struct_def) return false;
  for (size_t i = 0; i < row.layout.size(); ++i) {
    const Attr field = value.items()[i];
    if ((row.layout[i] == '-' && !field.items().empty()) || (row.layout[i] == 'z' && field.integer() != 0))
      return false;
  }
  return true;
}

}  // namespace

Attr read_number(Decoder& in) { return read_number(in, in.type()); }

Attr read_number(Decoder& in, Type type) {
  const ElementType element = type.element_type();
  if ((type.kind() != TypeKind::kScalar && type.kind() != TypeKind::kIndex) || is_complex(element)) {
    in.fail("a number cannot have the type {}", type.text());
    return in.context().unit();
  }
  const Scalar value = from_written(element, in.bits(bit_width(element)));
  return is_float(element) ? in.context().number(value) : in.context().integer(value.to_int(), type);
}

Entry& write_number(Spelling& spelling, Entry& entry, Attr value) {
  const Scalar number = value.scalar();
  return entry.ref(spelling.type(value.type()))
      .bits(number.bits >> unwritten_bits(number.type), bit_width(number.type));
}

Attr read_dictionary(Decoder& in) {
  SmallVector<NamedAttr, 8> entries(in.count());
  for (NamedAttr& entry : entries) entry = {in.attr(AttrKind::kString, "the name of an entry").text(), in.attr()};
  std::ranges::sort(entries, {}, &NamedAttr::name);
  const auto* repeated = std::ranges::adjacent_find(entries, {}, &NamedAttr::name);
  if (repeated != entries.end()) in.fail("the attribute {} is given twice", repeated->name);
  return in.ok() ? in.context().dictionary(entries) : in.context().unit();
}

Type read_elements_type(Decoder& in) {
  const Type type = in.type();
  if (type.is_tensor() && type.is_static() && type.element().kind() != TypeKind::kOpaque) return type;
  in.fail("a constant cannot have the type {}", type.text());
  return harmless_type(in);
}

Tensor to_tensor(Decoder& in, const Shape& shape, std::string_view bytes) {
  if (std::ssize(bytes) != shape.bytes()) {
    in.fail("{} takes {} bytes, not {}", to_string(shape), shape.bytes(), bytes.size());
    return {};
  }
  const int bits = bit_width(shape.type);
  const auto is_clean = [&](char c) { return static_cast<uint8_t>(c) >> bits == 0; };
  const bool clean = bits >= 8 || std::ranges::all_of(bytes, is_clean);
  const bool aligned = reinterpret_cast<uintptr_t>(bytes.data()) % byte_width(shape.type) == 0;
  if (in.input().owner && clean && (aligned || bytes.size() >= kLargeBytes)) {
    return {shape,
            {std::const_pointer_cast<void>(in.input().owner),
             reinterpret_cast<std::byte*>(const_cast<char*>(bytes.data()))}};
  }
  Tensor copy(shape);
  std::ranges::copy(std::as_bytes(std::span(bytes)), copy.data());
  for (std::byte& byte : std::span(copy.data(), clean ? 0 : bytes.size())) {
    byte = bits == 1 ? std::byte{byte != std::byte{0}} : byte & static_cast<std::byte>((1 << bits) - 1);
  }
  return copy;
}

Tensor read_stored(Decoder& in, const Shape& shape) {
  const std::string_view blob = in.blob();
  if (is_bool(shape.type)) return unpack_booleans(in, shape, blob);
  if (shape.type == ElementType::kTF32) return unpack_tf32(in, shape, blob);
  return to_tensor(in, std::ssize(blob) == byte_width(shape.type) ? Shape{shape.type} : shape, blob);
}

Attr read_elements(Decoder& in) {
  const Type type = read_elements_type(in);
  return in.context().elements(type, read_stored(in, type.shape()));
}

Attr as_list(Context& context, const AttrDef& def, Attr value) {
  if ((def.form != AttrForm::kDims && def.form != AttrForm::kFlags) || !value.is(AttrKind::kElements)) return value;
  const ElementType element = def.form == AttrForm::kDims ? ElementType::kI64 : ElementType::kBool;
  const int64_t count = product(value.type().dims());
  if (value.is_elided() || value.type().element_type() != element || count > kMaxListLength) return value;
  Dims list(count);
  for (int64_t i = 0; i < count; ++i) list[i] = value.element(i).to_int();
  return context.dims(list, element);
}

std::string_view as_text(const Tensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.data()), tensor.bytes().size()};
}

std::string_view elements_blob(Encoder& out, const Tensor& stored, int64_t count) {
  const int64_t written = count == 0 && is_bool(stored.type()) ? 0 : stored.is_splat() ? 1 : stored.count();
  if (is_bool(stored.type())) {
    if (written == 1 && count != 1) return {stored.get(0).bits ? "\xFF" : "", 1};
    std::string packed(ceil_div(written, 8), '\0');
    for (int64_t i = 0; i < written; ++i) {
      packed[i / 8] = static_cast<char>(packed[i / 8] | static_cast<int>(stored.data()[i]) << (i % 8));
    }
    return out.keep(std::move(packed));
  }
  if (stored.type() != ElementType::kTF32) return as_text(stored).substr(0, written * byte_width(stored.type()));
  std::string packed;
  for (int64_t i = 0; i < written; ++i) {
    const uint64_t bits = stored.get(i).bits >> unwritten_bits(stored.type());
    packed.append(reinterpret_cast<const char*>(&bits), kTf32Bytes);
  }
  return out.keep(std::move(packed));
}

Type read_shaped(Decoder& in, TypeKind kind, Attr encoding) {
  const Dims dims = kind == TypeKind::kUnranked ? Dims() : in.signed_varints();
  const Type element = in.type();
  const TypeKind inner = element.kind();
  Shape least{element.element_type(), dims};
  std::ranges::replace(least.dims, kDynamic, 1);
  if (inner != TypeKind::kScalar && inner != TypeKind::kIndex && inner != TypeKind::kQuantized &&
      inner != TypeKind::kOpaque) {
    in.fail("{} cannot be the element type of a tensor", element.text());
  } else if (dims.size() > kMaxRank) {
    in.fail("rank {} is above the limit of {}", dims.size(), kMaxRank);
  } else if (!checked_bytes(least)) {
    in.fail("the shape {} has a negative size, or is {}", to_string(dims), kTooLarge);
  }
  if (!in.ok()) return harmless_type(in);
  Context& context = in.context();
  const Type plain = kind == TypeKind::kUnranked ? context.unranked_type(element)
                     : kind == TypeKind::kBuffer ? context.buffer_type(element, dims)
                                                 : context.tensor_type(element, dims);
  if (!encoding) return plain;
  return in.parse_type(fmt::format("{}, {}>", plain.text().substr(0, plain.text().size() - 1), to_string(encoding)));
}

Type read_complex(Decoder& in) { return in.parse_type(fmt::format("complex<{}>", in.type().text())); }

Type read_function(Decoder& in) {
  const Types inputs = in.types(), results = in.types();
  return in.context().function_type(inputs, results);
}

Attr read_bounds(Decoder& in) {
  std::string text;
  for (const int64_t bound : in.signed_varints()) {
    text.append(text.empty() ? "" : ", ").append(bound == kDynamic ? "?" : std::to_string(bound));
  }
  return in.context().opaque(fmt::format("#stablehlo.bounds<{}>", text));
}

Type read_quantized(Decoder& in, bool per_axis) {
  const bool is_signed = (in.varint() & kSignedStorage) != 0;
  const Type storage = in.type(), expressed = in.type();
  Quantization q{.expressed = expressed.element_type()};
  if (per_axis) {
    q.axis = static_cast<int64_t>(in.varint() & INT64_MAX);
  } else {
    q.scales = {read_double(in)};
    q.zero_points = {in.signed_varint()};
  }
  q.min = in.signed_varint();
  q.max = in.signed_varint();
  if (per_axis) {
    q.scales.resize(in.count());
    for (double& scale : q.scales) scale = read_double(in);
    const Dims zero_points = in.signed_varints();
    q.zero_points.assign(zero_points.begin(), zero_points.end());
  }
  const auto stored = integer_type(bit_width(storage.element_type()), is_signed);
  if (storage.kind() != TypeKind::kScalar || !is_integer(storage.element_type()) || !stored ||
      expressed.kind() != TypeKind::kScalar) {
    in.fail("a quantized type cannot store {} as {}", expressed.text(), storage.text());
  } else if (q.scales.size() != q.zero_points.size()) {
    in.fail("a quantized type has {} scales but {} zero points", q.scales.size(), q.zero_points.size());
  }
  if (!in.ok() || !stored) return harmless_type(in);
  q.storage = *stored;
  // The parser holds the spec's constraints.
  return in.parse_type(in.context().quantized_type(q).text());
}

Entry& write_quantized(Entry& entry, const Quantization& q, Ref storage, Ref expressed) {
  entry.varint(is_signed(q.storage) ? kSignedStorage : 0).ref(storage).ref(expressed);
  if (!q.per_axis()) {
    entry.bits(std::bit_cast<uint64_t>(q.scales[0]), 64).signed_varint(q.zero_points[0]);
    return entry.signed_varint(q.min).signed_varint(q.max);
  }
  entry.varint(q.axis).signed_varint(q.min).signed_varint(q.max).varint(q.scales.size());
  for (const double scale : q.scales) entry.bits(std::bit_cast<uint64_t>(scale), 64);
  return entry.signed_varints(q.zero_points);
}

Attr read_coded(Decoder& in, std::span<const Coded> table, std::string_view dialect, uint64_t code) {
  const auto row = std::ranges::find(table, code, &Coded::code);
  if (row == table.end()) {
    in.fail("{} has no attribute with the code {}", dialect, code);
  } else if (const EnumDef* def = row->enum_def) {
    const uint64_t value = in.varint();
    if (value < def->cases.size() && !def->cases[value].empty()) {
      return in.context().enum_case(*def, static_cast<int64_t>(value));
    }
    in.fail("{} is not a {}", value, def->name);
  } else {
    SmallVector<Attr, 9> fields;
    for (const AttrDef& field : row->struct_def->fields) {
      fields.push_back(read_field(in, field, row->layout[fields.size()]));
      if (fields.back() && !conforms(fields.back(), field)) {
        in.fail("{} of #{} must be {}", field.name, row->struct_def->name, describe(field));
      }
    }
    if (in.ok()) return in.context().structure(*row->struct_def, fields);
  }
  return in.context().unit();
}

Ref write_coded(Spelling& spelling, std::span<const Coded> table, std::string_view dialect, Attr value) {
  const auto row = std::ranges::find_if(table, [&](const Coded& candidate) { return holds(candidate, value); });
  if (row == table.end()) return Ref::kNone;
  Entry entry(spelling.out, Table::kAttrs, dialect, row->code);
  if (row->enum_def) entry.varint(value.integer());
  for (size_t i = 0; i < row->layout.size(); ++i) write_field(spelling, entry, row->layout[i], value.items()[i]);
  return entry.finish();
}

Type unknown_type(Decoder& in, std::string_view dialect, uint64_t code) {
  in.fail("{} has no type with the code {}", dialect, code);
  return harmless_type(in);
}

}  // namespace canter::stablehlo::bytecode
