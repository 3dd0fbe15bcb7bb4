#pragma once

#include <string_view>

namespace canter::stablehlo {

// A custom call that is stablehlo.fft with `fft_length` as a second operand. It has the attribute `fft_type`.
inline constexpr std::string_view kDynamicFft = "canter.dynamic_fft";

}  // namespace canter::stablehlo
