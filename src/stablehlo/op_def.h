#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "base/arithmetic.h"
#include "base/status.h"
#include "stablehlo/attr_def.h"
#include "stablehlo/hash_table.h"
#include "stablehlo/op_kind.h"
#include "stablehlo/version.h"

namespace canter::stablehlo {

class Infer;
class Op;
class OpParser;
class OpPrinter;
class SymbolTable;

// A short list that a constant record can hold.
template <typename T, size_t N>
class FixedList {
 public:
  constexpr FixedList() = default;
  constexpr FixedList(std::initializer_list<T> items) {
    for (const T& item : items) items_[size_++] = item;
  }
  constexpr size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr const T* begin() const { return items_; }
  constexpr const T* end() const { return items_ + size_; }
  constexpr const T& operator[](size_t i) const { return items_[i]; }
  constexpr bool contains(const T& item) const { return std::find(begin(), end(), item) != end(); }

 private:
  size_t size_ = 0;
  T items_[N] = {};
};

// The types that an operand or result may have: a union of these bits.
using TypeSet = uint32_t;
// Ranked tensors, by their elements.
constexpr TypeSet kBools = 1, kSigned = 2, kUnsigned = 4, kFloats = 8, kComplexes = 16, kIndexes = 32;
constexpr TypeSet kPerTensor = 64, kPerAxis = 128;
// Other types.
constexpr TypeSet kTokens = 1 << 8, kTuples = 1 << 9, kFutures = 1 << 10, kBuffers = 1 << 11, kUnranked = 1 << 12;
constexpr TypeSet kForeign = 1 << 13;
// Limits on the shape of a tensor.
constexpr TypeSet kStatic = 1 << 16, kRank0 = 1 << 17, kRank1 = 1 << 18, kRank2 = 1 << 19;
// Common unions.
constexpr TypeSet kIntegers = kSigned | kUnsigned;
constexpr TypeSet kUnquantized = kBools | kIntegers | kFloats | kComplexes;
constexpr TypeSet kTensors = kUnquantized | kPerTensor;
constexpr TypeSet kAllTensors = kTensors | kPerAxis;
constexpr TypeSet kAnyType = (kForeign << 1) - 1;

bool contains(TypeSet set, Type type);
// In words, such as "a tensor of floats or complex numbers".
std::string describe(TypeSet set);
// The spec's rules for a quantized type, or a tensor of one, that its text alone does not enforce.
Status check_quantization(Type type);

constexpr bool kVariadic = true;

// The variadic groups of an op have equal lengths, unless its record has these attributes, which list the lengths.
constexpr std::string_view kOperandSegments = "operandSegmentSizes", kResultSegments = "resultSegmentSizes";

// An operand or a result, or a group of them.
struct ValueDef {
  std::string_view name;
  TypeSet types = 0;
  bool variadic = false;
};

// The arguments that a builder gives a region. The op's constraints may allow others too.
enum class Takes : uint8_t {
  kNothing,
  kOperands,
  kElements,      // An element of each operand.
  kElementPairs,  // Two elements of each operand in the first group, side by side.
  kAccumulators,  // An element for each result, then the same again.
  kSteps,         // A slice along `dimension` of each operand in the first group, then the other operands.
};

struct RegionDef {
  std::string_view name;
  Takes takes = Takes::kNothing;
  bool variadic = false;
};

using Traits = uint16_t;
constexpr Traits kElementwise = 1;      // A result's element depends only on the operands' elements at its index.
constexpr Traits kSideEffects = 2;      // Must run even if no result is used. custom_call says so in an attribute.
constexpr Traits kTerminator = 4;       // Ends a region.
constexpr Traits kIsolated = 8;         // Its regions cannot use outer values.
constexpr Traits kWrittenType = 16;     // The result types cannot be inferred, so a builder must give them.
constexpr Traits kDeprecated = 32;      // Old files hold it, and the spec no longer does.
constexpr Traits kCommutative = 64;     // Its two operands may be swapped.
constexpr Traits kDefinesSymbol = 128;  // A module or a function: its region numbers its own values.
constexpr Traits kPrintsGeneric = 256;  // Its custom form is only read.
constexpr Traits kPlacement = 512;  // Only places tensors on devices. On one, it gives its operands or runs its region.
constexpr Traits kOnMatrices =
    1024;  // Computes with whole matrices, in the last two dimensions. The others are a batch.

// One form of an op in VHLO, the dialect of portable artifacts. The first is called NAME_v1, the next NAME_v2.
struct VhloForm {
  Version since;
  // What the form before cannot say: attributes, fields of one, regions, or a group of operands that had just one.
  FixedList<std::string_view, 2> adds;
  // An attribute of the form before that meant nothing.
  std::string_view drops;
};
using VhloForms = FixedList<VhloForm, 3>;
constexpr VhloForm kFirstForm{kMinimumVersion};

// A use of an op that the releases before `since` reject, though they have its form.
struct VhloNeed {
  Version since = kMinimumVersion;
  std::string_view what;
};

// All that is known about one op. The parser, the printer, the verifier, the builder and bytecode all read it.
struct OpDef {
  OpKind kind = OpKind::kCount;
  std::string_view name;
  // May be left out for an op of StableHLO or func that has had one form from the start. Other dialects have none.
  VhloForms vhlo;
  VhloNeed (*vhlo_needs)(const Op&) = nullptr;
  // Attributes that VHLO passes on in the open dictionary.
  FixedList<std::string_view, 3> outside_vhlo;
  FixedList<ValueDef, 5> operands;
  FixedList<AttrDef, 10> attrs;
  FixedList<RegionDef, 2> regions;
  FixedList<ValueDef, 3> results;
  // The custom form after the op's name, as text/syntax.h describes. Empty if the op has only the generic form.
  std::string_view syntax;
  Traits traits = 0;
  // The constraint that gives two variadic groups of operands equal lengths.
  const char* count_rule = "";
  // Checks the constraints and infers the result types. Operands and attributes already have the forms above.
  Status (*infer)(Infer&) = nullptr;
  // Checks the op against the functions that it names.
  Status (*check_symbols)(Infer&, const SymbolTable& symbols) = nullptr;
  // What {custom} in `syntax` stands for.
  bool (*parse)(OpParser&) = nullptr;
  void (*print)(OpPrinter&) = nullptr;
  // The arithmetic of an elementwise op that has no other parameter.
  std::optional<ScalarOp> scalar_op;
  // For a chlo.broadcast_* op, the op that does its work once the operands have one shape.
  std::optional<OpKind> without_broadcast;

  bool has(Traits trait) const { return (traits & trait) != 0; }
  std::string_view dialect() const { return name.substr(0, name.find('.')); }
  std::string_view short_name() const { return name.substr(name.find('.') + 1); }
  // The position in `attrs`, or -1.
  int attr_index(std::string_view attr) const {
    for (size_t i = 0; i < attrs.size(); ++i) {
      if (same_text(attrs[i].name, attr)) return static_cast<int>(i);
    }
    return -1;
  }
};

const OpDef& op_def(OpKind kind);
// By full name; null if there is none.
const OpDef* find_op(std::string_view name);
// In the order of OpKind.
std::span<const OpDef* const> all_ops();

}  // namespace canter::stablehlo
