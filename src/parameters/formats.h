#pragma once

#include <cstring>
#include <deque>
#include <span>
#include <string>
#include <vector>

#include "base/file.h"
#include "parameters/parameter.h"

// The readers and writers behind archive.h. Their errors leave it to the caller to name the file.
namespace canter::parameters {

using Parameters = std::vector<Parameter>;

// The contents of a file to be written, mostly as views of bytes that lie elsewhere.
class Pieces {
 public:
  void add(std::string text) { add_view(owned_.emplace_back(std::move(text))); }
  // The parameter's bytes must outlive this.
  void add(const Parameter& parameter);
  void pad_to(int64_t multiple) { add(std::string(round_up(size_, multiple) - size_, '\0')); }

  std::span<const std::string_view> views() const { return views_; }

 private:
  void add_view(std::string_view bytes);

  std::deque<std::string> owned_;
  std::vector<std::string_view> views_;
  int64_t size_ = 0;
};

// Entries may name files beside `path`.
Result<Parameters> read_irpa(const FileBytes& file, const std::string& path);
Result<Parameters> read_safetensors(const FileBytes& file);
// Which part of a model a GGUF file is.
struct GgufSplit {
  uint64_t index = 0, count = 0;
  std::optional<uint64_t> tensors;  // In all the parts.
};
Result<Parameters> read_gguf(const FileBytes& file, GgufSplit* split = nullptr);
Status write_irpa(std::span<const Parameter> parameters, Pieces& out);
Status write_safetensors(std::span<const Parameter> parameters, Pieces& out);

template <typename... Args>
Status damaged(uint64_t offset, fmt::format_string<Args...> format, Args&&... args) {
  return error("at offset {}: {}", offset, verror(format, fmt::make_format_args(args...)).message());
}

// A little-endian number at any offset, which must be in bounds.
template <typename T = uint64_t>
T number_at(std::string_view bytes, uint64_t offset) {
  T value;
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

template <typename T = uint64_t>
void append_number(std::string& out, std::type_identity_t<T> value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// Whether `length` bytes from `offset` lie within `size`, whatever their sum.
constexpr bool fits(uint64_t offset, uint64_t length, uint64_t size) {
  return offset <= size && length <= size - offset;
}

}  // namespace canter::parameters
