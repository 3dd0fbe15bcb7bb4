/* Runs a program whose weights lie outside it, and whose state is updated in the caller's memory. */
#include <canter/c_api.h>
#include <stdio.h>
#include <stdlib.h>

static const char kProgram[] =
    "util.global private @gain = #flow.parameter.named<\"model\"::\"gain\"> : tensor<2xf32>\n"
    "func.func @main(%total: tensor<2xf32>) -> tensor<2xf32> {\n"
    "  %gain = util.global.load @gain : tensor<2xf32>\n"
    "  %next = stablehlo.add %total, %gain : tensor<2xf32>\n"
    "  return %next : tensor<2xf32>\n"
    "}";

static void check(canter_error* error) {
  if (!error) return;
  fprintf(stderr, "%s\n", canter_error_text(error));
  exit(1);
}

/* The weights come from the archive that the command line names, or else from memory. */
int main(int argc, char** argv) {
  const int64_t shape[] = {2};
  const canter_array gain = {"f32", shape, 1, (const float[]){1, 10}};
  const canter_argument entry = {"gain", CANTER_ARRAY, .array = &gain};
  const canter_argument scope = argc > 1 ? (canter_argument){"model", CANTER_STRING, .text = argv[1]}
                                         : (canter_argument){"model", CANTER_DICTIONARY, .items = &entry, .count = 1};
  const canter_argument options[] = {{"parameters", CANTER_DICTIONARY, .items = &scope, .count = 1},
                                     {"donate", CANTER_INTEGERS, .integers = (const int64_t[]){0}, .count = 1}};
  canter_module* module;
  canter_executable* step;
  check(canter_module_parse(kProgram, sizeof kProgram - 1, &module));
  check(canter_compile(module, options, 2, &step));

  float total[] = {0, 0};
  const canter_array state = {"f32", shape, 1, total};
  for (int i = 0; i < 3; ++i) check(canter_run_into(step, &state, 1, &state, 1));
  printf("%g %g\n", total[0], total[1]);

  canter_executable_destroy(step);
  canter_module_destroy(module);
  return 0;
}
