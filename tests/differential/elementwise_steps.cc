#include "differential/generator.h"

namespace canter::differential {
namespace {

using enum ElementType;

constexpr ElementwiseOp kOps[] = {
    {"abs", 1, "sfc", "c"},
    {"cbrt", 1, "fc", "fc"},
    {"ceil", 1, "f"},
    {"cosine", 1, "fc", "fc"},
    {"count_leading_zeros", 1, "su"},
    {"exp2", 1, "fc", "fc"},
    {"exponential", 1, "fc", "fc"},
    {"exponential_minus_one", 1, "fc", "fc"},
    {"floor", 1, "f"},
    {"imag", 1, "fc"},
    {"is_finite", 1, "f"},
    {"log", 1, "fc", "fc"},
    {"log2", 1, "fc", "fc"},
    {"log_plus_one", 1, "fc", "fc"},
    {"logistic", 1, "fc", "fc"},
    {"negate", 1, "sufc"},
    {"not", 1, "bsu"},
    {"popcnt", 1, "su"},
    {"real", 1, "fc"},
    {"round_nearest_afz", 1, "f"},
    {"round_nearest_even", 1, "f"},
    {"rsqrt", 1, "fc", "fc"},
    {"sign", 1, "sfc", "c"},
    {"sine", 1, "fc", "fc"},
    {"sqrt", 1, "fc", "c"},
    {"tan", 1, "fc", "fc"},
    {"tanh", 1, "fc", "fc"},
    {"add", 2, "bsufc"},
    {"and", 2, "bsu"},
    {"atan2", 2, "fc", "fc"},
    {"divide", 2, "sufc", "c"},
    {"maximum", 2, "bsufc"},
    {"minimum", 2, "bsufc"},
    {"multiply", 2, "bsufc"},
    {"or", 2, "bsu"},
    {"power", 2, "sufc", "fc"},
    {"remainder", 2, "suf"},
    {"shift_left", 2, "su"},
    {"shift_right_arithmetic", 2, "su"},
    {"shift_right_logical", 2, "su"},
    {"subtract", 2, "sufc"},
    {"xor", 2, "bsu"},
};

char kind_letter(ElementType type) { return "bsufc"[static_cast<int>(info(type).kind)]; }

const ElementwiseOp* some_op(Generator& g, ElementType type, int arity, bool is_rounded) {
  std::vector<const ElementwiseOp*> ops;
  for (const ElementwiseOp& op : kOps) {
    if (op.arity == arity && op.takes(type) && (op.tolerance(type).ulps > 0) == is_rounded) ops.push_back(&op);
  }
  return ops.empty() ? nullptr : g.random.one_of(ops);
}

// The constants that rules look for, or else anything.
Var second_operand(Generator& g, const Shape& shape) {
  return g.one_in(4) ? g.number(g.random.among({0.0, -0.0, 0.0, 1.0, -1.0, 2.0, 3.0, 4.0, 0.5}), shape) : g.any(shape);
}

Vars unary(Generator& g, const Var& x) {
  const ElementwiseOp& op = *some_op(g, x.type(), 1, false);
  Var y = g.emit(op.name, {x}, x.shape.with_type(op.result_type(x.type())));
  if (op.name != "sqrt" && x.bound <= whole_limit(x.type())) y.bound = x.bound;
  return {op.takes(y.type()) && g.one_in(4) ? g.emit(op.name, {y}, y.shape.with_type(op.result_type(y.type()))) : y};
}

Var arithmetic(Generator& g, std::string_view op, Var a, Var b) {
  const double limit = whole_limit(a.type());
  const bool may_fuse = !g.rounds && is_inexact(a.type()) && bit_width(a.type()) >= 32;
  if (may_fuse && op == "multiply" && (is_complex(a.type()) || !g.one_in(4))) {
    a = g.bounded(a, std::sqrt(limit / 2));
    b = g.bounded(b, std::sqrt(limit / 2));
  }
  Var y = g.binary(op, a, b);
  double bound = INFINITY;
  if (op == "add" || op == "subtract") bound = a.bound + b.bound;
  if (op == "maximum" || op == "minimum") bound = std::max(a.bound, b.bound);
  if (op == "multiply") bound = (is_complex(a.type()) ? 2 : 1) * a.bound * b.bound;
  if (bound <= limit) y.bound = bound;
  // A product that rounds must not reach a sum. Dividing by a power of two is a product too.
  return may_fuse && std::isinf(y.bound) && (op == "multiply" || op == "divide") ? g.emit("abs", {y}, y.shape) : y;
}

Vars binary(Generator& g, const Var& x) {
  const std::string_view op = g.one_in(3) ? g.random.among({"add", "multiply"}) : some_op(g, x.type(), 2, false)->name;
  const Var y = second_operand(g, x.shape);
  return {g.one_in(3) ? arithmetic(g, op, y, x) : arithmetic(g, op, x, y)};
}

Vars multiply_add(Generator& g, const Var& x) {
  const Var product = arithmetic(g, "multiply", x, g.any(x.shape)), other = g.any(x.shape);
  const char* op = is_bool(x.type()) || g.one_in(2) ? "add" : "subtract";
  return {g.one_in(2) ? arithmetic(g, op, product, other) : arithmetic(g, op, other, product)};
}

Vars divide_by_constant(Generator& g, const Var& x) {
  if (is_bool(x.type()) || is_complex(x.type())) return {};
  const double divisor = g.random.among({1.0, 2.0, 0.25, -8.0, 3.0, 7.0, 10.0, 1000.0, 0x1p-127, 0x1p127});
  return {arithmetic(g, g.one_in(4) ? "remainder" : "divide", x, g.number(divisor, x.shape))};
}

// More values alive at once than there are registers.
Vars tangle(Generator& g, const Var& x) {
  if (x.count() > 300 || is_complex(x.type())) return {};
  Vars terms{x, g.any(x.shape)};
  for (int64_t i = g.random.between(10, 45); i > 0; --i) {
    const Var a = g.random.one_of(terms), b = g.one_in(4) ? g.new_value(x.shape) : g.random.one_of(terms);
    terms.push_back(g.one_in(3) ? g.select(g.compare("LT", a, b), terms.back(), b)
                                : g.binary(is_bool(x.type()) ? "xor" : "subtract", a, b));
  }
  Var sum = terms.back();
  for (const int64_t i : g.random.permutation(terms.size()))
    sum = g.binary(is_bool(x.type()) ? "xor" : "add", sum, terms[i]);
  return {sum};
}

Var comparison(Generator& g, const Var& x) {
  const char* direction = g.random.among({"EQ", "NE", "LT", "LE", "GT", "GE"});
  const Var y = second_operand(g, x.shape);
  if (!is_float(x.type()) || !g.one_in(4)) return g.compare(direction, x, y);
  const Var first = g.with_fixed_nans(x);
  return g.compare(direction, first, g.with_fixed_nans(y), true);
}

Vars compare(Generator& g, const Var& x) { return {comparison(g, x)}; }

Vars either_quotient(Generator& g, const Var& x) {
  if (!is_float(x.type())) return {};
  const Var y = g.new_value(x.shape), first = g.binary("divide", x, y), second = g.binary("divide", y, x);
  const Var is_less = g.compare("LT", x, y);
  return {g.emit("abs", {g.select(is_less, first, second)}, x.shape)};
}

Vars select(Generator& g, const Var& x) {
  const Var condition = g.one_in(2) ? comparison(g, x) : g.any({kBool, g.one_in(3) ? Dims{} : x.dims()});
  return {g.select(condition, x, g.any(x.shape))};
}

Vars clamp(Generator& g, const Var& x) {
  const auto limit = [&] { return second_operand(g, g.one_in(2) ? Shape{x.type()} : x.shape); };
  return {g.emit("clamp", {limit(), x, limit()}, x.shape)};
}

Vars convert(Generator& g, const Var& x) {
  const Var y = g.convert(x, g.some_type());
  return {g.one_in(3) ? g.convert(y, x.type()) : y};
}

Vars bitcast(Generator& g, const Var& x) {
  const ElementType type = g.random.one_of(array_types());
  const int from = bit_width(x.type()), to = bit_width(type);
  if (is_complex(type) != is_complex(x.type()) || std::max(from, to) % std::min(from, to) != 0) return {};
  if (from != to && (x.rank() == 0 || x.count() * from / to > g.max_count())) return {};
  Dims sizes = x.dims();
  if (from > to) sizes.push_back(from / to);
  if (from >= to) return {g.emit("bitcast_convert", {g.with_fixed_nans(x)}, Shape{type, sizes})};
  sizes.back() = to / from;
  if (product(sizes) > g.max_count()) return {};
  const Var pieces = g.with_fixed_nans(g.fitted(x, {x.type(), sizes}));
  sizes.pop_back();
  return {g.emit("bitcast_convert", {pieces}, Shape{type, sizes})};
}

Vars reduce_precision(Generator& g, const Var& x) {
  if (!is_float(x.type())) return {};
  const int64_t exponent_bits = g.random.between(1, 12), mantissa_bits = g.random.between(0, 25);
  // With a wide exponent, the mantissa is often wide enough to change nothing.
  const int64_t more = exponent_bits >= info(x.type()).exponent_bits && mantissa_bits % 2 == 0 ? 52 : 0;
  return {
      g.emit("reduce_precision", {x}, x.shape,
             fmt::format("exponent_bits = {} : i32, mantissa_bits = {} : i32", exponent_bits, mantissa_bits + more))};
}

Vars complex(Generator& g, const Var& x) {
  if (x.type() != kF32 && x.type() != kF64) return {};
  const Var z = g.emit("complex", {x, g.any(x.shape)}, x.shape.with_type(complex_type(x.type())));
  return {g.one_in(3) ? g.emit(g.random.among({"real", "imag"}), {z}, x.shape) : z};
}

// Arithmetic on positions, as in masks and in the counters behind random bits.
Vars count_positions(Generator& g, const Var& x) {
  if (x.rank() == 0) return {};
  const Shape shape = x.shape.with_type(g.random.among({kI32, kI64, kU32, kU64}));
  const auto term = [&] {
    if (g.one_in(2)) return g.iota(shape, g.random.between(0, x.rank() - 1));
    return g.number(g.random.among({0.0, 1.0, 5.0, 1000.0, -3.0, 0x1p31 - 1, 0x1p32}), shape);
  };
  Var count = g.iota(shape, g.random.between(0, x.rank() - 1));
  while (g.one_in(2)) count = g.binary(g.random.among({"add", "multiply"}), count, term());
  if (g.one_in(3)) return {g.select(g.compare(g.random.among({"LT", "GE"}), count, term()), x, g.any(x.shape))};
  if (g.one_in(2)) count = g.binary("shift_right_logical", count, g.number(g.random.among({2, 5, 32}), shape));
  return {g.convert(count, g.random.among({kU32, kI8, kU4, x.type()}))};
}

constexpr Step kSteps[] = {{divide_by_constant, 3, 1},
                           {tangle, 1, 0},
                           {unary, 8, 4},
                           {binary, 16, 12},
                           {multiply_add, 3, 3},
                           {compare, 2, 1},
                           {select, 4, 3},
                           {either_quotient, 1, 0},
                           {clamp, 1, 1},
                           {convert, 5, 3},
                           {bitcast, 5, 1},
                           {reduce_precision, 1, 0},
                           {complex, 2, 0},
                           {count_positions, 3, 1}};

}  // namespace

bool ElementwiseOp::takes(ElementType type) const { return kinds.find(kind_letter(type)) != kinds.npos; }

// The engine's 4 ULP and the reference's 1. Narrow floats are computed in a wider type, and round once more.
Tolerance ElementwiseOp::tolerance(ElementType type) const {
  if (rounded.find(kind_letter(type)) == rounded.npos) return {};
  // Where there is no NaN, its sign shows as that of a zero.
  return {bit_width(type) >= 32 ? 5.0 : 1.0, info(type).specials == Specials::kFiniteOnly ? 0x1p-20 : 0};
}

ElementType ElementwiseOp::result_type(ElementType type) const {
  return name == "is_finite" ? kBool : name == "abs" || name == "real" || name == "imag" ? real_type(type) : type;
}

std::span<const ElementwiseOp> elementwise_ops() { return kOps; }

std::span<const Step> elementwise_steps() { return kSteps; }

std::optional<Approximation> elementary_function(Generator& g, const Var& x) {
  const ElementwiseOp* op = some_op(g, x.type(), g.random.between(1, 2), true);
  if (!op) return std::nullopt;
  Vars operands{x};
  if (op->arity == 2)
    operands.push_back(g.one_in(3) ? g.any(x.shape) : g.number(g.random.among({-1, 1, 2, 3}), x.shape));
  return Approximation{g.emit(op->name, operands, x.shape.with_type(op->result_type(x.type()))),
                       op->tolerance(x.type())};
}

}  // namespace canter::differential
