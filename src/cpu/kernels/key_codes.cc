#include "cpu/kernels/key_codes.h"

#include "cpu/kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/key_codes.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "cpu/kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace canter::cpu::HWY_NAMESPACE {
namespace {

template <typename Key, typename Code>
void encode_keys(const KeyCodes<Code>& order, const std::byte* bytes, int64_t count, Code* codes) {
  const Tag<Code> d;
  const hn::RebindToSigned<Tag<Code>> signed_d;
  const int shift = order.shift;
  const Vec<Code> flip_if_negative = hn::Set(d, order.flip_if_negative), flip = hn::Set(d, order.flip);
  const auto encode_vector = [&](const Key* keys, Code* to) HWY_ATTR {
    Vec<Code> bits;
    if constexpr (sizeof(Key) == sizeof(Code)) {
      bits = hn::LoadU(d, keys);
    } else {
      bits = hn::ShiftLeftSame(hn::PromoteTo(d, hn::LoadU(hn::Rebind<Key, Tag<Code>>(), keys)), shift);
    }
    const Vec<Code> negative = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(signed_d, bits)));
    Vec<Code> code = hn::Xor(bits, hn::And(negative, flip_if_negative));
    // Such a NaN has its sign bit set, and so goes below everything.
    if (sizeof(Key) == 1 && order.negative_zero_is_nan) code = hn::IfThenElse(hn::Eq(bits, hn::SignBit(d)), bits, code);
    store(hn::Xor(code, flip), to);
  };
  const auto* keys = reinterpret_cast<const Key*>(bytes);
  int64_t i = 0;
  for (; i + kLanes<Code> <= count; i += kLanes<Code>) encode_vector(keys + i, codes + i);
  if (i >= count) return;
  Key last[kLanes<Code>] = {};
  std::copy(keys + i, keys + count, last);
  encode_vector(last, codes + i);
}

template <typename Code>
int64_t select_codes(const Code* codes, int64_t count, Code low, Code high, Code* positions) {
  const Tag<Code> d;
  const Vec<Code> lanes = hn::Iota(d, 0);
  int64_t found = 0;
  for (int64_t i = 0; i < count; i += kLanes<Code>) {
    auto inside = hn::Not(hn::Gt(hn::Sub(load(codes + i), hn::Set(d, low)), hn::Set(d, high - low)));
    if (count - i < kLanes<Code>) inside = hn::And(inside, hn::FirstN(d, count - i));
    if (hn::AllFalse(d, inside)) continue;
    store(hn::Compress(hn::Add(lanes, hn::Set(d, i)), inside), positions + found);
    found += hn::CountTrue(d, inside);
  }
  return found;
}

template <typename Code>
void rank_codes(const Code* codes, int64_t count, Code* places) {
  const Tag<Code> d;
  for (int64_t i = 0; i < count; i += kLanes<Code>) {
    const Vec<Code> own = load(codes + i), index = hn::Iota(d, i);
    Vec<Code> place = hn::Zero(d);
    for (int64_t j = 0; j < count; ++j) {
      const Vec<Code> other = hn::Set(d, codes[j]);
      const auto ahead = hn::Or(hn::Lt(other, own), hn::And(hn::Eq(other, own), hn::Lt(hn::Set(d, j), index)));
      place = hn::Sub(place, hn::VecFromMask(d, ahead));
    }
    store(place, places + i);
  }
}

// Deals the codes to at least 2k groups, and takes the k-th of their least ones.
template <typename Code>
Code bound_codes(const Code* codes, int64_t count, int64_t k) {
  constexpr int64_t kMaxGroups = 2 * KeyCodes<Code>::kMaxBounded;
  const int64_t groups = (2 * k + kLanes<Code> - 1) / kLanes<Code> * kLanes<Code>;
  if (groups > kMaxGroups || count < 2 * groups) return ~Code{0};
  Code least[kMaxGroups], places[kMaxGroups];
  for (int64_t group = 0; group < groups; group += kLanes<Code>) {
    Vec<Code> lanes = load(codes + group);
    for (int64_t i = group + groups; i + kLanes<Code> <= count; i += groups) lanes = hn::Min(lanes, load(codes + i));
    store(lanes, least + group);
  }
  rank_codes(least, groups, places);
  Code kth = 0;
  for (int64_t group = 0; group < groups; ++group) kth |= places[group] + 1 == k ? least[group] : 0;
  return kth;
}

// The compiler vectorizes this loop and the next.
template <typename Code>
void measure_codes(const Code* codes, int64_t count, CodeRange& range) {
  Code least = range.least, most = range.most, in_any = range.in_any, in_all = range.in_all;
  for (int64_t i = 0; i < count; ++i) {
    least = std::min(least, codes[i]);
    most = std::max(most, codes[i]);
    in_any |= codes[i];
    in_all &= codes[i];
  }
  range = {least, most, in_any, in_all};
}

template <typename Code>
void append_field(const Code* HWY_RESTRICT codes, int64_t count, const CodeField& field,
                  uint32_t* HWY_RESTRICT digits) {
  const Code least = field.least;
  const int low = field.low, bits = field.bits;
  const uint32_t mask = ~uint32_t{0} >> (32 - bits);
  for (int64_t i = 0; i < count; ++i)
    digits[i] = digits[i] << (bits - 1) << 1 | (static_cast<uint32_t>((codes[i] - least) >> low) & mask);
}

template <typename Code>
void bind_routines(KeyCodes<Code>& order) {
  order.bound = &bound_codes<Code>;
  order.measure = &measure_codes<Code>;
  order.append_field = &append_field<Code>;
  order.select = &select_codes<Code>;
  order.rank = &rank_codes<Code>;
  order.encode_contiguous = &encode_keys<Code, Code>;
  if constexpr (sizeof(Code) == 4) {
    if (order.key_bytes == 1) order.encode_contiguous = &encode_keys<uint8_t, Code>;
    if (order.key_bytes == 2) order.encode_contiguous = &encode_keys<uint16_t, Code>;
  }
}

}  // namespace
}  // namespace canter::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace canter::cpu {
namespace {

template <typename Key>
void gather(const std::byte* keys, int64_t stride, int64_t count, std::byte* to) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(to + i * sizeof(Key), keys + i * stride * sizeof(Key), sizeof(Key));
}

}  // namespace

template <typename Code>
KeyCodes<Code>::KeyCodes(Isa isa, ElementType type, bool descending)
    : key_bytes(byte_width(type)),
      shift(8 * sizeof(Code) - (key_bytes == 1 ? bit_width(type) : 8 * key_bytes)),
      negative_zero_is_nan(info(type).specials == Specials::kNanNegativeZero) {
  constexpr Code kSign = Code{1} << (8 * sizeof(Code) - 1);
  const bool signed_float = is_float(type) && !is_unsigned_float(type);
  if (signed_float) flip_if_negative = ~kSign;
  if (signed_float || is_signed(type)) flip = kSign;
  if (descending) flip = ~flip;
  CANTER_FOR_ISA(isa, bind_routines<Code>)(*this);
}

template <typename Code>
void KeyCodes<Code>::encode(const std::byte* keys, int64_t stride, int64_t count, Code* codes) const {
  if (stride == 1) return encode_contiguous(*this, keys, count, codes);
  alignas(Code) std::byte gathered[kChunk * sizeof(Code)];
  (key_bytes == 1 ? gather<uint8_t> : key_bytes == 2 ? gather<uint16_t> : gather<Code>)(keys, stride, count, gathered);
  encode_contiguous(*this, gathered, count, codes);
}

template struct KeyCodes<uint32_t>;
template struct KeyCodes<uint64_t>;

AnyKeyCodes key_codes(Isa isa, ElementType type, bool descending) {
  if (code_words(type) == 2) return KeyCodes<uint64_t>(isa, type, descending);
  return KeyCodes<uint32_t>(isa, type, descending);
}

}  // namespace canter::cpu
#endif
