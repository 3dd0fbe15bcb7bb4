#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/transforms/expansions.h"

namespace canter::stablehlo {
namespace {

using enum ElementType;

// Integers stay exact. Anything else is scaled in at least f32, where products of narrow floats are exact.
ElementType working_type(std::span<const ElementType> types, ElementType result) {
  const auto any = [&](auto holds) { return holds(result) || std::ranges::any_of(types, holds); };
  if (!any([](ElementType type) { return is_float(real_type(type)); })) return result;
  const ElementType part = any([](ElementType type) { return real_type(type) == kF64; }) ? kF64 : kF32;
  return any(is_complex) ? complex_type(part) : part;
}

// Gives each element of an operand of the sizes `dims` the entry of its block, by views alone.
Expr spread_over_blocks(Expr table, Attr config, const Dims& dims) {
  for (int64_t d = 0; d < table.rank(); ++d) {
    const auto entry = [&](const char* list) {
      return config.get(list).dims().empty() ? 0 : config.get(list).dims()[d];
    };
    const int64_t block = entry("block_sizes") ? std::min(entry("block_sizes"), dims[d]) : dims[d] / table.dim(d);
    const int64_t count = ceil_div(dims[d], block), step = entry("steps") ? entry("steps") : block;
    const int64_t woven = entry("strides") ? entry("strides") / step : 1;
    const auto with = [&](const Dims& sizes) {
      const Dims all = table.dims();
      return concat(concat(DimsView(all).first(d), sizes), DimsView(all).subspan(d + 1));
    };
    // An element's position is that of its group of woven blocks, its chunk, its block in the group, and its step.
    const Dims groups = with({count / woven, woven}), elements = with({count / woven, block / step, woven, step});
    table = table.slice(d, 0, count)
                .reshape(groups)
                .broadcast(elements, complement(std::ssize(elements), Dims{d + 1, d + 3}))
                .reshape(with({count * block}))
                .slice(d, 0, dims[d]);
  }
  return table;
}

// Each stored element goes to the slot of its group that its index names. Groups are woven together `stride` at a time.
Expr densify(Expr stored, Expr slots, Attr config) {
  const int64_t d = config.get("dimension").integer(), stride = config.get("stride").integer();
  const int64_t group = config.get("block_size").integer();
  Dims apart = stored.dims_with(d, stride);
  apart.insert(apart.begin() + d, stored.dim(d) / stride);
  Dims dense = apart;
  dense.insert(dense.begin() + d + 1, group);
  const auto repeated = [&](Expr x) {
    return x.reshape(apart).broadcast(dense, complement(std::ssize(dense), Dims{d + 1}));
  };
  const Expr chosen = repeated(slots.to(kI32));
  return select(equal(chosen, chosen.positions(d + 1)), repeated(stored), 0)
      .reshape(stored.dims_with(d, stored.dim(d) * group));
}

}  // namespace

Result<Expr> expand_extended_dot(const Op& op, std::span<const Expr> operands, ElementType result) {
  const auto named = [&](Attr config, const char* field) { return operands[config.get(field).integer()]; };
  std::vector<ElementType> types;
  for (const Expr operand : operands) types.push_back(operand.type());
  const ElementType work = working_type(types, result);
  Exprs sides;
  for (const size_t side : {0, 1}) {
    Expr x = operands[side].to(work);
    if (const Attr config = block_scaling(op, side); config && product(x.dims()) > 0) {
      const auto spread = [&](const char* field) {
        return spread_over_blocks(named(config, field).to(work), config, x.dims());
      };
      if (config.get("zero_idx")) x = x - spread("zero_idx");
      x = x * spread("scale_idx");
    }
    if (const Attr config = sparsity(op, side)) {
      const Expr slots = named(config, "idx");
      if (slots.dims() != x.dims() || !is_integer(slots.type())) {
        return error("the indices of a sparse {} must be integers of its shape, but are a {}",
                     op.operand(side).type().text(), op.operand(config.get("idx").integer()).type().text());
      }
      x = densify(x, slots, config);
    }
    sides.push_back(x);
  }
  Context& context = sides[0].context();
  return sides[0]
      .make(OpKind::kDotGeneral, {sides[1]},
            {{"dot_dimension_numbers", to_attr(context, dot_dims(op))},
             {"precision_config", op.attr("precision_config")}})
      .to(result);
}

}  // namespace canter::stablehlo
