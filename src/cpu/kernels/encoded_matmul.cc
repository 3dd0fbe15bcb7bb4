#include "cpu/kernels/encoded_matmul.h"

#include <cmath>

#include "cpu/kernels/encoded_tiles.h"
#include "cpu/kernels/microkernel.h"

namespace canter::cpu {
namespace {

constexpr int64_t kDepth = UnpackedRow::kDepth;
// Up to so many vectors, decoding a row in registers for each few of them costs less than decoding it into memory.
constexpr int64_t kMaxStreamedVectors = 8, kMaxStreamedQuantized = 4;
// The rows of a task in tiles: whole tiles and whole registers of any instruction set.
constexpr int64_t kTiledRows = 48, kMaxTiledRows = 192, kEnoughTasks = 16;
// The vectors of such a task, in whole panels. A depth of them takes half of a 1 MiB cache.
constexpr int64_t kMaxTiledVectors = 144;
// A streaming task reads about so many weights, and has whole cache lines of each result.
constexpr int64_t kStreamedWeights = 48 << 10, kStreamedRowMultiple = 16;
// A task packs so deep a part of a panel, which fits an L1 cache.
constexpr int64_t kPackedDepth = 128;
// Fewer multiplications take about 2 us, and fewer numbers are packed in about as long.
constexpr int64_t kMinStreamedToShare = 96 << 10, kMinTiledToShare = 512 << 10, kMinPackedToShare = 16 << 10;

int64_t float_bytes(int64_t count) { return round_up(count * int64_t{sizeof(float)}, kCacheLine); }

}  // namespace

class EncodedMatmulKernel::Plan {
 public:
  Plan(Isa isa, int64_t vectors, int64_t depth, std::vector<EncodedMatrix> matrices, bool may_quantize)
      : tiles_(EncodedTiles::get(isa)),
        microkernel_(Microkernel::get(isa, ElementType::kF32)),
        vectors_(vectors),
        depth_(depth) {
    const bool has_dots = BlockRoutines::get(isa, matrices[0].format).dot != nullptr;
    quantizes_ = may_quantize && has_dots;
    streams_ = vectors <= (quantizes_ ? kMaxStreamedQuantized : has_dots ? kMaxStreamedVectors : 1);
    task_rows_ = streams_ ? round_up(ceil_div(kStreamedWeights, depth), kStreamedRowMultiple) : kTiledRows;
    // Packed vectors that the cache cannot hold are fetched again for each task.
    if (!streams_ && float_bytes(std::min(vectors, kMaxTiledVectors) * packed_rows(depth)) > cache_sizes().l2 / 2)
      task_rows_ *= std::clamp<int64_t>(matrices[0].rows / (kTiledRows * kEnoughTasks), 1, kMaxTiledRows / kTiledRows);
    task_vectors_ = round_up(ceil_div(vectors, ceil_div(vectors, kMaxTiledVectors)), tiles_.panel_columns);
    int64_t weights = 0, scale_floats = 0;
    for (int operand = 1; const EncodedMatrix& matrix : matrices) {
      const int64_t scale_stride = round_up(depth >> matrix.format.group_bits, tiles_.lanes);
      parts_.push_back({matrix, BlockRoutines::get(isa, matrix.format), QuantizedTiles::get(isa, matrix.format),
                        operand, row_tasks_, scale_stride});
      operand += matrix.array_count();
      row_tasks_ += ceil_div(matrix.rows, task_rows_);
      weights += matrix.rows * depth;
      if (!matrix.format.has_blocks())
        scale_floats = std::max(scale_floats, task_rows_ * scale_stride + EncodedRows::kPadding);
    }
    is_shared_ = weights >= (streams_ ? kMinStreamedToShare : kMinTiledToShare) / vectors;
    const int64_t for_tiles =
        std::max(tiles_.rows * kDepth + task_rows_ * task_vectors_, kPackedDepth * tiles_.panel_columns);
    scales_at_ = float_bytes(streams_ ? kDepth : for_tiles);
    offsets_at_ = scales_at_ + float_bytes(scale_floats);
    scratch = {.shared = streams_ ? vectors * BlockRoutines::prepared_bytes(depth)
                                  : float_bytes(round_up(vectors, tiles_.lanes) * packed_rows(depth)),
               .per_worker = offsets_at_ + float_bytes(scale_floats)};
  }

  void run(std::span<const std::byte* const> operands, std::span<std::byte* const> results,
           const Workspace& all) const {
    const Workspace workspace = all.parallel_if(is_shared_);
    const auto* vectors = reinterpret_cast<const float*>(operands[0]);
    streams_ ? prepare(vectors, workspace.scratch) : pack(operands[0], workspace);
    workspace.parallel_for(ceil_div(vectors_, task_vectors_) * row_tasks_, [&](int64_t number, int worker) {
      const int64_t row_task = number % row_tasks_;
      const size_t i = std::ranges::upper_bound(parts_, row_task, {}, &Part::first_task) - parts_.begin() - 1;
      const Part& part = parts_[i];
      const int64_t row = (row_task - part.first_task) * task_rows_;
      std::byte* const own = workspace.worker_scratch(scratch, worker);
      const Task task{part, rows_from(part, &operands[part.first_operand], row, own),
                      reinterpret_cast<float*>(results[i]) + row, reinterpret_cast<float*>(own)};
      streams_ ? stream(task, vectors, workspace.scratch)
               : multiply_tiles(task, vectors, number / row_tasks_ * task_vectors_, workspace.scratch);
    });
  }

  ScratchSize scratch;

 private:
  struct Part {
    EncodedMatrix matrix;
    BlockRoutines routines;
    QuantizedTiles quantized;
    int first_operand;
    int64_t first_task, scale_stride;
  };

  struct Task {
    const Part& part;
    EncodedRows rows;
    float* result;  // Of the first vector and the first row.
    float* decoded;
  };

  // The rows of a task. Scales and zeros that lie apart are widened into the worker's scratch.
  EncodedRows rows_from(const Part& part, const std::byte* const* arrays, int64_t row, std::byte* own) const {
    const WeightFormat& format = part.matrix.format;
    const int64_t stride = format.bytes_before(depth_), count = std::min(task_rows_, part.matrix.rows - row);
    EncodedRows rows{format, arrays[0] + row * stride, count, depth_, stride};
    if (format.has_blocks()) return rows;
    const int64_t groups = depth_ >> format.group_bits, end = count * part.scale_stride;
    const auto widen = [&](const std::byte* array, ElementType type, int64_t at) {
      microkernel_.copy(MatrixView{array, type, 0, 0, groups, 1}.block(row, 0, count, groups), own + at,
                        part.scale_stride);
      auto* numbers = reinterpret_cast<float*>(own + at);
      std::fill_n(numbers + end, EncodedRows::kPadding, 0.0F);
      return numbers;
    };
    rows.scale_stride = part.scale_stride;
    rows.scales = widen(arrays[1], part.matrix.scale_type, scales_at_);
    if (!format.has_offsets) return rows;
    float* const offsets = widen(arrays[2], part.matrix.zero_type, offsets_at_);
    for (int64_t i = 0; i < end; ++i) offsets[i] *= -rows.scales[i];
    rows.offsets = offsets;
    return rows;
  }

  // Up to `count` rows of a task, from element `first` on.
  EncodedRows stretch(const Task& task, int64_t row, int64_t count, int64_t first) const {
    EncodedRows rows = task.rows;
    rows.codes += row * rows.stride_bytes + rows.format.bytes_before(first);
    rows.count = std::min(count, rows.count - row);
    rows.depth = std::min(kDepth, depth_ - first);
    rows.first = first;
    if (rows.scales) rows.scales += row * rows.scale_stride;
    if (rows.offsets) rows.offsets += row * rows.scale_stride;
    return rows;
  }

  // Most routines scale sums and not weights, which may overflow sooner, and may turn an infinity into a NaN. So this
  // computes the results that are not finite again, from decoded weights.
  void repair(const Task& task, const float* vectors, Range which) const {
    for (int64_t v = which.begin; v < which.end && !(v % kMaxStreamedVectors == 0 && run_is_stopped()); ++v) {
      for (int64_t row = 0; row < task.rows.count; ++row) {
        float& sum = task.result[v * task.part.matrix.rows + row];
        if (task.part.routines.dot && std::isfinite(sum)) continue;
        sum = 0;
        for (int64_t first = 0; first < depth_; first += kDepth) {
          const EncodedRows rows = stretch(task, row, 1, first);
          task.part.routines.decode(rows, task.decoded, 0);
          sum += tiles_.dot(task.decoded, vectors + v * depth_ + first, rows.depth);
        }
      }
    }
  }

  void prepare(const float* vectors, std::byte* prepared) const {
    const BlockRoutines::Prepare routine = quantizes_ ? parts_[0].routines.quantize : parts_[0].routines.prepare;
    for (int64_t v = 0; routine && v < vectors_; ++v)
      routine(vectors + v * depth_, depth_, prepared + v * BlockRoutines::prepared_bytes(depth_));
  }

  void stream(const Task& task, const float* vectors, const std::byte* prepared) const {
    const BlockRoutines& routines = task.part.routines;
    const int64_t stride = task.part.matrix.rows;
    for (int64_t v = 0; routines.dot && v < vectors_;) {
      // Three vectors are faster as four, if one before them can be done again.
      constexpr int kMany = BlockRoutines::kManyVectors;
      const bool has_many = !quantizes_ && vectors_ >= kMany && vectors_ - v >= kMany - 1;
      if (has_many) v = std::min(v, vectors_ - kMany);
      const BlockRoutines::Dot dot = has_many ? routines.dot_many : quantizes_ ? routines.dot_quantized : routines.dot;
      dot(task.rows, prepared + v * BlockRoutines::prepared_bytes(depth_), task.result + v * stride, stride);
      v += has_many ? kMany : 1;
    }
    repair(task, vectors, {0, vectors_});
  }

  // Of the panel that starts with this vector.
  int64_t panel_width(int64_t vector) const {
    return std::min(tiles_.panel_columns, round_up(vectors_ - vector, tiles_.lanes));
  }

  // The rows that so much of the depth takes in a panel.
  int64_t packed_rows(int64_t depth) const {
    return quantizes_ ? ceil_div(depth, BlockRoutines::kQuantizedGroup) * QuantizedTiles::kGroupRows : depth;
  }

  // Where the panel that starts with this vector has element `first`. Panels lie one after the other.
  int64_t packed_offset(int64_t vector, int64_t first) const {
    return (vector * packed_rows(depth_) + packed_rows(first) * panel_width(vector)) * int64_t{sizeof(float)};
  }

  // Transposes the vectors into panels.
  void pack(const std::byte* vectors, const Workspace& workspace) const {
    const MatrixView all{vectors, ElementType::kF32, depth_, vectors_, 1, depth_};
    const int64_t stretches = ceil_div(depth_, kPackedDepth);
    const auto pack_stretch = [&](int64_t task, int worker) {
      const int64_t vector = task / stretches * tiles_.panel_columns, first = task % stretches * kPackedDepth;
      const int64_t width = panel_width(vector), depth = std::min(kPackedDepth, depth_ - first);
      std::byte* const to = workspace.scratch + packed_offset(vector, first);
      std::byte* const floats = quantizes_ ? workspace.worker_scratch(scratch, worker) : to;
      microkernel_.copy(all.block(first, vector, depth, std::min(width, vectors_ - vector)), floats, width);
      if (quantizes_)
        parts_[0].quantized.quantize(reinterpret_cast<const float*>(floats), width, depth,
                                     reinterpret_cast<int32_t*>(to));
    };
    workspace.parallel_if(vectors_ * depth_ >= kMinPackedToShare)
        .parallel_for(ceil_div(vectors_, tiles_.panel_columns) * stretches, pack_stretch);
  }

  // Adds to `sums` the products of a tile of rows and some vectors.
  void multiply_rows(const Task& task, const EncodedRows& rows, Range vectors, const std::byte* packed, float* sums,
                     int64_t sum_stride) const {
    const BlockRoutines& routines = task.part.routines;
    auto* const unpacked = reinterpret_cast<UnpackedRow*>(task.decoded);
    if (quantizes_) {
      routines.unpack(rows, unpacked);
      for (int64_t row = rows.count; row < tiles_.rows; ++row) unpacked[row] = {};
    } else {
      routines.decode(rows, task.decoded, kDepth);
      std::fill(task.decoded + rows.count * kDepth, task.decoded + tiles_.rows * kDepth, 0.0F);
    }
    for (int64_t v = vectors.begin; v < vectors.end; v += tiles_.panel_columns, sums += tiles_.panel_columns) {
      const std::byte* const panel = packed + packed_offset(v, rows.first);
      if (quantizes_) {
        task.part.quantized.multiply(unpacked, routines, reinterpret_cast<const int32_t*>(panel), panel_width(v),
                                     rows.depth, sums, sum_stride);
      } else {
        tiles_.multiply(task.decoded, reinterpret_cast<const float*>(panel), panel_width(v), rows.depth, sums,
                        sum_stride);
      }
    }
  }

  void multiply_tiles(const Task& task, const float* vectors, int64_t first_vector, const std::byte* packed) const {
    const Range which{first_vector, std::min(vectors_, first_vector + task_vectors_)};
    const int64_t sum_stride = round_up(which.size(), tiles_.lanes), stride = task.part.matrix.rows;
    float* const sums = task.decoded + tiles_.rows * kDepth;
    std::fill_n(sums, task_rows_ * sum_stride, 0.0F);
    for (int64_t first = 0; first < depth_; first += kDepth) {
      for (int64_t row = 0; row < task.rows.count; row += tiles_.rows)
        multiply_rows(task, stretch(task, row, tiles_.rows, first), which, packed, sums + row * sum_stride, sum_stride);
    }
    const bool is_finite = tiles_.write_transposed(sums, sum_stride, task.rows.count, which.size(),
                                                   task.result + first_vector * stride, stride);
    if (quantizes_ && !is_finite) repair(task, vectors, which);
  }

  const EncodedTiles& tiles_;
  const Microkernel& microkernel_;
  int64_t vectors_, depth_;
  std::vector<Part> parts_;
  bool streams_, quantizes_, is_shared_;
  int64_t task_rows_, task_vectors_, row_tasks_ = 0;
  int64_t scales_at_, offsets_at_;  // In a worker's scratch, after the decoded rows and the sums.
};

EncodedMatmulKernel::EncodedMatmulKernel(Isa isa, int64_t vectors, int64_t depth, std::vector<EncodedMatrix> matrices,
                                         bool may_quantize)
    : plan_(std::make_shared<Plan>(isa, vectors, depth, std::move(matrices), may_quantize)) {}

ScratchSize EncodedMatmulKernel::scratch() const { return plan_->scratch; }

void EncodedMatmulKernel::run(std::span<const std::byte* const> operands, std::span<std::byte* const> results,
                              const Workspace& workspace) const {
  plan_->run(operands, results, workspace);
}

}  // namespace canter::cpu
