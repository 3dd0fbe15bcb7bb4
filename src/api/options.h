#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/devices.h"
#include "base/watch.h"
#include "parameters/archive.h"
#include "runtime/thread_pool.h"

namespace canter::ffi {
struct HostData;
}  // namespace canter::ffi

namespace canter::api {

enum class EngineKind : uint8_t {
  kFast,       // Machine code for the instruction set that CANTER_ISA names, or else the CPU's best.
  kReference,  // The interpreter, which ignores the options that are about code.
};

struct CompileOptions {
  EngineKind engine = EngineKind::kFast;
  // If not empty, the path of a PJRT plugin that takes the place of the fast engine.
  std::string plugin;
  // Skip every rewrite that can change a bit of a result.
  bool exact = false;
  // Let a matmul with quantized weights round its other operand to bytes. Only the fast engine does.
  bool quantize_activations = false;
  // Starts a sequence of random numbers that is this program's own. See base/random_keys.h.
  std::optional<uint64_t> seed;
  // Treat constants as run-time values, so that a self-checking program tests generated code.
  bool constants_at_run_time = false;
  // If not empty, the directory that receives the HLO text of each stage.
  std::string dump_directory;
  // If not empty, the instruction set whose program and code are written there, in place of this CPU's.
  std::string dump_isa;
  // How many versions of a dynamic program are kept. The one that was used longest ago goes first.
  size_t max_specializations = 64;
  // Where the globals of the module find their weights, which are read in place. See api/parameters.h.
  std::vector<parameters::Archive> archives;
  // The arguments that a run may overwrite, and whose memory may become that of a result. No number comes twice.
  Dims donated;
  // Have the fast engine keep what `explain` shows of each step.
  bool describes = false;
  // With several, the program is partitioned as its shardings say. On one, they are ignored.
  hlo::DeviceGrid devices;
  // If set, the caller of a program on several devices gives and takes their blocks, and not whole arrays.
  std::optional<HostFreedom> host;
  // If set, may partition custom calls in its own way.
  hlo::CallPartitioner partition_call;
};

// What a run takes beside its arguments. Only the fast engine looks at the last three.
struct RunOptions {
  runtime::ThreadPool& pool;
  const Poll& poll;
  const ffi::HostData* host = nullptr;  // For FFI handlers.
  cpu::Timings* timings = nullptr;      // If not null, each step is timed.
  std::span<const Tensor> places{};     // For the results, as cpu::Executable::run takes them.
};

}  // namespace canter::api
