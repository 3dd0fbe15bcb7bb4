#include "cpu/lowering/spelled_blocks.h"

#include "base/block_layout.h"

namespace canter::cpu {
namespace {

using enum ElementType;
using hlo::Op;
using hlo::Value;

// Each of its values has a row for each block.
class Speller {
 public:
  Speller(hlo::Builder& b, Value bytes, Encoding encoding)
      : b_(b),
        layout_(layout_of(encoding)),
        elements_(info(encoding).block_elements),
        count_(bytes.shape().count() / info(encoding).block_bytes),
        blocks_(b.reshape(bytes, Dims{count_, info(encoding).block_bytes})) {}

  Value numbers() {
    Value scales = layout_.has_exponent_scale ? exponent_scales() : halves(layout_.scale_at);
    if (layout_.group != 0) scales = by_group(scales, layout_.group_scales);
    Value result = b_.binary(Op::kMultiply, by_element(scales), b_.convert(codes(), kF32));
    if (layout_.has_offsets()) {
      Value offsets = halves(layout_.offset_at);
      if (layout_.group != 0) offsets = by_group(offsets, layout_.group_offsets);
      result = b_.binary(layout_.group != 0 ? Op::kSubtract : Op::kAdd, result, by_element(offsets));
    }
    return b_.reshape(result, Dims{count_ * elements_});
  }

 private:
  Value with(Op op, Value x, int number) {
    return number == 0 && op != Op::kAnd ? x : b_.binary(op, x, b_.splat_like(x, number));
  }

  Value column(int at, ElementType type) {
    return b_.convert(b_.reshape(b_.slice(blocks_, 1, at, at + 1), Dims{count_}), type);
  }

  Value halves(int at) {
    const Value low = column(at, kU16), high = with(Op::kShiftLeft, column(at + 1, kU16), 8);
    return b_.convert(b_.bitcast(b_.binary(Op::kOr, low, high), kF16), kF32);
  }

  template <typename Entry>
  Value table(ElementType type, int size, const Entry& entry) {
    Tensor entries(Shape{type, {size}});
    for (int i = 0; i < size; ++i) entries.set(i, Scalar::from_double(type, entry(i)));
    return b_.constant(std::move(entries));
  }

  Value look_up(Value entries, Value indices) {
    return b_.gather(entries, indices, {.collapsed_dims = {0}, .index_map = {0}, .index_vector_dim = indices.rank()},
                     Dims{1});
  }

  Value exponent_scales() { return look_up(table(kF32, 256, half_power_of_two), column(layout_.scale_at, kI32)); }

  Value fields(const BitFields& where) {
    const int64_t per_byte = 8 / where.bits, runs = elements_ / per_byte / where.run;
    const Value bytes = b_.slice(blocks_, 1, where.at, where.at + elements_ / per_byte);
    if (where.bits == 8) return b_.bitcast(bytes, kI8);
    const Value all = b_.broadcast(b_.convert(b_.reshape(bytes, Dims{count_, runs, where.run}), kI32),
                                   Dims{count_, runs, per_byte, where.run}, Dims{0, 1, 3});
    const Value shifts = with(Op::kMultiply, b_.iota(all.shape(), 2), where.bits);
    return b_.reshape(with(Op::kAnd, b_.binary(Op::kShiftRightLogical, all, shifts), where.mask()),
                      Dims{count_, elements_});
  }

  Value codes() {
    Value codes = fields(layout_.low);
    if (layout_.high.bits != 0)
      codes = b_.binary(Op::kOr, codes, with(Op::kShiftLeft, fields(layout_.high), layout_.low.bits));
    if (!layout_.has_table) return with(Op::kSubtract, codes, layout_.bias);
    return look_up(table(kF32, std::ssize(layout_.table), [&](int i) { return layout_.table[i]; }), codes);
  }

  Value group_bits(std::span<const BitPlace> places, int bits) {
    const int groups = elements_ / layout_.group;
    const Value bytes = b_.gather(blocks_, table(kI32, groups, [&](int i) { return places[i].byte; }),
                                  {.window_dims = {0}, .collapsed_dims = {1}, .index_map = {1}, .index_vector_dim = 1},
                                  Dims{count_, 1});
    if (bits == 8) return b_.bitcast(bytes, kI8);
    const Value shifts =
        b_.broadcast(table(kI32, groups, [&](int i) { return places[i].shift; }), bytes.sizes(), Dims{1});
    return with(Op::kAnd, b_.binary(Op::kShiftRightLogical, b_.convert(bytes, kI32), shifts), (1 << bits) - 1);
  }

  // The factor of each block, times the field of each of its groups.
  Value by_group(Value factors, const GroupFields& where) {
    Value field = group_bits(where.low, where.low_bits);
    if (where.high_bits != 0)
      field = b_.binary(Op::kOr, field, with(Op::kShiftLeft, group_bits(where.high, where.high_bits), where.low_bits));
    field = b_.convert(with(Op::kSubtract, field, where.bias), kF32);
    return b_.binary(Op::kMultiply, b_.broadcast(factors, field.sizes(), Dims{0}), field);
  }

  // From a number for each block, or for each group.
  Value by_element(Value x) {
    const Dims sizes = concat(x.sizes(), Dims{layout_.group != 0 ? layout_.group : elements_});
    return b_.reshape(b_.broadcast(x, sizes, iota_dims(x.rank())), Dims{count_, elements_});
  }

  hlo::Builder& b_;
  const BlockLayout& layout_;
  int elements_;
  int64_t count_;
  Value blocks_;
};

}  // namespace

Value spell_out_blocks(hlo::Builder& b, Value bytes, Encoding encoding) {
  const BlockLayout& layout = layout_of(encoding);
  // These take so many ops that the prelude would keep a decoded copy.
  if (layout.has_table || layout.group != 0 || layout.high.bits != 0) bytes = b.barrier(hlo::Values{bytes})[0];
  return Speller(b, bytes, encoding).numbers();
}

}  // namespace canter::cpu
