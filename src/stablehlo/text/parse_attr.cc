#include <algorithm>

#include "stablehlo/sdy_attrs.h"
#include "stablehlo/text/attr_parser.h"
#include "stablehlo/text/conv_layout.h"

namespace canter::stablehlo {
namespace {

template <typename Items, typename Name>
std::string name_list(const Items& items, Name name) {
  std::string text;
  for (const auto& item : items) {
    if (!name(item).empty()) text.append(text.empty() ? "" : ", ").append(name(item));
  }
  return text;
}

}  // namespace

AttrParser::Nested::Nested(AttrParser& parser) : parser_(parser) {
  parser.deepest_ = std::max(parser.deepest_, ++parser.depth_);
  if (!*this) parser.fail(parser.span_of(parser.rest().substr(0, 1)), "this nests more than {} deep", kMaxDepth);
}

bool AttrParser::alias_definition() {
  const std::string_view name = sigil_name();
  if (name.empty()) return expected("the name of an alias");
  if (aliases_.find(name)) return fail(span_of(name), "{} is defined twice", name);
  if (!expect('=')) return false;
  const char* begin = position();
  Alias alias;
  expansion_ = 0;
  deepest_ = 0;
  const bool ok = name[0] == '!'  ? type(alias.type)
                  : accept("loc") ? expect('(') && location(alias.attr) && expect(')')
                                  : attr(alias.attr);
  if (!ok) return false;
  alias.bytes = expansion_ + text_from(begin).size();
  alias.depth = deepest_;
  aliases_.insert(name, alias);
  return true;
}

Attr AttrParser::find_alias(std::string_view name) const {
  const Alias* alias = aliases_.find(name);
  return alias ? alias->attr : Attr();
}

bool AttrParser::use_alias(std::string_view name, bool limited, Alias& out) {
  const Alias* alias = aliases_.find(name);
  if (!alias) return fail(span_of(name), "{} is not defined", name);
  out = *alias;
  expansion_ = std::min(expansion_ + out.bytes, max_expansion_ + 1);
  deepest_ = std::max(deepest_, std::min(depth_ + out.depth, kMaxDepth + 1));
  if (!limited || (out.bytes <= max_expansion_ && depth_ + out.depth <= kMaxDepth)) return true;
  return fail(span_of(name),
              "{} stands for a value that is too large or nests too deep: the limits are {} bytes and {} levels", name,
              max_expansion_, kMaxDepth);
}

bool AttrParser::attr(Attr& out) {
  const Nested nested(*this);
  if (!nested) return false;
  const char* begin = position();
  std::string_view text;
  switch (peek()) {
    case '"':
      if (!string(text)) return false;
      out = context_.string(text);
      return peek() != ':' || opaque_attr(begin, out);
    case '@':
      if (!symbol(text)) return false;
      out = context_.symbol(text);
      while (accept("::")) {
        if (!symbol(text)) return false;
        out = context_.opaque(text_from(begin));
      }
      return true;
    case '[': {
      SmallVector<Attr, 8> items;
      const auto item = [&] {
        items.push_back({});
        return attr(items.back());
      };
      if (!list('[', ']', item)) return false;
      out = context_.array(items);
      return true;
    }
    case '{': return dictionary(out);
    case '#': return dialect_attr(out);
    default:
      if (is_digit(peek()) || peek() == '-' || at_word("true") || at_word("false")) return number_attr(out);
      return word_attr(out);
  }
}

// The text from `begin`, and the type that may follow it.
bool AttrParser::opaque_attr(const char* begin, Attr& out) {
  const std::string_view text = text_from(begin);
  Type suffix;
  if (accept(':') && !type(suffix)) return false;
  out = context_.opaque(suffix ? fmt::format("{} : {}", text, suffix.text()) : text);
  return true;
}

bool AttrParser::number_attr(Attr& out) {
  const char* begin = position();
  Literal number;
  if (!literal(number)) return false;
  const std::string_view text = text_from(begin);
  Type declared = context_.scalar_type(number.kind == Literal::Kind::kBool    ? ElementType::kBool
                                       : number.kind == Literal::Kind::kFloat ? ElementType::kF64
                                                                              : ElementType::kI64);
  if (accept(':') && !type(declared)) return false;
  if (declared.kind() == TypeKind::kOpaque) {
    out = context_.opaque(fmt::format("{} : {}", text, declared.text()));
    return true;
  }
  if ((declared.kind() != TypeKind::kScalar && declared.kind() != TypeKind::kIndex) ||
      is_complex(declared.element_type())) {
    return fail(span_from(begin), "the number {} cannot have the type {}", text, declared.text());
  }
  Scalar value;
  if (!to_scalar(number, declared.element_type(), value)) return false;
  out = is_float(value.type) ? context_.number(value) : context_.integer(value.to_int(), declared);
  return true;
}

bool AttrParser::word_attr(Attr& out) {
  const char* begin = position();
  if (accept("dense")) return dense_elements(begin, out);
  if (accept("dense_resource")) return dense_resource(begin, out);
  if (accept("array")) return dense_array(out);
  if (accept("loc")) return expect('(') && location(true, out) && expect(')');
  if (accept("unit")) {
    out = context_.unit();
    return true;
  }
  if (accept("distinct")) return skip_brackets() && skip_brackets() && opaque_attr(begin, out);
  if (accept("affine_map") || accept("affine_set") || accept("sparse") || accept("strided")) {
    return skip_brackets() && opaque_attr(begin, out);
  }
  if (!starts_word(peek()) && peek() != '!' && peek() != '(') return expected("an attribute");
  Type value;
  if (!type(value)) return false;
  out = context_.type_attr(value);
  return true;
}

bool AttrParser::dense_array(Attr& out) {
  Type element;
  if (!expect('<')) return false;
  const char* begin = position();
  if (!type(element)) return false;
  if (element.kind() != TypeKind::kScalar || is_complex(element.element_type())) {
    return fail(span_from(begin), "an array holds integers or floats, not {}", element.text());
  }
  Dims values;
  const auto item = [&] {
    Scalar value;
    if (!this->element(element.element_type(), value)) return false;
    values.push_back(is_float(value.type) ? static_cast<int64_t>(value.bits) : value.to_int());
    return true;
  };
  if (!(accept(':') ? list_until('>', item) : expect('>'))) return false;
  out = context_.dims(values, element.element_type());
  return true;
}

// #complex.number<:f32 1.0, 2.0> : complex<f32>
bool AttrParser::complex_attr(Attr& out) {
  const char* begin = position();
  Type part, whole;
  if (!expect('<') || !expect(':') || !type(part)) return false;
  if (part.kind() != TypeKind::kScalar || !is_complex_part(part.element_type())) {
    return fail(span_from(begin), "a complex number has f16, bf16, f32 or f64 parts, not {}", part.text());
  }
  Scalar real, imag;
  if (!element(part.element_type(), real) || !expect(',') || !element(part.element_type(), imag)) return false;
  out = context_.number(Scalar::from_parts(real, imag));
  return expect('>') && (!accept(':') || type(whole));
}

bool AttrParser::dialect_attr(Attr& out) {
  const char* begin = position();
  const std::string_view name = sigil_name();
  if (name.empty()) return expected("an attribute");
  const size_t dot = name.find('.');
  const bool has_body = peek() == '<' && position() == name.data() + name.size();
  if (dot == std::string_view::npos && !has_body) {
    Alias alias;
    if (!use_alias(name, true, alias)) return false;
    out = alias.attr;
    return true;
  }
  if (name == "#complex.number") return complex_attr(out);
  std::string_view dialect = name.substr(0, dot).substr(1);
  if (dialect == "mhlo" && has_body) {  // Those that StableHLO shares are read as its own.
    const char* body = position();
    const std::string_view kind = dot == std::string_view::npos && accept('<') ? word() : name.substr(dot + 1);
    seek(body);
    if (find_enum("stablehlo", kind) || find_struct(fmt::format("stablehlo.{}", kind))) dialect = "stablehlo";
  }
  if (dialect == "sdy" && has_body) {
    const char* body = position();
    const bool inside = dot == std::string_view::npos && accept('<');
    const StructDef* def = find_sdy_struct(inside ? fmt::format("sdy.{}", word()) : name.substr(1));
    if (def && def->name_inside == inside) return def->parse(*this, out) && (!inside || expect('>'));
    seek(body);
  }
  const bool is_bounds = name == "#stablehlo.bounds" || name == "#stablehlo.type_extensions";
  if ((dialect != "stablehlo" && dialect != "chlo") || is_bounds) {
    return (!has_body || skip_brackets()) && opaque_attr(begin, out);
  }
  if (dot != std::string_view::npos) return known_attr(dialect, name.substr(dot + 1), span_of(name), out);
  if (!expect('<')) return false;
  const std::string_view inner = word();
  return known_attr(dialect, inner, span_from(begin), out) && expect('>');
}

bool AttrParser::known_attr(std::string_view dialect, std::string_view name, Span span, Attr& out) {
  if (const EnumDef* def = find_enum(dialect, name)) {
    return accept('<') ? enum_case(*def, out) && expect('>') : enum_case(*def, out);
  }
  const StructDef* def = find_struct(fmt::format("{}.{}", dialect, name));
  if (!def) return fail(span, "{} has no attribute '{}'", dialect, name);
  if (def != &kConvDimensions) return structure(*def, out);
  return expect('<') && (accept("raw") ? structure(*def, out) : parse_conv_layout(*this, out) && expect('>'));
}

bool AttrParser::enum_case(const EnumDef& def, Attr& out) {
  const char* begin = position();
  const auto value = def.find(word());
  if (value) {
    out = context_.enum_case(def, *value);
    return true;
  }
  seek(begin);
  return expected(fmt::format("a {}, one of {}", def.name, name_list(def.cases, std::identity())));
}

bool AttrParser::structure(const StructDef& def, Attr& out) {
  if (def.parse) return def.parse(*this, out);
  const char* begin = position();
  SmallVector<Attr, 9> fields(def.fields.size());
  const auto field = [&] {
    if (peek() == '>') return true;  // After a trailing comma.
    const char* at = position();
    const auto found = std::ranges::find(def.fields, word(), &AttrDef::name);
    if (found == def.fields.end()) {
      seek(at);
      expected(fmt::format("a field of #{}", def.name));
      return hint("it has " + name_list(def.fields, [](const AttrDef& f) { return f.name; }));
    }
    Attr& value = fields[found - def.fields.begin()];
    if (value) return fail(span_from(at), "{} is given twice", found->name);
    return expect('=') && short_attr(*found, value);
  };
  if (&def == &kSubAxisInfo) {
    if (!expect('(') || !short_attr(def.fields[0], fields[0]) || !expect(')') ||
        !short_attr(def.fields[1], fields[1])) {
      return false;
    }
  } else if ((&def != &kConvDimensions && !expect('<')) || !list_until('>', field)) {
    return false;
  }
  for (size_t i = 0; i < fields.size(); ++i) {
    const AttrDef& form = def.fields[i];
    if (fields[i] && !conforms(fields[i], form)) {
      return fail(span_from(begin), "{} of #{} must be {}", form.name, def.name, describe(form));
    }
    if (fields[i] || form.presence == Presence::kOptional) continue;
    if (form.presence == Presence::kRequired) return fail(span_from(begin), "#{} lacks {}", def.name, form.name);
    fields[i] = form.form == AttrForm::kDims  ? context_.dims({})
                : form.form == AttrForm::kF64 ? context_.number(Scalar{ElementType::kF64})
                                              : context_.integer(0);
  }
  out = context_.structure(def, fields);
  return true;
}

bool AttrParser::integer_list(Dims& out) {
  return list('[', ']', [&] {
    out.push_back(0);
    return integer(out.back());
  });
}

bool AttrParser::short_attr(const AttrDef& def, Attr& out) { return short_attr(def, def.array_depth, out); }

bool AttrParser::short_attr(const AttrDef& def, int depth, Attr& out) {
  if (peek() == '#') return attr(out);
  if (depth > 0) {
    SmallVector<Attr, 4> items;
    const auto item = [&] {
      items.push_back({});
      return short_attr(def, depth - 1, items.back());
    };
    if (!list('[', ']', item)) return false;
    out = context_.array(items);
    return true;
  }
  const auto number = [&](ElementType type) {
    Scalar value;
    if (!element(type, value)) return false;
    out = context_.number(value);
    return true;
  };
  std::string_view text;
  Dims values;
  switch (def.form) {
    case AttrForm::kBool: return number(ElementType::kBool);
    case AttrForm::kI32: return number(ElementType::kI32);
    case AttrForm::kI64: return number(ElementType::kI64);
    case AttrForm::kU32: return number(ElementType::kU32);
    case AttrForm::kU64: return number(ElementType::kU64);
    case AttrForm::kF32: return number(ElementType::kF32);
    case AttrForm::kF64: return number(ElementType::kF64);
    case AttrForm::kEnum: return enum_case(*def.enum_def, out);
    case AttrForm::kStruct: return structure(*def.struct_def, out);
    case AttrForm::kString:
      if (!string(text)) return false;
      out = context_.string(text);
      return true;
    case AttrForm::kSymbol:
      if (!symbol(text)) return false;
      out = context_.symbol(text);
      return true;
    case AttrForm::kDims:
      if (at_word("dense") || at_word("array")) return attr(out);
      if (!integer_list(values)) return false;
      out = context_.dims(values);
      return true;
    default: return attr(out);
  }
}

bool AttrParser::dictionary(ParsedAttrs& out) {
  const auto entry = [&] {
    const char* begin = position();
    ParsedAttr parsed{word()};
    if (parsed.name.empty()) {
      if (peek() != '"') return expected("the name of an attribute");
      if (!string(parsed.name)) return false;
      parsed.name = context_.string(parsed.name).text();
    }
    if (accept('=')) {
      begin = position();
      if (!attr(parsed.value)) return false;
    } else {
      parsed.value = context_.unit();
    }
    parsed.span = span_from(begin);
    out.push_back(parsed);
    return true;
  };
  if (!list('{', '}', entry)) return false;
  std::ranges::sort(out, [](const ParsedAttr& a, const ParsedAttr& b) {
    return a.name != b.name ? a.name < b.name : a.span.begin < b.span.begin;
  });
  const auto* repeated = std::ranges::adjacent_find(out, {}, &ParsedAttr::name);
  return repeated == out.end() || fail(repeated[1].span, "the attribute {} is given twice", repeated->name);
}

bool AttrParser::dictionary(Attr& out) {
  ParsedAttrs parsed;
  if (!dictionary(parsed)) return false;
  SmallVector<NamedAttr, 6> entries;
  for (const ParsedAttr& entry : parsed) entries.push_back({entry.name, entry.value});
  out = context_.dictionary(entries);
  return true;
}

bool AttrParser::location(Attr& out) { return location(false, out); }

// "file":line, "file":line:column, and ranges that go on with `to :column` or `to line:column`.
bool AttrParser::file_location(Attr file, Attr& out) {
  Dims numbers;
  const auto number = [&] {
    numbers.push_back(0);
    return integer(numbers.back());
  };
  if (!number() || (accept(':') && !number())) return false;
  if (numbers.size() == 2 && accept("to") && !((peek() == ':' || number()) && expect(':') && number())) return false;
  out = context_.location(AttrKind::kFileLoc, file.text(), numbers);
  return true;
}

bool AttrParser::location(bool limited, Attr& out) {
  const Nested nested(*this);
  if (!nested) return false;
  SmallVector<Attr, 4> items;
  const auto item = [&] {
    items.push_back({});
    return location(limited, items.back());
  };
  if (peek() == '#') {
    const std::string_view name = sigil_name();
    if (name.empty()) return expected("a location");
    Alias alias;
    if (!use_alias(name, limited, alias)) return false;
    out = alias.attr;
    return out.is_location() || fail(span_of(name), "{} is not a location", name);
  }
  if (peek() == '"') {
    std::string_view text;
    if (!string(text)) return false;
    const Attr name = context_.string(text);
    if (accept(':')) return file_location(name, out);
    if (accept('(') && !(item() && expect(')'))) return false;
    out = context_.location(AttrKind::kNameLoc, name.text(), {}, items);
  } else if (accept("callsite")) {
    if (!expect('(') || !item() || !expect("at") || !item() || !expect(')')) return false;
    out = context_.location(AttrKind::kCallLoc, {}, {}, items);
  } else if (accept("fused")) {
    items.push_back({});
    if ((accept('<') && !(attr(items[0]) && expect('>'))) || !list('[', ']', item)) return false;
    out = context_.location(AttrKind::kFusedLoc, {}, {}, items);
  } else if (accept("unknown")) {
    out = context_.location(AttrKind::kUnknownLoc);
  } else {
    return expected("a location");
  }
  return true;
}

}  // namespace canter::stablehlo
