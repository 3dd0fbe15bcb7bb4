#include "stablehlo/builder/types.h"

#include <algorithm>

#include "base/float_mode.h"
#include "base/limits.h"
#include "stablehlo/builder/arguments.h"
#include "stablehlo/builder/scope.h"
#include "stablehlo/infer.h"
#include "stablehlo/text/attr_parser.h"

namespace canter::builder {

struct Type::Data {
  std::string text, dtype;
  ElementType element_type;
  std::vector<int64_t> shape, bounds;
  bool is_tensor;
  bool is_plain;  // Whether the element type, the shape and the bounds say it all.
};

namespace {

// Each tuple's type spells out its members, so sharing can make the text grow as a power of the number of ops.
constexpr size_t kMaxTupleText = 1 << 22;

bool is_element(ir::Type type) {
  return type.kind() == ir::TypeKind::kScalar || type.kind() == ir::TypeKind::kIndex ||
         type.kind() == ir::TypeKind::kQuantized;
}

int nesting(ir::Type type) {
  int deepest = 0;
  for (const ir::Type member : type.members()) deepest = std::max(deepest, nesting(member));
  return deepest + 1;
}

Result<ir::Type> shaped(ir::Context& context, ir::Type type, DimsView shape, DimsView bounds) {
  if (is_element(type)) return checked_tensor(context, type, shape, bounds);
  if (shape.empty() && bounds.empty()) return type;
  return error("{} is not an element type, so it cannot be given a shape", type).about("dtype");
}

Type make_type(ElementType element, DimsView shape, DimsView bounds) {
  ir::Context context;
  return Access::handle(or_throw(shaped(context, context.scalar_type(element), shape, bounds)));
}

// These are asked for all the time.
const Type& scalar(ElementType element) {
  static const std::vector<Type> scalars = [] {
    std::vector<Type> all;
    for (const ElementInfo& each : all_element_types()) all.push_back(make_type(each.type, {}, {}));
    return all;
  }();
  return scalars[static_cast<int>(element)];
}

}  // namespace

Result<ir::Type> parse_type(ir::Context& context, std::string_view text) {
  const DefaultFloatMode float_mode;
  if (const std::optional<ElementType> element = find_element_type(text)) return context.scalar_type(*element);
  const std::string_view shown = text.substr(0, 200);
  ir::AttrParser parser(context, text, {0, static_cast<uint32_t>(std::min<size_t>(text.size(), INT32_MAX))});
  ir::Type type;
  const bool read = parser.type(type) && (parser.at_end() || parser.expected("the end of the type"));
  if (text.find('<') == std::string_view::npos && (!read || type.kind() == ir::TypeKind::kOpaque)) {
    return error("'{}' is not a dtype, such as bool, i32, ui8, bf16, f32 or complex<f32>", shown);
  }
  if (!read) return error("'{}' is not a type: {}", shown, parser.errors().front().message);
  if (type.kind() == ir::TypeKind::kFunction || type.element().kind() == ir::TypeKind::kOpaque) {
    return error("'{}' is not a type of StableHLO", shown);
  }
  CANTER_TRY(check_quantization(type));
  return type;
}

Result<ir::Type> checked_tensor(ir::Context& context, ir::Type element, DimsView shape, DimsView bounds) {
  if (shape.size() > kMaxRank) return error("rank {} is above the limit of {}", shape.size(), kMaxRank).about("shape");
  if (!bounds.empty() && bounds.size() != shape.size()) {
    return error("bounds must have {} entries, as the shape has, not {}", shape.size(), bounds.size()).about("bounds");
  }
  Dims limits;
  for (int64_t d = 0; d < std::ssize(shape); ++d) {
    const ir::Size size{shape[d], bounds.empty() ? kDynamic : bounds[d]};
    if (size.is_static() && size.bound != kDynamic) {
      return error("dimension {} has a size, so it cannot have a bound", d).about("bounds").on_axis(d);
    }
    if (size.limit() != kDynamic && size.limit() < 0) {
      return error("dimension {} of the shape {} has the negative size {}", d, ir::show(shape), size.limit())
          .hint("a dynamic size is None in Python, and kDynamic in C++")
          .about(size.is_static() ? "shape" : "bounds")
          .on_axis(d);
    }
    limits.push_back(size.limit() == kDynamic ? 1 : size.limit());
  }
  if (!checked_bytes({element.element_type(), limits})) {
    return error("the shape {} is {}", ir::show(shape), kTooLarge).about("shape");
  }
  const ir::Type type = context.tensor_type(element, shape, bounds);
  CANTER_TRY(check_quantization(type).about("dtype"));
  return type;
}

Status check_tuple(ir::TypesView members) {
  size_t length = 0;
  for (const ir::Type member : members) {
    if (nesting(member) >= kMaxNesting / 4) return error("tuples nest deeper than the limit of {}", kMaxNesting / 4);
    length += member.text().size();
  }
  if (length <= kMaxTupleText) return {};
  return error("the text of the tuple's type would be longer than the limit of {} bytes", kMaxTupleText);
}

Result<ir::Type> type_of(ir::Context& context, const Argument& argument) {
  if (const Type* type = Access::get<Type>(argument)) return Access::type(context, *type);
  const std::string* text = Access::get<std::string>(argument);
  if (!text) return error("a type is wanted, such as \"f32\" or \"tensor<2xf32>\", not {}", show(argument));
  CANTER_ASSIGN(const ir::Type type, parse_type(context, *text));
  return shaped(context, type, {}, {});
}

Result<ir::Type> element_of(ir::Context& context, const Argument& argument) {
  ir::Type type;
  if (const std::string* text = Access::get<std::string>(argument)) {
    CANTER_ASSIGN(type, parse_type(context, *text));
  } else if (const Type* given = Access::get<Type>(argument)) {
    type = Access::type(context, *given);
  }
  if (type && type.is_tensor() && type.rank() == 0) return type.element();
  if (type && is_element(type)) return type;
  return error("a dtype is wanted, such as \"f32\", not {}", show(argument));
}

Type Access::handle(ir::Type type) {
  const bool plain = type.is_tensor() && type.element().kind() == ir::TypeKind::kScalar && type.encoding().empty();
  return Type(std::make_shared<const Type::Data>(Type::Data{std::string(type.text()),
                                                            std::string(type.element().text()),
                                                            type.element_type(),
                                                            {type.dims().begin(), type.dims().end()},
                                                            {type.bounds().begin(), type.bounds().end()},
                                                            type.is_tensor(),
                                                            plain}));
}

ir::Type Access::type(ir::Context& context, const Type& type) {
  const Type::Data& data = *type.data_;
  if (data.is_plain) return context.tensor_type(context.scalar_type(data.element_type), data.shape, data.bounds);
  return or_throw(parse_type(context, data.text));
}

Type::Type(ElementType element, std::vector<int64_t> shape, std::vector<int64_t> bounds) {
  if (element > all_element_types().back().type)
    throw Error(fmt::format("{} is not an element type", static_cast<int>(element)));
  *this = shape.empty() && bounds.empty() ? scalar(element) : make_type(element, shape, bounds);
}

Type::Type(std::string_view text, std::vector<int64_t> shape, std::vector<int64_t> bounds) {
  if (const std::optional<ElementType> element = find_element_type(text)) {
    *this = Type(*element, std::move(shape), std::move(bounds));
    return;
  }
  ir::Context context;
  const Result<ir::Type> type = parse_type(context, text);
  or_throw(type.status().about("dtype"));
  *this = Access::handle(or_throw(shaped(context, *type, shape, bounds)));
}

Type Type::tuple(const std::vector<Type>& members) {
  ir::Context context;
  ir::Types types;
  for (const Type& member : members) types.push_back(Access::type(context, member));
  or_throw(check_tuple(types));
  return Access::handle(context.tuple_type(types));
}

bool Type::is_tensor() const { return data_->is_tensor; }
ElementType Type::element_type() const { return data_->element_type; }
const std::string& Type::dtype() const { return data_->dtype; }
const std::vector<int64_t>& Type::shape() const { return data_->shape; }
const std::vector<int64_t>& Type::bounds() const { return data_->bounds; }
const std::string& Type::text() const { return data_->text; }

}  // namespace canter::builder
