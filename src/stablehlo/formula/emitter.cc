#include "stablehlo/formula/emitter.h"

#include <algorithm>

#include "stablehlo/accessors.h"
#include "stablehlo/check.h"
#include "stablehlo/evaluate.h"
#include "stablehlo/formula/refusal.h"

namespace canter::formula {
namespace {

using enum OpKind;
constexpr ElementType kI64 = ElementType::kI64;

bool is_small(Expr x) {
  return is_static(x.sizes()) && checked_bytes({ElementType::kI8, to_dims(x.sizes())}) <= Expr::kMaxItems;
}

// A size is taken to fit either, as the op that reads one gives an i32.
bool holds_sizes(Expr x) { return x.type() == kI64 || x.type() == ElementType::kI32; }

std::optional<Size> apply_to_sizes(const stablehlo::Op& op, SizesView x) {
  switch (op.kind()) {
    case kAdd: return x[0] + x[1];
    case kSubtract: return x[0] - x[1];
    case kMultiply: return x[0] * x[1];
    case kDivide: return x[1] == 0 ? std::nullopt : std::optional(x[0] / x[1]);
    case kNegate: return -x[0];
    case kAbs: return max(x[0], -x[0]);
    case kMaximum: return max(x[0], x[1]);
    case kMinimum: return min(x[0], x[1]);
    case kSelect: return choose(x[0], x[1], x[2]);
    case kConvert: return is_bool(op.result().type().element_type()) ? 1 - is_equal(x[0], 0) : x[0];
    case kCompare: break;
    default: return {};
  }
  switch (stablehlo::comparison(op).direction) {
    case Direction::kEq: return is_equal(x[0], x[1]);
    case Direction::kNe: return 1 - is_equal(x[0], x[1]);
    case Direction::kLt: return is_less(x[0], x[1]);
    case Direction::kGt: return is_less(x[1], x[0]);
    case Direction::kGe: return 1 - is_less(x[0], x[1]);
    case Direction::kLe: return 1 - is_less(x[1], x[0]);
  }
  return {};
}

// Empty if the op has no meaning for sizes.
Sizes combined_items(const stablehlo::Op& op, std::span<const Expr> operands) {
  std::vector<Sizes> lists;
  for (const Expr operand : operands) lists.push_back(operand.items());
  Sizes items;
  for (size_t i = 0; i < lists.back().size(); ++i) {
    Sizes arguments;
    for (const Sizes& list : lists) arguments.push_back(list[i]);
    const std::optional<Size> item = apply_to_sizes(op, arguments);
    if (!item) return {};
    items.push_back(*item);
  }
  return items;
}

// Runs an op that only moves elements on their serial numbers.
Sizes moved_items(const stablehlo::Op& op, std::span<const Expr> operands) {
  Sizes pool;
  std::vector<Tensor> numbered;
  for (const Expr operand : operands) {
    Tensor& numbers = numbered.emplace_back(operand.value().type().shape());
    for (int64_t i = 0; i < numbers.count(); ++i)
      numbers.set(i, Scalar::from_int(numbers.type(), std::ssize(pool) + i));
    pool.append(operand.items());
  }
  const Tensor moved = or_throw(stablehlo::evaluate(op, numbered));
  Sizes items;
  for (int64_t i = 0; i < moved.count(); ++i) items.push_back(pool[moved.get(i).to_int()]);
  return items;
}

}  // namespace

Emitter::Emitter(stablehlo::Module& module, stablehlo::Region& body) : outermost_(module, body), region_(&body) {}

Emitter::Facts& Emitter::facts(stablehlo::Value value) {
  if (value.id() >= facts_.size()) facts_.resize(value.id() + 1);
  return facts_[value.id()];
}

stablehlo::Type Emitter::type_of(const Form& form) {
  if (form.dims.size() > Expr::kMaxItems) refuse("a tensor cannot have more than {} dimensions", Expr::kMaxItems);
  Shape known{form.type, {}};
  for (const Size size : form.dims) known.dims.push_back(size.is_static() ? size.value() : 1);
  if (!checked_bytes(known))
    refuse("{} is not a valid shape: a size is negative, or the array has 2^62 bytes or more", to_string(form.dims));
  return context().tensor_type(context().scalar_type(form.type), to_dims(form.dims));
}

Expr Emitter::record(stablehlo::Value value, SizesView dims) {
  Sizes sizes(dims);
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (value.type().dims()[d] != stablehlo::kDynamic) sizes[d] = value.type().dims()[d];
    sizes_.note_dimension(sizes[d]);
  }
  facts(value).dims = std::move(sizes);
  return {*this, value};
}

Expr Emitter::adopt(stablehlo::Value value, std::span<const std::string> names) {
  if (facts(value).dims.size() == value.type().rank()) return {*this, value};
  Sizes dims;
  for (int d = 0; d < value.type().rank(); ++d)
    dims.push_back(sizes_.dimension(value, d, names.empty() ? "" : names[d]));
  return record(value, dims);
}

Exprs Emitter::make(OpKind kind, std::span<const Expr> operands, std::span<const Form> results, Attrs attrs,
                    Regions regions) {
  stablehlo::Values values;
  for (const Expr operand : operands) values.push_back(operand.value());
  stablehlo::Types types;
  for (const Form& form : results) types.push_back(type_of(form));
  const stablehlo::Op& op = *or_throw(builder_->create(kind, values, attrs, types, regions));
  Exprs made;
  for (size_t i = 0; i < results.size(); ++i) made.push_back(record(op.result(i), results[i].dims));
  if (stablehlo::can_evaluate(kind) && is_small(made[0]) && std::ranges::all_of(operands, is_small)) {
    learn_contents(op, operands, made[0]);
  }
  return made;
}

Expr Emitter::make(OpKind kind, std::initializer_list<Expr> operands, const Form& result, Attrs attrs) {
  return make(kind, std::span(operands), std::span(&result, 1), attrs)[0];
}

void Emitter::learn_contents(const stablehlo::Op& op, std::span<const Expr> operands, Expr result) {
  Facts& learnt = facts(result.value());
  if (std::ranges::all_of(operands, &Expr::contents)) {
    std::vector<Tensor> tensors;
    for (const Expr operand : operands) tensors.push_back(*operand.contents());
    learnt.contents = or_throw(stablehlo::evaluate(op, tensors));
    return;
  }
  const auto is_known = [&](Expr x) { return x.contents() || !facts(x.value()).items.empty(); };
  const auto is_whole = [](Expr x) { return holds_sizes(x) || is_bool(x.type()); };
  constexpr OpKind kMoves[] = {kBroadcastInDim, kConcatenate, kPad, kReshape, kReverse, kSlice, kTranspose};
  if (std::ranges::count(kMoves, op.kind()) > 0) {
    if (holds_sizes(result) && std::ranges::any_of(operands, is_known)) learnt.items = moved_items(op, operands);
  } else if (is_whole(result) && std::ranges::all_of(operands, is_whole) && std::ranges::all_of(operands, is_known)) {
    const bool is_logic = is_bool(result.type()) && op.def().scalar_op;
    const bool elementwise = std::ranges::all_of(operands, [&](Expr x) { return x.sizes() == result.sizes(); });
    if (elementwise && !is_logic) learnt.items = combined_items(op, operands);
  }
  if (learnt.items.empty() || !is_static(learnt.items)) return;
  learnt.contents.emplace(result.value().type().shape());
  for (size_t i = 0; i < learnt.items.size(); ++i) {
    learnt.contents->set(static_cast<int64_t>(i), Scalar::from_int(result.type(), learnt.items[i].value()));
  }
}

Expr Emitter::constant(Tensor value) {
  const stablehlo::Attr elements =
      value.is_splat() ? context().splat(value.dims(), value.get(0)) : context().elements(value);
  const Expr made = adopt(builder_->constant(elements));
  facts(made.value()).contents = std::move(value);
  return made;
}

Expr Emitter::literal(Scalar value) {
  const Expr made = full({}, is_float(value.type) ? convert(value, ElementType::kF32) : value);
  facts(made.value()).literal = value;
  return made;
}

Expr Emitter::full(SizesView dims, Scalar value) {
  if (!is_static(dims)) return full({}, value).broadcast(dims);
  const Form form{value.type, Sizes(dims)};
  return make(kConstant, {}, form, {{"value", context().splat(type_of(form).dims(), value)}});
}

Expr Emitter::iota(const Form& form, int64_t d) {
  const stablehlo::NamedAttr along{"iota_dimension", context().integer(d)};
  return is_static(form.dims) ? make(kIota, {}, form, {along}) : make(kDynamicIota, {vector(form.dims)}, form, {along});
}

Expr Emitter::scalar(Size size) {
  if (size.is_static()) return full({}, Scalar::from_int(kI64, size.value()));
  const Expr made = adopt(sizes_.scalar(size));
  facts(made.value()).items = {size};
  return made;
}

Expr Emitter::vector(SizesView sizes) {
  const Expr made = adopt(sizes_.vector(sizes));
  if (is_static(sizes)) {
    facts(made.value()).contents = or_throw(stablehlo::constant_of(made.value()).expanded());
  } else {
    facts(made.value()).items = Sizes(sizes);
  }
  return made;
}

void Emitter::require_of_shapes(Size holds, std::string_view message, SizesView values) {
  if (holds == 1) return;
  Exprs operands{scalar(holds).to(ElementType::kBool)};
  for (const Size value : values) operands.push_back(scalar(value));
  make(kCustomCall, operands, std::span<const Form>(),
       {{"call_target_name", context().string("shape_assertion")},
        {"has_side_effect", context().boolean(true)},
        {"error_message", context().string(message)}});
}

void Emitter::require(Expr a, Direction direction, Expr b, std::string_view message) {
  make(kCompare, {a, b}, {ElementType::kBool},
       {{"comparison_direction", stablehlo::to_attr(context(), direction)},
        {stablehlo::kRequiredAttribute, context().string(message)}});
}

stablehlo::Region& Emitter::make_region(std::span<const Form> arguments, const Body& body) {
  stablehlo::Types types;
  for (const Form& form : arguments) types.push_back(type_of(form));
  stablehlo::Region& made = builder_->make_region(types);
  extend_region(made, [&] {
    Exprs values;
    for (size_t i = 0; i < arguments.size(); ++i) values.push_back(record(made.argument(i), arguments[i].dims));
    return body(values);
  });
  return made;
}

void Emitter::extend_region(stablehlo::Region& region, const std::function<Exprs()>& body) {
  if (!region.empty()) region.remove(region.back());
  stablehlo::Builder inner(builder_->module(), region);
  const struct Restore {
    Emitter& emitter;
    stablehlo::Builder* builder;
    stablehlo::Region* region;
    ~Restore() { std::tie(emitter.builder_, emitter.region_) = std::pair(builder, region); }
  } restore{*this, std::exchange(builder_, &inner), std::exchange(region_, &region)};
  const SizeTable::Scope scope(sizes_);
  make(kReturn, body(), std::span<const Form>());
}

Exprs Emitter::loop(const Exprs& state, const std::function<Expr(const Exprs&)>& proceed, const Body& step) {
  const std::vector<Form> forms = forms_of(state);
  stablehlo::Region& condition = make_region(forms, [&](const Exprs& now) { return Exprs{proceed(now)}; });
  return make(kWhile, state, forms, {}, {&condition, &make_region(forms, step)});
}

Exprs Emitter::repeat(Size count, Exprs state, const std::function<Exprs(Expr, const Exprs&)>& step) {
  state.push_back(scalar(0));
  state = loop(
      state, [&](const Exprs& now) { return now.back() < scalar(count); },
      [&](const Exprs& now) {
        Exprs next = step(now.back(), {now.begin(), now.end() - 1});
        next.push_back(now.back() + 1);
        return next;
      });
  state.pop_back();
  return state;
}

}  // namespace canter::formula
