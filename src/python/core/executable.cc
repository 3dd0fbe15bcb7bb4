// Compiling, running and serializing. All three let go of the GIL.
#include "canter/executable.h"
#include "base/wording.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "api/public.h"
#include "core.h"
#include "parameters/parameter.h"
#include "stablehlo/builder/arguments.h"

namespace canter::python {
namespace {

using builder::Function;
using builder::Module;
using parameters::quoted_names;

// A module that no thread can change, so that it may be used without the GIL.
Module sealed(nb::handle program) {
  if (nb::isinstance<Function>(program))
    return builder::snapshot(instance_of<Function>(program, "program", "a function"));
  return builder::sealed(instance_of<Module>(program, "program", "a function or a module"));
}

// An array keeps its dtype. Numbers and lists take that of the parameter, as does f32 for tf32, which NumPy lacks.
Array to_input(nb::handle object, const builder::Type& type, const Executable& code, size_t position) {
  if (object.is_none() && type.element_type() == ElementType::kToken) return {};
  const std::string name = fmt::format("argument {} of @{}", position, code.name());
  if (type.element_type() == ElementType::kToken) wrong_type(name, "None, for a token", object);
  if (is_array(object) && type.element_type() != ElementType::kTF32) return to_array(object, name);
  return canter::to_array(or_throw(builder::tensor_of(to_argument(object, name), type.element_type(), name)));
}

struct Callable {
  Executable code;
  std::vector<builder::Type> parameters;
  std::vector<std::string> names;
  std::vector<int64_t> donated;

  nb::object call(const nb::args& args, const nb::kwargs& keywords) const { return run({}, bind(args, keywords)); }

  nb::object run_until(nb::handle stop, const nb::args& args, const nb::kwargs& keywords) const {
    if (!PyCallable_Check(stop.ptr())) wrong_type("stop", "a function without arguments", stop);
    return run(stop, bind(args, keywords));
  }

  [[noreturn]] void refuse_keyword(const std::string& keyword) const {
    const std::string known = quoted_names(names);
    wrong_call(fmt::format("@{} has no input called {}; {}", code.name(), in_quotes(keyword),
                           known.empty() ? "its inputs have no names, so give them in order" : "it has " + known));
  }

  // As Python binds the arguments of any function.
  std::vector<nb::handle> bind(const nb::args& args, const nb::kwargs& keywords) const {
    if (args.size() > parameters.size() || (args.size() < parameters.size() && keywords.empty())) {
      wrong_call(
          fmt::format("@{} takes {}, but got {}", code.name(), counted(parameters.size(), "argument"), args.size()));
    }
    std::vector<nb::handle> bound(parameters.size());
    for (size_t i = 0; i < args.size(); ++i) bound[i] = args[i];
    for (const auto [key, value] : keywords) {
      const std::string keyword = bytes_of(key, "a keyword");
      const size_t i = std::ranges::find(names, keyword) - names.begin();
      if (i == names.size() || keyword.empty()) refuse_keyword(keyword);
      if (bound[i].is_valid())
        wrong_call(fmt::format("the input {} of @{} is given twice", in_quotes(keyword), code.name()));
      bound[i] = value;
    }
    for (size_t i = 0; i < bound.size(); ++i) {
      if (bound[i].is_valid()) continue;
      wrong_call(fmt::format("the input {} of @{} is missing",
                             names[i].empty() ? std::to_string(i) : in_quotes(names[i]), code.name()));
    }
    return bound;
  }

  void run_into(nb::handle results, const nb::args& args, const nb::kwargs& keywords) const {
    std::vector<Array> places;
    const auto add_place = [&](nb::handle place) {
      const std::string name = fmt::format("the place for result {} of @{}", places.size(), code.name());
      if (!place.is_none() && !is_writable(place))
        wrong_type(name, "a writable, dense and row-major NumPy array", place);
      places.push_back(place.is_none() ? Array() : to_array(place, name));
    };
    if (nb::isinstance<nb::list>(results) || nb::isinstance<nb::tuple>(results)) {
      for (const nb::handle place : results) add_place(place);
    } else {
      add_place(results);
    }
    const std::vector<Array> arguments = to_inputs(bind(args, keywords));
    const nb::gil_scoped_release released;
    code.run_until(asking({}), arguments, places);
  }

  // Ctrl-C stops any run. `stop` may be null.
  static std::function<bool()> asking(nb::handle stop) {
    return [stop] {
      const nb::gil_scoped_acquire held;
      const int verdict = PyErr_CheckSignals() != 0 ? -1 : stop.is_valid() ? PyObject_IsTrue(stop().ptr()) : 0;
      if (verdict < 0) throw nb::python_error();
      return verdict > 0;
    };
  }

  std::vector<Array> to_inputs(const std::vector<nb::handle>& args) const {
    std::vector<Array> arguments;
    arguments.reserve(args.size());
    for (size_t i = 0; i < args.size(); ++i) arguments.push_back(to_input(args[i], parameters[i], code, i));
    for (const int64_t i : donated) {
      if (arguments[i].byte_size() == 0 || is_writable(args[i])) continue;
      const Array copy(arguments[i].element_type(), arguments[i].shape());
      std::memcpy(copy.data(), arguments[i].data(), copy.byte_size());
      arguments[i] = copy;
    }
    return arguments;
  }

  nb::object run(nb::handle stop, const std::vector<nb::handle>& args) const {
    const std::vector<Array> arguments = to_inputs(args);
    std::vector<Array> results;
    {
      const nb::gil_scoped_release released;
      results = code.run_until(asking(stop), arguments);
    }
    if (results.size() == 1) return to_numpy(results[0]);
    nb::list arrays;
    for (const Array& result : results) arrays.append(to_numpy(result));
    return nb::tuple(arrays);
  }
};

Callable compile_program(nb::handle program, const CompileOptions& options) {
  const Module module = sealed(program);
  const nb::gil_scoped_release released;
  const Executable code = compile(module, options);
  return {code, code.parameter_types(), code.parameter_names(), options.donate};
}

nb::bytes serialize_program(nb::handle program, const std::string& target, bool locations) {
  const Module module = sealed(program);
  std::string bytes;
  {
    const nb::gil_scoped_release released;
    bytes = serialize(module, {target, locations});
  }
  return nb::bytes(bytes.data(), bytes.size());
}

}  // namespace

void bind_executable(nb::module_& m) {
  nb::enum_<Engine>(m, "Engine").value("fast", Engine::kFast).value("reference", Engine::kReference);
  nb::class_<CompileOptions>(m, "CompileOptions")
      .def(nb::init<>())
      .def_rw("function", &CompileOptions::function)
      .def_rw("engine", &CompileOptions::engine)
      .def_rw("exact", &CompileOptions::exact)
      .def_rw("quantize_activations", &CompileOptions::quantize_activations)
      .def_rw("donate", &CompileOptions::donate)
      .def("set_seed", [](CompileOptions& self, uint64_t seed) { self.seed = seed; })
      .def_rw("threads", &CompileOptions::threads)
      .def_rw("plugin", &CompileOptions::plugin)
      .def("add_parameter", [](CompileOptions& self, const ExternalParameter& one) { self.parameters.push_back(one); })
      .def("add_parameter_file", [](CompileOptions& self, nb::handle scope, const std::filesystem::path& path) {
        self.parameter_files.push_back({bytes_of(scope, "scope"), path});
      });
  nb::class_<Callable>(m, "Executable", "A compiled function. Any number of threads may call it at once.")
      .def("__call__", &Callable::call,
           "Run it, without the GIL.\n\n"
           "NumPy and DLPack arrays are read where they lie if they are dense and row-major, and must have the\n"
           "parameter's dtype; numbers and lists are converted. Tuples are flattened, and a token is None.\n"
           "An input that has a name, as those of the builder and of ONNX do, may be given as a keyword.\n"
           "Returns a NumPy array, or a tuple of them unless there is just one.")
      .def("run_until", &Callable::run_until, nb::arg("stop").none(), nb::arg("args"), nb::arg("kwargs"),
           "Run it like a call, but raise Error once `stop()` is true.\n\n"
           "`stop`, such as the `is_set` of a threading.Event, is called on this thread about every 50 ms.")
      .def("run_into", &Callable::run_into, nb::arg("results").none(), nb::arg("args"), nb::arg("kwargs"),
           "Run it like a call, but write the results into `results`: a NumPy array, or a list or tuple of them.\n\n"
           "They must have the dtypes and shapes of the results, and may overlap the arguments.")
      .def_prop_ro("name", [](const Callable& self) { return to_str(self.code.name()); })
      .def_ro("parameter_types", &Callable::parameters)
      .def_prop_ro(
          "parameter_names",
          [](const Callable& self) {
            nb::list names;
            for (const std::string& name : self.names)
              names.append(name.empty() ? nb::none() : nb::object(to_name(name)));
            return names;
          },
          "The keyword of each parameter, or None if it has none.")
      .def_prop_ro("result_types", [](const Callable& self) { return self.code.result_types(); });
  m.def("compile", compile_program);
  m.def("serialize", serialize_program);
  m.def("save", [](nb::handle program, const std::filesystem::path& path, const std::string& target, bool locations) {
    const Module module = sealed(program);
    const nb::gil_scoped_release released;
    save(module, path, {target, locations});
  });
}

}  // namespace canter::python
