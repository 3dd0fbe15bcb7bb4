#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "stablehlo/module.h"

// What the ops of a self-checking program assert. Both engines share it.
namespace canter::stablehlo {

// A NaN matches any NaN, and -0 matches 0. Integers must be equal under every kind, and a complex number is judged by
// its worse part.
struct Check {
  enum class Kind : uint8_t { kEqual, kWithinTolerance, kWithinUlps, kRequired };
  Kind kind = Kind::kEqual;
  double tolerance = 0;  // Absolute.
  uint64_t min_ulps = 0, max_ulps = 0;
  // Of kRequired: how two scalar integers must compare, and the failure, in which {0} and {1} stand for them.
  Direction direction = Direction::kEq;
  std::string message;
};

// A comparison of two scalar integers that has this attribute, a message, must come out true. Imported models check
// their indices so. Other compilers see a result that nothing uses, so the program stays plain StableHLO.
inline constexpr std::string_view kRequiredAttribute = "canter.required";

// What a check.expect_* op, a custom call to @check.* or a required comparison asserts of its operands; nothing for any
// other op. The last two may have one result, a tensor<i1> that is true when the check holds.
std::optional<Check> check_of(const Op& op);

// A failure counts the elements that miss, and shows the first with its index and its distance.
Status run_check(const Check& check, const Tensor& actual, const Tensor& expected);

// The steps between two floats of one type; the largest number if they differ and either is not finite.
uint64_t ulp_distance(Scalar a, Scalar b);

}  // namespace canter::stablehlo
