#include "callbacks.h"

#include <atomic>
#include <future>

#include "base/limits.h"
#include "base/public.h"
#include "core.h"
#include "hostcalls/ffi/buffers.h"
#include "runtime/task_queue.h"

namespace canter::python {
namespace {

using namespace ffi;
using Failure = ffi::Error;

std::atomic<Handler> sibling_handler = nullptr;
std::atomic<const pjrt::PackageExtension*> package_extension = nullptr;
std::atomic<int64_t> callables_type = 0;

Failure* fail(const Api& api, const std::string& message) {
  Error_Create_Args args{{sizeof args}, message.c_str(), static_cast<int>(StatusCode::kInternal)};
  return api.Error_Create(&args);
}

void discard(const Api& api, Failure* failure) {
  Error_Destroy_Args args{{sizeof args}, failure};
  if (failure) api.Error_Destroy(&args);
}

// The type has no public name. So the sibling gets this call, with an interface that notes what it asks for, and
// refuses.
void find_callables_type(CallFrame frame) {
  static thread_local const Api* real = nullptr;
  Api noting = *(real = frame.api);
  noting.InvokeContext_Get = [](InvokeContext_Get_Args* args) {
    callables_type = args->type_id->type_id;
    return fail(*real, "this call only finds out a type");
  };
  frame.api = &noting;
  discard(*real, sibling_handler.load()(&frame));
}

// Null if the run has none. The user data is XLA's FfiLoadedHostCallbacks, which begins with a list of them.
PyObject* find_callable(const CallFrame& frame) {
  if (callables_type == 0) find_callables_type(frame);
  TypeId type{callables_type};
  InvokeContext_Get_Args args{{sizeof args}, frame.ctx, &type};
  discard(*frame.api, frame.api->InvokeContext_Get(&args));
  if (!args.data) return nullptr;
  for (int64_t i = 0; i < frame.attrs.size; ++i) {
    if (std::string_view(frame.attrs.names[i]->ptr, frame.attrs.names[i]->len) != "index") continue;
    const auto* index = static_cast<const ffi::Scalar*>(frame.attrs.attrs[i]);
    return (*static_cast<PyObject***>(args.data))[*static_cast<const uint64_t*>(index->value)];
  }
  return nullptr;
}

Shape shape_of(const Buffer& buffer) {
  const std::optional<ElementType> type = element_type(buffer.dtype);
  if (!type) throw std::invalid_argument("a callback cannot take or give an array of this type");
  return {*type, Dims(DimsView(buffer.dims, buffer.rank))};
}

// The callable may keep its arguments, so they are copies. A token is None.
void call(nb::handle callable, const CallFrame& frame) {
  nb::list arguments;
  for (const Buffer* buffer : std::span(frame.args.args, frame.args.size)) {
    Tensor copy(shape_of(*buffer));
    unpack(static_cast<const std::byte*>(buffer->data), copy);
    arguments.append(to_numpy(canter::to_array(std::move(copy))));
  }
  const nb::object results = callable(*arguments);
  for (int64_t i = 0; i < frame.rets.size; ++i) {
    const Buffer& place = *frame.rets.args[i];
    if (place.dtype == DataType::kToken) continue;
    const Tensor result = to_tensor(to_array(results[i], "a result"));
    if (result.shape() != shape_of(place)) throw std::invalid_argument("a result has the wrong shape or type");
    pack(result, static_cast<std::byte*>(const_cast<void*>(place.data)));
  }
}

Failure* call_here(CallFrame* frame) noexcept {
  const nb::gil_scoped_acquire gil;
  try {
    PyObject* const callable = find_callable(*frame);
    if (!callable) return fail(*frame->api, "JAX has not passed the program's Python callbacks");
    call(callable, *frame);
    return nullptr;
  } catch (nb::python_error& raised) {
    if (raised.matches(PyExc_Exception))
      return fail(*frame->api, fmt::format("CpuCallback error calling callback: {}", raised.what()));
    raised.restore();
    return package_extension.load()->defer_exception();
  } catch (const std::exception& exception) {
    return fail(*frame->api, exception.what());
  }
}

// XLA runs a sharded program on threads of its own, so its callbacks are written for a thread that has set no mesh.
Failure* handle(CallFrame* frame) {
  LogicalDeviceInfo_Get_Args place{{sizeof place}, frame->ctx};
  discard(*frame->api, frame->api->LogicalDeviceInfo_Get(&place));
  if (place.partition_count * place.replica_count <= 1) return call_here(frame);
  static auto* const threads = new runtime::TaskQueue(kMaxThreads);
  const auto task = std::make_shared<std::packaged_task<Failure*()>>([frame] { return call_here(frame); });
  std::future<Failure*> outcome = task->get_future();
  threads->submit([task] { (*task)(); });
  return outcome.get();
}

}  // namespace

Handler callback_handler(Handler sibling, const pjrt::PackageExtension& plugin) {
  sibling_handler = sibling;
  package_extension = &plugin;
  return handle;
}

}  // namespace canter::python
