// The operands, results and attributes are those of jaxlib's handlers, and the arguments are LAPACK's.
#include "hostcalls/lapack/routines.h"

#include <cmath>
#include <cstring>

#include "base/tensor.h"

namespace canter::lapack {
namespace {

constexpr ElementType kInt = ElementType::kI32;

// The distance between columns must be at least 1, even if they are empty.
int64_t lead(int64_t rows) { return std::max<int64_t>(rows, 1); }

Argument if_complex(const Job& j, Argument argument) { return is_complex(j.type) ? argument : Nothing(); }

Scratch reals(const Job& j, int64_t count) { return {real_type(j.type), count}; }

bool always(const Problem& /*problem*/) { return true; }

bool has_min_size(const Problem& p) { return p.k == std::min(p.m, p.n); }

bool has_one_less(const Problem& p) { return p.k == std::max<int64_t>(p.n - 1, 0); }

// The iterative routines may end the process on an infinity or a NaN. They are spared those, and the last result then
// says that they failed. `triangle` is the part of the first operand that they read, if not all.
bool refuses(Job& j, int64_t rows, int64_t columns, char triangle = 0) {
  for (int64_t c = 0; c < columns; ++c) {
    for (int64_t r = triangle == 'L' ? c : 0; r < (triangle == 'U' ? c + 1 : rows); ++r) {
      const Scalar x = Scalar::load(j.type, j.in[0] + (c * rows + r) * byte_width(j.type));
      if (std::isfinite(x.real().to_double()) && std::isfinite(x.imag().to_double())) continue;
      Scalar::from_int(kInt, -4).store(j.out.back());
      return true;
    }
  }
  return false;
}

// The factors have p columns and q rows.
bool fits_svd(const Problem& p) {
  const bool is_full = p.p == p.m && p.q == p.n, is_thin = p.p == p.k && p.q == p.k;
  return has_min_size(p) && ((is_full && p.letter(0) != 'S') || (is_thin && p.letter(0) != 'A'));
}

Status gesdd(Job& j) {
  if (refuses(j, j.m, j.n)) return {};
  const int64_t real_work =
      j.letter(0) == 'N' ? 7 * j.k : j.k * std::max(5 * j.k + 7, 2 * std::max(j.m, j.n) + 2 * j.k + 1);
  return j.call({j.letter(0), j.m, j.n, j.out[0], lead(j.m), j.out[1], j.out[2], lead(j.m), j.out[3], lead(j.q),
                 Work{j.type}, if_complex(j, reals(j, real_work)), Scratch{kInt, 8 * j.k}, j.out[4]});
}

Status gesvd(Job& j) {
  if (refuses(j, j.m, j.n)) return {};
  return j.call({j.letter(0), j.letter(0), j.m, j.n, j.out[0], lead(j.m), j.out[1], j.out[2], lead(j.m), j.out[3],
                 lead(j.q), Work{j.type}, if_complex(j, reals(j, 5 * j.k)), j.out[4]});
}

Status syevd(Job& j) {
  if (refuses(j, j.n, j.n, j.letter(1))) return {};
  return j.call({j.letter(0), j.letter(1), j.n, j.out[0], lead(j.n), j.out[1], Work{j.type},
                 if_complex(j, Work{real_type(j.type)}), Work{kInt}, j.out[2]});
}

// The eigenvectors of a conjugate pair come as two real columns: the first one's real part, and its imaginary part.
void unpack_eigenvectors(const Job& j, const Tensor& packed, std::byte* vectors) {
  const int width = byte_width(j.type);
  const auto put = [&](int64_t at, Scalar real, double imag) {
    Scalar::from_parts(real, Scalar::from_double(j.type, imag)).store(vectors + 2 * at * width);
  };
  for (int64_t c = 0; c < j.n; ++c) {
    const bool is_pair = c + 1 < j.n && Scalar::load(j.type, j.out[1] + c * width).to_double() != 0;
    for (int64_t at = c * j.n; at < (c + 1) * j.n; ++at) {
      const double imag = is_pair ? packed.get(at + j.n).to_double() : 0;
      put(at, packed.get(at), imag);
      if (is_pair) put(at + j.n, packed.get(at), -imag);
    }
    c += is_pair;
  }
}

Result<Tensor> copy_of_square(const Job& j) {
  CANTER_ASSIGN(Tensor copy, Tensor::allocate({j.type, {j.n, j.n}}));
  std::copy_n(j.in[0], copy.shape().bytes(), copy.data());
  return copy;
}

Status real_geev(Job& j) {
  if (refuses(j, j.n, j.n)) return {};
  CANTER_ASSIGN(const Tensor a, copy_of_square(j));
  CANTER_ASSIGN(const Tensor left, copy_of_square(j));
  CANTER_ASSIGN(const Tensor right, copy_of_square(j));
  CANTER_TRY(j.call({j.letter(0), j.letter(1), j.n, a.data(), lead(j.n), j.out[0], j.out[1], left.data(), lead(j.n),
                     right.data(), lead(j.n), Work{j.type}, j.out[4]}));
  if (j.letter(0) == 'V') unpack_eigenvectors(j, left, j.out[2]);
  if (j.letter(1) == 'V') unpack_eigenvectors(j, right, j.out[3]);
  return {};
}

Status complex_geev(Job& j) {
  if (refuses(j, j.n, j.n)) return {};
  CANTER_ASSIGN(const Tensor a, copy_of_square(j));
  return j.call({j.letter(0), j.letter(1), j.n, a.data(), lead(j.n), j.out[0], j.out[1], lead(j.n), j.out[2], lead(j.n),
                 Work{j.type}, reals(j, 2 * j.n), j.out[3]});
}

// Nothing is sorted, so there is neither a function that selects eigenvalues nor an array of its verdicts.
Status gees(Job& j) {
  if (refuses(j, j.n, j.n)) return {};
  const void* const none = nullptr;
  const Argument imaginary_parts = is_complex(j.type) ? Argument(Nothing()) : j.out[3];
  return j.call({j.letter(0), j.letter(1), none, j.n, j.out[0], lead(j.n), j.out[j.out.size() - 2], j.out[2],
                 imaginary_parts, j.out[1], lead(j.n), Work{j.type}, if_complex(j, reals(j, j.n)), none, j.out.back()});
}

// The routine writes to the reflectors, though it puts them back, so it gets a copy.
Status ormqr(Job& j) {
  CANTER_ASSIGN(Tensor reflectors, Tensor::allocate({j.type, {j.p, j.q}}));
  std::copy_n(j.in[0], reflectors.shape().bytes(), reflectors.data());
  const char transposed = is_complex(j.type) ? 'C' : 'T';
  return j.call({j.attributes[0] ? 'L' : 'R', j.attributes[1] ? transposed : 'N', j.m, j.n, j.k, reflectors.data(),
                 lead(j.p), j.in[1], j.out[0], lead(j.m), Work{j.type}, &j.unused_info});
}

constexpr Routine kRoutines[] = {
    {"trsm", "trsm", "Tkk Tmn", "1", "side=LR uplo=LU trans_x=NTC diag=NU",
     [](const Problem& p) { return p.k == (p.letter(0) == 'L' ? p.m : p.n); },
     [](Job& j) {
       const Tensor one = Tensor::filled({}, Scalar::from_int(j.type, 1));
       return j.call({j.letter(0), j.letter(1), j.letter(2), j.letter(3), j.m, j.n, one.data(), j.in[0], lead(j.k),
                      j.out[0], lead(j.m)});
     }},
    {"getrf", "getrf", "Tmn", "0 Ik I", "", has_min_size,
     [](Job& j) { return j.call({j.m, j.n, j.out[0], lead(j.m), j.out[1], j.out[2]}); }},
    {"potrf", "potrf", "Tnn", "0 I", "uplo=LU", always,
     [](Job& j) { return j.call({j.letter(0), j.n, j.out[0], lead(j.n), j.out[1]}); }},
    {"geqrf", "geqrf", "Tmn", "0 Tk", "", has_min_size,
     [](Job& j) { return j.call({j.m, j.n, j.out[0], lead(j.m), j.out[1], Work{j.type}, &j.unused_info}); }},
    {"geqp3", "geqp3", "Tmn In", "0 1 Tk", "", has_min_size,
     [](Job& j) {
       return j.call({j.m, j.n, j.out[0], lead(j.m), j.out[1], j.out[2], Work{j.type}, if_complex(j, reals(j, 2 * j.n)),
                      &j.unused_info});
     }},
    {"orgqr", "ungqr", "Tmn Tk", "0", "", [](const Problem& p) { return p.k <= p.n && p.n <= p.m; },
     [](Job& j) { return j.call({j.m, j.n, j.k, j.out[0], lead(j.m), j.in[1], Work{j.type}, &j.unused_info}); }},
    {"ormqr", "unmqr", "Tpq Tk Tmn", "2", "left transpose",
     [](const Problem& p) { return p.p == (p.attributes[0] ? p.m : p.n) && p.k <= std::min(p.p, p.q); }, ormqr},
    {"gesdd", "gesdd", "Tmn", "0 Rk Tmp Tqn I", "mode=ASN", fits_svd, gesdd},
    {"gesvd", "gesvd", "Tmn", "0 Rk Tmp Tqn I", "mode=ASN", fits_svd, gesvd},
    {"syevd", "heevd", "Tnn", "0 Rn I", "mode=NV uplo=LU", always, syevd},
    {"geev", "", "Tnn", "Tn Tn Cnn Cnn I", "compute_left=NV compute_right=NV", always, real_geev},
    {"", "geev", "Tnn", "Tn Tnn Tnn I", "compute_left=NV compute_right=NV", always, complex_geev},
    {"gees", "", "Tnn", "0 Tnn Tn Tn I I", "mode=NV sort=N", always, gees},
    {"", "gees", "Tnn", "0 Tnn Tn I I", "mode=NV sort=N", always, gees},
    {"gehrd", "gehrd", "Tnn", "0 Tk I", "low high",
     [](const Problem& p) {
       const int64_t low = p.attributes[0], high = p.attributes[1];
       return has_one_less(p) && low >= 1 && low <= lead(p.n) && high >= std::min(low, p.n) && high <= p.n;
     },
     [](Job& j) {
       return j.call({j.n, j.attributes[0], j.attributes[1], j.out[0], lead(j.n), j.out[1], Work{j.type}, j.out[2]});
     }},
    {"sytrd", "hetrd", "Tnn", "0 Rn Rk Tk I", "uplo=LU", has_one_less,
     [](Job& j) {
       return j.call({j.letter(0), j.n, j.out[0], lead(j.n), j.out[1], j.out[2], j.out[3], Work{j.type}, j.out[4]});
     }},
    // The first element below the diagonal is padding.
    {"gtsv", "gtsv", "Tm Tm Tm Tmn", "0 1 2 3 I", "", always,
     [](Job& j) {
       return j.call({j.m, j.n, j.out[0] + byte_width(j.type), j.out[1], j.out[2], j.out[3], lead(j.m), j.out[4]});
     }},
};

}  // namespace

std::span<const Routine> routines() { return kRoutines; }

}  // namespace canter::lapack
