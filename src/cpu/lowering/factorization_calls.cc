#include "cpu/lowering/factorization_calls.h"

#include <unordered_map>

#include "cpu/kernels/linalg.h"
#include "hlo/builder.h"

namespace canter::cpu {
namespace {

using hlo::Op;
using hlo::Value;
using hlo::Values;
using Kind = MatrixProblem::Kind;
using enum ElementType;

constexpr std::string_view kRowMajorPrefix = "canter.row_major.";

struct Routine {
  std::string_view real_name, complex_name;
  Kind kind;
};
constexpr Routine kRoutines[] = {{"getrf", "getrf", Kind::kLu},    {"geqrf", "geqrf", Kind::kQr},
                                 {"orgqr", "ungqr", Kind::kFormQ}, {"syevd", "heevd", Kind::kEigen},
                                 {"gesdd", "gesdd", Kind::kSvd},   {"gesvd", "gesvd", Kind::kSvd}};

// Of a target such as lapack_sgetrf_ffi, if its letter is that of the type.
std::optional<Kind> lapack_kind(std::string_view target, ElementType type) {
  const char letter = type == kF32 ? 's' : type == kF64 ? 'd' : type == kC64 ? 'c' : 'z';
  for (const auto& [real_name, complex_name, kind] : kRoutines) {
    if (target == fmt::format("lapack_{}{}_ffi", letter, is_complex(type) ? complex_name : real_name)) return kind;
  }
  return std::nullopt;
}

// Whether an attribute of a config such as `{mode = 86 : ui8, uplo = 76 : ui8}` is the code of one of the letters.
bool is_one_of(std::string_view config, std::string_view name, std::string_view letters) {
  for (const char before : {'{', ' '}) {
    for (const unsigned char letter : letters) {
      if (config.find(fmt::format("{}{} = {} : ui8", before, name, int{letter})) != std::string_view::npos) return true;
    }
  }
  return false;
}

// Fills in what the first operand does not tell, and says whether LAPACK would take that.
bool read_options(Value call, MatrixProblem& problem) {
  const std::string_view config = call->as<hlo::CustomCall>().config;
  const int64_t m = problem.rows(), n = problem.columns();
  switch (problem.kind) {
    case Kind::kFormQ:
      if (call->operands.size() != 2 || call.operand(1).rank() == 0) return false;
      problem.reflectors = call.operand(1).sizes().back();
      return problem.reflectors <= n && n <= m;
    case Kind::kEigen:
      problem.triangle.lower = is_one_of(config, "uplo", "L");
      return m == n && is_one_of(config, "uplo", "LU") && is_one_of(config, "mode", "NV");
    case Kind::kSvd:
      // With mode N, the shapes of the vectors may be either.
      problem.full_matrices =
          is_one_of(config, "mode", "A") || (is_one_of(config, "mode", "N") && call->tuple != problem.results());
      return is_one_of(config, "mode", "ASN");
    default: return true;
  }
}

bool has_kernel(const MatrixProblem& problem) {
  return SmallMatrixKernel::suits(problem) || (problem.kind == Kind::kLu && LuKernel::suits(problem.matrices));
}

// `target` stands in for the call's own. A call that is not valid is left to the host, which says what is wrong.
std::optional<MatrixProblem> problem_of(Value call, std::string_view target) {
  if (call->operands.empty() || has_side_effect(*call)) return std::nullopt;
  const Shape& a = call.operand(0).shape();
  if (a.rank() < 2 || (a.type != kF32 && a.type != kF64 && !is_complex(a.type))) return std::nullopt;
  const std::optional<Kind> kind = target == "Qr"                                         ? Kind::kQr
                                   : target == "ProductOfElementaryHouseholderReflectors" ? Kind::kFormQ
                                                                                          : lapack_kind(target, a.type);
  if (!kind) return std::nullopt;
  MatrixProblem problem{*kind, a};
  const bool fits = read_options(call, problem) && has_kernel(problem) &&
                    problem.operands() == hlo::shapes_of(call.operands()) && problem.results() == call->tuple;
  return fits ? std::optional(std::move(problem)) : std::nullopt;
}

// A column-major array in a call keeps the sizes of its matrices, as a label for the bytes.
Values call_with_rows(hlo::Builder& b, Value call) {
  const int rank = call.operand(0).rank();
  Dims swap = iota_dims(rank);
  std::swap(swap[rank - 2], swap[rank - 1]);
  Values operands = call.operands();
  for (Value& x : operands) x = x.rank() == rank ? b.transpose(b.reshape(x, pick(x.sizes(), swap)), swap) : x;
  hlo::CustomCall detail = call->as<hlo::CustomCall>();
  detail.target.insert(0, kRowMajorPrefix);
  detail.aliases.clear();
  Values results = b.custom_call(std::move(detail), operands, call->tuple);
  for (Value& x : results) x = x.rank() == rank ? b.reshape(b.transpose(x, swap), x.sizes()) : x;
  return results;
}

}  // namespace

void take_factorization_calls(hlo::Graph& graph) {
  std::unordered_map<hlo::NodeId, Values> taken;
  for (const hlo::NodeId id : graph.ids()) {
    for (hlo::Graph& body : graph[id].bodies) take_factorization_calls(body);
    const Value x = graph.value(id);
    if (x.is(Op::kElement) && taken.contains(x->operands[0]))
      graph.replace(id, taken[x->operands[0]][x->position()].id());
    if (!x.is(Op::kCustomCall)) continue;
    const std::string_view target = x->as<hlo::CustomCall>().target;
    hlo::Builder b(graph, x->span);
    if (target.starts_with("lapack_") && problem_of(x, target)) taken[id] = call_with_rows(b, x);
  }
  if (!taken.empty()) graph.sweep();
}

std::optional<MatrixProblem> factorization_of(Value call) {
  std::string_view target = call->as<hlo::CustomCall>().target;
  if (target.starts_with("lapack_")) return std::nullopt;
  if (target.starts_with(kRowMajorPrefix)) target.remove_prefix(kRowMajorPrefix.size());
  return problem_of(call, target);
}

}  // namespace canter::cpu
