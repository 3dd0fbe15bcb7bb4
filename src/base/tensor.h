#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "base/scalar.h"
#include "base/shape.h"
#include "base/status.h"

namespace canter {

// A dense row-major array in host memory. Copies share the bytes, so write only to a tensor that you have just made.
class Tensor {
 public:
  static constexpr size_t kAlignment = 64;

  Tensor() = default;
  // Uses the bytes behind `data`, which need only the alignment of one element. Make it with shared_ptr's aliasing
  // constructor to keep a mapped file or another tensor alive.
  Tensor(Shape shape, std::shared_ptr<std::byte> data) : shape_(std::move(shape)), data_(std::move(data)) {}

  // Uninitialized memory. `allocate` reports a size that the machine refuses; the constructor throws std::bad_alloc.
  explicit Tensor(Shape shape);
  static Result<Tensor> allocate(Shape shape);
  static Tensor filled(Dims dims, Scalar value);

  const Shape& shape() const { return shape_; }
  ElementType type() const { return shape_.type; }
  const Dims& dims() const { return shape_.dims; }
  int64_t count() const { return shape_.count(); }
  std::byte* data() { return data_.get(); }
  const std::byte* data() const { return data_.get(); }
  std::span<const std::byte> bytes() const { return {data(), static_cast<size_t>(shape_.bytes())}; }

  // Elements by row-major position.
  Scalar get(int64_t i) const { return Scalar::load(type(), data() + i * byte_width(type())); }
  void set(int64_t i, Scalar value) { value.store(data() + i * byte_width(type())); }

  // The same bytes under a shape of the same size.
  Tensor viewed_as(Shape shape) const { return {std::move(shape), data_}; }
  // Whether anything else keeps the bytes alive too.
  bool is_shared() const { return data_.use_count() != 1; }
  // Whether one owner keeps the bytes of both alive, as for a tensor and its copy.
  bool has_owner_of(const Tensor& other) const {
    return !data_.owner_before(other.data_) && !other.data_.owner_before(data_);
  }
  // Whether there are elements and all have the same bits.
  bool is_splat() const;

  // Equality of shapes and bits.
  friend bool operator==(const Tensor& a, const Tensor& b);

 private:
  Shape shape_{ElementType::kToken};
  std::shared_ptr<std::byte> data_;
};

}  // namespace canter
