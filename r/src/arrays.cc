#include "arrays.h"

#include <algorithm>
#include <climits>
#include <string_view>

#include "routines.h"

namespace canter_r {
namespace {

using Sizes = std::vector<int64_t>;

int64_t count_of(const Sizes& shape) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  int64_t count = 1;
  for (const int64_t size : shape) count *= size;
  return count;
}

// Copies a column-major array into row-major order. With the shape reversed, it does the opposite.
template <typename T>
void reverse_axes(const T* from, T* to, const Sizes& shape) {
  const int64_t count = count_of(shape);
  if (shape.size() < 2 || count == 0) {
    std::copy_n(from, count, to);
    return;
  }
  // The first axis is contiguous in `from` and the last in `to`. Square tiles use whole cache lines of both.
  constexpr int64_t kTile = 16;
  const int64_t rows = shape.front(), columns = shape.back(), planes = count / rows / columns;
  for (int64_t plane = 0; plane < planes; ++plane) {
    int64_t mirrored = 0, rest = plane;
    for (size_t d = 1; d + 1 < shape.size(); rest /= shape[d++]) mirrored = mirrored * shape[d] + rest % shape[d];
    for (int64_t top = 0; top < rows; top += kTile) {
      for (int64_t left = 0; left < columns; left += kTile) {
        for (int64_t i = top; i < std::min(top + kTile, rows); ++i) {
          for (int64_t j = left; j < std::min(left + kTile, columns); ++j) {
            to[(i * planes + mirrored) * columns + j] = from[(j * planes + plane) * rows + i];
          }
        }
      }
    }
  }
}

Results convert(const canter_array& array, const char* dtype, const std::string& name) {
  canter_results* converted = nullptr;
  check(canter_array_convert(&array, dtype, name.c_str(), &converted));
  return {converted, canter_results_destroy};
}

template <typename T>
Results from_r(const T* data, const char* held_as, const Sizes& shape, const std::string& dtype,
               const std::string& name) {
  std::vector<T> reordered(count_of(shape));
  reverse_axes(data, reordered.data(), shape);
  return convert({held_as, shape.data(), shape.size(), reordered.data()}, dtype.c_str(), name);
}

template <typename T>
void fill(T* to, const char* held_as, const canter_array& array, const std::string& name) {
  const Results converted = std::string_view(array.dtype) == held_as ? Results(nullptr, canter_results_destroy)
                                                                     : convert(array, held_as, name);
  Sizes shape(array.shape, array.shape + array.rank);
  std::reverse(shape.begin(), shape.end());
  reverse_axes(static_cast<const T*>(converted ? canter_results_get(converted.get(), 0)->data : array.data), to, shape);
}

template <typename Integer>
void check_doubles_hold(const canter_array& array, int64_t count, const std::string& name) {
  const auto* const numbers = static_cast<const Integer*>(array.data);
  for (int64_t i = 0; i < count; ++i) {
    // A long double holds every 64-bit integer, on x86-64 and on AArch64.
    if (static_cast<long double>(static_cast<double>(numbers[i])) == static_cast<long double>(numbers[i])) continue;
    throw std::range_error(name + " holds " + std::to_string(numbers[i]) + ", which R's doubles cannot hold exactly");
  }
}

SEXPTYPE r_type_of(std::string_view dtype) {
  if (dtype == "bool" || dtype == "i1") return LGLSXP;
  if (dtype.rfind("complex", 0) == 0) return CPLXSXP;
  const bool is_integer = dtype[0] == 'i' || dtype[0] == 'u';
  return is_integer && dtype != "ui32" && dtype != "i64" && dtype != "ui64" ? INTSXP : REALSXP;
}

}  // namespace

const canter_array& array_of(SEXP handle) { return *canter_results_get(unwrap<canter_results>(handle), 0); }

sexp to_r(const canter_array& array, const std::string& name) {
  const std::string_view dtype = array.dtype;
  if (dtype == "!stablehlo.token") return R_NilValue;
  const Sizes shape(array.shape, array.shape + array.rank);
  if (shape.size() > 1 && *std::max_element(shape.begin(), shape.end()) > INT_MAX) {
    throw std::range_error(name + " has a dimension that is too large for an R array");
  }
  const int64_t count = count_of(shape);
  if (dtype == "i64") check_doubles_hold<int64_t>(array, count, name);
  if (dtype == "ui64") check_doubles_hold<uint64_t>(array, count, name);

  const sexp vector = safe[Rf_allocVector](r_type_of(dtype), count);
  if (TYPEOF(vector) == REALSXP) {
    fill(REAL(vector), "f64", array, name);
  } else if (TYPEOF(vector) == CPLXSXP) {
    fill(COMPLEX(vector), "complex<f64>", array, name);
  } else {
    int* const numbers = INTEGER(vector);
    fill(numbers, "i32", array, name);
    if (std::find(numbers, numbers + count, NA_INTEGER) != numbers + count) {
      throw std::range_error(name + " holds -2147483648, which is NA among R's integers; convert it to i64");
    }
  }
  if (shape.size() > 1) safe[Rf_setAttrib](vector, R_DimSymbol, make_shape(shape.data(), shape.size()));
  return vector;
}

SEXP pack_array(SEXP data, SEXP shape, SEXP dtype, SEXP name) {
  const Sizes sizes = sizes_of(shape);
  if (count_of(sizes) != Rf_xlength(data)) throw std::invalid_argument(text_of(name) + " does not fill its shape");
  const auto pack = [&](const auto* numbers, const char* held_as) {
    return own<canter_results_destroy>(from_r(numbers, held_as, sizes, text_of(dtype), text_of(name)).release());
  };
  if (TYPEOF(data) == REALSXP) return pack(safe[REAL](data), "f64");
  if (TYPEOF(data) == CPLXSXP) return pack(safe[COMPLEX](data), "complex<f64>");
  return pack(safe[INTEGER](data), "i32");
}

SEXP unpack_array(SEXP array) { return to_r(array_of(array), "the array"); }

}  // namespace canter_r
