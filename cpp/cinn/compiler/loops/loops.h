// The passes that analyse the dependences in loops. They need lowering, and so lie above the
// others.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::compiler {

/// Turns each `for` whose iterations are independent into a `map` and one `update` for each carried
/// value, which gives it vectors and threads.
graph::Program ParallelizeLoops(const graph::Program& program, const graph::IdSet& fetched);

/// Swaps the loops of a nest where that gives the outer one vectors.
graph::Program InterchangeLoops(const graph::Program& program, const graph::IdSet& fetched);

/// Whether the iterations of `loop` stay independent, whatever values `counter` has in each, and
/// walk memory in order.
bool CanRunInside(const graph::Operation& loop, const ir::Expr& counter);

}  // namespace cinn::compiler
