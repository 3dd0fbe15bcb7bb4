#include "cpu/vir/pair.h"

namespace canter::cpu::vir {

// Knuth's TwoSum, which holds whichever operand is larger.
Value error_of_sum(Builder& b, Value x, Value y, Value sum) {
  const Value from_y = b.sub(sum, x);
  const Value lost_of_x = b.sub(x, b.sub(sum, from_y));
  return b.add(lost_of_x, b.sub(y, from_y));
}

Pair exact_sum(Builder& b, Value x, Value y) {
  const Value sum = b.add(x, y);
  return {sum, error_of_sum(b, x, y, sum)};
}

Pair exact_product(Builder& b, Value x, Value y) {
  const Value product = b.mul(x, y);
  return {product, b.fma(x, y, product, Signs::kNegateAddend)};
}

Pair constant_pair(Builder& b, Type type, double value, double rest) {
  return {b.number(type, value), b.number(type, is_wide(type) ? rest : value - static_cast<float>(value))};
}

Pair add(Builder& b, Pair x, Pair y) {
  Pair sum = exact_sum(b, x.high, y.high);
  for (const Value low : {x.low, y.low}) {
    if (low) sum.low = b.add(sum.low, low);
  }
  return sum;
}

Pair multiply(Builder& b, Pair x, Pair y) {
  Pair product = exact_product(b, x.high, y.high);
  if (x.low) product.low = b.fma(x.low, y.high, product.low);
  if (y.low) product.low = b.fma(x.high, y.low, product.low);
  return product;
}

Pair negate(Builder& b, Pair x) {
  const Value sign = b.sign_bit(x.high.type);
  return {b.bit_xor(x.high, sign), x.low ? b.bit_xor(x.low, sign) : x.low};
}

Value divide(Builder& b, Pair x, Pair y) {
  const Value inverse = b.div(b.number(y.high.type, 1), y.high);
  const Value guess = b.mul(x.high, inverse);
  Value rest = b.fma(guess, y.high, x.high, Signs::kNegateProduct);
  if (x.low) rest = b.add(rest, x.low);
  if (y.low) rest = b.fma(guess, y.low, rest, Signs::kNegateProduct);
  // Adding nothing must not change the sign of a zero.
  const Value is_exact = b.equal(rest, b.bits(rest.type, 0));
  return b.select(is_exact, guess, b.fma(rest, inverse, guess));
}

}  // namespace canter::cpu::vir
