// The one function behind every op of canter.hlo, and the listing that they are made from.
#include <array>
#include <memory>

#include "core.h"
#include "stablehlo/builder/call.h"

namespace canter::python {
namespace {

using namespace nb::literals;
using builder::Argument;
using builder::Parameter;
using builder::Role;
using builder::Signature;

using Objects = std::span<PyObject* const>;

// Python's arguments, each in the place of its parameter.
class Placed {
 public:
  explicit Placed(const Signature& signature) : signature_(signature), op_(signature.def->name) {}
  ~Placed() {
    for (size_t p = 0; p < signature_.parameters.size(); ++p) {
      if (placed_[p]) std::destroy_at(placed_[p]);
    }
  }
  Placed(const Placed&) = delete;
  Placed& operator=(const Placed&) = delete;

  void place(Objects args) {
    const std::vector<Parameter>& parameters = signature_.parameters;
    for (size_t next = 0, p = 0; next < args.size(); ++p) {
      if (parameters[p].keyword_only) {
        wrong_call(fmt::format("{} takes at most {} positional arguments, not {}", signature_.name, p, args.size()), {},
                   op_);
      }
      const size_t count = spread(p, args, next);
      if (count == 1) {
        set(p, args[next]);
      } else {
        Argument::List items;
        for (size_t i = next; i < next + count; ++i) items.push_back(to_argument(args[i], parameters[p].name, op_));
        placed_[p] = new (storage_[p].data()) Argument(std::move(items));
      }
      next += count;
    }
  }

  void place(nb::handle keyword, nb::handle object) {
    const std::string_view name = text_of(keyword, "a keyword");
    const Result<int> p = signature_.position(name);
    if (!p.ok()) wrong_call(to_error(p.status()).what(), name, op_);
    set(*p, object);
  }

  std::span<const Argument* const> arguments() const { return std::span(placed_).first(signature_.parameters.size()); }

 private:
  // How many positional arguments a parameter takes. An op's only list of values or regions may be spread out.
  size_t spread(size_t p, Objects args, size_t first) const {
    const Parameter& parameter = signature_.parameters[p];
    const auto is_list = [](nb::handle object) { return PyList_Check(object.ptr()) || PyTuple_Check(object.ptr()); };
    if (!parameter.variadic || is_list(args[first])) return 1;
    if (parameter.role == Role::kRegion) return args.size() - first;
    if (parameter.index + 1 != signature_.def->operands.size() ||
        std::ranges::count_if(signature_.def->operands, &stablehlo::ValueDef::variadic) > 1) {
      return 1;
    }
    const bool numbers_too = kind_of(signature_.parameters[p + 1]) != "int";
    const auto belongs = [&](nb::handle object) {
      return nb::isinstance<builder::Value>(object) || (numbers_too && PyNumber_Check(object.ptr()));
    };
    size_t end = first + 1;
    while (end < args.size() && belongs(args[end])) ++end;
    return end - first;
  }

  void set(size_t p, nb::handle object) {
    const std::string_view name = signature_.parameters[p].name;
    if (object.is_none()) return;
    if (placed_[p]) wrong_call(fmt::format("{} is given twice", name), name, op_);
    placed_[p] = new (storage_[p].data()) Argument(to_argument(object, name, op_));
  }

  const Signature& signature_;
  std::string_view op_;
  alignas(Argument) std::array<std::array<std::byte, sizeof(Argument)>, builder::kMaxParameters> storage_;
  std::array<const Argument*, builder::kMaxParameters> placed_{};
};

const Signature& signature_named(nb::handle name) {
  const Result<const Signature*> signature = builder::find_signature(text_of(name, "the op's name"));
  if (!signature.ok()) throw builder::error_at(caller(), signature.status());
  return **signature;
}

nb::object add_placed(const Signature& signature, const Placed& placed) {
  const builder::Location at = caller();
  const std::span<const Argument* const> arguments = placed.arguments();
  if (!signature.def->has(stablehlo::kTerminator)) return to_object(builder::add_op(signature, arguments, at));
  const Result<builder::SharedFunction> ended =
      builder::choose_function(arguments.first(!!arguments[0]), arguments.back());
  builder::add_op(signature, arguments, at);
  return to_object(builder::Access::handle(*ended));
}

nb::object add_op(nb::handle name, const nb::tuple& args, const nb::dict& kwargs) {
  const Signature& signature = signature_named(name);
  Placed placed(signature);
  SmallVector<PyObject*, 8> objects;
  for (const nb::handle object : args) objects.push_back(object.ptr());
  placed.place({objects.data(), objects.size()});
  for (const auto [keyword, object] : kwargs) placed.place(keyword, object);
  return add_placed(signature, placed);
}

// An op's own function is a built-in one, as a wrapper in Python would cost half as much as the op. Its `self` is a
// module that holds only this, so that Python shows it as a function and not as a method.
struct OpFunction {
  const Signature* signature;
  PyMethodDef method;
};

PyObject* call_op(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* keywords) noexcept {
  try {
    const Signature& signature = *static_cast<const OpFunction*>(PyModule_GetState(self))->signature;
    Placed placed(signature);
    placed.place({args, static_cast<size_t>(count)});
    if (keywords) {
      for (const nb::handle keyword : nb::borrow<nb::tuple>(keywords)) placed.place(keyword, args[count++]);
    }
    return add_placed(signature, placed).release().ptr();
  } catch (...) {
    return raise_current();
  }
}

nb::object op_function(nb::handle op, const nb::str& name, const nb::str& doc, const nb::str& module) {
  static PyModuleDef holder{.m_base = PyModuleDef_HEAD_INIT, .m_name = "canter.op", .m_size = sizeof(OpFunction)};
  const nb::object self = nb::steal(PyModule_Create(&holder));
  if (!self.is_valid()) throw nb::python_error();
  nb::setattr(self, "texts", nb::make_tuple(name, doc));
  auto& function = *static_cast<OpFunction*>(PyModule_GetState(self.ptr()));
  function = {&signature_named(op),
              {name.c_str(), reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(call_op)),
               METH_FASTCALL | METH_KEYWORDS, doc.c_str()}};
  return nb::steal(PyCFunction_NewEx(&function.method, self.ptr(), module.ptr()));
}

nb::list list_ops() {
  nb::list ops;
  for (const Signature* signature : builder::listed_signatures()) {
    nb::list parameters, results;
    for (const Parameter& p : signature->parameters) {
      const bool has_own_default = p.fallback && p.role != Role::kField && p.role != Role::kRegion;
      parameters.append(nb::make_tuple(to_str(p.name), to_str(kind_of(p)), p.depth(), p.required, p.keyword_only,
                                       has_own_default, to_str(describe(*signature, p)), to_str(describe_default(p))));
    }
    for (const stablehlo::ValueDef& result : signature->def->results) {
      results.append(nb::make_tuple(to_str(result.name), result.variadic));
    }
    ops.append(nb::make_tuple(to_str(signature->def->name), to_str(signature->name), parameters, results));
  }
  return ops;
}

}  // namespace

void bind_ops(nb::module_& m) {
  m.def("add_op", add_op, "name"_a.none(), "args"_a, "kwargs"_a);
  m.def("op_function", op_function);
  m.def("list_ops", list_ops);
}

}  // namespace canter::python
