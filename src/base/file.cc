#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <set>
#include <system_error>

#include "base/mapping.h"
#include "base/memory.h"
#include "base/os.h"

namespace canter {
namespace {

using namespace std::string_view_literals;

constexpr size_t kFirstReadBytes = 1 << 16;

Status system_error(std::string_view action, std::string_view path, int code = errno) {
  return error("cannot {} {}: {}", action, path, std::generic_category().message(code));
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int get() const { return number_; }
  // Some file systems report a full disk only here.
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

 private:
  int number_;
};

// Leaves the reason for a failure in errno.
bool write_all(int descriptor, std::span<const std::string_view> pieces) {
  for (std::string_view rest : pieces) {
    while (!rest.empty()) {
      const ssize_t written = ::write(descriptor, rest.data(), rest.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) rest.remove_prefix(written);
    }
  }
  return true;
}

// While it lives, a write to a closed pipe fails and does not end the process, so that staged files can be removed.
class PipeGuard {
 public:
  PipeGuard() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  ~PipeGuard() {
    if (!sigismember(&before_, SIGPIPE)) os::discard_pending(pipe_);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t pipe_, before_;
};

Status write_and_close(Descriptor& file, std::string_view path, std::span<const std::string_view> pieces) {
  return file.get() >= 0 && write_all(file.get(), pieces) && file.close() ? Status() : system_error("write", path);
}

// A name for one of the process's own descriptors. Its file may be open for appending, and must not be replaced.
std::optional<int> descriptor_named(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : os::kDescriptorFolders) {
    if (!path.starts_with(folder)) continue;
    int number = 0;
    const auto [end, failure] = std::from_chars(path.begin() + folder.size(), path.end(), number);
    if (failure == std::errc() && end == path.end()) return number;
  }
  return std::nullopt;
}

// Where a chain of links leads, whether or not a file is there yet. It ends at the name of a descriptor.
Result<std::filesystem::path> link_target(const std::string& path) {
  constexpr int kMaxLinks = 40;  // As in Linux.
  std::filesystem::path place = path;
  for (int i = 0; i <= kMaxLinks; ++i) {
    std::error_code not_a_link;
    const std::filesystem::path next = std::filesystem::read_symlink(place, not_a_link);
    if (not_a_link || descriptor_named(place.native())) return place;
    place = place.parent_path() / next;
  }
  return system_error("write", path, ELOOP);
}

// Calls `create` with fresh names in a folder until one is free. Empty on another failure, whose reason is in errno.
std::string take_temporary_name(const std::filesystem::path& folder, const std::function<bool(const char*)>& create) {
  static std::atomic<uint64_t> serial;
  while (true) {
    std::string name = folder / fmt::format(".canter-{}-{}.tmp", getpid(), serial++);
    if (create(name.c_str())) return name;
    if (errno != EEXIST) return {};
  }
}

// Some file systems have nothing to sync, and say so.
bool sync(int descriptor) { return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP; }

std::filesystem::path folder_of(const std::filesystem::path& path) { return path.parent_path() / "."; }

// Renames that are taken back, unless they are kept.
class Renames {
 public:
  Renames() = default;
  Renames(const Renames&) = delete;
  Renames& operator=(const Renames&) = delete;
  ~Renames() {
    for (; !done_.empty(); done_.pop_back()) std::rename(done_.back().second.c_str(), done_.back().first.c_str());
  }

  // Leaves the reason for a failure in errno.
  bool add(const std::string& from, const std::string& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) return false;
    done_.emplace_back(from, to);
    return true;
  }
  void keep() { done_.clear(); }

 private:
  std::vector<std::pair<std::string, std::string>> done_;
};

}  // namespace

FileBytes FileBytes::copy_of(std::string_view contents) {
  const auto source = std::as_bytes(std::span(contents));
  const auto buffer = std::make_shared<std::vector<std::byte>>(source.begin(), source.end());
  return {{buffer, buffer->data()}, contents.size()};
}

Result<FileBytes> FileBytes::read(const std::string& path) {
  const bool is_stdin = path == "-";
  const std::string_view shown = is_stdin ? std::string_view("standard input") : path;
  const Descriptor file(is_stdin ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts = {};
  if (file.get() < 0 || fstat(file.get(), &facts) != 0) return system_error("read", shown);

  FileBytes bytes;
  // Standard input may have been read in part, and some file systems cannot map.
  if (!is_stdin && S_ISREG(facts.st_mode) && facts.st_size > 0) {
    if (const std::shared_ptr<const Mapping> mapping = Mapping::create(file.get(), path)) {
      return FileBytes({mapping, mapping->data()}, mapping->size());
    }
    if (errno == ENOMEM) return out_of_memory(path, facts.st_size);
  }

  const auto buffer = std::make_shared<std::vector<std::byte>>(kFirstReadBytes);
  while (true) {
    if (bytes.size_ == buffer->size()) {
      CANTER_TRY(check_memory(fmt::format("reading more of {}", shown), 2 * std::ssize(*buffer)));
      buffer->resize(2 * bytes.size_);
    }
    const ssize_t count = ::read(file.get(), buffer->data() + bytes.size_, buffer->size() - bytes.size_);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return system_error("read", shown);
    if (count > 0) bytes.size_ += count;
  }
  bytes.data_ = {buffer, buffer->data()};
  return bytes;
}

FileSet::~FileSet() {
  for (const Staged& file : staged_) unlink(file.temporary.c_str());
}

Status FileSet::add(const std::string& path, std::span<const std::string_view> pieces) {
  // With nothing to lose, `canter convert ... | head` ends as quietly as any filter.
  std::optional<PipeGuard> guard;
  if (!staged_.empty()) guard.emplace();
  CANTER_ASSIGN(const std::filesystem::path place, link_target(path == "-" ? "/dev/stdout" : path));
  if (const std::optional<int> own = descriptor_named(place.native())) {
    return write_all(*own, pieces) ? Status()
                                   : system_error("write", *own == STDOUT_FILENO ? "standard output"sv : path);
  }

  struct stat facts = {};
  const bool replaces = stat(path.c_str(), &facts) == 0;
  if (replaces && !S_ISREG(facts.st_mode)) {
    Descriptor stream(open(path.c_str(), O_WRONLY | O_CLOEXEC));
    return write_and_close(stream, path, pieces);
  }
  // A rename would get round the permissions of a read-only file.
  if (replaces && access(path.c_str(), W_OK) != 0) return system_error("write", path);

  // A file without a name vanishes with a process that is killed. Not every file system has them.
  const std::filesystem::path folder = folder_of(place);
  int number = os::open_unnamed(folder.c_str());
  std::string temporary;
  if (number < 0) {
    temporary = take_temporary_name(folder, [&](const char* name) {
      number = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      return number >= 0;
    });
  }
  if (number < 0) return system_error("write", path);

  Descriptor file(number);
  if (replaces) fchmod(number, facts.st_mode & 0777);
  // Otherwise the rename could reach the disk before the contents, and a power cut would leave neither file.
  const bool is_whole = write_all(number, pieces) && sync(number);
  if (is_whole && temporary.empty()) {
    temporary = take_temporary_name(folder, [&](const char* name) { return os::link_unnamed(number, name); });
  }
  if (is_whole && !temporary.empty() && file.close()) {
    staged_.push_back({temporary, place});
    return {};
  }
  const Status failure = system_error("write", path);
  if (!temporary.empty()) unlink(temporary.c_str());
  return failure;
}

Status FileSet::remove(const std::string& path) {
  if (is_directory(path)) return system_error("remove", path, EISDIR);
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) return system_error("remove", path);
  staged_.push_back({{}, path});
  return {};
}

Status FileSet::commit() {
  // One rename replaces one file. Of several, all the old ones step aside before the first new one comes, so that not
  // even a process that is killed leaves some of each.
  Renames renames;
  std::vector<std::string> old_files;
  for (const Staged& file : staged_) {
    if (staged_.size() == 1 && !file.temporary.empty()) break;
    const std::string aside = take_temporary_name(folder_of(file.path), [&](const char* name) {
      if (!path_exists(name)) return renames.add(file.path, name);
      errno = EEXIST;
      return false;
    });
    if (aside.empty() && errno != ENOENT) return system_error("replace", file.path);
    if (!aside.empty()) old_files.push_back(aside);
  }
  std::set<std::filesystem::path> folders;
  for (const Staged& file : staged_) {
    if (!file.temporary.empty() && !renames.add(file.temporary, file.path)) return system_error("write", file.path);
    folders.insert(folder_of(file.path));
  }
  renames.keep();
  staged_.clear();
  for (const std::string& file : old_files) unlink(file.c_str());
  for (const std::filesystem::path& path : folders) {
    // A folder may allow writing and not reading, and then cannot be synced.
    const Descriptor folder(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder.get() >= 0 && !sync(folder.get())) return system_error("sync the folder", path.native());
  }
  return {};
}

Status write_file(const std::string& path, std::string_view contents) {
  FileSet files;
  CANTER_TRY(files.add(path, {&contents, 1}));
  return files.commit();
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_directory(const std::string& path) {
  struct stat facts = {};
  return stat(path.c_str(), &facts) == 0 && S_ISDIR(facts.st_mode);
}

Result<std::vector<std::string>> find_files(const std::string& directory, std::string_view extension) {
  std::vector<std::string> paths;
  std::error_code code;
  for (std::filesystem::recursive_directory_iterator entry(directory, code), end; !code && entry != end;
       entry.increment(code)) {
    if (entry->path().extension() == extension && !is_directory(entry->path())) paths.push_back(entry->path());
  }
  if (code) return system_error("list", directory, code.value());
  std::ranges::sort(paths);
  return paths;
}

Status make_directories(const std::string& path) {
  std::error_code code;
  std::filesystem::create_directories(path, code);
  return code ? system_error("make the directory", path, code.value()) : Status();
}

std::string join_path(std::string_view directory, std::string_view name) {
  return std::filesystem::path(directory) / name;
}

}  // namespace canter
