// Ops that make a tensor from nothing but its description.
#include <algorithm>

#include "graph/conversion.h"
#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kF32 = ElementType::kF32;

// What the node says, by an attribute or in the spec of its output, or else what `model` has.
Form form_of(const Call& c, Expr model, ElementType otherwise) {
  const std::optional<Form> declared = c.declared_form();
  const ElementType type = c.element_type("dtype", declared ? declared->type : model ? model.type() : otherwise);
  if (c.has("shape")) return {type, c.sizes("shape")};
  if (!model && !declared) refuse("needs the attribute \"shape\"");
  return {type, model ? model.sizes() : declared->dims};
}

// A parameter without a value is one that an archive will supply.
Expr stored_value(const Call& c) {
  if (!c.has("value") && c.declared_form()) {
    const std::string scope = c.has("scope") ? c.text("scope") : c.conversion().policy().scope;
    return c.conversion().load(c.node(), scope, *c.declared_form());
  }
  const Attribute* value = c.attribute("value");
  const parameters::Parameter* data = value ? data_of(*value) : nullptr;
  return data ? c.conversion().materialize(c.node(), *data) : c["value"];
}

Outputs constant(Call& c) {
  const Expr given = stored_value(c);
  const std::optional<Form> declared = c.declared_form();
  if (!c.has("shape") && !c.has("dtype") && !declared) return given;
  const Form form = form_of(c, declared ? Expr() : given, kF32);
  const Expr value = given.to(form.type);
  return value.rank() == 0 ? value.broadcast(form.dims) : value.reshape(form.dims);
}

template <int kValue>
Outputs filled(Call& c) {
  const Form form = form_of(c, c.find("like"), kF32);
  return c.emitter().full(form.dims, Scalar::from_int(form.type, kValue));
}

Outputs full(Call& c) {
  const Expr value = c.has("value") ? c["value"] : c.emitter().number(kF32, 0);
  const Form form = form_of(c, c.find("like"), value.type());
  return value.to(form.type).reshape({}).broadcast(form.dims);
}

Outputs range(Call& c) {
  Emitter& emitter = c.emitter();
  // As in NumPy, one bound is the end.
  const Expr zero = emitter.literal(Scalar::from_int(ElementType::kI64, 0));
  Exprs x = promote({c.has("stop") && c.has("start") ? c["start"] : zero, c[c.has("stop") ? "stop" : "start"],
                     c.has("step") ? c["step"] : emitter.literal(Scalar::from_int(ElementType::kI64, 1))});
  const ElementType type = x[0].type();
  for (Expr& bound : x) bound = (is_float(type) ? widen(bound) : bound.to(ElementType::kI64)).reshape({});
  if (x[2].contents() && x[2].contents()->get(0).to_double() == 0) refuse("the step cannot be zero");
  Size count;
  if (is_float(type)) {
    const Expr steps = ((x[1] - x[0]) / x[2]).map(kCeil);
    count = max(steps.to(ElementType::kI64).items()[0], 0);
  } else {
    const Size extent = x[1].items()[0] - x[0].items()[0], step = x[2].items()[0];
    count = divide_up(max(choose(is_less(step, 0), -extent, extent), 0), max(step, -step));
  }
  return (emitter.iota({x[0].type(), {count}}, 0) * x[2] + x[0]).to(c.element_type("dtype", type));
}

Outputs eye_like(Call& c) {
  const Expr x = c["x"];
  if (x.rank() != 2) refuse("the operand must be a matrix");
  return equal(x.indices(1) - x.indices(0), Size(c.integer("k", 0))).to(c.element_type("dtype", x.type()));
}

constexpr Builtin kOps[] = {
    {"constant parameter weight bias tensor_constant scalar_constant splat_constant onnx.Constant",
     "value|values|data|initial_value|value_float|value_floats|value_int|value_ints? shape? dtype? scope? trainable?",
     constant},
    {"zeros", "shape|size? dtype?", filled<0>},
    {"ones", "shape|size? dtype?", filled<1>},
    {"zeros_like", "like|x dtype?", filled<0>},
    {"ones_like", "like|x dtype?", filled<1>},
    {"full onnx.ConstantOfShape", "shape|size? value|fill_value? dtype?", full},
    {"full_like", "like|x value|fill_value dtype?", full},
    {"arange range onnx.Range", "start? stop|end|limit? step|delta? dtype? stash_type?", range},
    {"onnx.EyeLike", "x k? dtype?", eye_like},
};

}  // namespace

std::span<const Builtin> constant_ops() { return kOps; }

}  // namespace canter::graph
