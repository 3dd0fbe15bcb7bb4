#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/limits.h"
#include "base/narrow_float.h"
#include "stablehlo/text/attr_parser.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo {
namespace {

// A guess at the text of the type that starts `text`: up to the first '>' and those that directly follow it.
std::string_view bracketed_prefix(std::string_view text) {
  constexpr size_t kLongest = 160;
  size_t end = text.substr(0, kLongest).find('>') + 1;
  while (end > 0 && end < text.size() && text[end] == '>') ++end;
  return text.substr(0, end);
}

// Types that MLIR has and StableHLO does not compute with.
bool is_other_builtin(std::string_view name) {
  const size_t prefix = name.starts_with("si") || name.starts_with("ui") ? 2 : name.starts_with('i') ? 1 : 0;
  const bool is_integer = prefix > 0 && name.size() > prefix && std::ranges::all_of(name.substr(prefix), is_digit);
  return is_integer || name == "f80" || name == "f128" || name == "none";
}

double least_value(ElementType type) {
  if (type == ElementType::kF8E8M0FNU) return Scalar{type, 0}.to_double();
  return std::ldexp(1, 1 - info(type).bias - info(type).mantissa_bits);
}

double largest_value(ElementType type) {
  if (type == ElementType::kF64) return std::numeric_limits<double>::max();
  if (type == ElementType::kF32) return std::numeric_limits<float>::max();
  return decode_narrow_float(type, largest_finite_bits(type));
}

}  // namespace

bool AttrParser::type(Type& out) {
  if (at("tensor<")) return tensor_type(out);
  const Nested nested(*this);
  if (!nested) return false;
  if (peek() == '!') return dialect_type(out);
  if (peek() != '(') return builtin_type(out);
  Types inputs, results;
  if (!signature(inputs, results)) return false;
  out = context_.function_type(inputs, results);
  return true;
}

bool AttrParser::type_list(Types& out) {
  do {
    Type item;
    if (!type(item)) return false;
    out.push_back(item);
  } while (accept(','));
  return true;
}

// Like types, whole signatures recur. One usually runs to the end of its line, or to the location there.
bool AttrParser::signature(Types& inputs, Types& results) {
  constexpr size_t kLongest = 256;
  std::string_view text = rest().substr(0, rest().substr(0, kLongest).find('\n') + 1);
  while (!text.empty() && text.back() != '>') text.remove_suffix(1);
  const Signature* known = signatures_.find(text);
  if (known) {
    const TypesView types = TypesView(signature_types_).subspan(known->begin);
    inputs.append(types.first(known->inputs));
    results.append(types.subspan(known->inputs, known->results));
    advance(text.size());
    return true;
  }
  const char* begin = position();
  if (!new_signature(inputs, results)) return false;
  if (text_from(begin).size() != text.size()) return true;
  signatures_.insert(text, {static_cast<uint32_t>(signature_types_.size()), static_cast<uint32_t>(inputs.size()),
                            static_cast<uint32_t>(results.size())});
  signature_types_.insert(signature_types_.end(), inputs.begin(), inputs.end());
  signature_types_.insert(signature_types_.end(), results.begin(), results.end());
  return true;
}

bool AttrParser::new_signature(Types& inputs, Types& results) {
  const auto parenthesized = [&](Types& types) { return accept(')') || (type_list(types) && expect(')')); };
  if (!accept('(')) return expected("a signature, such as (tensor<f32>) -> tensor<f32>");
  if (!parenthesized(inputs) || !expect("->")) return false;
  if (accept('(')) return parenthesized(results);
  results.push_back({});
  return type(results.back());
}

// Programs spell the same few types over and over, so a type is looked up by its text before it is read.
bool AttrParser::tensor_type(Type& out) {
  const std::string_view text = bracketed_prefix(rest());
  if (const Type* known = tensor_types_.find(text)) {
    out = *known;
    advance(text.size());
    return true;
  }
  const char* begin = position();
  const Nested nested(*this);
  if (!nested || !accept("tensor") || !shaped_type(false, out)) return false;
  if (text_from(begin) == text) tensor_types_.insert(text, out);
  return true;
}

bool AttrParser::shape(Dims& dims) {
  while (is_digit(peek()) || peek() == '?') {
    int64_t size = kDynamic;
    if (!accept('?')) {
      const auto [end, problem] = std::from_chars(position(), position() + rest().size(), size);
      if (problem != std::errc()) return fail(span_of({position(), end}), "a size must be below 2^63");
      seek(end);
    }
    dims.push_back(size);
    if (!expect('x')) return false;
  }
  if (peek() != '-') return true;
  fail(span_of(rest().substr(0, 2)), "a size cannot be negative");
  return hint("write ? for a size that is not known");
}

bool AttrParser::bounds(DimsView dims, Dims& out) {
  const char* begin = position();
  const auto bound = [&] {
    out.push_back(kDynamic);
    return accept('?') || integer(out.back());
  };
  if (sigil_name() == "#stablehlo.bounds") {
    if (!list('<', '>', bound)) return false;
  } else if (!expect('<') || !expect("bounds") || !expect('=') || !list('[', ']', bound) || !expect('>')) {
    return false;
  }
  if (out.size() != dims.size()) {
    return fail(span_from(begin), "a tensor of rank {} needs as many bounds, not {}", dims.size(), out.size());
  }
  for (size_t d = 0; d < dims.size(); ++d) {
    if (out[d] == -1) out[d] = kDynamic;  // The older spelling.
    if (out[d] == kDynamic) continue;
    if (out[d] < 0) return fail(span_from(begin), "the bound of dimension {} is negative: {}", d, out[d]);
    if (dims[d] == kDynamic) continue;
    fail(span_from(begin), "dimension {} has the static size {}, so it cannot have a bound", d, dims[d]);
    return hint("write ? for no bound");
  }
  return true;
}

bool AttrParser::shaped_type(bool is_buffer, Type& out) {
  const char* begin = position();
  if (!expect('<')) return false;
  Dims dims, limits;
  Type element;
  const bool unranked = !is_buffer && accept('*');
  if (!(unranked ? expect('x') : shape(dims))) return false;
  if (dims.size() > kMaxRank) return fail(span_from(begin), "rank {} is above the limit of {}", dims.size(), kMaxRank);
  const char* element_begin = position();
  if (!type(element)) return false;
  const TypeKind kind = element.kind();
  if (kind != TypeKind::kScalar && kind != TypeKind::kIndex && kind != TypeKind::kQuantized &&
      kind != TypeKind::kOpaque) {
    return fail(span_from(element_begin), "{} cannot be the element type of a tensor", element.text());
  }
  std::string encoding;
  while (!unranked && (is_buffer || (encoding.empty() && limits.empty())) && accept(',')) {
    // An alias may stand for bounds, which are kept as text until a tensor uses them.
    Attr other;
    if (at("#stablehlo.bounds<") || at("#stablehlo.type_extensions<") || at("#mhlo.type_extensions<")) {
      if (!bounds(dims, limits)) return false;
    } else if (!attr(other)) {
      return false;
    } else if (other.is(AttrKind::kOpaque) &&
               (other.text().starts_with("#stablehlo.") || other.text().starts_with("#mhlo.type_extensions"))) {
      AttrParser inner(context_, other.text(), {0, static_cast<uint32_t>(other.text().size())});
      if (!inner.bounds(dims, limits)) return fail(span_from(begin), "{}", inner.errors().back().message);
    } else {
      encoding += encoding.empty() ? "" : ", ";
      spell(encoding, other);
    }
  }
  if (!expect('>')) return false;
  Shape largest{element.element_type(), dims};
  for (size_t d = 0; d < dims.size(); ++d) {
    if (dims[d] == kDynamic) largest.dims[d] = limits.empty() || limits[d] == kDynamic ? 1 : limits[d];
  }
  if (!checked_bytes(largest)) return fail(span_from(begin), "this shape is {}", kTooLarge);
  out = unranked    ? context_.unranked_type(element)
        : is_buffer ? context_.buffer_type(element, dims, encoding)
                    : context_.tensor_type(element, dims, limits, encoding);
  return true;
}

bool AttrParser::builtin_type(Type& out) {
  const char* begin = position();
  const std::string_view name = word();
  if (name.empty()) return expected("a type");
  if (name == "tensor" || name == "memref") return shaped_type(name == "memref", out);
  if (name == "index") {
    out = context_.index_type();
  } else if (name == "tuple") {
    Types members;
    if (!expect('<') || !(accept('>') || (type_list(members) && expect('>')))) return false;
    out = context_.tuple_type(members);
  } else if (name == "complex") {
    Type part;
    if (!expect('<') || !type(part) || !expect('>')) return false;
    const std::string text = fmt::format("complex<{}>", part.text());
    const auto known = element_type_named(text);
    out = known ? context_.scalar_type(*known) : context_.opaque_type(text);
  } else if (const auto known = element_type_named(name); known && *known != ElementType::kToken) {
    out = context_.scalar_type(*known);
  } else if (is_other_builtin(name) || name == "vector") {
    if (name == "vector" && !skip_brackets()) return false;
    out = context_.opaque_type(text_from(begin));
  } else {
    return fail(span_of(name), "unknown type '{}'", name);
  }
  return true;
}

bool AttrParser::dialect_type(Type& out) {
  const char* begin = position();
  const std::string_view name = sigil_name();
  if (name.empty()) return expected("a type");
  const bool has_body = peek() == '<' && position() == name.data() + name.size();
  if (name == "!stablehlo.token" || name == "!mhlo.token") {
    out = context_.token_type();
  } else if (name == "!stablehlo.future") {
    Types members;
    if (!expect('<') || !type_list(members) || !expect('>')) return false;
    if (!std::ranges::all_of(members, &Type::is_tensor)) {
      return fail(span_from(begin), "a future must hold ranked tensors, not {}", to_string(members));
    }
    out = context_.future_type(members);
  } else if (name == "!quant.uniform") {
    return quantized_type(begin, out);
  } else if (name.starts_with("!stablehlo.")) {
    fail(span_of(name), "unknown type '{}'", name);
    return hint("StableHLO has !stablehlo.token and !stablehlo.future");
  } else if (has_body || name.find('.') != std::string_view::npos) {
    if (has_body && !skip_brackets()) return false;
    out = context_.opaque_type(text_from(begin));
  } else {
    Alias alias;
    if (!use_alias(name, true, alias)) return false;
    out = alias.type;
  }
  return true;
}

// !quant.uniform<i8<-127:127>:f32:1, {0.5:3, 0.25}>
bool AttrParser::quantized_type(const char* begin, Type& out) {
  const char* body = position();
  if (!expect('<')) return false;
  const std::string_view storage_name = word();
  const bool short_unsigned = storage_name.starts_with('u') && !storage_name.starts_with("ui");
  const auto storage =
      element_type_named(short_unsigned ? fmt::format("ui{}", storage_name.substr(1)) : std::string(storage_name));
  if (!storage || !is_integer(*storage) || bit_width(*storage) > 32) {
    // MLIR has more storage types than StableHLO, whose ops will reject this one.
    seek(body);
    if (!skip_brackets()) return false;
    out = context_.opaque_type(text_from(begin));
    return true;
  }
  const auto reject = [&](Span span, const char* rule, const std::string& message) {
    fail(span, "{}", message);
    return cite(fmt::format("quantized type {}", rule));
  };
  const int64_t lowest = Scalar::lowest(*storage).to_int(), highest = Scalar::highest(*storage).to_int();
  Quantization q{.storage = *storage, .min = lowest, .max = highest};
  const char* at = position();
  if (accept('<') && !(integer(q.min) && expect(':') && integer(q.max) && expect('>'))) return false;
  if (q.min < lowest || q.min >= q.max || q.max > highest) {
    return reject(span_from(at), "C3", fmt::format("{} to {} is not a range of {}", q.min, q.max, storage_name));
  }
  Type expressed;
  if (!expect(':')) return false;
  at = position();
  if (!type(expressed)) return false;
  if (expressed.kind() != TypeKind::kScalar || !is_float(expressed.element_type())) {
    return fail(span_from(at), "the expressed type must be a float, not {}", expressed.text());
  }
  q.expressed = expressed.element_type();
  if (accept(':')) {
    at = position();
    if (!integer(q.axis)) return false;
    if (q.axis < 0) return reject(span_from(at), "C11", fmt::format("the quantized dimension {} is negative", q.axis));
  }
  const auto parameters = [&] {
    Literal number;
    Scalar scale;
    if (!literal(number) || !to_scalar(number, ElementType::kF64, scale)) return false;
    const double value = q.scales.emplace_back(scale.to_double());
    if (!(value > 0)) return reject(number.span, "C5", fmt::format("the scale {} is not positive", value));
    if (value > largest_value(q.expressed)) {
      return reject(number.span, "C6", fmt::format("the scale {} is not finite in {}", value, expressed.text()));
    }
    if (const double least = least_value(q.expressed); value < least) {
      return reject(number.span, "C5",
                    fmt::format("the scale {} is below {}, the least positive {}", value, least, expressed.text()));
    }
    q.zero_points.push_back(0);
    return !accept(':') || integer(q.zero_points.back());
  };
  if (!expect(',') || !(q.per_axis() ? list('{', '}', parameters) : parameters()) || !expect('>')) return false;
  out = context_.quantized_type(q);
  return true;
}

}  // namespace canter::stablehlo
