#pragma once

#include "pjrt/abi/c_api.h"

// The extensions of PJRT that the plugin offers, named and tested as c_api.h is. A table's `kType` finds it in the
// chain.
namespace canter::pjrt {

struct Layouts_MemoryLayout;
struct Profiler;

// clang-format off
// Registers FFI handlers. Despite its name, nothing in it is about a GPU.
struct Gpu_Register_Custom_Call_Args {
  size_t struct_size; const char* function_name; size_t function_name_size; int api_version; void* handler_instantiate;
  void* handler_prepare; void* handler_initialize; void* handler_execute; uint32_t traits; void* handler_record;
};
struct Gpu_Custom_Call {
  static constexpr auto kType = Extension_Type::kGpuCustomCall;
  Extension_Base base; Error* (*custom_call)(Gpu_Register_Custom_Call_Args*); bool custom_call_handles_traits;
  bool custom_call_handles_record;
};

struct FFI_Type_Info { Deleter deleter; void (*serialize)(); void (*deserialize)(); };
struct FFI_Type_Register_Args {
  Head head; const char* type_name; size_t type_name_size; int64_t type_id; FFI_Type_Info* type_info;
};
struct FFI_UserData { int64_t type_id; void* data; };
struct FFI_UserData_Add_Args { Head head; ExecuteContext* context; FFI_UserData user_data; };
struct FFI_Register_Handler_Args {
  size_t struct_size; const char* target_name; size_t target_name_size; void* handler; const char* platform_name;
  size_t platform_name_size; uint32_t traits;
};
struct FFI_Extension {
  static constexpr auto kType = Extension_Type::kFFI;
  Extension_Base base; Error* (*type_register)(FFI_Type_Register_Args*); Error* (*user_data_add)(FFI_UserData_Add_Args*);
  Error* (*register_handler)(FFI_Register_Handler_Args*);
};

struct Layouts_MemoryLayout_Destroy_Args { Head head; Layouts_MemoryLayout* layout; };
struct Layouts_MemoryLayout_Serialize_Args {
  Head head; Layouts_MemoryLayout* layout; const char* serialized_bytes; size_t serialized_bytes_size;
  void* serialized_layout; Deleter serialized_layout_deleter;
};
struct Layouts_Client_GetDefaultLayout_Args {
  Head head; Client* client; Buffer_Type type; const int64_t* dims; size_t num_dims; Layouts_MemoryLayout* layout;
};
struct Layouts_Buffer_MemoryLayout_Args { Head head; Buffer* buffer; Layouts_MemoryLayout* layout; };
struct Layouts_Topology_GetDefaultLayout_Args {
  Head head; void* topology_description; Buffer_Type type; const int64_t* dims; size_t num_dims;
  Layouts_MemoryLayout* layout;
};
struct Layouts_Executable_GetOutputLayouts_Args {
  Head head; Executable* executable; size_t num_outputs; Layouts_MemoryLayout* const* layouts;
};
struct Layouts_Executable_GetParameterLayouts_Args {
  Head head; Executable* executable; size_t num_parameters; Layouts_MemoryLayout* const* layouts;
};
struct Layouts_Extension {
  static constexpr auto kType = Extension_Type::kLayouts;
  Extension_Base base;
  Error* (*Layouts_MemoryLayout_Destroy)(Layouts_MemoryLayout_Destroy_Args*);
  Error* (*Layouts_MemoryLayout_Serialize)(Layouts_MemoryLayout_Serialize_Args*);
  Error* (*Layouts_Client_GetDefaultLayout)(Layouts_Client_GetDefaultLayout_Args*);
  Error* (*Layouts_Buffer_MemoryLayout)(Layouts_Buffer_MemoryLayout_Args*);
  Error* (*Layouts_Topology_GetDefaultLayout)(Layouts_Topology_GetDefaultLayout_Args*);
  Error* (*Layouts_Executable_GetOutputLayouts)(Layouts_Executable_GetOutputLayouts_Args*);
  Error* (*Layouts_Executable_GetParameterLayouts)(Layouts_Executable_GetParameterLayouts_Args*);
};

// Each sharding is a serialized OpSharding.
struct Shardings_Executable_ParameterShardings_Args {
  Head head; Executable* executable; size_t num_parameters; const char* const* shardings; const size_t* sharding_sizes;
};
struct Shardings_Executable_OutputShardings_Args {
  Head head; Executable* executable; size_t num_outputs; const char* const* shardings; const size_t* sharding_sizes;
};
struct Shardings_Extension {
  static constexpr auto kType = Extension_Type::kShardings;
  Extension_Base base;
  Error* (*Shardings_Executable_ParameterShardings)(Shardings_Executable_ParameterShardings_Args*);
  Error* (*Shardings_Executable_OutputShardings)(Shardings_Executable_OutputShardings_Args*);
};

// The strings are serialized messages: a ShapeProto or an OpSharding.
struct CustomCallPartitioner_string { const char* data; size_t size; };
struct CustomCallPartitioner_aval {
  CustomCallPartitioner_string shape; bool has_sharding; CustomCallPartitioner_string sharding;
};
struct CustomCallPartitioner_version_and_error {
  int64_t api_version; void* data; Deleter cleanup_fn; bool has_error; Error_Code code;
  CustomCallPartitioner_string error_msg;
};
struct CustomCallPartitioner_Partition_Args {
  CustomCallPartitioner_version_and_error header; size_t num_args; CustomCallPartitioner_aval* op_args;
  CustomCallPartitioner_aval op_result; CustomCallPartitioner_string backend_config;
  CustomCallPartitioner_string mlir_module; CustomCallPartitioner_string* args_sharding;
  CustomCallPartitioner_string result_sharding;
};
struct CustomCallPartitioner_Callbacks {
  int64_t version; void* private_data; void (*dtor)(CustomCallPartitioner_Callbacks*);
  void (*partition)(CustomCallPartitioner_Callbacks*, CustomCallPartitioner_Partition_Args*); void* infer_sharding;
  void* propagate_user_sharding; bool can_side_effecting_have_replicated_sharding;
};
struct Register_Custom_Partitioner_Args {
  size_t struct_size; const char* name; size_t name_size; CustomCallPartitioner_Callbacks* callbacks;
};
struct Register_Batch_Partitionable_Args { size_t struct_size; const char* name; size_t name_size; };
struct Custom_Partitioner_Extension {
  static constexpr auto kType = Extension_Type::kCustomPartitioner;
  Extension_Base base; Error* (*register_custom_partitioner)(Register_Custom_Partitioner_Args*);
  Error* (*register_batch_partitionable)(Register_Batch_Partitionable_Args*);
};
// The bytes of the second are the backend_config of the custom call InspectSharding.
struct InspectSharding_Callback_Args {
  char* sharding_spec; size_t sharding_spec_size; const char* error_txt; void* error_scratch;
  void (*free_error)(InspectSharding_Callback_Args*);
};
struct InspectSharding_Callback { void (*call)(void*, InspectSharding_Callback_Args*); void* data; };

struct Transfers_Client_CrossHostSendBuffers_Args {
  Head head; Client* client; size_t num_buffers; Buffer** buffers; const int32_t* dst_global_device_ids;
  const int64_t* transfer_keys; Event** send_events; size_t num_tasks; const int* task_ids;
  const int64_t* incarnation_ids;
};
// Despite its name, `num_dims` has the sizes.
struct Transfers_Client_CrossHostReceiveBuffers_Args {
  Head head; Client* client; size_t num_shapes; size_t* shape_num_dims; const int64_t** num_dims;
  Buffer_Type* element_types; Buffer_MemoryLayout** layouts; Device* device; const int32_t* src_global_device_ids;
  const int64_t* transfer_keys; Buffer** buffers; size_t num_tasks; const int* task_ids; const int64_t* incarnation_ids;
};
// The first two slots are an older way, which a host takes only if the others are missing.
struct CrossHostTransfers_Extension {
  static constexpr auto kType = Extension_Type::kCrossHostTransfers;
  Extension_Base base; void* Transfers_Client_MakeCrossHostReceiveBuffers; void* Transfers_Buffer_CopyToRemoteDevice;
  Error* (*Transfers_Client_CrossHostReceiveBuffers)(Transfers_Client_CrossHostReceiveBuffers_Args*);
  Error* (*Transfers_Client_CrossHostSendBuffers)(Transfers_Client_CrossHostSendBuffers_Args*);
};

// The profiler's errors have the arguments of PJRT's own.
struct Profiler_Create_Args { size_t struct_size; const char* options; size_t options_size; Profiler* profiler; };
struct Profiler_Destroy_Args { size_t struct_size; Profiler* profiler; };
struct Profiler_Start_Args { size_t struct_size; Profiler* profiler; };
struct Profiler_Stop_Args { size_t struct_size; Profiler* profiler; };
struct Profiler_CollectData_Args { size_t struct_size; Profiler* profiler; char* buffer; size_t buffer_size_in_bytes; };
struct Profiler_Api {
  size_t struct_size; void* priv; void (*error_destroy)(Error_Destroy_Args*); void (*error_message)(Error_Message_Args*);
  Error* (*error_get_code)(Error_GetCode_Args*); Error* (*create)(Profiler_Create_Args*);
  Error* (*destroy)(Profiler_Destroy_Args*); Error* (*start)(Profiler_Start_Args*); Error* (*stop)(Profiler_Stop_Args*);
  Error* (*collect_data)(Profiler_CollectData_Args*); void* consume; void* consume_result_destroy; void* serialize;
};
struct Profiler_Extension {
  static constexpr auto kType = Extension_Type::kProfiler;
  Extension_Base base; Profiler_Api* profiler_api; int64_t traceme_context_id;
};
// clang-format on

// Null if the plugin has none.
template <typename Extension>
Extension* find_extension(const Api& api) {
  Extension_Base* link = api.head.extension_start;
  while (link && link->type != Extension::kType) link = link->next;
  return reinterpret_cast<Extension*>(link);
}

}  // namespace canter::pjrt
