// Two endpoints of the adapter meet over loopback, each on a thread, with a store in memory.
#ifdef CANTER_GLOO_ADAPTER

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/gloo/adapter.h"

namespace canter::runtime::gloo {
namespace {

constexpr double kAttemptSeconds = 2;
constexpr int kPayload = 1234;

struct Notes {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<std::string, std::string> values;
  // Sees each value before it is stored, and may change it.
  std::function<void(std::string_view key, std::string& value)> on_publish = [](std::string_view, std::string&) {};
};

class LocalHost final : public Host {
 public:
  explicit LocalHost(Notes& notes) : notes_(notes) {}

  bool publish(std::string_view key, std::string_view value) override {
    const std::lock_guard lock(notes_.mutex);
    notes_.on_publish(key, notes_.values[std::string(key)] = value);
    notes_.changed.notify_all();
    return true;
  }
  bool look_up(std::string_view key, std::string_view& value) override {
    std::unique_lock lock(notes_.mutex);
    notes_.changed.wait(lock, [&] { return notes_.values.contains(std::string(key)); });
    value = notes_.values.at(std::string(key));
    return true;
  }
  bool choose_address(int, const char*& address) override {
    address = "127.0.0.1";
    return true;
  }
  bool keeps_waiting() override { return true; }

 private:
  Notes& notes_;
};

struct Outcome {
  int received = 0;
  std::string failures[2];
};

// Process 0 sends a number to process 1.
Outcome send_one_number(Notes& notes) {
  const auto open = reinterpret_cast<Open>(dlsym(dlopen(CANTER_GLOO_ADAPTER, RTLD_NOW), kEntry));
  const char* why = "";
  const std::unique_ptr<Endpoint> ends[] = {std::unique_ptr<Endpoint>(open(0, kAttemptSeconds, &why)),
                                            std::unique_ptr<Endpoint>(open(1, kAttemptSeconds, &why))};
  Outcome outcome;
  int sent = kPayload;
  const auto work = [&](int process, int& number) {
    LocalHost host(notes);
    const Message message{1 - process, process == 0, 1, reinterpret_cast<std::byte*>(&number), sizeof number};
    outcome.failures[process] = ends[process]->exchange({&message, 1}, host).detail;
  };
  std::thread sender([&] { work(0, sent); });
  work(1, outcome.received);
  sender.join();
  return outcome;
}

// Connects to each port on which this process listens, and says nothing.
void call_own_ports(std::vector<int>& callers) {
  std::vector<sockaddr_in> ports;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    const int descriptor = std::stoi(entry.path().filename());
    int listens = 0;
    sockaddr_in address{};
    socklen_t flag_size = sizeof listens, size = sizeof address;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &flag_size) == 0 && listens &&
        getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size) == 0 && address.sin_family == AF_INET) {
      ports.push_back(address);
    }
  }
  for (const sockaddr_in& port : ports) {
    EXPECT_EQ(ntohl(port.sin_addr.s_addr), INADDR_LOOPBACK) << "it listens on another address than it was given";
    const int caller = socket(AF_INET, SOCK_STREAM, 0);
    connect(caller, reinterpret_cast<const sockaddr*>(&port), sizeof port) == 0 ? callers.push_back(caller)
                                                                                : void(close(caller));
  }
}

TEST(Gloo, NothingTravelsUnlessBothEndsKnowTheSecrets) {
  for (const char* unknown : {"secret/0", "secret/1"}) {
    Notes notes;
    notes.on_publish = [&](std::string_view key, std::string& value) {
      if (key.ends_with(unknown)) value.back() ^= 1;
    };
    const Outcome outcome = send_one_number(notes);
    EXPECT_EQ(outcome.received, 0);
    EXPECT_NE(outcome.failures[0], "");
    EXPECT_NE(outcome.failures[1], "");
    EXPECT_EQ(outcome.failures[std::string_view(unknown).back() - '0'], "the other end showed a wrong secret");
  }
}

TEST(Gloo, ACallerThatComesFirstDoesNotTakeThePlaceOfThePeer) {
  Notes notes;
  std::vector<int> callers;
  notes.on_publish = [&](std::string_view key, std::string&) {
    // Gloo publishes its port under its rank.
    if (key == "gloo/0-1/1/0" || key == "gloo/0-1/1/1") call_own_ports(callers);
  };
  const Outcome outcome = send_one_number(notes);
  EXPECT_FALSE(callers.empty());
  EXPECT_EQ(outcome.failures[0] + outcome.failures[1], "");
  EXPECT_EQ(outcome.received, kPayload);
  for (const int caller : callers) close(caller);
}

}  // namespace
}  // namespace canter::runtime::gloo

#endif
