// Arrays from and to the host, between devices, and between processes.
#include <algorithm>

#include "base/strided.h"
#include "pjrt/plugin/layout.h"
#include "pjrt/plugin/serve.h"
#include "pjrt/plugin/stream.h"
#include "runtime/allocator.h"

namespace canter::pjrt {
namespace {

using Owner = Contents::Owner;
using Tensors = std::vector<Tensor>;

// The stride of a dimension of size 1 says nothing.
bool is_dense(const Shape& shape, DimsView strides) {
  const Dims dense = dense_strides(shape);
  for (int d = 0; d < shape.rank(); ++d) {
    if (shape.dims[d] > 1 && strides[d] != dense[d]) return shape.count() == 0;
  }
  return true;
}

// Kernels need no such alignment. But XLA copies what lacks it, and so programs have come to reuse those arrays.
bool is_aligned(const void* data) { return reinterpret_cast<uintptr_t>(data) % runtime::kBufferAlignment == 0; }

Result<Memory*> choose_memory(Client& client, Device* device, Memory* memory) {
  if (!memory) memory = (device ? device : client.local_devices[0])->memories[0];
  CANTER_TRY(check_here(*memory));
  return memory;
}

Status from_host(Client_BufferFromHostBuffer_Args& a) {
  CANTER_ASSIGN(const Shape shape, shape_of(a.type, {a.dims, a.num_dims}));
  if (a.num_byte_strides != 0 && a.num_byte_strides != a.num_dims) {
    return error("{} cannot have {} strides", to_string(shape), a.num_byte_strides);
  }
  CANTER_ASSIGN(Dims layout, read_layout(shape, a.device_layout));
  CANTER_ASSIGN(Memory* const memory, choose_memory(*a.client, a.device, a.memory));
  const Dims dense = dense_strides(shape);
  const DimsView strides = a.num_byte_strides ? DimsView(a.byte_strides, a.num_byte_strides) : DimsView(dense);
  auto* data = static_cast<std::byte*>(const_cast<void*>(a.data));
  Contents contents;
  if (a.host_buffer_semantics >= HostBufferSemantics::kImmutableZeroCopy && shape.bytes() > 0 && is_aligned(data) &&
      is_dense(shape, strides)) {
    contents = {{shape, {event_on_release(a.done_with_host_buffer), data}}, nullptr, Owner::kHostForOneCall};
  } else {
    CANTER_ASSIGN(contents.tensor, runtime::allocate(shape));
    copy_strided(shape, contents.tensor.data(), dense, data, strides);
    a.done_with_host_buffer = event_of();
  }
  a.buffer = new Buffer(std::move(contents), *memory, std::move(layout));
  return {};
}

// For DLPack. If this fails as an invalid argument, jaxlib makes a copy, unless that was forbidden.
Status view_of_host(Client_CreateViewOfDeviceBuffer_Args& a) {
  CANTER_ASSIGN(const Shape shape, shape_of(a.element_type, {a.dims, a.num_dims}));
  CANTER_ASSIGN(const Dims layout, read_layout(shape, a.layout));
  CANTER_ASSIGN(Memory* const memory, choose_memory(*a.client, a.device, has_field(a, a.memory) ? a.memory : nullptr));
  if (!is_aligned(a.device_buffer_ptr)) {
    return error("Can't create a view from buffer with unaligned data: {} is no multiple of {}", a.device_buffer_ptr,
                 runtime::kBufferAlignment);
  }
  if (!is_dense(shape, strides_of(shape, layout))) return error("only a row-major array can be used without a copy");
  const auto release = [callback = a.on_delete_callback, argument = a.on_delete_callback_arg](std::byte* data) {
    if (callback) callback(data, argument);
  };
  const std::shared_ptr<std::byte> bytes(static_cast<std::byte*>(a.device_buffer_ptr), release);
  a.buffer = new Buffer({{shape, bytes}, nullptr, Owner::kHostForOneCall}, *memory);
  return {};
}

// Zeros, so that nothing of an earlier array shows.
Status make_blank(Client_CreateUninitializedBuffer_Args& a) {
  CANTER_ASSIGN(const Shape shape, shape_of(a.shape_element_type, {a.shape_dims, a.shape_num_dims}));
  CANTER_ASSIGN(Dims layout, read_layout(shape, a.shape_layout));
  CANTER_ASSIGN(Memory* const memory, choose_memory(*a.client, a.device, a.memory));
  CANTER_ASSIGN(Tensor tensor, runtime::allocate(shape));
  std::fill_n(tensor.data(), shape.bytes(), std::byte{0});
  a.buffer = new Buffer({std::move(tensor)}, *memory, std::move(layout));
  return {};
}

Status to_host(Buffer_ToHostBuffer_Args& a) {
  const Shape& shape = a.src->shape();
  a.event = nullptr;
  if (!a.dst) {
    a.dst_size = shape.bytes();
    // An empty array may well have no address, and its caller still waits for the event.
    if (shape.bytes() == 0) a.event = event_of(a.src->completion());
    return {};
  }
  if (a.dst_size < shape.bytes()) return error("{} does not fit in {} bytes", to_string(shape), a.dst_size);
  CANTER_ASSIGN(const Dims layout, a.host_layout ? read_layout(shape, a.host_layout) : a.src->layout());
  Contents contents;
  CANTER_TRY(a.src->read(contents));
  const std::shared_ptr<Completion> ready = contents.promise ? contents.promise->completion : nullptr;
  const auto copy = [to = static_cast<std::byte*>(a.dst), strides = strides_of(shape, layout)](Contents from) {
    CANTER_TRY(from.await());
    copy_strided(from.tensor.shape(), to, strides, from.tensor.data(), dense_strides(from.tensor.shape()));
    return Status();
  };
  if (!ready) {
    a.event = event_of();
    return copy(std::move(contents));
  }
  const auto copied = std::make_shared<Completion>();
  a.event = event_of(copied);
  ready->then([=](const Status&) { copied->finish(copy(contents)); });
  return {};
}

Result<stream::Queued> enqueue_in_turn(stream::Work work, size_t results) {
  CANTER_TRY(stream::wait_for_room({}));
  return stream::enqueue(std::move(work), results);
}

Status copy_to(Buffer& buffer, Memory& memory, Buffer*& result) {
  CANTER_TRY(check_here(memory));
  Contents contents;
  CANTER_TRY(buffer.read(contents));
  if (!contents.promise) {
    CANTER_ASSIGN(Tensor copy, runtime::copy_of(contents.tensor));
    result = new Buffer({std::move(copy)}, memory, buffer.layout());
    return {};
  }
  const auto copy = [](std::vector<Contents> inputs, const Poll&) -> Result<Tensors> {
    CANTER_TRY(inputs[0].make_writable());
    return Tensors{std::move(inputs[0].tensor)};
  };
  CANTER_ASSIGN(const stream::Queued queued, enqueue_in_turn({{std::move(contents)}, copy}, 1));
  result = new Buffer(buffer.shape(), queued.results[0], memory, buffer.layout());
  return {};
}

// Between this process and the one that has the device `remote`. Every process asks for its transfers in one common
// order, so each can wait for its partner.
Status exchange(const Client& client, int32_t remote, Tensor& array, bool is_sent, const Poll& poll) {
  if (array.shape().bytes() == 0) return {};
  const int here = client.job.process, there = client.devices[remote]->description.process;
  const int processes[] = {is_sent ? here : there, is_sent ? there : here};
  runtime::Network::Run network(*client.job.network, processes);
  const runtime::Transfer transfer{0, 1, is_sent ? array.data() : nullptr, is_sent ? nullptr : array.data(),
                                   array.shape().bytes()};
  Watch watch(poll);
  return network.exchange({&transfer, 1}, client.pool, watch);
}

// Another process waits for this work, and must hear if it fails.
stream::Work with_partner(const Client& client, stream::Work work) {
  work.has_effects = true;
  work.on_failure = [&client] { runtime::Network::Run(*client.job.network, {}).abandon(); };
  return work;
}

Status check_remote(const Client& client, int32_t device) {
  if (device >= 0 && device < client.devices.size() && !client.devices[device]->is_here()) return {};
  return error("no other process has a device {}", device);
}

Status send(Transfers_Client_CrossHostSendBuffers_Args& a) {
  for (size_t i = 0; i < a.num_buffers; ++i) {
    const int32_t remote = a.dst_global_device_ids[i];
    CANTER_TRY(check_remote(*a.client, remote));
    Contents contents;
    CANTER_TRY(a.buffers[i]->read(contents));
    const auto run = [client = a.client, remote](std::vector<Contents> inputs, const Poll& poll) -> Result<Tensors> {
      CANTER_TRY(exchange(*client, remote, inputs[0].tensor, true, poll));
      return Tensors();
    };
    CANTER_ASSIGN(const stream::Queued queued,
                  enqueue_in_turn(with_partner(*a.client, {{std::move(contents)}, run}), 0));
    a.send_events[i] = event_of(queued.completion);
  }
  return {};
}

Status receive(Transfers_Client_CrossHostReceiveBuffers_Args& a) {
  CANTER_ASSIGN(Memory* const memory, choose_memory(*a.client, a.device, nullptr));
  for (size_t i = 0; i < a.num_shapes; ++i) {
    const int32_t remote = a.src_global_device_ids[i];
    CANTER_TRY(check_remote(*a.client, remote));
    CANTER_ASSIGN(const Shape shape, shape_of(a.element_types[i], {a.num_dims[i], a.shape_num_dims[i]}));
    const auto run = [client = a.client, remote, shape](const std::vector<Contents>&,
                                                        const Poll& poll) -> Result<Tensors> {
      CANTER_ASSIGN(Tensor array, runtime::allocate(shape));
      CANTER_TRY(exchange(*client, remote, array, false, poll));
      return Tensors{std::move(array)};
    };
    CANTER_ASSIGN(const stream::Queued queued, enqueue_in_turn(with_partner(*a.client, {{}, run}), 1));
    a.buffers[i] = new Buffer(shape, queued.results[0], *memory);
  }
  return {};
}

}  // namespace

void serve_transfers(Api& api, CrossHostTransfers_Extension& extension) {
  serve(api.Client_BufferFromHostBuffer, [](auto& a) { return from_host(a); });
  serve(api.Client_CreateViewOfDeviceBuffer, [](auto& a) { return view_of_host(a); });
  serve(api.Client_CreateUninitializedBuffer, [](auto& a) { return make_blank(a); });
  serve(api.Buffer_ToHostBuffer, [](auto& a) { return to_host(a); });
  serve(api.Buffer_CopyToMemory, [](auto& a) { return copy_to(*a.buffer, *a.dst_memory, a.dst_buffer); });
  serve(api.Buffer_CopyToDevice, [](auto& a) { return copy_to(*a.buffer, *a.dst_device->memories[0], a.dst_buffer); });
  serve(extension.Transfers_Client_CrossHostSendBuffers, [](auto& a) { return send(a); });
  serve(extension.Transfers_Client_CrossHostReceiveBuffers, [](auto& a) { return receive(a); });
}

}  // namespace canter::pjrt
