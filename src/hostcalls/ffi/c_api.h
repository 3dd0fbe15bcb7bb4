#pragma once

#include <cstddef>
#include <cstdint>

// The binary interface of XLA's foreign function interface 0.6, as far as a caller of handlers needs it. Names are
// OpenXLA's without `XLA_FFI_`. A test compares each size and offset with the header in jaxlib.
namespace canter::ffi {

inline constexpr int kMajorVersion = 0, kMinorVersion = 6;

struct CallFrame;
struct Error;
struct Future;
struct InvokeContext;

// Null on success.
using Handler = Error* (*)(CallFrame*);

// clang-format off
enum class AttrType : int { kArray = 1, kDictionary, kScalar, kString };
enum class ArgType : int { kBuffer = 1 };
enum class ExecutionStage : int { kInstantiate, kPrepare, kInitialize, kExecute };
enum class DataType : int {
  kInvalid, kPred, kS8, kS16, kS32, kS64, kU8, kU16, kU32, kU64, kF16, kF32, kF64, kC64 = 15, kBF16, kToken, kC128,
  kF8E5M2, kF8E4M3FN, kS4, kU4, kF8E4M3B11FNUZ, kF8E5M2FNUZ, kF8E4M3FNUZ, kS2, kU2, kF8E4M3, kF8E3M4, kF4E2M1FN = 32,
  kF8E8M0FNU, kF8E5M3FNU = 37,
};

struct Head { size_t struct_size; void* extension_start; };
struct Api_Version { Head head; int major_version; int minor_version; };

struct Buffer { Head head; DataType dtype; const void* data; int64_t rank; const int64_t* dims; };
struct ByteSpan { const char* ptr; size_t len; };
struct Scalar { DataType dtype; const void* value; };
struct Array { DataType dtype; size_t size; const void* data; };
// Also the results.
struct Args { Head head; int64_t size; const ArgType* types; Buffer* const* args; };
// Sorted by name.
struct Attrs { Head head; int64_t size; const AttrType* types; const ByteSpan* const* names; const void* const* attrs; };
struct TypeId { int64_t type_id; };
struct TypeInfo { Head head; void (*deleter)(void* object); };
struct Handler_Bundle { Handler instantiate; Handler prepare; Handler initialize; Handler execute; Handler record; };

struct Error_Create_Args { Head head; const char* message; int errc; };
struct Error_GetDetails_Args { Head head; Error* error; const char* message; int errc; };
struct Error_Destroy_Args { Head head; Error* error; };
struct Type_Register_Args { Head head; ByteSpan name; TypeId* type_id; const TypeInfo* type_info; };
struct InvokeContext_Get_Args { Head head; InvokeContext* ctx; TypeId* type_id; void* data; };
struct InvokeContext_FindExtension_Args { Head head; InvokeContext* ctx; int64_t extension_type; const void* extension; };
struct CustomOptions_Get_Args { Head head; InvokeContext* ctx; const Attrs* attrs; };
struct State_Set_Args { Head head; InvokeContext* ctx; ExecutionStage stage; TypeId* type_id; void* state; };
struct State_Get_Args { Head head; InvokeContext* ctx; ExecutionStage stage; TypeId* type_id; void* state; };
struct DeviceMemory_Allocate_Args { Head head; void* ctx; size_t size; size_t alignment; void* data; };
struct DeviceMemory_Free_Args { Head head; void* ctx; size_t size; void* data; };
struct ThreadPool_Schedule_Args { Head head; InvokeContext* ctx; void (*task)(void*); void* data; };
struct ThreadPool_NumThreads_Args { Head head; InvokeContext* ctx; int64_t* num_threads; };
struct Future_Create_Args { Head head; Future* future; };
struct Future_SetAvailable_Args { Head head; Future* future; };
struct Future_SetError_Args { Head head; Future* future; Error* error; };
struct RunId_Get_Args { Head head; InvokeContext* ctx; int64_t run_id; };
struct DeviceOrdinal_Get_Args { Head head; InvokeContext* ctx; int32_t device_ordinal; };
struct LogicalDeviceInfo_Get_Args {
  Head head; InvokeContext* ctx; int32_t replica_id; int32_t partition_id; int32_t replica_count;
  int32_t partition_count;
};
// clang-format on

// What a handler may call.
struct Api {
  Head head;
  Api_Version api_version;
  const void* internal_api;
  Error* (*Error_Create)(Error_Create_Args*);
  void (*Error_GetDetails)(Error_GetDetails_Args*);
  void (*Error_Destroy)(Error_Destroy_Args*);
  Error* (*Handler_Register)(void*);
  Error* (*Stream_Get)(void*);
  Error* (*Type_Register)(Type_Register_Args*);
  Error* (*InvokeContext_Get)(InvokeContext_Get_Args*);
  Error* (*State_Set)(State_Set_Args*);
  Error* (*State_Get)(State_Get_Args*);
  Error* (*DeviceMemory_Allocate)(DeviceMemory_Allocate_Args*);
  Error* (*DeviceMemory_Free)(DeviceMemory_Free_Args*);
  Error* (*ThreadPool_Schedule)(ThreadPool_Schedule_Args*);
  Error* (*ThreadPool_NumThreads)(ThreadPool_NumThreads_Args*);
  Error* (*Future_Create)(Future_Create_Args*);
  Error* (*Future_SetAvailable)(Future_SetAvailable_Args*);
  Error* (*Future_SetError)(Future_SetError_Args*);
  Error* (*RunId_Get)(RunId_Get_Args*);
  Error* (*DeviceOrdinal_Get)(DeviceOrdinal_Get_Args*);
  Error* (*InvokeContext_FindExtension)(InvokeContext_FindExtension_Args*);
  Error* (*CustomOptions_Get)(CustomOptions_Get_Args*);
  Error* (*LogicalDeviceInfo_Get)(LogicalDeviceInfo_Get_Args*);
};

struct CallFrame {
  Head head;
  const Api* api;
  InvokeContext* ctx;
  ExecutionStage stage;
  Args args;
  Args rets;
  Attrs attrs;
  Future* future;
};

}  // namespace canter::ffi
