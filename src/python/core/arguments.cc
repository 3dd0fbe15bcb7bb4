// Python objects as arguments of the builder.
#include "stablehlo/builder/arguments.h"

#include "core.h"
#include "stablehlo/builder/types.h"

namespace canter::python {
namespace {

using builder::Argument;

// Above the rank of any tensor. A list may hold itself.
constexpr int kMaxDepth = 260;

template <typename T>
const T* bound(nb::handle object) {
  static auto* const type = reinterpret_cast<PyTypeObject*>(nb::type<T>().ptr());
  return PyObject_TypeCheck(object.ptr(), type) && nb::inst_ready(object) ? nb::inst_ptr<T>(object) : nullptr;
}

bool is_function(nb::handle object) {
  // The stable ABI does not name this type. The GIL guards the variable.
  static PyObject* type = nullptr;
  if (!type) type = nb::object(nb::module_::import_("types").attr("FunctionType")).release().ptr();
  return object.type().is(type) || PyCFunction_Check(object.ptr());
}

class Converter {
 public:
  Converter(std::string_view name, std::string_view op) : name_(name), op_(op) {}

  Argument convert(nb::handle object, int depth = 0) const {
    PyObject* const raw = object.ptr();
    if (const auto* value = bound<builder::Value>(object)) return *value;
    if (object.is_none()) return {};
    if (PyBool_Check(raw)) return raw == Py_True;
    if (PyLong_Check(raw)) return integer(object);
    if (PyFloat_CheckExact(raw)) return PyFloat_AsDouble(raw);
    if (PyUnicode_Check(raw)) return text_of(object, name_);
    if (depth > kMaxDepth) fail(fmt::format("{} nests deeper than the limit of {}", name_, kMaxDepth));
    if (PyList_Check(raw) || PyTuple_Check(raw) || PyRange_Check(raw)) return list(object, depth);
    if (PyDict_Check(raw)) return dictionary(object, depth);
    if (PyBytes_Check(raw)) return std::string(PyBytes_AsString(raw), PyBytes_Size(raw));
    if (const auto* function = bound<builder::Function>(object)) return *function;
    if (const auto* type = bound<builder::Type>(object)) return *type;
    if (const auto* text = bound<builder::AttributeText>(object)) return *text;
    if (is_function(object)) return body(object);
    if (const std::optional<ElementType> type = element_type_of_dtype(object)) return *type;
    if (is_array(object)) return to_array(object, name_);
    if (PyFloat_Check(raw)) return PyFloat_AsDouble(raw);
    if (PyComplex_Check(raw)) return std::complex(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
    if (PyIndex_Check(raw)) return integer(nb::int_(object));
    if (PyIter_Check(raw)) return list(object, depth);
    if (PyCallable_Check(raw) && !object.is_type()) return body(object);
    fail(fmt::format("{} cannot be {}", name_, text_of(nb::repr(object), name_).substr(0, 80)));
  }

 private:
  [[noreturn]] void fail(const std::string& message) const { wrong_call(message, name_, op_); }

  Argument integer(nb::handle object) const {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
    if (overflow == 0) return value;
    const uint64_t large = PyLong_AsUnsignedLongLong(object.ptr());
    if (!PyErr_Occurred()) return large;
    PyErr_Clear();
    fail(fmt::format("{} holds an integer of more than 64 bits", name_));
  }

  Argument list(nb::handle object, int depth) const {
    Argument::List items;
    const nb::tuple fixed(object);
    items.reserve(fixed.size());
    for (const nb::handle item : fixed) items.push_back(convert(item, depth + 1));
    return items;
  }

  Argument dictionary(nb::handle object, int depth) const {
    Argument::Dictionary entries;
    for (const nb::handle entry : nb::borrow<nb::dict>(object).items()) {
      const nb::object key = entry[0];
      if (!PyUnicode_Check(key.ptr())) fail(fmt::format("the keys of {} must be strings", name_));
      entries.emplace_back(text_of(key, name_), convert(entry[1], depth + 1));
    }
    return entries;
  }

  Argument body(nb::handle object) const {
    return builder::Body([callable = nb::borrow(object), self = *this](const builder::Values& arguments) {
      nb::list values;
      for (const builder::Value& argument : arguments) values.append(nb::cast(argument));
      try {
        return Converter(fmt::format("the result of {}", self.name_), self.op_).convert(callable(*values));
      } catch (const nb::python_error& raised) {
        // Without a traceback, it was the call itself that failed.
        if (!raised.matches(PyExc_TypeError) || raised.traceback().is_valid()) throw;
        if (nb::hasattr(raised.value(), "diagnostics")) throw;
        self.fail(fmt::format("{} is called with {} values: {}", self.name_, arguments.size(),
                              nb::str(raised.value()).c_str()));
      }
    });
  }

  std::string_view name_, op_;
};

Result<builder::Type> make_type(const Argument& dtype, const Argument& shape, const Argument& bounds) {
  stablehlo::Context context;
  const bool whole = builder::is_absent(bounds) && (builder::is_absent(shape) || builder::items_of(shape).empty());
  const Result<stablehlo::Type> base = whole ? builder::type_of(context, dtype) : builder::element_of(context, dtype);
  CANTER_TRY(base.status().about("dtype"));
  if (whole) return builder::Access::handle(*base);
  const auto sizes = [](const Argument& given, std::string_view name) -> Result<Dims> {
    Result<Dims> read = builder::is_absent(given) ? Result<Dims>(Dims()) : builder::integers_of(given, name, true);
    CANTER_TRY(read.status().about(name));
    return read;
  };
  CANTER_ASSIGN(const Dims dims, sizes(shape, "shape"));
  CANTER_ASSIGN(const Dims limits, sizes(bounds, "bounds"));
  CANTER_ASSIGN(const stablehlo::Type type, builder::checked_tensor(context, *base, dims, limits));
  return builder::Access::handle(type);
}

}  // namespace

Argument to_argument(nb::handle object, std::string_view name, std::string_view op) {
  return Converter(name, op).convert(object);
}

builder::Type to_type(nb::handle dtype, nb::handle shape, nb::handle bounds) {
  const Result<builder::Type> type =
      make_type(to_argument(dtype, "dtype"), to_argument(shape, "shape"), to_argument(bounds, "bounds"));
  if (!type.ok()) throw builder::error_at(caller(), type.status());
  return *type;
}

nb::tuple to_tuple(std::span<const int64_t> sizes) {
  nb::list items;
  for (const int64_t size : sizes) items.append(size == builder::kDynamic ? nb::none() : nb::cast(size));
  return nb::tuple(items);
}

}  // namespace canter::python
