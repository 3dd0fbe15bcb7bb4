#pragma once

#include <atomic>
#include <mutex>

#include "api/engine.h"
#include "api/length_policy.h"

namespace canter::api {

using Arguments = std::span<const Tensor>;

// What all the code of one Executable is made with.
struct Compiler {
  CompileOptions options;
  std::unique_ptr<const Engine> engine;
  std::atomic<int64_t> compilations = 0;
};

// An engine's code, and the calls that it is right for.
struct Specialization {
  std::unique_ptr<const stablehlo::Module> module;  // The lowered one, if `code` reads it.
  std::unique_ptr<const Code> code;
  std::vector<Shape> shapes;
  stablehlo::LengthRange lengths;  // If it has dimensions, `shapes` are the longest.
  std::vector<std::pair<int64_t, Tensor>> fixed_arguments;
  std::vector<stablehlo::Lowered::Dimension> padded;

  // By how much the arguments are shorter than `shapes`, if they are in the range.
  std::optional<int64_t> slack_of(Arguments arguments) const;
  bool serves(Arguments arguments) const;
  Result<std::vector<Tensor>> run(Arguments arguments, const RunOptions& options) const;
};
using SharedSpecialization = std::shared_ptr<const Specialization>;

// Compiles one function for the arguments of each call, or for a range of lengths around them, and keeps the versions
// that were used last. Any number of threads may use it at once. What it is made from must outlive it. `undecided` is
// as for stablehlo::lower.
class Specializer {
 public:
  Specializer(Compiler& compiler, const stablehlo::Module& module, stablehlo::Function entry, bool is_stage)
      : compiler_(compiler), module_(module), entry_(entry), is_stage_(is_stage) {}

  Result<SharedSpecialization> specialize(Arguments arguments, const stablehlo::Op** undecided);
  // A version that is not kept.
  Result<SharedSpecialization> compile(Arguments arguments, const stablehlo::Op** undecided,
                                       std::function<void(const hlo::Module&)> inspect = {}) const;

 private:
  SharedSpecialization find(Arguments arguments);
  // Null if these arguments had better have a version of their own.
  Result<SharedSpecialization> compile_range(Arguments arguments);
  Result<SharedSpecialization> finish(stablehlo::Lowered lowered, Arguments arguments, Specialization made,
                                      std::function<void(const hlo::Module&)> inspect) const;

  Compiler& compiler_;
  const stablehlo::Module& module_;
  stablehlo::Function entry_;
  bool is_stage_;
  std::mutex mutex_;
  std::vector<SharedSpecialization> recent_;  // The latest first.
  LengthPolicy policy_;
};

}  // namespace canter::api
