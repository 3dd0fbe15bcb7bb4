#include "hlo/spmd/local_op.h"

#include "hlo/match.h"
#include "hlo/spmd/collectives.h"

namespace canter::hlo {
namespace {

using enum Factors::Kind;

// Turns indices into the first operand of an op into indices into this device's block of it.
class Localizer {
 public:
  Localizer(Builder& b, Resharder& mover, Value x) : b_(b), mover_(mover), x_(x) {}

  // Along dimension `d`, which is cut by `split`.
  Value index(Value global, int64_t d, const Split& split) {
    const int64_t size = x_.operand(0).sizes()[d], block = size / split.count();
    const bool fits =
        bit_width(global.type()) < 32 + is_signed(global.type()) && x_.operand(0).shape().count() < 1 << 30;
    Value at = global;
    const auto number = [&](int64_t value) { return b_.splat(Scalar::from_int(at.type(), value), at.sizes()); };
    if (at.type() == ElementType::kU64) at = b_.binary(Op::kMinimum, at, number(size));
    at = b_.convert(at, fits ? ElementType::kI32 : ElementType::kI64);
    if (!split) return at;
    // A scatter drops what is outside, and the others clamp.
    const int64_t margin = x_.is(Op::kScatter);
    const Value start = b_.broadcast(b_.convert(mover_.start(split, block), at.type()), at.sizes());
    at = b_.binary(Op::kSubtract, b_.clamp(number(-margin), at, number(size - 1 + margin)), start);
    const Value is_inside = b_.compare(Direction::kEq, at, b_.clamp(number(0), at, number(block - 1)));
    inside = inside ? b_.binary(Op::kAnd, inside, is_inside) : is_inside;
    return at;
  }

  // Of a gather or a scatter.
  Value vectors(Value indices, const Sharding& big) {
    const auto& dims = x_->indexing();
    if (std::ranges::none_of(dims.index_map, [&](int64_t d) { return static_cast<bool>(big.dims[d]); })) return indices;
    Values columns;
    for (const int64_t d : dims.index_map) {
      const int64_t i = std::ssize(columns);
      const bool has_vectors = dims.index_vector_dim < indices.rank();
      columns.push_back(
          index(has_vectors ? b_.slice(indices, dims.index_vector_dim, i, i + 1) : indices, d, big.dims[d]));
    }
    return b_.concatenate(columns, dims.index_vector_dim);
  }

  // Of a window of these sizes, which is whole or has one element along each dimension that is cut.
  Values starts(ValuesView global, DimsView window, const Sharding& big) {
    Values local;
    for (int64_t d = 0; d < std::ssize(global); ++d)
      local.push_back(index(global[d], d, window[d] == 1 ? big.dims[d] : Split()));
    return local;
  }

  Value inside;  // Whether the indices so far point into the block. Null if no dimension is cut.

 private:
  Builder& b_;
  Resharder& mover_;
  const Value x_;
};

// What a device that lacks the elements adds to their sum.
Value nothing_like(Builder& b, Value x) {
  return b.splat(identity_of(Op::kAdd, x.type()).value_or(Scalar{x.type()}), x.sizes());
}

// A slice that takes one element along some dimensions that are cut.
Value local_slice(Builder& b, Resharder& mover, Value x, const Values& operands, const Sharding& big,
                  const Dims& sizes) {
  Value block = operands[0];
  Values starts(ValuesView(operands).subspan(1));
  if (x.is(Op::kSlice)) {
    SliceBounds others = x->as<SliceBounds>();
    for (int d = 0; d < x.rank(); ++d) {
      starts.push_back(b.splat(Scalar::from_int(ElementType::kI64, big.dims[d] ? others.starts[d] : 0)));
      if (big.dims[d])
        std::tie(others.starts[d], others.limits[d], others.strides[d]) = std::tuple(0, block.sizes()[d], 1);
    }
    block = b.slice(block, std::move(others));
  }
  Localizer localizer(b, mover, x);
  const Value part = b.dynamic_slice(block, localizer.starts(starts, x.sizes(), big), sizes);
  return b.select(localizer.inside, part, nothing_like(b, part));
}

// A device that lacks the elements writes back what it has.
Value local_update(Builder& b, Resharder& mover, Value x, const Values& operands, const Sharding& big) {
  Localizer localizer(b, mover, x);
  const Values starts = localizer.starts(ValuesView(operands).subspan(2), x.operand(1).sizes(), big);
  Value update = operands[1];
  if (localizer.inside)
    update = b.select(localizer.inside, update, b.dynamic_slice(operands[0], starts, update.sizes()));
  return b.dynamic_update_slice(operands[0], update, starts);
}

Value local_gather(Builder& b, Resharder& mover, Value x, const Values& operands, const Sharding& big) {
  const auto& dims = x->indexing();
  Localizer localizer(b, mover, x);
  const Value indices = localizer.vectors(operands[1], big), inside = localizer.inside;
  Dims slice_sizes = x->as<Gather>().slice_sizes;
  for (size_t d = 0; d < slice_sizes.size(); ++d) slice_sizes[d] = std::min(slice_sizes[d], operands[0].sizes()[d]);
  const Value slices = b.gather(operands[0], indices, dims, slice_sizes);
  if (!inside) return slices;
  const Value each = b.reshape(inside, pick(inside.sizes(), complement(inside.rank(), Dims{dims.index_vector_dim})));
  return b.select(b.broadcast(each, slices.sizes(), complement(slices.rank(), dims.window_dims)), slices,
                  nothing_like(b, slices));
}

}  // namespace

std::vector<Split> choose_splits(Value x, const Factors& rule, std::span<const Sharding* const> arrays, Split taken) {
  const size_t operands = x->operands.size(), count = rule.factors.size();
  std::vector<std::vector<Split>> wishes;
  for (size_t i = 0; i < arrays.size(); ++i)
    wishes.push_back(arrays[i] ? rule.project(i, *arrays[i]) : std::vector<Split>(count));
  std::vector<Split> splits(count);
  const auto extend = [&](size_t f, const Split& wanted) {
    if (rule.factors[f].kind == kWhole || !wanted.begins_with(splits[f])) return;
    const int64_t left = wanted.count() / splits[f].count();
    const Split more = usable_prefix(wanted.minor(left), left, taken);
    splits[f] = join(splits[f], more);
    taken = join(taken, more);
  };

  // Operands that agree on a reduced factor stay where they are, and the result moves.
  for (size_t f = 0; f < count; ++f) {
    std::optional<Split> agreed;
    for (size_t i = 0; i < operands && rule.factors[f].kind == kReduced; ++i) {
      if (arrays[i] && rule.has(i, static_cast<int>(f)))
        agreed = common_prefix(agreed.value_or(wishes[i][f]), wishes[i][f]);
    }
    extend(f, agreed.value_or(Split()));
  }
  for (size_t i = operands; i < arrays.size(); ++i) {
    for (size_t f = 0; f < count; ++f) extend(f, wishes[i][f]);
  }
  // With the devices that are left, an operand stays too if that is cheaper than moving the result.
  for (size_t i = 0; i < operands && count > 0; ++i) {
    if (x.operand(i).shape().bytes() < x->results()[0].bytes()) continue;
    for (size_t f = 0; f < count; ++f) extend(f, wishes[i][f]);
  }
  rule.drop_unusable(splits);
  return splits;
}

std::vector<Block> local_op(Builder& b, Resharder& mover, Value x, const Factors& rule,
                            const std::vector<Split>& splits, Values operands) {
  Split reduced;
  for (size_t f = 0; f < splits.size(); ++f) {
    if (rule.factors[f].kind == kReduced) reduced = join(reduced, splits[f]);
  }
  const std::optional<Op> combiner = reduced ? combiner_of(x) : std::nullopt;
  const Sharding first = operands.empty() ? Sharding() : rule.compose(0, splits);

  Node node = *x;
  std::vector<Block> results;
  for (size_t i = 0; i < x->results().size(); ++i) {
    const Sharding sharding{rule.compose(operands.size() + i, splits).dims, reduced, combiner.value_or(Op::kAdd)};
    (node.is_tuple ? node.tuple[i] : node.shape) = sharding.block(x->results()[i]);
    results.push_back({{}, sharding});
  }
  if (combines_in_f32(combiner, x.type()) && (x.is(Op::kDot) || x.is(Op::kConvolution) || x.is(Op::kReduce))) {
    node.shape.type = ElementType::kF32;
    for (Value& operand : operands) operand = b.convert(operand, ElementType::kF32);
    for (Graph& body : node.bodies) body = binary_body(*combiner, ElementType::kF32);
  }
  if (reduced && (x.is(Op::kSlice) || x.is(Op::kDynamicSlice))) {
    results[0].value = local_slice(b, mover, x, operands, first, node.shape.dims);
    return results;
  }
  switch (node.op) {
    case Op::kDynamicUpdateSlice: results[0].value = local_update(b, mover, x, operands, first); return results;
    case Op::kSlice: {
      SliceBounds bounds = node.as<SliceBounds>();
      for (int d = 0; d < x.rank(); ++d) bounds.limits[d] /= first.dims[d].count();
      node.attributes = std::move(bounds);
      break;
    }
    case Op::kConvolution: {
      Convolution config = node.as<Convolution>();
      for (int64_t* groups : {&config.feature_groups, &config.batch_groups})
        *groups /= *groups > 1 ? splits[0].count() : 1;
      node.attributes = std::move(config);
      break;
    }
    case Op::kGather: results[0].value = local_gather(b, mover, x, operands, first); return results;
    case Op::kScatter:
      operands[results.size()] = Localizer(b, mover, x).vectors(operands[results.size()], first);
      if (combiner) operands[0] = mover.keep_once(operands[0], reduced, *combiner);
      break;
    case Op::kReduce:
      if (combiner) operands[1] = mover.keep_once(operands[1], reduced, *combiner);
      break;
    default: break;
  }
  const Values values = b.results(b.add(std::move(node), operands));
  for (size_t i = 0; i < results.size(); ++i) results[i].value = values[i];
  return results;
}

}  // namespace canter::hlo
