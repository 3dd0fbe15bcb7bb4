#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>

#include "reference/accumulation.h"

namespace canter::reference {
namespace {

using stablehlo::element_at;
using stablehlo::for_each_index;
using stablehlo::position_of;
using Complex = std::complex<double>;

Scalar subtract(Scalar a, Scalar b) { return apply(ScalarOp::kSubtract, a, b); }
Scalar divide(Scalar a, Scalar b) { return apply(ScalarOp::kDivide, a, b); }
Scalar conjugate(Scalar z) {
  return is_complex(z.type) ? Scalar::from_parts(z.real(), apply(ScalarOp::kNegate, z.imag())) : z;
}

// One matrix of a batch, or its transpose, by row and column.
struct Matrix {
  Matrix(const Tensor& tensor, int64_t batch, bool transposed)
      : columns(tensor.dims().back()),
        first(batch * columns * tensor.dims()[tensor.dims().size() - 2]),
        transposed(transposed) {}
  int64_t operator()(int64_t i, int64_t j) const { return first + (transposed ? j * columns + i : i * columns + j); }

  int64_t columns, first;
  bool transposed;
};

int64_t batch_count(const Tensor& matrices) {
  return matrices.count() == 0 ? 0 : product(DimsView(matrices.dims()).first(matrices.dims().size() - 2));
}

struct Signal {
  Dims dims;
  std::vector<Complex> values;
};

// The discrete Fourier transform along `d`, from its definition, cut to `kept` outputs. If the signal holds fewer than
// `length` points, the rest are the conjugates of those it holds.
Signal transform(const Signal& in, size_t d, int64_t length, int64_t kept, bool inverse) {
  std::vector<Complex> roots;
  for (int64_t k = 0; k < length; ++k) {
    const long double angle = (inverse ? 2 : -2) * std::numbers::pi_v<long double> * k / length;
    roots.push_back(4 * k % length == 0 ? Complex(std::round(std::cos(angle)), std::round(std::sin(angle)))
                                        : Complex(std::polar(1.0L, angle)));
  }
  Signal out{in.dims};
  out.dims[d] = kept;
  const int64_t stride = row_major_strides(in.dims)[d];
  for_each_index(out.dims, [&](Dims index, int64_t) {
    const int64_t k = std::exchange(index[d], 0), first = position_of(index, in.dims);
    throw_if_stopped();
    Complex total = 0;
    for (int64_t n = 0; n < length; ++n) {
      total += roots[k * n % length] *
               (n < in.dims[d] ? in.values[first + n * stride] : std::conj(in.values[first + (length - n) * stride]));
    }
    out.values.push_back(inverse ? total / static_cast<double>(length) : total);
  });
  return out;
}

Tensor dot_general(const Op& op, const Tensor& lhs, const Tensor& rhs) {
  const DotDims dims = dot_dims(op);
  const Shape shape = op.result().type().shape();
  Tensor result(shape.with_type(at_least_f32(shape.type)));
  const Tensor a = stablehlo::convert(lhs, result.type()), b = stablehlo::convert(rhs, result.type());
  const Dims a_free = complement(a.shape().rank(), concat(dims.lhs_batch, dims.lhs_contracting));
  const Dims b_free = complement(b.shape().rank(), concat(dims.rhs_batch, dims.rhs_contracting));
  const Dims contracted = pick(a.dims(), dims.lhs_contracting);
  Dims at_a(a.dims().size()), at_b(b.dims().size());
  for_each_index(shape.dims, [&](DimsView index, int64_t i) {
    place(at_a, dims.lhs_batch, index);
    place(at_b, dims.rhs_batch, index);
    place(at_a, a_free, index.subspan(dims.lhs_batch.size()));
    place(at_b, b_free, index.last(b_free.size()));
    SumOfProducts sum(result.type(), product(contracted));
    for_each_index(contracted, [&](const Dims& k, int64_t) {
      place(at_a, dims.lhs_contracting, k);
      place(at_b, dims.rhs_contracting, k);
      sum.add(element_at(a, at_a), element_at(b, at_b));
    });
    result.set(i, sum.total());
  });
  return stablehlo::convert(result, shape.type);
}

Tensor convolution(const Op& op, const Tensor& lhs, const Tensor& rhs) {
  const auto [dims, window, feature_groups, batch_groups] = stablehlo::convolution(op);
  const Shape shape = op.result().type().shape();
  Tensor result(shape.with_type(at_least_f32(shape.type)));
  const Tensor input = stablehlo::convert(lhs, result.type()), kernel = stablehlo::convert(rhs, result.type());
  const Dims input_sizes = pick(input.dims(), dims.input_spatial), reversed = reversed_kernel_dims(op);
  const int64_t features = kernel.dims()[dims.kernel_input_feature], outputs = shape.dims[dims.output_feature];
  Dims at_input(shape.dims.size()), at_kernel(shape.dims.size());
  for_each_index(shape.dims, [&](const Dims& index, int64_t i) {
    const int64_t output = index[dims.output_feature];
    const int64_t first_feature = output / (outputs / feature_groups) * features;
    at_input[dims.input_batch] =
        output / (outputs / batch_groups) * shape.dims[dims.output_batch] + index[dims.output_batch];
    at_kernel[dims.kernel_output_feature] = output;
    const Dims position = pick(index, dims.output_spatial);
    const Scalar zero{result.type()};
    SumOfProducts sum(result.type(), product(window.sizes) * features);
    for_each_index(window.sizes, [&](const Dims& offset, int64_t) {
      const std::optional<Dims> source = window_element(window, position, offset, input_sizes);
      if (source) place(at_input, dims.input_spatial, *source);
      place(at_kernel, dims.kernel_spatial, offset);
      for (const int64_t d : reversed) at_kernel[d] = kernel.dims()[d] - 1 - at_kernel[d];
      for (int64_t f = 0; f < features; ++f) {
        at_input[dims.input_feature] = first_feature + f;
        at_kernel[dims.kernel_input_feature] = f;
        sum.add(source ? element_at(input, at_input) : zero, element_at(kernel, at_kernel));
      }
    });
    result.set(i, sum.total());
  });
  return stablehlo::convert(result, shape.type);
}

// The upper factor is the transposed lower factor of the transpose.
Tensor cholesky(const Op& op, const Tensor& a) {
  const ElementType type = at_least_f32(a.type());
  Tensor result = Tensor::filled(a.dims(), Scalar{type});
  const int64_t n = a.dims().back();
  for (int64_t batch = 0; batch < batch_count(a); ++batch) {
    const Matrix at(a, batch, !op.flag("lower"));
    bool definite = true;
    for (int64_t i = 0; i < n; ++i) {
      for (int64_t j = 0; j <= i; ++j) {
        SumOfProducts known(type, j);
        for (int64_t k = 0; k < j; ++k) known.add(result.get(at(i, k)), conjugate(result.get(at(j, k))));
        const Scalar rest = subtract(convert(a.get(at(i, j)), type), known.total());
        definite = definite && (j < i || rest.to_double() > 0);
        result.set(at(i, j),
                   j < i ? divide(rest, result.get(at(j, j))) : convert(apply(ScalarOp::kSqrt, rest.real()), type));
      }
    }
    const Scalar nan = Scalar::from_double(real_type(type), NAN);
    for (int64_t i = 0; i < n && !definite; ++i) {
      for (int64_t j = 0; j <= i; ++j) result.set(at(i, j), is_complex(type) ? Scalar::from_parts(nan, nan) : nan);
    }
  }
  return stablehlo::convert(result, a.type());
}

// x op(a) = b is solved as its transpose.
Tensor triangular_solve(const Op& op, const Tensor& a, const Tensor& b) {
  using Transpose = TriangularSolve::Transpose;
  const TriangularSolve how = stablehlo::triangular_solve(op);
  const bool transposed = (how.transpose_a != Transpose::kNo) == how.left_side, forward = how.lower != transposed;
  Tensor x(b.shape().with_type(at_least_f32(b.type())));
  const int64_t n = a.dims().back(), columns = b.dims()[b.dims().size() - (how.left_side ? 1 : 2)];
  for (int64_t batch = 0; batch < batch_count(b); ++batch) {
    const Matrix at_a(a, batch, transposed), at_b(b, batch, !how.left_side);
    const auto coefficient = [&](int64_t i, int64_t j) {
      const Scalar value = convert(a.get(at_a(i, j)), x.type());
      return how.transpose_a == Transpose::kAdjoint ? conjugate(value) : value;
    };
    const auto row = [&](int64_t step) { return forward ? step : n - 1 - step; };
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t step = 0; step < n; ++step) {
        const int64_t i = row(step);
        SumOfProducts known(x.type(), step);
        for (int64_t k = 0; k < step; ++k) known.add(coefficient(i, row(k)), x.get(at_b(row(k), column)));
        const Scalar rest = subtract(convert(b.get(at_b(i, column)), x.type()), known.total());
        x.set(at_b(i, column), how.unit_diagonal ? rest : divide(rest, coefficient(i, i)));
      }
    }
  }
  return stablehlo::convert(x, b.type());
}

Tensor fft(const Op& op, const Tensor& operand) {
  const Shape shape = op.result().type().shape();
  if (operand.count() == 0 || shape.count() == 0) return Tensor::filled(shape.dims, Scalar{shape.type});
  const FftType kind = fft_type(op);
  Signal signal{operand.dims()};
  for (int64_t i = 0, count = operand.count(); i < count; ++i) {
    signal.values.emplace_back(operand.get(i).to_double(), operand.get(i).imag().to_double());
  }
  for (size_t d = shape.dims.size() - op.dims("fft_length").size(); d < shape.dims.size(); ++d) {
    const int64_t length = kind == FftType::kIrfft ? shape.dims[d] : operand.dims()[d];
    signal = transform(signal, d, length, shape.dims[d], kind == FftType::kIfft || kind == FftType::kIrfft);
  }
  Tensor result(shape.with_type(ElementType::kC128));
  for (int64_t i = 0; const Complex value : signal.values) {
    result.set(i++, Scalar::from_parts(Scalar::from_double(ElementType::kF64, value.real()),
                                       Scalar::from_double(ElementType::kF64, value.imag())));
  }
  return stablehlo::convert(result, shape.type);
}

}  // namespace

std::optional<Tensor> linear_algebra(const Op& op, Operands in) {
  using enum stablehlo::OpKind;
  switch (op.kind()) {
    case kCholesky: return cholesky(op, in[0]);
    case kConvolution: return convolution(op, in[0], in[1]);
    case kDotGeneral: return dot_general(op, in[0], in[1]);
    case kFft: return fft(op, in[0]);
    case kTriangularSolve: return triangular_solve(op, in[0], in[1]);
    default: return std::nullopt;
  }
}

}  // namespace canter::reference
