#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "hlo/graph.h"

namespace canter::hlo {

struct PassOptions {
  // Skip every rewrite that can change a bit of a result.
  bool exact = false;
  // If set, receives the text of each stage under a file name such as "03-simplify.hlo".
  std::function<Status(std::string_view file_name, std::string_view text)> dump;
  // If set, hears the name of each rule as it is applied.
  std::function<void(std::string_view rule)> on_rewrite;
  // If set, is asked before a rule is tried at a node.
  std::function<bool(std::string_view rule, const Node& node)> admits;
  // Verify the graph after each pass, and name the one that broke it. Builds with assertions always do.
  bool verify = false;
};

struct Rule;

struct Pass {
  std::string_view name;
  Status (*run)(Module& module, const PassOptions& options);
  std::string_view summary;                    // For `canter opt --list-passes`.
  std::span<const Rule> (*rules)() = nullptr;  // Those that it applies, if any.
};

// Runs passes over one module, numbering the dumps.
class Pipeline {
 public:
  Pipeline(Module& module, const PassOptions& options) : module_(module), options_(options) {}

  Status run(std::span<const Pass> passes);
  bool verifies() const;
  // Dumps a stage that no pass made: the input, or a back end's view of the program.
  Status dump(std::string_view stage, const Module& module);
  Status dump(std::string_view file_name_tail, std::string_view text);

 private:
  Module& module_;
  const PassOptions& options_;
  int stage_ = 0;
};

// The passes that suit any back end, in order. They leave one function, with no calls.
std::span<const Pass> optimization_passes();

}  // namespace canter::hlo
