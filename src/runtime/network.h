#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/collectives.h"
#include "runtime/gloo/adapter.h"

// Collectives between processes, over Gloo. Nothing is loaded and nothing listens until the first transfer.
namespace canter::runtime {

// Where the processes of a job leave notes for each other.
struct KeyValueStore {
  std::function<Status(std::string_view key, std::string_view value)> put;
  // Nothing if the key has not come within so many seconds.
  std::function<Result<std::optional<std::string>>(std::string_view key, double seconds)> get;
};

struct NetworkOptions {
  int process = 0;
  KeyValueStore store;
  // To listen on. If it is empty, that is the address from which `coordinator`, a HOST:PORT, is reached. If that
  // address or a host name turns out to be loopback, it is the one from which each peer is reached.
  std::string address, coordinator;
  double timeout_seconds = 0;  // For any one peer to answer.
};

// This process's end of a job. After one failure, every later transfer fails likewise.
class Network {
 public:
  explicit Network(NetworkOptions options) : options_(std::move(options)) {}

  // The collectives of one run. Runs take turns, and every process must start them in the same order.
  class Run final : public Collectives {
   public:
    // `processes` has that of each device of the program, and must outlive this.
    Run(Network& network, std::span<const int> processes)
        : network_(network), processes_(processes), turn_(network.mutex_) {}

    Status exchange(std::span<const Transfer> transfers, ThreadPool& pool, Watch& watch) override;
    // Whether this is the run that found a peer dead or stalled.
    bool has_lost_peer() const { return has_lost_peer_; }
    // For a run that fails here for a reason of its own, so that the peers do not wait for it.
    void abandon();

   private:
    Network& network_;
    std::span<const int> processes_;
    std::lock_guard<std::recursive_mutex> turn_;
    bool has_lost_peer_ = false;
  };

 private:
  class Waiter;

  Status open();
  Status send(std::span<const gloo::Message> messages, Watch& watch, bool& lost_peer);
  // A process that has waited long leaves a note that names the peer, and one with -1 afterwards.
  void note_wait(int peer);
  // The process that holds up `peer`, by way of any number of others; or else `peer`.
  int last_awaited(int peer) const;

  const NetworkOptions options_;
  std::recursive_mutex mutex_;
  std::string address_;  // As the peers are told it.
  std::unique_ptr<gloo::Endpoint> endpoint_;
  std::vector<uint64_t> rounds_;  // By peer: the exchanges so far.
  int awaited_ = -1;              // As in the last note.
  int64_t notes_ = 0;
  Status failure_;
};

}  // namespace canter::runtime
