#pragma once

#include <deque>
#include <vector>

#include "hostcalls/ffi/services.h"
#include "pjrt/abi/c_api.h"

// What a host gives to FFI handlers.
namespace canter::pjrt {

struct ExecuteContext {
  std::vector<ffi::HostData::UserData> user_data;
};

// The custom options of a run, as a dictionary. It points into the host's values.
class CustomOptions {
 public:
  explicit CustomOptions(std::span<const NamedValue> options);
  CustomOptions(const CustomOptions&) = delete;
  CustomOptions& operator=(const CustomOptions&) = delete;

  const ffi::Attrs& attrs() const { return attrs_; }

 private:
  struct Entry {
    ffi::ByteSpan name, text;
    ffi::Scalar scalar;
    ffi::Array array;
  };

  std::deque<Entry> entries_;
  std::vector<ffi::AttrType> types_;
  std::vector<const ffi::ByteSpan*> names_;
  std::vector<const void*> values_;
  ffi::Attrs attrs_{};
};

}  // namespace canter::pjrt
