#include "pjrt/plugin/handlers.h"

#include <algorithm>

#include "hostcalls/ffi/handlers.h"
#include "pjrt/plugin/serve.h"

namespace canter::pjrt {
namespace {

constexpr int kFfiApiVersion = 1;

ffi::Handler as_handler(void* address) { return reinterpret_cast<ffi::Handler>(address); }

Status register_target(const std::string& target, const ffi::Handler_Bundle& handlers) {
  if (!handlers.execute) return error("the custom call @{} must have a handler for execution", target);
  ffi::register_target(target, handlers);
  return {};
}

Status register_custom_call(const Gpu_Register_Custom_Call_Args& a) {
  const std::string target(a.function_name, a.function_name_size);
  if (a.api_version != kFfiApiVersion)
    return error("the custom call @{} must use the XLA FFI", target).coded(StatusCode::kUnimplemented);
  return register_target(target, {as_handler(a.handler_instantiate), as_handler(a.handler_prepare),
                                  as_handler(a.handler_initialize), as_handler(a.handler_execute)});
}

}  // namespace

CustomOptions::CustomOptions(std::span<const NamedValue> options) {
  std::vector<const NamedValue*> sorted;
  for (const NamedValue& option : options) sorted.push_back(&option);
  std::ranges::sort(sorted, {}, [](const NamedValue* x) { return std::string_view(x->name, x->name_size); });
  for (const NamedValue* x : sorted) {
    Entry& entry = entries_.emplace_back(Entry{{x->name, x->name_size}});
    const auto add = [&](ffi::AttrType type, const auto& value) {
      names_.push_back(&entry.name);
      types_.push_back(type);
      values_.push_back(&value);
    };
    using enum ffi::AttrType;
    using enum ffi::DataType;
    switch (x->type) {
      case NamedValue_Type::kString: add(kString, entry.text = {x->string_value, x->value_size}); break;
      case NamedValue_Type::kInt64: add(kScalar, entry.scalar = {kS64, &x->int64_value}); break;
      case NamedValue_Type::kInt64List: add(kArray, entry.array = {kS64, x->value_size, x->int64_array_value}); break;
      case NamedValue_Type::kFloat: add(kScalar, entry.scalar = {kF32, &x->float_value}); break;
      case NamedValue_Type::kBool: add(kScalar, entry.scalar = {kPred, &x->bool_value});
    }
  }
  attrs_ = {{sizeof attrs_}, std::ssize(types_), types_.data(), names_.data(), values_.data()};
}

void serve_handlers(Api& api, Gpu_Custom_Call& custom_calls, FFI_Extension& extension) {
  serve(custom_calls.custom_call, [](auto& a) { return register_custom_call(a); });
  serve(extension.register_handler, [](auto& a) {
    return register_target({a.target_name, a.target_name_size}, {.execute = as_handler(a.handler)});
  });
  serve(extension.type_register, [](auto& a) {
    return ffi::register_type({a.type_name, a.type_name_size}, a.type_id, a.type_info ? a.type_info->deleter : nullptr);
  });
  serve(extension.user_data_add,
        [](auto& a) { a.context->user_data.push_back({a.user_data.type_id, a.user_data.data}); });
  serve(api.ExecuteContext_Create, [](auto& a) { a.context = new ExecuteContext; });
  serve(api.ExecuteContext_Destroy, [](auto& a) { delete a.context; });
}

}  // namespace canter::pjrt
