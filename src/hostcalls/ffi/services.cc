#include "hostcalls/ffi/services.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <future>

#include "base/watch.h"
#include "hostcalls/ffi/registry.h"
#include "runtime/task_queue.h"

namespace canter::ffi {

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

Error* fail(StatusCode code, Status status) { return new Error{std::move(status).coded(code)}; }

Error* create_error(Error_Create_Args* a) {
  constexpr int kUnknown = 2, kLastCode = 16;
  return fail(static_cast<StatusCode>(a->errc > 0 && a->errc <= kLastCode ? a->errc : kUnknown),
              error("{}", a->message));
}

InvokeContext::State* find_state(InvokeContext& context, ExecutionStage stage) {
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

// The size of these arguments says nothing, since it leaves out the last field.
Error* register_named_type(Type_Register_Args* a) {
  Status status =
      register_type({a->name.ptr, a->name.len}, a->type_id->type_id, a->type_info ? a->type_info->deleter : nullptr);
  return status.ok() ? nullptr : new Error{std::move(status)};
}

void get_details(Error_GetDetails_Args* a) {
  a->message = a->error->status.diagnostics()[0].message.c_str();
  if (a->head.struct_size > offsetof(Error_GetDetails_Args, errc)) a->errc = static_cast<int>(a->error->status.code());
}

Error* get_user_data(InvokeContext_Get_Args* a) {
  const auto all = a->ctx->run ? a->ctx->run->host.user_data : std::span<const HostData::UserData>();
  const auto found = std::ranges::find(all, a->type_id->type_id, &HostData::UserData::type);
  if (found == all.end()) return fail(StatusCode::kNotFound, error("the run has no user data of that type"));
  a->data = found->data;
  return nullptr;
}

void get_options(CustomOptions_Get_Args& a) {
  static constexpr Attrs kNone{{sizeof(Attrs)}};
  a.attrs = a.ctx->run && a.ctx->run->host.options ? a.ctx->run->host.options : &kNone;
}

void get_ordinal(DeviceOrdinal_Get_Args& a) {
  const DimsView ordinals = a.ctx->run ? a.ctx->run->host.ordinals : DimsView();
  a.device_ordinal = static_cast<int32_t>(ordinals.empty() ? a.ctx->device : ordinals[a.ctx->device]);
}

Error* get_place(LogicalDeviceInfo_Get_Args* a) {
  const RunScope* run = a->ctx->run;
  if (!run) return fail(StatusCode::kFailedPrecondition, error("a call has no device until it runs"));
  a->replica_count = static_cast<int32_t>(run->replicas);
  a->partition_count = static_cast<int32_t>(run->partitions);
  a->replica_id = static_cast<int32_t>(a->ctx->device / run->partitions);
  a->partition_id = static_cast<int32_t>(a->ctx->device % run->partitions);
  return nullptr;
}

int threads_of(const InvokeContext& context) { return context.run ? context.run->pool.threads() : 1; }

// A handler may block until its tasks are done, so they cannot be a loop of the run's own pool.
void schedule(ThreadPool_Schedule_Args& a) {
  using Queues = Registry<int, std::shared_ptr<runtime::TaskQueue>>;
  const int threads = threads_of(*a.ctx);
  auto queue = Queues::instance().find(threads);
  if (!queue) Queues::instance().set(threads, queue.emplace(std::make_shared<runtime::TaskQueue>(threads)));
  (*queue)->submit([task = a.task, data = a.data] { task(data); });
}

Error* set_state(State_Set_Args* a) {
  if (is_too_old(a)) return refuse_old();
  const std::optional<Deleter> deleter = Registry<int64_t, Deleter>::instance().find(a->type_id->type_id);
  if (!deleter) return fail(StatusCode::kNotFound, error("the type of a handler's state has not been registered"));
  InvokeContext::State* state = find_state(*a->ctx, a->stage);
  std::shared_ptr<void> object(a->state, *deleter);
  if (!state || state->object) return fail(StatusCode::kFailedPrecondition, error("this stage cannot set a state"));
  *state = {a->type_id->type_id, std::move(object)};
  return nullptr;
}

Error* get_state(State_Get_Args* a) {
  if (is_too_old(a)) return refuse_old();
  const InvokeContext::State* state = find_state(*a->ctx, a->stage);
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
    .Error_GetDetails = get_details,
    .Error_Destroy = [](Error_Destroy_Args* a) { delete a->error; },
    .Handler_Register =
        [](void*) { return fail(StatusCode::kUnimplemented, error("a handler cannot register others")); },
    .Stream_Get =
        [](void*) {
          return fail(StatusCode::kUnimplemented, error("an XLA FFI GPU context is not available on a CPU"));
        },
    .Type_Register = register_named_type,
    .InvokeContext_Get = get_user_data,
    .State_Set = set_state,
    .State_Get = get_state,
    .DeviceMemory_Allocate = allocate,
    .DeviceMemory_Free = infallible<DeviceMemory_Free_Args>([](auto& a) { std::free(a.data); }),
    .ThreadPool_Schedule = infallible<ThreadPool_Schedule_Args>([](auto& a) { schedule(a); }),
    .ThreadPool_NumThreads =
        infallible<ThreadPool_NumThreads_Args>([](auto& a) { *a.num_threads = threads_of(*a.ctx); }),
    .Future_Create = infallible<Future_Create_Args>([](auto& a) { a.future = new Future; }),
    .Future_SetAvailable = [](Future_SetAvailable_Args* a) { return fulfil(*a->future, {}); },
    .Future_SetError =
        [](Future_SetError_Args* a) { return fulfil(*a->future, std::unique_ptr<Error>(a->error)->status); },
    .RunId_Get = infallible<RunId_Get_Args>([](auto& a) { a.run_id = a.ctx->run ? a.ctx->run->id : 0; }),
    .DeviceOrdinal_Get = infallible<DeviceOrdinal_Get_Args>([](auto& a) { get_ordinal(a); }),
    .InvokeContext_FindExtension = infallible<InvokeContext_FindExtension_Args>([](auto& a) { a.extension = nullptr; }),
    .CustomOptions_Get = infallible<CustomOptions_Get_Args>([](auto& a) { get_options(a); }),
    .LogicalDeviceInfo_Get = get_place,
};

}  // namespace

Status register_type(const std::string& name, int64_t& id, Deleter deleter) {
  auto& ids = Registry<std::string, int64_t>::instance();
  auto& names = Registry<int64_t, std::string>::instance();
  if (id == 0) id = ids.find(name).value_or(0);
  if (ids.find(name).value_or(id) != id || names.find(id).value_or(name) != name) {
    return error("the type '{}' or the id {} is already registered with another", name, id);
  }
  if (id == 0) id = next_type_id++;
  Registry<int64_t, Deleter>::instance().set(id, deleter ? deleter : +[](void*) {});
  ids.set(name, id);
  names.set(id, name);
  return {};
}

Status invoke(Handler handler, ExecutionStage stage, InvokeContext& context, const Args& operands, const Args& results,
              const Attrs& attrs) {
  // Handlers insist on a size that leaves out the last field.
  CallFrame frame{{offsetof(CallFrame, future)}, &kApi, &context, stage, operands, results, attrs};
  const HostScope host;
  if (const std::unique_ptr<Error> failure{handler(&frame)}) return failure->status;
  const std::unique_ptr<Future> future(frame.future);
  return future ? future->outcome.get() : Status();
}

RunScope::RunScope(runtime::ThreadPool& pool, int64_t replicas, int64_t partitions, const HostData& host)
    : id(next_run_id++),
      pool(pool),
      replicas(replicas),
      partitions(partitions),
      host(host),
      outer_(std::exchange(runtime::current_host_run, static_cast<const HostRun*>(this))) {}

RunScope::~RunScope() { runtime::current_host_run = outer_; }

const RunScope* RunScope::current() { return static_cast<const RunScope*>(runtime::current_host_run); }

}  // namespace canter::ffi
