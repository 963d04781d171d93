#include "cinn/backend/cache/disk_cache.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "cinn/common/text.h"

namespace cinn::backend {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kCapacityBytes = 256 << 20;
constexpr int64_t kBlockBytes = 4096;  // A file takes whole blocks.
constexpr const char* kTallyName = "cinn-tally";
constexpr const char* kEntryPattern = "cinn-????????????????.code";
constexpr const char* kDraftPattern = "cinn-????????????????.code.??????";

int64_t BlocksOf(int64_t bytes) { return (bytes + kBlockBytes - 1) / kBlockBytes; }

/// Entries are run as code, so a file that another user could have written is not ours.
bool IsOurs(const struct stat& status) {
  return S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

class File {
 public:
  explicit File(int descriptor) : descriptor_(descriptor) {}
  /// Follows no link, and waits for no pipe.
  File(const fs::path& path, int flags)
      : File(open(path.c_str(), flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR)) {}
  File(const File&) = delete;
  ~File() {
    if (is_open()) close(descriptor_);
  }

  bool is_open() const { return descriptor_ >= 0; }

  /// Nothing unless the file is open and ours.
  std::optional<int64_t> size() const {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0 || !IsOurs(status)) return std::nullopt;
    return status.st_size;
  }

  std::string Read(size_t size) const {
    std::string bytes(size, '\0');
    bytes.resize(std::max<ssize_t>(read(descriptor_, bytes.data(), size), 0));
    return bytes;
  }

  bool Write(std::string_view bytes) const {
    for (ssize_t count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
      count = write(descriptor_, bytes.data(), bytes.size());
      if (count <= 0) return false;
    }
    return true;
  }

  void Touch() const { futimens(descriptor_, nullptr); }

 private:
  int descriptor_;
};

void MakePrivateFolders(const fs::path& folder) {
  fs::path start;
  for (const fs::path& name : folder) mkdir((start /= name).c_str(), S_IRWXU);
}

/// A reader sees the old file or the new one. The checksum catches what a crash leaves.
bool Replace(const fs::path& path, std::string_view bytes) {
  std::string draft = path.string() + ".XXXXXX";
  const File file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.is_open()) return false;
  if (file.Write(bytes) && rename(draft.c_str(), path.c_str()) == 0) return true;
  unlink(draft.c_str());
  return false;
}

struct Stored {
  std::pair<int64_t, int64_t> last_use;  // Seconds and nanoseconds.
  int64_t bytes;
  fs::path path;
};

/// The entries, and the drafts of writers that may have died. The folder may hold other files too.
std::vector<Stored> ListStored(const fs::path& folder) {
  std::vector<Stored> stored;
  std::error_code error;
  for (fs::directory_iterator file(folder, error); file != end(file); file.increment(error)) {
    const auto matches = [name = file->path().filename()](const char* pattern) {
      return fnmatch(pattern, name.c_str(), 0) == 0;
    };
    struct stat status{};
    if ((matches(kEntryPattern) || matches(kDraftPattern)) &&
        lstat(file->path().c_str(), &status) == 0 && IsOurs(status)) {
      stored.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec},
                        BlocksOf(status.st_size) * kBlockBytes,
                        file->path()});
    }
  }
  return stored;
}

fs::path ChosenFolder() {
  if (const char* setting = std::getenv("CINN_CACHE_DIR")) return setting;
  for (const auto& [name, rest] : {std::pair{"XDG_CACHE_HOME", "cinn"}, {"HOME", ".cache/cinn"}}) {
    // XDG's specification says to ignore a relative path.
    if (const char* base = std::getenv(name); base != nullptr && *base == '/')
      return fs::path(base) / rest;
  }
  return {};
}

}  // namespace

std::optional<DiskCache> DiskCache::Chosen() {
  fs::path folder = ChosenFolder();
  if (folder.empty()) return std::nullopt;
  return DiskCache(std::move(folder), kCapacityBytes);
}

std::optional<Artifacts> DiskCache::Read(std::string_view key) const {
  const File file(PathOf(key), O_RDONLY);
  const std::optional<int64_t> size = file.size();
  if (!size || *size > capacity_bytes_) return std::nullopt;
  file.Touch();
  return DecodeEntry(key, file.Read(*size));
}

// The folder is listed only when enough has been written to fill the room that a trim leaves.
void DiskCache::Write(std::string_view key, const Artifacts& artifacts) const {
  const std::string entry = EncodeEntry(key, artifacts);
  MakePrivateFolders(folder_);
  if (!Replace(PathOf(key), entry)) return;
  const int64_t room = capacity_bytes_ / 8;
  if (TallyWritten(entry.size()) <= room) return;
  unlink((folder_ / kTallyName).c_str());
  TrimTo(capacity_bytes_ - room);
}

DiskCache::Usage DiskCache::Measure() const {
  Usage usage;
  for (const Stored& file : ListStored(folder_)) {
    ++usage.entries;
    usage.bytes += file.bytes;
  }
  return usage;
}

void DiskCache::Clear() const {
  unlink((folder_ / kTallyName).c_str());
  for (const Stored& file : ListStored(folder_)) unlink(file.path.c_str());
}

fs::path DiskCache::PathOf(std::string_view key) const {
  return folder_ / Str("cinn-", Digest(key), ".code");
}

/// Gives the bytes that all processes have written since the last trim, or the most that they may
/// have. Each block is one mark in a file, since appending needs no lock.
int64_t DiskCache::TallyWritten(size_t bytes) const {
  const File tally(folder_ / kTallyName, O_WRONLY | O_APPEND | O_CREAT);
  const int64_t blocks = BlocksOf(static_cast<int64_t>(bytes));
  const std::optional<int64_t> before = tally.size();
  if (!before || !tally.Write(std::string(blocks, '|'))) return capacity_bytes_;
  return (*before + blocks) * kBlockBytes;
}

void DiskCache::TrimTo(int64_t bytes) const {
  std::vector<Stored> stored = ListStored(folder_);
  std::ranges::sort(stored, std::greater(), &Stored::last_use);
  for (const Stored& file : stored) {
    bytes -= file.bytes;
    if (bytes < 0) unlink(file.path.c_str());
  }
}

}  // namespace cinn::backend
