#include "hostcalls/custom_calls.h"

#include "hlo/random_key.h"
#include "hostcalls/ffi/handlers.h"
#include "hostcalls/lapack/lapack.h"
#include "translate/check_call.h"

namespace canter::hostcalls {

Result<runtime::HostFunction> resolve_custom_call(hlo::Value call, const std::shared_ptr<RandomKeys>& keys) {
  if (is_random_key(*call)) {
    return [keys](std::span<const Tensor>, std::span<Tensor> results, int64_t device) {
      results[0].set(0, {ElementType::kU64, keys->next(device)});
      return Status();
    };
  }
  if (const std::optional<stablehlo::Check> check = translate::check_of(*call)) {
    return [check = *check, span = call->span](std::span<const Tensor> operands, std::span<Tensor> results, int64_t) {
      for (Tensor& verdict : results) verdict.set(0, Scalar::from_bool(true));
      return stablehlo::run_check(check, operands[0], operands[1]).at(span);
    };
  }
  const std::string& target = call->as<hlo::CustomCall>().target;
  CANTER_ASSIGN(const auto handlers, ffi::find_target(target));
  if (handlers) return ffi::bind(*handlers, call);
  if (lapack::has_target(target)) return lapack::bind(call);
  // `jax.lax.dce_sink` only keeps its operand from being optimized away.
  if (target == "dce_sink" && call->results().empty())
    return [](std::span<const Tensor>, std::span<Tensor>, int64_t) { return Status(); };
  if (stablehlo::find_op(target)) {
    return error("the fast engine does not support {}", target)
        .hint("try the reference engine")
        .coded(StatusCode::kUnimplemented);
  }
  return error("the custom call @{} is not supported", target).coded(StatusCode::kUnimplemented);
}

}  // namespace canter::hostcalls
