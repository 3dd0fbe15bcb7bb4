#include "cpu/lowering/grouped_dots.h"

#include "cpu/lowering/strided.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;
using hlo::Values;

// With fewer groups, or shorter rows, the plain matmul is as fast.
constexpr int64_t kMinGroups = 3, kMinSide = 16;
// The rows of a sum are taken in blocks, whose number must stay small enough not to lose digits.
constexpr int64_t kMaxDepth = 1 << 18;
constexpr int kMaxWrappers = 4;

// Whether a value of a few elementwise ops may change along dimension `d`.
bool may_vary(Value x, int64_t d, int& budget) {
  if (x.is(Op::kBroadcast)) return x->dimensions().contains(d);
  if (x.is(Op::kIota)) return x->dimension() == d;
  if (--budget < 0) return true;
  if (x.is(Op::kTranspose)) return may_vary(x.operand(0), x->dimensions()[d], budget);
  return family(x->op) != hlo::Family::kElementwise ||
         std::ranges::any_of(x.operands(), [&](Value operand) { return may_vary(operand, d, budget); });
}

// Computes only the first slice of a value that does not vary along `d`.
Value first_along(hlo::Builder& b, Value x, int64_t d) {
  if (x.is(Op::kTranspose)) return b.transpose(first_along(b, x.operand(0), x->dimensions()[d]), x->dimensions());
  if (family(x->op) != hlo::Family::kElementwise) return b.slice(x, d, 0, 1);
  Values operands = x.operands();
  for (Value& operand : operands) operand = first_along(b, operand, d);
  return b.elementwise_like(*x, operands);
}

// An operand of a dot that is a select, but for transposes and conversions.
struct Masked {
  Value select;
  Dims dims;  // Those of the select for the groups, the rows and the columns.
};

std::optional<Masked> match_masked(Value x, Dims dims) {
  for (int i = 0;
       i < kMaxWrappers && (x.is(Op::kTranspose) || (x.is(Op::kConvert) && bit_width(x.operand(0).type()) == 16 &&
                                                     is_float(x.operand(0).type()) && x.type() == ElementType::kF32));
       ++i, x = x.operand(0)) {
    if (x.is(Op::kTranspose)) dims = pick(x->dimensions(), dims);
  }
  int budget = hlo::kSearchBudget;
  if (!x.is(Op::kSelect) || hlo::splat_value(x.operand(2)) != Scalar{x.type()} ||
      may_vary(x.operand(0), dims[2], budget))
    return std::nullopt;
  budget = hlo::kSearchBudget;
  return may_vary(x.operand(0), dims[0], budget) ? std::optional(Masked{x, dims}) : std::nullopt;
}

struct Form {
  std::vector<Masked> masked;
  Dims b_dims;  // If the right operand is not masked: its groups, its depth and its columns.
};

std::optional<Form> match_form(Value dot) {
  const Value a = dot.operand(0), b = dot.operand(1);
  if ((dot.type() != ElementType::kF32 && dot.type() != ElementType::kF64) || a.rank() != 3 || b.rank() != 3)
    return std::nullopt;
  const auto& [a_batch, b_batch, a_summed, b_summed] = dot->as<DotDims>();
  const Dims a_free = complement(3, concat(a_batch, a_summed)), b_free = complement(3, concat(b_batch, b_summed));
  if (a_free.size() != 1 || a_summed.empty()) return std::nullopt;
  const auto suits = [&](const Dims& dims) {
    const Dims sizes = pick(a.sizes(), dims);
    return sizes[0] >= kMinGroups && std::min({sizes[1], sizes[2], b.sizes()[b_free[0]]}) >= kMinSide &&
           std::max(sizes[1], sizes[2]) <= kMaxDepth;
  };
  if (!a_batch.empty()) {
    const Dims dims{a_batch[0], a_summed[0], a_free[0]};
    const std::optional<Masked> left = match_masked(a, dims),
                                right = match_masked(b, {b_batch[0], b_summed[0], b_free[0]});
    return left && right && suits(dims) ? std::optional(Form{{*left, *right}}) : std::nullopt;
  }
  for (const int group : {0, 1}) {
    const Dims dims{a_summed[group], a_free[0], a_summed[1 - group]};
    if (const std::optional<Masked> left = match_masked(a, dims); left && suits(dims))
      return Form{{*left}, {b_summed[group], b_summed[1 - group], b_free[0]}};
  }
  return std::nullopt;
}

bool has_narrow_mask(const Masked& masked) { return masked.select.operand(0).is(Op::kBroadcast); }

// `x` again, on another select.
Value rebuilt(hlo::Builder& b, Value x, Value select) {
  return x.is(Op::kSelect) ? select : b.add(*x, Values{rebuilt(b, x.operand(0), select)});
}

}  // namespace

Values narrow_group_mask(hlo::Rewriter& rw, Value dot) {
  const std::optional<Form> form = match_form(dot);
  if (!form || std::ranges::all_of(form->masked, has_narrow_mask)) return {};
  Values operands = dot.operands();
  for (int side = 0; const auto& [select, dims] : form->masked) {
    const Dims kept = complement(3, Dims{dims[2]});
    const Value mask = rw.reshape(first_along(rw, select.operand(0), dims[2]), pick(select.sizes(), kept));
    operands[side] = rebuilt(rw, operands[side],
                             rw.select(rw.broadcast(mask, select.sizes(), kept), select.operand(1), select.operand(2)));
    ++side;
  }
  return {rw.add(*dot, operands)};
}

std::optional<GroupedDot> plan_grouped_dot(Value dot) {
  const std::optional<Form> form = match_form(dot);
  if (!form || !std::ranges::all_of(form->masked, has_narrow_mask)) return std::nullopt;
  GroupedDot plan;
  bool is_dense = true;
  const auto read = [&](Value x, const Dims& dims) {
    const Strided view = view_of(x);
    plan.inputs.push_back(view.base);
    is_dense &= view.encoding == Encoding::kDense;
    const Dims strides = pick(view.strides, dims);
    return GroupedMatmul::Operand{stored_type(view.base), view.offset, strides[0], strides[1], strides[2]};
  };
  const Masked& left = form->masked[0];
  const Dims sizes = pick(left.select.sizes(), left.dims);
  const bool sums_rows = form->masked.size() == 2;
  plan.problem = {.type = dot.type(),
                  .sums_rows = sums_rows,
                  .groups = sizes[0],
                  .rows = sizes[1],
                  .a_columns = sizes[2],
                  .b_columns = dot.sizes().back(),
                  .a = read(left.select.operand(1), left.dims),
                  .b = sums_rows ? read(form->masked[1].select.operand(1), form->masked[1].dims)
                                 : read(dot.operand(1), form->b_dims)};
  for (const auto& [select, dims] : form->masked) plan.problem.masks.push_back(read(select.operand(0), dims));
  return is_dense ? std::optional(plan) : std::nullopt;
}

}  // namespace canter::cpu
