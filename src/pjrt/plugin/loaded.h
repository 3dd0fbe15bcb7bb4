#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "pjrt/plugin/buffer.h"
#include "pjrt/plugin/client.h"
#include "pjrt/plugin/compiled.h"

namespace canter::pjrt {

// A program on its devices. Any number of threads may run it, but runs that involve other processes take turns.
//
// A call runs on its caller's thread if it was short last time, or has never run, and nothing that it must wait for is
// queued. Otherwise it goes to the caller's stream, and returns at once.
class Loaded : public std::enable_shared_from_this<Loaded> {
 public:
  Loaded(Client& client, std::shared_ptr<Compiled> compiled) : client(client), compiled(std::move(compiled)) {}

  // Call it once, before anything else.
  Status assign_devices();
  Status execute(LoadedExecutable_Execute_Args& a);

  Client& client;
  const std::shared_ptr<Compiled> compiled;
  Dims ids;  // Of the program's devices.
  std::vector<Device*> local_devices;
  std::vector<LogicalDeviceIds> local_places;

 private:
  class Call;

  bool has_peers() const { return local_devices.size() != ids.size() && ids.size() > 1; }
  // For a call that fails here, so that the other processes do not wait for it.
  void abandon_peers() const;
  // The inputs are ready. They and the results come device by device.
  Result<std::vector<Tensor>> run(const Code& code, std::vector<Contents> inputs, ffi::HostData host, const Poll& poll,
                                  bool& lost_peer);
  Result<api::DeviceArrays> run_on_devices(const Code& code, const api::DeviceArrays& arguments,
                                           const ffi::HostData& host, const Poll& poll, bool& lost_peer) const;

  Dims local_numbers_;  // What the program calls `local_devices`.
  // For each of the program's devices, its process, and its number there if that is this one.
  std::vector<int> processes_;
  Dims ordinals_;
  std::atomic<int64_t> last_nanoseconds_ = 0;  // Zero until a run has succeeded. A hint, which orders nothing.
};

// The host's handle. Queued work shares the program with it.
struct LoadedExecutable {
  std::shared_ptr<Loaded> loaded;
};

}  // namespace canter::pjrt
