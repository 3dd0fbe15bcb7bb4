#pragma once

#include <span>
#include <string>
#include <vector>

#include "parameters/archive.h"
#include "stablehlo/module.h"

// Weights move between a module and archives. Each function takes a verified module. One that it returns shares that
// module's types and attributes, so nothing may be added to the given one from then on.
namespace canter::api {

using Archives = std::span<const parameters::Archive>;

// The parameter of each global that the module loads, in the global's shape. A key is sought in the archives of its
// scope in order, and then in those without a scope. Fails for all that are missing or do not fit, at their globals.
Result<std::vector<parameters::Parameter>> find_parameters(const stablehlo::Module& module, Archives archives);

enum class Blocks : uint8_t {
  kDecode,       // The result is plain StableHLO.
  kKeepEncoded,  // Those of base/block_layout.h stay bytes, under its custom call, which the fast engine knows.
};

// The module without globals: each load is a constant that shares the archive's bytes. Floats that are stored narrower
// than their global stay so, under a convert.
Result<stablehlo::Module> inline_parameters(const stablehlo::Module& module, Archives archives, Blocks blocks);

struct Lifted {
  stablehlo::Module module;
  std::vector<parameters::Parameter> parameters;  // The new ones, which share the bytes of the constants.
};

// Turns each constant that lists at least `min_bytes` bytes of elements into a global. Splats and scalars stay.
Result<Lifted> lift_constants(const stablehlo::Module& module, int64_t min_bytes, const std::string& scope);

}  // namespace canter::api
