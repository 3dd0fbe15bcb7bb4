#include "base/mapping.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "base/os.h"

namespace canter {
namespace {

using namespace std::chrono_literals;

// A model may have a file for each weight, and a process is often allowed only 1,024 descriptors.
constexpr size_t kMaxHeldOpen = 128;
// Linux stamps files by a clock that ticks at least 100 times a second.
constexpr std::chrono::nanoseconds kLongestTick = 10ms;

struct Registry {
  std::mutex mutex;
  std::map<const std::byte*, std::weak_ptr<const Mapping>> by_end;
  std::atomic<size_t> count = 0;
};

// It is never destroyed, since a mapping may outlive the statics.
Registry& registry() {
  static Registry* const all = [] {
    const auto unlock = [] { registry().mutex.unlock(); };
    pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
    return new Registry;
  }();
  return *all;
}

// Tells a file from another of its size, such as a later checkpoint, by a few evenly spaced pieces.
size_t fingerprint(const std::byte* data, size_t size) {
  constexpr size_t kPieces = 8, kPieceBytes = 512;
  const std::string_view all(reinterpret_cast<const char*>(data), size);
  std::string pieces;
  for (size_t i = 1; i <= kPieces; ++i) {
    const size_t end = size * i / kPieces;
    pieces += all.substr(end - std::min(end, kPieceBytes), kPieceBytes);
  }
  return std::hash<std::string>()(pieces);
}

// A second write within the tick of the first would leave the file's time as it is.
void wait_for_tick_after(int64_t written_at) {
  for (;; std::this_thread::sleep_for(200us)) {
    if (const int64_t now = os::file_clock_now(); now > written_at || now + kLongestTick.count() < written_at) return;
  }
}

}  // namespace

std::shared_ptr<const Mapping> Mapping::create(int descriptor, const std::string& path) {
  struct stat facts = {};
  if (fstat(descriptor, &facts) != 0) return nullptr;
  void* const data = mmap(nullptr, facts.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return nullptr;
  const std::shared_ptr<Mapping> made(new Mapping);
  made->data_ = static_cast<std::byte*>(data);
  made->size_ = facts.st_size;
  made->path_ = path;
  made->written_at_ = os::times_of(facts).written;
  made->changed_at_ = os::times_of(facts).changed;
  made->fingerprint_ = fingerprint(made->data_, made->size_);
  made->device_ = facts.st_dev;
  made->inode_ = facts.st_ino;
  Registry& all = registry();
  if (all.count < kMaxHeldOpen) made->descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (std::error_code ignored; made->descriptor_ < 0) made->absolute_path_ = std::filesystem::absolute(path, ignored);
  const std::lock_guard lock(all.mutex);
  all.by_end[made->data_ + made->size_] = made;
  all.count = all.by_end.size();
  return made;
}

std::shared_ptr<const Mapping> Mapping::holding(const void* address) {
  Registry& all = registry();
  if (all.count == 0) return nullptr;
  const auto* byte = static_cast<const std::byte*>(address);
  std::shared_ptr<const Mapping> next;
  {
    const std::lock_guard lock(all.mutex);
    if (const auto found = all.by_end.upper_bound(byte); found != all.by_end.end()) next = found->second.lock();
  }
  if (!next || std::less()(byte, next->data_)) return nullptr;
  wait_for_tick_after(next->changed_at_);
  return next;
}

Mapping::~Mapping() {
  {
    Registry& all = registry();
    const std::lock_guard lock(all.mutex);
    all.by_end.erase(data_ + size_);
    all.count = all.by_end.size();
  }
  munmap(data_, size_);
  if (descriptor_ >= 0) close(descriptor_);
}

Status Mapping::check() const {
  struct stat facts = {};
  const int failed = descriptor_ >= 0 ? fstat(descriptor_, &facts) : stat(absolute_path_.c_str(), &facts);
  if (failed || facts.st_dev != device_ || facts.st_ino != inode_) return {};
  const auto size = static_cast<size_t>(facts.st_size);
  // `cp -p` sets the time of writing to that of its source, which may be the same.
  if (size == size_ && os::times_of(facts).written == written_at_ &&
      (os::times_of(facts).changed == changed_at_ || fingerprint(data_, size_) == fingerprint_)) {
    return {};
  }
  return error("{} has been {} while in use; open it again, and next time replace it by renaming a new file", path_,
               size < size_ ? fmt::format("shortened from {} to {} bytes", size_, size) : "overwritten")
      .coded(StatusCode::kFailedPrecondition);
}

Status check_if_mapped(const void* address) {
  const std::shared_ptr<const Mapping> mapping = Mapping::holding(address);
  return mapping ? mapping->check() : Status();
}

}  // namespace canter
