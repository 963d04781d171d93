// Memory for tensors. Fresh pages cost more than most kernels, so freed blocks are kept for reuse.
#pragma once

#include <cstdint>
#include <memory>

namespace cinn::runtime {

inline constexpr int64_t kBufferAlignment = 64;

/// Uninitialised, aligned memory that returns to the pool with its last owner.
std::shared_ptr<void> Allocate(int64_t bytes);

/// Gives the memory that is kept for reuse, here and by `malloc`, back to the system.
void ReleaseIdleMemory();

}  // namespace cinn::runtime
