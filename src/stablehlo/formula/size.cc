#include "stablehlo/formula/size.h"

#include <algorithm>

#include "base/wording.h"
#include "stablehlo/formula/operators.h"
#include "stablehlo/formula/refusal.h"

namespace canter::formula {
namespace {

constexpr ElementType kI64 = ElementType::kI64;
// A larger polynomial becomes an unknown of its own, which keeps a long chain of products linear.
constexpr size_t kMaxTerms = 16, kMaxDegree = 8;
// The sign of a difference says nothing if the difference may have wrapped.
constexpr int64_t kMaxComparable = int64_t{1} << 48;

int64_t wrapping_sum(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) + b); }
int64_t wrapping_product(int64_t a, int64_t b) { return static_cast<int64_t>(static_cast<uint64_t>(a) * b); }

template <typename Polynomial>
void add_term(Polynomial& sum, const std::vector<int64_t>& unknowns, int64_t coefficient) {
  int64_t& slot = sum[unknowns];
  slot = wrapping_sum(slot, coefficient);
  if (slot == 0) sum.erase(unknowns);
}

}  // namespace

SizeTable::Scope::Scope(SizeTable& table)
    : table_(table), keys_(table.keys_.size()), floor_(std::exchange(table.floor_, table.entries_.size())) {}

SizeTable::Scope::~Scope() {
  for (; table_.keys_.size() > keys_; table_.keys_.pop_back()) {
    table_.entries_[table_.keys_.back()->second].is_in_scope = false;
    table_.index_.erase(table_.keys_.back());
  }
  table_.floor_ = floor_;
}

SizeTable::Key SizeTable::key_of(Kind kind, SizesView operands) {
  Key key{kind, {}};
  for (const Size size : operands) key.second.insert(key.second.end(), {size.is_static(), size.value_});
  return key;
}

SizeTable::Key SizeTable::key_of(const Polynomial& polynomial) {
  Key key{Kind::kPolynomial, {}};
  for (const auto& [unknowns, coefficient] : polynomial) {
    key.second.insert(key.second.end(), {coefficient, std::ssize(unknowns)});
    key.second.insert(key.second.end(), unknowns.begin(), unknowns.end());
  }
  return key;
}

SizeTable::Polynomial SizeTable::polynomial(Size size) const {
  if (!size.is_static()) return entries_[size.value_].polynomial;
  return size == 0 ? Polynomial() : Polynomial{{{}, size.value_}};
}

// a - b + extra
SizeTable::Polynomial SizeTable::difference(Size a, Size b, int64_t extra) const {
  Polynomial sum = polynomial(a);
  for (const auto& [unknowns, coefficient] : polynomial(b)) add_term(sum, unknowns, wrapping_product(coefficient, -1));
  add_term(sum, {}, extra);
  return sum;
}

bool SizeTable::never_negative(const Polynomial& polynomial) const {
  const auto found = index_.find(key_of(polynomial));
  if (found != index_.end() && entries_[found->second].never_negative) return true;
  return std::ranges::all_of(polynomial, [&](const auto& term) {
    return term.second > 0 && term.second < kMaxComparable &&
           std::ranges::all_of(term.first, [&](int64_t unknown) { return entries_[unknown].never_negative; });
  });
}

Expr SizeTable::formula(Size size) { return {*builder_, scalar(size)}; }

template <typename Emit>
Size SizeTable::intern(Key key, bool never_negative, Emit emit, Polynomial polynomial) {
  if (const auto found = index_.find(key); found != index_.end()) return {this, found->second};
  const stablehlo::Value value = emit().value();
  const int64_t entry = std::ssize(entries_);
  if (polynomial.empty()) polynomial[{entry}] = 1;
  entries_.push_back({std::move(polynomial), value, never_negative});
  keys_.push_back(index_.emplace(std::move(key), entry).first);
  return {this, entry};
}

template <typename Emit>
Size SizeTable::intern(Polynomial polynomial, Key otherwise, Emit emit) {
  if (polynomial.empty()) return 0;
  if (const auto& [unknowns, coefficient] = *polynomial.begin(); polynomial.size() == 1) {
    if (unknowns.empty()) return coefficient;
    if (unknowns.size() == 1 && coefficient == 1) return {this, unknowns[0]};
  }
  const bool sign = never_negative(polynomial);
  const auto too_high = [](const auto& term) { return term.first.size() > kMaxDegree; };
  if (polynomial.size() > kMaxTerms || std::ranges::any_of(polynomial, too_high)) {
    return intern(std::move(otherwise), sign, emit);
  }
  Key key = key_of(polynomial);
  return intern(std::move(key), sign, emit, std::move(polynomial));
}

Size SizeTable::dimension(stablehlo::Value tensor, int64_t d, std::string_view name) {
  if (tensor.type().dim(d) != stablehlo::kDynamic) return tensor.type().dim(d);
  const Size size = intern({Kind::kDimension, {tensor.id(), d}}, true, [&] {
    const Expr x(*builder_, tensor);
    return x.make(stablehlo::OpKind::kGetDimensionSize, {}, {{"dimension", x.context().integer(d)}}).to(kI64);
  });
  if (!name.empty()) entries_[size.value_].name = name;
  return size;
}

Size SizeTable::element(stablehlo::Value tensor, int64_t position) {
  return intern({Kind::kElement, {tensor.id(), position}}, is_bool(tensor.type().element_type()), [&] {
    const Expr x(*builder_, tensor);
    return (x.rank() == 0 ? x : x.reshape({canter::product(x.dims())}).at(position)).to(kI64);
  });
}

void SizeTable::note_dimension(Size size) {
  if (!size.is_static() && size.value_ >= floor_) entries_[size.value_].never_negative = true;
}

stablehlo::Value SizeTable::scalar(Size size) {
  if (!size.is_static()) return entries_[size.value_].value;
  return Expr::splat(*builder_, {}, Scalar::from_int(kI64, size.value_)).value();
}

stablehlo::Value SizeTable::vector(SizesView sizes) {
  const auto constant = [&](SizesView numbers) {
    Tensor list(Shape{kI64, {std::ssize(numbers)}});
    for (int64_t i = 0; i < list.count(); ++i) list.set(i, Scalar::from_int(kI64, numbers[i].value_));
    return Expr::constant(*builder_, list);
  };
  return scalar(intern(key_of(Kind::kVector, sizes), false, [&] {
    if (is_static(sizes)) return constant(sizes);
    if (sizes.size() == 1) return formula(sizes[0]).reshape({1});
    Exprs parts;
    for (const Size& size : sizes) parts.emplace_back(*builder_, vector({&size, 1}));
    return concatenate(parts, 0);
  }));
}

bool Size::never_negative() const {
  return is_static() ? value_ >= 0 : table_->never_negative(table_->polynomial(*this));
}

bool Size::is_in_scope() const { return is_static() || table_->entries_[value_].is_in_scope; }

std::string_view Size::name() const { return is_static() ? std::string_view() : table_->entries_[value_].name; }

Size operator+(Size a, Size b) {
  SizeTable* table = SizeTable::of(a, b);
  if (!table) return wrapping_sum(a.value_, b.value_);
  SizeTable::Polynomial sum = table->polynomial(a);
  for (const auto& [unknowns, coefficient] : table->polynomial(b)) add_term(sum, unknowns, coefficient);
  return table->intern(std::move(sum), SizeTable::key_of(SizeTable::Kind::kSum, Sizes{a, b}),
                       [&] { return table->formula(a) + table->formula(b); });
}

Size operator*(Size a, Size b) {
  SizeTable* table = SizeTable::of(a, b);
  if (!table) return wrapping_product(a.value_, b.value_);
  SizeTable::Polynomial sum;
  for (const auto& [x, m] : table->polynomial(a)) {
    for (const auto& [y, n] : table->polynomial(b)) {
      std::vector<int64_t> unknowns;
      std::ranges::merge(x, y, std::back_inserter(unknowns));
      add_term(sum, unknowns, wrapping_product(m, n));
    }
  }
  return table->intern(std::move(sum), SizeTable::key_of(SizeTable::Kind::kProduct, Sizes{a, b}),
                       [&] { return table->formula(a) * table->formula(b); });
}

Size operator/(Size a, Size b) {
  if (b == 0) refuse("a size is divided by zero");
  if (b == -1) return -a;
  SizeTable* table = SizeTable::of(a, b);
  if (!table) return a.value_ / b.value_;
  if (a == b) return 1;
  const auto emit = [&] { return table->formula(a) / table->formula(b); };
  const SizeTable::Key key = SizeTable::key_of(SizeTable::Kind::kQuotient, Sizes{a, b});
  const SizeTable::Polynomial dividend = table->polynomial(a), divisor = table->polynomial(b);
  // Exact if one positive term divides every term. The quotient is rebuilt, since the divisor may turn out to be 0.
  const auto& [factors, by] = *divisor.begin();
  const auto divides = [&](const auto& term) {
    return term.second % by == 0 && std::ranges::includes(term.first, factors);
  };
  if (divisor.size() > 1 || by < 0 || !std::ranges::all_of(dividend, divides)) {
    return table->intern(key, a.never_negative() && b.never_negative(), emit);
  }
  Size quotient;
  for (const auto& [unknowns, coefficient] : dividend) {
    std::vector<int64_t> rest;
    std::ranges::set_difference(unknowns, factors, std::back_inserter(rest));
    Size term = coefficient / by;
    for (const int64_t unknown : rest) term = term * Size(table, unknown);
    quotient = quotient + term;
  }
  return quotient;
}

Size is_less(Size a, Size b) {
  SizeTable* table = SizeTable::of(a, b);
  if (!table) return a.value_ < b.value_;
  if (table->never_negative(table->difference(a, b, 0))) return 0;
  if (table->never_negative(table->difference(b, a, -1))) return 1;
  return table->intern(SizeTable::key_of(SizeTable::Kind::kLess, Sizes{a, b}), true,
                       [&] { return (table->formula(a) < table->formula(b)).to(kI64); });
}

Size is_equal(Size a, Size b) {
  SizeTable* table = SizeTable::of(a, b);
  if (!table || a == b) return a == b;
  if (table->never_negative(table->difference(a, b, -1)) || table->never_negative(table->difference(b, a, -1))) {
    return 0;
  }
  return table->intern(SizeTable::key_of(SizeTable::Kind::kEqual, Sizes{a, b}), true,
                       [&] { return equal(table->formula(a), table->formula(b)).to(kI64); });
}

Size choose(Size condition, Size if_true, Size if_false) {
  if (condition.is_static() || if_true == if_false) return condition == 0 ? if_false : if_true;
  SizeTable* table = condition.table_;
  return table->intern(SizeTable::key_of(SizeTable::Kind::kChoice, Sizes{condition, if_true, if_false}),
                       if_true.never_negative() && if_false.never_negative(), [&] {
                         const Expr holds = table->formula(condition).to(ElementType::kBool);
                         const Expr first = table->formula(if_true);
                         return select(holds, first, table->formula(if_false));
                       });
}

Size broadcast(Size a, Size b) {
  if (a == b || b == 1) return a;
  if (a == 1) return b;
  if (a.is_static() && b.is_static()) refuse("the sizes {} and {} cannot be broadcast together", a.value_, b.value_);
  if (a.is_static() || b.is_static()) return a.is_static() ? a : b;
  // A set, so that joining the same sizes again, as each layer of a model does, gives the same size.
  SizeTable* table = a.table_;
  const auto members = [&](Size size) {
    const std::vector<int64_t>& joined = table->entries_[size.value_].joined;
    return joined.empty() ? std::vector{size.value_} : joined;
  };
  std::vector<int64_t> all;
  std::ranges::set_union(members(a), members(b), std::back_inserter(all));
  const Size size = table->intern({SizeTable::Kind::kBroadcast, all}, true, [&] {
    return select(equal(table->formula(a), 1), table->formula(b), table->formula(a));
  });
  SizeTable::Entry& entry = table->entries_[size.value_];
  if (all.size() <= kMaxTerms) entry.joined = std::move(all);
  if (a.name() == b.name()) entry.name = std::string(a.name());
  return size;
}

Size product(SizesView sizes) {
  Size total = 1;
  for (const Size size : sizes) total = total * size;
  return total;
}

bool is_static(SizesView sizes) { return std::ranges::all_of(sizes, &Size::is_static); }

Sizes to_sizes(DimsView dims) { return {dims.begin(), dims.end()}; }

Dims to_dims(SizesView sizes) {
  Dims dims;
  for (const Size size : sizes) dims.push_back(size.is_static() ? size.value() : stablehlo::kDynamic);
  return dims;
}

Sizes pick(SizesView sizes, DimsView positions) {
  Sizes picked;
  for (const int64_t position : positions) picked.push_back(sizes[position]);
  return picked;
}

Sizes part(SizesView sizes, int64_t begin, int64_t end) {
  end = std::clamp<int64_t>(end, 0, std::ssize(sizes));
  return {sizes.begin() + std::clamp<int64_t>(begin, 0, end), sizes.begin() + end};
}

Sizes join(SizesView first, SizesView second, SizesView third) {
  Sizes all(first);
  all.append(second);
  all.append(third);
  return all;
}

Sizes broadcast(SizesView a, SizesView b) {
  const size_t rank = std::max(a.size(), b.size());
  Sizes sizes = join(Sizes(rank - a.size(), 1), a);
  for (size_t i = 0; i < b.size(); ++i) {
    Size& size = sizes[rank - b.size() + i];
    if (size.is_static() && b[i].is_static() && size != 1 && b[i] != 1 && size != b[i]) {
      refuse("the shapes {} and {} cannot be broadcast together", to_string(a), to_string(b));
    }
    size = broadcast(size, b[i]);
  }
  return sizes;
}

std::string to_string(SizesView sizes) {
  std::string text = "[";
  for (const Size size : sizes) {
    if (text.size() > 1) text += ", ";
    text += size.is_static() ? std::to_string(size.value()) : size.name().empty() ? "?" : in_quotes(size.name());
  }
  return text + "]";
}

}  // namespace canter::formula
