#include "cpu/codegen/accumulation.h"

#include <cmath>

#include "cpu/vir/math.h"
#include "hlo/builder.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Graph;
using hlo::Op;

Graph widened(const Graph& body, const Widening& wide) {
  SmallVector<ElementType, 4> types;
  for (const hlo::NodeId id : body.parameters()) types.push_back(wide(body[id].shape.type));
  return hlo::scalar_body(types, [&](hlo::Builder& b, hlo::ValuesView parameters) {
    std::vector<hlo::Value> copies(body.size());
    const auto copies_of = [&](const hlo::NodeIds& ids) {
      hlo::Values values;
      for (const hlo::NodeId id : ids) values.push_back(copies[id]);
      return values;
    };
    const auto copy = [&](hlo::Node node) {
      const hlo::Values operands = copies_of(node.operands);
      const ElementType own = std::exchange(node.shape.type, wide(node.shape.type));
      if (node.op == Op::kParameter) return parameters[node.position()];
      if (node.op == Op::kConstant) return b.splat(convert(node.as<Tensor>().get(0), wide(own)));
      if (node.op != Op::kBitcast) return b.add(std::move(node), operands);
      return b.convert(b.bitcast(b.convert(operands[0], body[node.operands[0]].shape.type), own), wide(own));
    };
    for (const hlo::NodeId id : body.ids()) copies[id] = copy(body[id]);
    return copies_of(body.roots);
  });
}

// A function of each real part of three numbers.
template <typename Fn>
Element by_parts(Element x, Element y, Element z, const Fn& fn) {
  return {x.type, fn(x.value, y.value, z.value), x.imag ? fn(x.imag, y.imag, z.imag) : vir::Value{}};
}

}  // namespace

Accumulation::Accumulation(const Graph& body, int64_t terms) : body_(body) {
  for (size_t i = 0; i < body.roots.size(); ++i) types_.push_back(body.root(i).type());
  if (terms <= 1 || !hlo::is_rounding_formula(body)) return;
  for (int i = 0; i < body.roots.size(); ++i) {
    const std::optional<Op> op = hlo::commutative_op(body, i);
    if (op && is_compensated(*hlo::scalar_op(*op), types_[i], terms)) compensated_.push_back(i);
  }
  if (const Widening wide(types_, terms); wide.changes_a_type()) {
    widened_ = widened(body, wide);
    for (ElementType& type : types_) type = wide(type);
  }
  for (const int64_t i : compensated_) types_.push_back(body.root(i).type());
}

std::vector<Element> Accumulation::start(NestBuilder& b, std::span<const Element> values) const {
  std::vector<Element> state;
  for (size_t i = 0; i < types_.size(); ++i)
    state.push_back(i < values.size() ? b.elements.convert(values[i], types_[i]) : b.elements.constant({types_[i]}));
  return state;
}

std::vector<Element> Accumulation::step(NestBuilder& b, std::span<const Element> state, std::span<const Element> terms,
                                        bool terms_first) const {
  const size_t count = terms.size();
  std::vector<Element> arguments(2 * count);
  for (size_t i = 0; i < count; ++i) {
    arguments[i + count * terms_first] = state[i];
    arguments[i + count * !terms_first] = b.elements.convert(terms[i], types_[i]);
  }
  std::vector<Element> next = b.call(widened_ ? *widened_ : body_, arguments);
  for (const int64_t i : compensated_) {
    const Element error = state[next.size()];
    if (body_.root(i).is(Op::kMultiply)) {
      const vir::Value lost = b.vir.fma(state[i].value, terms[i].value, next[i].value, vir::Signs::kNegateAddend);
      next.push_back({error.type, b.vir.fma(error.value, terms[i].value, lost)});
    } else {
      const Element lost = by_parts(state[i], terms[i], next[i], std::bind_front(vir::error_of_sum, std::ref(b.vir)));
      next.push_back(b.elements.apply(Op::kAdd, error, lost));
    }
  }
  return next;
}

std::vector<Element> Accumulation::finish(NestBuilder& b, std::span<const Element> state) const {
  std::vector<Element> totals;
  for (size_t i = 0; i < body_.roots.size(); ++i)
    totals.push_back(round_total(b.elements, state[i], body_.root(i).type()));
  for (size_t k = totals.size(); const int64_t i : compensated_) {
    const Element error = state[k++];
    totals[i] = by_parts(totals[i], error, b.elements.apply(Op::kAdd, totals[i], error),
                         [&](vir::Value total, vir::Value lost, vir::Value sum) {
                           return b.vir.select(is_worth_adding(b.vir, lost), sum, total);
                         });
  }
  return totals;
}

Element round_total(Elements& elements, Element total, ElementType type) {
  if (total.type != type) total = elements.convert(total, at_least_f32(type));
  return elements.convert(total, type);
}

vir::Value is_worth_adding(vir::Builder& b, vir::Value error) {
  const vir::Value size = vir::abs(b, error);
  const vir::Value is_finite = b.less(size, b.number(size.type, INFINITY));
  return b.bit_and(is_finite, b.less(b.number(size.type, 0), size));
}

}  // namespace canter::cpu
