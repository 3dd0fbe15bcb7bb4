#include "pjrt/plugin/messages.h"

#include "pjrt/plugin/protobuf.h"

namespace canter::pjrt {
namespace {

// Field numbers, a line for each message.
constexpr int kBuildOptions = 3, kOverrides = 7;
constexpr int kReplicas = 4, kPartitions = 5, kAssignment = 9, kFreeResults = 12, kFreeParameters = 18;
constexpr int kKey = 1, kValue = 2;
constexpr int kBoolValue = 2;
constexpr int kReplicaCount = 1, kComputationCount = 2, kComputationDevices = 3;
constexpr int kDeviceIds = 1;
constexpr int kRecipeProgram = 1, kRecipeOptions = 2, kRecipeAnswers = 3;

constexpr std::string_view kRecipeMagic = "canter executable 1\n";

std::vector<bool> find_flags(std::string_view message, int field) {
  const Dims numbers = find_integers(message, field);
  std::vector<bool> flags(numbers.begin(), numbers.end());
  return flags;
}

// The message has a list for each partition.
Result<Dims> read_assignment(std::string_view message, hlo::DeviceGrid grid) {
  std::vector<Dims> lists;
  for (const std::string_view list : find_all_bytes(message, kComputationDevices))
    lists.push_back(find_integers(list, kDeviceIds));
  if (lists.size() != grid.partitions || std::ranges::count(lists, grid.replicas, &Dims::size) != grid.partitions) {
    return error("the device assignment is not for {} replicas of {} partitions", grid.replicas, grid.partitions);
  }
  Dims ids;
  for (int64_t device = 0; device < grid.size(); ++device)
    ids.push_back(lists[device % grid.partitions][device / grid.partitions]);
  return ids;
}

Status apply_override(std::string_view entry, api::CompileOptions& options) {
  const std::string_view name = find_bytes(entry, kKey).value_or("");
  // A program that tunes XLA must still run.
  if (name.starts_with("xla_")) return {};
  if (name != "canter_exact") return error("No such compile option: '{}'; Canter has canter_exact", name);
  const std::optional<int64_t> value = find_integer(find_bytes(entry, kValue).value_or(""), kBoolValue);
  if (!value) return error("the compile option {} must be a bool", name);
  options.exact = *value != 0;
  return {};
}

}  // namespace

Result<api::CompileOptions> read_compile_options(std::string_view message, Dims& devices) try {
  const std::string_view build = find_bytes(message, kBuildOptions).value_or("");
  const int64_t replicas = std::max<int64_t>(find_integer(build, kReplicas).value_or(1), 1),
                partitions = std::max<int64_t>(find_integer(build, kPartitions).value_or(1), 1);
  if (replicas > api::kMaxDevices / partitions) {
    return error("{} replicas of {} partitions are past the limit of {} devices", replicas, partitions,
                 api::kMaxDevices);
  }
  api::CompileOptions options{
      .devices = {replicas, partitions},
      .host = api::HostFreedom{find_flags(build, kFreeParameters), find_flags(build, kFreeResults)}};
  if (const std::optional<std::string_view> assignment = find_bytes(build, kAssignment)) {
    CANTER_ASSIGN(devices, read_assignment(*assignment, options.devices));
  }
  for (const std::string_view entry : find_all_bytes(message, kOverrides)) CANTER_TRY(apply_override(entry, options));
  return options;
} catch (const protozero::exception& exception) {
  return error("the compile options are no CompileOptionsProto: {}", exception.what());
}

std::string write_device_assignment(hlo::DeviceGrid grid, DimsView devices) {
  std::string message;
  protozero::pbf_writer out(message);
  out.add_int64(kReplicaCount, grid.replicas);
  out.add_int64(kComputationCount, grid.partitions);
  for (int64_t partition = 0; partition < grid.partitions; ++partition) {
    Dims ids;
    for (int64_t i = partition; i < grid.size(); i += grid.partitions) ids.push_back(devices[i]);
    protozero::pbf_writer(out, kComputationDevices).add_packed_int64(kDeviceIds, ids.begin(), ids.end());
  }
  return message;
}

std::string write_recipe(const Recipe& recipe) {
  std::string message(kRecipeMagic);
  protozero::pbf_writer out(message);
  add_bytes(out, kRecipeOptions, recipe.options);
  add_bytes(out, kRecipeProgram, recipe.program);
  if (recipe.answers && !recipe.answers->empty()) add_bytes(out, kRecipeAnswers, *recipe.answers);
  return message;
}

Result<Recipe> read_recipe(std::string_view message) try {
  if (!message.starts_with(kRecipeMagic)) return error("this executable was not serialized by Canter");
  message.remove_prefix(kRecipeMagic.size());
  return Recipe{find_bytes(message, kRecipeProgram).value_or(""), find_bytes(message, kRecipeOptions).value_or(""),
                find_bytes(message, kRecipeAnswers).value_or("")};
} catch (const protozero::exception& exception) {
  return error("the serialized executable is damaged: {}", exception.what());
}

}  // namespace canter::pjrt
