// Builds the loop nest of one loop nest.
#pragma once

#include <vector>

#include "cinn/backend/cpu/loops/range.h"
#include "cinn/backend/cpu/schedule/schedule.h"

namespace cinn::backend::cpu {

/// What a loop nest does for one stage. `value` reads memory alone, and holds instructions alone.
struct Action {
  int buffer;
  Expr offset;
  Expr value;
  AxisSet reduced = 0;
  ir::IrNodeTy combiner{};
  bool updates = false;  // Combines with what the buffer holds.
  Expr streams;          // As for ir::Store.
  Expr accumulator;      // Where the value goes instead of the buffer, within a reduction's loops.
};

/// How many of the innermost loops are over `reduced` axes. These reduce in registers.
size_t RegisterLoops(const NestSchedule& schedule, AxisSet reduced);

void AppendLoopNest(const NestSchedule& schedule, const std::vector<Action>& actions,
                    const Ranges& ranges, Locals& locals, ir::Block& block);

}  // namespace cinn::backend::cpu
