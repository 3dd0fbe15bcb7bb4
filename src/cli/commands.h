#pragma once

#include <functional>
#include <string>
#include <vector>

#include "api/callable.h"
#include "api/source.h"
#include "hlo/passes/plan.h"

// The commands of `canter`, a file each. They print their own errors and return the exit status.
namespace canter::cli {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;  // A bad program, bad data or a failed check.
constexpr int kBadUsage = 2;

// How to compile and run a program.
struct EngineFlags {
  api::CompileOptions compile;
  int threads = 0;                      // Zero is one for each CPU.
  std::vector<std::string> parameters;  // Each is [SCOPE=]FILE.

  // `compile`, with those archives open.
  Result<api::CompileOptions> options() const;
};

// What `run` and `bench` share.
struct CallFlags {
  std::string program;
  std::string function;
  std::vector<std::string> inputs;
  EngineFlags engine;
  int devices = 1;
  std::vector<std::string> sizes;  // Of an ONNX model. Each is NAME=N.

  // The program of `source`, which is imported first if the file's name ends in .onnx.
  Result<std::shared_ptr<const stablehlo::Module>> load(const api::Source& source) const;
  Result<api::Callable> compile(const std::shared_ptr<const stablehlo::Module>& module, bool describes = false) const;
};

struct ConvertFlags {
  std::string input, output;
  std::string target;
  int bytecode_version = -1;  // Of plain bytecode, if that is wanted.
  bool generic = false;
  bool strip_locations = false;
  std::vector<std::string> parameters;
  bool inline_parameters = false;
  std::string parameters_out;
  int64_t external_above = 0;
  std::string dialect;
  std::string function;  // The entry of HLO.
};

struct OptFlags : ConvertFlags {
  std::optional<std::string> passes;
  std::vector<std::string> disabled, inputs;
  std::string dump_directory;
  std::optional<double> tolerance;
  bool list_passes = false, stats = false, verify_each = false, bisect = false, exact = false;
};

struct ExplainFlags : CallFlags {
  std::string output = "-", trace;
  bool profile = false, json = false;
  double seconds = 0;
};

// A `timeout` of zero seconds is none.
int run(const CallFlags& flags, const std::string& output_directory, double timeout);
int bench(const CallFlags& flags, double seconds, bool json);
int check(const std::vector<std::string>& paths);
int test(const std::vector<std::string>& paths, const EngineFlags& flags);
int convert(const ConvertFlags& flags);
// Each size is NAME=N.
int import_model(const ConvertFlags& flags, const std::vector<std::string>& sizes);
// `extra_passes` follow the default ones.
int opt(const OptFlags& flags, const hlo::Plan& extra_passes);
int explain(const ExplainFlags& flags);
int info(const std::string& path, bool json);
int list_parameters(const std::string& path, bool json);
int convert_parameters(const std::vector<std::string>& inputs, const std::string& output, bool decodes);

// Each flag is [SCOPE=]FILE.
Result<std::vector<parameters::Archive>> open_archives(const std::vector<std::string>& flags);

// Prints a failure that belongs to no program, and returns kFailure.
int report(const Status& failure);
// The same for flags that do not go together, with kBadUsage.
int report_usage(const Status& failure);

// Opens a program's file and does `work` on it. Prints a failure of either, running out of memory included.
int with_source(const std::string& path, const std::function<Status(const api::Source&)>& work);

// The same for each file, and each .mlir, .mlirbc and .hlo file below each directory. Ends with `N passed, M failed`.
int with_each_source(const std::vector<std::string>& paths, const std::function<Status(const api::Source&)>& work);

}  // namespace canter::cli
