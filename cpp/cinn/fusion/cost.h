// The cost model: how long a group takes as one kernel.
#pragma once

#include "cinn/fusion/graph.h"
#include "cinn/kernel/kernel.h"

namespace cinn::fusion {

/// In nanoseconds. Throws kernel::TooComplex if the group cannot be one kernel.
double EstimateTime(const Group& group, const Target& target, kernel::Limits limits);

}  // namespace cinn::fusion
