#pragma once

#include <string>
#include <string_view>

#include "parameters/formats.h"

// Models whose weights are spread over several files. Unlike those of formats.h, these errors name their file.
namespace canter::parameters {

// The parameters of a whole model, and what messages call it.
struct Model {
  std::string name;
  Parameters parameters;
};

// What a path stands for: one file; a safetensors index and its shards; all the parts of a split GGUF file, given any
// one; or a folder with one such model.
Result<Model> read_model(const std::string& path);

}  // namespace canter::parameters
