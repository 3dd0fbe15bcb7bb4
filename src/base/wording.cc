#include "base/wording.h"

namespace canter {

std::string scaled(double value, double base, std::span<const std::string_view> units) {
  size_t unit = 0;
  for (; value >= base && unit + 1 < units.size(); ++unit) value /= base;
  const int decimals = unit == 0 || value >= 100 ? 0 : value >= 10 ? 1 : 2;
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

std::string size_text(double bytes) {
  constexpr std::string_view kUnits[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  return scaled(bytes, 1024, kUnits);
}

std::string in_quotes(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) {
    if (c == '"' || c == '\\') text += '\\';
    const auto code = static_cast<uint8_t>(c);
    text += c == '\n' ? "\\n" : code < ' ' || code == 0x7F ? fmt::format("\\{:02X}", code) : std::string(1, c);
  }
  return text + '"';
}

}  // namespace canter
