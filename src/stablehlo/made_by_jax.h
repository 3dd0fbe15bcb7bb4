#pragma once

#include "stablehlo/module.h"

// One op means something else to JAX than to the spec. Where a scatter's window is partly out of bounds, the spec skips
// the elements outside, and JAX documents that the whole window is skipped. The program says which it means.
namespace canter::stablehlo {

// Whether the module, or an argument or result of its public functions, has an attribute jax.* or mhlo.num_*.
bool is_made_by_jax(const Module& module);

// Whether the op is a scatter on which the two could differ.
bool may_split_windows(const Op& op);

// A boolean with which one scatter says which it means, whatever its module is.
inline constexpr std::string_view kWholeWindows = "jax.whole_windows";
void set_whole_windows(Context& context, Op& scatter, bool value);
// For an op that leaves JAX's module for another: sets it on the scatters within that lack it.
void mark_whole_windows(Context& context, Op& op);

// HLO text has no such attributes. There it is the module's name that tells.
inline bool is_jax_name(std::string_view name) { return name.starts_with("jit_") || name.starts_with("pmap_"); }

}  // namespace canter::stablehlo
