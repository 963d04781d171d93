// Files that outlive a test run. Any number of processes may fill the cache at once.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "text.h"

namespace emulator {

/// The path that stands for `key`, which must hold all that the file's contents depend on.
inline std::string CachePath(std::string_view key) {
  const size_t hash = std::hash<std::string_view>{}(key);
  const std::string folder = Str(EMULATOR_CACHE "/", std::hex, hash % 256);
  std::filesystem::create_directories(folder);
  return Str(folder, '/', std::hex, hash);
}

/// A name beside `path` that no other thread uses. Renaming it to `path` is atomic.
inline std::string DraftOf(const std::string& path) { return Str(path, '.', gettid()); }

inline std::string ReadFile(const std::string& path) { return Str(std::ifstream(path).rdbuf()); }

inline void WriteFile(const std::string& path, std::string_view contents) {
  std::ofstream file(DraftOf(path));
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << contents;
  file.close();
  std::filesystem::rename(DraftOf(path), path);
}

}  // namespace emulator
