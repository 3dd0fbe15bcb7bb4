#pragma once

#include <vector>

#include "base/status.h"

namespace canter::cpu {

// Tells apart the inlined copies of one op, which all have its span. JAX shares one function among all calls of
// `jnp.where` or `jnp.sort`, so only the call says which of the user's lines such an op belongs to.
//
// Passes hand a node's span on to whatever replaces it, and nothing else. So the number of the call rides in the span,
// in place of its size. Only a program that is compiled for `explain` has such spans.
class CallSites {
 public:
  using Number = uint32_t;

  Number add(Span call) {
    calls_.push_back(call);
    return calls_.size() - 1;
  }
  // The span of an op, as that call runs it.
  static Span within(Number call, Span op) { return {op.begin, kMark | call}; }
  // The call that runs an op, which may be within another. It names no place if there is none.
  Span caller_of(Span op) const {
    return op.size >= kMark && op.size - kMark < calls_.size() ? calls_[op.size - kMark] : Span{};
  }

 private:
  static constexpr uint32_t kMark = 1U << 31;  // No op is that long.

  std::vector<Span> calls_;
};

}  // namespace canter::cpu
