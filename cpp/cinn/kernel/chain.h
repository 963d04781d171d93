// Runs two matrix products, and the row-wise kernels between them, on one block of rows at a time.
// Attention has this form, and its scores then never leave a thread's scratch.
#pragma once

#include <optional>
#include <span>

#include "cinn/kernel/kernel.h"

namespace cinn::kernel {

/// Which block a task works on.
Expr BlockNumber();

/// One kernel with a `chain`. Only later links may read the outputs of those before the last.
/// Nothing, unless each link treats each row of those apart, and the whole gains by it.
std::optional<Kernel> Chained(std::span<const Kernel> links);

}  // namespace cinn::kernel
