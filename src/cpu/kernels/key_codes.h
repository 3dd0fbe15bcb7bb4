#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "base/element_type.h"
#include "cpu/machine/isa.h"

namespace canter::cpu {

// What some codes have in common.
struct CodeRange {
  uint64_t least = UINT64_MAX, most = 0;
  uint64_t in_any = 0, in_all = UINT64_MAX;  // The bits that are set.
};

// The `bits` bits, at most 32, from bit `low` on of a code's distance above `least`.
struct CodeField {
  uint64_t least;
  int low, bits;
};

// Maps the keys of a real type to unsigned codes that ascend in the order of a sort, so that one integer sort serves
// every type and both directions. `Code` is uint64_t for keys of 8 bytes, and otherwise uint32_t.
template <typename Code>
struct KeyCodes {
  // The most keys that `encode` takes. Its array of codes has this size.
  static constexpr int64_t kChunk = 256;

  // `bound` has nothing to say of more codes.
  static constexpr int64_t kMaxBounded = 32;

  KeyCodes(Isa isa, ElementType type, bool descending);

  // The keys are `stride` elements apart.
  void encode(const std::byte* keys, int64_t stride, int64_t count, Code* codes) const;

  // Only for keys that are as wide as codes.
  Code decode(Code code) const {
    const Code bits = code ^ flip;
    return bits >> (8 * sizeof(Code) - 1) ? bits ^ flip_if_negative : bits;
  }

  int key_bytes;
  int shift;  // Takes the key's highest bit to the code's.
  Code flip_if_negative = 0, flip = 0;
  bool negative_zero_is_nan;

  // These take any number of keys or codes, in arrays that have room for whole vectors.
  void (*encode_contiguous)(const KeyCodes& self, const std::byte* keys, int64_t count, Code* codes);
  // Lists the positions of the codes from `low` to `high`, both included, in order, and returns their number.
  int64_t (*select)(const Code* codes, int64_t count, Code low, Code high, Code* positions);
  // Gives each code its place in a stable sort. Takes quadratic time, but has no branch that depends on the codes.
  void (*rank)(const Code* codes, int64_t count, Code* places);
  // A number that at least `k` of the codes do not exceed, and as a rule few more. Else the largest Code.
  Code (*bound)(const Code* codes, int64_t count, int64_t k);
  // Widens `range` to take in the codes.
  void (*measure)(const Code* codes, int64_t count, CodeRange& range);
  // Shifts a field of each code into its digit from below.
  void (*append_field)(const Code* codes, int64_t count, const CodeField& field, uint32_t* digits);
};

using AnyKeyCodes = std::variant<KeyCodes<uint32_t>, KeyCodes<uint64_t>>;
AnyKeyCodes key_codes(Isa isa, ElementType type, bool descending);

// How many words of 32 bits the code of such a key has.
inline int code_words(ElementType type) { return byte_width(type) == 8 ? 2 : 1; }

}  // namespace canter::cpu
