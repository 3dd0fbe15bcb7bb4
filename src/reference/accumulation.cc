#include "reference/accumulation.h"

#include <cmath>

namespace canter::reference {
namespace {

using enum ElementType;

// The errors of a total of f64 or c128 so far, once `op` has made `next` from it and a term.
Scalar next_error(ScalarOp op, Scalar error, Scalar total, Scalar term, Scalar next) {
  if (is_complex(error.type)) {
    return Scalar::from_parts(next_error(op, error.real(), total.real(), term.real(), next.real()),
                              next_error(op, error.imag(), total.imag(), term.imag(), next.imag()));
  }
  const double e = error.to_double(), x = total.to_double(), y = term.to_double(), z = next.to_double();
  if (op == ScalarOp::kMultiply) return Scalar::from_double(kF64, std::fma(e, y, std::fma(x, y, -z)));
  // Knuth's TwoSum.
  const double from_y = z - x;
  return Scalar::from_double(kF64, e + ((x - (z - from_y)) + (y - from_y)));
}

Scalar corrected(Scalar total, Scalar error) {
  if (is_complex(total.type))
    return Scalar::from_parts(corrected(total.real(), error.real()), corrected(total.imag(), error.imag()));
  // Adding a zero could change the total's sign.
  return std::isfinite(error.to_double()) && error.to_double() != 0 ? apply(ScalarOp::kAdd, total, error) : total;
}

// From f64 to a narrow float it goes by way of f32, as generated code does.
Scalar rounded(Scalar total, ElementType type) {
  return total.type == type ? total : convert(convert(total, at_least_f32(type)), type);
}

}  // namespace

Accumulation::Accumulation(const Op& op, const Body& body, size_t region, int64_t terms)
    : body_(body), region_(region), formula_(body.formula(region)) {
  for (const stablehlo::Value total : op.region(region).returned()) own_types_.push_back(total.type().element_type());
  types_ = own_types_;
  if (!formula_ || !formula_->rounds()) return;
  const Widening wide(own_types_, terms);
  formula_->widen(wide);
  for (size_t i = 0; i < own_types_.size(); ++i) {
    types_[i] = wide(own_types_[i]);
    const std::optional<ScalarOp> direct = formula_->op_of(i);
    if (!direct || !is_compensated(*direct, own_types_[i], terms)) continue;
    compensated_.emplace_back(i, *direct);
    types_.push_back(own_types_[i]);
  }
}

Scalars Accumulation::start(const Scalars& values) const {
  Scalars state;
  for (size_t i = 0; i < types_.size(); ++i)
    state.push_back(i < values.size() ? convert(convert(values[i], own_types_[i]), types_[i]) : Scalar{types_[i]});
  return state;
}

Scalars Accumulation::step(const Scalars& state, const Scalars& terms, bool terms_first) {
  throw_if_stopped();
  const size_t count = terms.size();
  const Scalars wide = start(terms);
  Scalars arguments(2 * count);
  for (size_t i = 0; i < count; ++i) {
    arguments[i + count * terms_first] = state[i];
    arguments[i + count * !terms_first] = wide[i];
  }
  Scalars next = formula_ ? (*formula_)(arguments) : body_(region_, arguments);
  for (const auto& [i, op] : compensated_)
    next.push_back(next_error(op, state[next.size()], state[i], wide[i], next[i]));
  return next;
}

Scalars Accumulation::finish(const Scalars& state) const {
  Scalars totals;
  for (size_t i = 0; i < own_types_.size(); ++i) totals.push_back(rounded(state[i], own_types_[i]));
  for (size_t k = totals.size(); const auto& [i, op] : compensated_) totals[i] = corrected(totals[i], state[k++]);
  return totals;
}

Total::Total(Accumulation& accumulation, const Scalars& initial, int64_t terms, bool grouped, bool terms_first)
    : accumulation_(accumulation), initial_(initial), terms_first_(terms_first), state_(accumulation.start(initial)) {
  if (grouped && terms > kMaxShortAccumulation)
    groups_ = std::make_unique<Total>(accumulation, initial, ceil_div(terms, kMaxShortAccumulation), true, terms_first);
}

void Total::add(const Scalars& terms) {
  if (groups_ && group_size_++ == kMaxShortAccumulation) {
    groups_->add(accumulation_.finish(std::exchange(state_, accumulation_.start(initial_))));
    before_ = groups_->so_far();
    group_size_ = 1;
  }
  state_ = accumulation_.step(state_, terms, terms_first_);
}

Scalars Total::so_far() {
  const Scalars latest = accumulation_.finish(state_);
  return groups_ ? accumulation_.finish(accumulation_.step(accumulation_.start(before_), latest, terms_first_))
                 : latest;
}

Scalars Total::finish() && {
  if (!groups_) return so_far();
  while (group_size_ < kMaxShortAccumulation) add(initial_);
  groups_->add(accumulation_.finish(state_));
  return std::move(*groups_).finish();
}

Totals::Totals(Accumulation accumulation, Operands initial) : accumulation_(std::move(accumulation)) {
  for (const ElementType type : accumulation_.types()) state_.emplace_back(initial[0].shape().with_type(type));
  for (int64_t i = 0, count = initial[0].count(); i < count; ++i)
    set_all(state_, i, accumulation_.start(get_all(initial, i)));
}

void Totals::add(int64_t position, const Scalars& terms) {
  set_all(state_, position, accumulation_.step(get_all(state_, position), terms));
}

Tensors Totals::finish(Tensors results) const {
  for (int64_t i = 0, count = results[0].count(); i < count; ++i)
    set_all(results, i, accumulation_.finish(get_all(state_, i)));
  return results;
}

SumOfProducts::SumOfProducts(ElementType type, int64_t terms)
    : type_(type),
      is_compensated_(is_compensated(ScalarOp::kAdd, type, terms)),
      sum_{accumulator_type(type, terms)},
      error_{type} {}

void SumOfProducts::add(Scalar a, Scalar b) {
  throw_if_stopped();
  const Scalar term = convert(apply(ScalarOp::kMultiply, a, b), sum_.type), next = apply(ScalarOp::kAdd, sum_, term);
  if (is_compensated_) error_ = next_error(ScalarOp::kAdd, error_, sum_, term, next);
  sum_ = next;
}

Scalar SumOfProducts::total() const { return is_compensated_ ? corrected(sum_, error_) : convert(sum_, type_); }

}  // namespace canter::reference
