// Compute graphs, converters and their context.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/status.h"
#include "graph_values.h"

namespace canter::python {
namespace {

using namespace graph;
using namespace nb::literals;
using Context = ConversionContext;

template <typename Range>
nb::list to_list(const Range& items) {
  nb::list list;
  for (const auto& item : items) {
    if constexpr (std::is_pointer_v<typename Range::value_type>) {
      list.append(to_object(*item));
    } else {
      list.append(to_object(item));
    }
  }
  return list;
}

std::vector<TensorSpec> to_specs(const nb::iterable& specs) {
  std::vector<TensorSpec> all;
  for (const nb::handle spec : specs) all.push_back(to_spec(spec));
  return all;
}

// A node, a port or an id.
std::string id_of(nb::handle node) { return nb::hasattr(node, "id") ? to_node(node).id : to_port(node).node; }

// An SSA name, or a value of the builder.
std::string name_in(Context& context, nb::handle value) {
  if (nb::isinstance<builder::Value>(value)) return context.name_of(nb::cast<builder::Value>(value));
  return bytes_of(value, "the name of a value");
}

// A Python exception refuses the node. One that is meant to end the program, such as Ctrl-C, goes through.
Converter to_converter(nb::handle callable) {
  return
      [callable = nb::borrow(callable)](const Node& node, const std::vector<std::string>& operands, Context& context) {
        try {
          const nb::object given = callable(to_object(node), operands, Context(context));
          std::vector<std::string> names;
          if (PyList_Check(given.ptr()) || PyTuple_Check(given.ptr())) {
            for (const nb::handle result : given) names.push_back(name_in(context, result));
          } else if (!given.is_none()) {
            names.push_back(name_in(context, given));
          }
          return names;
        } catch (const nb::python_error& raised) {
          if (!raised.matches(PyExc_Exception)) throw;
          const std::string text = nb::str(raised.value()).c_str();
          if (nb::hasattr(raised.value(), "diagnostics")) throw Error(text);
          throw Error(fmt::format("{}: {}", nb::type_name(raised.type()).c_str(), text));
        }
      };
}

ConverterRegistry to_registry(nb::handle object) {
  ConverterRegistry registry;
  if (object.is_none()) return registry;
  if (!nb::hasattr(object, "_added")) wrong_type("registry", "a ConverterRegistry", object);
  for (const auto [op, callable] : nb::dict(object.attr("_added")))
    registry.add(text_of(op, "op"), to_converter(callable));
  return registry;
}

// An operand that is no name or value is a number, a list or an array.
nb::object emit_op(Context& context, const std::string& op, const nb::args& operands, const nb::kwargs& attributes) {
  std::vector<std::string> names;
  const auto is_value = [](nb::handle x) { return PyUnicode_Check(x.ptr()) || nb::isinstance<builder::Value>(x); };
  for (const nb::handle operand : operands) {
    const bool is_list = nb::isinstance<nb::list>(operand) || nb::isinstance<nb::tuple>(operand);
    if (operand.is_none()) {
      names.emplace_back();
    } else if (is_value(operand)) {
      names.push_back(name_in(context, operand));
    } else if (is_list && nb::len(operand) > 0 && is_value(operand[0])) {
      for (const nb::handle member : operand) names.push_back(name_in(context, member));
    } else {
      nb::dict literal;
      literal["value"] = operand;
      names.push_back(context.emit_op("constant", {}, to_attributes(literal))[0]);
    }
  }
  names = context.emit_op(op, names, to_attributes(attributes));
  return names.size() == 1 ? nb::cast(names[0]) : nb::cast(names);
}

void bind_compute_graph(nb::module_& m) {
  nb::class_<ComputeGraph>(m, "Graph")
      .def(nb::init<>())
      .def(
          "constant",
          [](ComputeGraph& g, nb::handle name, nb::handle value, nb::handle encoding) {
            const ExternalParameter data = to_parameter(value, "value");
            const std::string id = bytes_of(name, "name");
            return to_object(encoding.is_none() || !data.encoding().empty()
                                 ? g.constant(id, data)
                                 : g.constant(id, data.array(), bytes_of(encoding, "encoding")));
          },
          "name"_a.none(), "value"_a.none(), "encoding"_a.none())
      .def("add", [](ComputeGraph& g, nb::handle node) { return to_object(g.add(to_node(node))); })
      .def(
          "output", [](ComputeGraph& g, nb::handle port) { g.output(to_port(port)); }, "port"_a.none())
      .def("nodes", [](const ComputeGraph& g) { return to_list(g.nodes()); })
      .def("outputs", [](const ComputeGraph& g) { return to_list(g.outputs()); })
      .def("find",
           [](const ComputeGraph& g, nb::handle node) {
             const Node* found = g.find(id_of(node));
             return found ? to_object(*found) : nb::none();
           })
      .def("input_nodes", [](const ComputeGraph& g, nb::handle node) { return to_list(g.input_nodes(to_node(node))); });
}

void bind_type_mapper(nb::module_& m) {
  using Self = const TypeMapper&;
  nb::class_<TypeMapper>(m, "TypeMapper", "From the names that frameworks give types to those of MLIR.")
      .def(nb::init<>())
      .def(
          "dtype",
          [](Self self, nb::handle dtype) {
            return self.dtype(PyUnicode_Check(dtype.ptr()) ? bytes_of(dtype, "dtype") : to_type(dtype).dtype());
          },
          "dtype"_a, "'f32' for 'FP32', 'float32', numpy.float32 and the like.")
      .def(
          "tensor_type", [](Self self, nb::handle spec) { return self.tensor_type(to_spec(spec)); }, "spec"_a,
          "Such as 'tensor<?x64xf32>'.")
      .def(
          "function_signature",
          [](Self self, const nb::iterable& inputs, const nb::iterable& outputs) {
            return self.function_signature(to_specs(inputs), to_specs(outputs));
          },
          "inputs"_a, "outputs"_a, "Such as '(%arg0: tensor<2xf32>) -> (tensor<f32>)'.")
      .def(
          "broadcast",
          [](Self self, nb::handle a, nb::handle b) { return to_object(self.broadcast(to_spec(a), to_spec(b))); },
          "a"_a, "b"_a, "What an elementwise op gives for two such operands.");
}

void bind_names(nb::class_<Context>& context) {
  context
      .def(
          "value_name", [](const Context& c, nb::handle node, int index) { return c.value_name(id_of(node), index); },
          "node"_a, "index"_a = 0, "The SSA name of an output of a node, or None.")
      .def(
          "set_value_name",
          [](Context& c, nb::handle node, nb::handle name, int index) {
            c.set_value_name(id_of(node), name_in(c, name), index);
          },
          "node"_a, "name"_a, "index"_a = 0, "Make a name stand for an output of a node.")
      .def("value_type", &Context::value_type, "name"_a, "The type of a name as MLIR spells it, or None.")
      .def("set_value_type", &Context::set_value_type, "name"_a, "type"_a, "Say what type a name has, or must have.")
      .def(
          "value_spec", [](const Context& c, const std::string& name) { return to_object(c.value_spec(name)); },
          "name"_a, "The type of a name, as a TensorSpec.")
      .def("next_temp_value", &Context::next_temp_value, "'%v0', '%v1' and so on.")
      .def("value", &Context::value, "name"_a, "The value of a name, for the functions of canter.hlo.")
      .def("name_of", &Context::name_of, "value"_a, "The name of such a value.");
}

void bind_emitting(nb::class_<Context>& context) {
  const auto def_text = [&](const char* name, void (Context::*emit)(std::string_view), const char* doc) {
    context.def(name, [emit](Context& c, nb::handle text) { (c.*emit)(bytes_of(text, "text")); }, "text"_a, doc);
  };
  def_text("emit_operation", &Context::emit_operation, "Parse, verify and append one or more operations.");
  def_text("emit_line", &Context::emit_line, "The same for a line. Lines are gathered until their brackets close.");
  def_text("emit_comment", &Context::emit_comment, "One line of comment, whatever the text holds.");
  def_text("emit_module_declaration", &Context::emit_module_declaration,
           "Parse, verify and add a function or a global.");
  context
      .def("emit_op", emit_op, "Emit a built-in op of the graph. Gives the name of its output, or a list of several.")
      .def(
          "emit_encoding_annotation",
          [](Context& c, const std::string& role, int index, nb::handle spec) {
            c.emit_encoding_annotation(role, index, to_spec(spec));
          },
          "role"_a, "index"_a, "spec"_a, "A tensor_encoding comment, unless the spec has no encoding.")
      .def("register_external_parameter", &Context::register_external_parameter, "parameter"_a,
           "Record the bytes behind a global that a converter has declared.");
}

void bind_context(nb::module_& m) {
  nb::class_<Context> context(m, "ConversionContext", "One function and its module, while they are being written.");
  context
      .def(
          "__init__",
          [](Context* self, nb::handle g, nb::handle policy) {
            new (self) Context(g.is_none() ? ComputeGraph() : to_graph(g), to_policy(policy));
          },
          "graph"_a.none() = nb::none(), "policy"_a.none() = nb::none())
      .def_prop_ro("graph", [](const Context& c) { return to_object(c.graph()); })
      .def_prop_ro("policy", [](const Context& c) { return to_object(c.policy()); })
      .def_prop_ro("type_mapper", &Context::type_mapper)
      .def_prop_ro("external_parameters", &Context::external_parameters)
      .def_prop_ro(
          "content", [](const Context& c) { return to_str(c.content()); }, "The text so far of the function's body.")
      .def_prop_ro(
          "module_declarations", [](const Context& c) { return to_str(c.module_declarations()); },
          "The text so far of the module's other members.")
      .def(
          "input_nodes",
          [](const Context& c, nb::handle node) { return to_object(c.graph()).attr("input_nodes")(node); }, "node"_a,
          "The source of each input of a node.")
      .def("clear", &Context::clear, "Forget all that was emitted, named and registered.")
      .def(
          "set_graph", [](Context& c, nb::handle g) { c.set_graph(to_graph(g)); }, "graph"_a,
          "Start again, with another graph.");
  bind_names(context);
  bind_emitting(context);
}

}  // namespace

void bind_graph(nb::module_& m) {
  bind_compute_graph(m);
  bind_type_mapper(m);
  bind_context(m);
  nb::class_<ConvertedModule>(m, "ConvertedModule", "A verified module whose one public function is @main.")
      .def("__str__", [](const ConvertedModule& self) { return to_str(self.text()); })
      .def_prop_ro("module", &ConvertedModule::module, "The same as a canter.Module.")
      .def_prop_ro("external_parameters", &ConvertedModule::external_parameters,
                   "What an archive must hold, in the order of first use.");
  m.def("has_converter", [](nb::handle registry, const std::string& op) { return to_registry(registry).contains(op); });
  m.def("converter_names", [](nb::handle registry) { return to_registry(registry).ops(); });
  m.def(
      "convert_graph",
      [](nb::handle g, nb::handle policy, nb::handle registry) {
        return convert(to_graph(g), to_policy(policy), to_registry(registry));
      },
      "graph"_a.none(), "policy"_a.none(), "registry"_a.none());
  m.def(
      "infer_node",
      [](nb::handle g, nb::handle node, nb::handle registry) {
        return to_list(infer(to_graph(g), id_of(node), to_registry(registry)));
      },
      "graph"_a.none(), "node"_a.none(), "registry"_a.none());
  m.def("read_onnx", [](const std::filesystem::path& path, const std::map<std::string, int64_t>& sizes) {
    nb::list warnings;
    const ComputeGraph graph = read_onnx(path, sizes, [&](const std::string& text) { warnings.append(to_str(text)); });
    return nb::make_tuple(to_object(graph), warnings);
  });
}

}  // namespace canter::python
