#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/wording.h"
#include "cli/commands.h"
#include "cli/progress.h"

namespace canter::cli {
namespace {

using parameters::Archive;
using parameters::Parameter;

// Bare, unless it could be taken for more or less than one word.
std::string shown(const std::string& key) {
  const std::string spelled = in_quotes(key);
  return key.empty() || key.find(' ') != std::string::npos || spelled.size() > key.size() + 2 ? spelled : key;
}

std::string as_table(std::span<const Parameter> all) {
  constexpr size_t kWidestColumn = 60;
  size_t width = 0;
  for (const Parameter& parameter : all) width = std::clamp(shown(parameter.key).size(), width, kWidestColumn);
  std::string out;
  __extension__ unsigned __int128 total = 0;  // Splats can be of any size.
  for (const Parameter& parameter : all) {
    std::string key = shown(parameter.key);
    key.resize(std::max(width, key.size()), ' ');
    out += fmt::format("{}  {:>11} bytes  {}{}\n", key, parameter.size(), parameter.type_text(),
                       parameter.pattern_bytes ? ", a splat" : "");
    total += parameter.size();
  }
  return out + fmt::format("{}, in {} bytes\n", counted(all.size(), "parameter"), total);
}

std::string as_json(std::span<const Parameter> all) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const Parameter& p : all) {
    list.push_back({{"key", p.key},
                    {"bytes", p.size()},
                    {"type", p.is_typed ? Json(name(p.shape.type)) : Json()},
                    {"shape", p.is_typed ? Json(std::vector(p.shape.dims.begin(), p.shape.dims.end())) : Json()},
                    {"encoding", p.encoding != Encoding::kDense ? Json(name(p.encoding)) : Json()},
                    {"splat", p.pattern_bytes != 0}});
  }
  return list.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

// Each part of a split GGUF file opens the whole model, so a list of all its parts gives that once.
void add_unless_known(std::vector<Archive>& archives, Archive archive) {
  const auto is_same = [&](const Archive& x) { return x.name() == archive.name() && x.scope() == archive.scope(); };
  if (std::ranges::none_of(archives, is_same)) archives.push_back(std::move(archive));
}

Status convert_archives(const std::vector<std::string>& inputs, const std::string& output, bool decodes) {
  Progress progress("converting");
  std::vector<Archive> archives;
  for (const std::string& input : inputs) {
    CANTER_ASSIGN(Archive archive, Archive::open(input));
    add_unless_known(archives, std::move(archive));
  }
  std::vector<Parameter> all;
  for (const Archive& archive : archives)
    all.insert(all.end(), archive.parameters().begin(), archive.parameters().end());
  for (Parameter& parameter : all) {
    if (!decodes || parameter.encoding == Encoding::kDense) continue;
    CANTER_ASSIGN(const Tensor numbers, decode(parameter));
    parameter = Parameter::dense({}, parameter.key, numbers);
  }
  return save_archive(output, all);
}

int exit_status(const Status& status) { return status.ok() ? kSuccess : report(status); }

}  // namespace

Result<std::vector<Archive>> open_archives(const std::vector<std::string>& flags) {
  std::vector<Archive> archives;
  for (const std::string& flag : flags) {
    const size_t equals = path_exists(flag) ? std::string::npos : flag.find('=');
    const bool has_scope = equals != std::string::npos;
    const std::string path = has_scope ? flag.substr(equals + 1) : flag;
    CANTER_ASSIGN(Archive archive, Archive::open(path, has_scope ? flag.substr(0, equals) : ""));
    add_unless_known(archives, std::move(archive));
  }
  return archives;
}

int list_parameters(const std::string& path, bool json) {
  const Result<Archive> archive = Archive::open(path);
  if (!archive.ok()) return report(archive.status());
  return exit_status(write_file("-", json ? as_json(archive->parameters()) : as_table(archive->parameters())));
}

int convert_parameters(const std::vector<std::string>& inputs, const std::string& output, bool decodes) {
  if (const Status writable = parameters::check_archive_path(output); !writable.ok()) {
    report(writable);
    return kBadUsage;
  }
  return exit_status(convert_archives(inputs, output, decodes));
}

}  // namespace canter::cli
