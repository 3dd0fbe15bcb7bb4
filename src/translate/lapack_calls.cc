#include "translate/lapack_calls.h"

#include <algorithm>

#include "translate/lower.h"

namespace canter::translate {
namespace {

// Such as "potrf" for lapack_spotrf_ffi, if its letter is that of the type.
std::string_view routine_of(std::string_view target, ElementType type) {
  using enum ElementType;
  const char letter = type == kF32 ? 's' : type == kF64 ? 'd' : type == kC64 ? 'c' : type == kC128 ? 'z' : '?';
  const std::string prefix = std::string("lapack_") + letter;
  constexpr std::string_view kSuffix = "_ffi";
  if (letter == '?' || !target.starts_with(prefix) || !target.substr(prefix.size()).ends_with(kSuffix)) return {};
  return target.substr(prefix.size(), target.size() - prefix.size() - kSuffix.size());
}

}  // namespace

std::optional<hlo::Values> restore_lapack_call(hlo::Builder& b, const stablehlo::Op& op, hlo::ValuesView operands) {
  // Only JAX's own lowerings have this attribute, and their layouts are those that LAPACK needs.
  if (!op.attr("mhlo.frontend_attributes").get("num_batch_dims") || operands.empty()) return std::nullopt;
  const hlo::Value a = operands[0];
  const int rank = a.rank();
  if (rank < 2 || a.sizes()[rank - 1] != a.sizes()[rank - 2]) return std::nullopt;
  const std::string_view routine = routine_of(op.text("call_target_name"), a.type());
  const std::vector<Shape> results = shapes_of(op.results());
  const Dims batch(DimsView(a.sizes()).first(rank - 2));
  const auto letter = [&](std::string_view name) { return op.attr("mhlo.backend_config").get(name).integer(); };

  // JAX reads `info` only to put NaNs where the factorization has failed, and the op has done that already.
  const Shape info{ElementType::kI32, batch};
  if (routine == "potrf" && operands.size() == 1 && results == std::vector{a.shape(), info})
    return hlo::Values{b.make(hlo::Op::kCholesky, {a}, hlo::Triangle{letter("uplo") == 'L'}),
                       b.splat(Scalar{info.type}, batch)};

  if (routine != "trsm" || operands.size() != 2 || results != std::vector{operands[1].shape()}) return std::nullopt;
  const hlo::Value x = operands[1];
  using enum TriangularSolve::Transpose;
  const int64_t transposes = letter("trans_x");
  const TriangularSolve how{.left_side = letter("side") == 'L',
                            .lower = letter("uplo") == 'L',
                            .unit_diagonal = letter("diag") == 'U',
                            .transpose_a = transposes == 'N'   ? kNo
                                           : transposes == 'T' ? kTranspose
                                                               : kAdjoint};
  const bool fits = x.type() == a.type() && x.rank() == rank &&
                    std::ranges::equal(DimsView(x.sizes()).first(rank - 2), batch) &&
                    x.sizes()[how.left_side ? rank - 2 : rank - 1] == a.sizes()[rank - 1];
  return fits ? std::optional(hlo::Values{b.make(hlo::Op::kTriangularSolve, {a, x}, how)}) : std::nullopt;
}

}  // namespace canter::translate
