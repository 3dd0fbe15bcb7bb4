// Modules, functions and values.
#include "api/public.h"
#include "capi/handles.h"

namespace {

using namespace canter::builder;
using namespace canter::capi;
using canter::Error;

// Above the rank of any tensor. A list may hold itself.
constexpr int kMaxDepth = 260;

Body body_of(canter_callback callback, std::string_view name) {
  not_null(callback.build, name);
  return [callback, name](const Values& /*inputs*/) {
    const Function region = Function::current();
    if (callback.build(callback.context, new canter_function{region}) != 0) {
      throw Error(fmt::format("the callback for {} failed", name));
    }
    if (region.is_open()) throw Error(fmt::format("the callback for {} did not end its region", name));
    return Argument();
  };
}

Argument convert(const canter_argument& given, std::string_view name, int depth = 0) {
  if (depth > kMaxDepth) throw Error(fmt::format("{} nests deeper than the limit of {}", name, kMaxDepth));
  switch (given.kind) {
    case CANTER_NONE: return {};
    case CANTER_BOOL: return given.integer != 0;
    case CANTER_INTEGER: return given.integer;
    case CANTER_REAL: return given.real;
    case CANTER_STRING: return not_null(given.text, name);
    case CANTER_ATTRIBUTE: return AttributeText{not_null(given.text, name)};
    case CANTER_INTEGERS: {
      const std::span<const int64_t> integers = span_of(given.integers, given.count, name);
      return Argument::List(integers.begin(), integers.end());
    }
    case CANTER_ARRAY: return view_of(*not_null(given.array, name));
    case CANTER_VALUE: return not_null(given.value, name)->value;
    case CANTER_FUNCTION: return not_null(given.function, name)->function;
    case CANTER_CALLBACK: return body_of(*not_null(given.callback, name), name);
    case CANTER_LIST: {
      Argument::List items;
      for (const canter_argument& item : span_of(given.items, given.count, name)) {
        items.push_back(convert(item, name, depth + 1));
      }
      return items;
    }
    case CANTER_DICTIONARY: {
      Argument::Dictionary entries;
      for (const canter_argument& item : span_of(given.items, given.count, name)) {
        entries.emplace_back(not_null(item.name, "the name of an entry"), convert(item, name, depth + 1));
      }
      return entries;
    }
  }
  throw Error(fmt::format("{} has the unknown kind {}", name, static_cast<int>(given.kind)));
}

Location place_of(const canter_function* function) { return {not_null(function, "function")->file, function->line}; }

// Gives handles that last as long as that of `function`. Either place may be null.
void give_values(canter_function& function, const std::vector<Value>& values, const canter_value* const** out,
                 size_t* count) {
  std::vector<const canter_value*>& list = function.lists.emplace_back();
  for (const Value& value : values) {
    function.values.push_back({value});
    list.push_back(&function.values.back());
  }
  if (out) *out = list.data();
  if (count) *count = list.size();
}

const Type* type_of(const canter_value* value) {
  if (value && !value->type) canter_error_destroy(guarded([&] { value->type = value->value.type(); }));
  return value && value->type ? &*value->type : nullptr;
}

}  // namespace

const char* canter_bytes_data(const canter_bytes* bytes) { return bytes ? bytes->contents.c_str() : ""; }

size_t canter_bytes_size(const canter_bytes* bytes) { return bytes ? bytes->contents.size() : 0; }

void canter_bytes_destroy(canter_bytes* bytes) { delete bytes; }

canter_error* canter_module_create(canter_module** out) {
  return guarded([&] { give(out, [] { return canter_module{Module()}; }); });
}

canter_error* canter_module_parse(const void* data, size_t size, canter_module** out) {
  return guarded([&] {
    const std::string_view contents(span_of(static_cast<const char*>(data), size, "data").data(), size);
    give(out,
         [&] { return canter_module{canter::api::read_module(canter::api::Source::copy_of("<input>", contents))}; });
  });
}

canter_error* canter_module_load(const char* path, canter_module** out) {
  return guarded([&] {
    give(out, [&] {
      return canter_module{
          canter::api::read_module(canter::or_throw(canter::api::Source::open(not_null(path, "path"))))};
    });
  });
}

canter_error* canter_module_text(const canter_module* module, int locations, canter_bytes** out) {
  return guarded([&] {
    give(out, [&] { return canter_bytes{not_null(module, "module")->module.text({.locations = locations != 0})}; });
  });
}

canter_error* canter_module_serialize(const canter_module* module, const char* target, canter_bytes** out) {
  return guarded([&] {
    give(out,
         [&] { return canter_bytes{serialize(not_null(module, "module")->module, {target ? target : "current"})}; });
  });
}

canter_error* canter_module_save(const canter_module* module, const char* path, const char* target) {
  return guarded(
      [&] { save(not_null(module, "module")->module, not_null(path, "path"), {target ? target : "current"}); });
}

void canter_module_destroy(canter_module* module) { delete module; }

canter_error* canter_function_create(canter_module* module, const char* name, canter_function** out) {
  return guarded([&] {
    give(out, [&] {
      return canter_function{not_null(module, "module")->module.add_function(not_null(name, "name"), true, {"", 0})};
    });
  });
}

canter_error* canter_function_region(canter_function* outer, canter_function** out) {
  return guarded([&] {
    const Location at = place_of(outer);
    give(out, [&] { return canter_function{outer->function.region(at), outer->file, outer->line}; });
  });
}

canter_error* canter_function_locate(canter_function* function, const char* file, int64_t line) {
  return guarded([&] {
    not_null(function, "function")->file = file ? file : "";
    function->line = line;
  });
}

canter_error* canter_function_input(canter_function* function, const char* name, const char* dtype,
                                    const int64_t* shape, size_t rank, const canter_value** out) {
  return guarded([&] {
    const Location at = place_of(function);
    not_null(out, "out");
    const std::span<const int64_t> sizes = span_of(shape, rank, "shape");
    const Type type(not_null(dtype, "dtype"), {sizes.begin(), sizes.end()});
    function->values.push_back({function->function.input(name ? name : "", type, at)});
    *out = &function->values.back();
  });
}

canter_error* canter_function_add_op(canter_function* function, const char* op, const canter_argument* arguments,
                                     size_t count, const canter_value* const** results, size_t* result_count) {
  return guarded([&] {
    const Location at = place_of(function);
    std::vector<NamedArgument> named{{"func", function->function}};
    for (const canter_argument& argument : span_of(arguments, count, "arguments")) {
      const std::string_view name = not_null(argument.name, "the name of an argument");
      named.push_back({name, convert(argument, name)});
    }
    give_values(*function, canter::builder::op(not_null(op, "op"), named, at), results, result_count);
  });
}

canter_error* canter_function_return(canter_function* function, const canter_value* const* values, size_t count) {
  return guarded([&] {
    const Location at = place_of(function);
    std::vector<Value> returned;
    for (const canter_value* value : span_of(values, count, "values")) {
      returned.push_back(not_null(value, "a value")->value);
    }
    return_(function->function, returned, at);
  });
}

canter_error* canter_function_inputs(canter_function* function, const canter_value* const** inputs, size_t* count) {
  return guarded([&] {
    const std::vector<Value> values = not_null(function, "function")->function.inputs();
    give_values(*function, values, inputs, count);
  });
}

canter_error* canter_function_text(const canter_function* function, canter_bytes** out) {
  return guarded([&] { give(out, [&] { return canter_bytes{not_null(function, "function")->function.text()}; }); });
}

canter_error* canter_function_extract(const canter_function* function, canter_module** out) {
  return guarded([&] { give(out, [&] { return canter_module{snapshot(not_null(function, "function")->function)}; }); });
}

canter_error* canter_module_function(const canter_module* module, const char* name, canter_function** out) {
  return guarded([&] {
    const std::optional<Function> found = not_null(module, "module")->module.find(not_null(name, "name"));
    if (!found) throw Error(fmt::format("the module has no function @{}", name));
    give(out, [&] { return canter_function{*found}; });
  });
}

void canter_function_destroy(canter_function* function) { delete function; }

const char* canter_value_type(const canter_value* value) { return type_of(value) ? value->type->text().c_str() : ""; }

const char* canter_value_dtype(const canter_value* value) { return type_of(value) ? value->type->dtype().c_str() : ""; }

size_t canter_value_rank(const canter_value* value) { return value ? value->value.shape().size() : 0; }

const int64_t* canter_value_shape(const canter_value* value) { return value ? value->value.shape().data() : nullptr; }

canter_error* canter_value_name(const canter_value* value, canter_bytes** out) {
  return guarded([&] { give(out, [&] { return canter_bytes{not_null(value, "value")->value.name()}; }); });
}
