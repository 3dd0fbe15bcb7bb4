#include "stablehlo/builder/arguments.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/float_mode.h"
#include "stablehlo/builder/scope.h"
#include "stablehlo/builder/types.h"

namespace canter::builder {

Argument::Argument() = default;
Argument::Argument(std::complex<double> number) : held_(number) {}
Argument::Argument(std::string text) : held_(std::move(text)) {}
Argument::Argument(AttributeText text) : held_(std::move(text)) {}
Argument::Argument(Array array) : held_(std::move(array)) {}
Argument::Argument(Type type) : held_(std::move(type)) {}
Argument::Argument(Value value) : held_(std::move(value)) {}
Argument::Argument(Function function) : held_(std::move(function)) {}
Argument::Argument(const Body& body) {
  if (Access::function(body)) held_ = *Access::function(body);
  if (Access::callable(body)) held_ = std::make_shared<const Body>(body);
}
Argument::Argument(Dictionary entries) : held_(std::move(entries)) {}
Argument::Argument(List items) : held_(std::move(items)) {}
Argument::Argument(const Argument&) = default;
Argument::Argument(Argument&&) noexcept = default;
Argument& Argument::operator=(const Argument&) = default;
Argument& Argument::operator=(Argument&&) noexcept = default;
Argument::~Argument() = default;

namespace {

__extension__ using Wide = __int128;
constexpr size_t kLongestShown = 80;

void show(std::string& out, const Argument& argument) {
  if (const auto* items = Access::get<Argument::List>(argument)) {
    out += '[';
    for (size_t i = 0; i < items->size() && out.size() <= kLongestShown; ++i) show(out += i ? ", " : "", (*items)[i]);
    out += ']';
  } else if (const auto* entries = Access::get<Argument::Dictionary>(argument)) {
    out += '{';
    for (size_t i = 0; i < entries->size() && out.size() <= kLongestShown; ++i) {
      show(out += (i ? ", " : "") + (*entries)[i].first + ": ", (*entries)[i].second);
    }
    out += '}';
  } else if (const std::optional<Scalar> number = number_of(argument)) {
    const std::string text = to_string(*number);
    out += is_float(number->type) && text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
  } else if (const auto* text = Access::get<std::string>(argument)) {
    out += fmt::format("\"{}\"", *text);
  } else if (const auto* attribute = Access::get<AttributeText>(argument)) {
    out += attribute->text;
  } else if (const auto* array = Access::get<Array>(argument)) {
    out += fmt::format("an array of {} {}", to_string(array->shape()), name(array->element_type()));
  } else if (const auto* type = Access::get<Type>(argument)) {
    out += type->is_tensor() && type->shape().empty() ? type->dtype() : "the type " + type->text();
  } else if (const auto* value = Access::get<Value>(argument)) {
    out += *value ? Access::value(*value).type().text() : "no value";
  } else if (const auto* function = Access::get<Function>(argument)) {
    out += describe(*Access::state(*function));
  } else {
    out += is_absent(argument) ? "nothing" : "a callable";
  }
}

Wide wide(Scalar integer) { return is_unsigned(integer.type) ? Wide{integer.bits} : Wide{integer.to_int()}; }

// Walks nested lists in row-major order.
class Flattener {
 public:
  explicit Flattener(std::string_view name) : name_(name) {}

  Status add(const Argument& argument, size_t depth = 0) {
    if (depth > kMaxRank) return error("the rank of {} is above the limit of {}", name_, kMaxRank);
    if (const auto* items = Access::get<Argument::List>(argument)) {
      CANTER_TRY(enter(depth, std::ssize(*items)));
      for (const Argument& item : *items) CANTER_TRY(add(item, depth + 1));
      return items->empty() ? end(depth + 1) : Status();
    }
    if (const Array* array = Access::get<Array>(argument); array && array->element_type() != ElementType::kToken) {
      for (const int64_t size : array->shape()) CANTER_TRY(enter(depth++, size));
      const Tensor tensor = to_tensor(*array);
      for (int64_t i = 0, count = tensor.count(); i < count; ++i) numbers.push_back(tensor.get(i));
      mixed_ |= arrays_ && arrays_ != tensor.type();
      arrays_ = tensor.type();
      return end(depth);
    }
    const std::optional<Scalar> number = number_of(argument);
    if (!number) return error("{} must be made of numbers, not of {}", name_, builder::show(argument));
    numbers.push_back(*number);
    mixed_ = true;
    return end(depth);
  }

  ElementType usual_type() const {
    using enum ElementType;
    if (arrays_ && !mixed_) return *arrays_;
    const auto any = [&](auto test) { return std::ranges::any_of(numbers, test); };
    if (any([](Scalar n) { return is_complex(n.type); })) return kC64;
    if (numbers.empty() || any([](Scalar n) { return is_float(n.type); })) return kF32;
    if (!any([](Scalar n) { return is_integer(n.type); })) return kBool;
    if (any([](Scalar n) { return wide(n) > INT64_MAX; })) return kU64;
    return any([](Scalar n) { return wide(n) > INT32_MAX || wide(n) < INT32_MIN; }) ? kI64 : kI32;
  }

  Dims dims;
  std::vector<Scalar> numbers;

 private:
  Status ragged() const { return error("the lists in {} differ in length or depth", name_); }
  Status enter(size_t depth, int64_t size) {
    if (!ended_) dims.push_back(size);
    return depth < dims.size() && dims[depth] == size ? Status() : ragged();
  }
  Status end(size_t depth) {
    ended_ = true;
    return depth == dims.size() ? Status() : ragged();
  }

  std::string_view name_;
  bool ended_ = false;  // Whether the first leaf has been met, which fixes the shape.
  std::optional<ElementType> arrays_;
  bool mixed_ = false;
};

}  // namespace

std::string show(const Argument& argument) {
  std::string text;
  show(text, argument);
  if (text.size() <= kLongestShown) return text;
  size_t end = kLongestShown;
  while ((text[end] & 0xC0) == 0x80 && end > 0) --end;
  return text.substr(0, end) + "...";
}

std::span<const Argument> items_of(const Argument& argument) {
  const auto* items = Access::get<Argument::List>(argument);
  return items ? std::span(*items) : std::span(&argument, 1);
}

std::optional<Scalar> number_of(const Argument& argument) {
  using enum ElementType;
  if (const auto* n = Access::get<int64_t>(argument)) return Scalar::from_int(kI64, *n);
  if (const auto* n = Access::get<double>(argument)) return Scalar::from_double(kF64, *n);
  if (const auto* n = Access::get<bool>(argument)) return Scalar::from_bool(*n);
  if (const auto* n = Access::get<uint64_t>(argument)) return Scalar::from_uint(kU64, *n);
  if (const auto* n = Access::get<std::complex<double>>(argument)) {
    return Scalar::from_parts(Scalar::from_double(kF64, n->real()), Scalar::from_double(kF64, n->imag()));
  }
  const Array* array = Access::get<Array>(argument);
  if (!array || !array->shape().empty() || array->element_type() == kToken) return std::nullopt;
  return Scalar::load(array->element_type(), array->data());
}

Result<Scalar> fit(Scalar number, ElementType type, std::string_view name) {
  const auto misfit = [&] {
    return error("{} holds {}, which {} cannot", name, to_string(number), canter::name(type));
  };
  if (is_complex(number.type) && !is_complex(type) && number.imag().to_double() != 0) return misfit();
  if (is_float(type) || is_complex(type)) return convert(number, type);
  const Scalar real = number.real();
  if (is_float(real.type) && !(std::trunc(real.to_double()) == real.to_double() && std::abs(real.to_double()) < 1e20)) {
    return misfit();
  }
  const Wide whole = is_float(real.type) ? static_cast<Wide>(real.to_double()) : wide(real);
  const Scalar fitted = Scalar::from_uint(type, static_cast<uint64_t>(whole));
  if (wide(fitted) != whole) return misfit();
  return fitted;
}

Result<int64_t> integer_of(const Argument& argument, std::string_view name) {
  if (const auto* n = Access::get<int64_t>(argument)) return *n;
  const std::optional<Scalar> number = number_of(argument);
  if (!number || !is_integer(number->type)) return error("{} must be an integer, not {}", name, show(argument));
  CANTER_ASSIGN(const Scalar fitted, fit(*number, ElementType::kI64, name));
  return fitted.to_int();
}

Result<Dims> integers_of(const Argument& argument, std::string_view name, bool dynamic) {
  const auto wrong = [&] { return error("{} must be a list of integers, not {}", name, show(argument)); };
  Dims values;
  if (const Array* array = Access::get<Array>(argument); array && array->shape().size() == 1) {
    if (!is_integer(array->element_type()) && array->size() > 0) return wrong();
    CANTER_ASSIGN(const Tensor tensor, tensor_of(argument, ElementType::kI64, name));
    for (int64_t i = 0; i < array->size(); ++i) values.push_back(tensor.get(i).to_int());
    return values;
  }
  for (const Argument& item : items_of(argument)) {
    const Result<int64_t> value = dynamic && is_absent(item) ? Result<int64_t>(kDynamic) : integer_of(item, name);
    if (!value.ok()) return wrong();
    values.push_back(*value);
  }
  return values;
}

Result<Tensor> tensor_of(const Argument& argument, std::optional<ElementType> type, std::string_view name) {
  const DefaultFloatMode float_mode;
  if (const Array* array = Access::get<Array>(argument); array && array->element_type() != ElementType::kToken) {
    const Tensor from = to_tensor(*array);
    CANTER_ASSIGN(Tensor copy, Tensor::allocate(from.shape().with_type(type.value_or(from.type()))));
    // Narrow elements are written one by one, which clears the bits that they do not use.
    if (copy.type() == from.type() && bit_width(from.type()) == 8 * byte_width(from.type())) {
      std::ranges::copy(from.bytes(), copy.data());
      return copy;
    }
    for (int64_t i = 0, count = from.count(); i < count; ++i) {
      CANTER_ASSIGN(const Scalar element, fit(from.get(i), copy.type(), name));
      copy.set(i, element);
    }
    return copy;
  }
  Flattener flat(name);
  CANTER_TRY(flat.add(argument));
  CANTER_ASSIGN(Tensor tensor, Tensor::allocate({type ? *type : flat.usual_type(), flat.dims}));
  for (int64_t i = 0; i < std::ssize(flat.numbers); ++i) {
    CANTER_ASSIGN(const Scalar element, fit(flat.numbers[i], tensor.type(), name));
    tensor.set(i, element);
  }
  return tensor;
}

}  // namespace canter::builder
