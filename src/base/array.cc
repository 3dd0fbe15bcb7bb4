#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "base/public.h"

namespace canter {
namespace {

// clang-format off
constexpr std::string_view kNumpyNames[] = {
    "bool",
    "int2", "int4", "int8", "int16", "int32", "int64",
    "uint2", "uint4", "uint8", "uint16", "uint32", "uint64",
    "float4_e2m1fn", "float6_e2m3fn", "float6_e3m2fn",
    "float8_e3m4", "float8_e4m3", "float8_e4m3fn", "float8_e4m3fnuz", "float8_e4m3b11fnuz", "float8_e5m2",
    "float8_e5m2fnuz", "float8_e8m0fnu",
    "bfloat16", "float16", "", "float32", "float64",
    "complex64", "complex128",
    "",
    "float8_e5m3fnu", "complex32", "bcomplex32"};
// clang-format on
static_assert(std::size(kNumpyNames) == static_cast<size_t>(ElementType::kBC32) + 1);

Shape checked_shape(ElementType type, DimsView dims) {
  if (type > all_element_types().back().type)
    throw Error(fmt::format("{} is not an element type", static_cast<int>(type)));
  Shape shape{type, Dims(dims)};
  if (checked_bytes(shape)) return shape;
  const bool negative = std::ranges::any_of(dims, [](int64_t size) { return size < 0; });
  throw Error(fmt::format("the shape {} {}{}", to_string(dims), negative ? "has a negative size" : "is ",
                          negative ? "" : kTooLarge));
}

}  // namespace

struct ArrayAccess {
  static Array make(const Shape& shape, std::shared_ptr<std::byte> data) {
    Array array;
    array.type_ = shape.type;
    array.shape_.assign(shape.dims.begin(), shape.dims.end());
    array.data_ = std::move(data);
    return array;
  }
  static const std::shared_ptr<std::byte>& data(const Array& array) { return array.data_; }
};

std::string_view numpy_name(ElementType type) { return kNumpyNames[static_cast<int>(type)]; }

std::optional<ElementType> find_element_type(std::string_view name) {
  for (const ElementInfo& element : all_element_types()) {
    const bool known = name == element.name || name == element.hlo_name || name == numpy_name(element.type) ||
                       (is_signed(element.type) && name.starts_with('s') && name.substr(1) == element.name);
    if (known && !name.empty()) return element.type;
  }
  return std::nullopt;
}

std::string_view element_name(ElementType type) { return name(type); }

ElementType parse_element_type(std::string_view name) {
  if (const std::optional<ElementType> type = find_element_type(name)) return *type;
  throw Error(fmt::format("'{}' is not an element type, such as bool, i32, ui8, bf16, f32 or complex<f32>", name));
}

Array::Array(ElementType type, std::vector<int64_t> shape) {
  Tensor tensor = or_throw(Tensor::allocate(checked_shape(type, shape)));
  std::memset(tensor.data(), 0, tensor.bytes().size());
  *this = to_array(std::move(tensor));
}

Array Array::view(ElementType type, std::vector<int64_t> shape, const void* data, std::shared_ptr<const void> owner) {
  const Shape checked = checked_shape(type, shape);
  if (!data && checked.bytes() > 0) throw Error(fmt::format("the data of {} is null", to_string(checked)));
  return ArrayAccess::make(checked, {std::move(owner), static_cast<std::byte*>(const_cast<void*>(data))});
}

int64_t Array::size() const { return type_ == ElementType::kToken ? 0 : product(shape_); }

size_t Array::byte_size() const { return size() * byte_width(type_); }

void Array::expect_type(ElementType type) const {
  if (type != type_) throw Error(fmt::format("the array holds {}, not {}", name(type_), name(type)));
}

void Array::expect_size(size_t count) const {
  if (count == size()) return;
  throw Error(fmt::format("the shape {} has {} elements, but {} are given", to_string(shape_), size(), count));
}

Tensor to_tensor(const Array& array) {
  if (array.element_type() == ElementType::kToken) return {};
  Shape shape{array.element_type(), Dims(DimsView(array.shape()))};
  if (reinterpret_cast<uintptr_t>(array.data()) % byte_width(real_type(shape.type)) == 0) {
    return {std::move(shape), ArrayAccess::data(array)};
  }
  Tensor aligned = or_throw(Tensor::allocate(std::move(shape)));
  std::memcpy(aligned.data(), array.data(), array.byte_size());
  return aligned;
}

Array to_array(Tensor tensor) {
  const auto owner = std::make_shared<Tensor>(std::move(tensor));
  return ArrayAccess::make(owner->shape(), {owner, owner->data()});
}

}  // namespace canter
