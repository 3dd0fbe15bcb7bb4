#pragma once

#include <deque>
#include <vector>

#include "api/ffi/services.h"
#include "api/pjrt/c_api.h"

// What a host gives to FFI handlers.
namespace canter::pjrt {

struct ExecuteContext {
  std::vector<api::ffi::HostData::UserData> user_data;
};

// The custom options of a run, as a dictionary. It points into the host's values.
class CustomOptions {
 public:
  explicit CustomOptions(std::span<const NamedValue> options);
  CustomOptions(const CustomOptions&) = delete;
  CustomOptions& operator=(const CustomOptions&) = delete;

  const api::ffi::Attrs& attrs() const { return attrs_; }

 private:
  struct Entry {
    api::ffi::ByteSpan name, text;
    api::ffi::Scalar scalar;
    api::ffi::Array array;
  };

  std::deque<Entry> entries_;
  std::vector<api::ffi::AttrType> types_;
  std::vector<const api::ffi::ByteSpan*> names_;
  std::vector<const void*> values_;
  api::ffi::Attrs attrs_{};
};

}  // namespace canter::pjrt
