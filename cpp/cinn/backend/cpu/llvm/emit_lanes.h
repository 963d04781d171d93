// Emits a loop with one iteration in each vector lane. Its branches and inner loops run for as long
// as any lane needs them, and the others are masked.
#pragma once

#include "cinn/backend/cpu/llvm/loop_function.h"
#include "cinn/backend/cpu/loops/lane_loop.h"

namespace cinn::backend::cpu {

void EmitInLanes(LoopFunction& function, const LaneLoop& loop, const Value& begin,
                 const Value& end);

}  // namespace cinn::backend::cpu
