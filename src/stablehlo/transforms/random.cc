#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "stablehlo/accessors.h"
#include "stablehlo/transforms/expansions.h"

// The generators of Salmon et al., "Parallel random numbers: as easy as 1, 2, 3", 2011. Keys, counters and the order of
// the output are laid out as in XLA, so that a state gives the same bits there and here.
namespace canter::stablehlo {
namespace {

constexpr ElementType kU32 = ElementType::kU32, kU64 = ElementType::kU64;

Expr low_word(Expr x) { return x.to(kU32); }
Expr high_word(Expr x) { return (x >> 32).to(kU32); }
Expr join_words(Expr low, Expr high) { return low.to(kU64) | (high.to(kU64) << 32); }

// Weaves tensors of one shape together: element i of part k goes to position i * parts + k along `d`.
Expr interleave(Exprs parts, int64_t d) {
  const Dims woven = parts[0].dims_with(d, parts[0].dim(d) * std::ssize(parts));
  Dims apart = parts[0].dims();
  apart.insert(apart.begin() + std::min<size_t>(d + 1, apart.size()), 1);
  for (Expr& part : parts) part = part.reshape(apart);
  return concatenate(parts, d + 1).reshape(woven);
}

std::array<Expr, 2> three_fry_2x32(Expr key, Expr counter) {
  constexpr int kRotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
  const Expr keys[] = {low_word(key), high_word(key), low_word(key) ^ high_word(key) ^ 0x1BD11BDA};
  Expr x = low_word(counter) + keys[0], y = high_word(counter) + keys[1];
  for (int group = 1; group <= 5; ++group) {
    for (const int by : kRotations[(group - 1) % 2]) {
      x = x + y;
      y = x ^ ((y << by) | (y >> (32 - by)));
    }
    x = x + keys[group % 3];
    y = y + (keys[(group + 1) % 3] + group);
  }
  return {x, y};
}

std::array<Expr, 4> philox_4x32(Expr key, Expr counter_low, Expr counter_high) {
  std::array x = {low_word(counter_low), high_word(counter_low), low_word(counter_high), high_word(counter_high)};
  Expr k0 = low_word(key), k1 = high_word(key);
  for (int round = 0; round < 10; ++round) {
    const Expr p = x[0].to(kU64) * 0xD2511F53, q = x[2].to(kU64) * 0xCD9E8D57;
    x = {high_word(q) ^ x[1] ^ k0, low_word(q), high_word(p) ^ x[3] ^ k1, low_word(p)};
    k0 = k0 + 0x9E3779B9;
    k1 = k1 + 0xBB67AE85;
  }
  return x;
}

struct Draw {
  Expr bits;        // ui64 if `wide` was asked for, or else ui32.
  int64_t counted;  // How far the counter moves.
};

Expr counters(Expr first, int64_t count) { return first + Expr::iota(first.builder(), {kU64, {count}}, 0); }

Draw three_fry(Expr key, Expr counter, const Dims& dims, bool wide) {
  if (wide || dims.empty()) {
    const auto [x, y] = three_fry_2x32(key, counters(counter, product(dims)));
    return {(wide ? join_words(x, y) : x).reshape(dims), product(dims)};
  }
  // A counter gives two words, which lie side by side in the first even dimension, or else the longest.
  const int64_t* split = std::ranges::find_if(dims, [](int64_t size) { return size % 2 == 0; });
  const int64_t d = (split != dims.end() ? split : std::ranges::max_element(dims)) - dims.begin();
  Dims half = dims;
  half[d] = ceil_div(dims[d], 2);
  const auto [x, y] = three_fry_2x32(key, counters(counter, product(half)));
  return {interleave({x.reshape(half), y.reshape(half)}, d).slice(d, 0, dims[d]), product(half)};
}

Draw philox(Expr key, Expr counter_low, Expr counter_high, const Dims& dims, bool wide) {
  const int64_t blocks = ceil_div(product(dims), wide ? 2 : 4);
  const Expr low = counters(counter_low, blocks);
  const auto x = philox_4x32(key, low, counter_high + (low < counter_low).to(kU64));
  const Exprs words = wide ? Exprs{join_words(x[0], x[1]), join_words(x[2], x[3])} : Exprs(x.begin(), x.end());
  return {interleave(words, 0).slice(0, 0, product(dims)).reshape(dims), blocks};
}

}  // namespace

Result<Exprs> expand_rng_bit_generator(const Op& op, Expr state, const Shape& output) {
  const bool is_three_fry = op.text("rng_algorithm") == "THREE_FRY";
  const int word_bits = bit_width(state.type());
  const int64_t words = product(state.dims()) * word_bits / 64;
  if ((word_bits != 32 && word_bits != 64) || words * 64 != product(state.dims()) * word_bits || words < 2 ||
      words > 3) {
    return error("the state of a random bit generator must be 2 or 3 words of 64 bits, but is a {}",
                 op.operand(0).type().text());
  }
  const std::optional<ElementType> bits_type = integer_type(bit_width(output.type), false);
  if (!bits_type) return error("a random bit generator cannot make elements of type {}", name(output.type));

  const Expr flat = bits_of(state).reshape({product(state.dims())});
  Exprs parts;
  for (int64_t i = 0; i < words; ++i) {
    parts.push_back(word_bits == 64 ? flat.at(i) : join_words(flat.at(2 * i), flat.at(2 * i + 1)));
  }
  const bool wide = bit_width(output.type) == 64;
  // With a state of two words, the key doubles as the upper half of Philox's counter.
  const Draw draw = is_three_fry ? three_fry(parts[0], parts[1], output.dims, wide)
                                 : philox(parts[0], parts[1], parts[2 % words], output.dims, wide);
  const Expr moved = parts[1] + parts[1].like(Scalar::from_int(kU64, draw.counted));
  if (words == 3 && !is_three_fry) parts[2] = parts[2] + (moved < parts[1]).to(kU64);
  parts[1] = moved;
  for (Expr& part : parts) part = part.reshape({1});
  Expr next = concatenate(parts, 0);
  if (word_bits == 32) next = interleave({low_word(next), high_word(next)}, 0);
  return Exprs{next.reshape(state.dims()).bitcast(state.type()), draw.bits.to(*bits_type).bitcast(output.type)};
}

bool draws_key(const Op& op) {
  const auto is = [&](size_t operand, Scalar value) {
    const Attr constant = constant_of(op.operand(operand));
    return constant && constant.element(0) == value;
  };
  return op.kind() == OpKind::kRng && op.result().type().rank() == 0 && is(0, {kU64, 0}) &&
         is(1, Scalar::highest(kU64));
}

Expr expand_rng(const Op& op, Expr a, Expr b, const Dims& dims) {
  constexpr ElementType kF64 = ElementType::kF64;
  const ElementType type = a.type();
  Builder& builder = a.builder();
  const Expr zero = Expr::splat(builder, {}, {kU64, 0}), highest = zero.like(Scalar::highest(kU64));
  const Attr uniform = a.context().enum_case(kRngDistribution, *kRngDistribution.find("UNIFORM"));
  const Expr key = zero.make(OpKind::kRng, {highest, Expr::constant(builder, Tensor(Shape{ElementType::kI64, {0}}))},
                             {{"rng_distribution", uniform}});
  const Expr bits = three_fry(key, zero, dims, true).bits;
  // The middles of 2^52 equal parts of (0, 1).
  const Expr unit = ((bits >> 12).to(kF64) + 0.5) * 0x1p-52;
  if (op.text("rng_distribution") == "NORMAL") {
    return (a.to(kF64) + b.to(kF64) * (std::numbers::sqrt2 * erf_inv(2 * unit - 1))).to(type);
  }
  if (!is_float(type)) return (a.to(kU64) + bits % (b.to(kU64) - a.to(kU64))).to(type);
  const Expr value = (a.to(kF64) * (1 - unit) + b.to(kF64) * unit).to(type);
  return select(value < b, maximum(value, a), a);  // Rounding may have reached b.
}

}  // namespace canter::stablehlo
