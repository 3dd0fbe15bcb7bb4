#pragma once

#include <fmt/core.h>

#include <concepts>
#include <span>
#include <string>
#include <string_view>

namespace canter {

// "1 device", "2 devices".
std::string counted(std::integral auto count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// A quantity to three digits, in the largest of `units` that it reaches. Each unit is `base` times the one before.
std::string scaled(double value, double base, std::span<const std::string_view> units);
// "512 B", "1.50 KiB", "935 MiB".
std::string size_text(double bytes);

// A name for a message of one line: in quotes, with escapes.
std::string in_quotes(std::string_view name);

}  // namespace canter
