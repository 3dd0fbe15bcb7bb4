#include "pjrt/plugin/compiled.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdlib>
#include <functional>
#include <unordered_set>

#include "pjrt/abi/element_types.h"
#include "pjrt/plugin/client.h"
#include "pjrt/plugin/layout.h"
#include "stablehlo/artifact.h"
#include "stablehlo/fingerprint.h"
#include "stablehlo/location.h"
#include "stablehlo/text/print.h"
#include "stablehlo/tuples.h"

namespace canter::pjrt {
namespace {

using stablehlo::Attr;
using stablehlo::Op;

constexpr size_t kMaxDumpNameBytes = 100;

const Op* find_op(const Op& op, Span span) {
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (const Op& inner : op.region(i)) {
      if (const Op* found = find_op(inner, span)) return found;
    }
  }
  return op.span() == span ? &op : nullptr;
}

// Makes a folder of its own for each program below CANTER_DUMP, and writes there what the host sent, as it came and as
// text. Gives the folder's path, which is empty if there are to be no dumps.
Result<std::string> start_dump(const Code& compiled) {
  static std::atomic<int> programs = 0;
  const char* root = std::getenv("CANTER_DUMP");
  if (!root || !*root) return std::string();
  std::string name = compiled.name.substr(0, kMaxDumpNameBytes);
  std::ranges::replace_if(name, [](unsigned char c) { return !std::isalnum(c); }, '_');
  const std::string folder = join_path(root, fmt::format("{:04}-{}", programs++, name));
  CANTER_TRY(make_directories(folder));
  const std::string_view sent = compiled.source.bytes();
  const bool is_text = !stablehlo::is_bytecode(sent);
  if (!is_text) CANTER_TRY(write_file(join_path(folder, "module.mlirbc"), sent));
  if (is_text || compiled.module) {
    CANTER_TRY(write_file(join_path(folder, "module.mlir"), is_text ? std::string(sent) : print(*compiled.module)));
  }
  return folder;
}

// Calls `visit(i)` for each array in `types`, with the position of the type that it is part of.
template <typename Visit>
void for_each_array(stablehlo::TypesView types, const Visit& visit) {
  for (size_t i = 0; i < types.size(); ++i) {
    for (size_t count = tuple_leaves(types.subspan(i, 1)).size(); count > 0; --count) visit(i);
  }
}

std::vector<Shape> largest_blocks(stablehlo::TypesView types, std::span<const hlo::Sharding> shardings = {}) {
  std::vector<Shape> blocks;
  for (const stablehlo::Type type : types) {
    Shape shape{type.element_type()};
    for (int d = 0; d < type.rank(); ++d) shape.dims.push_back(std::max<int64_t>(type.size(d).limit(), 0));
    blocks.push_back(shardings.empty() ? shape : shardings[blocks.size()].block(shape));
  }
  return blocks;
}

// As in XLA, an argument that is merely on offer stays the caller's if no result has its size.
Dims donated_arguments(stablehlo::Function entry) {
  const std::vector<Shape> parameters = largest_blocks(tuple_leaves(entry.type().inputs()));
  std::unordered_set<int64_t> sizes;
  for (const Shape& result : largest_blocks(tuple_leaves(entry.type().results()))) sizes.insert(result.bytes());
  Dims donated;
  int64_t argument = 0;
  for_each_array(entry.type().inputs(), [&](size_t i) {
    const Attr attrs = entry.argument_attrs(i);
    const bool is_taken = attrs.get("jax.buffer_donor").integer() && sizes.contains(parameters[argument].bytes());
    if (is_taken || attrs.get("tf.aliasing_output")) donated.push_back(argument);
    ++argument;
  });
  return donated;
}

void note_custom_calls(const Op& op, Compiled& compiled) {
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (const Op& inner : op.region(i)) note_custom_calls(inner, compiled);
  }
  if (op.kind() != stablehlo::OpKind::kCustomCall) return;
  // JAX's targets are xla_ffi_python_cpu_callback and the like.
  compiled.calls_python |= op.text("call_target_name").find("python") != std::string_view::npos;
  compiled.has_effects |= compiled.calls_python || op.flag("has_side_effect") || op.results().empty();
}

// `attrs_of(i)` gives the dictionary of one of `types`.
template <typename AttrsOf>
Result<std::vector<Compiled::Array>> read_arrays(stablehlo::TypesView types, std::span<const hlo::Sharding> shardings,
                                                 const AttrsOf& attrs_of) {
  std::vector<Attr> attrs;
  for_each_array(types, [&](size_t i) { attrs.push_back(attrs_of(i)); });
  std::vector<Compiled::Array> arrays;
  for (const Shape& shape : largest_blocks(tuple_leaves(types), shardings)) {
    const Attr own = attrs[arrays.size()];
    const std::string_view kind = own.get("mhlo.memory_kind").text();
    const auto* found = kind.empty() ? kMemoryKinds.begin() : std::ranges::find(kMemoryKinds, kind);
    if (found == kMemoryKinds.end()) return error("there is no memory of the kind '{}'", kind);
    if (to_buffer_type(shape.type) == Buffer_Type::kInvalid)
      return error("PJRT has no buffers for a {}", to_string(shape));
    CANTER_ASSIGN(Dims layout, parse_layout(shape, own.get("mhlo.layout_mode").text()));
    arrays.push_back({shape, static_cast<int>(found - kMemoryKinds.begin()), std::move(layout)});
  }
  return arrays;
}

Result<stablehlo::Function> load(Code& code) {
  code.name = "unreadable";
  CANTER_ASSIGN(stablehlo::Module module, code.source.load());
  code.module = std::make_shared<const stablehlo::Module>(std::move(module));
  CANTER_ASSIGN(const stablehlo::Function entry, api::find_entry(*code.module, ""));
  const std::string_view name = code.module->op().text("sym_name");
  code.name = name.empty() ? entry.name() : name;
  return entry;
}

Status compile(const Recipe& recipe, Compiled& compiled, Code& code) {
  CANTER_ASSIGN(api::CompileOptions options, read_compile_options(recipe.options, compiled.devices));
  const Result<stablehlo::Function> loaded = load(code);
  CANTER_ASSIGN(options.dump_directory, start_dump(code));
  CANTER_ASSIGN(const stablehlo::Function entry, loaded);
  options.donated = compiled.donated = donated_arguments(entry);
  code.partitioner = std::make_shared<HostPartitioner>(options.devices, recipe.answers);
  options.partition_call = std::bind_front(&HostPartitioner::partition, code.partitioner);
  CANTER_ASSIGN(code.executable, api::Executable::compile(code.module, entry.name(), options));
  code.partitioner->stop_asking();

  compiled.name = code.name;
  compiled.options = recipe.options;
  compiled.grid = options.devices;
  compiled.fingerprint = fmt::format("{:016x}-{}x{}{}", stablehlo::fingerprint(*code.module), compiled.grid.replicas,
                                     compiled.grid.partitions, options.exact ? "-exact" : "");
  compiled.distribution = code.executable.distribution();
  compiled.is_static = code.executable.compilations() > 0 && std::ranges::all_of(code.executable.results(), [](auto x) {
                         return x.is_token() || x.is_static();
                       });
  note_custom_calls(code.module->op(), compiled);
  CANTER_ASSIGN(compiled.parameters, read_arrays(entry.type().inputs(), compiled.distribution.parameters,
                                                 [&](size_t i) { return entry.argument_attrs(i); }));
  CANTER_ASSIGN(compiled.results, read_arrays(entry.type().results(), compiled.distribution.results,
                                              [&](size_t i) { return entry.result_attrs(i); }));
  return {};
}

}  // namespace

Result<std::shared_ptr<Compiled>> Compiled::make(const Recipe& recipe) {
  auto compiled = std::make_shared<Compiled>();
  auto code = std::make_shared<Code>();
  code->source = api::Source::copy_of("<program>", recipe.program);
  CANTER_TRY(code->explain(compile(recipe, *compiled, *code)));
  compiled->code_ = std::move(code);
  return compiled;
}

Result<std::shared_ptr<const Code>> Compiled::code() const {
  const std::lock_guard lock(mutex_);
  if (!code_) return error("{} has been deleted", name);
  return code_;
}

// Destroying the code may call the host, so that happens after the lock is gone.
void Compiled::release() {
  std::shared_ptr<const Code> released;
  const std::lock_guard lock(mutex_);
  released.swap(code_);
}

std::string Compiled::outline() const {
  const auto type_text = [](const Shape& shape) {
    return shape.type == ElementType::kToken ? "!stablehlo.token" : to_string(shape);
  };
  std::vector<std::string> arguments, inputs, types, outputs, values;
  for (size_t i = 0; i < parameters.size(); ++i) {
    arguments.push_back(fmt::format("%a{}: {}", i, type_text(parameters[i].shape)));
    inputs.push_back(fmt::format("\"{}\"", to_string(distribution.parameters[i], grid.partitions)));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    types.push_back(type_text(results[i].shape));
    outputs.push_back(to_string(distribution.results[i], grid.partitions));
    values.push_back(fmt::format("%r{}", i));
  }
  // For XLA, an empty tuple has one sharding.
  if (results.empty()) outputs.push_back(to_string(hlo::Sharding(), 1));
  const std::string output = results.size() == 1 ? outputs[0] : fmt::format("{{{}}}", fmt::join(outputs, ", "));
  const std::string body =
      results.empty() ? "return"
                      : fmt::format("{0} = stablehlo.custom_call @canter() : () -> ({1})\n    return {0} : {1}",
                                    fmt::join(values, ", "), fmt::join(types, ", "));
  return fmt::format(
      "module attributes {{mhlo.spmd_output_sharding = \"{}\", mhlo.spmd_parameters_shardings = [{}]}} {{\n"
      "  func.func @main({}) -> ({}) {{\n    {}\n  }}\n}}\n",
      output, fmt::join(inputs, ", "), fmt::join(arguments, ", "), fmt::join(types, ", "), body);
}

Status Code::explain(const Status& failure) const {
  Status explained;
  for (Diagnostic d : failure.diagnostics()) {
    const Op* op = module && d.span.known() ? find_op(module->op(), d.span) : nullptr;
    const Attr line = op ? innermost_line(op->location()) : Attr();
    if (d.span.known() && !op) {
      explained.merge(error("{}", source.describe(d)).coded(d.code));
      continue;
    }
    if (op) d.message += fmt::format("\n  in {} of {}", op->name(), name);
    if (!line.dims().empty()) d.message += fmt::format(", at {}:{}", line.text(), line.dims()[0]);
    explained.merge(std::move(d));
  }
  return explained;
}

}  // namespace canter::pjrt
