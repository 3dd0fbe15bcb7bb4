#include "base/accumulation.h"

#include <algorithm>
#include <cmath>

namespace canter {
namespace {

using enum ElementType;

constexpr int64_t kMaxStepwiseTerms = 8;

std::optional<RunningTotal> match_window(const Window& window, DimsView sizes) {
  std::optional<RunningTotal> total;
  for (int d = 0; d < sizes.size(); ++d) {
    const int64_t reach = window.sizes[d] - 1;
    if (window.strides[d] != 1 || window.base_dilations[d] != 1 || window.window_dilations[d] != 1) return std::nullopt;
    const auto [less, more] = std::minmax(window.pad_low[d], window.pad_high[d]);
    if (less != 0 || more != reach) return std::nullopt;
    if (reach == 0) continue;
    if (total || window.sizes[d] < sizes[d]) return std::nullopt;
    total = {d, window.pad_low[d] == 0};
  }
  return total;
}

}  // namespace

ElementType at_least_f32(ElementType type) {
  if (!is_float(real_type(type)) || bit_width(real_type(type)) >= 32) return type;
  return is_complex(type) ? kC64 : kF32;
}

ElementType accumulator_type(ElementType type, int64_t terms) {
  if (terms <= 1 || (!is_float(type) && !is_complex(type))) return type;
  if (terms > kMaxShortAccumulation) return is_complex(type) ? kC128 : kF64;
  return at_least_f32(type);
}

bool is_compensated(ScalarOp op, ElementType type, int64_t terms) {
  if (terms <= kMaxShortAccumulation) return false;
  return op == ScalarOp::kAdd ? real_type(type) == kF64 : op == ScalarOp::kMultiply && type == kF64;
}

bool can_round(ScalarOp op) {
  using enum ScalarOp;
  constexpr ScalarOp kExact[] = {kMaximum, kMinimum, kAbs, kNegate, kReal, kImag, kComplex};
  return std::ranges::count(kExact, op) == 0;
}

Widening::Widening(std::span<const ElementType> totals, int64_t terms) : terms_(terms) {
  for (const ElementType type : totals) {
    if (accumulator_type(type, terms) != type) narrow_.push_back(real_type(type));
  }
}

ElementType Widening::operator()(ElementType type) const {
  return narrow_.contains(real_type(type)) ? accumulator_type(type, terms_) : type;
}

std::optional<RunningTotal> match_running_total(const Window& window, DimsView sizes, std::span<const Scalar> initial,
                                                const Combine& combine) {
  std::optional<RunningTotal> total = match_window(window, sizes);
  // Going backward regroups the steps, and a body that picks a value with its index need not allow that, given a NaN.
  if (!total || (total->backward && initial.size() > 1)) return std::nullopt;
  std::vector<Scalar> arguments(initial.begin(), initial.end());
  arguments.insert(arguments.end(), initial.begin(), initial.end());
  const auto twice = combine(arguments);
  if (!twice) return std::nullopt;
  // However many initial values pad a window, they must amount to one.
  if (std::ranges::equal(*twice, initial)) return total;

  // The complex logaddexp of -inf and -inf is NaN, though -inf changes no other number. The spec leaves the grouping
  // open, so the padding can always be made to meet a number.
  const bool is_infinite = initial.size() == 1 && std::isinf(initial[0].to_double());
  if (!is_infinite || !std::isnan((*twice)[0].to_double())) return std::nullopt;
  const Scalar one = arguments[!total->backward] = Scalar::from_int(initial[0].type, 1);
  const auto once = combine(arguments);
  total->skips_initial = true;
  return once && compare(Direction::kEq, false, (*once)[0], one) ? total : std::nullopt;
}

bool can_regroup(std::span<const Scalar> initial, const Combine& combine) {
  using Totals = std::optional<std::vector<Scalar>>;
  if (!std::ranges::all_of(initial, [](Scalar x) { return real_type(x.type) == kF64; })) return false;
  const auto both = [&](Totals first, const Totals& second) -> Totals {
    if (!first || !second) return std::nullopt;
    first->insert(first->end(), second->begin(), second->end());
    return combine(*first);
  };
  const auto are_close = [](const Totals& a, const Totals& b) {
    constexpr double kRounding = 1e-12;
    const auto is_close = [](Scalar x, Scalar y) {
      return x == y || apply(ScalarOp::kAbs, apply(ScalarOp::kSubtract, x, y)).to_double() < kRounding;
    };
    return a && b && std::ranges::equal(*a, *b, is_close);
  };
  const auto sample = [&](double value) {
    Totals totals(std::in_place);
    for (const Scalar x : initial) totals->push_back(Scalar::from_double(x.type, value *= 1.25));
    return totals;
  };
  const Totals identity(std::in_place, initial.begin(), initial.end());
  const Totals a = sample(0.75), b = sample(-1.75), c = sample(2.5);
  for (const Totals& x : {identity, a, b}) {
    if (!are_close(both(identity, x), x) || !are_close(both(x, identity), x)) return false;
  }
  return are_close(both(both(a, b), c), both(a, both(b, c)));
}

int64_t window_terms(const Window& window, DimsView sizes) {
  const int64_t terms = product(window.sizes);
  return terms <= kMaxStepwiseTerms && match_window(window, sizes) ? 1 : terms;
}

int64_t scatter_terms(const IndexingDims& dims, DimsView update_sizes) {
  Dims sizes = pick(update_sizes, complement(std::ssize(update_sizes), dims.window_dims));
  for (const int64_t d : dims.indices_batching_dims) sizes[d - (d > dims.index_vector_dim)] = 1;
  return product(sizes) <= kMaxStepwiseTerms ? 1 : product(sizes);
}

int64_t most_overlaps(const Window& window, DimsView positions) {
  int64_t count = 1;
  for (size_t d = 0; d < positions.size(); ++d)
    count *= std::min(positions[d], ceil_div(window.sizes[d], window.strides[d]));
  return count;
}

}  // namespace canter
