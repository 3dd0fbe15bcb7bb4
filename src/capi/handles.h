#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "canter/builder.h"
#include "canter/c_api.h"
#include "canter/parameters.h"

// What the handles of canter/c_api.h hold, and what the files that implement it share.

struct canter_bytes {
  std::string contents;
};

struct canter_module {
  canter::builder::Module module;
};

struct canter_value {
  canter::builder::Value value;
  mutable std::optional<canter::builder::Type> type;  // Made when it is first asked for.
};

struct canter_function {
  canter::builder::Function function;
  std::string file;
  int64_t line = 0;
  std::deque<canter_value> values;
  std::deque<std::vector<const canter_value*>> lists;
};

struct canter_results {
  explicit canter_results(std::vector<canter::Array> arrays, std::vector<std::string> names = {});

  std::vector<canter::Array> arrays;
  std::vector<std::string> names;  // Empty unless they are the entries of an archive.
  std::vector<canter_array> views;
};

namespace canter::capi {

// For the exception that is being handled.
canter_error* current_error() noexcept;

// No exception crosses the interface.
template <typename Work>
canter_error* guarded(const Work& work) noexcept {
  try {
    work();
    return nullptr;
  } catch (...) {
    return current_error();
  }
}

template <typename T>
T* not_null(T* pointer, std::string_view name) {
  if (!pointer) throw Error(std::string(name) + " is null");
  return pointer;
}

template <typename T>
std::span<const T> span_of(const T* items, size_t count, std::string_view name) {
  return {count == 0 ? items : not_null(items, name), count};
}

// Makes a handle, unless there is nowhere to put it.
template <typename Handle, typename Make>
void give(Handle** out, const Make& make) {
  not_null(out, "out");
  *out = new Handle(make());
}

// Over the caller's memory.
Array view_of(const canter_array& array);
// Valid as long as `shape` is.
canter_array describe_array(ElementType type, const std::vector<int64_t>& shape, const void* data);
// An entry of a dictionary of weights, over the caller's memory.
ExternalParameter parameter_of(const canter_argument& entry);

}  // namespace canter::capi
