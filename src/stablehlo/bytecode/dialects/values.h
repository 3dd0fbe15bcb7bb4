#pragma once

#include "stablehlo/bytecode/decoder.h"
#include "stablehlo/bytecode/encoder.h"

// The encodings that several dialects share. Each reader checks what the text parser would.
namespace canter::stablehlo::bytecode {

// A type, and then the bits of an integer or a float.
Attr read_number(Decoder& in);
Attr read_number(Decoder& in, Type type);
Entry& write_number(Spelling& spelling, Entry& entry, Attr value);

// A count, and then a string attribute and a value for each entry.
Attr read_dictionary(Decoder& in);

// A blob with all elements or with one that stands for all. Booleans are packed into bits.
Tensor read_stored(Decoder& in, const Shape& shape);
// A type, and then such a blob.
Attr read_elements(Decoder& in);
// VHLO, and StableHLO until early 2024, have a tensor where `def` wants a list. Any other value is given back.
Attr as_list(Context& context, const AttrDef& def, Attr value);
// The bytes of `shape`, as memory holds them.
Tensor to_tensor(Decoder& in, const Shape& shape, std::string_view bytes);
// A static tensor of numbers.
Type read_elements_type(Decoder& in);
// The blob, which lives as long as both arguments do.
std::string_view elements_blob(Encoder& out, const Tensor& stored, int64_t count);
std::string_view as_text(const Tensor& tensor);

// The sizes unless it is unranked, and then the element.
Type read_shaped(Decoder& in, TypeKind kind, Attr encoding = {});
Type read_complex(Decoder& in);
Type read_function(Decoder& in);
// The bounds of a tensor, as an attribute.
Attr read_bounds(Decoder& in);

Type read_quantized(Decoder& in, bool per_axis);
// A flag says whether the stored integers are signed, and their type is always the signless one.
inline ElementType written_storage(const Quantization& q) {
  return integer_type(bit_width(q.storage), true).value_or(q.storage);
}
Entry& write_quantized(Entry& entry, const Quantization& q, Ref storage, Ref expressed);

// An enum or a struct under its code. `layout` has a letter for each field of the struct:
//   i  signed number     l  list of them        p  optional unsigned number   f  f64      b  bool, in a byte
//   s  string            t  type                a  attribute                  A  list of attributes
//   y  attribute, which is a string if it was a symbol                        -  not written: an empty list
//   ?  optional attribute, flagged     o  a byte, then an attribute if it is 1     v  the same with a number
//   n  a byte, then a signed number if it is 1                                z  not written: zero
struct Coded {
  uint8_t code = 0;
  const EnumDef* enum_def = nullptr;
  const StructDef* struct_def = nullptr;
  std::string_view layout;

  constexpr Coded(uint8_t code, const EnumDef& def) : code(code), enum_def(&def) {}
  constexpr Coded(uint8_t code, const StructDef& def, std::string_view layout)
      : code(code), struct_def(&def), layout(layout) {}
};
Attr read_coded(Decoder& in, std::span<const Coded> table, std::string_view dialect, uint64_t code);
// The first row that can hold `value`; Ref::kNone if there is none.
Ref write_coded(Spelling& spelling, std::span<const Coded> table, std::string_view dialect, Attr value);

// Faults, and gives a harmless type.
Type unknown_type(Decoder& in, std::string_view dialect, uint64_t code);

}  // namespace canter::stablehlo::bytecode
