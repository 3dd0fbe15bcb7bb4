// Compiling and running.
#include "canter/executable.h"

#include <algorithm>

#include "base/status.h"
#include "capi/handles.h"

struct canter_executable {
  canter::Executable code;
};

struct canter_results {
  std::vector<canter::Array> arrays;
  std::vector<canter_array> views;
};

namespace {

using namespace canter;
using namespace canter::capi;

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
  } else if (name == "exact") {
    expect(CANTER_BOOL, "a boolean");
    options.exact = option.integer != 0;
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

Array canter::capi::view_of(const canter_array& array) {
  const std::span<const int64_t> shape = span_of(array.shape, array.rank, "the shape of an array");
  return Array::view(parse_element_type(not_null(array.dtype, "the dtype of an array")), {shape.begin(), shape.end()},
                     array.data);
}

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
    std::vector<Array> views;
    for (const canter_array& argument : span_of(arguments, count, "arguments")) views.push_back(view_of(argument));
    give(out, [&] {
      canter_results results{not_null(executable, "executable")->code.run_until(is_stopped, views)};
      for (const Array& array : results.arrays) {
        // The names are string literals, so they end in a zero.
        const char* const dtype = element_name(array.element_type()).data();  // NOLINT(*-stringview-data-usage)
        results.views.push_back({dtype, array.shape().data(), array.shape().size(), array.data()});
      }
      return results;
    });
  });
}

void canter_executable_destroy(canter_executable* executable) { delete executable; }

size_t canter_results_count(const canter_results* results) { return results ? results->views.size() : 0; }

const canter_array* canter_results_get(const canter_results* results, size_t index) {
  return index < canter_results_count(results) ? &results->views[index] : nullptr;
}

void canter_results_destroy(canter_results* results) { delete results; }
