// The range of an integer that the program has clamped, which can spare an index its check.
#pragma once

#include <optional>

#include "cinn/ir/dim.h"

namespace cinn::kernel {

/// `position` as a formula, if its clamps keep it in [0, extent).
std::optional<Dim> ClampedWithin(const ir::Expr& position, const Dim& extent);

}  // namespace cinn::kernel
