#include "cpu/lowering/views.h"

#include <algorithm>

namespace canter::cpu {

using hlo::Builder;
using hlo::Op;
using hlo::Value;

Dims varying_in_view(Value view, const Dims& varying) {
  if (view.is(Op::kBroadcast)) return pick(view->dimensions(), varying);
  if (view.is(Op::kTranspose)) return pick(inverse_permutation(view->dimensions()), varying);
  if (!view.is(Op::kReshape)) return varying;
  const Dims &from = view.operand(0).sizes(), &to = view.sizes();
  const Dims from_strides = row_major_strides(from), to_strides = row_major_strides(to);
  Dims result;
  for (int64_t d = 0; d < view.rank(); ++d) {
    // A step along `d` leaves an old index alone if it is a whole number of its periods, or never carries into it.
    const auto moves = [&](int64_t old) {
      return from[old] > 1 && to_strides[d] % (from_strides[old] * from[old]) != 0 &&
             from_strides[old] % (to_strides[d] * to[d]) != 0;
    };
    if (to[d] > 1 && std::ranges::any_of(varying, moves)) result.push_back(d);
  }
  return result;
}

Value through_views(Builder& b, Value x, hlo::ValuesView views) {
  for (const Value view : views) {
    hlo::Node node = *view;
    node.shape.type = x.type();
    x = b.add(std::move(node), hlo::Values{x});
  }
  return x;
}

Value spread(Builder& b, Value x, const Dims& from, const Dims& to, const Dims& sizes) {
  Dims order = iota_dims(from.size());
  std::ranges::sort(order, {}, [&](int64_t i) { return from[i]; });
  const Dims kept = pick(x.sizes(), pick(from, order));
  for (const int64_t d : complement(x.rank(), from)) x = b.slice(x, d, 0, 1);
  return b.broadcast(b.reshape(x, kept), sizes, pick(to, order));
}

}  // namespace canter::cpu
