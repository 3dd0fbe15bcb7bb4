// A while loop over a few numbers, as one function: every element is a value of its own.
#include "cpu/codegen/nests.h"
#include "cpu/machine/cost.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Family;
using hlo::Graph;
using hlo::NodeId;
using hlo::Op;
using hlo::Value;

// A step of more scalar code than this is slower than the dozen vectorized kernels that it would replace.
constexpr Cost kMaxStepCost = 12 * cost::kKernelStart;

bool is_small(const Shape& shape) { return shape.count() <= kMaxScalarElements; }

// Whether a large part of the state changes by one small update a step, and so can stay in memory.
bool is_updated_in_place(const Graph& step, size_t i, const std::vector<uint32_t>& uses) {
  const Value root = step.root(i);
  return root.is(Op::kDynamicUpdateSlice) && uses[root.id()] == 1 && root.operand(0).id() == step.parameters()[i] &&
         is_small(root.operand(1).shape());
}

// The number of scalar ops in a body, or nothing if it cannot be scalar code. It may only read parts of large arrays.
std::optional<int64_t> scalar_work(const Graph& body) {
  int64_t work = 0;
  for (NodeId id = 0; id < body.size(); ++id) {
    const Value x = body.value(id);
    const Family kind = family(x->op);
    if (x->is_tuple || x.shape().bytes() == 0) return std::nullopt;
    if (x.is(Op::kReduce)) {
      if (!is_small(x.operand(0).shape()) || !scalar_work(x->bodies[0])) return std::nullopt;
      work += x.operand(0).shape().count();
    } else if (!is_per_element(x->op)) {
      return std::nullopt;
    } else if (is_small(x.shape())) {
      work += kind == Family::kElementwise || kind == Family::kMove ? x.shape().count() : 1;
    } else if (kind == Family::kLeaf || kind == Family::kView ||
               (x.is(Op::kDynamicUpdateSlice) && body.roots.contains(id))) {
      ++work;
    } else {
      return std::nullopt;
    }
  }
  return work;
}

}  // namespace

bool is_small_loop(Value loop) {
  const Graph& step = loop->bodies[1];
  const auto test_work = scalar_work(loop->bodies[0]);
  const auto step_work = scalar_work(step);
  if (!test_work || !step_work || cost::kSimple * static_cast<double>(*test_work + *step_work) > kMaxStepCost)
    return false;
  const std::vector<uint32_t> uses = count_uses(step);
  for (size_t i = 0; i < step.roots.size(); ++i) {
    if (!is_small(loop->tuple[i]) && !is_invariant(step, i) && !is_updated_in_place(step, i, uses)) return false;
  }
  return true;
}

int64_t steps_per_call(Value loop) {
  const int64_t ops = 1 + scalar_work(loop->bodies[0]).value_or(0) + scalar_work(loop->bodies[1]).value_or(0);
  return static_cast<int64_t>(cost::kBetweenStopChecks / cost::kSimple) / ops;
}

Result<BoundNest> small_loop_nest(const NestContext& context, Value loop) {
  const Graph& test = loop->bodies[0];
  const Graph& step = loop->bodies[1];
  const std::vector<Shape>& shapes = loop->tuple;
  return build_nest(context, shapes.size(), [&](NestBuilder& b) {
    b.add_loop(Nest::Loop::Kind::kBreaking, steps_per_call(loop));
    // Calls `visit` for each element that is carried in a register.
    const auto for_each_carried = [&](const auto& visit) {
      for (int i = 0; i < shapes.size(); ++i) {
        if (is_invariant(step, i) || !is_small(shapes[i])) continue;
        for (int64_t k = 0; k < shapes[i].count(); ++k) visit(i, b.flat_place(k));
      }
    };
    std::vector<Element> values;
    for_each_carried([&](int i, const auto& at) { values.push_back(b.read(i, shapes[i], at)); });
    Accumulators state(b, values);

    NestBuilder::Scope testing{.uses = count_uses(test)};
    for (int i = 0; i < shapes.size(); ++i)
      testing.parameters.push_back({.buffer = i, .is_written = !is_invariant(step, i)});
    auto carried = state.current().begin();
    for_each_carried([&](int i, const auto&) {
      testing.parameters[i].buffer = -1;
      testing.parameters[i].elements.push_back(*carried++);
    });
    NestBuilder::Scope stepping{testing.parameters, count_uses(step)};
    b.enter(&testing);
    b.vir.emit({.op = vir::Op::kBreakUnless, .in = {b.get_scalar(test.root(0)).value.id}});

    b.enter(&stepping);
    values.clear();
    for_each_carried([&](int i, const auto& at) { values.push_back(b.get(step.root(i), at)); });
    // Every read of the old state comes before the first write.
    std::vector<std::tuple<int, NestBuilder::Place, Element>> writes;
    for (int i = 0; i < shapes.size(); ++i) {
      if (is_invariant(step, i) || is_small(shapes[i])) continue;
      const Value update = step.root(i).operand(1);
      const Index start = b.slice_start(step.root(i), 2, update.sizes());
      Dims within(update.rank());
      for (int64_t k = 0; k < update.shape().count(); ++k, next_index(within, update.sizes())) {
        Index index = start;
        for (int d = 0; d < update.rank(); ++d) index[d].constant += within[d];
        writes.emplace_back(i, b.place(shapes[i].dims, index), b.get(update, b.flat_place(k)));
      }
    }
    for (const auto& [i, at, value] : writes) b.write(i, shapes[i], at, value);
    state.assign(values);

    values = state.totals();
    auto total = values.begin();
    for_each_carried([&](int i, const auto& at) { b.write(i, shapes[i], at, *total++); });
  });
}

}  // namespace canter::cpu
