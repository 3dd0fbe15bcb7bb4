#pragma once

#include <string>
#include <string_view>

#include "base/shape.h"

// Pieces of HLO text, for the printer and for the records of ops.
namespace canter::hlo::text {

// By Direction.
inline constexpr std::string_view kDirections[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
// By CustomCall::api_version.
inline constexpr std::string_view kApiVersions[] = {"API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL",
                                                    "API_VERSION_STATUS_RETURNING",
                                                    "API_VERSION_STATUS_RETURNING_UNIFIED", "API_VERSION_TYPED_FFI"};

template <typename Range, typename Show>
std::string joined(const Range& items, std::string_view separator, Show show) {
  std::string text;
  for (bool first = true; const auto& item : items) {
    text.append(first ? "" : separator).append(show(item));
    first = false;
  }
  return text;
}

std::string numbers(DimsView dims, std::string_view separator = ",");
// Such as {0,2}.
std::string braced(DimsView dims);
// In quotes, with escapes.
std::string as_string_literal(std::string_view bytes);

}  // namespace canter::hlo::text
