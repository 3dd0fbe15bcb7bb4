#include "hostcalls/ffi/buffers.h"

#include <algorithm>

#include "runtime/allocator.h"

namespace canter::ffi {
namespace {

using E = ElementType;
using enum DataType;
constexpr std::pair<E, DataType> kTypes[] = {{E::kBool, kPred},
                                             {E::kI2, kS2},
                                             {E::kI4, kS4},
                                             {E::kI8, kS8},
                                             {E::kI16, kS16},
                                             {E::kI32, kS32},
                                             {E::kI64, kS64},
                                             {E::kU2, kU2},
                                             {E::kU4, kU4},
                                             {E::kU8, kU8},
                                             {E::kU16, kU16},
                                             {E::kU32, kU32},
                                             {E::kU64, kU64},
                                             {E::kF4E2M1FN, kF4E2M1FN},
                                             {E::kF8E3M4, kF8E3M4},
                                             {E::kF8E4M3, kF8E4M3},
                                             {E::kF8E4M3FN, kF8E4M3FN},
                                             {E::kF8E4M3FNUZ, kF8E4M3FNUZ},
                                             {E::kF8E4M3B11FNUZ, kF8E4M3B11FNUZ},
                                             {E::kF8E5M2, kF8E5M2},
                                             {E::kF8E5M2FNUZ, kF8E5M2FNUZ},
                                             {E::kF8E8M0FNU, kF8E8M0FNU},
                                             {E::kF8E5M3FNU, kF8E5M3FNU},
                                             {E::kBF16, kBF16},
                                             {E::kF16, kF16},
                                             {E::kF32, kF32},
                                             {E::kF64, kF64},
                                             {E::kC64, kC64},
                                             {E::kC128, kC128},
                                             {E::kToken, kToken}};

// How many elements share a byte. A boolean has its own.
int per_byte(ElementType type) { return is_bool(type) || type == E::kToken ? 1 : std::max(8 / bit_width(type), 1); }

}  // namespace

DataType data_type(ElementType type) {
  const auto* found = std::ranges::find(kTypes, type, &std::pair<E, DataType>::first);
  return found == std::end(kTypes) ? kInvalid : found->second;
}

std::optional<ElementType> element_type(DataType type) {
  const auto* found = std::ranges::find(kTypes, type, &std::pair<E, DataType>::second);
  return found == std::end(kTypes) ? std::nullopt : std::optional(found->first);
}

void pack(const Tensor& from, std::byte* packed) {
  const int together = per_byte(from.type()), bits = 8 / together;
  if (together == 1) {
    std::ranges::copy(from.bytes(), packed);
    return;
  }
  const int64_t count = from.count();
  const auto mask = static_cast<std::byte>((1 << bits) - 1);
  std::fill_n(packed, ceil_div(count, together), std::byte{0});
  for (int64_t i = 0; i < count; ++i) packed[i / together] |= (from.data()[i] & mask) << (i % together * bits);
}

void unpack(const std::byte* packed, Tensor& to) {
  const int together = per_byte(to.type()), bits = 8 / together;
  if (together == 1) {
    std::copy_n(packed, to.shape().bytes(), to.data());
    return;
  }
  const int64_t count = to.count();
  const auto mask = static_cast<std::byte>((1 << bits) - 1);
  for (int64_t i = 0; i < count; ++i) to.data()[i] = packed[i / together] >> (i % together * bits) & mask;
}

Buffers::Buffers(std::span<const Tensor> tensors)
    : tensors_(tensors), buffers_(tensors.size()), types_(tensors.size(), ArgType::kBuffer) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& x = tensors[i];
    buffers_[i] = {{sizeof(Buffer)}, data_type(x.type()), x.data(), x.shape().rank(), x.dims().data()};
    pointers_.push_back(&buffers_[i]);
  }
}

Status Buffers::place() {
  for (size_t i = 0; i < tensors_.size(); ++i) {
    const Tensor& x = tensors_[i];
    if (reinterpret_cast<uintptr_t>(x.data()) % runtime::kBufferAlignment == 0 && per_byte(x.type()) == 1) continue;
    CANTER_ASSIGN(auto bytes, runtime::allocate(x.shape().bytes()));
    buffers_[i].data = stand_ins_.emplace_back(i, std::move(bytes)).second.get();
  }
  return {};
}

void Buffers::fill(size_t index, const Tensor& from) {
  pack(from, static_cast<std::byte*>(const_cast<void*>(buffers_[index].data)));
}

void Buffers::load() {
  for (const auto& [index, bytes] : stand_ins_) pack(tensors_[index], bytes.get());
}

void Buffers::store(std::span<Tensor> tensors) const {
  for (const auto& [index, bytes] : stand_ins_) unpack(bytes.get(), tensors[index]);
}

}  // namespace canter::ffi
