#include "cpu/kernels/implicit_gemm.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace canter::cpu {
namespace {

// More rows share the edges of a patch; fewer make more tasks. With this many, 3x3 layers reach 85% of the peak.
constexpr int64_t kMaxBlockRows = 200;

// The position of dimension `dim` once dimension `removed` is gone.
int without(int64_t dim, int64_t removed) { return static_cast<int>(dim - (dim > removed)); }

Dims erased(Dims values, int64_t position) {
  values.erase(values.begin() + position);
  return values;
}

// Moves a finished block to the output, whose rows start at `row_offsets`.
template <typename T>
void scatter_block(const BlockMatmul& block, Update update, std::byte* output, const int64_t* row_offsets,
                   int64_t column_stride) {
  const T* from = reinterpret_cast<const T*>(block.c);
  T* to = reinterpret_cast<T*>(output);
  const auto move = [&](int64_t i, int64_t j, int64_t place) {
    to[place] = from[i * block.c_row_stride + j] + (update == Update::kAdd ? to[place] : 0);
  };
  if (column_stride == 1) {
    for (int64_t i = 0; i < block.rows; ++i)
      for (int64_t j = 0; j < block.columns; ++j) move(i, j, row_offsets[i] + j);
  } else {
    for (int64_t j = 0; j < block.columns; ++j)
      for (int64_t i = 0; i < block.rows; ++i) move(i, j, row_offsets[i] + j * column_stride);
  }
}

}  // namespace

ImplicitGemm::Matrix::Matrix(const Subarray& array, int64_t feature_dim, int64_t max_block)
    : rows(erased(array.dims, feature_dim), max_block),
      row_strides(erased(array.strides, feature_dim)),
      run(rows.longest_run(row_strides)),
      offset(array.offset),
      column_stride(array.strides[feature_dim]) {}

ImplicitGemm::ImplicitGemm(Isa isa, const Convolution& convolution, const Shape& input, const Subarray& kernel,
                           const Subarray& output)
    : microkernel_(Microkernel::get(isa, input.type)),
      type_(input.type),
      // Boxes come in coarse sizes, so they get some leeway: a 3x3 window over 128 features stays whole.
      kernel_(kernel, convolution.dims.kernel_output_feature, BlockedMatmul::max_block_depth(microkernel_) * 5 / 4),
      output_(output, convolution.dims.output_feature, kMaxBlockRows) {
  const int64_t groups = convolution.feature_groups * convolution.batch_groups;
  group_features_ = output.dims[convolution.dims.output_feature] / groups;
  describe_axes(convolution, input, kernel, output);
  lay_out_patch();

  const Boxes &rows = output_.rows, &depth = kernel_.rows;
  if (output_.column_stride != 1 || output_.run.size != rows.total())
    output_offsets_ = rows.offsets(output_.row_strides);
  blocked_ = BlockedMatmul(microkernel_, {groups, rows.total(), group_features_, depth.total(), rows.count(),
                                          depth.count(), depth.box_size(), output.is_whole});
  const int64_t columns = std::min(group_features_, blocked_.block_columns());
  blocked_.reserve(patch_bytes_ + microkernel_.packed_bytes(output_offsets_.size(), columns),
                   microkernel_.packed_bytes(depth.box_size(), columns));
}

void ImplicitGemm::describe_axes(const Convolution& convolution, const Shape& input, const Subarray& kernel,
                                 const Subarray& output) {
  const ConvDims& dims = convolution.dims;
  const Window& window = convolution.window;
  const Dims strides = row_major_strides(input.dims);
  for (int d = 0; d < input.rank(); ++d) axes_.push_back({input.dims[d], strides[d]});

  Axis& batch = axes_[dims.input_batch];
  batch.row_dim = without(dims.output_batch, dims.output_feature);
  batch.row_step = 1;
  batch.group_step = convolution.batch_groups > 1 ? output.dims[dims.output_batch] : 0;

  Axis& feature = axes_[dims.input_feature];
  feature.depth_dim = without(dims.kernel_input_feature, dims.kernel_output_feature);
  feature.depth_step = 1;
  feature.group_step = convolution.feature_groups > 1 ? kernel.dims[dims.kernel_input_feature] : 0;

  input_in_place_ = feature.stride == 1;
  for (size_t s = 0; s < dims.input_spatial.size(); ++s) {
    Axis& axis = axes_[dims.input_spatial[s]];
    axis.row_dim = without(dims.output_spatial[s], dims.output_feature);
    axis.depth_dim = without(dims.kernel_spatial[s], dims.kernel_output_feature);
    // A step that is never taken may be of any size, and must not overflow a product.
    axis.row_step = output.dims[dims.output_spatial[s]] > 1 ? window.strides[s] : 1;
    axis.depth_step = kernel.dims[dims.kernel_spatial[s]] > 1 ? window.window_dilations[s] : 1;
    axis.pad_low = window.pad_low[s];
    axis.dilation = window.base_dilations[s];
    input_in_place_ &= window.pad_low[s] <= 0 && window.pad_high[s] <= 0 && axis.dilation == 1;
  }
}

void ImplicitGemm::lay_out_patch() {
  Dims row_weights(axes_.size() - 1), depth_weights(axes_.size() - 1);
  int64_t elements = 1;
  copied_axes_ = axes_.size();
  for (size_t d = axes_.size(); d-- > 0;) {
    Axis& axis = axes_[d];
    const int64_t places = axis.row_dim < 0 ? 1 : output_.rows.extent(axis.row_dim);
    const int64_t taps = axis.depth_dim < 0 ? 1 : kernel_.rows.extent(axis.depth_dim);
    const int64_t row_step = places > 1 ? axis.row_step : 0, depth_step = taps > 1 ? axis.depth_step : 0;
    // Windows that overlap share one run, of every coordinate that they can reach. Otherwise each tap gets its own.
    axis.step = std::max<int64_t>(std::gcd(row_step, depth_step), 1);
    int64_t row_weight = row_step / axis.step, depth_weight = depth_step / axis.step;
    axis.length = (places - 1) * row_weight + (taps - 1) * depth_weight + 1;
    if (axis.length > places * taps) {
      axis.runs = taps;
      axis.run_step = depth_step;
      axis.length = depth_weight = places;
      axis.step = row_step;
      row_weight = 1;
    }
    axis.inner = elements;
    elements *= axis.runs * axis.length;
    if (axis.row_dim >= 0)
      row_weights[axis.row_dim] = input_in_place_ ? row_step * axis.stride : row_weight * axis.inner;
    if (axis.depth_dim >= 0)
      depth_weights[axis.depth_dim] = input_in_place_ ? depth_step * axis.stride : depth_weight * axis.inner;

    const bool spatial = axis.row_dim >= 0 && axis.depth_dim >= 0;
    if (copied_axes_ == d + 1 && d > 0 && !spatial && axis.length == axis.size) copied_axes_ = d;
  }
  row_offsets_ = output_.rows.offsets(row_weights);
  depth_offsets_ = kernel_.rows.offsets(depth_weights);
  patch_bytes_ = input_in_place_ ? 0 : round_up(elements * microkernel_.bytes, kCacheLine);
}

class ImplicitGemm::Operands final : public BlockedOperands {
 public:
  Operands(const ImplicitGemm& plan, const void* input, const void* kernel, const Epilogue& epilogue)
      : plan_(plan),
        epilogue_(epilogue),
        bytes_(plan.microkernel_.bytes),
        input_(static_cast<const std::byte*>(input)),
        kernel_(static_cast<const std::byte*>(kernel)) {}

  Panels load_b(const Piece& piece, std::byte* scratch) const override {
    const Boxes::Range range = plan_.kernel_.rows.range(piece.depth_block);
    for (int64_t done = 0; done < range.size;) {
      const MatrixView part = kernel_part(piece, range.begin + done, range.size - done);
      plan_.microkernel_.pack(part, scratch, range.size, done);
      done += part.rows;
    }
    return plan_.microkernel_.packed(scratch, range.size);
  }

  Upcoming locate_b(const Piece& piece) const override {
    const Boxes::Range range = plan_.kernel_.rows.range(piece.depth_block);
    return Upcoming::of(kernel_part(piece, range.begin, range.size));
  }

  void multiply(const Piece& piece, int64_t row_block, BlockMatmul matmul, std::byte* scratch) const override {
    const Boxes::Range rows = plan_.output_.rows.range(row_block), depth = plan_.kernel_.rows.range(piece.depth_block);
    matmul.rows = rows.size;
    matmul.depth = depth.size;
    matmul.a = find_patch({piece.batch, rows.begin, depth.begin}, scratch);
    matmul.row_offsets = plan_.row_offsets_.data();
    matmul.depth_offsets = plan_.depth_offsets_.data();
    std::byte* const output = matmul.c + corner_offset(plan_.output_, rows.begin, piece);
    if (plan_.output_offsets_.empty()) {
      matmul.c = output;
      matmul.c_row_stride = plan_.output_.run.stride;
      return plan_.microkernel_.multiply(matmul);
    }
    const Update update = std::exchange(matmul.update, Update::kAssign);
    matmul.c = scratch + plan_.patch_bytes_;
    matmul.c_row_stride = plan_.microkernel_.padded(piece.columns);
    plan_.microkernel_.multiply(matmul);
    (bytes_ == 4 ? scatter_block<float> : scatter_block<double>)(matmul, update, output, plan_.output_offsets_.data(),
                                                                 plan_.output_.column_stride);
  }

  void finish(const Piece& piece, int64_t row_block) const override {
    if (!epilogue_) return;
    const auto [row, rows] = plan_.output_.rows.range(row_block);
    const int64_t feature = piece.batch * plan_.group_features_ + piece.column;
    epilogue_({row, row + rows}, {feature, feature + piece.columns});
  }

 private:
  // The first row and the first step of the depth of a block.
  struct Corner {
    int64_t group, row, depth;
  };

  // In bytes, of the piece's first column in a row.
  int64_t corner_offset(const Matrix& matrix, int64_t row, const Piece& piece) const {
    const int64_t feature = piece.batch * plan_.group_features_ + piece.column;
    return (matrix.offset + matrix.rows.offset(row, matrix.row_strides) + feature * matrix.column_stride) * bytes_;
  }

  // The piece's columns from step `first` of the depth, for as many of `count` steps as have one stride.
  MatrixView kernel_part(const Piece& piece, int64_t first, int64_t count) const {
    const Matrix& matrix = plan_.kernel_;
    const int64_t steps = std::min(count, matrix.run.size - first % matrix.run.size);
    return {kernel_ + corner_offset(matrix, first, piece),
            plan_.type_,
            steps,
            piece.columns,
            matrix.run.stride,
            matrix.column_stride};
  }

  // The corner's coordinate in the dilated input.
  int64_t origin(const Axis& axis, const Corner& corner) const {
    int64_t at = corner.group * axis.group_step - axis.pad_low;
    if (axis.row_dim >= 0) at += plan_.output_.rows.coordinate(corner.row, axis.row_dim) * axis.row_step;
    if (axis.depth_dim >= 0) at += plan_.kernel_.rows.coordinate(corner.depth, axis.depth_dim) * axis.depth_step;
    return at;
  }

  const std::byte* find_patch(const Corner& corner, std::byte* scratch) const {
    if (!plan_.input_in_place_) {
      copy_patch(0, corner, input_, scratch);
      return scratch;
    }
    int64_t offset = 0;
    for (const Axis& axis : plan_.axes_) offset += origin(axis, corner) * axis.stride;
    return input_ + offset * bytes_;
  }

  void copy_patch(size_t d, const Corner& corner, const std::byte* from, std::byte* to) const {
    const Axis& axis = plan_.axes_[d];
    const bool last = d + 1 == plan_.copied_axes_;
    const int64_t unit = axis.inner * bytes_, first = origin(axis, corner);
    for (int64_t run = 0; run < axis.runs; ++run, to += axis.length * unit) {
      const int64_t start = first + run * axis.run_step;
      if (last && axis.step == 1 && axis.dilation == 1) {
        const int64_t begin = std::clamp<int64_t>(-start, 0, axis.length),
                      end = std::clamp(axis.size - start, begin, axis.length);
        if (begin > 0) std::memset(to, 0, begin * unit);
        if (end > begin) std::memcpy(to + begin * unit, from + (start + begin) * unit, (end - begin) * unit);
        if (end < axis.length) std::memset(to + end * unit, 0, (axis.length - end) * unit);
        continue;
      }
      for (int64_t i = 0; i < axis.length; ++i) {
        const int64_t at = start + i * axis.step, index = axis.dilation == 1 ? at : at / axis.dilation;
        if (at < 0 || index >= axis.size || index * axis.dilation != at) {
          std::memset(to + i * unit, 0, unit);
        } else if (last) {
          std::memcpy(to + i * unit, from + index * unit, unit);
        } else {
          copy_patch(d + 1, corner, from + index * axis.stride * bytes_, to + i * unit);
        }
      }
    }
  }

  const ImplicitGemm& plan_;
  const Epilogue& epilogue_;
  int64_t bytes_;
  const std::byte* input_;
  const std::byte* kernel_;
};

void ImplicitGemm::run(const void* input, const void* kernel, void* output, const Workspace& workspace,
                       const Epilogue& epilogue) const {
  blocked_.run(Operands(*this, input, kernel, epilogue), static_cast<std::byte*>(output), workspace);
}

}  // namespace canter::cpu
