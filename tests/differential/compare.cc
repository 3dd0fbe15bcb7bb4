#include "differential/compare.h"

#include <unistd.h>

#include <cmath>
#include <csignal>

#include "api/devices.h"
#include "api/source.h"
#include "cpu/compile.h"
#include "differential/data.h"
#include "differential/shardings.h"
#include "hlo/verify.h"
#include "reference/interpreter.h"
#include "stablehlo/text/parse.h"
#include "stablehlo/transforms/lower.h"
#include "support/guarded.h"
#include "translate/hlo_text.h"
#include "translate/ingest.h"
#include "translate/raise.h"

namespace canter::differential {
namespace {

using Tensors = std::vector<Tensor>;

std::string describe(const Program& program) {
  constexpr int64_t kMaxShown = 200;
  std::string text = fmt::format("{}\n{}", program.name, program.text);
  for (size_t i = 0; i < program.inputs.size(); ++i) {
    if (program.inputs[i].count() <= kMaxShown) text += fmt::format("// input {}: {}\n", i, literal(program.inputs[i]));
  }
  return text;
}

// While it lives, a crash shows the program. Generated code that strays onto a guard page ends this way.
class CrashReport {
 public:
  explicit CrashReport(const Program& program) {
    running = &program;
    const struct sigaction action = handled_by(report);
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &action, &previous[i]);
  }
  ~CrashReport() { restore(); }

 private:
  static struct sigaction handled_by(void (*handler)(int)) {
    struct sigaction action = {};
    action.sa_handler = handler;
    return action;
  }
  static void restore() {
    for (size_t i = 0; i < std::size(kSignals); ++i) sigaction(kSignals[i], &previous[i], nullptr);
  }
  // Returning repeats the fault, for the earlier handler.
  static void report(int) {
    restore();
    for (const std::string_view part :
         std::initializer_list<std::string_view>{"crashed: ", running->name, "\n", running->text}) {
      if (write(STDERR_FILENO, part.data(), part.size()) < 0) return;
    }
  }

  static constexpr int kSignals[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  static inline struct sigaction previous[std::size(kSignals)];
  static inline const Program* running = nullptr;
};

long double unit_in_last_place(ElementType type, long double value) {
  const ElementInfo& format = info(type);
  return std::ldexp(1.0L, std::max(value == 0 ? INT32_MIN : std::ilogb(value), 1 - format.bias) - format.mantissa_bits);
}

bool is_close(Scalar actual, Scalar expected, Tolerance tolerance) {
  if (actual == expected) return true;
  if (is_complex(actual.type)) {
    // The error of a complex result is measured against its larger part.
    const double size = std::max(std::fabs(expected.to_double()), std::fabs(expected.imag().to_double()));
    if (std::isfinite(size)) tolerance.absolute += tolerance.ulps * unit_in_last_place(real_type(actual.type), size);
    return is_close(actual.real(), expected.real(), tolerance) && is_close(actual.imag(), expected.imag(), tolerance);
  }
  if (!is_float(actual.type)) return false;
  return ulps_between(actual, expected.to_double()) <= tolerance.ulps ||
         std::fabs(actual.to_double() - expected.to_double()) < tolerance.absolute;
}

Status compare_results(const Tensors& actual, const Tensors& expected, std::vector<Tolerance> tolerances) {
  if (!std::ranges::equal(actual, expected, {}, &Tensor::shape, &Tensor::shape)) return error("the shapes differ");
  tolerances.resize(actual.size());
  for (size_t r = 0; r < actual.size(); ++r) {
    if (actual[r] == expected[r]) continue;
    const bool has_spare_bits = bit_width(actual[r].type()) < 8;
    for (int64_t i = 0, count = actual[r].count(); i < count; ++i) {
      const Scalar got = actual[r].get(i), wanted = expected[r].get(i);
      if (has_spare_bits && actual[r].data()[i] != std::byte(got.bits)) return error("result {} has stray bits", r);
      if (is_close(got, wanted, tolerances[r])) continue;
      return error("element {} of result {}, a {}, is {}, not {}", i, r, to_string(actual[r].shape()), to_string(got),
                   to_string(wanted));
    }
  }
  return {};
}

Tensors guarded_copies(const Tensors& tensors, Edge edge) {
  Tensors copies;
  for (const Tensor& tensor : tensors) {
    std::ranges::copy(tensor.bytes(), copies.emplace_back(guarded(tensor.shape(), edge)).data());
  }
  return copies;
}

Result<cpu::Executable> compile_verified(hlo::Module graph, cpu::CompileOptions options) {
  options.passes.verify = true;
  return cpu::compile(std::move(graph), options);
}

Status note_passes(hlo::Module module, Coverage& coverage) {
  for (const hlo::Pass& pass : hlo::optimization_passes()) {
    const hlo::Graph before = module.entry();
    CANTER_TRY(pass.run(module, {}));
    coverage[std::string(pass.name)] += before != module.entry();
  }
  return {};
}

hlo::PassOptions observed_by(Coverage& coverage) {
  return {.dump =
              [&coverage](std::string_view file_name, std::string_view text) {
                coverage[std::string(kTiledStage)] +=
                    file_name.ends_with("schedule.txt") && text.find("for each") != text.npos;
                coverage[std::string(kMaskedStage)] +=
                    file_name.ends_with("schedule.txt") && text.find("masked") != text.npos;
                return Status();
              },
          .on_rewrite = [&coverage](std::string_view rule) { ++coverage[std::string(rule)]; }};
}

Result<hlo::Module> ingest(const stablehlo::Module& module) {
  CANTER_ASSIGN(const stablehlo::Function entry, api::find_entry(module, "main"));
  CANTER_ASSIGN(const stablehlo::Lowered lowered, stablehlo::lower(module, entry));
  return translate::ingest(*lowered.module, lowered.entry);
}

// The last dump of a compile, fusions and all, must read back and mean the same. So must the raised graph.
Status compare_dump(const hlo::Module& graph, const Program& program, const Tensors& expected) {
  std::string dump;
  const auto keep = [&](std::string_view name, std::string_view text) {
    if (name.ends_with(".hlo")) dump = text;
    return Status();
  };
  CANTER_TRY(compile_verified(graph, {.passes = {.exact = true, .dump = keep}}).status());
  const Result<stablehlo::Module> read = translate::read_hlo_text(dump);
  if (!read.ok()) return error("{}", render(read.status(), "dump", dump));
  CANTER_ASSIGN(const stablehlo::Module raised, translate::raise(graph));
  for (const stablehlo::Module* module : {&*read, &raised}) {
    CANTER_ASSIGN(hlo::Module again, ingest(*module));
    CANTER_ASSIGN(const auto executable,
                  compile_verified(std::move(again), {cpu::supported_isas().back(), {.exact = true}}));
    CANTER_ASSIGN(const Tensors results, executable.run(program.inputs, runtime::ThreadPool::shared(1)));
    CANTER_TRY(compare_results(results, expected, program.tolerances));
  }
  return {};
}

Status compare_on_devices(const Program& program, uint32_t choice) {
  Random random(choice);
  const hlo::DeviceGrid grid{1, random.among({2, 4, 6, 8, 12})};
  CANTER_ASSIGN(const stablehlo::Module module, stablehlo::parse(program.text));
  CANTER_ASSIGN(const stablehlo::Function entry, api::find_entry(module, "main"));
  CANTER_ASSIGN(const Tensors expected, reference::run(module, entry, program.inputs));
  CANTER_ASSIGN(hlo::Module graph, ingest(module));
  const hlo::ShardedSignature signature = shard_at_random(graph, grid.size(), random);
  CANTER_ASSIGN(const hlo::Distribution distribution, hlo::partition(graph, grid, signature));
  CANTER_TRY(hlo::verify(graph));
  CANTER_ASSIGN(const cpu::Executable executable,
                compile_verified(std::move(graph), {cpu::supported_isas().back(), {.exact = random.one_in(3)}}));
  CANTER_ASSIGN(const cpu::DeviceArrays inputs, api::split(program.inputs, distribution.parameters, grid));
  const Dims numbers = iota_dims(grid.size());
  CANTER_ASSIGN(const cpu::DeviceArrays blocks,
                executable.run(inputs, {numbers, grid.size(), runtime::in_process_collectives()},
                               runtime::ThreadPool::shared(random.among({1, 2, 7}))));
  CANTER_ASSIGN(const Tensors results, api::assemble(blocks, distribution.results, grid));
  return compare_results(results, expected, program.tolerances).prefixed(fmt::format("{} devices", grid.size()));
}

Status compare_all(const Program& program, Coverage* coverage) {
  CANTER_ASSIGN(const stablehlo::Module module, stablehlo::parse(program.text));
  CANTER_ASSIGN(const stablehlo::Function entry, api::find_entry(module, "main"));
  CANTER_ASSIGN(const Tensors expected, reference::run(module, entry, program.inputs));
  CANTER_ASSIGN(const hlo::Module graph, ingest(module));
  if (coverage) CANTER_TRY(note_passes(graph, *coverage));

  const Tensors inputs[] = {guarded_copies(program.inputs, Edge::kEnd), guarded_copies(program.inputs, Edge::kStart)};
  const auto check = [&](const cpu::CompileOptions& options) -> Status {
    CANTER_ASSIGN(const cpu::Executable executable, compile_verified(graph, options));
    CANTER_ASSIGN(const Tensors alone, executable.run(inputs[0], runtime::ThreadPool::shared(1)));
    if (options.passes.exact || !program.rounds) CANTER_TRY(compare_results(alone, expected, program.tolerances));
    for (const int threads : {2, 7}) {
      CANTER_ASSIGN(const Tensors shared, executable.run(inputs[threads == 2], runtime::ThreadPool::shared(threads)));
      CANTER_TRY(compare_results(shared, alone, {}).prefixed(fmt::format("{} threads against one", threads)));
    }
    if (options.isa == cpu::supported_isas().back() && options.passes.exact) {
      cpu::CompileOptions donating = options;
      donating.donated = iota_dims(program.inputs.size());
      CANTER_ASSIGN(const cpu::Executable in_place, compile_verified(graph, donating));
      CANTER_ASSIGN(const Tensors reused,
                    in_place.run(guarded_copies(program.inputs, Edge::kEnd), runtime::ThreadPool::shared(2)));
      CANTER_TRY(compare_results(reused, alone, {}).prefixed("donated inputs against kept ones"));
    }
    return inputs[0] == program.inputs && inputs[1] == program.inputs ? Status() : error("an input was overwritten");
  };
  for (const cpu::Isa isa : cpu::supported_isas()) {
    for (const bool exact : {true, false}) {
      cpu::CompileOptions options{isa, {.exact = exact}};
      if (coverage && !exact && isa == cpu::supported_isas().back()) options.passes = observed_by(*coverage);
      CANTER_TRY(check(options).prefixed(fmt::format("{}{}", name(isa), exact ? " --exact" : "")));
    }
  }
  return compare_dump(graph, program, expected).prefixed("by way of HLO and back");
}

void guard_constants(hlo::Graph& graph, Edge edge) {
  for (hlo::NodeId id = 0; id < graph.size(); ++id) {
    hlo::Node& node = graph[id];
    if (node.op == hlo::Op::kConstant) {
      node.attributes = guarded_copies({node.as<Tensor>()}, edge)[0];
    }
    for (hlo::Graph& body : node.bodies) guard_constants(body, edge);
  }
}

Status compare_one(const Program& program, uint32_t choice) {
  Random random(choice);
  cpu::CompileOptions options{random.one_of(cpu::supported_isas()), {.exact = program.rounds || random.one_in(3)}};
  const Edge edge = random.among({Edge::kStart, Edge::kEnd, Edge::kEnd});
  const int threads = random.among({1, 1, 3});
  if (random.one_in(4)) options.donated = iota_dims(program.inputs.size());

  CANTER_ASSIGN(const stablehlo::Module module, stablehlo::parse(program.text));
  CANTER_ASSIGN(const stablehlo::Function entry, api::find_entry(module, "main"));
  CANTER_ASSIGN(const Tensors expected, reference::run(module, entry, program.inputs));
  CANTER_ASSIGN(hlo::Module graph, ingest(module));
  for (hlo::Function& function : graph.functions) guard_constants(function.graph, edge);
  for (const bool apart : {false, true}) {
    if (apart) options.load.allocate = [edge](int64_t bytes) { return guarded_bytes(bytes, edge); };
    CANTER_ASSIGN(const cpu::Executable executable, compile_verified(graph, options));
    CANTER_ASSIGN(const Tensors results,
                  executable.run(guarded_copies(program.inputs, edge), runtime::ThreadPool::shared(threads)));
    CANTER_TRY(compare_results(results, expected, program.tolerances)
                   .prefixed(fmt::format("{}{}", name(options.isa), apart ? " with guard pages" : "")));
  }
  return {};
}

Status with_program(const Status& status, const Program& program) {
  return status.ok() ? status : error("{}{}", render(status, "program", program.text), describe(program));
}

}  // namespace

double ulps_between(Scalar actual, long double expected) {
  long double value = actual.to_double();
  if (std::isnan(value) || std::isnan(expected)) return std::isnan(value) && std::isnan(expected) ? 0 : INFINITY;
  if (value == 0 && expected == 0) return std::signbit(value) == std::signbit(expected) ? 0 : INFINITY;
  if (info(actual.type).specials == Specials::kIeee) {
    const long double end = std::ldexp(2.0L, info(actual.type).bias);
    value = std::clamp(value, -end, end);
    expected = std::clamp(expected, -end, end);
  }
  return static_cast<double>(std::fabs(value - expected) / unit_in_last_place(actual.type, expected));
}

Status compare_partitioned(const Program& program, uint32_t choice) {
  const CrashReport report(program);
  const Status status = compare_on_devices(program, choice);
  return status.ok() ? status : error("{}{}", render(status, "program", program.text), describe(program));
}

Result<Tensors> run_fast(const Program& program, cpu::Isa isa) {
  CANTER_ASSIGN(const stablehlo::Module module, stablehlo::parse(program.text));
  CANTER_ASSIGN(hlo::Module graph, ingest(module));
  CANTER_ASSIGN(const cpu::Executable executable, compile_verified(std::move(graph), {isa}));
  return executable.run(program.inputs, runtime::ThreadPool::shared(1));
}

Status compare_engines(const Program& program, Coverage* coverage) {
  const CrashReport report(program);
  return with_program(compare_all(program, coverage), program);
}

Status compare_guarded(const Program& program, uint32_t choice) {
  const CrashReport report(program);
  return with_program(compare_one(program, choice), program);
}

}  // namespace canter::differential
