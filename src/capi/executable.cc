// Compiling and running.
#include "canter/executable.h"

#include <algorithm>

#include "base/status.h"
#include "capi/handles.h"

struct canter_executable {
  explicit canter_executable(canter::Executable compiled)
      : code(std::move(compiled)),
        names(code.parameter_names()),
        argument_types(code.parameter_types()),
        result_types(code.result_types()) {
    const auto slot = [](const char* name, const canter::builder::Type& type) {
      return canter_slot{name, type.text().c_str(),
                         canter::capi::describe_array(type.element_type(), type.shape(), nullptr)};
    };
    for (size_t i = 0; i < argument_types.size(); ++i) arguments.push_back(slot(names[i].c_str(), argument_types[i]));
    for (const canter::builder::Type& type : result_types) results.push_back(slot("", type));
  }

  canter::Executable code;
  std::vector<std::string> names;
  std::vector<canter::builder::Type> argument_types, result_types;
  std::vector<canter_slot> arguments, results;
};

namespace {

using namespace canter;
using namespace canter::capi;

std::span<const canter_argument> items_of(const canter_argument& argument) {
  return span_of(argument.items, argument.count, "the items of an option");
}

// `scope` is null for the option itself, and else the name of an entry of its dictionary.
void add_parameters(CompileOptions& options, const canter_argument& given, const char* scope) {
  const auto add_file = [&](const canter_argument& path) {
    if (path.kind != CANTER_STRING)
      throw Error("the option parameters must be a path, a list of paths or a dictionary");
    options.parameter_files.push_back({scope ? scope : "", not_null(path.text, "the path of an archive")});
  };
  if (given.kind == CANTER_LIST) {
    for (const canter_argument& path : items_of(given)) add_file(path);
  } else if (given.kind != CANTER_DICTIONARY) {
    add_file(given);
  } else if (!scope) {
    for (const canter_argument& entry : items_of(given))
      add_parameters(options, entry, not_null(entry.name, "a scope"));
  } else {
    for (const canter_argument& entry : items_of(given)) {
      const ExternalParameter parameter = parameter_of(entry);
      const Array view = parameter.array();
      const Array copy(view.element_type(), view.shape());
      std::copy_n(static_cast<const std::byte*>(view.data()), view.byte_size(), static_cast<std::byte*>(copy.data()));
      options.parameters.emplace_back(parameter.key(), copy, scope);
    }
  }
}

std::vector<Array> views_of(const canter_array* arrays, size_t count, std::string_view name) {
  std::vector<Array> views;
  for (const canter_array& array : span_of(arrays, count, name)) views.push_back(view_of(array));
  return views;
}

void set_option(CompileOptions& options, const canter_argument& option) {
  const std::string_view name = not_null(option.name, "the name of an option");
  const auto expect = [&](canter_kind kind, const char* what) {
    if (option.kind != kind) throw Error(fmt::format("the option {} must be {}", name, what));
  };
  const auto text = [&] {
    expect(CANTER_STRING, "a string");
    return std::string(not_null(option.text, name));
  };
  if (name == "function") {
    options.function = text();
  } else if (name == "plugin") {
    options.plugin = text();
  } else if (name == "engine") {
    if (text() != "fast" && text() != "reference") throw Error("the option engine must be fast or reference");
    options.engine = text() == "fast" ? Engine::kFast : Engine::kReference;
  } else if (name == "exact" || name == "quantize_activations") {
    expect(CANTER_BOOL, "a boolean");
    (name == "exact" ? options.exact : options.quantize_activations) = option.integer != 0;
  } else if (name == "donate") {
    expect(CANTER_INTEGERS, "a list of integers");
    const std::span<const int64_t> positions = span_of(option.integers, option.count, name);
    options.donate.assign(positions.begin(), positions.end());
  } else if (name == "parameters") {
    add_parameters(options, option, nullptr);
  } else if (name == "seed") {
    expect(CANTER_INTEGER, "an integer");
    options.seed = static_cast<uint64_t>(option.integer);
  } else if (name == "threads") {
    expect(CANTER_INTEGER, "an integer");
    options.threads = static_cast<int>(std::clamp<int64_t>(option.integer, INT32_MIN, INT32_MAX));
  } else {
    throw Error(fmt::format("there is no option '{}'", name));
  }
}

}  // namespace

canter_error* canter_compile(const canter_module* module, const canter_argument* options, size_t count,
                             canter_executable** out) {
  return guarded([&] {
    CompileOptions read;
    for (const canter_argument& option : span_of(options, count, "options")) set_option(read, option);
    give(out, [&] { return canter_executable{compile(not_null(module, "module")->module, read)}; });
  });
}

canter_error* canter_run(const canter_executable* executable, const canter_array* arguments, size_t count,
                         canter_results** out) {
  return canter_run_until(executable, nullptr, nullptr, arguments, count, out);
}

canter_error* canter_run_until(const canter_executable* executable, int (*stop)(void* context), void* context,
                               const canter_array* arguments, size_t count, canter_results** out) {
  return guarded([&] {
    std::function<bool()> is_stopped;
    if (stop) is_stopped = [=] { return stop(context) != 0; };
    const std::vector<Array> views = views_of(arguments, count, "arguments");
    give(out, [&] { return canter_results(not_null(executable, "executable")->code.run_until(is_stopped, views)); });
  });
}

canter_error* canter_run_into(const canter_executable* executable, const canter_array* arguments, size_t count,
                              const canter_array* results, size_t result_count) {
  return guarded([&] {
    const std::vector<Array> views = views_of(arguments, count, "arguments");
    not_null(executable, "executable")->code.run(views, views_of(results, result_count, "results"));
  });
}

const canter_slot* canter_executable_argument(const canter_executable* executable, size_t index) {
  return executable && index < executable->arguments.size() ? &executable->arguments[index] : nullptr;
}

const canter_slot* canter_executable_result(const canter_executable* executable, size_t index) {
  return executable && index < executable->results.size() ? &executable->results[index] : nullptr;
}

void canter_executable_destroy(canter_executable* executable) { delete executable; }
