#include "bridge.h"

#include <algorithm>
#include <cmath>
#include <csetjmp>

namespace canter_r {
namespace {

using Bytes = std::unique_ptr<canter_bytes, decltype(&canter_bytes_destroy)>;

// cpp11::unwind_protect does nothing when it is nested in itself, as it would be for a region within a region.
void throw_if_it_jumps(const std::function<void()>& work) {
  static const sexp token = safe[R_MakeUnwindCont]();
  struct Call {
    const std::function<void()>& work;
    std::exception_ptr thrown;
  } call{work, nullptr};
  const auto run = [](void* data) {
    Call& running = *static_cast<Call*>(data);
    try {
      running.work();
    } catch (...) {
      running.thrown = std::current_exception();
    }
    return R_NilValue;
  };
  const auto leave = [](void* place, Rboolean jumps) {
    if (jumps) std::longjmp(*static_cast<std::jmp_buf*>(place), 1);
  };
  std::jmp_buf place;
  if (setjmp(place)) throw cpp11::unwind_exception(token);
  R_UnwindProtect(run, &call, leave, &place, token);
  if (call.thrown) std::rethrow_exception(call.thrown);
}

SEXP only_string(SEXP string) {
  if (TYPEOF(string) != STRSXP || Rf_xlength(string) != 1 || STRING_ELT(string, 0) == NA_STRING) {
    throw std::invalid_argument("one string is needed");
  }
  return STRING_ELT(string, 0);
}

}  // namespace

bool RCalls::attempt(const std::function<void()>& work) noexcept {
  try {
    if (!thrown_) throw_if_it_jumps(work);
  } catch (...) {
    thrown_ = std::current_exception();
  }
  return !thrown_;
}

void RCalls::finish(canter_error* error) const {
  if (!thrown_) return check(error);
  canter_error_destroy(error);
  std::rethrow_exception(thrown_);
}

std::string text_of(SEXP string) { return safe[Rf_translateCharUTF8](only_string(string)); }

std::string path_of(SEXP string) { return safe[Rf_translateChar](only_string(string)); }

std::vector<int64_t> sizes_of(SEXP shape) {
  const double* const given = safe[REAL](shape);
  std::vector<int64_t> sizes(Rf_xlength(shape));
  std::transform(given, given + sizes.size(), sizes.begin(),
                 [](double size) { return std::isnan(size) ? CANTER_DYNAMIC : static_cast<int64_t>(size); });
  return sizes;
}

sexp make_string(const char* text) { return cpp11::as_sexp(text); }

sexp make_string(canter_bytes* text) { return make_string(canter_bytes_data(Bytes(text, canter_bytes_destroy).get())); }

sexp make_raw(canter_bytes* bytes) {
  const Bytes owner(bytes, canter_bytes_destroy);
  const sexp raw = safe[Rf_allocVector](RAWSXP, canter_bytes_size(bytes));
  std::copy_n(canter_bytes_data(bytes), canter_bytes_size(bytes), RAW(raw));
  return raw;
}

sexp make_shape(const int64_t* sizes, size_t rank) {
  const sexp shape = safe[Rf_allocVector](REALSXP, rank);
  std::transform(sizes, sizes + rank, REAL(shape),
                 [](int64_t size) { return size == CANTER_DYNAMIC ? NA_REAL : static_cast<double>(size); });
  return shape;
}

sexp make_list(const std::vector<sexp>& items) {
  const sexp list = safe[Rf_allocVector](VECSXP, items.size());
  for (size_t i = 0; i < items.size(); ++i) SET_VECTOR_ELT(list, i, items[i]);
  return list;
}

sexp make_record(const std::vector<std::pair<const char*, sexp>>& fields) {
  const sexp list = safe[Rf_allocVector](VECSXP, fields.size());
  const sexp names = safe[Rf_allocVector](STRSXP, fields.size());
  for (size_t i = 0; i < fields.size(); ++i) {
    SET_STRING_ELT(names, i, safe[Rf_mkCharCE](fields[i].first, CE_UTF8));
    SET_VECTOR_ELT(list, i, fields[i].second);
  }
  safe[Rf_setAttrib](list, R_NamesSymbol, names);
  return list;
}

}  // namespace canter_r
