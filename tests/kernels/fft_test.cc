#include "cpu/kernels/fft.h"

#include <fmt/core.h>

#include <cmath>
#include <complex>
#include <numbers>

#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum FftType;
using Complex = std::complex<long double>;

// The definition, for the signal or the spectrum of one problem, at one index of its result.
class Definition {
 public:
  Definition(FftType type, const Tensor& input, const Dims& lengths)
      : type_(type),
        lengths_(lengths),
        values_(numbers(input)),
        dims_(input.dims().end() - lengths.size(), input.dims().end()) {
    const long double sign = type == kIfft || type == kIrfft ? 2 : -2;
    for (const int64_t length : lengths) {
      roots_.emplace_back();
      for (int64_t k = 0; k < length; ++k)
        roots_.back().push_back(std::polar(1.0L, sign * std::numbers::pi_v<long double> * k / length));
    }
  }

  Complex at(int64_t batch, const Dims& index) const {
    const Complex sum = sum_from(0, batch, index);
    return type_ == kIfft || type_ == kIrfft ? sum / static_cast<long double>(product(lengths_)) : sum;
  }

 private:
  Complex sum_from(size_t d, int64_t position, const Dims& index) const {
    if (d == dims_.size())
      return type_ == kRfft ? Complex(values_[position]) : Complex(values_[2 * position], values_[2 * position + 1]);
    Complex sum = 0;
    for (int64_t j = 0; j < dims_[d]; ++j) {
      // Half of a real signal's spectrum also stands for its mirror image; the caller takes the real part.
      const bool twice = type_ == kIrfft && d + 1 == dims_.size() && j != 0 && 2 * j != lengths_[d];
      sum += sum_from(d + 1, position * dims_[d] + j, index) * roots_[d][j * index[d] % lengths_[d]] *
             (twice ? 2.0L : 1.0L);
    }
    return sum;
  }

  FftType type_;
  Dims lengths_;
  std::vector<double> values_;
  Dims dims_;
  std::vector<std::vector<Complex>> roots_;
};

// Compares a sample of the results, or all if they are few.
void check(FftType type, ElementType part, int64_t batch, const Dims& lengths, Random& random) {
  Dims spectrum = lengths;
  if ((type == kRfft || type == kIrfft) && lengths.back() > 0) spectrum.back() = lengths.back() / 2 + 1;
  const Shape signal_shape{type == kRfft || type == kIrfft ? part : complex_type(part), concat(Dims{batch}, lengths)};
  const Shape spectrum_shape{complex_type(part), concat(Dims{batch}, spectrum)};
  const Tensor input = random_floats(type == kIrfft ? spectrum_shape : signal_shape, random);
  const Shape& output = type == kIrfft ? signal_shape : spectrum_shape;

  const Definition definition(type, input, lengths);
  const int64_t count = output.count(),
                samples = std::min(count, std::max<int64_t>(6, 60'000 / (product(lengths) + 1)));
  const Dims strides = row_major_strides(output.dims);
  std::vector<std::pair<int64_t, Complex>> expected;
  for (int64_t i = 0; i < samples; ++i) {
    const int64_t position = samples == count || i == 0 ? i : i == 1 ? count - 1 : random.between(0, count - 1);
    Dims index;
    for (int d = 1; d < output.rank(); ++d) index.push_back(position / strides[d] % output.dims[d]);
    const Complex value = definition.at(position / strides[0], index);
    expected.emplace_back(position, type == kIrfft ? value.real() : value);
  }

  for (const Isa isa : supported_isas()) {
    SCOPED_TRACE(fmt::format("{}: type {} to {}", name(isa), static_cast<int>(type), to_string(output)));
    const FftKernel kernel(isa, type, input.shape(), lengths);
    const Tensor result = run_on_pools(output, kernel.scratch(), [&](void* to, const Workspace& workspace) {
      kernel.run(input.data(), to, workspace);
    });
    double largest = 0;
    for (const double value : numbers(result)) {
      ASSERT_TRUE(std::isfinite(value));
      largest = std::max(largest, std::abs(value));
    }
    for (const auto& [position, value] : expected) {
      const Complex actual(result.get(position).to_double(), result.get(position).imag().to_double());
      ASSERT_LE(std::abs(actual - value), 6 * epsilon(part) * largest) << "at " << position;
    }
  }
}

void check_all_types(int64_t batch, const Dims& lengths, Random& random) {
  for (const FftType type : {kFft, kIfft, kRfft, kIrfft})
    check(type, random.among({ElementType::kF32, ElementType::kF64}), batch, lengths, random);
}

TEST(Fft, EveryShortLength) {
  Random random(1);
  for (int64_t length = 0; length <= 140 && !HasFailure(); ++length)
    check_all_types(random.among({1, 3, 19}), {length}, random);
  check_all_types(0, {8}, random);
}

TEST(Fft, LongRows) {
  Random random(2);
  for (const int64_t length : {256, 400, 509, 961, 1024, 1155, 1998, 2018, 6000, 16384})
    check_all_types(random.among({1, 9}), {length}, random);
  for (const int64_t length : {20'011, 19'683, 65'536}) check_all_types(2, {length}, random);
}

TEST(Fft, SeveralDimensions) {
  Random random(3);
  for (const Dims& lengths : {Dims{1, 1},
                              {5, 1},
                              {1, 6},
                              {0, 4},
                              {12, 35},
                              {67, 40},
                              {128, 96},
                              {2100, 18},
                              {3, 4, 5},
                              {71, 6, 17},
                              {16, 67, 8}})
    check_all_types(random.between(1, 3), lengths, random);
}

TEST(Fft, ANanStaysInItsRow) {
  Random random(4);
  for (const int64_t length : {12, 67, 1024}) {
    Tensor input = random_floats({ElementType::kF32, {20, length}}, random);
    input.set(5 * length + 2, Scalar::from_double(ElementType::kF32, NAN));
    const Shape output{ElementType::kC64, {20, length / 2 + 1}};
    for (const Isa isa : supported_isas()) {
      const FftKernel kernel(isa, kRfft, input.shape(), Dims{length});
      const Tensor result = run_on_pools(output, kernel.scratch(), [&](void* to, const Workspace& workspace) {
        kernel.run(input.data(), to, workspace);
      });
      for (int64_t i = 0; i < output.count(); ++i)
        ASSERT_EQ(std::isnan(result.get(i).to_double() + result.get(i).imag().to_double()), i / output.dims[1] == 5);
    }
  }
}

}  // namespace
}  // namespace canter::cpu
