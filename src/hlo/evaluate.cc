#include "hlo/evaluate.h"

#include "hlo/match.h"

namespace canter::hlo {
namespace {

bool is_known(Value x) { return x.is(Op::kConstant) || splat_value(x); }

Scalar element(Value x, int64_t position) {
  return x.is(Op::kConstant) ? x->as<Tensor>().get(position) : *splat_value(x);
}

Scalar element(Value x, DimsView index) {
  int64_t position = 0;
  for (int d = 0; d < x.rank(); ++d) position = position * x.sizes()[d] + index[d];
  return element(x, position);
}

Scalar moved_element(Value x, Dims index, int64_t position) {
  const Value source = x.operand(0);
  switch (x->op) {
    case Op::kReshape: return element(source, position);
    case Op::kBroadcast: return element(source, pick(index, x->dimensions()));
    case Op::kTranspose: return element(source, pick(index, inverse_permutation(x->dimensions())));
    case Op::kReverse:
      for (const int64_t d : x->dimensions()) index[d] = x.sizes()[d] - 1 - index[d];
      return element(source, index);
    case Op::kSlice: {
      const auto& bounds = x->as<SliceBounds>();
      for (int d = 0; d < x.rank(); ++d) index[d] = bounds.starts[d] + index[d] * bounds.strides[d];
      return element(source, index);
    }
    default: {
      size_t part = 0;
      for (; index[x->dimension()] >= x.operand(part).sizes()[x->dimension()]; ++part) {
        index[x->dimension()] -= x.operand(part).sizes()[x->dimension()];
      }
      return element(x.operand(part), index);
    }
  }
}

bool is_simple_elementwise(Op op) { return family(op) == Family::kElementwise && op != Op::kMap; }

}  // namespace

Scalar evaluate_element(const Node& node, std::span<const Scalar> operands) {
  const Scalar a = operands[0];
  switch (node.op) {
    case Op::kCompare: {
      const auto& how = node.as<Comparison>();
      return Scalar::from_bool(compare(how.direction, how.total_order, a, operands[1]));
    }
    case Op::kFma: return fma(a, operands[1], operands[2]);
    case Op::kSelect: return a.bits ? operands[1] : operands[2];
    case Op::kConvert: return convert(a, node.shape.type);
    case Op::kReducePrecision: return reduce_precision(a, node.as<FloatBits>().exponent, node.as<FloatBits>().mantissa);
    case Op::kBitcast: {
      std::byte bytes[sizeof(uint64_t) * 2];
      a.store(bytes);
      return Scalar::load(node.shape.type, bytes);
    }
    default: return apply(*scalar_op(node.op), a, operands.back());
  }
}

std::optional<std::vector<Scalar>> evaluate_body(const Graph& body, std::span<const Scalar> arguments) {
  std::vector<Scalar> values(body.size());
  for (NodeId id = 0; id < body.size(); ++id) {
    const Node& node = body[id];
    if (node.shape.rank() != 0) return std::nullopt;
    if (node.op == Op::kParameter) {
      values[id] = arguments[node.position()];
    } else if (node.op == Op::kConstant) {
      values[id] = node.as<Tensor>().get(0);
    } else if (is_simple_elementwise(node.op)) {
      SmallVector<Scalar, 3> operands;
      for (const NodeId operand : node.operands) operands.push_back(values[operand]);
      values[id] = evaluate_element(node, operands);
    } else {
      return std::nullopt;
    }
  }
  std::vector<Scalar> roots;
  for (const NodeId root : body.roots) roots.push_back(values[root]);
  return roots;
}

std::optional<Tensor> evaluate_constant(Value x) {
  const bool moves = family(x->op) == Family::kView || x.is(Op::kConcatenate);
  if (!moves && !is_simple_elementwise(x->op)) return std::nullopt;
  const Values operands = x.operands();
  if (!std::ranges::all_of(operands, is_known)) return std::nullopt;

  Tensor result(x.shape());
  Dims index(x.rank());
  for (int64_t position = 0; position < result.count(); ++position, next_index(index, x.sizes())) {
    if (moves) {
      result.set(position, moved_element(x, index, position));
      continue;
    }
    SmallVector<Scalar, 3> elements;
    for (const Value operand : operands) elements.push_back(element(operand, position));
    result.set(position, evaluate_element(*x, elements));
  }
  return result;
}

}  // namespace canter::hlo
