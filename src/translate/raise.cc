#include "translate/raise.h"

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

Form convolution_form(Context& c, const Convolution& config) {
  Form form{OpKind::kConvolution, window_attrs(c, OpKind::kConvolution, config.window)};
  form.attrs.append(WrittenAttrs{{"dimension_numbers", stablehlo::to_attr(c, config.dims)},
                                 {"feature_group_count", c.integer(config.feature_groups)},
                                 {"batch_group_count", c.integer(config.batch_groups)}});
  return form;
}

// The one op that takes a node's operands and bodies as they are.
Result<Form> form_of(Context& c, const Node& node) {
  if (const std::optional<ScalarOp> arithmetic = scalar_op(node.op)) return Form{kind_of(*arithmetic)};
  const auto windowed = [&](OpKind kind) { return Form{kind, window_attrs(c, kind, node.as<Window>())}; };
  switch (node.op) {
    case Op::kConstant: return Form{OpKind::kConstant, {{"value", c.elements(node.as<Tensor>())}}};
    case Op::kIota: return Form{OpKind::kIota, {{"iota_dimension", c.integer(node.index)}}};
    case Op::kCompare: {
      const auto& how = node.as<hlo::Comparison>();
      const Attr total = c.enum_case(stablehlo::kComparisonType, *stablehlo::kComparisonType.find("TOTALORDER"));
      return Form{OpKind::kCompare,
                  {{"comparison_direction", stablehlo::to_attr(c, how.direction)},
                   {"compare_type", how.total_order ? total : Attr()}}};
    }
    case Op::kFma: return Form{OpKind::kFma};
    case Op::kSelect: return Form{OpKind::kSelect};
    case Op::kConvert: return Form{OpKind::kConvert};
    case Op::kBitcast: return Form{OpKind::kBitcastConvert};
    case Op::kReducePrecision:
      return Form{OpKind::kReducePrecision,
                  {{"exponent_bits", c.integer(node.dims[0], ElementType::kI32)},
                   {"mantissa_bits", c.integer(node.dims[1], ElementType::kI32)}}};
    case Op::kMap: return Form{OpKind::kMap, {{"dimensions", c.dims(iota_dims(node.shape.rank()))}}};

    case Op::kBroadcast: return Form{OpKind::kBroadcastInDim, {{"broadcast_dimensions", c.dims(node.dims)}}};
    case Op::kReshape: return Form{OpKind::kReshape};
    case Op::kTranspose: return Form{OpKind::kTranspose, {{"permutation", c.dims(node.dims)}}};
    case Op::kReverse: return Form{OpKind::kReverse, {{"dimensions", c.dims(node.dims)}}};
    case Op::kSlice: return Form{OpKind::kSlice, slice_attrs(c, node.as<SliceBounds>())};
    case Op::kPad: return Form{OpKind::kPad, padding_attrs(c, node.as<Padding>())};
    case Op::kConcatenate: return Form{OpKind::kConcatenate, {{"dimension", c.integer(node.index)}}};
    case Op::kDynamicSlice: return Form{OpKind::kDynamicSlice, {{"slice_sizes", c.dims(node.shape.dims)}}};
    case Op::kDynamicUpdateSlice: return Form{OpKind::kDynamicUpdateSlice};
    case Op::kGather:
      return Form{OpKind::kGather,
                  {{"dimension_numbers", stablehlo::gather_attr(c, node.as<IndexingDims>())},
                   {"slice_sizes", c.dims(node.dims)}}};

    case Op::kReduce: return Form{OpKind::kReduce, {{"dimensions", c.dims(node.dims)}}};
    case Op::kReduceWindow: return windowed(OpKind::kReduceWindow);
    case Op::kSelectAndScatter: return windowed(OpKind::kSelectAndScatter);
    case Op::kScatter:
      return Form{OpKind::kScatter,
                  {{"scatter_dimension_numbers", stablehlo::scatter_attr(c, node.as<IndexingDims>())}}};
    case Op::kSort: return Form{OpKind::kSort, {{"dimension", c.integer(node.index)}, {"is_stable", c.boolean(true)}}};
    case Op::kDot:
      return Form{OpKind::kDotGeneral, {{"dot_dimension_numbers", stablehlo::to_attr(c, node.as<DotDims>())}}};
    case Op::kConvolution: return convolution_form(c, node.as<Convolution>());
    case Op::kFft:
      return Form{OpKind::kFft,
                  {{"fft_type", c.enum_case(stablehlo::kFftType, static_cast<int64_t>(node.as<FftType>()))},
                   {"fft_length", c.dims(node.dims)}}};
    case Op::kCholesky: return Form{OpKind::kCholesky, {{"lower", c.boolean(node.index != 0)}}};
    case Op::kTriangularSolve: {
      const auto& how = node.as<TriangularSolve>();
      return Form{OpKind::kTriangularSolve,
                  {{"left_side", c.boolean(how.left_side)},
                   {"lower", c.boolean(how.lower)},
                   {"unit_diagonal", c.boolean(how.unit_diagonal)},
                   {"transpose_a", c.enum_case(stablehlo::kTransposeKind, static_cast<int64_t>(how.transpose_a) + 1)}}};
    }

    case Op::kWhile: return Form{OpKind::kWhile};
    case Op::kBarrier: return Form{OpKind::kOptimizationBarrier};
    case Op::kAfterAll: return Form{OpKind::kAfterAll};
    default: return error("the HLO op {} has no counterpart in StableHLO", name(node.op));
  }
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
        results[id] = {node.op == Op::kParameter ? arguments[node.index] : results[node.operands[0]][node.index]};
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
      case Op::kTopK: return Values(out.top_k(operands[0], node.index, types));
      case Op::kCustomCall:
        return is_random_key(node) ? Values{random_key(out)}
                                   : custom_call(out, node.as<hlo::CustomCall>(), operands, types);
      case Op::kCall:
        return Values(
            out.add(OpKind::kCall, operands, types, {{"callee", context.symbol(functions_[node.index].name())}}));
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
