// Making, reading and writing modules.
#include "arguments.h"
#include "routines.h"

namespace canter_r {

SEXP module_create() {
  canter_module* module = nullptr;
  check(canter_module_create(&module));
  return own<canter_module_destroy>(module);
}

SEXP module_parse(SEXP bytes) {
  canter_module* module = nullptr;
  check(canter_module_parse(safe[RAW](bytes), Rf_xlength(bytes), &module));
  return own<canter_module_destroy>(module);
}

SEXP module_load(SEXP path) {
  canter_module* module = nullptr;
  check(canter_module_load(path_of(path).c_str(), &module));
  return own<canter_module_destroy>(module);
}

SEXP module_import_onnx(SEXP path, SEXP sizes) {
  const Arguments fixed(sizes);
  std::vector<std::string> warnings;
  const auto warn = [](void* list, const char* text) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(text);
  };
  canter_module* module = nullptr;
  check(canter_module_import_onnx(path_of(path).c_str(), fixed.data(), fixed.size(), warn, &warnings, &module));
  return make_record({{"handle", own<canter_module_destroy>(module)}, {"warnings", cpp11::as_sexp(warnings)}});
}

SEXP module_function(SEXP module, SEXP name) {
  canter_function* function = nullptr;
  check(canter_module_function(unwrap<canter_module>(module), text_of(name).c_str(), &function));
  return own<canter_function_destroy>(function);
}

SEXP module_text(SEXP module) {
  canter_bytes* text = nullptr;
  check(canter_module_text(unwrap<canter_module>(module), 0, &text));
  return make_string(text);
}

SEXP module_serialize(SEXP module, SEXP target) {
  canter_bytes* artifact = nullptr;
  check(canter_module_serialize(unwrap<canter_module>(module), text_of(target).c_str(), &artifact));
  return make_raw(artifact);
}

SEXP module_save(SEXP module, SEXP path, SEXP target) {
  check(canter_module_save(unwrap<canter_module>(module), path_of(path).c_str(), text_of(target).c_str()));
  return R_NilValue;
}

}  // namespace canter_r
