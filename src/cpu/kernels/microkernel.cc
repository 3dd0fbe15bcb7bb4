#include "cpu/kernels/microkernel.h"

#include "base/shape.h"
#include "cpu/kernels/blocks.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/microkernel.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/microkernel-inl.h"
#include "cpu/kernels/neon_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

#if CANTER_IS_NEON
template <typename T>
using PlainProduct = ProductByLanes<MultiplyAdd<T>>;
#else
template <typename T>
struct PlainProduct {
  using Word = T;
  static HWY_INLINE Vec<T> add(Vec<T> a, Vec<T> b, Vec<T> sum) { return mul_add<T>(a, b, sum); }
};
#endif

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
    decode(view.data, view.first, view.columns, view.rows, view.row_stride, to, to_stride);
    for (int64_t i = 0; i < view.rows; ++i, to += to_stride)
      std::fill(to + view.columns, to + round_up(view.columns, kLanes<float>), 0.0F);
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
      decode(part.data, part.first, part.rows, part.columns, part.column_stride, tile, kTileHeight);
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
  Microkernel kernel{
      .bytes = sizeof(T),
      .lanes = kLanes<T>,
      .panel_columns = kPanelColumns<T>,
      .multiply = &multiply<PlainProduct<T>>,
      .pack = &pack<T, 1, &copy<T>>,
      .copy = &copy<T>,
      .copy_down = &copy<T>,
      .add_parts = &add_parts<T>,
  };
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

Upcoming Microkernel::upcoming(const Panels& b, int64_t depth, int64_t columns) const {
  const int64_t width = std::min(padded(columns), panel_columns);
  return {b.data + b.first_row * width * bytes, std::max<int64_t>(1, columns / panel_columns), depth * width * bytes,
          b.panel_stride * bytes};
}

const Microkernel& Microkernel::get(Isa isa, ElementType type) { return CANTER_FOR_ISA(isa, microkernel)(type); }

}  // namespace canter::cpu
#endif
