#include "hlo/attributes.h"

namespace canter::hlo {

Attributes::Pointer Attributes::share(Shared&& value) { return std::make_shared<const Shared>(std::move(value)); }

void Attributes::prefetch() const {
  constexpr size_t kLineBytes = 64;
  const auto* bytes = reinterpret_cast<const char*>(shared());
  if (!bytes) return;
  // A variant has its value at the start, and says which it is at the end.
  for (const size_t at : {size_t{0}, kLineBytes, sizeof(Shared) - 1}) __builtin_prefetch(bytes + at);
}

bool operator==(const Attributes& a, const Attributes& b) {
  return a.held_ == b.held_ || (a.shared() && b.shared() && *a.shared() == *b.shared());
}

}  // namespace canter::hlo
