// Sums whose parts cancel, such as the lengths of the slices that an axis has been cut into.
#pragma once

#include "cinn/ir/dim.h"

namespace cinn::ir {

/// `sum`, or an equal formula with fewer minima, maxima and divisions: min(n, 1) + max(n - 1, 0) is
/// n. It takes proofs, which is why the `+` of Dims leaves it to those that add up lengths.
Dim Simplified(const Dim& sum);

}  // namespace cinn::ir
