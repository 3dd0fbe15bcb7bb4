// A GGUF file is a header, keys with values, a record for each tensor, and then the tensors' bytes.
#include <algorithm>
#include <bit>
#include <set>

#include "parameters/formats.h"

namespace canter::parameters {
namespace {

using enum ElementType;

constexpr uint32_t kUint32 = 4, kString = 8, kArray = 9;
// By the type of a value. Strings and arrays say their own lengths.
constexpr uint64_t kValueBytes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
constexpr uint32_t kIntegerTypes[] = {0, 1, 2, 3, 4, 5, 10, 11};
constexpr uint32_t kMaxGgufRank = 8;

struct DenseType {
  uint32_t ggml_type;
  ElementType type;
};
constexpr DenseType kDenseTypes[] = {{0, kF32},  {1, kF16},  {24, kI8},  {25, kI16},
                                     {26, kI32}, {27, kI64}, {28, kF64}, {30, kBF16}};

class Reader {
 public:
  Reader(const FileBytes& file, GgufSplit& split) : file_(file), bytes_(file.text()), split_(split) {}

  Result<Parameters> run() && {
    CANTER_ASSIGN(const uint32_t version, number<uint32_t>("the version"));
    if (version != 2 && version != 3) {
      return version != 0 && version % 0x10000 == 0
                 ? damaged(4, "the file is big-endian, which Canter does not read")
                 : damaged(4, "the version is {}, and Canter reads 2 and 3", version);
    }
    CANTER_ASSIGN(const uint64_t tensor_count, count("tensors"));
    CANTER_ASSIGN(const uint64_t key_count, count("keys"));
    for (uint64_t i = 0; i < key_count; ++i) CANTER_TRY(read_key());
    std::vector<Record> records;
    for (uint64_t i = 0; i < tensor_count; ++i) {
      CANTER_ASSIGN(records.emplace_back(), read_record());
    }

    const uint64_t data_at = std::min<uint64_t>(round_up(at_, alignment_), bytes_.size());
    const uint64_t present = bytes_.size() - data_at;
    std::set<uint64_t> starts{present};
    for (const Record& record : records) starts.insert(std::min(record.offset, present));
    Parameters parameters;
    for (auto& [parameter, offset, offset_at] : records) {
      // All that is known of its size is where the next one starts.
      if (!parameter.unknown_type.empty() && offset < present)
        parameter.shape.dims[0] = static_cast<int64_t>(*starts.upper_bound(offset) - offset);
      if (!fits(offset, parameter.size(), present)) {
        return damaged(offset_at, "{} is {} bytes from {} of the data, but the file ends after {}",
                       in_quotes(parameter.key), parameter.size(), offset, present);
      }
      parameter.data = file_.share(data_at + offset);
      parameters.push_back(std::move(parameter));
    }
    return parameters;
  }

 private:
  struct Record {
    Parameter parameter;
    uint64_t offset = 0, offset_at = 0;
  };

  Result<std::string_view> take(uint64_t size, std::string_view what) {
    if (!fits(at_, size, bytes_.size())) return damaged(at_, "the file ends inside {}", what);
    at_ += size;
    return bytes_.substr(at_ - size, size);
  }

  template <typename T = uint64_t>
  Result<T> number(std::string_view what) {
    CANTER_ASSIGN(const std::string_view field, take(sizeof(T), what));
    return number_at<T>(field, 0);
  }

  // Of things that take at least a byte each.
  Result<uint64_t> count(std::string_view things) {
    CANTER_ASSIGN(const uint64_t value, number("a count"));
    if (value <= bytes_.size() - at_) return value;
    return damaged(at_ - 8, "there must be {} {}, but only {} bytes are left", value, things, bytes_.size() - at_);
  }

  Result<std::string_view> string() {
    CANTER_ASSIGN(const uint64_t length, count("bytes of a string"));
    return take(length, "a string");
  }

  Result<uint32_t> value_type() {
    CANTER_ASSIGN(const uint32_t type, number<uint32_t>("the type of a value"));
    if (type >= std::size(kValueBytes)) return damaged(at_ - 4, "a value has the unknown type {}", type);
    return type;
  }

  Status skip_value(uint32_t outer_type) {
    // The arrays that are open: the type of their values, and how many are left.
    for (std::vector<std::pair<uint32_t, uint64_t>> open{{outer_type, 1}}; !open.empty();) {
      const auto [type, left] = open.back();
      if (left == 0 || kValueBytes[type] != 0) {
        CANTER_TRY(take(left * kValueBytes[type], "a value").status());
        open.pop_back();
        continue;
      }
      --open.back().second;
      if (type == kString) CANTER_TRY(string().status());
      if (type != kArray) continue;
      CANTER_ASSIGN(const uint32_t inner_type, value_type());
      CANTER_ASSIGN(const uint64_t length, count("values of an array"));
      open.emplace_back(inner_type, length);
    }
    return {};
  }

  Result<uint64_t> whole_number(std::string_view key, uint32_t type) {
    if (std::ranges::count(kIntegerTypes, type) == 0) return damaged(at_ - 4, "{} must be an integer", key);
    CANTER_ASSIGN(const std::string_view field, take(kValueBytes[type], "a value"));
    uint64_t value = 0;
    std::memcpy(&value, field.data(), field.size());
    return value;
  }

  Status read_key() {
    CANTER_ASSIGN(const std::string_view key, string());
    CANTER_ASSIGN(const uint32_t type, value_type());
    if (key == "split.no" || key == "split.count" || key == "split.tensors.count") {
      CANTER_ASSIGN(const uint64_t value, whole_number(key, type));
      (key == "split.no" ? split_.index : key == "split.count" ? split_.count : split_.tensors.emplace()) = value;
      return {};
    }
    if (key != "general.alignment") return skip_value(type);
    CANTER_ASSIGN(alignment_, number<uint32_t>("the alignment"));
    // The specification asks for a multiple of 8, and the gguf package for a power of two.
    if (type == kUint32 && alignment_ != 0 && (alignment_ % 8 == 0 || std::has_single_bit(alignment_))) return {};
    return damaged(at_ - 8, "general.alignment must be a uint32 that is a multiple of 8 or a power of two");
  }

  Result<Record> read_record() {
    Record record;
    Parameter& parameter = record.parameter;
    CANTER_ASSIGN(parameter.key, string());
    const uint64_t shape_at = at_;
    CANTER_ASSIGN(const uint32_t rank, number<uint32_t>("a rank"));
    if (rank > kMaxGgufRank) {
      return damaged(shape_at, "{} has {} dimensions, above the limit of {}", in_quotes(parameter.key), rank,
                     kMaxGgufRank);
    }
    Dims& dims = parameter.shape.dims;
    dims.resize(rank);
    // The innermost comes first.
    for (uint32_t d = rank; d-- > 0;) {
      CANTER_ASSIGN(dims[d], number<int64_t>("a shape"));
    }

    CANTER_ASSIGN(const uint32_t type, number<uint32_t>("the type of a tensor"));
    const auto* dense = std::ranges::find(kDenseTypes, type, &DenseType::ggml_type);
    const auto* blocks = std::ranges::find(kEncodingInfos, int64_t{type}, &EncodingInfo::ggml_type);
    if (dense != std::end(kDenseTypes)) {
      parameter.shape.type = dense->type;
    } else if (blocks != std::end(kEncodingInfos)) {
      parameter.encoding = blocks->encoding;
    } else {
      parameter.shape = {kU8, {0}};
      parameter.is_typed = false;
      parameter.unknown_type = fmt::format("{} (at offset {})", type, at_ - 4);
    }
    const int64_t row = rank > 0 ? dims.back() : 1;
    if (!stored_bytes(parameter.shape, parameter.encoding) || row % info(parameter.encoding).block_elements != 0) {
      return damaged(shape_at, "{} is {}, which is too large or has rows that end inside a block",
                     in_quotes(parameter.key), parameter.type_text());
    }
    record.offset_at = at_;
    CANTER_ASSIGN(record.offset, number("the offset of a tensor"));
    return record;
  }

  const FileBytes& file_;
  std::string_view bytes_;
  GgufSplit& split_;
  uint64_t at_ = 4;
  uint32_t alignment_ = 32;
};

}  // namespace

Result<Parameters> read_gguf(const FileBytes& file, GgufSplit* split) {
  GgufSplit unwanted;
  return Reader(file, split ? *split : unwanted).run();
}

}  // namespace canter::parameters
