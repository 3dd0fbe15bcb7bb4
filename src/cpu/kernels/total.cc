#include "cpu/kernels/total.h"

#include <cstring>

#include "cpu/kernels/finite.h"
#include "cpu/kernels/matmul_operand.h"

namespace canter::cpu {
namespace {

// The columns of X for one task: whole blocks of a matmul's rows, and for plain sums a page of each row.
constexpr int64_t kProductColumns = 384, kSumBytes = 4096;

}  // namespace

TotalKernel::TotalKernel(Isa isa, ElementType type, int64_t batch_rows, int64_t columns)
    : microkernel_(&Microkernel::get(isa, type)), shape_{.type = type, .m = columns, .n = 1, .k = batch_rows} {}

TotalKernel::TotalKernel(Isa isa, const MatmulShape& shape, int64_t stripe_rows)
    : microkernel_(&Microkernel::get(isa, shape.type)), shape_(shape), stripe_rows_(stripe_rows) {
  MatmulShape stripe = shape;
  stripe.batch.clear();
  stripe.k = stripe_rows;
  whole_.emplace(isa, stripe);
  stripe.k = shape.k % stripe_rows;
  last_ = stripe.k > 0 ? MatmulKernel(isa, stripe) : *whole_;
  scratch_ = {whole_->packed_b_bytes(), std::max(whole_->rows_scratch_bytes(), last_->rows_scratch_bytes())};
}

MatrixView TotalKernel::factors(const void* b, Range rows) const {
  return b_matrix(shape_, b, rows.begin / shape_.k).block(rows.begin % shape_.k, 0, rows.size(), shape_.n);
}

bool TotalKernel::ignores_zeros(const void* b, Range rows) const {
  return !whole_ || largest_magnitude(factors(b, rows)) < INFINITY;
}

void TotalKernel::add_rows(const std::byte* x, int64_t rows, std::byte* totals, const Workspace& workspace) const {
  // So many rows are read side by side, which is about as many as prefetchers follow.
  constexpr int64_t kRowsAtOnce = 16;
  const int64_t bytes = microkernel_->bytes, width = kSumBytes / bytes;
  workspace.parallel_for(ceil_div(shape_.m, width), [&](int64_t task, int) {
    const int64_t count = std::min(width, shape_.m - task * width);
    alignas(kCacheLine) std::byte sums[kSumBytes] = {};
    for (int64_t row = 0; row < rows; row += kRowsAtOnce)
      microkernel_->add_parts(x + (row * shape_.m + task * width) * bytes, std::min(kRowsAtOnce, rows - row), shape_.m,
                              count, sums);
    microkernel_->add_parts(sums, 1, 0, count, totals + task * kSumBytes);
  });
}

void TotalKernel::add(const void* x, const void* b, void* totals, Range rows, Range columns,
                      const Workspace& workspace) const {
  const int64_t batch_bytes = shape_.m * shape_.n * microkernel_->bytes;
  auto* const own = static_cast<std::byte*>(totals) + rows.begin / shape_.k * batch_bytes;
  if (rows.begin % shape_.k == 0) std::memset(own, 0, batch_bytes);
  const auto* const stripe = reinterpret_cast<const std::byte*>(reinterpret_cast<uintptr_t>(x) +
                                                                rows.begin * shape_.m * byte_width(shape_.a_type));
  if (!whole_) return add_rows(stripe, rows.size(), own, workspace);

  const MatmulKernel& kernel = rows.size() == stripe_rows_ ? *whole_ : *last_;
  kernel.pack_b(factors(b, rows).data, workspace.scratch, workspace.pool);
  columns.end = std::min(columns.end, shape_.m);
  const int64_t share = workspace.threads() == 1 ? columns.size() : kProductColumns;
  workspace.parallel_for(ceil_div(columns.size(), share), [&](int64_t task, int worker) {
    const int64_t first = columns.begin + task * share;
    kernel.run_rows(stripe, workspace.scratch, own,
                    {.rows = {first, std::min(columns.end, first + share)}, .adds = true},
                    workspace.worker_scratch(scratch_, worker));
  });
}

}  // namespace canter::cpu
