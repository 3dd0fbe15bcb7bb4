#include "kernels/support.h"

#include <cmath>
#include <cstring>

namespace canter::cpu {

Tensor guarded_bytes(int64_t count) { return guarded({ElementType::kU8, {count}}); }

std::vector<double> numbers(const Tensor& tensor) {
  const ElementType part = real_type(tensor.type());
  std::vector<double> values(tensor.shape().bytes() / byte_width(part));
  if (part == ElementType::kF32) {
    std::copy_n(reinterpret_cast<const float*>(tensor.data()), values.size(), values.begin());
  } else {
    for (size_t i = 0; i < values.size(); ++i)
      values[i] = Scalar::load(part, tensor.data() + i * byte_width(part)).to_double();
  }
  return values;
}

Tensor from_numbers(const Shape& shape, const std::vector<double>& values) {
  const ElementType part = real_type(shape.type);
  Tensor tensor = guarded(shape);
  if (part == ElementType::kF32) {
    std::copy(values.begin(), values.end(), reinterpret_cast<float*>(tensor.data()));
  } else {
    for (size_t i = 0; i < values.size(); ++i)
      Scalar::from_double(part, values[i]).store(tensor.data() + i * byte_width(part));
  }
  return tensor;
}

Tensor random_floats(const Shape& shape, Random& random) {
  std::vector<double> values(shape.count() * (is_complex(shape.type) ? 2 : 1));
  for (double& value : values) value = random.real();
  return from_numbers(shape, values);
}

Tensor random_numbers(const Shape& shape, Random& random) {
  if (!is_integer(shape.type)) return random_floats(shape, random);
  Tensor codes = guarded(shape);
  for (int64_t i = 0; i < shape.bytes(); ++i) codes.data()[i] = static_cast<std::byte>(random.between(0, 255));
  return codes;
}

std::span<const Isa> isas_for(ElementType a, ElementType b) {
  return std::max(byte_width(a), byte_width(b)) < 4 ? all_supported_isas() : supported_isas();
}

double epsilon(ElementType type) { return real_type(type) == ElementType::kF32 ? 0x1p-23 : 0x1p-52; }

testing::AssertionResult all_close(const Tensor& actual, const std::vector<double>& expected, double tolerance) {
  const std::vector<double> values = numbers(actual);
  if (values.size() != expected.size()) return testing::AssertionFailure() << "the sizes differ";
  for (size_t i = 0; i < values.size(); ++i) {
    if (values[i] == expected[i] || std::abs(values[i] - expected[i]) <= tolerance) continue;
    if (std::isnan(values[i]) && std::isnan(expected[i])) continue;
    return testing::AssertionFailure() << "number " << i << " is " << values[i] << ", not " << expected[i]
                                       << ": off by " << std::abs(values[i] - expected[i]) / tolerance << " tolerances";
  }
  return testing::AssertionSuccess();
}

Tensor run_on_pools(const Shape& result, const ScratchSize& scratch,
                    const std::function<void(void* result, const Workspace&)>& run) {
  EXPECT_EQ(scratch.shared % 64 + scratch.per_worker % 64, 0);
  Tensor first;
  for (const int threads : {1, 2, 7}) {
    Tensor output = guarded(result), memory = guarded_bytes(scratch.total(threads));
    run(output.data(), {threads == 1 ? nullptr : &runtime::ThreadPool::shared(threads), memory.data()});
    if (threads == 1) first = output;
    EXPECT_TRUE(output == first) << "the result differs with " << threads << " threads";
  }
  return first;
}

}  // namespace canter::cpu
