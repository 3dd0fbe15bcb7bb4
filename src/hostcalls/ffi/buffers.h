#pragma once

#include <span>
#include <vector>

#include "base/tensor.h"
#include "hostcalls/ffi/c_api.h"

// Arrays as handlers expect them from XLA's CPU backend.
namespace canter::ffi {

// The numbers are also those of XLA's PrimitiveType. kInvalid if there is none.
DataType data_type(ElementType type);
std::optional<ElementType> element_type(DataType type);

// The operands or the results of one call. A handler may count on an alignment of 64 bytes, and on elements of 2 and 4
// bits lying packed, from the low bits of each byte. An array that is otherwise gets a stand-in.
class Buffers {
 public:
  explicit Buffers(std::span<const Tensor> tensors);
  Buffers(const Buffers&) = delete;
  Buffers& operator=(const Buffers&) = delete;

  // Makes the stand-ins. Call it before anything below.
  Status place();
  // Gives buffer `index` the elements of an array of its shape.
  void fill(size_t index, const Tensor& from);
  // Gives the stand-ins the elements of their arrays, and the other way round.
  void load();
  void store(std::span<Tensor> tensors) const;
  // Makes buffer `index` one of another list.
  void share(size_t index, const Buffers& other, size_t there) { buffers_[index].data = other.buffers_[there].data; }

  Args list() const { return {{sizeof(Args)}, std::ssize(types_), types_.data(), pointers_.data()}; }

 private:
  std::span<const Tensor> tensors_;
  SmallVector<Buffer, 8> buffers_;
  SmallVector<ArgType, 8> types_;
  SmallVector<Buffer*, 8> pointers_;
  std::vector<std::pair<size_t, std::shared_ptr<std::byte>>> stand_ins_;
};

// Between a byte for each element, and what a handler has. `packed` has room for the former.
void pack(const Tensor& from, std::byte* packed);
void unpack(const std::byte* packed, Tensor& to);

}  // namespace canter::ffi
