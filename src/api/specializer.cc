#include "api/specializer.h"

#include <algorithm>

#include "runtime/allocator.h"

namespace canter::api {

bool Specialization::serves(Arguments arguments) const {
  return std::ranges::equal(arguments, shapes, {}, &Tensor::shape) &&
         std::ranges::all_of(fixed_arguments,
                             [&](const auto& fixed) { return arguments[fixed.first] == fixed.second; });
}

Result<std::vector<Tensor>> Specialization::run(Arguments arguments, const RunOptions& options) const {
  CANTER_ASSIGN(std::vector<Tensor> results, code->run(arguments, options));
  return stablehlo::trim_results(padded, std::move(results));
}

Result<SharedSpecialization> Specializer::compile(Arguments arguments, const stablehlo::Op** undecided,
                                                  std::function<void(const hlo::Module&)> inspect) const {
  const bool is_sharded = compiler_.options.devices.size() > 1;
  const auto devices = is_sharded ? stablehlo::Devices::kSeveral : stablehlo::Devices::kOne;
  CANTER_ASSIGN(stablehlo::Lowered lowered,
                stablehlo::lower(module_, entry_, arguments, devices, is_sharded ? nullptr : undecided));
  Specialization made;
  CANTER_ASSIGN(made.code,
                compiler_.engine->compile({*lowered.module, lowered.entry, entry_, std::move(inspect), is_stage_}));
  if (compiler_.engine->keeps_module()) made.module = std::move(lowered.storage);
  made.padded = std::move(lowered.padded);
  for (const Tensor& argument : arguments) made.shapes.push_back(argument.shape());
  for (const int64_t i : lowered.fixed_arguments) {
    // The caller may reuse the memory of an argument.
    CANTER_ASSIGN(Tensor copy, runtime::copy_of(arguments[i]));
    made.fixed_arguments.emplace_back(i, std::move(copy));
  }
  ++compiler_.compilations;
  return std::make_shared<const Specialization>(std::move(made));
}

// Compiles without the lock, so that a new shape does not hold up calls with known ones.
Result<SharedSpecialization> Specializer::specialize(Arguments arguments, const stablehlo::Op** undecided) {
  if (SharedSpecialization known = find(arguments)) return known;
  CANTER_ASSIGN(SharedSpecialization made, compile(arguments, undecided));
  const std::lock_guard lock(mutex_);
  recent_.insert(recent_.begin(), made);
  if (recent_.size() > compiler_.options.max_specializations) recent_.pop_back();
  return made;
}

SharedSpecialization Specializer::find(Arguments arguments) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(recent_, [&](const auto& known) { return known->serves(arguments); });
  if (found == recent_.end()) return nullptr;
  std::rotate(recent_.begin(), found, found + 1);
  return recent_.front();
}

}  // namespace canter::api
