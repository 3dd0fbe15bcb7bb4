#include "translate/op_writer.h"

#include "stablehlo/accessors.h"
#include "translate/check_call.h"
#include "translate/custom_call.h"

namespace canter::translate {
namespace {

using stablehlo::Attr;
using stablehlo::Check;
using stablehlo::Context;
using stablehlo::OpKind;
using stablehlo::Type;
using stablehlo::TypesView;
using stablehlo::Value;
using stablehlo::Values;
using stablehlo::ValuesView;

Values write_check(OpWriter& out, const Check& check, ValuesView operands, TypesView results) {
  Context& context = out.context();
  if (check.kind == Check::Kind::kRequired) {
    out(OpKind::kCompare, {operands[0], operands[1]}, context.tensor_type({ElementType::kBool}),
        {{"comparison_direction", stablehlo::to_attr(context, check.direction)},
         {stablehlo::kRequiredAttribute, context.string(check.message)}});
  } else if (check.kind == Check::Kind::kEqual) {
    out.add(OpKind::kExpectEq, operands, {});
  } else if (check.kind == Check::Kind::kWithinTolerance) {
    const Attr tolerance = context.number(Scalar::from_double(ElementType::kF64, check.tolerance));
    out.add(OpKind::kExpectAlmostEq, operands, {}, {{"tolerance", tolerance}});
  } else {
    out.add(OpKind::kExpectClose, operands, {},
            {{"min_ulp_difference", context.number({ElementType::kU64, check.min_ulps})},
             {"max_ulp_difference", context.number({ElementType::kU64, check.max_ulps})}});
  }
  // A run that gets past a check has found it true.
  return results.empty() ? Values() : Values{out.constant(Tensor::filled({}, Scalar::from_bool(true)))};
}

// The body of `top_k`.
void write_top_of_sort(OpWriter& out, stablehlo::Function function, int64_t k, TypesView results) {
  Context& context = out.context();
  const Value x = function.body().argument(0);
  const Attr last = context.integer(x.type().rank() - 1);
  const Value places =
      out(OpKind::kIota, {}, context.with_element(x.type(), ElementType::kI32), {{"iota_dimension", last}});
  const Type key = context.tensor_type({x.type().element_type()}), place = context.tensor_type({ElementType::kI32});
  OpWriter order = out.nested(stablehlo::Types{key, key, place, place});
  const Attr total = context.enum_case(stablehlo::kComparisonType, *stablehlo::kComparisonType.find("TOTALORDER"));
  const Value first = order(OpKind::kCompare, {order.region().argument(0), order.region().argument(1)},
                            context.tensor_type({ElementType::kBool}),
                            {{"comparison_direction", stablehlo::to_attr(context, Direction::kGt)},
                             {"compare_type", is_float(key.element_type()) ? total : Attr()}});
  const ValuesView sorted =
      out.add(OpKind::kSort, Values{x, places}, stablehlo::Types{x.type(), places.type()},
              {{"dimension", last}, {"is_stable", context.boolean(true)}}, {order.finish(Values{first})});
  SliceBounds bounds{Dims(x.type().rank(), 0), Dims(x.type().dims()), Dims(x.type().rank(), 1)};
  bounds.limits.back() = k;
  const WrittenAttrs top = slice_attrs(context, bounds);
  finish_function(
      out, function,
      Values{out(OpKind::kSlice, {sorted[0]}, results[0], top), out(OpKind::kSlice, {sorted[1]}, results[1], top)});
}

// HLO may take a float of 6 or 19 bits for the unsigned integer that fills as many bytes, which StableHLO does not.
bool is_storage_of(stablehlo::Type storage, stablehlo::Type value) {
  if (!storage.is_tensor() || !value.is_tensor() || !value.is_static()) return false;
  const ElementType type = value.element_type();
  const ElementType whole = type == ElementType::kTF32 ? ElementType::kU32 : ElementType::kU8;
  return (bit_width(type) == 6 || type == ElementType::kTF32) && storage.shape() == value.shape().with_type(whole);
}

}  // namespace

// By way of single bits. Those of tf32 are the top ones.
stablehlo::ValuesView OpWriter::reinterpret_storage(stablehlo::Value x, stablehlo::Type result) {
  const int from = bit_width(x.type().element_type()), to = bit_width(result.element_type());
  const auto bits = [&](int count) {
    return context().tensor_type({ElementType::kBool, concat(result.dims(), Dims{count})});
  };
  const Dims none(result.rank() + 1);
  Padding padding{none, none, none};
  (std::max(from, to) == 32 ? padding.low : padding.high).back() = to - from;
  const stablehlo::Value narrow = (*this)(OpKind::kBitcastConvert, {x}, bits(from));
  const stablehlo::Value zero = constant(Tensor::filled({}, {ElementType::kBool}));
  const stablehlo::Value padded = (*this)(OpKind::kPad, {narrow, zero}, bits(to), padding_attrs(context(), padding));
  return add(OpKind::kBitcastConvert, {&padded, 1}, {&result, 1});
}

ValuesView OpWriter::add(OpKind kind, ValuesView operands, TypesView results, const WrittenAttrs& attrs,
                         const Regions& regions) {
  if (kind == OpKind::kBitcastConvert && operands.size() == 1 && results.size() == 1 &&
      (is_storage_of(operands[0].type(), results[0]) || is_storage_of(results[0], operands[0].type()))) {
    return reinterpret_storage(operands[0], results[0]);
  }
  const stablehlo::OpDef& def = op_def(kind);
  SmallVector<stablehlo::AttrSlot, 10> slots(def.attrs.size());
  SmallVector<stablehlo::NamedAttr, 2> extra;
  for (const auto& [name, value, where] : attrs) {
    if (const int index = def.attr_index(name); index >= 0) {
      slots[index] = {value, where};
    } else if (value) {
      extra.push_back({name, value});
    }
  }
  const Attr others = extra.empty() ? Attr() : context().dictionary(extra);
  stablehlo::Op& op = module_.make_op(region_, {&def, operands, results, slots, others, regions, span, location});
  region_.insert(op);
  return op.results();
}

Value OpWriter::operator()(OpKind kind, std::initializer_list<Value> operands, Type result, const WrittenAttrs& attrs) {
  return add(kind, operands, {&result, 1}, attrs)[0];
}

Value OpWriter::constant(Tensor literal) {
  const Attr value = context().elements(std::move(literal));
  return (*this)(OpKind::kConstant, {}, value.type(), {{"value", value}});
}

OpWriter OpWriter::nested(TypesView arguments) {
  OpWriter inner(module_, module_.make_region(&region_, arguments));
  inner.span = span;
  inner.location = location;
  return inner;
}

stablehlo::Region* OpWriter::finish(ValuesView results) {
  add(OpKind::kReturn, results, {});
  return &region_;
}

Result<Values> OpWriter::custom_call(const hlo::CustomCall& call, ValuesView operands, TypesView results,
                                     WrittenAttrs more) {
  if (const std::optional<Check> check = check_of(call); check && operands.size() == 2)
    return write_check(*this, *check, operands, results);
  Context& c = context();
  Attr config = call.config.empty() ? Attr() : c.string(call.config);
  if (call.api_version == hlo::CustomCall::kTypedFfi) {
    CANTER_ASSIGN(config, typed_attributes(call, c));
    if (!config) config = c.dictionary({});
  }
  SmallVector<Attr, 4> aliases;
  for (const auto& [result, operand] : call.aliases) {
    const Attr fields[] = {c.dims(results.size() == 1 ? Dims() : Dims{result}), c.integer(operand), c.dims({})};
    aliases.push_back(c.structure(stablehlo::kOutputOperandAlias, fields));
  }
  more.append(WrittenAttrs{{"call_target_name", c.string(call.target)},
                           {"has_side_effect", call.has_side_effect ? c.boolean(true) : Attr()},
                           {"backend_config", config},
                           {"api_version", c.integer(call.api_version, ElementType::kI32)},
                           {"output_operand_aliases", aliases.empty() ? Attr() : c.array(aliases)}});
  return Values(add(OpKind::kCustomCall, operands, results, more));
}

ValuesView OpWriter::top_k(Value x, int64_t k, TypesView results) {
  const stablehlo::Function sorts = add_function(module_, "top_k", stablehlo::Types{x.type()});
  OpWriter body(module_, sorts.body());
  body.span = span;
  write_top_of_sort(body, sorts, k, results);
  const stablehlo::NamedAttr count[] = {{"k", context().integer(k)}};
  return add(OpKind::kComposite, Values{x}, results,
             {{"name", context().string("chlo.top_k")},
              {"composite_attributes", context().dictionary(count)},
              {"decomposition", context().symbol(sorts.name())},
              {"version", context().integer(1, ElementType::kI32)}});
}

stablehlo::Function add_function(stablehlo::Module& module, std::string_view name, TypesView inputs, bool is_public) {
  const auto numbered = [&](int64_t number) { return fmt::format("{}.{}", name, number); };
  if (!module.find_function(name)) return module.add_function(name, inputs, is_public);
  // Numbers are given out in order, so a bisection finds a free one.
  int64_t taken = 0, free = 1;
  for (; module.find_function(numbered(free)); free *= 2) taken = free;
  while (free - taken > 1) {
    const int64_t middle = (taken + free) / 2;
    (module.find_function(numbered(middle)) ? taken : free) = middle;
  }
  return module.add_function(numbered(free), inputs, is_public);
}

void finish_function(OpWriter& body, stablehlo::Function function, ValuesView results) {
  body.add(OpKind::kFuncReturn, results, {});
  body.module().update_type(function);
}

WrittenAttrs window_attrs(Context& context, OpKind kind, const Window& window, Span span) {
  const bool is_convolution = kind == OpKind::kConvolution;
  const auto unless_ones = [&](const Dims& list) { return list == Dims(list.size(), 1) ? Attr() : context.dims(list); };
  const Dims zeros(window.sizes.size(), 0);
  const bool pads = window.pad_low != zeros || window.pad_high != zeros;
  return {{"window_dimensions", is_convolution ? Attr() : context.dims(window.sizes), span},
          {"window_strides", unless_ones(window.strides), span},
          {"padding", pads ? stablehlo::padding_attr(context, window.pad_low, window.pad_high) : Attr(), span},
          {is_convolution ? "lhs_dilation" : "base_dilations", unless_ones(window.base_dilations), span},
          {is_convolution ? "rhs_dilation" : "window_dilations", unless_ones(window.window_dilations), span}};
}

WrittenAttrs slice_attrs(Context& context, const SliceBounds& bounds, Span span) {
  return {{"start_indices", context.dims(bounds.starts), span},
          {"limit_indices", context.dims(bounds.limits), span},
          {"strides", context.dims(bounds.strides), span}};
}

WrittenAttrs padding_attrs(Context& context, const Padding& padding, Span span) {
  return {{"edge_padding_low", context.dims(padding.low), span},
          {"edge_padding_high", context.dims(padding.high), span},
          {"interior_padding", context.dims(padding.interior), span}};
}

Attr layout_attr(Context& context, DimsView minor_to_major) {
  return context.elements(context.tensor_type(context.index_type(), Dims{std::ssize(minor_to_major)}),
                          list_tensor(minor_to_major));
}

Tensor list_tensor(DimsView values) {
  Tensor list(Shape{ElementType::kI64, {std::ssize(values)}});
  for (int64_t i = 0; i < list.count(); ++i) list.set(i, Scalar::from_int(ElementType::kI64, values[i]));
  return list;
}

}  // namespace canter::translate
