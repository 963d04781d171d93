// Compiled code that outlives the process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "cinn/backend/cache/cache_entry.h"

namespace cinn::backend {

/// A folder with a file for each key. Any number of threads and processes may use it at once. What
/// cannot be read is a miss and what cannot be written is dropped, so no file error is reported.
class DiskCache {
 public:
  /// The one that CINN_CACHE_DIR names, or else the platform's. Nothing if it is turned off.
  static std::optional<DiskCache> Chosen();

  DiskCache(std::filesystem::path folder, int64_t capacity_bytes)
      : folder_(std::move(folder)), capacity_bytes_(capacity_bytes) {}

  std::optional<Artifacts> Read(std::string_view key) const;
  /// Makes room by deleting the entries that have gone unused for longest.
  void Write(std::string_view key, const Artifacts& artifacts) const;

  const std::filesystem::path& folder() const { return folder_; }
  struct Usage {
    int64_t entries = 0;
    int64_t bytes = 0;
  };
  Usage Measure() const;
  /// Deletes the entries, and nothing else that the folder holds.
  void Clear() const;

 private:
  std::filesystem::path PathOf(std::string_view key) const;
  int64_t TallyWritten(size_t bytes) const;
  void TrimTo(int64_t bytes) const;

  std::filesystem::path folder_;
  int64_t capacity_bytes_;
};

}  // namespace cinn::backend
