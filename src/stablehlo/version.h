#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace canter::stablehlo {

// A release of StableHLO. A patch changes nothing that is written.
struct Version {
  uint32_t major = 0, minor = 0, patch = 0;

  // From text such as "1.16.2".
  static std::optional<Version> parse(std::string_view text);
  Version without_patch() const { return {major, minor, 0}; }
  friend auto operator<=>(const Version&, const Version&) = default;
};

constexpr Version kMinimumVersion{0, 9, 0}, kCurrentVersion{1, 27, 0};

std::string to_string(Version version);

}  // namespace canter::stablehlo
