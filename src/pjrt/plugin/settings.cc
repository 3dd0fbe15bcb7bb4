#include "pjrt/plugin/settings.h"

#include <charconv>
#include <cstdlib>

#include "api/devices.h"
#include "base/limits.h"

namespace canter::pjrt {
namespace {

constexpr double kShortestTimeout = 0.1, kLongestTimeout = 1e6;

std::string_view variable(const char* name) {
  const char* text = std::getenv(name);
  return text ? text : "";
}

template <typename Number>
Status read_variable(const char* name, Number least, Number most, Number& value) {
  const std::string_view text = variable(name);
  if (text.empty()) return {};
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), value);
  if (failure == std::errc() && end == text.end() && value >= least && value <= most) return {};
  return error("{} must be a number from {} to {}, but is '{}'", name, least, most, text);
}

Status read_option(const NamedValue& option, Settings& settings) {
  const std::string_view name(option.name, option.name_size);
  const auto integer = [&](int64_t least, int& value) -> Status {
    if (option.type != NamedValue_Type::kInt64 || option.int64_value < least || option.int64_value > api::kMaxDevices)
      return error("the client option {} must be an integer from {} to {}", name, least, api::kMaxDevices);
    value = static_cast<int>(option.int64_value);
    return {};
  };
  if (name == "devices") return integer(1, settings.devices);
  if (name == "node_id") return integer(0, settings.process);
  if (name == "num_nodes") return integer(1, settings.processes);
  const auto flag = [&](bool& value) -> Status {
    if (option.type != NamedValue_Type::kBool) return error("the client option {} must be a bool", name);
    value = option.bool_value;
    return {};
  };
  if (name == "asks_peers") return flag(settings.asks_peers);
  if (name == "asynchronous") return flag(settings.is_asynchronous);
  const auto text = [&](std::string& value) -> Status {
    if (option.type != NamedValue_Type::kString) return error("the client option {} must be a string", name);
    value.assign(option.string_value, option.value_size);
    return {};
  };
  if (name == "coordinator") return text(settings.coordinator);
  if (name == "platform") return text(settings.platform);
  if (name == "device_prefix") return text(settings.device_prefix);
  return name == "partition_index" ? Status() : error("Canter has no client option '{}'", name);
}

}  // namespace

Result<Settings> read_settings(std::span<const NamedValue> options) {
  Settings settings{.address = std::string(variable("CANTER_ADDRESS"))};
  for (const NamedValue& option : options) CANTER_TRY(read_option(option, settings));
  if (settings.process >= settings.processes) {
    return error("there is no process {} among {}", settings.process, settings.processes);
  }
  CANTER_TRY(read_variable("CANTER_THREADS", 1, kMaxThreads, settings.threads));
  CANTER_TRY(read_variable("CANTER_PEER_TIMEOUT", kShortestTimeout, kLongestTimeout, settings.timeout_seconds));
  return settings;
}

}  // namespace canter::pjrt
