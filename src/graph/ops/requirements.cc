// The members of Call that check operands. StableHLO clamps or drops an index that is out of range, where ONNX, NumPy
// and PyTorch fail.
#include "graph/ops/call.h"
#include "graph/order.h"

namespace canter::graph {
namespace {

using enum Direction;

Size holds(Size a, Direction direction, Size b) {
  switch (direction) {
    case kEq: return is_equal(a, b);
    case kNe: return 1 - is_equal(a, b);
    case kLt: return is_less(a, b);
    case kGt: return is_less(b, a);
    case kGe: return 1 - is_less(a, b);
    case kLe: return 1 - is_less(b, a);
  }
  unreachable("a direction has no case");
}

[[noreturn]] void refuse_with(std::string message, Size a, Size b) {
  for (const auto& [mark, size] : {std::pair("{0}", a), std::pair("{1}", b)}) {
    const size_t at = message.find(mark);
    if (at != std::string::npos) message.replace(at, 3, size.is_static() ? std::to_string(size.value()) : "a size");
  }
  refuse("{}", message);
}

// The least and the greatest of some integers, of which there is at least one.
std::pair<int64_t, int64_t> extremes(const Tensor& numbers) {
  int64_t least = INT64_MAX, most = INT64_MIN;
  for (int64_t i = 0, count = numbers.count(); i < count; ++i) {
    least = std::min(least, numbers.get(i).to_int());
    most = std::max(most, numbers.get(i).to_int());
  }
  return {least, most};
}

}  // namespace

void Call::require_size(Size a, Direction direction, Size b, std::string_view message) const {
  const Size verdict = holds(a, direction, b);
  if (verdict == 0) refuse_with(std::string(message), a, b);
  emitter().require_of_shapes(verdict, fmt::format("{}: {}", title(node_), message), Sizes{a, b});
}

void Call::require_within(Expr values, Size least, Size most, std::string_view what) const {
  if (!is_integer(values.type())) refuse("the {} must be an integer, not {}", what, name(values.type()));
  if (product(values.sizes()) == 0) return;
  const std::string too_low = fmt::format("the {} {{0}} is out of range: the least is {{1}}", what);
  const std::string too_high = fmt::format("the {} {{0}} is out of range: the greatest is {{1}}", what);
  const auto require = [&](Expr extreme, Direction direction, Size bound, const std::string& message) {
    emitter().require(extreme, direction, emitter().scalar(bound), fmt::format("{}: {}", title(node_), message));
  };
  // An unsigned index that wraps here is far out of range.
  if (is_unsigned(values.type())) least = max(least, 0);
  if (values.contents()) {
    const auto [low, high] = extremes(*values.contents());
    // Not as a requirement of shapes, which would fail in a branch that is never taken.
    for (const auto& [value, direction, bound, message] :
         {std::tuple(low, kGe, least, too_low), std::tuple(high, kLe, most, too_high)}) {
      const Size verdict = holds(value, direction, bound);
      if (verdict == 0) refuse_with(message, value, bound);
      if (verdict != 1) require(emitter().scalar(value), direction, bound, message);
    }
    return;
  }
  const Expr wide = values.to(ElementType::kI64);
  const auto extreme = [&](OpKind kind) { return wide.rank() == 0 ? wide : wide.reduce(kind, iota_dims(wide.rank())); };
  require(extreme(OpKind::kMinimum), kGe, least, too_low);
  require(extreme(OpKind::kMaximum), kLe, most, too_high);
}

Expr Call::checked_indices(Expr indices, Size size) const {
  if (!is_integer(indices.type())) refuse("indices must be integers, not {}", name(indices.type()));
  require_within(indices, -size, size - 1, "index");
  return from_end(indices, size);
}

}  // namespace canter::graph
