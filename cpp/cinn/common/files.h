// Files that a user names.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "cinn/common/error.h"

namespace cinn {

/// What the system said of a file. In Python it is an OSError.
class FileError : public Error {
 public:
  FileError(int code, std::filesystem::path path);

  int code() const { return code_; }  // An errno.
  const std::filesystem::path& path() const { return *path_; }

 private:
  int code_;
  std::shared_ptr<const std::filesystem::path> path_;  // Copying an exception must not throw.
};

/// An open regular file. Its errors name `shown`.
class OpenFile {
 public:
  OpenFile(const std::filesystem::path& path, int flags, std::filesystem::path shown);
  ~OpenFile();
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;

  int64_t size() const;
  /// Gives how many bytes there were.
  size_t Read(std::span<char> bytes) const;
  void Write(std::string_view bytes) const;
  void Sync() const;

 private:
  std::filesystem::path shown_;
  int descriptor_;
};

/// Has `write` fill a draft beside `path`, and then renames that. Whatever fails, and even if the
/// process or the machine dies, `path` is either as it was or complete.
void WriteAtomically(const std::filesystem::path& path,
                     const std::function<void(const OpenFile&)>& write);

/// Throws if `path` is there and is no regular file, since a pipe would block and a device must not
/// be replaced.
void ExpectRegularFile(const std::filesystem::path& path);

}  // namespace cinn
