#include "api/specializer.h"

#include <algorithm>

#include "runtime/allocator.h"
#include "stablehlo/evaluate.h"

namespace canter::api {

std::optional<int64_t> Specialization::slack_of(Arguments arguments) const {
  if (arguments.size() != shapes.size()) return {};
  std::optional<int64_t> slack;
  auto varying = lengths.dimensions.begin();
  for (int64_t i = 0; i < std::ssize(shapes); ++i) {
    if (arguments[i].shape().rank() != shapes[i].rank()) return {};
    for (int64_t d = 0; d < shapes[i].rank(); ++d) {
      const int64_t missing = shapes[i].dims[d] - arguments[i].dims()[d];
      const bool varies = varying != lengths.dimensions.end() && *varying == stablehlo::Lowered::Dimension{i, d};
      if (missing != (varies ? slack.value_or(missing) : 0) || missing < 0 || missing >= lengths.count) return {};
      if (!varies) continue;
      slack = missing;
      ++varying;
    }
  }
  return slack.value_or(0);
}

bool Specialization::serves(Arguments arguments) const {
  return slack_of(arguments) && std::ranges::all_of(fixed_arguments, [&](const auto& fixed) {
           return arguments[fixed.first] == fixed.second;
         });
}

Result<std::vector<Tensor>> Specialization::run(Arguments arguments, const RunOptions& options) const {
  std::vector<Tensor> longest;
  if (!lengths.dimensions.empty()) {
    longest.assign(arguments.begin(), arguments.end());
    longest.push_back(Tensor::filled({}, Scalar::from_int(ElementType::kI32, *slack_of(arguments))));
    for (size_t i = 0; i < shapes.size(); ++i) {
      if (arguments[i].shape() == shapes[i]) continue;
      CANTER_ASSIGN(longest[i], runtime::allocate(shapes[i]));
      std::fill_n(longest[i].data(), shapes[i].bytes(), std::byte());
      stablehlo::copy_corner(longest[i], arguments[i]);
    }
    arguments = longest;
  }
  CANTER_ASSIGN(std::vector<Tensor> results, code->run(arguments, options));
  return stablehlo::trim_results(padded, std::move(results));
}

Result<SharedSpecialization> Specializer::compile(Arguments arguments, const stablehlo::Op** undecided,
                                                  std::function<void(const hlo::Module&)> inspect) const {
  const bool is_sharded = compiler_.options.devices.size() > 1;
  const auto devices = is_sharded ? stablehlo::Devices::kSeveral : stablehlo::Devices::kOne;
  CANTER_ASSIGN(stablehlo::Lowered lowered,
                stablehlo::lower(module_, entry_, arguments, devices, is_sharded ? nullptr : undecided));
  return finish(std::move(lowered), arguments, {}, std::move(inspect));
}

Result<SharedSpecialization> Specializer::compile_range(Arguments arguments) {
  // Padding may change the order of a sum, and the reference engine is to stay as plain as it can.
  const CompileOptions& options = compiler_.options;
  if (options.exact || options.engine != EngineKind::kFast || options.devices.size() > 1 || !options.plugin.empty())
    return SharedSpecialization();
  std::vector<Shape> shapes;
  for (const Tensor& argument : arguments) shapes.push_back(argument.shape());
  std::unique_lock lock(mutex_);
  const std::optional<LengthPolicy::Proposal> proposal = policy_.propose(shapes);
  if (!proposal) return SharedSpecialization();
  lock.unlock();
  std::vector<Tensor> longest(arguments.begin(), arguments.end());
  for (const auto [i, d] : proposal->range.dimensions) longest[i] = Tensor(proposal->longest[i], nullptr);
  Result<stablehlo::Lowered> lowered = stablehlo::lower(module_, entry_, longest, proposal->range);
  lock.lock();
  if (!policy_.accept(*proposal, lowered.ok() ? std::optional(lowered->slowdown) : std::nullopt))
    return SharedSpecialization();
  lock.unlock();
  return finish(*std::move(lowered), longest, {.lengths = proposal->range}, {});
}

Result<SharedSpecialization> Specializer::finish(stablehlo::Lowered lowered, Arguments arguments, Specialization made,
                                                 std::function<void(const hlo::Module&)> inspect) const {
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
  CANTER_ASSIGN(SharedSpecialization made, compile_range(arguments));
  if (!made) {
    CANTER_ASSIGN(made, compile(arguments, undecided));
  }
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
