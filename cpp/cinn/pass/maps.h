// The passes that choose how a program's own `map`s run.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::pass {

/// Turns a `map` whose body loops over single elements into a `for`. Its iterations then get
/// threads and lanes, and keep their values in registers, which a loop over whole vectors cannot.
graph::Program LoopScalarMaps(const graph::Program& program, const graph::IdSet& fetched);

/// Gives a `map` its batched form, unless it is no more than an axis of one elementwise kernel.
graph::Program BatchMaps(const graph::Program& program, const graph::IdSet& fetched);

}  // namespace cinn::pass
