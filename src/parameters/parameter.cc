#include "parameters/parameter.h"

#include <algorithm>
#include <cstring>

#include "base/limits.h"
#include "base/mapping.h"
#include "base/memory.h"
#include "parameters/blocks.h"

namespace canter::parameters {
namespace {

using enum ElementType;

bool is_packed(ElementType type) { return bit_width(type) == 2 || bit_width(type) == 4; }

bool is_aligned(const std::byte* data, ElementType type) {
  return reinterpret_cast<uintptr_t>(data) % byte_width(type) == 0;
}

std::shared_ptr<std::byte> share(Tensor tensor) {
  const auto owner = std::make_shared<Tensor>(std::move(tensor));
  return {owner, owner->data()};
}

Tensor pack(const Tensor& value) {
  const int bits = bit_width(value.type()), per_byte = 8 / bits;
  Tensor packed = Tensor::filled({ceil_div(value.count(), per_byte)}, Scalar{kU8});
  for (int64_t i = 0, count = value.count(); i < count; ++i) {
    packed.data()[i / per_byte] |= (value.data()[i] & std::byte((1 << bits) - 1)) << (i % per_byte * bits);
  }
  return packed;
}

Result<Tensor> unpack(const Tensor& packed, const Shape& shape) {
  const int bits = bit_width(shape.type), per_byte = 8 / bits;
  CANTER_ASSIGN(Tensor value, Tensor::allocate(shape));
  for (int64_t i = 0, count = shape.count(); i < count; ++i) {
    value.data()[i] = packed.data()[i / per_byte] >> (i % per_byte * bits) & std::byte((1 << bits) - 1);
  }
  return value;
}

// Copies, and clears the bits that a Tensor keeps at zero.
Result<Tensor> copy_elements(const Tensor& stored, ElementType type) {
  CANTER_ASSIGN(Tensor value, Tensor::allocate(stored.shape().with_type(type)));
  if (bit_width(type) == 8 * byte_width(type)) {
    std::ranges::copy(stored.bytes(), value.data());
  } else {
    for (int64_t i = 0, count = value.count(); i < count; ++i) value.set(i, convert(stored.get(i), type));
  }
  return value;
}

Result<Tensor> decode_dense(const Tensor& bytes, const Shape& shape) {
  const ElementType type = shape.type;
  if (is_packed(type)) return unpack(bytes, shape);
  const bool is_clean = is_bool(type)
                            ? std::ranges::all_of(bytes.bytes(), [](std::byte b) { return b <= std::byte{1}; })
                            : bit_width(type) == 8 * byte_width(type);
  if (is_aligned(bytes.data(), type) && is_clean) return bytes.viewed_as(shape);
  return copy_elements(bytes.viewed_as(shape.with_type(type == kTF32 ? kF32 : is_bool(type) ? kU8 : type)), type);
}

}  // namespace

Parameter Parameter::dense(std::string scope, std::string key, const Tensor& value) {
  return {.scope = std::move(scope),
          .key = std::move(key),
          .shape = value.shape(),
          .data = share(is_packed(value.type()) ? pack(value) : value)};
}

Result<Parameter> Parameter::stored(std::string scope, std::string key, Shape shape, Encoding encoding,
                                    std::shared_ptr<std::byte> data, int64_t size) {
  Parameter made{std::move(scope), std::move(key), std::move(shape), encoding, true, std::move(data)};
  const std::string what = fmt::format("the parameter {} is {}", in_quotes(made.key), made.type_text());
  if (encoding != Encoding::kDense && !is_float(made.shape.type)) return error("{}, but only floats are encoded", what);
  if (!checked_bytes(made.shape)) return error("{}, which is {}", what, kTooLarge);
  const std::optional<int64_t> wanted = stored_bytes(made.shape, encoding);
  if (!wanted) return error("{}, which is no whole number of blocks of {}", what, info(encoding).block_elements);
  if (*wanted != size) return error("{}, which takes {} bytes, but it has {}", what, *wanted, size);
  return made;
}

std::string_view Parameter::bytes() const {
  return {reinterpret_cast<const char*>(data.get()), static_cast<size_t>(pattern_bytes ? pattern_bytes : size())};
}

Parameter Parameter::as_stored() const {
  Parameter narrow = *this;
  if (encoding == Encoding::kBF16 || encoding == Encoding::kF16) {
    narrow.shape.type = encoding == Encoding::kBF16 ? kBF16 : kF16;
    narrow.encoding = Encoding::kDense;
  }
  return narrow;
}

std::string Parameter::type_text() const {
  if (!is_typed) return unknown_type.empty() ? "untyped" : "of the unknown type " + unknown_type;
  return encoding == Encoding::kDense ? to_string(shape) : fmt::format("{} as {}", to_string(shape), name(encoding));
}

Status check_readable(const Parameter& parameter) {
  if (parameter.unknown_type.empty()) return check_if_mapped(parameter.data.get());
  return error("the parameter {} is {}", in_quotes(parameter.key), parameter.type_text());
}

Result<Tensor> stored_tensor(const Parameter& parameter) {
  CANTER_TRY(check_readable(parameter));
  const Shape shape{kU8, {parameter.size()}};
  if (parameter.pattern_bytes == 0) return Tensor(shape, parameter.data);
  CANTER_ASSIGN(Tensor bytes, Tensor::allocate(shape));
  for (int64_t i = 0; i < shape.dims[0]; ++i) bytes.data()[i] = parameter.data.get()[i % parameter.pattern_bytes];
  return bytes;
}

Result<Tensor> decode(const Parameter& parameter) {
  CANTER_ASSIGN(const Tensor bytes, stored_tensor(parameter));
  if (parameter.encoding == Encoding::kDense) return decode_dense(bytes, parameter.shape);
  if (!can_decode(parameter.encoding)) {
    return error(
        "the parameter {} is in {}, whose codebook this build lacks: build Canter with the gguf package installed",
        in_quotes(parameter.key), name(parameter.encoding));
  }
  CANTER_ASSIGN(Tensor floats, Tensor::allocate(parameter.shape.with_type(kF32)));
  decode_blocks(parameter.encoding, bytes.data(), {reinterpret_cast<float*>(floats.data()), size_t(floats.count())});
  if (parameter.shape.type == kF32) return floats;
  CANTER_ASSIGN(Tensor value, Tensor::allocate(parameter.shape));
  for (int64_t i = 0, count = value.count(); i < count; ++i) value.set(i, convert(floats.get(i), value.type()));
  return value;
}

Status align_together(std::span<Parameter> parameters) {
  std::vector<Parameter*> moved;
  int64_t total = 0;
  for (Parameter& each : parameters) {
    if (each.encoding != Encoding::kDense || each.pattern_bytes || is_aligned(each.data.get(), each.shape.type))
      continue;
    CANTER_TRY(check_readable(each));
    moved.push_back(&each);
    total = add_bytes(total, round_up(each.size(), Tensor::kAlignment));
  }
  if (moved.empty()) return {};
  CANTER_ASSIGN(Tensor copies, Tensor::allocate({kU8, {total}}));
  prefer_huge_pages(copies.data(), total);
  const std::shared_ptr<std::byte> block = share(std::move(copies));
  std::byte* next = block.get();
  for (Parameter* each : moved) {
    std::copy_n(each->data.get(), each->size(), next);
    each->data = {block, next};
    next += round_up(each->size(), Tensor::kAlignment);
  }
  return {};
}

std::string quoted_names(std::span<const std::string> names) {
  constexpr int kListed = 12;
  std::string text;
  int count = 0;
  for (const std::string& name : names) {
    if (name.empty()) continue;
    if (count++ == kListed) return text + ", ...";
    text += (text.empty() ? "" : ", ") + in_quotes(name);
  }
  return text;
}

}  // namespace canter::parameters
