// Registers the routines, and turns their exceptions into R conditions.
#include <R_ext/Rdynload.h>

#include "routines.h"

namespace canter_r {
namespace {

sexp describe(const canter_error* error) {
  const canter_diagnostic& first = *canter_error_diagnostic(error, 0);
  const auto unless_empty = [](const char* text) { return *text ? make_string(text) : sexp(); };
  return make_record({{"message", make_string(canter_error_text(error))},
                      {"op", unless_empty(first.op)},
                      {"constraint", unless_empty(first.constraint)},
                      {"operand", unless_empty(first.operand)},
                      {"axis", first.has_axis ? make_shape(&first.axis, 1) : sexp()},
                      {"hint", unless_empty(first.hint)}});
}

// R is left by a jump only once every C++ object is gone.
template <auto routine, typename... Pointers>
SEXP enter(Pointers... arguments) {
  SEXP fields = R_NilValue, jump = R_NilValue;
  try {
    try {
      return routine(arguments...);
    } catch (const cpp11::unwind_exception&) {
      throw;
    } catch (const Failure& failure) {
      fields = describe(failure.error.get());
    } catch (const std::exception& exception) {
      fields = make_record({{"message", make_string(exception.what())}});
    }
  } catch (const cpp11::unwind_exception& unwinding) {
    jump = unwinding.token;
  }
  if (jump != R_NilValue) R_ContinueUnwind(jump);
  PROTECT(fields);
  SEXP call = PROTECT(Rf_lang2(Rf_install("abort_from_native"), fields));
  Rf_eval(call, R_FindNamespace(PROTECT(Rf_mkString("canter"))));
  UNPROTECT(3);
  return R_NilValue;
}

template <auto routine, typename... Pointers>
R_CallMethodDef entry(const char* name, SEXP (* /*signature*/)(Pointers...)) {
  return {name, reinterpret_cast<DL_FUNC>(&enter<routine, Pointers...>), sizeof...(Pointers)};
}

}  // namespace

extern "C" void R_init_canter(DllInfo* library) {
#define ROUTINE(name) entry<name>(#name, name)
  static const R_CallMethodDef kRoutines[] = {
      ROUTINE(pack_array),       ROUTINE(unpack_array),    ROUTINE(op_records),
      ROUTINE(function_create),  ROUTINE(function_region), ROUTINE(function_input),
      ROUTINE(function_inputs),  ROUTINE(function_add_op), ROUTINE(function_text),
      ROUTINE(function_extract), ROUTINE(value_name),      ROUTINE(module_create),
      ROUTINE(module_parse),     ROUTINE(module_load),     ROUTINE(module_import_onnx),
      ROUTINE(module_function),  ROUTINE(module_text),     ROUTINE(module_serialize),
      ROUTINE(module_save),      ROUTINE(compile),         ROUTINE(run),
      ROUTINE(parameters_load),  ROUTINE(parameters_save), {},
  };
#undef ROUTINE
  R_registerRoutines(library, nullptr, kRoutines, nullptr, nullptr);
  R_useDynamicSymbols(library, FALSE);
}

}  // namespace canter_r
