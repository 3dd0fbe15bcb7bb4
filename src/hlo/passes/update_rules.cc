// An update costs what it touches only while it can be done in place. These rules keep it so through the selects and
// sums that `vmap` and `grad` put around it.

#include <algorithm>

#include "hlo/match.h"
#include "hlo/passes/rules.h"

namespace canter::hlo {
namespace {

// A pass over a smaller array costs no more than the kernels of an update, and so does one over a few times the update.
constexpr int64_t kMinElements = 256, kMinRatio = 4;

bool is_small_part(Value part, Value whole) {
  return whole.shape().count() >= kMinElements && part.shape().count() <= whole.shape().count() / kMinRatio;
}

bool is_small_update(Value x) {
  if (x.is(Op::kDynamicUpdateSlice)) return is_small_part(x.operand(1), x);
  return x.is(Op::kScatter) && !x->is_tuple && is_small_part(x.operand(2), x);
}

Values starts_of(Value update) {
  const Values operands = update.operands();
  return {operands.begin() + 2, operands.end()};
}

// An index for which a scatter skips the whole window.
std::optional<Scalar> index_outside(Value scatter) {
  const ElementType type = scatter.operand(1).type();
  if (bit_width(type) < 32 || scatter.shape().count() > INT32_MAX || scatter->indexing().index_map.empty())
    return std::nullopt;
  return is_signed(type) ? Scalar::lowest(type) : Scalar::highest(type);
}

// The dimensions of a scatter's indices that stand for those along which `condition` varies, if each has one.
std::optional<Dims> batch_dims_of(Value condition, Value scatter) {
  if (!condition.is(Op::kBroadcast)) return std::nullopt;
  const IndexingDims& dims = scatter->indexing();
  Dims found;
  for (const int64_t d : condition->dimensions()) {
    if (!dims.operand_batching_dims.contains(d)) return std::nullopt;
    found.push_back(dims.indices_batching_dims[std::ranges::find(dims.operand_batching_dims, d) -
                                               dims.operand_batching_dims.begin()]);
  }
  return found;
}

// select(p, update(a, u), a) -> update(a, u where p), for any number of updates in a row.
Values select_of_update(Rewriter& rw, Value x) {
  const Value condition = x.operand(0);
  for (const int side : {1, 2}) {
    const Value original = x.operand(3 - side);
    Values chain;
    Value next = x.operand(side);
    for (; next != original && chain.size() < kSearchBudget && is_small_update(next); next = next.operand(0)) {
      if (next.is(Op::kScatter) && (!index_outside(next) || !batch_dims_of(condition, next))) break;
      chain.push_back(next);
    }
    // If something else needs the updated array, the select is one more pass and not one more copy.
    if (next != original || chain.empty() || !rw.has_one_use(chain[0])) continue;

    const auto choose = [&](Value where, Value changed, Value kept) {
      return side == 1 ? rw.select(where, changed, kept) : rw.select(where, kept, changed);
    };
    Value result = original;
    for (size_t i = chain.size(); i-- > 0;) {
      Values operands = chain[i].operands();
      const Dims& sizes = operands[1].sizes();
      if (chain[i].is(Op::kScatter)) {
        const Value where = rw.broadcast(condition.operand(0), sizes, *batch_dims_of(condition, chain[i]));
        operands[1] = choose(where, operands[1], rw.splat(*index_outside(chain[i]), sizes));
      } else {
        const Value where = rw.dynamic_slice(condition, starts_of(chain[i]), sizes);
        operands[1] = choose(where, operands[1], rw.dynamic_slice(result, starts_of(chain[i]), sizes));
      }
      operands[0] = result;
      result = rw.add(*chain[i], operands);
    }
    return {result};
  }
  return {};
}

bool is_zeros(Value x) { return splat_value(x) == Scalar{x.type()}; }

// Whether an array is zeros with a few small updates, as the gradient of a lookup is.
bool is_sparse(Value x, int& budget) {
  if (is_zeros(x)) return true;
  if (--budget < 0) return false;
  switch (x->op) {
    case Op::kReshape: return is_sparse(x.operand(0), budget);
    case Op::kAdd: return is_sparse(x.operand(0), budget) && is_sparse(x.operand(1), budget);
    case Op::kDynamicUpdateSlice: return is_small_update(x) && is_zeros(x.operand(0));
    case Op::kScatter:
      return is_small_update(x) && commutative_op(x->bodies[0]) == Op::kAdd && is_sparse(x.operand(0), budget);
    case Op::kPad: {
      const auto& [low, high, interior] = x->as<Padding>();
      return is_small_part(x.operand(0), x) && is_zeros(x.operand(1)) && std::ranges::max(interior) == 0 &&
             std::min(std::ranges::min(low), std::ranges::min(high)) >= 0;
    }
    default: return false;
  }
}

// total + sparse, as updates of `total`.
Value add_sparse(Builder& b, Value total, Value sparse) {
  if (is_zeros(sparse)) return total;
  const Value first = sparse.operand(0);
  switch (sparse->op) {
    case Op::kReshape: return b.reshape(add_sparse(b, b.reshape(total, first.sizes()), first), total.sizes());
    case Op::kAdd: return add_sparse(b, add_sparse(b, total, first), sparse.operand(1));
    case Op::kScatter: return b.add(*sparse, Values{add_sparse(b, total, first), sparse.operand(1), sparse.operand(2)});
    default: break;
  }
  Values starts;
  if (sparse.is(Op::kPad)) {
    for (const int64_t low : sparse->as<Padding>().low)
      starts.push_back(b.splat(Scalar::from_int(ElementType::kI64, low)));
  } else {
    starts = starts_of(sparse);
  }
  const Value part = sparse.is(Op::kPad) ? first : sparse.operand(1);
  return b.dynamic_update_slice(total, b.binary(Op::kAdd, b.dynamic_slice(total, starts, part.sizes()), part), starts);
}

// Whether `term` is a result of a conditional that is sparse in every branch, and `total` can be passed to that.
bool is_sparse_by_branch(Value term, Value total, const std::vector<uint32_t>& uses, int& budget) {
  if (!term.is(Op::kElement) || !term.operand(0).is(Op::kConditional) || uses[term.id()] != 1) return false;
  return total.id() < term.operand(0).id() &&
         std::ranges::all_of(
             term.operand(0)->bodies,
             [&](const Graph& branch) { return is_sparse(branch.root(term->position()), budget); });
}

bool writes_no_minus_zero(Value update, NodeId state, int& budget);

// Whether no element is -0, if none of `state` is. A sum is -0 only if all its terms are.
bool lacks_minus_zero(Value x, NodeId state, int& budget) {
  if (x.id() == state || is_integer(x.type()) || is_zeros(x)) return true;
  if (--budget < 0) return false;
  const auto lacks = [&](int i) { return lacks_minus_zero(x.operand(i), state, budget); };
  switch (x->op) {
    case Op::kReshape:
    case Op::kDynamicSlice: return lacks(0);
    case Op::kAdd: return lacks(0) || lacks(1);
    case Op::kSelect: return lacks(1) && lacks(2);
    default: return is_small_update(x) && writes_no_minus_zero(x, state, budget) && lacks(0);
  }
}

bool writes_no_minus_zero(Value update, NodeId state, int& budget) {
  if (update.is(Op::kDynamicUpdateSlice)) return lacks_minus_zero(update.operand(1), state, budget);
  const Graph& body = update->bodies[0];
  if (is_integer(update.type()) || commutative_op(body) == Op::kAdd) return true;
  return body.roots[0] == body.parameters()[1] && lacks_minus_zero(update.operand(2), state, budget);
}

struct SparseSum {
  NodeId sum;
  int sparse_side;
};

// The sums that lie between a part of a loop's state and its next value, the last first. There are none unless all else
// on that way is a small update, which writes no -0 that a sum would have turned into 0.
std::vector<SparseSum> sparse_sums(const Graph& step, size_t i, const std::vector<uint32_t>& uses) {
  std::vector<SparseSum> sums;
  int budget = 4 * kSearchBudget;
  for (Value x = step.root(i); x.id() != step.parameters()[i];) {
    int side = 1;
    if (x.is(Op::kAdd)) {
      const auto fits = [&](int s) {
        return is_sparse(x.operand(s), budget) || is_sparse_by_branch(x.operand(s), x.operand(1 - s), uses, budget);
      };
      side = fits(1) ? 1 : 0;
      if (side == 0 && !fits(0)) return {};
      sums.push_back({x.id(), side});
    } else if (!x.is(Op::kReshape) && !(is_small_update(x) && writes_no_minus_zero(x, step.parameters()[i], budget))) {
      return {};
    }
    if (--budget < 0) return {};
    x = x.operand(1 - side);
  }
  return sums;
}

void update_in_branches(Graph& step, Value term, Value total) {
  Node& conditional = step[term->operands[0]];
  conditional.operands.push_back(total.id());
  for (Graph& branch : conditional.bodies) {
    Builder b(branch, term->span);
    const Value passed = b.parameter(total.shape());
    branch.roots[term->position()] = add_sparse(b, passed, branch.root(term->position())).id();
    branch.sweep();
  }
}

// state + sparse -> updates of the state, in a loop. Adding the zeros does nothing but turn -0 into 0, so that is done
// only once. A state that may start with -0 takes its first step as written, which may read it.
Values sum_as_updates(Rewriter& rw, Value x) {
  const Graph& original = x->bodies[1];
  std::vector<uint32_t> uses;
  std::optional<Node> loop;
  Values state = x.operands();
  std::vector<size_t> signed_parts;
  for (size_t i = 0; i < state.size(); ++i) {
    if (state[i].shape().count() < kMinElements || is_invariant(original, i)) continue;
    const bool may_have_minus_zero = !is_integer(state[i].type()) && !is_zeros(state[i]);
    if (may_have_minus_zero && trip_count(x).value_or(0) < 2) continue;
    if (uses.empty()) uses = count_uses(original);
    std::vector<SparseSum> sums = sparse_sums(original, i, uses);
    if (sums.empty()) continue;
    if (!loop) loop = *x;
    Graph& step = loop->bodies[1];
    for (; !sums.empty(); sums.pop_back()) {
      const Value sum(step, sums.back().sum);
      const Value term = sum.operand(sums.back().sparse_side), total = sum.operand(1 - sums.back().sparse_side);
      Builder b(step, sum->span);
      if (term.is(Op::kElement)) update_in_branches(step, term, total);
      step.replace(sum.id(), (term.is(Op::kElement) ? term : add_sparse(b, total, term)).id());
    }
    if (may_have_minus_zero) signed_parts.push_back(i);
  }
  if (!loop) return {};
  loop->bodies[1].sweep();
  if (!signed_parts.empty()) state = rw.inline_graph(x->bodies[1], state);
  for (const size_t i : signed_parts)
    state[i] = rw.binary(Op::kAdd, state[i], rw.splat(Scalar{state[i].type()}, state[i].sizes()));
  return rw.results(rw.add(*std::move(loop), state));
}

constexpr Rule kRules[] = {
    {"select-of-update", {Op::kSelect}, Numerics::kExact, select_of_update},
    {"sum-as-updates", {Op::kWhile}, Numerics::kRounds, sum_as_updates},
};

}  // namespace

std::span<const Rule> update_rules() { return kRules; }

}  // namespace canter::hlo
