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

ImplicitGemm::ImplicitGemm(const Microkernel& microkernel, const Convolution& convolution, const Shape& input,
                           const Subarray& kernel, const Subarray& output)
    : microkernel_(microkernel),
      input_type_(input.type),
      kernel_type_(kernel.type),
      input_word_bytes_(microkernel.group * byte_width(input.type)),
      kernel_(kernel, convolution.dims.kernel_output_feature, product(kernel.dims)),
      output_(output, convolution.dims.output_feature, kMaxBlockRows),
      groups_(convolution.feature_groups * convolution.batch_groups),
      group_features_(output.dims[convolution.dims.output_feature] / groups_) {
  Dims input_words = input.dims, kernel_words = kernel.dims;
  input_words[convolution.dims.input_feature] /= microkernel.group;
  kernel_words[convolution.dims.kernel_input_feature] /= microkernel.group;
  // Boxes come in coarse sizes, so they get some leeway: a 3x3 window over 128 features stays whole.
  depth_ = Boxes(erased(kernel_words, convolution.dims.kernel_output_feature),
                 BlockedMatmul::max_block_depth(microkernel_) * 5 / 4);
  describe_axes(convolution, input_words, kernel_words, output.dims);
  lay_out_patch();

  const Boxes& rows = output_.rows;
  if (output_.column_stride != 1 || output_.run.size != rows.total())
    output_offsets_ = rows.offsets(output_.row_strides);
  blocked_ = BlockedMatmul(microkernel_, {groups_, rows.total(), group_features_, depth_.total(), rows.count(),
                                          depth_.count(), depth_.box_size(), output.is_whole});
  const int64_t columns = std::min(group_features_, blocked_.block_columns());
  blocked_.reserve(patch_bytes_ + microkernel_.packed_bytes(output_offsets_.size(), columns),
                   microkernel_.packed_bytes(depth_.box_size(), columns));
}

void ImplicitGemm::describe_axes(const Convolution& convolution, const Dims& input, const Dims& kernel,
                                 const Dims& output) {
  const ConvDims& dims = convolution.dims;
  const Window& window = convolution.window;
  const Dims strides = row_major_strides(input);
  for (int d = 0; d < input.size(); ++d) axes_.push_back({input[d], strides[d]});

  Axis& batch = axes_[dims.input_batch];
  batch.row_dim = without(dims.output_batch, dims.output_feature);
  batch.row_step = 1;
  batch.group_step = convolution.batch_groups > 1 ? output[dims.output_batch] : 0;

  Axis& feature = axes_[dims.input_feature];
  feature.depth_dim = without(dims.kernel_input_feature, dims.kernel_output_feature);
  feature.depth_step = 1;
  feature.group_step = convolution.feature_groups > 1 ? kernel[dims.kernel_input_feature] : 0;

  input_in_place_ = feature.stride == 1 && input_word_bytes_ == microkernel_.bytes;
  for (size_t s = 0; s < dims.input_spatial.size(); ++s) {
    Axis& axis = axes_[dims.input_spatial[s]];
    axis.row_dim = without(dims.output_spatial[s], dims.output_feature);
    axis.depth_dim = without(dims.kernel_spatial[s], dims.kernel_output_feature);
    // A step that is never taken may be of any size, and must not overflow a product.
    axis.row_step = output[dims.output_spatial[s]] > 1 ? window.strides[s] : 1;
    axis.depth_step = kernel[dims.kernel_spatial[s]] > 1 ? window.window_dilations[s] : 1;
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
    const int64_t taps = axis.depth_dim < 0 ? 1 : depth_.extent(axis.depth_dim);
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
  depth_offsets_ = depth_.offsets(depth_weights);
  depth_is_in_fours_ = are_in_fours(depth_offsets_);
  patch_bytes_ = input_in_place_ ? 0 : round_up((elements + microkernel_.lanes) * microkernel_.bytes, kCacheLine);
}

int64_t ImplicitGemm::corner_offset(const Matrix& matrix, int64_t row, const Piece& piece) const {
  const int64_t feature = piece.batch * group_features_ + piece.column;
  return matrix.offset + matrix.rows.offset(row, matrix.row_strides) + feature * matrix.column_stride;
}

MatrixView ImplicitGemm::kernel_part(const void* kernel, const Piece& piece, int64_t first, int64_t count) const {
  const int64_t row = first * microkernel_.group;
  return {static_cast<const std::byte*>(kernel) + corner_offset(kernel_, row, piece) * byte_width(kernel_type_),
          kernel_type_,
          std::min(count * microkernel_.group, kernel_.run.size - row % kernel_.run.size),
          piece.columns,
          kernel_.run.stride,
          kernel_.column_stride};
}

void ImplicitGemm::pack_piece(const void* kernel, const Piece& piece, std::byte* to, int64_t depth, int64_t row) const {
  const Boxes::Range range = depth_.range(piece.depth_block);
  for (int64_t done = 0; done < range.size;) {
    const MatrixView part = kernel_part(kernel, piece, range.begin + done, range.size - done);
    microkernel_.pack(part, to, depth, row + done);
    done += microkernel_.words(part.rows);
  }
}

void ImplicitGemm::pack(const void* kernel, std::byte* packed, const Workspace& workspace) const {
  const int64_t width = microkernel_.panel_columns, panels = ceil_div(group_features_, width), depth = depth_.total();
  workspace.parallel_for(groups_ * panels, [&](int64_t task, int) {
    const int64_t column = task % panels * width;
    Piece piece{task / panels, 0, column, std::min(width, group_features_ - column)};
    std::byte* const to = packed + piece.batch * (packed_bytes() / groups_) + microkernel_.packed_bytes(depth, column);
    for (; piece.depth_block < depth_.count(); ++piece.depth_block)
      pack_piece(kernel, piece, to, depth, depth_.range(piece.depth_block).begin);
  });
}

class ImplicitGemm::Operands final : public BlockedOperands {
 public:
  Operands(const ImplicitGemm& plan, const void* input, const void* kernel, const std::byte* packed,
           const Epilogue& epilogue)
      : plan_(plan),
        epilogue_(epilogue),
        bytes_(plan.microkernel_.bytes),
        input_(static_cast<const std::byte*>(input)),
        kernel_(kernel),
        packed_(packed) {}

  Panels load_b(const Piece& piece, std::byte* scratch) const override {
    const Boxes::Range range = plan_.depth_.range(piece.depth_block);
    if (packed_) {
      return plan_.microkernel_.packed(packed_ + piece.batch * (plan_.packed_bytes() / plan_.groups_),
                                       plan_.depth_.total(), range.begin, piece.column);
    }
    plan_.pack_piece(kernel_, piece, scratch, range.size, 0);
    return plan_.microkernel_.packed(scratch, range.size);
  }

  bool has_packed_b() const override { return packed_ != nullptr; }

  Upcoming locate_b(const Piece& piece) const override {
    const Boxes::Range range = plan_.depth_.range(piece.depth_block);
    if (packed_) return plan_.microkernel_.upcoming(load_b(piece, nullptr), range.size, piece.columns);
    return Upcoming::of(plan_.kernel_part(kernel_, piece, range.begin, range.size));
  }

  void multiply(const Piece& piece, int64_t row_block, BlockMatmul matmul, std::byte* scratch) const override {
    const Boxes::Range rows = plan_.output_.rows.range(row_block), depth = plan_.depth_.range(piece.depth_block);
    matmul.rows = rows.size;
    matmul.depth = depth.size;
    matmul.a = find_patch({piece.batch, rows.begin, depth.begin}, scratch);
    matmul.row_offsets = plan_.row_offsets_.data();
    matmul.depth_offsets = plan_.depth_offsets_.data();
    matmul.depth_is_in_fours = plan_.depth_is_in_fours_;
    std::byte* const output = matmul.c + plan_.corner_offset(plan_.output_, rows.begin, piece) * bytes_;
    if (plan_.output_offsets_.empty()) {
      matmul.c = output;
      matmul.c_row_stride = plan_.output_.run.stride;
      return plan_.microkernel_.multiply(matmul);
    }
    const Update update = std::exchange(matmul.update, Update::kAssign);
    matmul.c = scratch + plan_.patch_bytes_;
    matmul.c_row_stride = plan_.microkernel_.padded(piece.columns);
    plan_.microkernel_.multiply(matmul);
    const auto scatter = is_integer(plan_.input_type_) ? scatter_block<uint32_t>
                         : bytes_ == 4                 ? scatter_block<float>
                                                       : scatter_block<double>;
    scatter(matmul, update, output, plan_.output_offsets_.data(), plan_.output_.column_stride);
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

  // The corner's coordinate in the dilated input.
  int64_t origin(const Axis& axis, const Corner& corner) const {
    int64_t at = corner.group * axis.group_step - axis.pad_low;
    if (axis.row_dim >= 0) at += plan_.output_.rows.coordinate(corner.row, axis.row_dim) * axis.row_step;
    if (axis.depth_dim >= 0) at += plan_.depth_.coordinate(corner.depth, axis.depth_dim) * axis.depth_step;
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

  // Widening may fill up to a vector after the words, which the patch has room for, and has not yet written.
  void copy_words(const std::byte* from, int64_t count, std::byte* to) const {
    if (plan_.input_word_bytes_ == bytes_) {
      std::memcpy(to, from, count * bytes_);
    } else {
      plan_.microkernel_.copy({from, plan_.input_type_, 1, count * plan_.microkernel_.group, 0, 1}, to, 0);
    }
  }

  void copy_patch(size_t d, const Corner& corner, const std::byte* from, std::byte* to) const {
    const Axis& axis = plan_.axes_[d];
    const bool last = d + 1 == plan_.copied_axes_;
    const int64_t unit = axis.inner * bytes_, stored_step = axis.stride * plan_.input_word_bytes_,
                  first = origin(axis, corner);
    for (int64_t run = 0; run < axis.runs; ++run, to += axis.length * unit) {
      const int64_t start = first + run * axis.run_step;
      if (last && axis.step == 1 && axis.dilation == 1) {
        const int64_t begin = std::clamp<int64_t>(-start, 0, axis.length),
                      end = std::clamp(axis.size - start, begin, axis.length);
        if (begin > 0) std::memset(to, 0, begin * unit);
        if (end > begin)
          copy_words(from + (start + begin) * stored_step, (end - begin) * axis.inner, to + begin * unit);
        if (end < axis.length) std::memset(to + end * unit, 0, (axis.length - end) * unit);
        continue;
      }
      for (int64_t i = 0; i < axis.length; ++i) {
        const int64_t at = start + i * axis.step, index = axis.dilation == 1 ? at : at / axis.dilation;
        if (at < 0 || index >= axis.size || index * axis.dilation != at) {
          std::memset(to + i * unit, 0, unit);
        } else if (last) {
          copy_words(from + index * stored_step, axis.inner, to + i * unit);
        } else {
          copy_patch(d + 1, corner, from + index * stored_step, to + i * unit);
        }
      }
    }
  }

  const ImplicitGemm& plan_;
  const Epilogue& epilogue_;
  int64_t bytes_;
  const std::byte* input_;
  const void* kernel_;
  const std::byte* packed_;
};

void ImplicitGemm::run(const void* input, const void* kernel, const std::byte* packed, void* output,
                       const Workspace& workspace, const Epilogue& epilogue) const {
  blocked_.run(Operands(*this, input, kernel, packed, epilogue), static_cast<std::byte*>(output), workspace);
}

}  // namespace canter::cpu
