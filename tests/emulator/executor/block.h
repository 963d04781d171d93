// Runs the threads of one block, as fibers of the calling thread.
#pragma once

#include <span>
#include <string>

#include "kernel/interface.h"

namespace emulator {

inline constexpr int kWarp = 32;
inline constexpr int kMaxThreads = 1024;

/// Runs the block at `position`, each warp up to its next barrier before the next warp starts.
/// Returns the fault, if there is one.
std::string RunBlock(const Entry& entry, const unsigned long long* arguments, bool reversed);

/// Called by a thread of the block, this makes RunBlock return.
[[noreturn]] void Fault(const std::string& what);

/// Where all threads keep their local memory.
std::span<char> Stacks() noexcept;

}  // namespace emulator
