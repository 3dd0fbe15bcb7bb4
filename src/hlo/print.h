#pragma once

#include <functional>
#include <string>

#include "hlo/graph.h"

namespace canter::hlo {

// What to write after a node's own attributes: nothing, or text that begins with a comma.
using MoreAttributes = std::function<std::string(const Node&)>;

// The module in XLA's HLO text syntax, constants in full. Its graphs must be swept. Where XLA passes one tuple (loop
// state, a branch's arguments, several results), the text makes and takes apart that tuple.
std::string to_text(const Module& module, const MoreAttributes& more = {});

}  // namespace canter::hlo
