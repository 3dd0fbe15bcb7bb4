// Compiling and running, and archives of weights.
#include "arguments.h"
#include "arrays.h"
#include "routines.h"

namespace canter_r {
namespace {

sexp describe_slots(const canter_executable* executable, decltype(canter_executable_argument) slot_at) {
  std::vector<std::pair<const char*, sexp>> slots;
  for (size_t i = 0; const canter_slot* slot = slot_at(executable, i); ++i) {
    slots.emplace_back(slot->name, make_record({{"text", make_string(slot->type)},
                                                {"dtype", make_string(slot->array.dtype)},
                                                {"shape", make_shape(slot->array.shape, slot->array.rank)}}));
  }
  return make_record(slots);
}

}  // namespace

SEXP compile(SEXP module, SEXP options) {
  const Arguments given(options);
  canter_executable* executable = nullptr;
  check(canter_compile(unwrap<canter_module>(module), given.data(), given.size(), &executable));
  return make_record({{"handle", own<canter_executable_destroy>(executable)},
                      {"arguments", describe_slots(executable, canter_executable_argument)},
                      {"results", describe_slots(executable, canter_executable_result)}});
}

SEXP run(SEXP executable, SEXP arrays) {
  std::vector<canter_array> arguments;
  for (R_xlen_t i = 0; i < Rf_xlength(arrays); ++i) {
    SEXP array = VECTOR_ELT(arrays, i);
    arguments.push_back(array == R_NilValue ? canter_array{"token", nullptr, 0, nullptr} : array_of(array));
  }
  // R answers Ctrl-C, and the end of a setTimeLimit(), with a jump. That waits until the run has stopped.
  RCalls calls;
  const auto stop = [](void* context) { return static_cast<RCalls*>(context)->attempt(R_CheckUserInterrupt) ? 0 : 1; };
  canter_results* made = nullptr;
  canter_error* const error =
      canter_run_until(unwrap<canter_executable>(executable), stop, &calls, arguments.data(), arguments.size(), &made);
  const Results owner(made, canter_results_destroy);
  calls.finish(error);

  std::vector<sexp> results;
  for (size_t i = 0; const canter_array* array = canter_results_get(made, i); ++i) {
    results.push_back(to_r(*array, "result " + std::to_string(i + 1)));
  }
  return make_list(results);
}

SEXP parameters_load(SEXP path) {
  canter_results* loaded = nullptr;
  check(canter_parameters_load(path_of(path).c_str(), &loaded));
  const Results owner(loaded, canter_results_destroy);
  std::vector<std::pair<const char*, sexp>> entries;
  for (size_t i = 0; const canter_array* array = canter_results_get(loaded, i); ++i) {
    const char* const key = canter_results_name(loaded, i);
    entries.emplace_back(key, to_r(*array, key));
  }
  return make_record(entries);
}

SEXP parameters_save(SEXP path, SEXP arrays) {
  const Arguments entries(arrays);
  check(canter_parameters_save(path_of(path).c_str(), entries.data(), entries.size()));
  return R_NilValue;
}

}  // namespace canter_r
