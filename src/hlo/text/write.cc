#include "hlo/text/write.h"

#include <fmt/core.h>

namespace canter::hlo::text {

std::string numbers(DimsView dims, std::string_view separator) {
  return joined(dims, separator, [](int64_t d) { return std::to_string(d); });
}

std::string braced(DimsView dims) { return "{" + numbers(dims) + "}"; }

std::string as_string_literal(std::string_view bytes) {
  std::string text = "\"";
  for (const unsigned char c : bytes) {
    text += c < ' ' || c > '~' || c == '"' || c == '\\' ? fmt::format("\\{:03o}", c) : std::string(1, c);
  }
  return text + '"';
}

}  // namespace canter::hlo::text
