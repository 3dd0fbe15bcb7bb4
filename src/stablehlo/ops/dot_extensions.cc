// The block scaling and structured sparsity of dot_general, whose configurations name operands by their positions.
#include <algorithm>

#include "stablehlo/ops/common.h"

namespace canter::stablehlo {
namespace {

constexpr const char* kSides[] = {"lhs", "rhs"};
constexpr std::string_view kScalingAttr = "block_scaling_config", kSparsityAttr = "sparsity_config";

// The type of the operand that a field names, which joins those that are `used`.
Result<Type> named_operand(Infer& op, std::string_view attr, Attr config, const char* field, Dims& used) {
  const int64_t position = config.get(field).integer();
  if (position < 2 || position >= static_cast<int64_t>(op.operand_count()) || used.contains(position)) {
    return op.fail({"", attr}, "{} is {}, but must name one of the operands after lhs and rhs that nothing else names",
                   field, position);
  }
  used.push_back(position);
  return op.operand(position);
}

// Blocks along dimension `d`, each in chunks of `step` elements that start `stride` apart.
Status check_blocks(Infer& op, Attr config, size_t side, int d, int64_t scales) {
  const Rule rule("", kScalingAttr);
  const auto entry = [&](const char* list) { return config.get(list).dims().empty() ? 0 : config.get(list).dims()[d]; };
  const int64_t size = op.operand(side).dim(d), stride = entry("strides"), step = entry("steps");
  if (size == kDynamic || scales == kDynamic) return {};
  int64_t block = entry("block_sizes");
  if (block > 0 && Wide{block} * scales < size) {
    return op.fail(rule, "{} blocks of {} do not cover dimension {} of {}, of size {}", scales, block, d, kSides[side],
                   size);
  }
  if (block == 0 && (scales == 0 ? size != 0 : size % scales != 0)) {
    return op.fail(rule, "{} scales do not divide dimension {} of {}, of size {}", scales, d, kSides[side], size);
  }
  if (block == 0) block = size / std::max<int64_t>(scales, 1);
  if (stride == 0 && step == 0) return {};
  if (stride > 0 && step > 0 && block % step == 0 && stride % step == 0 &&
      (size == 0 || size % (Wide{block / step} * stride) == 0))
    return {};
  return op.fail(rule, "blocks of {} in steps of {} with a stride of {} do not tile dimension {} of {}, of size {}",
                 block, step, stride, d, kSides[side], size);
}

Status check_scaling(Infer& op, Attr config, size_t side, Dims& used) {
  const Rule rule("", kScalingAttr);
  const Type operand = op.operand(side);
  CANTER_ASSIGN(const Type scale, named_operand(op, kScalingAttr, config, "scale_idx", used));
  if (scale.rank() != operand.rank()) {
    return op.fail(rule, "the scales of {} must have rank {}, but are {}", kSides[side], operand.rank(), scale);
  }
  if (config.get("zero_idx")) {
    CANTER_ASSIGN(const Type zero, named_operand(op, kScalingAttr, config, "zero_idx", used));
    CANTER_TRY(op.expect_same_shapes(rule, "the scales and the zero points", Types{scale, zero}));
  }
  if (config.get("strides").dims().empty() != config.get("steps").dims().empty()) {
    return op.fail(rule, "the strides and steps of {} must be given together", kSides[side]);
  }
  for (const char* list : {"strides", "steps", "block_sizes"}) {
    if (!config.get(list).dims().empty())
      CANTER_TRY(op.expect_length(rule, list, config.get(list).dims(), operand.rank()));
  }
  CANTER_TRY(op.expect_at_least(rule, "block_sizes", config.get("block_sizes").dims(), 1));
  for (int d = 0; d < operand.rank(); ++d) CANTER_TRY(check_blocks(op, config, side, d, scale.dim(d)));
  return {};
}

Status check_sparsity(Infer& op, Attr config, size_t side, Dims& used) {
  const Rule rule("", kSparsityAttr);
  const Type operand = op.operand(side);
  const int64_t kept = config.get("num_non_zero").integer(), d = config.get("dimension").integer();
  const int64_t stride = config.get("stride").integer();
  CANTER_TRY(named_operand(op, kSparsityAttr, config, "idx", used).status());
  if (kept != 1) return op.fail(rule, "num_non_zero must be 1, not {}", kept);
  CANTER_TRY(op.expect_at_least(rule, "block_size", config.get("block_size").integer(), 2));
  CANTER_TRY(op.expect_at_least(rule, "stride", stride, 1));
  CANTER_TRY(op.expect_axis(rule, "dimension", d, operand.rank(), kSides[side]));
  const DotDims dims = dot_dims(op.op());
  if (!(side ? dims.rhs_contracting : dims.lhs_contracting).contains(d)) {
    return op.fail(rule, "the sparse dimension {} of {} must be contracted", d, kSides[side]);
  }
  if (operand.dim(d) == kDynamic || operand.dim(d) % stride == 0) return {};
  return op.fail(rule, "the stride {} does not divide dimension {} of {}, of size {}", stride, d, kSides[side],
                 operand.dim(d));
}

}  // namespace

Sizes dense_sizes(Infer& op, size_t side) {
  Sizes sizes = sizes_of(op.operand(side));
  if (const Attr config = op.op().kind() == OpKind::kDotGeneral ? sparsity(op.op(), side) : Attr()) {
    Size& size = sizes[config.get("dimension").integer()];
    size = map_size(size, [&](Wide stored) { return stored * config.get("block_size").integer(); });
  }
  return sizes;
}

Status check_dot_extensions(Infer& op) {
  for (const std::string_view attr : {kScalingAttr, kSparsityAttr}) {
    const Attr config = op.attr(attr);
    if (config && !config.get("lhs") && !config.get("rhs")) return op.fail({"", attr}, "{} must have lhs or rhs", attr);
  }
  Dims used;
  for (const size_t side : {0, 1}) {
    if (const Attr config = block_scaling(op.op(), side)) CANTER_TRY(check_scaling(op, config, side, used));
    if (const Attr config = sparsity(op.op(), side)) CANTER_TRY(check_sparsity(op, config, side, used));
  }
  if (used.size() + 2 == op.operand_count()) return {};
  return op.fail("", "{} or {} must name each operand after lhs and rhs", kScalingAttr, kSparsityAttr);
}

}  // namespace canter::stablehlo
