#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.h"

namespace canter::hlo {

class Attributes;
class FactorWriter;
class FieldReader;
class Value;
struct Field;
struct Linearity;
struct Node;

enum class Op : uint8_t {
#define CANTER_ELEMENTWISE(id, text, work) k##id,
#define CANTER_HLO_OP(id) k##id,
#include "base/elementwise.def"
#include "hlo/op.def"
#undef CANTER_ELEMENTWISE
#undef CANTER_HLO_OP
  kCount,
};
inline constexpr size_t kOpCount = static_cast<size_t>(Op::kCount);

enum class Family : uint8_t {
  kLeaf,         // No operands.
  kElementwise,  // Operands and result have the same sizes, and elements correspond.
  kView,         // Picks elements of its one operand by position alone.
  kMove,         // Picks elements from several operands, or by run-time indices.
  kCompute,      // Combines many elements into each.
  kControl,
};

// What one element of an op takes.
enum class Work : uint8_t {
  kOther,
  kSimple,  // An instruction or two.
  kDivision,
  kTranscendental,  // As XLA's cost analysis counts them, which includes roots.
};

using Traits = uint8_t;
inline constexpr Traits kCollective = 1;     // Devices run it together. Its attributes are a Collective.
inline constexpr Traits kMatrixAlgebra = 2;  // Sums of products, which may be computed in a wider type than its own.

// The op of StableHLO that takes a node's operands and bodies as they are. counterpart.h has the fields.
struct Counterpart {
  std::string_view name;  // Empty if there is none, or if the op has a `scalar_op`.
  std::vector<Field> (*write)(const Node&) = nullptr;
  // The way in, for an op that `ingest` takes as it comes. The others go through a method of Builder.
  Attributes (*read)(const FieldReader&) = nullptr;
};

// All that HLO knows about one op. The builder, the verifier, the printer, the cost analysis, the partitioner and the
// translations read it. A function may be left out where its comment gives a default.
struct OpDef {
  std::string_view name;  // As in HLO text.
  Family family;
  Traits traits = 0;
  Work work = Work::kOther;
  // The arithmetic of an elementwise op that takes no attribute.
  std::optional<ScalarOp> scalar_op;

  // Whether attributes are of its type. By default it has none.
  bool (*takes)(const Attributes&) = nullptr;
  // Fills in what the operands and attributes decide of the results. The node's maker has given the rest.
  void (*infer)(Node&, std::span<const Value> operands) = nullptr;
  // For the verifier: what `infer` does not ensure, and the signatures of the bodies. By default it has no bodies.
  bool (*fits)(Value) = nullptr;
  bool (*bodies_fit)(Value) = nullptr;

  // Its attributes in HLO text, each after a comma.
  std::string (*syntax)(const Node&) = nullptr;

  // Its own operations, and how often it calls each body. By default, one for each element if it is elementwise; once.
  double (*flops)(Value) = nullptr;
  double (*body_calls)(Value) = nullptr;

  // How devices can share it out, and the operands in which it is linear. By default, not at all and none.
  void (*factors)(FactorWriter&, Value) = nullptr;
  Linearity (*linearity)(Value) = nullptr;

  Counterpart stablehlo;

  bool has(Traits trait) const { return (traits & trait) != 0; }
};

extern const OpDef* const kOpDefs[kOpCount];
inline const OpDef& op_def(Op op) { return *kOpDefs[static_cast<size_t>(op)]; }
// By its name in HLO text.
std::optional<Op> find_op(std::string_view name);

inline std::string_view name(Op op) { return op_def(op).name; }
inline Family family(Op op) { return op_def(op).family; }
inline bool is_collective(Op op) { return op_def(op).has(kCollective); }
inline std::optional<ScalarOp> scalar_op(Op op) { return op_def(op).scalar_op; }
Op op_of(ScalarOp op);

// Whether each element of the result follows from its position alone, and from one element of each operand.
inline bool is_formula(Op op) {
  return family(op) == Family::kLeaf || family(op) == Family::kElementwise || family(op) == Family::kView;
}
// Whether the result can be computed an element at a time, without a loop.
inline bool is_per_element(Op op) { return is_formula(op) || family(op) == Family::kMove; }

}  // namespace canter::hlo
