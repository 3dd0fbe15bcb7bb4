// The blocked LU factorization.
#include "cpu/kernels/linalg.h"
#include "cpu/kernels/panel.h"

namespace canter::cpu {
namespace {

using namespace blocked;

// Each step passes over the rest of the matrix, which should be in a cache.
constexpr int64_t kMaxElements = 1024 * 1024;
// In a taller matrix most of the time goes into turning the columns into rows: 20,000 x 8 took 1.9 times LAPACK's.
constexpr int64_t kMaxRowsPerColumn = 4;

// By which LAPACK picks pivots.
template <typename T>
auto magnitude(T x) {
  if constexpr (kParts<T> == 2)
    return std::abs(x.real()) + std::abs(x.imag());
  else
    return std::abs(x);
}

// Right-looking factorization of one matrix, a block of columns at a time.
template <typename T>
class Lu {
 public:
  Lu(const Microkernel& microkernel, const Shape& a)
      : microkernel_(microkernel),
        rows_(a.dims[a.rank() - 2]),
        columns_(a.dims.back()),
        steps_(std::min(rows_, columns_)),
        block_(std::min(steps_, block_for(steps_))),
        share_(Panel<T>::max_columns(microkernel, block_)) {}

  ScratchSize scratch() const {
    return {Panel<T>::scratch_bytes(microkernel_, block_, rows_),
            Panel<T>::scratch_bytes(microkernel_, block_, share_)};
  }

  // Returns `info`.
  int32_t run(const T* input, T* factors, int32_t* pivots, const Workspace& workspace) const {
    std::copy_n(input, rows_ * columns_, factors);
    const View<T> a{factors, columns_, 1};
    for (int64_t first = 0; first < steps_; first += block_) {
      if (run_is_stopped()) return 0;
      const Range block{first, std::min(steps_, first + block_)};
      factor_columns(a, block, pivots, workspace.scratch);
      swap_rows(a, block, pivots, {0, block.begin});
      const int64_t work = (rows_ - first) * block_ * share_;
      const Workspace team = workspace.parallel_if((rows_ - first) * (columns_ - first) * block_ >= kWorkToShareStep);
      share_out(ceil_div(columns_ - block.end, share_), work, team, [&](int64_t i, int worker) {
        const Range columns{block.end + i * share_, std::min(columns_, block.end + (i + 1) * share_)};
        swap_rows(a, block, pivots, columns);
        update_columns(a, block, columns, workspace.worker_scratch(scratch(), worker));
      });
    }
    for (int64_t i = 0; i < steps_; ++i) {
      if (a(i, i) == T{0}) return static_cast<int32_t>(i + 1);
    }
    return 0;
  }

 private:
  // A smaller step would lose more by moving its rows between the caches of the cores than it gains.
  static constexpr int64_t kWorkToShareStep = 16 * kWorkPerTask;

  // The columns become the rows of a panel, so that vectors run down them. Each in turn takes out those before it.
  // That and the division also reach its elements of U, which are put back afterwards.
  void factor_columns(View<T> a, Range block, int32_t* pivots, std::byte* scratch) const {
    const int64_t height = rows_ - block.begin;
    const Panel<T> panel(microkernel_, block.size(), height, false, scratch);
    const View<T> stored = a.from(block.begin, block.begin).transposed(), columns = panel.view();
    panel.load(stored);
    for (int64_t j = 0; j < block.size(); ++j) {
      T* const column = &columns(j, 0);
      std::array<T, kMaxBlock> upper;
      std::copy_n(column, j, upper.begin());
      for (int64_t p = 0; p < j; ++p)
        for (int64_t i = p + 1; i < j; ++i) upper[i] -= columns(p, i) * upper[p];
      panel.subtract_rows({upper.data(), 0, 1}, 0, j);
      int64_t pivot = j;
      auto largest = magnitude(column[j]);
      for (int64_t i = j + 1; i < height; ++i) {
        if (magnitude(column[i]) > largest) [[unlikely]]
          largest = magnitude(column[pivot = i]);
      }
      pivots[block.begin + j] = static_cast<int32_t>(block.begin + pivot + 1);
      panel.swap_columns(j, pivot);
      upper[j] = column[j];
      if (upper[j] != T{0}) panel.divide_row(j, upper[j]);
      std::copy_n(upper.begin(), j + 1, column);
      panel.finish_row(j);
    }
    panel.store(stored);
  }

  static void swap_rows(View<T> a, Range block, const int32_t* pivots, Range columns) {
    for (int64_t i = block.begin; i < block.end; ++i) {
      T* const row = &a(i, columns.begin);
      if (pivots[i] - 1 != i) std::swap_ranges(row, row + columns.size(), &a(pivots[i] - 1, columns.begin));
    }
  }

  // Finishes the block's rows of U in these columns, and takes them out of the rows below.
  void update_columns(View<T> a, Range block, Range columns, std::byte* scratch) const {
    const Panel<T> upper(microkernel_, block.size(), columns.size(), false, scratch);
    upper.load(a.from(block.begin, columns.begin));
    upper.substitute(a.from(block.begin, block.begin), [](int64_t) { return T{1}; });
    upper.store(a.from(block.begin, columns.begin));
    for (int64_t row = block.end; row < rows_; row += kTileRows)
      upper.subtract_product(a.from(row, block.begin), std::min(kTileRows, rows_ - row), block.size(),
                             a.from(row, columns.begin));
  }

  const Microkernel& microkernel_;
  int64_t rows_, columns_, steps_, block_;
  int64_t share_;  // The columns that a task updates.
};

}  // namespace

bool LuKernel::suits(const Shape& a) {
  if (a.count() == 0) return false;
  const int64_t rows = a.dims[a.rank() - 2], columns = a.dims.back();
  return rows * columns <= kMaxElements && rows <= kMaxRowsPerColumn * columns;
}

LuKernel::LuKernel(Isa isa, const Shape& a) : isa_(isa), a_(a) {}

ScratchSize LuKernel::scratch() const {
  const Microkernel& microkernel = Microkernel::get(isa_, real_type(a_.type));
  return batch_scratch(matrix_count(a_),
                       with_element(a_.type, [&]<typename T>(T) { return Lu<T>(microkernel, a_).scratch(); }));
}

void LuKernel::run(const void* a, void* factors, int32_t* pivots, int32_t* info, const Workspace& workspace) const {
  const int64_t matrices = matrix_count(a_), size = a_.count() / matrices;
  const int64_t steps = std::min(a_.dims.back(), a_.dims[a_.rank() - 2]);
  with_element(a_.type, [&]<typename T>(T) {
    const Lu<T> lu(Microkernel::get(isa_, real_type(a_.type)), a_);
    for_each_matrix(matrices, size * steps, scratch(), workspace, [&](int64_t i, const Workspace& own) {
      info[i] =
          lu.run(static_cast<const T*>(a) + i * size, static_cast<T*>(factors) + i * size, pivots + i * steps, own);
    });
  });
}

}  // namespace canter::cpu
