#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "canter/array.h"

// Weights that live outside a program, and their archives. docs/parameters.md has the formats.
namespace canter {

namespace parameters {
struct Parameter;
}

// An array under a scope and a key. Copies share the bytes, which may be a range of a mapped file and so must not be
// written to. An empty scope serves any.
class ExternalParameter {
 public:
  // Shares the bytes of `value`.
  ExternalParameter(std::string key, const Array& value, std::string scope = {});
  // f32 numbers of `shape`, which `bytes` hold in an encoding such as "Q8_0".
  static ExternalParameter encoded(std::string key, const Array& bytes, const std::vector<int64_t>& shape,
                                   std::string_view encoding, std::string scope = {});

  const std::string& key() const;
  const std::string& scope() const;
  // The same bytes under another name.
  ExternalParameter renamed(std::string key, std::string scope) const;

  // Of the numbers that it stands for. An entry that does not say is a vector of ui8.
  ElementType element_type() const;
  std::vector<int64_t> shape() const;
  // Empty if the numbers are stored as they are.
  std::string_view encoding() const;
  // As it is stored.
  size_t byte_size() const;
  // The stored bytes, as a vector of ui8.
  Array bytes() const;
  // The numbers. They share the bytes unless they have to be decoded.
  Array array() const;

 private:
  friend struct ParameterAccess;
  explicit ExternalParameter(parameters::Parameter parameter);

  std::shared_ptr<const parameters::Parameter> parameter_;
};

// An archive with the weights of one scope, or of any if that is empty: an .irpa, safetensors or GGUF file, an index of
// safetensors shards, any part of a split GGUF file, or a folder with one model.
struct ParameterFile {
  std::string scope;
  std::filesystem::path path;
};

// Maps an archive, and gives its entries in order, with this scope.
std::vector<ExternalParameter> load_parameters(const std::filesystem::path& path, std::string scope = {});
// Writes an .irpa or .safetensors file, whole or not at all. A file holds no scope, so the keys must differ.
void save_parameters(const std::filesystem::path& path, const std::vector<ExternalParameter>& parameters);

}  // namespace canter
