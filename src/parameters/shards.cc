#include "parameters/shards.h"

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "base/mistaken_file.h"
#include "parameters/tensor_metadata.h"

namespace canter::parameters {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

template <typename T>
Result<T> naming(std::string_view name, Result<T> read) {
  return read.ok() ? std::move(read) : error("cannot read {} {}", name, read.status().message());
}

// A header's length leaves the high bytes zero.
bool starts_as_safetensors(std::string_view bytes) {
  return bytes.size() > 8 && bytes[8] == '{' && number_at<uint32_t>(bytes, 4) == 0;
}

bool starts_as_json(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.remove_prefix(3);
  const size_t first = bytes.find_first_not_of(" \t\r\n");
  return first != std::string_view::npos && bytes[first] == '{' && bytes.substr(0, 8).find('\0') == bytes.npos;
}

// Any file that is whole by itself, but for GGUF.
Result<Parameters> read_single(const FileBytes& file, const std::string& path) {
  const std::string_view bytes = file.text();
  if (bytes.starts_with("IRPA")) return read_irpa(file, path);
  if (starts_as_safetensors(bytes)) return read_safetensors(file);
  const std::optional<std::string> mistake = mistaken_file(bytes);
  if (!mistake && ((bytes.size() > 8 && bytes[8] == '{') || path.ends_with(".safetensors")))
    return read_safetensors(file);
  return damaged(0, "this is not the start of an .irpa, safetensors or GGUF file{}", mistake ? ": it " + *mistake : "");
}

// A shard that is a pipe would be waited for.
Result<FileBytes> open_shard(const std::string& path, std::string_view whole) {
  if (std::error_code ignored; !fs::is_regular_file(path, ignored))
    return error("cannot read {}: its part {} is missing", whole, path).coded(StatusCode::kNotFound);
  return FileBytes::read(path);
}

Result<Parameters> read_shard(const std::string& path, std::string_view whole) {
  CANTER_ASSIGN(const FileBytes file, open_shard(path, whole));
  return naming(path, read_single(file, path));
}

// Joins parts, of which no two may have one key.
class Joiner {
 public:
  Status add(const std::string& path, Parameters parameters) {
    for (Parameter& parameter : parameters) {
      const std::string& home = homes_.try_emplace(parameter.key, path).first->second;
      if (home != path) {
        return error("{} and {} both hold {}, so they are not parts of one model", home, path,
                     in_quotes(parameter.key));
      }
      all.push_back(std::move(parameter));
    }
    return {};
  }

  Parameters all;

 private:
  std::unordered_map<std::string, std::string> homes_;
};

// A name such as model-00002-of-00003.gguf, taken apart. Both formats number their parts so.
struct PartName {
  static std::optional<PartName> parse(const std::string& path) {
    const size_t of = path.rfind("-of-");
    const size_t dash = of == std::string::npos || of == 0 ? std::string::npos : path.rfind('-', of - 1);
    if (dash == std::string::npos) return std::nullopt;
    PartName name{.stem = path.substr(0, dash), .digits = of - dash - 1};
    const auto first = std::from_chars(&path[dash + 1], &path[of], name.number);
    const auto second = std::from_chars(&path[of + 4], path.data() + path.size(), name.count);
    if (first.ec != std::errc() || first.ptr != &path[of] || second.ec != std::errc() || *second.ptr != '.')
      return std::nullopt;
    name.ending = path.substr(of);
    return name.ending.find('/') == std::string::npos ? std::optional(name) : std::nullopt;
  }

  std::string of_part(uint32_t other) const { return fmt::format("{}-{:0{}}{}", stem, other, digits, ending); }

  std::string stem, ending;
  size_t digits = 0;
  uint32_t number = 0, count = 0;
};

Result<Model> read_split_gguf(const std::string& path, const GgufSplit& split) {
  const std::optional<PartName> name = PartName::parse(path);
  if (!name || name->count != split.count || name->number != split.index + 1) {
    return error(
        "{} is part {} of {} of a model; the others are found by its name, which must end in -{:05}-of-{:05}.gguf",
        path == "-" ? "standard input" : path, split.index + 1, split.count, split.index + 1, split.count);
  }
  Joiner joiner;
  for (uint32_t i = 0; i < split.count; ++i) {
    const std::string part = name->of_part(i + 1);
    CANTER_ASSIGN(const FileBytes file, open_shard(part, path));
    if (!file.text().starts_with("GGUF")) {
      return error("cannot read {}: its part {} {}", path, part, mistaken_file(file.text()).value_or("is not GGUF"));
    }
    GgufSplit own;
    CANTER_ASSIGN(Parameters parameters, naming(part, read_gguf(file, &own)));
    if (own.index != i || own.count != split.count || own.tensors != split.tensors)
      return error("cannot read {}: {} is not part {} of the same model", path, part, i + 1);
    CANTER_TRY(joiner.add(part, std::move(parameters)));
  }
  if (split.tensors && *split.tensors != joiner.all.size())
    return error("cannot read {}: its parts hold {} tensors of {}", path, joiner.all.size(), *split.tensors);
  return Model{name->of_part(1), std::move(joiner.all)};
}

// Its member weight_map names the file of each key.
Result<Model> read_index(const std::string& path, std::string_view text) {
  if (path == "-") return error("an index from standard input has no folder for its shards");
  const json index = json::parse(text, nullptr, false);
  if (index.is_discarded()) return error("cannot read {}: it is not valid JSON", path);
  const json& places = member(index, "weight_map");
  if (!places.is_object())
    return error("cannot read {}: it is JSON, but no index of shards, which has a weight_map", path);
  std::map<std::string, std::set<std::string>> keys_by_file;
  for (const auto& item : places.items()) {
    const std::string written = text_member(places, item.key());
    const fs::path file = fs::path(written).lexically_normal();
    if (file.empty() || written.find('\0') != std::string::npos || file.is_absolute() || *file.begin() == "..")
      return error("cannot read {}: the shard of {} must be a file in its folder", path, in_quotes(item.key()));
    keys_by_file[fs::path(path).parent_path() / file].insert(item.key());
  }
  Joiner joiner;
  for (auto& [file, keys] : keys_by_file) {
    CANTER_ASSIGN(Parameters parameters, read_shard(file, path));
    // The index decides between shards that hold one key.
    std::erase_if(parameters, [&](const Parameter& p) { return keys.erase(p.key) == 0 && places.contains(p.key); });
    if (!keys.empty()) return error("cannot read {}: {} is not in {}", path, in_quotes(*keys.begin()), file);
    CANTER_TRY(joiner.add(file, std::move(parameters)));
  }
  return Model{path, std::move(joiner.all)};
}

// Without an index, the names of shards tell whether they are all there. They count from 1, or now and then from 0.
Result<Model> read_shards(const std::string& folder, const std::vector<std::string>& files) {
  Joiner joiner;
  for (const std::string& file : files) {
    const std::optional<PartName> name = PartName::parse(file);
    const uint32_t first = name && path_exists(name->of_part(0)) ? 0 : 1;
    for (uint32_t i = 0; name && i < name->count; ++i) {
      if (!path_exists(name->of_part(first + i))) return open_shard(name->of_part(first + i), folder).status();
    }
    CANTER_ASSIGN(Parameters parameters, read_shard(file, folder));
    CANTER_TRY(joiner.add(file, std::move(parameters)).hint("name one file, or an index"));
  }
  return Model{folder, std::move(joiner.all)};
}

Result<Model> read_folder(const std::string& folder) {
  std::vector<std::string> indexes, shards, others;
  std::error_code code;
  for (fs::directory_iterator entry(folder, code), end; !code && entry != end; entry.increment(code)) {
    const std::string name = entry->path().filename();
    // macOS leaves a ._NAME beside each file that it copies to another file system.
    if (name.starts_with('.') || is_directory(entry->path())) continue;
    const bool is_index = name.ends_with(".json") && name.find(".safetensors.index.") != std::string::npos;
    if (is_index || name == "index.json") indexes.push_back(entry->path());
    if (name.ends_with(".safetensors")) shards.push_back(entry->path());
    if (name.ends_with(".gguf") || name.ends_with(".irpa")) {
      const std::optional<PartName> part = name.ends_with(".gguf") ? PartName::parse(entry->path()) : std::nullopt;
      others.push_back(part ? part->of_part(1) : entry->path().string());
    }
  }
  if (code) return error("cannot list {}: {}", folder, code.message());
  std::ranges::sort(shards);
  if (indexes.empty() && !shards.empty()) return read_shards(folder, shards);
  // As the transformers package chooses, where a folder also has variants such as model.safetensors.index.fp16.json.
  for (const char* usual : {"model.safetensors", "model.safetensors.index.json"}) {
    if (const std::string file = join_path(folder, usual); path_exists(file)) return read_model(file);
  }
  const std::vector<std::string>& found = indexes.empty() ? others : indexes;
  const std::set<std::string> models(found.begin(), found.end());
  if (models.empty()) return error("the folder {} holds no safetensors, GGUF or .irpa file", folder);
  if (models.size() == 1) return read_model(*models.begin());
  return error("the folder {} holds several models, such as {} and {}; name one", folder, *models.begin(),
               *models.rbegin());
}

}  // namespace

Result<Model> read_model(const std::string& path) {
  if (path != "-" && is_directory(path)) return read_folder(path);
  CANTER_ASSIGN(const FileBytes file, FileBytes::read(path));
  if (starts_as_json(file.text()) || (path.ends_with(".json") && !mistaken_file(file.text())))
    return read_index(path, file.text());
  Model model{path == "-" ? "standard input" : path};
  GgufSplit split;
  CANTER_ASSIGN(model.parameters, naming(model.name, file.text().starts_with("GGUF") ? read_gguf(file, &split)
                                                                                     : read_single(file, path)));
  if (split.count > 1) return read_split_gguf(path, split);
  return model;
}

}  // namespace canter::parameters
