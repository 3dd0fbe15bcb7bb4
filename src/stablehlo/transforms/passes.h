#pragma once

#include <string_view>
#include <unordered_set>
#include <vector>

#include "stablehlo/builder/builder.h"
#include "stablehlo/transforms/lower.h"

// The two steps of `lower`. Each writes a new module that holds only what the entry function reaches.
namespace canter::stablehlo {

// Whether `op`, apart from the ops in its regions, needs that step.
bool needs_refinement(const Op& op);
bool needs_decomposition(const Op& op, bool is_made_by_jax);

// Fails for an op with kPlacement that is not the identity, since it splits its work between devices.
Status check_one_device(const Op& op);

// Makes every shape static. Calls are inlined, so each is specialised to its operands' shapes and values.
Result<Lowered> refine_shapes(const Module& module, Function entry, std::span<const Tensor> arguments, Devices devices,
                              const Op** undecided);
Result<Lowered> refine_shapes(const Module& module, Function entry, std::span<const Tensor> arguments,
                              const LengthRange& range);

// Replaces the ops and types outside the core, in a static module.
Result<Lowered> decompose(const Module& module, Function entry, Devices devices);

// A portable artifact holds some ops of CHLO as composites, with XLA's formulas as their decompositions. This is the
// elementwise function that such a composite, or a custom call, stands for.
std::optional<OpKind> disguised_function(const Op& op);
// Adds that function or chlo.top_k itself on static `operands`, or gives null if `op` stands for neither.
const Op* restore(const Op& op, Builder& builder, ValuesView operands);

// An empty module with the name, attributes and types of `source`, and the functions that it has yet to be given.
class ModuleCopy {
 public:
  ModuleCopy(const Module& source, Function entry, Devices devices);

  // Whether it is an op of Shardy that a partitioner will need.
  bool keeps(const Op& op) const;

  Module& module() { return *module_; }
  Context& context() { return module_->context(); }
  // The function of the source that has this name and a body.
  Result<Function> find(std::string_view name) const;
  // Queues the functions that the attributes of `op` name.
  Status queue_callees(const Op& op);
  // The next queued function, starting with the entry; null at the end.
  Function next() { return done_ < queue_.size() ? queue_[done_++] : Function(); }
  Lowered finish() &&;

 private:
  Status queue(Attr symbols);

  const Module& source_;
  Devices devices_;
  std::unique_ptr<Module> module_;
  std::vector<Function> queue_;
  std::unordered_set<std::string_view> queued_;
  size_t done_ = 0;
};

}  // namespace canter::stablehlo
