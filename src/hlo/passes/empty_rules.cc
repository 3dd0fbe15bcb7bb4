#include "hlo/passes/rules.h"

namespace canter::hlo {
namespace {

bool is_empty(Value x) { return x.sizes().contains(0); }

Value zeros(Rewriter& rw, const Shape& shape) { return rw.splat(Scalar{shape.type}, shape.dims); }

Values empty_result(Rewriter& rw, Value x) {
  if (x.is(Op::kConstant) || !x->results()[0].dims.contains(0)) return {};
  Values results;
  for (const Shape& shape : x->results()) results.push_back(rw.constant(Tensor(shape)));
  return results;
}

// The result is not empty, but an operand is.
Values empty_operand(Rewriter& rw, Value x) {
  const Values operands = x.operands();
  if (std::ranges::none_of(operands, is_empty)) return {};
  const std::span<const Shape> shapes = x->results();
  Values results;
  switch (x->op) {
    case Op::kConcatenate:
      std::ranges::remove_copy_if(operands, std::back_inserter(results), is_empty);
      return {rw.concatenate(results, x->dimension())};
    case Op::kPad: return {rw.broadcast(operands[1], x.sizes())};
    case Op::kSelectAndScatter: return {rw.broadcast(operands[2], x.sizes())};
    case Op::kDynamicUpdateSlice: return {operands[0]};
    case Op::kReduce:
      for (size_t i = 0; i < shapes.size(); ++i) {
        results.push_back(rw.broadcast(operands[shapes.size() + i], shapes[i].dims));
      }
      return results;
    case Op::kReduceWindow: {
      // Every window holds padding alone, so one window's result serves for all.
      const ValuesView inits = ValuesView(operands).subspan(shapes.size());
      Values windows;
      for (const Value init : inits) windows.push_back(rw.broadcast(init, x->as<Window>().sizes));
      results = rw.reduce(windows, inits, iota_dims(shapes[0].rank()), x->bodies[0]);
      for (Value& result : results) result = rw.broadcast(result, shapes[0].dims);
      return results;
    }
    case Op::kScatter:
    case Op::kGather: {
      const size_t count = shapes.size();
      if (x.is(Op::kGather) && is_empty(operands[0])) return {zeros(rw, x.shape())};
      if (x.is(Op::kScatter) && is_empty(operands[count + 1])) return Values(ValuesView(operands).first(count));
      return {};  // Only the index vectors are empty, so no index is ever read.
    }
    default: return {zeros(rw, x.shape())};  // A dot, convolution or Fourier transform of nothing.
  }
}

constexpr Rule kRules[] = {
    {"empty-result",
     {Family::kLeaf, Family::kElementwise, Family::kView, Family::kMove, Family::kCompute},
     Numerics::kExact,
     empty_result},
    {"empty-operand", {Family::kMove, Family::kCompute}, Numerics::kExact, empty_operand},
};

}  // namespace

std::span<const Rule> empty_rules() { return kRules; }

}  // namespace canter::hlo
