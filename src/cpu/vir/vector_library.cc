// The functions of SLEEF that generated code calls.
#include <algorithm>

#include "base/status.h"
#include "cpu/vir/call.h"

#define EACH_FUNCTION(X) X(kSin, sin) X(kCos, cos) X(kTan, tan) X(kCbrt, cbrt) X(kAtan2, atan2) X(kPower, pow)

// sleef.h declares a width's functions only to a file that is compiled for it. Generated code is their sole caller, so
// their names are all that is needed here.
#ifdef __x86_64__
#define EACH_WIDTH(X, name)       \
  X(Sleef_##name##f4_u10avx2128)  \
  X(Sleef_##name##f8_u10avx2)     \
  X(Sleef_##name##f16_u10avx512f) \
  X(Sleef_##name##d2_u10avx2128)  \
  X(Sleef_##name##d4_u10avx2)     \
  X(Sleef_##name##d8_u10avx512f)
#else
#define EACH_WIDTH(X, name) X(Sleef_##name##f4_u10advsimd) X(Sleef_##name##d2_u10advsimd)
#endif

#define DECLARE(symbol) extern "C" __attribute__((visibility("default"))) void symbol();
#define DECLARE_ALL(op, name) EACH_WIDTH(DECLARE, name)
EACH_FUNCTION(DECLARE_ALL)

namespace canter::cpu::vir {
namespace {

struct VectorOp {
  ScalarOp op;
  std::string_view name;
};
#define OP(op, name) {ScalarOp::op, #name},
constexpr VectorOp kOps[] = {EACH_FUNCTION(OP)};

// Those of this architecture.
struct Symbol {
  std::string_view name;
  void (*address)();
};
#define ROW(symbol) {#symbol, symbol},
#define ROWS(op, name) EACH_WIDTH(ROW, name)
constexpr Symbol kSymbols[] = {EACH_FUNCTION(ROWS)};

}  // namespace

bool has_vector_function(ScalarOp op) { return std::ranges::count(kOps, op, &VectorOp::op) > 0; }

std::string vector_function(ScalarOp op, bool wide, int bytes, std::string_view variant) {
  return fmt::format("Sleef_{}{}{}_u10{}", std::ranges::find(kOps, op, &VectorOp::op)->name, wide ? 'd' : 'f',
                     bytes / (wide ? 8 : 4), variant);
}

const void* find_symbol(std::string_view name) {
  if (name == kRunCallSymbol) return reinterpret_cast<const void*>(run_call);
  const Symbol* found = std::ranges::find(kSymbols, name, &Symbol::name);
  if (found == std::end(kSymbols)) unreachable("generated code calls an unknown function");
  return reinterpret_cast<const void*>(found->address);
}

}  // namespace canter::cpu::vir
