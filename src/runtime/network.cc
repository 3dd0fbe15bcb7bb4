#include "runtime/network.h"

#include <dlfcn.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <filesystem>
#include <set>
#include <utility>

#include "runtime/address.h"

namespace canter::runtime {
namespace {

using Clock = std::chrono::steady_clock;

// A wait for the store is cut into pieces of this many seconds, between which the run can be stopped.
constexpr double kStoreWait = 1;
// A wait is noted after this share of the timeout, and a note that is there comes back within so many seconds.
constexpr double kNotedShare = 0.25, kNoteWait = 0.2;

std::string note_key(int process, int64_t number) { return fmt::format("waits/{}/{}", process, number); }

std::string address_key(int process) { return fmt::format("address/{}", process); }

// The address of a process that has not been told one.
Result<std::string> address_toward(const std::string& coordinator) {
  const size_t colon = coordinator.rfind(':');
  if (colon == std::string::npos) return error("set CANTER_ADDRESS to the address that this process is to listen on");
  std::string host = coordinator.substr(0, colon);
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  Result<std::string> address = address_that_reaches(host);
  return address.ok() ? address : address.status().prefixed("the coordinator is out of reach");
}

// The adapter lies beside the library that this code is in.
Result<gloo::Open> load_adapter() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&load_adapter), &self);
  const std::filesystem::path path = std::filesystem::path(self.dli_fname).replace_filename(gloo::kLibrary);
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (void* entry = library ? dlsym(library, gloo::kEntry) : nullptr) return reinterpret_cast<gloo::Open>(entry);
  return error(
             "a program on several processes needs Gloo, as from `apt install libgloo0`, and a Canter that was built "
             "with libgloo-dev: {}",
             dlerror())
      .coded(StatusCode::kNotFound);
}

// Both ends work out the same tag. With the size in it, processes that run different programs wait, and do not mix
// their bytes.
uint64_t tag_of(uint64_t round, const Transfer& transfer) {
  uint64_t tag = round;
  for (const uint64_t word : {transfer.from, transfer.to, transfer.bytes})
    tag = ((tag ^ (tag >> 29)) * 0x9E3779B97F4A7C15) + word;
  return tag << 1 | 1;
}

}  // namespace

// One exchange's patience.
class Network::Waiter final : public gloo::Host {
 public:
  Waiter(Network& network, Watch& watch) : network_(network), options_(network.options_), watch_(watch) {}

  bool publish(std::string_view key, std::string_view value) override {
    stopped = options_.store.put(key, value);
    return stopped.ok();
  }

  bool look_up(std::string_view key, std::string_view& value) override {
    do {
      Result<std::optional<std::string>> found =
          options_.store.get(key, std::min(kStoreWait, options_.timeout_seconds));
      if (stopped = found.status(); !found.ok()) return false;
      if (const std::optional<std::string>& text = *found) {
        value = value_ = *text;
        return true;
      }
    } while (keeps_waiting());
    return false;
  }

  // A process on the coordinator's machine may reach it over loopback, where no other machine can reach that process.
  // It then listens on the address from which it reaches the peer.
  bool choose_address(int peer, const char*& address) override {
    std::string_view of_peer;
    if (!look_up(address_key(peer), of_peer)) return false;
    address = network_.address_.c_str();
    if (is_numeric(options_.address) || !is_loopback(network_.address_)) return true;
    Result<std::string> routed = address_that_reaches(std::string(of_peer));
    if (stopped = routed.status(); !routed.ok()) return false;
    address = (value_ = *std::move(routed)).c_str();
    return true;
  }

  bool keeps_waiting() override {
    stopped = watch_.check();
    const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
    if (seconds > kNotedShare * options_.timeout_seconds) network_.note_wait(awaited);
    return stopped.ok() && seconds < options_.timeout_seconds;
  }

  Status stopped;  // If it was not the time that ran out.

 private:
  Network& network_;
  const NetworkOptions& options_;
  Watch& watch_;
  const Clock::time_point start_ = Clock::now();
  std::string value_;
};

Status Network::open() {
  CANTER_ASSIGN(const gloo::Open open_endpoint, load_adapter());
  CANTER_ASSIGN(address_, options_.address.empty() ? address_toward(options_.coordinator) : options_.address);
  CANTER_TRY(options_.store.put(address_key(options_.process), address_));
  const char* why = "";
  endpoint_.reset(open_endpoint(options_.process, options_.timeout_seconds, &why));
  return endpoint_ ? Status() : error("cannot start Gloo: {}", why);
}

// A note that is lost costs only the precision of a message.
void Network::note_wait(int peer) {
  if (std::exchange(awaited_, peer) == peer) return;
  notes_ += options_.store.put(note_key(options_.process, notes_), std::to_string(peer)).ok();
}

int Network::last_awaited(int peer) const {
  std::set<int> seen{options_.process};
  for (int process = peer; seen.insert(process).second;) {
    int next = -1;
    for (int64_t number = 0;; ++number) {
      const std::optional<std::string> note = [&] {
        Result<std::optional<std::string>> found = options_.store.get(note_key(process, number), kNoteWait);
        return found.ok() ? *std::move(found) : std::nullopt;
      }();
      if (!note) break;
      std::from_chars(note->data(), note->data() + note->size(), next);
    }
    if (next < 0) return process;
    process = next;
  }
  return peer;
}

Status Network::send(std::span<const gloo::Message> messages, Watch& watch, bool& lost_peer) {
  if (!endpoint_) CANTER_TRY(open());
  Waiter waiter(*this, watch);
  auto [peer, is_lost, detail] = endpoint_->exchange(messages, waiter);
  if (peer < 0) {
    note_wait(-1);
    return {};
  }
  lost_peer = waiter.stopped.ok();
  const int named = endpoint_->culprit_named_by(peer);
  if (lost_peer && !is_lost) peer = last_awaited(peer);
  endpoint_->give_up(!waiter.stopped.ok() ? options_.process : named >= 0 ? named : peer);
  CANTER_TRY(waiter.stopped);
  if (named == peer) return error("process {} has failed", peer).coded(StatusCode::kUnavailable);
  if (named >= 0) {
    return error("process {} has died or stalled, as process {} found", named, peer).coded(StatusCode::kUnavailable);
  }
  if (is_lost) return error("no connection to process {}: {}", peer, detail).coded(StatusCode::kUnavailable);
  return error("process {} has not answered for {} seconds; CANTER_PEER_TIMEOUT sets that limit", peer,
               options_.timeout_seconds)
      .coded(StatusCode::kDeadlineExceeded);
}

Status Network::Run::exchange(std::span<const Transfer> transfers, ThreadPool& pool, Watch& watch) {
  CANTER_TRY(in_process_collectives().exchange(transfers, pool, watch));
  std::vector<uint64_t>& rounds = network_.rounds_;
  std::vector<gloo::Message> messages;
  for (const Transfer& transfer : transfers) {
    if (transfer.source && transfer.target) continue;
    const int peer = processes_[transfer.source ? transfer.to : transfer.from];
    rounds.resize(std::max<size_t>(rounds.size(), peer + 1));
    messages.push_back({peer, transfer.source != nullptr, tag_of(rounds[peer], transfer),
                        transfer.source ? const_cast<std::byte*>(transfer.source) : transfer.target,
                        static_cast<size_t>(transfer.bytes)});
  }
  if (messages.empty()) return {};
  std::vector<bool> counted(rounds.size());
  for (const gloo::Message& message : messages) {
    rounds[message.peer] += !counted[message.peer];
    counted[message.peer] = true;
  }
  if (!network_.failure_.ok()) return Status(network_.failure_).prefixed("the job has failed before");
  return network_.failure_ = network_.send(messages, watch, has_lost_peer_);
}

void Network::Run::abandon() {
  if (!network_.failure_.ok()) return;
  network_.failure_ =
      error("process {} left a run unfinished", network_.options_.process).coded(StatusCode::kUnavailable);
  if (network_.endpoint_) network_.endpoint_->give_up(network_.options_.process);
}

}  // namespace canter::runtime
