// What passes and fusion need to know of the reductions.
#pragma once

#include "cinn/graph/program.h"

namespace cinn::graph::ops {

/// The dimensions that an op of kind kReduce reduces, in ascending order.
Ints ReducedDimensions(const Operation& op);

}  // namespace cinn::graph::ops
