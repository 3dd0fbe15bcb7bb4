#include "pjrt/plugin/loaded.h"

#include <algorithm>
#include <chrono>

#include "base/wording.h"
#include "pjrt/plugin/handlers.h"
#include "pjrt/plugin/python.h"
#include "pjrt/plugin/serve.h"
#include "pjrt/plugin/stream.h"
#include "runtime/trace.h"

namespace canter::pjrt {
namespace {

// A call that took longer than this last time is queued. Handing a call to another thread and hearing back takes about
// 30 us, which a host that waits at once would feel in a shorter one.
constexpr int64_t kLongNanoseconds = 1'000'000;

// Device by device.
Status read_arguments(const Compiled& compiled, const LoadedExecutable_Execute_Args& a, std::vector<Contents>& inputs) {
  inputs.resize(a.num_devices * a.num_args);
  for (size_t device = 0; device < a.num_devices; ++device) {
    for (size_t i = 0; i < a.num_args; ++i) {
      Buffer& buffer = *a.argument_lists[device][i];
      // JAX starts a chain of effects with an empty array in place of a token.
      const bool takes_token =
          i < compiled.parameters.size() && compiled.parameters[i].shape.type == ElementType::kToken;
      if (takes_token && buffer.shape().type != ElementType::kToken && buffer.shape().bytes() == 0) continue;
      if (Status read = buffer.read(inputs[device * a.num_args + i]); !read.ok())
        return std::move(read).prefixed(fmt::format("argument {} of {}", i, compiled.name));
    }
  }
  return {};
}

// Finds what would keep the call from running, before it has consumed anything or been queued.
Status check_arguments(const Code& code, std::span<const Contents> inputs, size_t devices) {
  const size_t count = inputs.size() / devices;
  std::vector<Tensor> arguments(count);
  for (size_t device = 0; device < devices; ++device) {
    std::ranges::transform(inputs.subspan(device * count, count), arguments.begin(), &Contents::tensor);
    CANTER_TRY(code.explain(code.executable.prepare(arguments)));
  }
  return {};
}

Status check_donations(const Compiled& compiled, std::span<Buffer* const> buffers, DimsView kept) {
  std::vector<Buffer*> sorted(buffers.begin(), buffers.end());
  std::ranges::sort(sorted);
  for (const int64_t i : compiled.donated) {
    if (std::ranges::count(kept, i) == 0 && std::ranges::equal_range(sorted, buffers[i]).size() > 1) {
      return error("argument {} of {} is donated, so it cannot be another argument as well", i, compiled.name);
    }
  }
  return {};
}

// Deletes the donated arguments. One that the host wants to keep stays shared with it, and so is copied for the run.
Status consume(const Compiled& compiled, const LoadedExecutable_Execute_Args& a) {
  const DimsView kept =
      a.options ? DimsView(a.options->non_donatable_input_indices, a.options->num_non_donatable_input_indices)
                : DimsView();
  const std::span lists(a.argument_lists, a.num_devices);
  for (Buffer* const* list : lists) CANTER_TRY(check_donations(compiled, {list, a.num_args}, kept));
  for (Buffer* const* list : lists) {
    for (const int64_t i : compiled.donated) {
      if (std::ranges::count(kept, i) == 0) list[i]->mark_deleted();
    }
  }
  return {};
}

}  // namespace

// One call of `execute`.
class Loaded::Call {
 public:
  Call(Loaded& loaded, LoadedExecutable_Execute_Args& a, std::span<Device* const> devices)
      : loaded_(loaded), compiled_(*loaded.compiled), a_(a), devices_(devices) {
    if (!a.options) return;
    if (a.options->context) host_.user_data = a.options->context->user_data;
    if (has_field(*a.options, a.options->num_custom_options) && a.options->num_custom_options > 0)
      host_.options = &options_.emplace(std::span(a.options->custom_options, a.options->num_custom_options)).attrs();
  }

  Status run() {
    CANTER_ASSIGN(code_, compiled_.code());
    CANTER_TRY(read_arguments(compiled_, a_, inputs_));
    const bool donates = !compiled_.donated.empty(), is_clear = can_start_at_once();
    // A Python callback may wait for other calls, and so must not hold up a stream. Options last only for the call.
    const bool is_queued = loaded_.client.is_asynchronous && compiled_.is_static && !compiled_.calls_python &&
                           !host_.options && (!is_clear || loaded_.last_nanoseconds_ > kLongNanoseconds);
    if (donates && python::is_main_thread()) shield_ = std::make_shared<ctrl_c::Shield>();
    const Poll& poll = python::signal_poll();
    if (is_queued || !is_clear) {
      if (const Status waited = is_queued ? stream::wait_for_room(poll) : wait_for_turn(poll); !waited.ok())
        return fail(waited);
    }
    if (is_queued || donates) CANTER_TRY(check_arguments(*code_, inputs_, devices_.size()));
    if (donates) CANTER_TRY(consume(compiled_, a_));
    return is_queued ? enqueue() : run_here();
  }

 private:
  bool has_effects() const { return compiled_.has_effects || loaded_.has_peers(); }

  // A short call may overtake the stream, unless the order matters, or queued work still reads what it would overwrite.
  bool can_start_at_once() const {
    if (std::ranges::any_of(inputs_, [](const Contents& input) { return input.promise != nullptr; })) return false;
    const int64_t last = loaded_.last_nanoseconds_;
    return stream::is_idle() || (last > 0 && last <= kLongNanoseconds && !has_effects() && compiled_.donated.empty());
  }

  Status wait_for_turn(const Poll& poll) {
    CANTER_TRY(stream::wait_until_idle(poll));
    for (Contents& input : inputs_) CANTER_TRY(input.await(poll));
    return {};
  }

  Status run_here() {
    bool lost_peer = false;
    Result<std::vector<Tensor>> results =
        loaded_.run(*code_, std::move(inputs_), host_, python::signal_poll(), lost_peer);
    if (!results.ok()) return fail(results.status(), lost_peer);
    hand_out(nullptr, [&](size_t k, const Compiled::Array& array, Memory& memory) {
      return new Buffer({std::move((*results)[k])}, memory, array.layout);
    });
    return {};
  }

  Status enqueue() {
    const auto run = [loaded = loaded_.shared_from_this(), code = code_,
                      user_data = std::vector(host_.user_data.begin(), host_.user_data.end())](
                         std::vector<Contents> inputs, const Poll& poll) {
      bool lost_peer = false;
      return loaded->run(*code, std::move(inputs), {user_data}, poll, lost_peer);
    };
    stream::Work work{std::move(inputs_), run, has_effects(), std::move(shield_)};
    if (loaded_.has_peers()) work.on_failure = [loaded = loaded_.shared_from_this()] { loaded->abandon_peers(); };
    if (work.shield) python::note_donating_call();
    const stream::Queued queued = stream::enqueue(std::move(work), devices_.size() * compiled_.results.size());
    hand_out(queued.completion, [&](size_t k, const Compiled::Array& array, Memory& memory) {
      return new Buffer(array.shape, queued.results[k], memory, array.layout);
    });
    return {};
  }

  // JAX turns the error of a call that it has cached into a ValueError. Programs expect a lost peer in the results.
  Status fail(const Status& failure, bool lost_peer = false) {
    if (!python::defer_exception() && !lost_peer) {
      if (loaded_.has_peers()) loaded_.abandon_peers();
      return failure;
    }
    const auto broken = std::make_shared<Promise>(completed(failure));
    hand_out(lost_peer ? broken->completion : nullptr, [&](size_t, const Compiled::Array& array, Memory& memory) {
      return new Buffer(array.shape, array.shape.type == ElementType::kToken ? nullptr : broken, memory, array.layout);
    });
    return {};
  }

  // `make` is given the number of a result among those of all devices.
  template <typename Make>
  void hand_out(const std::shared_ptr<Completion>& completion, const Make& make) {
    for (size_t device = 0, k = 0; device < devices_.size(); ++device) {
      for (size_t i = 0; i < compiled_.results.size(); ++i) {
        const Compiled::Array& array = compiled_.results[i];
        a_.output_lists[device][i] = make(k++, array, *devices_[device]->memories[array.memory]);
      }
      if (a_.device_complete_events) a_.device_complete_events[device] = event_of(completion);
    }
  }

  Loaded& loaded_;
  const Compiled& compiled_;
  LoadedExecutable_Execute_Args& a_;
  const std::span<Device* const> devices_;
  std::optional<CustomOptions> options_;
  ffi::HostData host_;
  std::shared_ptr<const Code> code_;
  std::vector<Contents> inputs_;
  std::shared_ptr<ctrl_c::Shield> shield_;
};

Status Loaded::assign_devices() {
  ids = compiled->devices;
  if (ids.empty()) {
    CANTER_ASSIGN(ids, client.default_devices(compiled->grid));
  }
  std::vector<bool> is_taken(client.devices.size());
  for (const int64_t id : ids) {
    if (id < 0 || id >= client.devices.size()) {
      return error("{} is for device {}, but Canter has {} in all", compiled->name, id, client.devices.size());
    }
    if (is_taken[id]) return error("{} is assigned to device {} twice", compiled->name, id);
    is_taken[id] = true;
    Device& device = *client.devices[id];
    if (device.is_here()) {
      local_devices.push_back(&device);
      const int number = static_cast<int>(processes_.size()), partitions = static_cast<int>(compiled->grid.partitions);
      local_numbers_.push_back(number);
      local_places.push_back({number / partitions, number % partitions});
    }
    ordinals_.push_back(device.local_id);
    processes_.push_back(device.description.process);
  }
  return {};
}

void Loaded::abandon_peers() const { runtime::Network::Run(*client.job.network, processes_).abandon(); }

Result<api::DeviceArrays> Loaded::run_on_devices(const Code& code, const api::DeviceArrays& arguments,
                                                 const ffi::HostData& host, const Poll& poll, bool& lost_peer) const {
  const auto run_with = [&](runtime::Collectives& collectives) {
    return code.executable.run(arguments, {local_numbers_, std::ssize(ids), collectives}, {client.pool, poll, &host});
  };
  if (!has_peers()) return run_with(runtime::in_process_collectives());
  runtime::Network::Run network(*client.job.network, processes_);
  Result<api::DeviceArrays> results = run_with(network);
  lost_peer = network.has_lost_peer();
  if (!results.ok()) network.abandon();
  return results;
}

Result<std::vector<Tensor>> Loaded::run(const Code& code, std::vector<Contents> inputs, ffi::HostData host,
                                        const Poll& poll, bool& lost_peer) {
  const auto start = std::chrono::steady_clock::now();
  const runtime::TraceSpan span(compiled->name);
  api::DeviceArrays arguments(std::max<size_t>(local_devices.size(), 1));
  const size_t count = inputs.size() / arguments.size();
  for (size_t device = 0; device < arguments.size(); ++device) {
    const std::span<Contents> own = std::span(inputs).subspan(device * count, count);
    for (const int64_t i : compiled->donated) CANTER_TRY(own[i].make_writable());
    arguments[device].reserve(count);
    for (Contents& input : own) arguments[device].push_back(std::move(input.tensor));
  }
  host.ordinals = ordinals_;
  Result<api::DeviceArrays> results = run_on_devices(code, arguments, host, poll, lost_peer);
  if (!results.ok()) return code.explain(results.status());
  std::vector<Tensor> all = std::move((*results)[0]);
  for (std::vector<Tensor>& more : std::span(*results).subspan(1)) std::ranges::move(more, std::back_inserter(all));
  last_nanoseconds_.store(std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count(),
                          std::memory_order_relaxed);
  return all;
}

Status Loaded::execute(LoadedExecutable_Execute_Args& a) {
  const std::span<Device* const> devices =
      a.execute_device && ids.size() == 1 ? std::span<Device* const>(&a.execute_device, 1) : local_devices;
  if (a.num_devices != devices.size()) {
    return error("{} runs on {} of this process, but got arguments for {}", compiled->name,
                 counted(devices.size(), "device"), a.num_devices);
  }
  return devices.empty() ? Status() : Call(*this, a, devices).run();
}

}  // namespace canter::pjrt
