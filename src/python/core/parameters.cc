// External parameters and their archives.
#include "canter/parameters.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "core.h"
#include "parameters/public.h"

namespace canter::python {
namespace {

using namespace nb::literals;

// The bytes may be those of a file that is mapped for reading.
nb::object read_only(const Array& array) {
  nb::object made = to_numpy(array);
  made.attr("flags").attr("writeable") = false;
  return made;
}

ExternalParameter make_parameter(nb::handle key, nb::handle value, nb::handle scope, nb::handle shape,
                                 nb::handle encoding) {
  const std::string name = bytes_of(key, "key"), home = bytes_of(scope, "scope");
  if (shape.is_none() != encoding.is_none()) wrong_call("shape and encoding describe encoded bytes, so give both");
  if (encoding.is_none()) return to_parameter(value, "value").renamed(name, home);
  return ExternalParameter::encoded(name, to_array(value, "value"), to_type(nb::str("f32"), shape).shape(),
                                    text_of(encoding, "encoding"), home);
}

}  // namespace

ExternalParameter to_parameter(nb::handle object, std::string_view name) {
  if (nb::isinstance<ExternalParameter>(object)) return instance_of<ExternalParameter>(object, name, "a parameter");
  if (is_array(object)) return {"", to_array(object, name)};
  const nb::object array = nb::module_::import_("numpy").attr("asarray")(object);
  const bool is_real = nb::str(array.attr("dtype").attr("kind")).equal(nb::str("f"));
  return {"", to_array(is_real ? array.attr("astype")("float32") : array, name)};
}

void bind_parameters(nb::module_& m) {
  using Self = const ExternalParameter&;
  nb::class_<ExternalParameter>(m, "ExternalParameter", "An array under a scope and a key. It shares its bytes.")
      .def(
          "__init__",
          [](ExternalParameter* self, nb::handle key, nb::handle value, nb::handle scope, nb::handle shape,
             nb::handle encoding) { new (self) ExternalParameter(make_parameter(key, value, scope, shape, encoding)); },
          "key"_a.none(), "value"_a.none(), nb::kw_only(), "scope"_a.none() = "", "shape"_a.none() = nb::none(),
          "encoding"_a.none() = nb::none(),
          "`value` is an array or another parameter; or, with `shape` and `encoding`, an array of encoded bytes.")
      .def_prop_ro("key", [](Self self) { return to_name(self.key()); })
      .def_prop_ro(
          "scope", [](Self self) { return to_name(self.scope()); }, "Empty if it serves any scope.")
      .def_prop_ro(
          "dtype", [](Self self) { return to_dtype(self.element_type()); }, "Of the numbers that it stands for.")
      .def_prop_ro("shape", [](Self self) { return to_tuple(self.shape()); })
      .def_prop_ro(
          "encoding",
          [](Self self) { return self.encoding().empty() ? nb::none() : nb::object(to_str(self.encoding())); },
          "Such as 'Q8_0'; None if the numbers are stored as they are.")
      .def_prop_ro("nbytes", &ExternalParameter::byte_size, "Its size in an archive.")
      .def(
          "bytes", [](Self self) { return read_only(self.bytes()); },
          "The stored bytes, as a read-only array of uint8.")
      .def(
          "array", [](Self self) { return read_only(self.array()); }, "The numbers, decoded, as a read-only array.")
      .def("__repr__", [](Self self) {
        return to_str(fmt::format("<ExternalParameter {}::{} : {}>", in_quotes(self.scope()), in_quotes(self.key()),
                                  internal_parameter(self).type_text()));
      });
  m.def("load_parameters", [](const std::filesystem::path& path, nb::handle scope) {
    return load_parameters(path, bytes_of(scope, "scope"));
  });
  m.def("save_parameters", [](const std::filesystem::path& path, const std::vector<ExternalParameter>& all) {
    const nb::gil_scoped_release released;
    save_parameters(path, all);
  });
}

}  // namespace canter::python
