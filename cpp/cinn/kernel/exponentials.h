// Chooses cheaper forms of `exp`, where half of its range cannot matter.
#pragma once

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Marks those that cannot overflow, as in a softmax or a Gaussian, and those whose underflow is
/// absorbed, as in a sigmoid. No result changes by a bit.
void MarkExponentials(Kernel& kernel);

}  // namespace cinn::kernel
