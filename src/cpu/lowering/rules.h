#pragma once

#include <span>

#include "hlo/passes/rewriter.h"

// Rules that bring a graph into the forms that the kernels and the code generator take.
namespace canter::cpu {

// Afterwards, every dot, factorization and Fourier transform has a type and a layout that its kernel takes.
std::span<const hlo::Rule> library_rules();
// Afterwards there is no select-and-scatter, and long reductions can be shared among threads.
std::span<const hlo::Rule> reduction_rules();
// Makes a tree of each long accumulation that has no other way to stay accurate.
std::span<const hlo::Rule> regrouping_rules();
// Gives a sort keys wherever its comparator has them. Afterwards, a kernel can inline every other comparator.
std::span<const hlo::Rule> sort_rules();
// Brings a scatter that adds up rows into the form that its kernel takes.
std::span<const hlo::Rule> scatter_rules();
bool is_row_sums(hlo::Value x);

// Moves slices and pads of rows to the small side of a matmul.
std::span<const hlo::Rule> row_rules();

// Spells padding between elements so that it needs no gather.
std::span<const hlo::Rule> padding_rules();

// Turns small conditionals into plain data flow, and lays out a loop's state for its steps.
std::span<const hlo::Rule> control_rules();
// Afterwards, the body of every map, reduction and scatter is one that a kernel can inline.
std::span<const hlo::Rule> body_rules();

// A dot, spelled as a multiplication and a reduction.
hlo::Value sum_of_products(hlo::Builder& builder, hlo::Value a, hlo::Value b, const DotDims& dims,
                           DimsView result_sizes);

// Some of the library rules.
hlo::Values fold_dequantization(hlo::Rewriter& rw, hlo::Value x);
hlo::Values product_of_bytes(hlo::Rewriter& rw, hlo::Value x);
hlo::Values integer_product_in_floats(hlo::Rewriter& rw, hlo::Value x);
hlo::Values widen_integer_dot(hlo::Rewriter& rw, hlo::Value dot);
hlo::Values convolution_by_taps(hlo::Rewriter& rw, hlo::Value x);

// Whether a dot or a convolution has the form that `product_of_bytes` gives it.
bool is_byte_product(hlo::Value x);

// Another. It lets a dot read one matrix for the batches that repeat it.
hlo::Values split_repeated_batch(hlo::Rewriter& rw, hlo::Value dot);

// One of the reduction rules. It makes the work for a long sliding window independent of its length.
hlo::Values shorten_window(hlo::Rewriter& rw, hlo::Value x);

// Whether the matmul kernel has sums of this type. Floats narrower than f32 count, since they are widened for it.
inline bool has_matmul_kernel(ElementType type) {
  return is_float(type) || is_complex(type) || type == ElementType::kI32 || type == ElementType::kU32;
}

// Puts the features last in convolutions, and in the arrays between them.
Status assign_layouts(hlo::Module& module, const hlo::PassOptions& options);
// The same for the input of one convolution, whose `dims` it renumbers.
hlo::Value with_input_features_last(hlo::Builder& b, hlo::Value input, ConvDims& dims);

// Puts the axes that no reduction or matmul consumes first, in each large array between matmuls.
Status orient(hlo::Module& module, const hlo::PassOptions& options);

// Where a matmul of a wide array is transposed and then rounded to a narrower type, rounds it first. That can join the
// matmul's tiled run, so that only the narrow result is stored.
void narrow_before_transposing(hlo::Graph& graph);

// Whether a body is plain data flow, which a kernel can inline.
bool fits_in_kernel(const hlo::Graph& body);

// The total order of one operand of a sort.
struct SortKey {
  int operand;
  bool descending;
};
// The keys that decide a sort, each where those before it are equal. None if its comparator does anything else.
SmallVector<SortKey, 2> match_sort_keys(hlo::Value sort);

// Whether a convolution is left to generated code, because no kernel suits it.
bool is_generated_convolution(hlo::Value convolution);

// All of these after the simplifier's rules.
std::span<const hlo::Rule> lowering_rules();
// The passes that follow hlo::optimization_passes for this back end.
std::span<const hlo::Pass> lowering_passes();

}  // namespace canter::cpu
