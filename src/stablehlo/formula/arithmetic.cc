// The formulas of expr.h that compute: promotion, elementwise ops, reductions and products.
#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/formula/emitter.h"
#include "stablehlo/formula/refusal.h"

namespace canter::formula {
namespace {

using enum OpKind;
constexpr ElementType kF32 = ElementType::kF32;

int kind_rank(ElementType type) { return is_bool(type) ? 0 : is_integer(type) ? 1 : is_float(type) ? 2 : 3; }

std::optional<Scalar> literal_of(Expr x) {
  return x.has_emitter() ? x.emitter().facts(x.value()).literal : std::nullopt;
}

// Gives two terms one type and the shape `dims` joined with theirs.
std::pair<Expr, Expr> align(const Term& a, const Term& b, Sizes dims = {}) {
  Exprs tensors;
  for (const Term* term : {&a, &b}) {
    if (!term->expr) continue;
    tensors.push_back(term->expr);
    if (term->expr.has_emitter() || dims.empty()) dims = broadcast(dims, term->expr.sizes());
  }
  tensors = promote(std::move(tensors));
  const ElementType type = tensors[0].type();
  const auto spread = [&](const Term& term, Expr tensor) {
    if (term.expr) return tensor.has_emitter() || tensor.rank() == 0 ? tensor.broadcast(dims) : tensor;
    if (!term.size) return tensor.full(dims, Scalar::from_double(type, term.number));
    if (term.size->is_static()) return tensor.full(dims, Scalar::from_int(type, term.size->value()));
    return tensor.emitter().scalar(*term.size).to(type).broadcast(dims);
  };
  return {spread(a, tensors.front()), spread(b, tensors.back())};
}

}  // namespace

ElementType promote(ElementType a, ElementType b) {
  if (a == b) return a;
  if (kind_rank(a) < kind_rank(b)) std::swap(a, b);
  if (is_complex(a)) return complex_type(promote(real_type(a), real_type(b)));
  if (kind_rank(a) > kind_rank(b)) return a;
  if (bit_width(a) < bit_width(b)) std::swap(a, b);
  if (is_float(a)) return bit_width(a) > bit_width(b) ? a : kF32;
  if (is_signed(a) == is_signed(b) || (is_signed(a) && bit_width(a) > bit_width(b))) return a;
  return integer_type(2 * bit_width(a), true).value_or(ElementType::kF64);
}

Exprs promote(Exprs operands) {
  if (operands.empty() || !operands[0].has_emitter()) return operands;
  std::optional<ElementType> tensors, literals;
  for (const Expr operand : operands) {
    std::optional<ElementType>& type = literal_of(operand) ? literals : tensors;
    type = promote(type.value_or(operand.type()), operand.type());
  }
  const bool tensors_decide = tensors && (!literals || kind_rank(*tensors) >= kind_rank(*literals));
  for (Expr& operand : operands) operand = operand.to(tensors_decide ? *tensors : *literals);
  return operands;
}

Expr to_float(Expr x) { return kind_rank(x.type()) < kind_rank(kF32) ? x.to(kF32) : x; }

Expr widen(Expr x) { return x.to(promote(x.type(), kF32)); }

Expr Expr::to(ElementType element) const {
  if (element == type()) return *this;
  const std::optional<Scalar> literal = literal_of(*this);
  if (!literal) return emit(kConvert, {*this}, {element, sizes()});
  const Scalar converted = convert(*literal, element);
  if (is_integer(literal->type) && is_integer(element) && converted.to_double() != literal->to_double()) {
    refuse("the number {} does not fit in {}", canter::to_string(*literal), name(element));
  }
  return emitter_->full({}, converted);
}

Expr Expr::bitcast(ElementType element) const {
  return element == type() ? *this : emit(kBitcastConvert, {*this}, {element, sizes()});
}

Expr Expr::map(OpKind kind) const {
  const std::optional<ScalarOp> scalar_op = stablehlo::op_def(kind).scalar_op;
  return emit(kind, {*this}, {scalar_op ? result_type(*scalar_op, type()) : type(), sizes()});
}

Expr binary(OpKind kind, const Term& a, const Term& b) {
  const auto [x, y] = align(a, b);
  return emit(kind, {x, y}, x.form());
}

Expr compare(Direction direction, const Term& a, const Term& b) {
  const auto [x, y] = align(a, b);
  return emit(kCompare, {x, y}, {ElementType::kBool, x.sizes()},
              {{"comparison_direction", stablehlo::to_attr(x.context(), direction)}});
}

Expr select(Expr condition, const Term& if_true, const Term& if_false) {
  const auto [x, y] = align(if_true, if_false, condition.sizes());
  const Expr holds = x.has_emitter() ? condition.to(ElementType::kBool).broadcast(x.sizes()) : condition;
  return emit(kSelect, {holds, x, y}, x.form());
}

Expr floor_mod(Expr a, const Term& b) {
  const auto [x, y] = align(a, b);
  const Expr rest = x % y;
  if (is_unsigned(rest.type())) return rest;
  const Expr moved = select(unequal(rest, 0.0) & unequal(rest < 0.0, y < 0.0), rest + y, rest);
  return is_float(rest.type()) ? select(equal(rest, 0.0), select(y < 0.0, -0.0, y.like(0)), moved) : moved;
}

Expr from_end(Expr index, Size size) {
  if (is_unsigned(index.type())) return index;
  if (index.contents() && index.contents()->count() <= Expr::kMaxItems &&
      std::ranges::all_of(index.items(), &Size::never_negative)) {
    return index;
  }
  index = index.to(promote(index.type(), ElementType::kI32));
  return select(index < 0.0, index + size, index);
}

Expr bits_of(Expr x) { return x.bitcast(*integer_type(bit_width(x.type()), false)); }

Expr with_sign_of(Expr magnitude, Expr x) {
  return (bits_of(magnitude) | (bits_of(x) & bits_of(x.like(-0.0)))).bitcast(x.type());
}

Expr polynomial(Expr x, std::span<const double> coefficients) {
  Expr result = x.like(coefficients[0]);
  for (const double coefficient : coefficients.subspan(1)) result = result * x + coefficient;
  return result;
}

Scalar identity_of(OpKind kind, ElementType type) {
  if (kind == kAdd) return Scalar{type};
  if (kind == kMultiply) return Scalar::from_double(type, 1);
  if (is_complex(type)) refuse("complex numbers have no order");
  return kind == kMaximum ? Scalar::lowest(type) : Scalar::highest(type);
}

stablehlo::Region& combiner(stablehlo::Builder& builder, OpKind kind, ElementType type) {
  stablehlo::Region& body = builder.make_region(stablehlo::Types(2, builder.context().tensor_type(Shape{type, {}})));
  stablehlo::Builder inner(builder.module(), body);
  make_op(inner, kReturn, make_op(inner, kind, to_exprs(inner, body.arguments())));
  return body;
}

Expr Expr::reduce(OpKind kind, DimsView axes, bool keep_dims) const {
  if (axes.empty()) return *this;
  Dims sorted = normalize_axes(axes, rank());
  std::ranges::sort(sorted);
  const Exprs operands{*this, full({}, identity_of(kind, type()))};
  const Form form{type(), pick(sizes(), complement(rank(), sorted))};
  const Expr result =
      emit(kReduce, operands, form, {{"dimensions", context().dims(sorted)}}, {&combiner(builder(), kind, type())});
  Sizes kept = sizes();
  for (const int64_t d : sorted) kept[d] = 1;
  return keep_dims ? result.reshape(kept) : result;
}

Expr Expr::mean(DimsView axes, bool keep_dims) const {
  return reduce(kAdd, axes, keep_dims) / product(pick(sizes(), normalize_axes(axes, rank())));
}

Expr Expr::dot(Expr other, const DotDims& d, std::optional<ElementType> result) const {
  const Exprs both = promote({*this, other});
  const Sizes left = pick(sizes(), complement(rank(), concat(d.lhs_batch, d.lhs_contracting)));
  const Sizes right = pick(other.sizes(), complement(other.rank(), concat(d.rhs_batch, d.rhs_contracting)));
  return emit(kDotGeneral, {both[0], both[1]},
              {result.value_or(both[0].type()), join(pick(sizes(), d.lhs_batch), left, right)},
              {{"dot_dimension_numbers", stablehlo::to_attr(context(), d)}});
}

Expr matmul(Expr a, Expr b) {
  if (a.rank() == 0 || b.rank() == 0) refuse("a matrix product cannot take a scalar");
  const int64_t inner = std::max<int64_t>(b.rank() - 2, 0);
  if (a.size(-1).is_static() && b.size(inner).is_static() && a.size(-1) != b.size(inner)) {
    refuse("the inner sizes of the product differ: {} and {}", a.size(-1).value(), b.size(inner).value());
  }
  if (a.rank() == 1 || b.rank() <= 2) return a.dot(b, {{}, {}, {a.rank() - 1}, {inner}});
  const Sizes batch = broadcast(part(a.sizes(), 0, a.rank() - 2), part(b.sizes(), 0, inner));
  const int64_t count = std::ssize(batch);
  a = a.broadcast(join(batch, part(a.sizes(), a.rank() - 2)));
  b = b.broadcast(join(batch, part(b.sizes(), inner)));
  return a.dot(b, {iota_dims(count), iota_dims(count), {count + 1}, {count}});
}

}  // namespace canter::formula
