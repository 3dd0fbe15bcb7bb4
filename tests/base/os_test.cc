#include "base/os.h"

#include <gtest/gtest.h>

#include <cctype>
#include <filesystem>
#include <fstream>
#include <thread>

namespace canter::os {
namespace {

// A folder that stands for the root of the system's files.
class SystemFiles : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(root.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(root); }

  void write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << text;
  }

  std::string root = testing::TempDir() + "canter-XXXXXX";
};

TEST_F(SystemFiles, GiveTheTightestBoundOnMemory) {
  write("/proc/meminfo", "MemTotal: 900 kB\nMemAvailable:   500 kB\nSwapFree: 0 kB\n");
  EXPECT_EQ(memory_headroom(root).bytes, 500 * 1024);

  write("/proc/self/cgroup", "0::/a/b\n");
  write("/sys/fs/cgroup/a/b/memory.max", "max\n");
  write("/sys/fs/cgroup/a/memory.max", "90000\n");
  write("/sys/fs/cgroup/a/memory.current", "50000\n");
  write("/sys/fs/cgroup/a/memory.stat", "anon 7\ninactive_file 300\nactive_file 20\n");
  EXPECT_EQ(memory_headroom(root).bytes, 40320);
  EXPECT_EQ(memory_headroom(root).bound, "under the limit of the cgroup");

  write("/proc/self/cgroup", "4:memory:/hidden\n");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n");
  write("/sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  EXPECT_EQ(memory_headroom(root).bytes, 7000);
}

TEST_F(SystemFiles, GiveTheTightestQuotaOfCpus) {
  const auto quota = [&](const char* membership) {
    write("/proc/self/cgroup", membership);
    return cpu_quota(root);
  };
  write("/sys/fs/cgroup/a/cpu.max", "250000 100000\n");
  write("/sys/fs/cgroup/a/b/cpu.max", "max 100000\n");
  write("/sys/fs/cgroup/a/b/c/cpu.max", "800000 100000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
  write("/sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(quota("0::/a/b/c\n"), 3);
  EXPECT_EQ(quota("0::/\n"), std::nullopt);
  EXPECT_EQ(quota("5:cpuset:/x\n"), std::nullopt);
  EXPECT_EQ(quota("5:cpuset:/x\n4:cpu,cpuacct:/hidden/from/here\n"), 1);
}

TEST_F(SystemFiles, GiveACoresShareOfEachCache) {
  const std::string cpu = "/sys/devices/system/cpu/cpu0";
  int index = 0;
  const auto describe = [&](int level, const std::string& type, const std::string& size, const std::string& cpus) {
    const std::string folder = cpu + "/cache/index" + std::to_string(index++);
    write(folder + "/level", std::to_string(level) + "\n");
    write(folder + "/type", type + "\n");
    write(folder + "/shared_cpu_map", cpus + "\n");
    if (!size.empty()) write(folder + "/size", size + "\n");
  };
  EXPECT_EQ(described_cache_bytes(1, root), 0);
  describe(1, "Instruction", "48K", "1");
  describe(1, "Data", "32K", "1");
  describe(2, "Unified", "1024K", "00000003,00000003");
  EXPECT_EQ(described_cache_bytes(1, root), 32 << 10);
  EXPECT_EQ(described_cache_bytes(2, root), 256 << 10);
  EXPECT_EQ(described_cache_bytes(3, root), 0);

  describe(3, "Unified", "", "ffffffff,ffffffff");
  EXPECT_EQ(described_cache_bytes(3, root), 0);
  write(cpu + "/cache/index3/size", "32768K\n");
  EXPECT_EQ(described_cache_bytes(3, root), 32 << 20);

  write(cpu + "/topology/thread_siblings", "00000001,00000001\n");
  EXPECT_EQ(described_cache_bytes(1, root), 32 << 10);
  EXPECT_EQ(described_cache_bytes(2, root), 512 << 10);
}

TEST(Os, KnowsTheFirstThread) {
  EXPECT_TRUE(is_first_thread());
  std::thread([] { EXPECT_FALSE(is_first_thread()); }).join();
}

// The starts of names, paths and headers that only Linux has, or that not every Unix has.
constexpr std::string_view kOfLinux[] = {"\"/proc/",
                                         "\"/sys/",
                                         "<linux/",
                                         "<sched.h>",
                                         "<malloc.h>",
                                         "<sys/auxv.h>",
                                         "<sys/epoll.h>",
                                         "<sys/eventfd.h>",
                                         "<sys/prctl.h>",
                                         "<sys/random.h>",
                                         "<sys/sendfile.h>",
                                         "<sys/syscall.h>",
                                         "<sys/sysinfo.h>",
                                         "__linux__",
                                         "_SC_LEVEL",
                                         "accept4(",
                                         "CLOCK_BOOTTIME",
                                         "CLOCK_MONOTONIC_COARSE",
                                         "CLOCK_REALTIME_COARSE",
                                         "copy_file_range(",
                                         "cpu_set_t",
                                         "dl_iterate_phdr(",
                                         "fallocate(",
                                         "fdatasync(",
                                         "futex",
                                         "gettid(",
                                         "MADV_HUGEPAGE",
                                         "MADV_POPULATE",
                                         "MAP_HUGETLB",
                                         "MAP_POPULATE",
                                         "memfd_create(",
                                         "mremap(",
                                         "O_DIRECT ",
                                         "O_PATH",
                                         "O_TMPFILE",
                                         "pipe2(",
                                         "posix_fadvise(",
                                         "pthread_getattr_np(",
                                         "pthread_setaffinity_np(",
                                         "renameat2(",
                                         "RTLD_DEEPBIND",
                                         "RUSAGE_THREAD",
                                         "sched_getaffinity(",
                                         "sched_getcpu(",
                                         "sched_setaffinity(",
                                         "SIGEV_THREAD_ID",
                                         "sigtimedwait(",
                                         "SOCK_CLOEXEC",
                                         "st_ctim",
                                         "st_mtim",
                                         "statx(",
                                         "syscall(",
                                         "timer_create("};

TEST(Os, IsTheOnlyPlaceThatKnowsLinux) {
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator("src")) {
    const std::filesystem::path& path = entry.path();
    if (path.extension() != ".cc" && path.extension() != ".h") continue;
    if (path == "src/base/os.h" || path == "src/base/os_linux.cc") continue;
    ++files;
    std::string text;
    std::getline(std::ifstream(path), text, '\0');
    for (const std::string_view name : kOfLinux) {
      for (size_t at = text.find(name); at != std::string::npos; at = text.find(name, at + 1)) {
        const bool ends_a_longer_name = at > 0 && std::isalpha(static_cast<unsigned char>(text[at - 1]));
        EXPECT_TRUE(ends_a_longer_name) << path << " has " << name << ", which belongs behind base/os.h";
      }
    }
  }
  EXPECT_GT(files, 100);
}

}  // namespace
}  // namespace canter::os
