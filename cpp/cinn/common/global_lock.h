// The locks of process-wide state. All are held across `fork`, so a child never inherits one that
// another thread had taken, or the half-changed state behind it.
#pragma once

#include <cstdint>
#include <mutex>
#include <shared_mutex>

namespace cinn {

/// A thread that holds one may take only those listed after it.
enum class GlobalLock : uint8_t {
  kCodeCache,
  kRegistry,
  kExprTable,
  kDevices,
  kEventPool,
  kPackedConstants,
  kSharedTexts,
  kBufferPool,
  kCount
};

[[nodiscard]] std::unique_lock<std::mutex> Lock(GlobalLock which);

/// Makes `fork` wait. For calls into a library that has locks of its own. Does not nest.
[[nodiscard]] std::shared_lock<std::shared_mutex> DelayFork();

}  // namespace cinn
