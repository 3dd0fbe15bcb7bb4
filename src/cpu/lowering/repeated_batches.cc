// Grouped-query attention is often written with its keys and values repeated for each head. A matmul can read one
// matrix for several batches, but only along a dimension of its own.
#include "cpu/lowering/rules.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;
using hlo::Values;

// The operand from which `x` has its elements, if it only moves them by a transpose or changes each alike.
Value source_of(Value x) {
  if (x.is(Op::kTranspose) || x.is(Op::kConvert)) return x.operand(0);
  const bool scales = (x.is(Op::kMultiply) || x.is(Op::kDivide)) && hlo::splat_value(x.operand(1));
  return scales ? x.operand(0) : Value();
}

// If dimension `d` of `x` merges one that a broadcast made with one that varies, the size of the inner of the two.
std::optional<int64_t> inner_size(Value x, int64_t d) {
  for (int depth = 0; depth < hlo::kSearchDepth && source_of(x); ++depth, x = source_of(x)) {
    if (x.is(Op::kTranspose)) d = x->dimensions()[d];
  }
  if (!x.is(Op::kReshape) || !x.operand(0).is(Op::kBroadcast) || x.shape().count() == 0) return std::nullopt;
  const Value repeated = x.operand(0);
  const Dims strides = row_major_strides(repeated.sizes());
  const int64_t size = x.sizes()[d], stride = row_major_strides(x.sizes())[d];
  for (const int64_t made : complement(repeated.rank(), repeated->dimensions())) {
    const int64_t times = repeated.sizes()[made];
    if (times == 1 || times == size || size % times != 0) continue;
    if (strides[made] == stride) return times;
    if (strides[made] * times == stride * size) return size / times;
  }
  return std::nullopt;
}

Dims split_sizes(Dims sizes, int64_t d, int64_t inner) {
  sizes[d] /= inner;
  sizes.insert(sizes.begin() + d + 1, inner);
  return sizes;
}

// The same dimensions once `d` has become two.
Dims renumbered(const Dims& dims, int64_t d) {
  Dims result;
  for (const int64_t old : dims) {
    result.push_back(old > d ? old + 1 : old);
    if (old == d) result.push_back(d + 1);
  }
  return result;
}

// `x` with dimension `d` as two, which its reshape then need not merge.
Value split_at_source(hlo::Builder& b, Value x, int64_t d, int64_t inner) {
  if (x.is(Op::kReshape)) return b.reshape(x.operand(0), split_sizes(x.sizes(), d, inner));
  if (x.is(Op::kTranspose)) {
    const int64_t from = x->dimensions()[d];
    return b.transpose(split_at_source(b, x.operand(0), from, inner), renumbered(x->dimensions(), from));
  }
  Values operands{split_at_source(b, x.operand(0), d, inner)};
  if (!x.is(Op::kConvert)) operands.push_back(b.splat(*hlo::splat_value(x.operand(1)), operands[0].sizes()));
  return b.elementwise_like(*x, operands);
}

}  // namespace

Values split_repeated_batch(hlo::Rewriter& rw, Value dot) {
  const auto& dims = dot->as<DotDims>();
  for (const int side : {1, 0}) {
    for (int64_t i = 0; i < std::ssize(dims.lhs_batch); ++i) {
      const int64_t at[] = {dims.lhs_batch[i], dims.rhs_batch[i]};
      const std::optional<int64_t> inner = inner_size(dot.operand(side), at[side]);
      if (!inner) continue;
      Values operands = dot.operands();
      operands[side] = split_at_source(rw, operands[side], at[side], *inner);
      operands[1 - side] =
          rw.reshape(operands[1 - side], split_sizes(operands[1 - side].sizes(), at[1 - side], *inner));
      const DotDims split{renumbered(dims.lhs_batch, at[0]), renumbered(dims.rhs_batch, at[1]),
                          renumbered(dims.lhs_contracting, at[0]), renumbered(dims.rhs_contracting, at[1])};
      return {rw.reshape(rw.dot(operands[0], operands[1], split, dot.type()), dot.sizes())};
    }
  }
  return {};
}

}  // namespace canter::cpu
