#pragma once

#include <protozero/pbf_reader.hpp>
#include <string_view>
#include <vector>

#include "graph/formula.h"

namespace canter::graph {

// The fields of one protobuf message, in order. protozero only asserts that a field has the expected wire type, so
// this checks it.
class Message {
 public:
  // Thrown for bytes that are no such message.
  struct Damage {
    const char* where;
  };

  explicit Message(std::string_view bytes) : reader_(bytes.data(), bytes.size()) {}

  bool next() {
    field_ = reader_.data().data();
    return guarded([&] { return reader_.next(); });
  }
  uint32_t tag() const { return reader_.tag(); }
  void skip() {
    guarded([&] { return reader_.skip(), true; });
  }

  int64_t integer() {
    return read(Wire::varint, [&] { return reader_.get_int64(); });
  }
  float real() {
    return read(Wire::fixed32, [&] { return reader_.get_float(); });
  }
  std::string_view bytes() {
    const protozero::data_view view = read(Wire::length_delimited, [&] { return reader_.get_view(); });
    return {view.data(), view.size()};
  }
  std::string text() { return std::string(bytes()); }

  // A repeated field may be packed or not.
  void append_to(std::vector<int64_t>& list) {
    append(list, [&] { return reader_.get_packed_int64(); }, [&] { return integer(); });
  }
  void append_to(std::vector<float>& list) {
    append(list, [&] { return reader_.get_packed_float(); }, [&] { return real(); });
  }
  void append_to(std::vector<double>& list) {
    append(
        list, [&] { return reader_.get_packed_double(); },
        [&] { return read(Wire::fixed64, [&] { return reader_.get_double(); }); });
  }

 private:
  using Wire = protozero::pbf_wire_type;

  template <typename Read>
  auto guarded(Read get) -> decltype(get()) {
    try {
      return get();
    } catch (const protozero::exception&) {
      throw Damage{field_};
    }
  }
  template <typename Read>
  auto read(Wire wire, Read get) -> decltype(get()) {
    if (reader_.wire_type() != wire) throw Damage{field_};
    return guarded(get);
  }
  template <typename T, typename Packed, typename Single>
  void append(std::vector<T>& list, Packed packed, Single single) {
    if (reader_.wire_type() != Wire::length_delimited) return list.push_back(single());
    guarded([&] {
      for (const T item : packed()) list.push_back(item);
      return true;
    });
  }

  protozero::pbf_reader reader_;
  const char* field_ = nullptr;
};

// The last occurrence of a field that holds bytes, or nothing.
inline std::optional<std::string_view> find_field(std::string_view message, uint32_t tag) {
  std::optional<std::string_view> found;
  for (Message in(message); in.next();) in.tag() == tag ? void(found = in.bytes()) : in.skip();
  return found;
}

inline std::string text_field(std::string_view message, uint32_t tag) {
  return std::string(find_field(message, tag).value_or(""));
}

// Each occurrence of one.
inline std::vector<std::string_view> repeated_field(std::string_view message, uint32_t tag) {
  std::vector<std::string_view> found;
  for (Message in(message); in.next();) in.tag() == tag ? found.push_back(in.bytes()) : in.skip();
  return found;
}

inline std::optional<int64_t> integer_field(std::string_view message, uint32_t tag) {
  std::optional<int64_t> found;
  for (Message in(message); in.next();) in.tag() == tag ? void(found = in.integer()) : in.skip();
  return found;
}

template <typename T>
std::vector<T> numbers_field(std::string_view message, uint32_t tag) {
  std::vector<T> found;
  for (Message in(message); in.next();) in.tag() == tag ? in.append_to(found) : in.skip();
  return found;
}

}  // namespace canter::graph
