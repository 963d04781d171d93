// The passes that simplify regions and analyse the dependences in loops. They need lowering, and
// so lie above the others.
#pragma once

#include "cinn/graph/program.h"
#include "cinn/ir/index.h"

namespace cinn::compiler {

/// Drops what no fetched value needs, at any depth: ops, carried values, results of branches and
/// operands of regions. Values that only need each other go too.
graph::Program PruneRegions(const graph::Program& program, const graph::IdSet& fetched);

/// Has a region read each integer as a symbol only once.
graph::Program ShareSizes(const graph::Program& region);

/// PruneRegions, after it has replaced each carried value that never changes, each result that both
/// branches agree on, each branch whose predicate is known, and each cheap one. It repeats until
/// nothing is left to do.
graph::Program SimplifyRegions(const graph::Program& program, const graph::IdSet& fetched);

/// Writes each sort of a few elements as comparisons, and each such scatter as updates.
graph::Program ExpandSmallRoutines(const graph::Program& program, const graph::IdSet& fetched);

/// Turns each `for` whose iterations are independent into a `map` and one `update` for each carried
/// value, which gives it vectors and threads.
graph::Program ParallelizeLoops(const graph::Program& program, const graph::IdSet& fetched);

/// Gives a read of what an `update` has just written those values, and drops a write that the next
/// one covers.
graph::Program ForwardWrites(const graph::Program& program, const graph::IdSet& fetched);

/// Carries an array of records as an array for each field. It also stores the rows that a loop
/// reads of an array that it replaces, so that the array can be overwritten.
graph::Program ArrangeCarriedArrays(const graph::Program& program, const graph::IdSet& fetched);

/// Has a `for` carry as a scalar each element that one iteration writes and the next one reads.
graph::Program CarryRecurrences(const graph::Program& program, const graph::IdSet& fetched);

/// Has a loop that updates an array from its own neighbouring elements alternate between two
/// arrays.
graph::Program DoubleBufferStencils(const graph::Program& program, const graph::IdSet& fetched);

/// Swaps the loops of a nest where that gives the outer one vectors.
graph::Program InterchangeLoops(const graph::Program& program, const graph::IdSet& fetched);

/// The position of each element that `update` writes.
ir::Index WrittenBy(const graph::Operation& update);

/// Whether the iterations of `loop` stay independent, whatever values `counter` has in each, and
/// walk memory in order.
bool CanRunInside(const graph::Operation& loop, const ir::Expr& counter);

}  // namespace cinn::compiler
