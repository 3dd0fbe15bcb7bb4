#pragma once

#include <span>
#include <string>

#include "base/status.h"
#include "pjrt/abi/c_api.h"

namespace canter::pjrt {

// What a client is told, by its options and by the environment.
struct Settings {
  int threads = 0;  // Zero stands for all the CPUs that the process may use.
  int devices = 1;  // In this process.
  int process = 0, processes = 1;
  // Otherwise the processes are taken to have equally many devices, and making a client waits for none of them.
  bool asks_peers = true;
  bool is_asynchronous = true;
  // The name that the client gives for its platform, and what comes before a device's number in its name.
  std::string platform = "canter", device_prefix = "canter";
  std::string address, coordinator;
  double timeout_seconds = 30 * 60;  // As in XLA.
};

Result<Settings> read_settings(std::span<const NamedValue> options);

}  // namespace canter::pjrt
