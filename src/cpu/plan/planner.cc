#include "cpu/plan/planner.h"

#include "cpu/collective_steps.h"
#include "cpu/plan/explainer.h"
#include "cpu/plan/masks.h"
#include "cpu/plan/tile_layout.h"
#include "cpu/tiled_step.h"
#include "hlo/builder.h"
#include "hlo/match.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;

// A loop whose count is unknown is taken to make this many steps.
constexpr int64_t kManyRuns = 16;

Ref advanced(Ref ref, const Strided& view) {
  return {ref.storage, ref.offset + view.offset * byte_width(view.base.type())};
}

// Short transforms go one to a lane; long ones keep to their own rows if there are a few.
int64_t fft_row_multiple(Value fft) { return product(fft->dims) <= 512 ? 16 : 4; }

// The argument of a conditional that some branch returns as `result`, as it is or updated.
std::optional<int> argument_behind(Value conditional, size_t result) {
  for (const hlo::Graph& branch : conditional->bodies) {
    Value x = branch.value(branch.roots[result]);
    while (!x.is(Op::kParameter)) {
      const size_t part = x.is(Op::kElement) ? x->index : 0;
      if (x.is(Op::kElement)) x = x.operand(0);
      if (x.is(Op::kWhile) || x.is(Op::kScatter) || x.is(Op::kDynamicUpdateSlice) || x.is(Op::kReshape)) {
        x = x.operand(part);
      } else if (const auto inner = x.is(Op::kConditional) ? argument_behind(x, part) : std::nullopt) {
        x = x.operand(*inner + 1);
      } else {
        break;
      }
    }
    if (x.is(Op::kParameter)) return x->index;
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

class Planner {
 public:
  Planner(TaskList list, const Interface& interface, const ProgramContext& context, int depth)
      : list_(std::move(list)),
        stages_(form_stages(list_)),
        context_(context),
        buffers_(list_, stages_, interface, context.storage),
        depth_(depth),
        runs_(interface.runs) {}

  Result<GraphPlan> run(const hlo::Graph& graph) && {
    std::optional<Explainer> explainer;
    if (context_.options.explanation) explainer.emplace(*context_.options.explanation, graph, list_, buffers_);
    for (moment_ = 0; moment_ < stages_.size(); ++moment_) {
      buffers_.set_moment(moment_);
      const Stage& stage = stages_[moment_];
      if (explainer) explainer->open(stage, plan_.steps);
      const size_t first_step = plan_.steps.size();
      switch (stage.kind) {
        case Stage::Kind::kAlone: CANTER_TRY(add_task(list_.tasks[stage.tasks[0]])); break;
        case Stage::Kind::kTiled: add_tiled(stage); break;
        case Stage::Kind::kEpilogue: add_with_epilogue(stage); break;
        case Stage::Kind::kConcurrent: add_concurrent(stage);
      }
      label_steps(first_step, stage);
      if (explainer) explainer->close(plan_.steps);
    }
    for (const Location root : list_.roots) plan_.roots.push_back(buffers_.ref(root));
    plan_.arena = context_.storage.add();
    if (explainer) explainer->open_delivery(plan_.steps);
    plan_.arena_bytes = buffers_.finish(plan_.arena, plan_.steps);
    if (explainer) explainer->close_delivery(plan_.steps);
    plan_.donors = buffers_.donors();
    return std::move(plan_);
  }

 private:
  // A stage goes by its first matmul or convolution, or else by its last node.
  void label_steps(size_t first, const Stage& stage) {
    Value x = list_.tasks[stage.tasks.back()].node;
    for (const uint32_t i : stage.tasks) {
      if (!x.is(Op::kDot) && (list_.tasks[i].matmul || list_.tasks[i].node.is(Op::kConvolution)))
        x = list_.tasks[i].node;
    }
    for (Step& step : std::span(plan_.steps).subspan(first)) {
      step.op = name(x->op);
      step.node = x.id();
    }
  }

  void note(std::string_view text, int indent = 0) const {
    if (context_.listing) *context_.listing += fmt::format("{:{}}{}\n", "", 2 * (depth_ + indent), text);
  }
  void note(const Task& task, std::string_view how) const {
    if (!context_.listing) return;
    const std::span<const Shape> results = task.node->results();
    note(fmt::format("{}.{} {}{}", name(task.node->op), task.node.id(), results.empty() ? "" : to_string(results[0]),
                     how),
         stages_[moment_].kind != Stage::Kind::kAlone);
  }

  Kernel compile(const Task& task, BoundNest& bound, Cut cut = {}) const {
    cut.is_repeated = runs_ >= kManyRuns;
    const Kernel kernel = context_.code.add(std::move(bound.nest), cut);
    if (context_.listing) note(task, fmt::format(": kernel {}", kernel.number));
    if (context_.options.perf_map)
      context_.code.name(kernel, fmt::format("{}.{}", name(task.node->op), task.node.id()));
    return kernel;
  }

  // An update works in place if it is the last and only reader of what it updates, and on a copy otherwise.
  void start_update(const Task& task) {
    auto readers = count_reads(task);
    for (const ArrayId temporary : std::span(task.outputs).subspan(task.starts_as.size())) buffers_.allocate(temporary);
    for (size_t i = 0; i < task.starts_as.size(); ++i) {
      const ArrayId output = task.outputs[i];
      const Location start = task.starts_as[i];
      if (output == kNoArray || (readers[start.array] == 1 && buffers_.try_take_over(output, start, true))) continue;
      buffers_.allocate(output);
      note(fmt::format("copy {} bytes", list_.arrays[output].bytes));
      plan_.steps.push_back(copy_step(buffers_.ref({output}), buffers_.ref(start), list_.arrays[output].bytes));
    }
  }

  // `in_use` is what other tasks of the stage read at the same time.
  void place_output(const Task& task, size_t i, std::span<const Location> in_use = {}) {
    // A result that stays in donated memory needs none of its own.
    for (const bool donated : {true, false}) {
      for (const Location input : task.inputs) {
        if (std::ranges::count(in_use, input.array, &Location::array)) continue;
        if (buffers_.last_use(input.array) != moment_ || buffers_.is_donated(input.array) != donated) continue;
        if (may_overwrite(list_, task, i, input.array) && buffers_.try_take_over(task.outputs[i], input, false)) return;
      }
    }
    buffers_.allocate(task.outputs[i]);
  }

  Status add_task(Task& task) {
    if (task.node.is(Op::kConditional)) return add_branches(task);
    if (!task.starts_as.empty()) {
      start_update(task);
    } else {
      for (size_t i = 0; i < task.outputs.size(); ++i) place_output(task, i);
    }
    Refs outputs;
    for (size_t i = 0; i < task.outputs.size(); ++i) {
      outputs.push_back(buffers_.ref(task.outputs[i] == kNoArray ? task.starts_as[i] : Location{task.outputs[i]}));
    }
    Refs inputs;
    for (const Location input : task.inputs) inputs.push_back(buffers_.ref(input));

    if (task.nests.empty()) note(task, "");
    if (task.nests.empty() || task.node.is(Op::kSort)) return add_library_task(task, outputs, inputs);
    std::span<const Ref> rest = inputs;
    for (BoundNest& bound : task.nests) {
      Refs buffers = outputs;
      buffers.append(rest.first(bound.inputs.size()));
      rest = rest.subspan(bound.inputs.size());
      plan_.steps.push_back(kernel_step(compile(task, bound), std::move(buffers)));
    }
    if (!task.node.is(Op::kWhile)) return {};
    if (const auto count = trip_count(task.node); count && *count <= steps_per_call(task.node)) return {};
    // The kernel may return before the loop has ended.
    Steps some_steps{std::move(plan_.steps.back())};
    plan_.steps.pop_back();
    return repeat_while(task.node, outputs, std::move(some_steps));
  }

  Status add_library_task(Task& task, const Refs& outputs, const Refs& inputs) {
    const Value x = task.node;
    Refs all = outputs;
    all.append(inputs);
    switch (x->op) {
      case Op::kAfterAll: break;
      case Op::kWhile: return add_loop(x, task, outputs);
      case Op::kDot:
      case Op::kConvolution: add_product(task); break;
      case Op::kSort: {
        std::vector<bool> wanted;
        for (const ArrayId output : task.outputs) wanted.push_back(buffers_.last_use(output) >= 0);
        const auto comparator = task.nests.empty() ? std::nullopt : std::optional(compile(task, task.nests[0]));
        plan_.steps.push_back(sort_step(x, context_.options.isa, std::move(all), wanted, comparator));
        break;
      }
      case Op::kCustomCall: {
        if (!context_.options.resolve_custom_call) {
          return error("nothing implements the custom call '{}'", x->as<hlo::CustomCall>().target).at(x->span);
        }
        Result<CustomCallHandler> handler = context_.options.resolve_custom_call(x);
        CANTER_TRY(handler.status().at(x->span));
        plan_.steps.push_back(custom_call_step(x, *std::move(handler), std::move(all)));
        break;
      }
      case Op::kPartitionId: plan_.steps.push_back(partition_id_step(all[0])); break;
      case Op::kAllReduce:
      case Op::kReduceScatter: return add_reducing_collective(x, all);
      default:
        plan_.steps.push_back(is_collective(x->op) ? routing_step(x, all[0], all[1])
                                                   : library_step(x, context_.options.isa, all));
    }
    return {};
  }

  Status add_reducing_collective(Value x, const Refs& buffers) {
    const Shape flat{x.type(), {x.shape().count()}};
    hlo::Graph graph;
    hlo::Builder b(graph);
    const hlo::Values terms{b.parameter(flat), b.parameter(flat)};
    b.finish(hlo::Values{b.binary(x->bodies[0].root(0)->op, terms[0], terms[1])});
    CANTER_ASSIGN(TaskList list, make_tasks(graph, context_.code.target(), true));
    // The nest of one element has no loop to cut.
    const Cut cut{.rows = flat.count() > 1 ? flat.count() : 0};
    const Kernel combine = context_.code.add(std::move(list.tasks[0].nests[0].nest), cut);
    plan_.steps.push_back(reducing_step(x, buffers[0], buffers[1], combine));
    return {};
  }

  // The outputs and then the inputs of a task that updates nothing.
  Refs buffers_of(const Task& task) {
    Refs all;
    for (const ArrayId output : task.outputs) all.push_back(buffers_.ref({output}));
    for (const Location input : task.inputs) all.push_back(buffers_.ref(input));
    return all;
  }

  void add_product(const Task& task, std::optional<EpilogueKernel> then = {}) {
    const Refs all = buffers_of(task);
    const Isa isa = context_.options.isa;
    if (!task.matmul) return plan_.steps.push_back(convolution_step(task.node, isa, all, std::move(then)));
    const MatmulKernel kernel(isa, task.matmul->shape);
    const bool packs = buffers_.is_loop_invariant(task.inputs[1].array) && kernel.gains_from_packed_b();
    const Ref b = packs ? pack_right_operand(task, kernel) : advanced(all[2], task.matmul->b);
    plan_.steps.push_back(matmul_step(kernel, all[0], advanced(all[1], task.matmul->a), b, packs, std::move(then)));
  }

  void add_with_epilogue(const Stage& stage) {
    const Task& product = list_.tasks[stage.tasks[0]];
    Task& reader = list_.tasks[stage.tasks[1]];
    note("for each block");
    note(product, "");
    buffers_.allocate(product.outputs[0]);
    for (size_t i = 0; i < reader.outputs.size(); ++i) place_output(reader, i, product.inputs);
    add_product(product, {{compile(reader, reader.nests[0], {stage.rows, true}), buffers_of(reader)}});
  }

  void add_concurrent(const Stage& stage) {
    note("at the same time");
    Steps before = std::exchange(plan_.steps, {});
    for (const uint32_t i : stage.tasks) {
      Task& task = list_.tasks[i];
      for (const ArrayId output : task.outputs) buffers_.allocate(output);
      if (task.matmul) {
        note(task, "");
        add_product(task);
      } else {
        plan_.steps.push_back(kernel_step(compile(task, task.nests[0]), buffers_of(task)));
      }
    }
    before.push_back(concurrent_step(std::move(plan_.steps)));
    plan_.steps = std::move(before);
  }

  // Weights that a loop never changes are packed once, before it.
  Ref pack_right_operand(const Task& task, const MatmulKernel& kernel) {
    const bool once = buffers_.is_loop_invariant(task.inputs[1].array);
    const Ref packed{once ? buffers_.permanent(kernel.packed_b_bytes()) : buffers_.temporary(kernel.packed_b_bytes())};
    (once ? plan_.prelude : plan_.steps)
        .push_back(pack_step(kernel, packed, advanced(buffers_.ref(task.inputs[1]), task.matmul->b)));
    return packed;
  }

  Status add_loop(Value loop, const Task& task, const Refs& state) {
    const std::optional<int64_t> count = trip_count(loop);
    Interface step_interface{.parameters = state, .is_loop_step = true};
    step_interface.runs = runs_ * static_cast<double>(count.value_or(kManyRuns));
    for (size_t i = 0; i < state.size(); ++i) {
      step_interface.results.push_back(task.outputs[i] == kNoArray ? std::nullopt : std::optional(state[i].storage));
      step_interface.replaces.push_back(task.outputs[i] == kNoArray ? std::nullopt : std::optional<int>(i));
    }

    CANTER_ASSIGN(GraphPlan step, plan_graph(loop->bodies[1], step_interface, context_, depth_ + 1));
    context_.storage.place(step.arena, {buffers_.temporary(step.arena_bytes)});
    std::ranges::move(step.prelude, std::back_inserter(plan_.steps));
    if (count && !has_side_effect(*loop)) {
      plan_.steps.push_back(repeat_step(*count, std::move(step.steps), context_.code));
      return {};
    }
    return repeat_while(loop, state, std::move(step.steps));
  }

  Status repeat_while(Value loop, const Refs& state, Steps body) {
    note("condition");
    CANTER_ASSIGN(GraphPlan test, plan_graph(loop->bodies[0], {state}, context_, depth_ + 1));
    context_.storage.place(test.arena, {buffers_.temporary(test.arena_bytes)});
    plan_.steps.push_back(loop_step(std::move(test.steps), test.roots[0], std::move(body), context_.code));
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
      interface.results.emplace_back(buffers_.ref({output}).storage);
      interface.replaces.push_back(in_place ? source : std::nullopt);
    }
    return interface;
  }

  Status add_branches(const Task& task) {
    note(task, "");
    const Interface interface = place_branch_results(task);
    std::vector<Steps> branches;
    const StorageId shared_arena = context_.storage.add();
    int64_t bytes = 0;
    for (const hlo::Graph& body : task.node->bodies) {
      note("case");
      CANTER_ASSIGN(GraphPlan branch, plan_graph(body, interface, context_, depth_ + 1));
      context_.storage.place(branch.arena, {shared_arena});
      bytes = std::max(bytes, branch.arena_bytes);
      branches.push_back(std::move(branch.steps));
    }
    context_.storage.place(shared_arena, {buffers_.temporary(bytes)});
    plan_.steps.push_back(branch_step(buffers_.ref(task.inputs[0]), std::move(branches)));
    return {};
  }

  void add_tiled(const Stage& stage) {
    const Isa isa = context_.options.isa;
    TiledStage tiled{std::vector<TileTask>(stage.tasks.size()), stage.rows};
    int64_t row_multiple = 0;
    bool has_fft = false;
    for (size_t i = 0; i < stage.tasks.size(); ++i) {
      const Task& task = list_.tasks[stage.tasks[i]];
      if (task.matmul)
        row_multiple = std::max(row_multiple, tiled.tasks[i].product.emplace(isa, task.matmul->shape).row_multiple());
      if (task.node.is(Op::kFft)) row_multiple = std::max(row_multiple, fft_row_multiple(task.node));
      has_fft |= task.node.is(Op::kFft);
    }
    const auto is_private = [&](ArrayId array) { return buffers_.last_use(array) <= moment_; };
    const TileLayout layout = lay_out_tiles(list_, stage, is_private, row_multiple);
    const std::optional<MaskedStage> masked = match_masked_stage(list_, stage, is_private);
    tiled.block_rows = layout.block_rows;
    tiled.tile_bytes = layout.bytes;
    note(fmt::format("for each {} of {} rows, in {} bytes{}", layout.block_rows, stage.rows, layout.bytes,
                     masked ? ", without the columns that are masked" : ""));
    const auto operand = [&](Location at) -> TileOperand {
      const auto tile = layout.offsets.find(at.array);
      if (tile == layout.offsets.end()) return {buffers_.ref(at)};
      return {{0, tile->second}, list_.arrays[at.array].bytes / stage.rows};
    };

    for (size_t i = 0; i < stage.tasks.size(); ++i) {
      Task& task = list_.tasks[stage.tasks[i]];
      TileTask& tile = tiled.tasks[i];
      const MaskedStage::Part part = masked ? masked->parts[i] : MaskedStage::Part{};
      for (const ArrayId output : task.outputs) {
        if (!is_private(output)) buffers_.allocate(output);
        tile.operands.push_back(operand({output}));
      }
      for (const Location input : task.inputs) tile.operands.push_back(operand(input));
      if (part.terms) tile.terms = {operand({part.array}), part.terms.type()};
      if (task.nests.empty()) note(task, "");
      if (task.matmul) {
        // An FFT is planned for blocks that do not start afresh with each batch.
        tile.packs = tile.product->rows_per_b() && !has_fft && !buffers_.is_loop_invariant(task.inputs[1].array);
        Ref &a = tile.operands[1].ref, &b = tile.operands[2].ref;
        a = advanced(a, task.matmul->a);
        b = tile.packs ? advanced(b, task.matmul->b) : pack_right_operand(task, *tile.product);
        const Narrows narrowed = part.terms ? Narrows::kDepth : Narrows::kColumns;
        tile.kernel = matmul_rows(*tile.product, part.is_narrowed ? narrowed : Narrows::kNothing);
      } else if (task.node.is(Op::kFft)) {
        tile.kernel = fft_rows(task.node, isa, stage.rows, layout.block_rows);
      } else {
        tile.kernel = generated_rows(compile(task, task.nests[0], {stage.rows, part.is_narrowed}));
      }
    }
    if (masked) add_probe(*masked, tiled);
    plan_.steps.push_back(tiled_step(std::move(tiled)));
  }

  void add_probe(const MaskedStage& masked, TiledStage& tiled) {
    ColumnMask& mask = *list_.tasks[masked.prober].mask;
    TileTask probe{{{{0, tiled.tile_bytes}, masked.columns}},
                   generated_rows(context_.code.add(std::move(mask.probe.nest), {tiled.rows, true}))};
    for (const Location input : mask.inputs) probe.operands.push_back({buffers_.ref(input)});
    tiled.tile_bytes += round_up(tiled.block_rows * masked.columns, kCacheLine);
    tiled.mask = {masked.columns, std::move(probe)};
  }

  TaskList list_;
  const std::vector<Stage> stages_;
  const ProgramContext& context_;
  BufferPlan buffers_;
  const int depth_;
  const double runs_;
  int moment_ = 0;
  GraphPlan plan_;
};

}  // namespace

Result<GraphPlan> plan_graph(const hlo::Graph& graph, const Interface& interface, const ProgramContext& context,
                             int depth) {
  CANTER_ASSIGN(TaskList list, make_tasks(graph, context.code.target(), context.options.passes.exact));
  return Planner(std::move(list), interface, context, depth).run(graph);
}

}  // namespace canter::cpu
