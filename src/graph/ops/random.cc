// Ops that draw new random numbers each time that they run.
#include <bit>

#include "graph/conversion.h"
#include "graph/ops/call.h"
#include "stablehlo/attr_def.h"

namespace canter::graph {
namespace {

using enum OpKind;
constexpr ElementType kF32 = ElementType::kF32;

// `a` and `b` are the ends of a "UNIFORM" distribution, or the mean and deviation of a "NORMAL" one.
Expr draw(const Call& c, std::string_view distribution, const Form& form, double a, double b) {
  if (!is_float(form.type)) refuse("random numbers must be floats, not {}", name(form.type));
  if (c.has("seed")) c.conversion().open_draft().note_seed(std::bit_cast<int64_t>(c.real("seed")));
  Emitter& emitter = c.emitter();
  const stablehlo::Attr kind =
      emitter.context().enum_case(stablehlo::kRngDistribution, *stablehlo::kRngDistribution.find(distribution));
  return emitter.make(kRng, {emitter.number(form.type, a), emitter.number(form.type, b), emitter.vector(form.dims)},
                      form, {{"rng_distribution", kind}});
}

// In [0, 1), with the precision of `like`.
Expr draw_unit(const Call& c, Expr like, SizesView sizes) {
  return draw(c, "UNIFORM", {promote(like.type(), kF32), Sizes(sizes)}, 0, 1);
}

Form form_to_draw(const Call& c) {
  if (c.has("like")) return {c.element_type("dtype", c["like"].type()), c["like"].sizes()};
  return {c.element_type("dtype", kF32), c.sizes("shape")};
}

Outputs normal(Call& c) { return draw(c, "NORMAL", form_to_draw(c), c.real("mean", 0), c.real("scale", 1)); }
Outputs uniform(Call& c) { return draw(c, "UNIFORM", form_to_draw(c), c.real("low", 0), c.real("high", 1)); }

Outputs bernoulli(Call& c) {
  const Expr p = c["x"];
  return (draw_unit(c, p, p.sizes()) < p).to(c.element_type("dtype", p.type()));
}

// A sample is the number of classes whose cumulative weight a uniform number has reached.
Outputs multinomial(Call& c) {
  if (c["x"].rank() != 2) refuse("the operand must be [batch, classes]");
  const Expr x = widen(c["x"]), weights = exp(x - x.reduce(kMaximum, Dims{1}, true));
  const Expr totals = c.apply("cumsum", {weights, c.emitter().scalar(1)})[0].unsqueeze(1);
  const Expr whole = totals.reduce(kMaximum, Dims{2}, true);
  const Expr drawn = draw_unit(c, x, Sizes{x.size(0), c.count("sample_size", 1), 1}) * whole;
  const Expr is_passed = (totals <= drawn) & (totals < whole);
  return is_passed.to(ElementType::kI32).sum({2}).to(c.element_type("dtype", ElementType::kI32));
}

Outputs dropout(Call& c) {
  Emitter& emitter = c.emitter();
  const Expr x = c["x"];
  if (!c.has("training") || c.size("training") == 0) return Exprs{x, emitter.full(x.sizes(), Scalar::from_bool(true))};
  const Expr given = c.has("ratio") ? widen(c["ratio"].reshape({})) : emitter.number(kF32, 0.5);
  const Expr ratio = select(c["training"].reshape({}), given, 0.0), is_kept = draw_unit(c, x, x.sizes()) >= ratio;
  return Exprs{select(is_kept, widen(x) / (1 - ratio), 0.0).to(x.type()), is_kept};
}

constexpr Builtin kOps[] = {
    {"onnx.RandomNormal", "shape mean? scale? dtype? seed?", normal},
    {"onnx.RandomNormalLike", "like mean? scale? dtype? seed?", normal},
    {"onnx.RandomUniform", "shape low? high? dtype? seed?", uniform},
    {"onnx.RandomUniformLike", "like low? high? dtype? seed?", uniform},
    {"onnx.Bernoulli", "x dtype? seed?", bernoulli},
    {"onnx.Multinomial", "x sample_size? dtype? seed?", multinomial},
    {"onnx.Dropout", "x ratio? training|training_mode? seed? is_test?", dropout},
};

}  // namespace

std::span<const Builtin> random_ops() { return kOps; }

}  // namespace canter::graph
