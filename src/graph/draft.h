#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "canter/graph.h"
#include "graph/formula.h"
#include "parameters/parameter.h"
#include "stablehlo/builder/handles.h"
#include "stablehlo/text/print.h"

namespace canter::graph {

// A module while it is written: the builder's open function, with the SSA names, comments and external parameters that
// go with it. It knows nothing of nodes.
class Draft {
 public:
  Draft();

  Emitter& emitter() { return emitter_; }
  const builder::Module& module() const { return module_; }
  stablehlo::Value add_argument(stablehlo::Type type, std::string name);

  // Names include their %. `find` gives null for one that is not defined, and `at` refuses it.
  stablehlo::Value find(const std::string& name) const;
  stablehlo::Value at(const std::string& name) const;
  // Gives the value a temporary name if it has none.
  std::string name_of(stablehlo::Value value);
  std::string next_temporary();
  std::optional<std::string> type_of(const std::string& name) const;
  // For a name that may not be defined yet.
  void expect_type(const std::string& name, std::string type);
  // Between the IR's values and the builder's, in the region where ops now go.
  builder::Value to_handle(stablehlo::Value value);
  stablehlo::Value from_handle(const builder::Value& value) const;

  // Names that are given while it lives are forgotten with it.
  class NameScope {
   public:
    explicit NameScope(Draft& draft) : draft_(draft), count_(draft.named_.size()) {}
    NameScope(const NameScope&) = delete;
    ~NameScope();

   private:
    Draft& draft_;
    size_t count_;
  };

  void add_text(std::string_view text);
  void add_line(std::string_view line);
  // Refuses lines whose brackets have not closed.
  void end_lines();
  void add_comment(std::string_view text);
  // Whatever `emit` adds is kept, whether anything uses it or not.
  void keeping(const std::function<void()>& emit);

  // Declares a global for a key, and loads it. With `data`, that goes with the module under the same key, or under
  // another if the key is taken.
  stablehlo::Value load(const std::string& scope, std::string key, stablehlo::Type type,
                        const parameters::Parameter* data);
  void add_parameter(parameters::Parameter parameter);
  const std::vector<parameters::Parameter>& parameters() const { return parameters_; }
  // Records a tensor's encoding among the attributes of the module.
  void note_layout(const std::string& name, const std::string& encoding);
  // Records the seed of the module's random numbers, unless it has one.
  void note_seed(int64_t seed) { seed_ = seed_.value_or(seed); }

  // Returns from the function, drops the ops and weights that nothing uses, and seals the module.
  void finish(const Exprs& results);
  bool is_finished() const { return !function_.is_open(); }

  std::string text() const;
  std::string body_text() const;
  std::string declarations_text() const;

 private:
  struct Global {
    stablehlo::Op* op;
    std::optional<size_t> parameter;
  };

  builder::ModuleState& state() const { return *builder::Access::state(module_); }
  const builder::SharedFunction& main() const { return builder::Access::state(function_); }
  builder::SharedFunction current_region();
  void bind(const std::string& name, stablehlo::Value value);
  void sweep(stablehlo::Region& region, bool is_kept, std::vector<bool>& used, std::set<std::string_view>& loaded);
  void drop_unloaded(const std::set<std::string_view>& loaded);
  void write_attributes();
  stablehlo::PrintOptions print_options() const { return {.locations = false, .comments = &comments_}; }

  builder::Module module_;
  builder::Function function_;
  Emitter emitter_;
  builder::SharedFunction region_;  // The latest within the function that a converter has been shown.

  std::vector<std::string> input_names_;  // For callers.
  std::unordered_map<std::string, stablehlo::Value> values_;
  std::unordered_map<uint32_t, std::string> names_;  // By value id.
  std::vector<std::string> named_;                   // In order.
  std::unordered_map<std::string, std::string> expected_types_;
  int64_t temporaries_ = 0;

  std::string lines_;
  int open_brackets_ = 0;
  stablehlo::Comments comments_;
  std::unordered_set<const stablehlo::Op*> kept_;

  std::vector<parameters::Parameter> parameters_;
  std::set<std::pair<std::string, std::string>> keys_;
  std::vector<Global> globals_;
  std::map<std::string, std::string> layouts_;
  std::optional<int64_t> seed_;
};

}  // namespace canter::graph
