#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include "base/status.h"
#include "pjrt/abi/extensions.h"

// How the plugin fills its function table.
namespace canter::pjrt {

struct Error {
  Error(Error_Code code, std::string message);

  const Error_FunctionTable* functions;
  Error_Code code;
  std::string message;
};

// Null on success.
Error* to_error(const Status& status);
// For the exception that is being handled.
Error* caught_error() noexcept;

// Points `slot` at a lambda without captures, which takes the arguments by reference and returns nothing, a Status or
// an Error*. No exception leaves it.
template <typename Args, typename Body>
void serve(Error* (*&slot)(Args*), Body /*body*/) {
  slot = [](Args* args) noexcept -> Error* {
    try {
      using Returned = std::invoke_result_t<Body, Args&>;
      if constexpr (std::is_void_v<Returned>) {
        Body()(*args);
        return nullptr;
      } else if constexpr (std::is_same_v<Returned, Error*>) {
        return Body()(*args);
      } else {
        return to_error(Body()(*args));
      }
    } catch (...) {
      return caught_error();
    }
  };
}

// Whether the caller's struct is new enough to have `field`.
template <typename Args, typename Field>
bool has_field(const Args& args, const Field& field) {
  return reinterpret_cast<const char*>(&field + 1) <= reinterpret_cast<const char*>(&args) + args.head.struct_size;
}

// Hands out a string or an array that outlives the call.
template <typename Range, typename Pointer>
void lend(Range&& range, Pointer& data, size_t& size) {
  data = std::data(range);
  size = std::size(range);
}

// Hands out bytes that the host frees.
inline void give(std::string bytes, const char*& data, size_t& size, void*& owner, Deleter& deleter) {
  auto* owned = new std::string(std::move(bytes));
  lend(*owned, data, size);
  owner = owned;
  deleter = [](void* string) { delete static_cast<std::string*>(string); };
}

// Each fills the slots of one kind of handle.
void serve_errors(Api& api);
void serve_events(Api& api);
void serve_clients(Api& api);
void serve_buffers(Api& api);
void serve_transfers(Api& api, CrossHostTransfers_Extension& extension);
void serve_layouts(Layouts_Extension& extension);
void serve_executables(Api& api, Layouts_Extension& layouts, Shardings_Extension& shardings);
void serve_handlers(Api& api, Gpu_Custom_Call& custom_calls, FFI_Extension& extension);
void serve_partitioners(Custom_Partitioner_Extension& extension);
void serve_profiler(const Api& api, Profiler_Extension& extension);

}  // namespace canter::pjrt
