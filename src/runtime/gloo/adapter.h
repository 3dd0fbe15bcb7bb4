#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

// The boundary of the small library that links Gloo, so that nothing else needs to. No exception and no owner of memory
// crosses it. The two sides are always built together.
namespace canter::runtime::gloo {

inline constexpr const char* kLibrary = "libcanter_gloo.so";
inline constexpr const char* kEntry = "canter_open_gloo";

// What the adapter needs of its caller while it waits.
class Host {
 public:
  virtual bool publish(std::string_view key, std::string_view value) = 0;
  // Waits for the key. The value lasts until the next call.
  virtual bool look_up(std::string_view key, std::string_view& value) = 0;
  // Where to listen for `peer`. It waits for that peer, and the address lasts until the next call.
  virtual bool choose_address(int peer, const char*& address) = 0;
  // Asked several times a second.
  virtual bool keeps_waiting() = 0;

  int awaited = -1;  // The peer that the adapter is busy with.

 protected:
  ~Host() = default;
};

// A send and a receive with the same tag meet.
struct Message {
  int peer;
  bool is_sent;
  uint64_t tag;
  std::byte* data;
  size_t bytes;
};

struct Failure {
  int peer = -1;         // None, on success.
  bool is_lost = false;  // Otherwise the host gave up waiting.
  const char* detail = "";
};

// This process's connections, each made when it is first needed. No message travels on one until each end has sent a
// secret that the other left in the store. One thread at a time.
class Endpoint {
 public:
  virtual ~Endpoint() = default;
  virtual Failure exchange(std::span<const Message> messages, Host& host) = 0;
  // Tells the peers which process is to blame, and closes every connection.
  virtual void give_up(int culprit) = 0;
  // What a peer that gave up has said; -1 if nothing.
  virtual int culprit_named_by(int peer) const = 0;
};

// Gives null on failure, and then sets `why`.
using Open = Endpoint* (*)(int process, double timeout_seconds, const char** why);

}  // namespace canter::runtime::gloo
