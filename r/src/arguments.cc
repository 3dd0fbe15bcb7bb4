#include "arguments.h"

#include "arrays.h"

namespace canter_r {

int Arguments::build_region(void* context, canter_function* function) {
  const Region& region = *static_cast<Region*>(context);
  sexp call;
  const auto build = [&] {
    call = safe[Rf_lang2](region.function, own<canter_function_destroy>(function));
    Rf_eval(call, R_GlobalEnv);
  };
  return region.calls->attempt(build) ? 0 : 1;
}

std::vector<canter_argument> Arguments::read_list(SEXP list) {
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  std::vector<canter_argument> items;
  for (R_xlen_t i = 0; i < Rf_xlength(list); ++i) {
    items.push_back(read(VECTOR_ELT(list, i)));
    if (names == R_NilValue) continue;
    items.back().name = strings_.emplace_back(safe[Rf_translateCharUTF8](STRING_ELT(names, i))).c_str();
  }
  return items;
}

canter_argument Arguments::read(SEXP given) {
  canter_argument argument{};
  if (TYPEOF(given) == VECSXP) {
    const std::vector<canter_argument>& items = lists_.emplace_back(read_list(given));
    argument.kind = Rf_getAttrib(given, R_NamesSymbol) == R_NilValue ? CANTER_LIST : CANTER_DICTIONARY;
    argument.items = items.data();
    argument.count = items.size();
  } else if (TYPEOF(given) == LGLSXP || TYPEOF(given) == INTSXP) {
    argument.kind = TYPEOF(given) == LGLSXP ? CANTER_BOOL : CANTER_INTEGER;
    argument.integer = Rf_asInteger(given);
  } else if (TYPEOF(given) == REALSXP && Rf_inherits(given, "whole")) {
    argument.kind = CANTER_INTEGER;
    argument.integer = static_cast<int64_t>(Rf_asReal(given));
  } else if (TYPEOF(given) == REALSXP) {
    argument.kind = CANTER_REAL;
    argument.real = Rf_asReal(given);
  } else if (TYPEOF(given) == STRSXP) {
    argument.kind = Rf_inherits(given, "canter_attribute") ? CANTER_ATTRIBUTE : CANTER_STRING;
    argument.text = strings_.emplace_back(text_of(given)).c_str();
  } else if (TYPEOF(given) == CLOSXP) {
    Region& region = regions_.emplace_back(Region{&calls_, given, {}});
    region.callback = {build_region, &region};
    argument.kind = CANTER_CALLBACK;
    argument.callback = &region.callback;
  } else if (holds<canter_value>(given)) {
    argument.kind = CANTER_VALUE;
    argument.value = unwrap<canter_value>(given);
  } else if (holds<canter_function>(given)) {
    argument.kind = CANTER_FUNCTION;
    argument.function = unwrap<canter_function>(given);
  } else if (given != R_NilValue) {
    argument.kind = CANTER_ARRAY;
    argument.array = &array_of(given);
  }
  return argument;
}

}  // namespace canter_r
