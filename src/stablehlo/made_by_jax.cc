#include "stablehlo/made_by_jax.h"

#include <algorithm>

#include "stablehlo/accessors.h"

namespace canter::stablehlo {
namespace {

bool has_mark(Attr dictionary) {
  for (size_t i = 0; i < dictionary.size(); ++i) {
    const std::string_view name = dictionary.entry(i).name;
    if (name.starts_with("jax.") || name.starts_with("mhlo.num_")) return true;
  }
  return false;
}

}  // namespace

bool is_made_by_jax(const Module& module) {
  const auto is_marked = [](Function function) {
    return function.is_public() && (std::ranges::any_of(function.op().attr("arg_attrs").items(), has_mark) ||
                                    std::ranges::any_of(function.op().attr("res_attrs").items(), has_mark));
  };
  return has_mark(module.op().extra_attrs()) || std::ranges::any_of(module.functions(), is_marked);
}

// A window of one element along the indexed dimensions is inside or outside as a whole.
bool may_split_windows(const Op& op) {
  if (op.kind() != OpKind::kScatter) return false;
  const IndexingDims dims = indexing_dims(op);
  const Dims spanned = complement(op.operand(0).type().rank(), concat(dims.collapsed_dims, dims.operand_batching_dims));
  for (size_t i = 0; i < spanned.size(); ++i) {
    if (dims.index_map.contains(spanned[i]) && op.operands().back().type().dim(dims.window_dims[i]) != 1) return true;
  }
  return false;
}

void set_whole_windows(Context& context, Op& scatter, bool value) {
  SmallVector<NamedAttr, 4> entries{{kWholeWindows, context.boolean(value)}};
  const Attr others = scatter.extra_attrs();
  for (size_t i = 0; i < others.size(); ++i) {
    if (others.entry(i).name != kWholeWindows) entries.push_back(others.entry(i));
  }
  scatter.set_extra_attrs(context.dictionary(entries));
}

void mark_whole_windows(Context& context, Op& op) {
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (Op& inner : op.region(i)) mark_whole_windows(context, inner);
  }
  if (may_split_windows(op) && !op.attr(kWholeWindows)) set_whole_windows(context, op, true);
}

}  // namespace canter::stablehlo
