// Starting one kernel.
#pragma once

#include <cstdint>
#include <vector>

#include "cinn/runtime/cuda/driver.h"

namespace cinn::runtime::cuda {

struct Launch {
  CUfunc_st* function;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  std::vector<uint64_t> arguments;  // Pointers and 64-bit integers.

  bool operator==(const Launch&) const = default;
  /// The driver takes a pointer to each argument, and has copied them when it returns.
  std::vector<void*> ArgumentPointers() const;
};

/// The function's context must be current.
void Start(const Launch& launch, Stream stream);

}  // namespace cinn::runtime::cuda
