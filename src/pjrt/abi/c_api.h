#pragma once

#include <cstddef>
#include <cstdint>

// The binary interface of PJRT 0.120, for both sides of it: nothing here depends on Canter, and the handles are opaque.
// Names are OpenXLA's without `PJRT_`. Every slot of the table is declared, but only the arguments of those in use.
// A test compares each size, offset and enumerator with OpenXLA's header.
namespace canter::pjrt {

inline constexpr int kMajorVersion = 0, kMinorVersion = 120;

struct Buffer;
struct Client;
struct Device;
struct DeviceDescription;
struct Error;
struct Event;
struct Executable;
struct ExecuteContext;
struct LoadedExecutable;
struct Memory;

// clang-format off
enum class Error_Code : int {
  kOk, kCancelled, kUnknown, kInvalidArgument, kDeadlineExceeded, kNotFound, kAlreadyExists, kPermissionDenied,
  kResourceExhausted, kFailedPrecondition, kAborted, kOutOfRange, kUnimplemented, kInternal, kUnavailable, kDataLoss,
  kUnauthenticated,
};
enum class Buffer_Type : int {
  kInvalid, kPred, kS8, kS16, kS32, kS64, kU8, kU16, kU32, kU64, kF16, kF32, kF64, kBF16, kC64, kC128, kF8E5M2,
  kF8E4M3FN, kF8E4M3B11FNUZ, kF8E5M2FNUZ, kF8E4M3FNUZ, kS4, kU4, kToken, kS2, kU2, kF8E4M3, kF8E3M4, kF8E8M0FNU,
  kF4E2M1FN, kS1, kU1, kF6E2M3FN, kF6E3M2FN, kF8E5M3FNU,
};
enum class HostBufferSemantics : int {
  kImmutableOnlyDuringCall, kImmutableUntilTransferCompletes, kImmutableZeroCopy, kMutableZeroCopy,
};
enum class Buffer_MemoryLayout_Type : int { kTiled, kStrides };
enum class NamedValue_Type : int { kString, kInt64, kInt64List, kFloat, kBool };
enum class Extension_Type : int {
  kGpuCustomCall, kProfiler, kCustomPartitioner, kLayouts = 4, kFFI, kCrossHostTransfers = 12, kShardings = 19,
};

struct Extension_Base { size_t struct_size; Extension_Type type; Extension_Base* next; };
// Begins nearly every struct. The other side's may be longer or shorter than ours, as its version has it.
struct Head { size_t struct_size; Extension_Base* extension_start; };

using Deleter = void (*)(void* owner);

struct Api_Version { Head head; int major_version; int minor_version; };
struct NamedValue {
  Head head; const char* name; size_t name_size; NamedValue_Type type;
  union { const char* string_value; int64_t int64_value; const int64_t* int64_array_value; float float_value;
          bool bool_value; };
  size_t value_size;
};
struct Program { Head head; char* code; size_t code_size; const char* format; size_t format_size; };
struct Buffer_MemoryLayout_Tiled {
  Head head; const int64_t* minor_to_major; size_t minor_to_major_size; const int64_t* tile_dims;
  const size_t* tile_dim_sizes; size_t num_tiles;
};
struct Buffer_MemoryLayout_Strides { Head head; const int64_t* byte_strides; size_t num_byte_strides; };
struct Buffer_MemoryLayout {
  Head head; union { Buffer_MemoryLayout_Tiled tiled; Buffer_MemoryLayout_Strides strides; };
  Buffer_MemoryLayout_Type type;
};
struct ExecuteOptions {
  Head head; void* send_callbacks; void* recv_callbacks; size_t num_send_ops; size_t num_recv_ops; int launch_id;
  const int64_t* non_donatable_input_indices; size_t num_non_donatable_input_indices; ExecuteContext* context;
  const char* call_location; size_t num_tasks; int* task_ids; int64_t* incarnation_ids; void* multi_slice_config;
  bool use_major_to_minor_data_layout_for_callbacks; void* hlo_output_callbacks; size_t num_hlo_output_callbacks;
  const NamedValue* custom_options; size_t num_custom_options;
};
struct LogicalDeviceIds { int replica; int partition; };

// An error and a memory begin with a pointer to one of these.
using PayloadVisitor = void (*)(const char* key, size_t key_size, const char* value, size_t value_size, void* user_arg);
struct Error_FunctionTable {
  size_t struct_size; size_t instance_size; Extension_Base* extension_start; void (*destroy)(Error*);
  void (*message)(const Error*, const char**, size_t*); Error_Code (*get_code)(const Error*);
  void (*for_each_payload)(const Error*, PayloadVisitor, void*);
};
struct Memory_FunctionTable {
  Head head; size_t instance_struct_size; void* (*get_user_data)(Memory*, const void*);
  void (*set_user_data)(Memory*, const void*, void*, Deleter);
};

// The callback owns the error, which is null on success.
using EventCallback = void (*)(Error* error, void* user_arg);

struct Error_Destroy_Args { Head head; Error* error; };
struct Error_Message_Args { Head head; const Error* error; const char* message; size_t message_size; };
struct Error_GetCode_Args { Head head; const Error* error; Error_Code code; };
struct Error_ForEachPayload_Args { Head head; const Error* error; PayloadVisitor visitor; void* user_arg; };

struct Plugin_Initialize_Args { Head head; };
struct Plugin_Attributes_Args { Head head; const NamedValue* attributes; size_t num_attributes; };

struct Event_Destroy_Args { Head head; Event* event; };
struct Event_IsReady_Args { Head head; Event* event; bool is_ready; };
struct Event_Error_Args { Head head; Event* event; };
struct Event_Await_Args { Head head; Event* event; };
struct Event_OnReady_Args { Head head; Event* event; EventCallback callback; void* user_arg; };

using CallbackError = Error* (*)(Error_Code code, const char* message, size_t message_size);
struct KeyValueGetCallback_Args {
  Head head; const char* key; size_t key_size; int timeout_in_ms; CallbackError* callback_error; void* user_arg;
  char* value; size_t value_size; void (*value_deleter_callback)(char*);
};
struct KeyValuePutCallback_Args {
  Head head; const char* key; size_t key_size; const char* value; size_t value_size; CallbackError* callback_error;
  void* user_arg;
};
using KeyValueGetCallback = Error* (*)(KeyValueGetCallback_Args*);
using KeyValuePutCallback = Error* (*)(KeyValuePutCallback_Args*);
struct Client_Create_Args {
  Head head; const NamedValue* create_options; size_t num_options; KeyValueGetCallback kv_get_callback;
  void* kv_get_user_arg; KeyValuePutCallback kv_put_callback; void* kv_put_user_arg; Client* client;
  void* kv_try_get_callback; void* kv_try_get_user_arg;
};
struct Client_Destroy_Args { Head head; Client* client; };
struct Client_PlatformName_Args { Head head; Client* client; const char* platform_name; size_t platform_name_size; };
struct Client_ProcessIndex_Args { Head head; Client* client; int process_index; };
struct Client_PlatformVersion_Args {
  Head head; Client* client; const char* platform_version; size_t platform_version_size;
};
struct Client_Devices_Args { Head head; Client* client; Device* const* devices; size_t num_devices; };
struct Client_AddressableDevices_Args {
  Head head; Client* client; Device* const* addressable_devices; size_t num_addressable_devices;
};
struct Client_LookupDevice_Args { Head head; Client* client; int id; Device* device; };
struct Client_LookupAddressableDevice_Args {
  Head head; Client* client; int local_hardware_id; Device* addressable_device;
};
struct Client_AddressableMemories_Args {
  Head head; Client* client; Memory* const* addressable_memories; size_t num_addressable_memories;
};
struct Client_UpdateGlobalProcessInfo_Args { Head head; Client* client; void* process_infos; size_t num_process_infos; };
struct Client_Compile_Args {
  Head head; Client* client; const Program* program; const char* compile_options; size_t compile_options_size;
  LoadedExecutable* executable;
};
struct Client_DefaultDeviceAssignment_Args {
  Head head; Client* client; int num_replicas; int num_partitions; size_t default_assignment_size;
  int* default_assignment;
};
struct Client_BufferFromHostBuffer_Args {
  Head head; Client* client; const void* data; Buffer_Type type; const int64_t* dims; size_t num_dims;
  const int64_t* byte_strides; size_t num_byte_strides; HostBufferSemantics host_buffer_semantics; Device* device;
  Memory* memory; Buffer_MemoryLayout* device_layout; Event* done_with_host_buffer; Buffer* buffer;
};
struct Client_CreateViewOfDeviceBuffer_Args {
  Head head; Client* client; void* device_buffer_ptr; const int64_t* dims; size_t num_dims; Buffer_Type element_type;
  Buffer_MemoryLayout* layout; Device* device; void (*on_delete_callback)(void*, void*); void* on_delete_callback_arg;
  intptr_t stream; Buffer* buffer; Memory* memory; bool is_mutable;
};
struct Client_CreateUninitializedBuffer_Args {
  Head head; Client* client; const int64_t* shape_dims; size_t shape_num_dims; Buffer_Type shape_element_type;
  Buffer_MemoryLayout* shape_layout; Device* device; Memory* memory; Buffer* buffer;
};

struct ExecuteContext_Create_Args { Head head; ExecuteContext* context; };
struct ExecuteContext_Destroy_Args { Head head; ExecuteContext* context; };

struct DeviceDescription_Id_Args { Head head; DeviceDescription* device_description; int id; };
struct DeviceDescription_ProcessIndex_Args { Head head; DeviceDescription* device_description; int process_index; };
struct DeviceDescription_Attributes_Args {
  Head head; DeviceDescription* device_description; size_t num_attributes; const NamedValue* attributes;
};
struct DeviceDescription_Kind_Args {
  Head head; DeviceDescription* device_description; const char* device_kind; size_t device_kind_size;
};
struct DeviceDescription_DebugString_Args {
  Head head; DeviceDescription* device_description; const char* debug_string; size_t debug_string_size;
};
struct DeviceDescription_ToString_Args {
  Head head; DeviceDescription* device_description; const char* to_string; size_t to_string_size;
};

struct Device_GetDescription_Args { Head head; Device* device; DeviceDescription* device_description; };
struct Device_IsAddressable_Args { Head head; Device* device; bool is_addressable; };
struct Device_LocalHardwareId_Args { Head head; Device* device; int local_hardware_id; };
struct Device_AddressableMemories_Args { Head head; Device* device; Memory* const* memories; size_t num_memories; };
struct Device_DefaultMemory_Args { Head head; Device* device; Memory* memory; };
struct Device_GetAttributes_Args {
  Head head; Device* device; const NamedValue* attributes; size_t num_attributes; void* device_attributes;
  Deleter attributes_deleter;
};

struct Memory_Id_Args { Head head; Memory* memory; int id; };
struct Memory_Kind_Args { Head head; Memory* memory; const char* kind; size_t kind_size; };
struct Memory_Kind_Id_Args { Head head; Memory* memory; int kind_id; };
struct Memory_DebugString_Args { Head head; Memory* memory; const char* debug_string; size_t debug_string_size; };
struct Memory_ToString_Args { Head head; Memory* memory; const char* to_string; size_t to_string_size; };
struct Memory_AddressableByDevices_Args { Head head; Memory* memory; Device* const* devices; size_t num_devices; };

struct Executable_Destroy_Args { Head head; Executable* executable; };
struct Executable_Name_Args {
  Head head; Executable* executable; const char* executable_name; size_t executable_name_size;
};
struct Executable_NumReplicas_Args { Head head; Executable* executable; size_t num_replicas; };
struct Executable_NumPartitions_Args { Head head; Executable* executable; size_t num_partitions; };
struct Executable_NumOutputs_Args { Head head; Executable* executable; size_t num_outputs; };
struct Executable_SizeOfGeneratedCodeInBytes_Args { Head head; Executable* executable; int64_t size_in_bytes; };
struct Executable_OptimizedProgram_Args { Head head; Executable* executable; Program* program; };
struct Executable_GetCostAnalysis_Args {
  Head head; Executable* executable; size_t num_properties; const NamedValue* properties;
};
struct Executable_GetCompiledMemoryStats_Args {
  Head head; Executable* executable; int64_t generated_code_size_in_bytes; int64_t argument_size_in_bytes;
  int64_t output_size_in_bytes; int64_t alias_size_in_bytes; int64_t temp_size_in_bytes;
  int64_t host_generated_code_size_in_bytes; int64_t host_argument_size_in_bytes; int64_t host_output_size_in_bytes;
  int64_t host_alias_size_in_bytes; int64_t host_temp_size_in_bytes; int64_t peak_memory_in_bytes;
  int64_t total_size_in_bytes; int64_t total_allocation_bytes; int64_t indefinite_allocations;
  int64_t peak_unpadded_heap_bytes;
};
struct Executable_OutputElementTypes_Args {
  Head head; Executable* executable; Buffer_Type* output_types; size_t num_output_types;
};
struct Executable_OutputDimensions_Args {
  Head head; Executable* executable; size_t num_outputs; const int64_t* dims; const size_t* dim_sizes;
};
struct Executable_OutputMemoryKinds_Args {
  Head head; Executable* executable; size_t num_outputs; const char* const* memory_kinds;
  const size_t* memory_kind_sizes;
};
struct Executable_ParameterMemoryKinds_Args {
  Head head; Executable* executable; size_t num_parameters; const char* const* memory_kinds;
  const size_t* memory_kind_sizes;
};
struct Executable_Fingerprint_Args {
  Head head; Executable* executable; const char* executable_fingerprint; size_t executable_fingerprint_size;
};
struct Executable_GetCompileOptions_Args {
  Head head; Executable* executable; const char* serialized_bytes; size_t serialized_bytes_size;
  void* serialized_compile_options; Deleter serialized_compile_options_deleter;
};
struct Executable_Serialize_Args {
  Head head; const Executable* executable; const char* serialized_bytes; size_t serialized_bytes_size;
  void* serialized_executable; Deleter serialized_executable_deleter;
};
struct Executable_DeserializeAndLoad_Args {
  Head head; Client* client; const char* serialized_executable; size_t serialized_executable_size;
  LoadedExecutable* loaded_executable; const char* overridden_serialized_compile_options;
  size_t overridden_serialized_compile_options_size; void* load_options;
};

struct LoadedExecutable_Destroy_Args { Head head; LoadedExecutable* executable; };
struct LoadedExecutable_GetExecutable_Args { Head head; LoadedExecutable* loaded_executable; Executable* executable; };
struct LoadedExecutable_AddressableDevices_Args {
  Head head; LoadedExecutable* executable; Device* const* addressable_devices; size_t num_addressable_devices;
};
struct LoadedExecutable_AddressableDeviceLogicalIds_Args {
  Head head; LoadedExecutable* executable; const LogicalDeviceIds* addressable_device_logical_ids;
  size_t num_addressable_device_logical_ids;
};
struct LoadedExecutable_Fingerprint_Args {
  Head head; LoadedExecutable* executable; const char* executable_fingerprint; size_t executable_fingerprint_size;
};
struct LoadedExecutable_GetDeviceAssignment_Args {
  Head head; LoadedExecutable* executable; const char* serialized_bytes; size_t serialized_bytes_size;
  void* serialized_device_assignment; Deleter serialized_device_assignment_deleter;
};
struct LoadedExecutable_Delete_Args { Head head; LoadedExecutable* executable; };
struct LoadedExecutable_IsDeleted_Args { Head head; LoadedExecutable* executable; bool is_deleted; };
struct LoadedExecutable_Execute_Args {
  Head head; LoadedExecutable* executable; ExecuteOptions* options; Buffer* const* const* argument_lists;
  size_t num_devices; size_t num_args; Buffer** const* output_lists; Event** device_complete_events;
  Device* execute_device;
};

struct Buffer_Destroy_Args { Head head; Buffer* buffer; };
struct Buffer_ElementType_Args { Head head; Buffer* buffer; Buffer_Type type; };
struct Buffer_Dimensions_Args { Head head; Buffer* buffer; const int64_t* dims; size_t num_dims; };
struct Buffer_UnpaddedDimensions_Args { Head head; Buffer* buffer; const int64_t* unpadded_dims; size_t num_dims; };
struct Buffer_DynamicDimensionIndices_Args {
  Head head; Buffer* buffer; const size_t* dynamic_dim_indices; size_t num_dynamic_dims;
};
struct Buffer_OnDeviceSizeInBytes_Args { Head head; Buffer* buffer; size_t on_device_size_in_bytes; };
struct Buffer_Device_Args { Head head; Buffer* buffer; Device* device; };
struct Buffer_Memory_Args { Head head; Buffer* buffer; Memory* memory; };
struct Buffer_Delete_Args { Head head; Buffer* buffer; };
struct Buffer_IsDeleted_Args { Head head; Buffer* buffer; bool is_deleted; };
struct Buffer_CopyToDevice_Args { Head head; Buffer* buffer; Device* dst_device; Buffer* dst_buffer; };
struct Buffer_CopyToMemory_Args { Head head; Buffer* buffer; Memory* dst_memory; Buffer* dst_buffer; };
struct Buffer_ToHostBuffer_Args {
  Head head; Buffer* src; Buffer_MemoryLayout* host_layout; void* dst; size_t dst_size; Event* event;
};
struct Buffer_IsOnCpu_Args { Head head; Buffer* buffer; bool is_on_cpu; };
struct Buffer_ReadyEvent_Args { Head head; Buffer* buffer; Event* event; };
struct Buffer_UnsafePointer_Args { Head head; Buffer* buffer; uintptr_t buffer_pointer; };
struct Buffer_IncreaseExternalReferenceCount_Args { Head head; Buffer* buffer; };
struct Buffer_DecreaseExternalReferenceCount_Args { Head head; Buffer* buffer; };
struct Buffer_OpaqueDeviceMemoryDataPointer_Args { Head head; Buffer* buffer; void* device_memory_ptr; };
// clang-format on

#define CANTER_PJRT_FUNCTION(name) struct name##_Args;
#include "pjrt/abi/functions.def"

// What `GetPjrtApi` returns. A function gives null on success, or else an error for the caller to destroy.
struct Api {
  Head head;
  Api_Version pjrt_api_version;
  void (*Error_Destroy)(Error_Destroy_Args*);
  void (*Error_Message)(Error_Message_Args*);
#define CANTER_PJRT_FUNCTION(name) Error* (*name)(name##_Args*);
#include "pjrt/abi/functions.def"
};

}  // namespace canter::pjrt
