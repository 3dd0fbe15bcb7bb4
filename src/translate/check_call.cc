#include "translate/check_call.h"

#include <cinttypes>
#include <cstdio>

namespace canter::translate {
namespace {

constexpr std::string_view kTarget = "canter.check", kRequiredTarget = "canter.required";

}  // namespace

// The tolerance goes as its bits, which no locale can misread.
hlo::CustomCall to_custom_call(const stablehlo::Check& check) {
  if (check.kind == stablehlo::Check::Kind::kRequired) {
    return {.target = std::string(kRequiredTarget),
            .config = fmt::format("{}{}", static_cast<int>(check.direction), check.message),
            .has_side_effect = true};
  }
  return {.target = std::string(kTarget),
          .config =
              fmt::format("kind={} tolerance={:#x} ulps={}..{}", static_cast<int>(check.kind),
                          Scalar::from_double(ElementType::kF64, check.tolerance).bits, check.min_ulps, check.max_ulps),
          .has_side_effect = true};
}

std::optional<stablehlo::Check> check_of(const hlo::Node& call) {
  const hlo::CustomCall& detail = call.as<hlo::CustomCall>();
  const bool gives_verdict = call.tuple.size() == 1 && call.tuple[0] == Shape{ElementType::kBool};
  return call.operands.size() == 2 && (call.tuple.empty() || gives_verdict) ? check_of(detail) : std::nullopt;
}

std::optional<stablehlo::Check> check_of(const hlo::CustomCall& call) {
  if (const int digit = call.config[0] - '0';
      call.target == kRequiredTarget && digit >= 0 && digit <= static_cast<int>(Direction::kLt)) {
    return stablehlo::Check{.kind = stablehlo::Check::Kind::kRequired,
                            .direction = static_cast<Direction>(digit),
                            .message = call.config.substr(1)};
  }
  if (call.target != kTarget) return std::nullopt;
  stablehlo::Check check;
  uint8_t kind = 0;
  Scalar tolerance{ElementType::kF64};
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): each field has its own width, and all are counted.
  if (std::sscanf(call.config.c_str(), "kind=%" SCNu8 " tolerance=%" SCNx64 " ulps=%" SCNu64 "..%" SCNu64, &kind,
                  &tolerance.bits, &check.min_ulps, &check.max_ulps) != 4 ||
      kind > static_cast<uint8_t>(stablehlo::Check::Kind::kWithinUlps)) {
    return std::nullopt;
  }
  check.kind = static_cast<stablehlo::Check::Kind>(kind);
  check.tolerance = tolerance.to_double();
  return check;
}

}  // namespace canter::translate
