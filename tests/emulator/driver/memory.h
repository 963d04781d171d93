// Device memory. Its addresses are none of the host's, so the host cannot read it by accident.
#pragma once

#include <span>

#include "driver/call.h"

namespace emulator {

struct Location {
  const CUctx_st* context;
  std::span<char> allocation;  // Where the host keeps it.
  size_t offset;
};

/// Fails unless so many bytes from `address` lie in one live allocation.
Location Locate(CUdeviceptr address, size_t bytes);

}  // namespace emulator
