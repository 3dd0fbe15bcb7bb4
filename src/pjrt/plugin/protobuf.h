#pragma once

#include <optional>
#include <protozero/exception.hpp>
#include <protozero/pbf_writer.hpp>
#include <string_view>
#include <vector>

#include "base/shape.h"

// The fields of a protocol buffer, by their numbers. A damaged message throws protozero::exception.
namespace canter::pjrt {

std::vector<std::string_view> find_all_bytes(std::string_view message, int field);
// Of several occurrences, the last counts.
std::optional<std::string_view> find_bytes(std::string_view message, int field);
std::optional<int64_t> find_integer(std::string_view message, int field);
// The field may be packed or not.
Dims find_integers(std::string_view message, int field);

inline void add_bytes(protozero::pbf_writer& out, int field, std::string_view bytes) {
  out.add_bytes(field, bytes.data(), bytes.size());
}

}  // namespace canter::pjrt
