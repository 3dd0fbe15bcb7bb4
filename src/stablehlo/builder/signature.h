#pragma once

#include <array>
#include <bit>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stablehlo/builder/handles.h"

// The parameters of the function that builds an op. They follow from the op's record, and every binding reads them.
namespace canter::builder {

struct Call;

enum class Role : uint8_t {
  kOperand,
  kAttribute,
  kField,  // Of a struct attribute, which the spec lists as inputs one by one.
  kPair,   // Two lists, for a field called lhs_... and the rhs_... after it.
  kRegion,
  kDType,  // Of a result.
  kShape,
  kResultTypes,
  kAttributes,  // Those that the record does not name.
  kFunction,
};

// What an argument is when it is left out, where the record has no default.
struct Default {
  std::string_view name;
  std::string_view text;
  Argument (*make)(const Call&);
};

struct Parameter {
  std::string_view name;
  Role role = Role::kOperand;
  uint8_t index = 0;                  // Among the record's operands, attributes or regions.
  uint8_t field = 0;                  // Among the fields of that attribute.
  const ir::AttrDef* form = nullptr;  // Of an attribute or a field.
  const Default* fallback = nullptr;
  bool variadic = false;
  bool required = false;
  bool keyword_only = false;

  // How many lists lie around a value of its kind.
  int depth() const { return form ? form->array_depth : variadic; }
};

// The spec has no input for an accuracy, and lists the fields of the other structs one by one.
inline bool is_spelled_out(const ir::AttrDef& attr) {
  return attr.form == ir::AttrForm::kStruct && attr.array_depth == 0 && !attr.struct_def->stays_whole;
}

constexpr size_t kMaxParameters = 32;

// A set of positions among an op's parameters, so that a call visits only those that it is concerned with.
struct Positions {
  uint32_t bits = 0;

  void insert(size_t position) { bits |= uint32_t{1} << position; }
  bool empty() const { return bits == 0; }
  Positions operator&(Positions other) const { return {bits & other.bits}; }
  Positions operator|(Positions other) const { return {bits | other.bits}; }
  Positions operator-(Positions other) const { return {bits & ~other.bits}; }

  // It is its own iterator, in ascending order.
  Positions begin() const { return *this; }
  static Positions end() { return {}; }
  size_t operator*() const { return std::countr_zero(bits); }
  void operator++() { bits &= bits - 1; }
  bool operator==(const Positions&) const = default;
};

struct Signature {
  const ir::OpDef* def = nullptr;
  // The op's name without its dialect, as an identifier.
  std::string name;
  // Operands, attributes and regions in the spec's order, then the rest. Those that are keyword-only come last.
  std::vector<Parameter> parameters;
  std::array<Positions, static_cast<size_t>(Role::kFunction) + 1> by_role{};
  Positions required{};
  // The attributes that can have a value though they are left out: by default, or from their fields.
  Positions implied{};

  Positions with(Role role) const { return by_role[static_cast<size_t>(role)]; }

  // The position of the parameter with this name or alias, or -1. The search is quickest if it is at or just after
  // `likely`.
  int find(std::string_view name, size_t likely = 0) const;
  // Fails with the names that there are.
  Result<int> position(std::string_view name) const;
};

const Signature& signature_of(ir::OpKind kind);
// By full name, or without the dialect.
Result<const Signature*> find_signature(std::string_view name);
// The ops that get a function: those of StableHLO and CHLO, and func.call. Sorted by full name.
std::span<const Signature* const> listed_signatures();

// For docs: what the parameter takes, and its default, which is empty if there is none to show.
std::string describe(const Signature& signature, const Parameter& parameter);
std::string describe_default(const Parameter& parameter);
// One word for bindings, such as "value", "ints", "enum" or "region".
std::string_view kind_of(const Parameter& parameter);

// Adds the op. `arguments` has an entry for each parameter, which is null if it is left out.
Values add_op(const Signature& signature, std::span<const Argument* const> arguments, const Location& at);

}  // namespace canter::builder
