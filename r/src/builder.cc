// Op records, functions and values.
#include "arguments.h"
#include "routines.h"

namespace canter_r {
namespace {

sexp describe_values(const canter_value* const* values, size_t count, SEXP function) {
  std::vector<sexp> described;
  for (size_t i = 0; i < count; ++i) {
    const canter_value* const value = values[i];
    described.push_back(make_record({{"handle", borrow(value, function)},
                                     {"text", make_string(canter_value_type(value))},
                                     {"dtype", make_string(canter_value_dtype(value))},
                                     {"shape", make_shape(canter_value_shape(value), canter_value_rank(value))}}));
  }
  return make_list(described);
}

}  // namespace

SEXP op_records() {
  std::vector<std::pair<const char*, sexp>> ops;
  for (size_t i = 0; const canter_op_record* op = canter_op(i); ++i) {
    std::vector<std::pair<const char*, sexp>> parameters;
    for (size_t n = 0; n < op->parameter_count; ++n) {
      const canter_parameter& parameter = op->parameters[n];
      parameters.emplace_back(parameter.name, make_record({{"kind", make_string(parameter.kind)},
                                                           {"depth", cpp11::as_sexp(parameter.depth)},
                                                           {"description", make_string(parameter.description)}}));
    }
    ops.emplace_back(op->name, make_record(parameters));
  }
  return make_record(ops);
}

SEXP function_create(SEXP module, SEXP name) {
  canter_function* function = nullptr;
  check(canter_function_create(unwrap<canter_module>(module), text_of(name).c_str(), &function));
  return own<canter_function_destroy>(function);
}

SEXP function_region(SEXP outer) {
  canter_function* region = nullptr;
  check(canter_function_region(unwrap<canter_function>(outer), &region));
  return own<canter_function_destroy>(region);
}

SEXP function_input(SEXP function, SEXP name, SEXP dtype, SEXP shape) {
  const std::vector<int64_t> sizes = sizes_of(shape);
  const canter_value* input = nullptr;
  check(canter_function_input(unwrap<canter_function>(function), text_of(name).c_str(), text_of(dtype).c_str(),
                              sizes.data(), sizes.size(), &input));
  return describe_values(&input, 1, function);
}

SEXP function_inputs(SEXP function) {
  const canter_value* const* inputs = nullptr;
  size_t count = 0;
  check(canter_function_inputs(unwrap<canter_function>(function), &inputs, &count));
  return describe_values(inputs, count, function);
}

SEXP function_add_op(SEXP function, SEXP op, SEXP arguments) {
  Arguments given(arguments);
  const canter_value* const* results = nullptr;
  size_t count = 0;
  given.finish(canter_function_add_op(unwrap<canter_function>(function), text_of(op).c_str(), given.data(),
                                      given.size(), &results, &count));
  return describe_values(results, count, function);
}

SEXP function_text(SEXP function) {
  canter_bytes* text = nullptr;
  check(canter_function_text(unwrap<canter_function>(function), &text));
  return make_string(text);
}

SEXP function_extract(SEXP function) {
  canter_module* module = nullptr;
  check(canter_function_extract(unwrap<canter_function>(function), &module));
  return own<canter_module_destroy>(module);
}

SEXP value_name(SEXP value) {
  canter_bytes* name = nullptr;
  check(canter_value_name(unwrap<canter_value>(value), &name));
  return make_string(name);
}

}  // namespace canter_r
