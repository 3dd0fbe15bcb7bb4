#include "api/ffi/services.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>

#include "api/ffi/registry.h"
#include "base/watch.h"

namespace canter::api::ffi {

// It belongs to whoever fulfils it and to whoever waits for it, and either may be done first.
struct Future {
  std::shared_ptr<std::promise<Status>> promise = std::make_shared<std::promise<Status>>();
  std::future<Status> outcome = promise->get_future();
};

namespace {

using Deleter = void (*)(void*);

// XLA counts the ids of types from 1, and may be given the same types.
std::atomic<int64_t> next_type_id = int64_t{1} << 48;
std::atomic<int64_t> next_run_id = 1;
thread_local int64_t run_id = 0;  // Zero until a handler asks.

Error* fail(StatusCode code, Status status) { return new Error{std::move(status).coded(code)}; }

Error* create_error(Error_Create_Args* a) {
  constexpr int kUnknown = 2, kLastCode = 16;
  return fail(static_cast<StatusCode>(a->errc > 0 && a->errc <= kLastCode ? a->errc : kUnknown),
              error("{}", a->message));
}

ExecutionContext::State* find_state(ExecutionContext& context, ExecutionStage stage) {
  const auto index = static_cast<size_t>(stage);
  return index < context.states.size() ? &context.states[index] : nullptr;
}

// The arguments about state have gained fields in the middle, so shorter ones cannot be read.
template <typename Arguments>
bool is_too_old(const Arguments* a) {
  return a->head.struct_size < sizeof(Arguments);
}

Error* refuse_old() {
  return fail(StatusCode::kFailedPrecondition,
              error("a handler with state must be built for XLA FFI {}.{} or later", kMajorVersion, kMinorVersion));
}

// A name has one id, and an id one name. The size of these arguments says nothing, since it leaves out the last field.
Error* register_named_type(Type_Register_Args* a) {
  const std::string name(a->name.ptr, a->name.len);
  auto& ids = Registry<std::string, int64_t>::instance();
  auto& names = Registry<int64_t, std::string>::instance();
  int64_t& id = a->type_id->type_id;
  if (id == 0) id = ids.find(name).value_or(0);
  if (ids.find(name).value_or(id) != id || names.find(id).value_or(name) != name) {
    return new Error{error("the type '{}' or the id {} is already registered with another", name, id)};
  }
  register_type(*a->type_id, a->type_info);
  ids.set(name, id);
  names.set(id, name);
  return nullptr;
}

Error* set_state(State_Set_Args* a) {
  if (is_too_old(a)) return refuse_old();
  const std::optional<Deleter> deleter = Registry<int64_t, Deleter>::instance().find(a->type_id->type_id);
  if (!deleter) return fail(StatusCode::kNotFound, error("the type of a handler's state has not been registered"));
  ExecutionContext::State* state = find_state(*a->ctx, a->stage);
  std::shared_ptr<void> object(a->state, *deleter);
  if (!state || state->object) return fail(StatusCode::kFailedPrecondition, error("this stage cannot set a state"));
  *state = {a->type_id->type_id, std::move(object)};
  return nullptr;
}

Error* get_state(State_Get_Args* a) {
  if (is_too_old(a)) return refuse_old();
  const ExecutionContext::State* state = find_state(*a->ctx, a->stage);
  if (!state || !state->object) return fail(StatusCode::kNotFound, error("that stage has set no state"));
  if (state->type != a->type_id->type_id) return new Error{error("that stage has set a state of another type")};
  a->state = state->object.get();
  return nullptr;
}

Error* allocate(DeviceMemory_Allocate_Args* a) {
  if (posix_memalign(&a->data, std::max(a->alignment, sizeof(void*)), a->size) == 0) return nullptr;
  return fail(StatusCode::kResourceExhausted, error("out of memory: cannot allocate {} bytes", a->size));
}

Error* fulfil(Future& future, Status outcome) {
  const auto promise = future.promise;
  promise->set_value(std::move(outcome));
  return nullptr;
}

// A slot for a function that cannot fail.
template <typename Arguments, typename Body>
constexpr auto infallible(Body /*body*/) {
  return [](Arguments* a) -> Error* {
    Body()(*a);
    return nullptr;
  };
}

constexpr Api kApi{
    .head = {sizeof(Api)},
    .api_version = {{sizeof(Api_Version)}, kMajorVersion, kMinorVersion},
    .Error_Create = create_error,
    .Error_GetMessage =
        [](Error_GetMessage_Args* a) { a->message = a->error->status.diagnostics()[0].message.c_str(); },
    .Error_Destroy = [](Error_Destroy_Args* a) { delete a->error; },
    .Handler_Register =
        [](void*) { return fail(StatusCode::kUnimplemented, error("a handler cannot register others")); },
    .Stream_Get = [](void*) { return fail(StatusCode::kUnimplemented, error("a CPU has no streams")); },
    .Type_Register = register_named_type,
    .ExecutionContext_Get = [](void*) { return fail(StatusCode::kNotFound, error("the run has no user data")); },
    .State_Set = set_state,
    .State_Get = get_state,
    .DeviceMemory_Allocate = allocate,
    .DeviceMemory_Free = infallible<DeviceMemory_Free_Args>([](auto& a) { std::free(a.data); }),
    // A handler's pool is its own thread.
    .ThreadPool_Schedule = infallible<ThreadPool_Schedule_Args>([](auto& a) { a.task(a.data); }),
    .ThreadPool_NumThreads = infallible<ThreadPool_NumThreads_Args>([](auto& a) { *a.num_threads = 1; }),
    .Future_Create = infallible<Future_Create_Args>([](auto& a) { a.future = new Future; }),
    .Future_SetAvailable = [](Future_SetAvailable_Args* a) { return fulfil(*a->future, {}); },
    .Future_SetError =
        [](Future_SetError_Args* a) { return fulfil(*a->future, std::unique_ptr<Error>(a->error)->status); },
    .RunId_Get = infallible<RunId_Get_Args>([](auto& a) { a.run_id = run_id ? run_id : run_id = next_run_id++; }),
    .DeviceOrdinal_Get = infallible<DeviceOrdinal_Get_Args>([](auto& a) { a.device_ordinal = 0; }),
};

}  // namespace

void register_type(TypeId& id, const TypeInfo* info) {
  if (id.type_id == 0) id.type_id = next_type_id++;
  Registry<int64_t, Deleter>::instance().set(id.type_id, info && info->deleter ? info->deleter : +[](void*) {});
}

Status invoke(Handler handler, ExecutionStage stage, ExecutionContext& context, const Args& operands,
              const Args& results, const Attrs& attrs) {
  // Handlers insist on a size that leaves out the last field.
  CallFrame frame{{offsetof(CallFrame, future)}, &kApi, &context, stage, operands, results, attrs};
  const HostScope host;
  if (const std::unique_ptr<Error> failure{handler(&frame)}) return failure->status;
  const std::unique_ptr<Future> future(frame.future);
  return future ? future->outcome.get() : Status();
}

RunScope::RunScope() : outer_(std::exchange(run_id, 0)) {}

RunScope::~RunScope() { run_id = outer_; }

}  // namespace canter::api::ffi
