#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/callable.h"

// The arguments of a call from the command line. A token takes no file.
namespace canter::cli {

// Each path is a .npy file, an .npz file, or a directory of input_0.npy, input_1.npy and so on. The arrays of an .npz
// file go by name if they have those of the parameters. Reports every argument at fault.
Result<std::vector<Tensor>> read_inputs(const api::Callable& callable, std::span<const std::string> paths);

// Seeded arguments that most programs can digest: floats between -0.5 and 0.5, and integers from 0 to 3. A dynamic
// size takes its bound, and is an error without one.
Result<std::vector<Tensor>> make_up_inputs(const api::Executable& executable);

// Those of `paths`, or made up if there are none. They lie in memory as a caller's do, so that reading a mapped file's
// pages is no part of a run.
Result<std::vector<Tensor>> inputs_for_timing(const api::Callable& callable, std::span<const std::string> paths);

}  // namespace canter::cli
