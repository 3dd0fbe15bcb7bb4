#pragma once

#include <memory>
#include <vector>

#include "pjrt/plugin/settings.h"
#include "runtime/network.h"

namespace canter::pjrt {

// The processes that run programs together.
struct Job {
  int process = 0;
  std::vector<int> device_counts;             // By process.
  std::unique_ptr<runtime::Network> network;  // Null if there is one process.
};

// Meets the others in the host's key-value store, which must outlive the job. All make their clients in one order.
Result<Job> join_job(const Settings& settings, const Client_Create_Args& host);

}  // namespace canter::pjrt
