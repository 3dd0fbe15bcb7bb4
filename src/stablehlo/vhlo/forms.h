#pragma once

#include <span>
#include <vector>

#include "stablehlo/bytecode/codec.h"

// The ops of VHLO, worked out from the op records. VHLO has no optional attribute and no struct of dimension numbers:
// it writes defaults out, and gives each field a property of its own.
namespace canter::stablehlo::vhlo {

constexpr std::string_view kDialect = "vhlo";

// Where one property lies in the op.
struct Source {
  int slot = -1;   // None for one that a later form dropped.
  int field = -1;  // Of a struct that is spread out.
};

// One op of VHLO, such as gather_v2.
struct Form : bytecode::OpLayout {
  Version since;
  std::vector<Source> sources;  // One for each property.
};

// Oldest first; empty if VHLO lacks the op.
std::span<const Form> forms_of(const OpDef& def);
const bytecode::OpLayout* find_form(std::string_view dialect, std::string_view name);

// Whether the value, which may be null, says the same as leaving the attribute out.
bool is_default(const OpDef& op, const AttrDef& def, Attr value);
// Whether VHLO writes the struct as a dictionary of its fields, with lists as arrays, and an absent one as `none`.
inline bool is_dictionary(const StructDef* def) { return def && def->stays_whole && def != &kResultAccuracy; }
// Whether the op's lists have an entry for each dimension of a window, also when they are left out.
inline bool has_window(const OpDef& def) { return def.attr_index("window_strides") >= 0; }

}  // namespace canter::stablehlo::vhlo
