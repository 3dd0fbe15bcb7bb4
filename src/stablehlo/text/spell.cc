#include "stablehlo/text/spell.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/float_mode.h"
#include "stablehlo/text/conv_layout.h"
#include "stablehlo/text/print.h"
#include "stablehlo/text/scanner.h"

namespace canter::stablehlo {
namespace {

// Longer constants are written in hex, as MLIR does.
constexpr int64_t kMaxListedElements = 100;

template <typename Items, typename Write>
void spell_each(std::string& out, const Items& items, Write write) {
  const char* separator = "";
  for (const auto& item : items) {
    out += std::exchange(separator, ", ");
    write(item);
  }
}

void spell_size(std::string& out, int64_t size) {
  if (size == kDynamic) {
    out += '?';
  } else {
    spell_integer(out, size);
  }
}

// Seven digits if they read back as the same bits, or else as few more as do.
void spell_float(std::string& out, Scalar value) {
  const DefaultFloatMode float_mode;
  const double real = value.to_double();
  if (!std::isfinite(real)) {
    out += fmt::format("0x{:0{}X}", value.bits >> unwritten_bits(value.type), ceil_div(bit_width(value.type), 4));
    return;
  }
  char text[32];
  for (int digits = 6;; ++digits) {
    char* end = std::to_chars(text, std::end(text), real, std::chars_format::scientific, digits).ptr;
    double back = 0;
    std::from_chars(text, end, back);
    if (digits == 16 || Scalar::from_double(value.type, back) == value) {
      out.append(text, end);
      return;
    }
  }
}

void spell_scalar(std::string& out, Scalar value) {
  if (is_complex(value.type)) {
    out += '(';
    spell_float(out, value.real());
    out += ", ";
    spell_float(out, value.imag());
    out += ')';
  } else if (is_float(value.type)) {
    spell_float(out, value);
  } else {
    out += to_string(value);
  }
}

void spell_quantized(std::string& out, const Quantization& q) {
  out += fmt::format("!quant.uniform<{}{}", is_signed(q.storage) ? 'i' : 'u', bit_width(q.storage));
  if (q.min != Scalar::lowest(q.storage).to_int() || q.max != Scalar::highest(q.storage).to_int()) {
    out += fmt::format("<{}:{}>", q.min, q.max);
  }
  out += fmt::format(":{}{}", name(q.expressed), q.per_axis() ? fmt::format(":{}, {{", q.axis) : ", ");
  for (size_t i = 0; i < q.scales.size(); ++i) {
    if (i > 0) out += ',';
    spell_float(out, Scalar::from_double(ElementType::kF64, q.scales[i]));
    if (q.zero_points[i] != 0) out += fmt::format(":{}", q.zero_points[i]);
  }
  out += q.per_axis() ? "}>" : ">";
}

void spell_shaped(std::string& out, Type type) {
  out += type.kind() == TypeKind::kBuffer ? "memref<" : type.is_tensor() ? "tensor<" : "tensor<*x";
  for (const int64_t size : type.dims()) {
    spell_size(out, size);
    out += 'x';
  }
  out += type.element().text();
  if (!type.bounds().empty()) {
    out += ", #stablehlo.bounds<";
    spell_each(out, type.bounds(), [&](int64_t bound) { spell_size(out, bound); });
    out += '>';
  } else if (!type.encoding().empty()) {
    out.append(", ").append(type.encoding());
  }
  out += '>';
}

void spell_tensor(std::string& out, const Tensor& tensor) {
  // Readers disagree on how booleans and tf32 are laid out in hex.
  if (tensor.count() > kMaxListedElements && !is_bool(tensor.type()) && tensor.type() != ElementType::kTF32) {
    out += "\"0x";
    spell_hex(out, tensor.bytes());
    out += '"';
    return;
  }
  spell_nested(out, tensor.dims(), [&](int64_t i) { spell_scalar(out, tensor.get(i)); });
}

void spell_elements(std::string& out, Attr attr, std::vector<Attr>* resources) {
  if (attr.is_elided() || !attr.text().empty()) {
    out += "dense_resource<";
    spell_name(out, attr.text().empty() ? "__elided__" : attr.text());
    if (resources && !attr.is_elided()) resources->push_back(attr);
  } else {
    out += "dense<";
    if (attr.stored().is_splat()) {
      spell_scalar(out, attr.stored().get(0));
    } else {
      spell_tensor(out, attr.stored());
    }
  }
  out.append("> : ").append(attr.type().text());
}

void spell_dense_array(std::string& out, Attr attr) {
  const ElementType type = attr.type().element_type();
  out.append("array<").append(attr.type().text()).append(attr.dims().empty() ? "" : ": ");
  spell_each(out, attr.dims(), [&](int64_t value) {
    spell_scalar(out, is_float(type) ? Scalar{type, static_cast<uint64_t>(value)} : Scalar::from_int(type, value));
  });
  out += '>';
}

void spell_struct_body(std::string& out, Attr attr, std::vector<Attr>* resources) {
  const StructDef& def = attr.struct_def();
  if (def.spell) return def.spell(out, attr);
  if (&def == &kSubAxisInfo) {
    out += fmt::format("({}){}", attr.items()[0].integer(), attr.items()[1].integer());
    return;
  }
  out += '<';
  const bool is_conv = &def == &kConvDimensions;
  if (!is_conv || !spell_conv_layout(out, attr)) {
    const char* separator = is_conv ? "raw " : "";
    for (size_t i = 0; i < def.fields.size(); ++i) {
      const AttrDef& field = def.fields[i];
      const Attr value = attr.items()[i];
      const bool is_default = field.presence == Presence::kDefaulted && value.integer() == 0 && value.dims().empty();
      if (!value || (is_default && !is_conv)) continue;
      out.append(std::exchange(separator, ", ")).append(field.name).append(" = ");
      if (field.form == AttrForm::kAny || field.form == AttrForm::kEnum) {
        spell(out, value, resources);
      } else {
        spell_short(out, value, resources);
      }
    }
  }
  out += '>';
}

void spell_struct(std::string& out, Attr attr, std::vector<Attr>* resources) {
  const StructDef& def = attr.struct_def();
  const size_t dot = out.size() + 1 + def.name.find('.');
  const size_t body = out.append("#").append(def.name).size();
  spell_struct_body(out, attr, resources);
  if (!def.name_inside) return;
  out[dot] = '<';
  if (starts_word(out[body])) out.insert(body, " ");
  out += '>';
}

}  // namespace

std::string spell(Type type) {
  std::string out;
  const auto members = [&](std::string_view open, TypesView types, std::string_view close) {
    out += open;
    spell_each(out, types, [&](Type member) { out += member.text(); });
    out += close;
  };
  switch (type.kind()) {
    case TypeKind::kScalar: return std::string(name(type.element_type()));
    case TypeKind::kIndex: return "index";
    case TypeKind::kToken: return "!stablehlo.token";
    case TypeKind::kOpaque: return std::string(type.text());
    case TypeKind::kQuantized: spell_quantized(out, *type.quantization()); break;
    case TypeKind::kTensor:
    case TypeKind::kUnranked:
    case TypeKind::kBuffer: spell_shaped(out, type); break;
    case TypeKind::kTuple: members("tuple<", type.members(), ">"); break;
    case TypeKind::kFuture: members("!stablehlo.future<", type.members(), ">"); break;
    case TypeKind::kFunction: {
      const bool bare = type.results().size() == 1 && type.results()[0].kind() != TypeKind::kFunction;
      members("(", type.inputs(), ") -> ");
      members(bare ? "" : "(", type.results(), bare ? "" : ")");
      break;
    }
  }
  return out;
}

void spell(std::string& out, Attr attr, std::vector<Attr>* resources) {
  switch (attr.kind()) {
    case AttrKind::kUnit: out += "unit"; break;
    case AttrKind::kInteger:
    case AttrKind::kFloat:
      spell_scalar(out, attr.scalar());
      if (!is_bool(attr.type().element_type())) out.append(" : ").append(attr.type().text());
      break;
    case AttrKind::kComplex:
      out += fmt::format("#complex.number<:{} ", name(attr.scalar().real().type));
      spell_float(out, attr.scalar().real());
      out += ", ";
      spell_float(out, attr.scalar().imag());
      out.append("> : ").append(attr.type().text());
      break;
    case AttrKind::kString: spell_string(out, attr.text()); break;
    case AttrKind::kSymbol: spell_name(out += '@', attr.text()); break;
    case AttrKind::kType: out += attr.type().text(); break;
    case AttrKind::kArray:
      spell_each(out += '[', attr.items(), [&](Attr item) { spell(out, item, resources); });
      out += ']';
      break;
    case AttrKind::kDictionary:
      out += '{';
      for (size_t i = 0; i < attr.size(); ++i) spell_entry(out += i == 0 ? "" : ", ", attr.entry(i), resources);
      out += '}';
      break;
    case AttrKind::kDenseArray: spell_dense_array(out, attr); break;
    case AttrKind::kElements: spell_elements(out, attr, resources); break;
    case AttrKind::kEnum: {
      const EnumDef& def = attr.enum_def();
      out += &def == &kResultAccuracyMode ? fmt::format("#{}.{}<{}>", def.dialect, def.name, attr.text())
                                          : fmt::format("#{}<{} {}>", def.dialect, def.name, attr.text());
      break;
    }
    case AttrKind::kStruct: spell_struct(out, attr, resources); break;
    case AttrKind::kOpaque: out += attr.text(); break;
    default: LocationSpeller().spell(out += "loc(", attr); out += ')';
  }
}

void spell_short(std::string& out, Attr attr, std::vector<Attr>* resources) {
  switch (attr.kind()) {
    case AttrKind::kInteger:
    case AttrKind::kFloat: spell_scalar(out, attr.scalar()); break;
    case AttrKind::kDenseArray: spell_list(out, attr.dims()); break;
    case AttrKind::kEnum: out += attr.text(); break;
    case AttrKind::kStruct: spell_struct_body(out, attr, resources); break;
    case AttrKind::kArray:
      spell_each(out += '[', attr.items(), [&](Attr item) { spell_short(out, item, resources); });
      out += ']';
      break;
    default: spell(out, attr, resources);
  }
}

void spell_entry(std::string& out, NamedAttr entry, std::vector<Attr>* resources) {
  spell_name(out, entry.name);
  if (!entry.value.is(AttrKind::kUnit)) spell(out += " = ", entry.value, resources);
}

void LocationSpeller::spell(std::string& out, Attr location) {
  const auto items = location.items();
  switch (location.kind()) {
    case AttrKind::kFileLoc: {
      spell_string(out, location.text());
      const DimsView numbers = location.dims();
      for (size_t i = 0; i < numbers.size(); ++i) {
        spell_integer(out += i != 2 ? ":" : numbers.size() == 3 ? " to :" : " to ", numbers[i]);
      }
      break;
    }
    case AttrKind::kNameLoc:
      spell_string(out, location.text());
      if (items.empty()) break;
      child(out += '(', items[0]);
      out += ')';
      break;
    case AttrKind::kCallLoc:
      child(out += "callsite(", items[0]);
      child(out += " at ", items[1]);
      out += ')';
      break;
    case AttrKind::kFusedLoc:
      out += "fused";
      if (items[0]) out.append("<").append(to_string(items[0])).append(">");
      spell_each(out += '[', items.subspan(1), [&](Attr item) { child(out, item); });
      out += ']';
      break;
    default: out += "unknown";
  }
}

void spell_integer(std::string& out, int64_t value) {
  char text[24];
  out.append(text, std::to_chars(text, std::end(text), value).ptr);
}

void spell_list(std::string& out, DimsView values) {
  spell_each(out += '[', values, [&](int64_t value) { spell_integer(out, value); });
  out += ']';
}

void spell_string(std::string& out, std::string_view text) {
  out += '"';
  for (const char& c : text) {
    if (c == '\\') {
      out += "\\\\";
    } else if (c >= ' ' && c <= '~' && c != '"') {
      out += c;
    } else {
      spell_hex(out += '\\', std::as_bytes(std::span(&c, 1)));
    }
  }
  out += '"';
}

void spell_name(std::string& out, std::string_view name) {
  if (!name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word)) {
    out += name;
  } else {
    spell_string(out, name);
  }
}

void spell_nested(std::string& out, DimsView dims, const std::function<void(int64_t)>& element) {
  Dims index(dims.size());
  const auto zeros = [&] {
    const auto last = std::reverse_iterator(index.end());
    return std::find_if(last, std::reverse_iterator(index.begin()), std::identity()) - last;
  };
  for (int64_t i = 0, count = product(dims); i < count; ++i) {
    out.append(i == 0 ? "" : ", ").append(zeros(), '[');
    element(i);
    next_index(index, dims);
    out.append(zeros(), ']');
  }
}

void spell_hex(std::string& out, std::span<const std::byte> bytes) {
  constexpr char kDigits[] = "0123456789ABCDEF";
  out.resize(out.size() + 2 * bytes.size());
  char* next = out.data() + out.size() - 2 * bytes.size();
  for (const std::byte byte : bytes) {
    *next++ = kDigits[static_cast<int>(byte) >> 4];
    *next++ = kDigits[static_cast<int>(byte) & 15];
  }
}

std::string to_string(Attr attr) {
  std::string text;
  spell(text, attr);
  return text;
}

}  // namespace canter::stablehlo
