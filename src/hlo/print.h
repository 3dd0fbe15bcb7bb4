#pragma once

#include <functional>
#include <string>

#include "hlo/graph.h"

namespace canter::hlo {

// By Direction.
inline constexpr std::string_view kDirections[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
// By CustomCall::api_version.
inline constexpr std::string_view kApiVersions[] = {"API_VERSION_UNSPECIFIED", "API_VERSION_ORIGINAL",
                                                    "API_VERSION_STATUS_RETURNING",
                                                    "API_VERSION_STATUS_RETURNING_UNIFIED", "API_VERSION_TYPED_FFI"};

// In quotes, with the escapes of HLO text.
std::string as_string_literal(std::string_view bytes);

// What to write after a node's own attributes: nothing, or text that begins with a comma.
using MoreAttributes = std::function<std::string(const Node&)>;

// The module in XLA's HLO text syntax, constants in full. Its graphs must be swept. Where XLA passes one tuple (loop
// state, a branch's arguments, several results), the text makes and takes apart that tuple.
std::string to_text(const Module& module, const MoreAttributes& more = {});

}  // namespace canter::hlo
