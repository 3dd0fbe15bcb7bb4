#include "translate/raise.h"

#include "hlo/counterpart.h"
#include "hlo/random_key.h"
#include "stablehlo/accessors.h"
#include "stablehlo/verify.h"
#include "translate/op_writer.h"

namespace canter::translate {
namespace {

using hlo::Graph;
using hlo::Node;
using hlo::NodeId;
using hlo::Op;
using stablehlo::Attr;
using stablehlo::Context;
using stablehlo::OpKind;
using stablehlo::Types;
using stablehlo::Values;
using stablehlo::ValuesView;

struct Form {
  OpKind kind;
  WrittenAttrs attrs;
};

OpKind kind_of(ScalarOp op) {
  const auto does_it = [op](const stablehlo::OpDef* def) { return def->scalar_op == op; };
  return (*std::ranges::find_if(stablehlo::all_ops(), does_it))->kind;
}

// Turns the fields that a record writes into the attributes of its op.
struct FieldWriter {
  Context& c;
  const stablehlo::OpDef& op;
  std::string_view name;

  const stablehlo::AttrDef& def() const { return op.attrs[op.attr_index(name)]; }

  Attr operator()(bool flag) const { return c.boolean(flag); }
  Attr operator()(int64_t number) const {
    return c.integer(number, def().form == stablehlo::AttrForm::kI32 ? ElementType::kI32 : ElementType::kI64);
  }
  Attr operator()(hlo::EnumCase value) const { return c.enum_case(*def().enum_def, *def().enum_def->find(value.name)); }
  Attr operator()(const Dims& dims) const { return c.dims(dims); }
  Attr operator()(const Tensor& literal) const { return c.elements(literal); }
  Attr operator()(const DotDims& dims) const { return stablehlo::to_attr(c, dims); }
  Attr operator()(const ConvDims& dims) const { return stablehlo::to_attr(c, dims); }
  Attr operator()(const IndexingDims& dims) const {
    return def().struct_def == &stablehlo::kGatherDimensions ? stablehlo::gather_attr(c, dims)
                                                             : stablehlo::scatter_attr(c, dims);
  }
  Attr operator()(const Window&) const { unreachable("a window is several attributes"); }
};

// The one op that takes a node's operands and bodies as they are.
Result<Form> form_of(Context& c, const Node& node) {
  if (const std::optional<ScalarOp> arithmetic = scalar_op(node.op)) return Form{kind_of(*arithmetic)};
  const hlo::Counterpart& counterpart = op_def(node.op).stablehlo;
  if (counterpart.name.empty()) return error("the HLO op {} has no counterpart in StableHLO", name(node.op));
  const stablehlo::OpDef& op = *stablehlo::find_op(counterpart.name);
  Form form{op.kind};
  for (const auto& [name, value] : counterpart.write ? counterpart.write(node) : hlo::Fields()) {
    if (const auto* window = std::get_if<Window>(&value)) {
      form.attrs.append(window_attrs(c, op.kind, *window));
    } else {
      form.attrs.push_back({name, std::visit(FieldWriter{c, op, name}, value)});
    }
  }
  return form;
}

stablehlo::Value random_key(OpWriter& out) {
  const stablehlo::Value low = out.constant(Tensor::filled({}, {ElementType::kU64}));
  const stablehlo::Value high = out.constant(Tensor::filled({}, Scalar::highest(ElementType::kU64)));
  const Attr uniform =
      out.context().enum_case(stablehlo::kRngDistribution, *stablehlo::kRngDistribution.find("UNIFORM"));
  return out(OpKind::kRng, {low, high, out.constant(list_tensor({}))}, low.type(), {{"rng_distribution", uniform}});
}

// HLO is always as accurate as its types, so it has no place for these. Other compilers need them.
void keep_accuracy(const stablehlo::Op& origin, Form& form) {
  const bool is_dot = origin.kind() == OpKind::kDot && form.kind == OpKind::kDotGeneral;
  if (origin.kind() != form.kind && !is_dot) return;
  for (const stablehlo::AttrDef& attr : origin.def().attrs) {
    if (attr.name == "precision_config" || attr.name == "algorithm" || attr.name == "result_accuracy")
      form.attrs.push_back({attr.name, origin.attr(attr.name)});
  }
}

class Raiser {
 public:
  Raiser(const hlo::Module& module, stablehlo::Module& into, const Origins& origins)
      : module_(module), into_(into), origins_(origins) {}

  Result<stablehlo::Function> run() && {
    for (const hlo::Function& function : module_.functions) {
      functions_.push_back(add_function(into_, function.name, parameter_types(function.graph), functions_.empty()));
    }
    for (size_t i = 0; i < functions_.size(); ++i) {
      OpWriter out(into_, functions_[i].body());
      CANTER_ASSIGN(const Values results, graph(out, module_.functions[i].graph, out.region().arguments()));
      finish_function(out, functions_[i], results);
    }
    return functions_[0];
  }

 private:
  Types parameter_types(const Graph& graph) {
    Types types;
    for (const NodeId id : graph.parameters()) types.push_back(into_.context().tensor_type(graph[id].shape));
    return types;
  }

  Result<Values> graph(OpWriter out, const Graph& graph, ValuesView arguments) {
    std::vector<Values> results(graph.size());
    const auto arrays = [&](const hlo::NodeIds& ids) {
      Values values;
      for (const NodeId id : ids) values.push_back(results[id][0]);
      return values;
    };
    for (NodeId id = 0; id < graph.size(); ++id) {
      const Node& node = graph[id];
      if (node.op == Op::kParameter || node.op == Op::kElement) {
        results[id] = {node.op == Op::kParameter ? arguments[node.position()]
                                                 : results[node.operands[0]][node.position()]};
        continue;
      }
      const stablehlo::Op* origin = origins_.find(node.span);
      out.span = node.span;
      out.location = origin ? origin->location() : Attr();
      Result<Values> made = op(out, node, arrays(node.operands), origin);
      CANTER_TRY(made.status().at(node.span));
      results[id] = *std::move(made);
    }
    return arrays(graph.roots);
  }

  // A branch sees its arguments from outside, and any other body takes its own.
  Result<Regions> regions(OpWriter& out, const Node& node, ValuesView operands) {
    Regions made;
    for (const Graph& body : node.bodies) {
      const bool is_branch = node.op == Op::kConditional;
      OpWriter inner = out.nested(is_branch ? Types() : parameter_types(body));
      CANTER_ASSIGN(const Values roots,
                    graph(inner, body, is_branch ? operands.subspan(1) : inner.region().arguments()));
      made.push_back(inner.finish(roots));
    }
    return made;
  }

  // Every array of a call in HLO is row-major, which another compiler has to be told.
  static Result<Values> custom_call(OpWriter& out, const hlo::CustomCall& call, ValuesView operands,
                                    const Types& types) {
    if (stablehlo::find_op(call.target)) return error("{} has no counterpart in Canter's HLO", call.target);
    const auto row_major = [&](const Types& arrays) {
      SmallVector<Attr, 4> layouts;
      for (const stablehlo::Type type : arrays) {
        Dims order = iota_dims(type.rank());
        std::ranges::reverse(order);
        layouts.push_back(layout_attr(out.context(), order));
      }
      return out.context().array(layouts);
    };
    return out.custom_call(call, operands, types,
                           {{"operand_layouts", row_major(types_of(operands))}, {"result_layouts", row_major(types)}});
  }

  Result<Values> op(OpWriter& out, const Node& node, const Values& operands, const stablehlo::Op* origin) {
    Context& context = out.context();
    Types types;
    for (const Shape& shape : node.results()) types.push_back(context.tensor_type(shape));
    switch (node.op) {
      case Op::kFusion: return graph(out, node.bodies[0], operands);
      case Op::kTopK: return Values(out.top_k(operands[0], node.as<hlo::TopK>().k, types));
      case Op::kCustomCall:
        return is_random_key(node) ? Values{random_key(out)}
                                   : custom_call(out, node.as<hlo::CustomCall>(), operands, types);
      case Op::kCall:
        return Values(out.add(OpKind::kCall, operands, types,
                              {{"callee", context.symbol(functions_[node.as<hlo::Callee>().function].name())}}));
      default: break;
    }
    CANTER_ASSIGN(const Regions bodies, regions(out, node, operands));
    if (node.op == Op::kConditional) return Values(out.add(OpKind::kCase, Values{operands[0]}, types, {}, bodies));
    CANTER_ASSIGN(Form form, form_of(context, node));
    if (origin) keep_accuracy(*origin, form);
    return Values(out.add(form.kind, operands, types, form.attrs, bodies));
  }

  const hlo::Module& module_;
  stablehlo::Module& into_;
  const Origins& origins_;
  std::vector<stablehlo::Function> functions_;
};

}  // namespace

void Origins::add(const stablehlo::Region& region) {
  for (const stablehlo::Op& op : region) {
    if (op.span().known()) ops_.try_emplace(op.span().begin, &op);
    for (size_t i = 0; i < op.region_count(); ++i) add(op.region(i));
  }
}

const stablehlo::Op* Origins::find(Span span) const {
  const auto found = ops_.find(span.begin);
  return found == ops_.end() ? nullptr : found->second;
}

Result<stablehlo::Function> raise(const hlo::Module& module, stablehlo::Module& into, const Origins& origins) {
  return Raiser(module, into, origins).run();
}

Result<stablehlo::Module> raise(const hlo::Module& module) {
  stablehlo::Module raised;
  if (!module.name.empty()) raised.op().set_attr("sym_name", raised.context().string(module.name));
  CANTER_TRY(raise(module, raised).status());
  CANTER_TRY(stablehlo::verify(raised));
  return raised;
}

}  // namespace canter::translate
