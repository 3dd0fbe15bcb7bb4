#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "base/arithmetic.h"
#include "base/geometry.h"
#include "stablehlo/formula/size.h"

// Formulas over tensors: `select(x < 0, -x, x * 2)` adds its ops to the function that `x` belongs to. A formula that is
// not valid throws a Refusal.
//
// An Expr that a Builder made stands for a static tensor. One that an Emitter made may have symbolic sizes, and takes
// the dynamic form of an op where it must. It also follows NumPy's broadcasting and JAX's promotion.
namespace canter::formula {

using stablehlo::OpKind;
class Emitter;
class Expr;
using Exprs = std::vector<Expr>;
using Attrs = std::initializer_list<stablehlo::NamedAttr>;
using Regions = std::initializer_list<stablehlo::Region*>;

// An element type, and sizes that may be symbolic.
struct Form {
  ElementType type;
  Sizes dims;
};

// An operand that is left out is a null Expr.
class Expr {
 public:
  // How many elements `items` follows.
  static constexpr int64_t kMaxItems = 64;

  Expr() = default;
  Expr(stablehlo::Builder& builder, stablehlo::Value value) : builder_(&builder), value_(value) {}
  Expr(Emitter& emitter, stablehlo::Value value) : emitter_(&emitter), value_(value) {}
  static Expr constant(stablehlo::Builder& builder, Tensor value);
  static Expr constant(stablehlo::Builder& builder, stablehlo::Attr elements);
  static Expr splat(stablehlo::Builder& builder, DimsView dims, Scalar value);
  static Expr iota(stablehlo::Builder& builder, const Shape& shape, int64_t d);

  explicit operator bool() const { return static_cast<bool>(value_); }
  bool has_emitter() const { return emitter_ != nullptr; }
  Emitter& emitter() const { return *emitter_; }
  // Where the ops on this value go.
  stablehlo::Builder& builder() const;
  stablehlo::Context& context() const { return builder().context(); }
  stablehlo::Value value() const { return value_; }
  ElementType type() const { return value_.type().element_type(); }
  int64_t rank() const { return value_.type().rank(); }
  // Here and below, a negative dimension counts from the end.
  int64_t axis(int64_t d) const;

  // The sizes as the type has them, with kDynamic for one that is symbolic.
  Dims dims() const { return Dims(value_.type().dims()); }
  int64_t dim(int64_t d) const { return value_.type().dim(axis(d)); }
  Dims dims_with(int64_t d, int64_t size) const;
  // The sizes, to compute with.
  Sizes sizes() const;
  Size size(int64_t d) const { return sizes()[axis(d)]; }
  Sizes sizes_with(int64_t d, Size size) const;
  Form form() const { return {type(), sizes()}; }

  // Null unless they follow from constants.
  const Tensor* contents() const;
  // The elements of a short, static tensor of integers.
  Sizes items() const;

  // A constant in the function of this tensor.
  Expr full(SizesView dims, Scalar value) const;
  // Constants of this shape.
  Expr like(Scalar value) const { return full(sizes(), value); }
  Expr like(double value) const { return like(Scalar::from_double(type(), value)); }
  // The i32 index along `d` of each element.
  Expr positions(int64_t d) const { return iota(builder(), {ElementType::kI32, dims()}, d); }
  // The i64 index along `d`, shaped to broadcast against this tensor.
  Expr indices(int64_t d) const;
  // Any op of one static result, whose first operand is this value.
  Expr make(OpKind kind, std::initializer_list<Expr> others = {}, Attrs attrs = {}, stablehlo::Type result = {}) const;
  // An elementwise op of one operand.
  Expr map(OpKind kind) const;

  // Each of these adds no op if it would change nothing.
  Expr to(ElementType type) const;
  Expr bitcast(ElementType type) const;  // Between types of one width.
  Expr reshape(SizesView dims) const;
  Expr reshape(const Dims& dims) const { return reshape(to_sizes(dims)); }
  Expr reshape(std::initializer_list<Size> dims) const { return reshape(SizesView(dims)); }
  Expr unsqueeze(int64_t d) const;
  Expr squeeze(int64_t d) const;
  // A vector, shaped to broadcast along dimension `d` of a tensor of rank `rank`. A scalar stays as it is.
  Expr along(int64_t d, int64_t rank) const;
  Expr broadcast(SizesView dims) const;
  // Dimension `i` becomes dimension `places[i]`.
  Expr broadcast(const Dims& dims, const Dims& places) const;
  Expr transpose(DimsView permutation) const;
  Expr transpose(std::initializer_list<int64_t> permutation) const { return transpose(DimsView(permutation)); }
  Expr move_axis(int64_t from, int64_t to) const;
  Expr reverse(DimsView axes) const;
  // Repeats each element along `d`.
  Expr repeat(int64_t d, Size count) const;
  // The range must lie within the tensor.
  Expr slice(int64_t d, Size start, Size limit, Size stride = 1) const;
  Expr slice(const SliceBounds& bounds) const;
  Expr at(int64_t d, Size position) const { return slice(d, position, position + 1).squeeze(d); }
  // The element of a vector, as a scalar.
  Expr at(int64_t position) const { return at(0, position); }
  // `filler` is a scalar. Amounts may be negative.
  Expr pad(Expr filler, SizesView low, SizesView high) const;
  Expr pad(Expr filler, const Padding& padding) const;

  // Replaces dimension `d` by the dimensions of `positions`, which pick along it and are clamped.
  Expr take(int64_t d, Expr positions) const;
  // NumPy's `x[points[..., 0], points[..., 1], ...]`, with coordinates clamped.
  Expr at_points(Expr points) const;
  // Combines `updates` into those places with the op `kind`, or without one overwrites them.
  Expr update_points(Expr points, Expr updates, std::optional<OpKind> kind) const;
  // Overwrites the block that begins at `start` along `d`.
  Expr update(int64_t d, Expr start, Expr block) const;
  // Read and overwrite the block that begins at `starts`, which are scalars.
  Expr dynamic_slice(std::span<const Expr> starts, const Dims& sizes) const;
  Expr dynamic_update(Expr block, std::span<const Expr> starts) const;

  // `kind` is add, multiply, maximum or minimum.
  Expr reduce(OpKind kind, DimsView axes, bool keep_dims = false) const;
  Expr sum(const Dims& axes) const { return reduce(OpKind::kAdd, axes); }
  Expr mean(DimsView axes, bool keep_dims = false) const;
  Expr dot(Expr other, const DotDims& dims, std::optional<ElementType> result = {}) const;

 private:
  stablehlo::Builder* builder_ = nullptr;
  Emitter* emitter_ = nullptr;
  stablehlo::Value value_;
};

std::vector<Form> forms_of(std::span<const Expr> exprs);
Exprs to_exprs(stablehlo::Builder& builder, stablehlo::ValuesView values);
stablehlo::Values to_values(std::span<const Expr> exprs);

// Any op, on values that no emitter follows.
Exprs make_op(stablehlo::Builder& builder, OpKind kind, std::span<const Expr> operands, Attrs attrs = {},
              stablehlo::TypesView result_types = {}, Regions regions = {});
// An op of one result, in the function of its first operand.
Expr emit(OpKind kind, std::span<const Expr> operands, const Form& result, Attrs attrs = {}, Regions regions = {});
inline Expr emit(OpKind kind, std::initializer_list<Expr> operands, const Form& result, Attrs attrs = {}) {
  return emit(kind, std::span(operands), result, attrs);
}
Exprs members_of(Expr tuple);

// `axis` as an index below `rank`.
int64_t normalize_axis(int64_t axis, int64_t rank);
// The same for each, which must differ.
Dims normalize_axes(DimsView axes, int64_t rank);
// begin, begin + 1, ..., end - 1.
Dims axis_range(int64_t begin, int64_t end);

// JAX's lattice: a float beats any integer, and within a kind the result holds both.
ElementType promote(ElementType a, ElementType b);
// The tensors as one type. A literal yields to a tensor of its kind or above.
Exprs promote(Exprs operands);
// Integers and booleans become f32, for an op that has no meaning on them.
Expr to_float(Expr x);
// Narrow floats become f32 too, for a formula that should round once.
Expr widen(Expr x);

Expr concatenate(Exprs parts, int64_t d);
// Broadcasts the parts together, and joins them along a new dimension `d`.
Expr stack(Exprs parts, int64_t d);
// NumPy's matmul.
Expr matmul(Expr a, Expr b);
// The value that leaves an operand of `kind` unchanged, and a body that applies `kind` to two scalars.
Scalar identity_of(OpKind kind, ElementType type);
stablehlo::Region& combiner(stablehlo::Builder& builder, OpKind kind, ElementType type);

}  // namespace canter::formula
