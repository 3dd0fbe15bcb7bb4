#include "runtime/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <memory>

#include "base/os.h"

namespace canter::runtime {
namespace {

using Addresses = std::shared_ptr<const addrinfo>;

Result<Addresses> resolve(const std::string& host, int flags = 0) {
  // Routes do not depend on the port, but a socket cannot be connected without one.
  constexpr const char* kAnyPort = "9";
  const addrinfo hints{.ai_flags = flags, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(host.c_str(), kAnyPort, &hints, &found))
    return error("cannot find {}: {}", host, gai_strerror(code));
  return Addresses(found, freeaddrinfo);
}

}  // namespace

Result<std::string> address_that_reaches(const std::string& host) {
  CANTER_ASSIGN(const Addresses all, resolve(host));
  for (const addrinfo* found = all.get(); found; found = found->ai_next) {
    sockaddr_storage storage{};
    auto* own = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    char text[NI_MAXHOST];
    const int probe = os::open_datagram_socket(found->ai_family);
    if (probe < 0) continue;
    const bool reaches = connect(probe, found->ai_addr, found->ai_addrlen) == 0 &&
                         getsockname(probe, own, &size) == 0 &&
                         getnameinfo(own, size, text, sizeof text, nullptr, 0, NI_NUMERICHOST) == 0;
    close(probe);
    if (reaches) return std::string(text);
  }
  return error("no address of this machine reaches {}; set CANTER_ADDRESS", host);
}

bool is_loopback(const std::string& host) {
  const Result<Addresses> all = resolve(host);
  if (!all.ok()) return false;
  const sockaddr* first = (*all)->ai_addr;
  if (first->sa_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(first)->sin6_addr);
  return ntohl(reinterpret_cast<const sockaddr_in*>(first)->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool is_numeric(const std::string& host) { return resolve(host, AI_NUMERICHOST).ok(); }

}  // namespace canter::runtime
