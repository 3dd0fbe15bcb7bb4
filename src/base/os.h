#pragma once

#include <sys/stat.h>

#include <csignal>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What Canter needs of the operating system beyond the part of POSIX that every Unix has. os_linux.cc is the one
// implementation. A function with a `root` reads the system's files below that folder, which is for tests.
namespace canter::os {

// In nanoseconds. This clock moves every few milliseconds, and is several times as quick to read as a precise one. A
// signal handler may read it.
int64_t coarse_now();

// The number that profilers know this thread by.
int64_t thread_id();
// Whether this thread is the one that the process began with.
bool is_first_thread() noexcept;

// The number of CPUs that this thread may run on. At least 1. It takes one system call, where a quota takes files.
int allowed_cpus();
// The tightest limit on the process's CPU time, rounded up to whole CPUs.
std::optional<int> cpu_quota(const std::string& root = {});
// The one that this thread is on, or -1.
int current_cpu();
// Moves this thread to another CPU that it may use, if there is one.
bool move_off(int cpu);

// The bytes of the data cache of level 1, 2 or 3, or zero if that is unknown. Of the first two, it is one core's share.
int64_t cache_bytes(int level);
// The same from the files that describe the first CPU, which is how Linux tells it on Arm.
int64_t described_cache_bytes(int level, const std::string& root = {});

struct Headroom {
  int64_t bytes = INT64_MAX;
  std::string_view bound;  // What sets it, such as "on this machine".
};
// The memory that the process can still take: the least that the machine, its container and its resource limits leave.
// It reads several files, in about 0.1 ms.
Headroom memory_headroom(const std::string& root = {});

// As mmap, for private memory that is about to be written all over.
void* map_for_writing(size_t bytes);
// A hint for a range of whole pages.
void advise_huge_pages(void* data, int64_t bytes);

// In nanoseconds since 1970. A rename or a chmod moves the second too.
struct FileTimes {
  int64_t written, changed;
};
FileTimes times_of(const struct stat& facts);
// The time that a file would get now. It moves at least every 10 ms.
int64_t file_clock_now();

// The folders in which each descriptor of the process has its number for a name.
inline constexpr std::string_view kDescriptorFolders[] = {"/dev/fd/", "/proc/self/fd/"};
// Opens a new file without a name for writing. Gives -1 where the system or the folder has no such files.
int open_unnamed(const char* folder);
// Gives such a file a name. Leaves the reason for a failure in errno.
bool link_unnamed(int descriptor, const char* path);

// A socket for datagrams that no other program inherits, or -1.
int open_datagram_socket(int family);

// Drops a signal of the set, which this thread has blocked, if one is pending.
void discard_pending(const sigset_t& signals);

// Sends a signal to one thread after a delay. It lasts as long as the process, and a forked child must make it again.
class SignalTimer {
 public:
  // For this thread.
  bool make(int signal);
  // A signal handler may call these. The delay is below a second, and zero stops the timer.
  void send_in(int64_t nanoseconds) const;
  bool has_sent(const siginfo_t& signal) const;

 private:
  void* timer_ = nullptr;
};

}  // namespace canter::os
