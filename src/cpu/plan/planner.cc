#include "cpu/plan/planner.h"

#include "cpu/plan/chains.h"
#include "cpu/plan/details.h"
#include "cpu/plan/library_steps.h"
#include "cpu/plan/masks.h"
#include "cpu/plan/runs.h"
#include "cpu/plan/tile_layout.h"
#include "cpu/plan/weight_packs.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// A loop whose count is unknown is taken to make this many steps, and a kernel that runs so often counts as repeated.
constexpr int64_t kManyRuns = 16;
// A larger right operand that is stored narrow is not kept widened for a loop, which would undo the saving of memory.
constexpr int64_t kMaxWidenedBytes = 1 << 20;

// What the graphs of one program share while they are planned.
struct Context {
  const PlanOptions& options;
  CodeBuilder& code;
  Program& program;
  WeightPacks* packs = nullptr;  // None in the prelude.
};

struct GraphPlan {
  Steps prelude;  // For a loop's step: to be run once before the loop.
  Block block;
  SmallVector<Ref, 4> roots;   // Where the roots are afterwards.
  BufferId arena = kNoBuffer;  // The caller places it.
};

Result<GraphPlan> plan_graph(const hlo::Graph& graph, const Interface& interface, const Context& context);

Ref advanced(Ref ref, const Strided& view) {
  return {ref.buffer, ref.offset + view.offset * byte_width(view.base.type())};
}

// The argument of a conditional that some branch returns as `result`, as it is or updated.
std::optional<int> argument_behind(Value conditional, size_t result) {
  for (const hlo::Graph& branch : conditional->bodies) {
    Value x = branch.value(branch.roots[result]);
    while (!x.is(Op::kParameter)) {
      const size_t part = x.is(Op::kElement) ? x->position() : 0;
      if (x.is(Op::kElement)) x = x.operand(0);
      if (x.is(Op::kWhile) || x.is(Op::kScatter) || x.is(Op::kDynamicUpdateSlice) || x.is(Op::kReshape)) {
        x = x.operand(part);
      } else if (const auto inner = x.is(Op::kConditional) ? argument_behind(x, part) : std::nullopt) {
        x = x.operand(*inner + 1);
      } else {
        break;
      }
    }
    if (x.is(Op::kParameter)) return x->position();
  }
  return std::nullopt;
}

// How often a task reads each array.
std::unordered_map<ArrayId, int> count_reads(const Task& task) {
  std::unordered_map<ArrayId, int> reads;
  for (const Location input : task.inputs) ++reads[input.array];
  for (const Location input : task.starts_as) ++reads[input.array];
  return reads;
}

// The same results for a later step of one update, which finds them in their own buffers.
Operands updated_again(Operands results) {
  for (Operand& result : results) {
    if (result.updates != kNoBuffer) result.updates = result.at.buffer;
  }
  return results;
}

// Makes the steps of one graph, a group of tasks at a time.
class Planner {
 public:
  Planner(TaskList list, const Interface& interface, const Context& context)
      : list_(std::move(list)),
        machine_(context.code.machine()),
        groups_(form_groups(list_, machine_)),
        context_(context),
        buffers_(list_, groups_, interface, context.program),
        runs_(interface.runs) {}

  Result<GraphPlan> run(const hlo::Graph& graph) && {
    std::optional<Describer> describer;
    if (context_.options.describes) describer.emplace(graph, list_, buffers_, machine_);
    steps().reserve(groups_.size());
    for (int time = 0; const Group& group : groups_) {
      buffers_.set_time(time++);
      if (describer) details_ = std::make_shared<const Details>(describer->describe(group));
      switch (group.kind) {
        case Group::Kind::kAlone: CANTER_TRY(add_task(list_.tasks[group.tasks[0]])); break;
        case Group::Kind::kTiled: add_tiled(group); break;
        case Group::Kind::kEpilogue: add_with_epilogue(group); break;
      }
    }
    for (const Location root : list_.roots) plan_.roots.push_back(buffers_.ref(root));
    buffers_.deliver_roots(plan_.block);
    plan_.arena = buffers_.pack_temporaries(context_.options.keeps_temporaries_apart);
    return std::move(plan_);
  }

 private:
  Steps& steps() { return plan_.block.steps; }

  template <typename Action>
  Step step(Value x, Action action, Operands operands = {}) const {
    return {std::move(action), std::move(operands), origin_of(x), details_};
  }

  // A group goes by its first matmul or convolution, or else by its last node.
  Value leader(const Group& group) const {
    for (const uint32_t i : group.tasks) {
      if (list_.tasks[i].matmul || list_.tasks[i].node.is(Op::kConvolution)) return list_.tasks[i].node;
    }
    return list_.tasks[group.tasks.back()].node;
  }

  Kernel compile(BoundNest& bound, Cut cut = {}) const {
    cut.is_repeated = runs_ >= kManyRuns;
    return context_.code.add(std::move(bound.nest), cut);
  }

  void append_reads(std::span<const Location> inputs, Operands& operands) {
    for (const Location input : inputs) operands.push_back(reading(buffers_.ref(input)));
  }

  // Of a task that updates nothing, and whose outputs have their memory.
  Operands operands_of(const Task& task) {
    Operands all;
    for (const ArrayId output : task.outputs) all.push_back(writing(buffers_.ref({output})));
    append_reads(task.inputs, all);
    return all;
  }

  // Gives the results of an update. It works in place if it is the last and only reader of what it updates, and on a
  // copy otherwise.
  Operands start_update(const Task& task) {
    auto readers = count_reads(task);
    const auto temporaries = std::span(task.outputs).subspan(task.starts_as.size());
    for (const ArrayId temporary : temporaries) buffers_.allocate(temporary);
    Operands results;
    for (size_t i = 0; i < task.starts_as.size(); ++i) {
      const ArrayId output = task.outputs[i];
      const Location start = task.starts_as[i];
      if (output == kNoArray) {
        results.push_back(reading(buffers_.ref(start)));
        continue;
      }
      const bool in_place = readers[start.array] == 1 && buffers_.try_take_over(output, start, true);
      if (!in_place) buffers_.allocate(output);
      const Ref result = buffers_.ref({output}), old = buffers_.ref(start);
      if (!in_place) steps().push_back(copy_step(result, old, list_.arrays[output].bytes));
      results.push_back({.at = result, .is_written = true, .updates = in_place ? old.buffer : result.buffer});
    }
    for (const ArrayId temporary : temporaries) results.push_back(writing(buffers_.ref({temporary})));
    return results;
  }

  // `in_use` is what other tasks of the group read at the same time.
  Ref place_output(const Task& task, size_t i, std::span<const Location> in_use = {}) {
    const Location output{task.outputs[i]};
    // A result that stays in donated memory needs none of its own.
    for (const bool donated : {true, false}) {
      for (const Location input : task.inputs) {
        if (std::ranges::count(in_use, input.array, &Location::array)) continue;
        if (!buffers_.dies_now(input.array) || buffers_.is_donated(input.array) != donated) continue;
        if (may_overwrite(list_, task, i, input.array) && buffers_.try_take_over(output.array, input, false))
          return buffers_.ref(output);
      }
    }
    buffers_.allocate(output.array);
    return buffers_.ref(output);
  }

  Status add_task(Task& task) {
    if (task.node.is(Op::kConditional)) return add_branch(task);
    Operands results;
    if (!task.starts_as.empty()) {
      results = start_update(task);
    } else {
      for (size_t i = 0; i < task.outputs.size(); ++i) results.push_back(writing(place_output(task, i)));
    }
    if (task.node.is(Op::kWhile) && task.nests.empty()) return add_loop(task, results);
    if (task.nests.empty() || task.node.is(Op::kSort)) return add_library_task(task);
    add_kernels(task, results, steps());
    return {};
  }

  void add_kernels(Task& task, Operands results, Steps& to) {
    std::span<const Location> rest = task.inputs;
    for (BoundNest& bound : task.nests) {
      Operands operands = std::exchange(results, updated_again(results));
      append_reads(rest.first(bound.inputs.size()), operands);
      rest = rest.subspan(bound.inputs.size());
      to.push_back(step(task.node, RunKernel{compile(bound)}, std::move(operands)));
    }
  }

  Status add_library_task(Task& task) {
    const Value x = task.node;
    const auto add = [&](auto action) {
      steps().push_back(step(x, std::move(action), operands_of(task)));
      return Status();
    };
    std::vector<bool> wanted;
    for (const ArrayId output : task.outputs) wanted.push_back(buffers_.is_read(output));
    switch (x->op) {
      case Op::kAfterAll: return {};
      case Op::kDot:
        if (!task.matmul) break;
        [[fallthrough]];
      case Op::kConvolution: steps().push_back(matrix_step(task)); return {};
      case Op::kSort:
        return add(sort_action(x, machine_.isa, wanted,
                               task.nests.empty() ? std::nullopt : std::optional(compile(task.nests[0]))));
      case Op::kCustomCall: {
        if (const auto library = custom_call_action(x, machine_.isa, wanted, context_.options.quantizes_activations))
          return add(*library);
        CANTER_ASSIGN(HostCall call, host_call(x));
        return add(std::move(call));
      }
      case Op::kPartitionId: return add(DeviceNumber{});
      default: break;
    }
    if (!is_collective(x->op)) return add(library_action(x, machine_.isa, context_.options.exact));
    CANTER_ASSIGN(Collective collective, collective_action(x, context_.code));
    return add(std::move(collective));
  }

  Result<HostCall> host_call(Value x) const {
    if (!context_.options.resolve_custom_call)
      return error("nothing implements the custom call '{}'", x->as<hlo::CustomCall>().target).at(x->span);
    Result<runtime::HostFunction> function = context_.options.resolve_custom_call(x);
    CANTER_TRY(function.status().at(x->span));
    HostCall call{*std::move(function), x->tuple, x->as<hlo::CustomCall>().has_side_effect};
    for (const Value operand : x.operands()) call.shapes.push_back(operand.shape());
    return call;
  }

  // A matmul or a convolution.
  Step matrix_step(const Task& task, Steps epilogue = {}) {
    Operands operands = operands_of(task);
    if (!task.matmul) return convolution_step(task.node, std::move(operands), std::move(epilogue));
    Matmul matmul{.kernel = MatmulKernel(machine_.isa, task.matmul->shape), .epilogue = std::move(epilogue)};
    if (buffers_.is_loop_invariant(task.inputs[1].array) && matmul.kernel.gains_from_packed_b() &&
        !(matmul.kernel.widens_floats() && matmul.kernel.packed_b_bytes() > kMaxWidenedBytes))
      matmul.right = Matmul::Right::kPacked;
    return matmul_step(task, std::move(matmul), std::move(operands));
  }

  bool can_pack_once(Ref weights) const { return context_.packs && context_.packs->takes(weights); }

  Step convolution_step(Value x, Operands operands, Steps epilogue) {
    const auto kernel_for = [&](bool is_packed_once) {
      return convolution_kernel(x, machine_.isa,
                                {.may_transform = !context_.options.exact, .is_packed_once = is_packed_once});
    };
    const Ref weights = operands[2].at;
    if (can_pack_once(weights)) {
      const ConvolutionKernel kernel = kernel_for(true);
      if (const std::optional<Ref> packed = context_.packs->add({kernel}, weights, origin_of(x))) {
        operands.push_back(reading(*packed));
        return step(x, Convolve{kernel, std::move(epilogue)}, std::move(operands));
      }
    }
    return step(x, Convolve{kernel_for(false), std::move(epilogue)}, std::move(operands));
  }

  std::optional<Ref> pack_once(const Task& task, const Matmul& matmul, Ref weights) const {
    if (!can_pack_once(weights) || (matmul.right == Matmul::Right::kAsStored && !matmul.kernel.gains_from_packed_b()))
      return std::nullopt;
    // Weights that are narrower than the other operand were stored so to save memory.
    const MatmulShape& shape = task.matmul->shape;
    const bool is_all_16_bit = byte_width(shape.a_type) == 2 && byte_width(shape.b_type) == 2;
    if (matmul.kernel.widens_floats() && !(is_all_16_bit && context_.packs->may_widen())) return std::nullopt;
    return context_.packs->add({matmul.kernel}, weights, origin_of(task.node));
  }

  // Points the operands at the matrices within their arrays, and adds the step that packs the right one if need be.
  // Constant weights are packed in the prelude, and others that a loop never changes before that loop.
  Step matmul_step(const Task& task, Matmul matmul, Operands operands) {
    operands[1].at = advanced(operands[1].at, task.matmul->a);
    operands[2].at = advanced(operands[2].at, task.matmul->b);
    if (const std::optional<Ref> packed = pack_once(task, matmul, operands[2].at)) {
      matmul.right = Matmul::Right::kPacked;
      operands[2].at = *packed;
    } else if (matmul.right == Matmul::Right::kPacked) {
      const bool once = buffers_.is_loop_invariant(task.inputs[1].array);
      const int64_t bytes = matmul.kernel.packed_b_bytes();
      const Ref packed{once ? buffers_.permanent(bytes) : buffers_.temporary(bytes)};
      (once ? plan_.prelude : steps())
          .push_back({Pack{matmul.kernel}, {writing(packed), operands[2]}, origin_of(task.node)});
      operands[2].at = packed;
    }
    return step(task.node, std::move(matmul), std::move(operands));
  }

  void add_with_epilogue(const Group& group) {
    const Task& first = list_.tasks[group.tasks[0]];
    Task& reader = list_.tasks[group.tasks[1]];
    buffers_.allocate(first.outputs[0]);
    for (size_t i = 0; i < reader.outputs.size(); ++i) place_output(reader, i, first.inputs);
    Steps epilogue;
    epilogue.push_back(step(reader.node, RunKernel{compile(reader.nests[0], {group.rows, true})}, operands_of(reader)));
    steps().push_back(matrix_step(first, std::move(epilogue)));
  }

  // Plans a body, whose arena is a temporary of the present group.
  Result<GraphPlan> plan_body(const hlo::Graph& body, const Interface& interface) {
    CANTER_ASSIGN(GraphPlan plan, plan_graph(body, interface, context_));
    const BufferId room = buffers_.temporary(context_.program.buffers[plan.arena].bytes);
    context_.program.buffers[plan.arena].within = {room};
    return plan;
  }

  Status add_loop(const Task& task, const Operands& state) {
    const std::optional<int64_t> count = trip_count(task.node);
    Interface interface{.is_loop_step = true, .runs = runs_ * static_cast<double>(count.value_or(kManyRuns))};
    for (int i = 0; const Operand& part : state) {
      interface.parameters.push_back(part.at);
      interface.results.push_back(part.is_written ? std::optional(part.at.buffer) : std::nullopt);
      interface.replaces.push_back(part.is_written ? std::optional(i) : std::nullopt);
      ++i;
    }
    CANTER_ASSIGN(GraphPlan body, plan_body(task.node->bodies[1], interface));
    std::ranges::move(body.prelude, std::back_inserter(steps()));
    Loop loop{.count = has_side_effect(*task.node) ? std::nullopt : count, .body = std::move(body.block)};
    if (!loop.count) {
      CANTER_ASSIGN(GraphPlan test, plan_body(task.node->bodies[0], {.parameters = interface.parameters}));
      loop.condition = std::move(test.block.steps);
      loop.goes_on = test.roots[0];
    }
    chain_small_steps(loop, context_.code);
    steps().push_back(step(task.node, std::move(loop), state));
    return {};
  }

  // A result takes the place of the argument that it updates, or else a loop around it would copy that at every step.
  Interface place_branch_results(const Task& task) {
    Interface interface{.runs = runs_};
    const auto arguments = std::span(task.inputs).subspan(1);
    for (const Location argument : arguments) interface.parameters.push_back(buffers_.ref(argument));
    auto readers = count_reads(task);
    for (size_t i = 0; i < task.outputs.size(); ++i) {
      const ArrayId output = task.outputs[i];
      const std::optional<int> source = argument_behind(task.node, i);
      const bool in_place =
          source && readers[arguments[*source].array] == 1 && buffers_.try_take_over(output, arguments[*source], true);
      if (!in_place) buffers_.allocate(output);
      interface.results.emplace_back(buffers_.ref({output}).buffer);
      interface.replaces.push_back(in_place ? source : std::nullopt);
    }
    return interface;
  }

  // The branches share one temporary for their arenas.
  Status add_branch(const Task& task) {
    const Interface interface = place_branch_results(task);
    Branch branch{buffers_.ref(task.inputs[0])};
    std::vector<BufferId> arenas;
    int64_t bytes = 0;
    for (const hlo::Graph& body : task.node->bodies) {
      CANTER_ASSIGN(GraphPlan plan, plan_graph(body, interface, context_));
      arenas.push_back(plan.arena);
      bytes = std::max(bytes, context_.program.buffers[plan.arena].bytes);
      if (runs_ >= kManyRuns) chain_small_steps(plan.block, context_.code);
      branch.blocks.push_back(std::move(plan.block));
    }
    const BufferId room = buffers_.temporary(bytes);
    for (const BufferId arena : arenas) context_.program.buffers[arena].within = {room};
    Operands results;
    for (const std::optional<BufferId> result : interface.results) results.push_back(writing({*result}));
    steps().push_back(step(task.node, std::move(branch), std::move(results)));
    return {};
  }

  BufferId add_tile(const TiledRun& run, Ref within, Shape shape, Origin origin) {
    const int64_t row_bytes = shape.bytes() / run.rows;
    return add_buffer(context_.program,
                      {.kind = Buffer::Kind::kTile,
                       .bytes = row_bytes * (within.buffer == run.tiles ? run.block_rows : run.stripes->rows),
                       .within = within,
                       .shape = std::move(shape),
                       .row_bytes = row_bytes,
                       .origin = origin});
  }

  void add_tiled(const Group& group) {
    std::vector<std::optional<MatmulKernel>> matmuls(group.tasks.size());
    int64_t row_multiple = 0;
    bool has_fft = false;
    for (size_t i = 0; i < group.tasks.size(); ++i) {
      const Task& task = list_.tasks[group.tasks[i]];
      if (task.matmul && task.run.rows_in_total == 0)
        row_multiple = std::max(row_multiple, matmuls[i].emplace(machine_.isa, task.matmul->shape).row_multiple());
      if (task.node.is(Op::kFft)) row_multiple = std::max(row_multiple, fft_row_multiple(task.node, machine_));
      has_fft |= task.node.is(Op::kFft);
    }
    const auto is_private = [&](ArrayId array) { return !buffers_.is_read_later(array); };
    const TileLayout layout = lay_out_tiles(list_, group, is_private, row_multiple, machine_);
    const std::optional<MaskedGroup> masked = match_masked_group(list_, group, is_private);
    TiledRun run{.rows = group.rows,
                 .block_rows = layout.block_rows,
                 .tiles = add_buffer(context_.program, {Buffer::Kind::kTiles, layout.bytes})};
    if (layout.batch_rows > 0) {
      run.stripes = {layout.batch_rows, layout.stripe_rows,
                     add_buffer(context_.program, {Buffer::Kind::kTiles, layout.stripe_bytes}),
                     layout.has_private_stripes};
    }
    std::vector<TiledRun::Mask::Part> parts;
    for (size_t i = 0; i < group.tasks.size(); ++i) {
      Task& task = list_.tasks[group.tasks[i]];
      for (size_t k = 0; k < task.outputs.size(); ++k) {
        const ArrayId output = task.outputs[k];
        if (!is_private(output) || task.run.rows_in_total > 0) {
          // With a mask, a block may run twice.
          masked || run.stripes ? buffers_.allocate(output)
                                : void(place_output(task, k, needed_beside(list_, group, i)));
          continue;
        }
        const Array& array = list_.arrays[output];
        const Ref within = layout.offsets.contains(output) ? Ref{run.tiles, layout.offsets.at(output)}
                                                           : Ref{run.stripes->tiles, layout.stripe_offsets.at(output)};
        buffers_.put_in_tile(output, add_tile(run, within, array.shape, origin_of(array.node)));
      }
      const MaskedGroup::Part part = masked ? masked->parts[i] : MaskedGroup::Part{};
      parts.push_back({.takes_columns = part.takes_columns, .least = part.least, .most = part.most});
      if (part.terms) {
        parts.back().terms = buffers_.ref({part.array}).buffer;
        parts.back().type = part.terms.type();
      }
      if (task.run.rows_in_total > 0) {
        run.steps.push_back(total_step(task, *run.stripes));
      } else if (task.matmul) {
        // An FFT is planned for equal blocks of rows, so the blocks must run on across the ends of batches.
        const bool in_run = matmuls[i]->rows_per_b() && !has_fft && !buffers_.is_loop_invariant(task.inputs[1].array);
        run.steps.push_back(matmul_step(
            task, {*matmuls[i], in_run ? Matmul::Right::kPackedInRun : Matmul::Right::kPacked}, operands_of(task)));
      } else if (task.node.is(Op::kFft)) {
        run.steps.push_back(
            step(task.node, tiled_fft_action(task.node, machine_.isa, run.rows, run.block_rows), operands_of(task)));
      } else {
        run.steps.push_back(
            step(task.node, RunKernel{compile(task.nests[0], {run.rows, part.takes_columns})}, operands_of(task)));
      }
    }
    if (masked) run.mask = {masked->columns, {probe_step(*masked, run)}, std::move(parts)};
    steps().push_back(step(leader(group), std::move(run)));
  }

  Step total_step(const Task& task, const TiledRun::Stripes& stripes) {
    Operands operands = operands_of(task);
    if (!task.matmul) {
      const int64_t columns = task.node.operand(0).shape().count() / task.run.rows;
      return step(task.node, Total{{machine_.isa, task.node.type(), stripes.batch_rows, columns}}, std::move(operands));
    }
    operands[2].at = advanced(operands[2].at, task.matmul->b);
    return step(task.node, Total{{machine_.isa, task.matmul->shape, stripes.rows}}, std::move(operands));
  }

  // Its tile comes after the others.
  Step probe_step(const MaskedGroup& masked, const TiledRun& run) {
    const ColumnMask& mask = *list_.tasks[masked.prober].mask;
    const Origin origin{"mask", -1, mask.predicate->span};
    const int64_t offset = context_.program.buffers[run.tiles].bytes;
    Operands operands{
        writing({add_tile(run, {run.tiles, offset}, {ElementType::kBool, {run.rows, masked.columns}}, origin)})};
    append_reads(mask.inputs, operands);
    context_.program.buffers[run.tiles].bytes += round_up(run.block_rows * masked.columns, kCacheLine);
    return {RunKernel{context_.code.add(mask.probe.nest, {run.rows, true})}, std::move(operands), origin};
  }

  TaskList list_;
  const Machine& machine_;
  const std::vector<Group> groups_;
  const Context& context_;
  BufferPlan buffers_;
  const double runs_;
  std::shared_ptr<const Details> details_;  // Of the present group.
  GraphPlan plan_;
};

Result<GraphPlan> plan_graph(const hlo::Graph& graph, const Interface& interface, const Context& context) {
  CANTER_ASSIGN(TaskList list, make_tasks(graph, context.code.machine(), context.options.exact));
  if (!context.options.exact) gather_runs(list, context.code.machine());
  return Planner(std::move(list), interface, context).run(graph);
}

}  // namespace

Result<Program> plan_program(const hlo::Graph& graph, const hlo::Graph& prelude, const PlanOptions& options,
                             CodeBuilder& code) {
  CANTER_TRY(check_room_for_fft_tables(graph));
  CANTER_TRY(check_room_for_fft_tables(prelude));
  Program program{.donated = options.donated};
  Interface interface{.donated = options.donated};
  const auto add = [&](Buffer::Kind kind, Value x) {
    return add_buffer(program, {.kind = kind, .bytes = x.shape().bytes(), .shape = x.shape(), .origin = origin_of(x)});
  };
  for (const hlo::NodeId id : std::span(graph.parameters()).first(graph.parameters().size() - prelude.roots.size()))
    interface.parameters.push_back({program.inputs.emplace_back(add(Buffer::Kind::kInput, graph.value(id)))});
  for (const hlo::NodeId id : graph.roots)
    interface.results.emplace_back(program.results.emplace_back(add(Buffer::Kind::kResult, graph.value(id))));
  if (!prelude.roots.empty()) {
    Interface once;
    for (const hlo::NodeId id : prelude.roots) {
      const BufferId kept = program.prelude.kept.emplace_back(add(Buffer::Kind::kKept, prelude.value(id)));
      once.results.emplace_back(kept);
      interface.parameters.push_back({kept});
    }
    CANTER_ASSIGN(GraphPlan plan, plan_graph(prelude, once, {options, code, program}));
    program.prelude.block = std::move(plan.block);
    program.prelude.arena = plan.arena;
  }
  WeightPacks packs(graph, prelude, program);
  CANTER_ASSIGN(GraphPlan plan, plan_graph(graph, interface, {options, code, program, &packs}));
  std::move(packs).finish();
  program.main = std::move(plan.block);
  program.arena = plan.arena;
  program.number_steps();
  code.finish(program);
  return program;
}

}  // namespace canter::cpu
