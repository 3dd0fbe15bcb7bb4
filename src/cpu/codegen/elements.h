#pragma once

#include "cpu/vir/builder.h"
#include "hlo/graph.h"

namespace canter::cpu {

// An element of any type, in the vector IR:
//
//   a boolean          a mask
//   an integer         i32, extended as its sign requires, or i64
//   f32, f64           themselves
//   bf16               the f32 of equal value
//   any other float    its bits, in an i32
//   a complex number   two such floats
struct Element {
  ElementType type = ElementType::kBool;
  vir::Value value;
  vir::Value imag;
};

vir::Type lane_type(ElementType type);
vir::Memory memory_of(ElementType type);
// The floats whose arithmetic runs in f32 or f64 lanes.
inline bool is_common_float(ElementType type) {
  return is_float(type) && type != ElementType::kTF32 && !is_unsigned_float(type);
}

// The arithmetic of base/arithmetic.h, spelled in the vector IR. What is rare is left to a call of that file.
class Elements {
 public:
  explicit Elements(vir::Builder& builder) : b_(builder) {}

  // If it is given, only the lanes where this mask is on need the right result for a rare argument.
  vir::Value wanted;

  Element constant(Scalar value);
  // Between an element, or one part of a complex one, and the lanes that a load gives or a store takes.
  vir::Value from_memory(ElementType type, vir::Value loaded);
  vir::Value to_memory(ElementType type, vir::Value value);

  // Any elementwise op but map.
  Element evaluate(const hlo::Node& node, std::span<const Element> operands);
  Element apply(hlo::Op op, Element x, Element y = {});
  Element fma(Element x, Element y, Element z);
  Element compare(hlo::Comparison how, Element x, Element y);
  Element select(vir::Value condition, Element on_true, Element on_false);
  Element convert(Element x, ElementType to);
  Element bitcast(Element x, ElementType to);
  Element reduce_precision(Element x, int exponent_bits, int mantissa_bits);

 private:
  // Each of these returns nothing for an op that it leaves to the library.
  vir::Value apply_to_masks(hlo::Op op, vir::Value x, vir::Value y);
  vir::Value apply_to_integers(hlo::Op op, ElementType type, vir::Value x, vir::Value y);
  vir::Value apply_to_floats(hlo::Op op, vir::Value x, vir::Value y);
  Element apply_to_complex(hlo::Op op, Element x, Element y);
  // A formula's result where `holds` is on, and the library's in the other lanes.
  Element where_it_holds(vir::Value holds, Element formula, hlo::Op op, Element x, Element y = {});

  vir::Value float_to_integer(vir::Value x, ElementType to);
  vir::Value integer_to_float(Element x, vir::Type to);
  // These keep just enough of a number that it rounds to a narrower float as it would have.
  Element shorten_integer(Element x, int precision);
  vir::Value shorten_float(vir::Value x);
  vir::Value keep_sticky(vir::Value bits, int dropped_bits);

  vir::Value divide_integers(ElementType type, vir::Value x, vir::Value y);
  vir::Value integer_remainder(ElementType type, vir::Value x, vir::Value y);
  vir::Value divide_scalars(ElementType type, vir::Value x, vir::Value y, int64_t flags);
  vir::Value divide_by_constant(vir::Value x, uint64_t divisor, int bits);
  vir::Value divide_u64(vir::Value x, vir::Value y, bool are_magnitudes);
  vir::Value truncate_to_u64(vir::Value x);
  vir::Value integer_power(ElementType type, vir::Value x, vir::Value y);
  vir::Value count_ones(vir::Value x, int width);
  vir::Value count_leading_zeros(ElementType type, vir::Value x);
  // For i32 lanes: the bits from this one up are known to be zero.
  int used_bits(vir::Value x) const;
  // Brings an integer back into the range of its type.
  vir::Value wrap(ElementType type, vir::Value x);
  // An integer's bits with anything above them: what it was before it was wrapped.
  vir::Value low_bits(ElementType type, vir::Value x) const;
  // An integer's bits with nothing above them.
  vir::Value unsigned_bits(ElementType type, vir::Value x);
  // A value whose signed order is the order of the integer.
  vir::Value ordered(ElementType type, vir::Value x);
  vir::Value compare_lanes(Direction direction, vir::Value x, vir::Value y);
  // Between a float and the lanes that its arithmetic runs in.
  vir::Value widen(Element x);
  Element narrow(ElementType type, vir::Value x);
  vir::Value decode_byte_float(Element x);
  vir::Value encode_byte_float(ElementType type, vir::Value x);
  vir::Value round_mantissa(vir::Value x, int dropped_bits);

  // Only the lanes where `needed` is on, if it is given, get a result.
  Element call_library(vir::Call call, ElementType result, std::span<const Element> operands, vir::Value needed = {});
  Element call_arithmetic(hlo::Op op, ElementType result, Element x, Element y, vir::Value needed = {});

  vir::Builder& b_;
};

}  // namespace canter::cpu
