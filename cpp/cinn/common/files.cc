#include "cinn/common/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>

namespace cinn {
namespace {

namespace fs = std::filesystem;

/// Repeats a system call that a signal interrupts.
template <class Call>
auto Checked(const fs::path& path, Call call) {
  for (;;) {
    if (const auto result = call(); result >= 0) return result;
    if (errno != EINTR) throw FileError(errno, path);
  }
}

}  // namespace

FileError::FileError(int code, fs::path path)
    : Error(ErrorKind::kFile,
            Str(Quote(path.string()), ": ", std::generic_category().message(code))),
      code_(code),
      path_(std::make_shared<fs::path>(std::move(path))) {}

OpenFile::OpenFile(const fs::path& path, int flags, fs::path shown)
    : shown_(std::move(shown)),
      descriptor_(Checked(shown_, [&] { return open(path.c_str(), flags | O_CLOEXEC, 0666); })) {}

OpenFile::~OpenFile() { close(descriptor_); }

int64_t OpenFile::size() const {
  struct stat status{};
  Checked(shown_, [&] { return fstat(descriptor_, &status); });
  return status.st_size;
}

size_t OpenFile::Read(std::span<char> bytes) const {
  size_t done = 0;
  for (ssize_t count = 1; count != 0 && done < bytes.size(); done += count)
    count = Checked(shown_, [&] { return read(descriptor_, &bytes[done], bytes.size() - done); });
  return done;
}

void OpenFile::Write(std::string_view bytes) const {
  while (!bytes.empty())
    bytes.remove_prefix(
        Checked(shown_, [&] { return write(descriptor_, bytes.data(), bytes.size()); }));
}

void OpenFile::Sync() const {
  Checked(shown_, [&] { return fsync(descriptor_); });
}

void ExpectRegularFile(const fs::path& path) {
  std::error_code missing;
  const fs::file_status status = fs::status(path, missing);
  if (fs::is_directory(status)) throw FileError(EISDIR, path);
  if (fs::is_other(status))
    throw ValueError("expected a regular file, got the device or pipe ", Quote(path.string()));
}

void WriteAtomically(const fs::path& path, const std::function<void(const OpenFile&)>& write) {
  ExpectRegularFile(path);
  std::error_code error;
  // A link stays one, and the file that it leads to is replaced.
  const fs::path target = fs::weakly_canonical(path, error);
  if (error) throw FileError(error.value(), path);
  std::random_device random;
  const fs::path draft = target.parent_path() / Str(".cinn-draft-", random(), random());
  const OpenFile file(draft, O_WRONLY | O_CREAT | O_EXCL, path);
  try {
    if (const fs::file_status earlier = fs::status(target, error); !error)
      fs::permissions(draft, earlier.permissions(), error);
    write(file);
    file.Sync();
    Checked(path, [&] { return rename(draft.c_str(), target.c_str()); });
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
}

}  // namespace cinn
