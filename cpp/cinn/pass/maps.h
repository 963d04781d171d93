// The passes that choose how a program's own `map`s run.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::pass {

/// Has the loops and branches of a `map` that work on single elements run in a `for` over its
/// indices. That gets threads and lanes, and keeps values in registers, as no loop over vectors
/// can.
graph::Program LoopScalarMaps(const graph::Program& program, const graph::IdSet& fetched);

/// Gives a `map` its batched form, unless it does as well as an axis of one kernel.
graph::Program BatchMaps(const graph::Program& program, const graph::IdSet& fetched);

}  // namespace cinn::pass
