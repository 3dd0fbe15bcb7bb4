#include "pjrt/plugin/protobuf.h"

#include <algorithm>
#include <protozero/pbf_reader.hpp>

namespace canter::pjrt {
namespace {

using protozero::pbf_reader;
constexpr auto kVarint = protozero::pbf_wire_type::varint, kBytes = protozero::pbf_wire_type::length_delimited;

pbf_reader reader(std::string_view message) { return {message.data(), message.size()}; }

}  // namespace

std::vector<std::string_view> find_all_bytes(std::string_view message, int field) {
  std::vector<std::string_view> found;
  for (pbf_reader in = reader(message); in.next(field, kBytes);) {
    const protozero::data_view view = in.get_view();
    found.emplace_back(view.data(), view.size());
  }
  return found;
}

std::optional<std::string_view> find_bytes(std::string_view message, int field) {
  const std::vector<std::string_view> all = find_all_bytes(message, field);
  return all.empty() ? std::nullopt : std::optional(all.back());
}

std::optional<int64_t> find_integer(std::string_view message, int field) {
  std::optional<int64_t> found;
  for (pbf_reader in = reader(message); in.next(field, kVarint);) found = in.get_int64();
  return found;
}

Dims find_integers(std::string_view message, int field) {
  Dims found;
  for (pbf_reader in = reader(message); in.next(field);) {
    if (in.wire_type() == kVarint) {
      found.push_back(in.get_int64());
    } else if (in.wire_type() == kBytes) {
      std::ranges::copy(in.get_packed_int64(), std::back_inserter(found));
    } else {
      in.skip();
    }
  }
  return found;
}

}  // namespace canter::pjrt
