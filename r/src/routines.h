#pragma once

#include "bridge.h"

// What the R code calls with .Call. Each may throw, and init.cc turns that into an R condition.
namespace canter_r {

// arrays.cc
SEXP pack_array(SEXP data, SEXP shape, SEXP dtype, SEXP name);
SEXP unpack_array(SEXP array);

// builder.cc
SEXP op_records();
SEXP function_create(SEXP module, SEXP name);
SEXP function_region(SEXP outer);
SEXP function_input(SEXP function, SEXP name, SEXP dtype, SEXP shape);
SEXP function_inputs(SEXP function);
SEXP function_add_op(SEXP function, SEXP op, SEXP arguments);
SEXP function_text(SEXP function);
SEXP function_extract(SEXP function);
SEXP value_name(SEXP value);

// modules.cc
SEXP module_create();
SEXP module_parse(SEXP bytes);
SEXP module_load(SEXP path);
SEXP module_import_onnx(SEXP path, SEXP sizes);
SEXP module_function(SEXP module, SEXP name);
SEXP module_text(SEXP module);
SEXP module_serialize(SEXP module, SEXP target);
SEXP module_save(SEXP module, SEXP path, SEXP target);

// running.cc
SEXP compile(SEXP module, SEXP options);
SEXP run(SEXP executable, SEXP arrays);
SEXP parameters_load(SEXP path);
SEXP parameters_save(SEXP path, SEXP arrays);

}  // namespace canter_r
