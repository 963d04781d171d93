// Trades the divisions of a row by its sum for one reciprocal.
#pragma once

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Where many values have one divisor that depends on a floating-point sum, and so has no exact
/// bits to keep, multiplies them instead. A zero, infinite or subnormal divisor still works.
void ShareReciprocals(Kernel& kernel);

}  // namespace cinn::kernel
