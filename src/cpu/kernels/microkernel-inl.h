// What the microkernels of all types share. Included once for each target, after <hwy/highway.h>.
#if defined(CANTER_MICROKERNEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CANTER_MICROKERNEL_INL_H
#undef CANTER_MICROKERNEL_INL_H
#else
#define CANTER_MICROKERNEL_INL_H
#endif

#include <array>
#include <utility>

#include "base/shape.h"
#include "cpu/kernels/microkernel.h"
#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {

// 24 sums in 32 registers, or 12 in 16, leave room for a row of B and an element of A.
inline constexpr int kTileVectors = kVectorRegisters / 8;
template <typename T>
constexpr int64_t kPanelColumns = kTileVectors * kLanes<T>;

// The steps along the depth between two bursts of prefetches. From 8 to 64 are alike; one burst a tile is 10% slower.
inline constexpr int64_t kStepsPerBurst = 32;

inline constexpr int64_t kMaxKeptPanelBytes = 16 << 10;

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

// Where the operands of a tile begin.
template <typename T, int kRows>
struct TileTerms {
  const std::byte* const (&a)[kRows];
  const T* b;
  int64_t b_stride;
};

// Computes the tile of kRows rows from `row`, and of the panel that starts at `column`, which has kVectors vectors.
template <typename Product, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const BlockMatmul& matmul, int64_t row, int64_t column, Prefetcher& prefetcher) {
  using T = typename Product::Word;
  const Tag<T> d;
  constexpr int kWidth = kVectors * kLanes<T>;
  const int64_t b_stride = matmul.b.row_stride != 0 ? matmul.b.row_stride : kWidth;
  const T* b = reinterpret_cast<const T*>(matmul.b.data) + column / kPanelColumns<T> * matmul.b.panel_stride +
               matmul.b.first_row * b_stride;
  const int64_t c_stride = matmul.c_row_stride;
  T* const c = reinterpret_cast<T*>(matmul.c) + row * c_stride + column;

  const std::byte* a[kRows];
  Vec<T> sums[kRows][kVectors];
  CANTER_UNROLL
  for (int i = 0; i < kRows; ++i) {
    a[i] = matmul.a + matmul.row_offsets[row + i] * sizeof(T);
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      sums[i][v] = hn::Zero(d);
      if (v * sizeof(Vec<T>) % kCacheLine == 0) prefetch_to_l2(c + i * c_stride + v * kLanes<T>);
    }
  }

#if CANTER_IS_NEON
  Product::add_up(matmul, TileTerms<T, kRows>{a, b, b_stride}, prefetcher, sums);
#else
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
        T word;  // Of several elements, it has only their alignment.
        std::memcpy(&word, a[i] + along * sizeof(T), sizeof(T));
        const Vec<T> element = hn::Set(d, word);
        CANTER_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[i][v] = Product::add(element, b_row[v], sums[i][v]);
      }
      b += b_stride;
    } while (++offset != pause);
  }
#endif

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

// Some such tiles, each below the last.
template <typename Product, int kRows, int kVectors>
void multiply_tiles(const BlockMatmul& given, int64_t row, int64_t count, int64_t column, Prefetcher& prefetcher) {
  const BlockMatmul matmul = given;  // No store can change a copy, so what follows from it is worked out once.
  for (int64_t i = 0; i < count; ++i)
    multiply_tile<Product, kRows, kVectors>(matmul, row + i * kRows, column, prefetcher);
}

// The height of the next tile, by the rows that are left. One of one or two rows would wait for B, so the last three
// tiles share evenly.
inline constexpr auto kLastTileRows = [] {
  std::array<uint8_t, 3 * kTileRows + 1> heights{};
  for (int64_t left = 1; left <= 3 * kTileRows; ++left) heights[left] = ceil_div(left, ceil_div(left, kTileRows));
  return heights;
}();

using TileFunction = void (*)(const BlockMatmul&, int64_t, int64_t, int64_t, Prefetcher&);

// By (rows - 1) * kTileVectors + vectors - 1.
template <typename Product, int... kIndex>
constexpr std::array<TileFunction, sizeof...(kIndex)> tile_functions(std::integer_sequence<int, kIndex...>) {
  return {&multiply_tiles<Product, kIndex / kTileVectors + 1, kIndex % kTileVectors + 1>...};
}

// `Product` has the type of a `Word`, and an `add` that adds the products of two vectors of words to a third. On
// NEON it has the whole loop instead, as `add_up`.
template <typename Product>
void multiply(const BlockMatmul& matmul) {
  using T = typename Product::Word;
  static constexpr auto kTiles = tile_functions<Product>(std::make_integer_sequence<int, kTileRows * kTileVectors>());
  Prefetcher prefetcher(matmul.upcoming, ceil_div(matmul.rows, kTileRows) * ceil_div(matmul.columns, kPanelColumns<T>) *
                                             ceil_div(matmul.depth, kStepsPerBurst));
  // A tile of A stays in the L1 cache while the panels pass, unless a panel fits there while the tiles pass.
  const bool keeps_panels =
      matmul.depth * kPanelColumns<T> * sizeof(T) <= kMaxKeptPanelBytes || matmul.columns <= kPanelColumns<T>;
  for (int64_t row = 0, rows = 0, count = 0; row < matmul.rows; row += count * rows) {
    const int64_t left = matmul.rows - row;
    rows = left > 3 * kTileRows ? kTileRows : kLastTileRows[left];
    count = keeps_panels && left > 3 * kTileRows ? (left - 2 * kTileRows - 1) / kTileRows : 1;
    for (int64_t column = 0; column < matmul.columns; column += kPanelColumns<T>) {
      const int64_t vectors = std::min<int64_t>(kTileVectors, ceil_div(matmul.columns - column, kLanes<T>));
      kTiles[(rows - 1) * kTileVectors + vectors - 1](matmul, row, count, column, prefetcher);
    }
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

// Contiguous rows are packed this many at a time into all panels, so that the source is read nearly in order.
// From 8 to 32 are within 2%.
inline constexpr int64_t kRowsPerSweep = 16;

template <typename T, int kGroup, void (*kCopyDown)(const MatrixView&, std::byte*, int64_t)>
void pack(const MatrixView& from, std::byte* packed, int64_t depth, int64_t row) {
  const int64_t sweep = from.column_stride == 1 && from.columns > kPanelColumns<T> ? kRowsPerSweep : from.rows;
  for (int64_t i = 0; i < from.rows; i += sweep) {
    for (int64_t j = 0; j < from.columns; j += kPanelColumns<T>) {
      const int64_t columns = std::min(kPanelColumns<T>, from.columns - j), width = round_up(columns, kLanes<T>);
      kCopyDown(from.block(i, j, std::min(sweep, from.rows - i), columns),
                packed + (j * depth + (row + i / kGroup) * width) * sizeof(T), width);
    }
  }
}

}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
