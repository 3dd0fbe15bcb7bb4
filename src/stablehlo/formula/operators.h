#pragma once

#include "stablehlo/formula/expr.h"

// The elementwise vocabulary of formulas.
namespace canter::formula {

// An operand of an elementwise formula. A number or a size takes the type of the other operand.
struct Term {
  Term(Expr expr) : expr(expr) {}
  Term(double number) : number(number) {}
  Term(Size size) : size(size) {}

  Expr expr;
  double number = 0;
  std::optional<Size> size;
};

Expr binary(OpKind kind, const Term& a, const Term& b);
Expr compare(Direction direction, const Term& a, const Term& b);
// If both choices are numbers they need a type, so write one with `like`.
Expr select(Expr condition, const Term& if_true, const Term& if_false);

inline Expr operator+(const Term& a, const Term& b) { return binary(OpKind::kAdd, a, b); }
inline Expr operator-(const Term& a, const Term& b) { return binary(OpKind::kSubtract, a, b); }
inline Expr operator*(const Term& a, const Term& b) { return binary(OpKind::kMultiply, a, b); }
inline Expr operator/(const Term& a, const Term& b) { return binary(OpKind::kDivide, a, b); }
inline Expr operator%(const Term& a, const Term& b) { return binary(OpKind::kRemainder, a, b); }
inline Expr operator&(const Term& a, const Term& b) { return binary(OpKind::kAnd, a, b); }
inline Expr operator|(const Term& a, const Term& b) { return binary(OpKind::kOr, a, b); }
inline Expr operator^(const Term& a, const Term& b) { return binary(OpKind::kXor, a, b); }
inline Expr operator<<(const Term& a, const Term& b) { return binary(OpKind::kShiftLeft, a, b); }
inline Expr operator>>(const Term& a, const Term& b) { return binary(OpKind::kShiftRightLogical, a, b); }
inline Expr operator<(const Term& a, const Term& b) { return compare(Direction::kLt, a, b); }
inline Expr operator<=(const Term& a, const Term& b) { return compare(Direction::kLe, a, b); }
inline Expr operator>(const Term& a, const Term& b) { return compare(Direction::kGt, a, b); }
inline Expr operator>=(const Term& a, const Term& b) { return compare(Direction::kGe, a, b); }
inline Expr equal(const Term& a, const Term& b) { return compare(Direction::kEq, a, b); }
inline Expr unequal(const Term& a, const Term& b) { return compare(Direction::kNe, a, b); }
inline Expr maximum(const Term& a, const Term& b) { return binary(OpKind::kMaximum, a, b); }
inline Expr minimum(const Term& a, const Term& b) { return binary(OpKind::kMinimum, a, b); }
inline Expr clamp(const Term& low, Expr x, const Term& high) { return minimum(maximum(x, low), high); }
inline Expr pow(const Term& a, const Term& b) { return binary(OpKind::kPower, a, b); }
inline Expr atan2(const Term& a, const Term& b) { return binary(OpKind::kAtan2, a, b); }
inline Expr complex(const Term& a, const Term& b) { return binary(OpKind::kComplex, a, b); }
inline Expr operator-(Expr x) { return x.map(OpKind::kNegate); }
inline Expr operator~(Expr x) { return x.map(OpKind::kNot); }
inline Expr cos(Expr x) { return x.map(OpKind::kCos); }
inline Expr exp(Expr x) { return x.map(OpKind::kExp); }
inline Expr floor(Expr x) { return x.map(OpKind::kFloor); }
inline Expr imag(Expr x) { return x.map(OpKind::kImag); }
inline Expr log(Expr x) { return x.map(OpKind::kLog); }
inline Expr log1p(Expr x) { return x.map(OpKind::kLog1p); }
inline Expr real(Expr x) { return x.map(OpKind::kReal); }
inline Expr sigmoid(Expr x) { return x.map(OpKind::kLogistic); }
inline Expr sign(Expr x) { return x.map(OpKind::kSign); }
inline Expr sin(Expr x) { return x.map(OpKind::kSin); }
inline Expr sqrt(Expr x) { return x.map(OpKind::kSqrt); }
inline Expr tanh(Expr x) { return x.map(OpKind::kTanh); }
inline Expr abs(Expr x) { return is_unsigned(x.type()) || is_bool(x.type()) ? x : x.map(OpKind::kAbs); }
// The remainder with the sign of `b`, as in NumPy.
Expr floor_mod(Expr a, const Term& b);
// An index that may count from the end, as one that does not.
Expr from_end(Expr index, Size size);
// A float's bits as an unsigned integer.
Expr bits_of(Expr x);
// `magnitude`, which has no sign, with that of `x`.
Expr with_sign_of(Expr magnitude, Expr x);
// Horner's rule, highest power first.
Expr polynomial(Expr x, std::span<const double> coefficients);

}  // namespace canter::formula
