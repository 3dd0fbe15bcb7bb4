#include "stablehlo/transforms/lower.h"

#include <algorithm>

#include "base/float_mode.h"
#include "stablehlo/evaluate.h"
#include "stablehlo/made_by_jax.h"
#include "stablehlo/transforms/folder.h"
#include "stablehlo/transforms/passes.h"

namespace canter::stablehlo {
namespace {

struct Needs {
  bool is_made_by_jax = false;
  bool refinement = false, decomposition = false;
  const Op* unbound = nullptr;  // A load of a global.
};

void survey(const Region& region, Needs& needs) {
  for (const Op& op : region) {
    needs.refinement = needs.refinement || needs_refinement(op);
    needs.decomposition = needs.decomposition || needs_decomposition(op, needs.is_made_by_jax);
    if (op.kind() == OpKind::kGlobalLoad) needs.unbound = &op;
    for (size_t i = 0; i < op.region_count(); ++i) survey(op.region(i), needs);
  }
}

Needs survey(const Module& module, Function entry) {
  Needs needs{is_made_by_jax(module)};
  survey(module.body(), needs);
  for (size_t i = 0; i < entry.type().inputs().size(); ++i) needs.refinement |= is_global_constant(entry, i);
  return needs;
}

Result<Lowered> decompose_if_needed(Lowered refined, const Needs& needs, Devices devices) {
  if (!needs.decomposition) return refined;
  CANTER_ASSIGN(Lowered core, decompose(*refined.module, refined.entry, devices));
  core.fixed_arguments = std::move(refined.fixed_arguments);
  core.padded = std::move(refined.padded);
  core.slowdown = refined.slowdown;
  return core;
}

}  // namespace

ModuleCopy::ModuleCopy(const Module& source, Function entry, Devices devices)
    : source_(source),
      devices_(devices),
      module_(std::make_unique<Module>(source.extend_context())),
      queue_{entry},
      queued_{entry.name()} {
  module_->op().set_attr("sym_name", source.op().attr("sym_name"));
  Attr attrs = source.op().extra_attrs();
  // The marks of JAX on a function's arguments and results may not be copied.
  if (!attrs.get("mhlo.num_replicas") && is_made_by_jax(source)) {
    SmallVector<NamedAttr, 4> entries{{"mhlo.num_replicas", context().integer(1, ElementType::kI32)}};
    for (size_t i = 0; i < attrs.size(); ++i) entries.push_back(attrs.entry(i));
    attrs = context().dictionary(entries);
  }
  module_->op().set_extra_attrs(attrs);
  if (devices == Devices::kOne) return;
  Builder b(*module_, module_->body());
  for (const Op& op : source.body()) {
    if (op.kind() == OpKind::kSdyMesh) b.copy(op, {}, {});
  }
}

bool ModuleCopy::keeps(const Op& op) const {
  return devices_ == Devices::kSeveral && op.def().has(kPlacement) && op.kind() != OpKind::kSdyNamedComputation;
}

Result<Function> ModuleCopy::find(std::string_view name) const {
  const Function function = source_.find_function(name);
  if (!function || function.body().empty()) return error("there is no body for the function @{}", name);
  return function;
}

Status ModuleCopy::queue(Attr symbols) {
  if (symbols.is(AttrKind::kArray)) {
    for (const Attr item : symbols.items()) CANTER_TRY(queue(item));
  } else if (symbols.is(AttrKind::kSymbol) && queued_.insert(symbols.text()).second) {
    CANTER_ASSIGN(const Function function, find(symbols.text()));
    queue_.push_back(function);
  }
  return {};
}

Status ModuleCopy::queue_callees(const Op& op) {
  for (const AttrSlot& slot : op.slots()) CANTER_TRY(queue(slot.value));
  return {};
}

Lowered ModuleCopy::finish() && {
  return {.module = module_.get(), .entry = module_->find_function(queue_[0].name()), .storage = std::move(module_)};
}

bool depends_on_arguments(const Module& module, Function entry) {
  const TypesView inputs = entry.type().inputs();
  if (!std::ranges::all_of(inputs, &Type::is_static)) return true;
  return std::ranges::any_of(inputs, [](Type type) { return type.is_tuple() || may_hold_sizes(type); }) &&
         survey(module, entry).refinement;
}

Result<Lowered> lower(const Module& module, Function entry, std::span<const Tensor> arguments, Devices devices,
                      const Op** undecided) {
  const DefaultFloatMode float_mode;
  if (entry.body().empty()) return error("there is no body for the function @{}", entry.name()).at(entry.op().span());
  Needs needs = survey(module, entry);
  if (needs.unbound) {
    return error("the global @{} is not bound to its parameter", needs.unbound->text("global"))
        .at(needs.unbound->span())
        .hint("fold it in with canter convert --parameters FILE --inline-parameters");
  }
  Lowered refined{.module = &module, .entry = entry};
  if (needs.refinement) {
    CANTER_ASSIGN(refined, refine_shapes(module, entry, arguments, devices, undecided));
    needs = survey(*refined.module, refined.entry);
  }
  return decompose_if_needed(std::move(refined), needs, devices);
}

Result<Lowered> lower(const Module& module, Function entry, std::span<const Tensor> arguments,
                      const LengthRange& range) {
  const DefaultFloatMode float_mode;
  CANTER_ASSIGN(Lowered refined, refine_shapes(module, entry, arguments, range));
  const Needs needs = survey(*refined.module, refined.entry);
  return decompose_if_needed(std::move(refined), needs, Devices::kOne);
}

std::vector<Tensor> trim_results(std::span<const Lowered::Dimension> padded, std::vector<Tensor> results) {
  const size_t count = results.size() - padded.size();
  for (size_t i = 0; i < padded.size();) {
    const int64_t array = padded[i].array;
    Shape shape = results[array].shape();
    for (; i < padded.size() && padded[i].array == array; ++i) {
      int64_t& size = shape.dims[padded[i].dim];
      size = std::clamp<int64_t>(results[count + i].get(0).to_int(), 0, size);
    }
    if (shape == results[array].shape()) continue;
    Tensor trimmed(shape);
    copy_corner(trimmed, results[array]);
    results[array] = std::move(trimmed);
  }
  results.resize(count);
  return results;
}

}  // namespace canter::stablehlo
