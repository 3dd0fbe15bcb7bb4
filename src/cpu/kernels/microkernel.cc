#include "cpu/kernels/microkernel.h"

#include <array>
#include <utility>

#include "base/shape.h"
#include "cpu/kernels/blocks.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/microkernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// 24 sums in 32 registers, or 12 in 16, leave room for a row of B and an element of A.
constexpr int kTileVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
template <typename T>
constexpr int64_t kPanelColumns = kTileVectors * kLanes<T>;

// The steps along the depth between two bursts of prefetches. From 8 to 64 are alike; one burst a tile is 10% slower.
constexpr int64_t kStepsPerBurst = 32;

// Walks through upcoming memory in a given number of bursts.
class Prefetcher {
 public:
  Prefetcher(const Upcoming& upcoming, int64_t bursts) : left_(upcoming) {
    if (left_.runs == 0) return;
    // A run that starts inside a line ends in one more.
    left_.run_bytes += reinterpret_cast<uintptr_t>(left_.data) % kCacheLine;
    lines_per_burst_ = ceil_div(left_.runs * ceil_div(left_.run_bytes, kCacheLine), bursts);
  }

  HWY_INLINE void burst() {
    for (int64_t i = 0; i < lines_per_burst_ && left_.runs > 0; ++i) {
      prefetch_to_l2(left_.data + offset_);
      offset_ += kCacheLine;
      if (offset_ < left_.run_bytes) continue;
      offset_ = 0;
      left_.data += left_.stride_bytes;
      --left_.runs;
    }
  }

 private:
  Upcoming left_;
  int64_t lines_per_burst_ = 0, offset_ = 0;
};

// Computes the tile of kRows rows from `row`, and of the panel that starts at `column`, which has kVectors vectors.
template <typename T, int kRows, int kVectors>
void multiply_tile(const BlockMatmul& matmul, int64_t row, int64_t column, Prefetcher& prefetcher) {
  const Tag<T> d;
  constexpr int kWidth = kVectors * kLanes<T>;
  const int64_t b_stride = matmul.b.row_stride != 0 ? matmul.b.row_stride : kWidth;
  const T* b = reinterpret_cast<const T*>(matmul.b.data) + column / kPanelColumns<T> * matmul.b.panel_stride +
               matmul.b.first_row * b_stride;
  const int64_t c_stride = matmul.c_row_stride;
  T* const c = reinterpret_cast<T*>(matmul.c) + row * c_stride + column;

  const T* a[kRows];
  Vec<T> sums[kRows][kVectors];
  CANTER_UNROLL
  for (int i = 0; i < kRows; ++i) {
    a[i] = reinterpret_cast<const T*>(matmul.a) + matmul.row_offsets[row + i];
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[i][v] = hn::Zero(d);
      if (v * sizeof(Vec<T>) % kCacheLine == 0) prefetch_to_l2(c + i * c_stride + v * kLanes<T>);
    }
  }

  const int64_t* offset = matmul.depth_offsets;
  for (const int64_t* const end = offset + matmul.depth; offset != end;) {
    prefetcher.burst();
    const int64_t* const pause = offset + std::min(kStepsPerBurst, end - offset);
    do {
      const int64_t along = *offset;
      Vec<T> b_row[kVectors];
      CANTER_UNROLL
      for (int v = 0; v < kVectors; ++v) b_row[v] = load(b + v * kLanes<T>);
      CANTER_UNROLL
      for (int i = 0; i < kRows; ++i) {
        const Vec<T> element = hn::Set(d, a[i][along]);
        CANTER_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[i][v] = mul_add<T>(element, b_row[v], sums[i][v]);
      }
      b += b_stride;
    } while (++offset != pause);
  }

  const int64_t last_lanes = matmul.columns - column - (kWidth - kLanes<T>);
  const bool ragged = last_lanes < kLanes<T>;
  if (matmul.update != Update::kAssign) {
    const Vec<T> sign = hn::Set(d, static_cast<T>(matmul.update == Update::kAdd ? 1 : -1));
    CANTER_UNROLL
    for (int i = 0; i < kRows; ++i) {
      CANTER_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const T* from = c + i * c_stride + v * kLanes<T>;
        sums[i][v] =
            mul_add<T>(sign, sums[i][v], v == kVectors - 1 && ragged ? load_first(from, last_lanes) : load(from));
      }
    }
  }
  CANTER_UNROLL
  for (int i = 0; i < kRows; ++i) {
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      T* to = c + i * c_stride + v * kLanes<T>;
      v == kVectors - 1 && ragged ? store_first(sums[i][v], to, last_lanes) : store(sums[i][v], to);
    }
  }
}

// The height of the next tile, by the rows that are left. One of one or two rows would wait for B, so the last three
// tiles share evenly.
constexpr auto kLastTileRows = [] {
  std::array<uint8_t, 3 * kTileRows + 1> heights{};
  for (int64_t left = 1; left <= 3 * kTileRows; ++left) heights[left] = ceil_div(left, ceil_div(left, kTileRows));
  return heights;
}();

using TileFunction = void (*)(const BlockMatmul&, int64_t, int64_t, Prefetcher&);

// By (rows - 1) * kTileVectors + vectors - 1.
template <typename T, int... kIndex>
constexpr std::array<TileFunction, sizeof...(kIndex)> tile_functions(std::integer_sequence<int, kIndex...>) {
  return {&multiply_tile<T, kIndex / kTileVectors + 1, kIndex % kTileVectors + 1>...};
}

template <typename T>
void multiply(const BlockMatmul& matmul) {
  static constexpr auto kTiles = tile_functions<T>(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  Prefetcher prefetcher(matmul.upcoming, ceil_div(matmul.rows, kTileRows) * ceil_div(matmul.columns, kPanelColumns<T>) *
                                             ceil_div(matmul.depth, kStepsPerBurst));
  for (int64_t row = 0, rows = 0; row < matmul.rows; row += rows) {
    const int64_t left = matmul.rows - row;
    rows = left > 3 * kTileRows ? kTileRows : kLastTileRows[left];
    for (int64_t column = 0; column < matmul.columns; column += kPanelColumns<T>) {
      const int64_t vectors = std::min<int64_t>(kTileVectors, ceil_div(matmul.columns - column, kLanes<T>));
      kTiles[(rows - 1) * kTileVectors + vectors - 1](matmul, row, column, prefetcher);
    }
  }
}

template <typename Stored, typename T = Wide<Stored>>
void copy_rows(const Stored* from, int64_t from_stride, int64_t rows, int64_t columns, T* to, int64_t to_stride) {
  for (int64_t i = 0; i < rows; ++i, from += from_stride, to += to_stride) {
    int64_t j = 0;
    for (; j + kLanes<T> <= columns; j += kLanes<T>) store(load(from + j), to + j);
    if (j == columns) continue;
    // Narrow numbers have no masked load, so their last vector overlaps the one before if it can.
    const bool overlaps = kIsNarrow<Stored> && j > 0;
    store(overlaps ? hn::Zero(Tag<T>()) : load_first(from + j, columns - j), to + j);
    if (overlaps) store(load(from + columns - kLanes<T>), to + columns - kLanes<T>);
  }
}

// The source's columns are contiguous, and `from_stride` apart.
template <typename Stored, typename T = Wide<Stored>>
void copy_columns(const Stored* from, int64_t from_stride, int64_t rows, int64_t columns, T* to, int64_t to_stride) {
  constexpr int kSide = kLanes<T>;
  for (int64_t j = 0; j < columns; j += kSide) {
    for (int64_t i = 0; i < rows; i += kSide) {
      const Stored* corner = from + j * from_stride + i;
      Vec<T> square[kSide];
      if (i + kSide <= rows && j + kSide <= columns) {
        CANTER_UNROLL
        for (int v = 0; v < kSide; ++v) square[v] = load(corner + v * from_stride);
        transpose<T>(square);
        CANTER_UNROLL
        for (int v = 0; v < kSide; ++v) store(square[v], to + (i + v) * to_stride + j);
        continue;
      }
      const int64_t height = std::min<int64_t>(kSide, rows - i);
      Vec<T> edge[kSide];
      for (int v = 0; v < kSide; ++v)
        edge[v] = j + v < columns ? load_first(corner + v * from_stride, height) : hn::Zero(Tag<T>());
      transpose<T>(edge);
      for (int v = 0; v < height; ++v) store(edge[v], to + (i + v) * to_stride + j);
    }
  }
}

template <typename Stored, typename T = Wide<Stored>>
void copy_from(const MatrixView& view, T* to, int64_t to_stride) {
  const auto* from = reinterpret_cast<const Stored*>(view.data);
  if (view.column_stride == 1) return copy_rows(from, view.row_stride, view.rows, view.columns, to, to_stride);
  if (view.row_stride == 1 && view.rows > 2)
    return copy_columns(from, view.column_stride, view.rows, view.columns, to, to_stride);
  for (int64_t i = 0; i < view.rows; ++i) {
    for (int64_t j = 0; j < view.columns; j += kLanes<T>) {
      Stored lanes[kLanes<T>] = {};
      for (int64_t v = 0; v < std::min<int64_t>(kLanes<T>, view.columns - j); ++v)
        lanes[v] = from[i * view.row_stride + (j + v) * view.column_stride];
      store(load(lanes), to + i * to_stride + j);
    }
  }
}

// Multiplies the complex numbers of a row, which is filled up to whole vectors, by i and by `sign`.
template <typename T>
HWY_INLINE void times_i(const T* from, T sign, int64_t count, T* to) {
#if HWY_TARGET == HWY_SCALAR
  for (int64_t j = 0; j < count; ++j) to[j] = j % 2 == 0 ? -sign * from[j + 1] : sign * from[j - 1];
#else
  const Vec<T> signs = hn::OddEven(hn::Set(Tag<T>(), sign), hn::Set(Tag<T>(), -sign));
  for (int64_t j = 0; j < count; j += kLanes<T>) store(hn::Mul(signs, hn::Reverse2(Tag<T>(), load(from + j))), to + j);
#endif
}

// All the rows that are as stored come first, so that none is read back while its parts are still being written.
template <typename T>
void copy_from_complex(const MatrixView& view, T* to, int64_t to_stride) {
  const auto* from = reinterpret_cast<const T*>(view.data);
  if (view.column_stride == 1) {
    copy_rows(from, 2 * view.row_stride, view.rows / 2, view.columns, to, 2 * to_stride);
  } else {
    for (int64_t i = 0; i < view.rows; i += 2) {
      store(hn::Zero(Tag<T>()), to + i * to_stride + (view.columns - 1) / kLanes<T> * kLanes<T>);
      for (int64_t j = 0; j < view.columns; j += 2)
        std::memcpy(to + i * to_stride + j, from + i * view.row_stride + j * view.column_stride, 2 * sizeof(T));
    }
  }
  for (int64_t i = 0; i < view.rows; i += 2) times_i<T>(to + i * to_stride, 1, view.columns, to + (i + 1) * to_stride);
}

void copy_from_blocks(const MatrixView& view, float* to, int64_t to_stride) {
  const RunDecoder decode(kIsa, view.encoding);
  if (view.column_stride == 1 && view.columns > 1) {
    for (int64_t i = 0; i < view.rows; ++i, to += to_stride) {
      decode(view.data, view.first + i * view.row_stride, view.columns, to);
      std::fill(to + view.columns, to + round_up(view.columns, kLanes<float>), 0.0F);
    }
    return;
  }
  // Runs down a few columns at a time are decoded into a tile, and that is transposed.
  constexpr int64_t kTileHeight = 256;
  const int64_t run = view.row_stride == 1 ? kTileHeight : 1;
  alignas(kCacheLine) float tile[kLanes<float> * kTileHeight];
  for (int64_t j = 0; j < view.columns; j += kLanes<float>) {
    for (int64_t i = 0; i < view.rows; i += run) {
      const MatrixView part =
          view.block(i, j, std::min(run, view.rows - i), std::min<int64_t>(kLanes<float>, view.columns - j));
      for (int64_t v = 0; v < part.columns; ++v)
        decode(part.data, part.first + v * part.column_stride, part.rows, tile + v * kTileHeight);
      copy_columns(tile, kTileHeight, part.rows, part.columns, to + i * to_stride + j, to_stride);
    }
  }
}

template <typename T>
void copy(const MatrixView& from, std::byte* bytes, int64_t row_stride) {
  T* to = reinterpret_cast<T*>(bytes);
  if constexpr (std::is_same_v<T, float>) {
    if (from.encoding != Encoding::kDense) return copy_from_blocks(from, to, row_stride);
    if (from.type == ElementType::kI8) return copy_from<int8_t>(from, to, row_stride);
    if (from.type == ElementType::kBF16) return copy_from<Bf16>(from, to, row_stride);
    if (from.type == ElementType::kF16) return copy_from<F16>(from, to, row_stride);
  }
  if constexpr (std::is_floating_point_v<T>) {
    if (is_complex(from.type)) return copy_from_complex(from, to, row_stride);
  }
  copy_from<T>(from, to, row_stride);
}

// Contiguous rows are packed this many at a time into all panels, so that the source is read nearly in order.
// From 8 to 32 are within 2%.
constexpr int64_t kRowsPerSweep = 16;

template <typename T>
void pack(const MatrixView& from, std::byte* packed, int64_t depth, int64_t row) {
  const int64_t sweep = from.column_stride == 1 && from.columns > kPanelColumns<T> ? kRowsPerSweep : from.rows;
  for (int64_t i = 0; i < from.rows; i += sweep) {
    for (int64_t j = 0; j < from.columns; j += kPanelColumns<T>) {
      const int64_t columns = std::min(kPanelColumns<T>, from.columns - j), width = round_up(columns, kLanes<T>);
      copy<T>(from.block(i, j, std::min(sweep, from.rows - i), columns),
              packed + (j * depth + (row + i) * width) * sizeof(T), width);
    }
  }
}

template <typename T>
void add_parts(const std::byte* first, int64_t parts, int64_t part_stride, int64_t count, std::byte* bytes) {
  T* sum = reinterpret_cast<T*>(bytes);
  for (int64_t i = 0; i < count; i += kLanes<T>) {
    const int64_t lanes = std::min<int64_t>(kLanes<T>, count - i);
    Vec<T> total = load_first(sum + i, lanes);
    for (int64_t part = 0; part < parts; ++part)
      total = hn::Add(total, load_first(reinterpret_cast<const T*>(first) + part * part_stride + i, lanes));
    store_first(total, sum + i, lanes);
  }
}

// The last row comes first, since in substitution it is the one that is corrected, and then the oldest.
template <typename T>
void combine_rows(const std::byte* first, const void* factor_bytes, int64_t count, double divisor, int64_t width,
                  std::byte* row) {
  const Tag<T> d;
  const T* const factors = static_cast<const T*>(factor_bytes);
  for (int64_t j = 0; j < width; j += kLanes<T>) {
    const T* const from = reinterpret_cast<const T*>(first) + j;
    Vec<T> sum = hn::Mul(hn::Set(d, factors[count - 1]), load(from + (count - 1) * width));
    for (int64_t p = 0; p + 1 < count; ++p) sum = hn::MulAdd(hn::Set(d, factors[p]), load(from + p * width), sum);
    store(divisor == 1 ? sum : hn::Div(sum, hn::Set(d, static_cast<T>(divisor))), reinterpret_cast<T*>(row) + j);
  }
}

template <typename T>
void turn_row(std::byte* row, int sign, int64_t width) {
  times_i<T>(reinterpret_cast<T*>(row), sign, width, reinterpret_cast<T*>(row) + width);
}

template <typename T>
constexpr Microkernel kMicrokernel = [] {
  Microkernel kernel{sizeof(T), kLanes<T>, kPanelColumns<T>, &multiply<T>, &pack<T>, &copy<T>, &add_parts<T>};
  if constexpr (std::is_floating_point_v<T>) {
    kernel.combine_rows = &combine_rows<T>;
    kernel.turn_row = &turn_row<T>;
  }
  return kernel;
}();

const Microkernel& microkernel(ElementType type) {
  if (is_integer(type)) return kMicrokernel<uint32_t>;
  return type == ElementType::kF64 ? kMicrokernel<double> : kMicrokernel<float>;
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

Upcoming Upcoming::of(const MatrixView& matrix) {
  const MatrixView view = matrix.column_stride == 1 ? matrix : matrix.transposed();
  if (view.column_stride != 1) return {};
  if (view.encoding != Encoding::kDense) {
    const auto bytes = [&](int64_t elements) { return bytes_before(view.encoding, elements); };
    const int64_t block = info(view.encoding).block_elements;
    return {view.data + bytes(view.first), view.rows, bytes(view.columns + block - 1), bytes(view.row_stride)};
  }
  if (is_complex(view.type))
    return {view.data, view.rows / 2, view.columns / 2 * byte_width(view.type),
            view.row_stride * byte_width(view.type)};
  return {view.data, view.rows, view.columns * byte_width(view.type), view.row_stride * byte_width(view.type)};
}

const Microkernel& Microkernel::get(Isa isa, ElementType type) { return CANTER_FOR_ISA(isa, microkernel)(type); }

}  // namespace canter::cpu
#endif
