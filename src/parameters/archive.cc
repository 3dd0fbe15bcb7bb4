#include "parameters/archive.h"

#include <algorithm>
#include <filesystem>
#include <unordered_set>

#include "parameters/formats.h"
#include "parameters/shards.h"

namespace canter::parameters {
namespace {

// A pattern is written in runs of this many bytes, which every pattern divides.
constexpr int64_t kPatternRunBytes = 1 << 20;

namespace fs = std::filesystem;

// The folders that count as that of the file `owner`: its own, and that of each link on the way to its contents.
std::vector<fs::path> homes_of(fs::path owner) {
  constexpr size_t kMaxLinks = 40;  // As in Linux.
  std::vector<fs::path> homes;
  for (std::error_code code; !code && homes.size() <= kMaxLinks;) {
    const fs::path folder = fs::canonical(owner.parent_path() / ".", code);
    if (code) break;
    homes.push_back(folder);
    owner = folder / fs::read_symlink(folder / owner.filename(), code);
  }
  // Hugging Face's cache makes each file of a model a link into CACHE/models--OWNER--NAME/blobs. There, a large one is
  // a link again, into a folder below CACHE/blobs that all models share.
  for (size_t i = 1, count = homes.size(); i < count; ++i) {
    const fs::path repository = homes[i].parent_path();
    if (homes[i].filename() == "blobs" && repository.filename().native().find("--") != std::string::npos)
      homes.push_back(repository.parent_path() / "blobs");
  }
  return homes;
}

}  // namespace

void Pieces::add_view(std::string_view bytes) {
  views_.push_back(bytes);
  size_ += std::ssize(bytes);
}

void Pieces::add(const Parameter& parameter) {
  if (parameter.pattern_bytes == 0) return add_view(parameter.bytes());
  std::string& run = owned_.emplace_back();
  while (std::ssize(run) < std::min(parameter.size(), kPatternRunBytes)) run += parameter.bytes();
  for (int64_t left = parameter.size(); left > 0; left -= kPatternRunBytes)
    add_view(std::string_view(run).substr(0, left));
}

Archive::Archive(std::string name, std::string scope, std::vector<Parameter> parameters) {
  Contents contents{std::move(name), std::move(scope)};
  for (Parameter& parameter : parameters) {
    if (!contents.positions.emplace(parameter.key, contents.parameters.size()).second) continue;
    parameter.scope = contents.scope;
    contents.parameters.push_back(std::move(parameter));
  }
  contents_ = std::make_shared<const Contents>(std::move(contents));
}

Result<Archive> Archive::open(const std::string& path, std::string scope) {
  CANTER_ASSIGN(Model model, read_model(path));
  return Archive(std::move(model.name), std::move(scope), std::move(model.parameters));
}

const Parameter* Archive::find(const std::string& key) const {
  const auto found = contents_->positions.find(key);
  return found == contents_->positions.end() ? nullptr : &contents_->parameters[found->second];
}

Status check_archive_path(std::string_view path) {
  if (path.ends_with(".irpa") || path.ends_with(".safetensors")) return {};
  return error("the extension of {} names no archive that Canter writes; use .irpa or .safetensors", path);
}

Status write_archive(FileSet& files, const std::string& path, std::span<const Parameter> parameters) {
  CANTER_TRY(check_archive_path(path));
  std::unordered_set<std::string_view> keys;
  Parameters written;
  for (const Parameter& parameter : parameters) {
    if (!keys.insert(parameter.key).second) {
      return error("cannot write {}: two parameters have the key {}, and a file holds no scope", path,
                   in_quotes(parameter.key));
    }
    CANTER_TRY(check_readable(parameter).prefixed(fmt::format("cannot write {}", path)));
    written.push_back(parameter.as_stored());
  }
  Pieces pieces;
  const Status laid_out = path.ends_with(".irpa") ? write_irpa(written, pieces) : write_safetensors(written, pieces);
  return laid_out.ok() ? files.add(path, pieces.views()) : error("cannot write {}: {}", path, laid_out.message());
}

Status save_archive(const std::string& path, std::span<const Parameter> parameters) {
  FileSet files;
  CANTER_TRY(write_archive(files, path, parameters));
  return files.commit();
}

Result<std::string> file_beside(const std::string& owner, std::string_view relative) {
  const auto outside = [&] { return error("the path {} leads outside the folder of {}", in_quotes(relative), owner); };
  const fs::path written = fs::path(relative).lexically_normal();
  if (written.empty() || relative.find('\0') != std::string_view::npos)
    return error("{} is no path", in_quotes(relative));
  if (written.is_absolute() || *written.begin() == "..") return outside();
  std::error_code code;
  const fs::path folder = fs::canonical(fs::path(owner).parent_path() / ".", code);
  const fs::path place = code ? fs::path() : fs::canonical(folder / written, code);
  if (code) return error("cannot find {} beside {}: {}", in_quotes(relative), owner, code.message());
  const auto holds_it = [&](const fs::path& home) { return std::ranges::mismatch(home, place).in1 == home.end(); };
  if (std::ranges::none_of(homes_of(owner), holds_it)) return outside();
  if (!fs::is_regular_file(place, code)) return error("{} beside {} is not a regular file", in_quotes(relative), owner);
  return place.string();
}

}  // namespace canter::parameters
