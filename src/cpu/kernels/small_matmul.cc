#include "cpu/kernels/small_matmul.h"

#include "base/shape.h"
#include "cpu/kernels/lane_targets.h"
#include "cpu/kernels/matmul_operand.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/small_matmul.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

// The tile of kRows rows from `row`. Its vectors start at `columns`. With one vector, B may be narrower than that.
template <typename T, int kRows, int kVectors>
HWY_INLINE void multiply_tile(const SmallMatmul::Operands& x, int64_t row, const int64_t* columns) {
  const Tag<T> d;
  const T* a = reinterpret_cast<const T*>(x.a) + row * x.a_row_stride;
  const T* b = reinterpret_cast<const T*>(x.b);
  Vec<T> sums[kRows][kVectors];
  CANTER_UNROLL
  for (int i = 0; i < kRows * kVectors; ++i) sums[i / kVectors][i % kVectors] = hn::Zero(d);
  for (int64_t p = 0; p < x.k; ++p, a += x.a_k_stride, b += x.b_k_stride) {
    Vec<T> b_row[kVectors];
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) b_row[v] = kVectors == 1 ? load_first(b, x.n) : load(b + columns[v]);
    CANTER_UNROLL
    for (int i = 0; i < kRows; ++i) {
      const Vec<T> element = hn::Set(d, a[i * x.a_row_stride]);
      CANTER_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[i][v] = mul_add<T>(element, b_row[v], sums[i][v]);
    }
  }
  // A narrow row spills into the next ones, which are written later.
  T* c = reinterpret_cast<T*>(x.c) + row * x.n;
  CANTER_UNROLL
  for (int i = 0; i < kRows; ++i, c += x.n) {
    if (kVectors == 1 && reinterpret_cast<const T*>(x.c_end) - c < kLanes<T>) {
      store_first(sums[i][0], c, x.n);
      continue;
    }
    CANTER_UNROLL
    for (int v = 0; v < kVectors; ++v) store(sums[i][v], c + columns[v]);
  }
}

template <typename T, int kRows, int kVectors>
void multiply(const SmallMatmul::Operands& operands) {
  const SmallMatmul::Operands x = operands;  // So that no store can change them.
  const int64_t last = std::max<int64_t>(x.n - kLanes<T>, 0);
  for (int64_t row = 0; row < x.m; row += kRows) {
    for (int64_t column = 0; column < x.n; column += kVectors * kLanes<T>) {
      const int64_t columns[] = {std::min(column, last), std::min(column + kLanes<T>, last)};
      multiply_tile<T, kRows, kVectors>(x, std::min(row, x.m - kRows), columns);
    }
  }
}

// The tile that covers the rows in the fewest cycles.
template <typename T, int kVectors, int... kHeights>
SmallMatmul::Routine best_of(int64_t m) {
  constexpr int kSumsInFlight = 8;  // With fewer, a tile waits for its multiply-adds.
  SmallMatmul::Routine best = nullptr;
  int64_t least = INT64_MAX;
  for (const auto& [height, routine] : {std::pair(kHeights, &multiply<T, kHeights, kVectors>)...}) {
    const int64_t cycles = ceil_div(m, height) * (std::max(height * kVectors, kSumsInFlight) + 1);
    if (height <= m && cycles < least) std::tie(best, least) = std::pair(routine, cycles);
  }
  return best;
}

template <typename T>
SmallMatmul::Routine routine_in(int64_t m, int64_t n) {
  return n <= kLanes<T> ? best_of<T, 1, 1, 2, 3, 4, 7, 8>(m) : best_of<T, 2, 1, 2, 4, 6>(m);
}

SmallMatmul::Routine routine_for(ElementType type, int64_t m, int64_t n) {
  return is_integer(type)            ? routine_in<uint32_t>(m, n)
         : type == ElementType::kF64 ? routine_in<double>(m, n)
                                     : routine_in<float>(m, n);
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {

namespace {

// Such a B stays in the L1 cache.
constexpr int64_t kMaxSide = 64;
// More rows repay the blocked loops, unless B is so small that writing C is most of the work.
constexpr int64_t kMaxRows = 64, kTinyElements = 256;
// Work is counted in multiply-adds of vectors, as for BlockedMatmul. Starting on a matrix takes about as long as 60.
constexpr int64_t kMinStepsToShare = 30'000, kStepsPerTask = 10'000, kStepsPerMatrix = 60;
// A whole number of most tiles, whose copy of A stays in the L1 cache.
constexpr int64_t kRowMultiple = 24, kMaxCopiedElements = 4096;

}  // namespace

std::optional<SmallMatmul> SmallMatmul::plan(Isa isa, const MatmulShape& shape) {
  if (shape.n > kMaxSide || shape.k > kMaxSide || (shape.m > kMaxRows && shape.n * shape.k > kTinyElements))
    return std::nullopt;
  if (is_complex(shape.b_type) && shape.a_k_stride != 1) return std::nullopt;
  return SmallMatmul(isa, shape);
}

SmallMatmul::SmallMatmul(Isa isa, const MatmulShape& shape)
    : microkernel_(&Microkernel::get(isa, shape.type)),
      shape_(shape),
      batches_(batch_count(shape)),
      copies_a_(shape.a_type != shape.type),
      copies_b_(shape.b_type != shape.type || shape.b_column_stride != 1) {
  const Microkernel& microkernel = *microkernel_;
  const int64_t row_steps = (shape.k + 1) * ceil_div(shape.n, microkernel.lanes);
  const int64_t most_rows =
      std::min(kStepsPerTask / row_steps, copies_a_ ? kMaxCopiedElements / microkernel.padded(shape.k) : INT64_MAX);
  task_rows_ = std::min(shape.m, round_up(std::max(most_rows, kMaxRows), kRowMultiple));
  const int64_t task_steps = task_rows_ * row_steps + kStepsPerMatrix;
  task_batches_ = task_rows_ < shape.m ? 1 : ceil_div(kStepsPerTask, task_steps);
  is_worth_sharing_ = batches_ * ceil_div(shape.m, task_rows_) >= ceil_div(kMinStepsToShare, task_steps);
  for_task_rows_ = CANTER_FOR_ISA(isa, routine_for)(shape.type, task_rows_, shape.n);
  for_last_rows_ = CANTER_FOR_ISA(isa, routine_for)(shape.type, (shape.m - 1) % task_rows_ + 1, shape.n);
  a_offset_ = copies_b_ ? round_up(microkernel.packed_bytes(shape.k, shape.n), kCacheLine) : 0;
  scratch_.per_worker =
      a_offset_ + (copies_a_ ? round_up(microkernel.packed_bytes(task_rows_, shape.k), kCacheLine) : 0);
}

// A dense matrix is widened as one row, since the end of each row of narrow numbers takes as long as many vectors.
int64_t SmallMatmul::copy(const MatrixView& from, std::byte* to) const {
  const bool is_one_run = from.column_stride == 1 && from.row_stride == from.columns && !is_complex(from.type);
  const int64_t stride = is_one_run ? from.columns : microkernel_->padded(from.columns);
  microkernel_->copy(is_one_run ? from.block(0, 0, 1, from.rows * from.columns) : from, to, stride);
  return stride;
}

void SmallMatmul::run_task(const void* a, const void* b, std::byte* c, Range batches, Range rows, std::byte* scratch,
                           const Epilogue& epilogue) const {
  const int64_t row_bytes = shape_.n * microkernel_->bytes;
  const Range all{batches.begin * shape_.m + rows.begin, (batches.end - 1) * shape_.m + rows.end};
  const Routine routine = rows.end == shape_.m ? for_last_rows_ : for_task_rows_;
  Operands x{.a = scratch + a_offset_,
             .b = scratch,
             .c = c + all.begin * row_bytes,
             .c_end = c + all.end * row_bytes,
             .m = rows.size(),
             .n = shape_.n,
             .k = shape_.k,
             .a_row_stride = shape_.a_row_stride,
             .a_k_stride = copies_a_ ? 1 : shape_.a_k_stride,
             .b_k_stride = shape_.b_k_stride};
  for (int64_t batch = batches.begin; batch < batches.end; ++batch, x.c += shape_.m * row_bytes) {
    if (copies_a_) {
      x.a_row_stride =
          copy(a_matrix(shape_, a, batch).block(rows.begin, 0, rows.size(), shape_.k), scratch + a_offset_);
    } else {
      const int64_t first =
          batch_offset(shape_, &MatmulShape::Batch::a_stride, batch) + rows.begin * shape_.a_row_stride;
      x.a = static_cast<const std::byte*>(a) + first * microkernel_->bytes;
    }
    if (copies_b_) {
      x.b_k_stride = copy(b_matrix(shape_, b, batch), scratch);
    } else {
      x.b = static_cast<const std::byte*>(b) +
            batch_offset(shape_, &MatmulShape::Batch::b_stride, batch) * microkernel_->bytes;
    }
    routine(x);
  }
  if (epilogue) epilogue(all, {0, shape_.n});
}

void SmallMatmul::run(const void* a, const void* b, std::byte* c, const Workspace& workspace,
                      const Epilogue& epilogue) const {
  if (batches_ <= task_batches_ && task_rows_ == shape_.m)
    return run_task(a, b, c, {0, batches_}, {0, shape_.m}, workspace.scratch, epilogue);
  const int64_t row_blocks = ceil_div(shape_.m, task_rows_);
  workspace.parallel_if(is_worth_sharing_)
      .parallel_for(ceil_div(batches_, task_batches_) * row_blocks, [&](int64_t task, int worker) {
        const int64_t batch = task / row_blocks * task_batches_, row = task % row_blocks * task_rows_;
        run_task(a, b, c, {batch, std::min(batches_, batch + task_batches_)},
                 {row, std::min(shape_.m, row + task_rows_)}, workspace.worker_scratch(scratch_, worker), epilogue);
      });
}

}  // namespace canter::cpu
#endif
