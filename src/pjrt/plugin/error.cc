#include <new>

#include "pjrt/plugin/serve.h"

namespace canter::pjrt {
namespace {

// For when there is no room even for an error. Never destroyed.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): when it is needed, it is too late to allocate it.
Error no_memory{Error_Code::kResourceExhausted, "out of memory"};

void destroy(Error* error) {
  if (error != &no_memory) delete error;
}

constexpr Error_FunctionTable kFunctions{
    .struct_size = sizeof(Error_FunctionTable),
    .instance_size = sizeof(Error),
    .destroy = destroy,
    .message = [](const Error* error, const char** text, size_t* size) { lend(error->message, *text, *size); },
    .get_code = [](const Error* error) { return error->code; },
    .for_each_payload = [](const Error*, PayloadVisitor, void*) {},
};

}  // namespace

Error::Error(Error_Code code, std::string message) : functions(&kFunctions), code(code), message(std::move(message)) {}

Error* to_error(const Status& status) {
  if (status.ok()) return nullptr;
  return new Error(static_cast<Error_Code>(status.code()), status.message());
}

Error* caught_error() noexcept {
  try {
    try {
      throw;
    } catch (const std::bad_alloc&) {
      return &no_memory;
    } catch (const std::exception& exception) {
      return new Error(Error_Code::kInternal, exception.what());
    } catch (...) {
      return new Error(Error_Code::kInternal, "an unknown exception");
    }
  } catch (...) {
    return &no_memory;
  }
}

void serve_errors(Api& api) {
  api.Error_Destroy = [](Error_Destroy_Args* a) { destroy(a->error); };
  api.Error_Message = [](Error_Message_Args* a) { lend(a->error->message, a->message, a->message_size); };
  serve(api.Error_GetCode, [](auto& a) { a.code = a.error->code; });
  serve(api.Error_ForEachPayload, [](auto&) {});
}

}  // namespace canter::pjrt
