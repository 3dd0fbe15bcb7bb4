#include <algorithm>
#include <numeric>

#include "reference/accumulation.h"

namespace canter::reference {
namespace {

using stablehlo::for_each_index;
using stablehlo::position_of;

// The body of a reduce or a reduce-window, and its initial values.
class Reducer {
 public:
  Reducer(const Op& op, Operands operands, const Body& body)
      : op_(op), body_(body), inputs_(operands.first(op.results().size())), formula_(body.formula(0)) {
    for (const Tensor& initial : operands.last(inputs_.size()))
      initial_.push_back(convert(initial.get(0), op.results()[initial_.size()].type().element_type()));
  }

  std::optional<RunningTotal> as_running_total(const Window& window) {
    return match_running_total(window, inputs_[0].dims(), initial_, std::bind_front(&Reducer::combine, this));
  }

  bool needs_groups() {
    if (!formula_ || !formula_->rounds()) return false;
    const auto is_direct = [&](int64_t i) { return formula_->op_of(i).has_value(); };
    return !std::ranges::all_of(iota_dims(initial_.size()), is_direct) &&
           can_regroup(initial_, std::bind_front(&Reducer::combine, this));
  }

  // Each element of the results starts as the initial values, and takes in one element of the inputs for each index of
  // `extent`. `locate(result index, that index)` says which, or nothing for the initial values again.
  template <typename Locate>
  Tensors accumulate(DimsView extent, int64_t terms, bool grouped, Locate locate) const {
    Tensors results = results_of(op_);
    Accumulation accumulation(op_, body_, 0, grouped ? 1 : terms);
    for_each_index(results[0].dims(), [&](const Dims& index, int64_t i) {
      Total total(accumulation, initial_, terms, grouped);
      for_each_index(extent, [&](const Dims& offset, int64_t) {
        const std::optional<Dims> source = locate(index, offset);
        total.add(source ? get_all(inputs_, position_of(*source, inputs_[0].dims())) : initial_);
      });
      set_all(results, i, std::move(total).finish());
    });
    return results;
  }

  // The windows of a running total differ by one element, so each need not be reduced anew.
  Tensors running_total(RunningTotal how, int64_t terms) {
    Tensors results = results_of(op_);
    Dims lines = results[0].dims();
    const int64_t stride = row_major_strides(lines)[how.dimension], length = std::exchange(lines[how.dimension], 1);
    const bool grouped = length > kMaxShortAccumulation && needs_groups();
    Accumulation accumulation(op_, body_, 0, grouped ? 1 : terms);
    for_each_index(lines, [&](const Dims& line, int64_t) {
      const int64_t first = position_of(line, results[0].dims());
      const auto position = [&](int64_t i) { return first + (how.backward ? length - 1 - i : i) * stride; };
      Total total(accumulation, how.skips_initial ? get_all(inputs_, position(0)) : initial_, length, grouped,
                  how.backward);
      for (int64_t i = 0; i < length; ++i) {
        if (i > 0 || !how.skips_initial) total.add(get_all(inputs_, position(i)));
        set_all(results, position(i), total.so_far());
      }
    });
    return results;
  }

 private:
  std::optional<std::vector<Scalar>> combine(std::span<const Scalar> arguments) {
    if (!formula_) return std::nullopt;
    const Scalars results = (*formula_)(Scalars(arguments));
    return std::vector(results.begin(), results.end());
  }

  const Op& op_;
  const Body& body_;
  Operands inputs_;
  Scalars initial_;
  std::optional<Formula> formula_;
};

// A merge sort that stays in bounds whatever `less` answers, which std::stable_sort does not promise.
template <typename Less>
std::vector<int64_t> stable_order(int64_t count, Less less) {
  std::vector<int64_t> order(count), merged(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t run = 1; run < count; run *= 2, order.swap(merged)) {
    for (int64_t begin = 0; begin < count; begin += 2 * run) {
      const int64_t middle = std::min(begin + run, count), end = std::min(middle + run, count);
      for (int64_t out = begin, left = begin, right = middle; out < end; ++out) {
        const bool take_right = left == middle || (right < end && less(order[right], order[left]));
        merged[out] = order[take_right ? right++ : left++];
      }
    }
  }
  return order;
}

}  // namespace

std::optional<Dims> window_element(const Window& window, DimsView position, DimsView offset, DimsView input_dims) {
  Dims index;
  for (size_t d = 0; d < input_dims.size(); ++d) {
    const int64_t dilated =
        position[d] * window.strides[d] + offset[d] * window.window_dilations[d] - window.pad_low[d];
    if (dilated % window.base_dilations[d] != 0) return {};
    index.push_back(dilated / window.base_dilations[d]);
  }
  return stablehlo::in_bounds(index, input_dims) ? std::optional(index) : std::nullopt;
}

Tensor map(const Op& op, Operands inputs, const Body& body) {
  Tensor result = results_of(op)[0];
  for (int64_t i = 0, count = result.count(); i < count; ++i) {
    Scalars arguments;
    for (const Tensor& input : inputs) arguments.push_back(input.get(i));
    result.set(i, body(0, arguments)[0]);
  }
  return result;
}

Tensors reduce(const Op& op, Operands operands, const Body& body) {
  const int rank = operands[0].shape().rank();
  const Dims kept = complement(rank, op.dims("dimensions")), reduced = complement(rank, kept);
  const Dims extent = pick(operands[0].dims(), reduced);
  Reducer reducer(op, operands, body);
  const bool grouped = product(extent) > kMaxShortAccumulation && reducer.needs_groups();
  return reducer.accumulate(extent, product(extent), grouped, [&](const Dims& index, const Dims& offset) {
    Dims source(rank);
    place(source, kept, index);
    place(source, reduced, offset);
    return source;
  });
}

Tensors reduce_window(const Op& op, Operands operands, const Body& body) {
  const Window window = stablehlo::window(op);
  // A window that fits nowhere may be too large to count.
  if (op.results()[0].type().shape().count() == 0) return results_of(op);
  const int64_t terms = window_terms(window, operands[0].dims());
  Reducer reducer(op, operands, body);
  const std::optional<RunningTotal> how = operands[0].count() > 0 ? reducer.as_running_total(window) : std::nullopt;
  if (how && (terms > kMaxShortAccumulation || how->skips_initial)) return reducer.running_total(*how, terms);
  return reducer.accumulate(window.sizes, terms, false, [&](const Dims& index, const Dims& offset) {
    return window_element(window, index, offset, operands[0].dims());
  });
}

Tensor select_and_scatter(const Op& op, Operands operands, const Body& body) {
  const Tensor &operand = operands[0], &source = operands[1];
  const Window window = stablehlo::window(op);
  Totals totals(Accumulation(op, body, 1, most_overlaps(window, source.dims())),
                Tensors{Tensor::filled(operand.dims(), operands[2].get(0))});
  for_each_index(source.dims(), [&](const Dims& position, int64_t i) {
    int64_t selected = -1;
    for_each_index(window.sizes, [&](const Dims& offset, int64_t) {
      const std::optional<Dims> index = window_element(window, position, offset, operand.dims());
      if (!index) return;
      const int64_t candidate = position_of(*index, operand.dims());
      if (selected < 0 || !body(0, {operand.get(selected), operand.get(candidate)})[0].bits) selected = candidate;
    });
    if (selected >= 0) totals.add(selected, {source.get(i)});
  });
  return totals.finish(results_of(op))[0];
}

Tensors sort(const Op& op, Operands inputs, const Body& body) {
  Tensors results = results_of(op);
  if (inputs[0].count() == 0) return results;
  const int64_t d = sort_dimension(op), length = inputs[0].dims()[d], stride = row_major_strides(inputs[0].dims())[d];
  Dims rows = inputs[0].dims();
  rows[d] = 1;
  for_each_index(rows, [&](const Dims& row, int64_t) {
    const int64_t first = position_of(row, inputs[0].dims());
    const std::vector<int64_t> order = stable_order(length, [&](int64_t a, int64_t b) {
      Scalars pairs;
      for (const Tensor& input : inputs)
        pairs.append(Scalars{input.get(first + a * stride), input.get(first + b * stride)});
      return body(0, pairs)[0].bits != 0;
    });
    for (size_t k = 0; k < inputs.size(); ++k) {
      for (int64_t i = 0; i < length; ++i) results[k].set(first + i * stride, inputs[k].get(first + order[i] * stride));
    }
  });
  return results;
}

Tensors top_k(const Op& op, const Tensor& operand) {
  Tensors results = results_of(op);
  const int64_t length = operand.dims().back(), k = results[0].dims().back();
  for (int64_t row = 0; row * k < results[0].count(); ++row) {
    const std::vector<int64_t> order = stable_order(length, [&](int64_t a, int64_t b) {
      return compare(Direction::kGt, true, operand.get(row * length + a), operand.get(row * length + b));
    });
    for (int64_t i = 0; i < k; ++i) {
      results[0].set(row * k + i, operand.get(row * length + order[i]));
      results[1].set(row * k + i, Scalar::from_int(results[1].type(), order[i]));
    }
  }
  return results;
}

}  // namespace canter::reference
