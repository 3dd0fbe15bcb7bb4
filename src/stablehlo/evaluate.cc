#include "stablehlo/evaluate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "stablehlo/accessors.h"
#include "stablehlo/defined.h"

namespace canter::stablehlo {
namespace {

using enum OpKind;
using Operands = std::span<const Tensor>;
using Uint128 = __uint128_t;

template <typename Element>
void fill_by_position(Tensor& result, Element element) {
  for (int64_t i = 0, count = result.count(); i < count; ++i) result.set(i, element(i));
}

template <typename Element>
void fill_by_index(Tensor& result, Element element) {
  for_each_index(result.dims(), [&](const Dims& index, int64_t i) { result.set(i, element(index)); });
}

// `source(d, i)` is the operand's index along d for the result's index i along d.
template <typename Source>
void fill_by_dimension(Tensor& result, const Tensor& operand, Source source) {
  fill_by_index(result, [&](Dims index) {
    for (size_t d = 0; d < index.size(); ++d) index[d] = source(d, index[d]);
    return element_at(operand, index);
  });
}

// Of an operand that may be a scalar standing for all elements.
Scalar get_or_only(const Tensor& tensor, int64_t i) { return tensor.get(tensor.dims().empty() ? 0 : i); }

void copy_into(Tensor& result, const Tensor& part, DimsView starts) {
  for_each_index(part.dims(), [&](Dims index, int64_t i) {
    for (size_t d = 0; d < index.size(); ++d) index[d] += starts[d];
    result.set(position_of(index, result.dims()), part.get(i));
  });
}

Dims clamped_starts(Operands starts, DimsView dims, DimsView sizes) {
  Dims result;
  for (size_t d = 0; d < dims.size(); ++d) {
    result.push_back(std::clamp<int64_t>(as_index(starts[d].get(0)), 0, dims[d] - sizes[d]));
  }
  return result;
}

// The bits of all elements form one stream, lowest first.
void bitcast(Tensor& result, const Tensor& operand) {
  const int from = bit_width(operand.type()), to = bit_width(result.type());
  const auto padding = [](ElementType type) { return type == ElementType::kTF32 ? 13 : 0; };
  const int step = std::min(std::gcd(from, to), 64);
  fill_by_position(result, [&](int64_t i) {
    Scalar value{result.type()};
    for (int bit = 0; bit < to; bit += step) {
      const Scalar source = operand.get((i * to + bit) / from);
      const int offset = static_cast<int>((i * to + bit) % from);
      const int source_part = bit_width(real_type(source.type)), part = bit_width(real_type(value.type));
      const Uint128 whole = (source.bits >> padding(source.type)) | (Uint128{source.imag_bits} << source_part);
      const Uint128 placed = ((whole >> offset) & ((Uint128{1} << step) - 1)) << bit;
      value.bits |= static_cast<uint64_t>(placed & ((Uint128{1} << part) - 1)) << padding(value.type);
      value.imag_bits |= static_cast<uint64_t>(placed >> part);
    }
    return value;
  });
}

void pad(Tensor& result, const Tensor& operand, Scalar filler, const Padding& padding) {
  fill_by_position(result, [&](int64_t) { return filler; });
  for_each_index(operand.dims(), [&](Dims index, int64_t i) {
    for (size_t d = 0; d < index.size(); ++d) index[d] = padding.low[d] + index[d] + index[d] * padding.interior[d];
    if (in_bounds(index, result.dims())) result.set(position_of(index, result.dims()), operand.get(i));
  });
}

// A float whose total order is the weak order: the zeros are equal, and so are the NaNs, which come last.
Scalar weak_key(Scalar x) {
  return Scalar::from_double(ElementType::kF64, std::isnan(x.to_double()) ? NAN : x.to_double() + 0.0);
}

void fill(Tensor& result, const Op& op, Operands in) {
  const ElementType type = result.type();
  if (const ElementFunction function = element_function(op)) {
    SmallVector<Scalar, 3> elements(in.size());
    return fill_by_position(result, [&](int64_t i) {
      for (size_t k = 0; k < in.size(); ++k) elements[k] = get_or_only(in[k], i);
      return function(elements, type);
    });
  }
  switch (op.kind()) {
    case kBitcastConvert: return bitcast(result, in[0]);
    case kBroadcastInDim:
      return fill_by_index(result, [&, places = op.dims("broadcast_dimensions")](const Dims& index) {
        Dims source = pick(index, places);
        for (size_t d = 0; d < source.size(); ++d) source[d] = in[0].dims()[d] == 1 ? 0 : source[d];
        return element_at(in[0], source);
      });
    case kDynamicSlice: {
      const Dims starts = clamped_starts(in.subspan(1), in[0].dims(), result.dims());
      return fill_by_dimension(result, in[0], [&](size_t d, int64_t i) { return starts[d] + i; });
    }
    case kDynamicUpdateSlice:
      fill_by_position(result, [&](int64_t i) { return in[0].get(i); });
      return copy_into(result, in[1], clamped_starts(in.subspan(2), in[0].dims(), in[1].dims()));
    case kIota:
      return fill_by_index(result, [&, d = op.integer("iota_dimension")](const Dims& index) {
        return Scalar::from_int(type, index[d]);
      });
    case kPad: return pad(result, in[0], in[1].get(0), padding(op));
    case kReverse:
      return fill_by_dimension(result, in[0], [&, reversed = Dims(op.dims("dimensions"))](int64_t d, int64_t i) {
        return reversed.contains(d) ? result.dims()[d] - 1 - i : i;
      });
    case kSlice:
      return fill_by_dimension(result, in[0], [bounds = slice_bounds(op)](size_t d, int64_t i) {
        return bounds.starts[d] + i * bounds.strides[d];
      });
    case kTranspose:
      return fill_by_index(result, [&, inverse = inverse_permutation(op.dims("permutation"))](const Dims& index) {
        return element_at(in[0], pick(index, inverse));
      });
    default: unreachable("the op cannot be evaluated here");
  }
}

}  // namespace

bool can_evaluate(OpKind kind) {
  constexpr OpKind kOthers[] = {kBitcastConvert,
                                kClamp,
                                kCompare,
                                kConvert,
                                kFma,
                                kReducePrecision,
                                kSelect,
                                kBroadcastInDim,
                                kConcatenate,
                                kConstant,
                                kDynamicSlice,
                                kDynamicUpdateSlice,
                                kIota,
                                kPad,
                                kReshape,
                                kReverse,
                                kSlice,
                                kTranspose};
  const OpDef& def = op_def(kind);
  return (def.scalar_op && def.dialect() == "stablehlo") || std::ranges::count(kOthers, kind) > 0;
}

ElementFunction element_function(const Op& op) {
  using In = std::span<const Scalar>;
  if (const std::optional<ScalarOp> scalar_op = op.def().scalar_op)
    return [how = *scalar_op](In in, ElementType) { return apply(how, in.front(), in.back()); };
  switch (op.kind()) {
    case kClamp:
      return
          [](In in, ElementType) { return apply(ScalarOp::kMinimum, apply(ScalarOp::kMaximum, in[1], in[0]), in[2]); };
    case kCompare:
      return [how = comparison(op), weak = is_weak_order(op)](In in, ElementType) {
        return Scalar::from_bool(weak ? compare(how.direction, true, weak_key(in[0]), weak_key(in[1]))
                                      : compare(how.direction, how.total_order, in[0], in[1]));
      };
    case kFma: return [](In in, ElementType) { return fma(in[0], in[1], in[2]); };
    case kConvert: return [](In in, ElementType type) { return convert(in[0], type); };
    case kReducePrecision: {
      const auto exponent = static_cast<int>(op.integer("exponent_bits"));
      const auto mantissa = static_cast<int>(op.integer("mantissa_bits"));
      return [=](In in, ElementType) { return reduce_precision(in[0], exponent, mantissa); };
    }
    case kSelect: return [](In in, ElementType) { return in[in[0].bits ? 1 : 2]; };
    default: return {};
  }
}

Result<Tensor> evaluate(const Op& op, Operands operands) {
  switch (op.kind()) {
    case kConstant: return op.attr("value").expanded();
    case kConcatenate: return concatenate(operands, op.integer("dimension"));
    case kReshape: return operands[0].viewed_as(op.result().type().shape());
    default: break;
  }
  CANTER_TRY(check_defined(op));
  CANTER_ASSIGN(Tensor result, Tensor::allocate(op.result().type().shape()));
  fill(result, op, operands);
  return result;
}

bool in_bounds(DimsView index, DimsView dims) {
  return std::ranges::equal(index, dims, [](int64_t i, int64_t size) { return 0 <= i && i < size; });
}

int64_t position_of(DimsView index, DimsView dims) {
  int64_t position = 0;
  for (size_t d = 0; d < dims.size(); ++d) position = position * dims[d] + index[d];
  return position;
}

int64_t as_index(Scalar value) {
  constexpr int64_t kFar = int64_t{1} << 62;
  return is_unsigned(value.type) && value.to_int() < 0 ? kFar : std::clamp(value.to_int(), -kFar, kFar);
}

Tensor convert(const Tensor& tensor, ElementType type) {
  if (tensor.type() == type) return tensor;
  Tensor result(tensor.shape().with_type(type));
  fill_by_position(result, [&](int64_t i) { return convert(tensor.get(i), type); });
  return result;
}

Tensor slice(const Tensor& tensor, DimsView starts, DimsView sizes) {
  Tensor result(Shape{tensor.type(), Dims(sizes)});
  fill_by_dimension(result, tensor, [&](size_t d, int64_t i) { return starts[d] + i; });
  return result;
}

void copy_corner(Tensor& to, const Tensor& from) {
  Dims rows(to.dims());
  std::ranges::transform(rows, from.dims(), rows.begin(), [](int64_t a, int64_t b) { return std::min(a, b); });
  // A row reaches from the last dimension in which they differ.
  const int64_t width = byte_width(to.type());
  int64_t row_bytes = width;
  for (size_t d = rows.size(); d-- > 0;) {
    row_bytes *= std::exchange(rows[d], 1);
    if (to.dims()[d] != from.dims()[d]) break;
  }
  if (row_bytes == 0) return;
  for_each_index(rows, [&](const Dims& index, int64_t) {
    std::copy_n(from.data() + position_of(index, from.dims()) * width, row_bytes,
                to.data() + position_of(index, to.dims()) * width);
  });
}

Tensor concatenate(std::span<const Tensor> parts, int64_t dim) {
  Shape shape = parts[0].shape();
  for (const Tensor& part : parts.subspan(1)) shape.dims[dim] += part.dims()[dim];
  Tensor result(shape);
  Dims starts(shape.rank(), 0);
  for (const Tensor& part : parts) {
    copy_into(result, part, starts);
    starts[dim] += part.dims()[dim];
  }
  return result;
}

}  // namespace canter::stablehlo
