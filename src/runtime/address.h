#pragma once

#include <string>

#include "base/status.h"

// Which of this machine's addresses to listen on. A host is a name or a numeric address.
namespace canter::runtime {

// The address from which this machine would send to `host`. Nothing is sent.
Result<std::string> address_that_reaches(const std::string& host);

// Whether `host` stands for an address that only this machine can reach. Debian and Ubuntu give a machine's own name
// such an address, 127.0.1.1.
bool is_loopback(const std::string& host);

// Whether `host` is an address and no name.
bool is_numeric(const std::string& host);

}  // namespace canter::runtime
