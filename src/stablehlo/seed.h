#pragma once

#include <string_view>

namespace canter::stablehlo {

// An integer among the attributes of a module, which seeds its random numbers unless the caller gives a seed.
inline constexpr std::string_view kSeedAttribute = "canter.seed";

}  // namespace canter::stablehlo
