#pragma once

#include <optional>
#include <string>

#include "hlo/spmd/partition.h"

namespace canter::pjrt {

// Has the host partition the custom calls of one program that are its own: those of JAX's `custom_partitioning` and
// `inspect_array_sharding`. It keeps the answers, so that the program can be compiled again without the host.
class HostPartitioner {
 public:
  // With the answers of an earlier compilation, it never calls the host.
  HostPartitioner(hlo::DeviceGrid grid, std::optional<std::string_view> answers)
      : grid_(grid), may_ask_(!answers), answers_(answers.value_or("")) {}

  // As hlo::CallPartitioner. Once it has stopped asking, any number of threads may call it.
  Result<std::optional<hlo::PartitionedCall>> partition(hlo::Value call, const hlo::Distribution& proposed);
  void stop_asking() { may_ask_ = false; }
  const std::string& answers() const { return answers_; }

 private:
  hlo::DeviceGrid grid_;
  bool may_ask_;
  std::string answers_;  // A protocol buffer.
};

}  // namespace canter::pjrt
