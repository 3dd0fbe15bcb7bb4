#include "cpu/kernels/matvec.h"

#include "base/shape.h"
#include "cpu/kernels/matmul_operand.h"
#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/matvec.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// Prefetching this far ahead makes several vectors times a matrix in DRAM 1.5 to 2.7 times as fast, and costs a matrix
// in the L2 cache 5 to 20%.
constexpr int64_t kPrefetchBytes = 8192;

// The distance, in elements, to what is fetched while a group of lines of the matrix is read: whole groups ahead.
template <typename Stored>
int64_t prefetch_distance(int64_t group, int64_t length, int64_t stride) {
  return ceil_div(kPrefetchBytes, group * length * sizeof(Stored)) * group * stride;
}

// Keeps the prefetches for a group of lines within the operand. Each one of a page that is not there walks the page
// tables, which in a virtual machine takes longer than a small matrix does.
template <typename Stored>
HWY_INLINE int64_t within(int64_t ahead, const Stored* group_end, const std::byte* end) {
  return std::min<int64_t>(ahead, reinterpret_cast<const Stored*>(end) - group_end);
}

// Whether to prefetch at element `i` of a line of the matrix: once for each line of the cache.
template <typename Stored>
HWY_INLINE bool is_time_to_fetch(int64_t i) {
  return kLanes<Wide<Stored>> * sizeof(Stored) >= kCacheLine || i * sizeof(Stored) % kCacheLine == 0;
}

// Adds kGroup rows of the matrix, each scaled by an element of each vector, to the sums.
template <typename Stored, int kVectors, int kGroup, typename T = Wide<Stored>>
HWY_INLINE void add_row_group(const T* vectors, int64_t vector_stride, const Stored* rows, int64_t row_stride,
                              int64_t columns, int64_t ahead, T* HWY_RESTRICT sums, int64_t sum_stride) {
  const Tag<T> d;
  const auto step = [&](int64_t j, auto ragged) HWY_ATTR {
    if (is_time_to_fetch<Stored>(j)) {
      CANTER_UNROLL
      for (int p = 0; p < kGroup; ++p) __builtin_prefetch(rows + p * row_stride + j + ahead);
    }
    Vec<T> totals[kVectors];
    CANTER_UNROLL
    for (int p = 0; p < kGroup; ++p) {
      const Stored* from = rows + p * row_stride + j;
      const Vec<T> row = ragged ? load_first(from, columns - j) : load(from);
      CANTER_UNROLL
      for (int i = 0; i < kVectors; ++i) {
        const Vec<T> scale = hn::Set(d, vectors[i * vector_stride + p]);
        totals[i] = p == 0 ? hn::Mul(scale, row) : mul_add<T>(scale, row, totals[i]);
      }
    }
    CANTER_UNROLL
    for (int i = 0; i < kVectors; ++i)
      store(hn::Add(load(sums + i * sum_stride + j), totals[i]), sums + i * sum_stride + j);
  };
  int64_t j = 0;
  for (; j + kLanes<T> <= columns; j += kLanes<T>) step(j, std::false_type());
  if (j < columns) step(j, std::true_type());
}

// For one vector, and contiguous rows so short that their sums stay in kRegisters registers.
template <typename T, int kRegisters>
void add_short_rows(const std::byte* vector_bytes, int64_t, const MatrixView& matrix, std::byte* sum_bytes, int64_t,
                    const std::byte* end) {
  constexpr int kChains = 8 / kRegisters, kWhole = (kRegisters - 1) * kLanes<T>;
  const Tag<T> d;
  const auto* vector = reinterpret_cast<const T*>(vector_bytes);
  const auto* rows = reinterpret_cast<const T*>(matrix.data);
  const int64_t depth = matrix.rows, columns = matrix.columns, stride = matrix.row_stride;
  const int64_t far = prefetch_distance<T>(kChains, columns, stride);
  Vec<T> totals[kChains][kRegisters];
  for (auto& chain : totals) std::ranges::fill(chain, hn::Zero(d));
  const auto add_row = [&](int64_t p, int64_t ahead, Vec<T>* chain) HWY_ATTR {
    const T* row = rows + p * stride;
    const Vec<T> scale = hn::Set(d, vector[p]);
    CANTER_UNROLL
    for (int r = 0; r < kRegisters; ++r) {
      const int j = r * kLanes<T>;
      if (is_time_to_fetch<T>(j)) __builtin_prefetch(row + j + ahead);
      chain[r] = mul_add<T>(scale, j < kWhole ? load(row + j) : load_first(row + j, columns - j), chain[r]);
    }
  };
  int64_t p = 0;
  for (; p + kChains <= depth; p += kChains) {
    const int64_t ahead = within(far, rows + (p + kChains - 1) * stride + columns, end);
    CANTER_UNROLL
    for (int c = 0; c < kChains; ++c) add_row(p + c, ahead, totals[c]);
  }
  for (; p < depth; ++p) add_row(p, 0, totals[0]);
  CANTER_UNROLL
  for (int r = 0; r < kRegisters; ++r) {
    T* sums = reinterpret_cast<T*>(sum_bytes) + r * kLanes<T>;
    Vec<T> sum = load(sums);
    CANTER_UNROLL
    for (int c = 0; c < kChains; ++c) sum = hn::Add(sum, totals[c][r]);
    store(sum, sums);
  }
}

// For a matrix with contiguous rows.
template <typename Stored, int kVectors, typename T = Wide<Stored>>
void add_rows(const std::byte* vector_bytes, int64_t vector_stride, const MatrixView& matrix, std::byte* sum_bytes,
              int64_t sum_stride, const std::byte* end) {
  if constexpr (kVectors == 1 && !kIsNarrow<Stored> && kHasQuickTails) {
    static constexpr Matvec::Routine kShort[] = {&add_short_rows<T, 1>, &add_short_rows<T, 2>, &add_short_rows<T, 3>,
                                                 &add_short_rows<T, 4>};
    if (matrix.columns <= 4 * kLanes<T>)
      return kShort[(matrix.columns - 1) / kLanes<T>](vector_bytes, vector_stride, matrix, sum_bytes, sum_stride, end);
  }
  constexpr int kGroup = kVectors == 1 ? 8 : 4;
  const auto* vectors = reinterpret_cast<const T*>(vector_bytes);
  const auto* rows = reinterpret_cast<const Stored*>(matrix.data);
  auto* sums = reinterpret_cast<T*>(sum_bytes);
  const int64_t depth = matrix.rows, columns = matrix.columns, stride = matrix.row_stride;
  const int64_t ahead = prefetch_distance<Stored>(kGroup, columns, stride);
  int64_t p = 0;
  for (; p + kGroup <= depth; p += kGroup)
    add_row_group<Stored, kVectors, kGroup>(vectors + p, vector_stride, rows + p * stride, stride, columns,
                                            within(ahead, rows + (p + kGroup - 1) * stride + columns, end), sums,
                                            sum_stride);
  for (; p < depth; ++p)
    add_row_group<Stored, kVectors, 1>(vectors + p, vector_stride, rows + p * stride, stride, columns, 0, sums,
                                       sum_stride);
}

// Lane v of the result is the sum of the lanes of totals[v], for kCount = kLanes.
template <typename T, int kCount>
HWY_INLINE Vec<T> sum_each(const Vec<T>* totals) {
  if constexpr (kCount == 1) {
    return totals[0];
  } else {
    Vec<T> even, odd;
    deal<T>(sum_each<T, kCount / 2>(totals), sum_each<T, kCount / 2>(totals + kCount / 2), even, odd);
    return hn::Add(even, odd);
  }
}

// For a matrix with contiguous columns. Short ones have their kRegisters known, which takes the inner loop away.
template <typename Stored, int kVectors, int kRegisters = 0, typename T = Wide<Stored>>
void dot_columns(const std::byte* vector_bytes, int64_t vector_stride, const MatrixView& matrix, std::byte* sum_bytes,
                 int64_t sum_stride, const std::byte* end) {
  const int64_t depth = matrix.rows, columns = matrix.columns, stride = matrix.column_stride;
  if constexpr (kVectors == 1 && kRegisters == 0 && sizeof(Stored) > 2 && kHasQuickTails) {
    static constexpr Matvec::Routine kShort[] = {&dot_columns<T, 1, 1>, &dot_columns<T, 1, 2>, &dot_columns<T, 1, 3>,
                                                 &dot_columns<T, 1, 4>};
    if (depth <= 4 * kLanes<T>)
      return kShort[(depth - 1) / kLanes<T>](vector_bytes, vector_stride, matrix, sum_bytes, sum_stride, end);
  }
  constexpr int kGroup = std::min(kVectors <= 2 || kVectorRegisters == 32 ? 4 : 2, kLanes<T>),
                kGroups = kLanes<T> / kGroup;
  const auto* vectors = reinterpret_cast<const T*>(vector_bytes);
  const auto* next = reinterpret_cast<const Stored*>(matrix.data);
  const Stored* const last = next + (columns - 1) * stride;
  const int64_t far = prefetch_distance<Stored>(kGroup, depth, stride);
  // The last register of a column is always loaded under a mask.
  const int64_t whole = (kRegisters > 0 ? kRegisters - 1 : (depth - 1) / kLanes<T>)*kLanes<T>;
  for (int64_t first = 0; first < columns; first += kLanes<T>) {
    Vec<T> folded[kVectors][kGroups];
    for (int group = 0; group < kGroups; ++group) {
      const Stored* column[kGroup];
      Vec<T> totals[kVectors][kGroup];
      CANTER_UNROLL
      for (int g = 0; g < kGroup; ++g, next += stride) {
        column[g] = std::min(next, last);  // The last one stands in for those past the end.
        CANTER_UNROLL
        for (int i = 0; i < kVectors; ++i) totals[i][g] = hn::Zero(Tag<T>());
      }
      const int64_t ahead = within(far, column[kGroup - 1] + depth, end);
      const auto step = [&](int64_t p, auto masked) HWY_ATTR {
        if (is_time_to_fetch<Stored>(p)) {
          CANTER_UNROLL
          for (int g = 0; g < kGroup; ++g) __builtin_prefetch(column[g] + p + ahead);
        }
        CANTER_UNROLL
        for (int g = 0; g < kGroup; ++g) {
          const Vec<T> part = masked ? load_first(column[g] + p, depth - p) : load(column[g] + p);
          CANTER_UNROLL
          for (int i = 0; i < kVectors; ++i)
            totals[i][g] = mul_add<T>(load(vectors + i * vector_stride + p), part, totals[i][g]);
        }
      };
      if (kRegisters > 0 || first + group * kGroup < columns) {
        for (int64_t p = 0; p < whole; p += kLanes<T>) step(p, std::false_type());
        step(whole, std::true_type());
      }
      CANTER_UNROLL
      for (int i = 0; i < kVectors; ++i) folded[i][group] = sum_each<T, kGroup>(totals[i]);
    }
    CANTER_UNROLL
    for (int i = 0; i < kVectors; ++i) {
      T* sums = reinterpret_cast<T*>(sum_bytes) + i * sum_stride + first;
      store(hn::Add(load(sums), sum_each<T, kGroups>(folded[i])), sums);
    }
  }
}

template <typename Stored, int kVectors = Matvec::kMaxVectors>
Matvec::Routine routine_for(int64_t vectors, bool contiguous_rows) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return routine_for<Stored, kVectors - 1>(vectors, contiguous_rows);
  }
  return contiguous_rows ? &add_rows<Stored, kVectors> : &dot_columns<Stored, kVectors>;
}

Matvec::Routine matvec_routine(ElementType matrix_type, int64_t vectors, bool contiguous_rows) {
  switch (matrix_type) {
    case ElementType::kI8: return routine_for<int8_t>(vectors, contiguous_rows);
    case ElementType::kBF16: return routine_for<Bf16>(vectors, contiguous_rows);
    case ElementType::kF16: return routine_for<F16>(vectors, contiguous_rows);
    case ElementType::kF32: return routine_for<float>(vectors, contiguous_rows);
    case ElementType::kI32:
    case ElementType::kU32: return routine_for<uint32_t>(vectors, contiguous_rows);
    default: return routine_for<double>(vectors, contiguous_rows);
  }
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {
namespace {

// The sums of a task and its stretch of the vectors each take at most this much of the L1 cache.
constexpr int64_t kResidentBytes = 16 << 10;
// How much of the matrix a task should read: from 64 to 512 KiB are alike, as long as there are two tasks.
constexpr int64_t kTaskBytes = 128 << 10;
// About 2 us from the L2 cache. Sharing 100 KB gained nothing.
constexpr int64_t kMinBytesToShare = 192 << 10;
// A part of fewer rows would spend a noticeable share of its time on its own sums.
constexpr int64_t kMinPartDepth = 64;
// With this many tasks the depth is left whole, unless it is so long that its sums would lose digits.
constexpr int64_t kEnoughTasks = 64;
// Rows are added to the sums a few at a time. A column is summed in all lanes, and a block at a time.
constexpr int64_t kMaxPartRows = 4096, kMaxPartColumnLength = 65536;

bool has_contiguous_rows(const MatmulShape& shape) {
  return shape.b_column_stride == 1 && (shape.b_k_stride != 1 || shape.n > shape.k);
}

// Whether each contiguous line of B starts and ends with a block.
bool has_whole_blocks(const MatmulShape& shape) {
  const int64_t block = info(shape.b_encoding).block_elements;
  const auto steps_by_blocks = [&](int64_t extent, int64_t stride) { return extent == 1 || stride % block == 0; };
  const bool lines_are_whole = has_contiguous_rows(shape)
                                   ? shape.n % block == 0 && steps_by_blocks(shape.k, shape.b_k_stride)
                                   : shape.k % block == 0 && steps_by_blocks(shape.n, shape.b_column_stride);
  return lines_are_whole && std::ranges::all_of(shape.batch, [&](const MatmulShape::Batch& dim) {
           return steps_by_blocks(dim.extent, dim.b_stride);
         });
}

// Whether A has few rows, and B has contiguous lines that are not too short to fill a good part of a register.
bool streams(const MatmulShape& shape) {
  if (shape.m > Matvec::kMaxVectors) return false;
  if (shape.b_encoding != Encoding::kDense && !has_whole_blocks(shape)) return false;
  const int64_t line = has_contiguous_rows(shape) ? shape.n : shape.b_k_stride == 1 ? shape.k : 0;
  return line > 4 * (shape.m - 1);
}

template <typename T>
void scatter(const std::byte* sums, int64_t count, std::byte* to, int64_t stride) {
  for (int64_t j = 0; j < count; ++j) reinterpret_cast<T*>(to)[j * stride] = reinterpret_cast<const T*>(sums)[j];
}

}  // namespace

std::optional<Matvec> Matvec::plan(Isa isa, const MatmulShape& shape) {
  if (shape.m <= shape.n && streams(shape)) return Matvec(isa, shape, false);
  if (MatmulShape other = transposed(shape); streams(other)) return Matvec(isa, std::move(other), true);
  return std::nullopt;
}

Matvec::Matvec(Isa isa, MatmulShape shape, bool swapped)
    : microkernel_(&Microkernel::get(isa, shape.type)), shape_(std::move(shape)), swapped_(swapped) {
  const bool contiguous_rows = has_contiguous_rows(shape_);
  const bool has_blocks = shape_.b_encoding != Encoding::kDense;
  routine_ = has_blocks ? routine_for_blocks(isa, shape_.m, contiguous_rows)
                        : CANTER_FOR_ISA(isa, matvec_routine)(shape_.b_type, shape_.m, contiguous_rows);
  const int64_t block = info(shape_.b_encoding).block_elements;
  constexpr int64_t kMinByteDepth = 64;  // Two steps of the widest vectors.
  if (shape_.a_type == ElementType::kI8 && shape_.b_type == ElementType::kI8 && shape_.m == 1 && !contiguous_rows &&
      shape_.k >= kMinByteDepth)
    routine_ = routine_for_bytes(isa);

  const int64_t bytes = microkernel_->bytes, resident = kResidentBytes / bytes / shape_.m;
  const int64_t task_elements = kTaskBytes / byte_width(shape_.b_type);
  const auto even_block = [&](int64_t size, int64_t limit) {
    return round_up(ceil_div(size, ceil_div(size, limit)), std::max(block, microkernel_->lanes));
  };
  // A task reads whole lines of the matrix where it can: a range of rows, or a range of columns.
  block_columns_ =
      even_block(shape_.n, contiguous_rows ? resident : std::clamp<int64_t>(task_elements / shape_.k, 1, resident));
  const int64_t batches = batch_count(shape_), tasks = batches * ceil_div(shape_.n, block_columns_);
  const int64_t parts = std::min({shape_.k * std::min(block_columns_, shape_.n) * 2 / task_elements,
                                  shape_.k / kMinPartDepth, kEnoughTasks / tasks});
  const bool large = shape_.n * shape_.k * byte_width(shape_.b_type) >= kMinBytesToShare / batches;
  sums_ = PartialSums(*microkernel_, batches * shape_.m * shape_.n, large ? std::bit_floor<uint64_t>(parts) : 1,
                      ceil_div(shape_.k, contiguous_rows ? kMaxPartRows : kMaxPartColumnLength));
  part_depth_ = round_up(ceil_div(shape_.k, sums_.parts()), block);
  block_depth_ = even_block(part_depth_, resident);

  int64_t span = (shape_.k - 1) * shape_.b_k_stride + (shape_.n - 1) * shape_.b_column_stride + 1;
  for (const MatmulShape::Batch& dim : shape_.batch) span += (dim.extent - 1) * dim.b_stride;
  matrix_bytes_ = has_blocks ? 0 : span * byte_width(shape_.b_type);
  vectors_offset_ = round_up(shape_.m * block_columns_ * bytes, kCacheLine);
  scratch_ = {sums_.scratch_bytes(), vectors_offset_ + round_up(shape_.m * block_depth_ * bytes, kCacheLine)};
}

void Matvec::run_task(const void* vectors, const void* matrix, std::byte* c, int64_t batch, int64_t part,
                      int64_t column, std::byte* scratch) const {
  const MatrixView a = a_matrix(shape_, vectors, batch), b = b_matrix(shape_, matrix, batch);
  const int64_t bytes = microkernel_->bytes, columns = std::min(block_columns_, shape_.n - column);
  std::memset(scratch, 0, vectors_offset_);
  const int64_t end = std::min(shape_.k, (part + 1) * part_depth_);
  for (int64_t p = part * part_depth_; p < end; p += block_depth_) {
    const int64_t depth = std::min(block_depth_, end - p);
    microkernel_->copy(a.block(0, p, shape_.m, depth), scratch + vectors_offset_, block_depth_);
    routine_(scratch + vectors_offset_, block_depth_, b.block(p, column, depth, columns), scratch, block_columns_,
             static_cast<const std::byte*>(matrix) + matrix_bytes_);
  }
  c += batch * shape_.m * shape_.n * bytes;
  for (int64_t i = 0; i < shape_.m; ++i) {
    const std::byte* sums = scratch + i * block_columns_ * bytes;
    if (swapped_ && shape_.m > 1) {
      (bytes == 4 ? scatter<uint32_t> : scatter<uint64_t>)(sums, columns, c + (column * shape_.m + i) * bytes,
                                                           shape_.m);
    } else {
      std::memcpy(c + (i * shape_.n + column) * bytes, sums, columns * bytes);
    }
  }
}

void Matvec::run(const void* a, const void* b, std::byte* c, const Workspace& all) const {
  const int64_t batches = batch_count(shape_), matrix_bytes = shape_.n * shape_.k * byte_width(shape_.b_type);
  const Workspace workspace = all.parallel_if(matrix_bytes >= kMinBytesToShare / batches);
  const int64_t column_blocks = ceil_div(shape_.n, block_columns_), per_batch = column_blocks * sums_.parts();
  const int64_t bundle = std::max<int64_t>(1, kTaskBytes / 4 / matrix_bytes);
  workspace.parallel_for(ceil_div(batches, bundle) * per_batch, [&](int64_t task, int worker) {
    const int64_t first = task / per_batch * bundle, part = task % per_batch / column_blocks;
    for (int64_t batch = first; batch < std::min(batches, first + bundle); ++batch) {
      run_task(swapped_ ? b : a, swapped_ ? a : b, sums_.part(part, c, workspace), batch, part,
               task % column_blocks * block_columns_, workspace.worker_scratch(scratch_, worker));
    }
  });
  sums_.finish(c, workspace);
}

}  // namespace canter::cpu
#endif
