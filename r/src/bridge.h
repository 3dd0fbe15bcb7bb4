#pragma once

#include <canter/c_api.h>

#include <cpp11/as.hpp>
#include <cpp11/protect.hpp>
#include <cpp11/sexp.hpp>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// What the routines of this package share: errors, handles, and calls back into R.
//
// R leaves a function by longjmp, which must not cross a C++ frame. So whatever may jump goes through cpp11::safe or
// RCalls, which turn the jump into an exception, and init.cc resumes it.
namespace canter_r {

using cpp11::safe;
using cpp11::sexp;

// Thrown for an error of the C API.
struct Failure {
  std::shared_ptr<canter_error> error;
};

inline void check(canter_error* error) {
  if (error) throw Failure{{error, canter_error_destroy}};
}

// Runs R code from inside a function of the C API, which no exception may cross.
class RCalls {
 public:
  // False if this or an earlier call was left by a jump or an exception. `work` may jump only where it holds nothing
  // that has a destructor.
  bool attempt(const std::function<void()>& work) noexcept;
  // Takes what the C function returned. It passes on what a call threw, in preference to that error.
  void finish(canter_error* error) const;

 private:
  std::exception_ptr thrown_;
};

// The tag of an external pointer to each kind of handle.
inline const char* tag_of(const canter_module* /*kind*/) { return "module"; }
inline const char* tag_of(const canter_function* /*kind*/) { return "function"; }
inline const char* tag_of(const canter_value* /*kind*/) { return "value"; }
inline const char* tag_of(const canter_executable* /*kind*/) { return "executable"; }
inline const char* tag_of(const canter_results* /*kind*/) { return "array"; }

template <typename Handle>
bool holds(SEXP pointer) {
  return TYPEOF(pointer) == EXTPTRSXP &&
         R_ExternalPtrTag(pointer) == safe[Rf_install](tag_of(static_cast<Handle*>(nullptr)));
}

template <typename Handle>
Handle* unwrap(SEXP pointer) {
  const std::string kind = tag_of(static_cast<Handle*>(nullptr));
  if (!holds<Handle>(pointer)) throw std::invalid_argument("this is not a Canter " + kind);
  void* const address = R_ExternalPtrAddr(pointer);
  if (!address) {
    throw std::invalid_argument("this " + kind + " was saved and restored by R, which loses its contents; " +
                                "store programs with canter_save()");
  }
  return static_cast<Handle*>(address);
}

// For a handle that lasts as long as `owner`.
template <typename Handle>
sexp borrow(const Handle* handle, SEXP owner) {
  return safe[R_MakeExternalPtr](const_cast<Handle*>(handle), safe[Rf_install](tag_of(handle)), owner);
}

// For a handle that R's garbage collector destroys.
template <auto destroy, typename Handle>
sexp own(Handle* handle) {
  const sexp pointer = borrow(handle, R_NilValue);
  const R_CFinalizer_t finalize = [](SEXP dead) { destroy(static_cast<Handle*>(R_ExternalPtrAddr(dead))); };
  safe[R_RegisterCFinalizerEx](pointer, finalize, FALSE);
  return pointer;
}

// One string, in UTF-8.
std::string text_of(SEXP string);
// One string, in the encoding of file names.
std::string path_of(SEXP string);
// From doubles, where NA is a dynamic size.
std::vector<int64_t> sizes_of(SEXP shape);

sexp make_string(const char* text);
// These destroy the bytes.
sexp make_string(canter_bytes* text);
sexp make_raw(canter_bytes* bytes);
// Doubles, where NA is a dynamic size.
sexp make_shape(const int64_t* sizes, size_t rank);
sexp make_list(const std::vector<sexp>& items);
sexp make_record(const std::vector<std::pair<const char*, sexp>>& fields);

}  // namespace canter_r
