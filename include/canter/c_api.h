/* Canter for C, and for the bindings of other languages. Link with -lcanter_c.
 *
 * A function that can fail returns null on success, and else an error for the caller to destroy; it then changes
 * nothing. Strings are UTF-8 and end in a zero. Whatever is passed in is used only during the call, and is only read,
 * apart from donated arguments and the places for results. Handles
 * may be destroyed in any order, and destroying null does nothing. Only one thread at a time may use a module that is
 * being built, and its functions and values. Any number may run an executable.
 */
#ifndef CANTER_C_API_H
#define CANTER_C_API_H

/* NOLINTBEGIN(modernize-*) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct canter_error canter_error;
typedef struct canter_bytes canter_bytes;
typedef struct canter_module canter_module;
typedef struct canter_function canter_function;
typedef struct canter_value canter_value;
typedef struct canter_executable canter_executable;
typedef struct canter_results canter_results;

/* Such as "0.1.0". */
const char* canter_version(void);

/* Errors. What they give lasts until they are destroyed. */

/* One fault, as data, so that a binding can word it its own way. A string that does not apply is empty. */
typedef struct canter_diagnostic {
  const char* message;    /* What is wrong, and with which values. */
  const char* op;         /* Such as "stablehlo.transpose". */
  const char* constraint; /* The spec's label for the broken rule, such as "C2". */
  const char* operand;    /* The argument at fault, by its name: an operand, an attribute or a region. */
  int has_axis;
  int64_t axis; /* The dimension at fault, counted from 0. */
  const char* hint;
  const char* file;
  int64_t line, column; /* Counted from 1; 0 if they are not known. */
} canter_diagnostic;

/* The text for a person. */
const char* canter_error_text(const canter_error* error);
/* There is at least one. Null past the last. */
const canter_diagnostic* canter_error_diagnostic(const canter_error* error, size_t index);
void canter_error_destroy(canter_error* error);

/* Text or an artifact. A zero follows the bytes. */

const char* canter_bytes_data(const canter_bytes* bytes);
size_t canter_bytes_size(const canter_bytes* bytes);
void canter_bytes_destroy(canter_bytes* bytes);

/* The ops, from which a binding can make a function for each. All of this lasts as long as the process. */

typedef struct canter_parameter {
  const char* name;
  /* One of value, region, bool, int, float, number, string, enum, function, dtype, shape, types, ints, bools, matrix,
   * tensor, dictionary, struct and any. */
  const char* kind;
  int depth; /* How many lists lie around it: 1 for a group of operands. */
  int required;
  int keyword_only;
  const char* description;
  const char* default_text; /* In words; may be empty. */
} canter_parameter;

typedef struct canter_op_record {
  const char* name;       /* Such as "stablehlo.add". */
  const char* identifier; /* Such as "add". */
  const canter_parameter* parameters;
  size_t parameter_count;
  int result_count; /* -1 if it depends on the arguments. */
} canter_op_record;

size_t canter_op_count(void);
/* Null past the last. */
const canter_op_record* canter_op(size_t index);

/* Arguments. */

/* A size that is known only at run time. */
#define CANTER_DYNAMIC INT64_MIN

/* Dense and row-major. The dtype is a name such as "f32", "bool" or "ui8"; a "token" has no shape and no data. */
typedef struct canter_array {
  const char* dtype;
  const int64_t* shape;
  size_t rank;
  const void* data;
} canter_array;

typedef enum canter_kind {
  CANTER_NONE,       /* Left out; in a shape, a dynamic size. */
  CANTER_BOOL,       /* integer */
  CANTER_INTEGER,    /* integer */
  CANTER_REAL,       /* real */
  CANTER_STRING,     /* text: a string, an enum's case, a type, or the name of a function or of an op to apply */
  CANTER_ATTRIBUTE,  /* text: an attribute as MLIR spells it */
  CANTER_INTEGERS,   /* integers, count */
  CANTER_ARRAY,      /* array */
  CANTER_VALUE,      /* value */
  CANTER_FUNCTION,   /* function: a callee, or a region */
  CANTER_LIST,       /* items, count */
  CANTER_DICTIONARY, /* items, count; the items have names */
  CANTER_CALLBACK    /* callback: a region */
} canter_kind;

/* Builds a region while its op is being added. `build` gets a region that has its inputs, and must end it with
 * canter_function_return. It owns that handle. Meanwhile, ops for the outer function go into the region. If `build`
 * returns other than 0, the op fails. */
typedef struct canter_callback {
  int (*build)(void* context, canter_function* region);
  void* context;
} canter_callback;

/* Such as {"permutation", CANTER_INTEGERS, .integers = (int64_t[]){1, 0}, .count = 2}. */
typedef struct canter_argument {
  const char* name;
  canter_kind kind;
  union {
    int64_t integer;
    double real;
    const char* text;
    const int64_t* integers;
    const canter_array* array;
    const canter_value* value;
    const canter_function* function;
    const struct canter_argument* items;
    const canter_callback* callback;
  };
  size_t count;
} canter_argument;

/* Modules. */

canter_error* canter_module_create(canter_module** out);
/* Reads and verifies text, bytecode or a portable artifact. Nothing can be added to such a module. */
canter_error* canter_module_parse(const void* data, size_t size, canter_module** out);
/* The same for a file, which is mapped. */
canter_error* canter_module_load(const char* path, canter_module** out);
/* Converts an ONNX model, with its weights as constants. `sizes` are integers that fix symbolic sizes by name; the
 * others stay dynamic. Warnings go to `warn`, or to standard error if that is null. */
canter_error* canter_module_import_onnx(const char* path, const canter_argument* sizes, size_t count,
                                        void (*warn)(void* context, const char* text), void* context,
                                        canter_module** out);
canter_error* canter_module_text(const canter_module* module, int locations, canter_bytes** out);
/* A portable artifact for a release such as "1.0.0", or "current", "minimum" or "oldest". Null is "current". */
canter_error* canter_module_serialize(const canter_module* module, const char* target, canter_bytes** out);
/* Writes a file, whole or not at all: text if its name ends in .mlir, and else such an artifact. */
canter_error* canter_module_save(const canter_module* module, const char* path, const char* target);
void canter_module_destroy(canter_module* module);

/* Functions. The values that one gives last until its handle is destroyed. */

canter_error* canter_function_create(canter_module* module, const char* name, canter_function** out);
/* A region that may use the values of `outer`. Once it has returned, it can be an argument of an op of `outer`. */
canter_error* canter_function_region(canter_function* outer, canter_function** out);
/* The place in the user's source that later inputs, ops and errors get. A null file is no place. */
canter_error* canter_function_locate(canter_function* function, const char* file, int64_t line);
/* With rank 0, the dtype may also be a whole type, such as "tensor<2x?xf32>". The name may be null. */
canter_error* canter_function_input(canter_function* function, const char* name, const char* dtype,
                                    const int64_t* shape, size_t rank, const canter_value** out);
/* Adds an op such as "stablehlo.add" or "add", with its arguments by name, and infers its results. `results` and
 * `result_count` may be null. */
canter_error* canter_function_add_op(canter_function* function, const char* op, const canter_argument* arguments,
                                     size_t count, const canter_value* const** results, size_t* result_count);
canter_error* canter_function_return(canter_function* function, const canter_value* const* values, size_t count);
canter_error* canter_function_inputs(canter_function* function, const canter_value* const** inputs, size_t* count);
/* The function so far, and those that it calls. */
canter_error* canter_function_text(const canter_function* function, canter_bytes** out);
/* Copies a function that has returned, and all that it calls, into a module to which nothing can be added. */
canter_error* canter_function_extract(const canter_function* function, canter_module** out);
/* A function of the module by its name, such as one to call. */
canter_error* canter_module_function(const canter_module* module, const char* name, canter_function** out);
void canter_function_destroy(canter_function* function);

/* As MLIR spells them. */
const char* canter_value_type(const canter_value* value);
const char* canter_value_dtype(const canter_value* value);
size_t canter_value_rank(const canter_value* value);
const int64_t* canter_value_shape(const canter_value* value);
/* What the text of its function calls it, such as "%x" or "%3". Linear in the size of the function. */
canter_error* canter_value_name(const canter_value* value, canter_bytes** out);

/* Compiling and running. */

/* The options are "function" and "plugin", strings; "engine", "fast" or "reference"; "exact" and
 * "quantize_activations", booleans; "threads" and "seed", integers; and "donate", a list of integers.
 * canter/executable.h describes them.
 *
 * "parameters" gives the weights of the module's globals. It is the path of an archive, a list of paths, or a
 * dictionary from a scope to either of those or to a dictionary from key to array. Such arrays are copied. */
canter_error* canter_compile(const canter_module* module, const canter_argument* options, size_t count,
                             canter_executable** out);
/* Tuples are flattened. The arguments are read where they lie. A result may lie in a donated argument, whose memory
 * must then last as long as the result is used. */
canter_error* canter_run(const canter_executable* executable, const canter_array* arguments, size_t count,
                         canter_results** out);
/* The same, but fails once `stop` returns other than 0. It is called on this thread about every 50 ms, and may be null.
 */
canter_error* canter_run_until(const canter_executable* executable, int (*stop)(void* context), void* context,
                               const canter_array* arguments, size_t count, canter_results** out);
/* Writes the results into the caller's arrays, which must have their types and shapes, and may overlap the arguments.
 * After a run that fails, they hold anything. */
canter_error* canter_run_into(const canter_executable* executable, const canter_array* arguments, size_t count,
                              const canter_array* results, size_t result_count);

/* An argument or a result of an executable, with tuples flattened. */
typedef struct canter_slot {
  const char* name;   /* Empty if it has none. */
  const char* type;   /* As MLIR spells it. */
  canter_array array; /* What holds it, with a null `data`. A size may be CANTER_DYNAMIC. */
} canter_slot;

/* These last as long as the executable. Null past the last. */
const canter_slot* canter_executable_argument(const canter_executable* executable, size_t index);
const canter_slot* canter_executable_result(const canter_executable* executable, size_t index);
void canter_executable_destroy(canter_executable* executable);

size_t canter_results_count(const canter_results* results);
/* Lasts until the results are destroyed. Null past the last. */
const canter_array* canter_results_get(const canter_results* results, size_t index);
/* The key of an entry of an archive, and else empty. */
const char* canter_results_name(const canter_results* results, size_t index);
void canter_results_destroy(canter_results* results);

/* Arrays. */

/* Gives one result: the array with another dtype, for a language that lacks some. Floats round to nearest. It is an
 * error if a number is beyond the range of `dtype`, or if an integer type cannot hold it exactly. Errors call the array
 * `name`. */
canter_error* canter_array_convert(const canter_array* array, const char* dtype, const char* name,
                                   canter_results** out);
/* The entries of an archive of weights, in order. Those in a block encoding are decoded. */
canter_error* canter_parameters_load(const char* path, canter_results** out);
/* Writes arrays under their names to an .irpa or .safetensors file, whole or not at all. */
canter_error* canter_parameters_save(const char* path, const canter_argument* entries, size_t count);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
