#pragma once

#include <nanobind/nanobind.h>

#include <string>
#include <string_view>

#include "canter/builder.h"
#include "canter/parameters.h"

// canter._core, which the Python files of the package wrap. Each area has a source file, and a bind_ function that
// module.cc calls. canter/_core.pyi declares what they define. A canter::Error becomes a canter.Error.
namespace canter::python {

namespace nb = nanobind;

void bind_errors();
void bind_program(nb::module_& m);
void bind_ops(nb::module_& m);
void bind_parameters(nb::module_& m);
void bind_graph(nb::module_& m);
void bind_executable(nb::module_& m);
void bind_plugin(nb::module_& m);

// In errors.cc. The first place on the stack that is outside the package.
builder::Location caller();
// In a catch block: sets Python's error for the exception, and returns null.
PyObject* raise_current() noexcept;
// Raises an error that is a canter.Error and a TypeError. `name` is the argument at fault; it and `op` may be empty.
[[noreturn]] void wrong_call(const std::string& message, std::string_view name = {}, std::string_view op = {});
// "NAME must be WANTED, not TYPE".
[[noreturn]] void wrong_type(std::string_view name, std::string_view wanted, nb::handle given,
                             std::string_view op = {});
// Bytes that are not UTF-8 are escaped.
nb::str to_str(std::string_view text);
// The view lasts as long as the object.
std::string_view text_of(nb::handle object, std::string_view name);
// For the names in models and archives, which may be any bytes and must come back as they were.
nb::str to_name(std::string_view bytes);
std::string bytes_of(nb::handle object, std::string_view name);

// An instance of a bound class.
template <typename T>
const T& instance_of(nb::handle object, std::string_view name, std::string_view wanted) {
  if (!nb::isinstance<T>(object) || !nb::inst_ready(object)) wrong_type(name, wanted, object);
  return *nb::inst_ptr<T>(object);
}

// In arrays.cc. Whether it is a NumPy array or scalar, or offers DLPack or __array__.
bool is_array(nb::handle object);
// Shares the memory, unless it is not dense and in row-major order. The array may be dropped without the GIL.
Array to_array(nb::handle object, std::string_view name);
// Whether it is a NumPy array that may be written to, and whose memory to_array shares.
bool is_writable(nb::handle object);
// Shares the memory. A token is None.
nb::object to_numpy(const Array& array);
// For a NumPy dtype, or a class that stands for one; else nothing.
std::optional<ElementType> element_type_of_dtype(nb::handle object);

// In arguments.cc. Arrays are not copied, and callables are kept, so drop it with the GIL held.
builder::Argument to_argument(nb::handle object, std::string_view name, std::string_view op = {});
// A dtype in any form, with a shape and bounds that may be None; or a whole type.
builder::Type to_type(nb::handle dtype, nb::handle shape = nb::none(), nb::handle bounds = nb::none());
// None for kDynamic.
nb::tuple to_tuple(std::span<const int64_t> sizes);

// In parameters.cc. Takes an array or a parameter, whose bytes it shares; or numbers and lists, as f32 or i64.
ExternalParameter to_parameter(nb::handle object, std::string_view name);

// In program.cc.
nb::object to_dtype(const builder::Type& type);
// The same object for the same function, so never cast a Function in any other way.
nb::object to_object(const builder::Function& function);
// One value as itself, and else a tuple.
nb::object to_object(builder::Values values);

}  // namespace canter::python
