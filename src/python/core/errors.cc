// Errors, and the place in the caller's source that they and ops are given.
#include <array>
#include <utility>

#include "core.h"
#include "stablehlo/builder/handles.h"

namespace canter::python {
namespace {

void raise(const Error& error, const char* class_name) {
  const nb::module_ errors = nb::module_::import_("canter._errors");
  const auto text = [](const std::string& field) { return field.empty() ? nb::none() : nb::object(to_str(field)); };
  const auto number = [](int64_t field) { return field == 0 ? nb::none() : nb::cast(field); };
  nb::list diagnostics;
  for (const Error::Diagnostic& d : error.diagnostics()) {
    diagnostics.append(errors.attr("Diagnostic")(to_str(d.message), text(d.op), text(d.constraint), text(d.operand),
                                                 d.axis ? nb::cast(*d.axis) : nb::none(), text(d.hint), text(d.file),
                                                 number(d.line), number(d.column)));
  }
  const nb::object type = errors.attr(class_name);
  PyErr_SetObject(type.ptr(), type(to_str(error.what()), diagnostics).ptr());
}

std::string package_folder;

#ifdef Py_LIMITED_API
// The stable ABI has these only as attributes, which are slower to read.
int instruction_of(nb::handle frame) { return nb::cast<int>(frame.attr("f_lasti")); }
nb::object caller_of(nb::handle frame) { return frame.attr("f_back"); }
#else
int instruction_of(nb::handle frame) { return PyFrame_GetLasti(reinterpret_cast<PyFrameObject*>(frame.ptr())); }
nb::object caller_of(nb::handle frame) {
  return nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(reinterpret_cast<PyFrameObject*>(frame.ptr()))));
}
#endif

// Such as "str" or "numpy.ndarray".
std::string name_of_type(nb::handle object) {
  if (object.is_none()) return "None";
  const nb::str name = nb::steal<nb::str>(PyType_GetName(Py_TYPE(object.ptr())));
  const nb::str module(nb::getattr(object.type(), "__module__", nb::str("builtins")));
  const std::string_view prefix = text_of(module, "__module__"), last = text_of(name, "__name__");
  return prefix == "builtins" ? std::string(last) : fmt::format("{}.{}", prefix, last);
}

// Where an instruction is in the source. Python finds a line by decoding the code's table from its start, which takes
// as long as building an op, so the latest answers are kept. The GIL guards them.
struct Site {
  PyObject* code = nullptr;  // Owned, which keeps the name of its file too.
  int instruction = 0;
  std::optional<builder::Location> place;  // None within the package.
};

const Site& site_of(nb::handle frame) {
  static std::array<Site, 509> sites;
  auto* const raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
  const int instruction = instruction_of(frame);
  Site& site = sites[(reinterpret_cast<uintptr_t>(code.ptr()) + instruction) % sites.size()];
  if (site.code != code.ptr() || site.instruction != instruction) {
    const char* file = PyUnicode_AsUTF8AndSize(code.attr("co_filename").ptr(), nullptr);
    if (!file) PyErr_Clear();
    const nb::object replaced = nb::steal(std::exchange(site.code, code.inc_ref().ptr()));
    site.instruction = instruction;
    site.place.reset();
    if (file && !std::string_view(file).starts_with(package_folder)) site.place = {file, PyFrame_GetLineNumber(raw)};
  }
  return site;
}

}  // namespace

void bind_errors() {
  const nb::object file = nb::module_::import_("canter._errors").attr("__file__");
  package_folder = nb::bytes(nb::module_::import_("os").attr("fsencode")(file)).c_str();
  package_folder.resize(package_folder.rfind('/') + 1);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      raise(error, "Error");
    }
  });
}

PyObject* raise_current() noexcept {
  // Only a call through nanobind reaches its translators.
  static const nb::handle rethrow = nb::cpp_function([] { throw; }).release();
  return PyObject_CallNoArgs(rethrow.ptr());
}

builder::Location caller() {
  // A frame on the stack keeps its code, and so the name of its file.
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = caller_of(frame)) {
    if (const Site& site = site_of(frame); site.place) return *site.place;
  }
  return {"", 0};
}

void wrong_call(const std::string& message, std::string_view name, std::string_view op) {
  const std::string detail = op.empty() ? "" : fmt::format("in {}", op);
  raise(builder::error_at(caller(), error("{}", message).about(name), op, detail), "CallError");
  throw nb::python_error();
}

void wrong_type(std::string_view name, std::string_view wanted, nb::handle given, std::string_view op) {
  wrong_call(fmt::format("{} must be {}, not {}", name, wanted, name_of_type(given)), name, op);
}

nb::str to_str(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "backslashreplace"));
}

std::string_view text_of(nb::handle object, std::string_view name) {
  if (!PyUnicode_Check(object.ptr())) wrong_type(name, "a string", object);
  Py_ssize_t size = 0;
  const char* data = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (data) return {data, static_cast<size_t>(size)};
  PyErr_Clear();
  wrong_call(fmt::format("{} is not valid Unicode", name), name);
}

nb::str to_name(std::string_view bytes) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "surrogateescape"));
}

std::string bytes_of(nb::handle object, std::string_view name) {
  if (!PyUnicode_Check(object.ptr())) wrong_type(name, "a string", object);
  const nb::bytes bytes(object.attr("encode")("utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

}  // namespace canter::python
