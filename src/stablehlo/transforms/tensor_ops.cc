#include <algorithm>
#include <cctype>
#include <cmath>
#include <string>

#include "stablehlo/accessors.h"
#include "stablehlo/transforms/expansions.h"

namespace canter::stablehlo {
namespace {

// An operand of einsum, with a label for each dimension.
struct Labelled {
  Expr value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t place(char label) const { return static_cast<int64_t>(labels.find(label)); }
};

// Takes the diagonals of repeated labels, and sums over those that are not `needed`.
Labelled simplify(Labelled x, const std::string& needed) {
  Dims summed;
  std::string kept;
  for (int64_t d = 0; d < std::ssize(x.labels); ++d) {
    const int64_t first = x.place(x.labels[d]);
    if (first != d) x.value = select(equal(x.value.positions(first), x.value.positions(d)), x.value, 0);
    if (first == d && needed.find(x.labels[d]) != std::string::npos) {
      kept += x.labels[d];
    } else {
      summed.push_back(d);
    }
  }
  return {x.value.sum(summed), kept};
}

// Gives the dimensions of an ellipsis labels of their own, which match from the right.
void spell_out_ellipsis(std::string& labels, int64_t rank) {
  const size_t at = labels.find("...");
  if (at == std::string::npos) return;
  labels.erase(at, 3);
  for (char label = 1; std::ssize(labels) < rank && label < ' '; ++label) labels.insert(at, 1, label);
}

// The first and one past the last position of each group, along the last dimension.
std::pair<Expr, Expr> group_ranges(Expr sizes) {
  Dims pairs = sizes.dims();
  const int64_t last = sizes.rank() - 1;
  pairs.push_back(sizes.dim(last));
  Dims places = iota_dims(last);
  places.push_back(last + 1);
  const Expr all = sizes.broadcast(pairs, places);
  const Expr starts = select(all.positions(last + 1) < all.positions(last), all, 0).sum({last + 1});
  return {starts, starts + sizes};
}

}  // namespace

Expr expand_implicit_broadcast(const Op& op, Exprs operands, const Dims& result_dims) {
  for (Expr& operand : operands) {
    Dims places = iota_dims(operand.rank());
    for (int64_t& place : places) place += std::ssize(result_dims) - operand.rank();
    const Attr given = op.attr("broadcast_dimensions");
    if (given && operand.rank() < std::ssize(result_dims) && operand.rank() > 0) places = Dims(given.dims());
    operand = operand.broadcast(result_dims, places);
  }
  const OpKind kind = *op.def().without_broadcast;
  if (op_def(kind).dialect() == "chlo") return expand_elementwise(kind, operands);
  if (kind != OpKind::kCompare) return make_op(operands[0].builder(), kind, operands)[0];
  Context& context = operands[0].context();
  const auto [direction, total_order] = comparison(op);
  if (is_weak_order(op)) return compare_weakly(direction, operands[0], operands[1]);
  const Attr order = total_order ? context.enum_case(kComparisonType, *kComparisonType.find("TOTALORDER")) : Attr();
  return operands[0].make(kind, {operands[1]},
                          {{"comparison_direction", to_attr(context, direction)}, {"compare_type", order}});
}

Expr indices_of_whole_windows(const Op& op, std::span<const Expr> operands) {
  const IndexingDims dims = indexing_dims(op);
  const Dims sizes = operands[0].dims();
  Dims window(sizes.size(), 1);
  const Dims spanned = complement(std::ssize(sizes), concat(dims.collapsed_dims, dims.operand_batching_dims));
  for (size_t i = 0; i < spanned.size(); ++i) window[spanned[i]] = operands.back().dim(dims.window_dims[i]);
  const Expr starts = operands[op.results().size()].to(ElementType::kI64);
  const auto number = [](int64_t value) { return Scalar::from_int(ElementType::kI64, value); };
  Tensor limits(Shape{ElementType::kI64, {std::ssize(dims.index_map)}});
  for (int64_t i = 0; const int64_t d : dims.index_map) limits.set(i++, number(sizes[d] - window[d]));
  const Expr last = dims.index_vector_dim < starts.rank()
                        ? Expr::constant(starts.builder(), limits).broadcast(starts.dims(), {dims.index_vector_dim})
                        : starts.like(limits.get(0));
  return select(equal(starts, clamp(0, starts, last)), starts, starts.like(number(std::ranges::max(sizes))));
}

Expr compare_weakly(Direction direction, Expr x, Expr y) {
  const auto key = [](Expr value) {
    if (bit_width(value.type()) < 16) value = value.to(ElementType::kF32);  // Its NaN may have no other sign.
    return select(unequal(value, value), NAN, select(equal(value, 0), 0, value));
  };
  Context& context = x.context();
  const Attr total = context.enum_case(kComparisonType, *kComparisonType.find("TOTALORDER"));
  return key(x).make(OpKind::kCompare, {key(y)},
                     {{"comparison_direction", to_attr(context, direction)}, {"compare_type", total}});
}

Exprs expand_batch_norm(const Op& op, std::span<const Expr> operands) {
  // A narrow float can hold neither the sums nor the count.
  const ElementType type = operands[0].type();
  Exprs in;
  for (const Expr& operand : operands) in.push_back(bit_width(type) < 32 ? operand.to(ElementType::kF32) : operand);
  const Expr x = in[0], scale = in[1];
  const Dims feature{op.integer("feature_index")};
  const Dims others = complement(op.operand(0).type().rank(), feature);
  const auto count = static_cast<double>(product(pick(operands[0].dims(), others)));
  const auto spread = [&](Expr per_feature) { return per_feature.broadcast(x.dims(), feature); };
  const double epsilon = op.real("epsilon");

  if (op.kind() == OpKind::kBatchNormGrad) {
    const Expr centred = x - spread(in[2]), variance = in[3] + epsilon, deviation = sqrt(variance), grad = in[4];
    const Expr total = grad.sum(others), moment = (grad * centred).sum(others);
    const Expr residual = grad - spread(total / count) - centred * spread(moment / (variance * count));
    return {(residual * spread(scale / deviation)).to(type), (moment / deviation).to(type), total.to(type)};
  }
  const bool training = op.kind() == OpKind::kBatchNormTraining;
  const Expr mean = training ? x.sum(others) / count : in[3];
  const Expr centred = x - spread(mean);
  const Expr variance = training ? (centred * centred).sum(others) / count : in[4];
  const Expr output = (centred * spread(scale / sqrt(variance + epsilon)) + spread(in[2])).to(type);
  return training ? Exprs{output, mean.to(type), variance.to(type)} : Exprs{output};
}

Result<Expr> expand_einsum(const Op& op, Exprs operands, const Shape& result) {
  std::string config(op.text("einsum_config"));
  std::erase_if(config, [](unsigned char c) { return std::isspace(c); });
  const auto misfit = [&] { return error("the einsum \"{}\" does not fit its operands and result", config); };
  const size_t arrow = config.find("->"), comma = config.find(',');
  if (arrow == std::string::npos || (operands.size() == 2) != (comma < arrow)) return misfit();

  std::vector<Labelled> inputs{{operands[0], config.substr(0, std::min(comma, arrow))}};
  if (operands.size() == 2) inputs.push_back({operands[1], config.substr(comma + 1, arrow - comma - 1)});
  std::string output = config.substr(arrow + 2);
  spell_out_ellipsis(output, result.rank());
  for (Labelled& input : inputs) {
    spell_out_ellipsis(input.labels, input.value.rank());
    if (std::ssize(input.labels) != input.value.rank()) return misfit();
    input.value = input.value.to(result.type);
  }

  Labelled all = simplify(inputs[0], inputs.size() == 2 ? output + inputs[1].labels : output);
  if (inputs.size() == 2) {
    const Labelled lhs = all, rhs = simplify(inputs[1], output + lhs.labels);
    DotDims dims;
    std::string batch, free;
    for (const char label : lhs.labels) {
      const bool survives = output.find(label) != std::string::npos;
      if (!rhs.has(label)) {
        free += label;
        continue;
      }
      if (survives) batch += label;
      (survives ? dims.lhs_batch : dims.lhs_contracting).push_back(lhs.place(label));
      (survives ? dims.rhs_batch : dims.rhs_contracting).push_back(rhs.place(label));
    }
    std::ranges::copy_if(rhs.labels, std::back_inserter(free), [&](char label) { return !lhs.has(label); });
    all = {lhs.value.dot(rhs.value, dims, result.type), batch + free};
  }
  if (!std::ranges::is_permutation(output, all.labels)) return misfit();
  Dims order;
  for (const char label : output) order.push_back(all.place(label));
  return all.value.transpose(order);
}

Expr expand_index_select(const Op& op, Expr operand, Expr index) {
  const auto from_front = [](int64_t d, int rank) { return d < 0 ? d + rank : d; };
  const int64_t dim = from_front(op.integer("dim"), operand.rank());
  const int64_t batch = from_front(op.integer("batch_dims"), index.rank());
  if (batch < 0 || batch > index.rank() || dim < batch || dim >= operand.rank()) {
    refuse("dim {} and batch_dims {} do not fit an operand of rank {} and an index of rank {}", op.integer("dim"),
           op.integer("batch_dims"), operand.rank(), index.rank());
  }
  IndexingDims indexing{{}, {dim}, iota_dims(batch), iota_dims(batch), {dim}, index.rank()};
  Dims sizes = operand.dims();
  for (int64_t d = 0; d < operand.rank(); ++d) {
    if (d < batch || d == dim) {
      sizes[d] = std::min<int64_t>(sizes[d], 1);
    } else {
      indexing.window_dims.push_back(d < dim ? d : d - 1 + index.rank() - batch);
    }
  }
  Context& context = operand.context();
  return operand.make(OpKind::kGather, {index},
                      {{"dimension_numbers", gather_attr(context, indexing)}, {"slice_sizes", context.dims(sizes)}});
}

// Each group gets a copy of the left operand that is zero outside the group, along a new first dimension.
Expr expand_ragged_dot(const Op& op, Expr lhs, Expr rhs, Expr group_sizes, ElementType result) {
  const Attr numbers = op.attr("ragged_dot_dimension_numbers");
  const int64_t ragged = numbers.get("lhs_ragged_dimensions").dims()[0];
  DotDims dims = dot_dims(op);
  if (dims.lhs_batch.contains(ragged)) return lhs.dot(rhs, dims, result);
  const bool contracted = dims.lhs_contracting.contains(ragged);

  // The dimensions of the left operand by which the sizes may vary.
  Dims outer =
      concat(dims.lhs_batch,
             contracted ? dims.lhs_contracting : complement(lhs.rank(), concat(dims.lhs_batch, dims.lhs_contracting)));
  outer.resize(group_sizes.rank() - 1);
  const Dims stacked = concat(Dims{group_sizes.dim(group_sizes.rank() - 1)}, lhs.dims());
  Dims places = iota_dims(lhs.rank());
  for (Dims* shifted : {&outer, &places, &dims.lhs_batch, &dims.lhs_contracting}) {
    for (int64_t& d : *shifted) ++d;
  }
  outer.push_back(0);
  const auto [starts, ends] = group_ranges(group_sizes.to(ElementType::kI32));
  const Expr copies = lhs.broadcast(stacked, places), position = copies.positions(ragged + 1);
  const Expr inside = (starts.broadcast(stacked, outer) <= position) & (position < ends.broadcast(stacked, outer));
  if (!contracted) {
    dims.lhs_contracting.push_back(0);
    dims.rhs_contracting.push_back(numbers.get("rhs_group_dimensions").dims()[0]);
    return select(inside, copies, 0).dot(rhs, dims, result);
  }
  const Expr product = select(inside, copies, 0).dot(rhs, dims, result);
  const Dims groups{std::ssize(dims.lhs_batch)};
  return product.transpose(concat(groups, complement(product.rank(), groups)));
}

}  // namespace canter::stablehlo
