#include <cmath>

#include "reference/interpreter.h"
#include "translate/raise.h"
#include "workbench/workbench.h"

namespace canter::workbench {
namespace {

double mean_magnitude(const Tensor& array) {
  double mean = 0;
  for (int64_t i = 0; i < array.count(); ++i) {
    const double magnitude = std::hypot(array.get(i).real().to_double(), array.get(i).imag().to_double());
    if (std::isfinite(magnitude)) mean += magnitude / static_cast<double>(array.count());
  }
  return mean;
}

std::string compare(const Tensor& actual, const Tensor& expected, std::optional<double> tolerance) {
  if (actual.shape() != expected.shape()) {
    return fmt::format("is a {}, not a {}", to_string(actual.shape()), to_string(expected.shape()));
  }
  if (actual.type() == ElementType::kToken || actual == expected) return "";
  const ElementType part = real_type(actual.type());
  const double share = tolerance.value_or(std::exp2(-0.6 * info(part).mantissa_bits)), mean = mean_magnitude(expected);
  const auto near = [&](Scalar a, Scalar b) {
    if (a == b || !is_float(part)) return a == b;
    const double x = a.to_double(), y = b.to_double();
    if (!std::isfinite(x) || !std::isfinite(y)) return std::isnan(x) && std::isnan(y);
    return share > 0 && std::fabs(x - y) <= share * (std::fabs(y) + mean);
  };
  for (int64_t i = 0; i < actual.count(); ++i) {
    const Scalar got = actual.get(i), wanted = expected.get(i);
    if (near(got.real(), wanted.real()) && near(got.imag(), wanted.imag())) continue;
    Dims index = row_major_strides(actual.dims());
    for (size_t d = 0; d < index.size(); ++d) index[d] = i / index[d] % actual.dims()[d];
    return fmt::format("has {} at {}, not {}", to_string(got), to_string(index), to_string(wanted));
  }
  return "";
}

class Bisection {
 public:
  std::span<const Tensor> arguments, expected;
  std::optional<double> tolerance;
  hlo::PassOptions passes;

  std::string difference(const hlo::Module& module) const {
    const Result<stablehlo::Module> raised = translate::raise(module);
    if (!raised.ok()) return "the graph is not valid: " + raised.status().message();
    const auto results = reference::run(*raised, raised->find_function(module.functions[0].name), arguments);
    return results.ok() ? first_difference(*results, expected, tolerance) : results.status().message();
  }

  // Finds the n for which the results are right after n - 1 rewrites of the pass, and wrong after n.
  Culprit blame(const hlo::PlanStep& pass, const hlo::Module& before, int64_t rewrites, std::string whole) const {
    if (rewrites == 0 || !replay(pass, before, 0).difference.empty())
      return {.pass = pass.name, .difference = std::move(whole)};
    int64_t right = 0, wrong = rewrites;
    while (wrong - right > 1) {
      const int64_t middle = (right + wrong) / 2;
      (replay(pass, before, middle).difference.empty() ? right : wrong) = middle;
    }
    return replay(pass, before, wrong);
  }

 private:
  // Runs the pass with only its first rewrites, and describes the last of them.
  Culprit replay(const hlo::PlanStep& pass, hlo::Module module, int64_t rewrites) const {
    Culprit last{.pass = pass.name};
    hlo::PassOptions limited = passes;
    limited.on_rewrite = [&](std::string_view rule) {
      last.rule = rule;
      --rewrites;
    };
    limited.admits = [&](std::string_view rule, const hlo::Node& node) {
      if (rewrites > 0) last.span = node.span;
      return rewrites > 0 && (!passes.admits || passes.admits(rule, node));
    };
    const Status status = pass.run(module, limited);
    last.difference = status.ok() ? difference(module) : status.message();
    return last;
  }
};

}  // namespace

std::string first_difference(std::span<const Tensor> actual, std::span<const Tensor> expected,
                             std::optional<double> tolerance) {
  if (actual.size() != expected.size())
    return fmt::format("there are {} results, not {}", actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    const std::string difference = compare(actual[i], expected[i], tolerance);
    if (!difference.empty()) return fmt::format("result {} {}", i, difference);
  }
  return "";
}

Result<std::optional<Culprit>> bisect(hlo::Module& module, const hlo::Plan& plan, hlo::PlanOptions options,
                                      std::span<const Tensor> arguments, std::span<const Tensor> expected,
                                      std::optional<double> tolerance) {
  const Bisection bisection{arguments, expected, tolerance, pass_options(options)};
  std::optional<Culprit> culprit;
  if (std::string difference = bisection.difference(module); !difference.empty()) {
    return Culprit{.pass = "ingest", .difference = std::move(difference)};
  }
  options.inspect = [&](const hlo::PlanStep& pass, const hlo::Module& before, const hlo::Module& after,
                        const hlo::PassRecord& record) {
    std::string difference = record.changed ? bisection.difference(after) : "";
    if (difference.empty()) return Status();
    int64_t rewrites = 0;
    for (const auto& [rule, count] : record.rewrites) rewrites += count;
    culprit = bisection.blame(pass, before, rewrites, std::move(difference));
    return error("found");
  };
  const Status status = run_plan(module, plan, options).status();
  if (!culprit) CANTER_TRY(status);
  return culprit;
}

}  // namespace canter::workbench
