#include "pjrt/plugin/job.h"

#include <atomic>
#include <charconv>
#include <cmath>

#include "api/devices.h"
#include "pjrt/plugin/serve.h"

namespace canter::pjrt {
namespace {

// The host makes its errors with this, so they are ours to delete. The callbacks' arguments point to it.
Error* new_error(Error_Code code, const char* message, size_t size) { return new Error(code, {message, size}); }
CallbackError make_error = new_error;

Status store_failure(const Error& failure) {
  return error("the coordinator's store has failed: {}", failure.message).coded(StatusCode::kUnavailable);
}

runtime::KeyValueStore store_of(const Client_Create_Args& host) {
  // A key can be set only once, and a process may make a new client.
  static std::atomic<int> clients = 0;
  const std::string prefix = fmt::format("canter/{}/", clients++);
  const auto put = [prefix, call = host.kv_put_callback, user = host.kv_put_user_arg](std::string_view name,
                                                                                      std::string_view value) {
    const std::string key = prefix + std::string(name);
    KeyValuePutCallback_Args a{{sizeof a}, key.data(), key.size(), value.data(), value.size(), &make_error, user};
    const std::unique_ptr<Error> failure(call(&a));
    return failure ? store_failure(*failure) : Status();
  };
  const auto get = [prefix, call = host.kv_get_callback, user = host.kv_get_user_arg](
                       std::string_view name, double seconds) -> Result<std::optional<std::string>> {
    const std::string key = prefix + std::string(name);
    KeyValueGetCallback_Args a{{sizeof a},  key.data(), key.size(), static_cast<int>(std::ceil(1e3 * seconds)),
                               &make_error, user};
    if (const std::unique_ptr<Error> failure(call(&a)); failure) {
      if (failure->code == Error_Code::kDeadlineExceeded) return std::optional<std::string>();
      return store_failure(*failure);
    }
    std::optional<std::string> value(std::in_place, a.value, a.value_size);
    a.value_deleter_callback(a.value);
    return value;
  };
  return {put, get};
}

Status ask_peers(const Settings& settings, const runtime::KeyValueStore& store, std::vector<int>& counts) {
  const auto key = [](int process) { return fmt::format("devices/{}", process); };
  CANTER_TRY(store.put(key(settings.process), std::to_string(settings.devices)));
  for (int process = 0; process < settings.processes; ++process) {
    CANTER_ASSIGN(const std::optional<std::string> text, store.get(key(process), settings.timeout_seconds));
    if (!text) {
      return error("process {} has not started Canter within {} seconds; CANTER_PEER_TIMEOUT sets that limit", process,
                   settings.timeout_seconds)
          .coded(StatusCode::kDeadlineExceeded);
    }
    counts[process] = 0;
    std::from_chars(text->data(), text->data() + text->size(), counts[process]);
    if (counts[process] < 1 || counts[process] > api::kMaxDevices)
      return error("process {} claims to have '{}' devices", process, *text);
  }
  return {};
}

}  // namespace

Result<Job> join_job(const Settings& settings, const Client_Create_Args& host) {
  Job job{settings.process, std::vector<int>(settings.processes, settings.devices)};
  if (settings.processes == 1) return job;
  if (!host.kv_get_callback || !host.kv_put_callback) return error("several processes need a key-value store");
  runtime::KeyValueStore store = store_of(host);
  if (settings.asks_peers) CANTER_TRY(ask_peers(settings, store, job.device_counts));
  job.network = std::make_unique<runtime::Network>(runtime::NetworkOptions{
      settings.process, std::move(store), settings.address, settings.coordinator, settings.timeout_seconds});
  return job;
}

}  // namespace canter::pjrt
