// A pass that needs lowering, and so lies above the others.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::compiler {

/// Turns each `for` whose iterations are independent into a `map` and one `update` for each carried
/// value, which gives it vectors and threads.
frontend::Program ParallelizeLoops(const frontend::Program& program,
                                   const frontend::IdSet& fetched);

}  // namespace cinn::compiler
