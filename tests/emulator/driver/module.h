// Modules, their functions, and launches of those.
#pragma once

#include "driver/stream.h"

namespace emulator {

/// The most that a block can ask for on the emulated architecture.
int SharedBytesLimit();

/// Checks a launch in the current context and copies its arguments.
Action PrepareLaunch(const CUDA_KERNEL_NODE_PARAMS& launch);

}  // namespace emulator
