// What PJRT_Executable_Serialize writes, and JAX keeps in its cache.
#include "fuzz/fuzz.h"
#include "pjrt/plugin/compiled.h"

using namespace canter;

CANTER_FUZZ(input) {
  const Result<pjrt::Recipe> recipe = pjrt::read_recipe(input);
  if (recipe.ok()) pjrt::Compiled::make(*recipe).status().message();
}
