#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "base/shape.h"
#include "base/status.h"
#include "hostcalls/ffi/c_api.h"
#include "runtime/host_function.h"
#include "runtime/thread_pool.h"

// What a handler can ask of its caller.
namespace canter::ffi {

struct Error {
  explicit Error(Status failure) : status(std::move(failure)) {}

  // One of jaxlib's own handlers reads an error as XLA's, which is an absl::Status. This word is such a status: a code
  // without a message, and here INTERNAL.
  uintptr_t for_jaxlib = 13 << 2 | 1;
  Status status;
};

// What the host of a run has for its handlers.
struct HostData {
  struct UserData {
    int64_t type;
    void* data;
  };
  std::span<const UserData> user_data;
  const Attrs* options = nullptr;
  // For each device of the program, its number among those of its process. If empty, the program's own numbers serve.
  DimsView ordinals;
};

// While one lives, it describes the run on its thread.
class RunScope : runtime::HostRun {
 public:
  RunScope(runtime::ThreadPool& pool, int64_t replicas, int64_t partitions, const HostData& host);
  ~RunScope();
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;

  // Null outside a run.
  static const RunScope* current();

  const int64_t id;
  runtime::ThreadPool& pool;
  const int64_t replicas, partitions;
  const HostData host;

 private:
  const runtime::HostRun* outer_;
};

// One call, and what its stages have left for the later ones.
struct InvokeContext {
  struct State {
    int64_t type = 0;
    std::shared_ptr<void> object;
  };
  std::array<State, 3> states;    // By stage, up to kInitialize.
  const RunScope* run = nullptr;  // Null while the call is instantiated.
  int64_t device = 0;
};

// Makes a type known as one that state or user data may have. An id of zero is replaced by a new one, unless the name
// is known. Without a deleter, objects of the type are never destroyed. Fails if the name has another id, or the id
// another name. Thread-safe.
Status register_type(const std::string& name, int64_t& id, void (*deleter)(void*));

// Calls a handler, and waits for its future if it gives one.
Status invoke(Handler handler, ExecutionStage stage, InvokeContext& context, const Args& operands, const Args& results,
              const Attrs& attrs);

}  // namespace canter::ffi
