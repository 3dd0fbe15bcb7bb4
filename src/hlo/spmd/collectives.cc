#include "hlo/spmd/collectives.h"

#include <algorithm>

#include "hlo/match.h"

namespace canter::hlo {
namespace {

Value add_collective(Builder& b, Op op, Value x, Dims sizes, Collective how, std::optional<Op> combiner = {}) {
  Node node{.op = op, .shape = {x.type(), std::move(sizes)}, .attributes = std::move(how)};
  if (node.shape.bytes() == 0) return b.splat(Scalar{x.type()}, node.shape.dims);
  if (combiner) node.bodies.push_back(binary_body(*combiner, x.type()));
  return b.add(std::move(node), Values{x});
}

// Cuts a dimension into parts, which a new first dimension numbers.
Value unstack(Builder& b, Value x, int64_t dim, int64_t parts) {
  Dims sizes = x.sizes();
  sizes[dim] /= parts;
  sizes.insert(sizes.begin() + dim, parts);
  return b.transpose(b.reshape(x, sizes), concat(Dims{dim}, complement(sizes.size(), Dims{dim})));
}

// The inverse.
Value restack(Builder& b, Value x, int64_t dim) {
  Dims sizes(DimsView(x.sizes()).subspan(1));
  sizes[dim] *= x.sizes()[0];
  return b.reshape(b.transpose(x, inverse_permutation(concat(Dims{dim}, complement(x.rank(), Dims{dim})))), sizes);
}

bool are_alone(const Groups& groups) {
  return std::ranges::all_of(groups, [](const Dims& group) { return group.size() == 1; });
}

}  // namespace

bool combines_in_f32(std::optional<Op> combiner, ElementType type) {
  return (combiner == Op::kAdd || combiner == Op::kMultiply) && is_float(type) && bit_width(type) < 32;
}

Value per_device(Builder& b, ElementType type, DimsView table) {
  Tensor values(Shape{type, {std::ssize(table)}});
  for (size_t i = 0; i < table.size(); ++i) values.set(i, Scalar::from_int(type, table[i]));
  if (values.is_splat()) return b.splat(values.get(0));
  const Value device = b.make(Op::kPartitionId, {});
  return b.reshape(b.dynamic_slice(b.constant(std::move(values)), Values{device}, Dims{1}), {});
}

Values only_along(Builder& b, int rank, int64_t dim, Value start) {
  Values starts(rank, b.splat_like(start, 0));
  starts[dim] = start;
  return starts;
}

Value all_gather(Builder& b, Value x, int64_t dim, Collective how) {
  if (are_alone(how.groups)) return x;
  const Dims stacked = concat(Dims{std::ssize(how.groups[0])}, x.sizes());
  return restack(
      b, add_collective(b, Op::kAllGather, b.reshape(x, concat(Dims{1}, x.sizes())), stacked, std::move(how)), dim);
}

Value all_to_all(Builder& b, Value x, int64_t split_dim, int64_t concat_dim, Groups groups) {
  if (are_alone(groups)) return x;
  const Value parts = unstack(b, x, split_dim, std::ssize(groups[0]));
  return restack(b, add_collective(b, Op::kAllToAll, parts, parts.sizes(), {std::move(groups)}), concat_dim);
}

Value reduce_scatter(Builder& b, Value x, int64_t dim, Groups groups, Op combiner) {
  if (are_alone(groups)) return x;
  // Cutting along any dimension but the first copies the whole array. A matmul can give its transpose for nothing.
  if (dim > 0 && x.is(Op::kDot) && x->as<DotDims>().lhs_batch.empty() &&
      dim == x.operand(0).rank() - std::ssize(x->as<DotDims>().lhs_contracting)) {
    Dims swapped = iota_dims(x.rank());
    std::rotate(swapped.begin(), swapped.begin() + dim, swapped.end());
    return b.transpose(reduce_scatter(b, b.transpose(x, swapped), 0, std::move(groups), combiner),
                       inverse_permutation(swapped));
  }
  const Value parts = unstack(b, x, dim, std::ssize(groups[0]));
  Dims sizes = parts.sizes();
  sizes[0] = 1;
  return b.reshape(add_collective(b, Op::kReduceScatter, parts, sizes, {std::move(groups)}, combiner),
                   DimsView(sizes).subspan(1));
}

Value all_reduce(Builder& b, Value x, Groups groups, Op combiner) {
  return are_alone(groups) ? x : add_collective(b, Op::kAllReduce, x, x.sizes(), {std::move(groups)}, combiner);
}

Value permute(Builder& b, Value x, Groups pairs) {
  if (pairs.empty()) return b.splat(Scalar{x.type()}, x.sizes());
  return add_collective(b, Op::kCollectivePermute, x, x.sizes(), {std::move(pairs)});
}

Value broadcast_from_first(Builder& b, Value x, Groups groups) {
  if (groups.empty()) return b.splat(Scalar{x.type()}, x.sizes());
  return add_collective(b, Op::kCollectiveBroadcast, x, x.sizes(), {std::move(groups)});
}

}  // namespace canter::hlo
