#include "cpu/lowering/strided.h"

#include "base/block_layout.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// Bounds the search for an operand through transposes, slices and reshapes, which is quadratic in their number.
constexpr int kMaxViews = 8;
// With this many rows at one stride, the matmul kernel fills its tiles without a copy.
constexpr int64_t kMinEvenRows = 32;
// With 32 columns, copying gained where up to 8 rows lay together, and lost 30% with 12.
constexpr int64_t kColumnsPerCopiedRow = 4;

// The stride of several dimensions taken as one, if they step evenly.
std::optional<int64_t> merged_stride(DimsView sizes, DimsView strides) {
  int64_t stride = 1;
  int64_t extent = 1;
  for (size_t d = sizes.size(); d-- > 0;) {
    if (sizes[d] == 1) continue;
    if (extent == 1) stride = strides[d];
    if (strides[d] != stride * extent) return std::nullopt;
    extent *= sizes[d];
  }
  return stride;
}

std::optional<Dims> reshaped_strides(DimsView from, DimsView strides, DimsView to) {
  Dims result(to.size());
  // Each round takes the shortest runs of dimensions that hold equally many elements.
  for (size_t i = 0, j = 0; i < from.size() && j < to.size();) {
    const size_t first_from = i;
    const size_t first_to = j;
    int64_t have = from[i++];
    for (int64_t want = to[j++]; have != want;) have < want ? have *= from[i++] : want *= to[j++];
    auto stride = merged_stride(from.subspan(first_from, i - first_from), strides.subspan(first_from));
    if (!stride) return std::nullopt;
    for (size_t d = j; d-- > first_to; *stride *= to[d]) result[d] = *stride;
  }
  return result;
}

Strided dense(Value x) { return {x, 0, row_major_strides(x.sizes())}; }

// Looks through at most `depth` views, and the exact conversions and the decoding that the kernel does itself.
Strided look_through(Value x, int depth, bool takes_bytes = false) {
  if (depth == 0 || x->operands.empty()) return dense(x);
  const Value source = x.operand(0);
  if (const Encoding encoding = decoding_of(x); encoding != Encoding::kDense)
    return {source.operand(0), 0, {1}, encoding};
  const auto is_half = [](Value v) { return v.type() == ElementType::kBF16 || v.type() == ElementType::kF16; };
  const bool is_f32 = x.type() == ElementType::kF32;
  const bool widens = x.is(Op::kConvert) &&
                      (stored_type(source) == ElementType::kI8 ? is_f32 || is_half(x) : is_f32 && is_half(source));
  const bool widens_bytes = takes_bytes && x.is(Op::kConvert) && x.type() == ElementType::kI32 &&
                            (source.type() == ElementType::kI8 || source.type() == ElementType::kU8);
  if (!widens && !widens_bytes && (family(x->op) != hlo::Family::kView || x.is(Op::kReverse))) return dense(x);
  Strided view = look_through(source, depth - 1, takes_bytes);
  if (x.is(Op::kTranspose)) {
    view.strides = pick(view.strides, x->dimensions());
  } else if (x.is(Op::kBroadcast)) {
    Dims strides(x.rank());
    for (size_t d = 0; d < x->dimensions().size(); ++d) strides[x->dimensions()[d]] = view.strides[d];
    view.strides = std::move(strides);
  } else if (x.is(Op::kSlice)) {
    const auto& bounds = x->as<SliceBounds>();
    for (int d = 0; d < x.rank(); ++d) {
      view.offset += bounds.starts[d] * view.strides[d];
      view.strides[d] *= bounds.strides[d];
    }
  } else if (x.is(Op::kReshape)) {
    auto strides = reshaped_strides(source.sizes(), view.strides, x.sizes());
    if (!strides) return dense(x);
    view.strides = *std::move(strides);
  }
  return view;
}

std::optional<int64_t> stride_along(Value x, const Strided& view, const Dims& dims) {
  return merged_stride(pick(x.sizes(), dims), pick(view.strides, dims));
}

// The deepest view in which each of two groups of dimensions has a single stride. Lowering has made sure that they do
// in the dense operand, unless `canter opt` has been told to skip that rule. Then nothing runs the plan.
Strided deepest_view(Value x, const Dims& first, const Dims& second, bool takes_bytes) {
  for (int depth = kMaxViews; depth > 0; --depth) {
    Strided view = look_through(x, depth, takes_bytes);
    if (!stride_along(x, view, first) || !stride_along(x, view, second)) continue;
    if (view.encoding == Encoding::kDense) return view;
    if (view.offset % info(view.encoding).block_elements != 0) continue;
    view.offset = bytes_before(view.encoding, view.offset);
    return view;
  }
  return dense(x);
}

// The two views of a plan.
MatmulPlan view_operands(Value dot, const Dims& rows, const Dims& columns, bool takes_bytes) {
  const auto& dims = dot->as<DotDims>();
  const Value a = dot.operand(0);
  MatmulPlan plan{deepest_view(a, dims.lhs_contracting, {}, takes_bytes),
                  deepest_view(dot.operand(1), dims.rhs_contracting, columns, takes_bytes)};
  if (!stride_along(a, plan.a, rows) && wants_even_rows(dot) && stride_along(a, dense(a), rows))
    plan.a = deepest_view(a, dims.lhs_contracting, rows, takes_bytes);
  return !takes_bytes || is_byte_pair(plan.a.base.type(), plan.b.base.type())
             ? plan
             : view_operands(dot, rows, columns, false);
}

}  // namespace

Strided view_of(Value x) { return look_through(x, kMaxViews); }

std::array<Value, 2> stored_operands(Value convolution) {
  const std::array given{convolution.operand(0), convolution.operand(1)};
  if (!given[0].is(Op::kConvert) || !given[1].is(Op::kConvert)) return given;
  const Value input = given[0].operand(0), kernel = given[1].operand(0);
  const ConvDims& dims = convolution->as<Convolution>().dims;
  const bool is_narrow = convolution.type() == ElementType::kI32
                             ? is_byte_pair(input.type(), kernel.type())
                             : convolution.type() == ElementType::kF32 && input.type() == ElementType::kBF16 &&
                                   kernel.type() == input.type();
  const bool has_words = dims.input_feature == input.rank() - 1 &&
                         kernel.sizes()[dims.kernel_input_feature] * byte_width(kernel.type()) % kWordBytes == 0;
  return is_narrow && has_words ? std::array{input, kernel} : given;
}

Encoding decoding_of(Value x) {
  if (!x.is(Op::kElement) || !x.operand(0).is(Op::kCustomCall)) return Encoding::kDense;
  const Value call = x.operand(0);
  const auto& detail = call->as<hlo::CustomCall>();
  if (!detail.target.starts_with(kDecodeCallPrefix) || detail.has_side_effect) return Encoding::kDense;
  const Encoding encoding = encoding_named(detail.target.substr(kDecodeCallPrefix.size())).value_or(Encoding::kDense);
  const bool is_valid =
      stays_encoded(encoding) && call->operands.size() == 1 && call->tuple.size() == 1 &&
      x.shape() == Shape{ElementType::kF32, {x.shape().count()}} &&
      call.operand(0).shape() == Shape{ElementType::kU8, {stored_bytes(x.shape(), encoding).value_or(-1)}};
  return is_valid ? encoding : Encoding::kDense;
}

bool wants_even_rows(Value dot) {
  const auto& dims = dot->as<DotDims>();
  const size_t first_column = dot.operand(0).rank() - dims.lhs_contracting.size();
  if (first_column == dims.lhs_batch.size()) return false;
  const int64_t together = dot.sizes()[first_column - 1],
                columns = product(DimsView(dot.sizes()).subspan(first_column));
  return together < kMinEvenRows && columns >= std::max(kMinEvenRows, kColumnsPerCopiedRow * together);
}

bool has_grouped_dimensions(Value dot) {
  const auto& dims = dot->as<DotDims>();
  const Value a = dot.operand(0), b = dot.operand(1);
  return stride_along(a, dense(a), dims.lhs_contracting) && stride_along(b, dense(b), dims.rhs_contracting) &&
         stride_along(b, dense(b), complement(b.rank(), concat(dims.rhs_batch, dims.rhs_contracting)));
}

MatmulPlan plan_matmul(Value dot) {
  const auto& dims = dot->as<DotDims>();
  const Value a = dot.operand(0);
  const Value b = dot.operand(1);
  Dims rows = complement(a.rank(), concat(dims.lhs_batch, dims.lhs_contracting));
  const Dims columns = complement(b.rank(), concat(dims.rhs_batch, dims.rhs_contracting));
  MatmulPlan plan = view_operands(dot, rows, columns, dot.type() == ElementType::kI32);

  MatmulShape& shape = plan.shape;
  shape = {.type = dot.type(),
           .a_type = stored_type(plan.a.base),
           .b_type = stored_type(plan.b.base),
           .a_encoding = plan.a.encoding,
           .b_encoding = plan.b.encoding};
  for (size_t i = 0; i < dims.lhs_batch.size(); ++i) {
    shape.batch.push_back(
        {a.sizes()[dims.lhs_batch[i]], plan.a.strides[dims.lhs_batch[i]], plan.b.strides[dims.rhs_batch[i]]});
  }
  // Rows that do not step evenly become batches that share the right operand.
  for (; !stride_along(a, plan.a, rows); rows.erase(rows.begin())) {
    shape.batch.push_back({a.sizes()[rows[0]], plan.a.strides[rows[0]], 0});
  }
  shape.m = product(pick(a.sizes(), rows));
  shape.n = product(pick(b.sizes(), columns));
  shape.k = product(pick(a.sizes(), dims.lhs_contracting));
  shape.a_row_stride = *stride_along(a, plan.a, rows);
  shape.a_k_stride = stride_along(a, plan.a, dims.lhs_contracting).value_or(0);
  shape.b_k_stride = stride_along(b, plan.b, dims.rhs_contracting).value_or(0);
  shape.b_column_stride = stride_along(b, plan.b, columns).value_or(0);
  return plan;
}

std::optional<int64_t> offset_in_operand(Value x) {
  if (x.is(Op::kReshape)) return 0;
  if (!x.is(Op::kSlice)) return std::nullopt;
  const Strided view = look_through(x, 1);
  return merged_stride(x.sizes(), view.strides) == 1 ? std::optional(view.offset * byte_width(x.type())) : std::nullopt;
}

}  // namespace canter::cpu
