#include "pjrt/plugin/client.h"

#include <span>

#include "base/wording.h"
#include "pjrt/plugin/serve.h"
#include "pjrt/plugin/settings.h"
#include "pjrt/plugin/stream.h"

namespace canter::pjrt {
namespace {

constexpr std::string_view kDeviceKind = "Canter", kVersion = "canter " CANTER_VERSION;

Status create(Client_Create_Args& a) {
  CANTER_ASSIGN(const Settings settings, read_settings({a.create_options, a.num_options}));
  CANTER_ASSIGN(Job job, join_job(settings, a));
  a.client = new Client(settings, std::move(job));
  return {};
}

Status find_device(std::span<Device* const> devices, int id, Device*& device) {
  if (id < 0 || id >= devices.size()) return error("Canter has no device {}", id);
  device = devices[id];
  return {};
}

void serve_devices(Api& api) {
  serve(api.DeviceDescription_Id, [](auto& a) { a.id = a.device_description->id; });
  serve(api.DeviceDescription_ProcessIndex, [](auto& a) { a.process_index = a.device_description->process; });
  serve(api.DeviceDescription_Attributes,
        [](auto& a) { lend(std::span<NamedValue>(), a.attributes, a.num_attributes); });
  serve(api.DeviceDescription_Kind, [](auto& a) { lend(kDeviceKind, a.device_kind, a.device_kind_size); });
  serve(api.DeviceDescription_DebugString,
        [](auto& a) { lend(a.device_description->name, a.debug_string, a.debug_string_size); });
  serve(api.DeviceDescription_ToString,
        [](auto& a) { lend(a.device_description->text, a.to_string, a.to_string_size); });

  serve(api.Device_GetDescription, [](auto& a) { a.device_description = &a.device->description; });
  serve(api.Device_IsAddressable, [](auto& a) { a.is_addressable = a.device->is_here(); });
  serve(api.Device_LocalHardwareId, [](auto& a) { a.local_hardware_id = a.device->local_id; });
  serve(api.Device_AddressableMemories, [](auto& a) { lend(a.device->memories, a.memories, a.num_memories); });
  serve(api.Device_DefaultMemory, [](auto& a) { a.memory = a.device->memories[0]; });
  serve(api.Device_GetAttributes, [](auto& a) {
    lend(std::span<NamedValue>(), a.attributes, a.num_attributes);
    a.device_attributes = nullptr;
    a.attributes_deleter = [](void*) {};
  });
}

constexpr Memory_FunctionTable kMemoryFunctions{
    .head = {sizeof(Memory_FunctionTable)},
    .instance_struct_size = sizeof(const Memory_FunctionTable*) + sizeof(Memory::local_id) + sizeof(Memory::kind),
    .get_user_data =
        [](Memory* memory, const void* key) {
          const std::lock_guard lock(memory->mutex);
          const auto found = memory->user_data.find(key);
          return found == memory->user_data.end() ? nullptr : found->second.get();
        },
    .set_user_data =
        [](Memory* memory, const void* key, void* data, Deleter deleter) {
          const std::lock_guard lock(memory->mutex);
          memory->user_data[key] = {data, deleter ? deleter : +[](void*) {}};
        },
};

void serve_memories(Api& api) {
  serve(api.Memory_Id, [](auto& a) { a.id = a.memory->id; });
  serve(api.Memory_Kind, [](auto& a) { lend(kMemoryKinds[a.memory->kind], a.kind, a.kind_size); });
  serve(api.Memory_Kind_Id, [](auto& a) { a.kind_id = a.memory->kind; });
  serve(api.Memory_DebugString, [](auto& a) { lend(a.memory->text, a.debug_string, a.debug_string_size); });
  serve(api.Memory_ToString, [](auto& a) { lend(a.memory->text, a.to_string, a.to_string_size); });
  serve(api.Memory_AddressableByDevices,
        [](auto& a) { lend(std::span(&a.memory->device, 1), a.devices, a.num_devices); });
}

}  // namespace

Device::Device(std::string_view prefix, int id, int process, int local_id)
    : description{id, process, fmt::format("{}:{}", prefix, id), fmt::format("CanterDevice(id={})", id)},
      local_id(local_id) {
  const int kinds = kMemoryKinds.size();
  for (int kind = 0; kind < kinds; ++kind) {
    Memory& memory = *(memories[kind] = &owned_memories[kind]);
    memory.functions = &kMemoryFunctions;
    memory.local_id = local_id;
    memory.kind = kind;
    memory.device = this;
    memory.id = id * kinds + kind;
    memory.text = fmt::format("CanterMemory(device={}, kind={})", id, kMemoryKinds[kind]);
  }
}

Client::Client(const Settings& settings, Job joined)
    : platform(settings.platform),
      is_asynchronous(settings.is_asynchronous),
      pool(runtime::ThreadPool::shared(settings.threads)),
      job(std::move(joined)) {
  for (int process = 0; process < job.device_counts.size(); ++process) {
    for (int i = 0; i < job.device_counts[process]; ++i) {
      Device& device =
          owned_devices.emplace_back(settings.device_prefix, devices.size(), process, process == job.process ? i : -1);
      devices.push_back(&device);
      if (!device.is_here()) continue;
      local_devices.push_back(&device);
      local_memories.insert(local_memories.end(), device.memories.begin(), device.memories.end());
    }
  }
}

Result<Dims> Client::default_devices(hlo::DeviceGrid grid) const {
  if (grid.replicas < 1 || grid.partitions < 1 || grid.size() > devices.size()) {
    return error("Canter has {}, but the program is for {} replicas of {} partitions",
                 counted(devices.size(), "device"), grid.replicas, grid.partitions);
  }
  Dims ids;
  for (const Device* device :
       std::span(grid.size() <= local_devices.size() ? local_devices : devices).first(grid.size()))
    ids.push_back(device->description.id);
  return ids;
}

void serve_clients(Api& api) {
  serve(api.Client_Create, [](auto& a) { return create(a); });
  serve(api.Client_Destroy, [](auto& a) {
    stream::finish_all(stream::Ending::kOfClient);
    delete a.client;
  });
  serve(api.Client_PlatformName, [](auto& a) { lend(a.client->platform, a.platform_name, a.platform_name_size); });
  serve(api.Client_PlatformVersion, [](auto& a) { lend(kVersion, a.platform_version, a.platform_version_size); });
  serve(api.Client_ProcessIndex, [](auto& a) { a.process_index = a.client->job.process; });
  // A collective finds out for itself that a peer is gone.
  serve(api.Client_UpdateGlobalProcessInfo, [](auto&) {});
  serve(api.Client_Devices, [](auto& a) { lend(a.client->devices, a.devices, a.num_devices); });
  serve(api.Client_AddressableDevices,
        [](auto& a) { lend(a.client->local_devices, a.addressable_devices, a.num_addressable_devices); });
  serve(api.Client_AddressableMemories,
        [](auto& a) { lend(a.client->local_memories, a.addressable_memories, a.num_addressable_memories); });
  serve(api.Client_LookupDevice, [](auto& a) { return find_device(a.client->devices, a.id, a.device); });
  serve(api.Client_LookupAddressableDevice,
        [](auto& a) { return find_device(a.client->local_devices, a.local_hardware_id, a.addressable_device); });
  serve(api.Client_DefaultDeviceAssignment, [](auto& a) -> Status {
    CANTER_ASSIGN(const Dims ids, a.client->default_devices({a.num_replicas, a.num_partitions}));
    if (a.default_assignment_size < ids.size()) return error("there is no room for {} devices", ids.size());
    std::ranges::copy(ids, a.default_assignment);
    return {};
  });
  serve_devices(api);
  serve_memories(api);
}

}  // namespace canter::pjrt
