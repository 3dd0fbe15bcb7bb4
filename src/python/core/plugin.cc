// The package's way to the PJRT plugin, which is a library of its own with its own tables of FFI handlers and types.
#include <dlfcn.h>

#include "callbacks.h"
#include "core.h"
#include "pjrt/abi/extensions.h"

namespace canter::python {
namespace {

using namespace nb::literals;

// Null for None.
template <typename Pointer>
Pointer address_in(nb::handle capsule) {
  return capsule.is_none() ? nullptr : reinterpret_cast<Pointer>(nb::cast<nb::capsule>(capsule).data());
}

// It answers the plugin's questions with the functions of a Python module.
class Answers final : public pjrt::Package {
 public:
  explicit Answers(nb::object source) : source_(std::move(source)) {}

  bool provide_target(std::string_view target, std::string& answer) noexcept override {
    return attempt(answer, [&] { source_.attr("provide_target")(to_name(target)); });
  }

  bool encode_hlo(std::string_view text, std::string& answer) noexcept override {
    return attempt(answer, [&] {
      const nb::bytes message(source_.attr("encode_hlo")(to_str(text)));
      answer.assign(message.c_str(), message.size());
    });
  }

  bool is_called_by_jax() noexcept override {
    std::string reason;
    bool is_jax = false;
    attempt(reason, [&] {
      const nb::handle globals = PyEval_GetGlobals();
      is_jax = globals.is_valid() && text_of(globals["__name__"], "__name__").starts_with("jax.");
    });
    return is_jax;
  }

  // It runs no Python code, in which a signal handler could raise, and keeps no frame alive.
  void note_donating_call() noexcept override {
    std::string reason;
    attempt(reason, [&] {
      positions_.clear();
      nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
      for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back"))
        positions_[nb::make_tuple(reinterpret_cast<uintptr_t>(frame.ptr()), frame.attr("f_code"))] =
            frame.attr("f_lasti");
    });
  }

  bool await_end_of_round() noexcept override {
    return nb::steal(PyObject_CallMethod(source_.ptr(), "await_end_of_round", "O", positions_.ptr())).is_valid();
  }

 private:
  template <typename Body>
  static bool attempt(std::string& reason, const Body& body) {
    const nb::gil_scoped_acquire gil;
    try {
      try {
        body();
        return true;
      } catch (const nb::python_error& raised) {
        reason = nb::str(raised.value()).c_str();  // This can raise too.
      }
    } catch (const std::exception& exception) {
      reason = exception.what();
    }
    return false;
  }

  nb::object source_;
  nb::dict positions_;  // See interrupts.py.
};

class Plugin {
 public:
  explicit Plugin(const char* path) {
    void* library = dlopen(path, RTLD_NOW);
    void* entry = library ? dlsym(library, "GetPjrtApi") : nullptr;
    if (!entry) throw nb::import_error(dlerror());
    api_ = reinterpret_cast<const pjrt::Api* (*)()>(entry)();
  }

  void attach(nb::object source) const { extension<pjrt::PackageExtension>().attach(*new Answers(std::move(source))); }

  bool holds_interrupt() const { return extension<pjrt::PackageExtension>().holds_interrupt(); }

  void release_interrupt() const { extension<pjrt::PackageExtension>().release_interrupt(); }

  void shut_down() const { extension<pjrt::PackageExtension>().shut_down(); }

  void register_target(nb::handle name, const nb::dict& stages, int api_version) const {
    const std::string target = bytes_of(name, "name");
    const auto stage = [&](const char* key) { return address_in<void*>(stages.attr("get")(key)); };
    pjrt::Gpu_Register_Custom_Call_Args args{sizeof args,         target.data(),        target.size(),
                                             api_version,         stage("instantiate"), stage("prepare"),
                                             stage("initialize"), stage("execute")};
    check(extension<pjrt::Gpu_Custom_Call>().custom_call(&args));
  }

  void register_type(nb::handle name, nb::handle id_capsule, nb::handle info_capsule) const {
    const std::string type = bytes_of(name, "name");
    auto& id = *static_cast<ffi::TypeId*>(nb::cast<nb::capsule>(id_capsule).data());
    const auto* given = address_in<const ffi::TypeInfo*>(info_capsule);
    pjrt::FFI_Type_Info info{given ? given->deleter : nullptr};
    pjrt::FFI_Type_Register_Args args{{sizeof args}, type.data(), type.size(), id.type_id, &info};
    check(extension<pjrt::FFI_Extension>().type_register(&args));
    id.type_id = args.type_id;
  }

  nb::capsule handler_for_callbacks(const nb::capsule& sibling) const {
    const ffi::Handler handler =
        callback_handler(address_in<ffi::Handler>(sibling), extension<pjrt::PackageExtension>());
    return nb::capsule(reinterpret_cast<void*>(handler));
  }

 private:
  template <typename Extension>
  const Extension& extension() const {
    return *pjrt::find_extension<Extension>(*api_);
  }

  void check(pjrt::Error* failure) const {
    if (!failure) return;
    pjrt::Error_Message_Args message{{sizeof message}, failure};
    api_->Error_Message(&message);
    PyErr_SetObject(PyExc_NotImplementedError, to_str({message.message, message.message_size}).ptr());
    pjrt::Error_Destroy_Args destroy{{sizeof destroy}, failure};
    api_->Error_Destroy(&destroy);
    throw nb::python_error();
  }

  const pjrt::Api* api_;
};

}  // namespace

void bind_plugin(nb::module_& m) {
  nb::class_<Plugin>(m, "Plugin")
      .def(nb::init<const char*>(), "path"_a)
      .def("attach", &Plugin::attach, "source"_a)
      .def("holds_interrupt", &Plugin::holds_interrupt)
      .def("release_interrupt", &Plugin::release_interrupt)
      .def("shut_down", &Plugin::shut_down, nb::call_guard<nb::gil_scoped_release>())
      .def("register_target", &Plugin::register_target, "name"_a, "stages"_a, "api_version"_a)
      .def("register_type", &Plugin::register_type, "name"_a, "type_id"_a, "type_info"_a.none())
      .def("handler_for_callbacks", &Plugin::handler_for_callbacks, "sibling"_a);
}

}  // namespace canter::python
