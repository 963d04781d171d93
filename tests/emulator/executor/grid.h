// Runs the blocks of one launch.
#pragma once

#include <string>
#include <vector>

#include "executor/access.h"
#include "kernel/interface.h"

namespace emulator {

struct Grid {
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
};

/// Returns the first fault, if there is one. One launch runs at a time in a process.
std::string RunGrid(const Entry& entry, const Grid& grid,
                    const std::vector<unsigned long long>& arguments,
                    const std::vector<Region>& regions);

}  // namespace emulator
