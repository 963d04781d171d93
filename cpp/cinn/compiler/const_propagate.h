// The one pass that needs the whole compiler.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::compiler {

/// Computes on the CPU, now, what depends on constants alone, and puts the values in its place.
/// Fills and views stay, since they cost a kernel nothing, and so does what would make much more
/// data than it is made from.
graph::Program ConstPropagate(const graph::Program& program, const graph::IdSet& fetched);

}  // namespace cinn::compiler
