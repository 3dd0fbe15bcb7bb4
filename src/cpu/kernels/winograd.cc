#include "cpu/kernels/winograd.h"

#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "base/shape.h"

namespace canter::cpu {
namespace {

// With fewer features the transforms cost what the matmuls save. More would not fit one block of the depth.
constexpr int64_t kMinFeatures = 32, kMaxInputFeatures = 1024;
// With fewer outputs for each feature, reading the transformed kernel takes longer than a direct convolution, and with
// fewer than the second, making it does.
constexpr int64_t kMinPlaces = 128, kMinPlacesToTransform = 512;

// A block of tiles reads all of the transformed kernel, at the speed of the multiplications if it has this many.
constexpr int64_t kMaxBlockTiles = 54;
// Blocks take fewer columns if that makes at least this many tasks. Each then transforms the input again.
constexpr int64_t kWantedTasks = 4, kMaxBlockColumns = 512;
// With fewer tasks, blocks shrink until the threads get equal numbers, but not below two tiles of the microkernel.
constexpr int64_t kManyTasksPerThread = 4, kMinBlockTiles = 12;

constexpr int kTaps = 3;
// The widest panel of any microkernel.
constexpr int64_t kMaxPanelColumns = 64;

// A row of points comes from one row of pixels, plus or minus another.
struct RowPair {
  int first, second;
  float sign;
};
constexpr RowPair kRowPairs[] = {{0, 2, -1}, {1, 2, 1}, {2, 1, -1}, {1, 3, -1}};

}  // namespace

bool Winograd::fits(const Convolution& convolution, const Shape& input, const Shape& kernel) {
  const auto& [dims, window, feature_groups, batch_groups] = convolution;
  const Dims middle{1, 2}, ones{1, 1};
  return input.type == ElementType::kF32 && feature_groups * batch_groups == 1 &&
         pick(kernel.dims, dims.kernel_spatial) == Dims{kTaps, kTaps} && window.strides == ones &&
         window.base_dilations == ones && window.window_dilations == ones && dims.input_spatial == middle &&
         dims.output_spatial == middle && dims.input_feature == 3 && dims.output_feature == 3 &&
         std::min(input.dims[3], kernel.dims[dims.kernel_output_feature]) >= kMinFeatures &&
         input.dims[3] <= kMaxInputFeatures;
}

bool Winograd::pays(const Shape& output, bool is_packed_once) {
  constexpr int64_t kMinSide = 4;  // A shorter side leaves much of its tiles empty.
  return std::min(output.dims[1], output.dims[2]) >= kMinSide &&
         output.count() / output.dims[3] >= (is_packed_once ? kMinPlaces : kMinPlacesToTransform);
}

Winograd::Winograd(Isa isa, const Convolution& convolution, const Shape& input, const Shape& kernel,
                   const Shape& output, bool is_packed_once)
    : microkernel_(Microkernel::get(isa, ElementType::kF32)),
      transforms_(winograd_transforms(isa)),
      input_(input.dims),
      output_(output.dims),
      kernel_strides_(pick(row_major_strides(kernel.dims),
                           concat(convolution.dims.kernel_spatial, Dims{convolution.dims.kernel_input_feature,
                                                                        convolution.dims.kernel_output_feature}))),
      pad_low_(convolution.window.pad_low),
      tile_rows_(ceil_div(output_[1], 2)),
      tile_columns_(ceil_div(output_[2], 2)),
      tiles_(output_[0] * tile_rows_ * tile_columns_),
      block_tiles_(ceil_div(tiles_, ceil_div(tiles_, kMaxBlockTiles))),
      // An odd number of cache lines keeps the rows of a tile of the microkernel in different sets.
      depth_stride_(round_up(input_[3], 32) + 16),
      point_bytes_(microkernel_.packed_bytes(input_[3], output_[3])),
      row_offsets_(block_tiles_),
      depth_offsets_(input_[3]),
      zeros_(input_[3]) {
  const int64_t shares =
      std::max(ceil_div(kWantedTasks, ceil_div(tiles_, block_tiles_)), ceil_div(output_[3], kMaxBlockColumns));
  block_columns_ = round_up(ceil_div(output_[3], shares), kMaxPanelColumns);
  for (int64_t i = 0; i < block_tiles_; ++i) row_offsets_[i] = i * depth_stride_;
  std::iota(depth_offsets_.begin(), depth_offsets_.end(), 0);
  scratch_.shared = is_packed_once ? 0 : round_up(packed_bytes(), kCacheLine);
  scratch_.per_worker =
      (kSide * block_tiles_ * (depth_stride_ + block_columns_) + 4 * block_columns_) * microkernel_.bytes;
}

void Winograd::pack(const void* kernel, std::byte* packed, const Workspace& workspace) const {
  constexpr int64_t kRowsPerTask = 16;
  std::atomic<int64_t> zeros = 0;
  const int64_t depth = input_[3], blocks = ceil_div(depth, kRowsPerTask), panel = microkernel_.panel_columns;
  workspace.parallel_for(ceil_div(output_[3], panel) * blocks, [&](int64_t task, int) {
    const int64_t column = task / blocks * panel, first = task % blocks * kRowsPerTask;
    const int64_t rows = std::min(kRowsPerTask, depth - first), columns = std::min(panel, output_[3] - column),
                  width = microkernel_.padded(columns);
    alignas(kCacheLine) float taps[kTaps * kTaps * kRowsPerTask * kMaxPanelColumns];
    const MatrixView weights{static_cast<const std::byte*>(kernel),
                             ElementType::kF32,
                             depth,
                             output_[3],
                             kernel_strides_[2],
                             kernel_strides_[3]};
    for (int tap = 0; tap < kTaps * kTaps; ++tap) {
      microkernel_.copy(weights.advanced(tap / kTaps * kernel_strides_[0] + tap % kTaps * kernel_strides_[1])
                            .block(first, column, rows, columns),
                        reinterpret_cast<std::byte*>(taps + tap * rows * width), width);
    }
    zeros += std::count(taps, taps + kTaps * kTaps * rows * width, 0.0F) - kTaps * kTaps * rows * (width - columns);
    transforms_.kernel(taps, rows * width, reinterpret_cast<float*>(packed) + column * depth + first * width,
                       point_bytes_ / microkernel_.bytes);
  });
  // One tap in nine is the least that a mask hides. A few unused features do no harm.
  packed[packed_bytes() - 1] = static_cast<std::byte>(zeros < depth * output_[3]);
}

// Some consecutive tiles and some output features, on one worker.
class Winograd::Block {
 public:
  Block(const Winograd& plan, const float* input, float* output, Range tiles, Range columns, std::byte* scratch)
      : plan_(plan),
        input_(input),
        output_(output),
        count_(tiles.size()),
        columns_(columns),
        inputs_(reinterpret_cast<float*>(scratch)),
        products_(inputs_ + kSide * count_ * plan.depth_stride_),
        spare_(products_ + kSide * count_ * plan.block_columns_) {
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t line = (tiles.begin + i) / plan.tile_columns_;
      corners_[i] = {line / plan.tile_rows_, line % plan.tile_rows_ * 2, (tiles.begin + i) % plan.tile_columns_ * 2};
    }
  }

  void run(const float* kernel, const std::byte* packed) const {
    bool is_finite = true;
    for (int row = 0; row < kSide; ++row) {
      if (run_is_stopped()) return;
      transform_input(kRowPairs[row]);
      for (int j = 0; j < kSide; ++j) multiply(packed, kSide * row + j);
      is_finite &= add_to_output(row);
    }
    if (!is_finite) repair(kernel);
  }

  void finish(const Epilogue& epilogue) const {
    for (int64_t i = 0, count = 0; i < count_; i += count) {
      const Place& first = corners_[i];
      count = std::min(count_ - i, plan_.tile_columns_ - first.x / 2);
      for (int64_t y = first.y; y < std::min(first.y + 2, plan_.output_[1]); ++y) {
        const int64_t row = output_row({first.image, y, first.x});
        epilogue({row, row + std::min(2 * count, plan_.output_[2] - first.x)}, columns_);
      }
    }
  }

 private:
  struct Place {
    int64_t image, y, x;
  };

  // Pixel (i, j) of the window of an output.
  const float* input_pixel(const Place& place, int i, int j) const {
    const Dims& sizes = plan_.input_;
    const int64_t y = place.y + i - plan_.pad_low_[0], x = place.x + j - plan_.pad_low_[1];
    const bool is_inside = y >= 0 && y < sizes[1] && x >= 0 && x < sizes[2];
    return is_inside ? input_ + ((place.image * sizes[1] + y) * sizes[2] + x) * sizes[3] : plan_.zeros_.data();
  }

  int64_t output_row(const Place& place) const {
    return (place.image * plan_.output_[1] + place.y) * plan_.output_[2] + place.x;
  }
  bool is_output(const Place& place) const { return place.y < plan_.output_[1] && place.x < plan_.output_[2]; }
  Place place_in(int64_t tile, int pixel) const {
    return {corners_[tile].image, corners_[tile].y + pixel / 2, corners_[tile].x + pixel % 2};
  }
  float* output_pixel(const Place& place) const { return output_ + output_row(place) * plan_.output_[3]; }

  void transform_input(const RowPair& rows) const {
    for (int64_t i = 0; i < count_; ++i) {
      const float *first[kSide], *second[kSide];
      for (int j = 0; j < kSide; ++j) {
        first[j] = input_pixel(corners_[i], rows.first, j);
        second[j] = input_pixel(corners_[i], rows.second, j);
      }
      plan_.transforms_.input(first, second, rows.sign, plan_.input_[3], inputs_ + i * plan_.depth_stride_,
                              count_ * plan_.depth_stride_);
    }
  }

  void multiply(const std::byte* packed, int64_t point) const {
    const Microkernel& microkernel = plan_.microkernel_;
    const int64_t depth = plan_.input_[3], j = point % kSide;
    const auto panels = [&](int64_t of) {
      return microkernel.packed(packed + of * plan_.point_bytes_, depth, 0, columns_.begin);
    };
    microkernel.multiply({.rows = count_,
                          .columns = columns_.size(),
                          .depth = depth,
                          .a = reinterpret_cast<const std::byte*>(inputs_ + j * count_ * plan_.depth_stride_),
                          .row_offsets = plan_.row_offsets_.data(),
                          .depth_offsets = plan_.depth_offsets_.data(),
                          .b = panels(point),
                          .c = reinterpret_cast<std::byte*>(products_ + j * count_ * plan_.block_columns_),
                          .c_row_stride = plan_.block_columns_,
                          .update = Update::kAssign,
                          .upcoming = microkernel.upcoming(panels((point + 1) % kPoints), depth, columns_.size()),
                          .depth_is_in_fours = true});
  }

  bool add_to_output(int row) const {
    bool is_finite = true;
    for (int64_t i = 0; i < count_; ++i) {
      float* pixels[4];
      for (int pixel = 0; pixel < 4; ++pixel) {
        const Place place = place_in(i, pixel);
        pixels[pixel] = is_output(place) ? output_pixel(place) + columns_.begin : spare_ + pixel * plan_.block_columns_;
      }
      is_finite &= plan_.transforms_.output[row](products_ + i * plan_.block_columns_, count_ * plan_.block_columns_,
                                                 columns_.size(), pixels);
    }
    return is_finite;
  }

  float direct_sum(const float* weights, const Place& place) const {
    const Dims& strides = plan_.kernel_strides_;
    double sum = 0;
    for (int tap = 0; tap < kTaps * kTaps; ++tap) {
      const float* const pixel = input_pixel(place, tap / kTaps, tap % kTaps);
      const float* const row = weights + tap / kTaps * strides[0] + tap % kTaps * strides[1];
      for (int64_t f = 0; f < plan_.input_[3] && !std::isnan(sum); ++f)
        sum += static_cast<double>(pixel[f]) * row[f * strides[2]];
    }
    return static_cast<float>(sum);
  }

  // The transforms turn an infinity into NaN, and can overflow by themselves. So such outputs are summed again,
  // directly.
  void repair(const float* kernel) const {
    for (int64_t i = 0; i < 4 * count_ && !run_is_stopped(); ++i) {
      const Place place = place_in(i / 4, i % 4);
      if (!is_output(place)) continue;
      float* const pixel = output_pixel(place);
      for (int64_t f = columns_.begin; f < columns_.end; ++f) {
        if (!std::isfinite(pixel[f])) pixel[f] = direct_sum(kernel + f * plan_.kernel_strides_[3], place);
      }
    }
  }

  const Winograd& plan_;
  const float* input_;
  float* output_;
  int64_t count_;
  Range columns_;
  std::array<Place, kMaxBlockTiles> corners_{};
  // In scratch: a row of points before and after the matmuls, and pixels for what lies outside the output.
  float *inputs_, *products_, *spare_;
};

bool Winograd::try_run(const void* input, const void* kernel, const std::byte* packed, void* output,
                       const Workspace& workspace, const Epilogue& epilogue) const {
  if (!packed) {
    pack(kernel, workspace.scratch, workspace);
    packed = workspace.scratch;
  }
  if (packed[packed_bytes() - 1] == std::byte{0}) return false;
  // Smaller blocks change no sum, and give more threads a task.
  const int threads = workspace.threads();
  int64_t blocks = ceil_div(tiles_, block_tiles_), columns = block_columns_;
  while (blocks * ceil_div(output_[3], columns) < threads && columns > kMaxPanelColumns)
    columns = round_up(columns / 2, kMaxPanelColumns);
  const int64_t column_blocks = ceil_div(output_[3], columns);
  if (const int64_t tasks = blocks * column_blocks; tasks < kManyTasksPerThread * threads)
    blocks = std::max(blocks, std::min(round_up(tasks, threads) / column_blocks, tiles_ / kMinBlockTiles));
  workspace.parallel_for(blocks * column_blocks, [&](int64_t task, int worker) {
    const int64_t place = task % blocks, column = task / blocks * columns;
    const Block block(*this, static_cast<const float*>(input), static_cast<float*>(output),
                      {tiles_ * place / blocks, tiles_ * (place + 1) / blocks},
                      {column, std::min(output_[3], column + columns)}, workspace.worker_scratch(scratch_, worker));
    block.run(static_cast<const float*>(kernel), packed);
    if (epilogue) block.finish(epilogue);
  });
  return true;
}

}  // namespace canter::cpu
