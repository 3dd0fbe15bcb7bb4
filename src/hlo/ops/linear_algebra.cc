// Matmuls, convolutions, Fourier transforms and factorizations.
#include <cmath>

#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

using enum Factors::Kind;
using text::braced;

double size_along(Value x, DimsView dims) { return static_cast<double>(product(pick(x.sizes(), dims))); }

// The matrices are in the last two dimensions, and each needs one device.
void batch_factors(FactorWriter& w, Value x) {
  w.aligned([&](int64_t d) { return d >= x.rank() - 2; });
}

// The labels of one array of a convolution, such as b01f.
std::string labels(int64_t first, char first_label, int64_t second, char second_label, const Dims& spatial) {
  std::string text(spatial.size() + 2, first_label);
  text[first] = first_label;
  text[second] = second_label;
  for (size_t i = 0; i < spatial.size(); ++i) text[spatial[i]] = static_cast<char>('0' + i);
  return text;
}

void infer_convolution(Node& node, ValuesView x) {
  const auto& [dims, window, feature_groups, batch_groups] = node.as<Convolution>();
  Dims sizes(x[0].rank());
  sizes[dims.output_batch] = x[0].sizes()[dims.input_batch] / batch_groups;
  sizes[dims.output_feature] = x[1].sizes()[dims.kernel_output_feature];
  for (int d = 0; d < dims.output_spatial.size(); ++d)
    sizes[dims.output_spatial[d]] = window.positions(d, x[0].sizes()[dims.input_spatial[d]]);
  node.shape = {x[0].type(), std::move(sizes)};
}

std::string write_convolution(const Node& node) {
  const auto& [d, window, feature_groups, batch_groups] = node.as<Convolution>();
  return fmt::format("{}, dim_labels={}_{}->{}, feature_group_count={}, batch_group_count={}", write_window(window),
                     labels(d.input_batch, 'b', d.input_feature, 'f', d.input_spatial),
                     labels(d.kernel_input_feature, 'i', d.kernel_output_feature, 'o', d.kernel_spatial),
                     labels(d.output_batch, 'b', d.output_feature, 'f', d.output_spatial), feature_groups,
                     batch_groups);
}

double convolution_flops(Value x) {
  const ConvDims& dims = x->as<Convolution>().dims;
  return multiply_adds(x, size_along(x.operand(1), concat(dims.kernel_spatial, Dims{dims.kernel_input_feature})));
}

// The groups are the first factor, if there are any.
void convolution_factors(FactorWriter& w, Value x) {
  const auto& [dims, window, feature_groups, batch_groups] = x->as<Convolution>();
  const ArrayDim batch{0, dims.input_batch}, feature{0, dims.input_feature}, weights{1, dims.kernel_input_feature};
  const ArrayDims outputs{{1, dims.kernel_output_feature}, {2, dims.output_feature}};
  const int64_t groups = feature_groups * batch_groups;
  w.add(kParallel, {feature_groups > 1 ? feature : batch, outputs[0], outputs[1]}, groups);
  w.add(kParallel, {batch, {2, dims.output_batch}}, x.sizes()[dims.output_batch]);
  w.add(kParallel, outputs, x.sizes()[dims.output_feature] / groups);
  w.add(w.combined(), {feature, weights}, w.size(weights));
  for (size_t i = 0; i < dims.input_spatial.size(); ++i)
    w.add(kWhole, {{0, dims.input_spatial[i]}, {2, dims.output_spatial[i]}});
}

Fields raise_convolution(const Node& node) {
  const auto& [dims, window, feature_groups, batch_groups] = node.as<Convolution>();
  return {{.value = window},
          {"dimension_numbers", dims},
          {"feature_group_count", feature_groups},
          {"batch_group_count", batch_groups}};
}

// The dimensions of operand `side` of a dot that are neither batched nor summed.
Dims free_dims(const DotDims& d, Value operand, int side) {
  return complement(operand.rank(),
                    side == 0 ? concat(d.lhs_batch, d.lhs_contracting) : concat(d.rhs_batch, d.rhs_contracting));
}

void infer_dot(Node& node, ValuesView x) {
  const auto& dims = node.as<DotDims>();
  node.shape = {x[0].type(), pick(x[0].sizes(), dims.lhs_batch)};
  for (const int side : {0, 1}) node.shape.dims.append(pick(x[side].sizes(), free_dims(dims, x[side], side)));
}

std::string write_dot(const Node& node) {
  const auto& d = node.as<DotDims>();
  return fmt::format(", lhs_batch_dims={}, lhs_contracting_dims={}, rhs_batch_dims={}, rhs_contracting_dims={}",
                     braced(d.lhs_batch), braced(d.lhs_contracting), braced(d.rhs_batch), braced(d.rhs_contracting));
}

void dot_factors(FactorWriter& w, Value x) {
  const auto& dims = x->as<DotDims>();
  int64_t d = 0;
  for (size_t i = 0; i < dims.lhs_batch.size(); ++i)
    w.add(kParallel, {{0, dims.lhs_batch[i]}, {1, dims.rhs_batch[i]}, {2, d++}});
  for (const int side : {0, 1}) {
    for (const int64_t free : free_dims(dims, x.operand(side), side)) w.add(kParallel, {{side, free}, {2, d++}});
  }
  for (size_t i = 0; i < dims.lhs_contracting.size(); ++i)
    w.add(w.combined(), {{0, dims.lhs_contracting[i]}, {1, dims.rhs_contracting[i]}});
}

// By FftType.
constexpr std::string_view kFftTypes[] = {"FFT", "IFFT", "RFFT", "IRFFT"};

void infer_fft(Node& node, ValuesView x) {
  const auto& [type, lengths] = node.as<Fft>();
  node.shape = x[0].shape();
  if (type == FftType::kRfft) {
    node.shape.type = complex_type(x[0].type());
    node.shape.dims.back() = lengths.back() == 0 ? 0 : lengths.back() / 2 + 1;
  } else if (type == FftType::kIrfft) {
    node.shape.type = real_type(x[0].type());
    node.shape.dims.back() = lengths.back();
  }
}

std::string write_fft(const Node& node) {
  const auto& [type, lengths] = node.as<Fft>();
  return fmt::format(", fft_type={}, fft_length={}", kFftTypes[static_cast<int>(type)], braced(lengths));
}

double fft_flops(Value x) {
  return 5 * count_of(x.shape()) * std::log2(std::max<int64_t>(product(x->as<Fft>().lengths), 1));
}

void fft_factors(FactorWriter& w, Value x) {
  w.aligned([&](int64_t d) { return d >= x.rank() - std::ssize(x->as<Fft>().lengths); });
}

Fields raise_fft(const Node& node) {
  const auto& [type, lengths] = node.as<Fft>();
  return {{"fft_type", EnumCase{kFftTypes[static_cast<int>(type)]}}, {"fft_length", lengths}};
}

Attributes ingest_fft(const FieldReader& op) {
  return Fft{static_cast<FftType>(op.choice("fft_type", kFftTypes)), op.dims("fft_length")};
}

// By TriangularSolve::Transpose.
constexpr std::string_view kTransposes[] = {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};

std::string write_solve(const Node& node) {
  const auto& t = node.as<TriangularSolve>();
  return fmt::format(", left_side={}, lower={}, unit_diagonal={}, transpose_a={}", t.left_side, t.lower,
                     t.unit_diagonal, kTransposes[static_cast<int>(t.transpose_a)]);
}

Fields raise_solve(const Node& node) {
  const auto& t = node.as<TriangularSolve>();
  return {{"left_side", t.left_side},
          {"lower", t.lower},
          {"unit_diagonal", t.unit_diagonal},
          {"transpose_a", EnumCase{kTransposes[static_cast<int>(t.transpose_a)]}}};
}

Attributes ingest_solve(const FieldReader& op) {
  return TriangularSolve{.left_side = op.flag("left_side"),
                         .lower = op.flag("lower"),
                         .unit_diagonal = op.flag("unit_diagonal"),
                         .transpose_a = static_cast<TriangularSolve::Transpose>(op.choice("transpose_a", kTransposes))};
}

}  // namespace

constexpr OpDef kCholeskyDef{
    .name = "cholesky",
    .family = Family::kCompute,
    .traits = kMatrixAlgebra,
    .takes = attributes<Triangle>,
    .infer = like_first_operand,
    .syntax = [](const Node& node) { return fmt::format(", lower={}", node.as<Triangle>().lower); },
    .flops = [](Value x) { return multiply_adds(x, size_along(x, Dims{x.rank() - 1}) / 6); },
    .factors = batch_factors,
    .stablehlo = {.name = "stablehlo.cholesky",
                  .write = [](const Node& node) { return Fields{{"lower", node.as<Triangle>().lower}}; },
                  .read = [](const FieldReader& op) -> Attributes { return Triangle{op.flag("lower")}; }},
};

// Both operands have the result's type.
constexpr OpDef kConvolutionDef{
    .name = "convolution",
    .family = Family::kCompute,
    .traits = kMatrixAlgebra,
    .takes = attributes<Convolution>,
    .infer = infer_convolution,
    .syntax = write_convolution,
    .flops = convolution_flops,
    .factors = convolution_factors,
    .linearity = linear_in_either,
    .stablehlo = {"stablehlo.convolution", raise_convolution},
};

// Both operands have the result's type.
constexpr OpDef kDotDef{
    .name = "dot",
    .family = Family::kCompute,
    .traits = kMatrixAlgebra,
    .takes = attributes<DotDims>,
    .infer = infer_dot,
    .syntax = write_dot,
    .flops = [](Value x) { return multiply_adds(x, size_along(x.operand(0), x->as<DotDims>().lhs_contracting)); },
    .factors = dot_factors,
    .linearity = linear_in_either,
    .stablehlo = {"stablehlo.dot_general",
                  [](const Node& node) { return Fields{{"dot_dimension_numbers", node.as<DotDims>()}}; }},
};

constexpr OpDef kFftDef{
    .name = "fft",
    .family = Family::kCompute,
    .takes = attributes<Fft>,
    .infer = infer_fft,
    .syntax = write_fft,
    .flops = fft_flops,
    .factors = fft_factors,
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.fft", raise_fft, ingest_fft},
};

constexpr OpDef kTriangularSolveDef{
    .name = "triangular-solve",
    .family = Family::kCompute,
    .traits = kMatrixAlgebra,
    .takes = attributes<TriangularSolve>,
    .infer = [](Node& node, ValuesView x) { node.shape = x[1].shape(); },
    .syntax = write_solve,
    .flops = [](Value x) { return multiply_adds(x, size_along(x.operand(0), Dims{x.rank() - 1}) / 2); },
    .factors = batch_factors,
    .stablehlo = {"stablehlo.triangular_solve", raise_solve, ingest_solve},
};

}  // namespace canter::hlo
