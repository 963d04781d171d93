// What the builder and the compiler need to know of random ops.
#pragma once

#include <span>

#include "cinn/frontend/program.h"

namespace cinn::frontend::ops {

/// Gives a new random op the next number among the `earlier` draws from its seed. That keeps two
/// draws from ever being equal, whatever passes later do with them. Leaves any other op alone.
void NumberDraw(Operation& op, std::span<const Instruction> earlier);

/// Whether `op` gives new numbers in each call, and so is no constant.
bool DrawsFromGlobalSeed(const Operation& op);

}  // namespace cinn::frontend::ops
