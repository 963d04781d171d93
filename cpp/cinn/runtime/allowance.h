// What the system lets this process use.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace cinn::runtime {

/// The tightest limits of a control group and of those above it, in either version of cgroups.
struct GroupLimits {
  std::optional<int64_t> cores;  // A quota, rounded up.
  std::optional<int64_t> bytes;

  /// `root` stands for "/".
  static GroupLimits Read(const std::filesystem::path& root = "/");
};

/// The fewest of what the CPU affinity, the control group and OMP_NUM_THREADS allow.
int64_t AllowedCores();

/// How many of `wanted` threads have room to allocate at the same time. At least one.
int ThreadsWithRoom(int wanted);

/// The loader allocates a library's thread-local variables at their first use, and aborts if it
/// cannot. That would be just when memory has run out, as throwing an exception is such a use.
void AllocateThreadLocals();

/// For the time of a call into a library that aborts when it runs out of memory. Making one throws
/// a memory error unless `bytes` could be allocated, on top of those of all others that live.
class SpareMemory {
 public:
  explicit SpareMemory(int64_t bytes);
  ~SpareMemory();
  SpareMemory(const SpareMemory&) = delete;
  SpareMemory& operator=(const SpareMemory&) = delete;

 private:
  int64_t bytes_;
};

}  // namespace cinn::runtime
