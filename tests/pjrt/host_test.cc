// The plugin as a host without Python uses it.
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>

#include "pjrt/abi/c_api.h"

extern "C" const canter::pjrt::Api* GetPjrtApi();

namespace canter::pjrt {
namespace {

using Floats = std::array<float, 6>;
constexpr int64_t kSizes[] = {2, 3};
constexpr std::string_view kDouble = R"(
func.func @main(%x: tensor<2x3xf32> {jax.buffer_donor = true}) -> tensor<2x3xf32> {
  %y = stablehlo.add %x, %x : tensor<2x3xf32>
  return %y : tensor<2x3xf32>
})";

// Calls a function that must succeed, and gives the arguments back.
#define CALL(name, ...) call(api.name, {.head = {sizeof(name##_Args)}, __VA_ARGS__})
// Gives the message of its error.
#define FAILURE(name, ...) failure(api.name, {.head = {sizeof(name##_Args)}, __VA_ARGS__})

class Host : public testing::Test {
 protected:
  ~Host() override { CALL(Client_Destroy, .client = client); }

  std::string consume(Error* error) const {
    if (!error) return {};
    Error_Message_Args message{.error = error};
    api.Error_Message(&message);
    std::string text(message.message, message.message_size);
    Error_Destroy_Args destroy{.error = error};
    api.Error_Destroy(&destroy);
    return text;
  }

  template <typename Args>
  Args call(Error* (*function)(Args*), Args args) const {
    EXPECT_EQ(consume(function(&args)), "");
    return args;
  }

  template <typename Args>
  std::string failure(Error* (*function)(Args*), Args args) const {
    return consume(function(&args));
  }

  static Program program(std::string_view text) {
    return {{sizeof(Program)}, const_cast<char*>(text.data()), text.size(), "mlir", 4};
  }

  Client_BufferFromHostBuffer_Args upload(const Floats& values, HostBufferSemantics semantics) {
    return CALL(Client_BufferFromHostBuffer, .client = client, .data = values.data(), .type = Buffer_Type::kF32,
                .dims = kSizes, .num_dims = 2, .host_buffer_semantics = semantics);
  }

  Floats download(Buffer* buffer, Buffer_MemoryLayout* layout = nullptr) {
    Floats values{};
    Event* done =
        CALL(Buffer_ToHostBuffer, .src = buffer, .host_layout = layout, .dst = values.data(), .dst_size = sizeof values)
            .event;
    CALL(Event_Await, .event = done);
    CALL(Event_Destroy, .event = done);
    return values;
  }

  const Api& api = *GetPjrtApi();
  Client* client = CALL(Client_Create).client;
};

TEST_F(Host, RunsTextAndConsumesWhatIsDonated) {
  const Program text = program(kDouble);
  LoadedExecutable* executable = CALL(Client_Compile, .client = client, .program = &text).executable;
  Buffer* x = upload({1, 2, 3, 4, 5, 6}, HostBufferSemantics::kImmutableOnlyDuringCall).buffer;
  Buffer* y = nullptr;
  Buffer **inputs = &x, **outputs = &y;
  const int64_t first = 0;
  ExecuteOptions options{.head = {sizeof options}, .non_donatable_input_indices = &first};
  LoadedExecutable_Execute_Args run{{sizeof run}, executable, &options, &inputs, 1, 1, &outputs};
  for (const bool keep : {true, false}) {
    options.num_non_donatable_input_indices = keep;
    call(api.LoadedExecutable_Execute, run);
    EXPECT_EQ(download(y), (Floats{2, 4, 6, 8, 10, 12}));
    EXPECT_EQ(CALL(Buffer_IsDeleted, .buffer = x).is_deleted, !keep);
    CALL(Buffer_Destroy, .buffer = y);
  }
  EXPECT_EQ(failure(api.LoadedExecutable_Execute, run), "argument 0 of main: the buffer has been deleted or donated");
  run.num_args = 0;
  EXPECT_EQ(failure(api.LoadedExecutable_Execute, run), "@main takes 1 argument, but got 0");
  CALL(Buffer_Destroy, .buffer = x);
  CALL(LoadedExecutable_Destroy, .executable = executable);
}

TEST_F(Host, DeletingAnExecutableFreesItsProgram) {
  constexpr int64_t kBytes = 4 << 20;
  // A sanitizer has an allocator of its own, and then this is always 0.
  const auto allocated = [] { return static_cast<int64_t>(mallinfo2().hblkhd + mallinfo2().uordblks); };
  const std::string type = "tensor<" + std::to_string(kBytes) + "xi8>";
  const std::string source = "func.func @main() -> " + type + " {\n %c = stablehlo.constant dense<\"0x01" +
                             std::string(2 * kBytes - 2, '7') + "\"> : " + type + "\n return %c : " + type + "\n}";
  const Program text = program(source);
  LoadedExecutable* executable = CALL(Client_Compile, .client = client, .program = &text).executable;
  const int64_t before = allocated();
  CALL(LoadedExecutable_Delete, .executable = executable);
  EXPECT_LE(allocated(), std::max<int64_t>(before - kBytes, 0));
  EXPECT_TRUE(CALL(LoadedExecutable_IsDeleted, .executable = executable).is_deleted);
  CALL(LoadedExecutable_Destroy, .executable = executable);
}

TEST_F(Host, AForkedChildCompilesAndRunsOnThreadsOfItsOwn) {
  const auto sum_is_right = [&] {
    const Program text = program(R"(
      func.func @main() -> tensor<2x3xf32> {
        %ones = stablehlo.constant dense<1.0> : tensor<600x600xf32>
        %a = stablehlo.optimization_barrier %ones : tensor<600x600xf32>
        %b = stablehlo.dot_general %a, %a, contracting_dims = [1] x [0]
          : (tensor<600x600xf32>, tensor<600x600xf32>) -> tensor<600x600xf32>
        %c = stablehlo.optimization_barrier %b : tensor<600x600xf32>
        %d = stablehlo.slice %c [598:600, 0:3] : (tensor<600x600xf32>) -> tensor<2x3xf32>
        return %d : tensor<2x3xf32>
      })");
    LoadedExecutable* executable = CALL(Client_Compile, .client = client, .program = &text).executable;
    Buffer* y = nullptr;
    Buffer** outputs = &y;
    CALL(LoadedExecutable_Execute, .executable = executable, .num_devices = 1, .output_lists = &outputs);
    const Floats values = download(y);
    CALL(Buffer_Destroy, .buffer = y);
    CALL(LoadedExecutable_Destroy, .executable = executable);
    return values == Floats{600, 600, 600, 600, 600, 600};
  };
  ASSERT_TRUE(sum_is_right());
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    _exit(sum_is_right() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Host, KeepsAdoptedMemoryUntilItsLastUserIsGone) {
  alignas(64) const Floats values{1, 2, 3, 4, 5, 6};
  const auto made = upload(values, HostBufferSemantics::kImmutableZeroCopy);
  int released = 0;
  CALL(
      Event_OnReady, .event = made.done_with_host_buffer,
      .callback = [](Error*, void* count) { ++*static_cast<int*>(count); }, .user_arg = &released);
  CALL(Event_Destroy, .event = made.done_with_host_buffer);

  const int64_t order[] = {0, 1};
  Buffer_MemoryLayout columns{.tiled = {.minor_to_major = order, .minor_to_major_size = 2}};
  EXPECT_EQ(download(made.buffer, &columns), (Floats{1, 4, 2, 5, 3, 6}));

  CALL(Buffer_IncreaseExternalReferenceCount, .buffer = made.buffer);
  CALL(Buffer_Delete, .buffer = made.buffer);
  EXPECT_EQ(CALL(Buffer_OpaqueDeviceMemoryDataPointer, .buffer = made.buffer).device_memory_ptr, values.data());
  EXPECT_EQ(released, 0);
  CALL(Buffer_DecreaseExternalReferenceCount, .buffer = made.buffer);
  EXPECT_EQ(released, 1);
  CALL(Buffer_Destroy, .buffer = made.buffer);
}

TEST_F(Host, ADeletedBufferNeverBecomesReady) {
  Buffer* x = upload({}, HostBufferSemantics::kImmutableOnlyDuringCall).buffer;
  Event* before = CALL(Buffer_ReadyEvent, .buffer = x).event;
  CALL(Buffer_Delete, .buffer = x);
  Event* after = CALL(Buffer_ReadyEvent, .buffer = x).event;
  CALL(Event_Await, .event = before);
  EXPECT_EQ(FAILURE(Event_Await, .event = after), "the buffer has been deleted or donated");
  for (Event* event : {before, after}) CALL(Event_Destroy, .event = event);
  CALL(Buffer_Destroy, .buffer = x);
}

TEST_F(Host, RefusesBadInput) {
  const Program wrong = program("func.func @main() {\n  oops\n}"), right = program(kDouble);
  EXPECT_TRUE(FAILURE(Client_Compile, .client = client, .program = &wrong).starts_with("<program>:2:3: error: "));
  EXPECT_TRUE(FAILURE(Client_Compile, .client = client, .program = &right, .compile_options = "\x1a\x7f",
                      .compile_options_size = 2)
                  .starts_with("the compile options are no CompileOptionsProto"));
  EXPECT_EQ(FAILURE(Client_Compile, .client = client, .program = &right, .compile_options = "\x1a\x02\x28\x04",
                    .compile_options_size = 4),
            "Canter has 1 device, but the program is for 1 replicas of 4 partitions");
  EXPECT_EQ(FAILURE(Executable_DeserializeAndLoad, .client = client, .serialized_executable = "x",
                    .serialized_executable_size = 1),
            "this executable was not serialized by Canter");
  const int64_t negative = -1;
  EXPECT_EQ(FAILURE(Client_BufferFromHostBuffer, .client = client, .type = Buffer_Type::kF32, .dims = &negative,
                    .num_dims = 1),
            "no array can have the sizes [-1]");
  EXPECT_EQ(FAILURE(Client_LookupDevice, .client = client, .id = 1), "Canter has no device 1");
  EXPECT_EQ(consume(api.Client_DmaMap(nullptr)), "Canter does not implement PJRT_Client_DmaMap");
}

}  // namespace
}  // namespace canter::pjrt
