#include "pjrt/plugin/python.h"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>

#include "base/os.h"
#include "hostcalls/ffi/handlers.h"
#include "hostcalls/ffi/services.h"
#include "pjrt/plugin/ctrl_c.h"
#include "pjrt/plugin/stream.h"

namespace canter::pjrt::python {
namespace {

using Object = void*;

// The functions of Python's stable ABI that are needed. They are all null in a process without it.
struct Interpreter {
#define CANTER_PYTHON_FUNCTION(name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = reinterpret_cast<std::add_pointer_t<__VA_ARGS__>>(dlsym(RTLD_DEFAULT, #name))
  CANTER_PYTHON_FUNCTION(Py_IsInitialized, int());
  CANTER_PYTHON_FUNCTION(Py_AddPendingCall, int(int (*)(void*), void*));
  CANTER_PYTHON_FUNCTION(PyErr_CheckSignals, int());
  CANTER_PYTHON_FUNCTION(PyErr_Clear, void());
  CANTER_PYTHON_FUNCTION(PyErr_Fetch, void(Object*, Object*, Object*));
  CANTER_PYTHON_FUNCTION(PyErr_Restore, void(Object, Object, Object));
  CANTER_PYTHON_FUNCTION(PyGILState_Ensure, int());
  CANTER_PYTHON_FUNCTION(PyGILState_Release, void(int));
  CANTER_PYTHON_FUNCTION(PyOS_InterruptOccurred, int());
#undef CANTER_PYTHON_FUNCTION
};
const Interpreter kPython;

class Lock {
 public:
  Lock() = default;
  ~Lock() { kPython.PyGILState_Release(state_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

 private:
  int state_ = kPython.PyGILState_Ensure();
};

struct Exception {
  Object type = nullptr, value = nullptr, traceback = nullptr;
};
thread_local Exception* caught = nullptr;
std::atomic<Package*> package = nullptr;

// Takes the exception that is being raised.
Status interruption() {
  if (is_main_thread()) {
    caught = new Exception;
    kPython.PyErr_Fetch(&caught->type, &caught->value, &caught->traceback);
  } else {
    kPython.PyErr_Clear();
  }
  return error("the run was interrupted").coded(StatusCode::kCancelled);
}

Status run_signal_handlers() {
  if (!is_main_thread() || !kPython.Py_IsInitialized()) return {};
  const Lock lock;
  return kPython.PyErr_CheckSignals() == 0 ? Status() : interruption();
}

int raise_again(void* deferred) {
  const std::unique_ptr<Exception> exception(static_cast<Exception*>(deferred));
  kPython.PyErr_Restore(exception->type, exception->value, exception->traceback);
  return -1;
}

Status provide_target(const std::string& target) {
  std::string reason;
  return package.load()->provide_target(target, reason) ? Status()
                                                        : error("{}", reason).coded(StatusCode::kUnimplemented);
}

// The thread that forks is the main one of the child.
thread_local bool is_first_thread = os::is_first_thread();

}  // namespace

bool is_main_thread() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { is_first_thread = true; });
  return kPython.Py_IsInitialized && is_first_thread;
}

bool is_its_function(void* address) {
  static const void* const interpreter = [] {
    Dl_info own{};
    dladdr(reinterpret_cast<void*>(kPython.Py_IsInitialized), &own);
    return own.dli_fbase;
  }();
  Dl_info found{};
  return dladdr(address, &found) != 0 && found.dli_fbase == interpreter;
}

const Poll& signal_poll() {
  static const auto* const poll = kPython.Py_IsInitialized ? new Poll(run_signal_handlers) : new Poll;
  return *poll;
}

bool take_back_interrupt() {
  const Lock lock;
  return kPython.PyOS_InterruptOccurred() != 0;
}

void note_donating_call() {
  if (package) package.load()->note_donating_call();
}

void await_end_of_round() {
  if (!package || !kPython.Py_IsInitialized()) return;
  const auto ask = [](void* /*nothing*/) { return package.load()->await_end_of_round() ? 0 : -1; };
  kPython.Py_AddPendingCall(ask, nullptr);
}

bool defer_exception() {
  if (!caught) return false;
  const Lock lock;
  return kPython.Py_AddPendingCall(raise_again, std::exchange(caught, nullptr)) == 0;
}

bool is_called_by_jax() { return package && package.load()->is_called_by_jax(); }

std::optional<std::string> encode_hlo(std::string_view text) {
  std::string message;
  return package && package.load()->encode_hlo(text, message) ? std::optional(std::move(message)) : std::nullopt;
}

void serve_package(PackageExtension& extension) {
  extension.attach = [](Package& attached) {
    package = &attached;
    ffi::set_provider(provide_target);
  };
  extension.defer_exception = [] { return new ffi::Error{interruption()}; };
  extension.holds_interrupt = ctrl_c::is_holding;
  extension.release_interrupt = ctrl_c::release;
  extension.shut_down = [] { stream::finish_all(stream::Ending::kOfProcess); };
}

}  // namespace canter::pjrt::python
