#include "parameters/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/limits.h"
#include "base/mistaken_file.h"
#include "parameters/parameter.h"

namespace canter::parameters {
namespace {

using enum ElementType;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;
// numpy.save leaves room for the first size to grow to this many digits.
constexpr size_t kGrowthDigits = 21;
constexpr size_t kShownTypeBytes = 40;

struct NumpyType {
  std::string_view code;
  ElementType type;
};
constexpr NumpyType kNumpyTypes[] = {
    {"b1", kBool}, {"i1", kI8},  {"i2", kI16}, {"i4", kI32},  {"i8", kI64}, {"u1", kU8},  {"u2", kU16},   {"u4", kU32},
    {"u8", kU64},  {"f2", kF16}, {"f4", kF32}, {"f4", kTF32}, {"f8", kF64}, {"c8", kC64}, {"c16", kC128}, {"c4", kC32}};
// A header may say anything that numpy.dtype takes, such as these letters and names, though numpy.save does not.
constexpr std::pair<std::string_view, std::string_view> kOtherCodes[] = {
    {"?", "b1"},       {"b", "i1"},         {"h", "i2"},          {"i", "i4"},       {"q", "i8"},
    {"B", "u1"},       {"H", "u2"},         {"I", "u4"},          {"Q", "u8"},       {"e", "f2"},
    {"f", "f4"},       {"d", "f8"},         {"F", "c8"},          {"D", "c16"},      {"bool", "b1"},
    {"int8", "i1"},    {"int16", "i2"},     {"int32", "i4"},      {"int64", "i8"},   {"uint8", "u1"},
    {"uint16", "u2"},  {"uint32", "u4"},    {"uint64", "u8"},     {"float16", "f2"}, {"float32", "f4"},
    {"float64", "f8"}, {"complex64", "c8"}, {"complex128", "c16"}};
// ml_dtypes gives float8_e5m2 this code, which numpy.load does not know. So it is read, and never written.
constexpr std::string_view kE5M2Code = "f1";

std::string type_code(ElementType type) {
  const auto* known = std::ranges::find(kNumpyTypes, type, &NumpyType::type);
  return known != std::end(kNumpyTypes) ? std::string(known->code) : fmt::format("V{}", byte_width(type));
}

Result<ElementType> element_type(std::string_view code, ElementType wanted) {
  for (const auto& [other, usual] : kOtherCodes) code = code == other ? usual : code;
  if (code == type_code(wanted)) return wanted;
  if (code == kE5M2Code) return kF8E5M2;
  const auto* known = std::ranges::find(kNumpyTypes, code, &NumpyType::code);
  if (known != std::end(kNumpyTypes)) return known->type;
  if (code.starts_with('O'))
    return error("holds Python objects, not numbers; they are a pickle, which Canter does not load");
  if (code.starts_with('V')) return error("holds raw bytes ('{}'), which cannot be {}", code, name(wanted));
  return error("holds NumPy's type '{}', which StableHLO does not have", code);
}

struct Header {
  std::string_view code;  // The type, without its byte order.
  bool big_endian = false;
  bool fortran_order = false;
  Dims dims;
};

// Reads the Python dictionary `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, in any order.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Result<Header> parse() {
    Header header;
    bool has_order = false, has_shape = false;
    if (!take("{")) return damaged("'{'");
    while (!take("}")) {
      const std::optional<std::string_view> key = string();
      if (!key || !take(":")) return damaged("a key and ':'");
      if (key == "descr") {
        CANTER_TRY(descr(header));
      } else if (key == "fortran_order") {
        header.fortran_order = take("True");
        has_order = header.fortran_order || take("False");
        if (!has_order) return damaged("True or False");
      } else if (key == "shape") {
        has_shape = sizes(header.dims);
        if (!has_shape) return damaged("a tuple of sizes");
      } else {
        return damaged("only the keys descr, fortran_order and shape");
      }
      if (!take(",") && !rest_.starts_with('}')) return damaged("',' or '}'");
    }
    if (header.code.empty() || !has_order || !has_shape) return damaged("the keys descr, fortran_order and shape");
    return header;
  }

 private:
  static Status damaged(std::string_view expected) { return error("has a damaged header: expected {}", expected); }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::optional<std::string_view> string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (!quote || end == std::string_view::npos) return std::nullopt;
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  Status descr(Header& header) {
    if (take("[")) return error("holds records with named fields, not numbers");
    header.code = string().value_or("");
    header.big_endian = header.code.starts_with('>');
    if (header.code.find_first_of("<>|=") == 0) header.code.remove_prefix(1);
    const bool printable = std::ranges::all_of(header.code, [](char c) { return c > ' ' && c <= '~'; });
    return !header.code.empty() && header.code.size() <= kShownTypeBytes && printable ? Status() : damaged("a type");
  }

  bool sizes(Dims& dims) {
    dims.clear();
    if (!take("(")) return false;
    while (!take(")")) {
      int64_t size = 0;
      const auto [end, failure] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
      if (failure != std::errc() || size < 0) return false;
      dims.push_back(size);
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2 marked long integers.
      if (!take(",") && !rest_.starts_with(')')) return false;
    }
    return true;
  }

  std::string_view rest_;
};

// The text of the header, which the elements follow.
Result<std::string_view> find_header(std::string_view file) {
  if (file.empty() || !kMagic.starts_with(file.substr(0, kMagic.size()))) {
    return error("{}", mistaken_file(file).value_or("is not a .npy file"));
  }
  const auto cut_short = [&] { return error("is cut short: it ends in its header, after {} bytes", file.size()); };
  const size_t length_at = kMagic.size() + 2;
  if (file.size() < length_at) return cut_short();
  const uint8_t major = file[length_at - 2], minor = file[length_at - 1];
  if (major < 1 || major > 3 || minor != 0) return error("has .npy version {}.{}, not 1.0, 2.0 or 3.0", major, minor);
  const size_t begin = length_at + (major == 1 ? 2 : 4);
  if (file.size() < begin) return cut_short();
  uint32_t length = 0;
  std::memcpy(&length, file.data() + length_at, begin - length_at);
  if (file.size() - begin < length) return cut_short();
  if (file.substr(begin + length - 1, 2) == "\r\n") return error("has had its line ends converted; copy it as binary");
  return file.substr(begin, length);
}

void copy_from_fortran_order(const std::byte* from, Tensor& to) {
  // Sizes of 1 change nothing, and would make each step as slow as the rank.
  Dims dims, strides;
  int64_t stride = byte_width(to.type());
  for (const int64_t size : to.dims()) {
    if (size == 1) continue;
    dims.push_back(size);
    strides.push_back(stride);
    stride *= size;
  }
  const int64_t width = byte_width(to.type()), row = dims.back();
  const DimsView outer = DimsView(dims).first(dims.size() - 1);
  Dims index(outer.size());
  std::byte* out = to.data();
  do {
    const std::byte* in = from;
    for (size_t d = 0; d < outer.size(); ++d) in += index[d] * strides[d];
    for (int64_t i = 0; i < row; ++i, out += width) std::memcpy(out, in + i * strides.back(), width);
  } while (next_index(index, outer));
}

void swap_bytes(Tensor& tensor) {
  const int width = byte_width(real_type(tensor.type()));
  std::byte* const end = tensor.data() + tensor.shape().bytes();
  for (std::byte* part = tensor.data(); part != end; part += width) std::reverse(part, part + width);
}

// Whether a type has bits in memory that must be zero, and that a file may have set.
bool has_spare_bits(ElementType type) { return bit_width(type) < 8 * byte_width(type); }

void clear_spare_bits(Tensor& tensor) {
  const ElementType type = tensor.type();
  const Tensor stored = tensor.viewed_as(tensor.shape().with_type(type == kTF32 ? kF32 : is_bool(type) ? kU8 : type));
  for (int64_t i = 0, count = tensor.count(); i < count; ++i) tensor.set(i, convert(stored.get(i), type));
}

std::string encode_header(const Shape& shape) {
  const std::string code = type_code(shape.type), sizes = to_string(shape.dims);
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 byte_width(shape.type) == 1 && code[0] != 'V' ? '|' : '<', code,
                                 sizes.substr(1, sizes.size() - 2), shape.rank() == 1 ? "," : "");
  if (shape.rank() > 0) text.append(kGrowthDigits - std::to_string(shape.dims[0]).size(), ' ');

  const bool is_long = text.size() + kHeaderAlignment >= UINT16_MAX;
  const size_t length_bytes = is_long ? 4 : 2;
  std::string prefix = std::string(kMagic) + (is_long ? '\2' : '\1') + '\0';
  text.append(kHeaderAlignment - (prefix.size() + length_bytes + text.size() + 1) % kHeaderAlignment, ' ');
  text += '\n';
  for (size_t i = 0; i < length_bytes; ++i) prefix += static_cast<char>(text.size() >> (8 * i));
  return prefix + text;
}

// Of arr_7.npy, as numpy.savez calls an array without a keyword, or of the command's own input_7.npy or output_7.npy.
std::optional<uint64_t> position_in_name(const ZipMember& member) {
  const std::string_view name = std::string_view(member.name).substr(member.name.rfind('/') + 1);
  for (const std::string_view prefix : {"arr_", "input_", "output_"}) {
    if (!name.starts_with(prefix)) continue;
    uint64_t position = 0;
    const auto [end, failure] = std::from_chars(name.data() + prefix.size(), name.data() + name.size(), position);
    if (failure == std::errc() && name.substr(end - name.data()) == ".npy") return position;
  }
  return std::nullopt;
}

}  // namespace

Result<Tensor> decode_npy(const FileBytes& file, ElementType wanted) {
  CANTER_ASSIGN(const std::string_view header_text, find_header(file.text()));
  CANTER_ASSIGN(const Header header, HeaderParser(header_text).parse());
  CANTER_ASSIGN(const ElementType type, element_type(header.code, wanted));
  if (header.dims.size() > kMaxRank) return error("has rank {}, above the limit of {}", header.dims.size(), kMaxRank);
  const Shape shape{type, header.dims};
  const std::optional<int64_t> bytes = checked_bytes(shape);
  if (!bytes) return error("holds {}, which is {}", to_string(shape), kTooLarge);

  const size_t offset = header_text.end() - file.text().begin();
  const size_t present = file.text().size() - offset;
  if (present < *bytes) {
    return error("is cut short: {} takes {} bytes, and {} follow the header", to_string(shape), *bytes, present);
  }

  const std::shared_ptr<std::byte> elements = file.share(offset);
  const bool transposed =
      header.fortran_order && *bytes > 0 && std::ranges::count_if(shape.dims, [](int64_t n) { return n > 1; }) > 1;
  if (!transposed && !header.big_endian && !has_spare_bits(type) && offset % byte_width(type) == 0) {
    return Tensor(shape, elements);
  }
  Result<Tensor> tensor = Tensor::allocate(shape);
  if (!tensor.ok()) return tensor.status().prefixed("cannot be read");
  if (transposed) {
    copy_from_fortran_order(elements.get(), *tensor);
  } else {
    std::memcpy(tensor->data(), elements.get(), *bytes);
  }
  if (header.big_endian) swap_bytes(*tensor);
  if (has_spare_bits(type)) clear_spare_bits(*tensor);
  return tensor;
}

std::string_view SavedArray::key() const {
  return member ? std::string_view(member->name).substr(0, member->name.rfind('.')) : std::string_view();
}

bool SavedArray::is_numbered() const { return member && position_in_name(*member); }

Result<Tensor> SavedArray::read(ElementType wanted) const {
  const Result<FileBytes> bytes = member ? extract(*member) : file;
  Result<Tensor> tensor = bytes.ok() ? decode_npy(*bytes, wanted) : bytes.status();
  if (!tensor.ok()) return error("{} {}", name, tensor.status().message()).coded(tensor.status().code());
  return tensor;
}

Result<std::vector<SavedArray>> list_arrays(const std::string& name, const FileBytes& file) {
  if (!is_zip(file.text())) return std::vector<SavedArray>{{name, file}};
  Result<std::vector<ZipMember>> members = list_zip(file.text());
  if (!members.ok()) return error("{} {}", name, members.status().message());
  // What an archiver adds to a folder of arrays.
  std::erase_if(*members, [](const ZipMember& m) { return m.name.ends_with('/') || m.name.starts_with("__MACOSX/"); });
  for (const ZipMember& member : *members) {
    if (member.name.ends_with(".pkl")) return error("{} {}", name, kIsPickle);
    if (!member.name.ends_with(".npy"))
      return error("{} holds {}, which is no .npy file", name, in_quotes(member.name));
  }
  if (std::ranges::all_of(*members, [](const ZipMember& m) { return position_in_name(m).has_value(); })) {
    std::ranges::sort(*members, {},
                      [](const ZipMember& m) { return std::pair(*position_in_name(m), m.stored.data()); });
  } else {
    // numpy.savez saves the arrays that have keywords before those that precede them in the call.
    std::ranges::sort(*members, {}, [](const ZipMember& m) {
      return std::pair(!m.name.starts_with("arr_") || !position_in_name(m), m.stored.data());
    });
  }
  std::vector<SavedArray> arrays;
  for (const ZipMember& member : *members) {
    arrays.push_back({fmt::format("{} in {}", in_quotes(member.name), name), file, member});
  }
  return arrays;
}

Status write_npy(FileSet& files, const std::string& path, const Tensor& tensor) {
  const std::string header = encode_header(tensor.shape());
  const std::string_view pieces[] = {header, {reinterpret_cast<const char*>(tensor.data()), tensor.bytes().size()}};
  return files.add(path, pieces);
}

}  // namespace canter::parameters
