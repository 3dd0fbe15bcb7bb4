// The elementary functions against libm's long double ones, which have 11 bits to spare.
#include <gtest/gtest.h>

#include <numbers>

#include "differential/writer.h"

namespace canter::differential {
namespace {

constexpr double kMaxUlps = 4;
constexpr int kSamplesPerSeed = 4000;

struct Function {
  std::string_view name;
  long double (*exact)(long double x, long double y);
  int arity = 1;
};

using Real = long double;
constexpr Function kFunctions[] = {
    {"exponential", [](Real x, Real) { return std::exp(x); }},
    {"exponential_minus_one", [](Real x, Real) { return std::expm1(x); }},
    {"exp2", [](Real x, Real) { return std::exp2(x); }},
    {"log2", [](Real x, Real) { return std::log2(x); }},
    {"log", [](Real x, Real) { return std::log(x); }},
    {"log_plus_one", [](Real x, Real) { return std::log1p(x); }},
    {"tanh", [](Real x, Real) { return std::tanh(x); }},
    {"logistic", [](Real x, Real) { return 1 / (1 + std::exp(-x)); }},
    {"rsqrt", [](Real x, Real) { return 1 / std::sqrt(x); }},
    {"sine", [](Real x, Real) { return std::sin(x); }},
    {"cosine", [](Real x, Real) { return std::cos(x); }},
    {"tan", [](Real x, Real) { return std::tan(x); }},
    {"cbrt", [](Real x, Real) { return std::cbrt(x); }},
    // glibc's powl takes an exponent of -2^63 for a positive one if the base is infinite.
    {"power", [](Real x, Real y) { return std::pow(x, std::isinf(x) && y == -0x1p63 ? -2 : y); }, 2},
    {"atan2", [](Real x, Real y) { return std::atan2(x, y); }, 2},
    {"abs", [](Real x, Real y) { return std::hypot(x, y); }, 2},  // Of a complex number.
};

// Arbitrary bits cover the exponents. The rest lie where results overflow, vanish or cancel.
Scalar sample(ElementType type, Random& random) {
  const double underflow = (info(type).bias + info(type).mantissa_bits) * std::numbers::ln2;
  const double nudge = std::ldexp(random.real(), -random.between(0, info(type).mantissa_bits));
  const auto whole = static_cast<double>(random.between(-40, 40));
  switch (random.between(0, 7)) {
    case 0: return random.one_of(edge_values(type));
    case 1: return Scalar::from_double(type, 1.05 * underflow * random.real());
    case 2:
      return Scalar::from_double(
          type, random.among({-1.0, 0.0, 1.0, -underflow, (info(type).bias + 1) * std::numbers::ln2}) + nudge);
    case 3:
      return Scalar::from_double(type, whole * random.among({std::numbers::pi, std::numbers::ln2 / 2, 1.0}) / 2 +
                                           (random.one_in(2) ? nudge : 0));
    case 4: return Scalar::from_double(type, 4 * random.real());
    default: return from_bits(type, random.bits());
  }
}

Program all_functions(ElementType type, Random& random) {
  Writer writer;
  Vars operands, results;
  for (int i = 0; i < 2; ++i) {
    std::vector<Scalar> values(kSamplesPerSeed);
    for (Scalar& value : values) value = sample(type, random);
    operands.push_back(writer.input(tensor_of(values)));
  }
  const Shape shape = operands[0].shape;
  const Var complex = writer.emit("complex", operands, shape.with_type(complex_type(type)));
  for (const Function& function : kFunctions) {
    results.push_back(writer.emit(
        function.name,
        function.name == "abs" ? Vars{complex} : Vars(operands.begin(), operands.begin() + function.arity), shape));
  }
  return writer.finish(results);
}

void expect_accurate(const Program& program) {
  std::vector<std::vector<Tensor>> results;
  for (const cpu::Isa isa : cpu::supported_isas()) {
    Result<std::vector<Tensor>> made = run_fast(program, isa);
    ASSERT_TRUE(made.ok()) << made.status().message();
    results.push_back(*std::move(made));
  }
  for (size_t f = 0; f < std::size(kFunctions); ++f) {
    bool fine = true;
    for (int i = 0; i < kSamplesPerSeed && fine; ++i) {
      const Scalar x = program.inputs[0].get(i), y = program.inputs[1].get(i);
      const long double exact = kFunctions[f].exact(x.to_double(), y.to_double());
      for (size_t isa = 0; isa < results.size(); ++isa) {
        const Scalar actual = results[isa][f].get(i);
        const double ulps = ulps_between(actual, exact);
        fine &= ulps <= kMaxUlps;
        EXPECT_LE(ulps, kMaxUlps) << fmt::format("{}({}, {}) is {} in {} on {}", kFunctions[f].name, to_string(x),
                                                 to_string(y), to_string(actual), name(x.type),
                                                 name(cpu::supported_isas()[isa]));
      }
    }
  }
}

TEST(ElementaryFunctions, StayWithinFourUlps) {
  const Seeds range = seeds(8);
  for (uint64_t seed = range.first; seed <= range.last && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("CANTER_SEEDS={}", seed));
    Random random(seed);
    for (const ElementType type : {ElementType::kF32, ElementType::kF64}) expect_accurate(all_functions(type, random));
  }
}

}  // namespace
}  // namespace canter::differential
