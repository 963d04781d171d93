// A kernel of a few elements as straight-line scalar code, so that its values can stay in
// registers.
#pragma once

#include <optional>

#include "cinn/backend/cpu/loops/loop_program.h"

namespace cinn::backend::cpu {

/// An array of up to this many elements, such as a 3 x 3 matrix, is that many scalars in a loop.
inline constexpr int64_t kMostScalars = 9;

/// Whether so many elements in a row are better apart than in a vector. Eight fill one.
inline bool AreScalars(const Dim& count) { return AtWorst(count) <= kMostScalars && count != 8; }

/// One phase, which computes every value and then stores each. Nothing if vectors would be better.
std::optional<LoopProgram> Unrolled(const kernel::Kernel& kernel, const Processor& processor);

}  // namespace cinn::backend::cpu
