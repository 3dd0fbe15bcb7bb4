#pragma once

#include "hlo/builder.h"

// Ops with a body on single elements, spelled as while loops that run the body for one element at a time, in order.
// Such a body may hold any op. After its own parameters it takes `captured`, which may be arrays of any shape.
// Operands must have the types of the body's parameters.
namespace canter::hlo {

Value map_in_loop(Builder& b, ValuesView inputs, const Graph& body, ValuesView captured = {});
Values reduce_in_loop(Builder& b, ValuesView inputs, ValuesView inits, const Dims& dims, const Graph& body,
                      ValuesView captured = {});
Values reduce_window_in_loop(Builder& b, ValuesView inputs, ValuesView inits, const Window& window, const Graph& body,
                             ValuesView captured);
Values scatter_in_loop(Builder& b, ValuesView inputs, Value indices, ValuesView updates, const IndexingDims& dims,
                       const Graph& body, ValuesView captured = {});
Value select_and_scatter_in_loop(Builder& b, Value x, Value source, Value init, const Window& window,
                                 const Graph& select, const Graph& scatter, ValuesView captured);
// A stable merge sort. It gives a permutation of each row whatever the comparator says.
Values sort_in_loop(Builder& b, ValuesView inputs, int64_t dimension, const Graph& less, ValuesView captured = {});

// Each input with its windows gathered into dimensions of their own, which come last. There must be a window.
Values gather_windows(Builder& b, ValuesView inputs, ValuesView fills, const Window& window);

// From the body that selects in a select-and-scatter, one that reduces pairs of a value and its position. A position
// of -1 stands for padding. It takes the same captured values.
Graph position_chooser(const Graph& select, ElementType position_type, Span span);

}  // namespace canter::hlo
