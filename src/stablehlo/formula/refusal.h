#pragma once

#include "base/public.h"

// An operator has no way to return a Status, so a formula that is not valid throws.
namespace canter::formula {

class Refusal : public Error {
 public:
  explicit Refusal(Status failure) : Error(to_error(failure)), status_(std::move(failure)) {}
  const Status& status() const { return status_; }

 private:
  Status status_;
};

template <typename... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(verror(format, fmt::make_format_args(args...)));
}

// What `write` returns, which is a Status or a Result, or else the failure of one of its formulas.
template <typename Write>
auto catching_refusals(Write write) -> decltype(write()) {
  try {
    return write();
  } catch (const Refusal& refusal) {
    return refusal.status();
  }
}

}  // namespace canter::formula
