#include "pjrt/plugin/buffer.h"

#include <algorithm>
#include <atomic>

#include "base/strided.h"
#include "pjrt/abi/element_types.h"
#include "pjrt/plugin/ctrl_c.h"
#include "pjrt/plugin/layout.h"
#include "pjrt/plugin/python.h"
#include "pjrt/plugin/serve.h"
#include "runtime/allocator.h"

namespace canter::pjrt {
namespace {

Status deleted() { return error("the buffer has been deleted or donated"); }

// The host is about to take the address, and then to wait for the array. Waiting here saves a copy.
//
// Ctrl-C ends this wait. JAX's own code then goes on to one that it can interrupt. NumPy would go on to one that it
// cannot, so it gets an error, upon which it asks JAX.
Status wait_before_sharing(Completion& ready) {
  const Status pressed = ready.wait([presses = ctrl_c::presses()] {
    if (presses == ctrl_c::presses() || !python::is_main_thread()) return Status();
    return error("the wait was interrupted").coded(StatusCode::kCancelled);
  });
  return pressed.ok() ? ready.outcome() : python::is_called_by_jax() ? Status() : pressed;
}

template <typename Address>
Status give_address(Buffer& buffer, Address& result) {
  CANTER_ASSIGN(const std::byte* address, buffer.address());
  result = reinterpret_cast<Address>(const_cast<std::byte*>(address));
  return {};
}

}  // namespace

void Promise::fulfil(Tensor tensor) {
  const std::lock_guard lock(mutex_);
  if (tensor_.data()) {
    std::ranges::copy(tensor.bytes(), tensor_.data());
  } else {
    tensor_ = std::move(tensor);
  }
}

Result<const std::byte*> Promise::address(const Shape& shape) {
  const std::lock_guard lock(mutex_);
  if (!tensor_.data()) {
    CANTER_ASSIGN(tensor_, runtime::allocate(shape));
  }
  return tensor_.data();
}

Status Contents::await(const Poll& poll) {
  if (!promise) return {};
  CANTER_TRY(promise->completion->wait(poll));
  if (tensor.type() != ElementType::kToken) {
    CANTER_TRY(promise->completion->outcome());
    tensor = promise->tensor();
  }
  promise = nullptr;
  return {};
}

void Contents::detach_from_host() {
  if (owner != Owner::kHostForOneCall) return;
  Result<Tensor> copy = runtime::copy_of(tensor);
  if (copy.ok()) {
    *this = {*std::move(copy)};
  } else {
    promise = std::make_shared<Promise>(completed(copy.status()));
  }
}

Status Contents::make_writable() {
  if (owner != Owner::kCanter || tensor.is_shared()) {
    CANTER_ASSIGN(tensor, runtime::copy_of(tensor));
  }
  // What another thread read before it let go comes before what we write.
  std::atomic_thread_fence(std::memory_order_acquire);
  return {};
}

Status Buffer::read(Contents& contents) {
  const std::lock_guard lock(mutex_);
  if (deleted_) return deleted();
  const Completion* completion = contents_.promise ? contents_.promise->completion.get() : nullptr;
  if (completion && completion->is_done() && completion->outcome().ok()) CANTER_TRY(contents_.await());
  contents = contents_;
  if (contents_.owner == Contents::Owner::kHostForOneCall) contents_.owner = Contents::Owner::kHost;
  return {};
}

std::shared_ptr<Completion> Buffer::completion() const {
  const std::lock_guard lock(mutex_);
  if (deleted_) return completed(deleted());
  return contents_.promise ? contents_.promise->completion : nullptr;
}

Result<const std::byte*> Buffer::address() {
  const std::lock_guard lock(mutex_);
  if (deleted_ && external_references_ == 0) return deleted();
  if (contents_.promise && !contents_.promise->completion->is_done() && layout_.empty())
    return contents_.promise->address(shape_);
  CANTER_TRY(contents_.await());
  if (layout_.empty()) return contents_.tensor.data();
  if (!laid_out_) {
    CANTER_ASSIGN(laid_out_, runtime::allocate(shape_.bytes()));
    copy_strided(shape_, laid_out_.get(), strides_of(shape_, layout_), contents_.tensor.data(), dense_strides(shape_));
  }
  return laid_out_.get();
}

bool Buffer::is_deleted() const {
  const std::lock_guard lock(mutex_);
  return deleted_;
}

void Buffer::mark_deleted() {
  std::unique_lock lock(mutex_);
  deleted_ = true;
  release_if_unused(std::move(lock));
}

Status Buffer::add_external_reference() {
  if (const std::shared_ptr<Completion> ready = completion()) CANTER_TRY(wait_before_sharing(*ready));
  const std::lock_guard lock(mutex_);
  if (deleted_) return deleted();
  ++external_references_;
  return {};
}

Status Buffer::drop_external_reference() {
  std::unique_lock lock(mutex_);
  if (external_references_ == 0) return error("the buffer has no external reference to drop");
  --external_references_;
  release_if_unused(std::move(lock));
  return {};
}

void Buffer::release_if_unused(std::unique_lock<std::mutex> lock) {
  if (!deleted_ || external_references_ > 0) return;
  const Contents released = std::exchange(contents_, {});
  laid_out_ = nullptr;
  lock.unlock();
}

Status check_here(const Memory& memory) {
  const Device& device = *memory.device;
  return device.is_here() ? Status()
                          : error("{} belongs to process {}", device.description.name, device.description.process);
}

Result<Shape> shape_of(Buffer_Type type, DimsView dims) {
  const std::optional<ElementType> element = to_element_type(type);
  if (!element) return error("PJRT's element type {} is not supported", static_cast<int>(type));
  Shape shape{*element, Dims(dims)};
  if (!checked_bytes(shape)) return error("no array can have the sizes {}", to_string(dims));
  return shape;
}

void serve_buffers(Api& api) {
  serve(api.Buffer_Destroy, [](auto& a) { delete a.buffer; });
  serve(api.Buffer_Delete, [](auto& a) { a.buffer->mark_deleted(); });
  serve(api.Buffer_IsDeleted, [](auto& a) { a.is_deleted = a.buffer->is_deleted(); });

  serve(api.Buffer_ElementType, [](auto& a) { a.type = to_buffer_type(a.buffer->shape().type); });
  serve(api.Buffer_Dimensions, [](auto& a) { lend(a.buffer->shape().dims, a.dims, a.num_dims); });
  serve(api.Buffer_UnpaddedDimensions, [](auto& a) { lend(a.buffer->shape().dims, a.unpadded_dims, a.num_dims); });
  serve(api.Buffer_DynamicDimensionIndices,
        [](auto& a) { lend(std::span<size_t>(), a.dynamic_dim_indices, a.num_dynamic_dims); });
  serve(api.Buffer_OnDeviceSizeInBytes, [](auto& a) { a.on_device_size_in_bytes = a.buffer->shape().bytes(); });
  serve(api.Buffer_Device, [](auto& a) { a.device = a.buffer->memory().device; });
  serve(api.Buffer_Memory, [](auto& a) { a.memory = &a.buffer->memory(); });
  serve(api.Buffer_IsOnCpu, [](auto& a) { a.is_on_cpu = true; });
  serve(api.Buffer_ReadyEvent, [](auto& a) { a.event = event_of(a.buffer->completion()); });

  serve(api.Buffer_UnsafePointer, [](auto& a) -> Status {
    if (const std::shared_ptr<Completion> ready = a.buffer->completion()) CANTER_TRY(ready->wait());
    return give_address(*a.buffer, a.buffer_pointer);
  });
  serve(api.Buffer_OpaqueDeviceMemoryDataPointer, [](auto& a) { return give_address(*a.buffer, a.device_memory_ptr); });
  serve(api.Buffer_IncreaseExternalReferenceCount, [](auto& a) { return a.buffer->add_external_reference(); });
  serve(api.Buffer_DecreaseExternalReferenceCount, [](auto& a) { return a.buffer->drop_external_reference(); });
}

}  // namespace canter::pjrt
