#include "api/staged_function.h"

#include <unordered_set>

#include "runtime/allocator.h"
#include "stablehlo/tuples.h"

namespace canter::api {
namespace {

using stablehlo::Function;
using stablehlo::Op;
using stablehlo::Region;
using stablehlo::Value;
using stablehlo::ValuesView;
using enum stablehlo::OpKind;
using Tensors = std::vector<Tensor>;

// Of calls and regions, which are nested calls here too.
constexpr int kMaxDepth = 200;

bool is_control_flow(const Op& op) {
  return op.kind() == kWhile || op.kind() == kIf || op.kind() == kCase || op.kind() == kCall || op.kind() == kComposite;
}

// The arrays of one call of a function.
class Frame {
 public:
  explicit Frame(Function function) : function(function), arrays_(function.value_count()) {}

  void define(ValuesView values, Arguments arrays) {
    for (const Value value : values) {
      const stablehlo::Type type = value.type();
      const size_t count = type.is_tuple() ? tuple_leaves(type.members()).size() : 1;
      arrays_[value.id()].assign(arrays.begin(), arrays.begin() + static_cast<ptrdiff_t>(count));
      arrays = arrays.subspan(count);
    }
  }

  Tensors look_up(ValuesView values) const {
    Tensors found;
    for (const Value value : values) found.insert(found.end(), arrays_[value.id()].begin(), arrays_[value.id()].end());
    return found;
  }

  void release(ValuesView values) {
    for (const Value value : values) arrays_[value.id()].clear();
  }

  const Function function;

 private:
  std::vector<Tensors> arrays_;  // By value id.
};

}  // namespace

// A stage, and then the op `end` if the stage is empty or that op ends the region.
struct StagedFunction::Step {
  Step(Compiler& compiler, stablehlo::Stage cut, const Op& end)
      : stage(std::move(cut)), code(compiler, *stage.module, stage.entry, /*is_stage=*/true), end(end) {}

  const stablehlo::Stage stage;
  Specializer code;
  const Op& end;
};

class StagedFunction::Run {
 public:
  Run(StagedFunction& owner, const RunOptions& options) : owner_(owner), options_(options), watch_(options.poll) {
    options_.places = {};  // They are for the results of the whole function.
  }

  Result<Tensors> call(Function function, Arguments arguments) {
    Frame frame(function);
    return run_region(frame, function.body(), arguments);
  }

 private:
  Result<Tensors> run_region(Frame& frame, const Region& region, Arguments arguments) {
    if (depth_ == kMaxDepth)
      return error("calls and regions nest more than {} deep; is a function recursive?", kMaxDepth);
    ++depth_;
    frame.define(region.arguments(), arguments);
    for (const Op* op = &region.front();;) {
      CANTER_TRY(watch_.check());
      CANTER_ASSIGN(const Op* const end, run_stage(frame, *op));
      if (end == &region.back()) break;
      if (std::exchange(op, end) != end) continue;
      const Result<Tensors> results = carry_out(frame, *op);
      if (!results.ok()) return results.status().at(op->span());
      frame.define(op->results(), *results);
      op = op->next();
    }
    --depth_;
    return frame.look_up(region.returned());
  }

  // Gives the op before which the stage ends.
  Result<const Op*> run_stage(Frame& frame, const Op& begin) {
    CANTER_ASSIGN(SharedStep step, owner_.step_at(frame.function, begin));
    for (;;) {
      const stablehlo::Stage& stage = step->stage;
      if (&step->end == &begin && stage.outputs.empty()) return &begin;
      const Tensors inputs = frame.look_up(stage.inputs);
      const Op* undecided = nullptr;
      const Result<SharedSpecialization> version = step->code.specialize(inputs, &undecided);
      if (version.ok()) {
        frame.release(stage.last_used);
        CANTER_ASSIGN(const Tensors outputs, (*version)->run(inputs, options_));
        frame.define(stage.outputs, outputs);
        return &step->end;
      }
      const auto origin = stage.origins.find(undecided);
      if (origin == stage.origins.end() || (origin->second == &begin && !is_control_flow(begin)))
        return version.status();
      CANTER_ASSIGN(step, owner_.shorten(frame.function, begin, *origin->second));
    }
  }

  Result<Tensors> carry_out(Frame& frame, const Op& op) {
    Tensors in = frame.look_up(op.operands());
    switch (op.kind()) {
      case kIf: return run_region(frame, op.region(in[0].get(0).to_int() ? 0 : 1), {});
      case kCase:
        return run_region(frame, op.region(std::min<size_t>(in[0].get(0).to_int(), op.region_count() - 1)), {});
      case kWhile:
        for (;;) {
          CANTER_ASSIGN(const Tensors verdict, run_region(frame, op.region(0), in));
          if (!verdict[0].get(0).to_int()) return in;
          CANTER_ASSIGN(in, run_region(frame, op.region(1), in));
        }
      // Lowering has entered the callee, so it has a body.
      default: return call(owner_.module_.find_function(op.text(op.kind() == kCall ? "callee" : "decomposition")), in);
    }
  }

  StagedFunction& owner_;
  RunOptions options_;
  Watch watch_;
  int depth_ = 0;
};

Result<StagedFunction::SharedStep> StagedFunction::step_at(Function function, const Op& begin) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = steps_.find(&begin); known != steps_.end()) return known->second;
  }
  return shorten(function, begin, begin.parent()->back());
}

Result<StagedFunction::SharedStep> StagedFunction::shorten(Function function, const Op& begin, const Op& end) {
  const std::lock_guard lock(mutex_);
  const stablehlo::StageCutter& cutter = cutters_.try_emplace(&function.op(), module_, function).first->second;
  CANTER_ASSIGN(stablehlo::Stage stage, cutter.cut(begin, end, &end == &begin || !end.next()));
  return steps_[&begin] = std::make_shared<Step>(compiler_, std::move(stage), end);
}

Result<Tensors> StagedFunction::run(Arguments arguments, const RunOptions& options) {
  CANTER_ASSIGN(Tensors results, Run(*this, options).call(entry_, arguments));
  // A stage does not copy what it only hands on, and the caller must own each result by itself.
  std::unordered_set<const std::byte*> taken;
  for (const Tensor& argument : arguments) taken.insert(argument.data());
  for (Tensor& result : results) {
    if (!result.data() || taken.insert(result.data()).second) continue;
    CANTER_ASSIGN(result, runtime::copy_of(result));
  }
  return results;
}

}  // namespace canter::api
