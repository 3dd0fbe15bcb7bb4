#include "cpu/kernels/depthwise.h"

#include "base/floor_div.h"
#include "base/small_vector.h"
#include "cpu/kernels/finite.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/depthwise.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kWidth = kLanes<float>;

struct Pixels {
  std::span<const Depthwise::Tap> taps;
  int64_t step, features;
  float* output;
};

// Sums kVectors vectors of features from `first` on, for kPixels pixels from `pixel` on. Each vector has `lanes`.
template <int kPixels, int kVectors>
HWY_INLINE void sum_tile(const Pixels& all, int64_t pixel, int64_t first, int64_t lanes = kWidth) {
  Vec<float> sums[kPixels][kVectors];
  CANTER_UNROLL
  for (int i = 0; i < kPixels * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(Tag<float>());
  for (const auto [input, weights] : all.taps) {
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const Vec<float> weight = load_up_to(weights + first + v * kWidth, lanes);
      CANTER_UNROLL
      for (int i = 0; i < kPixels; ++i)
        sums[i][v] =
            hn::MulAdd(load_up_to(input + (pixel + i) * all.step + first + v * kWidth, lanes), weight, sums[i][v]);
    }
  }
  CANTER_UNROLL
  for (int i = 0; i < kPixels * kVectors; ++i)
    store_up_to(sums[i / kVectors][i % kVectors],
                all.output + (pixel + i / kVectors) * all.features + first + i % kVectors * kWidth, lanes);
}

// Eight sums at a time hide the latency of a multiply-add.
template <int kPixels>
HWY_INLINE void sum_pixels(const Pixels& all, int64_t pixel) {
  constexpr int kVectors = 8 / kPixels;
  int64_t first = 0;
  for (; first + kVectors * kWidth <= all.features; first += kVectors * kWidth)
    sum_tile<kPixels, kVectors>(all, pixel, first);
  for (; first + kWidth <= all.features; first += kWidth) sum_tile<kPixels, 1>(all, pixel, first);
  if (first < all.features) sum_tile<kPixels, 1>(all, pixel, first, all.features - first);
}

void sum_taps(std::span<const Depthwise::Tap> taps, int64_t step, int64_t count, int64_t features, float* output) {
  const Pixels all{taps, step, features, output};
  int64_t pixel = 0;
  for (; pixel + 8 <= count; pixel += 8) sum_pixels<8>(all, pixel);
  for (; pixel + 4 <= count; pixel += 4) sum_pixels<4>(all, pixel);
  for (; pixel + 2 <= count; pixel += 2) sum_pixels<2>(all, pixel);
  if (pixel < count) sum_pixels<1>(all, pixel);
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {
namespace {

// Fewer would not fill the narrowest vector.
constexpr int64_t kMinFeatures = 8;
// The taps are summed in order, and listed on the stack.
constexpr int64_t kMaxTaps = 256;
// The outputs of a task stay in the L1 cache for its epilogue.
constexpr int64_t kOutputsPerTask = 4096;
// About 10 us of multiplications.
constexpr int64_t kMinProductsToShare = 200'000;

}  // namespace

bool Depthwise::suits(const Convolution& convolution, const Shape& input, const Shape& output) {
  const auto& [dims, window, groups, batch_groups] = convolution;
  const Dims middle = complement(input.rank() - 1, Dims{0});
  return output.type == ElementType::kF32 && !middle.empty() && groups >= kMinFeatures && batch_groups == 1 &&
         dims.input_batch == 0 && dims.input_spatial == middle && input.dims.back() == groups &&
         dims.output_batch == 0 && dims.output_spatial == middle && output.dims.back() == groups &&
         product(window.base_dilations) == 1 && product(window.sizes) <= kMaxTaps;
}

Depthwise::Depthwise(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel,
                     const Shape& output)
    : routine_(CANTER_FOR_ISA(isa, sum_taps)),
      window_(convolution.window),
      input_(input.dims),
      input_strides_(row_major_strides(input.dims)),
      kernel_strides_(pick(row_major_strides(kernel.dims), convolution.dims.kernel_spatial)),
      output_(output.dims),
      features_(output_.back()),
      width_(output_[output_.size() - 2]),
      zeros_(features_) {
  // A step that is never taken may be of any size, and must not overflow a product.
  for (size_t s = 0; s < window_.sizes.size(); ++s) {
    if (output_[s + 1] == 1) window_.strides[s] = 1;
    if (window_.sizes[s] == 1) window_.window_dilations[s] = 1;
  }
  const int64_t stride = window_.strides.back(), pad = window_.pad_low.back();
  const int64_t last_start =
      input_[input_.size() - 2] - 1 - (window_.sizes.back() - 1) * window_.window_dilations.back();
  inner_ = {-floor_div(-pad, stride), floor_div(last_start + pad, stride) + 1};
}

void Depthwise::run_line(const float* input, const float* kernel, float* output, int64_t line, Range pixels,
                         bool skips_padding) const {
  const size_t last = window_.sizes.size() - 1;
  Dims starts(last);
  int64_t image = line;
  for (size_t s = last; s-- > 0; image /= output_[s + 1])
    starts[s] = image % output_[s + 1] * window_.strides[s] - window_.pad_low[s];

  // The first tap of each row of the window. A row in the padding has no input.
  SmallVector<Tap, kMaxTaps> rows, taps;
  Dims index(last);
  do {
    int64_t from = image * input_strides_[0], weight = 0;
    bool is_inside = true;
    for (size_t s = 0; s < last; ++s) {
      const int64_t at = starts[s] + index[s] * window_.window_dilations[s];
      is_inside &= at >= 0 && at < input_[s + 1];
      from += is_inside ? at * input_strides_[s + 1] : 0;
      weight += index[s] * kernel_strides_[s];
    }
    rows.push_back({is_inside ? input + from : nullptr, kernel + weight});
  } while (next_index(index, DimsView(window_.sizes).first(last)));

  for (int64_t pixel = pixels.begin, count = 0; pixel < pixels.end; pixel += count) {
    count = skips_padding && pixel >= inner_.begin && pixel < inner_.end ? std::min(pixels.end, inner_.end) - pixel : 1;
    taps.clear();
    for (const Tap& row : rows) {
      for (int64_t j = 0; j < window_.sizes[last]; ++j) {
        const int64_t at = pixel * window_.strides[last] - window_.pad_low[last] + j * window_.window_dilations[last];
        const bool is_inside = row.input && at >= 0 && at < input_[last + 1];
        if (is_inside || !skips_padding)
          taps.push_back(
              {is_inside ? row.input + at * features_ : zeros_.data(), row.weights + j * kernel_strides_[last]});
      }
    }
    routine_(taps, count > 1 ? window_.strides[last] * features_ : 0, count, features_,
             output + (line * width_ + pixel) * features_);
  }
}

void Depthwise::run(const void* input, const void* kernel, void* output, const Workspace& all,
                    const Epilogue& epilogue) const {
  const int64_t taps = product(window_.sizes), places = product(output_) / features_;
  const auto is_padding = [](int64_t size) { return size > 0; };
  const bool has_padding =
      std::ranges::any_of(window_.pad_low, is_padding) || std::ranges::any_of(window_.pad_high, is_padding);
  // An infinite weight times the padding is NaN.
  const std::span weights(static_cast<const std::byte*>(kernel), taps * features_ * sizeof(float));
  const bool skips_padding = !has_padding || all_finite(ElementType::kF32, weights, all);

  const int64_t wanted = std::max<int64_t>(8, kOutputsPerTask / features_);
  const int64_t share = 2 * wanted < width_ ? wanted : std::max<int64_t>(1, wanted / width_) * width_;
  const Workspace workspace = all.parallel_if(product(output_) * taps >= kMinProductsToShare);
  workspace.parallel_for(ceil_div(places, share), [&](int64_t task, int) {
    const Range own{task * share, std::min(places, (task + 1) * share)};
    for (int64_t line = own.begin / width_; line * width_ < own.end; ++line) {
      run_line(static_cast<const float*>(input), static_cast<const float*>(kernel), static_cast<float*>(output), line,
               {std::max<int64_t>(0, own.begin - line * width_), std::min(width_, own.end - line * width_)},
               skips_padding);
    }
    if (epilogue) epilogue(own, {0, features_});
  });
}

}  // namespace canter::cpu
#endif
