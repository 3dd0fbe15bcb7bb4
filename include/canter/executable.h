#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "canter/array.h"
#include "canter/parameters.h"
#include "canter/program.h"

namespace canter {

enum class Engine : uint8_t {
  kFast,       // Machine code for this CPU.
  kReference,  // The slow interpreter that mirrors the spec.
};

struct CompileOptions {
  // The function to run. By default @main, or else the only one, or else the only public one.
  std::string function{};
  Engine engine = Engine::kFast;
  // Skip every rewrite that can change a bit of a result.
  bool exact = false;
  // Threads to run on, the caller included. Zero is one for each CPU.
  int threads = 0;
  // A PJRT plugin to compile and run with, on its first device, in place of Canter's own engines. It stays loaded.
  std::filesystem::path plugin{};
  // The weights of the module's globals, which are read where they lie. Those in memory are sought first.
  std::vector<ExternalParameter> parameters{};
  std::vector<ParameterFile> parameter_files{};
  // With a seed, the calls of the executable draw the same sequence of numbers for stablehlo.rng in every process.
  std::optional<uint64_t> seed{};
  // The positions of the arguments that each run may overwrite, and in whose memory it may leave results. So state such
  // as a cache is updated in place. Afterwards, even after a failure, such an argument holds nothing of use.
  std::vector<int64_t> donate{};
  // Let a matmul with quantized weights round its other operand to bytes, as llama.cpp does.
  bool quantize_activations = false;
};

// A compiled function. Copies share it, and any number of threads may run it at once.
//
// Arguments and results are counted with tuples flattened. A token is a default Array, and a quantized tensor is given
// as its storage. A function with dynamic shapes is compiled for the shapes of each call, when it first meets them.
class Executable {
 public:
  std::string_view name() const;
  std::vector<builder::Type> parameter_types() const;
  // One for each parameter, as the builder or the graph named it; empty for one that has no name.
  std::vector<std::string> parameter_names() const;
  std::vector<builder::Type> result_types() const;

  // Reads the arguments where they lie, and writes only to those that are donated. A result may lie in one of those,
  // and otherwise owns its memory. It throws if a file in which the constants or the arguments lie has been written to
  // since it was opened.
  std::vector<Array> run(std::span<const Array> arguments) const;
  std::vector<Array> operator()(std::initializer_list<Array> arguments) const {
    return run({arguments.begin(), arguments.size()});
  }
  // The same, but throws an Error once `stop` returns true, or passes on what that throws. It is called on this thread
  // about every 50 ms, between ops and inside loops. A run on another PJRT plugin cannot be stopped.
  std::vector<Array> run_until(const std::function<bool()>& stop, std::span<const Array> arguments) const;
  // Leaves the results in the caller's arrays, which must have their types and shapes, and may overlap the arguments.
  // Nothing is copied for a place that overlaps no other array, or that is the donated argument which its result
  // updates. After a run that fails, the places hold anything.
  void run(const std::vector<Array>& arguments, const std::vector<Array>& results) const;
  void run_until(const std::function<bool()>& stop, std::span<const Array> arguments,
                 std::span<const Array> results) const;

 private:
  friend struct ExecutableAccess;
  struct State;
  Executable() = default;

  std::shared_ptr<const State> state_;
};

// Later changes to a module do not reach the executable.
Executable compile(const builder::Module& module, const CompileOptions& options = {});
Executable compile(const builder::Function& function, const CompileOptions& options = {});
// These take any form of program that the command line does.
Executable compile_file(const std::filesystem::path& path, const CompileOptions& options = {});
Executable compile_bytes(std::string_view contents, const CompileOptions& options = {});

}  // namespace canter
