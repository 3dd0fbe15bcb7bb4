#include "cpu/kernels/grouped_matmul.h"

#include <array>
#include <cstring>

#include "base/shape.h"
#include "cpu/kernels/finite.h"

namespace canter::cpu {
namespace {

// A task has a square of the result of this side, and goes along the depth in blocks of it. Three such blocks of f32
// fit in the L2 cache, and a group's weights are packed once for so many rows.
constexpr int64_t kSide = 256;
// Rows of a block in scratch are this far apart, so that they fall into different sets of the cache.
constexpr int64_t kStride = kSide + 16;

template <int64_t kStep>
constexpr auto kMultiples = [] {
  std::array<int64_t, kSide> offsets{};
  for (int64_t i = 0; i < kSide; ++i) offsets[i] = i * kStep;
  return offsets;
}();

Range share(int64_t index, int64_t count) { return {index * kSide, std::min(count, (index + 1) * kSide)}; }

MatrixView matrix_of(const GroupedMatmul::Operand& operand, const std::byte* data, int64_t group, Range rows,
                     Range columns) {
  const MatrixView first{data, operand.type, 0, 0, operand.row_stride, operand.column_stride};
  return first.advanced(operand.offset + group * operand.group_stride)
      .block(rows.begin, columns.begin, rows.size(), columns.size());
}

}  // namespace

class GroupedMatmulKernel::Task {
 public:
  Task(const GroupedMatmulKernel& kernel, std::span<const std::byte* const> read, std::byte* scratch)
      : microkernel_(*kernel.microkernel_),
        problem_(kernel.problem_),
        read_(read),
        bytes_(microkernel_.bytes),
        a_(scratch),
        b_(a_ + kSide * kStride * bytes_),
        c_(b_ + kSide * kStride * bytes_) {}

  // `is_finite` says that of each group's B.
  void multiply_rows(Range rows, Range columns, const bool* is_finite, std::byte* result) {
    const auto row_of_result = [&](int64_t row) {
      return result + (row * problem_.b_columns + columns.begin) * bytes_;
    };
    for (int64_t row = rows.begin; row < rows.end; ++row) std::memset(row_of_result(row), 0, columns.size() * bytes_);
    for (int64_t group = 0; group < problem_.groups && !run_is_stopped(); ++group) {
      taken_.clear();
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        if (shows(0, group, row) || !is_finite[group]) taken_.push_back(row);
      }
      for (int64_t block = 0; !taken_.empty() && block * kSide < problem_.a_columns; ++block) {
        const Range depth = share(block, problem_.a_columns);
        gather(0, group, depth, a_);
        microkernel_.pack(matrix_of(problem_.b, read_[1], group, depth, columns), b_, depth.size(), 0);
        multiply(std::ssize(taken_), depth.size(), columns.size(), microkernel_.packed(b_, depth.size()), false,
                 block == 0);
      }
      for (size_t i = 0; i < taken_.size(); ++i)
        microkernel_.add_parts(c_ + i * kStride * bytes_, 1, 0, columns.size(), row_of_result(taken_[i]));
    }
  }

  void sum_rows(int64_t group, Range a_columns, Range columns, std::byte* result) {
    std::memset(c_, 0, a_columns.size() * kStride * bytes_);
    for (int64_t row = 0; row < problem_.rows && !run_is_stopped();) {
      for (taken_.clear(); row < problem_.rows && taken_.size() < kSide; ++row) {
        if (shows(0, group, row) || shows(1, group, row)) taken_.push_back(row);
      }
      if (taken_.empty()) break;
      gather(0, group, a_columns, a_);
      gather(1, group, columns, b_);
      multiply(a_columns.size(), std::ssize(taken_), columns.size(), {b_, microkernel_.panel_columns, kStride}, true,
               false);
    }
    for (int64_t i = 0; i < a_columns.size(); ++i) {
      std::memcpy(
          result + ((group * problem_.a_columns + a_columns.begin + i) * problem_.b_columns + columns.begin) * bytes_,
          c_ + i * kStride * bytes_, columns.size() * bytes_);
    }
  }

 private:
  bool shows(int side, int64_t group, int64_t row) const {
    const GroupedMatmul::Operand& mask = problem_.masks[side];
    return read_[2 + side][mask.offset + group * mask.group_stride + row * mask.row_stride] != std::byte{0};
  }

  // Copies the rows that are taken, or zeros for those that the operand's own mask hides.
  void gather(int side, int64_t group, Range columns, std::byte* to) const {
    for (const int64_t row : taken_) {
      if (shows(side, group, row)) {
        microkernel_.copy(matrix_of(side ? problem_.b : problem_.a, read_[side], group, {row, row + 1}, columns), to,
                          0);
      } else {
        std::memset(to, 0, kSide * bytes_);
      }
      to += kStride * bytes_;
    }
  }

  void multiply(int64_t rows, int64_t depth, int64_t columns, const Panels& b, bool transposes_a, bool starts) const {
    microkernel_.multiply({.rows = rows,
                           .columns = columns,
                           .depth = depth,
                           .a = a_,
                           .row_offsets = (transposes_a ? kMultiples<1> : kMultiples<kStride>).data(),
                           .depth_offsets = (transposes_a ? kMultiples<kStride> : kMultiples<1>).data(),
                           .b = b,
                           .c = c_,
                           .c_row_stride = kStride,
                           .update = starts ? Update::kAssign : Update::kAdd,
                           .depth_is_in_fours = !transposes_a});
  }

  const Microkernel& microkernel_;
  const GroupedMatmul& problem_;
  std::span<const std::byte* const> read_;
  int64_t bytes_;
  std::byte *a_, *b_, *c_;
  SmallVector<int64_t, kSide> taken_;
};

GroupedMatmulKernel::GroupedMatmulKernel(Isa isa, const GroupedMatmul& problem)
    : microkernel_(&Microkernel::get(isa, problem.type)),
      problem_(problem),
      scratch_{.shared = round_up(problem.groups, kCacheLine),
               .per_worker = 3 * kSide * kStride * microkernel_->bytes} {}

void GroupedMatmulKernel::run(std::span<const std::byte* const> read, std::span<std::byte* const> written,
                              const Workspace& workspace) const {
  const GroupedMatmul& p = problem_;
  const int64_t across = ceil_div(p.b_columns, kSide), down = ceil_div(p.sums_rows ? p.a_columns : p.rows, kSide);
  if (p.sums_rows) {
    return workspace.parallel_for(p.groups * down * across, [&](int64_t task, int worker) {
      Task(*this, read, workspace.worker_scratch(scratch_, worker))
          .sum_rows(task / across / down, share(task / across % down, p.a_columns), share(task % across, p.b_columns),
                    written[0]);
    });
  }
  auto* const is_finite = reinterpret_cast<bool*>(workspace.scratch);
  workspace.parallel_for(p.groups, [&](int64_t group, int) {
    is_finite[group] = is_integer(p.b.type) ||
                       largest_magnitude(matrix_of(p.b, read[1], group, {0, p.a_columns}, {0, p.b_columns})) < INFINITY;
  });
  workspace.parallel_for(down * across, [&](int64_t task, int worker) {
    Task(*this, read, workspace.worker_scratch(scratch_, worker))
        .multiply_rows(share(task / across, p.rows), share(task % across, p.b_columns), is_finite, written[0]);
  });
}

}  // namespace canter::cpu
