#pragma once

#include <vector>

#include "hlo/graph.h"

// A wide array is large, and made from far smaller ones: the scores of attention, the logits of a vocabulary, the
// distances between all pairs of points, and what follows from those element by element. Tiling tries never to store
// one whole.
namespace canter::cpu {

// By node of a swept graph.
std::vector<bool> find_wide_arrays(const hlo::Graph& graph);

// Whether a short search finds a wide matmul behind `x`.
bool follows_wide_matmul(hlo::Value x);

// Whether a reduce adds up whole rows of floats, in batches or all of them, starting from zero.
bool sums_rows(hlo::Value x);
// The same in f32 or f64.
inline bool is_column_sum(hlo::Value x) { return sums_rows(x) && byte_width(x.type()) >= 4; }

}  // namespace canter::cpu
