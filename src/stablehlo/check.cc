#include "stablehlo/check.h"

#include <algorithm>
#include <cmath>

#include "stablehlo/accessors.h"

namespace canter::stablehlo {
namespace {

using Kind = Check::Kind;

std::optional<Check> check_of_custom_call(const Op& op) {
  const ValuesView results = op.results();
  if (op.operands().size() != 2 || !op.operand(0).type().is_tensor() || !op.operand(1).type().is_tensor()) return {};
  if (results.size() > 1 || (results.size() == 1 && results[0].type().text() != "tensor<i1>")) return {};
  const std::string_view target = op.text("call_target_name");
  if (target == "check.expect_eq") return Check{};
  if (target == "check.expect_close") return Check{.kind = Kind::kWithinUlps, .max_ulps = 3};
  if (target == "check.expect_almost_eq") return Check{Kind::kWithinTolerance, 1e-3};
  if (target == "check.eq") return Check{Kind::kWithinTolerance, 1e-4};
  return {};
}

std::optional<Check> check_of_comparison(const Op& op) {
  const Attr message = op.extra_attrs() ? op.extra_attrs().get(kRequiredAttribute) : Attr();
  const Type type = op.operand(0).type();
  if (!message.is(AttrKind::kString) || !type.is_static() || type.rank() != 0 || !is_integer(type.element_type()))
    return {};
  return Check{.kind = Kind::kRequired, .direction = comparison(op).direction, .message = std::string(message.text())};
}

Status run_requirement(const Check& check, Scalar a, Scalar b) {
  if (compare(check.direction, false, a, b)) return {};
  std::string message = check.message;
  for (const auto& [mark, value] : {std::pair("{0}", a), std::pair("{1}", b)}) {
    if (const size_t at = message.rfind(mark); at != std::string::npos) message.replace(at, 3, to_string(value));
  }
  return error("{}", message);
}

// A finite float's place among the values of its type, counted from zero.
int64_t ordinal(Scalar value) {
  const auto steps =
      static_cast<int64_t>(apply(ScalarOp::kAbs, value).bits >> (value.type == ElementType::kTF32 ? 13 : 0));
  return value.to_double() < 0 ? -steps : steps;
}

uint64_t worst_ulps(Scalar a, Scalar b) {
  return std::max(ulp_distance(a.real(), b.real()), ulp_distance(a.imag(), b.imag()));
}

bool holds(const Check& check, Scalar actual, Scalar expected) {
  if (!is_float(real_type(actual.type))) return actual == expected;
  if (check.kind == Kind::kWithinTolerance) {
    const auto near = [&](Scalar a, Scalar b) {
      return ulp_distance(a, b) == 0 || std::fabs(a.to_double() - b.to_double()) <= check.tolerance;
    };
    return near(actual.real(), expected.real()) && near(actual.imag(), expected.imag());
  }
  const uint64_t ulps = worst_ulps(actual, expected);
  return check.min_ulps <= ulps && ulps <= check.max_ulps;
}

std::string describe(const Check& check) {
  if (check.kind == Kind::kEqual) return "equal";
  if (check.kind == Kind::kWithinTolerance) return fmt::format("within {}", check.tolerance);
  if (check.min_ulps == 0) return fmt::format("within {} ULP", check.max_ulps);
  return fmt::format("{} to {} ULP apart", check.min_ulps, check.max_ulps);
}

}  // namespace

std::optional<Check> check_of(const Op& op) {
  switch (op.kind()) {
    case OpKind::kExpectEq:
    case OpKind::kExpectEqConst: return Check{};
    case OpKind::kExpectAlmostEq:
    case OpKind::kExpectAlmostEqConst: return Check{Kind::kWithinTolerance, op.real("tolerance")};
    case OpKind::kExpectClose:
      return Check{.kind = Kind::kWithinUlps,
                   .min_ulps = static_cast<uint64_t>(op.integer("min_ulp_difference")),
                   .max_ulps = static_cast<uint64_t>(op.integer("max_ulp_difference"))};
    case OpKind::kCustomCall: return check_of_custom_call(op);
    case OpKind::kCompare: return check_of_comparison(op);
    default: return {};
  }
}

uint64_t ulp_distance(Scalar a, Scalar b) {
  const double x = a.to_double(), y = b.to_double();
  if (a == b || x == y || (std::isnan(x) && std::isnan(y))) return 0;
  if (!std::isfinite(x) || !std::isfinite(y)) return UINT64_MAX;
  const int64_t i = ordinal(a), j = ordinal(b);
  return static_cast<uint64_t>(std::max(i, j)) - static_cast<uint64_t>(std::min(i, j));
}

Status run_check(const Check& check, const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) {
    return error("check failed: got a {}, expected a {}", to_string(actual.shape()), to_string(expected.shape()));
  }
  if (check.kind == Kind::kRequired) {
    return actual.count() == 1 && is_integer(actual.type()) ? run_requirement(check, actual.get(0), expected.get(0))
                                                            : error("a requirement must compare two integers");
  }
  int64_t misses = 0, first = 0;
  for (int64_t i = actual.count(); i-- > 0;) {
    if (holds(check, actual.get(i), expected.get(i))) continue;
    ++misses;
    first = i;
  }
  if (misses == 0) return {};

  Dims index = row_major_strides(actual.dims());
  for (size_t d = 0; d < index.size(); ++d) index[d] = first / index[d] % actual.dims()[d];
  const Scalar got = actual.get(first), wanted = expected.get(first);
  const uint64_t ulps = is_float(real_type(got.type)) ? worst_ulps(got, wanted) : UINT64_MAX;
  return error("check failed: {} of {} elements are not {}; at {} got {}, expected {}{}", misses, actual.count(),
               describe(check), to_string(index), to_string(got), to_string(wanted),
               ulps == UINT64_MAX ? "" : fmt::format(" ({} ULP apart)", ulps));
}

}  // namespace canter::stablehlo
