// Arrays: lists of them, their conversion, and archives of them.
#include <algorithm>
#include <cmath>

#include "base/float_mode.h"
#include "base/public.h"
#include "capi/handles.h"
#include "stablehlo/builder/arguments.h"

namespace {

using namespace canter;
using namespace canter::capi;

// Whether rounding to a float type kept the number. A type without infinities saturates, or gives NaN.
bool is_kept(double number, Scalar rounded) {
  const double result = rounded.to_double();
  if (std::isnan(number)) return std::isnan(result);
  if (std::isinf(number)) return result == number;
  return std::isfinite(result) && number >= Scalar::lowest(rounded.type).to_double() &&
         number <= Scalar::highest(rounded.type).to_double();
}

Scalar fitted(Scalar number, ElementType type, std::string_view name) {
  const Scalar result = or_throw(builder::fit(number, type, name));
  if (!is_float(type) && !is_complex(type)) return result;
  if (!is_kept(number.to_double(), result.real()) ||
      (is_complex(type) && !is_kept(number.imag().to_double(), result.imag()))) {
    throw Error(
        fmt::format("{} holds {}, which is beyond the range of {}", name, to_string(number), element_name(type)));
  }
  return result;
}

// The common conversions, as plain loops. False if the elements must be looked at one by one.
bool convert_quickly(const Array& from, const Array& to) {
  using enum ElementType;
  if (from.element_type() == kF32 && to.element_type() == kF64) {
    std::ranges::copy(from.values<const float>(), to.values<double>().begin());
    return true;
  }
  if (from.element_type() != kF64 || to.element_type() != kF32) return false;
  float* out = to.values<float>().data();
  bool overflows = false;
  for (const double number : from.values<const double>()) {
    *out = static_cast<float>(number);
    overflows |= std::isinf(*out++) && !std::isinf(number);
  }
  return !overflows;
}

Array converted(const Array& from, ElementType type, std::string_view name) {
  if (from.element_type() == ElementType::kToken || type == ElementType::kToken)
    throw Error("a token holds no numbers to convert");
  const DefaultFloatMode float_mode;
  Array to(type, from.shape());
  if (convert_quickly(from, to)) return to;
  const auto* in = static_cast<const std::byte*>(from.data());
  auto* out = static_cast<std::byte*>(to.data());
  const int64_t in_width = byte_width(from.element_type()), out_width = byte_width(type);
  for (int64_t i = 0, count = from.size(); i < count; ++i) {
    fitted(Scalar::load(from.element_type(), in + i * in_width), type, name).store(out + i * out_width);
  }
  return to;
}

}  // namespace

Array canter::capi::view_of(const canter_array& array) {
  const std::span<const int64_t> shape = span_of(array.shape, array.rank, "the shape of an array");
  return Array::view(parse_element_type(not_null(array.dtype, "the dtype of an array")), {shape.begin(), shape.end()},
                     array.data);
}

canter_array canter::capi::describe_array(ElementType type, const std::vector<int64_t>& shape, const void* data) {
  // The names are string literals, so they end in a zero.
  return {element_name(type).data(), shape.data(), shape.size(), data};  // NOLINT(*-stringview-data-usage)
}

ExternalParameter canter::capi::parameter_of(const canter_argument& entry) {
  const std::string key = not_null(entry.name, "the key of a parameter");
  if (entry.kind != CANTER_ARRAY) throw Error(fmt::format("the parameter '{}' must be an array", key));
  return {key, view_of(*not_null(entry.array, "the array of a parameter"))};
}

canter_results::canter_results(std::vector<Array> arrays, std::vector<std::string> names)
    : arrays(std::move(arrays)), names(std::move(names)) {
  for (const Array& array : this->arrays)
    views.push_back(describe_array(array.element_type(), array.shape(), array.data()));
}

size_t canter_results_count(const canter_results* results) { return results ? results->views.size() : 0; }

const canter_array* canter_results_get(const canter_results* results, size_t index) {
  return index < canter_results_count(results) ? &results->views[index] : nullptr;
}

const char* canter_results_name(const canter_results* results, size_t index) {
  return results && index < results->names.size() ? results->names[index].c_str() : "";
}

void canter_results_destroy(canter_results* results) { delete results; }

canter_error* canter_array_convert(const canter_array* array, const char* dtype, const char* name,
                                   canter_results** out) {
  return guarded([&] {
    const Array from = view_of(*not_null(array, "array"));
    const ElementType type = parse_element_type(not_null(dtype, "dtype"));
    give(out, [&] { return canter_results({converted(from, type, name ? name : "the array")}); });
  });
}

canter_error* canter_parameters_load(const char* path, canter_results** out) {
  return guarded([&] {
    std::vector<Array> arrays;
    std::vector<std::string> keys;
    for (const ExternalParameter& entry : load_parameters(not_null(path, "path"))) {
      arrays.push_back(entry.array());
      keys.push_back(entry.key());
    }
    give(out, [&] { return canter_results(std::move(arrays), std::move(keys)); });
  });
}

canter_error* canter_parameters_save(const char* path, const canter_argument* entries, size_t count) {
  return guarded([&] {
    std::vector<ExternalParameter> parameters;
    for (const canter_argument& entry : span_of(entries, count, "entries")) parameters.push_back(parameter_of(entry));
    save_parameters(not_null(path, "path"), parameters);
  });
}
