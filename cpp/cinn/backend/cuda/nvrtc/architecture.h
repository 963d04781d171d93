// The kind of GPU that code is generated for.
#pragma once

#include <cstdint>

#include "cinn/common/target.h"

namespace cinn::backend::cuda {

inline constexpr int kWarp = 32;

struct Architecture {
  int number;  // 90 for sm_90.
  /// Of a typical chip of this kind, so that a sum has the same bits on all of them.
  int multiprocessors;
  int shared_bytes;  // The most that a block can ask for, static and dynamic together.
  int block_threads = 1024;
  int64_t grid_blocks = (int64_t{1} << 31) - 1;
  bool allows_tf32 = false;  // In products of float32 matrices.
};

/// The one that a feature of `target` names, such as "sm_80"; else that of the GPU in use; else
/// sm_90. The feature "tf32" allows that.
Architecture ChosenArchitecture(const Target& target);

}  // namespace cinn::backend::cuda
