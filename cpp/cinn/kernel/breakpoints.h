// Comparisons of positions, such as `iota > 0`, as conditions at which a loop can be peeled.
#pragma once

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Rewrites each comparison of int64 values that changes at a fixed place along one axis into
/// conditions on that axis.
void MarkBreakpoints(Kernel& kernel);

}  // namespace cinn::kernel
