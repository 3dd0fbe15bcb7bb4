#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "hlo/spmd/partition.h"
#include "pjrt/abi/c_api.h"
#include "pjrt/plugin/job.h"
#include "runtime/thread_pool.h"

// A client and what it owns. Apart from user data, none of it changes once the client is made.
namespace canter::pjrt {

// All are the same host memory under different names. The first is the default.
inline constexpr std::array<std::string_view, 3> kMemoryKinds = {"device", "pinned_host", "unpinned_host"};

struct Memory {
  // A host may read the first three.
  const Memory_FunctionTable* functions = nullptr;
  int32_t local_id = 0;
  int32_t kind = 0;  // In kMemoryKinds.

  Device* device = nullptr;
  int id = 0;
  std::string text;
  std::mutex mutex;
  std::map<const void*, std::shared_ptr<void>> user_data;  // The host's own, under the mutex.
};

struct DeviceDescription {
  int id = 0, process = 0;
  std::string name, text;
};

struct Device {
  Device(std::string_view prefix, int id, int process, int local_id);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  bool is_here() const { return local_id >= 0; }

  DeviceDescription description;
  int local_id;  // Negative for a device of another process.
  std::array<Memory, kMemoryKinds.size()> owned_memories;
  std::array<Memory*, kMemoryKinds.size()> memories{};
};

struct Client {
  Client(const Settings& settings, Job job);

  // The ids of devices for a program that names none: its own if they are enough.
  Result<Dims> default_devices(hlo::DeviceGrid grid) const;

  std::string platform;
  bool is_asynchronous;
  runtime::ThreadPool& pool;
  Job job;
  std::deque<Device> owned_devices;
  std::vector<Device*> devices, local_devices;  // By id, and by local id.
  std::vector<Memory*> local_memories;
};

}  // namespace canter::pjrt
