// Gather and scatter, which address a large array in the same way.
#include "hlo/ops/record.h"

namespace canter::hlo {
namespace {

using enum Factors::Kind;
using text::braced;

// What HLO text calls the fields of IndexingDims.
struct Spelling {
  std::string_view window, collapsed, index_map, operand_batching, indices_batching;
};

std::string write_indexing(const IndexingDims& d, const Spelling& names) {
  std::string text = fmt::format(", {}={}, {}={}, {}={}", names.window, braced(d.window_dims), names.collapsed,
                                 braced(d.collapsed_dims), names.index_map, braced(d.index_map));
  if (!d.operand_batching_dims.empty()) {
    text += fmt::format(", {}={}, {}={}", names.operand_batching, braced(d.operand_batching_dims),
                        names.indices_batching, braced(d.indices_batching_dims));
  }
  return text + fmt::format(", index_vector_dim={}", d.index_vector_dim);
}

// `indices` is the number of that array. For a dimension of what is indexed, `big` gives it in each array that has it.
// `small` does so for the slices or updates.
template <typename Big, typename Small>
void indexing_factors(FactorWriter& w, Value x, int64_t indices, const Big& big, const Small& small,
                      Factors::Kind of_index, Factors::Kind of_batch) {
  const IndexingDims& dims = x->indexing();
  const auto both = [](ArrayDims places, const ArrayDims& more) {
    places.append(more);
    return places;
  };
  const Dims index_dims = complement(x.operand(indices).rank(), Dims{dims.index_vector_dim});
  const Dims batch_dims = complement(index_dims.size() + dims.window_dims.size(), dims.window_dims);
  for (size_t i = 0; i < index_dims.size(); ++i) {
    const ArrayDims places = both({{indices, index_dims[i]}}, small(batch_dims[i]));
    const size_t k = std::ranges::find(dims.indices_batching_dims, index_dims[i]) - dims.indices_batching_dims.begin();
    k < dims.indices_batching_dims.size() ? w.add(kParallel, both(places, big(dims.operand_batching_dims[k])))
                                          : w.add(of_batch, places);
  }
  const Dims& sizes = x.operand(0).sizes();
  const Dims spanned = complement(sizes.size(), concat(dims.collapsed_dims, dims.operand_batching_dims));
  for (size_t i = 0; i < spanned.size(); ++i) {
    const ArrayDims window = small(dims.window_dims[i]);
    if (w.size(window[0]) == sizes[spanned[i]] && !dims.index_map.contains(spanned[i]))
      w.add(kParallel, both(window, big(spanned[i])));
  }
  for (const int64_t d : dims.collapsed_dims) {
    if (dims.index_map.contains(d)) w.add(of_index, big(d));
  }
}

void infer_gather(Node& node, ValuesView x) {
  const auto& [dims, slice_sizes] = node.as<Gather>();
  const Dims batch = pick(x[1].sizes(), complement(x[1].rank(), Dims{dims.index_vector_dim}));
  const Dims window =
      pick(slice_sizes, complement(x[0].rank(), concat(dims.collapsed_dims, dims.operand_batching_dims)));
  const Dims order = concat(complement(batch.size() + window.size(), dims.window_dims), dims.window_dims);
  node.shape = {x[0].type(), pick(concat(batch, window), inverse_permutation(order))};
}

std::string write_gather(const Node& node) {
  constexpr Spelling kNames{"offset_dims", "collapsed_slice_dims", "start_index_map", "operand_batching_dims",
                            "start_indices_batching_dims"};
  return write_indexing(node.indexing(), kNames) + ", slice_sizes=" + braced(node.as<Gather>().slice_sizes);
}

void gather_factors(FactorWriter& w, Value x) {
  indexing_factors(
      w, x, 1, [](int64_t d) { return ArrayDims{{0, d}}; }, [](int64_t d) { return ArrayDims{{2, d}}; }, w.combined(),
      kParallel);
}

Fields raise_gather(const Node& node) {
  return {{"dimension_numbers", node.indexing()}, {"slice_sizes", node.as<Gather>().slice_sizes}};
}

std::string write_scatter(const Node& node) {
  constexpr Spelling kNames{"update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims",
                            "input_batching_dims", "scatter_indices_batching_dims"};
  return write_indexing(node.indexing(), kNames);
}

void scatter_factors(FactorWriter& w, Value x) {
  const int64_t count = std::ssize(x->results()), first_result = std::ssize(x->operands);
  indexing_factors(
      w, x, count, [&](int64_t d) { return w.in_each(first_result, count, d, w.in_each(0, count, d)); },
      [&](int64_t d) { return w.in_each(count + 1, count, d); }, kParallel, w.combined());
}

}  // namespace

constexpr OpDef kGatherDef{
    .name = "gather",
    .family = Family::kMove,
    .takes = attributes<Gather>,
    .infer = infer_gather,
    .syntax = write_gather,
    .factors = gather_factors,
    .linearity = linear_in_first,
    .stablehlo = {"stablehlo.gather", raise_gather},
};

// The operands are the inputs, the indices, and an update for each input.
constexpr OpDef kScatterDef{
    .name = "scatter",
    .family = Family::kCompute,
    .takes = attributes<Scatter>,
    .infer = [](Node& node, ValuesView x) { set_results(node, shapes_of(x.first(x.size() / 2))); },
    .bodies_fit = has_combiner,
    .syntax = write_scatter,
    .body_calls = [](Value x) { return count_of(x.operands().back().shape()); },
    .factors = scatter_factors,
    .linearity = [](Value x) { return Linearity{combiner_of(x) == Op::kAdd ? Dims{0, 2} : Dims{}}; },
    .stablehlo = {"stablehlo.scatter",
                  [](const Node& node) { return Fields{{"scatter_dimension_numbers", node.indexing()}}; }},
};

}  // namespace canter::hlo
