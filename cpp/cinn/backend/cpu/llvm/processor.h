// The CPU that code is generated for.
#pragma once

#include <string>

#include "cinn/ir/index.h"
#include "cinn/kernel/math/expand.h"

namespace cinn::backend::cpu {

inline constexpr int kCacheLineBytes = 64;
inline Dim InCacheLines(const Dim& bytes) {
  return CeilDiv(bytes, kCacheLineBytes) * kCacheLineBytes;
}

/// The best instruction that a CPU has for the dot product of four bytes.
enum class ByteDots : uint8_t {
  kNone,
  kSaturating,  // Of unsigned by signed bytes, in pairs whose sums saturate at 16 bits.
  kMixedSigns,  // Of unsigned by signed bytes, and exact.
  kEqualSigns,  // Of signed or of unsigned bytes, and exact.
};

struct Processor {
  std::string features;  // As LLVM spells them: "+avx2,+fma".
  int vector_bytes = 16;
  int vector_registers = 16;
  ByteDots dots = ByteDots::kNone;
  int dot_bytes = 16;  // Of the widest vector that has arithmetic on bytes.
  int cores = 1;       // Decides how work is shared out, but never a result's bits.
  kernel::math::Capabilities math;
  /// The code is for small work on the calling thread, so it is cut into no tasks or tiles.
  bool is_serial = false;
  std::string missing;  // Those of `features` that this machine lacks.
};

/// This machine, or one that has just the features that CINN_CPU_FEATURES lists.
Processor ChosenProcessor();
Processor HostProcessor();

}  // namespace cinn::backend::cpu
