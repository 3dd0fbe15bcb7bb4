#pragma once

#include <mutex>
#include <optional>

#include "base/tensor.h"
#include "pjrt/plugin/client.h"
#include "pjrt/plugin/event.h"

namespace canter::pjrt {

// An array that some work gives. Thread-safe.
class Promise {
 public:
  explicit Promise(std::shared_ptr<Completion> completion) : completion(std::move(completion)) {}

  // Call it before the completion is finished.
  void fulfil(Tensor tensor);
  // Only once the work has succeeded.
  const Tensor& tensor() const { return tensor_; }
  // Where the bytes will be. If the work has not given them yet, that costs it a copy.
  Result<const std::byte*> address(const Shape& shape);

  const std::shared_ptr<Completion> completion;

 private:
  std::mutex mutex_;
  Tensor tensor_;
};

// The array of a buffer, as work holds it.
struct Contents {
  Tensor tensor;                     // It has its shape, but no bytes, while there is a promise.
  std::shared_ptr<Promise> promise;  // Null once the tensor is ready.
  // Bytes that are borrowed from the host are never written. Before their first use, they may be those of a NumPy array
  // that the host has passed to one call, and will fill again when that has returned.
  enum class Owner : uint8_t { kCanter, kHost, kHostForOneCall } owner = Owner::kCanter;

  // Waits for the promise, and fails if its work has. A token stays good, or else one failure would spoil every later
  // effect.
  Status await(const Poll& poll = {});
  // For work that outlasts the call. Copies the bytes if the host may change them.
  void detach_from_host();
  // Makes the tensor, which is ready, safe to write to: it stays as it is unless something else can see the bytes.
  Status make_writable();
};

// An array whose elements never change while it lives. Its shape outlives deletion, and its bytes outlive it for as
// long as some work or an external reference needs them. Thread-safe.
//
// Programs see every array in row-major order. A buffer for which the host has asked for another layout is put in that
// order only when the host takes its address.
struct Buffer {
 public:
  // An empty `layout` is row-major. Any other lists the dimensions from the innermost to the outermost.
  Buffer(Contents contents, Memory& memory, Dims layout = {})
      : shape_(contents.tensor.shape()), memory_(memory), layout_(std::move(layout)), contents_(std::move(contents)) {}
  Buffer(Shape shape, std::shared_ptr<Promise> promise, Memory& memory, Dims layout = {})
      : Buffer({{std::move(shape), nullptr}, std::move(promise)}, memory, std::move(layout)) {}

  const Shape& shape() const { return shape_; }
  Memory& memory() const { return memory_; }
  const Dims& layout() const { return layout_; }

  // Shares the bytes, and does not wait for them. Fails once the buffer is deleted.
  Status read(Contents& contents);
  // Null if it is ready.
  std::shared_ptr<Completion> completion() const;
  // The bytes are there once the buffer is ready. Fails once they are gone.
  Result<const std::byte*> address();

  bool is_deleted() const;
  void mark_deleted();
  Status add_external_reference();
  Status drop_external_reference();

 private:
  // Gives up the bytes if nothing needs them. Releasing them may call the host, so that is done without the lock.
  void release_if_unused(std::unique_lock<std::mutex> lock);

  const Shape shape_;
  Memory& memory_;
  const Dims layout_;
  mutable std::mutex mutex_;
  Contents contents_;
  std::shared_ptr<std::byte> laid_out_;  // The bytes in the order of `layout_`.
  bool deleted_ = false;
  int64_t external_references_ = 0;
};

// Fails unless the memory is of this process.
Status check_here(const Memory& memory);
// The shape that a host names.
Result<Shape> shape_of(Buffer_Type type, DimsView dims);

}  // namespace canter::pjrt
