#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

// Whole files, in and out. The path "-" is standard input or output. Errors name the path and the system's reason.
namespace canter {

// The contents of a file, which copies share. They are read-only and aligned to at least 16 bytes.
class FileBytes {
 public:
  FileBytes() = default;
  FileBytes(std::shared_ptr<std::byte> data, size_t size) : data_(std::move(data)), size_(size) {}

  // Maps a regular file (see base/mapping.h), and reads a pipe or a device to its end.
  static Result<FileBytes> read(const std::string& path);
  static FileBytes copy_of(std::string_view contents);

  std::string_view text() const { return {reinterpret_cast<const char*>(data_.get()), size_}; }
  // A pointer to the byte at `offset` that keeps the whole file alive.
  std::shared_ptr<std::byte> share(size_t offset) const { return {data_, data_.get() + offset}; }

 private:
  std::shared_ptr<std::byte> data_;
  size_t size_ = 0;
};

// Files that appear together or not at all. Each is written beside its place, and gets a temporary name once it is
// whole and on the disk; `commit` renames them, and the destructor removes those that it has not. A pipe or a device
// cannot wait, so `add` writes to it at once.
class FileSet {
 public:
  FileSet() = default;
  FileSet(const FileSet&) = delete;
  FileSet& operator=(const FileSet&) = delete;
  ~FileSet();

  // The contents are `pieces`, end to end. A file that is replaced keeps its permissions, and a link its target.
  Status add(const std::string& path, std::span<const std::string_view> pieces);
  // A file that goes when the others come.
  Status remove(const std::string& path);
  // If a rename fails, the old files are as they were.
  Status commit();

 private:
  struct Staged {
    std::string temporary, path;  // The first is empty for a file that is to go.
  };
  std::vector<Staged> staged_;
};

// Writes one file, whole or not at all.
Status write_file(const std::string& path, std::string_view contents);

bool path_exists(const std::string& path);
bool is_directory(const std::string& path);
// The files below a directory whose names end in `extension`, such as ".mlir", sorted.
Result<std::vector<std::string>> find_files(const std::string& directory, std::string_view extension);
// Makes the directory and its parents, unless they are there.
Status make_directories(const std::string& path);
// `name` inside `directory`.
std::string join_path(std::string_view directory, std::string_view name);

}  // namespace canter
