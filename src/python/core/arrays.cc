// Arrays to and from NumPy and DLPack.
#include <nanobind/ndarray.h>

#include <cstring>

#include "base/public.h"
#include "core.h"

namespace canter::python {
namespace {

using Code = nb::dlpack::dtype_code;

// Imported on first use, and never released. The GIL guards it, and an import may let go of that.
struct Numpy {
  nb::module_ module = nb::module_::import_("numpy");
  nb::object ndarray = module.attr("ndarray"), generic = module.attr("generic"), dtype = module.attr("dtype");
  nb::dict element_types;  // By dtype, as they are met.
};

Numpy& numpy() {
  static Numpy* instance = nullptr;
  if (!instance) instance = new Numpy;
  return *instance;
}

bool is_instance(nb::handle object, nb::handle type) {
  return PyObject_TypeCheck(object.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

std::optional<ElementType> lookup(nb::handle dtype) {
  if (PyObject* known = PyDict_GetItem(numpy().element_types.ptr(), dtype.ptr())) {
    return static_cast<ElementType>(PyLong_AsLong(known));
  }
  const std::optional<ElementType> type = find_element_type(text_of(dtype.attr("name"), "dtype"));
  if (type) numpy().element_types[dtype] = static_cast<int>(*type);
  return type;
}

// For the types that NumPy has without ml_dtypes.
std::optional<Code> native_code(ElementType type) {
  const bool whole_bytes = bit_width(type) == 8 * byte_width(type);
  if (is_bool(type)) return Code::Bool;
  if (is_complex(type) && bit_width(type) >= 64) return Code::Complex;
  if (is_integer(type) && whole_bytes) return is_signed(type) ? Code::Int : Code::UInt;
  if (is_float(type) && byte_width(type) > 1 && type != ElementType::kBF16) return Code::Float;
  return std::nullopt;
}

// NumPy has no format string for the types of ml_dtypes, so none is asked for.
Array from_numpy(nb::object array, std::string_view name) {
  const nb::object dtype = array.attr("dtype");
  const std::optional<ElementType> type = lookup(dtype);
  if (!type) wrong_call(fmt::format("{} has the dtype {}, which StableHLO lacks", name, nb::str(dtype).c_str()), name);
  if (!nb::cast<bool>(dtype.attr("isnative"))) array = array.attr("astype")(dtype.attr("newbyteorder")("="));
  auto view = std::make_unique<Py_buffer>();
  if (PyObject_GetBuffer(array.ptr(), view.get(), PyBUF_C_CONTIGUOUS) != 0) {
    PyErr_Clear();
    if (PyObject_GetBuffer(array.attr("copy")("C").ptr(), view.get(), PyBUF_C_CONTIGUOUS) != 0)
      throw nb::python_error();
  }
  const std::shared_ptr<Py_buffer> owner(view.release(), [](Py_buffer* held) {
    if (nb::is_alive()) {
      const nb::gil_scoped_acquire gil;
      PyBuffer_Release(held);
    }
    delete held;
  });
  return Array::view(*type, {owner->shape, owner->shape + owner->ndim}, owner->buf, owner);
}

std::optional<ElementType> dlpack_type(nb::dlpack::dtype dtype) {
  if (dtype.lanes != 1) return std::nullopt;
  if (static_cast<Code>(dtype.code) == Code::Bfloat && dtype.bits == 16) return ElementType::kBF16;
  for (const ElementInfo& element : all_element_types()) {
    const bool same = native_code(element.type) == static_cast<Code>(dtype.code) && 8 * element.bytes == dtype.bits;
    if (same && element.type != ElementType::kTF32) return element.type;
  }
  return std::nullopt;
}

std::optional<Array> from_dlpack(nb::handle object) {
  using Any = nb::ndarray<nb::ro, nb::device::cpu>;
  const auto held = std::make_shared<Any>();
  const std::optional<ElementType> type =
      nb::try_cast(object, *held, false) ? dlpack_type(held->dtype()) : std::nullopt;
  if (!type) return std::nullopt;
  const std::vector<int64_t> shape(held->shape_ptr(), held->shape_ptr() + held->ndim());
  const Dims dense = row_major_strides(shape);
  bool is_dense = true;
  for (size_t d = 0; d < shape.size(); ++d) is_dense &= shape[d] == 1 || held->stride(d) == dense[d];
  if (is_dense || product(shape) == 0) return Array::view(*type, shape, held->data(), held);

  Array copy(*type, shape);
  const int width = byte_width(*type);
  auto* next = static_cast<std::byte*>(copy.data());
  Dims index(shape.size());
  do {
    int64_t offset = 0;
    for (size_t d = 0; d < shape.size(); ++d) offset += index[d] * held->stride(d);
    std::memcpy(std::exchange(next, next + width), static_cast<const std::byte*>(held->data()) + offset * width, width);
  } while (next_index(index, shape));
  return copy;
}

}  // namespace

bool is_array(nb::handle object) {
  return is_instance(object, numpy().ndarray) || is_instance(object, numpy().generic) ||
         (!object.is_type() && (nb::hasattr(object, "__dlpack__") || nb::hasattr(object, "__array__")));
}

Array to_array(nb::handle object, std::string_view name) {
  if (is_instance(object, numpy().ndarray)) return from_numpy(nb::borrow(object), name);
  if (nb::hasattr(object, "__dlpack__")) {
    if (std::optional<Array> array = from_dlpack(object)) return *std::move(array);
  }
  if (!nb::hasattr(object, "__array__")) wrong_type(name, "an array in host memory, of a type of StableHLO", object);
  return from_numpy(numpy().module.attr("asarray")(object), name);
}

bool is_writable(nb::handle object) {
  if (!is_instance(object, numpy().ndarray)) return false;
  Py_buffer view;
  if (PyObject_GetBuffer(object.ptr(), &view, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE) != 0) {
    PyErr_Clear();
    return false;
  }
  PyBuffer_Release(&view);
  return nb::cast<bool>(object.attr("dtype").attr("isnative"));
}

nb::object to_numpy(const Array& array) {
  const ElementType type = array.element_type();
  if (type == ElementType::kToken) return nb::none();
  const std::optional<Code> code = native_code(type);
  const std::vector<size_t> shape(array.shape().begin(), array.shape().end());
  const nb::capsule owner(new Array(array), [](void* held) noexcept { delete static_cast<Array*>(held); });
  const nb::dlpack::dtype dtype{static_cast<uint8_t>(code.value_or(Code::UInt)),
                                static_cast<uint8_t>(8 * byte_width(type)), 1};
  nb::object made = nb::ndarray<nb::numpy>(array.data(), shape.size(), shape.data(), owner, nullptr, dtype).cast();
  if (code) return made;
  return made.attr("view")(nb::module_::import_("ml_dtypes").attr(to_str(numpy_name(type))));
}

std::optional<ElementType> element_type_of_dtype(nb::handle object) {
  if (is_instance(object, numpy().dtype)) return lookup(object);
  if (!object.is_type()) return std::nullopt;
  try {
    return lookup(numpy().dtype(object));
  } catch (const nb::python_error&) {
    return std::nullopt;
  }
}

}  // namespace canter::python
