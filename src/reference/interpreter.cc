#include "reference/interpreter.h"

#include <algorithm>
#include <cstdio>
#include <new>

#include "base/memory.h"
#include "reference/process_grid.h"
#include "stablehlo/check.h"
#include "stablehlo/transforms/lower.h"
#include "stablehlo/tuples.h"

namespace canter::reference {
namespace {

using enum stablehlo::OpKind;
using stablehlo::Attr;
using stablehlo::Function;
using stablehlo::Module;
using stablehlo::Region;
using stablehlo::Type;
using stablehlo::TypesView;
using stablehlo::Value;
using stablehlo::ValuesView;

constexpr int kMaxDepth = 400;  // Of calls and regions, which are nested calls here too.
constexpr int64_t kMaxProcesses = 1024;

// A value is held as its tensors: one, or those of a tuple from left to right. A token is a default Tensor.
size_t tensor_count(Type type) { return type.is_tuple() ? leaf_shapes(type.members()).size() : 1; }

Status check_shapes(Operands tensors, std::span<const Shape> shapes, std::string_view what) {
  if (tensors.size() != shapes.size())
    return error("there must be {} {}s, but there are {}", shapes.size(), what, tensors.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    if (tensors[i].shape() == shapes[i]) continue;
    return error("{} {} must be a {}, but is a {}", what, i, to_string(shapes[i]), to_string(tensors[i].shape()));
  }
  return {};
}

// The largest value of a region, without those within. The interpreter needs that much memory at the least.
int64_t largest_value(const Region& region) {
  int64_t largest = 0;
  for (const Op& op : region) {
    for (const Value result : op.results()) {
      if (result.type().is_tensor()) largest = std::max(largest, checked_bytes(result.type().shape()).value_or(0));
    }
  }
  return largest;
}

// One process of a grid.
class Interpreter {
 public:
  Interpreter(const Module& module, ProcessGrid& grid, int64_t process, int depth, Poll poll, RandomKeys& keys)
      : module_(module), grid_(grid), process_(process), depth_(depth), poll_(std::move(poll)), keys_(keys) {}

  // Runs `function`, which may not match its arguments.
  Result<Tensors> start(Function function, Operands arguments) {
    CANTER_TRY(check_shapes(arguments, leaf_shapes(function.type().inputs()), "argument"));
    try {
      return call(function, arguments);
    } catch (const Stopped&) {
      return watch_.outcome();
    } catch (const std::bad_alloc&) {
      return error("out of memory in @{}", function.name()).coded(StatusCode::kResourceExhausted);
    }
  }

 private:
  using Frame = std::vector<Tensors>;  // By value id.

  Result<Function> find(Attr symbol) const {
    const Function function = module_.find_function(symbol.text());
    if (!function || function.body().empty()) return error("there is no body for the function @{}", symbol.text());
    return function;
  }

  Result<Tensors> call(Function function, Operands arguments) {
    Frame frame(function.value_count());
    return run_region(function.body(), frame, arguments);
  }

  static void define(Frame& frame, ValuesView values, Operands tensors) {
    for (const Value value : values) {
      const size_t count = tensor_count(value.type());
      frame[value.id()].assign(tensors.begin(), tensors.begin() + static_cast<ptrdiff_t>(count));
      tensors = tensors.subspan(count);
    }
  }

  static Tensors look_up(const Frame& frame, ValuesView values) {
    Tensors tensors;
    tensors.reserve(values.size());
    for (const Value value : values) tensors.insert(tensors.end(), frame[value.id()].begin(), frame[value.id()].end());
    return tensors;
  }

  Result<Tensors> run_region(const Region& region, Frame& frame, Operands arguments) {
    if (depth_ >= kMaxDepth)
      return error("calls and regions nest more than {} deep; is a function recursive?", kMaxDepth);
    CANTER_TRY(watch_.check());
    ++depth_;
    define(frame, region.arguments(), arguments);
    for (const Op& op : region) {
      if (op.def().has(stablehlo::kTerminator)) break;
      const Result<Tensors> results = run_op(op, frame, look_up(frame, op.operands()));
      if (!results.ok()) return results.status().at(op.span());
      CANTER_TRY(watch_.check());
      define(frame, op.results(), *results);
    }
    --depth_;
    return look_up(frame, region.returned());
  }

  Result<Tensors> run_op(const Op& op, Frame& frame, Tensors in) {
    if (const std::optional<stablehlo::Check> check = stablehlo::check_of(op)) {
      CANTER_TRY(stablehlo::run_check(*check, in[0], in[1]));
      return Tensors(op.results().size(), Tensor::filled({}, Scalar::from_bool(true)));
    }
    if (stablehlo::can_evaluate(op.kind())) {
      CANTER_ASSIGN(Tensor result, stablehlo::evaluate(op, in));
      return Tensors{std::move(result)};
    }
    switch (op.kind()) {
      case kOptimizationBarrier:
      case kTuple: return in;
      case kAfterAll: return Tensors(1);
      case kRng: return Tensors{Tensor::filled({}, {ElementType::kU64, keys_.next()})};
      case kGetTupleElement: {
        const auto first =
            in.begin() + std::ssize(leaf_shapes(op.operand(0).type().members().first(op.integer("index"))));
        return Tensors(first, first + static_cast<ptrdiff_t>(tensor_count(op.result().type())));
      }
      case kCall: {
        CANTER_ASSIGN(const Function callee, find(op.attr("callee")));
        return call(callee, in);
      }
      case kIf: return run_region(op.region(in[0].get(0).bits ? 0 : 1), frame, {});
      case kCase:
        return run_region(op.region(std::min<size_t>(in[0].get(0).to_int(), op.region_count() - 1)), frame, {});
      case kWhile:
        for (;;) {
          CANTER_ASSIGN(const Tensors verdict, run_region(op.region(0), frame, in));
          if (!verdict[0].get(0).bits) return in;
          CANTER_ASSIGN(in, run_region(op.region(1), frame, in));
        }
      case kCustomCall: return custom_call(op, std::move(in));
      case kExpectSerializedEq:
      case kPrint:
      case kProbe: return observe(op, in[0]);
      case kRunParallel: return run_parallel(op, in);
      default: return run_with_body(op, frame, in);
    }
  }

  // After a failure the body gives zeros, so that the op need not know of it.
  Result<Tensors> run_with_body(const Op& op, Frame& frame, const Tensors& in) {
    Status failure;
    const auto run = [&](size_t index, const Scalars& scalars) {
      const Region& region = op.region(index);
      Tensors arguments;
      for (size_t i = 0; i < scalars.size(); ++i) {
        const Type type = region.argument(i).type();
        if (type.rank() != 0) failure = error("the body of {} must take single elements", op.name());
        arguments.push_back(Tensor::filled({}, convert(scalars[i], type.element_type())));
      }
      const Result<Tensors> returned = failure.ok() ? run_region(region, frame, arguments) : failure;
      failure = returned.status();
      Scalars results;
      for (size_t i = 0; i < region.returned().size(); ++i) {
        results.push_back(returned.ok() ? (*returned)[i].get(0) : Scalar{region.returned()[i].type().element_type()});
      }
      return results;
    };
    const auto formula = [&](size_t index) {
      return Formula::of(module_, op.region(index), [&](Value captured) { return frame[captured.id()][0].get(0); });
    };
    Result<Tensors> results = compute(op, in, {run, formula});
    CANTER_TRY(failure);
    return results;
  }

  Result<Tensors> compute(const Op& op, const Tensors& in, const Body& body) {
    if (std::optional<Tensor> result = linear_algebra(op, in)) return Tensors{*std::move(result)};
    switch (op.kind()) {
      case kChloTopK: return top_k(op, in[0]);
      case kGather: return Tensors{gather(op, in[0], in[1])};
      case kMap: return Tensors{map(op, in, body)};
      case kReduce: return reduce(op, in, body);
      case kReduceWindow: return reduce_window(op, in, body);
      case kScatter: return scatter(op, in, body);
      case kSelectAndScatter: return Tensors{select_and_scatter(op, in, body)};
      case kSort: return sort(op, in, body);
      case kAllGather:
      case kAllReduce:
      case kAllToAll:
      case kCollectiveBroadcast:
      case kCollectivePermute:
      case kCollectiveReduce:
      case kInfeed:
      case kOutfeed:
      case kPartitionId:
      case kRecv:
      case kReduceScatter:
      case kReplicaId:
      case kSend: return on_grid(op, in, body);
      default: return error("the reference interpreter cannot run {} here", op.name());
    }
  }

  Result<Tensors> on_grid(const Op& op, Operands in, const Body& body) {
    const std::vector<Shape> shapes = leaf_shapes(types_of(op.results()));
    const size_t tokens = !op.results().empty() && op.results().back().type().is_token();
    CANTER_ASSIGN(Tensors results, communicate(op, grid_, process_, in.first(in.size() - tokens),
                                               std::span(shapes).first(shapes.size() - tokens), body));
    results.resize(results.size() + tokens);
    if (Status fit = check_shapes(results, shapes, "result"); !fit.ok()) {
      return std::move(fit).prefixed(fmt::format("on a grid of {} processes", grid_.size()));
    }
    return results;
  }

  static Result<Tensors> custom_call(const Op& op, Tensors in) {
    const std::string_view target = op.text("call_target_name");
    constexpr std::string_view kHints[] = {"Sharding", "LayoutConstraint", "annotate_device_placement"};
    if (std::ranges::count(kHints, target) == 0)
      return error("the reference interpreter has no custom call @{}", target);
    CANTER_TRY(check_shapes(in, leaf_shapes(types_of(op.results())), "operand"));
    return in;
  }

  Result<Tensors> observe(const Op& op, const Tensor& value) {
    if (op.kind() == kPrint) {
      std::string text = to_string(value.shape()) + " {";
      for (int64_t i = 0; i < value.count(); ++i) text += (i ? ", " : "") + to_string(value.get(i));
      std::puts((text + "}").c_str());
      return Tensors();
    }
    Tensors& seen = probes_[op.text("probe_id")];
    if (op.kind() == kProbe) return Tensors{seen.emplace_back(value)};
    const auto iteration = static_cast<size_t>(op.integer("iteration"));
    if (iteration >= seen.size())
      return error("the probe \"{}\" has seen {} values so far", op.text("probe_id"), seen.size());
    CANTER_TRY(stablehlo::run_check({}, value, seen[iteration]));
    return Tensors();
  }

  // The operands are the arguments of all programs in turn, and so are the results.
  Result<Tensors> run_parallel(const Op& op, Operands in) {
    std::vector<Function> programs;
    std::vector<Operands> arguments;
    const std::span<const Attr> replicas = op.attr("programs").items();
    for (const Attr replica : replicas) {
      if (replica.items().size() != replicas[0].items().size())
        return error("every replica must have as many programs");
      for (const Attr symbol : replica.items()) {
        CANTER_ASSIGN(const Function program, find(symbol));
        programs.push_back(program);
        arguments.push_back(in.first(std::min(in.size(), leaf_shapes(program.type().inputs()).size())));
        in = in.subspan(arguments.back().size());
      }
    }
    if (programs.empty() || std::ssize(programs) > kMaxProcesses || is_in_grid_) {
      return error("a process grid must have 1 to {} processes, and cannot lie in another", kMaxProcesses);
    }
    ProcessGrid grid(std::ssize(replicas), std::ssize(replicas[0].items()));
    for (const Attr symbol : op.attr("infeed").items()) {
      CANTER_ASSIGN(const Function source, find(symbol));
      CANTER_ASSIGN(Tensors message, start(source, {}));
      grid.send({ProcessGrid::Route::Kind::kInfeed}, std::move(message));
    }
    std::vector<Tensors> returned(programs.size());
    // Each process has keys of its own, so that their order does not depend on the threads.
    const uint64_t seed = keys_.next();
    const auto process = [&](int64_t id, const Poll& poll) -> Status {
      RandomKeys keys(seed + id);
      CANTER_ASSIGN(returned[id],
                    Interpreter(module_, grid, id, depth_, poll, keys).start(programs[id], arguments[id]));
      return {};
    };
    CANTER_TRY(grid.run(process, watch_));
    Tensors results;
    for (const Tensors& some : returned) results.insert(results.end(), some.begin(), some.end());
    CANTER_TRY(check_shapes(results, leaf_shapes(types_of(op.results())), "result"));
    return results;
  }

  const Module& module_;
  ProcessGrid& grid_;
  int64_t process_;
  int depth_;
  const bool is_in_grid_ = depth_ > 0;  // Only run_parallel starts an interpreter inside a region.
  Poll poll_;
  Watch watch_{poll_};
  RandomKeys& keys_;
  std::map<std::string_view, Tensors> probes_;
};

}  // namespace

void throw_if_stopped() {
  if (run_is_stopped()) throw Stopped();
}

Scalars get_all(Operands arrays, int64_t position) {
  Scalars values;
  for (const Tensor& array : arrays) values.push_back(array.get(position));
  return values;
}

void set_all(Tensors& arrays, int64_t position, const Scalars& values) {
  for (size_t k = 0; k < arrays.size(); ++k) arrays[k].set(position, convert(values[k], arrays[k].type()));
}

Tensors results_of(const Op& op) {
  Tensors results;
  for (const Value result : op.results()) results.emplace_back(result.type().shape());
  return results;
}

Result<Tensors> run(const Module& module, Function entry, Operands arguments, const Poll& poll, RandomKeys* keys) {
  CANTER_ASSIGN(const stablehlo::Lowered core, stablehlo::lower(module, entry, arguments));
  CANTER_TRY(check_memory("the program", largest_value(core.entry.body())));
  ProcessGrid grid(1, 1);
  RandomKeys fixed(0);
  CANTER_ASSIGN(Tensors results,
                Interpreter(*core.module, grid, 0, 0, poll, keys ? *keys : fixed).start(core.entry, arguments));
  return stablehlo::trim_results(core.padded, std::move(results));
}

}  // namespace canter::reference
