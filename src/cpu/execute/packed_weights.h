#pragma once

#include <memory>

#include "base/tensor.h"

// The packed weights of this process, so that the executables that use one constant share one packed copy of it. A copy
// lives as long as some executable holds it. Any thread may call these.
namespace canter::cpu {

struct PackedWeightKey {
  Tensor source;
  int64_t offset;  // In bytes.
  Dims description;
};

// Null if there is none.
std::shared_ptr<std::byte> find_packed_weight(const PackedWeightKey& key);

// Lets others find `packed`, which is complete, for as long as the returned pointer to it has a holder.
std::shared_ptr<std::byte> share_packed_weight(PackedWeightKey key, std::shared_ptr<std::byte> packed);

}  // namespace canter::cpu
