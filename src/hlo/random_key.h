#pragma once

#include "hlo/graph.h"

namespace canter::hlo {

// A custom call with side effects and no operands, which gives a new random u64 each time that it runs. Text and
// StableHLO have it as an rng over the whole range of that type.
inline constexpr std::string_view kRandomKey = "canter.random_key";

inline bool is_random_key(const Node& node) {
  return node.op == Op::kCustomCall && node.as<CustomCall>().target == kRandomKey &&
         node.tuple == std::vector{Shape{ElementType::kU64}};
}

}  // namespace canter::hlo
