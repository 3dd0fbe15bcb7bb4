// Matmuls of booleans and integers, on the kernels for floats and for 32-bit integers. Floats hold every sum of whole
// numbers exactly, in any order, as long as none can pass 2^24 in f32 or 2^53 in f64.
#include <cmath>

#include "cpu/kernels/winograd.h"
#include "cpu/lowering/rules.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Rewriter;
using hlo::Value;
using hlo::Values;
using enum ElementType;

// Unless each element of either operand is used this often, generated code is as fast.
constexpr int64_t kMinReuse = 4, kMinDepth = 4;
// The kernel reads an array of bytes in place. From this size on, that is faster even if each is used once.
constexpr int64_t kMinStreamedBytes = 4096;
// A longer sum is cut into pieces that f32 can hold, unless they would be shorter or more than this.
constexpr int64_t kMinPieceDepth = 128, kMaxPieces = 32;

double type_magnitude(ElementType type) {
  return is_bool(type) ? 1 : is_signed(type) ? std::exp2(bit_width(type) - 1) : std::exp2(bit_width(type)) - 1;
}

// Without the conversions that widen an integer and keep its value.
Value unwidened(Value x) {
  const auto keeps_values = [](ElementType from, ElementType to) {
    return (is_integer(from) || is_bool(from)) && bit_width(from) < bit_width(to) &&
           (is_signed(to) || !is_signed(from));
  };
  while (x.is(Op::kConvert) && keeps_values(x.operand(0).type(), x.type())) x = x.operand(0);
  return x;
}

// A bound on the absolute value of the elements, which sees through views and the subtraction of a zero point.
double magnitude(Value x, int depth = hlo::kSearchDepth) {
  x = unwidened(x);
  const double most = type_magnitude(x.type());
  if (const std::optional<Scalar> value = hlo::splat_value(x)) return std::fabs(value->to_double());
  if (depth > 0 && family(x->op) == hlo::Family::kView) return magnitude(x.operand(0), depth - 1);
  if (depth == 0 || !is_signed(x.type()) || (!x.is(Op::kSubtract) && !x.is(Op::kAdd))) return most;
  return std::min(most, magnitude(x.operand(0), depth - 1) + magnitude(x.operand(1), depth - 1));
}

struct Sum {
  int64_t depth = 0, reuse = 0;
  int64_t a_dim = -1, b_dim = -1;  // Along which it can be cut, if there is one.
};

Sum sum_of(Value x) {
  const Value a = x.operand(0), b = x.operand(1);
  if (x.is(Op::kDot)) {
    const DotDims& dims = x->as<DotDims>();
    const int64_t depth = product(pick(a.sizes(), dims.lhs_contracting));
    const int64_t shared = depth * product(pick(a.sizes(), dims.lhs_batch));
    if (depth < kMinDepth) return {};
    return {depth, std::min(a.shape().count(), b.shape().count()) / shared, dims.lhs_contracting[0],
            dims.rhs_contracting[0]};
  }
  const Convolution& config = x->as<Convolution>();
  const int64_t features = x.sizes()[config.dims.output_feature];
  return {b.shape().count() / features, features / (config.feature_groups * config.batch_groups),
          config.feature_groups == 1 ? config.dims.input_feature : -1, config.dims.kernel_input_feature};
}

// Whether a dot is a matvec of a matrix of bytes, which would be in memory in any case.
bool streams_bytes(Value x) {
  const auto count = [&](int side) { return x.operand(side).shape().count(); };
  const Value matrix = unwidened(x.operand(count(0) < count(1)));
  return x.is(Op::kDot) && x.shape().count() > product(pick(x.operand(0).sizes(), x->as<DotDims>().lhs_batch)) &&
         (matrix.type() == kI8 || matrix.type() == kBool) && matrix.shape().count() >= kMinStreamedBytes &&
         family(matrix->op) != hlo::Family::kElementwise;
}

bool may_be_transformed(Value x) {
  return x.is(Op::kConvolution) &&
         Winograd::fits(x->as<Convolution>(), {kF32, x.operand(0).sizes()}, x.operand(1).shape());
}

}  // namespace

Values widen_integer_dot(Rewriter& rw, Value dot) {
  if (!is_integer(dot.type()) || bit_width(dot.type()) >= 32 || sum_of(dot).reuse < kMinReuse) return {};
  return {rw.convert(rw.dot(dot.operand(0), dot.operand(1), dot->as<DotDims>(), kI32), dot.type())};
}

Values integer_product_in_floats(Rewriter& rw, Value x) {
  if ((!is_integer(x.type()) && !is_bool(x.type())) || is_byte_product(x)) return {};
  const auto [depth, reuse, a_dim, b_dim] = sum_of(x);
  if (depth < kMinDepth || (reuse < kMinReuse && !streams_bytes(x))) return {};
  const Value a = unwidened(x.operand(0)), b = unwidened(x.operand(1));
  const double term = std::max(1.0, magnitude(a) * magnitude(b));
  const auto matmul_in = [&](ElementType type, Value left, Value right) {
    hlo::Node node = *x;
    node.shape.type = type;
    const Value sums = rw.add(std::move(node), Values{rw.convert(left, type), rw.convert(right, type)});
    if (is_bool(x.type())) return rw.convert(sums, kBool);
    // An integer wraps to the result's width, where a float would saturate.
    return rw.convert(rw.convert(sums, type == kF32 ? kI32 : kI64), x.type());
  };

  const auto room = static_cast<int64_t>(0x1p24 / term / (may_be_transformed(x) ? Winograd::kHeadroom : 1));
  // A sum of zeros and ones may round, but never to zero.
  if (depth <= room || is_bool(x.type())) return {matmul_in(kF32, a, b)};
  const int64_t length = b.sizes()[b_dim], step = room / (depth / length);
  if (a_dim < 0 || room < kMinPieceDepth || step == 0 || ceil_div(length, step) > kMaxPieces) {
    const bool fits_in_i32 = x.is(Op::kDot) && bit_width(x.type()) <= 32;  // Which has twice the lanes of f64.
    return !fits_in_i32 && term * static_cast<double>(depth) <= 0x1p53 ? Values{matmul_in(kF64, a, b)} : Values{};
  }
  Value total;
  for (int64_t begin = 0; begin < length; begin += step) {
    const int64_t end = std::min(length, begin + step);
    const Value piece = matmul_in(kF32, rw.slice(a, a_dim, begin, end), rw.slice(b, b_dim, begin, end));
    total = total ? rw.binary(Op::kAdd, total, piece) : piece;
  }
  return {total};
}

}  // namespace canter::cpu
