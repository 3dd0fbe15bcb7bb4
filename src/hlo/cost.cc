#include "hlo/cost.h"

#include <algorithm>
#include <cmath>

namespace canter::hlo {
namespace {

double count(const Shape& shape) { return static_cast<double>(shape.count()); }

// A sum of real products takes two operations a term, and one of complex products eight.
double products(Value x, double terms) { return (is_complex(x.type()) ? 8 : 2) * count(x.shape()) * terms; }

bool is_transcendental(Op op) {
  constexpr Op kOps[] = {Op::kAtan2, Op::kCbrt,     Op::kCos,   Op::kExp,   Op::kExp2, Op::kExpm1, Op::kLog, Op::kLog1p,
                         Op::kLog2,  Op::kLogistic, Op::kPower, Op::kRsqrt, Op::kSin,  Op::kSqrt,  Op::kTan, Op::kTanh};
  return std::ranges::count(kOps, op) > 0;
}

void add(Cost& total, const Cost& part, double times = 1) {
  total.flops += times * part.flops;
  total.transcendentals += times * part.transcendentals;
  total.bytes_accessed += times * part.bytes_accessed;
}

// How often an op calls each of its bodies.
double body_calls(Value x) {
  const auto window = [&] { return static_cast<double>(product(x->as<Window>().sizes)); };
  switch (x->op) {
    case Op::kMap: return count(x.shape());
    case Op::kReduce: return std::max(0.0, count(x.operand(0).shape()) - count(x->results()[0]));
    case Op::kReduceWindow: return count(x->results()[0]) * (window() - 1);
    case Op::kSelectAndScatter: return count(x.operand(1).shape()) * window();
    case Op::kScatter: return count(x.operands().back().shape());
    case Op::kSort: return count(x.operand(0).shape()) * std::ceil(std::log2(1.0 + x.operand(0).sizes()[x->index]));
    default: return 1;
  }
}

double own_flops(Value x) {
  const auto size = [](Value of, DimsView dims) { return static_cast<double>(product(pick(of.sizes(), dims))); };
  switch (x->op) {
    case Op::kDot: return products(x, size(x.operand(0), x->as<DotDims>().lhs_contracting));
    case Op::kConvolution: {
      const ConvDims& dims = x->as<Convolution>().dims;
      return products(x, size(x.operand(1), dims.kernel_spatial) * size(x.operand(1), Dims{dims.kernel_input_feature}));
    }
    case Op::kFft: return 5 * count(x.shape()) * std::log2(std::max<int64_t>(product(x->dims), 1));
    case Op::kCholesky: return products(x, size(x, Dims{x.rank() - 1}) / 6);
    case Op::kTriangularSolve: return products(x, size(x.operand(0), Dims{x.rank() - 1}) / 2);
    case Op::kFma: return products(x, 1);
    case Op::kMap: return 0;
    default: return family(x->op) == Family::kElementwise ? count(x.shape()) : 0;
  }
}

double own_bytes(Value x) {
  const bool only_names = x.is(Op::kParameter) || x.is(Op::kConstant) || x.is(Op::kElement) || x.is(Op::kReshape);
  if (only_names || x.is(Op::kBarrier)) return 0;
  double bytes = 0;
  for (const Shape& shape : x->results()) bytes += static_cast<double>(shape.bytes());
  for (const Value operand : x.operands()) bytes += static_cast<double>(operand.shape().bytes());
  return bytes;
}

}  // namespace

Cost estimate_cost(Value x) {
  Cost cost;
  for (const Graph& body : x->bodies) {
    const Cost inner = estimate_cost(body);
    if (x.is(Op::kConditional)) {
      cost = {std::max(cost.flops, inner.flops), std::max(cost.transcendentals, inner.transcendentals),
              std::max(cost.bytes_accessed, inner.bytes_accessed)};
    } else {
      add(cost, inner, body_calls(x));
    }
  }
  if (x.is(Op::kWhile) || x.is(Op::kConditional)) return cost;
  (is_transcendental(x->op) ? cost.transcendentals : cost.flops) += own_flops(x);
  cost.bytes_accessed = own_bytes(x);
  return cost;
}

Cost estimate_cost(const Graph& graph) {
  Cost total;
  for (NodeId id = 0; id < graph.size(); ++id) add(total, estimate_cost(graph.value(id)));
  return total;
}

}  // namespace canter::hlo
