#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/file.h"
#include "parameters/parameter.h"

namespace canter::parameters {

// Parameters by key, from the files of one model or from memory. Copies share them.
class Archive {
 public:
  // Maps an .irpa, safetensors or GGUF file, known by its content, and reads only its table. The path may also stand
  // for a model in several files, as in shards.h. A file holds no scope, so its parameters take `scope`. An error names
  // the file, and the offset of any damage.
  static Result<Archive> open(const std::string& path, std::string scope = {});
  // Messages call it `name`.
  Archive(std::string name, std::string scope, std::vector<Parameter> parameters);

  const std::string& name() const { return contents_->name; }
  // Empty if it serves every scope.
  const std::string& scope() const { return contents_->scope; }
  // In the order of the file, and of each key only the first.
  std::span<const Parameter> parameters() const { return contents_->parameters; }
  // May be null.
  const Parameter* find(const std::string& key) const;

 private:
  struct Contents {
    std::string name, scope;
    std::vector<Parameter> parameters;
    std::unordered_map<std::string, size_t> positions;
  };
  std::shared_ptr<const Contents> contents_;
};

// Fails unless the extension of `path` names a format that can be written: .irpa or .safetensors.
Status check_archive_path(std::string_view path);
// Adds an archive to `files`. The bytes go from where they lie to the file, with no copy in memory. Keys must differ,
// even between scopes. Either format keeps types, shapes and encodings.
Status write_archive(FileSet& files, const std::string& path, std::span<const Parameter> parameters);
// The same for one file, whole or not at all.
Status save_archive(const std::string& path, std::span<const Parameter> parameters);

// The path of the regular file that the file `owner` calls `relative`. Fails if that lies outside the folder of
// `owner`, also by way of a link. If `owner` is a link itself, the folder of its target counts too, and so does
// the store that the models in Hugging Face's cache share.
Result<std::string> file_beside(const std::string& owner, std::string_view relative);

}  // namespace canter::parameters
