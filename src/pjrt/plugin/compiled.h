#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "api/executable.h"
#include "api/source.h"
#include "pjrt/plugin/messages.h"
#include "pjrt/plugin/partitioners.h"

namespace canter::pjrt {

// The part of a compiled program that takes memory. Immutable.
struct Code {
  // A failure with the op at fault and, where the program has locations, the line of the user's code.
  Status explain(const Status& failure) const;

  std::string name;
  api::Source source;
  std::shared_ptr<const stablehlo::Module> module;
  std::shared_ptr<HostPartitioner> partitioner;
  api::Executable executable;
};

// A compiled program, with what its entry function's attributes ask of the plugin. Only `release` changes it.
class Compiled {
 public:
  // An argument or a result, as one device has it.
  struct Array {
    Shape shape;     // A size is its bound, or zero if it has none.
    int memory = 0;  // A position in kMemoryKinds.
    Dims layout;     // As in layout.h.
  };

  // The program is MLIR text or bytecode. Keeps nothing of the caller's.
  static Result<std::shared_ptr<Compiled>> make(const Recipe& recipe);

  // Fails after `release`. A run that has begun keeps its code.
  Result<std::shared_ptr<const Code>> code() const;
  void release();

  // A module that has only the signature and the shardings, for a host that cannot take HLO.
  std::string outline() const;

  std::string name, options, fingerprint;
  hlo::DeviceGrid grid;
  Dims devices;  // Their ids, if the host has assigned any.
  std::vector<Array> parameters, results;
  hlo::Distribution distribution;
  Dims donated;              // The arguments that a call consumes.
  bool is_static = false;    // Whether the shapes of its results are known before it has run.
  bool has_effects = false;  // Whether running it does more than give its results.
  bool calls_python = false;

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Code> code_;
};

}  // namespace canter::pjrt
