// A pass that needs lowering, and so lies above the others.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::compiler {

/// Turns each `for` whose iterations are independent into a `map` and one `update` for each carried
/// value, which gives it vectors and threads.
graph::Program ParallelizeLoops(const graph::Program& program, const graph::IdSet& fetched);

}  // namespace cinn::compiler
