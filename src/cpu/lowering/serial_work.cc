#include "cpu/lowering/serial_work.h"

#include <unordered_map>

#include "hlo/evaluate.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;
using hlo::Values;

// A first pass reduces each part of a line. The running total of a part then starts from the total of those before it.
Values split_running_total(hlo::Builder& b, Value x) {
  // A shorter line takes under 0.2 ms. Threads can share more lines as they are.
  constexpr int64_t kMinLength = 1 << 18, kMaxLines = 4, kMinParts = 8, kMaxParts = 64;
  if (x->is_tuple || x.shape().count() < kMinLength) return {};
  const std::optional<RunningTotal> how = hlo::running_total_of(x);
  const std::optional<Op> op = hlo::commutative_op(x->bodies[0]);
  const std::optional<Scalar> start = hlo::splat_value(x.operand(1));
  if (!how || !op || !start || *op == Op::kMultiply || x.type() != at_least_f32(x.type())) return {};
  const std::optional<Scalar> identity = hlo::identity_of(*op, x.type());
  // Each part brings the initial value in again.
  if (!identity || hlo::evaluate_body(x->bodies[0], std::array{*start, *start}) != std::vector{*start}) return {};
  const int64_t length = x.sizes()[how->dimension], lines = x.shape().count() / length;
  if (length < kMinLength || lines > kMaxLines || product(DimsView(x.sizes()).first(how->dimension)) != lines)
    return {};

  int64_t parts = kMaxParts;
  while (parts >= kMinParts && length % parts != 0) --parts;
  if (parts < kMinParts) parts = kMaxParts;
  const int64_t each = ceil_div(length, parts);
  const Value terms = b.reshape(b.pad(b.reshape(x.operand(0), Dims{lines, length}), b.splat(*identity),
                                      {Dims(2), {0, parts * each - length}, Dims(2)}),
                                Dims{lines, parts, each});
  const auto totals = [&](Value input, Scalar init) {
    const Dims ones(input.rank(), 1), zeros(input.rank());
    Window window{ones, ones, zeros, zeros, ones, ones};
    window.sizes.back() = input.sizes().back();
    (how->backward ? window.pad_high : window.pad_low).back() = window.sizes.back() - 1;
    return b.reduce_window(Values{input}, Values{b.splat(init)}, std::move(window),
                           hlo::binary_body(*op, init.type))[0];
  };

  const ElementType wide = *op == Op::kAdd ? accumulator_type(x.type(), length) : x.type();
  const Scalar nothing = *hlo::identity_of(*op, wide);
  const int64_t shift = how->backward ? -1 : 1;
  const Value before = b.pad(totals(b.reduce(b.convert(terms, wide), nothing, {2}, *op), nothing), b.splat(nothing),
                             {{0, shift}, {0, -shift}, Dims(2)});
  const Value place = b.iota({each > INT32_MAX ? ElementType::kI64 : ElementType::kI32, terms.sizes()}, 2);
  const Value is_first =
      b.compare(Direction::kEq, place, b.splat_like(place, how->backward ? static_cast<double>(each - 1) : 0));
  const Value carried = b.binary(*op, b.broadcast(b.convert(before, x.type()), terms.sizes(), Dims{0, 1}), terms);
  const Value all = b.reshape(totals(b.select(is_first, carried, terms), *start), Dims{lines, parts * each});
  return {b.reshape(b.slice(all, 1, 0, length), x.sizes())};
}

Values split(hlo::Builder& b, Value x) {
  switch (x->op) {
    case Op::kReduceWindow: return split_running_total(b, x);
    case Op::kScatter: return scatter_into_copies(b, x);
    case Op::kWhile: return split_batched_loop(b, x);
    default: return {};
  }
}

}  // namespace

void split_serial_work(hlo::Graph& graph) {
  const hlo::NodeId size = graph.size();
  std::unordered_map<hlo::NodeId, Values> tuples;
  for (const hlo::NodeId id : graph.ids()) {
    const hlo::Node& node = graph[id];
    if (node.op == Op::kElement) {
      const auto found = tuples.find(node.operands[0]);
      if (found != tuples.end()) graph.replace(id, found->second[node.position()].id());
      continue;
    }
    hlo::Builder b(graph, node.span);
    Values results = split(b, graph.value(id));
    if (results.empty()) continue;
    if (node.is_tuple) {
      tuples.emplace(id, std::move(results));
    } else {
      graph.replace(id, results[0].id());
    }
  }
  if (graph.size() != size) graph.sweep();
}

}  // namespace canter::cpu
