// Each pair of processes has a Gloo context of its own, so a program needs only the processes that run it.
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/store.h>
#include <gloo/transport/tcp/device.h>
#include <gloo/transport/unbound_buffer.h>
#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <system_error>
#include <thread>

#include "adapter.h"

namespace canter::runtime::gloo {
namespace {

using namespace std::chrono_literals;
using ::gloo::rendezvous::Context;
using Buffer = ::gloo::transport::UnboundBuffer;

constexpr auto kTick = 50ms;
// Gloo's own time limit closes the connection and names no process, so it is never reached.
constexpr std::chrono::milliseconds kForEver = 24h * 365;
// Gloo waits this many times its time limit for a connection.
constexpr int kConnectFactor = 5;
// An attempt to connect begins when both processes are ready for it, so it need not wait long. It fails if someone else
// reaches the port first, since Gloo takes only one caller.
constexpr std::chrono::milliseconds kAttemptTime = 5s;
constexpr int kAttempts = 4;
constexpr size_t kSecretBytes = 32;
// The tags of transfers are odd.
constexpr uint64_t kFarewellTag = 0, kSecretTag = 2;

struct GaveUp {};

std::vector<char> new_secret() {
  std::vector<char> secret(kSecretBytes);
  if (getentropy(secret.data(), secret.size()) != 0) throw std::system_error(errno, std::generic_category());
  return secret;
}

// Gloo took its store by reference until April 2025, and shares it since.
template <typename AnyContext>
void connect_full_mesh(AnyContext& context, const std::shared_ptr<::gloo::rendezvous::Store>& store,
                       std::shared_ptr<::gloo::transport::Device>& device) {
  if constexpr (requires { context.connectFullMesh(store, device); }) {
    context.connectFullMesh(store, device);
  } else {
    context.connectFullMesh(*store, device);
  }
}

class Store final : public ::gloo::rendezvous::Store {
 public:
  Store(Host& host, std::string prefix) : host_(host), prefix_(std::move(prefix)) {}

  void set(const std::string& key, const std::vector<char>& data) override {
    if (!host_.publish(prefix_ + key, {data.data(), data.size()})) throw GaveUp();
  }
  std::vector<char> get(const std::string& key) override {
    std::string_view value;
    if (!host_.look_up(prefix_ + key, value)) throw GaveUp();
    return {value.begin(), value.end()};
  }
  using ::gloo::rendezvous::Store::wait;
  void wait(const std::vector<std::string>&) override {}  // `get` waits.

 private:
  Host& host_;
  std::string prefix_;
};

// Interrupts a wait for a buffer at every tick, which Gloo allows only from another thread.
class Ticker {
 public:
  // Whether the transfer has finished.
  bool wait(Buffer& buffer, bool is_sent) {
    struct Watched {
      Ticker& ticker;
      ~Watched() { ticker.watch(nullptr); }
    } const watched{*this};
    watch(&buffer);
    return is_sent ? buffer.waitSend(kForEver) : buffer.waitRecv(kForEver);
  }

 private:
  void watch(Buffer* buffer) {
    const std::lock_guard lock(mutex_);
    buffer_ = buffer;
  }

  std::mutex mutex_;
  std::condition_variable_any sleep_;
  Buffer* buffer_ = nullptr;
  std::jthread thread_{[this](const std::stop_token& stop) {
    for (std::unique_lock lock(mutex_); !sleep_.wait_for(lock, stop, kTick, [&] { return stop.stop_requested(); });) {
      if (!buffer_) continue;
      buffer_->abortWaitSend();
      buffer_->abortWaitRecv();
    }
  }};
};

class TcpEndpoint final : public Endpoint {
 public:
  TcpEndpoint(int process, double timeout_seconds)
      : process_(process),
        attempt_time_(std::min(kAttemptTime, std::chrono::milliseconds(static_cast<int64_t>(1e3 * timeout_seconds)))) {}

  Failure exchange(std::span<const Message> messages, Host& host) override {
    int& peer = host.awaited;
    try {
      // In ascending order, so that no processes wait for each other in a circle.
      std::set<int> strangers;
      for (const Message& message : messages) {
        if (!peers_.contains(message.peer)) strangers.insert(message.peer);
      }
      for (const int stranger : strangers) meet(peer = stranger, host);

      for (const bool sends : {false, true}) {
        for (const Message& message : messages) {
          if (message.is_sent != sends) continue;
          peer = message.peer;
          pending_.emplace_back(&message, post(message));
        }
      }
      for (const auto& [message, buffer] : pending_) {
        peer = message->peer;
        while (!ticker_.wait(*buffer, message->is_sent)) {
          if (!host.keeps_waiting()) return {peer};
        }
      }
      pending_.clear();
      return {};
    } catch (const GaveUp&) {
      return {peer};
    } catch (const std::exception& exception) {
      detail_ = exception.what();
      return {peer, true, detail_.c_str()};
    }
  }

  void give_up(int culprit) override {
    culprit_ = culprit;
    for (const auto& [peer, connection] : peers_) {
      try {
        pending_.emplace_back(
            nullptr, post({peer, true, kFarewellTag, reinterpret_cast<std::byte*>(&culprit_), sizeof culprit_}));
      } catch (const std::exception&) {
        continue;  // That peer is gone.
      }
    }
    // Closing resets the connection, and what has not left by then is lost.
    std::this_thread::sleep_for(kTick);
    for (const auto& [peer, connection] : peers_) connection.context->closeConnections();
    pending_.clear();
  }

  int culprit_named_by(int peer) const override {
    const auto found = peers_.find(peer);
    return found == peers_.end() ? -1 : found->second.culprit;
  }

 private:
  struct Connection {
    std::shared_ptr<Context> context;
    int culprit = -1;
    std::unique_ptr<Buffer> farewell;
  };

  // A process has one for each address, and keeps it: since 2023, Gloo aborts if a caller that sent nothing hangs up
  // after the device is gone.
  static std::shared_ptr<::gloo::transport::Device> device_at(const std::string& address) {
    static auto& devices = *new std::map<std::string, std::shared_ptr<::gloo::transport::Device>>;
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    std::shared_ptr<::gloo::transport::Device>& device = devices[address];
    try {
      if (!device) device = ::gloo::transport::tcp::CreateDevice(address.c_str());
    } catch (const std::exception& exception) {
      throw std::runtime_error("cannot listen on " + address + ": " + exception.what());
    }
    return device;
  }

  // Both ends learn from the store how an attempt went for the other, so they keep the same one.
  void meet(int peer, Host& host) {
    const char* address = nullptr;
    if (!host.choose_address(peer, address)) throw GaveUp();
    std::shared_ptr<::gloo::transport::Device> device = device_at(address);
    const std::string own = std::to_string(process_), other = std::to_string(peer);
    const std::string pair = "gloo/" + (process_ < peer ? own + "-" + other : other + "-" + own) + "/";
    for (int attempt = 1;; ++attempt) {
      const auto store = std::make_shared<Store>(host, pair + std::to_string(attempt) + "/");
      const std::vector<char> own_secret = new_secret();
      store->set("secret/" + own, own_secret);
      // No port is open during this wait.
      std::vector<char> its_secret = store->get("secret/" + other);

      const auto context = std::make_shared<Context>(process_ > peer, 2);
      context->setTimeout(attempt_time_ / kConnectFactor);
      std::string flaw;
      try {
        connect_full_mesh(*context, store, device);
        trade_secrets(*context, its_secret, own_secret, host);
      } catch (const std::exception& exception) {
        flaw = exception.what();
      }
      const std::string verdict = "+" + flaw;  // A store need not keep an empty value.
      store->set("flaw/" + own, {verdict.begin(), verdict.end()});
      if (const std::vector<char> its = store->get("flaw/" + other); flaw.empty() && !its.empty())
        flaw.assign(its.begin() + 1, its.end());
      if (flaw.empty()) {
        Connection& made = peers_[peer] = {context};
        made.farewell =
            post({peer, false, kFarewellTag, reinterpret_cast<std::byte*>(&made.culprit), sizeof made.culprit});
        return;
      }
      failed_.push_back(context);
      if (attempt == kAttempts) throw std::runtime_error(flaw);
    }
  }

  // Sends the peer's secret, and throws unless this process's own comes back.
  void trade_secrets(Context& context, std::vector<char>& its_secret, const std::vector<char>& own_secret, Host& host) {
    const auto deadline = std::chrono::steady_clock::now() + attempt_time_;
    std::vector<char> shown(kSecretBytes);
    const auto received = context.createUnboundBuffer(shown.data(), shown.size());
    const auto sent = context.createUnboundBuffer(its_secret.data(), its_secret.size());
    try {
      received->recv(1 - context.rank, kSecretTag);
      sent->send(1 - context.rank, kSecretTag);
      for (const bool is_sent : {false, true}) {
        while (!ticker_.wait(is_sent ? *sent : *received, is_sent)) {
          if (!host.keeps_waiting()) throw GaveUp();
          if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the other end showed no secret");
        }
      }
      if (shown != own_secret) throw std::runtime_error("the other end showed a wrong secret");
    } catch (...) {
      context.closeConnections();
      throw;
    }
  }

  std::unique_ptr<Buffer> post(const Message& message) {
    std::unique_ptr<Buffer> buffer = peers_.at(message.peer).context->createUnboundBuffer(message.data, message.bytes);
    const int rank = message.peer > process_;
    message.is_sent ? buffer->send(rank, message.tag) : buffer->recv(rank, message.tag);
    return buffer;
  }

  const int process_;
  const std::chrono::milliseconds attempt_time_;
  // A device may still call back into the context of an attempt that has failed.
  std::vector<std::shared_ptr<Context>> failed_;
  std::map<int, Connection> peers_;
  std::vector<std::pair<const Message*, std::unique_ptr<Buffer>>> pending_;
  int culprit_ = -1;
  std::string detail_;
  Ticker ticker_;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] Endpoint* canter_open_gloo(int process, double timeout_seconds,
                                                                     const char** why) {
  static thread_local std::string reason;
  try {
    return new TcpEndpoint(process, timeout_seconds);
  } catch (const std::exception& exception) {
    *why = (reason = exception.what()).c_str();
    return nullptr;
  }
}

}  // namespace canter::runtime::gloo
