// A safetensors file is the length of its header, the header in JSON, and the bytes of each tensor with no gaps.
#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "base/wording.h"
#include "parameters/formats.h"
#include "parameters/tensor_metadata.h"

namespace canter::parameters {
namespace {

using nlohmann::json;

constexpr uint64_t kHeaderAt = 8;
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // As in the format's own reader.
constexpr int64_t kDataAlignment = 64;
// The format has no splats, so a few bytes of an .irpa file could ask for any size.
constexpr int64_t kMaxSplatBytes = int64_t{1} << 40;
constexpr const char* kMetadataKey = "__metadata__";

std::string note_key(const std::string& key) { return "canter:" + key; }

Result<Parameter> read_tensor(const std::string& key, const json& facts, const json& metadata, const FileBytes& file,
                              uint64_t data_at) {
  const std::string type_name = text_member(facts, "dtype");
  const std::optional<ElementType> type = find_type(&TypeNames::safetensors, type_name);
  const std::optional<Dims> dims = read_sizes(member(facts, "shape")), ends = read_sizes(member(facts, "data_offsets"));
  if (type_name.empty() || !dims || !ends || ends->size() != 2 || (*ends)[0] > (*ends)[1]) {
    return error("{} needs a dtype, a list of sizes for its shape and two ascending data_offsets", in_quotes(key));
  }
  const int64_t begin = (*ends)[0], end = (*ends)[1];
  if (const uint64_t present = file.text().size() - data_at; end > present) {
    return error("{} takes bytes {} to {} of the data, but the file ends after {}", in_quotes(key), begin, end,
                 present);
  }
  if (!type) {
    return Parameter{.key = key,
                     .shape = {ElementType::kU8, {end - begin}},
                     .is_typed = false,
                     .data = file.share(data_at + begin),
                     .unknown_type = in_quotes(type_name)};
  }
  CANTER_ASSIGN(Parameter parameter,
                Parameter::stored({}, key, {*type, *dims}, Encoding::kDense, file.share(data_at + begin), end - begin));
  if (const std::string note = text_member(metadata, note_key(key)); !note.empty()) {
    CANTER_TRY(apply_note(json::parse(note, nullptr, false), parameter));
  }
  return parameter;
}

// The tensors must cover the data once. Overlaps would let a small file stand for any amount of it.
Status check_coverage(const Parameters& ascending, std::string_view file, uint64_t data_at) {
  uint64_t next = data_at;
  const auto unused = [&](uint64_t end) {
    return damaged(next, "no tensor has the next {}; is a name given twice?", counted(end - next, "byte"));
  };
  for (const Parameter& parameter : ascending) {
    if (parameter.size() == 0) continue;
    const uint64_t begin = parameter.bytes().data() - file.data();
    if (begin < next) return damaged(begin, "{} overlaps another tensor", in_quotes(parameter.key));
    if (begin > next) return unused(begin);
    next += parameter.size();
  }
  return next == file.size() ? Status() : unused(file.size());
}

}  // namespace

Result<Parameters> read_safetensors(const FileBytes& file) {
  const std::string_view bytes = file.text();
  if (bytes.size() < kHeaderAt) return damaged(bytes.size(), "the file ends inside the length of its header");
  const uint64_t length = number_at(bytes, 0);
  if (!fits(kHeaderAt, length, bytes.size())) {
    return damaged(0, "the header is {} bytes long, but only {} follow", length, bytes.size() - kHeaderAt);
  }
  if (length > kMaxHeaderBytes)
    return damaged(0, "the header is {} bytes long, above the limit of {}", length, kMaxHeaderBytes);
  const std::string_view text = bytes.substr(kHeaderAt, length);
  json header;
  try {
    header = json::parse(text);
  } catch (const json::parse_error& problem) {
    return damaged(kHeaderAt + problem.byte - 1, "the header is not valid JSON");
  } catch (const json::out_of_range&) {
    return damaged(kHeaderAt, "the header holds a number that is out of range");
  }
  if (!header.is_object()) return damaged(kHeaderAt, "the header is not a JSON object");

  Parameters parameters;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) continue;
    Result<Parameter> parameter =
        read_tensor(item.key(), item.value(), member(header, kMetadataKey), file, kHeaderAt + length);
    if (!parameter.ok()) {
      const size_t at = text.find(json(item.key()).dump());
      return damaged(kHeaderAt + (at == std::string_view::npos ? 0 : at), "{}", parameter.status().message());
    }
    parameters.push_back(*std::move(parameter));
  }
  std::ranges::sort(parameters, {},
                    [](const Parameter& p) { return std::pair(p.data.get(), std::string_view(p.key)); });
  CANTER_TRY(check_coverage(parameters, bytes, kHeaderAt + length));
  return parameters;
}

Status write_safetensors(std::span<const Parameter> parameters, Pieces& out) {
  // Gaps are not allowed, so the widest elements go first, and then all are aligned. Blocks begin with an f16.
  std::vector<const Parameter*> order;
  for (const Parameter& parameter : parameters) order.push_back(&parameter);
  const auto alignment = [](const Parameter* p) {
    const int64_t wanted = !p->is_typed ? 16 : p->encoding == Encoding::kDense ? byte_width(p->shape.type) : 2;
    return std::gcd(wanted, p->size());
  };
  std::ranges::sort(order, {}, [&](const Parameter* p) { return std::pair(-alignment(p), p); });

  std::string entries, notes;
  int64_t offset = 0;
  for (const Parameter* parameter : order) {
    const std::string& key = parameter->key;
    if (key == kMetadataKey) return error("safetensors keeps the key {} for itself", in_quotes(key));
    if (parameter->pattern_bytes && parameter->size() > kMaxSplatBytes - offset) {
      return error("the splat {} would take {} bytes", in_quotes(key), parameter->size());
    }
    const auto [type, dims, note] = disguise(*parameter, &TypeNames::safetensors);
    try {
      entries += fmt::format(R"(,{}:{{"dtype":"{}","shape":{},"data_offsets":[{}, {}]}})", json(key).dump(), type,
                             to_string(dims), offset, offset + parameter->size());
      if (!note.empty()) notes += fmt::format(",{}:{}", json(note_key(key)).dump(), json(note).dump());
    } catch (const json::type_error&) {
      return error("the key {} is not UTF-8, as safetensors requires", in_quotes(key));
    }
    offset += parameter->size();
  }
  if (!notes.empty()) entries += fmt::format(R"(,"{}":{{{}}})", kMetadataKey, notes.substr(1));
  std::string header = fmt::format("{{{}}}", std::string_view(entries).substr(entries.empty() ? 0 : 1));
  header.resize(round_up(kHeaderAt + header.size(), kDataAlignment) - kHeaderAt, ' ');
  if (header.size() > kMaxHeaderBytes)
    return error("the header would be {} bytes long, above the limit of {}", header.size(), kMaxHeaderBytes);

  std::string length;
  append_number(length, header.size());
  out.add(length + header);
  for (const Parameter* parameter : order) out.add(*parameter);
  return {};
}

}  // namespace canter::parameters
