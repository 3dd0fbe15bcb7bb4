#include "cpu/kernels/matmul.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "base/accumulation.h"
#include "base/shape.h"
#include "cpu/kernels/blocked_matmul.h"
#include "cpu/kernels/complex_matvec.h"
#include "cpu/kernels/finite.h"
#include "cpu/kernels/matmul_operand.h"
#include "cpu/kernels/matvec.h"
#include "cpu/kernels/small_matmul.h"

namespace canter::cpu {
namespace {

// A whole number of tiles and of vectors.
constexpr int64_t kMaxBlockRows = 48;

// A B that spans no more than this stays in the L1 cache as it is, so packing would gain nothing.
constexpr int64_t kMaxUnpackedBytes = 32 << 10;
// With so few rows, packing B costs more than reading it again for each tile. In place it is read in shallow, wide
// blocks, which was 15 to 30% faster for 6 to 32 rows, from DRAM and from the L2 cache.
constexpr int64_t kFewRows = 32, kInPlaceDepth = 64;
// pack_b's tasks. The rows keep a task's source and destination in the L2 cache.
constexpr int64_t kPackTaskBytes = 64 << 10;
constexpr int64_t kPackTaskRows = 256;

// Up to this many elements of the matrix, starting a Matvec takes longer than a SmallMatmul loses in empty lanes.
constexpr int64_t kMaxUnstreamedElements = 512;

// The depth offsets of most matmuls. A table for each would be most of the memory of a long program.
constexpr auto kCounting = [] {
  std::array<int64_t, 1024> offsets{};
  std::iota(offsets.begin(), offsets.end(), 0);
  return offsets;
}();

// Drops what does not matter, so that equal matmuls look alike: the strides of dimensions of size one, and trailing
// batch dimensions that only continue the rows of A.
MatmulShape simplified(MatmulShape shape) {
  while (!shape.batch.empty()) {
    const MatmulShape::Batch dim = shape.batch.back();
    if (dim.extent != 1) {
      if (dim.b_stride != 0 || (shape.m != 1 && dim.a_stride != shape.m * shape.a_row_stride)) break;
      if (shape.m == 1) shape.a_row_stride = dim.a_stride;
      shape.m *= dim.extent;
    }
    shape.batch.pop_back();
  }
  for (size_t d = shape.batch.size(); d-- > 0;) {
    if (shape.batch[d].extent == 1) shape.batch.erase(shape.batch.begin() + d);
  }
  if (shape.m == 1) shape.a_row_stride = 1;
  if (shape.n == 1) shape.b_column_stride = 1;
  if (shape.k == 1) shape.a_k_stride = shape.b_k_stride = 1;
  return shape;
}

// A complex matmul as a real one. A is read as pairs of reals, and B keeps its type for MatrixView to expand it. A step
// of two along A's depth is then twice its stride, but a step of one is always 1.
MatmulShape in_real_numbers(MatmulShape shape) {
  if (!is_complex(shape.type)) return shape;
  shape.type = shape.a_type = real_type(shape.type);
  for (int64_t* size : {&shape.n, &shape.k, &shape.a_row_stride}) *size *= 2;
  for (MatmulShape::Batch& dim : shape.batch) dim = {dim.extent, 2 * dim.a_stride, 2 * dim.b_stride};
  return shape;
}

// The epilogue of a complex matmul, for that real one.
Epilogue on_real_columns(const Epilogue& epilogue) {
  return [&epilogue](Range rows, Range columns) { epilogue(rows, {columns.begin / 2, columns.end / 2}); };
}

// The size of the blocks when `size` is cut into as few as `limit` allows, and as evenly as `multiple` does.
int64_t even_block(int64_t size, int64_t limit, int64_t multiple) {
  return std::min(size, round_up(ceil_div(size, ceil_div(size, limit)), multiple));
}

// How the microkernel reads A.
enum class RowForm : uint8_t {
  kInPlace,
  kWidened,     // Copied to scratch a block at a time, because it is not stored in words.
  kTransposed,  // Likewise but by columns: in place, each step would touch a new line, often of one cache set.
};

}  // namespace

struct MatmulKernel::Plan {
  class Operands;

  // How the depth is cut, and the loops over those blocks.
  struct Blocking {
    int64_t depth = 0;
    BlockedMatmul loops;
  };

  Plan(Isa isa, const MatmulShape& given);

  void choose_row_form(int64_t block_words);
  // Says whether there is a faster way than the blocked loops for a B as it is stored.
  bool choose_shortcut(Isa isa, const MatmulShape& given);
  Blocking blocking(int64_t depth, bool packs_b) const;

  int64_t c_bytes(int64_t rows) const { return rows * shape.n * microkernel.bytes; }
  Panels packed_panels(const std::byte* packed_b, int64_t batch, int64_t row, int64_t column) const;
  // Completes `matmul`, whose c is the whole result, for some rows of the piece's batch, and runs it.
  void multiply(const void* a, Range depth, const Piece& piece, int64_t row, int64_t rows, BlockMatmul& matmul,
                std::byte* scratch) const;
  void run_blocked(const void* a, const void* b, bool b_is_packed, void* c, const Workspace& workspace,
                   const Epilogue& epilogue) const;
  // `epilogue` counts the columns of `shape`.
  void run(const void* a, const void* b, bool b_is_packed, void* c, const Workspace& workspace,
           const Epilogue& epilogue) const;
  // As run_rows, with one running sum for the blocks of the depth.
  void sum_rows(const void* a, const std::byte* packed_b, std::byte* c, const Part& part, std::byte* scratch) const;
  // The most that such a sum should cover, so as not to lose digits.
  int64_t group_depth() const { return for_packed_b.depth * kMaxShortAccumulation; }
  Range depth_block(int64_t block_depth, int64_t i) const {
    return {i * block_depth, std::min(shape.k, (i + 1) * block_depth)};
  }

  const Microkernel& microkernel;
  const MatmulShape shape;  // In real numbers.
  const int64_t parts;      // Of an element.
  const int64_t batches;
  const bool has_work;

  // The batch with B's strides replaced by those of its packed form, in matrices.
  MatmulShape packed_shape;
  int64_t distinct_bs = 1, packed_matrix_bytes = 0;

  int64_t block_rows = 0;
  RowForm row_form = RowForm::kInPlace;
  int64_t copy_stride = 0, copy_bytes = 0;
  bool b_is_small = false, b_in_place = false;
  std::array<int64_t, kMaxBlockRows> row_offsets{};
  std::vector<int64_t> depth_offsets;  // Empty if they are kCounting.
  bool depth_is_in_fours = false;
  Blocking for_packed_b, for_plain_b;  // The second is unused if there is a shortcut.
  // At most one shortcut.
  std::optional<SmallMatmul> small;
  std::optional<Matvec> matvec;
  std::optional<ComplexMatvec> complex_matvec;
};

MatmulKernel::Plan::Plan(Isa isa, const MatmulShape& given)
    : microkernel(Microkernel::get(isa, real_type(given.type), given.a_type, given.b_type)),
      shape(in_real_numbers(simplified(given))),
      parts(is_complex(given.type) ? 2 : 1),
      batches(batch_count(shape)),
      has_work(batches > 0 && shape.m > 0 && shape.n > 0 && shape.k > 0),
      packed_shape(shape) {
  if (!has_work) return;
  for (size_t d = shape.batch.size(); d-- > 0;) {
    if (shape.batch[d].b_stride == 0) continue;
    packed_shape.batch[d].b_stride = distinct_bs;
    distinct_bs *= shape.batch[d].extent;
  }
  packed_matrix_bytes = microkernel.packed_bytes(microkernel.words(shape.k), shape.n);

  block_rows = even_block(shape.m, kMaxBlockRows, kTileRows);
  const int64_t depth = even_block(shape.k, microkernel.group * BlockedMatmul::max_block_depth(microkernel),
                                   std::max(microkernel.group * microkernel.lanes, parts));
  choose_row_form(microkernel.words(depth));
  for_packed_b = blocking(depth, false);
  if (choose_shortcut(isa, given)) return;

  const bool readable = shape.b_type == shape.type && shape.b_column_stride == 1 && shape.b_k_stride != 0 &&
                        shape.n % microkernel.lanes == 0;
  b_is_small = readable && shape.k * shape.b_k_stride * microkernel.bytes <= kMaxUnpackedBytes;
  b_in_place = b_is_small || (readable && shape.m <= kFewRows);
  const bool shallow = b_in_place && !b_is_small && shape.b_k_stride > microkernel.panel_columns;
  for_plain_b = blocking(shallow ? even_block(shape.k, kInPlaceDepth, 1) : depth, !b_in_place);
}

bool MatmulKernel::Plan::choose_shortcut(Isa isa, const MatmulShape& given) {
  if (is_integer(shape.type) && microkernel.group > 1) return false;
  small = SmallMatmul::plan(isa, shape);
  if (small && std::max(shape.m * parts, shape.n) * shape.k <= kMaxUnstreamedElements * parts) return true;
  if (parts == 1) {
    matvec = Matvec::plan(isa, shape);
  } else {
    complex_matvec = ComplexMatvec::plan(isa, simplified(given));
  }
  if (matvec || complex_matvec) small.reset();
  return small || matvec || complex_matvec;
}

void MatmulKernel::Plan::choose_row_form(int64_t block_words) {
  const int64_t group = microkernel.group, depth_stride = shape.a_k_stride;
  const bool has_whole_words =
      group == 1 || (depth_stride == 1 && shape.k % group == 0 && shape.a_row_stride % group == 0);
  const bool is_readable = has_whole_words && group * byte_width(shape.a_type) == microkernel.bytes;
  const bool scattered =
      block_words * depth_stride * microkernel.bytes > kMaxUnpackedBytes && depth_stride > kMaxBlockRows;
  int64_t row_stride = shape.a_row_stride / group, element_stride = parts * depth_stride;
  if (shape.a_row_stride == parts && depth_stride != 1 && (!is_readable || scattered)) {
    row_form = RowForm::kTransposed;
    row_stride = parts;
    copy_stride = element_stride = microkernel.padded(parts * block_rows);
    copy_bytes = block_words / parts * copy_stride * microkernel.bytes;
  } else if (!is_readable) {
    row_form = RowForm::kWidened;
    element_stride = 1;
    copy_stride = row_stride = microkernel.padded(block_words);
    copy_bytes = block_rows * copy_stride * microkernel.bytes;
  }
  for (int64_t i = 0; i < block_rows; ++i) row_offsets[i] = i * row_stride;
  depth_is_in_fours = element_stride == parts;
  if (element_stride == parts && block_words <= kCounting.size()) return;
  depth_offsets.resize(block_words);
  for (int64_t p = 0; p < block_words; ++p) depth_offsets[p] = p / parts * element_stride + p % parts;
}

MatmulKernel::Plan::Blocking MatmulKernel::Plan::blocking(int64_t depth, bool packs_b) const {
  const int64_t words = microkernel.words(depth);
  BlockedMatmul loops(microkernel, {batches, shape.m, shape.n, microkernel.words(shape.k),
                                    ceil_div(shape.m, block_rows), ceil_div(shape.k, depth), words});
  loops.reserve(copy_bytes, packs_b ? microkernel.packed_bytes(words, std::min(shape.n, loops.block_columns())) : 0);
  return {depth, loops};
}

Panels MatmulKernel::Plan::packed_panels(const std::byte* packed_b, int64_t batch, int64_t row, int64_t column) const {
  const int64_t matrix = batch_offset(packed_shape, &MatmulShape::Batch::b_stride, batch);
  return microkernel.packed(packed_b + matrix * packed_matrix_bytes, microkernel.words(shape.k), microkernel.words(row),
                            column);
}

void MatmulKernel::Plan::multiply(const void* a, Range depth, const Piece& piece, int64_t row, int64_t rows,
                                  BlockMatmul& matmul, std::byte* scratch) const {
  matmul.rows = rows;
  matmul.depth = microkernel.words(depth.size());
  const MatrixView block = a_matrix(shape, a, piece.batch).block(row, depth.begin, rows, depth.size());
  if (row_form == RowForm::kWidened) microkernel.copy(block, scratch, copy_stride);
  if (row_form == RowForm::kTransposed) {
    microkernel.copy_down({block.data, block.type, depth.size() / parts, parts * rows, parts * shape.a_k_stride, 1,
                           block.encoding, block.first},
                          scratch, copy_stride);
  }
  matmul.a = row_form == RowForm::kInPlace ? block.data : scratch;
  matmul.row_offsets = row_offsets.data();
  matmul.depth_offsets = depth_offsets.empty() ? kCounting.data() : depth_offsets.data();
  matmul.depth_is_in_fours = depth_is_in_fours;
  matmul.c += c_bytes(piece.batch * shape.m + row) + piece.column * microkernel.bytes;
  matmul.c_row_stride = shape.n;
  microkernel.multiply(matmul);
}

class MatmulKernel::Plan::Operands final : public BlockedOperands {
 public:
  Operands(const Plan& plan, const void* a, const void* b, bool b_is_packed, const Epilogue& epilogue)
      : plan_(plan),
        epilogue_(epilogue),
        a_(a),
        b_(static_cast<const std::byte*>(b)),
        b_is_packed_(b_is_packed),
        block_depth_((b_is_packed ? plan.for_packed_b : plan.for_plain_b).depth) {}

  Panels load_b(const Piece& piece, std::byte* scratch) const override {
    if (b_is_packed_) return plan_.packed_panels(b_, piece.batch, piece.depth_block * block_depth_, piece.column);
    const MatrixView block = b_block(piece);
    if (plan_.b_in_place) return {block.data, plan_.microkernel.panel_columns, block.row_stride};
    const int64_t words = plan_.microkernel.words(block.rows);
    plan_.microkernel.pack(block, scratch, words, 0);
    return plan_.microkernel.packed(scratch, words);
  }

  bool has_packed_b() const override { return b_is_packed_; }

  Upcoming locate_b(const Piece& piece) const override {
    if (!b_is_packed_) return Upcoming::of(b_block(piece));
    const int64_t words = plan_.microkernel.words(plan_.depth_block(block_depth_, piece.depth_block).size());
    return plan_.microkernel.upcoming(load_b(piece, nullptr), words, piece.columns);
  }

  void multiply(const Piece& piece, int64_t row_block, BlockMatmul matmul, std::byte* scratch) const override {
    const int64_t row = row_block * plan_.block_rows;
    plan_.multiply(a_, plan_.depth_block(block_depth_, piece.depth_block), piece, row,
                   std::min(plan_.block_rows, plan_.shape.m - row), matmul, scratch);
  }

  void finish(const Piece& piece, int64_t row_block) const override {
    if (!epilogue_) return;
    const int64_t row = piece.batch * plan_.shape.m + row_block * plan_.block_rows;
    epilogue_({row, std::min(row + plan_.block_rows, (piece.batch + 1) * plan_.shape.m)},
              {piece.column, piece.column + piece.columns});
  }

 private:
  MatrixView b_block(const Piece& piece) const {
    const int64_t first = piece.depth_block * block_depth_;
    return b_matrix(plan_.shape, b_, piece.batch)
        .block(first, piece.column, std::min(block_depth_, plan_.shape.k - first), piece.columns);
  }

  const Plan& plan_;
  const Epilogue& epilogue_;
  const void* a_;
  const std::byte* b_;
  bool b_is_packed_;
  int64_t block_depth_;
};

void MatmulKernel::Plan::run_blocked(const void* a, const void* b, bool b_is_packed, void* c,
                                     const Workspace& workspace, const Epilogue& epilogue) const {
  auto* result = static_cast<std::byte*>(c);
  const BlockedMatmul& loops = (b_is_packed ? for_packed_b : for_plain_b).loops;
  if (has_work) {
    loops.run(Operands(*this, a, b, b_is_packed, epilogue), result, workspace);
    if (loops.finishes_blocks()) return;
  } else {
    std::fill_n(result, c_bytes(batches * shape.m), std::byte{0});
  }
  workspace.finish_whole(epilogue, batches * shape.m, shape.n);
}

void MatmulKernel::Plan::run(const void* a, const void* b, bool b_is_packed, void* c, const Workspace& workspace,
                             const Epilogue& epilogue) const {
  auto* result = static_cast<std::byte*>(c);
  if (small && !b_is_packed) return small->run(a, b, result, workspace, epilogue);
  if (b_is_packed || (!matvec && !complex_matvec)) return run_blocked(a, b, b_is_packed, c, workspace, epilogue);
  matvec ? matvec->run(a, b, result, workspace) : complex_matvec->run(a, b, result, workspace);
  workspace.finish_whole(epilogue, batches * shape.m, shape.n);
}

MatmulKernel::MatmulKernel(Isa isa, const MatmulShape& shape) : plan_(std::make_shared<Plan>(isa, shape)) {}

ScratchSize MatmulKernel::scratch() const {
  const Plan& plan = *plan_;
  const ScratchSize for_plain_b = plan.small            ? plan.small->scratch()
                                  : plan.matvec         ? plan.matvec->scratch()
                                  : plan.complex_matvec ? plan.complex_matvec->scratch()
                                                        : plan.for_plain_b.loops.scratch();
  return enough_for_either(plan.for_packed_b.loops.scratch(), for_plain_b);
}

ElementType MatmulKernel::packed_type() const {
  return plan_->microkernel.group > 1 ? plan_->shape.b_type : plan_->shape.type;
}

void MatmulKernel::run(const void* a, const void* b, void* c, const Workspace& workspace,
                       const Epilogue& epilogue) const {
  if (plan_->parts == 2 && epilogue) return plan_->run(a, b, false, c, workspace, on_real_columns(epilogue));
  plan_->run(a, b, false, c, workspace, epilogue);
}

void MatmulKernel::run_packed(const void* a, const std::byte* packed_b, void* c, const Workspace& workspace,
                              const Epilogue& epilogue) const {
  if (plan_->parts == 2 && epilogue) return plan_->run(a, packed_b, true, c, workspace, on_real_columns(epilogue));
  plan_->run(a, packed_b, true, c, workspace, epilogue);
}

int64_t MatmulKernel::packed_matrix_bytes() const { return plan_->packed_matrix_bytes; }

int64_t MatmulKernel::rows_per_b() const {
  const auto& batch = plan_->shape.batch;
  const bool in_order =
      std::ranges::is_partitioned(batch, [](const MatmulShape::Batch& dim) { return dim.b_stride != 0; });
  return plan_->distinct_bs > 1 && in_order ? plan_->batches * plan_->shape.m / plan_->distinct_bs : 0;
}

int64_t MatmulKernel::packed_b_bytes() const {
  return round_up(plan_->distinct_bs * plan_->packed_matrix_bytes, kCacheLine);
}

void MatmulKernel::pack_b(const void* b, std::byte* packed_b, runtime::ThreadPool* pool) const {
  pack_b(b, packed_b, pool, {0, plan_->distinct_bs});
}

void MatmulKernel::pack_b(const void* b, std::byte* packed_b, runtime::ThreadPool* pool, Range matrices) const {
  const Plan& plan = *plan_;
  if (!plan.has_work) return;
  const Microkernel& microkernel = plan.microkernel;
  MatmulShape distinct = plan.shape;
  for (MatmulShape::Batch& dim : distinct.batch) dim.extent = dim.b_stride == 0 ? 1 : dim.extent;

  const int64_t k = distinct.k, n = distinct.n, rows = std::min(k, kPackTaskRows), words = microkernel.words(k);
  const int64_t columns = round_up(kPackTaskBytes / microkernel.bytes / rows, microkernel.panel_columns);
  const int64_t row_blocks = ceil_div(k, rows), per_matrix = row_blocks * ceil_div(n, columns);
  const Workspace workspace =
      Workspace{pool}.parallel_if(matrices.size() * plan.packed_matrix_bytes >= 2 * kPackTaskBytes);
  workspace.parallel_for(matrices.size() * per_matrix, [&](int64_t task, int) {
    const int64_t matrix = task / per_matrix, row = task % row_blocks * rows,
                  column = task % per_matrix / row_blocks * columns;
    microkernel.pack(b_matrix(distinct, b, matrices.begin + matrix)
                         .block(row, column, std::min(rows, k - row), std::min(columns, n - column)),
                     packed_b + matrix * plan.packed_matrix_bytes + column * words * microkernel.bytes, words,
                     microkernel.words(row));
  });
}

Dims MatmulKernel::describe_packing() const {
  const MatmulShape& shape = plan_->shape;
  const Microkernel& microkernel = plan_->microkernel;
  Dims facts{microkernel.lanes,
             microkernel.panel_columns,
             microkernel.group,
             static_cast<int64_t>(microkernel.packing),
             static_cast<int64_t>(shape.b_type),
             static_cast<int64_t>(shape.b_encoding),
             shape.k,
             shape.n,
             shape.b_k_stride,
             shape.b_column_stride};
  for (const MatmulShape::Batch& dim : shape.batch) {
    if (dim.b_stride != 0) facts.append(Dims{dim.extent, dim.b_stride});
  }
  return facts;
}

bool MatmulKernel::widens_floats() const {
  return plan_->microkernel.group == 1 && plan_->shape.b_type != plan_->shape.type && plan_->parts == 1;
}

bool MatmulKernel::gains_from_packed_b() const {
  return plan_->has_work && !plan_->small && !plan_->matvec && !plan_->complex_matvec && !plan_->b_is_small;
}

void MatmulKernel::Plan::sum_rows(const void* a, const std::byte* packed_b, std::byte* c, const Part& part,
                                  std::byte* scratch) const {
  const int64_t m = shape.m, n = part.columns.end, k = part.depth.end;
  const int64_t block_columns = for_packed_b.loops.block_columns(), block_depth = for_packed_b.depth;
  StopCheck is_stopped(BlockedMatmul::kBlocksPerStopCheck);
  for (int64_t batch = part.rows.begin / m; batch * m < part.rows.end; ++batch) {
    const Range rows{std::max<int64_t>(part.rows.begin - batch * m, 0), std::min(part.rows.end - batch * m, m)};
    for (int64_t column = part.columns.begin; column < n; column += block_columns) {
      const Piece piece{batch, 0, column, std::min(block_columns, n - column)};
      for (Range depth{part.depth.begin}; depth.begin < k; depth.begin = depth.end) {
        depth.end = std::min(k, round_up(depth.begin + 1, block_depth));
        for (int64_t row = rows.begin; row < rows.end; row += block_rows) {
          if (is_stopped()) return;
          BlockMatmul matmul{.columns = piece.columns,
                             .b = packed_panels(packed_b, batch, depth.begin, column),
                             .c = c,
                             .update = depth.begin == part.depth.begin && !part.adds ? Update::kAssign : Update::kAdd};
          // The processor cannot foresee the few lines that are read from each of many rows.
          if (const int64_t next = row + block_rows; row_form == RowForm::kTransposed && next < rows.end)
            matmul.upcoming =
                Upcoming::of(a_matrix(shape, a, batch)
                                 .block(next, depth.begin, std::min(block_rows, rows.end - next), depth.size()));
          multiply(a, depth, piece, row, std::min(block_rows, rows.end - row), matmul, scratch);
        }
      }
    }
  }
}

void MatmulKernel::run_rows(const void* a, const std::byte* packed_b, void* c, Part part, std::byte* scratch) const {
  const Plan& plan = *plan_;
  auto* result = static_cast<std::byte*>(c);
  if (!plan.has_work) {
    std::fill_n(result + plan.c_bytes(part.rows.begin), plan.c_bytes(part.rows.size()), std::byte{0});
    return;
  }
  part.columns.end = std::min(plan.shape.n, part.columns.end);
  const int64_t k = std::min(plan.shape.k, part.depth.end);
  const auto group_from = [&](int64_t begin) {
    return Range{begin, std::min(k, round_up(begin + 1, plan.group_depth()))};
  };
  part.depth = group_from(part.depth.begin);
  plan.sum_rows(a, packed_b, result, part, scratch);

  // Each later group of the depth is summed in scratch, for a block of rows at a time.
  const int64_t first_column = part.columns.begin * plan.microkernel.bytes;
  while (part.depth.end < k && !run_is_stopped()) {
    part.depth = group_from(part.depth.end);
    std::byte* const sums = scratch + round_up(plan.copy_bytes, kCacheLine);
    for (int64_t first = part.rows.begin; first < part.rows.end; first += plan.block_rows) {
      const Range rows{first, std::min(part.rows.end, first + plan.block_rows)};
      // The address that the whole result would have.
      auto* const whole = reinterpret_cast<std::byte*>(reinterpret_cast<uintptr_t>(sums) - plan.c_bytes(first));
      plan.sum_rows(a, packed_b, whole, {rows, part.columns, part.depth}, scratch);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        plan.microkernel.add_parts(sums + plan.c_bytes(row - first) + first_column, 1, 0, part.columns.size(),
                                   result + plan.c_bytes(row) + first_column);
      }
    }
  }
}

double MatmulKernel::bound_rows(const void* a, Range rows) const {
  const MatmulShape& shape = plan_->shape;
  double most = 0;
  for (int64_t row = rows.begin, count = 0; row < rows.end; row += count) {
    count = std::min(rows.end - row, shape.m - row % shape.m);
    most = std::max(most, largest_magnitude(a_matrix(shape, a, row / shape.m).block(row % shape.m, 0, count, shape.k)));
  }
  return most * static_cast<double>(shape.k);
}

int64_t MatmulKernel::rows_scratch_bytes() const {
  const int64_t sums = plan_->shape.k > plan_->group_depth() ? plan_->c_bytes(plan_->block_rows) : 0;
  return round_up(plan_->copy_bytes, kCacheLine) + round_up(sums, kCacheLine);
}

int64_t MatmulKernel::row_multiple() const { return kTileRows; }

}  // namespace canter::cpu
