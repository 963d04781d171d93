// Rewrites a kernel's axes to suit its memory accesses. None of this changes what it computes.
#pragma once

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Splits axes at reshape boundaries, so that divisions vanish, and gives one name to axes that
/// walk a buffer alike, so that what outputs and reductions have in common becomes one node.
void AlignAxes(Kernel& kernel);

/// Joins axes that are contiguous in every access, for longer inner loops.
void MergeAxes(Kernel& kernel);

}  // namespace cinn::kernel
