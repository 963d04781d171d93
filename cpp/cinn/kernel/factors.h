// The layers of a quantised model differ only in their scales. With those as data, one code serves
// them all.
#pragma once

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Moves to a constant buffer each float32 of many digits that multiplies a value without axes.
/// Such a product is made once, so the load costs nothing.
void LoadFactors(Kernel& kernel);

}  // namespace cinn::kernel
