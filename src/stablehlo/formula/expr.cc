// How a formula adds an op, with or without an emitter.
#include "stablehlo/formula/emitter.h"
#include "stablehlo/formula/refusal.h"

namespace canter::formula {

using stablehlo::Builder;

Exprs to_exprs(Builder& builder, stablehlo::ValuesView values) {
  Exprs exprs;
  for (const stablehlo::Value value : values) exprs.emplace_back(builder, value);
  return exprs;
}

stablehlo::Values to_values(std::span<const Expr> exprs) {
  stablehlo::Values values;
  for (const Expr& expr : exprs) values.push_back(expr.value());
  return values;
}

Exprs make_op(Builder& builder, OpKind kind, std::span<const Expr> operands, Attrs attrs,
              stablehlo::TypesView result_types, Regions regions) {
  const Result<stablehlo::Op*> op = builder.create(kind, to_values(operands), attrs, result_types, regions);
  if (!op.ok()) throw Refusal(op.status());
  return to_exprs(builder, (*op)->results());
}

Expr emit(OpKind kind, std::span<const Expr> operands, const Form& result, Attrs attrs, Regions regions) {
  const Expr first = operands[0];
  if (first.has_emitter()) return first.emitter().make(kind, operands, {&result, 1}, attrs, regions)[0];
  stablehlo::Types written;
  if (stablehlo::op_def(kind).has(stablehlo::kWrittenType)) {
    // Moving the elements of a quantized tensor keeps its quantization.
    const stablehlo::Type element =
        result.type == first.type() ? first.value().type().element() : first.context().scalar_type(result.type);
    written.push_back(first.context().tensor_type(element, to_dims(result.dims)));
  }
  return make_op(first.builder(), kind, operands, attrs, written, regions)[0];
}

Builder& Expr::builder() const { return emitter_ ? emitter_->builder() : *builder_; }

Expr Expr::make(OpKind kind, std::initializer_list<Expr> others, Attrs attrs, stablehlo::Type result) const {
  SmallVector<Expr, 4> operands{*this};
  operands.append(others);
  const Expr made = make_op(builder(), kind, operands, attrs, {&result, result ? 1U : 0U})[0];
  return emitter_ ? emitter_->adopt(made.value()) : made;
}

Expr Expr::constant(Builder& builder, stablehlo::Attr elements) {
  return make_op(builder, OpKind::kConstant, {}, {{"value", elements}})[0];
}

Expr Expr::constant(Builder& builder, Tensor value) {
  return constant(builder, builder.context().elements(std::move(value)));
}

Expr Expr::splat(Builder& builder, DimsView dims, Scalar value) {
  return constant(builder, builder.context().splat(dims, value));
}

Expr Expr::iota(Builder& builder, const Shape& shape, int64_t d) {
  const stablehlo::Type type = builder.context().tensor_type(shape);
  return make_op(builder, OpKind::kIota, {}, {{"iota_dimension", builder.context().integer(d)}}, {&type, 1})[0];
}

Expr Expr::full(SizesView dims, Scalar value) const {
  return emitter_ ? emitter_->full(dims, value) : splat(*builder_, to_dims(dims), value);
}

Exprs members_of(Expr tuple) {
  Exprs members;
  for (size_t i = 0; i < tuple.value().type().members().size(); ++i) {
    const stablehlo::Attr index = tuple.context().integer(static_cast<int64_t>(i), ElementType::kI32);
    members.push_back(tuple.make(OpKind::kGetTupleElement, {}, {{"index", index}}));
  }
  return members;
}

}  // namespace canter::formula
