#include "cpu/kernels/convolution.h"

#include <fmt/core.h>

#include <cmath>

#include "kernels/support.h"

namespace canter::cpu {
namespace {

using enum ElementType;

struct Problem {
  Convolution convolution;
  int64_t batch, in_features, out_features;  // Of one group.
  Dims image;
  // Where each operand has its batch or input features, its other features, and its spatial dimensions.
  Dims input_order, kernel_order, output_order;
};

Shape arranged(ElementType type, const Dims& order, int64_t first, int64_t second, const Dims& spatial) {
  return {type, pick(concat(Dims{first, second}, spatial), inverse_permutation(order))};
}

std::vector<double> naive_convolution(const Problem& p, const Tensor& input, const Tensor& kernel,
                                      const Shape& output) {
  const Window& w = p.convolution.window;
  const std::vector<double> x = numbers(input), weights = numbers(kernel);
  const Dims xs = pick(row_major_strides(input.dims()), p.input_order),
             ks = pick(row_major_strides(kernel.dims()), p.kernel_order);
  std::vector<double> sums(output.count());
  Dims index(output.rank());
  for (double& sum : sums) {
    const Dims at = pick(index, p.output_order);
    const int64_t group = at[1] / p.out_features;
    const int64_t start = (at[0] + (p.convolution.batch_groups > 1 ? group * p.batch : 0)) * xs[0] +
                          (p.convolution.feature_groups > 1 ? group * p.in_features : 0) * xs[1];
    Dims tap(w.sizes.size());
    for (int64_t left = product(w.sizes); left > 0; --left, next_index(tap, w.sizes)) {
      int64_t from = start, weight = at[1] * ks[1];
      bool inside = true;
      for (size_t d = 0; d < tap.size(); ++d) {
        const int64_t place = at[2 + d] * w.strides[d] + tap[d] * w.window_dilations[d] - w.pad_low[d];
        inside &= place >= 0 && place % w.base_dilations[d] == 0 && place / w.base_dilations[d] < p.image[d];
        from += place / w.base_dilations[d] * xs[2 + d];
        weight += tap[d] * ks[2 + d];
      }
      for (int64_t f = 0; f < p.in_features; ++f)
        sum += (inside ? x[from + f * xs[1]] : 0) * weights[weight + f * ks[0]];
    }
    next_index(index, output.dims);
  }
  return sums;
}

// `type` is that of the input. Bytes meet a kernel of the other sign.
void check(Problem p, ElementType type, Random& random, ConvolutionOptions options = {}) {
  const ElementType kernel_type = type == kU8   ? kI8
                                  : type == kI8 ? kU8
                                                : type,
                    sum_type = is_integer(type) ? kI32
                               : type == kBF16  ? kF32
                                                : type;
  Convolution& c = p.convolution;
  const auto spatial = [](const Dims& order) { return Dims(order.begin() + 2, order.end()); };
  c.dims = {p.input_order[0],  p.input_order[1],  spatial(p.input_order),  //
            p.kernel_order[0], p.kernel_order[1], spatial(p.kernel_order),
            p.output_order[0], p.output_order[1], spatial(p.output_order)};
  Dims places;
  for (size_t d = 0; d < p.image.size(); ++d) places.push_back(c.window.positions(d, p.image[d]));
  const int64_t features = p.out_features * c.feature_groups * c.batch_groups;
  Tensor input = random_numbers(
      arranged(type, p.input_order, p.batch * c.batch_groups, p.in_features * c.feature_groups, p.image), random);
  Tensor kernel =
      random_numbers(arranged(kernel_type, p.kernel_order, p.in_features, features, c.window.sizes), random);
  for (Tensor* tensor : {&input, &kernel}) {
    if (is_float(type) && tensor->count() > 0 && (tensor->count() < 5000 || options.may_transform) && random.one_in(5))
      tensor->set(random.between(0, tensor->count() - 1), Scalar::from_double(type, random.among({NAN, INFINITY})));
  }
  const Shape output = arranged(sum_type, p.output_order, p.batch, features, places);
  const std::vector<double> expected = naive_convolution(p, input, kernel, output);
  for (const Isa isa : isas_for(type, kernel_type)) {
    SCOPED_TRACE(fmt::format("{}: {} * {} -> {}", name(isa), to_string(input.shape()), to_string(kernel.shape()),
                             to_string(output)));
    const ConvolutionKernel plan(isa, c, input.shape(), kernel.shape(), output, options);
    Tensor packed = guarded_bytes(plan.packed_b_bytes());
    const auto run = [&](void* result, const Workspace& workspace) {
      if (options.is_packed_once) plan.pack_b(kernel.data(), packed.data(), workspace.pool);
      plan.run(input.data(), kernel.data(), options.is_packed_once ? packed.data() : nullptr, result, workspace);
    };
    const double tolerance = is_integer(type) ? 0 : 2 * p.in_features * product(c.window.sizes) * epsilon(sum_type);
    ASSERT_TRUE(all_close(run_on_pools(output, plan.scratch(), run), expected, tolerance));
  }
}

TEST(Convolution, AnyGeometry) {
  Random random(1);
  const auto size = [&](int64_t most) { return random.one_in(40) ? 0 : random.between(1, most); };
  for (int round = 0; round < 700 && !HasFailure(); ++round) {
    const int64_t rank = random.between(0, 3);
    Problem p{.batch = size(4),
              .in_features = size(rank < 3 && random.one_in(6) ? 150 : 4),
              .out_features = size(random.among({3, 20}))};
    if (random.one_in(2))
      (random.one_in(2) ? p.convolution.feature_groups : p.convolution.batch_groups) = random.between(2, 3);
    Window& w = p.convolution.window;
    const bool padded = !random.one_in(3);
    for (int64_t d = 0; d < rank; ++d) {
      p.image.push_back(size(rank == 1 ? 250 : rank == 2 ? 16 : 7));
      w.sizes.push_back(size(4));
      w.strides.push_back(random.among({1, 1, 2, 5}));
      w.pad_low.push_back(random.between(-1, padded ? 3 : 0));
      w.pad_high.push_back(random.between(-1, padded ? 3 : 0));
      w.base_dilations.push_back(padded ? random.among({1, 1, 2, 3}) : 1);
      w.window_dilations.push_back(random.among({1, 1, 2, 3}));
    }
    for (Dims* order : {&p.input_order, &p.kernel_order, &p.output_order}) *order = random.permutation(rank + 2);
    const ElementType type = random.among({kF32, kF32, kF64, kF64, kU8, kI8, kBF16});
    if (byte_width(type) < 4) {
      p.in_features = round_up(p.in_features, 4 / byte_width(type));
      std::swap(p.input_order[1], *std::ranges::max_element(p.input_order));
    }
    check(p, type, random, {.is_packed_once = random.one_in(2)});
  }
}

TEST(Convolution, Depthwise) {
  Random random(4);
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    const int64_t rank = random.between(1, 3);
    Problem p{{.feature_groups = random.between(8, rank < 3 ? 90 : 20)}, random.between(1, 2), 1, 1};
    Window& w = p.convolution.window;
    for (int64_t d = 0; d < rank; ++d) {
      p.image.push_back(random.between(1, rank == 1 ? 300 : rank == 2 ? 14 : 5));
      w.sizes.push_back(random.between(1, rank < 3 ? 5 : 3));
      w.strides.push_back(random.among({1, 1, 2, 3}));
      w.pad_low.push_back(random.between(-1, 3));
      w.pad_high.push_back(random.between(-1, 3));
      w.base_dilations.push_back(1);
      w.window_dilations.push_back(random.among({1, 1, 2}));
    }
    p.input_order = p.output_order = concat(Dims{0, rank + 1}, complement(rank + 1, Dims{0}));
    p.kernel_order = random.permutation(rank + 2);
    std::swap(p.kernel_order[1], *std::ranges::max_element(p.kernel_order));
    check(p, kF32, random);
  }
}

TEST(Convolution, ByWinogradsAlgorithm) {
  Random random(3);
  const Dims nhwc{0, 3, 1, 2};
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    const auto pads = [&] { return Dims{random.between(-1, 2), random.between(0, 2)}; };
    const bool is_packed_once = !random.one_in(4);
    const Problem p{{.window = {{3, 3}, {1, 1}, pads(), pads(), {1, 1}, {1, 1}}},
                    is_packed_once ? 2 : 7,
                    random.between(32, 50),
                    random.between(32, is_packed_once ? 140 : 40),
                    {random.between(12, 15), random.between(11, 14)},
                    nhwc,
                    random.permutation(4),
                    nhwc};
    check(p, kF32, random, {.may_transform = true, .is_packed_once = is_packed_once});
  }
}

TEST(Convolution, LayersAndTheirGradients) {
  const auto window = [](int64_t size, int64_t stride, int64_t pad, int64_t base = 1, int64_t dilation = 1) {
    return Convolution{
        .window = {{size, size}, {stride, stride}, {pad, pad}, {pad, pad}, {base, base}, {dilation, dilation}}};
  };
  const Dims nhwc{0, 3, 1, 2}, nchw{0, 1, 2, 3}, hwio{2, 3, 0, 1}, hwoi{3, 2, 0, 1}, oihw{1, 0, 2, 3}, chwn{3, 0, 1, 2};
  Random random(2);
  for (const Problem& p : std::initializer_list<Problem>{
           {window(7, 2, 3), 1, 3, 64, {45, 45}, nhwc, hwio, nhwc},
           {window(3, 1, 1), 2, 70, 80, {15, 15}, nhwc, hwio, nhwc},
           {window(3, 1, 1), 1, 300, 150, {5, 5}, nhwc, hwio, nhwc},
           {window(1, 2, 0), 2, 64, 70, {30, 30}, nhwc, hwio, nhwc},
           {window(3, 1, 1), 2, 100, 33, {15, 15}, nchw, oihw, nchw},
           {window(3, 1, 1), 3, 40, 32, {14, 14}, nhwc, hwoi, nhwc},
           {window(4, 1, 2, 2), 2, 24, 40, {13, 13}, nhwc, hwio, nhwc},
           {window(1, 1, 1, 2), 2, 24, 40, {13, 13}, nhwc, hwoi, nhwc},
           {window(5, 1, -1, 3), 1, 400, 9, {6, 7}, nchw, oihw, nchw},
           {window(14, 1, 1), 32, 21, 64, {14, 14}, chwn, nhwc, hwio},
           {window(30, 1, 1, 1, 2), 2, 5, 20, {59, 59}, chwn, nhwc, hwio},
           {window(3, 1, 1'000'000, 1, 1'000'000), 1, 4, 4, {20, 20}, nhwc, hwio, nhwc},
       }) {
    for (const ElementType type : {kF32, kF64}) check(p, type, random, {.is_packed_once = random.one_in(2)});
    if (p.input_order == nhwc && p.in_features % 4 == 0) check(p, kU8, random, {.is_packed_once = random.one_in(2)});
  }
}

}  // namespace
}  // namespace canter::cpu
