#include "differential/data.h"

#include <cmath>
#include <cstdlib>
#include <map>
#include <stdexcept>

namespace canter::differential {
namespace {

std::vector<Scalar> real_edge_values(ElementType type) {
  std::vector<Scalar> values;
  const auto add = [&](Scalar value) {
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  };
  const uint64_t top = uint64_t{1} << (bit_width(type) - 1);
  const uint64_t least_normal = uint64_t{1} << info(type).mantissa_bits;
  for (const uint64_t sign : {uint64_t{0}, top}) {
    for (const uint64_t bits :
         {uint64_t{0}, uint64_t{1}, least_normal - 1, least_normal, top - least_normal - 1, top - 1}) {
      add(from_bits(type, sign | bits));
    }
  }
  for (const double size : {0.49999997,
                            0.5,
                            1.0,
                            1.5,
                            2.0,
                            2.5,
                            3.0,
                            7.0,
                            8.0,
                            31.0,
                            32.0,
                            63.0,
                            64.0,
                            127.0,
                            128.0,
                            255.0,
                            256.0,
                            257.0,
                            2049.0,
                            32768.0,
                            65519.0,
                            65520.0,
                            65536.0,
                            0x1p23 + 1,
                            0x1p24 + 1,
                            0x1p31,
                            0x1p31 - 0.5,
                            0x1p32 - 1,
                            0x1p32,
                            0x1p52 + 1,
                            0x1p63,
                            0x1p64,
                            0x1p-24,
                            0x1.8p-25,
                            0x1.0100000001p0,
                            0x1.0020000001p0,
                            double{INFINITY},
                            double{NAN}}) {
    add(Scalar::from_double(type, size));
    add(Scalar::from_double(type, -size));
  }
  // Just past a tie of bf16, f32 or f64, where rounding twice goes wrong.
  for (const uint64_t bits :
       {0x40400001UL, 0x4040000000000001UL, 0x4000004000000001UL, 0x8000008000000001UL, 0x8000000000000401UL}) {
    if (is_integer(type)) add(Scalar::from_uint(type, bits));
  }
  return values;
}

Tensor generated(const Shape& shape, const auto& part) {
  Tensor tensor(shape);
  for (int64_t i = 0, count = shape.count(); i < count; ++i) {
    const Scalar real = part();
    tensor.set(i, is_complex(shape.type) ? Scalar::from_parts(real, part()) : real);
  }
  return tensor;
}

std::string element_literal(Scalar value) {
  if (is_complex(value.type))
    return fmt::format("({}, {})", element_literal(value.real()), element_literal(value.imag()));
  if (!is_float(value.type)) return to_string(value);
  if (!std::isfinite(value.to_double()))
    return fmt::format("0x{:X}", value.bits >> (value.type == ElementType::kTF32 ? 13 : 0));
  std::string text = to_string(value);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

std::string nested_literal(const Tensor& tensor, int d, int64_t& position) {
  if (d == tensor.shape().rank()) return element_literal(tensor.get(position++));
  std::string text = "[";
  for (int64_t i = 0; i < tensor.dims()[d]; ++i) text += (i ? ", " : "") + nested_literal(tensor, d + 1, position);
  return text + "]";
}

}  // namespace

Seeds seeds(uint64_t count) {
  const char* text = std::getenv("CANTER_SEEDS");
  if (!text) return {0, count - 1, false};
  char* end = nullptr;
  const uint64_t first = std::strtoull(text, &end, 10), last = *end == '-' ? std::strtoull(end + 1, &end, 10) : first;
  if (*end != '\0' || last < first) throw std::invalid_argument("CANTER_SEEDS must be like 7 or 0-1000");
  return {first, last, true};
}

Scalar from_bits(ElementType type, uint64_t bits) {
  if (type == ElementType::kTF32) bits <<= 13;
  return Scalar::load(type, &bits);
}

std::vector<ElementType> array_types() {
  std::vector<ElementType> types;
  for (const ElementInfo& element : all_element_types()) {
    if (element.kind != ElementKind::kToken) types.push_back(element.type);
  }
  return types;
}

double whole_limit(ElementType type) {
  if (is_unsigned_float(type)) return -1;
  type = real_type(type);
  return std::min(std::ldexp(2, info(type).mantissa_bits), std::floor(Scalar::highest(type).to_double())) - 1;
}

const std::vector<Scalar>& edge_values(ElementType type) {
  static std::map<ElementType, std::vector<Scalar>> known;
  std::vector<Scalar>& values = known[type];
  if (!values.empty()) return values;
  if (!is_complex(type)) return values = real_edge_values(type);
  const ElementType part = real_type(type);
  const double largest = part == ElementType::kF32 ? 0x1.8p127 : 0x1.8p1023;
  const double parts[] = {0, -0.0, 1, -2.5, Scalar{part, 1}.to_double(), largest, -INFINITY, NAN};
  for (const double real : parts) {
    for (const double imag : parts)
      values.push_back(Scalar::from_parts(Scalar::from_double(part, real), Scalar::from_double(part, imag)));
  }
  return values;
}

Tensor tensor_of(const std::vector<Scalar>& values) {
  Tensor tensor(Shape{values[0].type, {static_cast<int64_t>(values.size())}});
  for (size_t i = 0; i < values.size(); ++i) tensor.set(i, values[i]);
  return tensor;
}

double extreme_scale(ElementType type, Random& random) {
  const int bias = info(type).bias;
  return std::ldexp(1, random.one_in(3) ? 4 - bias : bias - 2);
}

Tensor wild_data(const Shape& shape, Random& random) {
  const ElementType type = real_type(shape.type);
  const std::vector<Scalar>& edges = edge_values(type);
  // With NaN everywhere, reductions would have nothing else to show.
  const int64_t rarity = random.among<int64_t>({2, 8, shape.count() + 1});
  const double scale = is_float(type) && random.one_in(4) ? extreme_scale(type, random) / 8 : 1;
  return generated(shape, [&] {
    if (random.one_in(rarity)) return random.one_in(4) ? from_bits(type, random.bits()) : random.one_of(edges);
    if (is_bool(type)) return Scalar::from_bool(random.one_in(2));
    return is_float(type) ? Scalar::from_double(type, 9 * random.real() * scale)
                          : Scalar::from_int(type, random.between(-9, 40));
  });
}

Tensor whole_data(const Shape& shape, int64_t low, int64_t high, Random& random) {
  return generated(shape, [&] { return Scalar::from_int(real_type(shape.type), random.between(low, high)); });
}

std::string literal(const Tensor& tensor) {
  int64_t position = 0;
  return tensor.count() == 0 ? "" : nested_literal(tensor, 0, position);
}

}  // namespace canter::differential
