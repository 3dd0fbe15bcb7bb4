// The grammar of the command line. CLI11 is slow to compile, so no other file includes it.
#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdio>

#include "base/float_mode.h"
#include "base/limits.h"
#include "cli/commands.h"
#include "cli/main.h"
#include "stablehlo/bytecode/format.h"
#include "workbench/access.h"

namespace canter::cli {
namespace {

constexpr double kDefaultSeconds = 0.3;
constexpr double kMostSeconds = 3600;
constexpr double kLeastTimeout = 0.001, kMostTimeout = 1e9;
constexpr const char* kProgramHelp = "A program in StableHLO, MHLO or HLO; - is standard input";
constexpr const char* kOptSummary = "Run passes on a program, and write what they make";
constexpr const char* kExactHelp = "Skip every rewrite that can change a bit of a result";

// An unset shell variable must not pass for a flag that was left out.
CLI::Validator not_empty() {
  return {[](const std::string& text) { return text.empty() ? "needs a value that is not empty" : ""; }, ""};
}

template <typename T>
CLI::Option* add_text(CLI::App& command, const char* name, T& target, const char* kind, const char* help) {
  return command.add_option(name, target, help)->type_name(kind)->check(not_empty());
}

// Unlike CLI::Range, this keeps NaN out, and says what it wants in plain words.
template <typename T>
CLI::Validator between(T low, T high) {
  const auto flaw = [=](const std::string& text) {
    T value{};
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (failure == std::errc() && end == text.data() + text.size() && value >= low && value <= high)
      return std::string();
    return fmt::format("expected a {} from {} to {}, not '{}'", std::is_integral_v<T> ? "whole number" : "number", low,
                       high, text);
  };
  return {flaw, ""};
}

CLI::App& add_command(CLI::App& app, const char* name, const char* summary, std::string_view example) {
  return *app.add_subcommand(name, summary)->footer(fmt::format("Example:\n  {}", example));
}

void add_archives(CLI::App& command, std::vector<std::string>& archives) {
  add_text(command, "--parameters", archives, "[SCOPE=]FILE",
           "An .irpa, safetensors or GGUF file with the weights of one scope, or of any; may repeat")
      ->allow_extra_args(false);
}

void add_engine_choice(CLI::App& command, EngineFlags& flags) {
  const auto set_engine = [&flags](const std::string& name) {
    flags.compile.engine = name == "fast" ? api::EngineKind::kFast : api::EngineKind::kReference;
  };
  command.add_option_function<std::string>("--engine", set_engine, "fast (the default), or reference: the interpreter")
      ->type_name("ENGINE")
      ->check(CLI::IsMember({"fast", "reference"}).description(""));
}

void add_engine_flags(CLI::App& command, EngineFlags& flags) {
  command.add_option("--threads", flags.threads, "Threads to run on; by default one for each CPU")
      ->type_name("N")
      ->check(between(1, kMaxThreads));
  command.add_flag("--exact", flags.compile.exact, kExactHelp);
  command.add_flag("--quantize-activations", flags.compile.quantize_activations,
                   "Let a matmul with quantized weights round its other operand to bytes");
  command
      .add_option_function<std::string>(
          "--seed", [&flags](const std::string& text) { flags.compile.seed = std::stoull(text); },
          "Draw the same random numbers for stablehlo.rng each time")
      ->type_name("N")
      ->check(between<uint64_t>(0, UINT64_MAX));
  add_archives(command, flags.parameters);
}

void add_sizes(CLI::App& command, std::vector<std::string>& sizes) {
  add_text(command, "--size", sizes, "NAME=N",
           "Fix a symbolic size of an ONNX model, which otherwise stays dynamic; may repeat")
      ->allow_extra_args(false);
}

void add_call_flags(CLI::App& command, CallFlags& flags) {
  add_text(command, "PROGRAM", flags.program, "",
           "A program in StableHLO, MHLO or HLO, or a .onnx file; - is standard input")
      ->required();
  add_text(command, "--input", flags.inputs, "FILE|DIR",
           "A .npy or .npz file, or a directory of input_0.npy, ...; may repeat")
      ->allow_extra_args(false);
  add_text(command, "--function", flags.function, "NAME", "The function to call; by default @main, or the only one");
  add_sizes(command, flags.sizes);
  add_engine_flags(command, flags.engine);
  command.add_option("--devices", flags.devices, "Partition a sharded program over so many devices")
      ->type_name("N")
      ->check(between(1, int{api::kMaxDevices}));
  add_text(command, "--dump-ir", flags.engine.compile.dump_directory, "DIR", "Write the HLO of each stage here");
  add_text(command, "--dump-isa", flags.engine.compile.dump_isa, "ISA",
           "Dump the code for another CPU, such as neon or avx2")
      ->needs("--dump-ir");
}

void add_seconds(CLI::App& command, double& seconds) {
  seconds = kDefaultSeconds;
  command.add_option("--seconds", seconds, fmt::format("How long to repeat the run; by default {}", seconds))
      ->type_name("S")
      ->check(between(0.0, kMostSeconds));
}

void add_explain_flags(CLI::App& command, ExplainFlags& flags) {
  add_call_flags(command, flags);
  add_text(command, "-o,--output", flags.output, "OUT", "Write text (.txt), a page (.html), Graphviz (.dot) or .json");
  command.add_flag("--json", flags.json, "Write JSON, whatever the extension");
  command.add_flag("--profile", flags.profile, "Run it, on made-up inputs if it is given none, and time each kernel");
  add_text(command, "--trace", flags.trace, "FILE", "Profile, and write one run as a trace that Perfetto opens");
  add_seconds(command, flags.seconds);
}

// For the commands that can run a program in any way.
void add_run_flags(CLI::App& command, CallFlags& flags) {
  add_call_flags(command, flags);
  add_engine_choice(command, flags.engine);
  add_text(command, "--plugin", flags.engine.compile.plugin, "PATH", "Compile and run with this PJRT plugin")
      ->excludes("--engine", "--exact", "--dump-ir", "--threads");
}

void add_files(CLI::App& command, std::vector<std::string>& files) {
  add_text(command, "FILE", files, "", "Programs, or directories of .mlir, .mlirbc and .hlo files; - is standard input")
      ->required();
}

// Returns --output.
CLI::Option* add_output_flags(CLI::App& command, ConvertFlags& flags) {
  CLI::Option* output =
      add_text(command, "-o,--output", flags.output, "OUT",
               "Text (.mlir), a portable artifact (.mlirbc) or HLO text (.hlo); - is standard output");
  add_text(command, "--target", flags.target, "VERSION",
           "The StableHLO release that must read the artifact: X.Y.Z, current, minimum or oldest");
  command
      .add_option("--bytecode-version", flags.bytecode_version,
                  "Write plain MLIR bytecode of this version, 0 to 6, which is not portable")
      ->type_name("N")
      ->check(between(0, int{stablehlo::bytecode::kNewestFormat}))
      ->excludes("--target");
  add_text(command, "--dialect", flags.dialect, "NAME", "stablehlo (the default), mhlo, or hlo")
      ->check(CLI::IsMember({"stablehlo", "mhlo", "hlo"}).description(""));
  add_text(command, "--function", flags.function, "NAME",
           "The function to make HLO of; by default @main, or the only one");
  command.add_flag("--generic", flags.generic, "Print every op in MLIR's generic form");
  command.add_flag("--strip-locations", flags.strip_locations, "Leave out source locations");
  return output;
}

void add_lifting_flags(CLI::App& command, ConvertFlags& flags) {
  CLI::Option* archive = add_text(command, "--parameters-out", flags.parameters_out, "FILE",
                                  "Move constants to this .irpa or .safetensors file, under the scope 'model'");
  command.add_option("--external-above", flags.external_above, "Move only constants of at least this size")
      ->type_name("BYTES")
      ->check(between<int64_t>(0, INT64_MAX))
      ->needs(archive);
}

void add_opt_flags(CLI::App& command, OptFlags& flags) {
  add_text(command, "IN", flags.input, "", kProgramHelp);
  add_output_flags(command, flags);
  add_archives(command, flags.parameters);
  command.add_flag("--list-passes", flags.list_passes, "Print the passes and their rules, and exit");
  command
      .add_option_function<std::string>(
          "--passes", [&flags](const std::string& list) { flags.passes = list; },
          "Run these, in order; repeat(a,b) runs a and b until they change nothing")
      ->type_name("a,b");
  add_text(command, "--disable", flags.disabled, "a,b", "Leave out these passes or rules")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_flag("--exact", flags.exact, kExactHelp);
  command.add_flag("--stats", flags.stats, "Print the time and the changes of each pass");
  command.add_flag("--verify-each", flags.verify_each, "Verify the graph after each pass, and name one that breaks it");
  add_text(command, "--dump-ir", flags.dump_directory, "DIR", "Write the HLO after each pass here");
  CLI::Option* bisect = command.add_flag(
      "--bisect", flags.bisect, "Name the first pass and rule after which results differ from the interpreter's");
  add_text(command, "--input", flags.inputs, "FILE|DIR",
           "Arguments for --bisect, which otherwise makes some up; they also fix dynamic shapes")
      ->allow_extra_args(false);
  command
      .add_option_function<double>(
          "--tolerance", [&flags](double share) { flags.tolerance = share; },
          "The relative error that --bisect allows a float; by default 7e-5 for f32")
      ->type_name("T")
      ->check(between(0.0, 1.0))
      ->needs(bisect);
}

int refuse(const CLI::App& app, std::string_view reason) {
  std::string command = app.get_name();
  for (auto chosen = app.get_subcommands(); !chosen.empty(); chosen = chosen[0]->get_subcommands())
    command += " " + chosen[0]->get_name();
  report(error("{}\nSee '{} --help'.", reason, command));
  return kBadUsage;
}

// The exit status, if there is nothing more to do.
std::optional<int> parse(CLI::App& app, int argc, char** argv) {
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::ParseError& problem) {
    if (problem.get_exit_code() == 0) return app.exit(problem);
    const bool lacks_command = app.get_require_subcommand_max() == 1 && app.get_subcommands().empty();
    const bool is_unknown = lacks_command && !app.remaining().empty();
    return refuse(app, is_unknown ? fmt::format("'{}' is not a command", app.remaining()[0]) : problem.what());
  }
}

int dispatch(int argc, char** argv) {
  CLI::App app("Canter checks, compiles and runs StableHLO programs on the CPU.", "canter");
  app.set_version_flag("--version", "canter " CANTER_VERSION, "Print the version and exit");
  app.require_subcommand(0, 1);

  CallFlags call;
  std::string output;
  CLI::App& run_command = add_command(app, "run", "Compile a program and run it once",
                                      "canter run model.mlir --input x.npy --output results");
  add_run_flags(run_command, call);
  add_text(run_command, "--output", output, "DIR", "Write output_0.npy, ... here, and not a short view of each result");
  double timeout = 0;
  run_command.add_option("--timeout", timeout, "Fail if the run takes longer than so many seconds")
      ->type_name("S")
      ->check(between(kLeastTimeout, kMostTimeout))
      ->excludes("--plugin");

  double seconds = 0;
  bool json = false;
  CLI::App& bench_command = add_command(app, "bench", "Time a program, on made-up inputs if it is given none",
                                        "canter bench model.mlir --threads 1 --json");
  add_run_flags(bench_command, call);
  bench_command.add_flag("--json", json, "Print the figures as one JSON object");
  add_seconds(bench_command, seconds);

  std::vector<std::string> files;
  CLI::App& check_command = add_command(app, "check", "Parse and verify programs", "canter check model.mlir");
  add_files(check_command, files);

  CLI::App& test_command =
      add_command(app, "test", "Run self-checking programs", "canter test --engine reference checks.mlir");
  add_files(test_command, files);
  add_engine_choice(test_command, call.engine);
  add_engine_flags(test_command, call.engine);

  ConvertFlags conversion;
  CLI::App& convert_command = add_command(app, "convert", "Write a program in another form",
                                          "canter convert model.mlir -o model.mlirbc --target 1.0.0");
  add_text(convert_command, "IN", conversion.input, "", kProgramHelp)->required();
  add_output_flags(convert_command, conversion)->required();
  add_archives(convert_command, conversion.parameters);
  convert_command.add_flag("--inline-parameters", conversion.inline_parameters,
                           "Replace each global by a constant with its weights");
  add_lifting_flags(convert_command, conversion);

  std::vector<std::string> sizes;
  CLI::App& import_command = add_command(app, "import", "Convert an ONNX model to StableHLO",
                                         "canter import model.onnx -o imported.mlir --parameters-out weights.irpa");
  add_text(import_command, "MODEL", conversion.input, "", "An ONNX file")->required();
  add_text(import_command, "-o,--output", conversion.output, "OUT", "Text (.mlir) or a portable artifact (.mlirbc)")
      ->required();
  add_lifting_flags(import_command, conversion);
  add_sizes(import_command, sizes);

  OptFlags optimization;
  CLI::App& opt_command =
      add_command(app, "opt", kOptSummary, "canter opt model.mlir -o model.hlo --passes inline,simplify --stats");
  add_opt_flags(opt_command, optimization);

  ExplainFlags explanation;
  CLI::App& explain_command = add_command(app, "explain", "Show the kernels and the memory of a compiled program",
                                          "canter explain model.mlir --profile -o report.html");
  add_explain_flags(explain_command, explanation);

  CLI::App& archives_command =
      add_command(app, "parameters", "List or convert archives of weights", "canter parameters list model.gguf");
  archives_command.require_subcommand(1);
  CLI::App& list_command = add_command(archives_command, "list", "Show the keys, sizes and types in an archive",
                                       "canter parameters list model.safetensors");
  add_text(list_command, "FILE", call.program, "", "An .irpa, safetensors or GGUF file")->required();
  list_command.add_flag("--json", json, "Print a JSON list");
  bool decodes = false;
  CLI::App& repack_command = add_command(archives_command, "convert", "Write archives as one in another format",
                                         "canter parameters convert model.gguf -o model.irpa");
  add_text(repack_command, "IN", files, "", "Archives: .irpa, safetensors or GGUF files")->required();
  add_text(repack_command, "-o,--output", output, "OUT", "An .irpa or .safetensors file")->required();
  repack_command.add_flag("--decode", decodes, "Write encoded weights, such as Q4_0, as the floats they stand for");

  CLI::App& info_command =
      add_command(app, "info", "Show what a program's file holds", "canter info model.mlirbc --json");
  add_text(info_command, "FILE", call.program, "", kProgramHelp)->required();
  info_command.add_flag("--json", json, "Print one JSON object");

  app.footer(
      "Example:\n  canter run model.mlir --input inputs --output results\n\n"
      "CANTER_ISA picks a lesser instruction set, such as avx2 or portable.\n"
      "The exit status is 0; 1 for a bad program, bad data or a failed check; 2 for bad usage.");
  if (const std::optional<int> status = parse(app, argc, argv)) return *status;

  if (run_command) return run(call, output, timeout);
  if (bench_command) return bench(call, seconds, json);
  if (check_command) return check(files);
  if (test_command) return test(files, call.engine);
  if (convert_command) return convert(conversion);
  if (import_command) return import_model(conversion, sizes);
  if (opt_command) return opt(optimization, {});
  if (explain_command) return explain(explanation);
  if (list_command) return list_parameters(call.program, json);
  if (repack_command) return convert_parameters(files, output, decodes);
  if (info_command) return info(call.program, json);
  return refuse(app, "name a command: run, bench, check, test, convert, import, opt, explain, parameters or info");
}

int guarded(const std::function<int()>& command) {
  const DefaultFloatMode float_mode;
  // A limit on the size of files then fails a write, which can clean up, and does not kill the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const int status = command();
    // Help and `interpreter.print` go through the C library's buffer.
    const bool is_written = std::fflush(stdout) == 0 && !std::ferror(stdout);
    return is_written || status != kSuccess ? status : report(error("cannot write standard output"));
  } catch (const std::exception& problem) {
    return report(error("{}", problem.what()));
  }
}

}  // namespace

int canter_main(int argc, char** argv) {
  return guarded([&] { return dispatch(argc, argv); });
}

}  // namespace canter::cli

int canter::passes::opt_main(int argc, char** argv, const Pipeline& extra) {
  return cli::guarded([&] {
    CLI::App app(cli::kOptSummary, argc > 0 ? argv[0] : "opt");
    cli::OptFlags flags;
    cli::add_opt_flags(app, flags);
    const std::optional<int> status = cli::parse(app, argc, argv);
    return status ? *status : cli::opt(flags, Access::plan(extra));
  });
}
