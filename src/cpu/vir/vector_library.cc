// The functions of SLEEF that generated code calls.
#include <algorithm>

#include "base/status.h"
#include "cpu/vir/call.h"

#define EACH_FUNCTION(X) X(kSin, sin) X(kCos, cos) X(kTan, tan) X(kCbrt, cbrt) X(kAtan2, atan2) X(kPower, pow)

// sleef.h declares a width's functions only to a file that is compiled for it. Generated code is their sole caller, so
// their names are all that is needed here.
#ifdef __x86_64__
#define EACH_WIDTH(X, op, name)                  \
  X(op, false, 16, Sleef_##name##f4_u10avx2128)  \
  X(op, false, 32, Sleef_##name##f8_u10avx2)     \
  X(op, false, 64, Sleef_##name##f16_u10avx512f) \
  X(op, true, 16, Sleef_##name##d2_u10avx2128)   \
  X(op, true, 32, Sleef_##name##d4_u10avx2)      \
  X(op, true, 64, Sleef_##name##d8_u10avx512f)
#else
#define EACH_WIDTH(X, op, name)
#endif

#define DECLARE(op, wide, bytes, symbol) extern "C" __attribute__((visibility("default"))) void symbol();
#define DECLARE_ALL(op, name) EACH_WIDTH(DECLARE, op, name)
EACH_FUNCTION(DECLARE_ALL)

namespace canter::cpu::vir {
namespace {

struct VectorFunction {
  ScalarOp op;
  bool wide;
  int bytes;
  std::string_view name;
  void (*address)();
};

#define ROW(op, wide, bytes, symbol) {ScalarOp::op, wide, bytes, #symbol, symbol},
#define ROWS(op, name) EACH_WIDTH(ROW, op, name)
constexpr std::initializer_list<VectorFunction> kFunctions = {EACH_FUNCTION(ROWS)};

}  // namespace

bool has_vector_function(ScalarOp op) {
#define OP(op, name) ScalarOp::op,
  constexpr ScalarOp kOps[] = {EACH_FUNCTION(OP)};
  return std::ranges::count(kOps, op) > 0;
}

std::string_view vector_function(ScalarOp op, bool wide, int bytes) {
  for (const VectorFunction& function : kFunctions) {
    if (function.op == op && function.wide == wide && function.bytes == bytes) return function.name;
  }
  unreachable("the vector library has no such function");
}

const void* find_symbol(std::string_view name) {
  if (name == kRunCallSymbol) return reinterpret_cast<const void*>(run_call);
  const auto* found = std::ranges::find(kFunctions, name, &VectorFunction::name);
  if (found == kFunctions.end()) unreachable("generated code calls an unknown function");
  return reinterpret_cast<const void*>(found->address);
}

}  // namespace canter::cpu::vir
