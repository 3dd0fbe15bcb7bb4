#pragma once

#include <cstdint>

namespace canter {

// a / b, rounded down, for a positive b.
constexpr int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }

}  // namespace canter
