#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "base/status.h"

namespace canter {

// A regular file that is mapped for reading. Its bytes follow whatever is written to the file, and touching those that
// are cut off ends the process. So whoever reads them later than they were mapped checks first. Replacing the file by
// a rename, or removing it, changes nothing here.
class Mapping {
 public:
  // Maps the whole of an open file, which messages call `path`. Null on a failure, whose reason is in errno.
  static std::shared_ptr<const Mapping> create(int descriptor, const std::string& path);
  // The mapping in which `address` lies, or null. It is cheap while nothing is mapped.
  static std::shared_ptr<const Mapping> holding(const void* address);

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* data() const { return data_; }
  size_t size() const { return size_; }
  // Fails, with the file's name, if it has been written to or shortened. It takes one system call.
  Status check() const;

 private:
  Mapping() = default;

  std::string path_;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  int64_t written_at_ = 0, changed_at_ = 0;  // In nanoseconds. A rename or a chmod moves the second too.
  size_t fingerprint_ = 0;                   // Of some of its bytes.
  // The file is held open, or else found again by its place and its identity.
  int descriptor_ = -1;
  std::string absolute_path_;
  uint64_t device_ = 0, inode_ = 0;
};

// The check of the mapping in which `address` lies, if there is one.
Status check_if_mapped(const void* address);

}  // namespace canter
