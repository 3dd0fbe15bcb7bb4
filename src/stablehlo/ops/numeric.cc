// Factorizations, Fourier transforms, batch normalization and random numbers.
#include <algorithm>

#include "stablehlo/ops/common.h"

namespace canter::stablehlo {
namespace {

Status expect_square(Infer& op, const char* rank_rule, const char* square_rule) {
  const Type a = op.operand(0);
  if (a.rank() < 2) return op.fail(rank_rule, "a must have rank 2 or more, but is {}", a).about("a");
  if (sizes_compatible(a.size(a.rank() - 2), a.size(a.rank() - 1))) return {};
  return op.fail(square_rule, "the last two sizes of a must be equal, but it is {}", a).about("a");
}

Status infer_cholesky(Infer& op) {
  CANTER_TRY(expect_square(op, "C2", "C3"));
  return op.result(op.operand(0), "C1");
}

Status infer_triangular_solve(Infer& op) {
  const Type a = op.operand(0), b = op.operand(1);
  CANTER_TRY(op.expect_like_elements("C1", "a and b", a, b));
  CANTER_TRY(expect_square(op, "C2", "C3"));
  if (a.rank() != b.rank()) return op.fail("C2", "a and b must have the same rank, but are {} and {}", a, b).about("b");
  const int shared = b.rank() - (op.op().flag("left_side") ? 2 : 1);
  if (!sizes_compatible(a.size(a.rank() - 1), b.size(shared))) {
    return op
        .fail("C3", "a is {}, so dimension {} of b must have size {}, but b is {}", a, shared,
              show(a.size(a.rank() - 1)), b)
        .about("b")
        .on_axis(shared);
  }
  for (int d = 0; d < a.rank() - 2; ++d) {
    if (sizes_compatible(a.size(d), b.size(d))) continue;
    return op.fail("C3", "a and b must have the same batch dimensions, but are {} and {}", a, b).about("b").on_axis(d);
  }
  if (op.op().text("transpose_a") == "TRANSPOSE_INVALID") {
    return op.fail({"I6", "transpose_a"}, "transpose_a must be NO_TRANSPOSE, TRANSPOSE or ADJOINT");
  }
  return op.result(b, "C4");
}

Status infer_fft(Infer& op) {
  const Type operand = op.operand(0);
  const DimsView lengths = op.dims("fft_length");
  const FftType type = fft_type(op.op());
  const std::string_view name = op.op().text("fft_type");
  if (lengths.empty() || lengths.size() > 3) {
    return op.fail({"C3", "fft_length"}, "fft_length must have 1 to 3 entries, but is {}", show(lengths));
  }
  const ElementType element = operand.element_type();
  const bool from_real = type == FftType::kRfft, to_real = type == FftType::kIrfft;
  if (from_real ? !is_complex_part(element) : !is_complex(element)) {
    return op
        .fail("C2", "{} takes {}, not {}", name, from_real ? "f16, bf16, f32 or f64" : "complex numbers",
              operand.element())
        .about("operand");
  }
  if (lengths.size() > operand.rank()) {
    return op.fail({"C1", "fft_length"}, "fft_length {} has more entries than {} has dimensions", show(lengths),
                   operand);
  }
  CANTER_TRY(op.expect_at_least({"", "fft_length"}, "fft_length", lengths, 0));
  Sizes sizes = sizes_of(operand);
  const int64_t half = lengths.back() == 0 ? 0 : lengths.back() / 2 + 1;
  for (size_t i = 0; (from_real || to_real) && i < lengths.size(); ++i) {
    const size_t d = sizes.size() - lengths.size() + i;
    const bool halved = to_real && d + 1 == sizes.size();
    if (sizes_compatible({sizes[d].size}, {halved ? half : lengths[i]})) continue;
    return op
        .fail(halved ? "C5" : "C4", "{} of length {} needs size {} in dimension {}, but the operand is {}", name,
              show(lengths), halved ? half : lengths[i], d, operand)
        .about("operand")
        .on_axis(d);
  }
  if (from_real || to_real) sizes.back() = {from_real ? half : lengths.back()};
  const ElementType result = from_real ? complex_type(element) : to_real ? real_type(element) : element;
  return op.result(op.context().scalar_type(result), sizes, "C5", "C2");
}

// The operands after the first, one for each rule, have an element for each feature. Gives the number of features.
Result<Size> check_batch_norm(Infer& op, std::initializer_list<const char*> vector_rules) {
  const Type operand = op.operand(0);
  const int64_t axis = op.integer("feature_index");
  for (const Type other : op.operands()) CANTER_TRY(op.expect_like_elements("C2", "the operands", operand, other));
  CANTER_TRY(op.expect_axis({"C1", "feature_index"}, "feature_index", axis, operand.rank(), "the operand"));
  size_t i = 0;
  for (const char* rule : vector_rules) {
    if (sizes_compatible(op.operand(++i).size(0), operand.size(axis))) continue;
    return op
        .fail(rule, "{} must have an element for each of {} features, but is {}", op.op().def().operands[i].name,
              show(operand.size(axis)), op.operand(i))
        .about(op.op().def().operands[i].name);
  }
  return operand.size(axis);
}

Status infer_batch_norm_inference(Infer& op) {
  CANTER_TRY(check_batch_norm(op, {"C3", "C4", "C5", "C6"}).status());
  return op.result(op.operand(0), "C7", "C2");
}

Status infer_batch_norm_training(Infer& op) {
  CANTER_ASSIGN(const Size features, check_batch_norm(op, {"C3", "C4"}));
  CANTER_TRY(op.result(op.operand(0), "C7", "C2"));
  CANTER_TRY(op.result(op.operand(0).element(), {&features, 1}, "C5", "C2"));
  return op.result(op.operand(0).element(), {&features, 1}, "C6", "C2");
}

Status infer_batch_norm_grad(Infer& op) {
  CANTER_TRY(op.expect_same_shapes("C3", "the operand and grad_output", Types{op.operand(0), op.operand(4)}));
  CANTER_TRY(
      op.expect_same_shapes("C4", "scale, mean and variance", Types{op.operand(1), op.operand(2), op.operand(3)}));
  CANTER_ASSIGN(const Size features, check_batch_norm(op, {"C5", "C4", "C4"}));
  CANTER_TRY(op.result(op.operand(0), "C3", "C2"));
  CANTER_TRY(op.result(op.operand(0).element(), {&features, 1}, "C4", "C2"));
  return op.result(op.operand(0).element(), {&features, 1}, "C4", "C2");
}

Status infer_rng(Infer& op) {
  const Type a = op.operand(0);
  CANTER_TRY(op.expect_same_elements("C1", "a and b", a, op.operand(1)));
  if (op.op().text("rng_distribution") == "NORMAL" && !is_float(a.element_type())) {
    return op.fail("C2", "a normal distribution needs floats, not {}", a.element());
  }
  CANTER_TRY(op.expect_kept_element("C1", a));
  const Type unsized =
      op.written() ? op.written() : op.context().tensor_type(a.element(), Dims(op.operand(2).dim(0), kDynamic));
  CANTER_ASSIGN(const Type result, result_with_shape(op, "C3", 2, unsized));
  return op.result(result, "C3");
}

Status infer_rng_bit_generator(Infer& op) {
  CANTER_TRY(op.expect_same_shapes("C1", "the initial and the output state", Types{op.operand(0), op.written(0)}));
  return op.accept_written();
}

constexpr TypeSet kReals = kFloats | kPerTensor, kVector = kReals | kRank1;
constexpr TypeSet kInexact = kFloats | kComplexes;
constexpr FixedList<AttrDef, 10> kBatchNormAttrs = {{"epsilon", AttrForm::kF32}, integer_attr("feature_index")};

constexpr OpDef kOps[] = {
    {.kind = OpKind::kCholesky,
     .name = "stablehlo.cholesky",
     .operands = {{"a", kInexact | kPerTensor}},
     .attrs = {bool_attr("lower").defaulted()},
     .results = {{"result", kInexact | kPerTensor}},
     .syntax = "{operands}{?, lower = {lower}?} {attrs} : {same_type}",
     .traits = kOnMatrices,
     .infer = infer_cholesky},
    {.kind = OpKind::kTriangularSolve,
     .name = "stablehlo.triangular_solve",
     .operands = {{"a", kInexact}, {"b", kInexact}},
     .attrs = {bool_attr("left_side"), bool_attr("lower"), bool_attr("unit_diagonal"),
               enum_attr("transpose_a", kTransposeKind)},
     .results = {{"result", kInexact}},
     .traits = kOnMatrices,
     .infer = infer_triangular_solve},
    {.kind = OpKind::kFft,
     .name = "stablehlo.fft",
     .operands = {{"operand", kInexact}},
     .attrs = {enum_attr("fft_type", kFftType), dims_attr("fft_length")},
     .results = {{"result", kInexact}},
     .syntax = "{operands}, type = {fft_type}, length = {fft_length} {attrs} : {signature}",
     .infer = infer_fft},
    {.kind = OpKind::kBatchNormInference,
     .name = "stablehlo.batch_norm_inference",
     .operands =
         {{"operand", kReals}, {"scale", kVector}, {"offset", kVector}, {"mean", kVector}, {"variance", kVector}},
     .attrs = kBatchNormAttrs,
     .results = {{"result", kReals}},
     .infer = infer_batch_norm_inference},
    {.kind = OpKind::kBatchNormTraining,
     .name = "stablehlo.batch_norm_training",
     .operands = {{"operand", kReals}, {"scale", kVector}, {"offset", kVector}},
     .attrs = kBatchNormAttrs,
     .results = {{"output", kReals}, {"batch_mean", kVector}, {"batch_var", kVector}},
     .infer = infer_batch_norm_training},
    {.kind = OpKind::kBatchNormGrad,
     .name = "stablehlo.batch_norm_grad",
     .operands =
         {{"operand", kReals}, {"scale", kVector}, {"mean", kVector}, {"variance", kVector}, {"grad_output", kReals}},
     .attrs = kBatchNormAttrs,
     .results = {{"grad_operand", kReals}, {"grad_scale", kVector}, {"grad_offset", kVector}},
     .infer = infer_batch_norm_grad},
    {.kind = OpKind::kRng,
     .name = "stablehlo.rng",
     .operands = {{"a", kBools | kIntegers | kFloats | kRank0},
                  {"b", kBools | kIntegers | kFloats | kRank0},
                  {"shape", kShapeOperand}},
     .attrs = {enum_attr("rng_distribution", kRngDistribution)},
     .results = {{"result", kBools | kIntegers | kFloats}},
     .syntax = "{operands}, distribution = {rng_distribution} {attrs} : {signature}",
     .traits = kSideEffects,
     .infer = infer_rng},
    {.kind = OpKind::kRngBitGenerator,
     .name = "stablehlo.rng_bit_generator",
     .operands = {{"initial_state", kIntegers | kFloats}},
     .attrs = {enum_attr("rng_algorithm", kRngAlgorithm)},
     .results = {{"output_state", kIntegers | kFloats}, {"output", kIntegers | kFloats | kStatic}},
     .syntax = "{operands}, algorithm = {rng_algorithm} {attrs} : {signature}",
     .traits = kWrittenType,
     .infer = infer_rng_bit_generator},
};

}  // namespace

std::span<const OpDef> numeric_ops() { return kOps; }

}  // namespace canter::stablehlo
