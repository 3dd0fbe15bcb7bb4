// Matrix products and einsum.
#include <algorithm>
#include <map>

#include "graph/ops/call.h"

namespace canter::graph {
namespace {

using enum OpKind;

Expr transposed_if(bool wanted, Expr x) { return wanted ? x.move_axis(-1, -2) : x; }

Outputs matrix_product(Call& c) {
  return matmul(transposed_if(c.flag("transpose_a"), c["a"]), transposed_if(c.flag("transpose_b"), c["b"]));
}

// The weight is [outputs, inputs], as PyTorch and GGML keep it.
Outputs linear(Call& c) {
  const Expr x = c["x"], weight = c["weight"];
  if (weight.rank() != 2 || is_equal(x.size(-1), weight.size(1)) == 0) {
    refuse("the weight must be [outputs, inputs] with the inputs of {}", to_string(x.sizes()));
  }
  const Expr y = x.dot(weight, {{}, {}, {x.rank() - 1}, {1}});
  return c.has("bias") ? y + c["bias"] : y;
}

Outputs gemm(Call& c) {
  const int64_t rank = c["a"].rank();
  if (rank == 0 || c["b"].rank() != 2)
    refuse("the first factor must have a dimension, and the second must be a matrix");
  const int64_t summed = c.flag("transpose_a") && rank > 1 ? rank - 2 : rank - 1;
  const Expr y = c["a"].dot(c["b"], {{}, {}, {summed}, {c.flag("transpose_b") ? 1 : 0}});
  const auto scaled = [&](Expr x, const char* by) {
    return c.real(by, 1) == 1 ? x : (to_float(x) * c.real(by)).to(x.type());
  };
  return c.has("c") && c.real("beta", 1) != 0 ? scaled(y, "alpha") + scaled(c["c"], "beta") : scaled(y, "alpha");
}

// A tensor with a label for each dimension: a letter, or -1, -2, ... from the end of an ellipsis.
struct Labelled {
  Expr x;
  Dims labels;

  int64_t position(int64_t label) const { return std::ranges::find(labels, label) - labels.begin(); }
  void sum_over(const Dims& axes) {
    x = x.reduce(kAdd, axes);
    labels = canter::pick(labels, complement(std::ssize(labels), axes));
  }
};

// `ellipsis` is how many dimensions `...` stands for; without it, those that the letters leave of `rank`.
Dims read_labels(std::string_view term, int64_t rank, std::optional<int64_t> ellipsis = {}) {
  const size_t dots = term.find("...");
  Dims labels;
  for (size_t i = 0; i < term.size(); ++i) {
    if (i == dots) {
      for (int64_t n = ellipsis.value_or(rank - std::ssize(term) + 3); n > 0; --n) labels.push_back(-n);
      i += 2;
    } else if ((term[i] | 0x20) >= 'a' && (term[i] | 0x20) <= 'z') {
      labels.push_back(term[i]);
    } else {
      refuse("{} is not a term of an einsum", in_quotes(term));
    }
  }
  if (!ellipsis && std::ssize(labels) != rank)
    refuse("the term {} does not fit an operand of rank {}", in_quotes(term), rank);
  return labels;
}

// Keeps the diagonal of dimensions with one label, and sums over those that nothing else needs.
void simplify(Labelled& term, const std::function<bool(int64_t)>& is_needed) {
  Dims dropped;
  for (int64_t d = 0; d < term.x.rank(); ++d) {
    const int64_t first = term.position(term.labels[d]);
    if (first < d) term.x = select(equal(term.x.indices(first), term.x.indices(d)), term.x, 0.0);
    if (first < d || !is_needed(term.labels[d])) dropped.push_back(d);
  }
  term.sum_over(dropped);
}

Labelled contract(const Labelled& a, const Labelled& b, const std::function<bool(int64_t)>& is_needed) {
  DotDims dims;
  Dims batch, left, right;
  for (const int64_t label : a.labels) {
    if (!b.labels.contains(label)) {
      left.push_back(label);
      continue;
    }
    if (is_needed(label)) batch.push_back(label);
    (is_needed(label) ? dims.lhs_batch : dims.lhs_contracting).push_back(a.position(label));
    (is_needed(label) ? dims.rhs_batch : dims.rhs_contracting).push_back(b.position(label));
  }
  for (const int64_t label : b.labels) {
    if (!a.labels.contains(label)) right.push_back(label);
  }
  return {a.x.dot(b.x, dims), concat(concat(batch, left), right)};
}

Outputs einsum(Call& c) {
  std::string equation = c.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string_view inputs = std::string_view(equation).substr(0, arrow);
  if (std::ranges::count(inputs, ',') + 1 != c.rest().size())
    refuse("{} has no term for each operand", in_quotes(equation));
  std::vector<Labelled> terms;
  std::map<int64_t, Sizes> sizes;  // Each that a label has.
  for (const Expr x : c.rest()) {
    const std::string_view term = inputs.substr(0, inputs.find(','));
    inputs.remove_prefix(std::min(term.size() + 1, inputs.size()));
    terms.push_back({x, read_labels(term, x.rank())});
    for (int64_t d = 0; d < x.rank(); ++d) sizes[terms.back().labels[d]].push_back(x.size(d));
  }
  Dims result;
  if (arrow != std::string::npos) {
    result = read_labels(equation.substr(arrow + 2), 0, sizes.empty() ? 0 : -sizes.begin()->first);
  }
  for (auto& [label, all] : sizes) {
    if (arrow == std::string::npos && (label < 0 || all.size() == 1)) result.push_back(label);
    for (const Size size : all) all[0] = broadcast(all[0], size);
  }
  Labelled total;
  for (auto term = terms.begin(); term != terms.end(); ++term) {
    const auto needed_later = [&](int64_t label) {
      return result.contains(label) ||
             std::any_of(term + 1, terms.end(), [&](const Labelled& later) { return later.labels.contains(label); });
    };
    Sizes dims;
    for (const int64_t label : term->labels) dims.push_back(sizes[label][0]);
    term->x = term->x.broadcast(dims);
    simplify(*term, [&](int64_t label) { return total.labels.contains(label) || needed_later(label); });
    total = total.x ? contract(total, *term, needed_later) : *term;
  }
  Dims order;
  for (const int64_t label : result) order.push_back(total.position(label));
  if (order.contains(total.x.rank())) refuse("the result of {} has a label that no operand has", in_quotes(equation));
  return total.x.transpose(order);
}

constexpr Builtin kOps[] = {
    {"matmul mm bmm dot batch_matmul onnx.MatMul", "a b transpose_a|trans_a? transpose_b|trans_b?", matrix_product},
    {"linear block_quant_matmul", "x weight bias?", linear},
    {"gemm onnx.Gemm", "a b c? alpha? beta? transpose_a|trans_a? transpose_b|trans_b? broadcast?", gemm},
    {"einsum onnx.Einsum", "inputs* equation|subscripts", einsum},
};

}  // namespace

std::span<const Builtin> product_ops() { return kOps; }

}  // namespace canter::graph
